//! What a method of annealing must provide.

use super::chains::{Chains, Ground};
use crate::codegen::Evaluator;

/// One way to move a block of chains.
pub trait Dynamics: Send {
    /// One step of size `eta` at temperature `tau`.
    fn step(&mut self, chains: &mut Chains, ground: &Ground, probe: &mut Evaluator, eta: f64, tau: f64);

    /// Each chain's temperature where it now stands, unless all are at `tau`.
    fn temperatures(&mut self, _chains: &Chains, _ground: &Ground, _tau: f64) -> Option<&[f64]> {
        None
    }

    /// Whether a chain counts in a result, rather than only helping a colder one. `values` are those of all lanes.
    fn is_cold(&self, _lane: usize, _values: &[f64]) -> bool {
        true
    }
}
