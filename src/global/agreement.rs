//! When the agreement of independent runs is strong evidence. The figures were chosen by trial.

/// Runs that must agree when all do.
pub const UNANIMOUS: usize = 4;
/// So many are enough however many missed, since on a rugged problem most runs always will.
pub const MOST_ASKED: usize = 20;

/// The runs that must reach the best value if `misses` did not.
pub fn asked(misses: usize) -> usize {
    (UNANIMOUS + misses).min(MOST_ASKED)
}
