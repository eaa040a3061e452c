//! Isotropic alpha-stable noise, after Pavlyukevich (2007), with heavier tails for chains that are high up.
//!
//! Such noise is Gaussian noise whose variance is itself a positive stable number, so a step is the overdamped one
//! at a random temperature. That number is drawn by Kanter's (1975) formula. The cooling is the common logarithmic
//! one, where Pavlyukevich's is polynomial.

use super::chains::{Chains, Ground};
use super::dynamics::Dynamics;
use super::overdamped;
use crate::budget::Random;
use crate::codegen::Evaluator;
use crate::codegen::routines::apply;
use crate::ir::func::{EXP, LN, SIN};
use rand::RngExt;
use rand_distr::Open01;
use std::f64::consts::PI;

/// The stability index near the lowest value seen, and elsewhere; 2 would be Gaussian. Chosen by trial.
const ALPHAS: (f64, f64) = (1.8, 1.2);

pub struct Levy {
    pub(super) alphas: (f64, f64),
    /// The time over which the noise spreads as far as Gaussian noise would.
    time_unit: f64,
    /// The lowest value that the block has seen.
    level: f64,
    /// Four rows of lanes, for the logarithms in Kanter's formula.
    logs: Vec<f64>,
    /// Half of each lane's stability index, which is that of its variance.
    halves: Vec<f64>,
    temperatures: Vec<f64>,
    random: Random,
}

impl Levy {
    pub fn new(ground: &Ground, time_unit: f64, random: Random) -> Self {
        let row = vec![0.0; ground.lanes];
        Self {
            alphas: ALPHAS,
            time_unit,
            level: f64::INFINITY,
            logs: row.repeat(4),
            halves: row.clone(),
            temperatures: row,
            random,
        }
    }
}

impl Dynamics for Levy {
    fn step(&mut self, chains: &mut Chains, ground: &Ground, probe: &mut Evaluator, eta: f64, tau: f64) {
        let (values, lanes) = (chains.values(ground, probe), ground.lanes);
        self.level = values.iter().copied().fold(self.level, f64::min);
        for lane in 0..lanes {
            let is_low = values[lane] <= self.level + tau * ground.nlp.len() as f64;
            let a = 0.5 * if is_low { self.alphas.0 } else { self.alphas.1 };
            let angle = PI * self.random.sample::<f64, _>(Open01);
            let row = [a * angle, (1.0 - a) * angle, angle, self.random.sample(Open01)];
            row.into_iter().enumerate().for_each(|(k, number)| self.logs[k * lanes + lane] = number);
            self.halves[lane] = a;
        }
        // Kanter: with u uniform on (0, pi) and w exponential, sin(a u) (sin((1 - a) u)/w)^(1/a - 1) / sin(u)^(1/a).
        let (sines, waits) = self.logs.split_at_mut(3 * lanes);
        apply(ground.level, &SIN, sines, None);
        apply(ground.level, &LN, waits, None);
        waits.iter_mut().for_each(|wait| *wait = -*wait);
        apply(ground.level, &LN, &mut self.logs, None);
        let (log_tau, log_step) = (tau.ln(), (eta / self.time_unit).ln());
        for (lane, &a) in self.halves.iter().enumerate() {
            let log = |row: usize| self.logs[row * lanes + lane];
            self.temperatures[lane] = log_tau + log(0) + (1.0 / a - 1.0) * (log(1) - log(3) + log_step) - log(2) / a;
        }
        apply(ground.level, &EXP, &mut self.temperatures, None);
        overdamped::step_each(chains, ground, probe, eta, &self.temperatures);
    }
}
