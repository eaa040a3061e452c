//! Sums of squared residuals over rows of data: the structure behind a fit, and behind a formula that is `typed` as one.
//!
//! The rows are split into segments (`data`), each with a compiled `formula`, which all that follows sees through
//! `residuals`. Parameters that enter linearly are solved for (`separation`, `projection`), and `rounding` keeps a descent
//! from following its errors. The search sees the rest through an `evaluator`, on `scales` that the data suggest.
//! The structure gives it three more methods: `probes`, `stepwise` fits of `like` terms, and for differential equations
//! `spans`, which grow in time or follow the data by `nudges`.

mod arms;
mod data;
mod evaluator;
mod formula;
mod like;
mod limit;
mod linear;
mod nudges;
mod probes;
mod projection;
mod residuals;
pub mod rounding;
mod scales;
mod separation;
mod signals;
mod sizes;
mod spans;
mod stepwise;
#[cfg(test)]
pub mod tests;
mod trajectories;
pub mod typed;
mod units;
mod waves;

pub use arms::{Structure, Symmetries};
pub use data::{Data, Frame, Segment, Series, Signals, split};
pub use formula::Formulas;
pub use projection::{Projection, Trial};
pub use residuals::{FINE, ROUGH, Residuals};
pub use separation::{Separation, is_affine, joined};
