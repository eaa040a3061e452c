//! The proof for a convex problem: the dual bound at its local minimum.

use super::confine::feasible_box;
use super::incumbent::Incumbent;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::Tape;
use crate::local::Stationary;
use crate::nlp::Nlp;
use crate::relax::{Lifted, dual_bound, liftings};

/// The lifted forms of a problem that have not yet been seen to be nonconvex.
struct Forms {
    list: Vec<Lifted>,
    /// If its kinks were rewritten as rows, the values of the variables that this added.
    lifts: Option<Tape>,
}

impl Forms {
    /// A kink has many tangents. With rows in its place, their multipliers choose among them.
    fn new(nlp: &Nlp, has_kink_multipliers: bool) -> Self {
        let mut sides = feasible_box(nlp, f64::INFINITY);
        let (mut list, lifts) = match has_kink_multipliers.then(|| nlp.smoothed()).flatten() {
            Some(smoothed) => {
                let ranges = smoothed.lifts.values(&sides).into_iter();
                sides.extend(
                    ranges.map(|range| if range.is_empty() { Interval::ALL } else { Interval::ALL.meet(range) }),
                );
                (liftings(&smoothed.model, &sides), Some(smoothed.lifts))
            }
            None => (liftings(nlp, &sides), None),
        };
        list.retain(Lifted::may_be_convex);
        Self { list, lifts }
    }
}

#[derive(Default)]
pub struct Convex {
    /// Made when they are first needed.
    forms: Option<Forms>,
    /// The latest local minimum, until it has been tried.
    offered: Option<Stationary>,
    /// The upper bound at the last try.
    tried_below: Option<f64>,
    /// A box that holds every feasible point that is no higher than that.
    pub level_set: Option<Vec<Interval>>,
}

impl Convex {
    pub fn offer(&mut self, minimum: &Stationary) {
        self.offered = Some(minimum.clone());
    }

    pub fn is_possible(&mut self, nlp: &Nlp, budget: &Budget) -> bool {
        if self.forms.is_none() && !nlp.variables.iter().any(|variable| variable.integer) {
            self.forms = budget.attempt(|| Forms::new(nlp, false));
        }
        self.forms.as_ref().is_some_and(|forms| !forms.list.is_empty())
    }

    /// A lower bound, if there is something new to try and the problem looks convex there.
    pub fn lower(&mut self, nlp: &Nlp, best: &Incumbent, budget: &Budget) -> Option<f64> {
        let is_new = best.point().is_some() && (self.offered.is_some() || self.tried_below != Some(best.upper));
        if !is_new || !self.is_possible(nlp, budget) {
            return None;
        }
        self.tried_below = Some(best.upper);
        let forms = self.forms.as_mut()?;
        let (mut x, multipliers) = match self.offered.take() {
            Some(Stationary { at, multipliers, kink_multipliers }) => {
                if !kink_multipliers.is_empty() && forms.lifts.is_none() {
                    *forms = budget.attempt(|| Forms::new(nlp, true))?;
                }
                (at.x, multipliers.into_iter().chain(kink_multipliers).enumerate().collect())
            }
            None => (best.x.clone(), best.multipliers.clone()),
        };
        x.extend(forms.lifts.iter().flat_map(|lifts| lifts.values(&x)).collect::<Vec<f64>>());
        let mut bounds = Vec::new();
        forms.list.retain(|lifted| {
            let bound = budget.attempt(|| dual_bound(lifted, &x, &nlp.region.units(), &multipliers, best.upper));
            // A form is dropped if it is not convex, and not for want of time.
            bound.is_none_or(|bound| bound.map(|bound| bounds.push(bound)).is_some())
        });
        let mut bound = bounds.into_iter().max_by(|a, b| a.lower.total_cmp(&b.lower))?;
        bound.sides.truncate(nlp.len());
        self.level_set = Some(bound.sides);
        Some(bound.lower)
    }
}
