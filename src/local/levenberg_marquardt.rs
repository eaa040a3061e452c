//! The method of Levenberg (1944) and Marquardt (1963) for a sum of squares, within bounds.
//!
//! Each step solves `(J'J + damping I) step = -J'r`, with the columns of `J` scaled to about unit length as in Moré
//! (1978), and is clamped to the bounds. The damping rises after a step that fails and falls after one that succeeds.

use super::starts::Goal;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::linalg::{Matrix, Vector};

/// Marquardt's damping at the first step, at its customary value.
const FIRST_DAMPING: f64 = 1e-3;
/// A Gauss-Newton step, but for enough damping to outweigh the rounding of a `J'J` whose diagonal is about 1.
const LEAST_DAMPING: f64 = 1e-14;
/// Every try multiplies the damping by the first, and a success then divides it by the second.
const DAMPING_RISE: f64 = 6.0;
const DAMPING_FALL: f64 = 30.0;
/// Tries at one point, which between them raise the damping about 2e9 times.
const MOST_TRIES: usize = 12;
/// A column's scale keeps at least this share of its last one, so that a fading slope allows no leap.
const SCALE_MEMORY: f64 = 0.1;
/// Keeps a column's scale from being zero.
pub const LEAST_SCALE: f64 = 1e-300;
/// In a geometric step, the logarithm of the most by which an unknown is multiplied.
const LONGEST_LEAP: f64 = 2.0;
/// A gain of this share of the sum of squares is a few units in its last place.
const NEGLIGIBLE_GAIN: f64 = 1e-15;
/// After so many evaluations a descent is abandoned if the first multiple of the predicted gain would not make it
/// worth having, or the second would not make it the best.
const PATIENCE: usize = 12;
const OPTIMISM_FOR_WORTH: f64 = 3.0;
const OPTIMISM_FOR_BEST: f64 = 300.0;

pub struct Unknown {
    pub range: Interval,
    /// A whole unknown stays where it starts.
    pub is_whole: bool,
    /// Whether steps multiply it, as suits a positive rate that is unknown by decades.
    pub is_geometric: bool,
}

/// Some residuals and their slopes, in any orthonormal basis.
pub struct Linearised {
    /// The unknown of each column: those that no other block reads, and then the shared ones.
    pub unknowns: Vec<usize>,
    pub jacobian: Matrix,
    pub residual: Vector,
}

/// A sum of squares whose residuals fall into blocks, which meet only in a few shared unknowns.
pub trait SumOfSquares {
    /// What an evaluation leaves behind for linearising there.
    type Point;

    fn unknown(&self, k: usize) -> Unknown;
    fn shared_unknowns(&self) -> &[usize];
    /// The sum at `x`, if it has a value there.
    fn evaluate(&mut self, x: &[f64]) -> Option<(f64, Self::Point)>;
    fn linearise(&mut self, at: &Self::Point) -> Option<Vec<Linearised>>;
    /// How far rounding may move a sum of this size.
    fn rounding_error(&self, sum: f64) -> f64;
    /// Whether the residuals are meant to reach zero.
    fn vanishes(&self) -> bool {
        false
    }
}

struct Iterate<P> {
    x: Vec<f64>,
    sum: f64,
    point: P,
}

impl<P> Iterate<P> {
    fn at(problem: &mut impl SumOfSquares<Point = P>, x: Vec<f64>) -> Option<Self> {
        let (sum, point) = problem.evaluate(&x)?;
        Some(Self { x, sum, point })
    }
}

/// `J'J` and `J'r` of one block, in scaled unknowns.
struct NormalEquations {
    unknowns: Vec<usize>,
    matrix: Matrix,
    half_gradient: Vector,
}

/// The Gauss-Newton model of the sum of squares at one point. Its work is linear in the number of blocks.
struct GaussNewton<'a> {
    blocks: Vec<NormalEquations>,
    shared: Vec<usize>,
    scales: &'a [f64],
}

impl<'a> GaussNewton<'a> {
    /// Updates the `scales`. An unknown that is whole, or pressed against a bound, gets a zero column and so no step.
    fn at<S: SumOfSquares>(problem: &mut S, at: &Iterate<S::Point>, scales: &'a mut [f64]) -> Option<Self> {
        let linearised = problem.linearise(&at.point)?;
        let mut slopes = vec![0.0; scales.len()];
        let mut squared_lengths = vec![0.0; scales.len()];
        for block in &linearised {
            for (column, &k) in block.jacobian.column_iter().zip(&block.unknowns) {
                slopes[k] += column.dot(&block.residual);
                squared_lengths[k] += column.norm_squared();
            }
        }
        for (scale, square) in scales.iter_mut().zip(squared_lengths) {
            *scale = f64::sqrt(square).max(SCALE_MEMORY * *scale).max(LEAST_SCALE);
        }
        let is_held = |k: usize| {
            let Unknown { range, is_whole, .. } = problem.unknown(k);
            is_whole || (at.x[k] <= range.lo && slopes[k] > 0.0) || (at.x[k] >= range.hi && slopes[k] < 0.0)
        };
        let mut blocks = Vec::with_capacity(linearised.len());
        for Linearised { unknowns, mut jacobian, residual } in linearised {
            for (mut column, &k) in jacobian.column_iter_mut().zip(&unknowns) {
                column *= if is_held(k) { 0.0 } else { 1.0 / scales[k] };
            }
            let half_gradient = jacobian.tr_mul(&residual);
            blocks.push(NormalEquations { unknowns, matrix: jacobian.tr_mul(&jacobian), half_gradient });
        }
        Some(Self { blocks, shared: problem.shared_unknowns().to_vec(), scales })
    }

    /// The scaled step, and what it would take off the sum if it were undamped and the residuals linear. Each block's
    /// private unknowns are eliminated first, which leaves Schur's complement for the shared ones.
    fn step(&self, damping: f64) -> Option<(Vec<f64>, f64)> {
        let m = self.shared.len();
        if m == 0 {
            return self.step_of_each_block(damping);
        }
        let mut gain = 0.0;
        let mut eliminated = Vec::with_capacity(self.blocks.len());
        let mut complement = Matrix::identity(m, m) * damping;
        let mut shared_gradient = Vector::zeros(m);
        for NormalEquations { matrix, half_gradient, .. } in &self.blocks {
            let n = half_gradient.len() - m;
            let factors = (matrix.view((0, 0), (n, n)) + Matrix::identity(n, n) * damping).cholesky()?;
            let coupling = matrix.view((0, n), (n, m));
            // How the private unknowns follow the shared ones, and their step if those stay.
            let following = factors.solve(&coupling);
            let alone = factors.solve(&half_gradient.rows(0, n));
            complement += matrix.view((n, n), (m, m)) - coupling.tr_mul(&following);
            shared_gradient += half_gradient.rows(n, m) - coupling.tr_mul(&alone);
            gain += alone.dot(&half_gradient.rows(0, n));
            eliminated.push((following, alone));
        }
        let shared_step = complement.cholesky()?.solve(&shared_gradient);
        let mut step = vec![0.0; self.scales.len()];
        self.shared.iter().zip(&shared_step).for_each(|(&k, x)| step[k] = -x);
        for (block, (following, alone)) in self.blocks.iter().zip(eliminated) {
            block.unknowns.iter().zip(&(alone - following * &shared_step)).for_each(|(&k, x)| step[k] = -x);
        }
        Some((step, gain + shared_step.dot(&shared_gradient)))
    }

    fn step_of_each_block(&self, damping: f64) -> Option<(Vec<f64>, f64)> {
        let (mut step, mut gain) = (vec![0.0; self.scales.len()], 0.0);
        for NormalEquations { unknowns, matrix, half_gradient } in &self.blocks {
            let mut damped = matrix.clone();
            (0..unknowns.len()).for_each(|k| damped[(k, k)] += damping);
            let own = damped.cholesky()?.solve(half_gradient);
            gain += own.dot(half_gradient);
            unknowns.iter().zip(&own).for_each(|(&k, x)| step[k] = -x);
        }
        Some((step, gain))
    }

    fn predicted_gain(&self) -> f64 {
        self.step(LEAST_DAMPING).map_or(f64::INFINITY, |(_, gain)| gain)
    }

    /// The point one step away from `from`.
    fn try_step<S: SumOfSquares>(&self, problem: &mut S, from: &[f64], damping: f64) -> Option<Iterate<S::Point>> {
        let (mut moved, _) = self.step(damping)?;
        for (k, &x) in from.iter().enumerate() {
            let Unknown { range, is_geometric, .. } = problem.unknown(k);
            let change = moved[k] / self.scales[k];
            let logarithm = (change / x).clamp(-LONGEST_LEAP, LONGEST_LEAP);
            let next = if is_geometric && x > 0.0 { x * logarithm.exp() } else { x + change };
            moved[k] = next.clamp(range.lo, range.hi);
        }
        Iterate::at(problem, moved)
    }
}

/// Descends from `start`, which is evaluated even if the budget is over. Returns the end, unless the start has no value,
/// and the number of evaluations.
pub fn descend<S: SumOfSquares>(
    problem: &mut S,
    start: &[f64],
    goal: &Goal,
    budget: &Budget,
) -> (Option<S::Point>, usize) {
    let mut evaluations = 1;
    let Some(mut at) = Iterate::at(problem, start.to_vec()) else { return (None, evaluations) };
    let mut damping = FIRST_DAMPING;
    let mut scales = vec![0.0; start.len()];
    while !start.is_empty() && evaluations < goal.most_steps && !budget.is_over() {
        let Some(model) = GaussNewton::at(problem, &at, &mut scales) else { break };
        let gain = model.predicted_gain();
        let is_losing =
            at.sum - OPTIMISM_FOR_WORTH * gain > goal.worth || at.sum - OPTIMISM_FOR_BEST * gain > goal.best;
        if evaluations > PATIENCE && is_losing {
            break;
        }
        let rounding = problem.rounding_error(at.sum);
        if gain <= rounding.max(goal.resolution).max(NEGLIGIBLE_GAIN * at.sum) {
            // At the bottom the sum is flat to rounding, but a Gauss-Newton step still gains digits of the unknowns.
            if goal.resolution == 0.0 {
                evaluations += 2;
                let last = model.try_step(problem, &at.x, LEAST_DAMPING);
                at = last.filter(|last| last.sum < at.sum + rounding).unwrap_or(at);
            }
            break;
        }
        let mut lower = None;
        for _ in 0..MOST_TRIES {
            lower = model.try_step(problem, &at.x, damping).filter(|next| next.sum < at.sum);
            evaluations += 1;
            damping *= DAMPING_RISE;
            if lower.is_some() || budget.is_over() {
                break;
            }
        }
        let Some(lower) = lower else { break };
        // Towards a zero, damping that falls with the sum keeps Newton's quadratic convergence (Fan and Yuan, 2005).
        damping *= if problem.vanishes() { lower.sum / at.sum } else { 1.0 };
        at = lower;
        // Linearising there counts as an evaluation too.
        evaluations += 1;
        damping = (damping / DAMPING_FALL).max(LEAST_DAMPING);
    }
    (Some(at.point), evaluations)
}
