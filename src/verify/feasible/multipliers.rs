//! Estimates the multipliers at a point that no solver has given any for.

use super::face::active_end;
use crate::linalg::{Vector, is_finite, least_squares};
use crate::nlp::Nlp;

/// Free variables and active rows past which there is no estimate: its cubic cost is then about a second.
const LARGEST_SYSTEM: usize = 400;

/// By least squares, for each active row: positive at an upper end and negative at a lower one. Those of the wrong
/// sign are left out.
pub fn estimated_multipliers(nlp: &Nlp, x: &[f64]) -> Option<Vec<(usize, f64)>> {
    let axes = &nlp.region.axes;
    let linear = nlp.constraints.at(x);
    let is_free = |&i: &usize| !axes[i].integer && axes[i].range.lo < x[i] && x[i] < axes[i].range.hi;
    let free: Vec<usize> = (0..x.len()).filter(is_free).collect();
    let can_move = |&j: &usize| nlp.constraints.rows[j].variables.iter().any(is_free);
    let (rows, ends): (Vec<usize>, Vec<f64>) =
        (0..nlp.rows.len()).filter(can_move).filter_map(|j| Some((j, active_end(nlp, &linear, j)?))).unzip();
    if free.len() + rows.len() > LARGEST_SYSTEM {
        return None;
    }
    let slopes = linear.dense_jacobian(&rows, &free);
    let mut jacobian = Some(slopes.map_with_location(|_, k, slope| slope * axes[free[k]].unit)).filter(is_finite)?;
    let lengths: Vec<f64> = jacobian.row_iter().map(|row| row.norm().max(f64::MIN_POSITIVE)).collect();
    for (mut row, &length) in jacobian.row_iter_mut().zip(&lengths) {
        row /= length;
    }
    let gradient = nlp.gradient_tape().values(x);
    let downhill = Vector::from_iterator(free.len(), free.iter().map(|&i| -gradient[i + 1] * axes[i].unit));
    let solved = least_squares(jacobian.transpose(), &downhill)?;
    let signed = (0..rows.len()).filter(|&k| ends[k] == 0.0 || solved[k] * ends[k] > 0.0);
    Some(signed.map(|k| (rows[k], solved[k] / lengths[k])).filter(|(_, estimate)| estimate.is_finite()).collect())
}
