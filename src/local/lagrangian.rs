//! The method of multipliers for many starts at once, with BFGS on the augmented Lagrangian in each round.
//!
//! The [`Penalties`] are parameters of one compiled function, so each lane has its own.

use super::{Bfgs, Descent, Goal, Penalties, Starts};
use crate::codegen::Evaluator;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::func::{MAX, MIN};
use crate::ir::{Graph, Id, Tape};
use crate::nlp::Nlp;
use crate::nlp::constraints::Linearisation;
use crate::nlp::region::Region;
use std::sync::Arc;

const MOST_ROUNDS: usize = 30;
/// One unit past its edge, a penalty is at first about this many times as steep as the objective.
const FIRST_STIFFNESS: f64 = 10.0;
/// A round that moves this many units has diverged.
const DIVERGED: f64 = 1e5;
/// With an error below this, an abandoned attempt still reports its estimate of the minimum.
const ESTIMABLE: f64 = 0.01;
/// A later round's first step, in units, is this share of the error, within these limits.
const FIRST_STEP_SHARE: f64 = 0.1;
const FIRST_STEP_LIMITS: (f64, f64) = (1e-9, 0.01);
/// Far from the origin, slopes are taken over this share of a coordinate, if that is more than its unit.
const FAR_LENGTH: f64 = 1e-3;
/// Where it is flat, the objective counts as changing by this share of its value over a unit, and a row by this
/// share of its violation.
pub const LEAST_OBJECTIVE_SLOPE: f64 = 1e-6;
const LEAST_ROW_SLOPE: f64 = 0.1;
/// The share of a weight that is kept from one round to the next, at the least.
const WEIGHT_KEPT: f64 = 0.3;
/// Weights stay where their products with squares can be doubles.
const WEIGHT_LIMITS: (f64, f64) = (1e-200, 1e200);
/// The work between two rounds, counted as so many steps of a descent.
pub const STEPS_PER_UPDATE: usize = 10;

pub struct AugmentedLagrangian {
    pub nlp: Arc<Nlp>,
    augmented: Nlp,
    allowed: Vec<Interval>,
}

/// One constrained descent under way.
pub struct Attempt {
    pub x: Vec<f64>,
    pub penalties: Penalties,
    /// The value that the minimum is expected to have, or infinity while none is in sight.
    pub value: f64,
    pub goal: Goal,
    pub steps: usize,
    rounds: usize,
    has_ended: bool,
}

/// The square of how far `value + shift` is past the allowed range.
fn squared_distance(g: &mut Graph, allowed: Interval, value: Id, shift: Id) -> Id {
    let past = |g: &mut Graph, end: f64| {
        let past = g.shift(value, -end);
        g.add(past, shift)
    };
    if allowed.is_point() {
        let distance = past(g, allowed.hi);
        return g.powi(distance, 2);
    }
    let zero = g.number(0.0);
    let mut distance = zero;
    for (end, outward) in [(allowed.lo, &MIN), (allowed.hi, &MAX)] {
        if end.is_finite() {
            let past = past(g, end);
            let beyond = g.call2(outward, zero, past);
            distance = g.add(distance, beyond);
        }
    }
    g.powi(distance, 2)
}

impl AugmentedLagrangian {
    pub fn new(nlp: Arc<Nlp>) -> Result<Self, Error> {
        let (mut g, objective) = Graph::of(nlp.tape());
        let values = g.import(&nlp.row_values, Graph::input);
        let mut terms: Vec<Id> = Vec::new();
        for (j, (row, value)) in nlp.rows.iter().zip(values).enumerate() {
            let [shift, weight] = [0, 1].map(|k| g.input(nlp.len() + 2 * j + k));
            let square = squared_distance(&mut g, row.allowed, value, shift);
            terms.push(g.mul(weight, square));
        }
        let penalty = g.sum(&terms);
        let sum = g.add(objective[0], penalty);
        let tape = Tape { inputs: nlp.len() + 2 * terms.len(), ..g.extract(&[sum]) };
        Ok(Self { augmented: Nlp::new(nlp.with_only(tape))?, allowed: nlp.constraints.allowed(), nlp })
    }

    /// An attempt from each of the next starts, as many as there are lanes.
    pub fn attempts(&self, starts: &mut dyn Starts) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        let mut x = vec![0.0; self.nlp.len()];
        while attempts.len() < Evaluator::LANES
            && let Some(goal) = starts.next(&mut x)
        {
            let mut penalties = Penalties::new(self.nlp.rows.len(), FIRST_STIFFNESS);
            self.weigh(&mut penalties, &x, &self.nlp.constraints.at(&x));
            let x = x.clone();
            attempts.push(Attempt { x, penalties, value: f64::INFINITY, goal, steps: 0, rounds: 0, has_ended: false });
        }
        attempts
    }

    /// The objective and the penalties where the attempt stands, or infinity if that is undefined.
    pub fn merit(&self, attempt: &Attempt) -> f64 {
        let inputs = [&attempt.x, attempt.penalties.terms.as_flattened()].concat();
        let value = self.augmented.compiled.evaluator().value_at(&inputs);
        if value.is_nan() { f64::INFINITY } else { value }
    }

    /// The length of a gradient at `x`, in units, or 1 if it has none to speak of.
    fn steepness(&self, x: &[f64], slopes: impl Iterator<Item = (usize, f64)>) -> f64 {
        let axes = &self.nlp.region.axes;
        let scaled = slopes.map(|(i, slope)| slope * axes[i].unit.max(FAR_LENGTH * x[i].abs()));
        let length = scaled.filter(|slope| slope.is_finite()).map(|slope| slope * slope).sum::<f64>().sqrt();
        if length.is_normal() { length } else { 1.0 }
    }

    /// Sets each weight so that its penalty's slope, one unit from the edge, is the stiffness times the objective's.
    /// `linear` is taken at `x`.
    fn weigh(&self, penalties: &mut Penalties, x: &[f64], linear: &Linearisation) {
        let mut gradient = vec![0.0; x.len()];
        let value = self.nlp.compiled.evaluator().gradient(x, &mut gradient);
        let objective = self.steepness(x, gradient.into_iter().enumerate()).max(LEAST_OBJECTIVE_SLOPE * value.abs());
        for j in 0..self.nlp.rows.len() {
            let row = self.steepness(x, linear.slopes(j)).max(LEAST_ROW_SLOPE * linear.excess(j));
            let suited = (penalties.stiffness * objective / (row * row)).clamp(WEIGHT_LIMITS.0, WEIGHT_LIMITS.1);
            let [_, weight] = penalties.terms[j];
            penalties.set_weight(j, suited.max(WEIGHT_KEPT * weight));
        }
    }

    /// Takes the end of one round's descent, and prepares the next.
    fn update(&self, attempt: &mut Attempt, x: &[f64], merit: f64, tolerance: f64) {
        let linear = self.nlp.constraints.at(x);
        let updated = attempt.penalties.updated(&linear.values, &self.allowed, |j| linear.size(j, &self.nlp.region));
        // By weak duality, this is a lower bound on the minimum nearby.
        let estimate =
            merit - attempt.penalties.terms.iter().map(|[shift, weight]| weight * shift * shift).sum::<f64>();
        attempt.rounds += 1;
        let has_converged = updated.has_converged(tolerance) && merit < f64::INFINITY;
        let is_hopeless = attempt.rounds > 1 && estimate > attempt.goal.worth.max(attempt.goal.best);
        let has_failed = merit == f64::INFINITY || updated.has_stalled() || attempt.rounds >= MOST_ROUNDS;
        attempt.has_ended = has_converged || is_hopeless || has_failed;
        if has_converged || (is_hopeless && updated.error < ESTIMABLE) {
            attempt.value = estimate;
        }
        if has_converged {
            attempt.x.copy_from_slice(x);
            attempt.penalties = updated;
        } else if !merit.is_finite() || self.nlp.region.distance(&attempt.x, x) > DIVERGED {
            attempt.penalties.reject(&updated);
            self.weigh(&mut attempt.penalties, &attempt.x, &self.nlp.constraints.at(&attempt.x));
        } else {
            attempt.x.copy_from_slice(x);
            attempt.penalties = updated;
            self.weigh(&mut attempt.penalties, x, &linear);
        }
    }

    /// Carries the attempts on until each is within `tolerance` of its rows or has failed, or their `source` is over.
    pub fn solve(&self, bfgs: &mut Bfgs, attempts: &mut [Attempt], tolerance: f64, source: &mut dyn Starts) {
        while attempts.iter().any(|attempt| !attempt.has_ended) && !source.is_over() {
            bfgs.run(&mut Round { method: self, attempts, next: 0, tolerance, source });
        }
    }

    /// The solver of each round's subproblem.
    pub fn bfgs<'b>(&'b self, region: &'b Region) -> Bfgs<'b> {
        Bfgs::new(&self.augmented, region, Evaluator::LANES)
    }
}

/// One descent for each attempt that is still open.
struct Round<'a> {
    method: &'a AugmentedLagrangian,
    attempts: &'a mut [Attempt],
    next: usize,
    tolerance: f64,
    source: &'a mut dyn Starts,
}

impl Starts for Round<'_> {
    fn next(&mut self, x: &mut [f64]) -> Option<Goal> {
        let tag = (self.next..self.attempts.len()).find(|&k| !self.attempts[k].has_ended)?;
        self.next = tag + 1;
        let attempt = &self.attempts[tag];
        x.copy_from_slice(&attempt.x);
        let reach = match attempt.rounds {
            0 => attempt.goal.reach,
            _ => (FIRST_STEP_SHARE * attempt.penalties.error).clamp(FIRST_STEP_LIMITS.0, FIRST_STEP_LIMITS.1),
        };
        Some(Goal { tag, reach, ..Goal::bottom(attempt.goal.most_steps) })
    }

    fn parameters(&self, goal: &Goal) -> &[f64] {
        self.attempts[goal.tag].penalties.terms.as_flattened()
    }

    fn finished(&mut self, x: &[f64], value: f64, goal: &Goal, steps: usize) {
        self.attempts[goal.tag].steps += steps + STEPS_PER_UPDATE;
        self.method.update(&mut self.attempts[goal.tag], x, value, self.tolerance);
    }

    fn is_over(&mut self) -> bool {
        self.source.is_over()
    }
}
