//! Variable projection (Golub and Pereyra, 1973): for given nonlinear parameters, the linear ones are solved for.

use super::linear;
use super::residuals::{Rows, Scratch};
use super::rounding::doubt;
use super::separation::{Block, Separation};
use crate::linalg::Matrix;

/// What rounding leaves of a perfect fit, in squares of its relative error.
const PERFECT_FIT: f64 = 2.5;
/// Two sums of squares tie if they differ by this share, or by so many times their rounding error. Chosen by trial.
const TIE: f64 = 1e-9;
const TIE_IN_ROUNDING_ERRORS: f64 = 100.0;
/// Keeps a length that scales something from being zero.
pub const TINY: f64 = 1e-300;

/// All the parameters, with the linear ones at their best, and the residual sum of squares there.
#[derive(Clone)]
pub struct Trial {
    pub parameters: Vec<f64>,
    pub rss: f64,
    /// How many rows that is of.
    pub rows: usize,
    /// For each block, the linear parameters that no bound holds.
    solved: Vec<Vec<usize>>,
}

/// The residual as a function of the nonlinear parameters alone.
pub struct Projection<'a> {
    pub rows: &'a Rows,
    pub separation: &'a Separation,
    /// Whether each sum of squares has its [`doubt`] added, which is slow.
    pub is_wary: bool,
    pub scratch: Scratch,
}

impl<'a> Projection<'a> {
    pub fn new(rows: &'a Rows, separation: &'a Separation) -> Self {
        Self { rows, separation, is_wary: false, scratch: rows.scratch() }
    }

    /// How far rounding may move a sum of squares: errors `e` in residuals `r` move it by up to `2 |r| |e| + |e|^2`.
    pub fn rounding_error(&self, rss: f64) -> f64 {
        let Rows { precision, size, .. } = self.rows;
        2.0 * precision * (rss * size).sqrt() + PERFECT_FIT * precision * precision * size
    }

    pub fn is_as_good(&self, rss: f64, as_this: f64) -> bool {
        rss <= as_this * (1.0 + TIE) + TIE_IN_ROUNDING_ERRORS * self.rounding_error(as_this)
    }

    /// The best fit with these nonlinear parameters, if the model has a value there.
    pub fn project(&mut self, nonlinear: &[f64]) -> Option<Trial> {
        let mut parameters = self.separation.filled(nonlinear);
        let mut rss = 0.0;
        let mut solved = Vec::new();
        for block in &self.separation.blocks {
            let (own, free) = self.project_block(block, &mut parameters)?;
            rss += own;
            solved.push(free);
        }
        if self.is_wary {
            rss += doubt(self.rows, &parameters, rss);
        }
        Some(Trial { parameters, rss, rows: self.rows.data.rows(), solved })
    }

    /// Sets a block's linear parameters, and returns its sum of squares and those of them that no bound holds.
    fn project_block(&mut self, block: &Block, parameters: &mut [f64]) -> Option<(f64, Vec<usize>)> {
        let triangle = self.rows.factor(&block.segments, parameters, &block.linear, &mut self.scratch)?;
        let best = linear::least_squares(&triangle, |k| self.separation.range(block.linear[k]))?;
        // Large coefficients that cancel leave a residual that is only rounding, so that is added in.
        let rounding: f64 =
            best.x.iter().enumerate().map(|(k, x)| self.rows.precision * x.abs() * triangle.column(k).norm()).sum();
        block.linear.iter().zip(&best.x).for_each(|(&i, &x)| parameters[i] = x);
        Some((best.rss + rounding * rounding, best.free.into_iter().map(|k| block.linear[k]).collect()))
    }

    /// A block's Jacobian by its own nonlinear parameters and then the shared ones, in Kaufman's (1975) approximation,
    /// and its residual as one column.
    ///
    /// Both are given in the orthonormal basis of a QR factorisation, so they have a row for each of those parameters.
    /// The linear parameters' columns are factored first, which projects them out of the rest.
    pub fn linearise(&mut self, block: usize, at: &Trial) -> Option<(Matrix, Matrix)> {
        let Separation { blocks, shared, nonlinear, .. } = self.separation;
        let places = blocks[block].own.iter().chain(shared);
        let columns: Vec<usize> = at.solved[block].iter().copied().chain(places.map(|&k| nonlinear[k])).collect();
        let triangle = self.rows.factor(&blocks[block].segments, &at.parameters, &columns, &mut self.scratch)?;
        let first = at.solved[block].len();
        let n = columns.len() - at.solved[block].len();
        let jacobian = triangle.view((first, first), (n, n)).into_owned();
        let residual = triangle.view((first, first + n), (n, 1)).into_owned();
        Some((jacobian, residual))
    }
}
