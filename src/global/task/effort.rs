//! The policy of effort: how much work a task's proof gets beside its search. It decides nothing else.
//!
//! Efforts are in interval operations, of which about 60 million take a second.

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
/// The effort for a proof that no point is feasible, when none was found.
pub const INFEASIBILITY_EFFORT: u64 = 8_000_000;

/// The effort of the first round of `prove`, which doubles from round to round; and of its last round, unless there is a
/// time limit, which makes about half a minute in all.
const FIRST_PROVE_EFFORT: u64 = 600_000;
const LAST_PROVE_EFFORT: u64 = 1_500_000_000;
/// The doubling ends here, so that no count of work overflows.
const GREATEST_EFFORT: u64 = 1 << 50;
/// Past this effort, `prove` gives up a proof that cannot gain from more work.
const PATIENT_EFFORT: u64 = 20 * FIRST_PROVE_EFFORT;
/// In `prove`, the search gets so many operations for each one of the proof's: a third of the time until its runs
/// agree, and an eighth afterwards.
const SEARCH_PER_PROOF: u64 = 30;
const SEARCH_PER_PROOF_AFTERWARDS: u64 = 8;

/// In a plain run the search sets the pace, and the proof gets a small part of its work.
#[derive(Default)]
pub struct PlainEffort {
    /// The search's work when the proof last had its turn.
    work_seen: u64,
}

impl PlainEffort {
    /// The effort for the turn after `search_work` in all. `is_last` is whether the search has just ended.
    pub fn next(&mut self, search_work: u64, is_last: bool, has_rows: bool, budget: &Budget) -> u64 {
        let first = if self.work_seen == 0 { FIRST_EFFORT } else { 0 };
        let last = if is_last { LAST_EFFORT } else { 0 };
        let factor = if has_rows { CONSTRAINED_FACTOR } else { 1 };
        let share = (PIECES_WITH_FULL_EFFORT * budget.work() as f64 / DEFAULT_WORK as f64).clamp(LEAST_SHARE, 1.0);
        let earned = (search_work.max(1) - self.work_seen) / SEARCH_PER_PLAIN_PROOF;
        self.work_seen = search_work.max(1);
        (share * (factor * (first + last)) as f64) as u64 + earned
    }
}

/// In `prove` the proof sets the pace, and doubles its effort from round to round.
#[derive(Clone, Copy)]
pub struct ProveEffort(pub u64);

impl ProveEffort {
    pub const FIRST: Self = Self(FIRST_PROVE_EFFORT);

    /// The work that the search may have had in all before this round's proof.
    pub fn search_work(self, has_search_ended: bool) -> u64 {
        self.0.saturating_mul(if has_search_ended { SEARCH_PER_PROOF_AFTERWARDS } else { SEARCH_PER_PROOF })
    }

    /// The effort of the next round, or `None` to give up. `is_hopeful` is whether more work could help the proof.
    pub fn next(self, is_hopeful: bool, budget: &Budget) -> Option<Self> {
        let gives_up =
            (!is_hopeful && self.0 > PATIENT_EFFORT) || (!budget.has_deadline() && self.0 > LAST_PROVE_EFFORT);
        (!gives_up).then_some(Self((2 * self.0).min(GREATEST_EFFORT)))
    }
}
