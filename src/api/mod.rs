//! The public types, their JSON and their text reports.

mod ampl;
mod constraints;
mod data;
#[cfg(test)]
mod deadlines;
mod doubt;
mod dynamics;
mod evaluate;
mod fit;
mod landscape;
mod minimize;
mod options;
mod problem;
mod prove;
pub(crate) mod record;
mod report;
mod sample;
#[cfg(test)]
mod schema;
mod solution;
mod solve;
mod stats;
mod tail;
mod terrain;
mod text;
mod theory;
mod values;

pub use ampl::Nl;
pub use constraints::Constraint;
pub use evaluate::Evaluation;
pub use fit::{Alternative, Curves, Drawing, Fit, Series};
pub use landscape::{CriticalPoint, Escape, Landscape};
pub use options::Options;
pub use problem::{Builder, Problem};
pub use prove::Proof;
pub use sample::Sample;
pub use solution::{Annealing, Control, Hessian, Minimum, Moment, Run, Seconds, Solution};
pub use solve::{Equations, Root, Roots};
pub use stats::Stat;
pub use tail::{Tail, TailPoint};
#[doc(hidden)]
pub use text::as_text;
pub use theory::{Assumption, Assumptions, Theory};
pub use values::Values;
