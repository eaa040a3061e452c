//! From a point to the local minimum below it.

mod bfgs;
pub mod convex;
mod curvature;
pub mod interior;
mod kkt;
mod lagrangian;
mod lanes;
pub mod levenberg_marquardt;
mod line_search;
mod penalties;
mod polish;
mod restore;
mod solver;
mod starts;
#[cfg(test)]
mod tests;
mod tidy;

pub use bfgs::{Bfgs, minimise_each};
pub use kkt::Stationary;
pub use line_search::{ARMIJO, BACKTRACK_LIMITS, WOLFE};
pub use penalties::Penalties;
pub use polish::polish;
pub use restore::onto_rows;
pub use solver::{COSTLY_STEP, Preference, Solver};
pub use starts::{Descent, Goal, Starts};
