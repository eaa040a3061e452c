//! Minimises a function that is known only point by point: a black box, or a compiled `template` with this call's data.
//!
//! Every evaluation goes through one `caller`, which counts them and keeps the best. A `descent` picks its method by
//! what the `task` offers. The global `search` shares the calls among descents, hops, surveys and CMA-ES. Nothing here
//! proves anything.

mod caller;
mod curvature;
mod descent;
mod differences;
mod evolution;
mod gauss_newton;
mod interpolation;
mod local;
mod quadratic;
mod quasi_newton;
mod search;
mod sqp;
mod survey;
mod task;
mod template;
#[cfg(test)]
mod tests;
mod trust_region;

pub use local::minimise_locally;
pub use search::minimise_globally;
pub use task::{End, Function, Outcome, Point, Task};
pub use template::{Bound, Template};
