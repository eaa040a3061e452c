//! Encloses a solution of some independent equalities, in as many of the variables.

use super::face::MOST_WORK;
use crate::interval::{Decoration, Interval};
use crate::linalg::elimination::{Echelon, Entry, SparseRow, entry};
use crate::linalg::{Matrix, gather, is_finite};
use crate::nlp::Nlp;
use crate::nlp::projection::ActiveRow;
use crate::verify::boxes::around;
use crate::verify::krawczyk::System;

/// Unknowns past which no dense system is solved: its cubic cost is then about a second.
const LARGEST_DENSE: usize = 400;
/// The box is widened by a few doubles, and at zero by a trifle of the variable's unit.
const RELATIVE_INFLATION: f64 = 1e-15;
const ABSOLUTE_INFLATION: f64 = 1e-25;
/// Times that the box is made to fit its image before Newton's test is given up (Rump 1980).
const INFLATIONS: usize = 3;
/// Elimination in intervals has lost too much if its box is wider than this share of a variable or of its unit.
const WIDEST: f64 = 1e-11;

impl Entry for Interval {
    const DEPENDENT: f64 = 0.0;

    fn zero() -> Self {
        Self::ZERO
    }

    fn is_zero(&self) -> bool {
        Interval::is_zero(*self)
    }

    fn size(&self) -> f64 {
        self.distance_from_zero()
    }

    fn less_product(&self, a: &Self, b: &Self) -> Self {
        *self - *a * *b
    }

    fn over(&self, pivot: &Self) -> Self {
        *self / *pivot
    }

    fn cost(&self) -> u64 {
        4
    }
}

/// As many equalities as unknowns.
pub struct SquareSystem<'a> {
    pub nlp: &'a Nlp,
    pub rows: &'a [ActiveRow],
    /// The variables that are solved for, in ascending order.
    pub unknowns: &'a [usize],
    /// A box of all the variables, near a solution. Each unknown's side is a point.
    pub start: &'a [Interval],
    /// How fit each variable is to be a pivot.
    pub weights: &'a [f64],
}

impl SquareSystem<'_> {
    /// A box that holds a solution, whatever values the other variables have within their sides.
    pub fn solution(&self) -> Option<Vec<Interval>> {
        let residual = |active: &ActiveRow| {
            self.nlp.constraints.rows[active.row].enclose(self.start)[0] - Interval::point(active.limit)
        };
        let residuals: Vec<Interval> = self.rows.iter().map(residual).collect();
        if !residuals.iter().all(|residual| residual.is_bounded()) {
            return None;
        }
        match self.by_elimination(&residuals) {
            Some(sides) if self.is_narrow(&sides) => Some(sides),
            wide => self.by_krawczyk(&residuals).or(wide),
        }
    }

    fn is_narrow(&self, sides: &[Interval]) -> bool {
        let size = |i: usize| sides[i].magnitude().max(self.nlp.region.axes[i].unit.min(1.0));
        self.unknowns.iter().all(|&i| sides[i].width() <= WIDEST * size(i))
    }

    /// Encloses the rows' slopes by the unknowns over a box. `None` unless the rows are smooth there.
    fn jacobian(&self, sides: &[Interval]) -> Option<Vec<SparseRow<Interval>>> {
        let mut jacobian = Vec::new();
        for active in self.rows {
            let (value, slopes) = self.nlp.constraints.rows[active.row].linearised(sides, self.unknowns);
            if value.decoration != Decoration::Smooth || !slopes.iter().all(|(_, slope)| slope.is_bounded()) {
                return None;
            }
            jacobian.push(slopes);
        }
        Some(jacobian)
    }

    /// The start, widened by twice the unknowns' Newton steps. That leaves half of the box for the Jacobian's spread.
    fn widened(&self, steps: &[Interval]) -> Vec<Interval> {
        let mut sides = self.start.to_vec();
        for (&i, step) in self.unknowns.iter().zip(steps) {
            let x = self.start[i].lo;
            let inflation = RELATIVE_INFLATION * x.abs() + ABSOLUTE_INFLATION * self.nlp.region.axes[i].unit;
            sides[i] = around(x, 2.0 * step.magnitude() + inflation);
        }
        sides
    }

    /// The interval Newton test: if the step stays in the box for every Jacobian over it, the box holds a solution.
    fn by_elimination(&self, residuals: &[Interval]) -> Option<Vec<Interval>> {
        let n = self.unknowns.len();
        let weights = gather(self.weights, self.unknowns);
        // The first pass has no width in the unknowns. Unless the start is exact, it only finds the steps that size the box.
        let mut sides = self.start.to_vec();
        let in_any_order = |_row| Some(0);
        for _ in 0..=INFLATIONS {
            let echelon = Echelon::of(self.jacobian(&sides)?, in_any_order, &weights, MOST_WORK)?;
            let steps = echelon.solve(residuals.to_vec(), n);
            if echelon.pivots.len() < n || !steps.iter().all(|step| step.is_bounded()) {
                return None;
            }
            let mut image = self.start.to_vec();
            for (&i, &step) in self.unknowns.iter().zip(&steps) {
                image[i] = self.start[i] - step;
            }
            if self.unknowns.iter().all(|&i| sides[i].lo <= image[i].lo && image[i].hi <= sides[i].hi) {
                return Some(image);
            }
            sides = self.widened(&steps);
        }
        None
    }

    /// Krawczyk's test. Elimination in intervals loses digits at each step of a dense system, which its preconditioner avoids.
    fn by_krawczyk(&self, residuals: &[Interval]) -> Option<Vec<Interval>> {
        let n = self.unknowns.len();
        if n > LARGEST_DENSE {
            return None;
        }
        let slope = |row: &SparseRow<Interval>, k: usize| entry(row, k).copied().unwrap_or(Interval::ZERO);
        let at_start = self.jacobian(self.start)?;
        let preconditioner =
            Matrix::from_fn(n, n, |j, k| slope(&at_start[j], k).mid()).try_inverse().filter(is_finite)?;
        let step = |k: usize| (0..n).map(|j| Interval::point(preconditioner[(k, j)]) * residuals[j]).sum();
        let sides = self.widened(&(0..n).map(step).collect::<Vec<Interval>>());
        let over_box = self.jacobian(&sides)?;
        let system = System {
            sides: &gather(&sides, self.unknowns),
            centre: &self.unknowns.iter().map(|&i| self.start[i].lo).collect::<Vec<_>>(),
            residual: residuals,
            jacobian: |j: usize, k: usize| slope(&over_box[j], k),
            preconditioner: &preconditioner,
        };
        system.krawczyk()?.proves_one_zero().then_some(sides)
    }
}
