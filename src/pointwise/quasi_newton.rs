//! Descends within the bounds by limited-memory BFGS, with steps projected onto them (Nocedal 1980; Bertsekas 1982).
//!
//! All vectors but the points are in units. The line search brackets a weak Wolfe step.

use super::caller::{Bottom, Caller};
use super::differences::{Differences, slopes};
use super::task::{End, Point};
use crate::linalg::sparse::largest;
use crate::linalg::{add_scaled, dot};
use crate::local::{ARMIJO, BACKTRACK_LIMITS, WOLFE};
use std::collections::VecDeque;

/// The pairs of a step and a change of gradient that are remembered.
const MEMORY: usize = 20;
const STEPS: usize = 2000;
const STEPS_PER_VARIABLE: usize = 100;
const EXPANSION: f64 = 3.0;
const MOST_TRIALS: usize = 30;
/// A predicted gain of this share of the value, or a step of this many units, is lost in rounding.
const LEAST_GAIN: f64 = 1e-15;
const LEAST_STEP: f64 = 1e-13;
/// At a smooth minimum the gradient is below this share of the value, plus the next of the first gradient.
const FLAT: f64 = 1e-4;
const FLATTENED: f64 = 1e-7;

struct Iterate {
    at: Point,
    gradient: Vec<f64>,
}

struct Walk<'a> {
    caller: &'a Caller<'a>,
    units: &'a [f64],
    differences: Differences,
    pairs: VecDeque<[Vec<f64>; 2]>,
}

impl Walk<'_> {
    fn iterate(&self, at: Point) -> Result<Iterate, End> {
        let slopes = slopes(self.caller, &at, self.units, self.differences)?;
        Ok(Iterate { gradient: slopes.iter().zip(self.units).map(|(slope, unit)| slope * unit).collect(), at })
    }

    /// 1 for each variable that can move downhill, and otherwise 0.
    fn freedom(&self, Iterate { at, gradient }: &Iterate) -> Vec<f64> {
        let mut is_free = vec![0.0; gradient.len()];
        for &k in &self.caller.continuous {
            let (lower, upper) = self.caller.task.limits(k);
            is_free[k] = f64::from(if gradient[k] > 0.0 { at.x[k] > lower } else { at.x[k] < upper });
        }
        is_free
    }

    /// The two-loop recursion on the free variables. Without any curvature, the step has the length `reach`.
    fn direction(&self, downhill: &[f64], is_free: &[f64], reach: f64) -> Vec<f64> {
        let masked =
            |a: &[f64], b: &[f64]| a.iter().zip(b).zip(is_free).map(|((a, b), free)| a * b * free).sum::<f64>();
        let mut direction = downhill.to_vec();
        let mut scale = None;
        let mut used = Vec::with_capacity(self.pairs.len());
        for [step, change] in self.pairs.iter().rev() {
            let curvature = masked(step, change);
            if curvature > 0.0 {
                scale.get_or_insert_with(|| curvature / masked(change, change));
                let weight = masked(step, &direction) / curvature;
                add_scaled(&mut direction, -weight, change);
                used.push((step, change, curvature, weight));
            }
        }
        let scale = scale.unwrap_or_else(|| reach / largest(downhill));
        direction.iter_mut().for_each(|entry| *entry *= scale);
        for (step, change, curvature, weight) in used.into_iter().rev() {
            let excess = weight - masked(change, &direction) / curvature;
            add_scaled(&mut direction, excess, step);
        }
        direction.iter_mut().zip(is_free).for_each(|(entry, free)| *entry *= free);
        direction
    }

    fn step_between(&self, from: &[f64], to: &[f64]) -> Vec<f64> {
        to.iter().zip(from).zip(self.units).map(|((to, from), unit)| (to - from) / unit).collect()
    }

    fn line_search(&self, from: &Iterate, direction: &[f64]) -> Result<Option<Iterate>, End> {
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        let mut lowest: Option<Iterate> = None;
        for _ in 0..MOST_TRIALS {
            let moved = |k: usize| self.caller.task.nearest(k, from.at.x[k] + length * direction[k] * self.units[k]);
            let x: Vec<f64> = (0..direction.len()).map(moved).collect();
            if x == lowest.as_ref().unwrap_or(from).at.x {
                break;
            }
            let step = self.step_between(&from.at.x, &x);
            let predicted = dot(&from.gradient, &step);
            let at = self.caller.at(x)?;
            let rise = at.value - from.at.value;
            if rise < ARMIJO * predicted.min(0.0) && lowest.as_ref().is_none_or(|lowest| at.beats(&lowest.at)) {
                let next = lowest.insert(self.iterate(at)?);
                if dot(&next.gradient, &step) >= WOLFE * predicted {
                    break;
                }
                short = length;
                length = if long.is_finite() { 0.5 * (short + long) } else { EXPANSION * length };
            } else if predicted.abs() <= LEAST_GAIN * from.at.value.abs() {
                break;
            } else {
                long = length;
                let by_parabola = 0.5 * predicted / (predicted - rise);
                let share = if by_parabola.is_nan() {
                    BACKTRACK_LIMITS.0
                } else {
                    by_parabola.clamp(BACKTRACK_LIMITS.0, BACKTRACK_LIMITS.1)
                };
                length = if short > 0.0 { 0.5 * (short + long) } else { share * length };
            }
        }
        Ok(lowest)
    }
}

/// The first step is `reach` units long.
pub fn descend(caller: &Caller, from: &Point, units: &[f64], reach: f64) -> Result<Bottom, End> {
    let mut walk = Walk { caller, units, differences: Differences::Forward, pairs: VecDeque::new() };
    let mut here = walk.iterate(from.clone())?;
    let first_slope = largest(&here.gradient);
    for _ in 0..STEPS + STEPS_PER_VARIABLE * units.len() {
        let is_free = walk.freedom(&here);
        let downhill: Vec<f64> = here.gradient.iter().zip(&is_free).map(|(slope, free)| -slope * free).collect();
        let is_flat = largest(&downhill) <= FLAT * here.at.value.abs() + FLATTENED * first_slope;
        let direction = walk.direction(&downhill, &is_free, reach);
        let gain = dot(&downhill, &direction);
        let is_worth_it =
            gain.is_finite() && gain > LEAST_GAIN * here.at.value.abs() && largest(&direction) > LEAST_STEP;
        if is_worth_it && let Some(next) = walk.line_search(&here, &direction)? {
            let change = next.gradient.iter().zip(&here.gradient).map(|(next, last)| next - last).collect();
            if walk.pairs.len() == MEMORY {
                walk.pairs.pop_front();
            }
            walk.pairs.push_back([walk.step_between(&here.at.x, &next.at.x), change]);
            here = next;
        } else if !caller.function.has_slopes() && walk.differences == Differences::Forward {
            walk.differences = Differences::Central;
            here = walk.iterate(here.at)?;
        } else if is_flat || walk.pairs.len() < 2 {
            return Ok(Bottom::new(here.at, is_flat));
        } else {
            walk.pairs.clear();
        }
    }
    Ok(Bottom::new(here.at, false))
}
