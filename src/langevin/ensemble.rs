//! Runs many blocks of chains on all threads. Each block's path depends only on the seed, never on the thread count.

use super::chains::{Chains, Ground};
use super::dynamics::Dynamics;
use super::noise::BATCH;
use super::schedule::{Clock, Schedule};
use super::{exchange, levy, overdamped, state_dependent, underdamped};
use crate::budget::{Budget, INTERVAL_COST, Random, Stream, lock};
use crate::error::Error;
use crate::limits;
use crate::nlp::{Found, Nlp};
use crate::outcome::{Method, Stop};
use std::sync::Mutex;

/// Operations of vector code in about a second of one x86-64 core.
pub const A_SECOND: f64 = 1.2e10;
/// Operations between looks at the clock, about 20 ms.
const STRETCH: u64 = 200_000_000;
/// Less work than this is not worth starting a thread for.
const SHARED_WORK: u64 = 10_000_000;
/// The most steps whose sizes and temperatures are tabulated at once.
const LONGEST_TABLE: u64 = 1 << 14;
/// Threads wait for each other after every stretch, so with no clock to watch a stretch is this many times as long.
const UNTIMED_STRETCHES: u64 = 5;
/// Taming can make a step take a hundred times its usual work, so above this the clock is read at every step.
const HEAVY_STEP: u64 = STRETCH / 100;
/// Otherwise it is read after so many tamed steps, beside which a reading costs nothing.
const TAMED_BETWEEN_READINGS: u64 = 256;
/// A run of more operations than this is a long job, for which it pays to compile with more care. Chosen by trial.
const LONG_JOB: u64 = 2 * STRETCH;
/// Rough operations for one normal number, and for seeding one chain's random streams.
const NOISE_COST: u64 = 8;
const SEEDING_COST: u64 = 2000;
/// Draws of a chain's start, in search of one at which the formula has a value.
const START_TRIES: usize = 20;
/// A run looks for each chain's best point about so many times, within these limits on the steps between looks.
/// A look costs about a step. Chosen by trial.
const LOOKS: u64 = 64;
const FEWEST_STEPS_BETWEEN_LOOKS: u64 = 4;
const MOST_STEPS_BETWEEN_LOOKS: u64 = 1024;

/// Operations in one step of one chain: the gradient, and the noise for each variable.
pub fn step_cost(nlp: &Nlp) -> u64 {
    nlp.compiled.cost() + NOISE_COST * nlp.len() as u64
}

pub struct Plan<'a> {
    pub method: Method,
    pub schedule: Schedule,
    /// For replica exchange, the top temperature as a multiple of the scheduled one.
    pub hottest: f64,
    pub chains: usize,
    /// About how many steps will be taken.
    pub steps: u64,
    /// Where chains start, in turn, in the variables that are not NaN; the rest are drawn from the region.
    pub starts: &'a [Vec<f64>],
}

pub struct Ensemble<'a> {
    pub ground: Ground<'a>,
    pub schedule: Schedule,
    pub clock: Clock,
    blocks: Vec<(Chains, Box<dyn Dynamics>)>,
    /// Steps between looks for a chain's best point.
    look_every: u64,
    budget: &'a Budget,
}

fn dynamics(plan: &Plan, ground: &Ground, random: Random) -> Box<dyn Dynamics> {
    match plan.method {
        Method::Auto | Method::Langevin => Box::new(overdamped::Overdamped),
        Method::Underdamped => Box::new(underdamped::Underdamped::new(ground, plan.schedule.eta0)),
        Method::Exchange => Box::new(exchange::Exchange::new(ground, plan.hottest, random)),
        Method::Levy => Box::new(levy::Levy::new(ground, plan.schedule.eta0, random)),
        Method::StateDependent => Box::new(state_dependent::StateDependent::new(ground)),
    }
}

fn start_of(chain: usize, plan: &Plan, ground: &Ground, budget: &Budget) -> Vec<f64> {
    let given = &plan.starts[chain % plan.starts.len()];
    let mut random = budget.random(Stream::ChainStart(chain));
    let mut draw = || -> Vec<f64> {
        let axes = given.iter().zip(&ground.nlp.region.axes);
        axes.map(|(&x, axis)| if x.is_nan() { axis.sample(None, &mut random) } else { x }).collect()
    };
    if ground.has_holes {
        for _ in 0..START_TRIES {
            let x = draw();
            if ground.nlp.tape().value::<f64>(&x).is_finite() {
                return x;
            }
        }
    }
    draw()
}

impl<'a> Ensemble<'a> {
    /// If the budget ends during a long set-up, there are fewer chains than were planned.
    pub fn new(nlp: &'a Nlp, plan: &Plan, budget: &'a Budget) -> Result<Self, Error> {
        let work = (plan.chains as u64).saturating_mul(plan.steps).saturating_mul(nlp.compiled.cost());
        let wants_value = matches!(plan.method, Method::Exchange | Method::Levy | Method::StateDependent);
        let ground = Ground::new(nlp, plan.chains, wants_value, work > LONG_JOB, budget)?;
        let most = limits::CHAIN_NUMBERS / (ground.kernel.footprint() + 3 * nlp.len() + BATCH);
        if plan.chains > most {
            return Err(Error::new(format!("{} chains of this problem would need too much memory", plan.chains))
                .with_help(format!("use at most {most}")));
        }
        // A start is drawn and checked by scalar code, which is about as slow as interval arithmetic.
        let block_cost = ground.lanes as u64 * (INTERVAL_COST * step_cost(nlp) + SEEDING_COST);
        let blocks_a_stretch = (STRETCH / block_cost).max(1) as usize;
        let mut blocks = Vec::new();
        for first in (0..plan.chains).step_by(ground.lanes) {
            let count = ground.lanes.min(plan.chains - first);
            let chains = Chains::new(&ground, first, count, budget, &|chain| start_of(chain, plan, &ground, budget));
            blocks.push((chains, dynamics(plan, &ground, budget.random(Stream::Block(first)))));
            if blocks.len().is_multiple_of(blocks_a_stretch) && budget.is_over() {
                break;
            }
        }
        let look_every = (plan.steps / LOOKS).clamp(FEWEST_STEPS_BETWEEN_LOOKS, MOST_STEPS_BETWEEN_LOOKS);
        Ok(Self { ground, schedule: plan.schedule, clock: Clock::default(), blocks, look_every, budget })
    }

    /// Takes `steps` more steps, or fewer if that reaches `time`. Returns why it was cut short, if it was.
    pub fn advance(&mut self, steps: u64, time: f64) -> Option<Stop> {
        let (ground, schedule, look_every) = (&self.ground, self.schedule, self.look_every);
        let step_cost = (self.blocks.len() * ground.lanes) as u64 * step_cost(ground.nlp);
        let stretch = if self.budget.has_deadline() { STRETCH } else { UNTIMED_STRETCHES * STRETCH };
        let steps_a_stretch = (stretch / step_cost).clamp(1, LONGEST_TABLE);
        let end = self.clock.steps.saturating_add(steps);
        while self.clock.steps < end && self.clock.time < time {
            let first = self.clock.steps;
            let mut table = Vec::new();
            while self.clock.steps < end.min(first + steps_a_stretch) && self.clock.time < time {
                table.push((schedule.tick(&mut self.clock), schedule.temperature(self.clock.time)));
            }
            let threads = if step_cost * table.len() as u64 > SHARED_WORK { self.blocks.len() } else { 1 };
            let waiting = Mutex::new(self.blocks.iter_mut());
            self.budget.on_threads(threads, || {
                let mut probe = ground.nlp.compiled.evaluator();
                while let Some((chains, dynamics)) = { lock(&waiting).next() } {
                    let mut until_look = look_every - first % look_every;
                    let mut tamed_at_next_reading = chains.tamed + 1;
                    for &(eta, tau) in &table {
                        if step_cost > HEAVY_STEP || chains.tamed >= tamed_at_next_reading {
                            if self.budget.is_over() {
                                break;
                            }
                            tamed_at_next_reading = chains.tamed + TAMED_BETWEEN_READINGS;
                        }
                        chains.steps += chains.count as u64;
                        dynamics.step(chains, ground, &mut probe, eta, tau);
                        until_look -= 1;
                        if until_look == 0 {
                            chains.note_best(ground, &mut probe);
                            until_look = look_every;
                        }
                    }
                }
            });
            self.budget.note_best(self.best_value());
            if let Some(stop) = self.budget.halt() {
                return Some(stop);
            }
        }
        None
    }

    pub fn chains(&self) -> usize {
        self.blocks.iter().map(|(chains, _)| chains.count).sum()
    }

    pub fn best_value(&self) -> f64 {
        self.blocks
            .iter()
            .flat_map(|(chains, _)| chains.best_values(&self.ground))
            .copied()
            .fold(f64::INFINITY, f64::min)
    }

    /// The best points of the `most` chains that did best.
    pub fn best_points(&mut self, most: usize) -> Vec<Found> {
        let mut probe = self.ground.nlp.compiled.evaluator();
        self.blocks.iter_mut().for_each(|(chains, _)| chains.note_best(&self.ground, &mut probe));
        let lanes = self.blocks.iter().flat_map(|(chains, _)| {
            chains.best_values(&self.ground).iter().enumerate().map(move |(lane, value)| (*value, chains, lane))
        });
        let mut ranked: Vec<(f64, &Chains, usize)> = lanes.filter(|&(value, ..)| value < f64::INFINITY).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().take(most).map(|(_, chains, lane)| chains.best(&self.ground, lane)).collect()
    }

    /// Shows `visit` the number, position and value of each chain that is at the scheduled temperature.
    pub fn each_cold(&mut self, mut visit: impl FnMut(usize, &[f64], f64)) {
        let (mut probe, mut x) = (self.ground.nlp.compiled.evaluator(), vec![0.0; self.ground.nlp.len()]);
        for (block, (chains, dynamics)) in self.blocks.iter_mut().enumerate() {
            chains.values(&self.ground, &mut probe);
            for lane in (0..chains.count).filter(|&lane| dynamics.is_cold(lane)) {
                chains.cells.get(0, lane, &mut x);
                visit(block * self.ground.lanes + lane, &x, chains.cells.row(x.len())[lane]);
            }
        }
    }

    /// The steps of all chains together: those taken, those tamed, and those undone.
    pub fn step_counts(&self) -> [u64; 3] {
        let total = |count: fn(&Chains) -> u64| self.blocks.iter().map(|(chains, _)| count(chains)).sum();
        [total(|chains| chains.steps), total(|chains| chains.tamed), total(|chains| chains.rejected)]
    }
}
