//! A problem's rows, `lower <= c(x) <= upper`.
//!
//! The Lagrangian is `f + sum multiplier c`, so a multiplier is positive at a row's upper end and negative at its lower.

use crate::interval::Interval;
use crate::ir::Tape;
use crate::ir::ad;
use crate::ir::structure::Terms;
use crate::linalg::Matrix;
use crate::model::Model;
use crate::nlp::region::Region;
use std::sync::{Arc, OnceLock};

/// A constraint counts as met if it is broken by at most this share of the size of its terms.
pub const FEASIBLE: f64 = 1e-9;

#[derive(Clone)]
pub struct Row {
    pub allowed: Interval,
    pub equality: bool,
    /// The variables that it reads.
    pub variables: Vec<usize>,
    /// From those to its value.
    pub tape: Tape,
    /// The additive constant in its value.
    pub offset: f64,
    gradient: OnceLock<Tape>,
}

#[derive(Clone, Default)]
pub struct Constraints {
    /// From all variables to each constraint's value.
    pub tape: Arc<Tape>,
    pub rows: Vec<Row>,
}

impl Row {
    pub fn gradient(&self) -> &Tape {
        self.gradient.get_or_init(|| ad::gradient(&self.tape, self.variables.len()))
    }

    /// The value, and then the slope by each of its variables.
    pub fn at<T: crate::ir::Scalar>(&self, x: &[T]) -> Vec<T> {
        self.gradient().values(&self.variables.iter().map(|&i| x[i]).collect::<Vec<T>>())
    }

    /// Encloses the value, and then the slope by each of its variables, over a box of all the variables.
    pub fn enclose(&self, sides: &[Interval]) -> Vec<Interval> {
        self.at(sides)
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
        match value {
            _ if value.is_nan() => f64::INFINITY,
            _ if value > self.allowed.hi => value - self.allowed.hi,
            _ if value < self.allowed.lo => self.allowed.lo - value,
            _ => 0.0,
        }
    }

    /// The value, and the size against which a violation is measured: the constant, plus each variable times the slope
    /// by it. Without a constant all that can vanish, so each variable then counts as at least a thousandth of its unit.
    pub fn measure(&self, x: &[f64], region: &Region) -> (f64, f64) {
        let values = self.at(x);
        let end = self.nearer_end(values[0]);
        let constant = if end.is_finite() { self.offset - end } else { self.offset };
        let (mut change, mut least) = (constant.abs(), 0.0);
        for (&i, slope) in self.variables.iter().zip(&values[1..]).filter(|(_, slope)| slope.is_finite()) {
            // The caps keep a far point, or a steep slope at zero, from making any violation look small.
            let axis = &region.axes[i];
            change += slope.abs() * x[i].abs().min(1e4 * (axis.landmarks[0].centre.abs() + axis.unit));
            least += slope.abs() * 1e-3 * axis.unit.min(1.0);
        }
        // Whole numbers have no rounding to excuse.
        let is_whole = self.variables.iter().all(|&i| region.axes[i].integer);
        let size = change + if constant == 0.0 { least.min(1.0) } else { 0.0 };
        (values[0], size * if is_whole { 1e-5 } else { 1.0 })
    }

    /// The power of ten which, as the value of all its variables, makes the rest as large as its constant.
    pub fn natural_length(&self) -> Option<f64> {
        let exceeds = |decade: i32| {
            let value: f64 = self.tape.value(&vec![10f64.powi(decade); self.variables.len()]);
            (!value.is_nan()).then(|| (value - self.offset).abs() >= self.offset.abs())
        };
        let turns = |&decade: &i32| exceeds(decade).zip(exceeds(decade - 1)).is_some_and(|(here, below)| here != below);
        let decade = (0..60).flat_map(|k| [k, -k - 1]).filter(|_| self.offset != 0.0).find(turns);
        decade.map(|decade| 10f64.powi(decade))
    }
}

impl Constraints {
    pub fn new(model: &Model) -> Self {
        let tape = model.row_values.clone();
        let mut extract = tape.extractor();
        let row = |(&output, row): (_, &crate::model::Row)| {
            let mut own = extract(&[output]);
            let variables = own.compact_inputs();
            let offset = Some(Terms::of(&own, own.outputs[0], |_, _| false).offset.value)
                .filter(|size| size.is_finite())
                .unwrap_or(0.0);
            let allowed = row.allowed;
            Row { allowed, equality: allowed.is_point(), offset, tape: own, gradient: OnceLock::new(), variables }
        };
        let rows = tape.outputs.iter().zip(&model.rows).map(row).collect();
        drop(extract);
        Self { rows, tape }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The values that each may take.
    pub fn allowed(&self) -> Vec<Interval> {
        self.rows.iter().map(|row| row.allowed).collect()
    }

    /// The worst violation, in the terms of [`FEASIBLE`].
    pub fn violation(&self, x: &[f64], region: &Region) -> f64 {
        let relative = |row: &Row| {
            let (value, scale) = row.measure(x, region);
            if row.excess(value) == 0.0 { 0.0 } else { row.excess(value) / scale }
        };
        self.rows.iter().map(relative).fold(0.0, f64::max)
    }

    /// The slopes of the constraints at `rows` by the variables at `columns`, which are in ascending order.
    pub fn jacobian(&self, x: &[f64], rows: &[usize], columns: &[usize]) -> Matrix {
        let mut jacobian = Matrix::zeros(rows.len(), columns.len());
        for (k, row) in rows.iter().map(|&j| &self.rows[j]).enumerate() {
            for (i, &slope) in row.variables.iter().zip(&row.at(x)[1..]) {
                columns.binary_search(i).into_iter().for_each(|column| jacobian[(k, column)] = slope);
            }
        }
        jacobian
    }
}
