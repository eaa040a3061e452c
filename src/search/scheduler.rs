//! Shares the search's work among its methods, by stride scheduling (Waldspurger and Weihl, 1995): the next run goes to
//! the arm that would then have had the least work for its share. The arms that reach the best value get greater shares.
//!
//! A method's unknown size, such as a population, is not guessed. Each size is an arm, and a large one comes into play
//! once the others have had as much work as it needs.

use super::evaluator::Evaluator;
use super::method::Method;
use std::sync::Arc;

/// What the arms divide among them, in proportion to how often they reach the best value for their work.
const EARNED_SHARES: f64 = 6.0;

/// A method, and its record in one search.
pub struct Arm {
    pub method: Arc<dyn Method>,
    /// The arm's share of the work while others do better.
    least_share: f64,
    pub runs: usize,
    steps: u64,
    /// The steps of its last run, or a guess at those of its first.
    next_steps: u64,
    /// How many of its runs reached the best value.
    hits: usize,
}

impl Arm {
    /// A first choice for the problem has the `least_share` 1.
    pub fn new(method: impl Method + 'static, least_share: f64) -> Self {
        Self::shared(Arc::new(method), least_share)
    }

    pub fn shared(method: Arc<dyn Method>, least_share: f64) -> Self {
        Self { method, least_share, runs: 0, steps: 0, next_steps: 0, hits: 0 }
    }

    fn hits_per_step(&self) -> f64 {
        self.hits as f64 / (self.steps + 1) as f64
    }
}

pub struct Scheduler {
    /// The arms that suit the problem best come first.
    pub arms: Vec<Arm>,
}

impl Scheduler {
    /// Keeps the arms whose needs the evaluator meets.
    pub fn new(mut arms: Vec<Arm>, evaluator: &dyn Evaluator) -> Self {
        arms.retain(|arm| evaluator.has(arm.method.needs()));
        for arm in &mut arms {
            arm.next_steps = arm.method.expected_steps(evaluator);
        }
        Self { arms }
    }

    /// The first scout, or the first arm that is none.
    pub fn first(&self, is_scout: bool) -> Option<usize> {
        self.arms.iter().position(|arm| arm.method.is_scout() == is_scout)
    }

    /// The arm whose turn it is, if each has `ahead` runs beside those counted.
    pub fn choose(&self, ahead: &[usize], with_scouts: bool) -> usize {
        let all_rates = self.arms.iter().map(Arm::hits_per_step).sum::<f64>().max(f64::MIN_POSITIVE);
        let steps_per_share = |k: usize| {
            let arm = &self.arms[k];
            let steps = arm.steps as f64 + (ahead[k] + 1) as f64 * arm.next_steps.max(1) as f64;
            steps / (arm.least_share + EARNED_SHARES * arm.hits_per_step() / all_rates)
        };
        let awake = (0..self.arms.len()).filter(|&k| with_scouts || !self.arms[k].method.is_scout());
        awake.min_by(|&a, &b| steps_per_share(a).total_cmp(&steps_per_share(b))).unwrap_or(0)
    }

    /// Counts a run of so many steps.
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
    use crate::search::formula::Formula;

    /// The work of each arm after many runs, of which only those of `winner` reach the best value.
    fn work(winner: usize) -> Vec<u64> {
        let formula = Formula::read("sin(x) sin(y)");
        let mut scheduler = Scheduler::new(formula.arms(), &formula);
        for _ in 0..2000 {
            let arm = scheduler.choose(&vec![0; scheduler.arms.len()], true);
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
            assert!(work.len() > 2 && (0..work.len()).all(is_fair), "{work:?}");
        }
    }
}
