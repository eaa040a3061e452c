//! The model's residuals and their slopes on all rows, reduced to a small triangular matrix.
//!
//! Each vector lane holds a row, so the machine code does not grow with the data.

use crate::budget::Random;
use crate::codegen::simd::Width;
use crate::codegen::{Compiled, Kernel, Port, Wanted, Workspace};
use crate::error::Error;
use crate::linalg::{Matrix, add_scaled, dot};
use fearless_simd::dispatch;
use std::sync::Arc;

const BLOCK: usize = 256;
/// A column of which less than this share is left after the earlier ones are taken out depends on them.
const DEPENDENT: f64 = 2e-14;

#[derive(Clone)]
pub struct Data {
    pub columns: Vec<Arc<[f64]>>,
    /// The model's left side.
    pub observed: Arc<[f64]>,
    /// One over each row's uncertainty.
    pub weights: Option<Arc<[f64]>>,
}

impl Data {
    pub fn rows(&self) -> usize {
        self.observed.len()
    }

    /// Rows drawn at random, since every so-manyth row could alias a wave.
    pub fn sample(&self, most: usize, random: &mut Random) -> Self {
        if self.rows() <= most {
            return self.clone();
        }
        let rows = rand::seq::index::sample(random, self.rows(), most);
        let pick = |values: &Arc<[f64]>| rows.iter().map(|row| values[row]).collect();
        Self {
            columns: self.columns.iter().map(pick).collect(),
            observed: pick(&self.observed),
            weights: self.weights.as_ref().map(pick),
        }
    }

    fn weighted(&self, of: impl Fn(f64) -> f64) -> f64 {
        (0..self.rows())
            .map(|row| of(self.observed[row]) * self.weights.as_ref().map_or(1.0, |weights| weights[row].powi(2)))
            .sum()
    }

    /// The weighted sum of the squares of the observations about their mean.
    pub fn variation(&self) -> f64 {
        let mean = self.weighted(|y| y) / self.weighted(|_| 1.0);
        self.weighted(|y| (y - mean).powi(2))
    }
}

pub struct Rows<'a> {
    pub data: &'a Data,
    kernel: Kernel,
    lanes: usize,
    pub parameters: usize,
    /// The weighted sum of the squares of the observations, or 1 if they are all zero.
    pub size: f64,
    pub cost: u64,
}

impl<'a> Rows<'a> {
    pub fn new(compiled: &Compiled, data: &'a Data) -> Result<Self, Error> {
        let (lanes, size) = (data.rows().next_multiple_of(16).min(BLOCK), data.weighted(|y| y * y));
        let cost = (data.rows() as u64 + 30) * (compiled.cost() + (compiled.variables as u64 + 1).pow(2)) + 3000;
        let kernel = compiled.kernel(Wanted::ValueAndGradient, lanes, false)?;
        Ok(Self {
            data,
            kernel,
            lanes,
            parameters: compiled.variables,
            size: if size.is_normal() { size } else { 1.0 },
            cost,
        })
    }

    pub fn workspace(&self) -> (Workspace, Vec<f64>) {
        (self.kernel.workspace(), vec![0.0; (self.parameters + 1) * (self.lanes + self.parameters + 1)])
    }

    /// The `R` of a QR factorisation of the slopes by `which` parameters, with the residuals as a last column.
    pub fn factor(&self, at: &[f64], which: &[usize], workspace: &mut (Workspace, Vec<f64>)) -> Option<Matrix> {
        dispatch!(Width::chosen().level(), _ => self.factor_inline(at, which, workspace))
    }

    #[inline(always)]
    fn factor_inline(&self, at: &[f64], which: &[usize], (cells, stack): &mut (Workspace, Vec<f64>)) -> Option<Matrix> {
        let (count, value_cell) = (which.len() + 1, self.kernel.cell(Port::Values));
        let mut triangle = Matrix::zeros(count, count);
        at.iter().enumerate().for_each(|(i, &parameter)| cells.row_mut(i).fill(parameter));
        for first in (0..self.data.rows()).step_by(self.lanes) {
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
            for k in 0..count {
                let (column, later) = stack[k * height..count * height].split_at_mut(height);
                let (squares, taken) = (dot(column, column), (0..k).map(|i| triangle[(i, k)].powi(2)).sum::<f64>());
                squares.is_finite().then_some(())?;
                let is_spent = k + 1 < count && squares <= (DEPENDENT * DEPENDENT * taken).max(1e-290);
                let length = if is_spent { 0.0 } else { squares.sqrt() };
                triangle[(k, k)] = length;
                for (j, other) in later.chunks_exact_mut(height).enumerate() {
                    let overlap = if is_spent { 0.0 } else { dot(column, other) / length };
                    triangle[(k, k + 1 + j)] = overlap;
                    add_scaled(other, if is_spent { 0.0 } else { -overlap / length }, column);
                }
            }
        }
        Some(triangle).filter(crate::linalg::is_finite)
    }
}
