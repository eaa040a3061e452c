//! Takes a point that nearly meets the rows onto them, as closely as doubles allow.
//!
//! A tolerance is not enough where a row is degenerate: `(x - 1)^2 <= 0` is met to 1e-10 as far as 1e-5 from 1. There
//! the Gauss-Newton method still converges, though only linearly (Reddien 1978).

use crate::budget::Budget;
use crate::linalg::add_scaled;
use crate::model::FEASIBLE;
use crate::nlp::constraints::Linearisation;
use crate::nlp::projection::{ActiveRow, shortest_step};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};

/// At a double root each step gains one bit of the point.
const MOST_STEPS: usize = 64;
/// A step must leave at most this share of the violation. At a root of any multiplicity it leaves less than `1/e`.
const VIOLATION_LEFT: f64 = 0.5;
/// Without a line search, Newton's method may move a point only this many units, lest it leave its basin.
pub const TRUSTED_DISTANCE: f64 = 0.01;

/// The result breaks the rows no more than `start` does.
pub fn onto_rows(nlp: &Nlp, region: &Region, start: Found, budget: &Budget) -> Found {
    let first_violation = nlp.constraints.violation(&start.x, region);
    if first_violation <= f64::EPSILON {
        return start;
    }
    // Progress is measured in the sizes at the start, since those of a degenerate row shrink with its violation.
    let first = nlp.constraints.at(&start.x);
    let sizes: Vec<f64> = (0..nlp.rows.len()).map(|j| first.size(j, region).max(f64::MIN_POSITIVE)).collect();
    let violation = |linear: &Linearisation| (0..sizes.len()).map(|j| linear.excess(j) / sizes[j]).fold(0.0, f64::max);
    let mut at = start.clone();
    for _ in 0..MOST_STEPS {
        let linear = nlp.constraints.at(&at.x);
        if violation(&linear) == 0.0 || budget.is_over() {
            break;
        }
        let Some(x) = projected(nlp, region, &at.x, &linear, budget) else { break };
        let is_better = violation(&nlp.constraints.at(&x)) <= VIOLATION_LEFT * violation(&linear);
        let next = nlp.found(x);
        if !is_better || !next.value.is_finite() || region.distance(&next.x, &start.x) >= TRUSTED_DISTANCE {
            break;
        }
        at = next;
    }
    if nlp.constraints.violation(&at.x, region) > first_violation { start } else { at }
}

/// The nearest point, in units, that meets the linearised rows. A variable on a bound stays there, and a row that is only
/// just met keeps its value.
fn projected(nlp: &Nlp, region: &Region, x: &[f64], linear: &Linearisation, budget: &Budget) -> Option<Vec<f64>> {
    let mut rows = Vec::new();
    for (j, row) in nlp.rows.iter().enumerate() {
        if linear.is_active(j, FEASIBLE, region) {
            rows.push(ActiveRow::equality(j, linear.values[j].max(row.allowed.lo).min(row.allowed.hi)));
        }
    }
    let mut weights = vec![0.0; x.len()];
    for (i, axis) in region.axes.iter().enumerate() {
        if !axis.integer && axis.range.lo < x[i] && x[i] < axis.range.hi {
            weights[i] = axis.unit;
        }
    }
    let mut moved = x.to_vec();
    add_scaled(&mut moved, 1.0, &shortest_step(&rows, linear, &weights, budget)?);
    region.clamp(&mut moved);
    Some(moved)
}
