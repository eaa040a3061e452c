//! The policy of effort: how much work a task's proof gets beside its search. It decides nothing else.
//!
//! Efforts are in interval operations, of which about 60 million take a second.

use crate::bound::Bounds;
use crate::budget::{Budget, DEFAULT_WORK};

// A plain run that cannot be proved loses about a millisecond to these, and a seventh of its time.
/// The effort after the first run of the search, and after the last.
const FIRST_EFFORT: u64 = 30_000;
const LAST_EFFORT: u64 = 60_000;
/// Under constraints those are so many times greater, since a search takes longer and a box does too.
const CONSTRAINED_FACTOR: u64 = 6;
/// Up to so many pieces of a sum each get all of those. More share them, down to `LEAST_SHARE` each.
const PIECES_WITH_FULL_EFFORT: f64 = 100.0;
const LEAST_SHARE: f64 = 0.2;
/// The proof also gets one operation for so many of the search's.
const SEARCH_PER_PLAIN_PROOF: u64 = 400;
/// In a small problem with constraints, it gets so many times that after a turn that gained.
const GAINING_FACTOR: u64 = 4;
/// The effort for a proof that no point is feasible, when none was found.
pub const INFEASIBILITY_EFFORT: u64 = 8_000_000;

/// With rows and integers the tree finds points too. It begins with as much time as the search, which is one operation
/// for so many. Its share then doubles or halves, within these limits, as it or the search gains.
const SEARCH_PER_TREE: f64 = 60.0;
const TREE_SHARES: [f64; 2] = [0.5, 8.0];
/// In a large problem it goes first, with this effort.
const TREE_HEAD_START: u64 = 12_000_000;
/// A turn gains if it finds a better point, or leaves no more than this share of the gap.
const GAP_LEFT: f64 = 0.85;

/// The effort of the first round of `prove`, which doubles from round to round; and of its last round, unless there is a
/// time limit, which makes about half a minute in all.
const FIRST_PROVE_EFFORT: u64 = 600_000;
const LAST_PROVE_EFFORT: u64 = 1_500_000_000;
/// A proof with a part of the run's work gets that share of it, or this one.
const LEAST_PROVE_SHARE: f64 = 0.01;
/// The doubling ends here, so that no count of work overflows.
const GREATEST_EFFORT: u64 = 1 << 50;
/// Past this effort, `prove` gives up a proof that cannot gain from more work.
const PATIENT_EFFORT: u64 = 20 * FIRST_PROVE_EFFORT;
/// In `prove`, the search gets so many operations for each one of the proof's: a fifth of the time until its runs
/// agree, and an eighth afterwards.
const SEARCH_PER_PROOF: u64 = 15;
const SEARCH_PER_PROOF_AFTERWARDS: u64 = 8;

fn has_narrowed(before: Bounds, after: Bounds) -> bool {
    after.upper() - after.lower() < GAP_LEFT * (before.upper() - before.lower())
}

/// In a plain run the search sets the pace, and the proof gets a small part of its work.
#[derive(Default)]
pub struct PlainEffort {
    /// The search's work when the proof last had its turn.
    work_seen: u64,
    /// Whether that turn narrowed the gap.
    has_gained: bool,
}

impl PlainEffort {
    /// The effort for the turn after `search_work` in all. `is_last` is whether the search has just ended.
    pub fn next(&mut self, search_work: u64, is_last: bool, has_rows: bool, budget: &Budget) -> u64 {
        let first = if self.work_seen == 0 { FIRST_EFFORT } else { 0 };
        let last = if is_last { LAST_EFFORT } else { 0 };
        let factor = if has_rows { CONSTRAINED_FACTOR } else { 1 };
        let share = (PIECES_WITH_FULL_EFFORT * budget.work() as f64 / DEFAULT_WORK as f64).clamp(LEAST_SHARE, 1.0);
        let earned = (search_work.max(1) - self.work_seen) / SEARCH_PER_PLAIN_PROOF;
        let earned = if self.has_gained { GAINING_FACTOR * earned } else { earned };
        self.work_seen = search_work.max(1);
        (share * (factor * (first + last)) as f64) as u64 + earned
    }

    /// Takes note of the bounds before the proof's turn, and after it.
    pub fn learn(&mut self, before: Bounds, after: Bounds) {
        self.has_gained = has_narrowed(before, after);
    }
}

/// With rows and integers, a plain run gives its time to whichever of the tree and the search is gaining.
pub struct TreeEffort {
    /// The tree's time for each unit of the search's.
    share: f64,
    /// The search's work when the tree last had its turn.
    work_seen: u64,
    /// The efforts of all turns so far.
    spent: u64,
    /// Whether the last turn gained, and whether more work could.
    has_gained: bool,
    can_gain: bool,
}

impl TreeEffort {
    pub const FIRST: Self = Self { share: 1.0, work_seen: 0, spent: 0, has_gained: true, can_gain: true };

    /// Whether the tree has had no turn yet.
    pub fn is_new(&self) -> bool {
        self.spent == 0
    }

    /// The effort for the turn after `search_work` in all. With no search between turns, each adds half to all so far.
    pub fn next(&mut self, search_work: u64) -> u64 {
        let effort = match search_work - std::mem::replace(&mut self.work_seen, search_work) {
            0 if self.is_new() => TREE_HEAD_START,
            0 => self.spent / 2,
            searched => (self.share * searched as f64 / SEARCH_PER_TREE) as u64,
        };
        let effort = effort.clamp(CONSTRAINED_FACTOR * FIRST_EFFORT, GREATEST_EFFORT);
        self.spent = self.spent.saturating_add(effort);
        effort
    }

    /// Takes note of the bounds before the search's turn, before the tree's, and after that.
    pub fn learn(&mut self, [first, between, last]: [Bounds; 3], can_gain: bool) {
        let has_first_bound = !between.lower().is_finite() && last.lower().is_finite();
        self.has_gained = last.upper() < between.upper() || has_narrowed(between, last) || has_first_bound;
        self.can_gain = can_gain;
        let factor = if self.has_gained {
            2.0
        } else if between.upper() < first.upper() {
            0.5
        } else {
            1.0
        };
        self.share = (factor * self.share).clamp(TREE_SHARES[0], TREE_SHARES[1]);
    }

    /// Whether the tree should go on after the search has ended. One that `is_sure_to_close` needs only time.
    pub fn goes_on(&self, is_sure_to_close: bool, budget: &Budget) -> bool {
        self.can_gain
            && (budget.has_deadline() || ((self.has_gained || is_sure_to_close) && self.spent < budget.interval_work()))
    }
}

/// In `prove` the proof sets the pace, and doubles its effort from round to round.
#[derive(Clone, Copy)]
pub struct ProveEffort(pub u64);

impl ProveEffort {
    pub const FIRST: Self = Self(FIRST_PROVE_EFFORT);

    /// Whether the tree of a large problem is still having its head start.
    pub fn is_head_start(self) -> bool {
        self.0 < TREE_HEAD_START
    }

    /// The work that the search may have had in all before this round's proof.
    pub fn search_work(self, has_search_ended: bool) -> u64 {
        self.0.saturating_mul(if has_search_ended { SEARCH_PER_PROOF_AFTERWARDS } else { SEARCH_PER_PROOF })
    }

    /// The effort of the next round, or `None` to give up. `is_hopeful` is whether more work could help the proof.
    pub fn next(self, is_hopeful: bool, budget: &Budget) -> Option<Self> {
        let last =
            LAST_PROVE_EFFORT as f64 * (budget.work() as f64 / DEFAULT_WORK as f64).clamp(LEAST_PROVE_SHARE, 1.0);
        let gives_up = (!is_hopeful && self.0 > PATIENT_EFFORT) || (!budget.has_deadline() && self.0 as f64 > last);
        (!gives_up).then_some(Self((2 * self.0).min(GREATEST_EFFORT)))
    }
}
