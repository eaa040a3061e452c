//! Newton's method for a [`Convex`] problem (proximal Newton; Lee, Sun and Saunders 2014).
//!
//! Each step minimises the quadratic model exactly, with the kinks, the bounds and the rows, by the primal-dual
//! active-set method (Hintermüller, Ito and Kunisch 2002). That can cycle, and the caller then needs another method.

use super::line_search::ARMIJO;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::linalg::definite::Factors;
use crate::linalg::{Matrix, Vector, add_scaled, balance, dot};
use crate::model::convex::{Affine, Convex, coefficient};

const MOST_STEPS: usize = 60;
const MOST_ACTIVE_SETS: usize = 40;
/// A step is halved until it meets Armijo's rule, up to so many times.
const MOST_HALVINGS: i32 = 60;
/// After a step that gains less than this share of the function's size, the Hessian is kept for as long as each step
/// gains less than `FAST` of the last.
const SAME_CURVATURE: f64 = 1e-2;
const FAST: f64 = 1e-2;
/// Gains as shares of the function's size. Below the first, a step is taken whole and the Hessian is kept. After a step
/// below the second, the point is as good as doubles allow.
const NEAR: f64 = 1e-9;
const CONVERGED: f64 = 1e-18;
/// The first of those, as a share of a `span`.
const NEAR_IN_SPAN: f64 = 1e-3;
/// Near the minimum, a gain that is more than this share of the last is rounding.
const STALLED: f64 = 0.25;
/// A balanced pivot below this shows that the rows depend on each other, as far as the free variables go.
const DEPENDENT: f64 = 1e-6;

/// A point, and the multipliers of the rows there.
#[derive(Clone)]
pub struct Iterate {
    pub x: Vec<f64>,
    pub multipliers: Vec<f64>,
}

/// What a variable does in the minimum of the model.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It stays on a bound or a kink at this place.
    Held(f64),
    /// It is free, and its kink adds this slope.
    Free(f64),
}

/// Each variable's role, and the limit at which each row is held, if it is.
type ActiveSet = (Vec<Role>, Vec<Option<f64>>);

/// The quadratic model at a point.
struct Model<'a> {
    problem: &'a Convex,
    ranges: &'a [Interval],
    kinks: Vec<f64>,
    /// Each row's gradient.
    normals: Vec<Vec<f64>>,
    hessian: Vec<f64>,
    /// The Hessian's factors on the variables that were free last.
    factored: Option<(Vec<bool>, Factors<'a>)>,
}

impl Model<'_> {
    /// A variable's role if it alone could move from `x`, where the smooth part has this slope.
    fn role(&self, i: usize, x: f64, slope: f64) -> Role {
        let range = self.ranges[i];
        let unpulled = x - slope / self.hessian[i];
        let pull = self.kinks[i] / self.hessian[i];
        let end = if unpulled.abs() > pull { unpulled - pull.copysign(unpulled) } else { 0.0 };
        if !range.contains(end) || range.is_point() || (end == 0.0 && pull > 0.0) {
            Role::Held(end.clamp(range.lo, range.hi))
        } else {
            Role::Free(if pull > 0.0 { self.kinks[i].copysign(end) } else { 0.0 })
        }
    }

    /// The model's gradient at `to`, with the pull of the rows.
    fn slopes(&self, from: &[f64], gradient: &[f64], to: &Iterate) -> Vec<f64> {
        let step: Vec<f64> = to.x.iter().zip(from).map(|(to, from)| to - from).collect();
        let mut slopes = self.problem.pattern.times(&self.hessian, &step);
        add_scaled(&mut slopes, 1.0, gradient);
        self.normals.iter().zip(&to.multipliers).for_each(|(normal, &pull)| add_scaled(&mut slopes, pull, normal));
        slopes
    }

    /// The limit at which each row should be held next, after a step to `at`. A row whose multiplier pulls the wrong way
    /// is let go, and one that is broken is taken up.
    fn limits(&self, at: &Iterate) -> Vec<Option<f64>> {
        let limit = |((row, allowed), &multiplier): (&(Affine, Interval), &f64)| {
            let value: f64 = row.value(&at.x);
            let is_nearer_the_top = allowed.hi - value < value - allowed.lo;
            let is_pressed = if is_nearer_the_top { multiplier > 0.0 } else { multiplier < 0.0 };
            let is_broken = multiplier == 0.0 && !allowed.contains(value);
            (allowed.is_point() || is_pressed || is_broken).then_some(if is_nearer_the_top {
                allowed.hi
            } else {
                allowed.lo
            })
        };
        self.problem.rows.iter().zip(&at.multipliers).map(limit).collect()
    }

    /// The model's minimum, if the variables keep these roles and the rows these limits.
    fn minimum_with(&mut self, (roles, limits): &ActiveSet, from: &[f64], gradient: &[f64]) -> Option<Iterate> {
        let is_free: Vec<bool> = roles.iter().map(|role| matches!(role, Role::Free(_))).collect();
        let held = |(role, &x): (&Role, &f64)| if let Role::Held(place) = *role { place } else { x };
        let mut to = Iterate { x: roles.iter().zip(from).map(held).collect(), multipliers: Vec::new() };
        let mut slopes = self.slopes(from, gradient, &to);
        for (slope, role) in slopes.iter_mut().zip(roles) {
            *slope += if let Role::Free(of_kink) = role { *of_kink } else { 0.0 };
        }
        if self.factored.as_ref().is_none_or(|(known, _)| *known != is_free) {
            self.factored = self.problem.pattern.factor(&self.hessian, &is_free).map(|factors| (is_free, factors));
        }
        let (_, factors) = self.factored.as_mut()?;
        add_scaled(&mut to.x, -1.0, &factors.solve(&slopes));

        // Each multiplier moves the point along one direction, and together they must bring it onto the rows.
        let active: Vec<(usize, f64)> = limits.iter().enumerate().filter_map(|(j, &limit)| Some((j, limit?))).collect();
        let directions: Vec<Vec<f64>> = active.iter().map(|&(j, _)| factors.solve(&self.normals[j])).collect();
        let count = active.len();
        let (schur, scale) =
            balance(&Matrix::from_fn(count, count, |j, k| dot(&self.normals[active[j].0], &directions[k])));
        let schur =
            schur.cholesky().filter(|schur| schur.l_dirty().diagonal().iter().all(|&pivot| pivot > DEPENDENT))?;
        let misses =
            Vector::from_iterator(count, active.iter().map(|&(j, limit)| self.problem.rows[j].0.value(&to.x) - limit));
        let pulls = schur.solve(&misses.component_mul(&scale)).component_mul(&scale);
        to.multipliers = vec![0.0; limits.len()];
        for ((&(j, _), direction), &pull) in active.iter().zip(&directions).zip(&pulls) {
            to.multipliers[j] = pull;
            add_scaled(&mut to.x, -pull, direction);
        }
        Some(to)
    }

    fn minimum(&mut self, from: &Iterate, gradient: &[f64], budget: &Budget) -> Option<Iterate> {
        let mut to = from.clone();
        let mut tried: Vec<ActiveSet> = Vec::new();
        while tried.len() < MOST_ACTIVE_SETS && !budget.is_over() {
            let slopes = self.slopes(&from.x, gradient, &to);
            let set = ((0..slopes.len()).map(|i| self.role(i, to.x[i], slopes[i])).collect(), self.limits(&to));
            // A cycle may be only rounding, at a variable that is equally well held or free. The proof will tell.
            if tried.contains(&set) {
                to.x.iter_mut().zip(self.ranges).for_each(|(x, range)| *x = x.clamp(range.lo, range.hi));
                return Some(to);
            }
            to = self.minimum_with(&set, &from.x, gradient)?;
            tried.push(set);
        }
        None
    }

    /// What the step gains if the smooth part is taken as linear, with the rows' pull added so that rounding across
    /// them does not count.
    fn promised_gain(&self, from: &[f64], gradient: &[f64], to: &Iterate) -> f64 {
        let mut slopes = gradient.to_vec();
        self.normals.iter().zip(&to.multipliers).for_each(|(normal, &pull)| add_scaled(&mut slopes, pull, normal));
        let gain = |i: usize| slopes[i] * (from[i] - to.x[i]) + self.kinks[i] * (from[i].abs() - to.x[i].abs());
        // An inequality may truly move, so its pull is taken out again.
        let approach = |((row, allowed), pull): (&(Affine, Interval), &f64)| {
            if allowed.is_point() { 0.0 } else { pull * (row.value(&to.x) - row.value(from)) }
        };
        (0..from.len()).map(gain).chain(self.problem.rows.iter().zip(&to.multipliers).map(approach)).sum()
    }
}

/// The first point on the way back from `to` that gains enough, with its value.
fn line_search(problem: &Convex, from: &[f64], value: f64, to: &[f64], promised: f64) -> Option<(Vec<f64>, f64)> {
    (0..MOST_HALVINGS).map(|halvings| 0.5f64.powi(halvings)).find_map(|share| {
        let between = |(&from, &to): (&f64, &f64)| if share == 1.0 { to } else { from + share * (to - from) };
        let x: Vec<f64> = from.iter().zip(to).map(between).collect();
        let lower: f64 = problem.function.value(&x);
        (lower <= value - ARMIJO * share * promised).then_some((x, lower))
    })
}

/// The minimum within the `ranges`, and the Hessian next to it. `None` if a Hessian is not positive definite, the
/// steps do not converge, or the budget ends first.
///
/// `span` is the change in value over which the Hessian changes much, if that is less than the function's size.
pub fn minimise(
    problem: &Convex,
    ranges: &[Interval],
    start: Vec<f64>,
    span: f64,
    budget: &Budget,
) -> Option<(Iterate, Vec<f64>)> {
    let normal = |(row, _): &(Affine, Interval)| {
        let mut normal = vec![0.0; start.len()];
        row.add_slopes(1.0, &mut normal);
        normal
    };
    let mut model = Model {
        problem,
        ranges,
        kinks: problem.kinks.iter().map(|&weight| coefficient(weight)).collect(),
        normals: problem.rows.iter().map(normal).collect(),
        hessian: Vec::new(),
        factored: None,
    };
    let mut value: f64 = problem.function.value(&start);
    let mut at = Iterate { x: start, multipliers: vec![0.0; problem.rows.len()] };
    let mut first_gain = 0.0;
    let mut last_gain = f64::INFINITY;
    let mut gain_before = f64::INFINITY;
    let mut is_fresh = false;
    for step in 0..MOST_STEPS {
        let size = value.abs().max(first_gain);
        let near = (NEAR * size).min(NEAR_IN_SPAN * span);
        let is_steady = last_gain <= near
            || (last_gain <= SAME_CURVATURE * size.min(span) && (is_fresh || last_gain <= FAST * gain_before));
        is_fresh = step == 0 || !(problem.is_quadratic || is_steady);
        if is_fresh {
            model.hessian = problem.hessian_near(&at.x)?;
            model.factored = None;
        }
        if !value.is_finite() || !model.hessian[..ranges.len()].iter().all(|&entry| entry > 0.0) {
            return None;
        }
        let gradient = problem.gradient(&at.x)?;
        let to = model.minimum(&at, &gradient, budget)?;
        let gain = model.promised_gain(&at.x, &gradient, &to);
        if gain.abs() <= near && step > 0 {
            at = to;
            if gain <= CONVERGED * size || gain > STALLED * last_gain {
                return Some((at, model.hessian));
            }
        } else if step == 0 && !problem.rows.is_empty() {
            // The start is not on the rows, so its value means nothing.
            value = problem.function.value(&to.x);
            at = to;
        } else {
            (at.x, value) = line_search(problem, &at.x, value, &to.x, gain.max(0.0))?;
            at.multipliers = to.multipliers;
        }
        first_gain = if step == 0 { gain.abs() } else { first_gain };
        gain_before = last_gain;
        last_gain = gain.abs();
    }
    None
}
