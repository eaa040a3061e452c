//! The problem as the interior-point method sees it: each row is an equation with a slack, and variables, rows and
//! objective are scaled to slopes of about 1 at the start.

use super::{Aim, End};
use crate::codegen::Evaluator;
use crate::interval::Interval;
use crate::linalg::dot;
use crate::linalg::sparse::largest;
use crate::local::lagrangian::LEAST_OBJECTIVE_SLOPE;
use crate::nlp::{Found, Nlp};

/// A start is moved this far inside its bounds at the most, and as far as the root of the barrier parameter otherwise.
const LONGEST_PUSH: f64 = 0.01;
/// Rows are widened by this, so that ones which leave no room, as `x <= 0` does beside `x >= 0`, still have an inside.
const WIDENING: f64 = 1e-10;
/// A side narrower than this share of its size is one point.
const NARROW: f64 = 1e-11;
/// Where it is flat, a row counts as changing by this share of its violation over a unit.
const LEAST_ROW_SLOPE: f64 = 0.01;
/// A faint slope, in barrier parameters, that holds back what is bounded on one side only: the paper's `kappa_d`.
const DAMPING: f64 = 1e-5;

/// The unknowns `w` are the variables and then the slacks.
#[derive(Clone)]
pub struct Scaled<'a> {
    pub nlp: &'a Nlp,
    /// An unknown times its scale is the variable, or the row's value.
    pub scales: Vec<f64>,
    /// The objective's factor.
    pub weight: f64,
    /// Equal for what is fixed, such as an equality's slack. Infinite on both sides for a row that is of no concern.
    pub lo: Vec<f64>,
    pub hi: Vec<f64>,
    pub sides: &'a [Interval],
    pub nearest_to: Option<&'a [f64]>,
}

/// The functions at one point.
#[derive(Clone, Default)]
pub struct Values {
    pub value: f64,
    pub gradient: Vec<f64>,
    /// Each row less its slack, and the sum of their sizes.
    pub residuals: Vec<f64>,
    pub violation: f64,
    pub jacobian: Vec<f64>,
}

#[derive(Clone)]
pub struct Iterate {
    pub w: Vec<f64>,
    /// The multipliers of the rows, and of the lower and upper bounds.
    pub y: Vec<f64>,
    pub z_lo: Vec<f64>,
    pub z_hi: Vec<f64>,
    pub at: Values,
}

fn pushed_inside(w: f64, lo: f64, hi: f64, push: f64) -> f64 {
    let margin = |end: f64| if end.is_finite() { push * end.abs().max(1.0).min(hi - lo) } else { 0.0 };
    w.max(lo + margin(lo)).min(hi - margin(hi))
}

impl<'a> Scaled<'a> {
    /// `None` if the functions are undefined at the start, or a row that nothing can move is broken.
    pub fn at(nlp: &'a Nlp, start: &[f64], sides: &'a [Interval], aim: Aim<'a>) -> Option<(Self, Iterate)> {
        let push = aim.barrier.sqrt().min(LONGEST_PUSH);
        let nearest_to = aim.nearest_to;
        let mut problem = Self { nlp, scales: vec![], weight: 1.0, lo: vec![], hi: vec![], sides, nearest_to };
        let mut w = problem.add_variables(start, push);
        w.extend(problem.add_slacks(&problem.unscaled(&w), push)?);
        let mut at = problem.values(&w, &mut nlp.compiled.evaluator())?;
        let weight = 1.0 / largest(&at.gradient).max(LEAST_OBJECTIVE_SLOPE * at.value.abs());
        if weight.is_normal() && aim.nearest_to.is_none() {
            problem.weight = weight;
            at.value *= weight;
            at.gradient.iter_mut().for_each(|slope| *slope *= weight);
        }
        let mut point = Iterate { y: Vec::new(), z_lo: Vec::new(), z_hi: Vec::new(), w, at };
        problem.centre_multipliers(&mut point, aim.barrier);
        Some((problem, point))
    }

    /// Scales each variable by its size at the start. Returns their first values, `push` inside their bounds.
    fn add_variables(&mut self, start: &[f64], push: f64) -> Vec<f64> {
        let mut w = Vec::new();
        for ((&x, side), axis) in start.iter().zip(self.sides).zip(&self.nlp.region.axes) {
            let size = x.abs().max(axis.unit.min(1.0));
            let is_point = side.is_bounded() && side.width() <= NARROW * side.magnitude().max(NARROW * size);
            let size = if axis.boxed && !is_point { size.min(axis.unit) } else { size };
            // A power of two, so that scaling rounds nothing.
            let scale = size.log2().round().exp2();
            let side = if is_point { Interval::point(side.mid()) } else { *side };
            w.push(pushed_inside(x / scale, side.lo / scale, side.hi / scale, push));
            self.add(scale, side.lo / scale, side.hi / scale);
        }
        w
    }

    /// Scales each row by its steepest slope at `x`. Returns the slacks' first values, `push` inside their bounds.
    fn add_slacks(&mut self, x: &[f64], push: f64) -> Option<Vec<f64>> {
        let nlp = self.nlp;
        let linear = nlp.constraints.at(x);
        let mut slacks = Vec::new();
        for (j, row) in nlp.constraints.rows.iter().enumerate() {
            if row.variables.iter().all(|&i| self.is_fixed(i)) {
                if linear.excess(j) > super::ROUGHLY_FEASIBLE * linear.size(j, &nlp.region) {
                    return None;
                }
                self.add(1.0, f64::NEG_INFINITY, f64::INFINITY);
                slacks.push(0.0);
                continue;
            }
            let value = linear.values[j];
            let slopes = linear.slopes(j).filter(|&(i, _)| !self.is_fixed(i));
            let steepest = slopes.map(|(i, slope)| (slope * self.scales[i]).abs()).fold(0.0, f64::max);
            let scale = steepest.max(LEAST_ROW_SLOPE * (value - row.nearer_end(value)).abs());
            let scale = if scale.is_normal() { scale } else { 1.0 };
            let widening = if row.is_equality() { 0.0 } else { WIDENING };
            let lo = row.allowed.lo / scale - widening;
            let hi = row.allowed.hi / scale + widening;
            slacks.push(pushed_inside(value / scale, lo, hi, push));
            self.add(scale, lo, hi);
        }
        Some(slacks)
    }

    fn add(&mut self, scale: f64, lo: f64, hi: f64) {
        self.scales.push(scale);
        self.lo.push(lo);
        self.hi.push(hi);
    }

    pub fn is_fixed(&self, k: usize) -> bool {
        self.lo[k] == self.hi[k]
    }

    pub fn ignores_row(&self, j: usize) -> bool {
        let k = self.nlp.len() + j;
        self.lo[k] == f64::NEG_INFINITY && self.hi[k] == f64::INFINITY
    }

    /// The distances of an unknown from its bounds. They are infinite where there is no barrier.
    #[inline]
    pub fn room(&self, k: usize, w: f64) -> (f64, f64) {
        if self.is_fixed(k) { (f64::INFINITY, f64::INFINITY) } else { (w - self.lo[k], self.hi[k] - w) }
    }

    /// Gives the bounds the multipliers that they would have on the central path, and the rows none.
    pub fn centre_multipliers(&self, point: &mut Iterate, barrier: f64) {
        let rooms = point.w.iter().enumerate().map(|(k, &w)| self.room(k, w));
        (point.z_lo, point.z_hi) = rooms.map(|(below, above)| (barrier / below, barrier / above)).unzip();
        point.y = vec![0.0; self.nlp.rows.len()];
    }

    pub fn unscaled(&self, w: &[f64]) -> Vec<f64> {
        w.iter().zip(&self.scales).take(self.nlp.len()).map(|(w, scale)| w * scale).collect()
    }

    /// The functions and their slopes at `w`, unless any is not finite.
    pub fn values(&self, w: &[f64], objective: &mut Evaluator) -> Option<Values> {
        let x = self.unscaled(w);
        let n = self.nlp.len();
        let mut gradient = vec![0.0; n];
        let value = match self.nearest_to {
            None => objective.gradient(&x, &mut gradient),
            Some(target) => {
                let known = target.iter().enumerate().filter(|(_, target)| !target.is_nan());
                known.for_each(|(i, target)| gradient[i] = x[i] - target);
                0.5 * dot(&gradient, &gradient)
            }
        };
        for (i, slope) in gradient.iter_mut().enumerate() {
            *slope = if self.is_fixed(i) { 0.0 } else { *slope * self.scales[i] * self.weight };
        }
        let linear = self.nlp.constraints.at(&x);
        let mut residuals = linear.values;
        let mut jacobian = linear.jacobian;
        let mut slopes = jacobian.iter_mut();
        for (j, row) in self.nlp.constraints.rows.iter().enumerate() {
            let factor = 1.0 / self.scales[n + j];
            let is_ignored = self.ignores_row(j);
            residuals[j] = if is_ignored { 0.0 } else { residuals[j] * factor - w[n + j] };
            for (&i, slope) in row.variables.iter().zip(&mut slopes) {
                *slope = if is_ignored || self.is_fixed(i) { 0.0 } else { *slope * self.scales[i] * factor };
            }
        }
        let violation: f64 = residuals.iter().map(|residual| residual.abs()).sum();
        let is_finite = (value + violation + gradient.iter().chain(&jacobian).sum::<f64>()).is_finite();
        is_finite.then_some(Values { value: value * self.weight, gradient, residuals, violation, jacobian })
    }

    /// The gradient by all unknowns of `weight f + y residuals`.
    pub fn lagrangian_gradient(&self, at: &Values, weight: f64, y: &[f64]) -> Vec<f64> {
        let mut gradient: Vec<f64> = at.gradient.iter().map(|slope| weight * slope).collect();
        let mut slopes = at.jacobian.iter();
        for (row, y) in self.nlp.constraints.rows.iter().zip(y) {
            row.variables.iter().zip(&mut slopes).for_each(|(&i, slope)| gradient[i] += y * slope);
        }
        gradient.extend(y.iter().zip(self.nlp.len()..).map(|(y, k)| if self.is_fixed(k) { 0.0 } else { -y }));
        gradient
    }

    /// The logarithmic barrier, for a parameter of 1.
    pub fn barrier(&self, w: &[f64]) -> f64 {
        let term = |(k, &w): (usize, &f64)| match self.room(k, w) {
            (f64::INFINITY, f64::INFINITY) => 0.0,
            (room, f64::INFINITY) | (f64::INFINITY, room) => DAMPING * room - room.ln(),
            (below, above) => -(below * above).ln(),
        };
        w.iter().enumerate().map(term).sum()
    }

    pub fn barrier_slope(&self, k: usize, w: f64) -> f64 {
        let (below, above) = self.room(k, w);
        1.0 / above - 1.0 / below + DAMPING * (f64::from(below.is_finite()) - f64::from(above.is_finite()))
    }

    /// The sum of each bound's multiplier times the distance from it: the duality gap.
    pub fn gap(&self, point: &Iterate) -> f64 {
        let product = |z: f64, room: f64| if room.is_finite() { z * room } else { 0.0 };
        let rooms = point.w.iter().enumerate().map(|(k, &w)| (k, self.room(k, w)));
        rooms.map(|(k, (below, above))| product(point.z_lo[k], below) + product(point.z_hi[k], above)).sum()
    }

    /// Whether a tolerance that was met in these scales may be missed by `factor` in the other's.
    pub fn is_coarser_than(&self, other: &Self, factor: f64) -> bool {
        let n = self.nlp.len();
        let has_grown = (0..n).any(|i| other.scales[i] > factor * self.scales[i]);
        let has_shrunk = (0..self.scales.len()).any(|k| self.scales[k] > factor * other.scales[k]);
        has_grown || has_shrunk
    }

    /// The point in the terms of the unscaled problem.
    pub fn end(&self, point: &Iterate, has_converged: bool) -> End {
        let n = self.nlp.len();
        let value = point.at.value / self.weight;
        let off = dot(&point.y, &point.at.residuals);
        End {
            kink_multipliers: Vec::new(),
            at: Found { x: self.unscaled(&point.w), value },
            multipliers: point.y.iter().zip(&self.scales[n..]).map(|(y, scale)| y / (scale * self.weight)).collect(),
            reduced_costs: (0..n).map(|i| (point.z_lo[i] - point.z_hi[i]) / (self.scales[i] * self.weight)).collect(),
            has_converged,
            is_exact: false,
            error: (self.gap(point) + off.abs() + f64::EPSILON) / self.weight,
        }
    }
}
