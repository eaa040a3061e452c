//! CMA-ES as a method of the search, at several populations.

use super::cma::{Distribution, Generation, Rates};
use super::evaluator::{Ability, Batch, Evaluator};
use super::method::{Method, RunPlan};
use super::run::Run;
use crate::budget::Random;
use crate::nlp::Found;
use crate::nlp::region::Region;
use rand::RngExt;
use std::ops::RangeInclusive;

/// One variable has no covariance. Past the upper end, learning it takes more work than a search has.
const VARIABLES: RangeInclusive<usize> = 2..=64;
/// Whole vectors of lanes. A larger one smooths over wider ripples.
const POPULATIONS: [usize; 5] = [16, 64, 256, 1024, 4096];
/// The generations that a first run is taken to need, in all and for each variable.
const EXPECTED_GENERATIONS: u64 = 60;
const EXPECTED_GENERATIONS_PER_VARIABLE: u64 = 12;
/// The first step, in units. Later runs also try ones up to so many decades shorter, as in BIPOP (Hansen, 2009).
const FIRST_STEP: f64 = 0.4;
const STEP_DECADES: f64 = 2.0;
/// In units, the step at which a run has converged.
const LEAST_STEP: f64 = 1e-13;
/// A run has also converged once its values have agreed to this share for so many generations.
const SAME_VALUE: f64 = 1e-8;
const FLAT_GENERATIONS: usize = 5;
/// Generations without a new low of the median, in all and for each variable per point, after which a run ends.
const PATIENCE: usize = 60;
const PATIENCE_PER_VARIABLE: usize = 30;
/// What a point costs beside its value, in compiled operations: for each variable, for each pair, and in all.
const COST_PER_VARIABLE: u64 = 40;
const COST_PER_PAIR: u64 = 1;
const COST_PER_POINT: u64 = 250;

fn point_cost(evaluator: &dyn Evaluator) -> u64 {
    let n = evaluator.region().len() as u64;
    evaluator.value_cost() + COST_PER_VARIABLE * n + COST_PER_PAIR * n * n + COST_PER_POINT
}

impl Generation {
    fn rank(&mut self, batch: &mut Batch) {
        self.ranking.clear();
        self.ranking.extend(batch(&self.points).into_iter().zip(0..));
        self.ranking.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    }

    fn median(&self) -> f64 {
        self.ranking[self.ranking.len() / 2].0
    }
}

/// Tells when a run has nothing more to gain.
struct Stagnation {
    /// Generations that the median may go without a new low.
    patience: usize,
    lowest_median: f64,
    idle: usize,
    flat: usize,
}

impl Stagnation {
    fn has_ended(&mut self, generation: &Generation) -> bool {
        let least = generation.ranking[0].0;
        let median = generation.median();
        self.idle = if median < self.lowest_median { 0 } else { self.idle + 1 };
        self.lowest_median = self.lowest_median.min(median);
        self.flat = if median - least > SAME_VALUE * least.abs() { 0 } else { self.flat + 1 };
        self.idle > self.patience || self.flat >= FLAT_GENERATIONS
    }
}

pub struct Evolution {
    population: usize,
}

impl Evolution {
    /// The method at each population, unless there are too few variables or too many.
    pub fn sizes_for(variables: usize) -> Vec<Self> {
        if VARIABLES.contains(&variables) {
            POPULATIONS.map(|population| Self { population }).into()
        } else {
            Vec::new()
        }
    }
}

impl Method for Evolution {
    fn name(&self) -> &'static str {
        "CMA-ES"
    }

    fn needs(&self) -> Ability {
        Ability::Values
    }

    fn sees_only_the_evaluator(&self) -> bool {
        true
    }

    fn expected_steps(&self, evaluator: &dyn Evaluator) -> u64 {
        let generations = EXPECTED_GENERATIONS + EXPECTED_GENERATIONS_PER_VARIABLE * evaluator.region().len() as u64;
        self.population as u64 * generations * point_cost(evaluator) / evaluator.step_cost()
    }

    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, mut random: Random) -> Run {
        let region = evaluator.region();
        let n = region.len();
        let decades = if plan.number == 0 { 0.0 } else { STEP_DECADES * random.random::<f64>().powi(2) };
        let mut distribution = Distribution::new(region.near_point(&mut random), FIRST_STEP / 10f64.powf(decades));
        let rates = Rates::new(n, self.population);
        let mut generation = Generation::new(n, self.population);
        let mut batch = evaluator.batch();
        let patience = PATIENCE + PATIENCE_PER_VARIABLE * n / self.population;
        let mut stagnation = Stagnation { patience, lowest_median: f64::INFINITY, idle: 0, flat: 0 };
        let mut best = Found { x: distribution.mean.clone(), value: f64::INFINITY };
        let mut work = 0;
        while !plan.is_over(work / evaluator.step_cost(), best.value) {
            distribution.draw(region, &mut generation, &mut random);
            generation.rank(&mut batch);
            work += self.population as u64 * point_cost(evaluator);
            let (value, row) = generation.ranking[0];
            if value < best.value {
                best = Found { x: generation.points.row(row).iter().copied().collect(), value };
            }
            if stagnation.has_ended(&generation)
                || distribution.learn(region, &rates, &generation).is_none()
                || !(LEAST_STEP..Region::HORIZON).contains(&distribution.longest_step())
            {
                break;
            }
        }
        let run = Run::from_points(evaluator, vec![best.x], plan.budget);
        let steps = run.steps + work / evaluator.step_cost();
        // It stops soon after it has settled, so its last work is what found the value.
        Run { steps, steps_to_best: steps, ..run }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::formula::Formula;
    use rand::SeedableRng;

    /// The gradient is zero everywhere, so the final descent adds nothing, and round steps would stall in the valley.
    #[test]
    fn it_learns_a_thin_tilted_valley_from_values_alone() {
        let stairs = Formula::read(
            "x[1..6] in [-5, 5]; sum(floor(10^(i + 2) abs(sum(cos(i j + j) (x[j] - 1), j = 1..6)))^2, i = 1..6)",
        );
        let run = Evolution { population: 16 }.run(&stairs, &RunPlan::unlimited(), Random::seed_from_u64(1));
        assert!(run.proposals[0].x.iter().all(|x| (x - 1.0).abs() < 0.05), "{:?}", run.proposals[0]);
    }
}
