//! Ensembles of chains that follow a stochastic dynamics while they cool.
//!
//! A `schedule` gives the step and the temperature. An `ensemble` runs blocks of `chains`, one chain to a vector lane,
//! each block under one `Dynamics`: `overdamped` is the paper's, and the others vary it. A new method implements that
//! trait and is named in `variant`. `fokker_planck` gives the law of the continuous process with no chains at all.

mod chains;
mod control;
mod dynamics;
mod ensemble;
mod exchange;
pub mod fokker_planck;
pub mod gibbs;
mod grid;
pub mod hjb;
mod infinite_swapping;
mod levy;
mod markov;
mod noise;
mod overdamped;
mod schedule;
mod state_dependent;
pub mod survey;
#[cfg(test)]
mod tests;
mod trace;
mod underdamped;
mod variant;

pub use ensemble::{A_SECOND, Course, Ensemble, Plan, step_cost};
pub use exchange::RUNGS;
pub use schedule::{Cooling, Schedule};
pub use variant::Variant;
