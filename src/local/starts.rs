//! What a local solver is asked for: starting points, and how far to take each.

use crate::budget::Budget;
use crate::nlp::Found;

/// The longest first step of a descent, in units, unless its caller knows better.
const REACH: f64 = 0.01;
/// The longest first step in a search, where more would leap out of a narrow basin; and the steps of such a descent.
const EXPLORING_REACH: f64 = 0.02;
const EXPLORING_STEPS: usize = 300;
const EXPLORING_STEPS_PER_VARIABLE: usize = 40;
/// The more variables there are, the more of the curvature is still unlearnt when a descent looks like losing.
const HOPE: f64 = 12.0;
const HOPE_PER_VARIABLE: f64 = 1.0;
/// The steps of a final descent, in all and for each variable.
const THOROUGH_STEPS: usize = 500;
const THOROUGH_STEPS_PER_VARIABLE: usize = 50;

/// How far one descent should be taken.
#[derive(Clone, Copy)]
pub struct Goal {
    /// A descent that will clearly end above this is abandoned.
    pub worth: f64,
    /// In judging that, the gain still to come is taken to be at most this many times the predicted decrease.
    pub hope: f64,
    /// The value to beat. One that will clearly end above it need only be known roughly.
    pub best: f64,
    /// A gain smaller than this does not matter.
    pub resolution: f64,
    /// The longest first step, in units.
    pub reach: f64,
    pub most_steps: usize,
    /// These are handed back with the result: a number for the start, and how far `worth` was above its origin's value.
    pub tag: usize,
    pub allowance: f64,
}

impl Goal {
    /// All the way to the bottom.
    pub fn bottom(most_steps: usize) -> Self {
        Self {
            worth: f64::INFINITY,
            hope: HOPE,
            best: f64::INFINITY,
            resolution: 0.0,
            reach: REACH,
            most_steps,
            tag: 0,
            allowance: 0.0,
        }
    }

    /// For one of a search's many descents. BFGS needs a few steps for each variable, and many more in a curved valley.
    pub fn exploring(variables: usize) -> Self {
        let hope = HOPE + HOPE_PER_VARIABLE * variables as f64;
        Self {
            reach: EXPLORING_REACH,
            hope,
            ..Self::bottom(EXPLORING_STEPS + EXPLORING_STEPS_PER_VARIABLE * variables)
        }
    }

    /// To the bottom, with the steps that a final descent in so many variables is allowed.
    pub fn thorough(variables: usize) -> Self {
        Self::bottom(THOROUGH_STEPS + THOROUGH_STEPS_PER_VARIABLE * variables)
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

/// A fixed list of starts, which their results replace.
pub(super) struct Listed<'a> {
    pub points: Vec<Found>,
    next: usize,
    goal: Goal,
    budget: &'a Budget,
}

impl<'a> Listed<'a> {
    pub fn new(starts: Vec<Vec<f64>>, goal: Goal, budget: &'a Budget) -> Self {
        let points = starts.into_iter().map(|x| Found { x, value: f64::INFINITY }).collect();
        Self { points, next: 0, goal, budget }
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
        self.budget.is_over()
    }
}
