//! The heuristic search for the lowest value of a function. It proposes points, and proves nothing.
//!
//! It sees the function through an `evaluator`. The `scheduler` shares the work among methods, each of which makes
//! independent runs. The `engine` collects their ends in one `pool`, until enough of them are in `agreement`.

pub mod agreement;
mod chain;
pub mod cma;
mod diving;
mod engine;
mod evaluator;
mod evolution;
mod formula;
mod hopping;
mod interior;
mod method;
mod moves;
pub mod orders;
mod pool;
mod run;
mod sampled;
mod scheduler;
mod stand_in;
mod tempering;
#[cfg(test)]
mod tests;

pub use engine::{Moment, Pause, Search, SearchOptions};
pub use evaluator::{Ability, Batch, Evaluator};
pub use formula::Formula;
pub use hopping::Hopping;
pub use method::{Method, RunPlan};
pub use pool::{MOST_TIES, SAME_BASIN, SAME_PLACE};
pub use run::Run;
pub use sampled::on_samples;
pub use scheduler::Arm;
pub use stand_in::StandIn;
