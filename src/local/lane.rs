//! One BFGS descent, as a state machine that is given one evaluation at a time.
//!
//! Steps are projected onto the bounds (Bertsekas, 1982). The line search brackets a weak Wolfe step, and does not
//! interpolate towards a zero slope, which lets BFGS follow kinks too (Lewis and Overton, 2013).

use super::curvature::Curvature;
use super::{Goal, Starts};
use crate::linalg::dot;
use crate::nlp::region::{Axis, Region};

/// The Wolfe conditions' constants for sufficient decrease and for curvature, at their usual values (Nocedal and
/// Wright, Numerical Optimization, section 3.1).
const ARMIJO: f64 = 1e-4;
const WOLFE: f64 = 0.9;
/// The usual safeguards on backtracking: an interpolated step is between these shares of the last.
const BACKTRACK_LIMITS: (f64, f64) = (0.1, 0.5);
/// A change of less than this share of a value is about one ulp.
const ROUNDING: f64 = 2e-16;

// The rest were chosen by trial.

/// A step that is too short grows by this factor until one is too long.
const EXPANSION: f64 = 4.0;
/// Evaluations in one line search, and line searches that may run out of them in one descent.
const MOST_TRIALS: usize = 24;
const MOST_FAILURES: usize = 3;
/// A step that keeps more than this share of its predicted decrease was not bent by the bounds.
const UNBENT: f64 = 0.99;
/// A first step is at least this share of a coordinate, since far out a few units would be lost in rounding.
const LEAST_FIRST_STEP: f64 = 1e-9;
/// The longest quasi-Newton step that is tried first in a box, in units.
const LONGEST_IN_BOX: f64 = 0.25;
/// Updates after which the predicted decrease is trusted to end a descent early.
const TRUSTED_UPDATES: usize = 3;
/// The gain still to come is taken to be at most this many times the predicted decrease.
const HOPE: f64 = 12.0;
/// A value that loses need only be known to within one part in this many of its distance from the best.
const ROUGHLY: f64 = 600.0;

/// The region, laid out for vector loops.
pub struct Walls<'a> {
    region: &'a Region,
    lo: Vec<f64>,
    hi: Vec<f64>,
    inverse_units: Vec<f64>,
    has_integers: bool,
    boxed: bool,
}

impl<'a> Walls<'a> {
    pub fn new(region: &'a Region) -> Self {
        let each = |of: fn(&Axis) -> f64| region.axes.iter().map(of).collect();
        Self {
            region,
            lo: each(|axis| axis.range.lo.max(-f64::MAX)),
            hi: each(|axis| axis.range.hi.min(f64::MAX)),
            inverse_units: each(|axis| 1.0 / axis.unit),
            has_integers: region.axes.iter().any(|axis| axis.integer),
            boxed: region.axes.iter().all(|axis| axis.boxed),
        }
    }
}

pub struct Lane {
    pub goal: Goal,
    pub x: Vec<f64>,
    gradient: Vec<f64>,
    pub value: f64,
    direction: Vec<f64>,
    /// Of the function along `direction`, at `x`.
    slope: f64,
    /// The point to evaluate next, and where its gradient is to go.
    pub trial: Vec<f64>,
    pub trial_gradient: Vec<f64>,
    step: Vec<f64>,
    /// The step length, and the bracket round an acceptable one.
    length: f64,
    bracket: (f64, f64),
    trials: usize,
    pub steps: usize,
    failures: usize,
    /// The active set: the variables that cannot move downhill.
    blocked: Vec<usize>,
    curvature: Curvature,
}

impl Lane {
    pub fn new(region: &Region) -> Self {
        let zeros = || vec![0.0; region.len()];
        Self {
            goal: Goal::bottom(0),
            x: zeros(),
            gradient: zeros(),
            value: 0.0,
            direction: zeros(),
            slope: 0.0,
            trial: zeros(),
            trial_gradient: zeros(),
            step: zeros(),
            length: 0.0,
            bracket: (0.0, 0.0),
            trials: 0,
            steps: 0,
            failures: 0,
            blocked: Vec::new(),
            curvature: Curvature::new(region.axes.iter().map(|axis| axis.unit * axis.unit).collect()),
        }
    }

    /// Takes the next start, if there is one.
    pub fn begin(&mut self, starts: &mut dyn Starts) -> bool {
        (self.steps, self.failures) = (0, 0);
        self.curvature.forget();
        let Some(goal) = starts.next(&mut self.trial) else { return false };
        self.goal = goal;
        true
    }

    /// Projects the step of this length onto the bounds.
    #[inline(always)]
    fn try_length(&mut self, walls: &Walls, length: f64) {
        self.length = length;
        let n = self.x.len();
        let (trial, x, direction, lo, hi) =
            (&mut self.trial[..n], &self.x[..n], &self.direction[..n], &walls.lo[..n], &walls.hi[..n]);
        for i in 0..n {
            let free = x[i] + length * direction[i];
            trial[i] = if free < lo[i] {
                lo[i]
            } else if free > hi[i] {
                hi[i]
            } else {
                free
            };
        }
    }

    /// Sets the quasi-Newton direction on the free variables, and returns its largest component, in units.
    #[inline(always)]
    fn choose_direction(&mut self, walls: &Walls) -> f64 {
        let n = self.x.len();
        self.direction.copy_from_slice(&self.gradient);
        self.blocked.clear();
        let (x, lo, hi) = (&self.x[..n], &walls.lo[..n], &walls.hi[..n]);
        // Without a branch in it, this test is a vector loop.
        if walls.has_integers || (0..n).fold(false, |any, i| any | (x[i] <= lo[i]) | (x[i] >= hi[i])) {
            self.blocked.extend((0..n).filter(|&i| walls.region.is_blocked(i, x[i], self.gradient[i])));
        }
        self.blocked.iter().for_each(|&i| self.direction[i] = 0.0);
        self.curvature.apply(&mut self.direction);
        self.blocked.iter().for_each(|&i| self.direction[i] = 0.0);
        let mut longest = 0.0;
        for (step, inverse_unit) in self.direction.iter_mut().zip(&walls.inverse_units) {
            *step = -*step;
            let size = step.abs() * inverse_unit;
            longest = if size > longest { size } else { longest };
        }
        self.slope = dot(&self.direction, &self.gradient);
        longest
    }

    /// Whether the predicted decrease is too small to matter, or to reach a value of interest.
    #[inline(always)]
    fn has_met_goal(&self) -> bool {
        let (goal, predicted) = (&self.goal, -self.slope);
        let has_converged = predicted <= goal.resolution.max(ROUNDING * self.value.abs());
        let loses = self.value - HOPE * predicted > goal.worth || self.value - ROUGHLY * predicted > goal.best;
        let updates = self.curvature.updates();
        (updates > 0 && has_converged) || (updates >= TRUSTED_UPDATES && loses)
    }

    /// Begins the next line search. Returns false if the descent is over.
    #[inline(always)]
    fn aim(&mut self, walls: &Walls) -> bool {
        let longest = self.choose_direction(walls);
        if !(self.slope < 0.0) || self.has_met_goal() || !longest.is_finite() {
            return false;
        }
        self.bracket = (0.0, f64::INFINITY);
        self.trials = 0;
        let length = if self.curvature.updates() == 0 {
            let least =
                self.x.iter().zip(&walls.inverse_units).map(|(x, inverse)| LEAST_FIRST_STEP * x.abs() * inverse);
            least.fold(self.goal.reach, f64::max) / longest
        } else if walls.boxed {
            (LONGEST_IN_BOX / longest).min(1.0)
        } else {
            1.0
        };
        self.try_length(walls, length);
        true
    }

    /// Takes the value at the trial point, whose gradient is in place. Returns false if the descent is over.
    #[inline(always)]
    pub fn advance(&mut self, walls: &Walls, value: f64) -> bool {
        self.steps += 1;
        self.trials += 1;
        if self.steps == 1 {
            self.move_to_trial(if value.is_nan() { f64::INFINITY } else { value });
            return value.is_finite() && self.goal.most_steps > 1 && self.aim(walls);
        }
        let n = self.x.len();
        let (step, trial, x) = (&mut self.step[..n], &self.trial[..n], &self.x[..n]);
        for i in 0..n {
            step[i] = trial[i] - x[i];
        }
        // The bounds may have bent the step, so its predicted decrease is measured afresh.
        let predicted = -dot(&self.step, &self.gradient);
        let decreases_enough = value < self.value && value <= self.value - ARMIJO * predicted;
        if !decreases_enough {
            return self.shorten(walls, value, predicted);
        }
        let is_unbent = predicted > -UNBENT * self.length * self.slope;
        let can_lengthen = !self.is_exhausted() && value.is_finite() && is_unbent;
        if can_lengthen && -dot(&self.step, &self.trial_gradient) > WOLFE * predicted {
            self.bracket.0 = self.length;
            let long = self.bracket.1;
            self.try_length(walls, if long.is_finite() { 0.5 * (self.length + long) } else { EXPANSION * self.length });
            return true;
        }
        self.accept(walls, value)
    }

    /// Whether the line search must make do with what it has.
    #[inline(always)]
    fn is_exhausted(&self) -> bool {
        self.trials > MOST_TRIALS || self.steps >= self.goal.most_steps
    }

    /// After a step that was too long. Returns false if the descent is over.
    #[inline(always)]
    fn shorten(&mut self, walls: &Walls, value: f64, predicted: f64) -> bool {
        self.bracket.1 = self.length;
        if self.steps >= self.goal.most_steps || self.trials > MOST_TRIALS + 1 {
            return false;
        }
        let short = self.bracket.0;
        let length = if short > 0.0 {
            if self.is_exhausted() { short } else { 0.5 * (short + self.length) }
        } else if self.is_exhausted() || predicted.abs() <= ROUNDING * self.value.abs() {
            return self.start_afresh(walls);
        } else {
            // The minimum of the parabola through both values. It is NaN past the domain's edge, which `max` drops.
            let share = 0.5 * predicted / (value - self.value + predicted);
            self.length * f64::max(share, BACKTRACK_LIMITS.0).min(BACKTRACK_LIMITS.1)
        };
        self.try_length(walls, length);
        true
    }

    /// Moves to the trial point and updates the curvature. Returns false if the descent is over.
    #[inline(always)]
    fn accept(&mut self, walls: &Walls, value: f64) -> bool {
        self.move_to_trial(value);
        let change = &mut self.trial_gradient;
        for (before, after) in change.iter_mut().zip(&self.gradient) {
            *before = after - *before;
        }
        self.blocked.iter().for_each(|&i| change[i] = 0.0);
        self.curvature.learn(&self.step, change);
        if self.is_exhausted() && self.bracket.1.is_finite() {
            self.failures += 1;
        }
        self.steps < self.goal.most_steps && self.failures < MOST_FAILURES && value.is_finite() && self.aim(walls)
    }

    /// After a failed line search, tries once more without the learnt curvature, unless the point is of no interest.
    #[inline(always)]
    fn start_afresh(&mut self, walls: &Walls) -> bool {
        let worth_it = self.curvature.updates() > 0 && self.failures == 0 && self.value < self.goal.best;
        self.failures += 1;
        self.curvature.forget();
        worth_it && self.aim(walls)
    }

    #[inline(always)]
    fn move_to_trial(&mut self, value: f64) {
        std::mem::swap(&mut self.x, &mut self.trial);
        std::mem::swap(&mut self.gradient, &mut self.trial_gradient);
        self.value = value;
    }
}
