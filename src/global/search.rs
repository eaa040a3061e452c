//! Independent runs by several methods, and the count of those that agree. It can be paused and resumed.
//!
//! Threads make runs ahead of need, but the results are weighed strictly in order, so their number changes nothing.

use super::agreement::{MOST_ASKED, UNANIMOUS, asked};
use super::pool::{Pool, SAME_PLACE};
use super::run::{Run, Surface, Terms};
use super::scheduler::Scheduler;
use crate::budget::{Budget, Stream, lock};
use crate::nlp::Found;
use crate::nlp::region::Region;
use crate::outcome::Stop;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

// The stopping rule was chosen by trial on the problems in `benches/cases`.
/// Until `MOST_ASKED` runs agree, the search goes on for this many times the work that led to the best value.
const CONFIRMATION: u64 = 6;
/// Short runs on whole variables agree too easily, so there it takes one part in this many of the work at least.
const LEAST_DISCRETE_SHARE: u64 = 100;
/// Runs agree if their values are within this many of their tolerances.
const AGREEMENT_SLACK: f64 = 10.0;
/// The ends of descents that are kept for the final polish.
const POOL: usize = 200;
/// The history has every run up to this many, and then only gains and powers of two.
const FULL_HISTORY: usize = 64;
/// Starting a thread takes as long as a whole run on a small problem. So where a step costs fewer operations than
/// `CHEAP_STEP`, one thread works alone for this many seconds.
const ALONE_FOR: f64 = 0.001;
const CHEAP_STEP: u64 = 2_000;

/// The best value and the temperature at some moment of a run.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub steps: u64,
    pub best: f64,
    pub temperature: f64,
}

/// What stays the same through a search.
#[derive(Clone, Default)]
pub struct Brief {
    /// Whether a deadline, if there is one, replaces the budget's work as the limit.
    pub fills_time: bool,
    /// A value at which to stop at once. With one, agreement does not end the search.
    pub target: Option<f64>,
    /// Where the next run begins, in the variables that are not NaN.
    pub start: Option<Vec<f64>>,
    /// Tells this search's random streams from those of others that have the same seed.
    pub stream: u64,
}

/// When to pause.
#[derive(Clone, Copy)]
pub struct Limits {
    /// After this many runs in all.
    pub runs: usize,
    /// At a new best value that is no higher than this.
    pub value: f64,
    /// Whether to go on past agreement and past the budget's work.
    pub persists: bool,
}

impl Limits {
    pub const NONE: Self = Self { runs: usize::MAX, value: f64::NEG_INFINITY, persists: false };
}

pub struct Search {
    brief: Brief,
    scheduler: Scheduler,
    /// The first arm's run that takes the brief's start.
    started_run: usize,
    pool: Pool,
    runs: usize,
    steps: u64,
    steps_to_best: u64,
    /// The work before which agreement does not count.
    least_steps: u64,
    /// The arm and the tolerance of each run that reached the best value, and that value when it was last compared.
    agreeing: Vec<(usize, f64)>,
    agreed_value: f64,
    /// Whether every run has ended where rounding swamps the value.
    is_blind: bool,
    history: Vec<Moment>,
    /// Runs that ended before their turn, by arm and number.
    waiting: BTreeMap<(usize, usize), Run>,
}

/// A search while threads work on it.
struct Session<'a> {
    search: &'a mut Search,
    /// The arm and the number of each run that a thread is making.
    begun: BTreeSet<(usize, usize)>,
    stop: Option<Stop>,
}

impl Session<'_> {
    /// The run that is due, or else, while there are fewer than `end`, the one that is likely to be due soonest.
    fn claim(&mut self, end: usize) -> Option<(usize, usize)> {
        let search = &*self.search;
        let is_taken = |run: &(usize, usize)| self.begun.contains(run) || search.waiting.contains_key(run);
        let arms = search.scheduler.arms.iter().enumerate();
        let ahead: Vec<usize> =
            arms.map(|(k, arm)| (arm.runs..).take_while(|&run| is_taken(&(k, run))).count()).collect();
        let surplus = if is_taken(&search.due()) { ahead.iter().sum() } else { 0 };
        let arm = search.turn(&ahead);
        let run = (arm, search.scheduler.arms[arm].runs + ahead[arm]);
        (search.runs + surplus < end && self.begun.insert(run)).then_some(run)
    }
}

impl Search {
    pub fn new(brief: Brief) -> Self {
        Self {
            brief,
            scheduler: Scheduler::default(),
            started_run: 0,
            pool: Pool::new(POOL),
            runs: 0,
            steps: 0,
            steps_to_best: 0,
            least_steps: 0,
            agreeing: Vec::new(),
            agreed_value: f64::INFINITY,
            is_blind: true,
            history: Vec::new(),
            waiting: BTreeMap::new(),
        }
    }

    /// The good minima of all runs, best first.
    pub fn candidates(&self) -> &[Found] {
        self.pool.points()
    }

    pub fn best(&self) -> f64 {
        self.pool.best_value()
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    /// The runs that reached the best value.
    pub fn agreeing(&self) -> usize {
        self.agreeing.len()
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn history(&self) -> &[Moment] {
        &self.history
    }

    /// Takes a point that was found some other way. Runs that missed it no longer count as agreeing.
    pub fn offer(&mut self, region: &Region, point: &Found) {
        self.pool.add(region, &point.x, point.value, 0.0);
        self.recount(0.0);
    }

    /// Begins the next run at `x`.
    pub fn restart_at(&mut self, x: Vec<f64>) {
        self.brief.start = Some(x);
        self.started_run = self.scheduler.arms.first().map_or(0, |arm| arm.runs);
        self.waiting.clear();
    }

    fn recount(&mut self, tolerance: f64) {
        let gain = self.agreed_value - self.best();
        self.agreeing.retain(|&(_, own)| gain <= AGREEMENT_SLACK * own.max(tolerance));
        self.agreed_value = self.best();
    }

    fn count(&mut self, arm: usize, run: Run, surface: &dyn Surface) {
        let run = run.confirmed(surface, self.best());
        let region = surface.region();
        let own = run.pool.best_value();
        let before = self.best();
        let mut tolerance = run.tolerance;
        // At a kink or a flat minimum of value zero, descents end at the same place but not at the same value.
        let bests = run.pool.best().zip(self.pool.best());
        if bests.is_some_and(|(a, b)| region.distance(&a.x, &b.x) < SAME_PLACE) {
            tolerance = tolerance.max((own - before).abs());
        } else if own < before - tolerance {
            self.steps_to_best = self.steps + run.steps_to_best;
        }
        self.is_blind = self.is_blind && run.pool.best().is_some_and(|best| surface.is_swamped(best));
        self.runs += 1;
        self.steps += run.steps;
        run.pool.points().iter().for_each(|point| self.pool.add(region, &point.x, point.value, 0.0));
        self.recount(tolerance);
        if own < f64::INFINITY && own <= self.best() + AGREEMENT_SLACK * tolerance {
            self.agreeing.push((arm, tolerance));
        }
        self.scheduler.charge(arm, run.steps);
        self.scheduler.credit(self.agreeing.iter().map(|&(arm, _)| arm));
        if own < before || self.history.len() < FULL_HISTORY || self.runs.is_power_of_two() {
            self.history.push(Moment { steps: self.steps, best: self.best(), temperature: run.temperature });
        }
    }

    /// The arm whose turn it is, if each has `ahead` runs beside those counted. While the first agrees with itself, the
    /// problem looks easy and the others wait.
    fn turn(&self, ahead: &[usize]) -> usize {
        let looks_easy = self.agreeing() == self.runs && self.runs < UNANIMOUS;
        if looks_easy { 0 } else { self.scheduler.choose(ahead) }
    }

    /// The arm and the number of the run that is to be counted next.
    fn due(&self) -> (usize, usize) {
        let arm = self.turn(&vec![0; self.scheduler.arms.len()]);
        (arm, self.scheduler.arms[arm].runs)
    }

    fn agrees(&self) -> bool {
        let is_confirmed = self.steps >= CONFIRMATION * self.steps_to_best || self.agreeing() >= MOST_ASKED;
        self.agreeing() >= asked(self.runs - self.agreeing()) && is_confirmed && self.steps >= self.least_steps
    }

    /// Why the search is over, if it is.
    fn verdict(&self, limits: Limits, most_steps: u64) -> Option<Stop> {
        match self.brief.target {
            Some(target) if self.best() <= target => Some(Stop::Target),
            _ if self.best() == f64::NEG_INFINITY => Some(Stop::Work),
            _ if limits.persists => None,
            None if self.agrees() => Some(Stop::Agreement),
            _ if self.is_blind && self.runs >= MOST_ASKED => Some(Stop::Work),
            _ => (self.steps >= most_steps).then_some(Stop::Work),
        }
    }

    /// Goes on until a limit is reached, which gives `None`, or until the search is over.
    pub fn run(&mut self, surface: &dyn Surface, limits: Limits, budget: &Budget) -> Option<Stop> {
        let most_steps = budget.work() / surface.cost() + 1;
        if self.scheduler.arms.is_empty() {
            self.scheduler = Scheduler::new(surface);
            self.least_steps = if surface.increments().is_some() { most_steps / LEAST_DISCRETE_SHARE } else { 0 };
        }
        let brief = self.brief.clone();
        let started_run = self.started_run;
        let counted = self.runs;
        // No run takes all the work, since one run alone is no evidence.
        let steps_in_a_run = if brief.fills_time && budget.has_deadline() { u64::MAX } else { most_steps / 3 + 1 };
        let session = Mutex::new(Session { search: self, begun: BTreeSet::new(), stop: None });
        let is_paused = Arc::new(AtomicBool::new(false));
        let until_paused = budget.until(is_paused.clone());

        let count_waiting = |session: &mut Session| {
            let search = &mut *session.search;
            while !is_paused.load(Relaxed)
                && search.runs < limits.runs
                && let Some(((arm, _), run)) = search.waiting.remove_entry(&search.due())
            {
                let before = search.best();
                search.count(arm, run, surface);
                budget.note_best(search.best());
                session.stop = search.verdict(limits, most_steps);
                let is_low = search.best() < before && search.best() <= limits.value;
                is_paused.store(session.stop.is_some() || is_low, Relaxed);
            }
        };
        // Makes the next run, if there is one below `end`, and returns whether to go on.
        let make_run = |end: usize| {
            let claimed = (!is_paused.load(Relaxed)).then(|| {
                let session = &mut *lock(&session);
                session.claim(end).map(|(arm, number)| (arm, number, session.search.scheduler.arms[arm].proposer))
            });
            let Some((arm, number, proposer)) = claimed.flatten() else { return false };
            let terms = Terms {
                start: brief.start.as_deref().filter(|_| (arm, number) == (0, started_run)),
                most_steps: steps_in_a_run,
                target: brief.target.unwrap_or(f64::MIN),
                budget: &until_paused,
            };
            let random = budget.random(Stream::Run { search: brief.stream, arm, run: number });
            let run = proposer.run(surface, number, &terms, random, budget);
            let session = &mut *lock(&session);
            session.begun.remove(&(arm, number));
            // A run that a pause may have cut short is made again, since its length would depend on the threads.
            if !is_paused.load(Relaxed) {
                session.search.waiting.insert((arm, number), run);
                count_waiting(session);
            }
            !budget.is_over()
        };

        count_waiting(&mut lock(&session));
        let alone_until = budget.seconds() + ALONE_FOR;
        let mut goes_on = true;
        while goes_on && surface.cost() < CHEAP_STEP && budget.seconds() < alone_until {
            goes_on = make_run(limits.runs);
        }
        let is_done = lock(&session).search.runs >= limits.runs || is_paused.load(Relaxed);
        if goes_on && !is_done {
            // Threads that would idle make the runs that come after the pause.
            let end = limits.runs.max(counted + budget.threads());
            budget.on_threads(usize::MAX, || while make_run(end) {});
        }

        let stop = lock(&session).stop;
        let halt = budget.halt().filter(|_| stop != Some(Stop::Target));
        if halt.is_some() {
            std::mem::take(&mut self.waiting).into_iter().for_each(|((arm, _), run)| self.count(arm, run, surface));
        }
        halt.or(stop)
    }
}
