//! Draws from the Gibbs measure: unadjusted Langevin chains on ladders of temperatures, with exchanges.

use crate::budget::Budget;
use crate::error::Error;
use crate::langevin::{Ensemble, Plan, RUNGS};
use crate::nlp::Nlp;
use crate::outcome::Stop;

/// Looks at the chains, after the first third of the run has been discarded.
const LOOKS: u64 = 600;
/// The most numbers in the draws that are kept.
const MOST_KEPT: usize = 4_000_000;
const MOST_DRAWS: usize = 20_000;

/// A running mean and variance, by Welford's method.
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
    /// Of each variable, and then of the value.
    pub moments: Vec<Moments>,
    pub draws: Vec<Vec<f64>>,
    /// The variable on which the ladders agree least, with the share of its variance that lies between them.
    pub disagreement: (usize, f64),
    pub chain_steps: u64,
    pub stop: Option<Stop>,
}

pub fn sample(nlp: &Nlp, plan: &Plan, budget: &Budget) -> Result<Drawn, Error> {
    let (mut ensemble, n, ladders) = (Ensemble::new(nlp, plan, budget)?, nlp.len(), plan.chains / RUNGS);
    // Each half of each ladder's run has its own moments, so that a drift counts as disagreement too.
    let (mut moments, mut halves) = (vec![Moments::default(); n + 1], vec![Moments::default(); 2 * ladders * n]);
    let (looks, mut draws) = (LOOKS.min(plan.steps - plan.steps / 3), Vec::new());
    let keep_every = (looks as usize * ladders).div_ceil(MOST_DRAWS.min(MOST_KEPT / n)).max(1) as u64;
    let mut stop = ensemble.advance(plan.steps / 3, f64::INFINITY);
    for look in 0..looks {
        stop = stop.or_else(|| ensemble.advance((plan.steps - ensemble.clock.steps) / (looks - look), f64::INFINITY));
        ensemble.each_cold(|chain, x, value| {
            let own = &mut halves[(chain / RUNGS * 2 + usize::from(2 * look >= looks)) * n..][..n];
            own.iter_mut().zip(x).for_each(|(moments, &x)| moments.add(x));
            moments.iter_mut().zip(x.iter().chain([&value])).for_each(|(moments, &x)| moments.add(x));
            draws.extend(look.is_multiple_of(keep_every).then(|| x.to_vec()));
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
    Ok(Drawn { moments, draws, disagreement, chain_steps: ensemble.step_counts()[0], stop })
}
