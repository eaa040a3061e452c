//! One implicit step of a Markov chain whose jumps reach only nearby states.
//!
//! Rates of 1e5 and 1e-12 meet in one system, and an ordinary elimination would lose the small ones in its diagonal.
//! As Grassmann, Taksar and Heyman (1985) showed, the diagonal can be had by adding up the other entries instead.

use crate::codegen::simd::Width;
use crate::linalg::add_scaled;
use fearless_simd::dispatch;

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
        dispatch!(Width::chosen().level(), _ => self.eliminate(leak, mass));
        self.rates.fill(0.0);
    }

    #[inline(always)]
    fn eliminate(&mut self, leak: f64, mass: &mut [f64]) {
        let (states, reach, width) = (mass.len(), self.reach, 2 * self.reach + 1);
        let (mut leaks, mut totals) = (vec![leak; states], vec![0.0; states]);
        // Each state in turn is removed, and what jumped into it goes on as it would have gone.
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
            let passed_on = mass[k] / totals[k];
            add_scaled(&mut mass[k + 1..][..count], passed_on, onward);
        }
        // Back substitution.
        for k in (0..states).rev() {
            let inflow: f64 =
                (1..=reach.min(states - 1 - k)).map(|j| self.rates[(k + j) * width + reach - j] * mass[k + j]).sum();
            mass[k] = (mass[k] + inflow) / totals[k];
        }
    }
}
