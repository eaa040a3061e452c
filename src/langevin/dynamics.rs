//! What a method of annealing must provide.

use super::chains::{Chains, Ground};
use crate::codegen::Evaluator;

/// One way to move a block of chains.
pub trait Dynamics: Send {
    /// One step of size `eta` at temperature `tau`.
    fn step(&mut self, chains: &mut Chains, ground: &Ground, probe: &mut Evaluator, eta: f64, tau: f64);

    /// Whether a chain is at the scheduled temperature, rather than on a hotter rung.
    fn is_cold(&self, _lane: usize) -> bool {
        true
    }
}
