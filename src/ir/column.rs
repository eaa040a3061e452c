//! The numbers that differ between the rows of a loop.

use super::constant::{Constant, PRINTED_EXACTLY};
use crate::budget::Random;
use crate::interval::Interval;
use std::sync::{Arc, OnceLock};

/// A constant without its definition, in a quarter of the room. It is surely a number, or surely undefined.
#[derive(Clone, Copy, Debug)]
pub struct Datum {
    pub value: f64,
    lo: f64,
    hi: f64,
}

impl Datum {
    pub fn new(value: f64, range: Interval) -> Self {
        Self { value, lo: range.lo, hi: range.hi }
    }

    /// The decimal that a double prints as.
    pub fn decimal(x: f64) -> Self {
        let range = match x {
            _ if !x.is_finite() => Interval::EMPTY,
            _ if x.fract() == 0.0 && x.abs() < PRINTED_EXACTLY => Interval::point(x),
            _ => Interval::around(x),
        };
        Self::new(x, range)
    }

    #[inline]
    pub fn range(self) -> Interval {
        if self.lo > self.hi { Interval::EMPTY } else { Interval::new(self.lo, self.hi) }
    }

    pub fn constant(self) -> Constant {
        Constant::from_range(self.value, self.range(), || None)
    }
}

/// A number for each row. Copies share their cells.
#[derive(Clone, Debug)]
pub struct Column {
    pub values: Arc<[f64]>,
    /// The ends of each row's enclosure. Data need none: each value stands for the decimal that it prints as.
    ends: Option<Arc<[[f64; 2]]>>,
    extent: Arc<OnceLock<Extent>>,
}

/// What one pass over a column's values shows.
#[derive(Debug)]
struct Extent {
    extreme_rows: [usize; 2],
    has_subnormals: bool,
}

impl Extent {
    fn of(values: &[f64]) -> Self {
        let mut extreme_rows = [0; 2];
        let mut extremes = [f64::INFINITY, f64::NEG_INFINITY];
        let mut has_subnormals = false;
        for (row, &x) in values.iter().enumerate() {
            if x < extremes[0] {
                (extreme_rows[0], extremes[0]) = (row, x);
            }
            if x > extremes[1] {
                (extreme_rows[1], extremes[1]) = (row, x);
            }
            has_subnormals |= x.is_subnormal();
        }
        Self { extreme_rows, has_subnormals }
    }
}

impl Column {
    /// Data, which are shared and not copied.
    pub fn of_decimals(values: &Arc<[f64]>) -> Self {
        if values.iter().fold(true, |are_finite, x| are_finite & x.is_finite()) {
            return Self { values: values.clone(), ends: None, extent: Arc::default() };
        }
        values.iter().map(|&x| Datum::decimal(x)).collect()
    }

    /// Whether all values are finite, and stand for the decimals that they print as.
    pub fn is_decimal(&self) -> bool {
        self.ends.is_none()
    }

    /// Whether each value is within a rounding of its number, relative to its size. A subnormal one is not.
    pub fn has_relative_errors(&self) -> bool {
        self.is_decimal() && !self.extent().has_subnormals
    }

    /// Whether each number is zero, or far from overflow and underflow.
    pub fn is_moderate(&self) -> bool {
        const REACH: f64 = 1e30;
        self.iter().all(|datum| datum.range().is_zero() || (1.0 / REACH..REACH).contains(&datum.value.abs()))
    }

    fn extent(&self) -> &Extent {
        self.extent.get_or_init(|| Extent::of(&self.values))
    }

    #[inline]
    pub fn at(&self, row: usize) -> Datum {
        let value = self.values[row];
        match &self.ends {
            Some(ends) => Datum { value, lo: ends[row][0], hi: ends[row][1] },
            None => Datum::decimal(value),
        }
    }

    /// A row's number, with its definition if that is known.
    pub fn constant(&self, row: usize) -> Constant {
        if self.is_decimal() { Constant::typed(self.values[row]) } else { self.at(row).constant() }
    }

    pub fn iter(&self) -> impl Iterator<Item = Datum> {
        (0..self.values.len()).map(|row| self.at(row))
    }

    /// Encloses the numbers of all rows.
    pub fn hull(&self) -> Interval {
        if !self.is_decimal() {
            return self.iter().map(Datum::range).fold(Interval::EMPTY, Interval::hull);
        }
        let [least, most] = self.extreme_rows().map(|row| self.at(row).range());
        least.hull(most)
    }

    /// The rows with the least and the greatest value.
    pub fn extreme_rows(&self) -> [usize; 2] {
        self.extent().extreme_rows
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let ends = self.ends.as_ref().map(|ends| rows.iter().map(|&row| ends[row]).collect());
        Self { values: rows.iter().map(|&row| self.values[row]).collect(), ends, extent: Arc::default() }
    }
}

impl FromIterator<Datum> for Column {
    fn from_iter<I: IntoIterator<Item = Datum>>(data: I) -> Self {
        let (values, ends): (Vec<f64>, Vec<[f64; 2]>) =
            data.into_iter().map(|datum| (datum.value, [datum.lo, datum.hi])).unzip();
        Self { values: values.into(), ends: Some(ends.into()), extent: Arc::default() }
    }
}

/// At most `count` of so many rows, drawn at random. They ascend, so that the lanes of a vector tend to be alike.
pub fn drawn_rows(rows: usize, count: usize, random: &mut Random) -> Vec<usize> {
    let mut drawn = rand::seq::index::sample(random, rows, count.min(rows)).into_vec();
    drawn.sort_unstable();
    drawn
}
