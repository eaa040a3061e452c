//! Langevin steps at a temperature that depends on the place alone, as the HJB equation gives it (Gao, Xu and Zhou, 2022).

use super::chains::{Chains, Ground};
use super::dynamics::Dynamics;
use super::hjb::Policy;
use super::overdamped;
use crate::codegen::Evaluator;
use std::sync::Arc;

pub struct Control {
    policy: Arc<Policy>,
    temperatures: Vec<f64>,
}

impl Control {
    pub fn new(ground: &Ground, policy: Arc<Policy>) -> Self {
        Self { policy, temperatures: vec![0.0; ground.lanes] }
    }
}

impl Dynamics for Control {
    fn step(&mut self, chains: &mut Chains, ground: &Ground, probe: &mut Evaluator, eta: f64, tau: f64) {
        self.temperatures(chains, ground, tau);
        overdamped::step_each(chains, ground, probe, eta, &self.temperatures);
    }

    fn temperatures(&mut self, chains: &Chains, ground: &Ground, _: f64) -> Option<&[f64]> {
        let first = chains.cells.row(0);
        let last = chains.cells.row(ground.nlp.len() - 1);
        for ((temperature, &x), &y) in self.temperatures.iter_mut().zip(first).zip(last) {
            *temperature = self.policy.temperature(&[x, y]);
        }
        Some(&self.temperatures)
    }
}
