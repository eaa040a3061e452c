//! What a method of annealing must provide.

use super::chains::{Chains, Potential};
use super::overdamped;
use crate::codegen::Evaluator;

/// One way to move a block of chains.
pub trait Dynamics: Send {
    /// One step of size `eta` at temperature `tau`. By default it is the overdamped one, at [`Self::temperatures`].
    fn step(&mut self, chains: &mut Chains, potential: &Potential, probe: &mut Evaluator, eta: f64, tau: f64) {
        match self.temperatures(chains, potential, tau) {
            Some(temperatures) => overdamped::step_each(chains, potential, probe, eta, temperatures),
            None => overdamped::step_all(chains, potential, probe, eta, tau),
        }
    }

    /// Each chain's temperature where it now stands, unless all are at `tau`.
    fn temperatures(&mut self, _chains: &Chains, _ground: &Potential, _tau: f64) -> Option<&[f64]> {
        None
    }

    /// Whether a chain counts in a result, rather than only helping a colder one. `values` are those of all lanes.
    fn is_cold(&self, _lane: usize, _values: &[f64]) -> bool {
        true
    }
}

/// The scheme of Tang and Zhou, which the other dynamics vary.
pub struct Overdamped;

impl Dynamics for Overdamped {}
