//! Fits a model to data with no start values, and says how well the data fix the result.
//!
//! The least-squares `problem` is searched on a sample of its rows, or by `groups` if there are many. A `criterion` turns a
//! robust loss and constraints into such problems, which `reweighting` searches in turn. `ties` chooses among equal fits,
//! with one `labelling` for all groups. `runaway` finds parameters that have no finite best value, and `statistics` and `profile` give the uncertainty.
//! `job` takes these steps in order.

mod covariance;
mod criterion;
mod groups;
mod job;
mod labelling;
mod likelihood;
mod prediction;
mod problem;
mod profile;
mod reweighting;
mod runaway;
mod statistics;
mod symmetry;
mod ties;

pub use crate::least_squares::{Data, Formulas, Frame, Segment, Series, Signals, split};
pub use job::{Fitted, Job, run};
pub use likelihood::{likelihood_intervals, standard_errors};
pub use prediction::Predictor;
pub use statistics::{Uncertainty, quantile};
