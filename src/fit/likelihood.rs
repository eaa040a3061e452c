//! Standard errors at the minimum of a negative log-likelihood, from the observed information.

use crate::budget::Budget;
use crate::error::Error;
use crate::limits;
use crate::linalg::inverse_diagonal;
use crate::nlp::Nlp;

/// The roots of the inverse Hessian's diagonal, with NaN for a variable that is whole or at a bound. `None` if the
/// Hessian is not positive definite or is too large, or the budget ends first.
pub fn standard_errors(nlp: &Nlp, x: &[f64], budget: &Budget) -> Result<Option<Vec<f64>>, Error> {
    if x.len() > limits::DENSE_HESSIAN {
        return Ok(None);
    }
    let is_free = |&i: &usize| {
        let range = nlp.variables[i].range();
        !nlp.variables[i].integer && x[i] != range.lo && x[i] != range.hi
    };
    let free: Vec<usize> = (0..x.len()).filter(is_free).collect();
    let Some(information) = nlp.compiled.evaluator().hessian_until(x, &free, budget)? else { return Ok(None) };
    let Some(variances) = inverse_diagonal(&information, budget) else { return Ok(None) };
    let mut errors = vec![f64::NAN; x.len()];
    free.iter().enumerate().for_each(|(k, &i)| errors[i] = variances[k].sqrt());
    Ok(Some(errors))
}
