//! The inequality that a cut is derived from. Its *parts* are columns and rows' values, each measured from one of its
//! ends, so that none is negative.

use super::aggregate::{Aggregate, Sum};
use super::site::Site;
use crate::interval::Interval;
use crate::relax::form::LinearRow;

/// A term that varies by less than this share of the largest is taken for a constant.
const CONSTANT: f64 = 1e-10;

#[derive(Clone, Copy)]
enum Quantity<'a> {
    Column(usize),
    Row(&'a LinearRow),
}

#[derive(Clone, Copy)]
pub struct Part<'a> {
    quantity: Quantity<'a>,
    coefficient: Interval,
    side: Interval,
    value: f64,
    is_from_above: bool,
    pub is_whole: bool,
    pub scale: f64,
}

impl Part<'_> {
    fn origin(&self) -> f64 {
        if self.is_from_above { self.side.hi } else { self.side.lo }
    }

    /// At most its true coefficient, so that the inequality still holds.
    pub fn weight(&self) -> f64 {
        if self.is_from_above { -self.coefficient.hi } else { self.coefficient.lo }
    }

    /// Its value at the point that is to be cut off.
    pub fn distance(&self) -> f64 {
        (self.value - self.origin()).abs()
    }

    pub fn range(&self) -> f64 {
        self.side.width()
    }

    /// Measures it from its other end, which must be finite.
    pub fn complement(&mut self) {
        self.is_from_above = !self.is_from_above;
    }
}

/// The sum of the parts times their weights is at most [`Self::limit`].
#[derive(Clone)]
pub struct Base<'a> {
    pub parts: Vec<Part<'a>>,
    /// The terms that are no parts.
    constant: Interval,
}

impl<'a> Base<'a> {
    /// Each part is measured from its nearer end. `None` if one has no end.
    pub fn of(aggregate: &Aggregate<'a>, site: &Site) -> Option<Self> {
        let columns = aggregate.sum.entries().map(|(j, coefficient)| Part {
            quantity: Quantity::Column(j),
            coefficient,
            side: site.sides[j],
            value: site.point[j],
            is_from_above: false,
            is_whole: site.lifted.columns[j].is_whole,
            scale: site.scales[j],
        });
        let rows = aggregate.rows.iter().map(|&(row, weight)| {
            let is_whole = site.lifted.is_whole(row);
            let Interval { lo, hi, .. } = row.allowed;
            site.spend(row.entries.len());
            Part {
                quantity: Quantity::Row(row),
                coefficient: Interval::point(-weight),
                side: if is_whole { Interval::new(lo.ceil(), hi.floor()) } else { row.allowed },
                value: row.at(site.point),
                is_from_above: false,
                is_whole,
                scale: site.length(row),
            }
        });
        let mut parts: Vec<Part> = columns.chain(rows).collect();
        site.spend(4 * parts.len());
        let largest = parts.iter().fold(0.0, |most, part| (part.coefficient.magnitude() * part.scale).max(most));
        let mut constant = Interval::ZERO;
        parts.retain_mut(|part| {
            part.is_from_above = part.side.hi - part.value < part.value - part.side.lo;
            let is_constant = part.coefficient.magnitude() * part.range() <= CONSTANT * largest;
            constant = if is_constant { constant + part.coefficient * part.side } else { constant };
            !is_constant
        });
        let is_usable = constant.is_bounded() && parts.iter().all(|part| part.origin().is_finite());
        is_usable.then_some(Self { parts, constant })
    }

    pub fn limit(&self) -> f64 {
        let shifted = self.parts.iter().filter(|part| part.origin() != 0.0);
        -shifted.fold(self.constant, |sum, part| sum + part.coefficient * Interval::point(part.origin())).lo
    }

    /// The row of columns which says that the parts, each times its factor, add up to at most `limit`.
    pub fn cut(&self, factors: &[f64], limit: f64, sum: &mut Sum, site: &Site) -> Option<LinearRow> {
        let mut limit = Interval::point(limit);
        for (part, &factor) in self.parts.iter().zip(factors).filter(|(_, factor)| **factor != 0.0) {
            let factor = if part.is_from_above { -factor } else { factor };
            limit = limit + Interval::point(factor) * Interval::point(part.origin());
            match part.quantity {
                Quantity::Column(j) => sum.add(j, Interval::point(factor)),
                Quantity::Row(row) => {
                    sum.add_row(row, factor);
                    site.spend(2 * row.entries.len());
                }
            }
        }
        site.spend(5 * self.parts.len());
        site.cleaned(LinearRow { entries: sum.take(), allowed: Interval::new(f64::NEG_INFINITY, limit.hi) })
    }
}
