//! The work, time and gains of each part of a run.

use super::record::record;
use crate::budget::{Activity, Budget};

pub(super) const READ: Activity = Activity::Phase("read");
pub(super) const COMPILE: Activity = Activity::Phase("compile");

record! {
    /// What one phase, method or contractor spent and gained. The names may change between releases.
    Stat {
        /// `phase`, `method` or `contractor`. A phase's time includes that of the methods and contractors within it.
        kind: String => &str,
        /// Which phase, method or contractor it is.
        name: String => &str,
        /// How often it was called.
        calls: u64 => u64,
        /// The counted work, in compiled operations; 0 if it counts none.
        work: u64 => u64,
        /// The time, summed over threads.
        #[serde(default, skip_serializing_if = "super::record::is_forgotten")]
        seconds: f64 => f64,
        /// How often it improved on the best point or on a bound; for a contractor, the boxes that it narrowed or discarded.
        gains: u64 => u64,
    }
}

/// The statistics of a run so far, if they were asked for.
pub(super) fn stats(budget: &Budget) -> Vec<Stat> {
    let mut stats = Vec::new();
    for (activity, tally) in budget.ledger() {
        let (kind, name) = match activity {
            Activity::Phase(name) => ("phase", name),
            Activity::Method(name) => ("method", name),
            Activity::Contractor(name) => ("contractor", name),
        };
        stats.push(Stat {
            kind: kind.into(),
            name: name.into(),
            calls: tally.calls,
            work: tally.work,
            seconds: tally.seconds,
            gains: tally.gains,
        });
    }
    stats
}

impl Stat {
    /// The table that ends a report. It is empty if no statistics were asked for.
    pub(crate) fn table(stats: &[Self]) -> String {
        let mut table = String::new();
        if !stats.is_empty() {
            table += &format!("\n{:<36}{:>10}{:>10}{:>11}{:>10}\n", "Statistics", "calls", "work", "ms", "gains");
        }
        for Self { kind, name, calls, work, seconds, gains } in stats {
            let time = if seconds.is_nan() { "-".into() } else { format!("{:.2}", seconds * 1e3) };
            table += &format!("  {kind:<12}{name:<22}{calls:>10}{work:>10.2e}{time:>11}{gains:>10}\n");
        }
        table
    }
}
