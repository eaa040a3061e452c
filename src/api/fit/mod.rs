//! Fits a model to a table.

mod curves;
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only the command line draws"))]
pub mod drawing;
mod fitted;
mod result;
mod rows;
mod shown;

pub use curves::Curves;
pub use result::{Alternative, Fit};

use super::columns::ROW;
use super::record::{answer, finite};
use super::stats::{COMPILE, READ, stats};
use super::{Builder, Options, Problem, Run, text};
use crate::budget::Budget;
use crate::error::Error;
use crate::fit::{self, Fitted, Formulas, Job, Predictor};
use crate::front::Parsed;
use crate::front::table::Table;
use crate::limits;
use crate::model::regression::{Input, SIDES};
use crate::outcome::{Method, Status};
use crate::phrase::phrase;
use rustc_hash::{FxHashMap, FxHashSet};

/// The confidence of the band round a curve.
const BAND: f64 = 0.95;

fn check(model: &Parsed, table: &Table) -> Result<(), Error> {
    let count = model.variables.len();
    let regression = &model.regression;
    let left: Vec<_> = (0..regression.responses.len()).map(|k| model.formula.outputs[SIDES * k + 1]).collect();
    if let Some(stray) = model.formula.extract(&left).inputs_read().iter().find_map(|&input| model.variables.get(input))
    {
        let message = format!("`{}` is on the left of `~`, but is not a column of the table", stray.name);
        return Err(Error::new(message).with_help(table.listing()));
    }
    if model.row_values.inputs_read().iter().any(|&input| input >= count) {
        return Err(Error::new("a constraint of a fit can read only parameters")
            .with_help("write a number in place of a column or a state"));
    }
    if !(1..=limits::PARAMETERS).contains(&count) || regression.columns.is_empty() {
        let message =
            format!("a model needs a column, and from 1 to {} parameters; this has {count}", limits::PARAMETERS);
        return Err(Error::new(message).with_help(table.listing()));
    }
    let has_choices = |input: &Input| matches!(input, Input::Grouped(family) if family.members.values().any(|&i| model.variables[i].choices.is_some()));
    if regression.inputs.iter().any(has_choices) {
        return Err(Error::new("a parameter that a column indexes cannot have choices")
            .with_help("give it bounds, or make it an integer"));
    }
    Ok(())
}

fn check_options(options: &Options) -> Result<(), Error> {
    match (options.ci, options.loss, options.loss_scale) {
        (Some(_), Some(_), _) => Err(Error::new("profile intervals are for least squares, and not for a robust loss")),
        (_, None, Some(_)) => Err(Error::new("`loss_scale` needs a `loss`")),
        (.., Some(scale)) if !(scale > 0.0 && scale.is_finite()) => {
            Err(Error::new(format!("`loss_scale` must be a positive number, not {scale}")))
        }
        _ => Ok(()),
    }
}

fn doubts(model: &Parsed, fitted: &Fitted, options: &Options) -> Vec<String> {
    let names = |which: &[usize]| text::shortened(which.iter().map(|&i| model.variables[i].name.clone()), 8);
    let fit::Uncertainty { at_bound, non_identifiable, .. } = &fitted.uncertainty;
    let about = [
        ("at a bound, and so without a standard error", at_bound),
        (
            "the fit is best as these run to infinity, so their values mean nothing; try bounds or another model",
            &fitted.runaways,
        ),
        ("their groups have no complete row, so these have no value", &fitted.without_rows),
        ("the data cannot tell these apart, so other values fit as well", non_identifiable),
    ];
    let named = about
        .into_iter()
        .filter(|(_, which)| !which.is_empty())
        .map(|(doubt, which)| format!("{doubt}: {}", names(which)));
    let others = text::applying([
        (
            !fitted.alternatives.is_empty(),
            "other parameters fit just as well; bounds or a start choose between the alternatives",
        ),
        (fitted.is_worse_than_constant, "the fit is worse than a constant, so this model does not describe the data"),
        (fitted.is_cut_short, "the run ended early, so the parameters may not have converged"),
        (
            options.ci.is_some() && fitted.intervals.is_none() && fitted.runaways.is_empty(),
            "there are no intervals, since the run ended before they were found",
        ),
    ]);
    named.chain(others).collect()
}

fn status(fitted: &Fitted) -> Status {
    match () {
        _ if !fitted.runaways.is_empty() => Status::NotAttained,
        _ if fitted.is_cut_short => Status::NotFound,
        _ => Status::Minimum,
    }
}

impl Problem {
    /// A start for a name that a column indexes is that of each of its parameters which has none of its own.
    fn spread_start(&self, given: &[(String, f64)]) -> Vec<(String, f64)> {
        let has_its_own: FxHashSet<&str> = given.iter().map(|(name, _)| &**name).collect();
        let mut families = FxHashMap::<&str, Vec<&String>>::default();
        for (name, (stem, _)) in self.names.iter().filter_map(|name| Some((name, name.split_once('[')?))) {
            families.entry(stem).or_default().push(name);
        }
        let mut start = Vec::new();
        for (name, value) in given {
            match families.get(name.trim()) {
                Some(members) => {
                    let open = members.iter().filter(|member| !has_its_own.contains(member.as_str()));
                    start.extend(open.map(|&member| (member.clone(), *value)));
                }
                None => start.push((name.clone(), *value)),
            }
        }
        start
    }
}

impl Builder {
    /// The model, and its table. A model that reads no column on its right may read the rows' numbers as `row`.
    fn model_and_table(&self, budget: &Budget) -> Result<(Problem, Table), Error> {
        let (table, places) = self.chosen_table()?.ok_or_else(|| Error::new("a fit needs a table"))?;
        let problem = self.with_chosen(table.clone()).problem(true, Some(budget))?;
        let formula = &problem.model.formula;
        let right: Vec<_> =
            (0..problem.model.regression.responses.len()).map(|k| formula.outputs[SIDES * k + 2]).collect();
        if !problem.names.iter().any(|name| name == ROW)
            || formula.extract(&right).inputs_read().iter().any(|&i| i >= problem.names.len())
        {
            return Ok((problem, table));
        }
        let places = places.unwrap_or_else(|| (0..table.rows()).collect());
        let table = table.column(ROW, &places.into_iter().map(|place| (place + 1) as f64).collect::<Vec<_>>())?;
        Ok((self.with_chosen(table.clone()).problem(true, Some(budget))?, table))
    }

    /// Fits the text, a model such as `y ~ a exp(-b x)`, to the table given to [`Builder::data`].
    ///
    /// It reads the options `sigma`, `sigmas`, `absolute_sigma`, `loss`, `loss_scale`, `ci`, `start`, `local`, `time`,
    /// `threads` and `seed`.
    pub fn fit(&self, options: &Options) -> Result<Fit, Error> {
        let budget = options.budget()?;
        check_options(options)?;
        let (problem, table) = budget.account(READ, |_| self.model_and_table(&budget))?;
        let model = &problem.model;
        let grace = budget.with_grace();
        check(model, &table)?;
        let compile = || Formulas::new(model.by_places(), model.regression.clone(), &grace);
        let read = || {
            let formulas = budget.account(COMPILE, |_| compile())?;
            if !rows::right_side_reads_a_column(&formulas) && model.variables.len() > model.regression.responses.len() {
                return Err(Error::new("the right side of the model reads no column").with_help(table.listing()));
            }
            rows::read(formulas, &table, &options.sigmas, &grace)
        };
        let rows::Read { data, frame, rows, mut warnings } = budget.prepare(read)?;
        let formulas = data.formulas.clone();
        let start = model.places(&problem.start_within_bounds(&problem.spread_start(&options.start))?);
        let began = budget.seconds();
        let is_absolute = options.absolute_sigma && !options.sigmas.is_empty();
        let Options { local, loss, loss_scale, ci, .. } = *options;
        let job =
            Job { start: &start, is_local: local, loss, loss_scale, is_absolute, confidence: ci.map(|ci| ci / 100.0) };
        let fitted =
            fit::run(data.clone(), &job, &budget)?.ok_or_else(|| rows::no_fit(&data, &frame, local, &budget))?;
        warnings.extend(doubts(model, &fitted, options));
        if !rows::right_side_reads_a_column(&formulas) {
            warnings.push(options.spell(phrase!["the right side reads no column; ", table.listing()]));
        }

        let Fitted { rss, degrees_of_freedom, ref uncertainty, .. } = fitted;
        let parameters = model.chosen(&fitted.parameters);
        let covariance = uncertainty.covariance.times(fitted.variance);
        let count = problem.names.len();
        let deviations: Vec<f64> = (0..count).map(|i| uncertainty.covariance.at(i, i).sqrt()).collect();
        let entry = |i: usize, j: usize| {
            finite(covariance.at(i, j)).filter(|_| uncertainty.is_known[i] && uncertainty.is_known[j])
        };
        let (shown, shown_errors) = shown::values_and_errors(model, &formulas, &frame, &parameters, &fitted);
        let listed = if count <= limits::LINKED_PARAMETERS { count } else { 0 };
        let matrix = |entry: &dyn Fn(usize, usize) -> Option<f64>| {
            (0..listed).map(|i| (0..listed).map(|j| entry(i, j)).collect()).collect()
        };
        let correlation = |i: usize, j: usize| uncertainty.covariance.at(i, j) / deviations[i] / deviations[j];
        let residuals = data.rows() as f64;
        let fixed = (data.rows() - degrees_of_freedom.min(data.rows())) as f64;
        let criterion = |penalty: f64| finite(residuals * (rss / residuals).ln() + penalty * fixed);
        let mut columns: Vec<String> = Vec::new();
        for column in &model.regression.columns {
            if !columns.contains(&column.name) {
                columns.push(column.name.clone());
            }
        }
        let run = problem.run(Method::Auto, fitted.stop, began, &budget);
        let fit = answer!(Fit, model, warnings, {
            status: Some(status(&fitted)),
            runaways: fitted.runaways.iter().map(|&i| problem.names[i].clone()).collect(),
            parameters: problem.point(&parameters),
            std_errors: problem.point(&(0..count).map(|i| entry(i, i).map_or(f64::NAN, f64::sqrt)).collect::<Vec<_>>()),
            covariance: matrix(&entry),
            correlation: matrix(&|i, j| entry(i, j).and_then(|_| finite(correlation(i, j).clamp(-1.0, 1.0)))),
            intervals: fitted.intervals.as_ref().map(|ends| problem.names.iter().cloned().zip(ends.iter().copied()).collect()),
            ci,
            alternatives: fitted.alternatives.iter().map(|(other, rss)| Alternative { parameters: problem.point(&model.chosen(other)), rss: *rss }).collect(),
            shown,
            shown_errors: Some(shown_errors),
            rss,
            reduced_chi_squared: finite(rss / degrees_of_freedom as f64),
            aic: criterion(2.0),
            bic: criterion(residuals.ln()),
            loss: fitted.loss.map(|(value, _)| value),
            loss_function: loss,
            loss_scale: fitted.loss.map(|(_, scale)| scale),
            rows,
            degrees_of_freedom,
            r_squared: finite(1.0 - rss / data.variation()),
            columns,
            sigma: (!options.sigmas.is_empty()).then(|| options.sigmas.join("; ")),
            absolute_sigma: is_absolute,
            local,
            run: Run { chains: fitted.searches, agreeing: fitted.agreeing, chain_steps: fitted.evaluations, ..run },
            curves: Some(Curves::new(fitted::Fitted {
                predictor: Predictor { formulas, parameters: fitted.parameters.clone(), covariance },
                data,
                frame,
                table,
                reach: fit::quantile(BAND, (!is_absolute).then_some(degrees_of_freedom)),
            })),
        });
        Ok(Fit { stats: stats(&budget), ..fit })
    }
}
