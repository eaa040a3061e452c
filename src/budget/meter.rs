//! Counts a computation's work against its budget.

use super::{Budget, INTERVAL_COST};

/// The work that one computation has done so far, in compiled operations.
pub struct Meter<'a> {
    pub budget: &'a Budget,
    spent: u64,
}

impl<'a> Meter<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, spent: 0 }
    }

    pub fn spend(&mut self, work: u64) {
        self.spent = self.spent.saturating_add(work);
    }

    pub fn spend_on_intervals(&mut self, operations: u64) {
        self.spend(operations.saturating_mul(INTERVAL_COST));
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// Whether the budget's work or time is used up, or the run was interrupted.
    pub fn is_exhausted(&self) -> bool {
        self.spent >= self.budget.work() || self.budget.is_over()
    }
}
