//! Reasons to doubt a best point: the search stalled there, or doubles rather than the formula decided it.

use super::{Problem, Solution, text};
use crate::outcome::{Sense, Verdict};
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
