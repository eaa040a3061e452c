//! The decisions of one BFGS descent, as a state machine that is given a few numbers from each evaluation.
//!
//! The line search brackets a weak Wolfe step, and does not interpolate towards a zero slope, which lets BFGS follow
//! kinks too (Lewis and Overton, 2013).

use super::Goal;

/// The Wolfe conditions' constants for sufficient decrease and for curvature, at their usual values (Nocedal and
/// Wright, Numerical Optimization, section 3.1).
pub const ARMIJO: f64 = 1e-4;
pub const WOLFE: f64 = 0.9;
/// The usual safeguards on backtracking: an interpolated step is between these shares of the last.
pub const BACKTRACK_LIMITS: (f64, f64) = (0.1, 0.5);
/// A change of less than this share of a value is about one ulp.
const ROUNDING: f64 = 2e-16;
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
/// A value that loses need only be known to within one part in this many of its distance from the best.
const ROUGHLY: f64 = 600.0;

/// What an evaluation has shown.
pub struct Trial {
    pub value: f64,
    /// The decrease over the step that the slope at its start predicts, and that the slope at its end does. The bounds
    /// may have bent the step, so these are measured afresh.
    pub predicted: f64,
    pub still_predicted: f64,
}

/// What a line search needs to know of its direction.
pub struct NewDirection {
    pub slope: f64,
    /// The largest component of the direction and of the position, in units.
    pub longest: f64,
    pub farthest: f64,
    /// The pairs that the curvature has learnt.
    pub updates: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// Try another length along the same direction.
    Retry,
    /// Move to the starting point.
    Begin,
    /// Move to the trial point, and learn from the step.
    Accept,
    /// Stay, and forget the curvature.
    Restart,
    End,
}

#[derive(Clone, Copy)]
pub struct LineSearch {
    pub goal: Goal,
    pub value: f64,
    /// The function's slope along the direction, at its start.
    slope: f64,
    /// The step length, and the bracket round an acceptable one.
    pub length: f64,
    bracket: (f64, f64),
    trials: usize,
    pub steps: usize,
    failures: usize,
    has_curvature: bool,
}

impl LineSearch {
    pub fn new(goal: Goal) -> Self {
        Self {
            goal,
            value: 0.0,
            slope: 0.0,
            length: 0.0,
            bracket: (0.0, 0.0),
            trials: 0,
            steps: 0,
            failures: 0,
            has_curvature: false,
        }
    }

    #[inline(always)]
    pub fn judge(&mut self, Trial { value, predicted, still_predicted }: Trial) -> Next {
        self.steps += 1;
        self.trials += 1;
        if self.steps == 1 {
            self.value = if value.is_nan() { f64::INFINITY } else { value };
            return Next::Begin;
        }
        let decreases_enough = value < self.value && value <= self.value - ARMIJO * predicted;
        if !decreases_enough {
            return self.shorten(value, predicted);
        }
        let is_unbent = predicted > -UNBENT * self.length * self.slope;
        let can_lengthen = !self.is_exhausted() && value.is_finite() && is_unbent;
        if can_lengthen && still_predicted > WOLFE * predicted {
            self.bracket.0 = self.length;
            let long = self.bracket.1;
            self.length = if long.is_finite() { 0.5 * (self.length + long) } else { EXPANSION * self.length };
            return Next::Retry;
        }
        self.value = value;
        self.failures += usize::from(self.is_exhausted() && self.bracket.1.is_finite());
        Next::Accept
    }

    /// Whether the line search must make do with what it has.
    #[inline(always)]
    fn is_exhausted(&self) -> bool {
        self.trials > MOST_TRIALS || self.steps >= self.goal.most_steps
    }

    /// After a step that was too long.
    #[inline(always)]
    fn shorten(&mut self, value: f64, predicted: f64) -> Next {
        self.bracket.1 = self.length;
        if self.steps >= self.goal.most_steps || self.trials > MOST_TRIALS + 1 {
            return Next::End;
        }
        let short = self.bracket.0;
        if short > 0.0 {
            self.length = if self.is_exhausted() { short } else { 0.5 * (short + self.length) };
            return Next::Retry;
        }
        if self.is_exhausted() || predicted.abs() <= ROUNDING * self.value.abs() {
            // A failed line search is tried once more without the curvature, unless the point is of no interest.
            let is_worth_it = self.has_curvature && self.failures == 0 && self.value < self.goal.best;
            self.failures += 1;
            return if is_worth_it { Next::Restart } else { Next::End };
        }
        // The minimum of the parabola through both values. It is NaN past the domain's edge, which `max` drops.
        let share = 0.5 * predicted / (value - self.value + predicted);
        self.length *= f64::max(share, BACKTRACK_LIMITS.0).min(BACKTRACK_LIMITS.1);
        Next::Retry
    }

    /// Whether another line search is allowed.
    #[inline(always)]
    pub fn may_go_on(&self) -> bool {
        self.steps < self.goal.most_steps && self.failures < MOST_FAILURES && self.value.is_finite()
    }

    /// Whether the predicted decrease is too small to matter, or to reach a value of interest.
    #[inline(always)]
    fn has_met_goal(&self, updates: usize) -> bool {
        let goal = &self.goal;
        let predicted = -self.slope;
        let has_converged = predicted <= goal.resolution.max(ROUNDING * self.value.abs());
        let loses = self.value - goal.hope * predicted > goal.worth || self.value - ROUGHLY * predicted > goal.best;
        (updates > 0 && has_converged) || (updates >= TRUSTED_UPDATES && loses)
    }

    /// Begins the next line search. Returns false if the descent is over.
    #[inline(always)]
    pub fn aim(&mut self, NewDirection { slope, longest, farthest, updates }: NewDirection, is_boxed: bool) -> bool {
        self.slope = slope;
        self.has_curvature = updates > 0;
        if !(slope < 0.0) || self.has_met_goal(updates) || !longest.is_finite() {
            return false;
        }
        self.bracket = (0.0, f64::INFINITY);
        self.trials = 0;
        self.length = if updates == 0 {
            self.goal.reach.max(LEAST_FIRST_STEP * farthest) / longest
        } else if is_boxed {
            (LONGEST_IN_BOX / longest).min(1.0)
        } else {
            1.0
        };
        true
    }
}
