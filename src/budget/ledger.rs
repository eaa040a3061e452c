//! What each phase, method and contractor of a run spent, and what it gained.

use std::collections::BTreeMap;
use std::ops::AddAssign;

/// A part of a run that is accounted for, with the name that the statistics show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    /// A step of the whole run. Its time includes that of the methods and contractors within it.
    Phase(&'static str),
    /// A way to propose points. It gains when it improves on the best point.
    Method(&'static str),
    /// A way to narrow boxes in a proof. It gains when it discards or narrows one.
    Contractor(&'static str),
}

/// The account of one activity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub calls: u64,
    /// In compiled operations.
    pub work: u64,
    /// Summed over threads.
    pub seconds: f64,
    pub gains: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.work = self.work.saturating_add(other.work);
        self.seconds += other.seconds;
        self.gains += other.gains;
    }
}

pub type Ledger = BTreeMap<Activity, Tally>;
