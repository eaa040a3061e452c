//! Finds the parameters whose best value is infinite, so that the search only stopped somewhere along the way.

use super::projection::{Projection, Trial};
use super::rounding::doubt;
use crate::budget::Budget;

/// Such a parameter can grow by these factors at no cost. They are not whole, so that a wave does not meet its alias,
/// and small, so that an exponential does not overflow.
const OUTWARD: [f64; 2] = [1.37, 2.09];
/// But it cannot shrink by all of these, as one can that does not matter. Chosen by trial.
const INWARD: [f64; 6] = [1e-1, 1e-2, 1e-4, 1e-8, 1e-16, 1e-64];

/// The nonlinear parameters that run to infinity from `best`, each with only the linear ones following it.
pub fn runaways(projection: &mut Projection, best: &Trial, budget: &Budget) -> Vec<usize> {
    let separation = projection.separation;
    let mut is_as_good = |k: usize, factor: f64| {
        let mut x = separation.nonlinear_part(&best.parameters);
        x[k] *= factor;
        let trial = projection.project(&x)?;
        let least = trial.rss - doubt(projection.rows, &trial.parameters, trial.rss);
        Some(projection.is_as_good(least, best.rss))
    };
    let mut found = Vec::new();
    for (k, &i) in separation.nonlinear.iter().enumerate().take_while(|_| !budget.is_over()) {
        let is_open = separation.range(i).contains(f64::INFINITY.copysign(best.parameters[i]));
        if is_open
            && OUTWARD.into_iter().all(|factor| is_as_good(k, factor) == Some(true))
            && INWARD.into_iter().any(|factor| is_as_good(k, factor) == Some(false))
        {
            found.push(i);
        }
    }
    found
}
