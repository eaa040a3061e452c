//! The two sides of a model `left ~ right` on the data, by the interpreter: for checks and for plots.

use super::data::Data;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::Tape;
use crate::model::{Model, Variable};
use std::sync::Arc;

/// The most rows, and the points of the curve, that are kept for a plot: a few for each pixel of its width.
const DRAWN: usize = 2000;
/// A long model gets fewer, so that they take about this many operations of the interpreter: some milliseconds.
const DRAWING_WORK: usize = 2_000_000;
const FEWEST_DRAWN: usize = 20;
/// Positive data that span this ratio may be drawn on a logarithmic axis, and get points that are even on that too.
const LOGARITHMIC_SPAN: f64 = 100.0;

/// The left side less the right. Like the left side, it reads the parameters and then the columns.
pub fn residual(model: &Model) -> Tape {
    model.formula.extract(&model.formula.outputs[..1])
}

pub fn left_side(model: &Model) -> Tape {
    model.formula.extract(&model.formula.outputs[1..])
}

/// The left side, which must have no parameter, on each row; or else the first row on which it has no value.
pub fn observed(model: &Model, columns: &[Arc<[f64]>]) -> Result<Arc<[f64]>, usize> {
    let left = left_side(model);
    let mut inputs = vec![1.0; model.formula.inputs];
    let mut values = Vec::new();
    let on_row = |row: usize| {
        for (input, column) in inputs[model.variables.len()..].iter_mut().zip(columns) {
            *input = column[row];
        }
        let value = left.value_in(&inputs, &mut values);
        if value.is_finite() { Ok(value) } else { Err(row) }
    };
    (0..columns[0].len()).map(on_row).collect()
}

/// The first row on which intervals show that no parameters give the model a value.
pub fn undefined_row(model: &Model, data: &Data, budget: &Budget) -> Option<usize> {
    (0..data.rows()).take_while(|_| !budget.is_over()).find(|&row| {
        let bounds = model.variables.iter().map(Variable::outer);
        let inputs: Vec<Interval> = bounds.chain(data.row(row).map(Interval::point)).collect();
        model.formula.value(&inputs).is_empty()
    })
}

/// The data and the fitted curve, thinned for a plot.
pub struct Trace {
    /// The column along the horizontal axis, if the right side reads just one. Otherwise that is the row's number.
    pub along: Option<usize>,
    /// Each is the place on that axis, the left side and the right side.
    pub rows: Vec<[f64; 3]>,
    /// Each is the place and the right side, in ascending order.
    pub curve: Vec<[f64; 2]>,
}

/// Ascending places that cover those of the rows.
fn curve_places(rows: &[[f64; 3]], count: usize) -> Vec<f64> {
    let from = rows.iter().map(|row| row[0]).fold(f64::MAX, f64::min);
    let to = rows.iter().map(|row| row[0]).fold(f64::MIN, f64::max);
    let shares = (0..=count).map(|k| k as f64 / count as f64);
    let mut places: Vec<f64> = shares.clone().map(|share| from + (to - from) * share).collect();
    if from > 0.0 && to > LOGARITHMIC_SPAN * from {
        places.extend(shares.map(|share| from * (to / from).powf(share)));
    }
    places.sort_by(f64::total_cmp);
    places
}

pub fn trace(model: &Model, data: &Data, parameters: &[f64]) -> Trace {
    let on_left = left_side(model).inputs_read();
    let predictors: Vec<usize> =
        (0..data.columns.len()).filter(|column| !on_left.contains(&(parameters.len() + column))).collect();
    let along = if let [only] = predictors[..] { Some(only) } else { None };
    let inputs_on = |row: usize| -> Vec<f64> { parameters.iter().copied().chain(data.row(row)).collect() };
    let sides = |inputs: &[f64]| {
        let values = model.formula.values(inputs);
        let (residual, left) = (values[0], values[1]);
        [left, left - residual]
    };
    let point = |row: usize| {
        let [left, right] = sides(&inputs_on(row));
        [along.map_or(row as f64 + 1.0, |column| data.columns[column][row]), left, right]
    };
    let count = (DRAWING_WORK / model.formula.nodes.len()).clamp(FEWEST_DRAWN, DRAWN);
    let rows: Vec<[f64; 3]> = (0..data.rows()).step_by(data.rows().div_ceil(count)).map(point).collect();
    let curve = if let Some(column) = along {
        let mut inputs = inputs_on(0);
        let at = |x: f64| {
            inputs[parameters.len() + column] = x;
            [x, sides(&inputs)[1]]
        };
        curve_places(&rows, count).into_iter().map(at).collect()
    } else {
        rows.iter().map(|row| [row[0], row[2]]).collect()
    };
    Trace { along, rows, curve }
}
