//! The limit of a formula at infinity or at a pole, by arithmetic on the extended reals.
//!
//! No double shows that `ln(ln(x))` passes 7, but each of its parts plainly goes to infinity.

use crate::interval::Interval;
use crate::ir::{Node, Tape};

/// An infinity if the formula goes there, NaN if a form such as `inf - inf` leaves that open, and else a finite number.
///
/// `tail` is a box that holds the rest of the way, and `near` a point on it, which tells the signs.
pub fn limit(tape: &Tape, tail: &[Interval], near: &[f64]) -> f64 {
    let ranges = tape.values_of_all(tail);
    let values = tape.values_of_all(near);
    let mut limits: Vec<f64> = Vec::with_capacity(ranges.len());
    for (id, node) in tape.iter() {
        let range = ranges[id.index()];
        let value = values[id.index()];
        limits.push(match node {
            // Which branch is taken in the end is not known.
            Node::Select(condition, ..) if !ranges[condition.index()].is_point() && !range.is_bounded() => f64::NAN,
            // A factor that may tend to zero must not pass an infinity on.
            _ if range.is_bounded() && range.contains(0.0) => 0.0,
            _ if range.is_bounded() => value,
            // Bounded operands with an unbounded result are a pole.
            _ if node.operands().iter().all(|operand| ranges[operand.index()].is_bounded()) => value * f64::INFINITY,
            _ => tape.result(node, near, &limits),
        });
    }
    limits[tape.outputs[0].index()]
}
