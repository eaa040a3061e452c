//! The model's residuals and their slopes on all rows, reduced to a small triangular matrix.
//!
//! Each vector lane holds a row, so the machine code does not grow with the data. The rows are reduced a block
//! at a time by modified Gram-Schmidt, which is stable for least squares when the residuals go along as a last column
//! (Björck, 1967).

use super::data::Data;
use crate::budget::Budget;
use crate::codegen::simd::Width;
use crate::codegen::{Compiled, Kernel, Port, Wanted, Workspace};
use crate::error::Error;
use crate::ir::Tape;
use crate::linalg::{Matrix, add_scaled, dot, is_finite};
use fearless_simd::dispatch;
use std::sync::Arc;

/// Rows that are reduced at once. A dozen columns of them fit in the first-level cache.
const BLOCK: usize = 256;
/// A block is a whole number of the widest pairs of vectors.
const LANES_AT_ONCE: usize = 16;
/// A column of which less than this share is left after the earlier ones are taken out depends on them. It is
/// about a hundred rounding errors, chosen by trial.
const DEPENDENT: f64 = 2e-14;
/// So does one whose sum of squares is this near to underflow.
const LEAST_SQUARES: f64 = 1e-290;
/// What a factorisation costs beside its rows: so many more rows, and so many operations. Chosen by trial.
const OVERHEAD_ROWS: u64 = 30;
const OVERHEAD: u64 = 3000;
/// Operations in some tens of milliseconds, and more than the search's sample of the rows usually takes.
const LONG: u64 = 200_000_000;

/// One thread's working memory.
pub struct Scratch {
    cells: Workspace,
    /// Column by column, the triangle so far with a block of rows under it.
    stack: Vec<f64>,
}

/// The compiled residual, on one set of data.
pub struct Rows<'a> {
    pub data: &'a Data,
    /// From the parameters and then the columns.
    pub residual: Arc<Tape>,
    kernel: Kernel,
    budget: Budget,
    lanes: usize,
    pub parameters: usize,
    /// The weighted sum of the squares of the observations, or 1 if they are all zero.
    pub size: f64,
    /// Operations in one factorisation, and in the residual of one row.
    pub cost: u64,
    row_cost: u64,
}

impl<'a> Rows<'a> {
    pub fn new(compiled: &Compiled, data: &'a Data, budget: &Budget) -> Result<Self, Error> {
        let lanes = data.rows().next_multiple_of(LANES_AT_ONCE).min(BLOCK);
        let size = data.weighted(|y| y * y);
        let cost = (data.rows() as u64 + OVERHEAD_ROWS) * (compiled.cost() + (compiled.variables as u64 + 1).pow(2))
            + OVERHEAD;
        let kernel = compiled.kernel(Wanted::ValueAndGradient, lanes, false, &|| budget.is_over())?;
        Ok(Self {
            data,
            residual: compiled.tape.clone(),
            kernel,
            budget: budget.clone(),
            lanes,
            parameters: compiled.variables,
            size: if size.is_normal() { size } else { 1.0 },
            cost,
            row_cost: compiled.cost(),
        })
    }

    pub fn scratch(&self) -> Scratch {
        let columns = self.parameters + 1;
        Scratch { cells: self.kernel.workspace(), stack: vec![0.0; columns * (self.lanes + columns)] }
    }

    /// Whether a factorisation of so many slopes takes so long that it must heed the budget.
    pub fn is_long(&self, slopes: usize) -> bool {
        self.data.rows() as u64 * (self.row_cost + (slopes as u64).pow(2)) > LONG
    }

    /// The `R` of a QR factorisation of the slopes by `which` parameters, with the residuals as a last column.
    /// `None` if any of them is not finite, or if it [is long](Self::is_long) and the budget ends first.
    pub fn factor(&self, at: &[f64], which: &[usize], scratch: &mut Scratch) -> Option<Matrix> {
        dispatch!(Width::chosen().level(), _ => self.factor_inline(at, which, scratch))
    }

    #[inline(always)]
    fn factor_inline(&self, at: &[f64], which: &[usize], Scratch { cells, stack }: &mut Scratch) -> Option<Matrix> {
        let count = which.len() + 1;
        let value_cell = self.kernel.cell(Port::Values);
        let mut triangle = Matrix::zeros(count, count);
        at.iter().enumerate().for_each(|(i, &parameter)| cells.row_mut(i).fill(parameter));
        for first in (0..self.data.rows()).step_by(self.lanes) {
            if self.is_long(which.len()) && self.budget.is_over() {
                return None;
            }
            let rows = self.lanes.min(self.data.rows() - first);
            for (k, column) in self.data.columns.iter().enumerate() {
                cells.row_mut(self.parameters + k)[..rows].copy_from_slice(&column[first..][..rows]);
            }
            self.kernel.run(cells, rows);
            // The block goes under the triangle of the rows before it, and Gram-Schmidt reduces the two again.
            let (above, height) = if first == 0 { (0, rows) } else { (count, rows + count) };
            for (k, column) in stack.chunks_exact_mut(height).take(count).enumerate() {
                column[..above].copy_from_slice(&triangle.as_slice()[k * count..][..above]);
                column[above..].copy_from_slice(
                    &cells.row(which.get(k).map_or(value_cell, |i| self.kernel.cell(Port::Gradient) + i))[..rows],
                );
                if let Some(weights) = &self.data.weights {
                    column[above..].iter_mut().zip(&weights[first..]).for_each(|(entry, weight)| *entry *= weight);
                }
            }
            orthogonalise(stack, height, &mut triangle)?;
        }
        is_finite(&triangle).then_some(triangle)
    }
}

/// Modified Gram-Schmidt on columns of this height, with their `R` written to `triangle`. A column that depends on
/// earlier ones gets a row of zeros. `None` if a column is not finite.
#[inline(always)]
fn orthogonalise(stack: &mut [f64], height: usize, triangle: &mut Matrix) -> Option<()> {
    let count = triangle.ncols();
    for k in 0..count {
        let (column, later) = stack[k * height..count * height].split_at_mut(height);
        let left = dot(column, column);
        if !left.is_finite() {
            return None;
        }
        let taken: f64 = (0..k).map(|i| triangle[(i, k)].powi(2)).sum();
        let is_residual = k + 1 == count;
        if !is_residual && left <= (DEPENDENT * DEPENDENT * taken).max(LEAST_SQUARES) {
            (k..count).for_each(|j| triangle[(k, j)] = 0.0);
            continue;
        }
        let length = left.sqrt();
        triangle[(k, k)] = length;
        for (j, other) in later.chunks_exact_mut(height).enumerate() {
            let overlap = dot(column, other) / length;
            triangle[(k, k + 1 + j)] = overlap;
            add_scaled(other, -overlap / length, column);
        }
    }
    Some(())
}
