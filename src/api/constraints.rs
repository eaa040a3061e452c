//! How each constraint stands at the best point.

use super::Problem;
use super::record::{finite, record};
use crate::error::Error;
use crate::global::Outcome;
use crate::model::FEASIBLE;
use crate::model::Row;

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
        /// Absent unless the first-order conditions hold and leave it just one value.
        multiplier: Option<f64> => Option<f64>,
    }
}

impl Problem {
    pub(super) fn constraints_of(&self, outcome: &Outcome) -> Result<Vec<Constraint>, Error> {
        let Some(best) = outcome.minima.first().filter(|_| !self.model.rows.is_empty()) else { return Ok(Vec::new()) };
        let nlp = self.nlp_for_rows()?;
        let linear = nlp.constraints.at(&best.at.x);
        // At a lower end the Lagrangian's multiplier is negative.
        let has_a_floor = |row: &Row| row.allowed.lo.is_finite() && !row.allowed.is_point();
        let described = self.model.rows.iter().enumerate().map(|(j, row)| Constraint {
            label: row.label.clone(),
            active: linear.is_active(j, FEASIBLE, &nlp.region),
            violation: finite(linear.excess(j)),
            multiplier: (best.multipliers.as_ref().filter(|known| known.is_unique[j]))
                .map(|known| if has_a_floor(row) { known.values[j].abs() } else { known.values[j] }),
        });
        Ok(described.collect())
    }
}
