//! Takes an interior point onto the bounds and rows that hold it, and ends with Newton's method on those alone.
//!
//! The steps are the barrier method's own, with no barrier. They are sparse, but their regularisation hides a curvature
//! that is far below the rest, so small problems end with the dense step of `nlp::kkt` instead.

use super::scaled::{Iterate, Scaled};
use super::step::{Newton, Phase, dual_error};
use crate::linalg::dot;
use crate::linalg::sparse::largest;
use crate::local::restore::TRUSTED_DISTANCE;

/// Convergence is quadratic, or where the minimum is degenerate, linear at this rate or better.
const MOST_STEPS: usize = 8;
const ERROR_LEFT: f64 = 0.5;
/// The scaled errors at which it stops, and past which it has failed.
const EXACT: f64 = 1e-15;
const WORST_RESIDUAL: f64 = 1e-11;
const WORST_SLOPE: f64 = 1e-7;

/// The problem in which each unknown that is nearer to a bound than its multiplier is large stays on that bound, and
/// the others have none.
fn on_active_set<'a>(problem: &Scaled<'a>, point: &mut Iterate) -> Scaled<'a> {
    let mut reduced = problem.clone();
    let n = problem.nlp.len();
    for k in (0..point.w.len()).filter(|&k| !problem.is_fixed(k)) {
        let (below, above) = problem.room(k, point.w[k]);
        let range = if k < n { problem.sides[k] } else { problem.nlp.rows[k - n].allowed };
        if below.min(above) < point.z_lo[k].max(point.z_hi[k]) {
            point.w[k] = if below < above { range.lo } else { range.hi } / problem.scales[k];
            (reduced.lo[k], reduced.hi[k]) = (point.w[k], point.w[k]);
        } else {
            (reduced.lo[k], reduced.hi[k]) = (f64::NEG_INFINITY, f64::INFINITY);
            if k >= n {
                point.y[k - n] = 0.0;
            }
        }
    }
    point.z_lo.fill(0.0);
    point.z_hi.fill(0.0);
    reduced
}

/// The minimum on the active set of `from`, or `None` if that set was misjudged.
pub fn finish(newton: &mut Newton, problem: &Scaled, from: &Iterate) -> Option<Iterate> {
    let mut point = from.clone();
    let n = problem.nlp.len();
    let phase = Phase::optimising(0.0);
    let reduced = on_active_set(problem, &mut point);
    point.at = newton.values(&reduced, &point.w)?;
    let error = |point: &Iterate| dual_error(&reduced, point, phase).max(largest(&point.at.residuals));
    for _ in 0..MOST_STEPS {
        if error(&point) <= EXACT || newton.factor(&reduced, &point, phase).is_none() {
            break;
        }
        let direction = newton.direction(&reduced, &point, phase, &point.at.residuals);
        let mut w = direction.moved(&point, 1.0);
        for i in 0..n {
            w[i] = w[i].clamp(problem.lo[i], problem.hi[i]);
        }
        let Some(at) = newton.values(&reduced, &w) else { break };
        let y = point.y.iter().zip(&direction.y).map(|(y, step)| y + step).collect();
        let next = Iterate { w, y, at, z_lo: point.z_lo.clone(), z_hi: point.z_hi.clone() };
        if largest(&direction.w) > TRUSTED_DISTANCE || !(error(&next) < ERROR_LEFT * error(&point)) {
            break;
        }
        point = next;
    }
    let x = problem.unscaled(&point.w);
    let linear = problem.nlp.constraints.at(&x);
    let is_met = |j: usize| problem.ignores_row(j) || linear.excess(j) <= WORST_RESIDUAL * problem.scales[n + j];
    // To first order, meeting the rows exactly can raise the value by this much.
    let allowance =
        2.0 * (problem.gap(from) + dot(&from.y, &from.at.residuals).abs()) + WORST_SLOPE * largest(&from.y).max(1.0);
    let is_minimum = dual_error(&reduced, &point, phase) <= WORST_SLOPE && point.at.value <= from.at.value + allowance;
    // A row that holds only weakly may be left with a trace of the wrong sign.
    for (j, y) in point.y.iter_mut().enumerate().filter(|(j, _)| !problem.is_fixed(n + j)) {
        *y = if *y * from.y[j] > 0.0 { *y } else { 0.0 };
    }
    (is_minimum && (0..point.y.len()).all(is_met)).then_some(point)
}
