//! Independent runs by several methods, until enough of them agree. A search can be paused and resumed.

mod session;

use super::agreement::{AGREEMENT_SLACK, Agreement, Hit, MOST_ASKED, UNANIMOUS};
use super::evaluator::Evaluator;
use super::pool::{Pool, SAME_PLACE};
use super::run::Run;
use super::scheduler::{Arm, Scheduler};
use crate::budget::{Activity, Budget, Tally};
use crate::nlp::Found;
use crate::outcome::Stop;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Until agreement is overwhelming, the search goes on for this many times the work that led to the best value.
const CONFIRMATION: u64 = 6;
/// The ends of descents that are kept for the final polish.
const POOL: usize = 200;
/// The history has every run up to this many, and then only gains and powers of two.
const FULL_HISTORY: usize = 64;

/// The best value and the temperature at some moment of a run.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub steps: u64,
    pub best: f64,
    pub temperature: f64,
}

#[derive(Clone, Default)]
pub struct SearchOptions {
    /// Whether a deadline, if there is one, replaces the budget's work as the limit.
    pub fills_time: bool,
    /// A value at which to stop at once. With one, agreement does not end the search.
    pub target: Option<f64>,
    /// Where the first run begins, in the variables that are not NaN.
    pub start: Option<Vec<f64>>,
    /// Tells this search's random streams from those of others that have the same seed.
    pub stream: u64,
}

/// When a search hands control back before it is over.
#[derive(Clone, Copy)]
pub struct Pause {
    /// After this many [`Search::runs`] in all.
    pub runs: usize,
    /// At a new best value that is no higher than this.
    pub value: f64,
    /// Whether to go on until then past agreement and past the budget's work.
    pub persists: bool,
}

/// An arm, and the number of one of its runs.
type RunId = (usize, usize);

pub struct Search {
    evaluator: Arc<dyn Evaluator>,
    options: SearchOptions,
    scheduler: Scheduler,
    /// The runs that take the start: one of the first scout, and one of the first other arm.
    started_runs: Vec<RunId>,
    pool: Pool,
    steps: u64,
    steps_to_best: u64,
    /// The runs of scouts are counted apart from the full runs of other methods.
    scouts: Agreement,
    full_runs: Agreement,
    /// The best value when the runs were last compared with it.
    agreed_value: f64,
    /// Whether every run has ended where rounding swamps the value.
    is_blind: bool,
    history: Vec<Moment>,
    /// Runs that ended before their turn.
    waiting: BTreeMap<RunId, Run>,
}

impl Search {
    /// At least one of the `arms` that the evaluator suits must be no scout.
    pub fn new(evaluator: Arc<dyn Evaluator>, arms: Vec<Arm>, options: SearchOptions) -> Self {
        let mut search = Self {
            scheduler: Scheduler::new(arms, &*evaluator),
            evaluator,
            options,
            started_runs: Vec::new(),
            pool: Pool::new(POOL),
            steps: 0,
            steps_to_best: 0,
            scouts: Agreement::default(),
            full_runs: Agreement::default(),
            agreed_value: f64::INFINITY,
            is_blind: true,
            history: Vec::new(),
            waiting: BTreeMap::new(),
        };
        search.hand_out_start();
        search
    }

    /// The good minima of all runs, best first.
    pub fn candidates(&self) -> &[Found] {
        self.pool.points()
    }

    pub fn best(&self) -> f64 {
        self.pool.best_value()
    }

    /// The runs so far, other than those of scouts.
    pub fn runs(&self) -> usize {
        self.full_runs.runs
    }

    /// The runs that are the best evidence for the best value: the full ones, unless more scouts reached it.
    pub fn witnesses(&self) -> &Agreement {
        let are_scouts = !self.full_runs.is_reached() && self.scouts.hits.len() > self.full_runs.hits.len();
        if are_scouts { &self.scouts } else { &self.full_runs }
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The operations so far.
    pub fn work(&self) -> u64 {
        self.steps * self.evaluator.step_cost()
    }

    pub fn history(&self) -> &[Moment] {
        &self.history
    }

    /// Takes a point that was found some other way. Runs that missed it no longer count as agreeing.
    pub fn offer(&mut self, point: &Found) {
        self.pool.add(self.evaluator.region(), &point.x, point.value, 0.0);
        self.drop_beaten_hits(0.0);
    }

    /// Begins the next run at `x`.
    pub fn restart_at(&mut self, x: Vec<f64>) {
        self.options.start = Some(x);
        self.waiting.clear();
        self.hand_out_start();
    }

    fn hand_out_start(&mut self) {
        let firsts = [true, false].into_iter().filter_map(|is_scout| self.scheduler.first(is_scout));
        self.started_runs = firsts.map(|arm| (arm, self.scheduler.arms[arm].runs)).collect();
    }

    fn drop_beaten_hits(&mut self, tolerance: f64) {
        let gain = self.agreed_value - self.best();
        self.scouts.after_gain(gain, tolerance);
        self.full_runs.after_gain(gain, tolerance);
        self.agreed_value = self.best();
    }

    /// Adds a run's minima to the pool, and the run to the records of agreement and of its arm.
    fn count(&mut self, arm: usize, run: Run, budget: &Budget) {
        let evaluator = self.evaluator.clone();
        let method = self.scheduler.arms[arm].method.clone();
        let before = self.best();
        let run = run.confirmed(&*evaluator, before);
        let value = run.pool.best_value();

        // At a kink or a flat minimum of value zero, descents end at the same place but not at the same value.
        let bests = run.pool.best().zip(self.pool.best());
        let is_same_place = bests.is_some_and(|(a, b)| evaluator.region().distance(&a.x, &b.x) < SAME_PLACE);
        let tolerance = if is_same_place { run.tolerance.max((value - before).abs()) } else { run.tolerance };
        if !is_same_place && value < before - tolerance {
            self.steps_to_best = self.steps + run.steps_to_best;
            budget.record(Activity::Method(method.name()), Tally { gains: 1, ..Tally::default() });
        }
        let checkable = run.pool.best().zip(evaluator.enclosures());
        self.is_blind = self.is_blind && checkable.is_some_and(|(best, enclosures)| enclosures.is_swamped(best));
        self.steps += run.steps;
        for point in run.pool.points() {
            self.pool.add(evaluator.region(), &point.x, point.value, 0.0);
        }

        self.drop_beaten_hits(tolerance);
        let is_hit = value < f64::INFINITY && value <= self.best() + AGREEMENT_SLACK * tolerance;
        let agreement = if method.is_scout() { &mut self.scouts } else { &mut self.full_runs };
        agreement.runs += run.searches;
        if is_hit {
            agreement.hits.extend(vec![Hit { arm, tolerance, is_conclusive: run.is_conclusive }; run.searches]);
        }
        self.scheduler.charge(arm, run.steps);
        self.scheduler.credit(self.scouts.hits.iter().chain(&self.full_runs.hits).map(|hit| hit.arm));

        let all_runs = self.scouts.runs + self.full_runs.runs;
        if value < before || self.history.len() < FULL_HISTORY || all_runs.is_power_of_two() {
            self.history.push(Moment { steps: self.steps, best: self.best(), temperature: run.temperature });
        }
    }

    /// The arm whose turn it is, if each has `ahead` runs beside those counted.
    ///
    /// While the first arm agrees with itself, or scouts will soon conclude, the others wait. Scouts rest while they agree.
    fn turn(&self, ahead: &[usize]) -> usize {
        let scout = self.scheduler.first(true).filter(|_| !self.scouts.is_reached());
        match (scout, self.scheduler.first(false)) {
            (Some(scout), _) if self.scouts.looks_easy() || self.scouts.will_conclude() => scout,
            (None, Some(first)) if self.full_runs.looks_easy() => first,
            _ => self.scheduler.choose(ahead, scout.is_some()),
        }
    }

    /// The run that is to be counted next.
    fn due(&self) -> RunId {
        let arm = self.turn(&vec![0; self.scheduler.arms.len()]);
        (arm, self.scheduler.arms[arm].runs)
    }

    /// Whether the runs are strong evidence for the best value.
    fn is_agreed(&self, most_steps: u64) -> bool {
        // Scouts can all be drawn to one wrong basin, so a few full runs get the chance to beat them.
        if self.scouts.is_reached() && (self.scouts.is_conclusive() || self.full_runs.runs >= UNANIMOUS) {
            return true;
        }
        let least_share = self.scheduler.arms.iter().map(|arm| arm.method.least_share_of_work()).fold(0.0, f64::max);
        let is_confirmed = self.steps >= CONFIRMATION * self.steps_to_best || self.full_runs.is_overwhelming();
        self.full_runs.is_reached() && is_confirmed && self.steps as f64 >= least_share * most_steps as f64
    }

    /// Why the search is over, if it is.
    fn reason_to_stop(&self, persists: bool, most_steps: u64) -> Option<Stop> {
        if self.options.target.is_some_and(|target| self.best() <= target) {
            Some(Stop::Target)
        } else if self.best() == f64::NEG_INFINITY {
            Some(Stop::Work)
        } else if persists {
            None
        } else if self.options.target.is_none() && self.is_agreed(most_steps) {
            Some(Stop::Agreement)
        } else if self.steps >= most_steps || (self.is_blind && self.runs() >= MOST_ASKED) {
            Some(Stop::Work)
        } else {
            None
        }
    }
}
