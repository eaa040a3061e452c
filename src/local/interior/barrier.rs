//! Follows the central path: solves the barrier problem roughly, lowers its parameter, and does so again.
//!
//! The constants with Greek names have the values that Wächter and Biegler give.

use super::Aim;
use super::restoration::restore;
use super::scaled::{Iterate, Scaled, Values};
use super::step::{Direction, Newton, Phase, dual_error, halved};
use crate::budget::Budget;
use crate::linalg::dot;
use crate::linalg::sparse::largest;

/// The last barrier parameter, for an exact end and for a guide.
const LAST_BARRIER: f64 = 1e-10;
const LAST_ROUGH_BARRIER: f64 = 1e-7;
/// `kappa_epsilon`, `kappa_mu` and `theta_mu`: the error, in barrier parameters, at which the next is taken, and its size.
const SOLVED: f64 = 10.0;
const BARRIER_SHARE: f64 = 0.2;
const BARRIER_POWER: f64 = 1.5;
/// `gamma_theta`, `gamma_phi` and `eta_phi`: the least gains that count.
const VIOLATION_MARGIN: f64 = 1e-5;
const VALUE_MARGIN: f64 = 1e-8;
const ARMIJO: f64 = 1e-8;
/// `s_phi` and `s_theta` of the switching condition.
const SWITCHING_POWERS: (f64, f64) = (2.3, 1.1);
/// Violations above this many times the first are refused, and below its reciprocal the value must fall.
const VIOLATION_RANGE: f64 = 1e4;
/// Each second-order correction may leave at most `kappa_soc` of the violation.
const SECOND_ORDER_CORRECTIONS: usize = 3;
const CORRECTED_SHARE: f64 = 0.99;
/// Rounding hides what a step gains if it and the violation are below this, so it is taken untested.
const TINY: f64 = 1e-8;
const MOST_HALVINGS: i32 = 14;
const MOST_ITERATIONS: usize = 300;
const MOST_RESTORATIONS: usize = 8;
/// So many steps in a row of less than this length mean that the bounds block the way to the rows.
const SHORT_STEP: f64 = 0.01;
const MOST_SHORT_STEPS: usize = 10;
/// A solve is cut off only once the barrier parameter is below this, and with a margin of so many duality gaps.
const TRUSTED_BARRIER: f64 = 1e-3;
const GAP_MARGIN: f64 = 2.0;
/// With this on the diagonal, a step in the multipliers is a least-squares estimate. The largest to believe is `lambda_max`.
const ESTIMATING_DAMPING: f64 = 1.0;
const LARGEST_ESTIMATE: f64 = 1e3;
/// Residuals this small leave restoration nothing to do.
const NEARLY_FEASIBLE: f64 = 1e-7;
/// An unknown this large is on its way to infinity.
const DIVERGED: f64 = 1e8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Converged,
    Stalled,
    /// It ended where no small change lessens the violation.
    Infeasible,
    CutOff,
}

/// Pairs of a violation and a barrier value. A trial point must be better than each in one of the two.
struct Filter {
    pairs: Vec<(f64, f64)>,
    first_violation: f64,
}

/// Where a line search begins.
struct Origin {
    violation: f64,
    value: f64,
    slope: f64,
}

impl Filter {
    /// Takes the point or refuses it, and in the first case remembers the origin unless the step was a sure descent.
    fn accepts(&mut self, from: &Origin, length: f64, violation: f64, value: f64) -> bool {
        let is_barred = self.pairs.iter().any(|&pair| violation >= pair.0 && value >= pair.1);
        if is_barred || !value.is_finite() || violation > VIOLATION_RANGE * self.first_violation {
            return false;
        }
        let rise = value - from.value - 10.0 * f64::EPSILON * from.value.abs();
        let is_descent = from.slope < 0.0
            && length * (-from.slope).powf(SWITCHING_POWERS.0) > from.violation.powf(SWITCHING_POWERS.1);
        let falls_enough = rise <= ARMIJO * length * from.slope;
        let is_accepted = if is_descent && from.violation <= self.first_violation / VIOLATION_RANGE {
            falls_enough
        } else {
            violation <= (1.0 - VIOLATION_MARGIN) * from.violation || rise <= -VALUE_MARGIN * from.violation
        };
        if is_accepted && !(is_descent && falls_enough) {
            self.pairs.push(((1.0 - VIOLATION_MARGIN) * from.violation, from.value - VALUE_MARGIN * from.violation));
        }
        is_accepted
    }
}

/// Gives the rows the multipliers that best explain the objective's slope, unless those are absurd.
fn estimate_multipliers(newton: &mut Newton, problem: &Scaled, point: &mut Iterate, barrier: f64) {
    let phase = Phase { damping: ESTIMATING_DAMPING, ..Phase::optimising(barrier) };
    let has_equalities = (problem.nlp.len()..point.w.len()).any(|k| problem.is_fixed(k));
    if has_equalities && newton.factor(problem, point, phase).is_some() {
        let Direction { y, .. } = newton.direction(problem, point, phase, &vec![0.0; point.y.len()]);
        if largest(&y) < LARGEST_ESTIMATE {
            point.y = y;
        }
    }
}

/// Takes one step, and returns its length.
fn line_search(
    newton: &mut Newton,
    problem: &Scaled,
    point: &mut Iterate,
    barrier: f64,
    filter: &mut Filter,
) -> Option<f64> {
    let phase = Phase::optimising(barrier);
    newton.factor(problem, point, phase)?;
    let direction = newton.direction(problem, point, phase, &point.at.residuals);
    let barrier_slope: f64 =
        direction.w.iter().enumerate().map(|(k, step)| step * problem.barrier_slope(k, point.w[k])).sum();
    let from = Origin {
        violation: point.at.violation,
        value: point.at.value + barrier * problem.barrier(&point.w),
        slope: dot(&point.at.gradient, &direction.w[..problem.nlp.len()]) + barrier * barrier_slope,
    };
    let longest = direction.longest(problem, point, barrier);
    let is_tiny = largest(&direction.w) < TINY && from.violation < TINY;
    let mut accepts = |length: f64, w: &[f64], at: &Values| {
        is_tiny || filter.accepts(&from, length, at.violation, at.value + barrier * problem.barrier(w))
    };
    for length in halved(longest, MOST_HALVINGS) {
        let w = direction.moved(point, length);
        let Some(at) = newton.values(problem, &w) else { continue };
        if accepts(length, &w, &at) {
            direction.take(problem, point, barrier, length, w, at);
            return Some(length);
        }
        let has_broken_rows = length == longest && at.violation >= from.violation;
        if has_broken_rows && let Some(length) = correct(newton, problem, point, barrier, length, at, &mut accepts) {
            return Some(length);
        }
    }
    None
}

/// The rows' curvature may have spoilt a good step of this length, which is the Maratos effect. Takes the first
/// second-order correction of it that the filter `accepts`, and returns that one's length.
fn correct(
    newton: &mut Newton,
    problem: &Scaled,
    point: &mut Iterate,
    barrier: f64,
    spoilt_length: f64,
    mut last: Values,
    mut accepts: impl FnMut(f64, &[f64], &Values) -> bool,
) -> Option<f64> {
    let mut residuals = point.at.residuals.clone();
    let mut length = spoilt_length;
    for _ in 0..SECOND_ORDER_CORRECTIONS {
        for (sum, residual) in residuals.iter_mut().zip(&last.residuals) {
            *sum = length * *sum + residual;
        }
        let corrected = newton.direction(problem, point, Phase::optimising(barrier), &residuals);
        length = corrected.longest(problem, point, barrier);
        let w = corrected.moved(point, length);
        last = newton.values(problem, &w).filter(|at| at.violation < CORRECTED_SHARE * last.violation)?;
        if accepts(spoilt_length, &w, &last) {
            corrected.take(problem, point, barrier, length, w, last);
            return Some(length);
        }
    }
    None
}

/// Whether a point near the central path shows that the path ends above `cutoff`.
fn is_cut_off(problem: &Scaled, point: &Iterate, cutoff: f64) -> bool {
    let error = problem.gap(point) + dot(&point.y, &point.at.residuals).abs();
    point.at.value - GAP_MARGIN * error > cutoff * problem.weight
}

/// Moves `point` along the central path, as far as it gets.
pub fn follow(newton: &mut Newton, problem: &Scaled, point: &mut Iterate, aim: Aim, budget: &Budget) -> Outcome {
    let last_barrier = if aim.is_exact { LAST_BARRIER } else { LAST_ROUGH_BARRIER };
    let mut filter = Filter { pairs: Vec::new(), first_violation: point.at.violation.max(1.0) };
    let mut barrier = aim.barrier;
    let mut short_steps = 0;
    let mut restorations = 0;
    newton.last_shift = 0.0;
    newton.shift = 0.0;
    estimate_multipliers(newton, problem, point, barrier);
    for _ in 0..MOST_ITERATIONS {
        let violation = largest(&point.at.residuals);
        while dual_error(problem, point, Phase::optimising(barrier)).max(violation) <= SOLVED * barrier {
            if barrier <= TRUSTED_BARRIER && is_cut_off(problem, point, aim.cutoff) {
                return Outcome::CutOff;
            } else if barrier <= last_barrier {
                return Outcome::Converged;
            }
            barrier = (BARRIER_SHARE * barrier).min(barrier.powf(BARRIER_POWER)).max(last_barrier);
            filter.pairs.clear();
        }
        let has_diverged = |i: usize| point.w[i].abs() > DIVERGED && !problem.sides[i].is_bounded();
        if budget.is_over() || (0..problem.nlp.len()).any(has_diverged) {
            break;
        }
        let length = line_search(newton, problem, point, barrier, &mut filter);
        short_steps = if length.is_some_and(|length| length > SHORT_STEP) { 0 } else { short_steps + 1 };
        let is_feasible = largest(&point.at.residuals) <= NEARLY_FEASIBLE;
        let is_blocked = short_steps >= MOST_SHORT_STEPS;
        if length.is_some() && (!is_blocked || is_feasible) {
            continue;
        }
        restorations += 1;
        // At a feasible point, all that is left to try is an empty filter.
        if restorations > MOST_RESTORATIONS || (is_feasible && filter.pairs.is_empty()) {
            break;
        }
        if !is_feasible && !restore(newton, problem, point, barrier, budget) {
            let has_reached_rows = largest(&point.at.residuals) <= NEARLY_FEASIBLE;
            return if has_reached_rows { Outcome::Stalled } else { Outcome::Infeasible };
        }
        filter.pairs.clear();
        estimate_multipliers(newton, problem, point, barrier);
        short_steps = 0;
    }
    Outcome::Stalled
}
