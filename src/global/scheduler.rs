//! Shares the search's work among its methods, by stride scheduling (Waldspurger and Weihl, 1995): the next run goes to
//! the arm that would then have had the least work for its share. The arms that reach the best value get greater shares.
//!
//! A method's unknown size, such as a population, is not guessed. Each size is an arm, and a large one comes into play
//! once the others have had as much work as it needs. The shares here were chosen by trial.

use super::run::{Run, Surface, Terms};
use super::{diving, evolution, hopping, restarts, tempering};
use crate::budget::{Budget, Random};
use crate::local::Preference;

/// The least shares of the arms that are not the first choice for a problem. The others have 1.
const EVOLUTION_SHARE: f64 = 0.4;
const SECOND_HOPPING_SHARE: f64 = 0.3;
/// What the arms divide among them, in proportion to how often they reach the best value for their work.
const EARNED_SHARES: f64 = 6.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proposer {
    Hopping,
    InteriorPoint,
    Evolution { population: usize },
    Tempering { sweeps: usize },
}

impl Proposer {
    /// Makes the arm's run of this number, which depends on nothing that other runs have found.
    pub fn run(self, surface: &dyn Surface, number: usize, terms: &Terms, random: Random, budget: &Budget) -> Run {
        match self {
            Self::Hopping => hopping::run(surface, number, terms, random, budget),
            Self::InteriorPoint => {
                match surface.interior().and_then(|(solver, propagator)| Some((solver.interior()?, propagator))) {
                    Some((solves, Some(propagator))) => diving::run(surface, solves, propagator, number, terms, random),
                    Some((solves, None)) => restarts::run(surface, solves, number, terms, random),
                    None => hopping::run(surface, number, terms, random, budget),
                }
            }
            Self::Evolution { population } => evolution::run(surface, population, number, terms, random),
            Self::Tempering { sweeps } => tempering::run(surface, sweeps, terms, random),
        }
    }
}

pub struct Arm {
    pub proposer: Proposer,
    /// What it gets while others do better.
    least_share: f64,
    pub runs: usize,
    steps: u64,
    /// Those of its last run, or a guess at its first.
    next_steps: u64,
    /// Its runs that reached the best value.
    hits: usize,
}

#[derive(Default)]
pub struct Scheduler {
    /// The first suits the problem best, and works alone until the search says otherwise.
    pub arms: Vec<Arm>,
}

impl Scheduler {
    pub fn new(surface: &dyn Surface) -> Self {
        let arm =
            |proposer, least_share, next_steps| Arm { proposer, least_share, runs: 0, steps: 0, next_steps, hits: 0 };
        let mut arms = Vec::new();
        for (sweeps, steps) in tempering::lengths(surface) {
            arms.push(arm(Proposer::Tempering { sweeps }, 1.0, steps));
        }
        arms.push(arm(
            Proposer::Hopping,
            if arms.is_empty() { 1.0 } else { SECOND_HOPPING_SHARE },
            hopping::expected_steps(surface),
        ));
        if let Some((solver, _)) = surface.interior() {
            let interior = |share| arm(Proposer::InteriorPoint, share, restarts::patience(0) / surface.cost());
            if solver.preference == Preference::InteriorPoint {
                arms =
                    vec![interior(1.0), arm(Proposer::Hopping, SECOND_HOPPING_SHARE, hopping::expected_steps(surface))];
            } else {
                arms.push(interior(1.0));
            }
        }
        for (population, steps) in evolution::populations(surface) {
            arms.push(arm(Proposer::Evolution { population }, EVOLUTION_SHARE, steps));
        }
        Self { arms }
    }

    /// The arm whose turn it is, if each has `ahead` runs beside those counted.
    pub fn choose(&self, ahead: &[usize]) -> usize {
        let rate = |arm: &Arm| arm.hits as f64 / (arm.steps + 1) as f64;
        let all_rates = self.arms.iter().map(rate).sum::<f64>().max(f64::MIN_POSITIVE);
        let finish = |k: usize| {
            let arm = &self.arms[k];
            let steps = arm.steps as f64 + (ahead[k] + 1) as f64 * arm.next_steps.max(1) as f64;
            steps / (arm.least_share + EARNED_SHARES * rate(arm) / all_rates)
        };
        (0..self.arms.len()).min_by(|&a, &b| finish(a).total_cmp(&finish(b))).unwrap_or(0)
    }

    pub fn charge(&mut self, arm: usize, steps: u64) {
        let arm = &mut self.arms[arm];
        arm.runs += 1;
        arm.steps += steps;
        arm.next_steps = steps;
    }

    /// Takes the arm of each run that has reached the best value.
    pub fn credit(&mut self, hits: impl Iterator<Item = usize>) {
        self.arms.iter_mut().for_each(|arm| arm.hits = 0);
        hits.for_each(|arm| self.arms[arm].hits += 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::global::surface::testing::surface;

    /// The work of each arm after many runs, of which only those of `winner` reach the best value.
    fn work(winner: usize) -> Vec<u64> {
        let mut scheduler = Scheduler::new(&surface("sin(x) sin(y)"));
        for _ in 0..2000 {
            let arm = scheduler.choose(&vec![0; scheduler.arms.len()]);
            scheduler.charge(arm, scheduler.arms[arm].next_steps);
            scheduler.credit(std::iter::repeat_n(winner, scheduler.arms[winner].runs));
        }
        scheduler.arms.iter().map(|arm| arm.steps).collect()
    }

    #[test]
    fn work_goes_to_the_arm_that_gains_and_no_arm_starves() {
        for winner in [0, 2] {
            let work = work(winner);
            let is_fair = |arm: usize| arm == winner || (5 * work[arm]..40 * work[arm]).contains(&work[winner]);
            assert!((0..work.len()).all(is_fair), "{work:?}");
        }
    }
}
