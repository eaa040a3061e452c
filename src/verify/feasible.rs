//! Shows that a truly feasible point lies at or next to one that is feasible only to rounding error.
//!
//! No double need satisfy an equality. So as many variables as there are equalities are left as intervals, in which
//! Krawczyk's test shows a solution, and the inequalities are checked on that box (Hansen 1992; Kearfott 1998).

use super::boxes::around;
use super::krawczyk::System;
use super::value::{meaning, true_value};
use crate::interval::{Decoration, Interval};
use crate::ir::Constant;
use crate::linalg::{Matrix, Vector, is_finite, least_squares};
use crate::model::Variable;
use crate::nlp::Nlp;
use crate::nlp::constraints::Row;

/// Free variables and active rows past which no dense system is solved: its cubic cost is then about a second.
const LARGEST_SYSTEM: usize = 400;
/// A row is active within this share of the size of its terms: a hundred times what the local solver leaves.
const ACTIVE: f64 = 1e-7;
/// How far inside an active inequality to aim, as shares of that size. The first is about ten roundings.
const MARGINS: [f64; 3] = [2e-15, 1e-13, 1e-11];
/// From within `ACTIVE`, this many Newton steps reach rounding error even with the Jacobian held fixed.
const NEWTON_STEPS: usize = 3;
/// The box for Krawczyk's test is widened by a few doubles, and at zero by a trifle of the variable's unit.
const RELATIVE_INFLATION: f64 = 1e-15;
const ABSOLUTE_INFLATION: f64 = 1e-25;

/// That a point which meets every bound and row lies in a tiny box.
pub struct Feasible {
    x: Vec<f64>,
    sides: Vec<Interval>,
    /// Whether the point is the one that `x` prints as, rather than one within `sides`.
    is_printed: bool,
}

impl Feasible {
    /// For `x` as it stands.
    pub fn at(nlp: &Nlp, x: &[f64]) -> Option<Self> {
        let sides = within_bounds(nlp, x)?;
        meets_rows(nlp, &sides, &[]).then(|| Self { x: x.to_vec(), sides, is_printed: false })
    }

    /// For `x`, or else for a point that Newton's method reaches from it.
    pub fn near(nlp: &Nlp, x: &[f64]) -> Option<Self> {
        let sides = within_bounds(nlp, x)?;
        if meets_rows(nlp, &sides, &[]) {
            return Some(Self { x: x.to_vec(), sides, is_printed: false });
        }
        let active = ActiveSet::at(nlp, x)?;
        let equalities: Vec<usize> = active.rows.iter().copied().filter(|&j| nlp.rows[j].allowed.is_point()).collect();
        MARGINS.into_iter().find_map(|margin| {
            let x = active.project(nlp, x, margin)?;
            let sides = enclose_solution(nlp, &x, &equalities, &active.free)?;
            meets_rows(nlp, &sides, &equalities).then_some(Self { x, sides, is_printed: false })
        })
    }

    /// The doubles that stand for the point.
    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// For the real point that `x` stands for when it is printed: `sqrt(x - 0.1)` is 0 at 0.1, but at no double.
    pub fn as_printed(nlp: &Nlp, x: &[f64]) -> Option<Self> {
        let sides = within_bounds(nlp, x)?;
        let point: Vec<Constant> = nlp.variables.iter().zip(x).map(|(variable, &x)| meaning(variable, x)).collect();
        let is_within = |(&real, variable): (&Constant, &Variable)| {
            let is_above = |high: Constant, low: Constant| high.key() == low.key() || (high - low).range.lo >= 0.0;
            is_above(real, variable.lower.at) && is_above(variable.upper.at, real)
        };
        let meets = |(row, value): (&Row, Constant)| holds(value.range, row.allowed);
        let is_feasible = point.iter().zip(&nlp.variables).all(is_within)
            && nlp.constraints.rows.iter().zip(nlp.row_values.values(&point)).all(meets);
        is_feasible.then(|| Self { x: x.to_vec(), sides, is_printed: true })
    }

    /// Encloses the objective at the point.
    pub fn value(&self, nlp: &Nlp) -> Interval {
        if self.is_printed { true_value(nlp.tape(), &nlp.variables, &self.x) } else { nlp.tape().value(&self.sides) }
    }
}

fn holds(value: Interval, allowed: Interval) -> bool {
    value.decoration > Decoration::Partial && allowed.lo <= value.lo && value.hi <= allowed.hi
}

/// A box at `x` that surely holds a point within the bounds, though a bound such as `pi` is not a double.
fn within_bounds(nlp: &Nlp, x: &[f64]) -> Option<Vec<Interval>> {
    let side = |(variable, &x): (&Variable, &f64)| {
        let is_on_strict_bound =
            [variable.lower, variable.upper].iter().any(|bound| bound.strict && bound.at.range.contains(x));
        let is_fraction = variable.integer && x.fract() != 0.0;
        let is_allowed = x.is_finite() && variable.range().contains(x) && !is_on_strict_bound && !is_fraction;
        is_allowed.then(|| variable.anchor(x))
    };
    nlp.variables.iter().zip(x).map(side).collect()
}

/// Whether every row but those `solved` holds all over the box.
fn meets_rows(nlp: &Nlp, sides: &[Interval], solved: &[usize]) -> bool {
    let values = nlp.row_values.values(sides);
    nlp.rows.iter().zip(values).enumerate().all(|(j, (row, value))| holds(value, row.allowed) || solved.contains(&j))
}

/// The rows that a point is on or past, linearised in the variables that can move.
pub struct ActiveSet {
    rows: Vec<usize>,
    /// For each, 1 at its upper end and -1 at its lower end; 0 for an equality.
    ends: Vec<f64>,
    free: Vec<usize>,
    /// By the variables in their units, with each row divided by its length.
    jacobian: Matrix,
    lengths: Vector,
}

impl ActiveSet {
    /// `None` if the system is too large, or a slope is not finite.
    pub fn at(nlp: &Nlp, x: &[f64]) -> Option<Self> {
        let axes = &nlp.region.axes;
        let is_free = |&i: &usize| !axes[i].integer && axes[i].range.lo < x[i] && x[i] < axes[i].range.hi;
        let free: Vec<usize> = (0..x.len()).filter(is_free).collect();
        let linear = nlp.constraints.at(x);
        let (mut rows, mut ends) = (Vec::new(), Vec::new());
        for (j, row) in nlp.constraints.rows.iter().enumerate() {
            if !row.variables.iter().any(|i| free.binary_search(i).is_ok()) {
                continue;
            }
            let allowed = nlp.rows[j].allowed;
            let (value, size) = (linear.values[j], linear.size(j, &nlp.region));
            let end = if allowed.is_point() {
                0.0
            } else if value - allowed.hi > -ACTIVE * size {
                1.0
            } else if value - allowed.lo < ACTIVE * size {
                -1.0
            } else {
                continue;
            };
            rows.push(j);
            ends.push(end);
        }
        if free.len() + rows.len() > LARGEST_SYSTEM {
            return None;
        }
        let slopes = linear.dense_jacobian(&rows, &free);
        let mut jacobian = slopes.map_with_location(|_, k, slope| slope * axes[free[k]].unit);
        if !is_finite(&jacobian) {
            return None;
        }
        let lengths = jacobian.row_iter().map(|row| row.norm().max(f64::MIN_POSITIVE));
        let lengths = Vector::from_iterator(rows.len(), lengths);
        for (mut row, &length) in jacobian.row_iter_mut().zip(&lengths) {
            row /= length;
        }
        Some(Self { rows, ends, free, jacobian, lengths })
    }

    /// Least-squares estimates of the multipliers, by row: positive at an upper end and negative at a lower one.
    /// Those of the wrong sign are left out.
    pub fn multipliers(&self, nlp: &Nlp, x: &[f64]) -> Vec<(usize, f64)> {
        let gradient = nlp.gradient_tape().values(x);
        let downhill = self.free.iter().map(|&i| -gradient[i + 1] * nlp.region.axes[i].unit);
        let downhill = Vector::from_iterator(self.free.len(), downhill);
        let Some(solved) = least_squares(self.jacobian.transpose(), &downhill) else { return Vec::new() };
        let mut multipliers = Vec::new();
        for (k, &row) in self.rows.iter().enumerate() {
            let multiplier = solved[k] / self.lengths[k];
            if multiplier.is_finite() && (self.ends[k] == 0.0 || multiplier * self.ends[k] > 0.0) {
                multipliers.push((row, multiplier));
            }
        }
        multipliers
    }

    /// Newton steps onto the equalities, and to `margin` inside the inequalities.
    fn project(&self, nlp: &Nlp, x: &[f64], margin: f64) -> Option<Vec<f64>> {
        let mut x = x.to_vec();
        for _ in 0..NEWTON_STEPS {
            let linear = nlp.constraints.at(&x);
            let shortfall = Vector::from_fn(self.rows.len(), |k, _| {
                let allowed = nlp.rows[self.rows[k]].allowed;
                let limit = if self.ends[k] < 0.0 { allowed.lo } else { allowed.hi };
                let (value, size) = (linear.values[self.rows[k]], linear.size(self.rows[k], &nlp.region));
                (limit - value - self.ends[k] * margin * size) / self.lengths[k]
            });
            let step = least_squares(self.jacobian.clone(), &shortfall)?;
            for (&i, step) in self.free.iter().zip(&step) {
                x[i] += step * nlp.region.axes[i].unit;
            }
        }
        Some(x)
    }
}

/// One of the `free` variables for each equality, in ascending order, by Gaussian elimination with column pivoting.
fn basic_variables(nlp: &Nlp, x: &[f64], equalities: &[usize], free: &[usize]) -> Option<Vec<usize>> {
    let mut rest = nlp.constraints.at(x).dense_jacobian(equalities, free);
    let mut basis = Vec::new();
    for row in 0..equalities.len() {
        let pivot = (0..free.len()).max_by(|&a, &b| rest[(row, a)].abs().total_cmp(&rest[(row, b)].abs()))?;
        rest -= rest.column(pivot) * (rest.row(row) / rest[(row, pivot)]);
        basis.push(free[pivot]);
    }
    basis.sort_unstable();
    basis.dedup();
    if basis.len() == equalities.len() { Some(basis) } else { None }
}

/// A box at `x`, within the bounds, that holds a solution of the `equalities`.
fn enclose_solution(nlp: &Nlp, x: &[f64], equalities: &[usize], free: &[usize]) -> Option<Vec<Interval>> {
    let mut sides = within_bounds(nlp, x)?;
    if equalities.is_empty() {
        return Some(sides);
    }
    let rows = &nlp.constraints.rows;
    let basis = basic_variables(nlp, x, equalities, free)?;
    let preconditioner = nlp.constraints.at(x).dense_jacobian(equalities, &basis).try_inverse().filter(is_finite)?;
    let residual: Vec<Interval> =
        equalities.iter().map(|&j| rows[j].enclose(&sides)[0] - nlp.rows[j].allowed).collect();
    for (k, &i) in basis.iter().enumerate() {
        if !sides[i].is_point() {
            return None;
        }
        // Twice the Newton step leaves the other half of the box for the Jacobian's spread.
        let step: Interval =
            residual.iter().enumerate().map(|(j, &r)| Interval::point(preconditioner[(k, j)]) * r).sum();
        let inflation = RELATIVE_INFLATION * x[i].abs() + ABSOLUTE_INFLATION * nlp.region.axes[i].unit;
        sides[i] = around(x[i], 2.0 * step.magnitude() + inflation);
        let variable = &nlp.variables[i];
        if !(variable.lower.at.range.hi < sides[i].lo && sides[i].hi < variable.upper.at.range.lo) {
            return None;
        }
    }
    let gradients: Vec<Vec<Interval>> = equalities.iter().map(|&j| rows[j].enclose(&sides)).collect();
    if gradients.iter().any(|gradient| gradient[0].decoration < Decoration::Smooth) {
        return None;
    }
    let system = System {
        sides: &basis.iter().map(|&i| sides[i]).collect::<Vec<_>>(),
        centre: &basis.iter().map(|&i| x[i]).collect::<Vec<_>>(),
        residual: &residual,
        jacobian: |j: usize, k: usize| match rows[equalities[j]].variables.binary_search(&basis[k]) {
            Ok(place) => gradients[j][place + 1],
            Err(_) => Interval::ZERO,
        },
        preconditioner: &preconditioner,
    };
    if system.krawczyk()?.proves_one_zero() { Some(sides) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nlp;

    #[test]
    fn encloses_a_solution_that_is_no_double() {
        let nlp = nlp("minimize x; subject to x^2 == 2");
        assert!(Feasible::at(&nlp, &[2f64.sqrt()]).is_none());
        let value = Feasible::near(&nlp, &[2f64.sqrt() - 1e-9]).unwrap().value(&nlp);
        assert!(value.contains(2f64.sqrt()) && value.width() < 1e-14, "{value:?}");
    }

    #[test]
    fn refuses_a_near_miss() {
        assert!(Feasible::near(&nlp("minimize x; subject to (x - 1)^2 + 1e-30 == 0"), &[1.0 + 1e-12]).is_none());
    }
}
