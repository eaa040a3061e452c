//! Plans a run of parallel tempering from the landscape: its step, its ladder, its length and its starts.

use super::terrain::{Terrain, completed};
use crate::budget::Budget;
use crate::error::Error;
use crate::langevin::gibbs::{self, Drawn};
use crate::langevin::survey::Survey;
use crate::langevin::{A_SECOND, Cooling, Plan, RUNGS, Schedule, Variant, step_cost};
use crate::nlp::Nlp;
use std::ops::RangeInclusive;

/// The step times the greatest curvature. A well's variance is too great by `1/(1 - eta L/2)`, so this errs by 2%.
const STEP: f64 = 0.04;
/// The top rung's temperature as a share of the highest barrier, which it then crosses freely.
const SHARE_OF_BARRIER: f64 = 0.7;
/// The top rung's temperature over the lowest's: its limits, and what it is for several wells with no map.
const LADDER_HEIGHTS: RangeInclusive<f64> = 2.0..=1e3;
const UNMAPPED_LADDER_HEIGHT: f64 = 8.0;
/// The chains if a step takes fewer operations than `CHEAP_STEP`, and otherwise.
const MANY_CHAINS: usize = 2048;
const FEW_CHAINS: usize = 256;
const CHEAP_STEP: f64 = 300.0;
/// A run should last so many relaxation times of the best well's softest direction, and at least so many steps.
const RELAXATION_TIMES: f64 = 300.0;
const STEPS_WANTED: f64 = 40_000.0;
/// A run may take this many times the work of its time limit, or of a second; but always has a few steps.
const WORK_ALLOWED: f64 = 2.0;
const FEWEST_STEPS: u64 = 10;

/// What the user chose. The rest is derived from the function.
pub struct Request {
    pub tau: f64,
    pub eta0: Option<f64>,
    pub chains: Option<usize>,
    pub steps: Option<u64>,
    pub seconds: Option<f64>,
    /// NaN in the variables that were not given.
    pub start: Vec<f64>,
}

fn step_size(nlp: &Nlp, terrain: &Terrain, tau: f64, budget: &Budget) -> f64 {
    let longest = Survey::of(nlp, budget).step_size(nlp, tau);
    STEP * terrain.map.as_ref().map_or(longest, |map| longest.min(1.0 / map.stiffness()))
}

fn ladder_height(terrain: &Terrain, tau: f64) -> f64 {
    match terrain.highest_barrier() {
        Some(barrier) => (SHARE_OF_BARRIER * barrier / tau).clamp(*LADDER_HEIGHTS.start(), *LADDER_HEIGHTS.end()),
        None if terrain.outcome.minima.len() > 1 => UNMAPPED_LADDER_HEIGHT,
        None => *LADDER_HEIGHTS.start(),
    }
}

/// `cost` is that of one step of all the chains.
fn length(terrain: &Terrain, eta0: f64, cost: f64, seconds: Option<f64>) -> u64 {
    let softest = terrain.outcome.minima[0].class.eigenvalues.first().map_or(f64::INFINITY, |least| least.max(0.0));
    let wanted = (RELAXATION_TIMES / (eta0 * softest)).max(STEPS_WANTED);
    let affordable = WORK_ALLOWED * A_SECOND * seconds.unwrap_or(1.0) / cost;
    (wanted.min(affordable) as u64).saturating_add(FEWEST_STEPS)
}

/// The terrain must have a minimum.
pub fn draw(nlp: &Nlp, terrain: &Terrain, request: &Request, budget: &Budget) -> Result<Drawn, Error> {
    let eta0 = request.eta0.unwrap_or_else(|| step_size(nlp, terrain, request.tau, budget));
    let cost = step_cost(nlp) as f64;
    let usual = if cost < CHEAP_STEP { MANY_CHAINS } else { FEW_CHAINS };
    let chains = request.chains.unwrap_or(usual).next_multiple_of(RUNGS);
    // Each ladder starts in one well, so that ladders which fail to mix disagree.
    let wells = terrain.outcome.minima.iter().map(|minimum| completed(&request.start, &minimum.at.x));
    let starts: Vec<Vec<f64>> = wells.flat_map(|start| vec![start; RUNGS]).collect();
    let plan = Plan {
        variant: Variant::Exchange { ratio: ladder_height(terrain, request.tau) },
        schedule: Schedule { depth: request.tau, eta0, theta: 0.0, cooling: Cooling::None },
        is_traced: false,
        chains,
        steps: request.steps.unwrap_or_else(|| length(terrain, eta0, cost * chains as f64, request.seconds)),
        starts: &starts,
    };
    gibbs::sample(nlp, &plan, budget)
}
