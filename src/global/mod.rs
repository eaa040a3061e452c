//! Finds the global minimum. `driver` is the way in: it splits a problem, gives each piece a `task` that alternates
//! `search` and proof, and joins what they conclude.

pub mod agreement;
pub mod annealing;
mod chain;
mod check;
mod diagnosis;
mod diving;
pub mod driver;
mod evolution;
mod hopping;
mod logarithmic;
mod moves;
mod nearest;
mod outcome;
mod outward;
mod overlooked;
mod pool;
mod presolved;
mod rescale;
mod restarts;
mod run;
mod scheduler;
mod search;
mod surface;
mod task;
mod tempering;

pub use outcome::Outcome;
pub use pool::Minimum;
pub use pool::is_tie;
pub use run::Surface;
pub use search::{Brief, Limits, Moment, Search};
pub use task::Request;
