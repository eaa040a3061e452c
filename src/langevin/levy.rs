//! Isotropic alpha-stable noise, after Pavlyukevich (2007), with heavier tails for chains that are high up.
//!
//! Such noise is Gaussian noise whose variance is itself a positive stable number, so a step is the overdamped one
//! at a random temperature. That number is drawn by Kanter's (1975) formula. Its scale goes as the root of the scheduled
//! temperature, so Pavlyukevich's `t^-p` is a schedule of `t^-2p`.

use super::chains::{Chains, Potential};
use super::dynamics::Dynamics;
use super::overdamped;
use crate::budget::Random;
use crate::codegen::Evaluator;
use crate::ir::func::{EXP, LN, SIN};
use crate::ir::lanes::routines::apply;
use rand::RngExt;
use rand_distr::Open01;
use std::f64::consts::PI;

/// The stability index above the level, and below it; 2 would be Gaussian.
const ALPHAS: [f64; 2] = [1.2, 1.8];

pub struct Levy {
    alphas: [f64; 2],
    /// The time over which the noise spreads as far as Gaussian noise would.
    time_unit: f64,
    level: Option<f64>,
    /// The lowest value that the block has seen. With no level given, the level is `d tau` above it.
    lowest: f64,
    /// Four rows of lanes, for the logarithms in Kanter's formula.
    logs: Vec<f64>,
    /// Half of each lane's stability index, which is that of its variance.
    halves: Vec<f64>,
    temperatures: Vec<f64>,
    random: Random,
}

impl Levy {
    pub fn new(
        potential: &Potential,
        alphas: Option<[f64; 2]>,
        level: Option<f64>,
        time_unit: f64,
        random: Random,
    ) -> Self {
        let row = vec![0.0; potential.lanes];
        Self {
            alphas: alphas.unwrap_or(ALPHAS),
            time_unit,
            level,
            lowest: f64::INFINITY,
            logs: row.repeat(4),
            halves: row.clone(),
            temperatures: row,
            random,
        }
    }
}

impl Dynamics for Levy {
    fn step(&mut self, chains: &mut Chains, potential: &Potential, probe: &mut Evaluator, eta: f64, tau: f64) {
        let values = chains.values(potential, probe);
        let lanes = potential.lanes;
        self.lowest = values.iter().copied().fold(self.lowest, f64::min);
        let level = self.level.unwrap_or(self.lowest + tau * potential.nlp.len() as f64);
        for lane in 0..lanes {
            let a = 0.5 * self.alphas[usize::from(values[lane] <= level)];
            let angle = PI * self.random.sample::<f64, _>(Open01);
            let row = [a * angle, (1.0 - a) * angle, angle, self.random.sample(Open01)];
            row.into_iter().enumerate().for_each(|(k, number)| self.logs[k * lanes + lane] = number);
            self.halves[lane] = a;
        }
        // Kanter: with u uniform on (0, pi) and w exponential, sin(a u) (sin((1 - a) u)/w)^(1/a - 1) / sin(u)^(1/a).
        let (sines, waits) = self.logs.split_at_mut(3 * lanes);
        apply(potential.level, &SIN, sines, None);
        apply(potential.level, &LN, waits, None);
        waits.iter_mut().for_each(|wait| *wait = -*wait);
        apply(potential.level, &LN, &mut self.logs, None);
        let log_tau = tau.ln();
        let log_step = (eta / self.time_unit).ln();
        for (lane, &a) in self.halves.iter().enumerate() {
            let log = |row: usize| self.logs[row * lanes + lane];
            self.temperatures[lane] = log_tau + log(0) + (1.0 / a - 1.0) * (log(1) - log(3) + log_step) - log(2) / a;
        }
        apply(potential.level, &EXP, &mut self.temperatures, None);
        overdamped::step_each(chains, potential, probe, eta, &self.temperatures);
    }
}
