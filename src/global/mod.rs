//! Finds the global minimum: anneal, polish, merge, classify, and decide whether there is a minimum at all.

pub mod auto;
mod bounded;
mod certify;
mod chain;
mod distinct;
pub mod episodes;
mod fate;
mod feasible;
mod join;
mod moves;
mod overlooked;
pub mod rescale;
pub mod scheme;
mod subject_to;
pub use distinct::{MOST_TIES, Minimum, distinct_minima};
mod walk;

use crate::outcome::{Status, Stop};

/// The most minima that are listed.
const MOST_MINIMA: usize = 10;

/// The best value and the temperature at some moment of a run.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub steps: u64,
    pub best: f64,
    pub temperature: f64,
}

pub struct Outcome {
    pub status: Status,
    /// Best first. If there is no minimum, the first is the witness.
    pub minima: Vec<Minimum>,
    pub stop: Stop,
    pub chains: usize,
    /// How many of the independent searches reached the best value.
    pub agreeing: Option<usize>,
    pub chain_steps: u64,
    pub history: Vec<Moment>,
}
