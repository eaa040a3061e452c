//! Interior-point descents: from fresh starts, and then from jumps off the best minimum, which is monotonic basin hopping.
//! A descent may take a microsecond or a second, so a run's length is counted in work.

use super::evaluator::Evaluator;
use super::hopping::Hopping;
use super::method::{Method, RunPlan};
use super::moves::Moves;
use super::run::Run;
use crate::budget::Random;
use crate::interval::Interval;
use crate::local::Solver;
use crate::local::interior::{Aim, End};
use crate::nlp::region::{Region, normal};
use rand::RngExt;
use std::ops::Range;
use std::sync::Arc;

/// The minima that a run remembers.
const POOL: usize = 12;
/// The operations without a gain after which a first run ends. Later ones wait up to `LONGEST_WAIT` times as long.
const PATIENCE: u64 = 60_000_000;
const LONGEST_WAIT: u64 = 16;
/// A run whose descents have all reached one value has one part in so many of that patience.
const UNANIMOUS_SHARE: u64 = 4;
/// In few variables, a first run also ends after so many descents for each without a gain.
const DESCENTS_PER_VARIABLE: usize = 6;
/// The descents from fresh starts before any jump.
const FRESH_STARTS: usize = 3;
/// The share of later descents that begin with a jump, and the share of the usual barrier that they get.
const JUMPS: f64 = 0.7;
const JUMP_BARRIER_SHARE: f64 = 0.1;
/// The decades of the noise in a level start, in widths.
const NOISE_DECADES: Range<f64> = -2.0..0.0;
/// The decades of the first barrier parameter. A strong barrier leads to the middle of the region, whatever the start.
const BARRIER_DECADES: Range<f64> = -4.0..-1.0;

/// The barrier parameters for the plain start: Wächter and Biegler's, and if that finds no point, one that holds the
/// variables off their bounds for longer.
const PLAIN_BARRIERS: [f64; 2] = [0.1, 10.0];

/// The operations without a gain after which the run of this number ends.
pub fn patience(number: usize) -> u64 {
    PATIENCE * (1 + number as u64 / 2).min(LONGEST_WAIT)
}

pub fn first_barrier(random: &mut Random) -> f64 {
    10f64.powf(random.random_range(BARRIER_DECADES))
}

/// The user's start, with what it leaves open as near to zero as it can be. Models are written for local solvers, which
/// begin there, and noise in a thousand states would only lead a trajectory astray.
fn plain_start(region: &Region, given: Option<&[f64]>) -> Vec<f64> {
    let given = |i: usize| given.map(|x| x[i]).filter(|x| !x.is_nan());
    let mut x: Vec<f64> = (0..region.len()).map(|i| given(i).unwrap_or(0.0)).collect();
    region.clamp(&mut x);
    x
}

/// A start for a run's descent of this number. The first, and half of the others, are level starts.
pub fn fresh_start(region: &Region, descent: usize, random: &mut Random) -> Vec<f64> {
    let mut x = region.near_point(random);
    match random.random_range(0..8) {
        0 if descent >= FRESH_STARTS => region.any_point(&mut x, random),
        1..4 if descent > 0 => {}
        _ => x = level_start(region, random),
    }
    x
}

/// All variables at one level of their ranges, with a little noise. A large model is best behaved there.
fn level_start(region: &Region, random: &mut Random) -> Vec<f64> {
    let noise = 10f64.powf(random.random_range(NOISE_DECADES));
    let level = random.random::<f64>();
    let mut x = Vec::with_capacity(region.len());
    for axis in &region.axes {
        let width = axis.landmarks.iter().map(|mark| mark.width).fold(axis.unit, f64::min);
        let centre =
            if axis.boxed { axis.range.lo + level * axis.range.width() } else { axis.centre() + level * width };
        x.push(axis.fold(centre + noise * width * normal(random)));
    }
    x
}

/// A run of interior-point descents that is under way.
pub struct Descents<'a> {
    evaluator: &'a dyn Evaluator,
    pub run: Run,
    /// The operations that had been spent when the best was found.
    pub work_to_best: u64,
}

impl<'a> Descents<'a> {
    pub fn new(evaluator: &'a dyn Evaluator) -> Self {
        Self { evaluator, run: Run::new(POOL), work_to_best: 0 }
    }

    /// Takes the end of a descent, after `work` in all. Returns whether it is better than all before.
    pub fn add(&mut self, end: &End, work: u64) -> bool {
        let value = end.at.value;
        let tolerance = self.evaluator.precision() * value.abs() + if end.has_converged { end.error } else { 0.0 };
        let is_gain = value < self.run.pool.best_value() - tolerance.max(self.run.tolerance);
        if is_gain {
            self.run.tolerance = tolerance;
            self.work_to_best = work;
        }
        self.run.pool.add(self.evaluator.region(), &end.at.x, value, self.run.tolerance);
        is_gain
    }

    pub fn into_run(self, work: u64) -> Run {
        let cost = self.evaluator.step_cost();
        Run { steps: work / cost + 1, steps_to_best: self.work_to_best / cost, ..self.run }
    }
}

pub struct InteriorPoint {
    pub solver: Arc<Solver>,
}

impl Method for InteriorPoint {
    fn name(&self) -> &'static str {
        "interior point"
    }

    fn expected_steps(&self, evaluator: &dyn Evaluator) -> u64 {
        patience(0) / evaluator.step_cost()
    }

    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, mut random: Random) -> Run {
        // Only compiling the method shows whether the problem is too dense for it.
        let Some(mut solves) = self.solver.interior() else { return Hopping::default().run(evaluator, plan, random) };
        let region = evaluator.region();
        let sides: Vec<Interval> = region.axes.iter().map(|axis| axis.range).collect();
        let most_idle = DESCENTS_PER_VARIABLE * (region.len() + 2) * (1 + plan.number / 2);
        let mut descents = Descents::new(evaluator);
        let mut moves = Moves::new(evaluator);
        let has_plain_start = plan.start.is_some() || (plan.number == 0 && self.solver.is_large());
        let plain_barrier = |descent: usize, best: f64| {
            PLAIN_BARRIERS.get(descent).filter(|_| has_plain_start && best == f64::INFINITY)
        };
        let mut idle = 0;
        let mut is_unanimous = true;
        for descent in 0.. {
            let work_before = solves.work();
            let pool = &descents.run.pool;
            let best = pool.best_value();
            let mut aim = Aim::exact(first_barrier(&mut random));
            let mut start = fresh_start(region, descent, &mut random);
            let mut jump = None;
            if let Some(&barrier) = plain_barrier(descent, best) {
                start = plain_start(region, plan.start);
                aim.barrier = barrier;
            } else if let Some(from) = pool.best()
                && descent >= FRESH_STARTS
                && !is_unanimous
                && random.random_bool(JUMPS)
            {
                let choice = moves.choose_long(&mut random);
                moves.make(choice, &from.x, pool.points(), &mut start, &mut random);
                aim.cutoff = best;
                aim.barrier *= JUMP_BARRIER_SHARE;
                jump = Some(choice);
            }

            let end = solves.solve(&start, &sides, aim, plan.budget);
            let work = solves.work();
            let is_gain = end.as_ref().is_some_and(|end| descents.add(end, work));
            let reaches_best = |end: End| (end.at.value - best).abs() <= descents.run.tolerance + end.error;
            is_unanimous &= end.is_some_and(|end| descent == 0 || reaches_best(end));
            idle = if is_gain { 0 } else { idle + 1 };
            if let Some(choice) = jump {
                moves.credit(choice, f64::from(is_gain), ((work - work_before) / evaluator.step_cost()) as usize);
            }

            let waited = if is_unanimous { UNANIMOUS_SHARE * work } else { work - descents.work_to_best };
            let best = descents.run.pool.best_value();
            let has_waited =
                (waited >= patience(plan.number) || idle > most_idle) && plain_barrier(descent + 1, best).is_none();
            if has_waited || plan.is_over(work / evaluator.step_cost(), best) {
                break;
            }
        }
        descents.into_run(solves.work())
    }
}
