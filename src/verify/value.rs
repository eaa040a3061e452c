//! The formula's true value at a point.

use crate::interval::Interval;
use crate::ir::{Constant, Tape};
use crate::model::Variable;

/// The real number that a coordinate stands for: a bound's own value if it is on one, and otherwise the decimal that it
/// prints as, if that is short.
pub fn meaning(variable: &Variable, x: f64) -> Constant {
    let bound = [variable.lower.at, variable.upper.at].into_iter().find(|bound| bound.value == x);
    bound.unwrap_or_else(|| Constant::typed(x))
}

/// Encloses the first output at what `x` stands for. It is empty if that is surely undefined, and partial if it may be.
pub fn true_value(tape: &Tape, variables: &[Variable], x: &[f64]) -> Interval {
    let point: Vec<Constant> = variables.iter().zip(x).map(|(variable, &x)| meaning(variable, x)).collect();
    tape.value(&point).range
}

/// Encloses the value at `to` less that at `from`.
pub fn true_change(tape: &Tape, variables: &[Variable], from: &[f64], to: &[f64]) -> Interval {
    true_value(tape, variables, to) - true_value(tape, variables, from)
}
