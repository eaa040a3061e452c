//! The public types, their JSON and their text reports.

mod ampl;
mod black_box;
mod builder;
mod columns;
mod constraints;
#[cfg(test)]
mod deadlines;
mod digits;
mod doubt;
mod dynamics;
mod evaluate;
pub(crate) mod fit;
mod landscape;
mod likelihood;
mod minimize;
mod options;
mod problem;
mod prove;
mod record;
mod refine;
mod report;
mod sample;
#[cfg(test)]
mod schema;
mod solution;
mod solve;
mod stats;
mod tail;
mod terrain;
pub(crate) mod text;
mod theory;
mod times;
mod values;

pub use ampl::Nl;
pub use black_box::BlackBox;
pub use builder::Builder;
pub use constraints::Constraint;
pub use digits::{ClosedForms, Digits};
pub use evaluate::Evaluation;
pub use fit::{Alternative, Curves, Fit};
pub use landscape::{CriticalPoint, Escape, Landscape};
pub use options::Options;
pub use problem::Problem;
pub use prove::Proof;
#[cfg(feature = "cli")]
pub(crate) use record::Timed;
pub use sample::Sample;
pub use solution::{Annealing, Control, Hessian, Minimum, Moment, Run, Seconds, Solution};
pub use solve::{Root, Roots};
pub use stats::Stat;
pub use tail::{Tail, TailPoint};
pub use theory::{Assumption, Assumptions, Theory};
pub use values::Values;
