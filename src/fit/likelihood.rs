//! Standard errors at the minimum of a negative log-likelihood, from the observed information, and its profile intervals.

use super::profile::Profile;
use super::statistics::quantile;
use crate::budget::Budget;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::{Tape, ad};
use crate::limits;
use crate::linalg::inverse_forms;
use crate::local::Solver;
use crate::nlp::Nlp;
use std::sync::Arc;

/// The errors of the variables, with NaN for one that is whole or at a bound, and then those of the outputs of
/// `derived` where its inputs are `typed`. `None` if the Hessian is not positive definite or is too large, or the budget
/// ends first.
pub fn standard_errors(
    nlp: &Nlp,
    x: &[f64],
    derived: &Tape,
    typed: &[f64],
    budget: &Budget,
) -> Result<Option<Vec<f64>>, Error> {
    if x.len() > limits::DENSE_HESSIAN {
        return Ok(None);
    }
    let is_free = |&i: &usize| {
        let range = nlp.variables[i].range();
        !nlp.variables[i].integer && x[i] != range.lo && x[i] != range.hi
    };
    let free: Vec<usize> = (0..x.len()).filter(is_free).collect();
    let Some(information) = nlp.compiled.evaluator().hessian_until(x, &free, budget)? else { return Ok(None) };
    let slopes = |&output: &_| {
        let gradient = ad::gradient(&derived.extract(&[output]), x.len()).values(typed);
        free.iter().map(|&i| gradient[1 + i]).collect()
    };
    let slopes: Vec<Vec<f64>> = derived.outputs.iter().map(slopes).collect();
    let Some(variances) = inverse_forms(&information, &slopes, budget) else { return Ok(None) };
    let mut errors = vec![f64::NAN; x.len()];
    free.iter().enumerate().for_each(|(k, &i)| errors[i] = variances[k].sqrt());
    // What only held variables decide has no error that the Hessian could give.
    errors.extend(
        variances[free.len()..].iter().map(|&variance| if variance > 0.0 { variance.sqrt() } else { f64::NAN }),
    );
    Ok(Some(errors))
}

/// For each variable, where the least value over the others has risen from that at `x` by half the quantile of
/// chi-squared. `errors` guide the first steps. `None` if the budget ends first.
pub fn likelihood_intervals(
    nlp: &Arc<Nlp>,
    x: &[f64],
    errors: Option<&[f64]>,
    confidence: f64,
    budget: &Budget,
) -> Result<Option<Vec<[Option<f64>; 2]>>, Error> {
    let solver = Solver::within(nlp, budget)?;
    let reach = quantile(confidence, None);
    let least = nlp.found(x.to_vec()).value;
    let interval = |i: usize| {
        if nlp.variables[i].integer || budget.is_over() {
            return [None; 2];
        }
        let mut region = nlp.region.clone();
        let refit = &mut |held: f64, from: &Vec<f64>| {
            region.axes[i].range = Interval::point(held);
            let end = solver.polish(&region, &[&from[..i], &[held], &from[i + 1..]].concat(), budget)?.at;
            Some((end.value, end.x))
        };
        let profile =
            Profile { refit, centre: x[i], range: nlp.variables[i].range(), least, rise: reach * reach / 2.0, budget };
        profile.interval(&x.to_vec(), errors.map_or(f64::NAN, |errors| reach * errors[i]))
    };
    let all = budget.map(x.len(), interval);
    Ok((!budget.is_over()).then_some(all))
}
