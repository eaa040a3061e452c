//! Encloses the global minimum between two numbers, in real arithmetic. `docs/proofs.md` says what that rests on.

mod attain;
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

pub use evidence::{Attained, Bounds, Unique};
pub use incumbent::MOST_ROUNDING;
pub use proof::Proof;
