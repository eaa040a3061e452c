//! The proof for a convex problem: the dual bound at its local minimum.

use super::confine::feasible_box;
use super::incumbent::Incumbent;
use crate::budget::{Activity, Budget};
use crate::interval::Interval;
use crate::ir::Tape;
use crate::local::Stationary;
use crate::model::Model;
use crate::nlp::Nlp;
use crate::relax::{Lifted, dual_bound, liftings};

/// The lifted forms of a problem that have not yet been seen to be nonconvex.
struct Forms {
    list: Vec<Lifted>,
    /// If the problem's kinks were rewritten as rows, the values of the variables that this added.
    lifts: Option<Tape>,
}

impl Forms {
    fn new(model: &Model, sides: &[Interval], lifts: Option<Tape>) -> Self {
        let mut list = liftings(model, sides);
        list.retain(Lifted::may_be_convex);
        Self { list, lifts }
    }

    /// The forms with the problem's kinks rewritten as rows, whose multipliers choose among a kink's many tangents.
    fn smoothed(nlp: &Nlp) -> Self {
        let mut sides = feasible_box(nlp, f64::INFINITY);
        let Some(smoothed) = nlp.smoothed() else { return Self::new(nlp, &sides, None) };
        for range in smoothed.lifts.values(&sides) {
            sides.push(if range.is_empty() { Interval::ALL } else { Interval::ALL.meet(range) });
        }
        Self::new(&smoothed.model, &sides, Some(smoothed.lifts))
    }
}

#[derive(Default)]
pub struct Convex {
    /// The lifted forms, once they have been needed.
    forms: Option<Forms>,
    /// The latest local minimum, until it has been tried.
    offered: Option<Stationary>,
    /// The upper bound at the last try.
    tried_below: Option<f64>,
    /// A box that holds every feasible point that is no higher than the upper bound at some try.
    pub level_set: Option<Vec<Interval>>,
}

impl Convex {
    /// Keeps a local minimum, with its multipliers, for the next try.
    pub fn offer(&mut self, minimum: &Stationary) {
        self.offered = Some(minimum.clone());
    }

    /// Whether the problem may still turn out to be convex.
    pub fn is_possible(&mut self, nlp: &Nlp, budget: &Budget) -> bool {
        if self.forms.is_none() && !nlp.variables.iter().any(|variable| variable.integer) {
            self.forms = budget.attempt(|| Forms::new(nlp, &feasible_box(nlp, f64::INFINITY), None));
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
        budget.account(Activity::Contractor("convex dual"), |tally| {
            let lower = self.highest_dual_bound(nlp, best, budget);
            tally.gains = u64::from(lower.is_some_and(f64::is_finite));
            lower
        })
    }

    /// The highest of the forms' dual bounds, at the minimum that was offered or else at the best point.
    fn highest_dual_bound(&mut self, nlp: &Nlp, best: &Incumbent, budget: &Budget) -> Option<f64> {
        let forms = self.forms.as_mut()?;
        let (mut x, multipliers) = match self.offered.take() {
            Some(Stationary { at, multipliers, kink_multipliers }) => {
                if !kink_multipliers.is_empty() && forms.lifts.is_none() {
                    *forms = budget.attempt(|| Forms::smoothed(nlp))?;
                }
                (at.x, multipliers.into_iter().chain(kink_multipliers).enumerate().collect())
            }
            None => (best.x.clone(), best.multipliers.clone()),
        };
        if let Some(lifts) = &forms.lifts {
            x.extend(lifts.values(&x));
        }
        let mut bounds = Vec::new();
        for lifted in std::mem::take(&mut forms.list) {
            match budget.attempt(|| dual_bound(&lifted, &x, &nlp.region.units(), &multipliers, best.upper)) {
                Some(Some(bound)) => bounds.push(bound),
                // The form is not convex, and is dropped.
                Some(None) => continue,
                // Time ran out, which says nothing against the form.
                None => {}
            }
            forms.list.push(lifted);
        }
        let mut bound = bounds.into_iter().max_by(|a, b| a.lower.total_cmp(&b.lower))?;
        bound.sides.truncate(nlp.len());
        self.level_set = Some(bound.sides);
        Some(bound.lower)
    }
}
