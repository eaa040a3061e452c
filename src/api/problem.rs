//! A formula that has been read and is ready to run.

use super::options::Options;
use super::stats::{COMPILE, READ};
use super::text;
use super::values::Values;
use crate::budget::{Budget, Tally, lock};
use crate::codegen::Workspace;
use crate::error::Error;
use crate::front::{Parsed, lang, write};
use crate::global::Outcome;
use crate::interval::Interval;
use crate::ir::{Constant, Tape};
use crate::limits;
use crate::model::{Model, Variable};
use crate::nlp::Nlp;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

/// What it takes to check and report a result once the time is up: so many evaluations in intervals, and so many
/// operations for each variable, which is printed and read back as a decimal. Both were fitted to timings.
const CLOSING_EVALUATIONS: usize = 12;
const CLOSING_PER_VARIABLE: usize = 150;

/// A problem: a formula, with its variables, bounds and constraints. Threads can share it.
///
/// Points are slices in the order of [`Problem::variables`].
pub struct Problem {
    pub(crate) model: Parsed,
    pub(crate) names: Arc<[String]>,
    /// The function to minimise, which is `sign * formula - offset`, of the places of any choices.
    pub(crate) minimised: Model,
    pub(crate) offset: Constant,
    pub(crate) reading_seconds: f64,
    nlp: OnceLock<Arc<Nlp>>,
    /// The function to minimise, of the choices themselves and not their places. It gives derivatives.
    by_values: OnceLock<Arc<Nlp>>,
    /// Kept between calls, so that a gradient costs no allocation.
    workspace: Mutex<Option<Workspace>>,
}

pub(super) fn without_spaces(name: &str) -> String {
    name.split_whitespace().collect()
}

/// Refuses a start that its variable cannot take.
fn check_start(variable: &Variable, x: f64) -> Result<(), Error> {
    let name = &variable.name;
    let range = variable.range();
    if !range.contains(x) || (variable.integer && x.fract() != 0.0) {
        let number = if variable.integer { "a whole number" } else { "a number" };
        let bounds = format!("[{}, {}]", range.lo, range.hi);
        return Err(Error::new(format!("the start {name} = {x} is not {number} within the bounds {bounds}")));
    }
    if variable.place_of(x).is_none() {
        return Err(Error::new(format!("the start {name} = {x} is not one of its choices")));
    }
    Ok(())
}

impl Problem {
    /// What any front end made, which began to read at `started`.
    pub(super) fn new(model: Parsed, started: Instant) -> Self {
        let (minimised, offset) = model.by_places().minimised();
        Self {
            names: model.names().into(),
            model,
            minimised,
            offset,
            reading_seconds: started.elapsed().as_secs_f64(),
            nlp: OnceLock::new(),
            by_values: OnceLock::new(),
            workspace: Mutex::default(),
        }
    }

    #[cfg(test)]
    pub(crate) fn of_model(model: Model) -> Self {
        Self::new(Parsed { model, ..Parsed::default() }, Instant::now())
    }

    /// The variables' names, in natural order.
    pub fn variables(&self) -> &[String] {
        &self.names
    }

    /// The lower and upper bound of each variable, infinite where there is none.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.model.variables.iter().map(|variable| (variable.range().lo, variable.range().hi)).collect()
    }

    /// Whether a point is within the bounds and meets the inequalities, for a picture.
    #[cfg(feature = "cli")]
    pub(crate) fn is_allowed(&self, x: &[f64]) -> bool {
        let meets = |(value, row): (f64, &crate::model::Row)| {
            row.allowed.is_point()
                || (row.allowed.lo - crate::model::FEASIBLE..=row.allowed.hi + crate::model::FEASIBLE).contains(&value)
        };
        self.model.variables.iter().zip(x).all(|(variable, &x)| variable.range().contains(x))
            && self.model.row_values.values(x).into_iter().zip(&self.model.rows).all(meets)
    }

    /// The formula's value, which is NaN where it is undefined.
    pub fn value(&self, x: &[f64]) -> Result<f64, Error> {
        self.check_length(x)?;
        Ok(self.model.formula.value(x))
    }

    /// The objective and then each row, with the width of its enclosure, for checking a trace.
    #[doc(hidden)]
    pub fn outputs(&self, x: &[f64]) -> Result<Vec<(f64, f64)>, Error> {
        self.check_length(x)?;
        let points = Interval::points(x);
        let both =
            |tape: &Tape| tape.values(x).into_iter().zip(tape.values(&points).into_iter().map(|range| range.width()));
        Ok(both(&self.model.formula).chain(both(&self.model.row_values)).collect())
    }

    /// The formula's gradient, from compiled code.
    pub fn gradient(&self, x: &[f64]) -> Result<Vec<f64>, Error> {
        self.check_length(x)?;
        let mut gradient = vec![0.0; x.len()];
        let mut workspace = lock(&self.workspace).take();
        let value = self.by_values()?.compiled.gradient_once(&mut workspace, x, &mut gradient);
        *lock(&self.workspace) = workspace;
        for slope in &mut gradient {
            *slope = if value.is_nan() { value } else { self.sign() * *slope + 0.0 };
        }
        Ok(gradient)
    }

    /// The rows of the formula's Hessian, from compiled code.
    pub fn hessian(&self, x: &[f64]) -> Result<Vec<Vec<f64>>, Error> {
        let sign = if self.value(x)?.is_nan() { f64::NAN } else { self.sign() };
        if x.len() > limits::DENSE_HESSIAN {
            return Err(Error::new(format!("the Hessian is formed for at most {} variables", limits::DENSE_HESSIAN)));
        }
        let hessian = self.by_values()?.compiled.evaluator().hessian(x)?;
        Ok(hessian.column_iter().map(|column| column.iter().map(|entry| sign * entry + 0.0).collect()).collect())
    }

    /// Refuses constraints and integers, for a command that knows only bounds.
    pub(crate) fn refuse_constraints(&self, command: &str) -> Result<(), Error> {
        if self.model.is_constrained() {
            let error = Error::new(format!("`{command}` cannot honour constraints or integer variables"));
            return Err(error.with_help("use only bounds, such as `x in [0, 1]`"));
        }
        if self.model.formula.has_operators() || self.model.notes.has_estimated() {
            let error =
                Error::new(format!("`{command}` cannot take an integral, a worst case or a differential equation"));
            return Err(error.with_help("a plain run, `prove`, `solve` and `eval` can"));
        }
        self.refuse_inequality()
    }

    /// Refuses an inequality, for a command that needs an objective.
    pub(super) fn refuse_inequality(&self) -> Result<(), Error> {
        let help = "to prove the inequality, run `sa-jit prove`; for any point that meets it, add `minimize 0`";
        self.model.inequality.map_or(Ok(()), |_| Err(Error::new("there is no formula to minimise").with_help(help)))
    }

    /// An outcome without the claims that rest on estimates.
    pub(super) fn candid(&self, outcome: Outcome) -> Outcome {
        if self.model.notes.has_estimated() { outcome.without_proof() } else { outcome }
    }

    /// A warning for points that were passed over, though the formula may have a value there.
    pub(super) fn failures(&self, answer: Option<&[f64]>) -> Option<String> {
        let warning =
            "where an integral or a differential equation could not be solved to 1e-9, it was taken as undefined";
        // What fails so many times farther out than the answer is as little news as an overflow there.
        const FAR: f64 = 1e3;
        let reach = answer.map_or(f64::INFINITY, |x| FAR * x.iter().fold(1.0, |most, x| x.abs().max(most)));
        self.model.notes.has_failed_within(reach).then(|| warning.into())
    }

    pub(super) fn check_length(&self, x: &[f64]) -> Result<(), Error> {
        if x.len() == self.names.len() {
            return Ok(());
        }
        Err(Error::new(format!(
            "the point has {} numbers, but the problem has {} variables",
            x.len(),
            self.names.len()
        )))
    }

    pub(crate) fn nlp(&self) -> Result<&Arc<Nlp>, Error> {
        if let Some(nlp) = self.nlp.get() {
            return Ok(nlp);
        }
        let nlp = Nlp::new(self.minimised.clone())?;
        Ok(self.nlp.get_or_init(|| nlp.into()))
    }

    /// The compiled problem if there is one already, and otherwise its rows alone.
    pub(super) fn nlp_for_rows(&self) -> Result<Arc<Nlp>, Error> {
        self.nlp.get().cloned().map_or_else(|| Ok(Nlp::new(self.minimised.without_objective())?.into()), Ok)
    }

    fn by_values(&self) -> Result<&Arc<Nlp>, Error> {
        if let Some(nlp) = self.by_values.get() {
            return Ok(nlp);
        }
        let nlp =
            if self.model.has_choices() { Nlp::new(self.model.minimised().0)?.into() } else { self.nlp()?.clone() };
        Ok(self.by_values.get_or_init(|| nlp))
    }

    /// The compiled problem, which is made at the first call that has the time.
    pub(crate) fn nlp_within(&self, budget: &Budget) -> Result<&Arc<Nlp>, Error> {
        if let Some(nlp) = self.nlp.get() {
            return Ok(nlp);
        }
        budget.account(COMPILE, |_| budget.prepare(|| self.nlp()))
    }

    /// The options' budget, less the time that it takes to check and word a result of this size.
    pub(super) fn budget(&self, options: &Options) -> Result<Budget, Error> {
        let size = self.model.formula.size() + self.model.row_values.size();
        let budget = self.metered(options.budget()?);
        budget.record(READ, Tally { calls: 1, seconds: self.reading_seconds, ..Tally::default() });
        Ok(budget.reserving(CLOSING_EVALUATIONS * size + CLOSING_PER_VARIABLE * self.names.len()))
    }

    /// The work of an integral and the like depends on the point, so they count it themselves.
    pub(super) fn metered(&self, budget: Budget) -> Budget {
        let has_operators = self.model.formula.has_operators() || self.model.row_values.has_operators();
        if has_operators { budget.metering(&self.model.notes.work) } else { budget }
    }

    pub(crate) fn sign(&self) -> f64 {
        if self.model.maximize { -1.0 } else { 1.0 }
    }

    /// The formula's own value, from one of the function that is minimised.
    pub(crate) fn as_typed(&self, minimised: f64) -> f64 {
        self.sign() * (minimised + self.offset.value)
    }

    pub(crate) fn as_minimised(&self, typed: f64) -> f64 {
        self.sign() * typed - self.offset.value
    }

    pub(crate) fn point(&self, x: &[f64]) -> Values {
        Values::new(&self.names, x.iter().copied())
    }

    /// The definitions that were asked for. They are NaN if there is no point.
    pub(crate) fn shown(&self, x: &[f64]) -> Values {
        let mut inputs = x.to_vec();
        inputs.resize(self.model.shown_values.inputs, f64::NAN);
        Values::new(&self.model.shown.as_slice().into(), self.model.shown_values.values(&inputs))
    }

    /// A point from names and numbers, with NaN for the variables that are not named.
    pub(crate) fn place(&self, given: &[(String, f64)]) -> Result<Vec<f64>, Error> {
        let mut x = vec![f64::NAN; self.names.len()];
        if given.is_empty() {
            return Ok(x);
        }
        let positions: rustc_hash::FxHashMap<String, usize> =
            self.names.iter().map(|name| without_spaces(name)).zip(0..).collect();
        for (name, value) in given {
            let Some(&at) = positions.get(&*without_spaces(name)) else {
                let help = match lang::nearest(name, self.names.iter().map(String::as_str)) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("the variables are {}", text::shortened(self.names.iter().cloned(), 12)),
                };
                return Err(Error::new(format!("the problem has no variable `{name}`")).with_help(help));
            };
            if !value.is_finite() {
                return Err(Error::new(format!("`{name}` must be a finite number, not {value}")));
            }
            if !x[at].is_nan() {
                return Err(Error::new(format!("`{name}` is given twice")));
            }
            x[at] = *value;
        }
        Ok(x)
    }

    /// Like [`Self::place`], for a start. It must respect the bounds, and the model's own start values fill its gaps.
    pub(crate) fn start_within_bounds(&self, given: &[(String, f64)]) -> Result<Vec<f64>, Error> {
        let mut start = self.place(given)?;
        for ((x, variable), from_model) in start.iter_mut().zip(&self.model.variables).zip(self.model.start()) {
            if x.is_nan() {
                *x = from_model;
            } else {
                check_start(variable, *x)?;
            }
        }
        Ok(start)
    }

    /// Like [`Self::start_within_bounds`], but a point at which the formula or a row has no value is no start. JuMP
    /// writes zero for each variable that was given none.
    pub(crate) fn start(&self, given: &[(String, f64)]) -> Result<Vec<f64>, Error> {
        let is_usable = |x: &Vec<f64>| {
            let is_defined = |tape: &Tape| !tape.values(x).into_iter().any(f64::is_nan);
            x.iter().any(|x| x.is_nan()) || (is_defined(&self.model.formula) && is_defined(&self.model.row_values))
        };
        let candidates = [self.start_within_bounds(given)?, self.place(given)?];
        Ok(candidates.into_iter().find(is_usable).unwrap_or_else(|| vec![f64::NAN; self.names.len()]))
    }
}

/// The problem as it was read: in the core language, with every product and call spelt out.
impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.model.reading.is_empty() {
            f.write_str(&write::formula(&self.model))
        } else {
            f.write_str(&self.model.reading)
        }
    }
}

impl std::fmt::Debug for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Problem").field(&self.to_string()).finish()
    }
}
