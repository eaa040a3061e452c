//! Fits a model to a table.

use super::record::{answer, finite, record, result};
use super::{Builder, Options, Run, Values, text};
use crate::budget::Budget;
use crate::error::Error;
use crate::fit::{self, Data, sides};
use crate::front::Parsed;
use crate::front::table::Table;
use crate::limits;
use crate::outcome::Method;

result! {
    /// The parameters that fit a table best, by least squares.
    Fit {
        /// The best values found.
        parameters: Values => &Values,
        /// Their standard errors; NaN for one that is whole, at a bound, or not fixed by the data.
        std_errors: Values => &Values,
        /// The definitions that were asked for, at those values.
        shown: Values => &Values,
        /// The residual sum of squares; with uncertainties, chi-squared.
        rss: f64 => f64,
        /// The rows that were used.
        rows: usize => usize,
        /// The rows less the parameters that they fix.
        degrees_of_freedom: usize => usize,
        /// The share of the left side's variation that the model explains.
        r_squared: Option<f64> => Option<f64>,
        /// The columns that the model reads.
        columns: Vec<String> => &[String],
        /// The column of uncertainties, if there is one.
        sigma: Option<String> => Option<&str>,
        /// Whether those count as absolute. If not, the standard errors are scaled by the scatter.
        absolute_sigma: bool => bool,
        /// What was done.
        run: Run => &Run,
        /// What a plot needs. It is not in the JSON.
        #[serde(skip)]
        drawing: Option<Drawing> => Option<&Drawing>,
    }
}

record! {
    /// A fit's data and curve, thinned to a few thousand points.
    Drawing {
        /// The column along the horizontal axis, or `row` if the right side does not read exactly one.
        x: String => &str,
        /// Each is that column, the model's left side and its right side.
        rows: Vec<[f64; 3]> => &[[f64; 3]],
        /// Each is that column and the model's right side, in ascending order.
        curve: Vec<[f64; 2]> => &[[f64; 2]],
    }
}

fn drawing(model: &Parsed, data: &Data, parameters: &[f64]) -> Drawing {
    let sides::Trace { along, rows, curve } = sides::trace(model, data, parameters);
    Drawing { x: along.map_or("row".into(), |column| model.columns[column].clone()), rows, curve }
}

/// Says why no fit was found, and names a row in which no parameters give the model a value, if there is one.
fn no_fit(model: &Parsed, data: &Data, budget: &Budget) -> Error {
    let Some(row) = sides::undefined_row(model, data, &budget.with_grace()) else {
        if budget.is_over() {
            return Error::stopped("the run ended before any fit was found").with_help("allow it more time");
        }
        return Error::new("no parameters were found for which the model has a value in every row")
            .with_help("look for a logarithm, a root or a division at the data's zeros");
    };
    let cells =
        model.columns.iter().zip(&data.columns).map(|(name, column)| format!("{name} = {}", text::brief(column[row])));
    Error::new(format!("the model has no value in row {} of the data, where {}", row + 1, text::shortened(cells, 6)))
        .with_help("leave such rows out, or give the limit there, as in `if(x == 0, a, ...)`")
}

/// The columns that come from the table.
fn own_columns(model: &Parsed) -> &[String] {
    &model.columns[..model.columns.len() - usize::from(model.is_complex)]
}

fn right_side_reads_a_column(model: &Parsed) -> bool {
    model.columns.len() > sides::left_side(model).inputs_read().len()
}

fn check(model: &Parsed, table: &Table) -> Result<(), Error> {
    let count = model.variables.len();
    let on_left = sides::left_side(model).inputs_read();
    if let Some(stray) = on_left.iter().find_map(|&input| model.variables.get(input)) {
        let message = format!("`{}` is on the left of `~`, but is not a column of the table", stray.name);
        return Err(Error::new(message).with_help(table.listing()));
    }
    if !model.rows.is_empty() {
        return Err(Error::new("`fit` cannot honour constraints")
            .with_help("use bounds, or minimise the sum of squares with --data"));
    }
    if !(1..=limits::PARAMETERS).contains(&count) || own_columns(model).is_empty() {
        let message =
            format!("a model needs a column, and from 1 to {} parameters; this has {count}", limits::PARAMETERS);
        return Err(Error::new(message).with_help(table.listing()));
    }
    if !right_side_reads_a_column(model) && count > 1 {
        return Err(Error::new("the right side of the model reads no column").with_help(table.listing()));
    }
    Ok(())
}

/// The rows that have every cell that the fit needs, and warnings about the others.
fn data(model: &Parsed, table: &Table, sigma: Option<&str>) -> Result<(Data, Vec<String>), Error> {
    let position = |name: &String| table.columns.iter().rposition(|column| column.name == *name).unwrap_or_default();
    let mut used: Vec<usize> = own_columns(model).iter().map(position).collect();
    used.extend(sigma.map(|sigma| table.find(sigma)).transpose()?);
    let (mut columns, warnings) = table.complete(&used)?;
    if model.is_complex {
        let rows = columns[0].len();
        columns.iter_mut().for_each(|column| *column = column.repeat(2).into());
        columns.insert(own_columns(model).len(), (0..2 * rows).map(|row| f64::from(row >= rows)).collect());
    }
    let sigmas = columns.split_off(model.columns.len()).pop();
    if let Some(bad) = sigmas.iter().flat_map(|sigmas| sigmas.iter()).find(|&&sigma| !(sigma > 0.0)) {
        return Err(Error::new(format!("an uncertainty must be positive, but one is {bad}")));
    }
    let observed = sides::observed(model, &columns)
        .map_err(|row| Error::new(format!("the left side of the model has no value in row {} of the data", row + 1)))?;
    let (rows, count) = (observed.len(), model.variables.len());
    if rows < count {
        return Err(Error::new(format!("{} cannot fix {count} parameters", text::counted(rows, "row", "rows"))));
    }
    Ok((Data { parts: 1 + usize::from(model.is_complex), ..Data::new(columns, observed, sigmas.as_deref()) }, warnings))
}

fn doubts(model: &Parsed, table: &Table, fitted: &fit::Fitted) -> Vec<String> {
    let names = |which: &[usize]| text::shortened(which.iter().map(|&i| model.variables[i].name.clone()), 8);
    let fit::Uncertainty { at_bound, non_identifiable, .. } = &fitted.uncertainty;
    let mut warnings = Vec::new();
    if !at_bound.is_empty() {
        warnings.push(format!("at a bound, and so without a standard error: {}", names(at_bound)));
    }
    if !fitted.runaways.is_empty() {
        warnings.push(format!(
            "the fit is best as these run to infinity, so their values mean nothing; try bounds or another model: {}",
            names(&fitted.runaways)
        ));
    }
    if !non_identifiable.is_empty() {
        warnings.push(format!(
            "the data cannot tell these apart, so other values fit as well: {}",
            names(non_identifiable)
        ));
    }
    if !right_side_reads_a_column(model) {
        warnings.push(format!("the right side reads no column; {}", table.listing()));
    }
    if fitted.is_cut_short {
        warnings.push("the run ended early, so the parameters may not have converged".into());
    }
    warnings
}

impl Builder {
    /// Fits the text, a model such as `y ~ a exp(-b x)`, to the table given to [`Builder::data`].
    ///
    /// It reads the options `sigma`, `absolute_sigma`, `start`, `time`, `threads` and `seed`.
    pub fn fit(&self, options: &Options) -> Result<Fit, Error> {
        let budget = options.budget()?;
        let table = self.table.as_ref().ok_or_else(|| Error::new("a fit needs a table"))?;
        let problem = self.problem(true, Some(&budget))?;
        let model = &problem.model;
        check(model, table)?;
        let (data, mut warnings) = data(model, table, options.sigma.as_deref())?;
        let start = problem.start_within_bounds(&options.start)?;
        let began = budget.seconds();
        let fitted = fit::run(&model.by_places(), &data, &model.places(&start), &budget)?;
        let mut fitted = fitted.ok_or_else(|| no_fit(model, &data, &budget))?;
        fitted.parameters = model.chosen(&fitted.parameters);
        warnings.extend(doubts(model, table, &fitted));
        let absolute_sigma = options.absolute_sigma && data.weights.is_some();
        let run = problem.run(Method::Auto, fitted.stop, began, &budget);
        Ok(answer!(Fit, model, warnings, {
            parameters: problem.point(&fitted.parameters),
            std_errors: problem.point(&fitted.standard_errors(absolute_sigma)),
            shown: problem.shown(&fitted.parameters),
            rss: fitted.rss,
            rows: data.rows() / data.parts,
            degrees_of_freedom: fitted.degrees_of_freedom,
            r_squared: finite(fitted.r_squared),
            columns: own_columns(model).to_vec(),
            sigma: options.sigma.clone(),
            absolute_sigma,
            run: Run { chains: fitted.searches, agreeing: fitted.agreeing, chain_steps: fitted.evaluations, ..run },
            drawing: Some(drawing(model, &data, &fitted.parameters)),
        }))
    }
}
