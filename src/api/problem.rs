//! A formula that has been read and is ready to run.

use super::options::Options;
use super::values::Values;

use crate::budget::{Budget, lock};
use crate::codegen::Workspace;
use crate::error::Error;
use crate::front::lang::{self, Context};
use crate::front::trace::{self, Trace};
use crate::front::{Parsed, write};
use crate::ir::Constant;
use crate::limits;
use crate::model::Model;
use crate::nlp::Nlp;

use crate::front::table::Table;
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
    /// The same function of the choices themselves, for derivatives.
    by_values: OnceLock<Arc<Nlp>>,
    /// Kept between calls, so that a gradient costs no allocation.
    workspace: Mutex<Option<Workspace>>,
}

/// Gives a problem what is not in its text. [`Problem::builder`] makes one.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    source: Source,
    bounds: Option<Vec<(f64, f64)>>,
    pub(crate) context: Context,
    table: Option<Table>,
    /// Those that go under it.
    stacked: Vec<Table>,
}

// Only the context's budget lacks these, and that is set only in the copy which reads the text.
impl std::panic::UnwindSafe for Builder {}
impl std::panic::RefUnwindSafe for Builder {}

#[derive(Clone)]
pub(super) enum Source {
    Text(String),
    Model(Arc<Parsed>),
    Trace(Arc<Trace>),
}

fn without_spaces(name: &str) -> String {
    name.split_whitespace().collect()
}

impl Builder {
    pub(super) fn of(source: Source) -> Self {
        Self { source, bounds: None, context: Context::default(), table: None, stacked: Vec::new() }
    }

    #[doc(hidden)]
    pub fn of_trace(trace: Trace) -> Result<Self, Error> {
        let mut columns = trace.columns.iter().enumerate().filter(|_| trace.observed.is_some());
        let table = columns.try_fold(Table::new(), |table, (k, cells)| table.column(&trace::column_name(k), cells))?;
        Ok(Self { table: trace.observed.map(|_| table), ..Self::of(Source::Trace(trace.into())) })
    }

    /// Gives each variable a lower and an upper bound, in the order of [`Problem::variables`], beside any that it has.
    pub fn bounds(self, bounds: &[(f64, f64)]) -> Self {
        Self { bounds: Some(bounds.into()), ..self }
    }

    /// Overrides a definition, or fixes a variable.
    pub fn set(mut self, name: &str, value: f64) -> Self {
        self.context.set.push((without_spaces(name), value));
        self
    }

    /// Gives the formula a table's columns, which it reads as `t[i]` and `len(t)`; or gives a model its data.
    pub fn data(self, table: Table) -> Self {
        Self { table: Some(table), stacked: Vec::new(), ..self }
    }

    /// Puts another table under the data. Their columns are matched by name, and one more, `file`, counts them from 1.
    pub fn stack(mut self, table: Table) -> Self {
        self.stacked.push(table);
        self
    }

    /// Of each file's tables the one that the text names, one under another.
    pub(super) fn chosen_table(&self) -> Result<Option<Table>, Error> {
        let text = if let Source::Text(text) = &self.source { &**text } else { "" };
        if self.table.is_none() && self.stacked.is_empty() {
            return Ok(None);
        }
        Table::for_text(self.table.iter().chain(&self.stacked), text)
    }

    pub(super) fn with_table(&self, table: Table) -> Self {
        self.clone().data(table)
    }

    /// Gives the formula a table's numbers as one matrix, or as a vector if there is one column of them. A first column
    /// of labels is left out. It overrides a definition of that name.
    pub fn array(mut self, name: &str, table: &Table) -> Result<Self, Error> {
        let matrix = table.matrix().map_err(|why| {
            let named = Error::new(format!("the array `{name}` cannot be read: {}", why.message()));
            why.help().into_iter().fold(named, Error::with_help)
        })?;
        self.context.matrices.push((without_spaces(name), matrix));
        Ok(self)
    }

    /// Asks a [`Solution`](crate::Solution) or a [`Fit`](crate::Fit) for this definition's value at the best point.
    pub fn show(mut self, name: &str) -> Self {
        let name = without_spaces(name);
        self.context.show.retain(|other| *other != name);
        self.context.show.push(name);
        self
    }

    /// Reads the text.
    pub fn build(&self) -> Result<Problem, Error> {
        self.problem(false, None)
    }

    /// Like [`Self::build`], but heeds the options' `time` and `on_progress`: see [`Error::is_stopped`].
    pub fn build_within(&self, options: &Options) -> Result<Problem, Error> {
        self.problem(false, Some(&options.budget()?))
    }

    /// Like [`Self::build_within`], only for values at given points. The text may have two readings elsewhere, as
    /// `x^(1/3)` has below zero.
    #[doc(hidden)]
    pub fn build_for_points(&self, options: &Options) -> Result<Problem, Error> {
        self.unchecked_problem(false, Some(&options.budget()?))
    }

    /// Of the settings, a model that has no text knows only how to fix a variable.
    fn settled(&self, mut parsed: Parsed, fit: bool) -> Result<Parsed, Error> {
        let has_data = self.table.is_some() || !self.context.matrices.is_empty();
        if (fit || has_data) && parsed.regression.columns.is_empty() || !self.context.show.is_empty() {
            return Err(Error::new(
                "this problem is not a formula, so it has no data to read and no definitions to show",
            ));
        } else if self.context.solve && !parsed.formula.inputs_read().is_empty() {
            return Err(Error::new("`solve` takes only equations, but this problem has an objective"));
        }
        for (name, value) in &self.context.set {
            let variable = parsed.model.variables.iter_mut().find(|variable| without_spaces(&variable.name) == *name);
            let unknown =
                || Error::new(format!("cannot set `{name}`: the problem has no such variable")).for_setting(name);
            variable.ok_or_else(unknown)?.narrow_to(*value, *value, false)?;
        }
        Ok(parsed)
    }

    fn read(&self, text: &str, fit: bool, budget: Option<&Budget>) -> Result<Parsed, Error> {
        let context = Context { fit, budget: budget.map(Budget::with_grace), ..self.context.clone() };
        let text = text.trim_start_matches('\u{feff}');
        match self.chosen_table()? {
            Some(table) => super::data::read(text, Context { table, ..context }),
            None => lang::read(text, &context),
        }
    }

    pub(super) fn problem(&self, fit: bool, budget: Option<&Budget>) -> Result<Problem, Error> {
        let problem = self.unchecked_problem(fit, budget)?;
        problem.model.check_odd_roots()?;
        Ok(problem)
    }

    fn unchecked_problem(&self, fit: bool, budget: Option<&Budget>) -> Result<Problem, Error> {
        let read = || self.read_problem(fit, budget);
        let Some(budget) = budget else { return read() };
        budget.with_grace().attempt(read).unwrap_or_else(|| Err(Error::stopped_while("read")))
    }

    fn read_problem(&self, fit: bool, budget: Option<&Budget>) -> Result<Problem, Error> {
        let started = Instant::now();
        if let Some((name, value)) = self.context.set.iter().find(|(_, value)| !value.is_finite()) {
            return Err(Error::new(format!("`{name}` must be set to a finite number, not {value}")));
        }
        let grace = budget.map(Budget::with_grace);
        let mut parsed = match &self.source {
            Source::Text(text) => self.read(text, fit, budget)?,
            Source::Model(model) => self.settled(Parsed::clone(model), fit)?,
            Source::Trace(trace) => self.settled(trace.read(grace.as_ref().unwrap_or(Budget::endless()))?, fit)?,
        };
        if let Some(bounds) = &self.bounds {
            if bounds.len() != parsed.variables.len() {
                let names = super::text::shortened(parsed.names().into_iter(), 12);
                return Err(Error::new(format!(
                    "there are {} pairs of bounds, but the variables are {names}",
                    bounds.len()
                )));
            }
            for (variable, &(lower, upper)) in parsed.model.variables.iter_mut().zip(bounds) {
                variable.narrow_to(lower, upper, false)?;
                if !parsed.reading.is_empty() {
                    parsed.reading += &format!("; {} in [{lower:?}, {upper:?}]", variable.name);
                }
            }
        }
        parsed.model.check_rows()?;
        Ok(Problem::new(parsed.finished(), started))
    }
}

impl Problem {
    /// What any front end made, which began to read at `started`.
    fn new(model: Parsed, started: Instant) -> Self {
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

    /// Reads a problem in the formula language.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::builder(text).build()
    }

    /// Begins a problem that needs more than its text.
    pub fn builder(text: &str) -> Builder {
        Builder::of(Source::Text(text.into()))
    }

    /// The variables' names, in natural order.
    pub fn variables(&self) -> &[String] {
        &self.names
    }

    /// The lower and upper bound of each variable, infinite where there is none.
    pub fn bounds(&self) -> Vec<(f64, f64)> {
        self.model.variables.iter().map(|variable| (variable.range().lo, variable.range().hi)).collect()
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
        let points = crate::interval::Interval::points(x);
        let both = |tape: &crate::ir::Tape| {
            tape.values(x).into_iter().zip(tape.values(&points).into_iter().map(|range| range.width()))
        };
        Ok(both(&self.model.formula).chain(both(&self.model.row_values)).collect())
    }

    /// The formula's gradient, from compiled code.
    pub fn gradient(&self, x: &[f64]) -> Result<Vec<f64>, Error> {
        self.check_length(x)?;
        let mut gradient = vec![0.0; x.len()];
        let mut workspace = lock(&self.workspace).take();
        let value = self.by_values()?.compiled.gradient_once(&mut workspace, x, &mut gradient);
        *lock(&self.workspace) = workspace;
        gradient.iter_mut().for_each(|slope| *slope = if value.is_nan() { value } else { self.sign() * *slope + 0.0 });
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

    /// For the commands that know only bounds.
    pub(crate) fn refuse_constraints(&self, command: &str) -> Result<(), Error> {
        if self.model.is_constrained() {
            let error = Error::new(format!("`{command}` cannot honour constraints or integer variables"));
            return Err(error.with_help("use only bounds, such as `x in [0, 1]`"));
        }
        Ok(())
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

    fn by_values(&self) -> Result<&Arc<Nlp>, Error> {
        match self.by_values.get() {
            Some(nlp) => Ok(nlp),
            None if !self.model.has_choices() => self.nlp().map(|nlp| self.by_values.get_or_init(|| nlp.clone())),
            None => Nlp::new(self.model.minimised().0).map(|nlp| self.by_values.get_or_init(|| nlp.into())),
        }
    }

    /// It is compiled at the first call that has the time.
    pub(crate) fn nlp_within(&self, budget: &Budget) -> Result<&Arc<Nlp>, Error> {
        budget.prepare(|| self.nlp())
    }

    /// The options' budget, less the time that it takes to check and word a result of this size.
    pub(super) fn budget(&self, options: &Options) -> Result<Budget, Error> {
        let size = self.model.formula.size() + self.model.row_values.size();
        Ok(options.budget()?.reserving(CLOSING_EVALUATIONS * size + CLOSING_PER_VARIABLE * self.names.len()))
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
                    None => format!("the variables are {}", super::text::shortened(self.names.iter().cloned(), 12)),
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
        let x = self.place(given)?;
        if let Some((variable, x)) = self.model.variables.iter().zip(&x).find(|(variable, x)| {
            !x.is_nan() && (!variable.range().contains(**x) || (variable.integer && x.fract() != 0.0))
        }) {
            let name = &variable.name;
            let range = variable.range();
            return Err(Error::new(format!(
                "the start {name} = {x} is not {} within the bounds [{}, {}]",
                if variable.integer { "a whole number" } else { "a number" },
                range.lo,
                range.hi
            )));
        }
        if let Some((variable, x)) =
            self.model.variables.iter().zip(&x).find(|(variable, x)| !x.is_nan() && variable.place_of(**x).is_none())
        {
            return Err(Error::new(format!("the start {} = {x} is not one of its choices", variable.name)));
        }
        Ok(x.into_iter().zip(self.model.start()).map(|(given, own)| if given.is_nan() { own } else { given }).collect())
    }

    /// Like [`Self::start_within_bounds`], but a point at which the formula or a row has no value is no start. JuMP
    /// writes zero for each variable that was given none.
    pub(crate) fn start(&self, given: &[(String, f64)]) -> Result<Vec<f64>, Error> {
        let is_usable = |x: &Vec<f64>| {
            let is_defined = |tape: &crate::ir::Tape| !tape.values(x).into_iter().any(f64::is_nan);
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
