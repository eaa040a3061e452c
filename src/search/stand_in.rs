//! Runs a method on a cheaper function that is like the objective, and finishes its best points on the objective.

use super::agreement::AGREEMENT_SLACK;
use super::evaluator::Evaluator;
use super::method::{Method, RunPlan};
use super::run::Run;
use crate::budget::{Budget, Random};
use crate::linalg::Matrix;
use crate::sorting::SortByValue;

/// The most minima of a run that are finished.
const FINISHED: usize = 4;
/// Finishing one of them is taken to gain at most this many times what finishing the best did.
const HOPE: f64 = 3.0;

pub struct StandIn<'a> {
    pub evaluator: &'a dyn Evaluator,
    pub objective: &'a dyn Evaluator,
}

impl StandIn<'_> {
    /// Steps on the stand-in, as steps on the objective.
    pub fn charged(&self, steps: u64) -> u64 {
        steps.saturating_mul(self.evaluator.step_cost()) / self.objective.step_cost()
    }

    /// Finishes the first of the points on the objective, and those others that could then end lower.
    fn finished(&self, mut starts: Vec<Vec<f64>>, budget: &Budget) -> Run {
        let others = starts.split_off(starts.len().min(1));
        let mut batch = self.objective.batch();
        let mut value_at = |x: &[f64]| batch(&Matrix::from_row_slice(1, x.len(), x))[0];
        let mut run = Run::from_points(self.objective, starts.clone(), budget);
        let level = run
            .proposals
            .first()
            .filter(|_| !others.is_empty())
            .map(|end| end.value + HOPE * (value_at(&starts[0]) - end.value).abs());
        let hopeful = others.into_iter().filter(|x| level.is_none_or(|level| !(value_at(x) > level)));
        let more = Run::from_points(self.objective, hopeful.collect(), budget);
        run.proposals.extend(more.proposals);
        run.proposals.sort_ascending(|proposal| proposal.value);
        Run { steps: run.steps + more.steps, proposals: run.proposals, ..Run::new(FINISHED) }
    }

    /// The plan's start is in the stand-in's variables, and `translate` takes a point from those to the objective's.
    pub fn run(
        &self,
        method: &dyn Method,
        plan: &RunPlan,
        random: Random,
        mut translate: impl FnMut(&[f64]) -> Option<Vec<f64>>,
    ) -> Run {
        let most_steps = plan.most_steps.saturating_mul(self.objective.step_cost()) / self.evaluator.step_cost();
        let inner_plan = RunPlan { most_steps, target: f64::MIN, ..*plan };
        let inner = method.run(self.evaluator, &inner_plan, random).confirmed(self.evaluator, f64::INFINITY);

        // Points of one value are images of each other under some symmetry, or lie along one valley.
        let mut ends: Vec<_> = inner.pool.points().iter().collect();
        ends.dedup_by(|next, kept| next.value - kept.value <= AGREEMENT_SLACK * inner.tolerance);
        let starts = ends.into_iter().take(FINISHED).filter_map(|end| translate(&end.x));
        let run = self.finished(starts.collect(), plan.budget);
        let steps = run.steps + self.charged(inner.steps) + 1;
        Run { steps, steps_to_best: self.charged(inner.steps_to_best), is_conclusive: inner.is_conclusive, ..run }
    }
}
