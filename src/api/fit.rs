//! Fits a model to a table.

use super::record::{answer, finite, record, result};
use super::{Builder, Options, Run, Values, text};
use crate::error::Error;
use crate::fit::{self, Data};
use crate::front::Parsed;
use crate::interval::Interval;
use crate::limits;
use crate::model::Variable;
use crate::outcome::Method;
use std::sync::Arc;

/// The most rows, and the points of the curve, that are kept for a plot.
const DRAWN: usize = 2000;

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
    let on_left = model.formula.extract(&model.formula.outputs[1..]).inputs_read();
    let predictors: Vec<usize> =
        (parameters.len()..model.formula.inputs).filter(|input| !on_left.contains(input)).collect();
    let along = if let [only] = predictors[..] { Some(only) } else { None };
    let inputs = |row: usize| {
        parameters.iter().copied().chain(data.columns.iter().map(|column| column[row])).collect::<Vec<f64>>()
    };
    let sides = |inputs: &[f64]| {
        Some(model.formula.values(inputs)).map_or([0.0; 2], |values| [values[1], values[1] - values[0]])
    };
    let point = |row: usize| {
        let [left, right] = sides(&inputs(row));
        [along.map_or(row as f64 + 1.0, |input| inputs(row)[input]), left, right]
    };
    let rows: Vec<[f64; 3]> = (0..data.rows()).step_by(data.rows().div_ceil(DRAWN)).map(point).collect();
    let (from, to) = rows.iter().fold((f64::MAX, f64::MIN), |(from, to), row| (from.min(row[0]), to.max(row[0])));
    let curve = along.map_or_else(
        || rows.iter().map(|row| [row[0], row[2]]).collect(),
        |input| {
            let mut inputs = inputs(0);
            let shares = || (0..=DRAWN).map(|k| k as f64 / DRAWN as f64);
            // Data that span decades may be drawn on a logarithmic axis.
            let geometric =
                shares().filter(|_| from > 0.0 && to > 100.0 * from).map(|share| from * (to / from).powf(share));
            let mut places: Vec<f64> = shares().map(|share| from + (to - from) * share).chain(geometric).collect();
            places.sort_by(f64::total_cmp);
            let at = |x: f64| {
                inputs[input] = x;
                [x, sides(&inputs)[1]]
            };
            places.into_iter().map(at).collect()
        },
    );
    Drawing { x: along.map_or("row".into(), |input| model.columns[input - parameters.len()].clone()), rows, curve }
}

/// The model's left side on each row.
fn observed(model: &Parsed, columns: &[Arc<[f64]>]) -> Result<Arc<[f64]>, Error> {
    let (left, mut inputs, mut values) =
        (model.formula.extract(&model.formula.outputs[1..]), vec![1.0; model.formula.inputs], Vec::new());
    let on_row = |row: usize| {
        inputs[model.variables.len()..].iter_mut().zip(columns).for_each(|(input, column)| *input = column[row]);
        let value = left.value_in(&inputs, &mut values);
        if value.is_finite() {
            Ok(value)
        } else {
            Err(Error::new(format!("the left side of the model has no value in row {} of the data", row + 1)))
        }
    };
    (0..columns[0].len()).map(on_row).collect()
}

/// Names a row in which no parameters give the model a value, if there is one.
fn undefined(model: &Parsed, data: &Data) -> Error {
    let bounds = || model.variables.iter().map(Variable::outer);
    let is_hopeless = |&row: &usize| {
        let inputs: Vec<Interval> =
            bounds().chain(data.columns.iter().map(|column| Interval::point(column[row]))).collect();
        model.formula.value(&inputs).is_empty()
    };
    let Some(row) = (0..data.rows()).find(is_hopeless) else {
        return Error::new("no parameters were found for which the model has a value in every row")
            .with_help("look for a logarithm, a root or a division at the data's zeros");
    };
    let cells =
        model.columns.iter().zip(&data.columns).map(|(name, column)| format!("{name} = {}", text::brief(column[row])));
    Error::new(format!("the model has no value in row {} of the data, where {}", row + 1, text::shortened(cells, 6)))
        .with_help("leave such rows out, or give the limit there, as in `if(x == 0, a, ...)`")
}

impl Builder {
    /// Fits the text, a model such as `y ~ a exp(-b x)`, to the table given to [`Builder::data`].
    ///
    /// It reads the options `sigma`, `absolute_sigma`, `start`, `time`, `threads` and `seed`.
    pub fn fit(&self, options: &Options) -> Result<Fit, Error> {
        let (budget, table) =
            (options.budget()?, self.table.as_ref().ok_or_else(|| Error::new("a fit needs a table"))?);
        let problem = self.problem(true)?;
        let (model, count) = (&problem.model, problem.names.len());
        let on_left = model.formula.extract(&model.formula.outputs[1..]).inputs_read();
        if let Some(&stray) = on_left.iter().find(|&&input| input < count) {
            let message = format!("`{}` is on the left of `~`, but is not a column of the table", problem.names[stray]);
            return Err(Error::new(message).with_help(table.listing()));
        } else if !model.rows.is_empty() {
            return Err(Error::new("`fit` cannot honour constraints")
                .with_help("use bounds, or minimise the sum of squares with --data"));
        } else if !(1..=limits::PARAMETERS).contains(&count) || model.columns.is_empty() {
            let message =
                format!("a model needs a column, and from 1 to {} parameters; this has {count}", limits::PARAMETERS);
            return Err(Error::new(message).with_help(table.listing()));
        }
        if model.columns.len() == on_left.len() && count > 1 {
            return Err(Error::new("the right side of the model reads no column").with_help(table.listing()));
        }
        let position =
            |name: &String| table.columns.iter().rposition(|column| column.name == *name).unwrap_or_default();
        let mut used: Vec<usize> = model.columns.iter().map(position).collect();
        used.extend(options.sigma.as_deref().map(|sigma| table.find(sigma)).transpose()?);
        let (mut columns, mut warnings) = table.complete(&used)?;
        let sigmas = columns.split_off(model.columns.len()).pop();
        if let Some(bad) = sigmas.iter().flat_map(|sigmas| sigmas.iter()).find(|&&sigma| !(sigma > 0.0)) {
            return Err(Error::new(format!("an uncertainty must be positive, but one is {bad}")));
        }
        let data = Data {
            observed: observed(model, &columns)?,
            columns,
            weights: sigmas.map(|sigmas| sigmas.iter().map(|sigma| sigma.recip()).collect()),
        };
        if data.rows() < count {
            return Err(Error::new(format!(
                "{} cannot fix {count} parameters",
                text::counted(data.rows(), "row", "rows")
            )));
        }
        let (start, began) = (problem.start_within_bounds(&options.start)?, budget.seconds());
        let fitted =
            fit::run(model.formula.extract(&model.formula.outputs[..1]), &model.variables, &data, &start, &budget)?;
        let fitted = fitted.filter(|fitted| fitted.rss.is_finite()).ok_or_else(|| undefined(model, &data))?;
        let (uncertainty, tally, names) = (&fitted.uncertainty, &fitted.tally, |which: &[usize]| {
            text::shortened(which.iter().map(|&i| problem.names[i].clone()), 8)
        });
        let (freedom, absolute_sigma) =
            (data.rows() - uncertainty.rank, options.absolute_sigma && data.weights.is_some());
        let scatter = if absolute_sigma { 1.0 } else { (fitted.rss / freedom as f64).sqrt() };
        warnings.extend(
            (!uncertainty.at_bound.is_empty())
                .then(|| format!("at a bound, and so without a standard error: {}", names(&uncertainty.at_bound))),
        );
        warnings.extend((!uncertainty.entangled.is_empty()).then(|| {
            format!("the data cannot tell these apart, so other values fit as well: {}", names(&uncertainty.entangled))
        }));
        warnings.extend(
            (model.columns.len() == on_left.len())
                .then(|| format!("the right side reads no column; {}", table.listing())),
        );
        let run = problem.run(Method::Auto, fitted.stop, began, &budget);
        Ok(answer!(Fit, model, warnings, {
            parameters: problem.point(&fitted.parameters),
            std_errors: problem.point(&uncertainty.errors.iter().map(|error| finite(error * scatter).unwrap_or(f64::NAN)).collect::<Vec<_>>()),
            shown: problem.shown(&fitted.parameters),
            rss: fitted.rss,
            rows: data.rows(),
            degrees_of_freedom: freedom,
            r_squared: finite(1.0 - fitted.rss / data.variation()),
            columns: model.columns.clone(),
            sigma: options.sigma.clone(),
            absolute_sigma,
            run: Run { chains: tally.runs(), agreeing: Some(tally.agreeing()).filter(|_| tally.runs() > 0), chain_steps: tally.steps(), ..run },
            drawing: Some(drawing(model, &data, &fitted.parameters)),
        }))
    }
}
