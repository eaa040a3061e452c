//! From a point to the local minimum below it.

mod bfgs;
mod curvature;
mod kkt;
mod lagrangian;
mod polish;
mod solver;

pub use bfgs::{Bfgs, Descent, Goal, Starts, minimise_each};
pub use kkt::Stationary;
pub use lagrangian::AugmentedLagrangian as Lagrangian;
pub use polish::polish;
pub use solver::Solver;
