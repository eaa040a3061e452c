//! Takes a point that is near a minimum to that minimum, as closely as doubles allow.

use super::{Goal, minimise_each};
use crate::budget::Budget;
use crate::codegen::Evaluator;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, Vector, balance, is_finite, restrict, spectrum};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::verify::LARGEST_DENSE;

/// Operations that each stage of a polish may spend.
const EFFORT: u64 = 2_000_000_000;

struct Polisher<'a> {
    nlp: &'a Nlp,
    region: &'a Region,
    evaluator: Evaluator<'a>,
    budget: &'a Budget,
    at: Found,
    gradient: Vec<f64>,
}

pub fn polish(nlp: &Nlp, region: &Region, start: &[f64], budget: &Budget) -> Found {
    let n = nlp.len();
    let at = Found { x: start.to_vec(), value: f64::INFINITY };
    let mut polisher =
        Polisher { nlp, region, evaluator: nlp.compiled.evaluator(), budget, at, gradient: vec![0.0; n] };
    polisher.settle_at(start.to_vec());
    let is_rough = nlp.can_be_rough();
    for _ in 0..4 {
        if !polisher.at.value.is_finite() || budget.is_over() {
            break;
        }
        polisher.quench();
        let is_smooth = |x: &[f64]| {
            nlp.tape().value(&x.iter().map(|&x| Interval::around(x)).collect::<Vec<_>>()).decoration
                == Decoration::Smooth
        };
        let converged = n <= LARGEST_DENSE && polisher.newton() && (!is_rough || is_smooth(&polisher.at.x));
        let before = polisher.at.value;
        if !converged && is_rough {
            polisher.along_axes();
        }
        if converged || !(polisher.at.value < before || polisher.leave_saddle()) {
            break;
        }
    }
    let found = Some(nlp.found(polisher.at.x)).filter(|found| found.value < f64::INFINITY);
    tidy(nlp, region, found.unwrap_or_else(|| nlp.found(start.to_vec())))
}

impl Polisher<'_> {
    fn settle_at(&mut self, x: Vec<f64>) {
        self.at = Found { value: self.evaluator.gradient(&x, &mut self.gradient), x };
    }

    fn affordable(&self, cost: usize, most: usize) -> usize {
        ((EFFORT / (cost as u64 + 1)) as usize).clamp(2, most)
    }

    fn quench(&mut self) {
        let steps =
            self.affordable(self.nlp.compiled.cost() as usize + 30 * self.at.x.len(), 500 + 50 * self.at.x.len());
        let goal = Goal { reach: 1e-5, ..Goal::bottom(steps) };
        let end =
            minimise_each(self.nlp, self.region, vec![self.at.x.clone()], goal, &|| self.budget.is_over()).remove(0);
        if end.value < self.at.value {
            self.settle_at(end.x);
        }
    }

    /// The free variables, the balanced Hessian on them, and the scales that balance it.
    fn curvature(&mut self) -> Option<(Vec<usize>, Matrix, Vector)> {
        let free: Vec<usize> =
            (0..self.at.x.len()).filter(|&i| !self.region.is_blocked(i, self.at.x[i], self.gradient[i])).collect();
        let hessian = Some(restrict(&self.evaluator.hessian(&self.at.x).ok()?, &free)).filter(is_finite)?;
        let (balanced, scale) = balance(&hessian);
        Some((free, balanced, scale))
    }

    fn moved(&self, free: &[usize], step: &Vector, length: f64) -> Vec<f64> {
        let mut x = self.at.x.clone();
        free.iter().zip(step).for_each(|(&i, step)| x[i] += length * step);
        self.region.clamp(&mut x);
        x
    }

    /// Returns whether it ended at a point with a positive definite Hessian and a negligible step.
    fn newton(&mut self) -> bool {
        let n = self.at.x.len();
        for _ in 0..self.affordable(4 * n * (self.nlp.compiled.cost() as usize + n * n), 100) {
            let Some((free, balanced, scale)) = self.curvature().filter(|_| !self.budget.is_over()) else {
                return false;
            };
            let scaled = |gradient: &[f64]| Vector::from_fn(free.len(), |k, _| gradient[free[k]] * scale[k]);
            let shifted =
                |shift: f64| Some((shift, (&balanced + Matrix::identity(free.len(), free.len()) * shift).cholesky()?));
            let Some((shift, factor)) = [0.0, 1e-9, 1e-4, 1e-1, 10.0].into_iter().find_map(shifted) else {
                return false;
            };
            let slope = scaled(&self.gradient);
            let step = -factor.solve(&slope).component_mul(&scale);
            let full = self.moved(&free, &step, 1.0);
            let is_small = self.region.distance(&full, &self.at.x) < 1e-7;
            let mut gradient = vec![0.0; n];
            let value = self.evaluator.gradient(&full, &mut gradient);
            // At the bottom the value is flat to rounding, and only the gradient still tells better from worse.
            let is_close = is_small || full.iter().zip(&self.at.x).all(|(to, x)| (to - x).abs() <= 1e-6 * x.abs());
            let is_level =
                is_close && (value <= self.at.value || value - self.at.value <= self.nlp.rounding_error(&full));
            if is_level && scaled(&gradient).norm() < 0.1 * slope.norm() {
                self.settle_at(full);
                continue;
            }
            // A degenerate minimum wants a longer step than Newton's, and a bent valley a shorter one.
            let lengths = [1.0, 2.0, 3.0, 5.0, 7.0, 0.5, 0.1, 0.01];
            let trials: Vec<Vec<f64>> = lengths.iter().map(|&length| self.moved(&free, &step, length)).collect();
            let gained = self.take_lowest(trials, if is_level { 4e-16 * self.at.value.abs() } else { 0.0 });
            if !gained {
                return shift == 0.0 && is_small;
            }
        }
        false
    }

    /// Moves to the lowest of up to a vector's worth of points, if it gains more than `least`.
    fn take_lowest(&mut self, mut trials: Vec<Vec<f64>>, least: f64) -> bool {
        trials.iter().enumerate().for_each(|(lane, x)| self.evaluator.load(lane, x));
        self.evaluator.run(trials.len());
        let lower = (0..trials.len())
            .map(|lane| (self.evaluator.value(lane), lane))
            .filter(|&(value, _)| value < self.at.value - least);
        lower.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, lane)| self.settle_at(trials.swap_remove(lane))).is_some()
    }

    /// Steps off a saddle, or off a flat point such as that of `x^3`, along its softest direction.
    fn leave_saddle(&mut self) -> bool {
        let Some((free, balanced, scale)) = (self.at.x.len() <= LARGEST_DENSE).then(|| self.curvature()).flatten()
        else {
            return false;
        };
        let Some(spectrum) = spectrum(&balanced).filter(|spectrum| !spectrum.values.is_empty()) else { return false };
        let softest = spectrum.vectors.column(0).component_mul(&scale);
        let size =
            free.iter().zip(&softest).map(|(&i, step)| step.abs() / self.region.axes[i].unit).fold(0.0, f64::max);
        let lengths = (0..8).flat_map(|k| [1.0, -1.0].map(|sign| sign * 0.2f64.powi(k + 1) / size));
        let trials = lengths.map(|length| self.moved(&free, &softest, length)).collect();
        self.take_lowest(trials, 2.0 * self.nlp.rounding_error(&self.at.x))
    }

    /// Needs no gradient: tries steps of every size along each axis, which finds kinks, jumps and domain edges.
    fn along_axes(&mut self) {
        let n = self.at.x.len();
        let mut rounds = self.affordable(8 * (self.nlp.compiled.cost() as usize + 4 * n), 200 * n);
        for i in (0..n).filter(|&i| !self.region.axes[i].integer) {
            let mut longest = 0.01 * self.region.axes[i].unit;
            while rounds > 0
                && longest > (1e-16 * self.at.x[i].abs()).max(1e-20 * self.region.axes[i].unit)
                && !self.budget.is_over()
            {
                let steps = (0..8).flat_map(|k| [1.0, -1.0].map(|sign| sign * longest / f64::from(1 << k)));
                let trials = steps.map(|step| self.moved(&[i], &Vector::repeat(1, step), 1.0)).collect();
                longest /= if self.take_lowest(trials, 0.0) { 1.0 } else { 256.0 };
                rounds -= 1;
            }
        }
    }
}

/// Prefers `1` to `0.9999999999999998` and `0` to `3e-17`, where the function does not object.
fn tidy(nlp: &Nlp, region: &Region, mut at: Found) -> Found {
    let slope = |x: &[f64]| {
        let gradient = nlp.gradient_tape().values(x);
        (0..x.len())
            .filter(|&i| !region.is_blocked(i, x[i], gradient[i + 1]))
            .map(|i| gradient[i + 1].abs() * region.axes[i].unit)
            .sum::<f64>()
    };
    let rounded = |x: f64, unit: f64| {
        let short = if x.abs() < 1e-7 * unit { 0.0 } else { format!("{x:.6e}").parse().unwrap_or(x) };
        if (short - x).abs() <= 1e-11 * x.abs() || short == 0.0 || format!("{x:.2e}").parse() == Ok(short) {
            short
        } else {
            x
        }
    };
    let mut short: Vec<f64> = at.x.iter().zip(&region.axes).map(|(&x, axis)| rounded(x, axis.unit)).collect();
    region.clamp(&mut short);
    let singly = (0..short.len()).filter(|_| short.len() <= 12).map(|i| i..i + 1);
    for changed in std::iter::once(0..short.len()).chain(singly) {
        if at.x[changed.clone()] != short[changed.clone()] {
            let mut x = at.x.clone();
            x[changed.clone()].copy_from_slice(&short[changed]);
            let other = nlp.found(x);
            if other.value < at.value || (other.value == at.value && !(slope(&other.x) > slope(&at.x))) {
                at = other;
            }
        }
    }
    at
}
