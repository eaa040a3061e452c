//! All that the search sees of a function.

use crate::budget::{Budget, Random};
use crate::linalg::Matrix;
use crate::local::{COSTLY_STEP, Starts};
use crate::nlp::Found;
use crate::nlp::region::Region;
use std::ops::Range;

/// A value below this gets its tolerance from its rounding error. Others get it from their size.
const NEARLY_ZERO: f64 = 1e-9;

/// What an evaluator may offer, and a method may need.
#[derive(Clone, Copy, PartialEq)]
pub enum Ability {
    /// Any point of the region can be ranked by its value alone. Under constraints it cannot.
    Values,
    /// Descents can follow exact derivatives.
    Derivatives,
}

/// Takes a matrix with a row for each point, and returns their values: infinite where the function is undefined.
/// It keeps its working memory between calls.
pub type Batch<'a> = Box<dyn FnMut(&Matrix) -> Vec<f64> + 'a>;

/// A function to minimise over a region.
pub trait Evaluator: Send + Sync {
    fn region(&self) -> &Region;

    fn has(&self, ability: Ability) -> bool;

    fn batch(&self) -> Batch<'_>;

    /// The relative error in the values at which descents end.
    fn precision(&self) -> f64;

    /// How far rounding may have moved the value at `x`.
    fn noise(&self, x: &[f64]) -> f64;

    /// Rough operations for one step of a descent. The search counts all its work in such steps.
    fn step_cost(&self) -> u64;

    /// Whether steps cost so much that a run should end as soon as its descents agree.
    fn is_costly(&self) -> bool {
        self.step_cost() >= COSTLY_STEP
    }

    /// Rough operations for one value in a batch.
    fn value_cost(&self) -> u64 {
        self.step_cost()
    }

    /// Takes each start to the local minimum below it. Without derivatives, a start is its own end.
    fn descend(&self, starts: &mut dyn Starts, _budget: &Budget) {
        let mut batch = self.batch();
        let mut x = vec![0.0; self.region().len()];
        while let Some(goal) = starts.next(&mut x) {
            let value = batch(&Matrix::from_row_slice(1, x.len(), &x))[0];
            starts.finished(&x, value, &goal, 1);
        }
    }

    /// The minimum next to `x` and the steps that it took, if there is a quicker way there than a descent.
    fn finish(&self, _x: &[f64], _budget: &Budget) -> Option<(Found, u64)> {
        None
    }

    /// Runs of variables that belong together, such as an atom's coordinates.
    fn groups(&self) -> Vec<Range<usize>> {
        (0..self.region().len()).map(|i| i..i + 1).collect()
    }

    /// Starts that the function's structure suggests, and the steps that they cost. `effort` counts descents.
    fn seeds(&self, _effort: usize, _random: &mut Random, _budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        (Vec::new(), 0)
    }

    /// The means to check computed values, if the function can be enclosed. Otherwise they are believed.
    fn enclosures(&self) -> Option<&dyn Enclosures> {
        None
    }
}

/// Tells true values from rounding error, by interval arithmetic.
pub trait Enclosures {
    /// The value to believe at `x`, since a low one may be only rounding. A record is checked harder, which adds to `steps`.
    fn confirm(&self, x: &[f64], value: f64, is_record: bool, steps: &mut u64) -> f64;

    /// Whether rounding at a point is as large as the function's features, so that computed values are no guide.
    fn is_swamped(&self, at: &Found) -> bool;
}

impl dyn Evaluator + '_ {
    /// Calls [`Enclosures::confirm`], if there are enclosures.
    pub fn believed_value(&self, x: &[f64], value: f64, is_record: bool, steps: &mut u64) -> f64 {
        self.enclosures().map_or(value, |enclosures| enclosures.confirm(x, value, is_record, steps))
    }

    /// The rounding error of a value that is too near zero to have a relative one.
    pub fn noise_near_zero(&self, x: &[f64], value: f64) -> f64 {
        if value.abs() < NEARLY_ZERO { self.noise(x).min(NEARLY_ZERO) } else { 0.0 }
    }
}
