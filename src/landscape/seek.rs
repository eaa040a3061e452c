//! Newton's method within a trust radius, aimed at a critical point of a chosen kind.

use super::points::Points;
use crate::interval::Interval;
use crate::linalg::{Vector, balance, restrict, spectrum};

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// Down all the way, in steps so short that no ridge is crossed.
    Minimum,
    /// Up along the softest direction, and down along the others.
    Pass,
    /// Whatever lies nearest.
    Any,
}

/// A balanced eigenvalue below this is treated as if it were this.
const FLAT: f64 = 1e-8;

/// The Hessian's eigenvalues on the free variables, ascending, each with its direction in all variables.
pub struct Modes {
    pub value: f64,
    gradient: Vector,
    pub modes: Vec<(f64, Vector)>,
}

impl Points<'_> {
    pub fn modes(&mut self, x: &[f64]) -> Option<Modes> {
        let mut gradient = Vector::zeros(x.len());
        let value = Some(self.evaluator.gradient(x, gradient.as_mut_slice())).filter(|value| value.is_finite())?;
        let free: Vec<usize> = (0..x.len()).filter(|&i| !self.nlp.region.is_blocked(i, x[i], gradient[i])).collect();
        let (balanced, scale) = balance(&restrict(&self.evaluator.hessian(x).ok()?, &free));
        let spectrum = spectrum(&balanced)?;
        let modes = spectrum.values.iter().zip(spectrum.vectors.column_iter()).map(|(&curvature, vector)| {
            let mut direction = Vector::zeros(x.len());
            free.iter().enumerate().for_each(|(k, &i)| direction[i] = vector[k] * scale[k]);
            (curvature, direction)
        });
        Some(Modes { value, gradient, modes: modes.collect() })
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

    /// Where the search ends, if that is a critical point. `steps` counts down as they are taken.
    pub fn seek(&mut self, mut x: Vec<f64>, aim: Aim, mut radius: f64, steps: &mut i64) -> Option<Vec<f64>> {
        let (mut before, mut slow) = (f64::INFINITY, 0);
        for _ in 0..if aim == Aim::Minimum { 400 } else { 120 } {
            *steps -= 1;
            let Modes { value, gradient, modes } = self.modes(&x)?;
            let mut step = Vector::zeros(x.len());
            for (rank, (curvature, direction)) in modes.iter().enumerate() {
                let climbs = if aim == Aim::Any { *curvature < 0.0 } else { aim == Aim::Pass && rank == 0 };
                let mut amount = direction.dot(&gradient) / curvature.abs().max(FLAT) * if climbs { 1.0 } else { -1.0 };
                if aim == Aim::Minimum && rank == 0 && *curvature < -1e-5 {
                    // Symmetry can hold a descent on a ridge, where the slope gives no push.
                    amount += (0.1 * radius / self.length(direction)).copysign(amount);
                }
                step.axpy(amount, direction, 1.0);
            }
            let length = Some(self.length(&step)).filter(|length| length.is_finite())?;
            if length < 1e-14 || (length < 1e-7 && length > 0.9 * before) {
                break;
            }
            slow += usize::from(length > 0.9 * before && aim != Aim::Minimum);
            (slow < 25).then_some(())?;
            let share = (radius / length).min(1.0);
            let to = self.moved(&x, &step, share);
            if aim == Aim::Minimum && length > 1e-6 {
                let (fall, promised) = (value - self.evaluator.value_at(&to), -share * step.dot(&gradient));
                if !(fall > 0.3 * promised) && promised > 1e-13 * value.abs() {
                    radius = 0.3 * radius.min(length);
                    if radius < 1e-11 {
                        break;
                    }
                    continue;
                }
                radius *= if (0.7..1.3).contains(&(fall / promised)) { 1.5 } else { 1.0 };
            }
            (x, before) = (to, length);
        }
        self.is_critical(&x).then_some(x)
    }

    /// Whether the gradient may vanish within rounding of `x`. One that has merely underflowed does not count.
    fn is_critical(&self, x: &[f64]) -> bool {
        let region = &self.nlp.region;
        let nearby = x.iter().zip(&region.axes).map(|(&x, axis)| {
            (Interval::point(x) + Interval::UNIT * Interval::point(1e-7 * axis.unit + 1e-13 * x.abs())).meet(axis.range)
        });
        let slopes = self.nlp.gradient_tape().values(&nearby.collect::<Vec<_>>());
        let vanishes = |slope: Interval| slope.contains(0.0) && (slope.is_zero() || slope.magnitude() > 1e-290);
        (0..x.len()).all(|i| vanishes(slopes[i + 1]) || region.is_blocked(i, x[i], slopes[i + 1].mid()))
    }
}
