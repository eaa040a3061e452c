//! The method of Levenberg (1944) and Marquardt (1963) on the nonlinear parameters, within their bounds.
//!
//! Each step solves `(J'J + damping I) step = -J'r`, with the columns of `J` scaled to about unit length as in Moré
//! (1978), and is clamped to the bounds. The damping rises after a step that fails and falls after one that succeeds.

use super::projection::{Projection, TINY, Trial};
use super::rounding;
use crate::budget::Budget;
use crate::linalg::{Matrix, Vector};
use crate::local::Goal;

/// Marquardt's damping at the first step, at its customary value.
const FIRST_DAMPING: f64 = 1e-3;
/// A Gauss-Newton step, but for enough damping to outweigh the rounding of a `J'J` whose diagonal is about 1.
const LEAST_DAMPING: f64 = 1e-14;
/// Every try multiplies the damping by the first, and a success then divides it by the second. Chosen by trial.
const DAMPING_RISE: f64 = 6.0;
const DAMPING_FALL: f64 = 30.0;
/// Tries at one point, which between them raise the damping about 2e9 times.
const MOST_TRIES: usize = 12;
/// A column's scale keeps at least this share of its last one, so that a fading slope allows no leap. Chosen by trial.
const SCALE_MEMORY: f64 = 0.1;
/// A gain of this share of the sum of squares is a few units in its last place.
const NEGLIGIBLE_GAIN: f64 = 1e-15;
/// After so many evaluations a descent is abandoned if the first multiple of the predicted gain would not make it
/// worth having, or the second would not make it the best. All three were chosen by trial.
const PATIENCE: usize = 12;
const OPTIMISM_FOR_WORTH: f64 = 3.0;
const OPTIMISM_FOR_BEST: f64 = 300.0;
/// Operations between looks at the clock: about a tenth of a millisecond, beside which a look costs nothing.
pub const WORK_BETWEEN_LOOKS: u64 = 1_000_000;
/// A descent may have followed rounding error if that is more than this share of its sum of squares. Chosen by trial.
const MISLEADING: f64 = 1e-6;

pub struct Descent {
    /// `None` if the model has no value at the start.
    pub end: Option<Trial>,
    pub evaluations: usize,
    /// Whether the model cancels at the end, whose sum of squares is then the most that the true one may be.
    pub cancels: bool,
}

/// The Gauss-Newton model of the sum of squares, in scaled parameters.
struct NormalEquations {
    /// `J'J`.
    matrix: Matrix,
    /// `J'r`, which is half the gradient.
    gradient: Vector,
}

impl NormalEquations {
    /// Updates the `scales`. A parameter that is whole, or pressed against a bound, gets a zero column and so no step.
    fn at(projection: &mut Projection, at: &Trial, scales: &mut [f64]) -> Option<Self> {
        let (mut jacobian, residual) = projection.linearise(at)?;
        let separation = projection.separation;
        for (k, &i) in separation.nonlinear.iter().enumerate() {
            let (x, range) = (at.parameters[i], separation.range(i));
            let slope = jacobian.column(k).dot(&residual);
            let is_pressed = (x <= range.lo && slope > 0.0) || (x >= range.hi && slope < 0.0);
            let is_held = is_pressed || separation.variables[i].integer;
            scales[k] = jacobian.column(k).norm().max(SCALE_MEMORY * scales[k]).max(TINY);
            jacobian.column_mut(k).scale_mut(if is_held { 0.0 } else { 1.0 / scales[k] });
        }
        Some(Self { matrix: jacobian.transpose() * &jacobian, gradient: jacobian.transpose() * residual.column(0) })
    }

    fn step(&self, damping: f64) -> Option<Vector> {
        let n = self.gradient.len();
        let damped = &self.matrix + Matrix::identity(n, n) * damping;
        Some(-damped.cholesky()?.solve(&self.gradient))
    }

    /// What the Gauss-Newton step would take off the sum of squares if the residual were linear.
    fn predicted_gain(&self) -> f64 {
        self.step(LEAST_DAMPING).map_or(f64::INFINITY, |step| -step.dot(&self.gradient))
    }

    /// The fit one step away from `at`.
    fn try_step(&self, projection: &mut Projection, at: &Trial, scales: &[f64], damping: f64) -> Option<Trial> {
        let step = self.step(damping)?;
        let separation = projection.separation;
        let moved = |(k, &i): (usize, &usize)| {
            let range = separation.range(i);
            (at.parameters[i] + step[k] / scales[k]).clamp(range.lo, range.hi)
        };
        let x: Vec<f64> = separation.nonlinear.iter().enumerate().map(moved).collect();
        projection.project(&x)
    }
}

/// Descends from the nonlinear parameters `start`, which is evaluated even if the budget is over.
///
/// The goal's values are sums of squares as shares of the data's own.
///
/// A descent that ends where rounding error decides is done again, with each trial charged for its own.
pub fn descend(projection: &mut Projection, start: &[f64], goal: &Goal, budget: &Budget) -> Descent {
    let mut descent = iterate(projection, start, goal, budget);
    let Some(end) = &mut descent.end else { return descent };
    let doubt = rounding::doubt(projection.rows, &end.parameters, end.rss);
    if doubt <= MISLEADING * end.rss {
        end.rss += doubt;
        return Descent { cancels: doubt > 0.0, ..descent };
    }
    projection.is_wary = true;
    let wary = iterate(projection, start, goal, budget);
    projection.is_wary = false;
    let cancels = wary.end.as_ref().is_some_and(|end| rounding::doubt(projection.rows, &end.parameters, end.rss) > 0.0);
    Descent { evaluations: descent.evaluations + wary.evaluations, cancels, ..wary }
}

fn iterate(projection: &mut Projection, start: &[f64], goal: &Goal, budget: &Budget) -> Descent {
    let mut evaluations = 1;
    let Some(mut at) = projection.project(start) else { return Descent { end: None, evaluations, cancels: false } };
    let size = projection.rows.size;
    let mut damping = FIRST_DAMPING;
    let mut scales = vec![0.0; start.len()];
    let is_costly = projection.rows.cost.saturating_mul(goal.most_steps as u64) > WORK_BETWEEN_LOOKS;
    let is_over = || is_costly && budget.is_over();
    while evaluations < goal.most_steps && !is_over() {
        let Some(equations) = NormalEquations::at(projection, &at, &mut scales) else { break };
        let gain = equations.predicted_gain();
        let hope = |optimism: f64| at.rss / size - optimism * gain / size;
        if evaluations > PATIENCE && (hope(OPTIMISM_FOR_WORTH) > goal.worth || hope(OPTIMISM_FOR_BEST) > goal.best) {
            break;
        }
        let rounding = projection.rounding_error(at.rss);
        if gain <= rounding.max(goal.resolution * size).max(NEGLIGIBLE_GAIN * at.rss) {
            // At the bottom the sum is flat to rounding, but a Gauss-Newton step still gains digits of the parameters.
            if goal.resolution == 0.0 {
                evaluations += 1;
                if let Some(last) = equations.try_step(projection, &at, &scales, LEAST_DAMPING)
                    && last.rss < at.rss + rounding
                {
                    at = last;
                    evaluations += 1;
                }
            }
            break;
        }
        let mut lower = None;
        for _ in 0..MOST_TRIES {
            lower = equations.try_step(projection, &at, &scales, damping).filter(|next| next.rss < at.rss);
            evaluations += 1;
            damping *= DAMPING_RISE;
            if lower.is_some() || is_over() {
                break;
            }
        }
        let Some(lower) = lower else { break };
        at = lower;
        evaluations += 1;
        damping = (damping / DAMPING_FALL).max(LEAST_DAMPING);
    }
    Descent { end: Some(at), evaluations, cancels: false }
}
