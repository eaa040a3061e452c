//! Gives up a long computation in the middle, when its budget is over.
//!
//! Copying, differentiating, rolling or interpreting a large graph can take seconds, and such passes lie many calls
//! below anything that holds a [`Budget`]. So they only report their work to [`checkpoint`], which unwinds to the
//! [`Budget::attempt`] that it is in. Outside any attempt it does nothing.

use super::Budget;
use crate::error::Error;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Making or analysing a node of a graph takes about as long as interpreting this many.
pub const NODE_WORK: usize = 16;
/// The interpreted operations between two looks at the budget: some tens of milliseconds. An attempt that is shorter
/// always succeeds, so a small problem is answered under any time limit. Tests look more often, to use small problems.
const LOOK_EVERY: usize = if cfg!(test) { 1 << 14 } else { 1 << 20 };

thread_local! {
    /// The budget of the innermost attempt.
    static BUDGET: Cell<Option<Budget>> = const { Cell::new(None) };
    static WORK_SINCE_LOOK: Cell<usize> = const { Cell::new(0) };
}

/// What an attempt unwinds with.
struct GivenUp;

/// Counts `work`, in interpreted operations. It does not return if that ends an attempt.
#[inline]
pub fn checkpoint(work: usize) {
    #[cfg(test)]
    super::counted::advance(work);
    let since_look = WORK_SINCE_LOOK.get() + work;
    WORK_SINCE_LOOK.set(since_look);
    if since_look >= LOOK_EVERY {
        look();
    }
}

#[cold]
fn look() {
    WORK_SINCE_LOOK.set(0);
    let budget = BUDGET.take();
    let is_over = budget.as_ref().is_some_and(Budget::is_over);
    BUDGET.set(budget);
    // A program that aborts at a panic cannot unwind, and has to wait.
    if is_over && cfg!(panic = "unwind") {
        resume_unwind(Box::new(GivenUp));
    }
}

/// Runs `work` with checkpoints that heed `budget`, or none.
pub(super) fn heeding<T>(budget: Option<Budget>, work: impl FnOnce() -> T) -> T {
    struct Outer(Option<Budget>, usize);
    impl Drop for Outer {
        fn drop(&mut self) {
            BUDGET.set(self.0.take());
            WORK_SINCE_LOOK.set(self.1 + WORK_SINCE_LOOK.get().min(LOOK_EVERY));
        }
    }
    let _outer = Outer(BUDGET.replace(budget), WORK_SINCE_LOOK.take());
    work()
}

impl Budget {
    /// The result of `compute`, or `None` if the budget ends first. It is an `Fn` so that it can leave nothing half
    /// changed: a `OnceLock` that it was filling stays empty.
    pub fn attempt<T>(&self, compute: impl Fn() -> T) -> Option<T> {
        match catch_unwind(AssertUnwindSafe(|| heeding(Some(self.clone()), compute))) {
            Ok(result) => Some(result),
            Err(payload) if payload.is::<GivenUp>() => None,
            Err(panic) => resume_unwind(panic),
        }
    }

    /// An attempt at something without which there is no result, and which may therefore take all of the run's time.
    pub fn prepare<T>(&self, compute: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
        self.whole_run().attempt(compute).unwrap_or_else(|| Err(Error::stopped_while("compiled")))
    }
}
