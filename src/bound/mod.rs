//! Encloses the global minimum between two numbers, in real arithmetic. `docs/proofs.md` says what that rests on.

mod bound;
mod chain;
mod evidence;
mod feasible;
mod incumbent;
mod part;
#[cfg(test)]
mod tests;
mod tree;
mod whole;

pub use evidence::{Bounds, Unique};
pub use part::Prover;
pub use whole::Proof;

/// The size by which a gap is judged: neither a large nor a cancelled constant may loosen it.
pub fn size(minimised: f64, offset: f64) -> f64 {
    minimised.abs().min((minimised + offset).abs())
}

/// The share of the size within which a plain run must close its gap.
pub const PLAIN_TOLERANCE: f64 = 1e-9;
