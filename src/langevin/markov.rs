//! Linear systems of a Markov chain whose jumps reach only nearby states.
//!
//! Rates of 1e5 and 1e-12 meet in one system, and an ordinary elimination would lose the small ones in its diagonal.
//! As Grassmann, Taksar and Heyman (1985) showed, the diagonal can be had by adding up the other entries instead.

use crate::ir::lanes::simd::{Width, dispatch};
use crate::linalg::{add_scaled, dot};

/// Shares below this are dropped: their products would be subnormal, which is slow, and no tail is that small.
const NEGLIGIBLE_SHARE: f64 = 1e-100;

/// The chain's rates, as a banded matrix.
pub struct Jumps {
    reach: usize,
    /// For each state, its rates to those from `reach` before it to `reach` after.
    rates: Vec<f64>,
}

impl Jumps {
    pub fn new(states: usize, reach: usize) -> Self {
        Self { reach, rates: vec![0.0; states * (2 * reach + 1)] }
    }

    pub fn set(&mut self, from: usize, to: usize, rate: f64) {
        self.rates[from * 2 * self.reach + self.reach + to] = rate;
    }

    /// Turns `mass` into the `p` for which `leak * p + outflow(p) - inflow(p) = mass`, and clears the rates.
    pub fn solve(&mut self, leak: f64, mass: &mut [f64]) {
        dispatch!(Width::chosen_level(), _ => {
            let totals = self.eliminate(leak, mass.len());
            for k in 0..mass.len() {
                let passed_on = mass[k] / totals[k];
                let onward = self.onward(k, mass.len());
                add_scaled(&mut mass[k + 1..][..onward.len()], passed_on, onward);
            }
            for k in (0..mass.len()).rev() {
                let inflow: f64 = self.inward(k, mass.len()).map(|(from, rate)| rate * mass[from]).sum();
                mass[k] = (mass[k] + inflow) / totals[k];
            }
        });
        self.rates.fill(0.0);
    }

    /// Solves the transposed system: turns each state's cost for a unit of time into all that a chain from there can
    /// expect to pay, and clears the rates.
    pub fn discounted_totals(&mut self, discount: f64, costs: &mut [f64]) {
        let totals = dispatch!(Width::chosen_level(), _ => self.eliminate(discount, costs.len()));
        for k in 0..costs.len() {
            let passed_back = costs[k] / totals[k];
            self.inward(k, costs.len()).for_each(|(from, rate)| costs[from] += rate * passed_back);
        }
        for k in (0..costs.len()).rev() {
            let onward = self.onward(k, costs.len());
            costs[k] = (costs[k] + dot(onward, &costs[k + 1..][..onward.len()])) / totals[k];
        }
        self.rates.fill(0.0);
    }

    /// The rates from a state to those after it.
    #[inline(always)]
    fn onward(&self, k: usize, states: usize) -> &[f64] {
        &self.rates[k * (2 * self.reach + 1) + self.reach + 1..][..self.reach.min(states - 1 - k)]
    }

    /// The states after one, each with its rate back to it.
    #[inline(always)]
    fn inward(&self, k: usize, states: usize) -> impl Iterator<Item = (usize, f64)> {
        (k + 1..states).take(self.reach).map(move |from| (from, self.rates[from * 2 * self.reach + self.reach + k]))
    }

    /// Removes each state in turn, so that what jumped into it goes on as it would have gone. Returns the rate at which
    /// each was then left.
    #[inline(always)]
    fn eliminate(&mut self, leak: f64, states: usize) -> Vec<f64> {
        let reach = self.reach;
        let width = 2 * self.reach + 1;
        let mut leaks = vec![leak; states];
        let mut totals = vec![0.0; states];
        for k in 0..states {
            let count = reach.min(states - 1 - k);
            let (done, later) = self.rates.split_at_mut((k + 1) * width);
            let onward = &done[k * width + reach + 1..][..count];
            totals[k] = leaks[k] + onward.iter().sum::<f64>();
            for (j, row) in later.chunks_exact_mut(width).take(count).enumerate() {
                let share = row[reach - 1 - j] / totals[k];
                if share > NEGLIGIBLE_SHARE {
                    add_scaled(&mut row[reach - j..][..count], share, onward);
                    leaks[k + 1 + j] += share * leaks[k];
                }
            }
        }
        totals
    }
}
