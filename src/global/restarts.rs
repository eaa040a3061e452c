//! One run of interior-point descents: from fresh starts, and then from jumps off the best minimum, which is monotonic
//! basin hopping. A descent may take a microsecond or a second, so the run's length is counted in work.
//!
//! The constants here were chosen by trial.

use super::moves::Moves;
use super::pool::Pool;
use super::run::{Run, Surface, Terms};
use crate::budget::Random;
use crate::interval::Interval;
use crate::local::interior::{Aim, End, Solves};
use crate::nlp::region::{Region, normal};
use rand::RngExt;
use std::ops::Range;

const POOL: usize = 12;
/// The operations without a gain after which a first run ends. Later ones wait up to so many times as long.
const PATIENCE: u64 = 60_000_000;
const LONGEST_WAIT: u64 = 16;
/// A run whose descents have all reached one value has less, and in few variables it ends after so many anyway.
const UNANIMOUS_SHARE: u64 = 4;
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

pub fn patience(number: usize) -> u64 {
    PATIENCE * (1 + number as u64 / 2).min(LONGEST_WAIT)
}

pub fn first_barrier(random: &mut Random) -> f64 {
    10f64.powf(random.random_range(BARRIER_DECADES))
}

/// A start for a run's descent of this number. The first, and half of the others, have all variables at one level, with
/// a little noise: a large model is best behaved there.
pub fn fresh_start(region: &Region, descent: usize, random: &mut Random) -> Vec<f64> {
    let mut x = region.near_point(random);
    match random.random_range(0..8) {
        0 if descent >= FRESH_STARTS => region.any_point(&mut x, random),
        1..4 if descent > 0 => {}
        _ => {
            let noise = 10f64.powf(random.random_range(NOISE_DECADES));
            let level = random.random::<f64>();
            for (x, axis) in x.iter_mut().zip(&region.axes) {
                let width = axis.landmarks.iter().map(|mark| mark.width).fold(axis.unit, f64::min);
                let centre =
                    if axis.boxed { axis.range.lo + level * axis.range.width() } else { axis.centre() + level * width };
                *x = axis.fold(centre + noise * width * normal(random));
            }
        }
    }
    x
}

/// What a run of the interior-point method has found, and the work that it took.
pub struct Ends {
    pub pool: Pool,
    /// Values closer than this to the best are the same.
    pub tolerance: f64,
    pub work_to_best: u64,
}

impl Ends {
    pub fn new() -> Self {
        Self { pool: Pool::new(POOL), tolerance: 0.0, work_to_best: 0 }
    }

    /// Returns whether the end is better than all before.
    pub fn add(&mut self, surface: &dyn Surface, End { at, error, has_converged, .. }: &End, work: u64) -> bool {
        let tolerance = surface.precision() * at.value.abs() + if *has_converged { *error } else { 0.0 };
        let is_gain = at.value < self.pool.best_value() - tolerance.max(self.tolerance);
        if is_gain {
            (self.tolerance, self.work_to_best) = (tolerance, work);
        }
        self.pool.add(surface.region(), &at.x, at.value, self.tolerance);
        is_gain
    }

    pub fn into_run(self, surface: &dyn Surface, work: u64) -> Run {
        let steps = work / surface.cost() + 1;
        let steps_to_best = self.work_to_best / surface.cost();
        Run {
            pool: self.pool,
            steps,
            steps_to_best,
            tolerance: self.tolerance,
            temperature: 0.0,
            proposals: Vec::new(),
        }
    }
}

pub fn run(surface: &dyn Surface, mut solves: Solves, number: usize, terms: &Terms, mut random: Random) -> Run {
    let region = surface.region();
    let sides: Vec<Interval> = region.axes.iter().map(|axis| axis.range).collect();
    let mut ends = Ends::new();
    let mut moves = Moves::new(region, surface.groups());
    let most_work = terms.most_steps.saturating_mul(surface.cost());
    let mut given = terms.filled_start(region, &mut random);
    let mut idle = 0;
    let mut is_unanimous = true;
    for descent in 0.. {
        let before = solves.work();
        let best = ends.pool.best_value();
        let mut aim = Aim::exact(first_barrier(&mut random));
        let mut choice = None;
        let mut start = given.take().unwrap_or_else(|| fresh_start(region, descent, &mut random));
        if let Some(from) =
            ends.pool.best().filter(|_| descent >= FRESH_STARTS && !is_unanimous && random.random_bool(JUMPS))
        {
            let jump = *choice.insert(moves.choose_long(&mut random));
            moves.make(jump, &from.x, ends.pool.points(), &mut start, &mut random);
            aim.cutoff = best;
            aim.barrier *= JUMP_BARRIER_SHARE;
        }
        let end = solves.solve(&start, &sides, aim, terms.budget);
        let is_gain = end.as_ref().is_some_and(|end| ends.add(surface, end, solves.work()));
        is_unanimous &=
            end.is_some_and(|end| descent == 0 || (end.at.value - best).abs() <= ends.tolerance + end.error);
        idle = if is_gain { 0 } else { idle + 1 };
        choice.inspect(|&choice| {
            moves.credit(choice, f64::from(is_gain), ((solves.work() - before) / surface.cost()) as usize)
        });

        let waited = if is_unanimous { UNANIMOUS_SHARE * solves.work() } else { solves.work() - ends.work_to_best };
        let has_waited =
            waited >= patience(number) || idle > DESCENTS_PER_VARIABLE * (region.len() + 2) * (1 + number / 2);
        if has_waited || solves.work() >= most_work || ends.pool.best_value() <= terms.target || terms.budget.is_over()
        {
            break;
        }
    }
    ends.into_run(surface, solves.work())
}
