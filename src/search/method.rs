//! What the scheduler asks of a method of search.

use super::evaluator::{Ability, Evaluator};
use super::run::Run;
use crate::budget::{Budget, Random};
use crate::nlp::region::Region;

/// A way to make independent runs. One that needs more than an evaluator, such as a Hessian or residuals, holds that itself.
pub trait Method: Send + Sync {
    /// The name in the statistics.
    fn name(&self) -> &'static str;

    /// The method is left out if the evaluator lacks this.
    fn needs(&self) -> Ability {
        Ability::Derivatives
    }

    /// Whether its runs are too short for their misses to count against the agreement of other methods.
    fn is_scout(&self) -> bool {
        false
    }

    /// Whether it holds nothing of the problem, and so can run on any evaluator of the same variables.
    fn sees_only_the_evaluator(&self) -> bool {
        false
    }

    /// The share of the search's work before which agreement does not count, for runs that agree too easily.
    fn least_share_of_work(&self) -> f64 {
        0.0
    }

    /// A guess at the steps of its first run.
    fn expected_steps(&self, evaluator: &dyn Evaluator) -> u64;

    /// Makes one run, which depends on nothing that other runs have found.
    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, random: Random) -> Run;
}

/// Where one run begins, and what ends it early.
#[derive(Clone, Copy)]
pub struct RunPlan<'a> {
    /// How many runs of the method came before. Later ones may be longer or different.
    pub number: usize,
    /// Where to begin, in the variables that are not NaN.
    pub start: Option<&'a [f64]>,
    pub most_steps: u64,
    /// A value that is good enough.
    pub target: f64,
    pub budget: &'a Budget,
}

impl RunPlan<'_> {
    /// The given start, with the variables that it leaves open drawn at random.
    pub fn filled_start(&self, region: &Region, random: &mut Random) -> Option<Vec<f64>> {
        let pairs = self.start?.iter().zip(region.near_point(random));
        Some(pairs.map(|(&given, drawn)| if given.is_nan() { drawn } else { given }).collect())
    }

    /// Whether a run must end that has taken so many steps to get to the value `best`.
    pub fn is_over(&self, steps: u64, best: f64) -> bool {
        steps >= self.most_steps || best <= self.target || self.budget.is_over()
    }

    #[cfg(test)]
    pub fn unlimited() -> Self {
        Self { number: 0, start: None, most_steps: 1 << 40, target: f64::MIN, budget: Budget::endless() }
    }
}
