//! The sums of a term's outputs over all rows, in one pass.

use super::ranges::{Balls, Ranges, widened};
use super::rows::{BLOCK, ByRows};
use super::stages::Output;
use crate::interval::{Decoration, Interval};
use crate::ir::Memo;
use crate::ir::column::Column;
use crate::ir::lanes::intervals::Pack;
use crate::ir::lanes::simd::{VECTOR, Width, dispatch};
use crate::ir::scalar::Totals;
use crate::ir::{Scalar, Tape};
use crate::linalg::{dot, sum};
use std::sync::Arc;

/// The most roundings that a product passes through, when a block is added up in the lanes of a vector.
const ROUNDINGS: usize = BLOCK / VECTOR + VECTOR;

pub struct Sums {
    term: ByRows,
    values: Memo<f64>,
    ranges: Memo<Interval>,
}

/// Encloses the sum of the products of balls, which allow for rounding, with a column of data. `None` if it is not bounded.
fn sum_of_products(balls: &Balls, column: &[f64]) -> Option<Interval> {
    let mut sizes = [0.0; BLOCK];
    let count = column.len();
    let (midpoint, radius) = dispatch!(Width::chosen_level(), _simd => {
        sizes.iter_mut().zip(column).for_each(|(size, x)| *size = x.abs());
        (dot(&balls.midpoints[..count], column), dot(&balls.radii[..count], &sizes[..count]))
    });
    let radius = widened(radius, ROUNDINGS);
    let is_bounded = (midpoint + radius).is_finite() && balls.decoration > Decoration::Partial;
    is_bounded.then(|| (Interval::point(midpoint) + Interval::new(-radius, radius)).at_most(balls.decoration))
}

impl Sums {
    pub fn shared(term: &Tape, columns: &[Column], rows: usize) -> Arc<dyn Totals> {
        Arc::new(Self { term: ByRows::new(term, columns, rows), values: Memo::default(), ranges: Memo::default() })
    }

    fn compute(&self, arguments: &[f64]) -> Vec<f64> {
        let outputs = &self.term.stages.outputs;
        let mut totals = vec![0.0; outputs.len()];
        let mut room = [0.0; BLOCK];
        self.term.values(arguments, &mut |values| {
            dispatch!(Width::chosen_level(), _simd => for (total, output) in totals.iter_mut().zip(outputs) {
                let factor = values.factor(output.factor, &mut room);
                *total += match output.column.map(|k| values.column(k)) {
                    None => sum(factor),
                    Some(column) => match dot(factor, column) {
                        plain if plain.is_nan() && output.is_guarded => factor.iter().zip(column).map(|(a, &b)| a.chain(b)).sum(),
                        plain => plain,
                    },
                };
            });
        });
        totals
    }

    /// Encloses the sum over a block of an output that is a product with a column.
    fn enclose_products(&self, output: Output, k: usize, ranges: &Ranges, balls: &Balls) -> Interval {
        let column = &self.term.columns[k];
        let rows = ranges.block.rows.clone();
        sum_of_products(balls, &column.values[rows.clone()]).unwrap_or_else(|| {
            let product = |(place, row): (usize, usize)| {
                let factor = ranges.factors[output.factor][place / VECTOR].get(place % VECTOR);
                if output.is_guarded { factor.chain(column.at(row).range()) } else { factor * column.at(row).range() }
            };
            rows.enumerate().map(product).sum()
        })
    }

    /// Each addition widens a sum by its last place, so the rows are added in blocks, and then the blocks.
    fn enclose(&self, arguments: &[Interval]) -> Vec<Interval> {
        let outputs = &self.term.stages.outputs;
        let mut totals = vec![Interval::ZERO; outputs.len()];
        let mut balls = Balls::ZERO;
        self.term.ranges(arguments, &mut |ranges| {
            let mut covered = None;
            for (total, &output) in totals.iter_mut().zip(outputs) {
                let packs = &ranges.factors[output.factor];
                let Some(k) = output.column else {
                    let sums = Pack::sum(packs);
                    *total = *total + (0..VECTOR).map(|lane| sums.get(lane)).sum();
                    continue;
                };
                if covered.replace(output.factor) != Some(output.factor) {
                    balls.cover(packs);
                    balls.allow_for_rounding(ROUNDINGS);
                }
                *total = *total + self.enclose_products(output, k, ranges, &balls);
            }
        });
        totals
    }
}

impl Totals for Sums {
    fn values(&self, arguments: &[f64]) -> Arc<[f64]> {
        self.values.at(arguments, || self.compute(arguments))
    }

    fn ranges(&self, arguments: &[Interval]) -> Arc<[Interval]> {
        self.ranges.at(arguments, || self.enclose(arguments))
    }

    fn size(&self) -> usize {
        self.term.size()
    }
}
