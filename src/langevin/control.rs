//! Langevin steps at a temperature that depends on the place alone, as the HJB equation gives it (Gao, Xu and Zhou, 2022).

use super::chains::{Chains, Potential};
use super::dynamics::Dynamics;
use super::hjb::Policy;
use std::sync::Arc;

pub struct Control {
    policy: Arc<Policy>,
    temperatures: Vec<f64>,
}

impl Control {
    pub fn new(potential: &Potential, policy: Arc<Policy>) -> Self {
        Self { policy, temperatures: vec![0.0; potential.lanes] }
    }
}

impl Dynamics for Control {
    fn temperatures(&mut self, chains: &Chains, potential: &Potential, _: f64) -> Option<&[f64]> {
        let first = chains.cells.row(0);
        let last = chains.cells.row(potential.nlp.len() - 1);
        for ((temperature, &x), &y) in self.temperatures.iter_mut().zip(first).zip(last) {
            *temperature = self.policy.temperature(&[x, y]);
        }
        Some(&self.temperatures)
    }
}
