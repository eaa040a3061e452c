//! Room for the passes that recurse on the syntax tree.

/// Runs a step of a recursive pass, on a fresh piece of stack if this one is nearly full.
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, step)
}
