//! Takes a point that nearly meets the rows onto them, as closely as doubles allow.
//!
//! A tolerance is not enough where a row is degenerate: `(x - 1)^2 <= 0` is met to 1e-10 as far as 1e-5 from 1. There
//! the Gauss-Newton method still converges, though only linearly (Reddien 1978).

use crate::budget::Budget;
use crate::linalg::{Vector, least_squares_until};
use crate::nlp::constraints::Linearisation;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};

/// At a double root each step gains one bit of the point.
const MOST_STEPS: usize = 64;
/// A step must leave at most this share of the violation. At a root of any multiplicity it leaves less than `1/e`.
const VIOLATION_LEFT: f64 = 0.5;
/// A row within this share of its size of an end is kept where it is. Chosen by trial.
const ACTIVE: f64 = 1e-9;
/// There is no line search, so the point may move only this many units. Chosen by trial.
const TRUSTED: f64 = 0.01;
/// The most entries of the dense Jacobian, whose factorisation then takes about a tenth of a second.
const MOST_ENTRIES: usize = 250_000;

/// The result breaks the rows no more than `start` does.
pub fn onto_rows(nlp: &Nlp, region: &Region, start: Found, budget: &Budget) -> Found {
    let first = nlp.constraints.at(&start.x);
    let sizes: Vec<f64> = (0..nlp.rows.len()).map(|j| first.size(j, region)).collect();
    let violation = |linear: &Linearisation| {
        (0..sizes.len()).map(|j| linear.excess(j) / sizes[j].max(f64::MIN_POSITIVE)).fold(0.0, f64::max)
    };
    if nlp.constraints.violation(&start.x, region) <= f64::EPSILON {
        return start;
    }
    let mut at = start.clone();
    for _ in 0..MOST_STEPS {
        let linear = nlp.constraints.at(&at.x);
        if violation(&linear) == 0.0 {
            break;
        }
        let Some(x) = step(nlp, region, &at.x, &linear, budget) else { break };
        let is_better = violation(&nlp.constraints.at(&x)) <= VIOLATION_LEFT * violation(&linear);
        let next = nlp.found(x);
        if !is_better || !next.value.is_finite() || region.distance(&next.x, &start.x) >= TRUSTED {
            break;
        }
        at = next;
    }
    let is_worse = nlp.constraints.violation(&at.x, region) > nlp.constraints.violation(&start.x, region);
    if is_worse { start } else { at }
}

/// The nearest point, in units, that meets the linearised rows. Variables on a bound stay there.
fn step(nlp: &Nlp, region: &Region, x: &[f64], linear: &Linearisation, budget: &Budget) -> Option<Vec<f64>> {
    let rows: Vec<usize> = (0..nlp.rows.len()).filter(|&j| linear.is_active(j, ACTIVE, region)).collect();
    let is_free = |&i: &usize| {
        let axis = &region.axes[i];
        !axis.integer && axis.range.lo < x[i] && x[i] < axis.range.hi
    };
    let free: Vec<usize> = (0..x.len()).filter(is_free).collect();
    if !(1..=MOST_ENTRIES).contains(&(rows.len() * free.len())) || budget.is_over() {
        return None;
    }
    let unit = |k: usize| region.axes[free[k]].unit;
    let mut jacobian = linear.dense_jacobian(&rows, &free).map_with_location(|_, k, slope| slope * unit(k));
    let mut shortfalls = Vector::zeros(rows.len());
    for (k, &j) in rows.iter().enumerate() {
        let allowed = nlp.rows[j].allowed;
        let value = linear.values[j];
        let length = jacobian.row(k).norm();
        if length > 0.0 {
            jacobian.row_mut(k).unscale_mut(length);
            shortfalls[k] = (value.max(allowed.lo).min(allowed.hi) - value) / length;
        }
    }
    let step = least_squares_until(jacobian, &shortfalls, budget)?;
    let mut x = x.to_vec();
    free.iter().enumerate().for_each(|(k, &i)| x[i] += step[k] * unit(k));
    region.clamp(&mut x);
    Some(x)
}
