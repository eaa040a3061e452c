//! Variable projection (Golub and Pereyra, 1973): for given nonlinear parameters, the linear ones are solved for.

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

/// Minimises `|R x + r|` over the leading unknowns, where `r` is the last column. A dependent unknown is left at zero.
fn back_substitute(triangle: &Matrix) -> Vec<f64> {
    let count = triangle.ncols() - 1;
    let mut x = vec![0.0; count];
    for k in (0..count).rev().filter(|&k| triangle[(k, k)] != 0.0) {
        let known: f64 = (k + 1..count).map(|j| triangle[(k, j)] * x[j]).sum();
        x[k] = -(triangle[(k, count)] + known) / triangle[(k, k)];
    }
    x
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
        let (mut parameters, mut rss, mut solved) = (self.separation.filled(nonlinear), 0.0, Vec::new());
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
    ///
    /// Bounds are met greedily: the worst offender is held at its bound, and the rest are solved for again. One that is
    /// held is never released.
    fn project_block(&mut self, block: &Block, parameters: &mut [f64]) -> Option<(f64, Vec<usize>)> {
        let mut solved = block.linear.clone();
        loop {
            let triangle = self.rows.factor(&block.segments, parameters, &solved, &mut self.scratch)?;
            let best = back_substitute(&triangle);
            if !best.iter().all(|x| x.is_finite()) {
                return None;
            }
            let held = |k: usize| {
                let range = self.separation.range(solved[k]);
                best[k].clamp(range.lo, range.hi)
            };
            let overshoot = |k: usize| (best[k] - held(k)).abs() * triangle[(k, k)].max(TINY);
            let offenders = (0..best.len()).filter(|&k| held(k) != best[k]);
            if let Some(worst) = offenders.max_by(|&a, &b| overshoot(a).total_cmp(&overshoot(b))) {
                parameters[solved[worst]] = held(worst);
                solved.remove(worst);
                continue;
            }
            // Large coefficients that cancel leave a residual that is only rounding, so that is added in.
            let rounding: f64 =
                (0..best.len()).map(|k| self.rows.precision * best[k].abs() * triangle.column(k).norm()).sum();
            let rss = triangle[(solved.len(), solved.len())].powi(2) + rounding * rounding;
            solved.iter().zip(best).for_each(|(&i, x)| parameters[i] = x);
            return Some((rss, solved));
        }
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
        let (first, n) = (at.solved[block].len(), columns.len() - at.solved[block].len());
        let jacobian = triangle.view((first, first), (n, n)).into_owned();
        let residual = triangle.view((first, first + n), (n, 1)).into_owned();
        Some((jacobian, residual))
    }
}
