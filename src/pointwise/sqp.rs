//! Descends under rows by sequential quadratic programming, with Powell's damped BFGS update and merit function (1978).
//!
//! Steps and slopes are in units, and have an entry for each continuous variable.

use super::caller::{Bottom, Caller};
use super::differences::{Differences, slopes};
use super::quadratic::{Side, under_sides};
use super::task::{End, Point, excess};
use crate::linalg::{Matrix, Vector};
use crate::local::ARMIJO;

const STEPS: usize = 200;
const STEPS_PER_VARIABLE: usize = 20;
/// If the linearised rows cannot be met, a step makes up only these shares of what they lack.
const SHARES: [f64; 5] = [1.0, 0.5, 0.1, 0.01, 0.0];
const MOST_TRIALS: usize = 14;
const SHORTENING: f64 = 0.35;
/// A row's weight in the merit is at least this multiple of its multiplier.
const MARGIN: f64 = 1.5;
/// An update keeps at least this share of the curvature along its step.
const DAMPING: f64 = 0.2;
/// The first Hessian shrinks to no less than this share of itself.
const LEAST_RESCALING: f64 = 1e-3;
/// A predicted gain of this share of the value, or a step of this many units, is lost in rounding.
const LEAST_GAIN: f64 = 1e-15;
const LEAST_STEP: f64 = 1e-12;
/// A descent that can go no further has converged if its step or the share of its predicted gain is below this.
const NEARLY: f64 = 1e-6;
/// The times that the curvature may be forgotten.
const MOST_RESETS: usize = 3;

struct Iterate {
    at: Point,
    /// A column for each output.
    slopes: Matrix,
}

struct Step {
    direction: Vector,
    multipliers: Vec<f64>,
    /// Of what the rows lack.
    share: f64,
}

struct Walk<'a> {
    caller: &'a Caller<'a>,
    units: &'a [f64],
    differences: Differences,
    weights: Vec<f64>,
}

impl Iterate {
    fn lagrangian_gradient(&self, multipliers: &[f64]) -> Vector {
        self.slopes.column(0) - self.slopes.columns(1, multipliers.len()) * Vector::from_column_slice(multipliers)
    }

    /// A Hessian whose first step is `reach` units long.
    fn first_hessian(&self, reach: f64) -> Matrix {
        let n = self.slopes.nrows();
        Matrix::identity(n, n) * Some(self.slopes.column(0).amax() / reach).filter(|x| x.is_normal()).unwrap_or(1.0)
    }
}

impl Walk<'_> {
    fn iterate(&self, at: Point) -> Result<Iterate, End> {
        let all = slopes(self.caller, &at, self.units, self.differences)?;
        let moved = &self.caller.continuous;
        Ok(Iterate {
            slopes: Matrix::from_fn(moved.len(), all.nrows(), |i, j| all[(j, moved[i])] * self.units[moved[i]]),
            at,
        })
    }

    fn step(&self, here: &Iterate, hessian: &Matrix) -> Option<Step> {
        let Caller { task, continuous, .. } = self.caller;
        // Each side has its row, if it is no bound, and its sign.
        let mut sides = Vec::new();
        let mut owners = Vec::new();
        let mut add = |row: Option<usize>, normal: Vector, value: f64, (lower, upper): (f64, f64)| {
            for (sign, limit) in [(1.0, lower), (-1.0, upper)] {
                if limit.is_finite() && (lower < upper || sign > 0.0) {
                    sides.push(Side {
                        normal: &normal * sign,
                        least: sign * (limit - value),
                        is_equality: lower == upper,
                    });
                    owners.push((row, sign));
                }
            }
        };
        for (j, &limits) in task.rows.iter().enumerate() {
            add(Some(j), here.slopes.column(1 + j).into(), here.at.outputs[1 + j], limits);
        }
        for (i, &k) in continuous.iter().enumerate() {
            let normal = Vector::from_fn(continuous.len(), |other, _| f64::from(other == i) * self.units[k]);
            add(None, normal, here.at.x[k], task.limits(k));
        }
        SHARES.into_iter().find_map(|share| {
            let eased = |side: &Side| {
                let is_lacking = side.is_equality || side.least > 0.0;
                Side { least: if is_lacking { share * side.least } else { side.least }, ..side.clone() }
            };
            let eased: Vec<Side> = sides.iter().map(eased).collect();
            let (direction, of_sides) = under_sides(hessian, &here.slopes.column(0).into(), &eased)?;
            let mut multipliers = vec![0.0; task.rows.len()];
            for (&(row, sign), multiplier) in owners.iter().zip(of_sides) {
                row.into_iter().for_each(|j| multipliers[j] += sign * multiplier);
            }
            direction.iter().all(|entry| entry.is_finite()).then_some(Step { direction, multipliers, share })
        })
    }

    fn penalty(&self, at: &Point) -> f64 {
        let rows = at.outputs[1..].iter().zip(&self.caller.task.rows).zip(&self.weights);
        rows.map(|((&value, &limits), weight)| weight * excess(value, limits)).sum()
    }

    /// The point along a step at which the merit falls enough, and the share of the step that leads there.
    fn line_search(&self, from: &Point, direction: &Vector, gain: f64) -> Result<Option<(Point, f64)>, End> {
        let merit = |at: &Point| at.value + self.penalty(at);
        let mut length = 1.0;
        for _ in 0..MOST_TRIALS {
            let mut x = from.x.clone();
            for (&k, entry) in self.caller.continuous.iter().zip(direction) {
                x[k] = self.caller.task.nearest(k, x[k] + length * entry * self.units[k]);
            }
            if x == from.x {
                break;
            }
            let at = self.caller.at(x)?;
            if merit(&at) <= merit(from) - ARMIJO * length * gain {
                return Ok(Some((at, length)));
            }
            length *= SHORTENING;
        }
        Ok(None)
    }
}

fn update(hessian: &mut Matrix, step: &Vector, mut change: Vector) {
    let expected = &*hessian * step;
    let (modelled, measured) = (step.dot(&expected), step.dot(&change));
    if measured < DAMPING * modelled {
        let kept = (1.0 - DAMPING) * modelled / (modelled - measured);
        change.axpy(1.0 - kept, &expected, kept);
    }
    if modelled.is_normal() {
        hessian.ger(-1.0 / modelled, &expected, &expected, 1.0);
        hessian.ger(1.0 / step.dot(&change), &change, &change, 1.0);
    }
}

/// The first step would be `reach` units long if there were no rows.
pub fn descend(caller: &Caller, from: &Point, units: &[f64], reach: f64) -> Result<Bottom, End> {
    let mut walk =
        Walk { caller, units, differences: Differences::Forward, weights: vec![0.0; caller.task.rows.len()] };
    let mut here = walk.iterate(from.clone())?;
    let mut hessian = here.first_hessian(reach);
    let (mut resets, mut is_unscaled) = (0, true);
    for _ in 0..STEPS + STEPS_PER_VARIABLE * units.len() {
        if let Some(Step { direction, multipliers, share }) = walk.step(&here, &hessian) {
            for (weight, multiplier) in walk.weights.iter_mut().zip(&multipliers) {
                let needed = MARGIN * multiplier.abs();
                *weight = needed.max(0.5 * (*weight + needed));
            }
            let gain = share * walk.penalty(&here.at) - here.slopes.column(0).dot(&direction);
            let size = here.at.value.abs();
            let is_worth_it = !here.at.is_feasible() || (gain > LEAST_GAIN * size && direction.amax() > LEAST_STEP);
            if is_worth_it && let Some((at, length)) = walk.line_search(&here.at, &direction, gain)? {
                let next = walk.iterate(at)?;
                let change = next.lagrangian_gradient(&multipliers) - here.lagrangian_gradient(&multipliers);
                let step = direction * length;
                // The first step shows the size of the curvature (Shanno and Phua, 1978).
                if std::mem::take(&mut is_unscaled) && step.dot(&change) > 0.0 {
                    let curvature = step.dot(&change) / step.norm_squared();
                    hessian.fill_diagonal(curvature.max(LEAST_RESCALING * hessian[(0, 0)]));
                }
                update(&mut hessian, &step, change);
                here = next;
                continue;
            } else if !caller.function.has_slopes() && walk.differences == Differences::Forward {
                walk.differences = Differences::Central;
                here = walk.iterate(here.at)?;
                continue;
            } else if here.at.is_feasible() && (direction.amax() < NEARLY || gain < NEARLY * NEARLY * size) {
                return Ok(Bottom { multipliers, ..Bottom::new(here.at, true) });
            }
        }
        resets += 1;
        if resets > MOST_RESETS {
            break;
        }
        hessian = here.first_hessian(reach);
    }
    Ok(Bottom::new(here.at, false))
}
