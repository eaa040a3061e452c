//! A problem's rows, `lower <= c(x) <= upper`: their values and sparse Jacobian in machine code, and their enclosures.
//!
//! The Lagrangian is `f + sum multiplier c`, so a multiplier is positive at a row's upper end and negative at its lower.

use crate::codegen::{Port, Values};
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::structure::WeightedSum;
use crate::ir::{Graph, Id, Tape, ad};
use crate::linalg::{Matrix, gather};
use crate::model::{FEASIBLE, Model};
use crate::nlp::region::Region;
use std::sync::OnceLock;

/// In a row's size a coordinate counts for at most this many times its usual size, or a far point would make any
/// violation look small.
const FARTHEST: f64 = 1e4;
/// A row with no constant can have no size at all, so each variable counts as at least this share of its unit there.
const NEAREST: f64 = 1e-3;
/// Whole numbers have no error to excuse, so a row of them alone counts as this much smaller. That leaves some tens
/// of ulps for its arithmetic.
const WHOLE: f64 = 1e-5;

/// Where a row's slopes make it this many times larger than its constant does, an enclosure must bear them out.
const STEEP: f64 = 100.0;
/// No solver's tolerance is looser than this, so a greater violation is not excused in any case.
const LOOSEST: f64 = 1e-5;
/// The enclosure that bears out steep slopes is over a box this many times as wide as the step that the slopes predict. At a root of order `k`,
/// the true step is `k` times as long.
const OVERSHOOT: f64 = 8.0;

/// A model's row, ready to be evaluated on its own.
#[derive(Clone)]
pub struct Constraint {
    pub allowed: Interval,
    /// The variables that it reads, in ascending order: its part of the Jacobian's pattern.
    pub variables: Vec<usize>,
    /// Computes the row's value from its variables.
    pub tape: Tape,
    /// The additive constant in its value.
    pub offset: f64,
    /// Where its slopes begin among the Jacobian's non-zeros.
    first_slope: usize,
    gradient: OnceLock<Tape>,
}

impl Constraint {
    /// From its own variables to the value and the gradient, for interval arithmetic.
    pub fn gradient(&self) -> &Tape {
        self.gradient.get_or_init(|| ad::gradient(&self.tape, self.variables.len()))
    }

    /// Encloses the value, and then the slope by each of its variables, over a box of all the variables.
    pub fn enclose(&self, sides: &[Interval]) -> Vec<Interval> {
        self.gradient().values(&gather(sides, &self.variables))
    }

    /// Encloses the value over a box, and the slopes by some ascending `unknowns` alone, each with its place among those.
    pub fn linearised(&self, sides: &[Interval], unknowns: &[usize]) -> (Interval, Vec<(usize, Interval)>) {
        let enclosed = self.enclose(sides);
        let slopes = self.variables.iter().zip(&enclosed[1..]);
        (enclosed[0], slopes.filter_map(|(i, &slope)| Some((unknowns.binary_search(i).ok()?, slope))).collect())
    }

    pub fn is_equality(&self) -> bool {
        self.allowed.is_point()
    }

    /// The end of the allowed range that `value` is nearer to. It is infinite only if both are.
    pub fn nearer_end(&self, value: f64) -> f64 {
        let Interval { lo, hi, .. } = self.allowed;
        if hi == f64::INFINITY || (lo.is_finite() && value - lo < hi - value) { lo } else { hi }
    }

    /// The end that a multiplier of this sign belongs to. If it is infinite, the row can have no such multiplier.
    pub fn end_for(&self, multiplier: f64) -> f64 {
        if multiplier < 0.0 { self.allowed.lo } else { self.allowed.hi }
    }

    /// How far `value` is outside the allowed range.
    pub fn excess(&self, value: f64) -> f64 {
        if value.is_nan() {
            f64::INFINITY
        } else if value > self.allowed.hi {
            value - self.allowed.hi
        } else if value < self.allowed.lo {
            self.allowed.lo - value
        } else {
            0.0
        }
    }
}

pub struct Constraints {
    pub rows: Vec<Constraint>,
    variables: usize,
    compiled: OnceLock<Result<Values, Error>>,
}

impl Constraints {
    pub fn new(model: &Model) -> Self {
        let mut extract = model.row_values.extractor();
        let mut rows = Vec::with_capacity(model.rows.len());
        let mut first_slope = 0;
        for (row, &output) in model.rows.iter().zip(&model.row_values.outputs) {
            let mut tape = extract(&[output]);
            let variables = tape.compact_inputs();
            let offset = WeightedSum::of(&tape, tape.outputs[0], |_, _| false).offset.value;
            let offset = if offset.is_finite() { offset } else { 0.0 };
            let slopes = variables.len();
            rows.push(Constraint {
                allowed: row.allowed,
                variables,
                tape,
                offset,
                first_slope,
                gradient: OnceLock::new(),
            });
            first_slope += slopes;
        }
        Self { rows, variables: model.variables.len(), compiled: OnceLock::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The values that each row may take.
    pub fn allowed(&self) -> Vec<Interval> {
        self.rows.iter().map(|row| row.allowed).collect()
    }

    /// Outputs each row's value, and then the Jacobian's non-zeros, row by row.
    fn jacobian_tape(&self) -> Tape {
        let mut g = Graph::default();
        let mut values: Vec<Id> = Vec::new();
        let mut slopes: Vec<Id> = Vec::new();
        for row in &self.rows {
            let outputs = g.import(row.gradient(), |g, k| g.input(row.variables[k]));
            values.push(outputs[0]);
            slopes.extend(&outputs[1..]);
        }
        Tape { inputs: self.variables, ..g.extract(&[values, slopes].concat()) }
    }

    /// The rows' machine code, which is made when it is first asked for.
    pub fn compile(&self) -> Result<&Values, Error> {
        let compiled = self.compiled.get_or_init(|| {
            let ports = [(Port::Values, self.rows.len()), (Port::Jacobian, self.non_zeros())];
            Values::new(&self.jacobian_tape(), &ports)
        });
        compiled.as_ref().map_err(Error::clone)
    }

    /// The number of non-zeros in the Jacobian.
    pub fn non_zeros(&self) -> usize {
        self.rows.last().map_or(0, |row| row.first_slope + row.variables.len())
    }

    /// The rows and their Jacobian at `x`. Rows that [`Self::compile`] refuses are undefined, so no point meets them.
    pub fn at<'a>(&'a self, x: &'a [f64]) -> Linearisation<'a> {
        let [values, jacobian] = match self.compile() {
            Ok(compiled) => compiled.at(x, [Port::Values, Port::Jacobian]),
            Err(_) => [self.rows.len(), self.non_zeros()].map(|count| vec![f64::NAN; count]),
        };
        Linearisation { rows: &self.rows, x, values, jacobian }
    }

    /// The worst violation, in the terms of [`FEASIBLE`].
    pub fn violation(&self, x: &[f64], region: &Region) -> f64 {
        if self.is_empty() {
            return 0.0;
        }
        let linear = self.at(x);
        let broken = (0..self.rows.len()).filter(|&j| linear.excess(j) > 0.0);
        let relative = broken.map(|j| linear.excess(j) / linear.size(j, region));
        relative.map(|share| if share.is_nan() { f64::INFINITY } else { share }).fold(0.0, f64::max)
    }
}

/// The rows' values and sparse Jacobian at one point.
pub struct Linearisation<'a> {
    rows: &'a [Constraint],
    x: &'a [f64],
    pub values: Vec<f64>,
    /// The Jacobian's non-zeros, row by row.
    pub jacobian: Vec<f64>,
}

impl Linearisation<'_> {
    /// Each variable of row `j`, with the slope by it.
    pub fn slopes(&self, j: usize) -> impl Iterator<Item = (usize, f64)> {
        let row = &self.rows[j];
        row.variables.iter().copied().zip(self.jacobian[row.first_slope..].iter().copied())
    }

    /// How far row `j` is outside its allowed range.
    pub fn excess(&self, j: usize) -> f64 {
        self.rows[j].excess(self.values[j])
    }

    /// The size against which row `j`'s violation is measured: its constant, plus each variable times the slope by it.
    ///
    /// Whole and fixed variables have no error to excuse, so their terms count as part of the constant, and may cancel it.
    /// The slopes excuse a violation because a short step would mend it, so they do not count where none would, as at a pole.
    pub fn size(&self, j: usize, region: &Region) -> f64 {
        let row = &self.rows[j];
        let end = row.nearer_end(self.values[j]);
        let end = if end.is_finite() { end } else { 0.0 };
        let constant = (row.offset - end).abs();
        let is_fixed = |i: usize| region.axes[i].integer || region.axes[i].range.is_point();
        let mut moving = 0.0;
        let mut fixed = 0.0;
        let mut least = 0.0;
        let mut intercept = self.values[j] - end;
        for (i, slope) in self.slopes(j).filter(|(_, slope)| slope.is_finite()) {
            let axis = &region.axes[i];
            let term = slope.abs() * self.x[i].abs().min(FARTHEST * (axis.landmarks[0].centre.abs() + axis.unit));
            if is_fixed(i) {
                fixed += term;
            } else {
                moving += term;
                least += slope.abs() * NEAREST * axis.unit.min(1.0);
                intercept -= slope * self.x[i];
            }
        }
        // The cap keeps a steep slope at zero from excusing a violation.
        let least = least.min(1.0);
        let rest = fixed + if constant == 0.0 { least } else { constant };
        if row.variables.iter().all(|&i| is_fixed(i)) {
            return WHOLE * rest;
        }
        let has_fixed = row.variables.iter().any(|&i| is_fixed(i));
        let rest = if has_fixed { rest.min(intercept.abs().max(least).max(WHOLE * rest)) } else { rest };
        let excess = self.excess(j);
        let rests_on_slopes = moving > STEEP * rest && excess > FEASIBLE * rest && excess < LOOSEST * moving;
        if rests_on_slopes && !self.may_hold_within(j, excess / moving, region) { rest } else { moving + rest }
    }

    /// Whether row `j` is bounded, and may be met, where each variable moves by about this share of itself.
    fn may_hold_within(&self, j: usize, share: f64, region: &Region) -> bool {
        let row = &self.rows[j];
        let reach = OVERSHOOT * share.max(f64::EPSILON);
        let side = |&i: &usize| {
            let x = Interval::point(self.x[i]);
            let axis = &region.axes[i];
            if axis.integer { x } else { (x * Interval::new(1.0 - reach, 1.0 + reach)).meet(axis.range).hull(x) }
        };
        let value = row.tape.value(&row.variables.iter().map(side).collect::<Vec<_>>());
        value.is_bounded() && !value.meet(row.allowed).is_empty()
    }

    /// Whether row `j` is an equality, or is past one of its ends or within `share` of its size of it.
    pub fn is_active(&self, j: usize, share: f64, region: &Region) -> bool {
        let Interval { lo, hi, .. } = self.rows[j].allowed;
        let value = self.values[j];
        let room = (hi - value).min(value - lo);
        !(room > share * self.size(j, region))
    }

    /// The slopes of `rows` by the variables at `columns`, which are in ascending order.
    pub fn dense_jacobian(&self, rows: &[usize], columns: &[usize]) -> Matrix {
        let mut jacobian = Matrix::zeros(rows.len(), columns.len());
        for (k, &j) in rows.iter().enumerate() {
            for (i, slope) in self.slopes(j) {
                if let Ok(column) = columns.binary_search(&i) {
                    jacobian[(k, column)] = slope;
                }
            }
        }
        jacobian
    }
}
