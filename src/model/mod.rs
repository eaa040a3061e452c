//! A problem, with no text: variables, a formula to minimise or maximise, and rows that must stay within limits.

mod builder;
mod choice;
pub mod convex;
pub mod kinked;
mod logarithm;
mod nonlinear_program;
mod ordered_sets;
mod presolve;
mod propagate;
pub mod regression;
mod smooth;
mod transform;
mod variable;

pub use builder::{Array, Builder};
pub use logarithm::Logarithmic;
pub use nonlinear_program::{FEASIBLE, Model, Row, check_row_count};
pub use ordered_sets::OrderedSet;
pub use presolve::Presolved;
pub use propagate::{Propagator, Worklist, has_shrunk};
pub use smooth::Smoothed;
pub use transform::Piece;
pub use variable::{Bound, Variable, groups, label};
