//! Ensembles of chains that follow a stochastic dynamics while they cool.

mod chains;
mod ensemble;
mod exchange;
pub mod fokker_planck;
pub mod gibbs;
mod grid;
mod levy;
mod markov;
mod noise;
mod overdamped;
mod schedule;
mod state_dependent;
pub mod survey;
#[cfg(test)]
mod tests;
mod underdamped;

pub use chains::Chains;
pub use ensemble::{A_SECOND, Ensemble, Plan, step_cost};
pub use exchange::RUNGS;
pub use schedule::{Clock, Schedule};

use crate::codegen::Evaluator;
use crate::outcome::Method;
use chains::Ground;

/// One way to move a block of chains.
pub trait Dynamics: Send {
    /// One step of size `eta` at temperature `tau`.
    fn step(&mut self, chains: &mut Chains, ground: &Ground, probe: &mut Evaluator, eta: f64, tau: f64);

    /// Whether a chain is at the scheduled temperature, rather than on a hotter rung.
    fn is_cold(&self, _lane: usize) -> bool {
        true
    }
}

fn dynamics(plan: &Plan, ground: &Ground, random: crate::budget::Random) -> Box<dyn Dynamics> {
    match plan.method {
        Method::Auto | Method::Langevin => Box::new(overdamped::Overdamped),
        Method::Underdamped => Box::new(underdamped::Underdamped::new(ground, plan.schedule.eta0)),
        Method::Exchange => Box::new(exchange::Exchange::new(ground, plan.hottest, random)),
        Method::Levy => Box::new(levy::Levy::new(ground, plan.schedule.eta0, random)),
        Method::StateDependent => Box::new(state_dependent::StateDependent::new(ground)),
    }
}
