//! Encloses the global minimum between two numbers, in real arithmetic. `docs/proofs.md` says what that rests on.

mod bisect;
mod chain;
mod confine;
mod contract;
mod evidence;
mod incumbent;
mod proof;
mod prover;
mod queue;
mod separable;
#[cfg(test)]
mod tests;
mod tree;
mod unique;

pub use evidence::{Bounds, Unique};
pub use proof::Proof;
pub use prover::Prover;

/// The size by which a gap is judged: neither a large nor a cancelled constant may loosen it.
pub fn size(minimised: f64, offset: f64) -> f64 {
    minimised.abs().min((minimised + offset).abs())
}

/// The share of the size within which a plain run must close its gap.
pub const PLAIN_TOLERANCE: f64 = 1e-9;
