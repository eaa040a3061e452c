//! Reasons to doubt a best point: the search stalled there, or doubles rather than the formula decided it.

use super::{Problem, Solution, text};
use crate::interval::{Decoration, Interval};
use crate::outcome::{Sense, Verdict};

impl Solution {
    /// Whether the formula curves the wrong way at the best point, which then is not even a local optimum.
    pub(super) fn is_on_a_slope(&self) -> bool {
        self.hessian.as_ref().filter(|hessian| hessian.verdict == Verdict::Nondegenerate).is_some_and(|hessian| {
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
        let formula = &self.model.formula;
        let (value, enclosure): (f64, Interval) = (formula.value(x), formula.value(&Interval::points(x)));
        let overflows = |factor: f64| {
            let within = |(x, variable): (&f64, &crate::model::Variable)| {
                (x * factor).clamp(variable.range().lo, variable.range().hi)
            };
            let beside: Vec<f64> = x.iter().zip(&self.model.variables).map(within).collect();
            !formula.value::<f64>(&beside).is_finite()
                && formula.value(&Interval::points(&beside)).decoration > Decoration::Partial
        };
        if value.abs() < 1e290 && [0.999, 1.001].into_iter().any(overflows) {
            Some("part of the formula overflows next to this point, so the search could not look beyond it".into())
        } else if !is_minimum {
            None
        } else if enclosure.has_underflowed() {
            Some("the value underflows here, so the point means little; try the formula's logarithm".into())
        } else {
            let is_rough =
                enclosure.decoration == Decoration::Smooth && enclosure.width() > 1e-9 * value.abs().max(1.0);
            is_rough
                .then(|| format!("rounding leaves the value here in doubt by {}", text::digits(enclosure.width(), 2)))
        }
    }
}
