//! The limit of replica exchange between two copies as swaps become infinitely frequent (Menz, Schlichting, Tang and
//! Wu, 2018). No swap is made: each copy takes the mean of the two temperatures, weighted by the chance of holding each.

use super::chains::{Chains, Potential};
use super::dynamics::Dynamics;
use crate::ir::func::LOGISTIC;
use crate::ir::lanes::routines::apply;

/// Lanes `2k` and `2k + 1` are a pair.
pub struct InfiniteSwapping {
    ratio: f64,
    temperatures: Vec<f64>,
}

impl InfiniteSwapping {
    pub fn new(potential: &Potential, ratio: f64) -> Self {
        Self { ratio, temperatures: vec![0.0; potential.lanes] }
    }
}

impl Dynamics for InfiniteSwapping {
    fn temperatures(&mut self, chains: &Chains, potential: &Potential, tau: f64) -> Option<&[f64]> {
        let hot = self.ratio * tau;
        let values = chains.cells.row(potential.nlp.len());
        let gap = 1.0 / tau - 1.0 / hot;
        for (odds, [one, other]) in self.temperatures.as_chunks_mut().0.iter_mut().zip(values.as_chunks().0) {
            let lead = gap * (one - other);
            let lead = if lead.is_nan() { 0.0 } else { lead };
            *odds = [lead, -lead];
        }
        // From the log odds of holding the hot temperature to the chance.
        apply(potential.level, &LOGISTIC, &mut self.temperatures, None);
        self.temperatures.iter_mut().for_each(|chance| *chance = tau + *chance * (hot - tau));
        Some(&self.temperatures)
    }

    /// The lower copy of a pair is the cold one.
    fn is_cold(&self, lane: usize, values: &[f64]) -> bool {
        let first = lane - lane % 2;
        lane == first + usize::from(values[first + 1] < values[first])
    }
}
