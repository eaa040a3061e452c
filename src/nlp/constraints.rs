//! A problem's constraints, each of which says that a formula is at most zero, or is zero.

use crate::interval::Interval;
use crate::ir::Tape;
use crate::ir::ad;
use crate::ir::structure::Terms;
use crate::linalg::Matrix;
use crate::model::Model;
use crate::nlp::region::Region;
use std::sync::Arc;

/// A constraint counts as met if it is broken by at most this share of the size of its terms.
pub const FEASIBLE: f64 = 1e-9;

#[derive(Clone)]
pub struct Row {
    pub equality: bool,
    /// The variables that it reads.
    pub variables: Vec<usize>,
    /// From those to the value and the gradient.
    pub gradient: Tape,
    /// Its additive constant.
    offset: f64,
}

#[derive(Clone, Default)]
pub struct Constraints {
    /// From all variables to each constraint's value.
    pub tape: Arc<Tape>,
    pub rows: Vec<Row>,
}

impl Row {
    /// The value, and then the slope by each of its variables.
    pub fn at<T: crate::ir::Scalar>(&self, x: &[T]) -> Vec<T> {
        self.gradient.values(&self.variables.iter().map(|&i| x[i]).collect::<Vec<T>>())
    }

    /// By how much `value` breaks it.
    pub fn excess(&self, value: f64) -> f64 {
        if value.is_nan() {
            f64::INFINITY
        } else if self.equality {
            value.abs()
        } else {
            value.max(0.0)
        }
    }

    /// The value, and the size against which a violation is measured: the constant, plus each variable times the slope
    /// by it. Without a constant all that can vanish, so each variable then counts as at least a thousandth of its unit.
    pub fn measure(&self, x: &[f64], region: &Region) -> (f64, f64) {
        let values = self.at(x);
        let (mut change, mut least) = (self.offset.abs(), 0.0);
        for (&i, slope) in self.variables.iter().zip(&values[1..]).filter(|(_, slope)| slope.is_finite()) {
            // The caps keep a far point, or a steep slope at zero, from making any violation look small.
            let axis = &region.axes[i];
            change += slope.abs() * x[i].abs().min(1e4 * (axis.landmarks[0].centre.abs() + axis.unit));
            least += slope.abs() * 1e-3 * axis.unit.min(1.0);
        }
        // Whole numbers have no rounding to excuse.
        let is_whole = self.variables.iter().all(|&i| region.axes[i].integer);
        let size = change + if self.offset == 0.0 { least.min(1.0) } else { 0.0 };
        (values[0], size * if is_whole { 1e-5 } else { 1.0 })
    }

    /// The power of ten which, as the value of all its variables, makes the rest as large as its constant.
    pub fn natural_length(&self) -> Option<f64> {
        let exceeds = |decade: i32| {
            let value: f64 = self.gradient.value(&vec![10f64.powi(decade); self.variables.len()]);
            (!value.is_nan()).then(|| (value - self.offset).abs() >= self.offset.abs())
        };
        let turns = |&decade: &i32| exceeds(decade).zip(exceeds(decade - 1)).is_some_and(|(here, below)| here != below);
        let decade = (0..60).flat_map(|k| [k, -k - 1]).filter(|_| self.offset != 0.0).find(turns);
        decade.map(|decade| 10f64.powi(decade))
    }
}

impl Constraints {
    pub fn new(model: &Model) -> Self {
        let (tape, equalities) = (model.row_values.clone(), model.rows.iter().map(|row| row.allowed.is_point()));
        let mut extract = tape.extractor();
        let row = |(&output, equality)| {
            let mut own = extract(&[output]);
            let variables = own.compact_inputs();
            let offset = Some(Terms::of(&own, own.outputs[0], |_, _| false).offset.value)
                .filter(|size| size.is_finite())
                .unwrap_or(0.0);
            Row { equality, offset, gradient: ad::gradient(&own, variables.len()), variables }
        };
        let rows = tape.outputs.iter().zip(equalities).map(row).collect();
        drop(extract);
        Self { rows, tape }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The values that each may take.
    pub fn allowed(&self) -> Vec<Interval> {
        self.rows.iter().map(|row| Interval::new(if row.equality { 0.0 } else { f64::NEG_INFINITY }, 0.0)).collect()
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
