//! The standard errors and the intervals of a solution whose objective is a likelihood.

use super::solution::Solution;
use super::{Options, Problem, Values};
use crate::budget::Budget;
use crate::error::{Error, unless_stopped};
use crate::fit::{likelihood_intervals, standard_errors};
use crate::nlp::Nlp;
use crate::outcome::Verdict;
use std::sync::Arc;

impl Problem {
    pub(super) fn check_likelihood(&self, options: &Options) -> Result<(), Error> {
        if options.std_errors && !self.model.rows.is_empty() {
            return Err(Error::new("standard errors cannot honour constraints")
                .with_help("use bounds, solve the constraint for a variable, or ask for profile intervals"));
        }
        Ok(())
    }

    /// The negative log-likelihood. An objective that is a likelihood, and not its logarithm, is taken to that.
    fn log_likelihood(&self, x: &[f64]) -> Result<Arc<Nlp>, Error> {
        match self.minimised.logarithmic().filter(|logarithm| logarithm.is_likelihood && self.offset.is(0.0)) {
            Some(logarithm) if !logarithm.model.formula.value(x).is_nan() => Ok(Nlp::new(logarithm.model)?.into()),
            _ => self.nlp().cloned(),
        }
    }

    /// Gives a solution its standard errors and any intervals, or warnings that say why it has none.
    pub(super) fn add_uncertainty(
        &self,
        solution: &mut Solution,
        options: &Options,
        budget: &Budget,
    ) -> Result<(), Error> {
        let Some(point) = solution.point.clone() else { return Ok(()) };
        let x = self.model.places(point.as_slice());
        let nlp = self.log_likelihood(&x)?;
        let verdict = solution.hessian.as_ref().map(|hessian| hessian.verdict);
        let may_be_regular = matches!(verdict, Some(Verdict::Nondegenerate | Verdict::Unknown)) && nlp.rows.is_empty();
        // A point that the search had no time to polish is not the one whose errors are wanted.
        let is_unfinished =
            verdict == Some(Verdict::Unknown) && solution.hessian.iter().all(|hessian| hessian.eigenvalues.is_empty());
        let mut errors = None;
        if may_be_regular && !is_unfinished {
            errors = standard_errors(&nlp, &x, &self.model.shown_values, point.as_slice(), budget)?;
        }
        if let Some(errors) = &errors {
            let (own, shown) = errors.split_at(x.len());
            solution.std_errors = Some(self.point(own));
            solution.shown_errors = Some(Values::new(&self.model.shown.as_slice().into(), shown.iter().copied()));
        } else if options.std_errors {
            let why = if is_unfinished || budget.is_over() {
                "the run ended before the Hessian was inverted"
            } else {
                "the Hessian is singular, too large or not defined there"
            };
            solution.warnings.push(format!("there are no standard errors, since {why}"));
        }

        let Some(ci) = options.ci else { return Ok(()) };
        solution.ci = Some(ci);
        match unless_stopped(likelihood_intervals(&nlp, &x, errors.as_deref(), ci / 100.0, budget))?.flatten() {
            Some(ends) => solution.intervals = Some(self.names.iter().cloned().zip(ends).collect()),
            None => solution.warnings.push("there are no intervals, since the run ended before they were found".into()),
        }
        Ok(())
    }
}
