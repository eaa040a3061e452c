//! When the agreement of independent runs is strong evidence. `benches/` counts how often it is wrong.

/// The runs that must agree if none has missed.
pub const UNANIMOUS: usize = 4;
/// So many are enough however many missed, since on a rugged problem most runs always will.
pub const MOST_ASKED: usize = 20;
/// Runs that reach their best value less often than once in so many need the help of other methods.
const RUNS_PER_HIT: usize = 16;
/// Runs agree if their values are within this many of their tolerances.
pub const AGREEMENT_SLACK: f64 = 10.0;

/// The runs that must reach the best value if `misses` did not.
pub fn asked(misses: usize) -> usize {
    (UNANIMOUS + misses).min(MOST_ASKED)
}

/// A run that reached the best value.
#[derive(Clone)]
pub struct Hit {
    pub arm: usize,
    pub tolerance: f64,
    pub is_conclusive: bool,
}

/// Some independent runs, and those of them that reached the best value.
#[derive(Default)]
pub struct Agreement {
    pub runs: usize,
    pub hits: Vec<Hit>,
}

impl Agreement {
    /// Drops the hits that a gain in the best value leaves behind. `tolerance` is that of the new best value.
    pub fn after_gain(&mut self, gain: f64, tolerance: f64) {
        self.hits.retain(|hit| gain <= AGREEMENT_SLACK * hit.tolerance.max(tolerance));
    }

    /// Whether enough runs agree.
    pub fn is_reached(&self) -> bool {
        self.hits.len() >= asked(self.runs - self.hits.len())
    }

    /// Whether the best value is so plainly good that only these runs need agree on it.
    pub fn is_conclusive(&self) -> bool {
        self.hits.iter().any(|hit| hit.is_conclusive)
    }

    /// Whether they reach a conclusive value so often that they will soon agree on it without help.
    pub fn will_conclude(&self) -> bool {
        self.is_conclusive() && self.runs <= RUNS_PER_HIT * self.hits.len()
    }

    /// Whether so many runs agree that it does not matter how long the best value took to find.
    pub fn is_overwhelming(&self) -> bool {
        self.hits.len() >= MOST_ASKED || (self.hits.len() == self.runs && self.runs >= UNANIMOUS * UNANIMOUS)
    }

    /// Whether no run has missed, and a few more hits would reach agreement.
    pub fn looks_easy(&self) -> bool {
        self.hits.len() == self.runs && self.runs < UNANIMOUS
    }
}
