//! The upper bound: a feasible point at which the true value is known to exist and to be no higher.

use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::local::polish;
use crate::nlp::Nlp;
use crate::verify::{ActiveSet, Feasible};

/// Rounding excuses a gap of this many widths of the enclosure at the best point, since the lower bound is rounded as
/// well, in forms with more operations. Chosen by trial.
const ROUNDING_WIDTHS: f64 = 4.0;
/// Past so many units from the formula's features, neighbouring doubles are too far apart to show its shape.
const COARSE: f64 = 1e10;
/// The steps to points nearby, as shares of a coordinate: a few doubles, and a few hundred.
const NUDGES: [f64; 4] = [4e-16, -4e-16, 1e-13, -1e-13];
/// For those steps, a coordinate counts as at least so many units.
const LEAST_NUDGED: f64 = 1e-9;
/// The variables that are nudged one at a time, before all are together. It caps the cost at 52 evaluations.
const MOST_NUDGED_ALONE: usize = 12;

#[derive(Clone)]
pub struct Incumbent {
    /// Empty until there is one.
    pub x: Vec<f64>,
    pub upper: f64,
    /// A bound on what rounding can do to the value there.
    pub rounding: f64,
    /// Estimates, by row.
    pub multipliers: Vec<(usize, f64)>,
    last_offered: Option<Vec<f64>>,
}

/// The gap that rounding excuses. An overflow excuses none.
fn excusable_rounding(nlp: &Nlp, x: &[f64]) -> f64 {
    let error = if nlp.region.is_within(x, COARSE) { nlp.rounding_error(x) } else { nlp.enclose(x).width() };
    if error.is_finite() { ROUNDING_WIDTHS * error } else { 0.0 }
}

impl Incumbent {
    pub const NONE: Self =
        Self { x: Vec::new(), upper: f64::INFINITY, rounding: 0.0, multipliers: Vec::new(), last_offered: None };

    pub fn point(&self) -> Option<&[f64]> {
        self.upper.is_finite().then_some(&self.x)
    }

    /// Takes the point, or one next to it, if that is verified to be feasible and better.
    pub fn offer(&mut self, nlp: &Nlp, x: &[f64], budget: &Budget) {
        if self.last_offered.as_deref() == Some(x) || self.point() == Some(x) {
            return;
        }
        self.last_offered = Some(x.to_vec());
        let upper_before = self.upper;
        if nlp.rows.is_empty() {
            self.try_with_neighbours(nlp, x, budget);
        } else if let Some(feasible) = Feasible::near(nlp, x) {
            self.take(&feasible, feasible.value(nlp));
        }
        if self.upper < upper_before {
            self.rounding = excusable_rounding(nlp, &self.x);
            if !nlp.rows.is_empty() {
                let active = ActiveSet::at(nlp, &self.x);
                self.multipliers = active.map_or(Vec::new(), |active| active.multipliers(nlp, &self.x));
            }
        }
    }

    /// Offers the point and the minimum below it.
    pub fn descend_from(&mut self, nlp: &Nlp, x: &[f64], budget: &Budget) {
        self.offer(nlp, x, budget);
        if nlp.rows.is_empty() {
            self.offer(nlp, &polish(nlp, &nlp.region, x, budget).x, budget);
        }
    }

    fn take(&mut self, feasible: &Feasible, value: Interval) {
        if value.decoration > Decoration::Partial && value.hi < self.upper {
            self.x = feasible.x().to_vec();
            self.upper = value.hi;
        }
    }

    /// On the edge of the domain, or at a jump, rounding leaves the value in doubt, so points nearby are tried too.
    fn try_with_neighbours(&mut self, nlp: &Nlp, x: &[f64], budget: &Budget) {
        let own = Feasible::at(nlp, x);
        if let Some(own) = &own {
            let value = own.value(nlp);
            self.take(own, value);
            if value.decoration == Decoration::Smooth {
                return;
            }
        }
        let alone = (0..x.len().min(MOST_NUDGED_ALONE)).map(|i| i..i + 1);
        let together = (x.len() > 1).then_some(0..x.len());
        for moved in alone.chain(together) {
            if self.upper.is_finite() && budget.is_over() {
                return;
            }
            for share in NUDGES {
                let mut nearby = x.to_vec();
                for i in moved.clone() {
                    nearby[i] += share * x[i].abs().max(LEAST_NUDGED * nlp.region.axes[i].unit);
                }
                if let Some(nearby) = Feasible::at(nlp, &nearby) {
                    self.take(&nearby, nearby.value(nlp));
                }
            }
        }
        if let Some(own) = own
            && let Some(value) = own.value_at_decimals(nlp)
        {
            self.take(&own, value);
        }
    }
}
