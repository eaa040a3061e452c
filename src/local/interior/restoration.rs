//! The restoration phase: forgets the objective and lessens the sum of the squared residuals, by damped Newton steps
//! inside the bounds.

use super::scaled::{Iterate, Scaled};
use super::step::{Newton, Phase, halved};
use crate::budget::Budget;
use crate::linalg::dot;
use crate::linalg::sparse::largest;
use crate::local::line_search::ARMIJO;

/// It has succeeded once it leaves this share of the violation.
const VIOLATION_LEFT: f64 = 0.1;
/// The first and last barrier parameters, and the factor between them, as shares of the first violation.
const FIRST_BARRIER: f64 = 0.01;
const LAST_BARRIER: f64 = 1e-6;
const BARRIER_SHARE: f64 = 0.1;
/// The first damping, and the factors by which it follows a full step and a shortened one.
const FIRST_DAMPING: f64 = 1e-2;
const DAMPING_FACTORS: (f64, f64) = (0.2, 5.0);
/// A barrier problem is as good as solved once Newton's decrement is this share of its duality gap.
const SOLVED: f64 = 0.1;
const MOST_HALVINGS: i32 = 20;
const MOST_ITERATIONS: usize = 60;

/// Returns whether it succeeded. The multipliers are then those for `barrier`.
pub fn restore(newton: &mut Newton, problem: &Scaled, point: &mut Iterate, barrier: f64, budget: &Budget) -> bool {
    // The residuals over this are the multipliers, which are then at most 1.
    let softness = largest(&point.at.residuals);
    let mut phase = Phase { barrier: FIRST_BARRIER * softness.min(1.0), weight: 0.0, softness, damping: FIRST_DAMPING };
    let enough = VIOLATION_LEFT * point.at.violation;
    let no_residuals = vec![0.0; point.y.len()];
    problem.centre_multipliers(point, phase.barrier);
    for _ in 0..MOST_ITERATIONS {
        point.y = point.at.residuals.iter().map(|residual| residual / softness).collect();
        if point.at.violation <= enough {
            problem.centre_multipliers(point, barrier);
            return true;
        }
        if budget.is_over() || newton.factor(problem, point, phase).is_none() {
            break;
        }
        let direction = newton.direction(problem, point, phase, &no_residuals);
        let merit = |w: &[f64], residuals: &[f64]| {
            0.5 * dot(residuals, residuals) / softness + phase.barrier * problem.barrier(w)
        };
        let slopes = problem.lagrangian_gradient(&point.at, 0.0, &point.y).into_iter().enumerate();
        let slope: f64 = slopes
            .map(|(k, slope)| direction.w[k] * (slope + phase.barrier * problem.barrier_slope(k, point.w[k])))
            .sum();
        let before = merit(&point.w, &point.at.residuals);
        let longest = direction.longest(problem, point, phase.barrier);
        let step = halved(longest, MOST_HALVINGS).find_map(|length| {
            let w = direction.moved(point, length);
            let at = newton.values(problem, &w)?;
            (merit(&w, &at.residuals) <= before + ARMIJO * length * slope).then_some((length, w, at))
        });
        let Some((length, w, at)) = step else { break };
        direction.take(problem, point, phase.barrier, length, w, at);
        phase.damping *= if length == longest { DAMPING_FACTORS.0 } else { DAMPING_FACTORS.1 };

        if -slope < phase.barrier * point.w.len() as f64 * SOLVED {
            phase.barrier *= BARRIER_SHARE;
            if phase.barrier < LAST_BARRIER * softness.min(1.0) {
                break;
            }
        }
    }
    false
}
