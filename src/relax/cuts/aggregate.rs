//! Weighted sums of rows, in interval arithmetic.

use crate::interval::Interval;
use crate::relax::form::{Entries, LinearRow};

/// A sum of multiples of columns, which is cleared at a cost that depends only on what it holds.
pub struct Sum {
    coefficients: Vec<Option<Interval>>,
    columns: Vec<usize>,
}

impl Sum {
    pub fn new(columns: usize) -> Self {
        Self { coefficients: vec![None; columns], columns: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.columns.drain(..).for_each(|j| self.coefficients[j] = None);
    }

    #[inline]
    pub fn add(&mut self, column: usize, coefficient: Interval) {
        let known = self.coefficients[column];
        self.columns.extend(known.is_none().then_some(column));
        self.coefficients[column] = Some(known.map_or(coefficient, |known| known + coefficient));
    }

    pub fn add_row(&mut self, row: &LinearRow, weight: f64) {
        row.entries.iter().for_each(|&(j, coefficient)| self.add(j, coefficient * Interval::point(weight)));
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, Interval)> {
        self.columns.iter().filter_map(|&j| Some((j, self.coefficients[j].filter(|sum| !sum.is_zero())?)))
    }

    /// The entries by ascending column. It leaves the sum empty.
    pub fn take(&mut self) -> Entries {
        self.columns.sort_unstable();
        let entries = self.entries().collect();
        self.clear();
        entries
    }
}

/// The equation that the weighted sum of some rows' terms is the weighted sum of their values.
pub struct Aggregate<'a> {
    pub sum: Sum,
    pub rows: Vec<(&'a LinearRow, f64)>,
}

impl<'a> Aggregate<'a> {
    pub fn new(columns: usize) -> Self {
        Self { sum: Sum::new(columns), rows: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.sum.clear();
        self.rows.clear();
    }

    pub fn add(&mut self, row: &'a LinearRow, weight: f64) {
        self.sum.add_row(row, weight);
        self.rows.push((row, weight));
    }

    /// Adds the multiple of a row that leaves of a column, which has this coefficient, only rounding error.
    pub fn eliminate(&mut self, column: usize, coefficient: Interval, row: &'a LinearRow) {
        let weight = -coefficient.mid() / row.coefficient(column).mid();
        if weight.is_normal() {
            self.add(row, weight);
        }
    }

    /// Becomes a copy of another, or with `sign` -1 its negative.
    pub fn copy(&mut self, other: &Self, sign: f64) {
        self.clear();
        other.sum.entries().for_each(|(j, sum)| self.sum.add(j, if sign < 0.0 { -sum } else { sum }));
        self.rows.extend(other.rows.iter().map(|&(row, weight)| (row, sign * weight)));
    }
}
