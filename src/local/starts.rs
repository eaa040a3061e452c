//! What a local solver is asked for: starting points, and how far to take each.

use crate::nlp::Found;

/// The longest first step of a descent, in units, unless its caller knows better. Chosen by trial.
const REACH: f64 = 0.01;
/// The steps of a final descent, in all and for each variable. Chosen by trial.
const THOROUGH_STEPS: usize = 500;
const THOROUGH_STEPS_PER_VARIABLE: usize = 50;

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
        Self { worth: f64::INFINITY, best: f64::INFINITY, resolution: 0.0, reach: REACH, most_steps, tag: 0 }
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
