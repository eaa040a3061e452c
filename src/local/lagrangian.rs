//! The augmented Lagrangian method of Hestenes (1969), Powell (1969) and Rockafellar (1973), for many starts at once.
//!
//! In Powell's form, each round minimises `f + sum w d(c + s)^2` within the bounds, where `d` is the distance past a
//! row's allowed range, and then sets each shift `s` to `d(c + s)`. A row's multiplier is `2 w s`. The weights and
//! shifts are parameters of one compiled function, so each lane has its own.

use super::{Bfgs, Descent, Goal, Starts};
use crate::codegen::Evaluator;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::func::{MAX, MIN};
use crate::ir::{Graph, Id, Tape};
use crate::nlp::Nlp;
use crate::nlp::constraints::Linearisation;
use crate::nlp::region::Region;
use std::sync::Arc;

// The tenfold growth of a penalty is the textbook's. The other values here were chosen by trial.

const MOST_ROUNDS: usize = 30;
/// One unit past its edge, a penalty is at first about this many times as steep as the objective.
const FIRST_STIFFNESS: f64 = 10.0;
/// A round that leaves more than this share of the error makes the penalties stiffer, by the next factor.
const GOOD_PROGRESS: f64 = 0.1;
const STIFFENING: f64 = 10.0;
/// A round that leaves this share of the error has stalled. After so many stalls the rows count as out of reach.
const STALLED: f64 = 0.9;
const MOST_STALLS: usize = 4;
/// A round that moves this many units has diverged. It is done again, with penalties stiffer by the next factor.
const DIVERGED: f64 = 1e5;
const STIFFENING_IF_DIVERGED: f64 = 100.0;
/// With an error below this, an abandoned attempt still reports its estimate of the minimum.
const ESTIMABLE: f64 = 0.01;
/// A later round's first step, in units, is this share of the error, within these limits.
const FIRST_STEP_SHARE: f64 = 0.1;
const FIRST_STEP_LIMITS: (f64, f64) = (1e-9, 0.01);
/// Far from the origin, slopes are taken over this share of a coordinate, if that is more than its unit.
const FAR_LENGTH: f64 = 1e-3;
/// Where it is flat, the objective counts as changing by this share of its value over a unit, and a row by this
/// share of its violation.
const LEAST_OBJECTIVE_SLOPE: f64 = 1e-6;
const LEAST_ROW_SLOPE: f64 = 0.1;
/// The share of a weight that is kept from one round to the next, at the least.
const WEIGHT_KEPT: f64 = 0.3;
/// Weights stay where their products with squares can be doubles.
const WEIGHT_LIMITS: (f64, f64) = (1e-200, 1e200);
/// The work between two rounds, counted as so many steps of a descent.
pub const STEPS_PER_UPDATE: usize = 10;

pub struct AugmentedLagrangian {
    pub nlp: Arc<Nlp>,
    pub augmented: Nlp,
}

/// One constrained descent under way.
#[derive(Clone)]
pub struct Attempt {
    pub x: Vec<f64>,
    /// A shift and a weight for each row.
    penalties: Vec<[f64; 2]>,
    /// The value that the minimum is expected to have, or infinity while none is in sight.
    pub value: f64,
    pub goal: Goal,
    pub steps: usize,
    stiffness: f64,
    /// The largest change that the last round made to a shift, relative to its row's size. It measures violation and
    /// complementarity together.
    error: f64,
    rounds: usize,
    stalls: usize,
    is_over: bool,
}

impl Attempt {
    pub fn multipliers(&self) -> Vec<f64> {
        self.penalties.iter().map(|[shift, weight]| 2.0 * shift * weight).collect()
    }

    /// Multiplies the weights, and leaves the multipliers as they are.
    pub fn stiffen(&mut self, factor: f64) {
        for [shift, weight] in &mut self.penalties {
            *shift /= factor;
            *weight *= factor;
        }
    }
}

/// `d(value + shift)^2`.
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

/// `d(value + shift) - shift`, without that subtraction's rounding.
fn change_of_shift(allowed: Interval, value: f64, shift: f64) -> f64 {
    (-shift).max(value - allowed.hi).min(value - allowed.lo)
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
        Ok(Self { augmented: Nlp::new(nlp.with_only(tape))?, nlp })
    }

    pub fn attempt(&self, x: Vec<f64>, goal: Goal) -> Attempt {
        let mut attempt = Attempt {
            x: x.clone(),
            penalties: vec![[0.0; 2]; self.nlp.rows.len()],
            value: f64::INFINITY,
            goal,
            steps: 0,
            stiffness: FIRST_STIFFNESS,
            error: f64::INFINITY,
            rounds: 0,
            stalls: 0,
            is_over: false,
        };
        self.weigh(&mut attempt, &self.nlp.constraints.at(&x));
        attempt
    }

    /// The objective and the penalties where the attempt stands, or infinity if that is undefined.
    pub fn merit(&self, attempt: &Attempt) -> f64 {
        let inputs = [&attempt.x, attempt.penalties.as_flattened()].concat();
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

    /// Sets each weight so that its penalty's slope, one unit from the edge, is `stiffness` times the objective's.
    /// `linear` is taken at the attempt's point.
    fn weigh(&self, attempt: &mut Attempt, linear: &Linearisation) {
        let x = &attempt.x;
        let mut gradient = vec![0.0; x.len()];
        let value = self.nlp.compiled.evaluator().gradient(x, &mut gradient);
        let objective = self.steepness(x, gradient.into_iter().enumerate()).max(LEAST_OBJECTIVE_SLOPE * value.abs());
        for (j, [shift, weight]) in attempt.penalties.iter_mut().enumerate() {
            let row = self.steepness(x, linear.slopes(j)).max(LEAST_ROW_SLOPE * linear.excess(j));
            let suited = (attempt.stiffness * objective / (row * row)).clamp(WEIGHT_LIMITS.0, WEIGHT_LIMITS.1);
            let new_weight = suited.max(WEIGHT_KEPT * *weight);
            // The multiplier stays as it is.
            *shift = *shift * *weight / new_weight;
            *weight = new_weight;
        }
    }

    /// The first-order update of the multipliers: the new penalties, and the error that it shows.
    fn shifted(&self, attempt: &Attempt, linear: &Linearisation) -> (Vec<[f64; 2]>, f64) {
        let mut penalties = attempt.penalties.clone();
        let mut error = 0.0f64;
        for (j, [shift, _]) in penalties.iter_mut().enumerate() {
            let change = change_of_shift(self.nlp.rows[j].allowed, linear.values[j], *shift);
            if change != 0.0 {
                let relative = change.abs() / linear.size(j, &self.nlp.region);
                error = error.max(if relative.is_nan() { f64::INFINITY } else { relative });
            }
            *shift += change;
        }
        (penalties, error)
    }

    /// Takes the end of one round's descent, and prepares the next.
    fn update(&self, attempt: &mut Attempt, x: &[f64], merit: f64, tolerance: f64) {
        let linear = self.nlp.constraints.at(x);
        let (penalties, error) = self.shifted(attempt, &linear);
        // By weak duality, this is a lower bound on the minimum nearby.
        let estimate = merit - attempt.penalties.iter().map(|[shift, weight]| weight * shift * shift).sum::<f64>();
        attempt.rounds += 1;
        if error <= tolerance && merit < f64::INFINITY {
            attempt.x.copy_from_slice(x);
            attempt.penalties = penalties;
            attempt.value = estimate;
            attempt.is_over = true;
            return;
        }

        let has_diverged = !merit.is_finite() || self.nlp.region.distance(&attempt.x, x) > DIVERGED;
        if has_diverged {
            attempt.stiffness *= STIFFENING_IF_DIVERGED;
        } else if error > GOOD_PROGRESS * attempt.error {
            attempt.stiffness *= STIFFENING;
        }
        if !(error < STALLED * attempt.error) {
            attempt.stalls += 1;
        }
        let is_hopeless = attempt.rounds > 1 && estimate > attempt.goal.worth.max(attempt.goal.best);
        if is_hopeless && error < ESTIMABLE {
            attempt.value = estimate;
        }
        attempt.is_over =
            is_hopeless || merit == f64::INFINITY || attempt.stalls > MOST_STALLS || attempt.rounds >= MOST_ROUNDS;

        if has_diverged {
            let before = attempt.x.clone();
            self.weigh(attempt, &self.nlp.constraints.at(&before));
        } else {
            attempt.x.copy_from_slice(x);
            attempt.penalties = penalties;
            attempt.error = error;
            self.weigh(attempt, &linear);
        }
    }

    /// Carries the attempts on until each is within `tolerance` of its rows, or has failed.
    pub fn solve(&self, bfgs: &mut Bfgs, attempts: &mut [Attempt], tolerance: f64, is_over: &mut dyn FnMut() -> bool) {
        while attempts.iter().any(|attempt| !attempt.is_over) && !is_over() {
            bfgs.run(&mut Round { method: self, attempts, next: 0, tolerance, is_over });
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
    is_over: &'a mut dyn FnMut() -> bool,
}

impl Starts for Round<'_> {
    fn next(&mut self, x: &mut [f64]) -> Option<Goal> {
        let tag = (self.next..self.attempts.len()).find(|&k| !self.attempts[k].is_over)?;
        self.next = tag + 1;
        let attempt = &self.attempts[tag];
        x.copy_from_slice(&attempt.x);
        let reach = match attempt.rounds {
            0 => attempt.goal.reach,
            _ => (FIRST_STEP_SHARE * attempt.error).clamp(FIRST_STEP_LIMITS.0, FIRST_STEP_LIMITS.1),
        };
        Some(Goal { tag, reach, ..Goal::bottom(attempt.goal.most_steps) })
    }

    fn parameters(&self, goal: &Goal) -> &[f64] {
        self.attempts[goal.tag].penalties.as_flattened()
    }

    fn finished(&mut self, x: &[f64], value: f64, goal: &Goal, steps: usize) {
        self.attempts[goal.tag].steps += steps + STEPS_PER_UPDATE;
        self.method.update(&mut self.attempts[goal.tag], x, value, self.tolerance);
    }

    fn is_over(&mut self) -> bool {
        (self.is_over)()
    }
}
