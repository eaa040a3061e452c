//! What a computation may spend: counted work, time, and the run's threads. It also carries cancellation, progress
//! and the random streams.
//!
//! Work is counted in compiled operations, not seconds, so that a run without a time limit repeats exactly.

mod attempt;
#[cfg(test)]
pub mod counted;
mod ledger;
mod meter;

pub use attempt::{NODE_WORK, checkpoint};
pub use ledger::{Activity, Ledger, Tally};
pub use meter::Meter;

use crate::outcome::Stop;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

pub type Random = Xoshiro256PlusPlus;
pub type Watcher = Arc<dyn Fn(&Progress) -> bool + Send + Sync>;

/// The work of a whole run, unless a command asks for another amount: three to ten seconds of one core.
pub const DEFAULT_WORK: u64 = 22_000_000_000;
/// An interpreted interval operation takes about as long as this many compiled ones, as measured on x86-64.
pub const INTERVAL_COST: u64 = 60;
/// Interval operations in full vectors run about this many times as fast, with all that surrounds them.
pub const LANE_SPEED_UP: u64 = 5;
/// The part of a time limit that goes to searching. The rest is kept for polishing and judging what was found.
pub const SEARCH_SHARE: f64 = 0.93;
/// Seconds past a time limit that this finish may take: too few to notice, and enough for a small problem.
const GRACE: f64 = 0.05;
const GRACE_WORK: u64 = DEFAULT_WORK;
/// Interval operations in a second, roughly.
const INTERVAL_RATE: f64 = 60e6;
/// The most of the time that is left which may be kept back for a report.
const MOST_RESERVED: f64 = 0.5;
/// Often enough for a progress bar to look alive, and for Ctrl-C to feel immediate.
const REPORT_EVERY: Duration = Duration::from_millis(40);

/// A snapshot of a run that is under way.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    seconds: f64,
    best: Option<f64>,
    gap: Option<f64>,
}

impl Progress {
    /// The time since the run began.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The best value so far, where the run has one for the whole formula.
    pub fn best(&self) -> Option<f64> {
        self.best
    }

    /// During a proof, the distance between its two bounds.
    pub fn gap(&self) -> Option<f64> {
        self.gap
    }
}

/// Each use of randomness has a stream of its own, so that none depends on the order in which threads work.
#[derive(Clone, Copy)]
pub enum Stream {
    /// The noise of one annealing chain.
    Chain(usize),
    /// What a dynamics draws for the block that begins with this chain.
    Block(usize),
    /// Where one chain starts.
    ChainStart(usize),
    /// One independent run, by one arm of one search.
    Run {
        search: u64,
        arm: usize,
        run: usize,
    },
    Survey,
    CriticalPoints,
    FarShells,
    /// Points at which the size of a formula or of its constraints is sampled.
    Sizes,
    /// The rows of a long table on which a fit searches.
    Rows,
    /// Further descents, after a search that ended in an underflow.
    Restarts,
    /// Starts for Newton's method on a system of equations.
    Roots,
    /// Directions in which a supposed minimum is tested.
    Probes,
    /// The heuristics of branch and cut.
    Tree,
    /// One run of a search on calls.
    Calls(usize),
}

impl Stream {
    /// Each use has a range of numbers that no other reaches.
    fn number(self) -> u64 {
        match self {
            Self::Chain(chain) => chain as u64,
            Self::Block(first) => (1 << 40) + first as u64,
            Self::ChainStart(chain) => (2 << 40) + chain as u64,
            Self::Run { search, arm, run } => (arm as u64) << 57 | search << 32 | run as u64,
            Self::Survey => 1 << 50,
            Self::CriticalPoints => 1 << 51,
            Self::FarShells => 1 << 52,
            Self::Sizes => 1 << 53,
            Self::Rows => 1 << 55,
            Self::Restarts => 1 << 56,
            Self::Roots => 1 << 54,
            Self::Probes => 1 << 49,
            Self::Tree => 1 << 48,
            Self::Calls(run) => (3 << 40) + run as u64,
        }
    }
}

/// What all parts of one run have in common.
struct Shared {
    started: Instant,
    watcher: Option<Watcher>,
    /// When the watcher asked for the run to end, in seconds from the start.
    interrupted_at: OnceLock<f64>,
    progress: Mutex<Progress>,
    /// Empty unless statistics were asked for.
    ledger: OnceLock<Mutex<Ledger>>,
    /// The threads beside the caller's. They start when first wanted and end with the run, so a fork inherits none.
    pool: OnceLock<Option<ThreadPool>>,
    threads: usize,
}

/// Handed down to every loop that can run long. A copy shares the original's clock, threads and cancellation.
#[derive(Clone)]
pub struct Budget {
    pub seed: u64,
    threads: usize,
    work: u64,
    /// In seconds from the start.
    deadline: Option<f64>,
    /// The deadline of the whole run, of whose time this may be only a share.
    last_deadline: Option<f64>,
    /// The sign and offset that turn a minimised value into the formula's own, or `None` for a part of a formula.
    shown_as: Option<(f64, f64)>,
    /// Seconds for which work goes on after an interruption.
    linger: f64,
    /// Ends this part of the run, when whoever handed it out no longer needs its result.
    recall: Option<Arc<AtomicBool>>,
    /// A count of work that only those who do it can foresee, and where it ends a run that has no deadline.
    metered: Option<(Arc<AtomicU64>, u64)>,
    shared: Arc<Shared>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Budget {
    pub fn new(seed: u64, threads: usize, deadline: Option<f64>, watcher: Option<Watcher>) -> Self {
        let shared = Shared {
            started: Instant::now(),
            watcher,
            interrupted_at: OnceLock::new(),
            progress: Mutex::default(),
            ledger: OnceLock::new(),
            pool: OnceLock::new(),
            threads,
        };
        Self {
            seed,
            threads,
            work: DEFAULT_WORK,
            deadline,
            last_deadline: deadline,
            shown_as: None,
            linger: 0.0,
            recall: None,
            metered: None,
            shared: Arc::new(shared),
        }
    }

    /// One thread and no time limit.
    #[cfg(test)]
    pub fn plain() -> Self {
        Self::new(0, 1, None, None)
    }

    /// For a computation that is never cut short, because it is brief or because an enclosing attempt watches it.
    pub fn endless() -> &'static Self {
        static ENDLESS: LazyLock<Budget> = LazyLock::new(|| Budget::new(0, 1, None, None).with_work(u64::MAX));
        &ENDLESS
    }

    /// A budget that is also over once `recall` is set.
    pub fn until(&self, recall: Arc<AtomicBool>) -> Self {
        Self { recall: Some(recall), ..self.clone() }
    }

    /// A budget that is also over once this count has grown by its work, unless it has a deadline.
    pub fn metering(&self, count: &Arc<AtomicU64>) -> Self {
        let metered = self.deadline.is_none().then(|| (count.clone(), count.load(Relaxed).saturating_add(self.work)));
        Self { metered, ..self.clone() }
    }

    /// A budget that heeds an interruption only so many seconds after it.
    pub fn lingering(&self, seconds: f64) -> Self {
        Self { linger: seconds, ..self.clone() }
    }

    /// Turns the run's statistics on.
    pub fn keep_ledger(&self) {
        self.shared.ledger.get_or_init(Mutex::default);
    }

    pub fn keeps_ledger(&self) -> bool {
        self.shared.ledger.get().is_some()
    }

    pub fn ledger(&self) -> Ledger {
        self.shared.ledger.get().map(|ledger| lock(ledger).clone()).unwrap_or_default()
    }

    /// Adds to an activity's account, if the run keeps statistics.
    pub fn record(&self, activity: Activity, tally: Tally) {
        if let Some(ledger) = self.shared.ledger.get() {
            *lock(ledger).entry(activity).or_default() += tally;
        }
    }

    /// Records one call of an activity, with its time. `act` fills in the work and the gains.
    pub fn account<T>(&self, activity: Activity, act: impl FnOnce(&mut Tally) -> T) -> T {
        let mut tally = Tally { calls: 1, ..Tally::default() };
        let begun = self.shared.ledger.get().map(|_| Instant::now());
        let result = act(&mut tally);
        tally.seconds = begun.map_or(0.0, |begun| begun.elapsed().as_secs_f64());
        self.record(activity, tally);
        result
    }

    /// The compiled operations that may be spent.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// The interval operations that may be spent.
    pub fn interval_work(&self) -> u64 {
        self.work / INTERVAL_COST
    }

    pub fn with_work(&self, work: u64) -> Self {
        Self { work, ..self.clone() }
    }

    pub fn with_interval_work(&self, work: u64) -> Self {
        self.with_work(work.saturating_mul(INTERVAL_COST))
    }

    /// A budget of the same work, in a share of the time that is left.
    pub fn share_of_time(&self, share: f64) -> Self {
        let now = self.seconds();
        Self { deadline: self.deadline.map(|end| end.min(now + share * (end - now))), ..self.clone() }
    }

    /// A budget with a little more time, for the finish that turns what was found into an answer.
    pub fn with_grace(&self) -> Self {
        let metered = self.metered.clone().map(|(count, end)| (count, end.saturating_add(GRACE_WORK)));
        Self { deadline: self.deadline.map(|end| end + GRACE), metered, ..self.clone() }
    }

    /// A budget that ends in time for so many interval operations after it, which cannot be cut short.
    pub fn reserving(&self, operations: usize) -> Self {
        let now = self.seconds();
        let reserve = operations as f64 / INTERVAL_RATE;
        let sooner = |end: f64| end - reserve.min(MOST_RESERVED * (end - now).max(0.0));
        Self { deadline: self.deadline.map(sooner), last_deadline: self.last_deadline.map(sooner), ..self.clone() }
    }

    /// A budget with all the time that the run has, and its grace.
    pub fn whole_run(&self) -> Self {
        Self { deadline: self.last_deadline, ..self.clone() }.with_grace()
    }

    /// For one of `count` pieces of a formula that are worked on at once. Its values are not the formula's.
    pub fn for_one_of(&self, count: usize) -> Self {
        if count == 1 { self.clone() } else { self.with_threads(self.threads / count).unwatched() }
    }

    pub fn with_threads(&self, most: usize) -> Self {
        Self { threads: most.clamp(1, self.threads), ..self.clone() }
    }

    /// Progress shows a minimised value `v` as `sign * (v + offset)`.
    pub fn showing(&self, sign: f64, offset: f64) -> Self {
        Self { shown_as: Some((sign, offset)), ..self.clone() }
    }

    /// For work on some other function than the formula, whose values progress must not show.
    pub fn unwatched(&self) -> Self {
        Self { shown_as: None, ..self.clone() }
    }

    /// With no more than so many seconds from now.
    pub fn ending_in(&self, seconds: f64) -> Self {
        let end = seconds.is_finite().then(|| self.seconds() + seconds);
        Self { deadline: end.into_iter().chain(self.deadline).reduce(f64::min), ..self.clone() }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn has_deadline(&self) -> bool {
        self.deadline.is_some()
    }

    pub fn seconds_left(&self) -> Option<f64> {
        self.deadline.map(|deadline| (deadline - self.seconds()).max(0.0))
    }

    pub fn seconds(&self) -> f64 {
        #[cfg(test)]
        if let Some(seconds) = counted::seconds() {
            return seconds;
        }
        self.shared.started.elapsed().as_secs_f64()
    }

    pub fn random(&self, stream: Stream) -> Random {
        // An odd multiplier spreads neighbouring stream numbers over all the bits.
        const SPREAD: u64 = 0xd134_2543_de82_ef95;
        let base = rand::Rng::next_u64(&mut Random::seed_from_u64(self.seed));
        Random::seed_from_u64(base ^ stream.number().wrapping_mul(SPREAD))
    }

    pub fn note_best(&self, value: f64) {
        if let Some((sign, offset)) = self.shown_as {
            let best = &mut lock(&self.shared.progress).best;
            *best = Some(sign * (value + offset).min(best.map_or(f64::INFINITY, |best| sign * best)));
        }
    }

    pub fn note_gap(&self, gap: f64) {
        if self.shown_as.is_some() {
            lock(&self.shared.progress).gap = Some(gap);
        }
    }

    /// Why the work must end now, if it must.
    pub fn halt(&self) -> Option<Stop> {
        if self.recall.as_ref().is_some_and(|recall| recall.load(Relaxed)) {
            return Some(Stop::Interrupted);
        }
        if self.metered.as_ref().is_some_and(|(count, end)| count.load(Relaxed) > *end) {
            return Some(Stop::Work);
        }
        if self.deadline.is_none() && self.shared.watcher.is_none() {
            return None;
        }
        let seconds = self.seconds();
        if let Some(watcher) = &self.shared.watcher
            && let Ok(mut progress) = self.shared.progress.try_lock()
            && seconds - progress.seconds >= REPORT_EVERY.as_secs_f64()
        {
            progress.seconds = seconds;
            if !watcher(&progress) {
                self.shared.interrupted_at.get_or_init(|| seconds);
            }
        }
        if self.shared.interrupted_at.get().is_some_and(|at| self.linger == 0.0 || seconds > at + self.linger) {
            return Some(Stop::Interrupted);
        }
        self.deadline.is_some_and(|deadline| seconds >= deadline).then_some(Stop::Time)
    }

    /// Whether the time has run out, or the run was interrupted.
    pub fn is_over(&self) -> bool {
        self.halt().is_some()
    }

    /// Runs `work` on up to `most` threads, this one among them. No lock may be held meanwhile, since a thread that
    /// waits here takes up other work of the run.
    pub fn on_threads(&self, most: usize, work: impl Fn() + Sync) {
        let helpers = self.threads.min(most).saturating_sub(1);
        if helpers == 0 {
            return work();
        }
        // If the system has no thread to spare, this one does it all.
        let start = || ThreadPoolBuilder::new().num_threads(self.shared.threads - 1).build().ok();
        let Some(pool) = self.shared.pool.get_or_init(start) else { return work() };
        // The other work that this thread takes up is no part of an attempt that it is in.
        attempt::heeding(None, || {
            pool.in_place_scope(|scope| {
                (0..helpers).for_each(|_| scope.spawn(|_| work()));
                work();
            });
        });
    }

    /// `work` on each item in parallel, with the results in the items' order.
    pub fn map_each<I: Send, T: Send>(&self, items: Vec<I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
        let items: Vec<Mutex<Option<I>>> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
        self.map(items.len(), |index| {
            let item = lock(&items[index]).take();
            work(item.expect("each index is handed out once"))
        })
    }

    /// `work(0..count)` in parallel, in order.
    pub fn map<T: Send>(&self, count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let next = AtomicUsize::new(0);
        let results = Mutex::new(Vec::with_capacity(count));
        self.on_threads(count, || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < count);
            let done: Vec<(usize, T)> = indices.map(|index| (index, work(index))).collect();
            lock(&results).extend(done);
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_cached_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
