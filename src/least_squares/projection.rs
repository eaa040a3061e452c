//! Variable projection (Golub and Pereyra, 1973): for given nonlinear parameters, the linear ones are solved for.

use super::linear;
use super::residuals::{Residuals, Scratch};
use super::rounding::doubt;
use super::separation::{Block, Separation};
use crate::budget::Budget;
use crate::local::Goal;
use crate::local::levenberg_marquardt::{self, Linearised, SumOfSquares, Unknown};

/// What rounding leaves of a perfect fit, in squares of its relative error.
const PERFECT_FIT: f64 = 2.5;
/// Two sums of squares tie if they differ by this share, or by so many times their rounding error.
const TIE: f64 = 1e-9;
const TIE_IN_ROUNDING_ERRORS: f64 = 100.0;
/// A descent may have followed rounding error if that is more than this share of its sum of squares.
const MISLEADING: f64 = 1e-6;

/// All the parameters, with the linear ones at their best, and the residual sum of squares there.
#[derive(Clone)]
pub struct Trial {
    pub parameters: Vec<f64>,
    pub rss: f64,
    /// How many rows the sum is over.
    pub rows: usize,
    /// For each block, the linear parameters that no bound holds.
    solved: Vec<Vec<usize>>,
}

pub struct Descent {
    /// `None` if the model has no value at the start.
    pub end: Option<Trial>,
    pub evaluations: usize,
}

/// The residual as a function of the nonlinear parameters alone.
pub struct Projection<'a> {
    pub residuals: &'a Residuals,
    pub separation: &'a Separation,
    /// Whether each sum of squares has its [`doubt`] added, which is slow.
    is_wary: bool,
    pub scratch: Scratch,
}

impl<'a> Projection<'a> {
    pub fn new(residuals: &'a Residuals, separation: &'a Separation) -> Self {
        Self { residuals, separation, is_wary: false, scratch: residuals.scratch() }
    }

    /// Whether the sum of squares `rss` is no worse than `other`, but for rounding.
    pub fn is_as_good(&self, rss: f64, other: f64) -> bool {
        rss <= other * (1.0 + TIE) + TIE_IN_ROUNDING_ERRORS * self.rounding_error(other)
    }

    /// The best fit with these nonlinear parameters, if the model has a value there.
    pub fn project(&mut self, nonlinear: &[f64]) -> Option<Trial> {
        let mut parameters = self.separation.filled(nonlinear);
        let mut rss = 0.0;
        let mut solved = Vec::new();
        for block in &self.separation.blocks {
            let (block_rss, free) = self.project_block(block, &mut parameters)?;
            rss += block_rss;
            solved.push(free);
        }
        if self.is_wary {
            rss += doubt(self.residuals, &parameters, rss);
        }
        Some(Trial { parameters, rss, rows: self.residuals.data.rows(), solved })
    }

    /// [`Self::project`] for a batch of points, whose differential equations are solved side by side.
    pub fn project_each(&mut self, points: &[Vec<f64>]) -> Vec<Option<Trial>> {
        let mut trials = Vec::with_capacity(points.len());
        for batch in points.chunks(crate::ode::LANES) {
            let filled: Vec<Vec<f64>> = batch.iter().map(|x| self.separation.filled(x)).collect();
            self.residuals.solve_ahead(&filled, &mut self.scratch);
            trials.extend(batch.iter().map(|x| self.project(x)));
        }
        trials
    }

    /// Descends from the nonlinear parameters `start`. The goal's values are shares of the data's own sum of squares.
    ///
    /// A descent that ends where rounding error decides is done again, with each trial charged for its rounding.
    pub fn descend(&mut self, start: &[f64], goal: &Goal, budget: &Budget) -> Descent {
        let size = self.residuals.size;
        let goal =
            Goal { worth: size * goal.worth, best: size * goal.best, resolution: size * goal.resolution, ..*goal };
        let (end, evaluations) = levenberg_marquardt::descend(self, start, &goal, budget);
        let Some(mut end) = end else { return Descent { end: None, evaluations } };
        let error = doubt(self.residuals, &end.parameters, end.rss);
        if error <= MISLEADING * end.rss {
            end.rss += error;
            return Descent { end: Some(end), evaluations };
        }
        self.is_wary = true;
        let (end, wary_evaluations) = levenberg_marquardt::descend(self, start, &goal, budget);
        self.is_wary = false;
        Descent { end, evaluations: evaluations + wary_evaluations }
    }

    /// The best fit below `start`, as far as so many evaluations reach.
    pub fn bottom(&mut self, start: &[f64], evaluations: usize, budget: &Budget) -> Option<Trial> {
        self.descend(start, &Goal::bottom(evaluations), budget).end
    }

    /// Sets a block's linear parameters, and returns its sum of squares and those of them that no bound holds.
    fn project_block(&mut self, block: &Block, parameters: &mut [f64]) -> Option<(f64, Vec<usize>)> {
        let triangle = self.residuals.factor(&block.segments, parameters, &block.linear, &mut self.scratch)?;
        let best = linear::least_squares(&triangle, |k| self.separation.range(block.linear[k]))?;
        // Large coefficients that cancel leave a residual that is only rounding, so that is added in.
        let rounding: f64 = best
            .x
            .iter()
            .enumerate()
            .map(|(k, x)| self.residuals.precision * x.abs() * triangle.column(k).norm())
            .sum();
        block.linear.iter().zip(&best.x).for_each(|(&i, &x)| parameters[i] = x);
        Some((best.rss + rounding * rounding, best.free.into_iter().map(|k| block.linear[k]).collect()))
    }
}

impl SumOfSquares for Projection<'_> {
    type Point = Trial;

    fn unknown(&self, k: usize) -> Unknown {
        let variable = &self.separation.variables[self.separation.nonlinear[k]];
        let range = variable.range();
        Unknown { range, is_whole: variable.integer, is_geometric: self.separation.is_geometric && range.lo >= 0.0 }
    }

    fn shared_unknowns(&self) -> &[usize] {
        &self.separation.shared
    }

    fn evaluate(&mut self, x: &[f64]) -> Option<(f64, Trial)> {
        self.project(x).map(|trial| (trial.rss, trial))
    }

    /// In Kaufman's (1975) approximation, and in the orthonormal basis of a QR factorisation. The linear parameters'
    /// columns are factored first, which projects them out of the rest.
    fn linearise(&mut self, at: &Trial) -> Option<Vec<Linearised>> {
        let Separation { blocks, shared, nonlinear, .. } = self.separation;
        let mut linearised = Vec::with_capacity(blocks.len());
        for (block, solved) in blocks.iter().zip(&at.solved) {
            let unknowns = [&block.private[..], shared].concat();
            let columns: Vec<usize> = solved.iter().copied().chain(unknowns.iter().map(|&k| nonlinear[k])).collect();
            let triangle = self.residuals.factor(&block.segments, &at.parameters, &columns, &mut self.scratch)?;
            let first = solved.len();
            let n = unknowns.len();
            let jacobian = triangle.view((first, first), (n, n)).into_owned();
            let residual = triangle.column(first + n).rows(first, n).into_owned();
            linearised.push(Linearised { unknowns, jacobian, residual });
        }
        Some(linearised)
    }

    /// Errors `e` in residuals `r` move their sum of squares by up to `2 |r| |e| + |e|^2`.
    fn rounding_error(&self, rss: f64) -> f64 {
        let Residuals { precision, size, .. } = self.residuals;
        2.0 * precision * (rss * size).sqrt() + PERFECT_FIT * precision * precision * size
    }
}
