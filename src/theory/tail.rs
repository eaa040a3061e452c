//! Measures the tail, the chance of being far above the minimum: over chains, or from the Fokker-Planck equation.

use super::terrain::{Terrain, completed};
use crate::budget::Budget;
use crate::error::Error;
use crate::langevin::fokker_planck::{self, Question};
use crate::langevin::{A_SECOND, Course, Ensemble, Plan, Schedule, Variant, step_cost};
use crate::nlp::{Found, Nlp};
use crate::outcome::Stop;

/// With so many chains, a share has a standard error of at most 0.008.
pub const CHAINS: usize = 4096;
/// The work of a run whose times were not given: as long as someone at a terminal will wait.
const DEFAULT_WORK: f64 = 3.0 * A_SECOND;
/// Default times for chains begin at this share of the first step, and span at most so many decades.
const FIRST_TIME: f64 = 0.1;
const DECADES_OF_CHAINS: i32 = 14;
/// Default times for the continuous process, which costs the same for each decade, go from 1 to this power of ten.
const LAST_DECADE: i32 = 12;
/// Tells the ensemble that the run is long. It ends at a time, not after a number of steps.
const MANY_STEPS: u64 = 1 << 20;
/// Two grids are compared relative to the tail, but not to less than this.
const NEGLIGIBLE_TAIL: f64 = 1e-9;

/// Where the process starts: in the deepest trap, or else at the minimum, in the variables that are not given.
pub fn start(terrain: &Terrain, best: &Found, given: &[f64]) -> Vec<f64> {
    completed(given, &terrain.deepest_trap().unwrap_or(best).x)
}

pub fn times_of_continuous_process() -> Vec<f64> {
    (0..=LAST_DECADE).map(|decade| 10f64.powi(decade)).collect()
}

/// One and three times each power of ten, as far as is affordable, and at least one.
pub fn times_of_chains(nlp: &Nlp, schedule: &Schedule, chains: usize) -> Vec<f64> {
    let cost = chains as f64 * step_cost(nlp) as f64;
    let first = (FIRST_TIME * schedule.eta0).log10().ceil() as i32;
    let mut times = Vec::new();
    for decade in first..first.saturating_add(DECADES_OF_CHAINS) {
        for digit in [1, 3] {
            // Parsing gives the double that prints as the round number, which a power of ten may not.
            let time = format!("{digit}e{decade}").parse().unwrap_or(1.0);
            if !times.is_empty() && !(schedule.steps_to(time) * cost < DEFAULT_WORK) {
                return times;
            }
            times.push(time);
        }
    }
    times
}

pub struct Continuous {
    /// The tail at as many of the times as were reached.
    pub probabilities: Vec<f64>,
    /// The greatest relative difference from the tail on a coarser grid.
    pub grid_error: f64,
}

/// `None` if no grid could hold the process.
pub fn of_continuous_process(question: &Question, budget: &Budget) -> Option<Continuous> {
    let pairs = fokker_planck::tail(question, budget)?;
    if !pairs.iter().all(|(fine, _)| fine.is_finite()) {
        return None;
    }
    let errors = pairs.iter().map(|(fine, coarse)| (fine - coarse).abs() / fine.max(NEGLIGIBLE_TAIL));
    Some(Continuous {
        probabilities: pairs.iter().map(|(fine, _)| fine.clamp(0.0, 1.0)).collect(),
        grid_error: errors.fold(0.0, f64::max),
    })
}

pub struct Counted {
    /// The share of the cold chains above the level and its binomial standard error, at each time that was reached.
    pub shares: Vec<(f64, f64)>,
    pub course: Course,
    /// The seconds on the budget's clock when the chains were ready to run.
    pub began: f64,
    pub stop: Option<Stop>,
}

pub fn of_chains(
    question: &Question,
    variant: &Variant,
    chains: usize,
    is_traced: bool,
    budget: &Budget,
) -> Result<Counted, Error> {
    let &Question { nlp, schedule, start, level, times, .. } = question;
    let starts = [start.to_vec()];
    let chains = chains.next_multiple_of(variant.copies());
    let plan = Plan {
        variant: variant.clone(),
        schedule: schedule.clone(),
        is_traced,
        chains,
        steps: MANY_STEPS,
        starts: &starts,
    };
    let mut ensemble = Ensemble::new(nlp, &plan, budget)?;
    let cold = (ensemble.chains() / variant.copies()) as f64;
    let began = budget.seconds();
    let mut shares = Vec::new();
    let mut stop = None;
    for &time in times {
        stop = ensemble.advance(u64::MAX, time);
        if stop.is_some() {
            break;
        }
        let mut above = 0;
        ensemble.each_cold(|_, _, value| above += usize::from(!(value <= level)));
        let share = above as f64 / cold;
        shares.push((share, (share * (1.0 - share) / cold).sqrt()));
    }
    Ok(Counted { shares, course: ensemble.finish(), began, stop })
}
