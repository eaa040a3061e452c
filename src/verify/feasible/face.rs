//! The bounds and rows that hold a point, and Newton's method onto them. These are choices: nothing here is trusted.

use crate::linalg::add_scaled;
use crate::linalg::elimination::Echelon;
use crate::lp::{Column, Simplex, Status};
use crate::nlp::Nlp;
use crate::nlp::projection::{self, ActiveRow, basic_step};

/// A row is active within this share of the size of its terms: a hundred times what the local solver leaves.
const ACTIVE: f64 = 1e-7;
/// How well a polish places a point, as a share of each variable's [`length`].
pub const PLACEMENT: f64 = 1e-9;
/// From within `ACTIVE`, this many Newton steps reach rounding error even with the Jacobian held fixed.
const NEWTON_STEPS: usize = 3;
/// Operations for one elimination or one linear program, about a tenth of a second.
pub const MOST_WORK: u64 = 30_000_000;
/// The program for a face of thousands of limits needs more: so much for each pair of them, and no more than the next.
const WORK_PER_PAIR: u64 = 4;
const MOST_WORK_IF_LARGE: u64 = 10 * MOST_WORK;
/// In a direction that leaves each limit by 1, no variable moves more than this many lengths.
const LONGEST_MOVE: f64 = 1e3;
/// A limit that cannot be left by this much, when the others are left by 1, is taken to be an equality in disguise.
const LEAST_CLEARANCE: f64 = 1e-3;

/// The equalities, and the rows that are past a limit at `x` or next to one.
pub fn active_rows(nlp: &Nlp, x: &[f64]) -> Vec<ActiveRow> {
    let linear = nlp.constraints.at(x);
    let mut active = Vec::new();
    for (row, &value) in linear.values.iter().enumerate() {
        let allowed = nlp.rows[row].allowed;
        let near = ACTIVE * linear.size(row, &nlp.region);
        if allowed.is_point() {
            active.push(ActiveRow::equality(row, allowed.hi));
        } else if allowed.hi - value < near {
            active.push(ActiveRow { row, limit: allowed.hi, outward: 1.0 });
        } else if value - allowed.lo < near {
            active.push(ActiveRow { row, limit: allowed.lo, outward: -1.0 });
        }
    }
    active
}

/// The scale of variable `i` at `x`.
pub fn length(nlp: &Nlp, x: &[f64], i: usize) -> f64 {
    x[i].abs().max(nlp.region.axes[i].unit.min(1.0))
}

/// Whether variable `i` is neither whole nor fixed by its bounds.
pub fn can_move(nlp: &Nlp, i: usize) -> bool {
    !nlp.region.axes[i].integer && !nlp.region.axes[i].range.is_point()
}

#[derive(Clone, Copy)]
pub struct ActiveBound {
    pub variable: usize,
    pub limit: f64,
    /// 1 for an upper bound, and -1 for a lower one.
    pub outward: f64,
}

/// The bound that variable `i` is on, as nearly as a polish can place it.
pub fn active_bound(nlp: &Nlp, x: &[f64], i: usize) -> Option<ActiveBound> {
    let range = nlp.region.axes[i].range;
    let bounds =
        [(range.lo, -1.0), (range.hi, 1.0)].map(|(limit, outward)| ActiveBound { variable: i, limit, outward });
    bounds.into_iter().find(|bound| (bound.limit - x[i]) * bound.outward <= PLACEMENT * length(nlp, x, i))
}

/// A point, and the rows that hold it.
#[derive(Clone)]
pub struct Face {
    pub x: Vec<f64>,
    pub rows: Vec<ActiveRow>,
}

impl Face {
    /// How fit each variable is to be solved for: by the room that it has, and not at all if it is whole.
    pub fn weights(&self, nlp: &Nlp) -> Vec<f64> {
        let weight = |i: usize| {
            let axis = &nlp.region.axes[i];
            let room = (self.x[i] - axis.range.lo).min(axis.range.hi - self.x[i]);
            if axis.integer { 0.0 } else { length(nlp, &self.x, i).min(room) }
        };
        (0..self.x.len()).map(weight).collect()
    }

    /// The rows' Jacobian in echelon form, whose pivots choose a variable for each independent row.
    pub fn echelon(&self, nlp: &Nlp) -> Option<Echelon<f64>> {
        projection::echelon(&self.rows, &nlp.constraints.at(&self.x), &self.weights(nlp), MOST_WORK)
    }

    /// The face after Newton steps onto its equalities, and to `margin` times their sizes inside its inequalities.
    pub fn projected(&self, nlp: &Nlp, echelon: &Echelon<f64>, margin: f64) -> Self {
        let linear = nlp.constraints.at(&self.x);
        let mut targets = self.rows.clone();
        for target in targets.iter_mut().filter(|target| !target.is_equality()) {
            target.limit -= target.outward * margin * linear.size(target.row, &nlp.region);
        }
        let mut x = self.x.clone();
        for _ in 0..NEWTON_STEPS {
            let step = basic_step(&targets, &nlp.constraints.at(&x), echelon, x.len());
            add_scaled(&mut x, 1.0, &step);
        }
        Self { x, rows: self.rows.clone() }
    }

    /// The face without the limits that can be left, and a direction that leaves them all (Freund, Roundy and Todd
    /// 1985). The others are equalities in disguise, as `x + y <= 1` is beside `x + y >= 1`.
    pub fn opened(&self, nlp: &Nlp) -> Option<(Self, Vec<f64>)> {
        let n = self.x.len();
        let bounds: Vec<ActiveBound> =
            (0..n).filter(|&i| can_move(nlp, i)).filter_map(|i| active_bound(nlp, &self.x, i)).collect();
        let mut program = self.clearance_program(nlp, &bounds);
        let limits = (self.rows.len() + bounds.len()) as u64;
        let work = (WORK_PER_PAIR * limits * limits).clamp(MOST_WORK, MOST_WORK_IF_LARGE);
        if program.solve(f64::INFINITY, work) != Status::Optimal {
            return None;
        }
        let mut opened = Self { x: self.x.clone(), rows: Vec::new() };
        let mut direction: Vec<f64> = (0..n).map(|i| program.value(i) * length(nlp, &self.x, i)).collect();
        for (active, clearance) in self.rows.iter().zip(n..) {
            if active.is_equality() || program.value(clearance) < LEAST_CLEARANCE {
                opened.rows.push(ActiveRow::equality(active.row, active.limit));
            }
        }
        for (bound, clearance) in bounds.iter().zip(n + self.rows.len()..) {
            if program.value(clearance) < LEAST_CLEARANCE {
                opened.x[bound.variable] = bound.limit;
                direction[bound.variable] = 0.0;
            }
        }
        Some((opened, direction))
    }

    /// The linear program that leaves as many limits as it can. Its columns are the variables' moves, in lengths, and then
    /// a *clearance* from 0 to 1 for each row and each bound: how far that limit is left. It maximises their sum.
    fn clearance_program(&self, nlp: &Nlp, bounds: &[ActiveBound]) -> Simplex {
        let n = self.x.len();
        let column = |lo: f64, hi: f64| Column { lo, hi, centre: 0.0, scale: 1.0 };
        let reach = |i: usize| if can_move(nlp, i) { LONGEST_MOVE } else { 0.0 };
        let mut columns: Vec<Column> = (0..n).map(|i| column(-reach(i), reach(i))).collect();
        columns.resize(n + self.rows.len() + bounds.len(), column(0.0, 1.0));
        let mut program = Simplex::new(&columns);
        program.set_cost((n..columns.len()).map(|clearance| (clearance, -1.0)), 0.0);

        let linear = nlp.constraints.at(&self.x);
        for (active, clearance) in self.rows.iter().zip(n..) {
            let moving = linear.slopes(active.row).filter(|&(i, _)| can_move(nlp, i));
            let slopes: Vec<(usize, f64)> = moving.map(|(i, slope)| (i, slope * length(nlp, &self.x, i))).collect();
            let steepest = slopes.iter().map(|(_, slope)| slope.abs()).fold(f64::MIN_POSITIVE, f64::max);
            let entries = slopes.into_iter().map(|(i, slope)| (i, slope / steepest));
            let lo = if active.outward > 0.0 { f64::NEG_INFINITY } else { 0.0 };
            let hi = if active.outward < 0.0 { f64::INFINITY } else { 0.0 };
            program.add_row(entries.chain([(clearance, active.outward)]), lo, hi);
        }
        for (bound, clearance) in bounds.iter().zip(n + self.rows.len()..) {
            program.add_row([(bound.variable, bound.outward), (clearance, 1.0)].into_iter(), f64::NEG_INFINITY, 0.0);
        }
        program
    }
}
