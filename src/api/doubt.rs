//! Reasons to doubt a best point: the search stalled there, or doubles rather than the formula decided it.

use super::{Problem, Solution, text};
use crate::global::Outcome;
use crate::outcome::{Sense, Status, Verdict};
use crate::verify::{Doubt, doubt};

impl Solution {
    /// Whether the formula curves the wrong way at the best point, which then is not even a local optimum.
    pub(super) fn is_on_a_slope(&self) -> bool {
        let may_be_regular = |verdict| matches!(verdict, Verdict::Nondegenerate | Verdict::Unknown);
        self.hessian.as_ref().filter(|hessian| may_be_regular(hessian.verdict)).is_some_and(|hessian| {
            if self.sense == Sense::Maximize {
                hessian.eigenvalues.last().is_some_and(|&most| most > 0.0)
            } else {
                hessian.index > 0
            }
        })
    }
}

impl Problem {
    /// A warning for constraints that no point meets in real arithmetic, though one does within the tolerance.
    pub(super) fn near_miss(&self, outcome: &Outcome) -> Option<String> {
        let nearest = outcome.minima.first().filter(|_| outcome.status() == Status::Infeasible)?;
        let warning = "no point meets the constraints exactly, but one misses them by less than 1e-9 of their size; \
                       rounded data can cause that";
        (outcome.claim.is_proved() && self.nlp().ok()?.is_feasible(&nearest.at.x)).then(|| warning.into())
    }

    pub(super) fn arithmetic_in_doubt(&self, x: &[f64], is_minimum: bool) -> Option<String> {
        match doubt(&self.model, x)? {
            Doubt::Overflow => {
                Some("part of the formula overflows next to this point, so the search could not look beyond it".into())
            }
            _ if !is_minimum => None,
            Doubt::Underflow => {
                Some("the value underflows here, so the point means little; try the formula's logarithm".into())
            }
            Doubt::Domain => Some("rounding leaves it in doubt whether the formula has a value here".into()),
            Doubt::Rounding(width) => {
                Some(format!("rounding leaves the value here in doubt by {}", text::digits(width, 2)))
            }
        }
    }
}
