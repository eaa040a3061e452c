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
        if nlp.rows.is_empty() {
            return Vec::new();
        }
        let linear = nlp.constraints.at(x);
        let described = self.model.rows.iter().enumerate().map(|(j, row)| Constraint {
            label: row.label.clone(),
            active: linear.is_active(j, FEASIBLE, &nlp.region),
            violation: finite(linear.excess(j)),
            multiplier: multipliers.get(j).copied().and_then(finite),
        });
        described.collect()
    }
}
