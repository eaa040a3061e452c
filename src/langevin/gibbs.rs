//! Draws from the Gibbs measure: unadjusted Langevin chains on ladders of temperatures, with exchanges.

use super::ensemble::{Ensemble, Plan};
use super::exchange::RUNGS;
use crate::budget::Budget;
use crate::error::Error;
use crate::nlp::Nlp;
use crate::outcome::Stop;

/// One part in so many of a run is its burn-in, which is discarded. A convention.
const BURN_IN_PARTS: u64 = 3;
/// Looks at the chains after the burn-in, evenly spaced.
const LOOKS: u64 = 600;
/// The most numbers in the draws that are kept, which is 32 MB, and the most draws.
const MOST_KEPT: usize = 4_000_000;
const MOST_DRAWS: usize = 20_000;

/// A running mean and variance, by Welford's (1962) method.
#[derive(Clone, Copy, Default)]
pub struct Moments {
    count: f64,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, x: f64) {
        let step = x - self.mean;
        self.count += 1.0;
        self.mean += step / self.count;
        self.squares += step * (x - self.mean);
    }

    pub fn variance(&self) -> f64 {
        self.squares / self.count
    }
}

pub struct Drawn {
    /// The moments of each variable, and then of the value.
    pub moments: Vec<Moments>,
    pub draws: Vec<Vec<f64>>,
    /// The variable on which the ladders agree least, with the share of its variance that lies between them.
    pub disagreement: (usize, f64),
    pub chains: usize,
    pub chain_steps: u64,
    /// The seconds on the budget's clock when the run began.
    pub began: f64,
    pub stop: Option<Stop>,
}

pub fn sample(nlp: &Nlp, plan: &Plan, budget: &Budget) -> Result<Drawn, Error> {
    let began = budget.seconds();
    let mut ensemble = Ensemble::new(nlp, plan, budget)?;
    let n = nlp.len();
    let chains = ensemble.chains();
    let ladders = chains / RUNGS;
    let mut moments = vec![Moments::default(); n + 1];
    // Each half of each ladder's run has its own moments, so that a drift counts as disagreement too, as in the split
    // form of Gelman and Rubin's (1992) diagnostic.
    let mut halves = vec![Moments::default(); 2 * ladders * n];
    let burn_in = plan.steps / BURN_IN_PARTS;
    let looks = LOOKS.min(plan.steps - burn_in);
    let mut draws = Vec::new();
    let keep_every = (looks as usize * ladders).div_ceil(MOST_DRAWS.min(MOST_KEPT / n)).max(1) as u64;
    let mut stop = ensemble.advance(burn_in, f64::INFINITY);
    for look in 0..looks {
        stop = stop.or_else(|| ensemble.advance((plan.steps - ensemble.clock.steps) / (looks - look), f64::INFINITY));
        ensemble.each_cold(|chain, x, value| {
            let half = &mut halves[(chain / RUNGS * 2 + usize::from(2 * look >= looks)) * n..][..n];
            half.iter_mut().zip(x).for_each(|(moments, &x)| moments.add(x));
            moments.iter_mut().zip(x.iter().chain([&value])).for_each(|(moments, &x)| moments.add(x));
            if look.is_multiple_of(keep_every) {
                draws.push(x.to_vec());
            }
        });
        if stop.is_some() {
            break;
        }
    }
    let between = |i: usize| {
        let within: f64 = halves.iter().skip(i).step_by(n).map(|half| half.squares).sum();
        (i, if moments[i].squares > 0.0 { 1.0 - within / moments[i].squares } else { 0.0 })
    };
    let disagreement = (0..n).map(between).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
    Ok(Drawn { moments, draws, disagreement, chains, began, chain_steps: ensemble.counts().steps, stop })
}
