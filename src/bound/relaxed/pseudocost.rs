//! How much splitting on each column has raised the bound, for each unit of what was wrong (Bénichou and others 1971).

use super::candidates::Candidate;
use crate::sorting::SortByValue;

/// With fewer trials of a column, its halves are solved before it is chosen (Achterberg, Koch and Martin 2005).
const RELIABLE: f64 = 2.0;
/// No column's cost is taken to be below this share of the mean, so that none is passed over for good.
const LEAST_SHARE: f64 = 0.02;

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: f64,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.count += 1.0;
    }

    fn get(self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }
}

/// Mean gains for each unit of distance. Spatial and fractional splits are kept apart, since their distances differ in
/// kind.
#[derive(Clone)]
pub struct Pseudocosts {
    /// Indexed by column, by whether the split is fractional, and by half.
    by_column: Vec<[[Mean; 2]; 2]>,
    /// The means over all columns, indexed by whether the split is fractional.
    overall: [Mean; 2],
}

/// The logarithm of the product of a split's gains. A gain below `least` counts as that much.
pub fn score(gains: [f64; 2], least: f64) -> f64 {
    gains[0].max(least).ln() + gains[1].max(least).ln()
}

impl Pseudocosts {
    pub fn new(columns: usize) -> Self {
        Self { by_column: vec![Default::default(); columns], overall: Default::default() }
    }

    /// Notes how much one half of a split raised the bound.
    pub fn learn(&mut self, candidate: &Candidate, half: usize, gain: f64) {
        let kind = usize::from(candidate.is_fractional);
        let cost = gain / candidate.distances[half];
        let cost = if cost.is_finite() { cost } else { self.overall[kind].get().unwrap_or(0.0) };
        self.by_column[candidate.column][kind][half].add(cost);
        self.overall[kind].add(cost);
    }

    pub fn is_reliable(&self, candidate: &Candidate) -> bool {
        self.by_column[candidate.column][usize::from(candidate.is_fractional)].iter().all(|mean| mean.count >= RELIABLE)
    }

    /// The candidates in the order of the scores that are expected of them, highest first.
    pub fn ranked(&self, candidates: &[Candidate]) -> Vec<Candidate> {
        let with_score = |candidate: &Candidate| (score(self.expected_gains(candidate), f64::MIN_POSITIVE), *candidate);
        let mut scored: Vec<(f64, Candidate)> = candidates.iter().map(with_score).collect();
        scored.sort_descending(|entry| entry.0);
        scored.into_iter().map(|(_, candidate)| candidate).collect()
    }

    pub fn expected_gains(&self, candidate: &Candidate) -> [f64; 2] {
        let kind = usize::from(candidate.is_fractional);
        let mean = self.overall[kind].get().filter(|&mean| mean > 0.0).unwrap_or(1.0);
        let cost =
            |half: usize| self.by_column[candidate.column][kind][half].get().unwrap_or(mean).max(LEAST_SHARE * mean);
        [0, 1].map(|half| cost(half) * candidate.distances[half])
    }
}
