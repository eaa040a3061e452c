//! The model's residuals and their slopes on all rows, reduced to a small triangular matrix.
//!
//! Each vector lane holds a row, so the machine code does not grow with the data. The rows are reduced a block
//! at a time by modified Gram-Schmidt, which is stable for least squares when the residuals go along as a last column
//! (Björck, 1967).

use super::data::{Data, Segment};
use super::trajectories::{Solutions, Trajectories, View};
use crate::budget::Budget;
use crate::codegen::{Port, Workspace};
use crate::ir::lanes::simd::{Width, dispatch};
use crate::linalg::{Matrix, add_scaled, dot, is_finite};
use crate::ode::Effort;
use std::sync::Arc;

/// A column of which less than this share is left after the earlier ones are taken out depends on them. It is
/// about a hundred rounding errors.
const DEPENDENT: f64 = 2e-14;
/// A column whose sum of squares is this near to underflow counts as dependent too.
const LEAST_SQUARES: f64 = 1e-290;
/// What a factorisation costs beside its rows: so many more rows, and so many operations.
const OVERHEAD_ROWS: u64 = 30;
const OVERHEAD: u64 = 3000;
/// Operations in some tens of milliseconds, and more than the search's sample of the rows usually takes.
const LONG: u64 = 200_000_000;

/// The relative error of one rounded operation, taken as about one unit in the last place.
const ROUNDING: f64 = 2e-16;
/// How differential equations are solved in the search, and for the result.
pub const ROUGH: Effort = Effort { tolerance: 1e-5, most_steps: 1000 };
pub const FINE: Effort = Effort { tolerance: 1e-10, most_steps: 200_000 };
/// The errors of those solutions change with the parameters by about this share of the tolerance.
const JITTER: f64 = 0.02;
/// A guess at the evaluations of the equations' right sides: for each time that is asked for, and for each solution.
const EVALUATIONS_PER_TIME: usize = 6;
const EVALUATIONS_PER_SOLUTION: usize = 500;

/// One thread's working memory.
pub struct Scratch {
    /// The cells of each distinct formula's kernel.
    cells: Vec<Workspace>,
    /// Column by column, the triangle so far with a block of rows under it.
    stack: Vec<f64>,
    pub solutions: Solutions,
}

/// The model on one set of data.
pub struct Residuals {
    pub data: Data,
    trajectories: Trajectories,
    /// For each segment, the number of its formula among the distinct ones.
    formulas: Vec<usize>,
    budget: Budget,
    /// The weighted sum of the squares of the observations, or 1 if they are all zero.
    pub size: f64,
    /// The relative error of a computed value.
    pub precision: f64,
    /// Operations in one factorisation.
    pub cost: u64,
}

/// Some rows of a segment, once its formula has run on them.
pub struct RowBlock<'a> {
    pub segment: &'a Segment,
    pub rows: std::ops::Range<usize>,
    cells: &'a Workspace,
    view: Option<&'a View<'a>>,
}

impl RowBlock<'_> {
    #[inline(always)]
    fn row(&self, port: Port, k: usize) -> &[f64] {
        &self.cells.row(self.segment.formula.kernel.cell(port) + k)[..self.rows.len()]
    }

    /// The model's right side.
    #[inline(always)]
    pub fn values(&self) -> &[f64] {
        self.row(Port::Values, 0)
    }

    /// Writes the right side's derivative by a parameter, which may fill several slots and also act through the states.
    #[inline(always)]
    pub fn slopes(&self, parameter: usize, out: &mut [f64]) {
        let Segment { parameters, experiment, states, .. } = self.segment;
        let mut slots = (0..parameters.len()).filter(|&slot| parameters[slot] == parameter);
        match slots.next() {
            Some(slot) => out.copy_from_slice(self.row(Port::Gradient, slot)),
            None => out.fill(0.0),
        }
        slots.for_each(|slot| add_scaled(out, 1.0, self.row(Port::Gradient, slot)));
        let Some((view, experiment)) = self.view.zip(experiment.as_ref()) else { return };
        for by in (0..experiment.parameters.len()).filter(|&by| experiment.parameters[by] == parameter) {
            for (k, (state, _)) in states.iter().enumerate() {
                let by_state = self.row(Port::Gradient, parameters.len() + k);
                let sensitivities = view.column(k, *state, Some(by), self.rows.start);
                for ((out, slope), sensitivity) in out.iter_mut().zip(by_state).zip(sensitivities) {
                    *out += slope * sensitivity;
                }
            }
        }
    }
}

impl Residuals {
    pub fn new(data: Data, effort: Effort, budget: &Budget) -> Self {
        let size = data.size();
        let trajectories = Trajectories::new(&data, effort);
        let mut numbers = rustc_hash::FxHashMap::default();
        let mut formulas = Vec::new();
        let mut cost = 0;
        for segment in &data.segments {
            let next = numbers.len();
            formulas.push(*numbers.entry(Arc::as_ptr(&segment.formula)).or_insert(next));
            let cost_of_a_row = segment.formula.cost + (segment.reads().count() as u64 + 1).pow(2);
            cost += (segment.rows() as u64 + OVERHEAD_ROWS) * cost_of_a_row + OVERHEAD;
        }
        let mut precision = ROUNDING;
        if let Some(dynamics) = &data.formulas.dynamics {
            let evaluations = EVALUATIONS_PER_TIME * trajectories.times() + EVALUATIONS_PER_SOLUTION;
            cost += dynamics.system.cost * evaluations as u64;
            precision = JITTER * effort.tolerance;
        }
        Self {
            formulas,
            budget: budget.clone(),
            size: if size.is_normal() { size } else { 1.0 },
            precision,
            cost,
            trajectories,
            data,
        }
    }

    /// The residuals of this model on other data, with the same effort.
    pub fn on(&self, data: Data) -> Self {
        Self::new(data, self.trajectories.effort, &self.budget)
    }

    /// These residuals with each measured state moved this share of the way to the data, once it has been read.
    /// `None` if the data give no state's value.
    pub fn nudged(&self, share: f64) -> Option<Self> {
        let mut nudged = self.on(self.data.clone());
        nudged.trajectories.follow(&self.data, share).then_some(nudged)
    }

    pub fn scratch(&self) -> Scratch {
        let mut cells = Vec::new();
        for (segment, &number) in self.data.segments.iter().zip(&self.formulas) {
            cells.extend((number == cells.len()).then(|| segment.formula.kernel.workspace()));
        }
        Scratch { cells, stack: Vec::new(), solutions: Solutions::default() }
    }

    /// How many derivatives of a state by a parameter one solution of the differential equations holds.
    pub fn sensitivities(&self) -> usize {
        let Some(dynamics) = &self.data.formulas.dynamics else { return 0 };
        dynamics.system.states * dynamics.system.parameters.max(1) * self.trajectories.times()
    }

    /// Whether a factorisation takes so long that it must heed the budget.
    pub fn is_long(&self) -> bool {
        self.cost > LONG
    }

    /// Solves the differential equations, if there are any, for several sets of parameters before they are asked for.
    pub fn solve_ahead(&self, sets: &[Vec<f64>], scratch: &mut Scratch) {
        if let Some(dynamics) = &self.data.formulas.dynamics {
            self.trajectories.solve_ahead(&dynamics.system, sets, &mut scratch.solutions, &self.budget);
        }
    }

    /// Runs a segment block by block, for the slopes by some parameters. `None` if `take` gives that, a solution fails,
    /// or it [is long](Self::is_long) and the budget ends first.
    #[inline(always)]
    pub fn visit(
        &self,
        k: usize,
        at: &[f64],
        which: &[usize],
        scratch: &mut Scratch,
        mut take: impl FnMut(&RowBlock, &mut Vec<f64>) -> Option<()>,
    ) -> Option<()> {
        let segment = &self.data.segments[k];
        let Scratch { cells, stack, solutions } = scratch;
        let formula = &*segment.formula;
        let cells = &mut cells[self.formulas[k]];
        let view = match self.data.formulas.dynamics.as_ref().zip(segment.experiment.as_ref()) {
            Some((dynamics, experiment)) => {
                let needs_slopes = experiment.parameters.iter().any(|i| which.contains(i));
                Some(self.trajectories.view(&dynamics.system, k, at, needs_slopes, solutions, &self.budget)?)
            }
            None => None,
        };
        segment.parameters.iter().enumerate().for_each(|(slot, &i)| cells.row_mut(slot).fill(at[i]));
        for rows in segment.blocks() {
            if self.is_long() && self.budget.is_over() {
                return None;
            }
            if let Some(view) = &view {
                for (k, (state, _)) in segment.states.iter().enumerate() {
                    let values = view.column(k, *state, None, rows.start);
                    cells.row_mut(formula.slots + k).iter_mut().zip(values).for_each(|(cell, value)| *cell = value);
                }
            }
            segment.load_columns(cells, rows.clone());
            formula.kernel.run(cells, rows.len());
            take(&RowBlock { segment, rows, cells, view: view.as_ref() }, stack)?;
        }
        Some(())
    }

    /// A segment's left side less its right in each row, without the weights. `None` if any is not finite.
    pub fn unweighted(&self, k: usize, at: &[f64], scratch: &mut Scratch) -> Option<Vec<f64>> {
        let mut residuals = Vec::with_capacity(self.data.segments[k].rows());
        self.visit(k, at, &[], scratch, |block, _| {
            let observed = &block.segment.observed[block.rows.clone()];
            residuals.extend(observed.iter().zip(block.values()).map(|(left, right)| left - right));
            Some(())
        })?;
        residuals.iter().all(|x| x.is_finite()).then_some(residuals)
    }

    /// [`Self::unweighted`] times the rows' weights.
    pub fn weighted(&self, k: usize, at: &[f64], scratch: &mut Scratch) -> Option<Vec<f64>> {
        let mut residuals = self.unweighted(k, at, scratch)?;
        residuals.iter_mut().enumerate().for_each(|(row, residual)| *residual *= self.data.segments[k].weight(row));
        Some(residuals)
    }

    /// The `R` of a QR factorisation of the slopes by `which` parameters on some segments, with the right side less the
    /// left as a last column. `None` if any of them is not finite, or as for [`Self::visit`].
    pub fn factor(&self, segments: &[usize], at: &[f64], which: &[usize], scratch: &mut Scratch) -> Option<Matrix> {
        dispatch!(Width::chosen().level(), _ => self.factor_inline(segments, at, which, scratch))
    }

    #[inline(always)]
    fn factor_inline(&self, segments: &[usize], at: &[f64], which: &[usize], scratch: &mut Scratch) -> Option<Matrix> {
        let count = which.len() + 1;
        let mut triangle = Matrix::zeros(count, count);
        // The rows of the triangle that go above a block: none for the first.
        let mut above = 0;
        for &k in segments {
            // The block goes under the triangle of the rows before it, and Gram-Schmidt reduces the two again.
            self.visit(
                k,
                at,
                which,
                scratch,
                #[inline(always)]
                |block, stack| {
                    let height = above + block.rows.len();
                    let rows = block.rows.clone();
                    stack.resize(stack.len().max(height * count), 0.0);
                    for (k, column) in stack.chunks_exact_mut(height).take(count).enumerate() {
                        let (old, new) = column.split_at_mut(above);
                        old.copy_from_slice(&triangle.as_slice()[k * count..][..above]);
                        match which.get(k) {
                            Some(&i) => block.slopes(i, new),
                            None => {
                                let sides = block.values().iter().zip(&block.segment.observed[rows.clone()]);
                                new.iter_mut().zip(sides).for_each(|(entry, (right, left))| *entry = right - left);
                            }
                        }
                        if let Some(weights) = &block.segment.weights {
                            new.iter_mut().zip(&weights[rows.clone()]).for_each(|(entry, weight)| *entry *= weight);
                        }
                    }
                    above = count;
                    orthogonalise(stack, height, &mut triangle)
                },
            )?;
        }
        is_finite(&triangle).then_some(triangle)
    }
}

/// Modified Gram-Schmidt on columns of this height, with their `R` written to `triangle`. A column that depends on
/// earlier ones gets a row of zeros. `None` if a column is not finite.
#[inline(always)]
pub fn orthogonalise(stack: &mut [f64], height: usize, triangle: &mut Matrix) -> Option<()> {
    let count = triangle.ncols();
    for k in 0..count {
        let (column, later) = stack[k * height..count * height].split_at_mut(height);
        let remaining = dot(column, column);
        if !remaining.is_finite() {
            return None;
        }
        let taken: f64 = (0..k).map(|i| triangle[(i, k)].powi(2)).sum();
        let is_residual = k + 1 == count;
        if !is_residual && remaining <= (DEPENDENT * DEPENDENT * taken).max(LEAST_SQUARES) {
            (k..count).for_each(|j| triangle[(k, j)] = 0.0);
            continue;
        }
        let length = remaining.sqrt();
        triangle[(k, k)] = length;
        for (j, other) in later.chunks_exact_mut(height).enumerate() {
            let overlap = dot(column, other) / length;
            triangle[(k, k + 1 + j)] = overlap;
            add_scaled(other, -overlap / length, column);
        }
    }
    Some(())
}
