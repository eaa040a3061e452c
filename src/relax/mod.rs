//! Linear inequalities that every feasible point meets, and the lower bounds that follow from them.
//!
//! `lift` gives each nonlinear term a column of its own, which leaves the objective and the rows linear. `support` bounds
//! a term by a plane. `dual` adds up one plane for each term, which closes a convex problem. `program` lets a linear
//! program choose among many, and among the `cuts` that integers allow. `checked` says what that proves.

mod checked;
mod confine;
mod curve;
mod cuts;
mod domain;
mod dual;
mod form;
mod lift;
mod lifted;
mod planes;
mod presolve;
mod probing;
mod program;
mod propagate;
mod relaxation;
mod shape;
mod squares;
mod support;
#[cfg(test)]
mod tests;

pub use checked::Bound;
pub use cuts::Pool;
pub use domain::Domain;
pub use dual::dual_bound;
pub use form::{Form, Side};
pub use lift::liftings;
pub use lifted::Lifted;
pub use program::{Effort, Program, WarmStart};
pub use relaxation::Relaxation;
