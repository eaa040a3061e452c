//! Linear inequalities that every feasible point meets, and the lower bounds that follow from them.
//!
//! `lift` gives each nonlinear term a column of its own, which leaves the objective and the rows linear. `support` bounds
//! a term by a plane. `dual` adds up one plane for each term, which closes a convex problem. `program` lets a linear
//! program choose among many.

mod confine;
mod curve;
mod dual;
mod form;
mod lift;
mod lifted;
mod program;
mod propagate;
mod shape;
mod squares;
mod support;
#[cfg(test)]
mod tests;

pub use dual::dual_bound;
pub use form::Side;
pub use lift::liftings;
pub use lifted::{Lifted, Purpose};
pub use program::{Effort, Program, Relaxation, WarmStart};
