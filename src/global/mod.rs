//! Finds the global minimum. `driver` is the way in: it splits a problem, gives each piece a `task` that alternates
//! `search` and proof, and joins what they conclude.

pub mod annealing;
mod chain;
mod diagnosis;
pub mod driver;
mod hopping;
mod moves;
mod outcome;
mod outward;
mod overlooked;
mod pool;
mod rescale;
mod search;
mod surface;
mod task;

pub use hopping::Surface;
pub use outcome::Outcome;
pub use pool::Minimum;
pub use search::{Brief, Limits, Moment, Search};
pub use task::Request;
