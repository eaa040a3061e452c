//! Replica exchange, or parallel tempering (Geyer, 1991; Hukushima and Nemoto, 1996): each run of eight chains is a
//! geometric ladder of temperatures, and neighbours swap rungs by Metropolis' rule.

use super::chains::{Chains, Potential};
use super::dynamics::Dynamics;
use super::overdamped;
use crate::budget::Random;
use crate::codegen::Evaluator;
use rand::RngExt;
use rand_distr::Exp1;

/// The rungs of a ladder. Their number divides the lanes of every block, so that no ladder spans two.
pub const RUNGS: usize = 8;
const STEPS_BETWEEN_SWAPS: u64 = 8;

pub struct Exchange {
    /// Each rung's temperature as a multiple of the lowest.
    ladder: [f64; RUNGS],
    /// For each ladder in turn, the lane on each rung.
    holders: Vec<usize>,
    temperatures: Vec<f64>,
    steps: u64,
    random: Random,
}

impl Exchange {
    pub fn new(potential: &Potential, hottest: f64, random: Random) -> Self {
        let ladder = std::array::from_fn(|rung| hottest.powf(rung as f64 / (RUNGS - 1) as f64));
        Self {
            ladder,
            holders: (0..potential.lanes).collect(),
            temperatures: vec![0.0; potential.lanes],
            steps: 0,
            random,
        }
    }
}

impl Dynamics for Exchange {
    fn step(&mut self, chains: &mut Chains, potential: &Potential, probe: &mut Evaluator, eta: f64, tau: f64) {
        self.temperatures(chains, potential, tau);
        overdamped::step_each(chains, potential, probe, eta, &self.temperatures);
        self.steps += 1;
        if !self.steps.is_multiple_of(STEPS_BETWEEN_SWAPS) {
            return;
        }
        // Even and odd pairs take turns, so that a chain can keep climbing or falling.
        let values = chains.values(potential, probe);
        let parity = (self.steps / STEPS_BETWEEN_SWAPS % 2) as usize;
        for place in (parity..self.holders.len()).step_by(2).filter(|place| place % RUNGS != RUNGS - 1) {
            let cold = self.holders[place];
            let hot = self.holders[place + 1];
            let gain = (1.0 / self.temperatures[cold] - 1.0 / self.temperatures[hot]) * (values[cold] - values[hot]);
            // Accepts with the probability `min(1, exp(gain))`.
            if gain > -self.random.sample::<f64, _>(Exp1) {
                self.holders.swap(place, place + 1);
            }
        }
    }

    fn temperatures(&mut self, _: &Chains, _: &Potential, tau: f64) -> Option<&[f64]> {
        for (place, &lane) in self.holders.iter().enumerate() {
            self.temperatures[lane] = tau * self.ladder[place % RUNGS];
        }
        Some(&self.temperatures)
    }

    fn is_cold(&self, lane: usize, _: &[f64]) -> bool {
        self.holders[lane - lane % RUNGS] == lane
    }
}
