//! Many descents at once, one in each lane: quasi-Newton steps within the bounds, with a weak Wolfe line search.
//!
//! That line search brackets rather than interpolates, which lets BFGS follow kinks too.

use super::curvature::Curvature;
use crate::codegen::Evaluator;
use crate::codegen::simd::Width;
use crate::linalg::dot;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use fearless_simd::dispatch;

/// How far one descent should be taken.
#[derive(Clone, Copy)]
pub struct Goal {
    /// A descent that will clearly end above this is abandoned.
    pub worth: f64,
    /// The value to beat. One that will clearly end above it need only be known roughly.
    pub best: f64,
    /// A gain smaller than this does not matter.
    pub resolution: f64,
    /// The longest first step, in units.
    pub reach: f64,
    pub most_steps: usize,
    /// Handed back with the result.
    pub tag: usize,
}

impl Goal {
    /// All the way to the bottom.
    pub fn bottom(most_steps: usize) -> Self {
        Self { worth: f64::INFINITY, best: f64::INFINITY, resolution: 0.0, reach: 0.01, most_steps, tag: 0 }
    }

    /// To the bottom, with the steps that a final descent in so many variables is allowed. Chosen by trial.
    pub fn thorough(variables: usize) -> Self {
        Self::bottom(500 + 50 * variables)
    }
}

/// Supplies starting points and takes the results.
pub trait Starts {
    /// Writes the next start into `x`, or returns `None` if there are no more.
    fn next(&mut self, x: &mut [f64]) -> Option<Goal>;
    /// The function's further inputs during one descent.
    fn parameters(&self, _goal: &Goal) -> &[f64] {
        &[]
    }
    /// `value` is infinite where the function is undefined. `steps` counts evaluations.
    fn finished(&mut self, x: &[f64], value: f64, goal: &Goal, steps: usize);
    /// Whether to drop the descents that are under way.
    fn is_over(&mut self) -> bool {
        false
    }
}

/// A way to get from starting points to the local minima below them.
pub trait Descent {
    fn run(&mut self, starts: &mut dyn Starts);
}

const SUFFICIENT: f64 = 1e-4;
const FLATTENED: f64 = 0.9;
const MOST_TRIALS: usize = 24;
/// The gain still to come is taken to be at most this many times what the next step promises.
const HOPE: f64 = 12.0;

/// A value that loses need only be known to within one part in this many of its distance from the best.
const ROUGHLY: f64 = 600.0;

struct Lane {
    goal: Goal,
    x: Vec<f64>,
    gradient: Vec<f64>,
    value: f64,
    direction: Vec<f64>,
    slope: f64,
    trial: Vec<f64>,
    trial_gradient: Vec<f64>,
    step: Vec<f64>,
    /// The step length, and the bracket round an acceptable one.
    length: f64,
    bracket: (f64, f64),
    trials: usize,
    steps: usize,
    failures: usize,
    blocked: Vec<usize>,
    curvature: Curvature,
}

impl Lane {
    fn new(region: &Region) -> Self {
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

    fn begin(&mut self, starts: &mut dyn Starts) -> bool {
        (self.steps, self.failures) = (0, 0);
        self.curvature.forget();
        starts.next(&mut self.trial).map(|goal| self.goal = goal).is_some()
    }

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

    /// Chooses the next direction. Returns false if the descent is over.
    #[inline(always)]
    fn aim(&mut self, walls: &Walls) -> bool {
        let n = self.x.len();
        self.direction.copy_from_slice(&self.gradient);
        self.blocked.clear();
        let (x, lo, hi) = (&self.x[..n], &walls.lo[..n], &walls.hi[..n]);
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
        let (goal, promise, informed) = (self.goal, -self.slope, self.curvature.updates());
        let settled = promise <= goal.resolution.max(2e-16 * self.value.abs())
            || (informed > 2
                && (self.value - HOPE * promise > goal.worth || self.value - ROUGHLY * promise > goal.best));
        if !(promise > 0.0) || (informed > 0 && settled) || !longest.is_finite() {
            return false;
        }
        (self.bracket, self.trials) = ((0.0, f64::INFINITY), 0);
        // Far from the origin a step of a few units would be lost in rounding.
        let reach = || (0..n).map(|i| 1e-9 * x[i].abs() * walls.inverse_units[i]).fold(goal.reach, f64::max);
        let length = if informed == 0 {
            reach() / longest
        } else if walls.boxed {
            (0.25 / longest).min(1.0)
        } else {
            1.0
        };
        self.try_length(walls, length);
        true
    }

    /// Takes the value at the trial point, whose gradient is in place. Returns false if the descent is over.
    #[inline(always)]
    fn advance(&mut self, walls: &Walls, value: f64) -> bool {
        (self.steps, self.trials) = (self.steps + 1, self.trials + 1);
        if self.steps == 1 {
            self.move_to_trial(if value.is_nan() { f64::INFINITY } else { value });
            return value.is_finite() && self.goal.most_steps > 1 && self.aim(walls);
        }
        let (short, long) = self.bracket;
        let tired = self.trials > MOST_TRIALS || self.steps >= self.goal.most_steps;
        let n = self.x.len();
        let (step, trial, x) = (&mut self.step[..n], &self.trial[..n], &self.x[..n]);
        for i in 0..n {
            step[i] = trial[i] - x[i];
        }
        // The bounds may have bent the step, so its slope is measured afresh.
        let fall = -dot(&self.step, &self.gradient);
        let is_straight = fall > -0.99 * self.length * self.slope;
        let length = if !(value < self.value && value <= self.value - SUFFICIENT * fall) {
            self.bracket.1 = self.length;
            let hopeless = fall.abs() <= 2e-16 * self.value.abs();
            match () {
                _ if self.steps >= self.goal.most_steps || self.trials > MOST_TRIALS + 1 => return false,
                _ if short > 0.0 => {
                    if tired {
                        short
                    } else {
                        0.5 * (short + self.length)
                    }
                }
                _ if tired || hopeless => return self.start_afresh(walls),
                _ => self.length * f64::max(0.5 * fall / (value - self.value + fall), 0.1).min(0.5),
            }
        } else if !tired
            && value.is_finite()
            && is_straight
            && -dot(&self.step, &self.trial_gradient) > FLATTENED * fall
        {
            self.bracket.0 = self.length;
            if long.is_finite() { 0.5 * (self.length + long) } else { 4.0 * self.length }
        } else {
            self.move_to_trial(value);
            for (before, after) in self.trial_gradient.iter_mut().zip(&self.gradient) {
                *before = after - *before;
            }
            self.blocked.iter().for_each(|&i| self.trial_gradient[i] = 0.0);
            self.curvature.learn(&self.step, &self.trial_gradient);
            self.failures += usize::from(tired && long.is_finite());
            return self.steps < self.goal.most_steps && self.failures < 3 && value.is_finite() && self.aim(walls);
        };
        self.try_length(walls, length);
        true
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

/// The region, laid out for vector loops.
struct Walls<'a> {
    region: &'a Region,
    lo: Vec<f64>,
    hi: Vec<f64>,
    inverse_units: Vec<f64>,
    has_integers: bool,
    boxed: bool,
}

pub struct Bfgs<'a> {
    evaluator: Evaluator<'a>,
    walls: Walls<'a>,
    lanes: Vec<Lane>,
}

impl<'a> Bfgs<'a> {
    pub fn new(nlp: &'a Nlp, region: &'a Region, lanes: usize) -> Self {
        let each = |of: fn(&crate::nlp::region::Axis) -> f64| region.axes.iter().map(of).collect();
        let walls = Walls {
            region,
            lo: each(|axis| axis.range.lo.max(-f64::MAX)),
            hi: each(|axis| axis.range.hi.min(f64::MAX)),
            inverse_units: each(|axis| 1.0 / axis.unit),
            has_integers: region.axes.iter().any(|axis| axis.integer),
            boxed: region.axes.iter().all(|axis| axis.boxed),
        };
        let lanes = (0..lanes.min(Evaluator::LANES)).map(|_| Lane::new(region)).collect();
        Self { evaluator: nlp.compiled.evaluator(), walls, lanes }
    }

    #[inline(always)]
    fn run_inline(&mut self, starts: &mut dyn Starts) {
        let mut active = self.lanes.iter_mut().map(|lane| lane.begin(starts)).take_while(|&begun| begun).count();
        let has_parameters = self.evaluator.compiled.tape.inputs > self.evaluator.compiled.variables;
        while active > 0 && !starts.is_over() {
            for (k, lane) in self.lanes[..active].iter().enumerate() {
                self.evaluator.load(k, &lane.trial);
                if has_parameters {
                    self.evaluator.load_parameters(k, starts.parameters(&lane.goal));
                }
            }
            self.evaluator.run(active);
            for k in (0..active).rev() {
                let lane = &mut self.lanes[k];
                self.evaluator.read_gradient(k, &mut lane.trial_gradient);
                if !lane.advance(&self.walls, self.evaluator.value(k)) {
                    starts.finished(&lane.x, lane.value, &lane.goal, lane.steps);
                    if !lane.begin(starts) {
                        active -= 1;
                        self.lanes.swap(k, active);
                    }
                }
            }
        }
        for lane in self.lanes[..active].iter().filter(|lane| lane.steps > 0) {
            starts.finished(&lane.x, lane.value, &lane.goal, lane.steps);
        }
    }
}

impl Descent for Bfgs<'_> {
    fn run(&mut self, starts: &mut dyn Starts) {
        dispatch!(Width::chosen().level(), _ => self.run_inline(starts));
    }
}

/// A fixed list of starts, which their results replace.
pub(super) struct Listed<'a> {
    pub points: Vec<Found>,
    next: usize,
    goal: Goal,
    is_over: &'a dyn Fn() -> bool,
}

impl<'a> Listed<'a> {
    pub fn new(starts: Vec<Vec<f64>>, goal: Goal, is_over: &'a dyn Fn() -> bool) -> Self {
        let points = starts.into_iter().map(|x| Found { x, value: f64::INFINITY }).collect();
        Self { points, next: 0, goal, is_over }
    }
}

impl Starts for Listed<'_> {
    fn next(&mut self, x: &mut [f64]) -> Option<Goal> {
        x.copy_from_slice(&self.points.get(self.next)?.x);
        self.next += 1;
        Some(Goal { tag: self.next - 1, ..self.goal })
    }

    fn finished(&mut self, x: &[f64], value: f64, &Goal { tag, .. }: &Goal, _: usize) {
        self.points[tag].x.copy_from_slice(x);
        self.points[tag].value = value;
    }

    fn is_over(&mut self) -> bool {
        (self.is_over)()
    }
}

/// Descends from each start, until `is_over` says to stop. A start that was not reached has an infinite value.
pub fn minimise_each(
    nlp: &Nlp,
    region: &Region,
    starts: Vec<Vec<f64>>,
    goal: Goal,
    is_over: &dyn Fn() -> bool,
) -> Vec<Found> {
    let mut bfgs = Bfgs::new(nlp, region, starts.len());
    let mut listed = Listed::new(starts, goal, is_over);
    bfgs.run(&mut listed);
    listed.points
}
