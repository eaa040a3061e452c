//! A problem, with no text: variables, a formula to minimise or maximise, and rows that must stay within limits.

mod builder;
mod choice;
pub mod convex;
mod disjunctive;
pub mod kinked;
mod logarithm;
pub mod logic;
mod monotone;
mod nonlinear_program;
mod ordered_sets;
mod presolve;
mod propagate;
pub mod regression;
mod semi_infinite;
mod sequencing;
mod smooth;
mod transform;
mod variable;

pub use builder::{Array, Builder};
pub use disjunctive::{Case, Disjunctive};
pub use logarithm::Logarithmic;
pub use nonlinear_program::{FEASIBLE, Model, Row, check_row_count};
pub use ordered_sets::OrderedSet;
pub use presolve::Presolved;
pub use propagate::{Propagator, Worklist, has_shrunk};
pub use semi_infinite::SemiInfinite;
pub use sequencing::{Sequencing, Support};
pub use smooth::Smoothed;
pub use transform::Piece;
pub use variable::{Bound, Variable, groups, label};
