//! The Hessian of a loop's sum by its arguments, as products of matrices.
//!
//! A term depends on the arguments through a few linear *forms* `z`, such as `X w`. Its Hessian is the sum over the forms
//! of `J' W`, where `J` is the gradient of `z` and `W` that of the term's slope by `z`. Each is a row of a matrix, so the sum
//! over all rows is a matrix product.

use super::ranges::{Balls, rounding, widened};
use super::rows::{BLOCK, ByRows};
use crate::interval::{Decoration, Interval};
use crate::ir::Memo;
use crate::ir::column::Column;
use crate::ir::lanes::simd::{Width, dispatch};
use crate::ir::scalar::Totals;
use crate::ir::{Scalar, Tape};
use crate::linalg::{Matrix, dot, transposed_product};
use std::sync::Arc;

/// The entries of `J` and of `W` that are not always zero, each as its argument and its output of the tape.
pub struct Form {
    pub left: Vec<(usize, usize)>,
    pub right: Vec<(usize, usize)>,
}

/// Its totals are the entries of the whole square matrix.
pub struct Hessian {
    factors: ByRows,
    forms: Vec<Form>,
    arguments: usize,
    /// Whether the term is quadratic, so that the arguments do not matter.
    is_constant: bool,
    values: Memo<f64>,
    ranges: Memo<Interval>,
}

impl Hessian {
    /// The outputs of `factors` are the entries of the first form's `J`, then those of its `W`, and so on.
    pub fn new(factors: Tape, forms: Vec<Form>, columns: &[Column], rows: usize) -> Self {
        let arguments = factors.inputs - columns.len();
        let is_constant = factors.inputs_read().iter().all(|&input| input >= arguments);
        let factors = ByRows::new(&factors, columns, rows);
        Self { factors, forms, arguments, is_constant, values: Memo::default(), ranges: Memo::default() }
    }

    /// Room for [`BLOCK`] rows of each output.
    fn block(&self) -> Matrix {
        Matrix::zeros(BLOCK, self.factors.stages.outputs.len())
    }

    /// Adds the products of the first `rows` of a block.
    fn add_products(&self, block: &Matrix, rows: usize, hessian: &mut [f64]) {
        for Form { left, right } in &self.forms {
            let part = |entries: &[(usize, usize)]| &block.as_slice()[entries[0].1 * BLOCK..][..entries.len() * BLOCK];
            let product = transposed_product(part(left), part(right), rows, BLOCK);
            for (&(j, _), column) in right.iter().zip(product.as_slice().chunks(left.len())) {
                left.iter().zip(column).for_each(|(&(i, _), entry)| hessian[j * self.arguments + i] += entry);
            }
        }
    }

    fn compute(&self, arguments: &[f64]) -> Vec<f64> {
        let mut hessian = vec![0.0; self.arguments.pow(2)];
        let mut block = self.block();
        let mut room = [0.0; BLOCK];
        self.factors.values(arguments, &mut |values| {
            let mut rows = 0;
            let entries = block.as_mut_slice().chunks_mut(BLOCK);
            dispatch!(Width::chosen_level(), _simd => for (output, entries) in self.factors.stages.outputs.iter().zip(entries) {
                let factor = values.factor(output.factor, &mut room);
                rows = factor.len();
                match output.column.map(|k| &values.column(k)[..rows]) {
                    Some(column) => (0..rows).for_each(|row| entries[row] = factor[row].chain(column[row])),
                    None => entries[..rows].copy_from_slice(factor),
                }
            });
            self.add_products(&block, rows, &mut hessian);
        });
        hessian
    }

    /// Multiplies the midpoints in floating point. By the Cauchy-Schwarz inequality, the lengths of the midpoints' and the
    /// radii's columns bound both the rounding of that and what the radii add (Rump 1999).
    fn enclose(&self, arguments: &[Interval]) -> Vec<Interval> {
        let mut centre = vec![0.0; self.arguments.pow(2)];
        let mut midpoints = self.block();
        let mut squares = vec![[0.0; 2]; midpoints.ncols()];
        let mut decoration = Decoration::Smooth;
        let mut factor = Balls::ZERO;
        let mut product = Balls::ZERO;
        self.factors.ranges(arguments, &mut |ranges| {
            let rows = ranges.block.rows.clone();
            let mut covered = None;
            let entries = midpoints.as_mut_slice().chunks_mut(BLOCK);
            dispatch!(Width::chosen_level(), _simd => {
                for ((output, squares), entries) in self.factors.stages.outputs.iter().zip(&mut squares).zip(entries) {
                    if covered.replace(output.factor) != Some(output.factor) {
                        factor.cover(&ranges.factors[output.factor]);
                        decoration = decoration.min(factor.decoration);
                    }
                    let balls = match output.column {
                        Some(k) => product.multiply(&factor, &self.factors.columns[k].values[rows.clone()]),
                        None => &factor,
                    };
                    entries.copy_from_slice(&balls.midpoints);
                    for (square, numbers) in squares.iter_mut().zip([&balls.midpoints, &balls.radii]) {
                        *square += dot(&numbers[..rows.len()], &numbers[..rows.len()]);
                    }
                }
            });
            self.add_products(&midpoints, rows.len(), &mut centre);
        });
        let entry = |(&centre, error): (&f64, f64)| match error + centre.abs() < f64::INFINITY {
            true if decoration > Decoration::Partial => {
                (Interval::point(centre) + Interval::new(-error, error)).at_most(decoration)
            }
            _ => Interval::ALL.at_most(decoration),
        };
        centre.iter().zip(self.errors(&squares)).map(entry).collect()
    }

    /// Bounds each entry's error, given the computed sums of the squares of each output's midpoints and radii.
    fn errors(&self, squares: &[[f64; 2]]) -> Vec<f64> {
        // No product passes through more roundings than its block has rows, and there are blocks and forms.
        let roundings = BLOCK + (self.factors.rows / BLOCK + 2) * self.forms.len();
        let lengths: Vec<[f64; 2]> =
            squares.iter().map(|squares| squares.map(|square| widened(square.sqrt(), roundings))).collect();
        let mut errors = vec![0.0; self.arguments.pow(2)];
        for Form { left, right } in &self.forms {
            for &(j, output) in right {
                let [midpoint, radius] = lengths[output];
                let by_midpoint = radius + rounding(roundings) * midpoint;
                let by_radius = radius + midpoint;
                for &(i, output) in left {
                    errors[j * self.arguments + i] += lengths[output][0] * by_midpoint + lengths[output][1] * by_radius;
                }
            }
        }
        errors.into_iter().map(|error| widened(error, roundings)).collect()
    }
}

impl Totals for Hessian {
    fn values(&self, arguments: &[f64]) -> Arc<[f64]> {
        self.values.at(if self.is_constant { &[] } else { arguments }, || self.compute(arguments))
    }

    fn ranges(&self, arguments: &[Interval]) -> Arc<[Interval]> {
        self.ranges.at(if self.is_constant { &[] } else { arguments }, || self.enclose(arguments))
    }

    fn size(&self) -> usize {
        self.factors.size()
    }
}

/// A Hessian times a direction, which follows the arguments. All directions at one point share a pass over the rows.
pub struct HessianProduct(pub Arc<dyn Totals>);

impl HessianProduct {
    fn of<T: Scalar>(hessian: &[T], direction: &[T], zero: T) -> Arc<[T]> {
        let entry = |row: &[T]| row.iter().zip(direction).fold(zero, |sum, (&entry, &rate)| sum + entry.chain(rate));
        hessian.chunks(direction.len()).map(entry).collect()
    }
}

impl Totals for HessianProduct {
    fn values(&self, arguments: &[f64]) -> Arc<[f64]> {
        let (point, direction) = arguments.split_at(arguments.len() / 2);
        Self::of(&self.0.values(point), direction, 0.0)
    }

    fn ranges(&self, arguments: &[Interval]) -> Arc<[Interval]> {
        let (sides, direction) = arguments.split_at(arguments.len() / 2);
        Self::of(&self.0.ranges(sides), direction, Interval::ZERO)
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}
