//! A table of constants that a whole number indexes. It is the sum of one entry and many zeros, so every pass over
//! loops understands it, but its value takes no pass over the rows.

use super::func::{EQUAL, ROUND};
use super::{Column, Constant, Datum, Graph, Loop, Totals};
use crate::interval::{Decoration, Interval};
use std::sync::Arc;

/// A longer run of entries is enclosed by the whole table's range.
const MOST_SCANNED: usize = 256;

struct Entries {
    column: Column,
    hull: Interval,
}

impl Column {
    /// The entry at the nearest place, counted from 0. Outside the table it is 0.
    #[inline]
    pub fn entry(&self, place: f64) -> f64 {
        match place {
            _ if place > -0.5 => self.values.get((place + 0.5) as usize).copied().unwrap_or(0.0),
            _ if place.is_nan() => place,
            _ => 0.0,
        }
    }
}

impl Totals for Entries {
    fn values(&self, place: &[f64]) -> Arc<[f64]> {
        [self.column.entry(place[0])].into()
    }

    fn ranges(&self, place: &[Interval]) -> Arc<[Interval]> {
        let place = place[0];
        let end = (self.column.values.len() - 1) as f64;
        let (first, last) = (place.lo.round(), place.hi.round());
        let outside = (first < 0.0 || last > end).then_some(Interval::ZERO);
        let rows = first.max(0.0) as usize..(last.min(end) + 1.0) as usize;
        let inside = match rows.len() {
            0..=MOST_SCANNED => rows.map(|row| self.column.at(row).range()).reduce(Interval::hull),
            _ => Some(self.hull),
        };
        let range = inside.into_iter().chain(outside).reduce(Interval::hull).filter(|_| !place.is_empty());
        let smoothness = if first == last { place.decoration } else { place.decoration.min(Decoration::Defined) };
        [range.unwrap_or(Interval::EMPTY).at_most(smoothness)].into()
    }

    fn size(&self) -> usize {
        1
    }

    fn entries(&self) -> Option<&Column> {
        Some(&self.column)
    }
}

impl Loop {
    /// `None` unless every entry is given, and is surely a number.
    pub fn of_entries(entries: impl Iterator<Item = Option<Constant>>) -> Option<Arc<Self>> {
        let mut are_decimals = true;
        let mut data = Vec::new();
        for entry in entries {
            let entry = entry.filter(|entry| entry.is_defined() && entry.value.is_finite())?;
            are_decimals = are_decimals && (entry.whole().is_some() || entry.is_same(&Constant::typed(entry.value)));
            data.push(Datum::new(entry.value, entry.range));
        }
        let rows = data.len();
        let column = match are_decimals {
            true => Column::of_decimals(&data.iter().map(|datum| datum.value).collect()),
            false => data.into_iter().collect(),
        };
        let mut g = Graph::default();
        let [place, row, entry] = [0, 1, 2].map(|input| g.input(input));
        let nearest = g.call(&ROUND, place);
        let is_here = g.call2(&EQUAL, nearest, row);
        let zero = g.number(0.0);
        let term = g.select(is_here, entry, zero);
        let columns = vec![Column::of_decimals(&(0..rows).map(|row| row as f64).collect()), column.clone()];
        let totals = Arc::new(Entries { hull: column.hull(), column });
        (rows > 0).then(|| Arc::new(Self::among(totals, 0, g.extract(&[term]), columns, rows)))
    }

    /// The entries, if it is a table.
    #[inline]
    pub fn entries(&self) -> Option<&Column> {
        self.totals.entries()
    }
}
