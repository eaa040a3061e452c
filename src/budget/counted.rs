//! A clock for tests, on which a second passes for each interpreted operation of this thread.

use std::cell::Cell;

/// What a look at the clock counts for, so that a loop which reports no work still comes to its deadline.
const LOOK: usize = 100;

thread_local! {
    static NOW: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Runs `work` on this clock, from zero, and returns the time at its end too.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, usize) {
    NOW.set(Some(0));
    (work(), NOW.take().expect("the clock was started"))
}

pub fn advance(work: usize) {
    NOW.set(NOW.get().map(|now| now + work));
}

/// `None` outside [`timed`].
pub fn seconds() -> Option<f64> {
    advance(LOOK);
    NOW.get().map(|now| now as f64)
}
