//! How much of a sum of squares is rounding error, by the residuals' enclosures.
//!
//! `b (1 - exp(-t/tau))` at a vast `tau` is a staircase of rounding errors, which can pass through any data.

use super::data::Segment;
use super::residuals::Residuals;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::Constant;
use crate::model::Variable;
use crate::verify::meaning;

/// The rows that are enclosed for a candidate, evenly spread. An enclosure costs hundreds of compiled rows.
const ROWS_ENCLOSED: usize = 8;
/// A model cancels if its enclosures are this share of the data, which is four digits more than doubles lose anyway.
const CANCELLED: f64 = 1e-12;
/// The manual promises a sum of squares to this share of itself.
const ACCURACY: f64 = 1e-9;
/// So many rows take some milliseconds in many-digit arithmetic.
const FEW_ROWS: usize = 300;
/// Of more, so many show whether the model cancels.
const ROWS_OF_MANY: usize = 64;

/// Estimates the length of the vector of the weighted residuals' rounding errors, erring high.
fn residual_error(residuals: &Residuals, parameters: &[f64], enclosed: usize) -> f64 {
    // The solution of a differential equation has a far greater error than any rounding.
    if residuals.data.formulas.dynamics.is_some() {
        return 0.0;
    }
    let mut values = Vec::new();
    let all = residuals.data.rows();
    let mut squares = |segment: &Segment| {
        let count = (enclosed * segment.rows()).div_ceil(all).min(segment.rows());
        let mut inputs: Vec<Interval> = segment.parameters.iter().map(|&i| Interval::point(parameters[i])).collect();
        let mut squares = 0.0;
        for row in (0..count).map(|k| k * (segment.rows() - 1) / (count - 1).max(1)) {
            inputs.truncate(segment.parameters.len());
            inputs.extend(segment.row(row).map(Interval::point));
            let residual = segment.formula.residual.value_in(&inputs, &mut values);
            // At the edge of the domain an enclosure says nothing of rounding.
            if residual.is_bounded() && !residual.is_empty() {
                squares += (residual.width() * segment.weight(row)).powi(2);
            }
        }
        squares * segment.rows() as f64 / count as f64
    };
    residuals.data.measured().map(&mut squares).sum::<f64>().sqrt()
}

/// Errors `e` in residuals `r` move their sum of squares by up to `2 |r| |e| + |e|^2`.
fn effect(error: f64, rss: f64) -> f64 {
    error * (2.0 * rss.sqrt() + error)
}

/// How far cancellation may have moved the sum of squares `rss`, or zero if the model does not cancel here.
pub fn doubt(residuals: &Residuals, parameters: &[f64], rss: f64) -> f64 {
    doubt_by(residual_error(residuals, parameters, ROWS_ENCLOSED), residuals, rss)
}

/// [`doubt`], given the length of the residuals' errors.
fn doubt_by(error: f64, residuals: &Residuals, rss: f64) -> f64 {
    if error > CANCELLED * residuals.size.sqrt() { effect(error, rss) } else { 0.0 }
}

/// The sum of squares in real arithmetic, given its value in doubles. That stands if the budget ends first, and for a
/// long table on which the model does not cancel.
pub fn true_rss(
    residuals: &Residuals,
    variables: &[Variable],
    parameters: &[f64],
    rounded: f64,
    budget: &Budget,
) -> f64 {
    let data = &residuals.data;
    let error = residual_error(residuals, parameters, if data.rows() <= FEW_ROWS { FEW_ROWS } else { ROWS_OF_MANY });
    let doubt = if data.rows() <= FEW_ROWS {
        effect(error, rounded)
    } else {
        // The rows' errors are independent, and so mostly cancel one another.
        doubt_by(error, residuals, rounded) / (data.rows() as f64).sqrt()
    };
    if doubt <= ACCURACY * rounded {
        return rounded;
    }
    let mut rss = 0.0;
    for (segment, row) in data.measured().flat_map(|segment| (0..segment.rows()).map(move |row| (segment, row))) {
        if budget.is_over() {
            return rounded;
        }
        let given = segment.parameters.iter().map(|&i| meaning(&variables[i], parameters[i]));
        let inputs: Vec<Constant> = given.chain(segment.row(row).map(Constant::typed)).collect();
        let tape = &segment.formula.residual;
        let exact = tape.true_value(&inputs);
        let residual = if exact.is_bounded() && !exact.is_empty() {
            exact.mid()
        } else {
            tape.value(&inputs.iter().map(|input| input.value).collect::<Vec<_>>())
        };
        rss += (residual * segment.weight(row)).powi(2);
    }
    rss
}
