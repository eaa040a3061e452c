//! Encloses the global minimum between two numbers, in real arithmetic. `docs/proofs.md` says what that rests on.

mod attain;
mod bisect;
mod boxes;
mod chain;
mod confine;
mod contract;
mod convex;
mod cover;
mod evidence;
mod incumbent;
mod linear;
mod orders;
mod proof;
mod prover;
mod queue;
mod relaxed;
mod separable;
#[cfg(test)]
mod tests;
mod tree;
mod unique;
mod vertex;

pub use cover::Cover;
pub use evidence::{Attained, Bounds, Unique};
pub use incumbent::{MOST_ROUNDING, ROUNDING_WIDTHS};
pub use linear::LinearProof;
pub use orders::{Leaves, OrderTree};
pub use proof::Proof;
pub use prover::Goal;
pub use vertex::{Polyhedron, Vertex};
