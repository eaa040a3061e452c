//! The bounds and rows that hold a point, and Newton's method onto them. These are choices: nothing here is trusted.

use crate::linalg::elimination::{Echelon, SparseRow};
use crate::linalg::simplex::{Column, Simplex, Status};
use crate::nlp::Nlp;
use crate::nlp::constraints::Linearisation;

/// A row is active within this share of the size of its terms: a hundred times what the local solver leaves.
const ACTIVE: f64 = 1e-7;
/// A variable is on a bound within this share of its length.
const ON_BOUND: f64 = 1e-9;
/// From within `ACTIVE`, this many Newton steps reach rounding error even with the Jacobian held fixed.
const NEWTON_STEPS: usize = 3;
/// Operations for one elimination or one linear program, about a tenth of a second.
pub const MOST_WORK: u64 = 30_000_000;
/// In a direction that leaves each limit by 1, no variable moves more than this many lengths.
const LONGEST_MOVE: f64 = 1e3;
/// A limit that cannot be left by this much, when the others are left by 1, is taken to be an equality in disguise.
const OPEN: f64 = 1e-3;
/// As a pivot, a variable that enters some row nonlinearly counts for this much, so that the rows tend to be linear in
/// those that are solved for. Chosen by trial.
const NONLINEAR_WEIGHT: f64 = 0.01;

/// 1 if a row is on or past its upper end, -1 for its lower end, and 0 for an equality.
pub fn active_end(nlp: &Nlp, linear: &Linearisation, j: usize) -> Option<f64> {
    let allowed = nlp.rows[j].allowed;
    let value = linear.values[j];
    let near = ACTIVE * linear.size(j, &nlp.region);
    match () {
        _ if allowed.is_point() => Some(0.0),
        _ if value - allowed.hi > -near => Some(1.0),
        _ => (value - allowed.lo < near).then_some(-1.0),
    }
}

/// The scale of variable `i` at `x`.
pub fn length(nlp: &Nlp, x: &[f64], i: usize) -> f64 {
    x[i].abs().max(nlp.region.axes[i].unit.min(1.0))
}

#[derive(Clone)]
pub struct Active {
    pub row: usize,
    /// The end of its range at which it is.
    pub limit: f64,
    /// As [`active_end`], and also 0 for an inequality that is to be met with equality.
    pub end: f64,
}

#[derive(Clone)]
pub struct Face {
    pub x: Vec<f64>,
    pub rows: Vec<Active>,
}

impl Face {
    pub fn at(nlp: &Nlp, x: &[f64]) -> Self {
        let linear = nlp.constraints.at(x);
        let active = |row: usize| {
            let end = active_end(nlp, &linear, row)?;
            Some(Active { row, end, limit: nlp.constraints.rows[row].end_for(end) })
        };
        Self { x: x.to_vec(), rows: (0..nlp.rows.len()).filter_map(active).collect() }
    }

    /// How fit each variable is to be solved for: by the room that it has, and not at all if it is whole.
    pub fn weights(&self, nlp: &Nlp) -> Vec<f64> {
        let weight = |(i, &x): (usize, &f64)| {
            let axis = &nlp.region.axes[i];
            if axis.integer { 0.0 } else { length(nlp, &self.x, i).min(x - axis.range.lo).min(axis.range.hi - x) }
        };
        self.x.iter().enumerate().map(weight).collect()
    }

    /// The active rows' Jacobian in echelon form. The equalities take their pivots first.
    pub fn echelon(&self, nlp: &Nlp) -> Option<Echelon<f64>> {
        let linear = nlp.constraints.at(&self.x);
        let mut weights = self.weights(nlp);
        let slopes = |active: &Active| linear.slopes(active.row).filter(|&(i, slope)| weights[i] > 0.0 && slope != 0.0);
        let rows: Vec<SparseRow<f64>> = self.rows.iter().map(|active| slopes(active).collect()).collect();
        let mut is_nonlinear = vec![false; weights.len()];
        for row in self.rows.iter().map(|active| &nlp.constraints.rows[active.row]) {
            row.nonlinear_variables().for_each(|i| is_nonlinear[i] = true);
        }
        (0..weights.len()).filter(|&i| is_nonlinear[i]).for_each(|i| weights[i] *= NONLINEAR_WEIGHT);
        Echelon::of(rows, |k| Some(u8::from(self.rows[k].end != 0.0)), &weights, MOST_WORK)
    }

    /// After Newton steps onto the equalities, and to `margin` inside the inequalities.
    pub fn projected(&self, nlp: &Nlp, echelon: &Echelon<f64>, margin: f64) -> Self {
        let mut x = self.x.clone();
        for _ in 0..NEWTON_STEPS {
            let linear = nlp.constraints.at(&x);
            let shortfall = |&Active { row, limit, end }: &Active| {
                limit - linear.values[row] - end * margin * linear.size(row, &nlp.region)
            };
            let step = echelon.solve(self.rows.iter().map(shortfall).collect(), x.len());
            x.iter_mut().zip(step).for_each(|(x, step)| *x += step);
        }
        Self { x, rows: self.rows.clone() }
    }

    /// The face without the limits that can be left, and a direction that leaves them all (Freund, Roundy and Todd
    /// 1985). The others are equalities in disguise, as `x + y <= 1` is beside `x + y >= 1`.
    pub fn opened(&self, nlp: &Nlp) -> Option<(Self, Vec<f64>)> {
        let n = self.x.len();
        let linear = nlp.constraints.at(&self.x);
        let lengths: Vec<f64> = (0..n).map(|i| length(nlp, &self.x, i)).collect();
        let moves = |i: usize| !nlp.region.axes[i].integer && !nlp.region.axes[i].range.is_point();
        let bound = |i: usize| {
            let range = nlp.region.axes[i].range;
            let near = ON_BOUND * lengths[i];
            let ends = [(range.lo, -1.0), (range.hi, 1.0)];
            ends.into_iter().find(|&(at, _)| moves(i) && (self.x[i] - at).abs() <= near).map(|(at, end)| (i, at, end))
        };
        let bounds: Vec<(usize, f64, f64)> = (0..n).filter_map(bound).collect();

        // The columns are the moves, in lengths, and then how far each row and each bound is left.
        let column = |lo: f64, hi: f64| Column { lo, hi, centre: 0.0, scale: 1.0 };
        let reach = |i: usize| if moves(i) { f64::INFINITY } else { 0.0 };
        let mut columns: Vec<Column> = (0..n).map(|i| column(-reach(i), reach(i))).collect();
        columns.resize(n + self.rows.len() + bounds.len(), column(0.0, 1.0));
        let mut program = Simplex::new(&columns);
        program.set_cost((n..columns.len()).map(|k| (k, -1.0)), [].into_iter());
        for (&Active { row, end, .. }, k) in self.rows.iter().zip(n..) {
            let slopes = || linear.slopes(row).filter(|&(i, _)| moves(i)).map(|(i, slope)| (i, slope * lengths[i]));
            let steepest = slopes().fold(f64::MIN_POSITIVE, |most, (_, slope)| slope.abs().max(most));
            let (lo, hi) = if end == 0.0 {
                (0.0, 0.0)
            } else if end > 0.0 {
                (f64::MIN, 0.0)
            } else {
                (0.0, f64::MAX)
            };
            program.add_row(slopes().map(|(i, slope)| (i, slope / steepest)).chain([(k, end)]), lo, hi);
        }
        for (&(i, _, end), k) in bounds.iter().zip(n + self.rows.len()..) {
            program.add_row([(i, end), (k, 1.0)].into_iter(), f64::MIN, 0.0);
        }
        (0..n).for_each(|i| program.add_row([(i, 1.0)].into_iter(), -LONGEST_MOVE, LONGEST_MOVE));
        if program.solve(f64::INFINITY, MOST_WORK) != Status::Optimal {
            return None;
        }

        let mut x = self.x.clone();
        let mut direction: Vec<f64> = (0..n).map(|i| program.value(i) * lengths[i]).collect();
        for (&(i, at, _), _) in bounds.iter().zip(n + self.rows.len()..).filter(|&(_, k)| program.value(k) < OPEN) {
            (x[i], direction[i]) = (at, 0.0);
        }
        let held = self.rows.iter().zip(n..).filter(|&(active, k)| active.end == 0.0 || program.value(k) < OPEN);
        Some((Self { x, rows: held.map(|(active, _)| Active { end: 0.0, ..*active }).collect() }, direction))
    }
}
