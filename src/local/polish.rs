//! Takes a point that is near a minimum to that minimum, as closely as doubles allow: BFGS, then Newton's method, and
//! where that does not converge, a coordinate search or a step along negative curvature.

use super::tidy::tidy;
use super::{Goal, minimise_each};
use crate::budget::Budget;
use crate::codegen::Evaluator;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, Vector, balance, is_finite, spectrum};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::verify::LARGEST_DENSE;
use nalgebra::{Cholesky, Dyn};

/// Operations that each stage may spend: under a second.
const EFFORT: u64 = 2_000_000_000;
/// Times that the stages are gone through.
const ROUNDS: usize = 4;
/// BFGS starts with a step of this many units, which keeps it in the basin.
const FIRST_STEP: f64 = 1e-5;
/// What a BFGS step costs for each variable, beside its evaluation.
const UPDATE_COST: u64 = 30;
/// At a degenerate minimum Newton's method converges only linearly.
const MOST_NEWTON_STEPS: usize = 100;
/// From the minimum of a sample of the rows, so many steps are plenty. Each is tried at these lengths in turn.
const MOST_PLAIN_STEPS: usize = 20;
const PLAIN_LENGTHS: [f64; 3] = [1.0, 0.4, 0.1];
/// A Hessian is kept while it predicts each gain to this share, and each is less than this share of the last.
const SAME_CURVATURE: f64 = 0.05;
/// The rounding error of a long sum, as a share of it.
const SUM_ROUNDING: f64 = 1e-13;
/// The multiples of the identity that are added to the balanced Hessian, until it is positive definite.
const SHIFTS: [f64; 5] = [0.0, 1e-9, 1e-4, 1e-1, 10.0];
/// A Newton step is negligible below this many units, and short below this share of each coordinate.
const NEGLIGIBLE_STEP: f64 = 1e-7;
const SHORT_STEP: f64 = 1e-6;
/// A step that leaves the value level is taken if it leaves only this share of the gradient.
const GRADIENT_LEFT: f64 = 0.1;
/// Multiples of Newton's step. The minimum of `x^p` is `p - 1` steps away, and a bent valley wants less than one.
const NEWTON_LENGTHS: [f64; 8] = [1.0, 2.0, 3.0, 5.0, 7.0, 0.5, 0.1, 0.01];
/// A gain of less than this share of the value is about two ulps.
const ROUNDING: f64 = 4e-16;
/// Lengths that are tried at once, each in both directions, which fills the lanes.
const LENGTHS: i32 = Evaluator::LANES as i32 / 2;
/// Steps off a saddle are the powers of this, in units.
const SADDLE_RATIO: f64 = 0.2;
/// The coordinate search begins at this many units. It ends at an ulp of the coordinate or, near zero, at so many.
const LONGEST_PROBE: f64 = 0.01;
const SHORTEST_PROBE_SHARE: f64 = 1e-16;
const SHORTEST_PROBE: f64 = 1e-20;
const MOST_PROBES_PER_VARIABLE: usize = 200;

struct Polisher<'a> {
    nlp: &'a Nlp,
    region: &'a Region,
    evaluator: Evaluator<'a>,
    budget: &'a Budget,
    at: Found,
    gradient: Vec<f64>,
}

/// The Hessian on the free variables, balanced: its entry `(i, j)` is multiplied by `scale[i] scale[j]`.
struct Hessian {
    free: Vec<usize>,
    balanced: Matrix,
    scale: Vector,
}

/// Heeds only the bounds. Once the budget is over, it returns the best point so far.
pub fn polish(nlp: &Nlp, region: &Region, start: &[f64], budget: &Budget) -> Found {
    let at = Found { x: start.to_vec(), value: f64::INFINITY };
    let gradient = vec![0.0; nlp.len()];
    let mut polisher = Polisher { nlp, region, evaluator: nlp.compiled.evaluator(), budget, at, gradient };
    polisher.move_to(start.to_vec());
    if !(nlp.is_long_and_smooth() && polisher.plain_newton()) {
        polisher.all_stages();
    }
    // At the domain's edge, the interpreter can find no value where machine code did.
    let mut found = nlp.found(polisher.at.x);
    if found.value == f64::INFINITY {
        found = nlp.found(start.to_vec());
    }
    tidy(nlp, region, found, budget)
}

/// How many steps of this cost a stage may take.
fn affordable(cost: u64, most: usize) -> usize {
    ((EFFORT / (cost + 1)) as usize).min(most).max(2)
}

/// The first of the `SHIFTS` that makes the matrix positive definite, and the factors of that sum.
fn shifted_cholesky(matrix: &Matrix) -> Option<(f64, Cholesky<f64, Dyn>)> {
    let identity = Matrix::identity(matrix.nrows(), matrix.ncols());
    SHIFTS.into_iter().find_map(|shift| Some((shift, (matrix + &identity * shift).cholesky()?)))
}

/// Each of the lengths, forwards and backwards.
fn both_ways(length: impl Fn(i32) -> f64) -> impl Iterator<Item = f64> {
    (0..LENGTHS).flat_map(move |k| [length(k), -length(k)])
}

impl Polisher<'_> {
    fn move_to(&mut self, x: Vec<f64>) {
        self.at = Found { value: self.evaluator.gradient(&x, &mut self.gradient), x };
    }

    fn all_stages(&mut self) {
        let is_rough = self.nlp.can_be_rough();
        for _ in 0..ROUNDS {
            if !self.at.value.is_finite() || self.budget.is_over() {
                break;
            }
            self.bfgs();
            if self.newton() && (!is_rough || self.is_smooth_here()) {
                break;
            }
            let before = self.at.value;
            if is_rough {
                self.coordinate_search();
            }
            if !(self.at.value < before || self.leave_saddle()) {
                break;
            }
        }
    }

    fn is_smooth_here(&self) -> bool {
        let nearby: Vec<Interval> = self.at.x.iter().map(|&x| Interval::around(x)).collect();
        self.nlp.tape().value(&nearby).decoration == Decoration::Smooth
    }

    fn bfgs(&mut self) {
        let n = self.nlp.len();
        let steps = affordable(self.nlp.compiled.cost() + UPDATE_COST * n as u64, Goal::thorough(n).most_steps);
        let goal = Goal { reach: FIRST_STEP, ..Goal::bottom(steps) };
        let start = vec![self.at.x.clone()];
        let end = minimise_each(self.nlp, self.region, start, goal, self.budget).remove(0);
        if end.value < self.at.value {
            self.move_to(end.x);
        }
    }

    /// `None` if it is too large or not finite, or the budget is over.
    fn hessian(&mut self) -> Option<Hessian> {
        let x = &self.at.x;
        if x.len() > LARGEST_DENSE || self.budget.is_over() {
            return None;
        }
        let free: Vec<usize> = (0..x.len()).filter(|&i| !self.region.is_blocked(i, x[i], self.gradient[i])).collect();
        let hessian = self.evaluator.hessian_until(x, &free, self.budget).ok()??;
        if !is_finite(&hessian) {
            return None;
        }
        let (balanced, scale) = balance(&hessian);
        Some(Hessian { free, balanced, scale })
    }

    /// The point after `length` times a step in the `free` variables, kept within the bounds.
    fn moved(&self, free: &[usize], step: &Vector, length: f64) -> Vec<f64> {
        let mut x = self.at.x.clone();
        for (&i, step) in free.iter().zip(step) {
            x[i] += length * step;
        }
        self.region.clamp(&mut x);
        x
    }

    /// Newton's method with few safeguards, for where each evaluation counts. It keeps a Hessian while that serves well.
    /// Returns whether it converged, and otherwise leaves the point no higher than it was.
    fn plain_newton(&mut self) -> bool {
        let mut kept = None;
        let mut last_gain = f64::INFINITY;
        for _ in 0..MOST_PLAIN_STEPS {
            let factored = |Hessian { free, balanced, scale }| Some((free, balanced.cholesky()?, scale));
            let Some((free, factor, scale)) = kept.take().or_else(|| self.hessian().and_then(factored)) else {
                return false;
            };
            let slope = Vector::from_fn(free.len(), |k, _| self.gradient[free[k]] * scale[k]);
            let solution = factor.solve(&slope);
            let gain = 0.5 * solution.dot(&slope);
            let step = -solution.component_mul(&scale);
            let before = self.at.value;
            let rounding = SUM_ROUNDING * before.abs();
            // The first length nearly always serves, so the gradient is taken in the same pass as the value.
            let mut gradient = vec![0.0; self.nlp.len()];
            let gaining = |length: f64| {
                let x = self.moved(&free, &step, length);
                let value = self.evaluator.gradient(&x, &mut gradient);
                (value <= before - 0.5 * length * gain + rounding).then_some(Found { x, value })
            };
            let Some(next) = PLAIN_LENGTHS.into_iter().find_map(gaining) else { return false };
            let is_negligible = self.region.distance(&next.x, &self.at.x) < NEGLIGIBLE_STEP;
            self.at = next;
            self.gradient = gradient;
            if is_negligible && gain <= ROUNDING * self.at.value.abs() {
                let is_held = |i: usize| self.region.is_blocked(i, self.at.x[i], self.gradient[i]);
                return (0..self.nlp.len()).all(|i| free.contains(&i) || is_held(i));
            }
            let is_as_predicted = (before - self.at.value - gain).abs() <= SAME_CURVATURE * gain + rounding;
            kept = (is_as_predicted && gain < SAME_CURVATURE * last_gain).then_some((free, factor, scale));
            last_gain = gain;
        }
        false
    }

    /// Newton's method with a modified Hessian (Nocedal and Wright, Numerical Optimization, section 3.4). Returns
    /// whether it ended at a point with a positive definite Hessian and a negligible step.
    fn newton(&mut self) -> bool {
        let n = self.nlp.len() as u64;
        // A Hessian is `n` products of about four evaluations each, and is then factored.
        for _ in 0..affordable(4 * n * (self.nlp.compiled.cost() + n * n), MOST_NEWTON_STEPS) {
            let Some(Hessian { free, balanced, scale }) = self.hessian() else { return false };
            let Some((shift, factor)) = shifted_cholesky(&balanced) else { return false };
            let scaled = |gradient: &[f64]| Vector::from_fn(free.len(), |k, _| gradient[free[k]] * scale[k]);
            let slope = scaled(&self.gradient);
            let step = -factor.solve(&slope).component_mul(&scale);

            // At the bottom the value is flat to rounding, and only the gradient still tells better from worse.
            let full = self.moved(&free, &step, 1.0);
            let mut gradient = vec![0.0; full.len()];
            let value = self.evaluator.gradient(&full, &mut gradient);
            let is_negligible = self.region.distance(&full, &self.at.x) < NEGLIGIBLE_STEP;
            let is_short = full.iter().zip(&self.at.x).all(|(to, x)| (to - x).abs() <= SHORT_STEP * x.abs());
            let is_level = (is_negligible || is_short)
                && (value <= self.at.value || value - self.at.value <= self.nlp.rounding_error(&full));
            if is_level && scaled(&gradient).norm() < GRADIENT_LEFT * slope.norm() {
                self.move_to(full);
                continue;
            }

            let trials = NEWTON_LENGTHS.iter().map(|&length| self.moved(&free, &step, length)).collect();
            let least_gain = if is_level { ROUNDING * self.at.value.abs() } else { 0.0 };
            if !self.take_lowest(trials, least_gain) {
                return shift == 0.0 && is_negligible;
            }
        }
        false
    }

    /// Moves to the lowest of some points, if it gains more than `least_gain`.
    fn take_lowest(&mut self, mut trials: Vec<Vec<f64>>, least_gain: f64) -> bool {
        let values = self.evaluator.values_at(&trials);
        let value = |lane: usize| values[lane];
        let lower = (0..trials.len()).filter(|&lane| value(lane) < self.at.value - least_gain);
        let Some(lowest) = lower.min_by(|&a, &b| value(a).total_cmp(&value(b))) else { return false };
        self.move_to(trials.swap_remove(lowest));
        true
    }

    /// Steps off a saddle, or off a flat point such as that of `x^3`, along the direction of least curvature.
    fn leave_saddle(&mut self) -> bool {
        let Some(Hessian { free, balanced, scale }) = self.hessian() else { return false };
        if free.is_empty() {
            return false;
        }
        let Some(spectrum) = spectrum(&balanced) else { return false };
        let softest = spectrum.vectors.column(0).component_mul(&scale);
        let in_units = free.iter().zip(&softest).map(|(&i, step)| step.abs() / self.region.axes[i].unit);
        let size = in_units.fold(0.0, f64::max);
        let lengths = both_ways(|k| SADDLE_RATIO.powi(k + 1) / size);
        let trials = lengths.map(|length| self.moved(&free, &softest, length)).collect();
        self.take_lowest(trials, 2.0 * self.nlp.rounding_error(&self.at.x))
    }

    /// Needs no gradient: tries steps of every size along each axis, which finds kinks, jumps and domain edges.
    fn coordinate_search(&mut self) {
        let n = self.nlp.len();
        // Each trial point is also copied, clamped and loaded.
        let cost = LENGTHS as u64 * (self.nlp.compiled.cost() + 4 * n as u64);
        let mut probes = affordable(cost, MOST_PROBES_PER_VARIABLE * n);
        let along = Vector::repeat(1, 1.0);
        for i in (0..n).filter(|&i| !self.region.axes[i].integer) {
            let unit = self.region.axes[i].unit;
            let mut longest = LONGEST_PROBE * unit;
            while longest > (SHORTEST_PROBE_SHARE * self.at.x[i].abs()).max(SHORTEST_PROBE * unit) {
                if probes == 0 || self.budget.is_over() {
                    return;
                }
                probes -= 1;
                let lengths = both_ways(|k| longest / f64::from(1 << k));
                let trials = lengths.map(|length| self.moved(&[i], &along, length)).collect();
                if !self.take_lowest(trials, 0.0) {
                    longest /= f64::from(1 << LENGTHS);
                }
            }
        }
    }
}
