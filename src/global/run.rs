//! One independent run of the search, whatever its method: what it explores, and what it hands back.

use super::pool::Pool;
use crate::budget::{Budget, Random};
use crate::codegen::incremental::Increments;
use crate::local::{Goal, Solver, Starts};
use crate::model::Propagator;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use std::ops::Range;

/// A value below this gets its tolerance from its rounding error. Others get it from their size.
const NEARLY_ZERO: f64 = 1e-9;

/// The function that the search explores, and the means to go down it.
pub trait Surface: Sync {
    fn region(&self) -> &Region;
    /// Runs of variables that belong together.
    fn groups(&self) -> &[Range<usize>];
    /// Rough operations for one step of a descent.
    fn cost(&self) -> u64;
    fn descend(&self, starts: &mut dyn Starts);

    /// Starts that are better than random, from the formula's structure, and the steps that they cost.
    fn seeds(&self, _patience: usize, _random: &mut Random, _budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        (Vec::new(), 0)
    }

    /// The formula, if its value is all that matters within the region.
    fn unconstrained(&self) -> Option<&Nlp> {
        None
    }

    /// The same as it changes with one variable, if they are all whole.
    fn increments(&self) -> Option<&Increments> {
        None
    }

    /// The local solvers, if the interior-point method applies, and with integers the means to narrow a box.
    fn interior(&self) -> Option<(&Solver, Option<&Propagator>)> {
        None
    }

    /// The relative error in the values at which descents end.
    fn precision(&self) -> f64;

    /// How far rounding may have moved the value at `x`.
    fn noise(&self, x: &[f64]) -> f64;

    /// Whether rounding at a point is as large as the function's own features, so that computed values are no guide.
    fn is_swamped(&self, _at: &Found) -> bool {
        false
    }

    /// The value to believe for a point that is about to be accepted, since a low one may be only rounding. A costly
    /// check adds to `steps`.
    fn confirm(&self, _x: &[f64], value: f64, _is_record: bool, _steps: &mut u64) -> f64 {
        value
    }
}

/// What holds for every run.
pub struct Terms<'a> {
    /// Where to begin, in the variables that are not NaN.
    pub start: Option<&'a [f64]>,
    pub most_steps: u64,
    pub target: f64,
    pub budget: &'a Budget,
}

impl Terms<'_> {
    /// The given start, with the variables that it leaves open drawn at random.
    pub fn filled_start(&self, region: &Region, random: &mut Random) -> Option<Vec<f64>> {
        let filled = self.start?.iter().zip(region.near_point(random));
        Some(filled.map(|(&x, other)| if x.is_nan() { other } else { x }).collect())
    }
}

/// What one run found. Its work is counted in steps of a descent.
pub struct Run {
    pub pool: Pool,
    pub steps: u64,
    /// The steps that had been taken when the best was found.
    pub steps_to_best: u64,
    /// Values closer than this are the same minimum.
    pub tolerance: f64,
    pub temperature: f64,
    /// Points whose values are as computed. [`Self::confirmed`] adds them to the pool.
    pub proposals: Vec<Found>,
}

/// The rounding error of a value that is too near zero to have a relative one.
pub fn noise_near_zero(surface: &dyn Surface, x: &[f64], value: f64) -> f64 {
    if value.abs() < NEARLY_ZERO { surface.noise(x).min(NEARLY_ZERO) } else { 0.0 }
}

/// Descents from the points that a method without them has proposed.
struct Finishing<'a> {
    starts: Vec<Vec<f64>>,
    ends: Vec<Found>,
    steps: u64,
    rounds: usize,
    budget: &'a Budget,
}

impl Starts for Finishing<'_> {
    fn next(&mut self, x: &mut [f64]) -> Option<Goal> {
        x.copy_from_slice(&self.starts.pop()?);
        Some(Goal::exploring(x.len()))
    }

    fn finished(&mut self, x: &[f64], value: f64, _: &Goal, steps: usize) {
        self.steps += steps as u64;
        self.ends.push(Found { x: x.to_vec(), value });
    }

    fn is_over(&mut self) -> bool {
        // The first round always runs, so that a point keeps its value.
        self.rounds += 1;
        self.rounds > 1 && self.budget.is_over()
    }
}

impl Run {
    /// Proposes the minima below some points.
    pub fn from_points(surface: &dyn Surface, starts: Vec<Vec<f64>>, budget: &Budget) -> Self {
        let pool = Pool::new(starts.len().max(1));
        let mut finishing = Finishing { starts, ends: Vec::new(), steps: 0, rounds: 0, budget };
        surface.descend(&mut finishing);
        let Finishing { ends: mut proposals, steps, .. } = finishing;
        proposals.retain(|end| end.x.iter().all(|x| x.is_finite()));
        proposals.sort_by(|a, b| a.value.total_cmp(&b.value));
        Self { pool, steps, steps_to_best: 0, tolerance: 0.0, temperature: 0.0, proposals }
    }

    /// Checking a value can take longer than a short run, so the full check is only for those below `record`.
    pub fn confirmed(mut self, surface: &dyn Surface, record: f64) -> Self {
        for Found { x, value } in std::mem::take(&mut self.proposals) {
            let value = surface.confirm(&x, value, value < record.min(self.pool.best_value()), &mut self.steps);
            if value < self.pool.best_value() {
                self.tolerance = surface.precision() * value.abs() + noise_near_zero(surface, &x, value);
            }
            if value < f64::INFINITY {
                self.pool.add(surface.region(), &x, value, 0.0);
            }
        }
        self
    }
}
