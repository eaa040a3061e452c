//! Newton's direction on the barrier problem's optimality conditions, with the slacks and the bounds' multipliers eliminated.

use super::scaled::{Iterate, Scaled, Values};
use crate::codegen::{Evaluator, cost_of};
use crate::ir::structure::degree;
use crate::linalg::add_scaled;
use crate::linalg::sparse::{Symmetric, largest};
use crate::nlp::Nlp;
use crate::nlp::lagrangian::Lagrangian;

/// What is always added to the Hessian's diagonal and taken from the rows', so that the matrix can be factored without
/// pivoting, also where rows depend on each other. The root of the unit roundoff balances its error against rounding.
const REGULARISATION: f64 = 1e-8;
/// It softens a row by so much for each unit of its multiplier, which grows as the square of the length of a chain of second
/// differences. So the rows get less, down to a limit, where they would be softened by more than this and by more than
/// the square of their residual. Further off, soft rows help the iterate past places where no step would lessen that.
const SOFTENING: f64 = 1e-6;
const LEAST_REGULARISATION: f64 = 1e-13;
/// With up to so many variables, large multipliers come from rows that depend on each other, which need all of it.
const SHORT_CHAIN: f64 = 30.0;
const REFINEMENTS: usize = 3;
/// Inertia correction, with the paper's values: the first multiple of the identity that is added to the Hessian, its growth
/// until one has worked and afterwards, how it falls from one iteration to the next, and the most.
const FIRST_SHIFT: f64 = 1e-4;
const FIRST_GROWTH: f64 = 100.0;
const GROWTH: f64 = 8.0;
const DECAY: f64 = 1.0 / 3.0;
const LARGEST_SHIFT: f64 = 1e20;
/// A bound's multiplier stays within this factor of its value on the central path: the paper's `kappa_Sigma`.
const MULTIPLIER_SPREAD: f64 = 1e10;
/// A step may always go this share of the way to a bound: the paper's `tau_min`.
const SHARE_TO_BOUND: f64 = 0.99;
/// In compiled operations: what one of the formulas costs at a single point and in a Hessian-vector product, what a
/// multiplication costs in the factorisation, and an iteration's own work for each unknown. They were fitted to timings.
const EVALUATION_COST: u64 = 16;
const PRODUCT_COST: u64 = 3;
const MULTIPLICATION_COST: u64 = 4;
const COST_PER_UNKNOWN: u64 = 500;

/// The least eigenvalue of the square of a chain of second differences falls as the fourth power of its length.
fn least_regularisation(variables: usize) -> f64 {
    (REGULARISATION * (SHORT_CHAIN / variables as f64).powi(4)).clamp(LEAST_REGULARISATION, REGULARISATION)
}

pub struct Direction {
    pub w: Vec<f64>,
    pub y: Vec<f64>,
}

/// What is being minimised beside the barrier.
#[derive(Clone, Copy)]
pub struct Phase {
    pub barrier: f64,
    /// The objective's factor: 1, or 0 in restoration.
    pub weight: f64,
    /// In restoration, the residuals are not held at zero but cost their squares over twice this.
    pub softness: f64,
    /// Added to the Hessian's diagonal.
    pub damping: f64,
}

impl Phase {
    pub fn optimising(barrier: f64) -> Self {
        Self { barrier, weight: 1.0, softness: 0.0, damping: 0.0 }
    }
}

pub struct Newton<'a> {
    lagrangian: &'a Lagrangian,
    objective: Evaluator<'a>,
    products: Evaluator<'a>,
    matrix: Symmetric<'a>,
    /// Whether the objective is quadratic and the rows linear, and then its Hessian once that is known.
    is_quadratic: bool,
    constant_hessian: Option<Vec<f64>>,
    /// The barrier's curvature in each unknown.
    stiffness: Vec<f64>,
    /// The last inertia correction that was not zero, and the last of all.
    pub last_shift: f64,
    pub shift: f64,
    pub work: u64,
    evaluation_cost: u64,
    factor_cost: u64,
}

impl<'a> Newton<'a> {
    pub fn new(nlp: &'a Nlp) -> Option<Self> {
        nlp.constraints.compile().ok()?;
        let structure = nlp.kkt_structure()?;
        let lagrangian = nlp.lagrangian().ok()?;
        Some(Self {
            lagrangian,
            objective: nlp.compiled.evaluator(),
            products: lagrangian.evaluator(),
            matrix: structure.matrix(),
            is_quadratic: degree(nlp.tape()) <= 2 && degree(&nlp.row_values) <= 1,
            constant_hessian: None,
            stiffness: Vec::new(),
            last_shift: 0.0,
            shift: 0.0,
            work: 0,
            evaluation_cost: nlp.compiled.cost() + cost_of(&nlp.row_values),
            factor_cost: MULTIPLICATION_COST * structure.cost,
        })
    }

    pub fn values(&mut self, problem: &Scaled, w: &[f64]) -> Option<Values> {
        self.work += EVALUATION_COST * self.evaluation_cost + COST_PER_UNKNOWN / 4 * w.len() as u64;
        problem.values(w, &mut self.objective)
    }

    /// The entries of the unscaled Lagrangian's Hessian, with this weight on the objective.
    fn hessian(&mut self, problem: &Scaled, point: &Iterate, weight: f64) -> Option<Vec<f64>> {
        if let Some(constant) = &self.constant_hessian {
            return Some(constant.iter().map(|entry| weight * entry).collect());
        }
        self.work += PRODUCT_COST * self.evaluation_cost * self.lagrangian.products().next_multiple_of(8) as u64;
        let x = problem.unscaled(&point.w);
        let multipliers: Vec<f64> =
            point.y.iter().zip(&problem.scales[x.len()..]).map(|(y, scale)| y / scale).collect();
        if self.is_quadratic {
            self.constant_hessian =
                Some(self.lagrangian.weighted_hessian(&mut self.products, &x, &multipliers, 1.0).ok()?);
            return self.hessian(problem, point, weight);
        }
        self.lagrangian.weighted_hessian(&mut self.products, &x, &multipliers, weight).ok()
    }

    /// Fills the matrix. A variable that is fixed, or a row that is ignored, is cut off from the rest.
    fn assemble(&mut self, problem: &Scaled, point: &Iterate, phase: Phase) -> Option<()> {
        let n = problem.nlp.len();
        let weight = if problem.nearest_to.is_some() { 0.0 } else { phase.weight * problem.weight };
        // Restoration is Gauss and Newton's method, which leaves the rows' curvature out.
        let hessian = if phase.weight == 0.0 {
            vec![0.0; self.lagrangian.entries.len()]
        } else {
            self.hessian(problem, point, weight)?
        };
        self.stiffness.clear();
        self.stiffness.extend(point.w.iter().enumerate().map(|(k, &w)| {
            let (below, above) = problem.room(k, w);
            point.z_lo[k] / below + point.z_hi[k] / above
        }));
        let Symmetric { diagonal, others, .. } = &mut self.matrix;
        for (k, entry) in diagonal.iter_mut().enumerate() {
            *entry = match (k < n, problem.is_fixed(k)) {
                (true, true) => 1.0,
                (true, false) => self.stiffness[k] + phase.damping,
                (false, true) => -phase.softness,
                (false, false) if problem.ignores_row(k - n) => -1.0,
                (false, false) => -phase.softness - 1.0 / self.stiffness[k],
            };
        }
        for (i, target) in problem.nearest_to.unwrap_or_default().iter().enumerate() {
            if !target.is_nan() {
                diagonal[i] += phase.weight * problem.scales[i].powi(2);
            }
        }
        others.clear();
        for (&(i, j), entry) in self.lagrangian.entries.iter().zip(hessian) {
            let is_void = problem.is_fixed(i) || problem.is_fixed(j) || !entry.is_finite();
            let entry = if is_void { 0.0 } else { entry * problem.scales[i] * problem.scales[j] };
            if i == j { diagonal[i] += entry } else { others.push(entry) }
        }
        others.extend(&point.at.jacobian);
        Some(())
    }

    /// Factors the matrix, with as much added to the Hessian as makes it positive on the directions that the rows allow.
    pub fn factor(&mut self, problem: &Scaled, point: &Iterate, phase: Phase) -> Option<()> {
        self.assemble(problem, point, phase)?;
        self.work += COST_PER_UNKNOWN * point.w.len() as u64;
        let n = problem.nlp.len();
        let softening = largest(&point.at.residuals).powi(2).max(SOFTENING);
        let of_rows = (softening / largest(&point.y)).clamp(least_regularisation(n), REGULARISATION);
        let mut shift = 0.0;
        while shift < LARGEST_SHIFT {
            self.work += self.factor_cost;
            if self.matrix.factor(|k| if k < n { REGULARISATION + shift } else { -of_rows }) == Some(n) {
                self.matrix.diagonal[..n].iter_mut().for_each(|entry| *entry += shift);
                self.last_shift = if shift > 0.0 { shift } else { self.last_shift };
                self.shift = shift;
                return Some(());
            }
            shift = match (shift > 0.0, self.last_shift > 0.0) {
                (false, false) => FIRST_SHIFT,
                (false, true) => (DECAY * self.last_shift).max(REGULARISATION),
                (true, false) => FIRST_GROWTH * shift,
                (true, true) => GROWTH * shift,
            };
        }
        None
    }

    /// With the last factors, the step that would take these residuals to zero.
    pub fn direction(&mut self, problem: &Scaled, point: &Iterate, phase: Phase, residuals: &[f64]) -> Direction {
        let n = problem.nlp.len();
        let mut slopes = problem.lagrangian_gradient(&point.at, phase.weight, &point.y);
        for (k, slope) in slopes.iter_mut().enumerate() {
            *slope += phase.barrier * problem.barrier_slope(k, point.w[k]);
        }
        let slack_step =
            |k: usize, dy: f64| if self.stiffness[k] > 0.0 { (dy - slopes[k]) / self.stiffness[k] } else { 0.0 };
        let of_rows = residuals.iter().zip(n..).map(|(residual, k)| slack_step(k, 0.0) - residual);
        let right: Vec<f64> = slopes[..n].iter().map(|slope| -slope).chain(of_rows).collect();
        let mut w = self.matrix.solve(&right, REFINEMENTS);
        let y = w[n..].to_vec();
        (n..w.len()).for_each(|k| w[k] = slack_step(k, w[k]));
        Direction { w, y }
    }
}

/// The longest step, up to 1, that stops short of the bounds. A strain is the share of the way to one that a full step goes.
fn longest_step(strains: impl Iterator<Item = f64>, barrier: f64) -> f64 {
    ((1.0 - barrier).max(SHARE_TO_BOUND) / strains.fold(0.0, f64::max)).min(1.0)
}

/// The lengths that a backtracking line search tries.
pub fn halved(longest: f64, count: i32) -> impl Iterator<Item = f64> {
    (0..count).map(move |halvings| longest / f64::from(1 << halvings))
}

impl Direction {
    /// The longest step, up to 1, that stays inside the bounds.
    pub fn longest(&self, problem: &Scaled, point: &Iterate, barrier: f64) -> f64 {
        let strain = |(k, &step): (usize, &f64)| {
            let (below, above) = problem.room(k, point.w[k]);
            (-step / below).max(step / above)
        };
        longest_step(self.w.iter().enumerate().map(strain), barrier)
    }

    pub fn moved(&self, point: &Iterate, length: f64) -> Vec<f64> {
        point.w.iter().zip(&self.w).map(|(w, step)| w + length * step).collect()
    }

    /// Moves to `w`, which is `length` along this direction. The bounds' multipliers take a step length of their own.
    pub fn take(&self, problem: &Scaled, point: &mut Iterate, barrier: f64, length: f64, w: Vec<f64>, at: Values) {
        let change = |k: usize| {
            let (below, above) = problem.room(k, point.w[k]);
            let lo = point.z_lo[k];
            let hi = point.z_hi[k];
            ((barrier - lo * self.w[k]) / below - lo, (barrier + hi * self.w[k]) / above - hi)
        };
        let changes: Vec<(f64, f64)> = (0..w.len()).map(change).collect();
        let strains = changes.iter().enumerate().map(|(k, (lo, hi))| (-lo / point.z_lo[k]).max(-hi / point.z_hi[k]));
        let dual_length = longest_step(strains, barrier);
        let kept_near =
            |z: f64, room: f64| z.max(barrier / room / MULTIPLIER_SPREAD).min(barrier / room * MULTIPLIER_SPREAD);
        for (k, (lo, hi)) in changes.into_iter().enumerate() {
            let (below, above) = problem.room(k, w[k]);
            point.z_lo[k] = kept_near(point.z_lo[k] + dual_length * lo, below);
            point.z_hi[k] = kept_near(point.z_hi[k] + dual_length * hi, above);
        }
        add_scaled(&mut point.y, length, &self.y);
        point.w = w;
        point.at = at;
    }
}

/// How far the multipliers are from meeting the optimality conditions of this phase, in the paper's scaling.
pub fn dual_error(problem: &Scaled, point: &Iterate, phase: Phase) -> f64 {
    let slopes = problem.lagrangian_gradient(&point.at, phase.weight, &point.y);
    let mut error = 0.0f64;
    let mut sum = point.y.iter().map(|y| y.abs()).sum::<f64>();
    for (k, slope) in slopes.into_iter().enumerate() {
        let (below, above) = problem.room(k, point.w[k]);
        let lo = point.z_lo[k];
        let hi = point.z_hi[k];
        error = error.max((slope - lo + hi).abs());
        // Without a bound the product is NaN, which `max` drops.
        error = error.max((lo * below - phase.barrier).abs()).max((hi * above - phase.barrier).abs());
        sum += lo + hi;
    }
    error / (0.01 * sum / point.w.len() as f64).max(1.0)
}
