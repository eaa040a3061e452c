//! Linear programs that last while their bounds, rows and costs change, solved by the dual simplex method.
//!
//! Each row has a *slack*, which is minus its value, so that all limits are bounds on *variables*: the columns and then
//! the slacks. Nothing here is trusted: callers check the multipliers in interval arithmetic.

mod basis;
mod dual;
mod inverse;
mod lu;
mod pivot;
mod primal;
mod program;
mod ratio;
mod storage;
#[cfg(test)]
mod tests;

pub use dual::Status;
pub use program::{Column, PRIMAL_TOLERANCE, Rest, Simplex, Snapshot};
