//! Bounds for a problem whose points are divided among cases, from the bounds for those.

use super::evidence::{Attained, Bounds};
use crate::interval::Interval;
use crate::ir::Constant;
use crate::model::Model;

/// Its lower bound is true once every point is in a case that has been closed.
#[derive(Clone)]
pub struct Cover {
    lower: f64,
    /// The least lower bound of a case that is not known to attain its minimum.
    unattained: f64,
    best: Bounds,
}

impl Default for Cover {
    fn default() -> Self {
        Self { lower: f64::INFINITY, unattained: f64::INFINITY, best: Bounds::NONE }
    }
}

impl Cover {
    /// Takes the upper bound of a problem all of whose points are feasible. Returns whether it is the best.
    pub fn note_feasible(&mut self, bounds: Bounds) -> bool {
        let is_best = bounds.upper() < self.best.upper();
        if is_best {
            self.best = bounds;
        }
        is_best
    }

    /// Takes the bounds of a problem that has all the points of a case.
    pub fn close(&mut self, bounds: Bounds, is_attained: bool) {
        self.close_at(bounds.lower(), is_attained);
    }

    /// Takes the points of a case that were left out because their values are above `cutoff`.
    pub fn close_above(&mut self, cutoff: f64) {
        self.close_at(cutoff, false);
    }

    pub(super) fn close_at(&mut self, lower: f64, is_attained: bool) {
        self.lower = self.lower.min(lower);
        if !is_attained {
            self.unattained = self.unattained.min(lower);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.close_at(other.lower, true);
        self.close_at(other.unattained, false);
    }

    /// Forgets the cases, for another division.
    pub fn reopen(&mut self) {
        *self = Self { best: self.best, ..Self::default() };
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::new(self.lower.min(self.best.upper()), self.best.upper(), self.best.rounding())
    }

    pub fn attained(&self) -> Option<Attained> {
        (self.unattained > self.best.upper()).then_some(Attained(()))
    }
}

impl Bounds {
    /// The upper bound that a point gives, if intervals show that it meets the rows. `sides` must hold a point within the
    /// bounds.
    pub fn at_point(model: &Model, sides: &[Interval]) -> Self {
        let is_feasible = model
            .row_values
            .values(sides)
            .into_iter()
            .zip(&model.rows)
            .all(|(value, row)| value.is_surely_within(row.allowed));
        let value = model.formula.value(sides);
        if is_feasible && value.is_surely_within(Interval::ALL) {
            Self::new(f64::NEG_INFINITY, value.hi, super::incumbent::ROUNDING_WIDTHS * value.width())
        } else {
            Self::NONE
        }
    }

    /// For a model without variables, whose formulas are constants. Also whether its one point may be feasible.
    pub fn of_constants(model: &Model) -> (Self, bool) {
        let constant = |tape: &crate::ir::Tape, k: usize| {
            tape.constant(tape.outputs[k]).copied().unwrap_or_else(|| tape.values::<Constant>(&[])[k])
        };
        let objective = constant(&model.formula, 0);
        let mut is_sure = objective.is_defined();
        let mut is_possible = !objective.range.is_empty();
        for (j, row) in model.rows.iter().enumerate() {
            let value = constant(&model.row_values, j);
            is_sure &= value.is_defined();
            is_possible &= !value.range.is_empty();
            for (end, wrong) in
                [(row.allowed.lo, std::cmp::Ordering::Less), (row.allowed.hi, std::cmp::Ordering::Greater)]
            {
                if end.is_finite() && is_possible {
                    let order = value.compare(&Constant::exact(end));
                    is_sure &= order.is_some();
                    is_possible &= order != Some(wrong);
                }
            }
        }
        let range = objective.range;
        match (is_possible, is_sure) {
            (false, _) => (Self::new(f64::INFINITY, f64::INFINITY, 0.0), false),
            (true, false) => (Self::new(range.lo, f64::INFINITY, 0.0), true),
            (true, true) => (Self::new(range.lo, range.hi, super::incumbent::ROUNDING_WIDTHS * range.width()), true),
        }
    }
}
