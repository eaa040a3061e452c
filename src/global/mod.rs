//! Finds the global minimum of a formula. The `driver` splits a problem, gives each piece a `task` that alternates search
//! and proof, and joins what they conclude. Each point passes the `check`, and the `diagnosis` asks whether the best is a
//! minimum at all.

pub mod annealing;
mod cases;
mod check;
mod convex;
mod diagnosis;
pub mod driver;
mod exchange;
mod fractions;
pub mod inequality;
mod kinked;
mod linear;
mod logarithmic;
mod logic;
mod minima;
mod nearest;
mod orders;
mod outcome;
mod outward;
mod overlooked;
mod pieces;
mod presolved;
mod rescale;
mod task;

pub use check::{Check, Minimum};
pub use minima::is_tie;
pub use outcome::Outcome;
pub use task::Request;
