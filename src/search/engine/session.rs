//! Makes a search's runs on threads.
//!
//! They make runs ahead of need, but the results are weighed strictly in order, so their number changes nothing.

use super::{Pause, RunId, Search, SearchOptions};
use crate::budget::{Activity, Budget, Stream, lock};
use crate::outcome::Stop;
use crate::search::evaluator::Evaluator;
use crate::search::method::RunPlan;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// No run takes more than one part in so many of the work, since one run alone is no evidence.
const FEWEST_RUNS: u64 = 3;
/// Starting a thread takes as long as a whole run on a small problem. So where a step costs fewer operations than
/// `CHEAP_STEP`, one thread works alone for this many seconds.
const ALONE_FOR: f64 = 0.001;
const CHEAP_STEP: u64 = 2_000;

impl Search {
    /// Goes on until the pause, which gives `None`, or until the search is over.
    pub fn run(&mut self, pause: Pause, budget: &Budget) -> Option<Stop> {
        let is_cheap = self.evaluator.step_cost() < CHEAP_STEP;
        // Threads that would idle make the runs that come after the pause.
        let runs_for_all_threads = pause.runs.max(self.runs() + budget.threads());
        let session = Session::new(self, pause, budget);
        session.count_waiting(&mut lock(&session.state));

        let alone_until = budget.seconds() + ALONE_FOR;
        let mut goes_on = true;
        while goes_on && is_cheap && budget.seconds() < alone_until {
            goes_on = session.make_run(pause.runs);
        }
        if goes_on && !session.is_paused.load(Relaxed) && lock(&session.state).search.runs() < pause.runs {
            budget.on_threads(usize::MAX, || while session.make_run(runs_for_all_threads) {});
        }

        let stop = lock(&session.state).stop;
        let halt = budget.halt().filter(|_| stop != Some(Stop::Target));
        if halt.is_some() {
            for ((arm, _), run) in std::mem::take(&mut self.waiting) {
                self.count(arm, run, budget);
            }
        }
        halt.or(stop)
    }
}

/// One call of [`Search::run`], which threads share.
struct Session<'a> {
    state: Mutex<SessionState<'a>>,
    evaluator: Arc<dyn Evaluator>,
    options: SearchOptions,
    pause: Pause,
    /// The steps that the budget's work pays for.
    most_steps: u64,
    is_paused: Arc<AtomicBool>,
    budget: &'a Budget,
}

struct SessionState<'a> {
    search: &'a mut Search,
    /// The runs that threads are making.
    under_way: BTreeSet<RunId>,
    stop: Option<Stop>,
}

impl SessionState<'_> {
    /// Takes the run that is due, or else the one that is likely to be due soonest, while there are fewer than `most_runs`.
    fn claim(&mut self, most_runs: usize) -> Option<RunId> {
        let search = &*self.search;
        let arms = &search.scheduler.arms;
        let is_taken = |id: RunId| self.under_way.contains(&id) || search.waiting.contains_key(&id);
        let taken_of = |arm: usize| (arms[arm].runs..).take_while(|&number| is_taken((arm, number))).count();
        let ahead: Vec<usize> = (0..arms.len()).map(taken_of).collect();
        let full_runs_ahead = (0..arms.len()).filter(|&arm| !arms[arm].method.is_scout()).map(|arm| ahead[arm]).sum();
        let surplus = if is_taken(search.due()) { full_runs_ahead } else { 0 };
        if search.runs() + surplus >= most_runs {
            return None;
        }
        let arm = search.turn(&ahead);
        let id = (arm, arms[arm].runs + ahead[arm]);
        self.under_way.insert(id).then_some(id)
    }
}

impl<'a> Session<'a> {
    fn new(search: &'a mut Search, pause: Pause, budget: &'a Budget) -> Self {
        Self {
            evaluator: search.evaluator.clone(),
            options: search.options.clone(),
            pause,
            most_steps: budget.work() / search.evaluator.step_cost() + 1,
            is_paused: Arc::default(),
            budget,
            state: Mutex::new(SessionState { search, under_way: BTreeSet::new(), stop: None }),
        }
    }

    /// Counts the finished runs whose turn has come.
    fn count_waiting(&self, state: &mut SessionState) {
        let search = &mut *state.search;
        while !self.is_paused.load(Relaxed)
            && search.runs() < self.pause.runs
            && let Some(((arm, _), run)) = search.waiting.remove_entry(&search.due())
        {
            let before = search.best();
            search.count(arm, run, self.budget);
            self.budget.note_best(search.best());
            state.stop = search.reason_to_stop(self.pause.persists, self.most_steps);
            let is_low = search.best() < before && search.best() <= self.pause.value;
            self.is_paused.store(state.stop.is_some() || is_low, Relaxed);
        }
    }

    /// Makes the next run, unless there are `most_runs` already. Returns whether to go on.
    fn make_run(&self, most_runs: usize) -> bool {
        if self.is_paused.load(Relaxed) {
            return false;
        }
        let mut state = lock(&self.state);
        let Some(id @ (arm, number)) = state.claim(most_runs) else { return false };
        let method = state.search.scheduler.arms[arm].method.clone();
        let takes_start = state.search.started_runs.contains(&id);
        drop(state);

        let fills_time = self.options.fills_time && self.budget.has_deadline();
        let plan = RunPlan {
            number,
            start: self.options.start.as_deref().filter(|_| takes_start),
            most_steps: if fills_time { u64::MAX } else { self.most_steps / FEWEST_RUNS + 1 },
            target: self.options.target.unwrap_or(f64::MIN),
            budget: &self.budget.until(self.is_paused.clone()),
        };
        let random = self.budget.random(Stream::Run { search: self.options.stream, arm, run: number });
        let run = self.budget.account(Activity::Method(method.name()), |tally| {
            let mut run = method.run(&*self.evaluator, &plan, random);
            // Every run counts for something, so that a loop that waits for work to be done comes to an end.
            run.steps = run.steps.max(1);
            tally.work = run.steps.saturating_mul(self.evaluator.step_cost());
            run
        });

        let mut state = lock(&self.state);
        state.under_way.remove(&id);
        // A run that a pause may have cut short is made again, since its length would depend on the threads.
        if !self.is_paused.load(Relaxed) {
            state.search.waiting.insert(id, run);
            self.count_waiting(&mut state);
        }
        drop(state);
        !self.budget.is_over()
    }
}
