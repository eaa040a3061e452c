//! How each constraint stands at the best point.

use super::Problem;
use super::record::{finite, record};
use crate::nlp::Nlp;
use crate::nlp::constraints::FEASIBLE;

record! {
    /// One constraint at the best point.
    Constraint {
        /// The constraint as it was read, with the values of its indices.
        label: String => &str,
        /// Whether the point is on its edge, or past it.
        active: bool => bool,
        /// By how much one side exceeds the other, where it should not.
        violation: Option<f64> => Option<f64>,
        /// How fast the best value gets better as the constraint is loosened, or an equality's right side is raised.
        multiplier: Option<f64> => Option<f64>,
    }
}

impl Problem {
    pub(super) fn constraints_at(&self, nlp: &Nlp, x: &[f64], multipliers: &[f64]) -> Vec<Constraint> {
        let described = self.model.rows.iter().zip(&nlp.constraints.rows).enumerate().map(|(j, (constraint, row))| {
            let (value, scale) = row.measure(x, &nlp.region);
            Constraint {
                label: constraint.label.clone(),
                active: row.equality || !(value < -FEASIBLE * scale),
                violation: finite(row.excess(value)),
                multiplier: multipliers.get(j).copied().and_then(finite),
            }
        });
        described.collect()
    }
}
