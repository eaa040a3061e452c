//! The method of Levenberg (1944) and Marquardt (1963) on the nonlinear parameters, within their bounds.
//!
//! Each step solves `(J'J + damping I) step = -J'r`, with the columns of `J` scaled to about unit length as in Moré
//! (1978), and is clamped to the bounds. The damping rises after a step that fails and falls after one that succeeds.

use super::projection::{Projection, TINY, Trial};
use super::rounding;
use super::separation::Separation;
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
/// In a geometric step, the logarithm of the most by which a parameter is multiplied. Chosen by trial.
const LONGEST_LEAP: f64 = 2.0;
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

/// The Gauss-Newton model of the sum of squares, in scaled parameters. Blocks meet only in the shared parameters, so the
/// work is linear in their number.
struct NormalEquations<'a> {
    separation: &'a Separation,
    /// For each block, `J'J` and `J'r`, which is half the gradient.
    parts: Vec<(Matrix, Vector)>,
}

impl<'a> NormalEquations<'a> {
    /// Updates the `scales`. A parameter that is whole, or pressed against a bound, gets a zero column and so no step.
    fn at(projection: &mut Projection<'a>, at: &Trial, scales: &mut [f64]) -> Option<Self> {
        let separation = projection.separation;
        let places = |block: usize| separation.blocks[block].own.iter().chain(&separation.shared).copied().enumerate();
        let mut blocks =
            (0..separation.blocks.len()).map(|block| projection.linearise(block, at)).collect::<Option<Vec<_>>>()?;
        let mut slopes = vec![0.0; scales.len()];
        let mut squares = vec![0.0; scales.len()];
        for (block, (jacobian, residual)) in blocks.iter().enumerate() {
            for (column, k) in places(block) {
                slopes[k] += jacobian.column(column).dot(residual);
                squares[k] += jacobian.column(column).norm_squared();
            }
        }
        scales
            .iter_mut()
            .zip(squares)
            .for_each(|(scale, square)| *scale = square.sqrt().max(SCALE_MEMORY * *scale).max(TINY));
        let is_held = |k: usize| {
            let i = separation.nonlinear[k];
            let x = at.parameters[i];
            let range = separation.range(i);
            (x <= range.lo && slopes[k] > 0.0) || (x >= range.hi && slopes[k] < 0.0) || separation.variables[i].integer
        };
        let part = |(block, (jacobian, residual)): (usize, &mut (Matrix, Matrix))| {
            places(block).for_each(|(column, k)| {
                jacobian.column_mut(column).scale_mut(if is_held(k) { 0.0 } else { 1.0 / scales[k] })
            });
            (jacobian.tr_mul(jacobian), jacobian.tr_mul(&residual.column(0)))
        };
        Some(Self { separation, parts: blocks.iter_mut().enumerate().map(part).collect() })
    }

    /// The step, and what it would take off the sum of squares if it were undamped and the residual linear. Each block's
    /// own parameters are eliminated first, which leaves Schur's complement for the shared ones.
    fn step(&self, damping: f64) -> Option<(Vec<f64>, f64)> {
        let Separation { blocks, shared, nonlinear, .. } = self.separation;
        let m = shared.len();
        let mut gain = 0.0;
        let mut eliminated = Vec::with_capacity(blocks.len());
        let mut complement = Matrix::identity(m, m) * damping;
        let mut rest = Vector::zeros(m);
        for (matrix, gradient) in &self.parts {
            let n = gradient.len() - m;
            let factors = (matrix.view((0, 0), (n, n)) + Matrix::identity(n, n) * damping).cholesky()?;
            let coupling = matrix.view((0, n), (n, m));
            let following = factors.solve(&coupling);
            let alone = factors.solve(&gradient.rows(0, n));
            complement += matrix.view((n, n), (m, m)) - coupling.tr_mul(&following);
            rest += gradient.rows(n, m) - coupling.tr_mul(&alone);
            gain += alone.dot(&gradient.rows(0, n));
            eliminated.push((following, alone));
        }
        let common = complement.cholesky()?.solve(&rest);
        let mut step = vec![0.0; nonlinear.len()];
        shared.iter().zip(&common).for_each(|(&k, x)| step[k] = -x);
        for (block, (following, alone)) in blocks.iter().zip(eliminated) {
            block.own.iter().zip(&(alone - following * &common)).for_each(|(&k, x)| step[k] = -x);
        }
        Some((step, gain + common.dot(&rest)))
    }

    fn predicted_gain(&self) -> f64 {
        self.step(LEAST_DAMPING).map_or(f64::INFINITY, |(_, gain)| gain)
    }

    /// The fit one step away from `at`.
    fn try_step(&self, projection: &mut Projection, at: &Trial, scales: &[f64], damping: f64) -> Option<Trial> {
        let (step, _) = self.step(damping)?;
        let separation = projection.separation;
        let moved = |(k, &i): (usize, &usize)| {
            let range = separation.range(i);
            let x = at.parameters[i];
            let change = step[k] / scales[k];
            let is_geometric = separation.is_geometric && range.lo >= 0.0 && x > 0.0;
            let next =
                if is_geometric { x * (change / x).clamp(-LONGEST_LEAP, LONGEST_LEAP).exp() } else { x + change };
            next.clamp(range.lo, range.hi)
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
    while !start.is_empty() && evaluations < goal.most_steps && !is_over() {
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
