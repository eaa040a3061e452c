//! Eigenvector following (Cerjan and Miller 1981): Newton's method within a trust radius, going up along some of the
//! Hessian's eigenvectors and down along the rest, so as to reach a critical point of a chosen kind.

use super::points::Points;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Vector, balance, restrict, spectrum};
use crate::verify::around;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// Down all the way, in steps so short that no ridge is crossed.
    Minimum,
    /// Up along the softest direction, and down along the others.
    Saddle,
    /// Whatever lies nearest.
    Any,
}

// Lengths are in units.
const MOST_DESCENT_STEPS: usize = 400;
const MOST_OTHER_STEPS: usize = 120;
/// A balanced eigenvalue below this is treated as if it were this.
const FLAT: f64 = 1e-12;
/// With a balanced eigenvalue below this a descent is on a ridge, and is pushed off by this share of the radius.
const RIDGE: f64 = -1e-5;
const PUSH: f64 = 0.1;
/// A step this short ends the search. So does one within `LOCATED` that is slow: above this share of the last.
const CONVERGED: f64 = 1e-14;
const SLOW: f64 = 0.9;
/// A search that is no descent is given up after so many slow steps.
const MOST_SLOW_STEPS: usize = 25;
/// How well a point is located: this length, plus this share of the coordinate.
const LOCATED: f64 = 1e-7;
const LOCATED_RELATIVE: f64 = 1e-13;
/// A descent trusts a step shorter than this, or one that promises less than this share of the value.
const TRUSTED_LENGTH: f64 = 1e-6;
const LOST_IN_ROUNDING: f64 = 1e-13;
/// A step that gains less than this share of its promise is refused, and the radius shrinks by this factor.
const POOR_GAIN: f64 = 0.3;
const SHRINK: f64 = 0.3;
const LEAST_RADIUS: f64 = 1e-11;
/// A step that gains this much of its promise lets the radius grow by this factor.
const GOOD_GAIN: Range<f64> = 0.7..1.3;
const GROW: f64 = 1.5;

/// An eigenvalue of the balanced Hessian on the free variables, and its direction in all variables.
pub struct Mode {
    curvature: f64,
    pub direction: Vector,
}

pub struct QuadraticModel {
    value: f64,
    gradient: Vector,
    /// Softest first.
    pub modes: Vec<Mode>,
}

impl Points<'_> {
    pub fn quadratic_model(&mut self, x: &[f64]) -> Option<QuadraticModel> {
        let mut gradient = Vector::zeros(x.len());
        let value = self.evaluator.gradient(x, gradient.as_mut_slice());
        if !value.is_finite() {
            return None;
        }
        let free: Vec<usize> = (0..x.len()).filter(|&i| !self.nlp.region.is_blocked(i, x[i], gradient[i])).collect();
        let (balanced, scale) = balance(&restrict(&self.evaluator.hessian(x).ok()?, &free));
        let spectrum = spectrum(&balanced)?;
        let mut modes = Vec::with_capacity(free.len());
        for (&curvature, vector) in spectrum.values.iter().zip(spectrum.vectors.column_iter()) {
            let mut direction = Vector::zeros(x.len());
            for (k, &i) in free.iter().enumerate() {
                direction[i] = vector[k] * scale[k];
            }
            modes.push(Mode { curvature, direction });
        }
        Some(QuadraticModel { value, gradient, modes })
    }

    /// A step's longest side, in units.
    pub fn length(&self, step: &Vector) -> f64 {
        step.iter().zip(&self.nlp.region.axes).map(|(step, axis)| step.abs() / axis.unit).fold(0.0, f64::max)
    }

    pub fn moved(&self, x: &[f64], step: &Vector, share: f64) -> Vec<f64> {
        let mut to: Vec<f64> = x.iter().zip(step).map(|(x, step)| x + share * step).collect();
        self.nlp.region.clamp(&mut to);
        to
    }

    fn newton_step(&self, model: &QuadraticModel, aim: Aim, radius: f64) -> Vector {
        let mut step = Vector::zeros(model.gradient.len());
        for (rank, Mode { curvature, direction }) in model.modes.iter().enumerate() {
            let climbs = match aim {
                Aim::Minimum => false,
                Aim::Saddle => rank == 0,
                Aim::Any => *curvature < 0.0,
            };
            let uphill = direction.dot(&model.gradient) / curvature.abs().max(FLAT);
            let mut amount = if climbs { uphill } else { -uphill };
            if aim == Aim::Minimum && rank == 0 && *curvature < RIDGE {
                // Symmetry can hold a descent on a ridge, where the slope gives no push.
                amount += (PUSH * radius / self.length(direction)).copysign(amount);
            }
            step.axpy(amount, direction, 1.0);
        }
        step
    }

    /// Where the search ends, if that is a critical point.
    pub fn seek(&mut self, mut x: Vec<f64>, aim: Aim, mut radius: f64) -> Option<Vec<f64>> {
        let descends = aim == Aim::Minimum;
        let mut last_length = f64::INFINITY;
        let mut slow_steps = 0;
        let most_steps = if descends { MOST_DESCENT_STEPS } else { MOST_OTHER_STEPS };
        for _ in 0..most_steps {
            if self.meter.budget.is_over() {
                return None;
            }
            self.meter.spend(self.step_cost);
            let model = self.quadratic_model(&x)?;
            let step = self.newton_step(&model, aim, radius);
            let length = self.length(&step);
            let is_slow = length > SLOW * last_length;
            if length < CONVERGED || (length < LOCATED && is_slow) {
                break;
            }
            slow_steps += usize::from(is_slow && !descends);
            if !length.is_finite() || slow_steps >= MOST_SLOW_STEPS {
                return None;
            }
            let share = (radius.max(LOCATED) / length).min(1.0);
            let next = self.moved(&x, &step, share);
            if descends && length > TRUSTED_LENGTH {
                let gain = model.value - self.evaluator.value_at(&next);
                let promised = -share * step.dot(&model.gradient);
                if !(gain > POOR_GAIN * promised) && promised > LOST_IN_ROUNDING * model.value.abs() {
                    radius = SHRINK * radius.min(length);
                    if radius < LEAST_RADIUS {
                        break;
                    }
                    continue;
                }
                if GOOD_GAIN.contains(&(gain / promised)) {
                    radius *= GROW;
                }
            }
            x = next;
            last_length = length;
        }
        self.is_critical(&x).then_some(x)
    }

    /// Whether the gradient may vanish within rounding of `x`. One that has merely underflowed does not count.
    fn is_critical(&mut self, x: &[f64]) -> bool {
        let region = &self.nlp.region;
        let sides = x.iter().zip(&region.axes);
        let nearby: Vec<Interval> = sides
            .map(|(&x, axis)| around(x, LOCATED * axis.unit + LOCATED_RELATIVE * x.abs()).meet(axis.range))
            .collect();
        let mut gradient = self.nlp.gradient_tape().values(&nearby);
        // Terms that cancel widen that enclosure far more than the gradient varies.
        if gradient[0].decoration == Decoration::Smooth
            && let Ok(hessian) = self.evaluator.hessian(x)
        {
            let at_point = self.nlp.gradient_tape().values(&Interval::points(x));
            for (i, row) in hessian.row_iter().enumerate() {
                let change: f64 = row.iter().zip(&nearby).map(|(entry, side)| entry.abs() * side.width()).sum();
                if change.is_finite() {
                    gradient[i + 1] = gradient[i + 1].meet(at_point[i + 1] + Interval::new(-change, change));
                }
            }
        }
        let vanishes = |slope: Interval| slope.contains(0.0) && !slope.has_underflowed();
        (0..x.len()).all(|i| vanishes(gradient[i + 1]) || region.is_blocked(i, x[i], gradient[i + 1].mid()))
    }
}
