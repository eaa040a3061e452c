//! What one independent run of any method hands back.

use super::evaluator::Evaluator;
use super::pool::Pool;
use crate::budget::Budget;
use crate::local::{Goal, Starts};
use crate::nlp::Found;
use crate::sorting::SortByValue;

/// The result of a run. Its work is counted in steps of a descent.
pub struct Run {
    /// The minima whose values have been confirmed.
    pub pool: Pool,
    /// Minima whose values are as computed, best first. [`Self::confirmed`] adds them to the pool.
    pub proposals: Vec<Found>,
    pub steps: u64,
    /// The steps that had been taken when the best was found.
    pub steps_to_best: u64,
    /// Values closer than this are the same minimum.
    pub tolerance: f64,
    pub temperature: f64,
    /// Whether a scout's best point is so plainly good that the agreement of scouts on it is enough.
    pub is_conclusive: bool,
    /// The independent searches that it stands for, all of which reached its best value.
    pub searches: usize,
}

/// Descents from a fixed list of points.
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
    /// A run that has found nothing yet, and will keep so many minima.
    pub fn new(capacity: usize) -> Self {
        Self {
            pool: Pool::new(capacity),
            proposals: Vec::new(),
            steps: 0,
            steps_to_best: 0,
            tolerance: 0.0,
            temperature: 0.0,
            is_conclusive: false,
            searches: 1,
        }
    }

    /// Proposes the minima below some points.
    pub fn from_points(evaluator: &dyn Evaluator, starts: Vec<Vec<f64>>, budget: &Budget) -> Self {
        let run = Self::new(starts.len().max(1));
        let mut finishing = Finishing { starts: Vec::new(), ends: Vec::new(), steps: 0, rounds: 0, budget };
        for start in starts {
            match evaluator.finish(&start, budget) {
                Some((end, steps)) => finishing.finished(&end.x, end.value, &Goal::bottom(0), steps as usize),
                None => finishing.starts.push(start),
            }
        }
        if !finishing.starts.is_empty() {
            evaluator.descend(&mut finishing, budget);
        }
        let mut proposals = finishing.ends;
        proposals.retain(|end| end.x.iter().all(|x| x.is_finite()));
        proposals.sort_ascending(|proposal| proposal.value);
        Self { proposals, steps: finishing.steps, ..run }
    }

    /// Moves the proposals to the pool. Checking a value can take longer than a short run, so the full check is only for
    /// those below `record`.
    pub fn confirmed(mut self, evaluator: &dyn Evaluator, record: f64) -> Self {
        for Found { x, value } in std::mem::take(&mut self.proposals) {
            let is_record = value < record.min(self.pool.best_value());
            let value = evaluator.believed_value(&x, value, is_record, &mut self.steps);
            if value < self.pool.best_value() {
                let error = evaluator.precision() * value.abs() + evaluator.noise_near_zero(&x, value);
                self.tolerance = self.tolerance.max(error);
            }
            if value < f64::INFINITY {
                self.pool.add(evaluator.region(), &x, value, 0.0);
            }
        }
        self
    }
}
