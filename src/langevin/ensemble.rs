//! Runs many blocks of chains on all threads. Each block's path depends only on the seed, never on the thread count.

use super::chains::{Chains, Counts, Potential};
use super::dynamics::Dynamics;
use super::noise::BATCH;
use super::schedule::{Clock, Schedule};
use super::trace::Trace;
use super::variant::Variant;
use crate::budget::{Budget, INTERVAL_COST, Stream, lock};
use crate::codegen::Evaluator;
use crate::error::Error;
use crate::limits;
use crate::nlp::{Found, Nlp};
use crate::outcome::Stop;
use crate::sorting::SortByValue;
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
/// Tests always read it, to use small problems.
const HEAVY_STEP: u64 = if cfg!(test) { 1 } else { STRETCH / 100 };
/// With lighter steps the clock is read after so many tamed steps, beside which a reading costs nothing.
const TAMED_BETWEEN_READINGS: u64 = 256;
/// A run of more operations than this is a long job, for which it pays to compile with more care.
const LONG_JOB: u64 = 2 * STRETCH;
/// Rough operations for one normal number, and for seeding one chain's random streams.
const NOISE_COST: u64 = 8;
const SEEDING_COST: u64 = 2000;
/// Draws of a chain's start, in search of one at which the formula has a value.
const START_TRIES: usize = 20;
/// A run looks for each chain's best point about so many times, within these limits on the steps between looks.
/// A look costs about a step.
const LOOKS: u64 = 64;
const FEWEST_STEPS_BETWEEN_LOOKS: u64 = 4;
const MOST_STEPS_BETWEEN_LOOKS: u64 = 1024;

/// Operations in one step of one chain: the gradient, and the noise for each variable.
pub fn step_cost(nlp: &Nlp) -> u64 {
    nlp.compiled.cost() + NOISE_COST * nlp.len() as u64
}

pub struct Plan<'a> {
    pub variant: Variant,
    pub schedule: Schedule,
    /// Whether the paths of some chains are kept.
    pub is_traced: bool,
    pub chains: usize,
    /// About how many steps will be taken.
    pub steps: u64,
    /// Where chains start, in turn, in the variables that are not NaN; the rest are drawn from the region.
    pub starts: &'a [Vec<f64>],
}

/// Neighbours go to different threads, so they must share no cache line.
#[repr(align(128))]
struct Block {
    chains: Chains,
    dynamics: Box<dyn Dynamics>,
    trace: Option<Trace>,
}

impl Block {
    fn record(&mut self, potential: &Potential, probe: &mut Evaluator, clock: Clock, tau: f64) {
        if let Some(trace) = &mut self.trace {
            trace.record(&mut self.chains, &mut *self.dynamics, potential, probe, clock, tau);
        }
    }

    /// Takes the steps, or stops when the budget is over.
    fn run(&mut self, stretch: &Stretch, potential: &Potential, probe: &mut Evaluator, budget: &Budget) {
        let mut until_look = stretch.until_look;
        let mut tamed_at_next_reading = self.chains.counts.tamed + 1;
        for &Tick { eta, tau, clock } in &stretch.ticks {
            if stretch.is_heavy || self.chains.counts.tamed >= tamed_at_next_reading {
                if budget.is_over() {
                    return;
                }
                tamed_at_next_reading = self.chains.counts.tamed + TAMED_BETWEEN_READINGS;
            }
            self.chains.counts.steps += self.chains.count as u64;
            self.dynamics.step(&mut self.chains, potential, probe, eta, tau);
            until_look -= 1;
            if until_look == 0 {
                self.chains.note_best(potential, probe);
                until_look = stretch.look_every;
            }
            if self.trace.as_ref().is_some_and(|trace| trace.is_due(clock.steps)) {
                self.record(potential, probe, clock, tau);
            }
        }
    }
}

/// The steps that every block takes before the threads meet again.
struct Stretch {
    ticks: Vec<Tick>,
    /// Steps to the next look for each chain's best point, and between such looks.
    until_look: u64,
    look_every: u64,
    /// Whether the clock is read at every step.
    is_heavy: bool,
}

/// One step: its size, its temperature, and the clock after it.
struct Tick {
    eta: f64,
    tau: f64,
    clock: Clock,
}

pub struct Ensemble<'a> {
    pub potential: Potential<'a>,
    pub schedule: Schedule,
    pub clock: Clock,
    /// The time at which the schedule had no temperature to give, which ends the run.
    pub broke_at: Option<f64>,
    blocks: Vec<Block>,
    /// Steps between looks for a chain's best point.
    look_every: u64,
    budget: &'a Budget,
}

fn start_of(chain: usize, plan: &Plan, potential: &Potential, budget: &Budget) -> Vec<f64> {
    let given = &plan.starts[chain % plan.starts.len()];
    let mut random = budget.random(Stream::ChainStart(chain));
    let mut draw = || -> Vec<f64> {
        let axes = given.iter().zip(&potential.nlp.region.axes);
        axes.map(|(&x, axis)| if x.is_nan() { axis.sample(None, &mut random) } else { x }).collect()
    };
    if potential.has_holes {
        for _ in 0..START_TRIES {
            let x = draw();
            if potential.nlp.tape().value::<f64>(&x).is_finite() {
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
        let potential = budget.prepare(|| {
            Potential::new(nlp, plan.chains, plan.variant.needs_value(), work > LONG_JOB, &budget.whole_run())
        })?;
        let most = limits::CHAIN_NUMBERS / (potential.kernel.footprint() + 3 * nlp.len() + BATCH);
        if plan.chains > most {
            return Err(Error::new(format!("{} chains of this problem would need too much memory", plan.chains))
                .with_help(format!("use at most {most}")));
        }
        // A start is drawn and checked by scalar code, which is about as slow as interval arithmetic.
        let block_cost = potential.lanes as u64 * (INTERVAL_COST * step_cost(nlp) + SEEDING_COST);
        let blocks_a_stretch = (STRETCH / block_cost).max(1) as usize;
        let mut blocks = Vec::new();
        for first in (0..plan.chains).step_by(potential.lanes) {
            let count = potential.lanes.min(plan.chains - first);
            let chains =
                Chains::new(&potential, first, count, budget, &|chain| start_of(chain, plan, &potential, budget));
            let dynamics = plan.variant.dynamics(&potential, &plan.schedule, budget.random(Stream::Block(first)));
            let trace = (plan.is_traced && first == 0).then(|| Trace::new(count, nlp.len()));
            blocks.push(Block { chains, dynamics, trace });
            if blocks.len().is_multiple_of(blocks_a_stretch) && budget.is_over() {
                break;
            }
        }
        let look_every = (plan.steps / LOOKS).clamp(FEWEST_STEPS_BETWEEN_LOOKS, MOST_STEPS_BETWEEN_LOOKS);
        let schedule = plan.schedule.clone();
        let clock = Clock::default();
        let mut ensemble = Self { potential, schedule, clock, broke_at: None, blocks, look_every, budget };
        ensemble.record();
        Ok(ensemble)
    }

    /// Adds this moment to the trace, if there is one.
    fn record(&mut self) {
        if let Some(first) = self.blocks.first_mut().filter(|first| first.trace.is_some()) {
            let tau = self.schedule.temperature(self.clock.time).unwrap_or(f64::NAN);
            first.record(&self.potential, &mut self.potential.nlp.compiled.evaluator(), self.clock, tau);
        }
    }

    /// Moves the clock on to the step `end` or to `time`, and returns the steps on the way.
    fn tabulate(&mut self, end: u64, time: f64) -> Vec<Tick> {
        let mut table = Vec::new();
        while self.clock.steps < end && self.clock.time < time {
            let mut clock = self.clock;
            let eta = self.schedule.tick(&mut clock);
            let Some(tau) = self.schedule.temperature(clock.time) else {
                self.broke_at = Some(clock.time);
                break;
            };
            table.push(Tick { eta, tau, clock });
            self.clock = clock;
        }
        table
    }

    /// Takes `steps` more steps, or fewer if that reaches `time`. Returns why it was cut short, if it was.
    pub fn advance(&mut self, steps: u64, time: f64) -> Option<Stop> {
        let step_cost = (self.blocks.len() * self.potential.lanes) as u64 * step_cost(self.potential.nlp);
        let work = if self.budget.has_deadline() { STRETCH } else { UNTIMED_STRETCHES * STRETCH };
        let steps_a_stretch = (work / step_cost).clamp(1, LONGEST_TABLE);
        let end = self.clock.steps.saturating_add(steps);
        while self.clock.steps < end && self.clock.time < time {
            let stretch = Stretch {
                until_look: self.look_every - self.clock.steps % self.look_every,
                look_every: self.look_every,
                is_heavy: step_cost > HEAVY_STEP,
                ticks: self.tabulate(end.min(self.clock.steps + steps_a_stretch), time),
            };
            let threads = if step_cost * stretch.ticks.len() as u64 > SHARED_WORK { self.blocks.len() } else { 1 };
            let waiting = Mutex::new(self.blocks.iter_mut());
            self.budget.on_threads(threads, || {
                let mut probe = self.potential.nlp.compiled.evaluator();
                while let Some(block) = { lock(&waiting).next() } {
                    block.run(&stretch, &self.potential, &mut probe, self.budget);
                }
            });
            self.budget.note_best(self.best_value());
            if let Some(stop) = self.budget.halt().or(self.broke_at.map(|_| Stop::Work)) {
                return Some(stop);
            }
        }
        None
    }

    fn each_block(&self) -> impl Iterator<Item = &Chains> {
        self.blocks.iter().map(|block| &block.chains)
    }

    pub fn chains(&self) -> usize {
        self.each_block().map(|chains| chains.count).sum()
    }

    pub fn best_value(&self) -> f64 {
        self.each_block().flat_map(|chains| chains.best_values(&self.potential)).copied().fold(f64::INFINITY, f64::min)
    }

    /// The best points of the `most` chains that did best.
    pub fn best_points(&mut self, most: usize) -> Vec<Found> {
        let mut probe = self.potential.nlp.compiled.evaluator();
        self.blocks.iter_mut().for_each(|block| block.chains.note_best(&self.potential, &mut probe));
        let lanes = self.each_block().flat_map(|chains| {
            chains.best_values(&self.potential).iter().enumerate().map(move |(lane, value)| (*value, chains, lane))
        });
        let mut ranked: Vec<(f64, &Chains, usize)> = lanes.filter(|&(value, ..)| value < f64::INFINITY).collect();
        ranked.sort_ascending(|entry| entry.0);
        ranked.into_iter().take(most).map(|(_, chains, lane)| chains.best(&self.potential, lane)).collect()
    }

    /// Shows `visit` the number, position and value of each chain that counts as cold.
    pub fn each_cold(&mut self, mut visit: impl FnMut(usize, &[f64], f64)) {
        let mut probe = self.potential.nlp.compiled.evaluator();
        let mut x = vec![0.0; self.potential.nlp.len()];
        for (k, Block { chains, dynamics, .. }) in self.blocks.iter_mut().enumerate() {
            chains.values(&self.potential, &mut probe);
            let values = chains.cells.row(x.len());
            for lane in (0..chains.count).filter(|&lane| dynamics.is_cold(lane, values)) {
                chains.cells.get(0, lane, &mut x);
                visit(k * self.potential.lanes + lane, &x, values[lane]);
            }
        }
    }

    pub fn counts(&self) -> Counts {
        self.each_block().map(|chains| chains.counts).fold(Counts::default(), |a, b| Counts {
            steps: a.steps + b.steps,
            tamed: a.tamed + b.tamed,
            capped: a.capped + b.capped,
            rejected: a.rejected + b.rejected,
        })
    }

    /// What there is to say of the run, once it is over.
    pub fn finish(mut self) -> Course {
        // A run that was cut short may have left the traced chains behind the clock.
        if self.blocks[0].chains.counts.steps == self.clock.steps * self.blocks[0].chains.count as u64 {
            self.record();
        }
        let trace = self.blocks[0].trace.take().map_or(Vec::new(), Trace::into_rows);
        Course { chains: self.chains(), counts: self.counts(), clock: self.clock, broke_at: self.broke_at, trace }
    }
}

/// How a run went.
pub struct Course {
    pub chains: usize,
    pub counts: Counts,
    pub clock: Clock,
    pub broke_at: Option<f64>,
    /// Rows of chain, step, time, temperature, value and variables.
    pub trace: Vec<Vec<f64>>,
}
