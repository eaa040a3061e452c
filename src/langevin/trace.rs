//! The paths of the first few chains, thinned to a fixed size however long the run is.

use super::chains::{Chains, Potential};
use super::dynamics::Dynamics;
use super::noise::GROUP;
use super::schedule::Clock;
use crate::codegen::Evaluator;
use crate::sorting::SortByValue;

/// The moments that are kept beside the first, unless they would take more than so many numbers, which is 32 MB.
const MOST_MOMENTS: usize = 1000;
const MOST_NUMBERS: usize = 4_000_000;

pub struct Trace {
    /// The chains that are traced. Every block has this many lanes or more.
    chains: usize,
    most_moments: usize,
    /// Steps between moments. It doubles whenever there are too many.
    every: u64,
    /// Each moment's step, and its rows.
    moments: Vec<(u64, Vec<Vec<f64>>)>,
}

impl Trace {
    pub fn new(chains: usize, variables: usize) -> Self {
        let chains = chains.min(GROUP);
        let most_moments = (MOST_NUMBERS / (chains * variables.max(1))).clamp(2, MOST_MOMENTS);
        Self { chains, most_moments, every: 1, moments: Vec::new() }
    }

    pub fn is_due(&self, step: u64) -> bool {
        step.is_multiple_of(self.every)
    }

    /// Adds a row for each chain: its number, the step, the time, its temperature, the value and the variables.
    pub fn record(
        &mut self,
        chains: &mut Chains,
        dynamics: &mut dyn Dynamics,
        potential: &Potential,
        probe: &mut Evaluator,
        clock: Clock,
        tau: f64,
    ) {
        if self.moments.last().is_some_and(|&(step, _)| step == clock.steps) {
            return;
        }
        chains.values(potential, probe);
        let n = potential.nlp.len();
        let temperatures = dynamics.temperatures(chains, potential, tau);
        let row = |lane: usize| {
            let temperature = temperatures.map_or(tau, |each| each[lane]);
            let head = [lane as f64, clock.steps as f64, clock.time, temperature, chains.cells.row(n)[lane]];
            head.into_iter().chain((0..n).map(|i| chains.cells.row(i)[lane])).collect()
        };
        if self.moments.len() > self.most_moments {
            self.every *= 2;
            self.moments.retain(|&(step, _)| step.is_multiple_of(self.every));
        }
        self.moments.push((clock.steps, (0..self.chains).map(row).collect()));
    }

    /// The rows that were kept, chain by chain.
    pub fn into_rows(self) -> Vec<Vec<f64>> {
        let last = self.moments.last().map(|&(step, _)| step);
        let kept = self.moments.into_iter().filter(|&(step, _)| step.is_multiple_of(self.every) || Some(step) == last);
        let mut rows: Vec<Vec<f64>> = kept.flat_map(|(_, rows)| rows).collect();
        rows.sort_ascending(|row| row[0]);
        rows
    }
}
