//! Noise that grows with the height above a level, after Fang, Qian and Gong (1997): `tau + (f - c)+ / d`.
//!
//! The level `c` is not a constant here, but the running minimum.

use super::chains::{Chains, Ground};
use super::dynamics::Dynamics;
use super::overdamped;
use crate::codegen::Evaluator;

/// The extra heat stops growing at this multiple of the scheduled temperature, or a steep wall would fling chains out.
/// Chosen by trial.
const MOST_EXTRA: f64 = 30.0;

pub struct StateDependent {
    /// The level `c`: the lowest value that the block has seen.
    level: f64,
    temperatures: Vec<f64>,
}

impl StateDependent {
    pub fn new(ground: &Ground) -> Self {
        Self { level: f64::INFINITY, temperatures: vec![0.0; ground.lanes] }
    }
}

impl Dynamics for StateDependent {
    fn step(&mut self, chains: &mut Chains, ground: &Ground, probe: &mut Evaluator, eta: f64, tau: f64) {
        let values = chains.values(ground, probe);
        self.level = values.iter().copied().fold(self.level, f64::min);
        // A well of d variables holds d/2 temperatures of height, so dividing by d keeps the feedback stable.
        let slope = 1.0 / ground.nlp.len() as f64;
        for (temperature, value) in self.temperatures.iter_mut().zip(values) {
            *temperature = tau + (slope * (value - self.level)).min(MOST_EXTRA * tau);
        }
        overdamped::step_each(chains, ground, probe, eta, &self.temperatures);
    }
}
