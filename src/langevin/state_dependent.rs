//! Noise that grows with the height above a level `c`: the temperature is `tau + (f - c)+ / d`.
//!
//! With a fixed level this is Fang, Qian and Gong's (1997) process. With the running minimum it is Choi's (2020) variant.

use super::chains::{Chains, Potential};
use super::dynamics::Dynamics;
use super::overdamped;
use crate::codegen::Evaluator;

/// The extra heat stops growing at this many temperatures, or a steep wall would fling chains out.
const MOST_EXTRA: f64 = 30.0;

pub struct StateDependent {
    level: Option<f64>,
    /// The lowest value that the block has seen.
    lowest: f64,
    /// With a fixed level the extra heat must not depend on time, so this temperature sets its cap.
    depth: f64,
    temperatures: Vec<f64>,
}

impl StateDependent {
    pub fn new(potential: &Potential, level: Option<f64>, depth: f64) -> Self {
        Self { level, lowest: f64::INFINITY, depth, temperatures: vec![0.0; potential.lanes] }
    }

    fn cap(&self, tau: f64) -> f64 {
        MOST_EXTRA * if self.level.is_some() { self.depth } else { tau }
    }
}

impl Dynamics for StateDependent {
    fn step(&mut self, chains: &mut Chains, potential: &Potential, probe: &mut Evaluator, eta: f64, tau: f64) {
        self.temperatures(chains, potential, tau);
        let hottest = tau + self.cap(tau);
        chains.counts.capped +=
            self.temperatures[..chains.count].iter().filter(|&&heat| heat >= hottest).count() as u64;
        overdamped::step_each(chains, potential, probe, eta, &self.temperatures);
    }

    fn temperatures(&mut self, chains: &Chains, potential: &Potential, tau: f64) -> Option<&[f64]> {
        let values = chains.cells.row(potential.nlp.len());
        self.lowest = values.iter().copied().fold(self.lowest, f64::min);
        let level = self.level.unwrap_or(self.lowest);
        let cap = self.cap(tau);
        // A well of d variables holds d/2 temperatures of height, so dividing by d keeps the feedback stable.
        let slope = 1.0 / potential.nlp.len() as f64;
        for (temperature, value) in self.temperatures.iter_mut().zip(values) {
            *temperature = tau + (slope * (value - level)).min(cap).max(0.0);
        }
        Some(&self.temperatures)
    }
}
