//! The solution that is to be cut off, and what makes a cut good.

use crate::interval::Interval;
use crate::relax::form::{LinearRow, Side, midpoints};
use crate::relax::lifted::Lifted;
use crate::relax::probing::Implications;
use std::cell::Cell;

/// A whole column is worth cutting if it is this far from a whole number.
pub const FRACTIONAL: f64 = 0.01;
/// A column or a row is at a limit within this share of its scale.
pub const AT_THE_LIMIT: f64 = 1e-6;
/// A term smaller than this share of a cut's largest is moved into the limit, which keeps the program well scaled.
const NEGLIGIBLE: f64 = 1e-6;

pub struct Site<'a> {
    pub lifted: &'a Lifted,
    pub implications: &'a Implications,
    /// Cuts hold on this box.
    pub sides: &'a [Interval],
    pub point: &'a [f64],
    pub scales: Vec<f64>,
    /// Interval operations so far.
    pub work: Cell<u64>,
}

impl Site<'_> {
    pub fn spend(&self, work: usize) {
        self.work.set(self.work.get() + work as u64);
    }

    pub fn is_fractional(&self, column: usize) -> bool {
        self.lifted.columns[column].is_whole && (self.point[column] - self.point[column].round()).abs() > FRACTIONAL
    }

    /// The length of a row's normal, in the columns' scales.
    pub fn length(&self, row: &LinearRow) -> f64 {
        midpoints(&row.entries).map(|(j, coefficient)| (coefficient * self.scales[j]).powi(2)).sum::<f64>().sqrt()
    }

    /// How far the point is beyond a row, in the columns' scales. It is negative inside.
    pub fn depth(&self, row: &LinearRow) -> f64 {
        self.spend(1 + row.entries.len() / 4);
        row.excess(self.point) / self.length(row)
    }

    /// A cut without its fixed and negligible terms, and with its coefficients tightened. `None` if it is not finite.
    pub fn cleaned(&self, mut cut: LinearRow) -> Option<LinearRow> {
        let side = Side::needed_for(cut.allowed).next()?;
        let size = |j: usize, coefficient: Interval| coefficient.magnitude() * self.scales[j];
        let largest = cut.entries.iter().fold(0.0, |most, &(j, coefficient)| size(j, coefficient).max(most));
        cut.absorb(self.sides, |j, coefficient| {
            let is_negligible = || {
                size(j, coefficient) < NEGLIGIBLE * largest && side.signed(coefficient * self.sides[j]).lo.is_finite()
            };
            self.sides[j].is_point() || is_negligible()
        });
        cut.tighten_coefficients(self.lifted, self.sides);
        self.spend(3 * cut.entries.len());
        (largest.is_finite() && side.signed(cut.allowed).hi.is_finite()).then_some(cut)
    }
}
