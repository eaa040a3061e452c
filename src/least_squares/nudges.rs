//! The values that the data give to the states themselves, where a response is a function of one state and nothing unknown.

use super::data::Segment;
use super::separation::is_affine;
use super::sizes::positive_zero;

/// The state that a segment measures, and its value in each row, or NaN where none gives what was observed.
pub fn measured_state(segment: &Segment) -> Option<(usize, Vec<f64>)> {
    let [(state, _)] = segment.states[..] else { return None };
    if !segment.parameters.is_empty() {
        return None;
    }
    let right = &segment.formula.right;
    let is_linear = is_affine(right, &[0]);
    let in_row = |row: usize| {
        let miss = |state: f64| {
            right.value(&[state].into_iter().chain(segment.row(row)).collect::<Vec<_>>()) - segment.observed[row]
        };
        if !is_linear {
            return positive_zero(miss).unwrap_or(f64::NAN);
        }
        let scale = segment.observed[row].abs().max(1.0);
        scale * miss(0.0) / (miss(0.0) - miss(scale))
    };
    Some((state, (0..segment.rows()).map(in_row).collect()))
}
