//! How each constraint and bound stands at the best point.

use super::record::{finite, record};
use super::{Problem, Values};
use crate::budget::Budget;
use crate::error::Error;
use crate::global::Outcome;
use crate::ir::ad;
use crate::model::{FEASIBLE, Variable};
use crate::nlp::Nlp;
use crate::outcome::{Status, Verdict};

record! {
    /// One constraint at the best point.
    Constraint {
        /// The constraint as it was read, with the values of its indices.
        label: String => &str,
        /// What the problem calls it, with the values of its indices, as in `supply[2]`.
        name: Option<String> => Option<&str>,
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
    /// How the rows stand at the best point, and the multipliers of its active bounds.
    pub(super) fn constraints_of(
        &self,
        outcome: &Outcome,
        budget: &Budget,
    ) -> Result<(Vec<Constraint>, Values), Error> {
        let Some(best) = outcome.minima.first() else { return Ok(Default::default()) };
        let x = &best.at.x;
        let ordered = self.minimised.has_permutations().then(|| self.minimised.with_order_of(x));
        let model = ordered.as_ref().unwrap_or(&self.minimised);
        let has_rates = outcome.status() == Status::Minimum
            && best.class.verdict != Verdict::Nonsmooth
            && outcome.logarithm.is_none();
        // A slope that stays NaN gives no multiplier.
        let mut slopes = vec![f64::NAN; x.len()];
        if has_rates && model.variables.iter().zip(x).any(|(variable, &x)| side(variable, x).is_some()) {
            let gradient = budget.attempt(|| ad::gradient(&model.formula, x.len()).values(x));
            slopes = gradient.map_or(slopes, |gradient| gradient[1..].to_vec());
        }
        let mut constraints = Vec::new();
        if !model.rows.is_empty() {
            let nlp =
                if ordered.is_some() { Nlp::new(model.without_objective())?.into() } else { self.nlp_for_rows()? };
            let linear = nlp.constraints.at(x);
            for (j, row) in model.rows.iter().enumerate() {
                let active = linear.is_active(j, FEASIBLE, &nlp.region);
                let multiplier =
                    best.multipliers.as_ref().filter(|known| known.is_unique[j]).map(|known| known.values[j]);
                for (i, slope) in linear.slopes(j).filter(|_| active) {
                    slopes[i] += multiplier.unwrap_or(f64::NAN) * slope;
                }
                // At a lower end the Lagrangian's multiplier is negative.
                let has_a_floor = row.allowed.lo.is_finite() && !row.allowed.is_point();
                constraints.push(Constraint {
                    label: row.label.clone(),
                    name: row.name.clone(),
                    active,
                    violation: finite(linear.excess(j)),
                    multiplier: multiplier.map(|multiplier| if has_a_floor { multiplier.abs() } else { multiplier }),
                });
            }
        }
        let rate = |(i, variable): (usize, &Variable)| {
            let rate = finite(side(variable, x[i])? * slopes[i])?;
            Some((variable.name.clone(), rate.max(0.0)))
        };
        let (names, rates): (Vec<String>, Vec<f64>) = model.variables.iter().enumerate().filter_map(rate).unzip();
        Ok((constraints, Values::new(&names.into(), rates)))
    }
}

/// 1 if a continuous variable is at its lower bound, and -1 if at its upper.
fn side(variable: &Variable, x: f64) -> Option<f64> {
    let range = variable.range();
    let is_at_one = !variable.integer && (x == range.lo) != (x == range.hi);
    is_at_one.then_some(if x == range.lo { 1.0 } else { -1.0 })
}
