//! Encloses a solution of some independent equalities, in as many of the variables.

use super::face::{Active, MOST_WORK};
use crate::interval::{Decoration, Interval};
use crate::linalg::elimination::{Echelon, Entry, SparseRow};
use crate::linalg::{Matrix, is_finite};
use crate::nlp::Nlp;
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

/// A square system, near whose solution `sides` lies.
pub struct Square<'a> {
    pub nlp: &'a Nlp,
    pub rows: &'a [Active],
    /// In ascending order. Each has a side that is a point.
    pub unknowns: &'a [usize],
    pub sides: &'a [Interval],
    /// How fit each variable is to be a pivot.
    pub weights: &'a [f64],
}

impl Square<'_> {
    /// A box that holds a solution, whatever values the other variables have within their sides.
    pub fn solution(&self) -> Option<Vec<Interval>> {
        let residual = |active: &Active| {
            self.nlp.constraints.rows[active.row].enclose(self.sides)[0] - Interval::point(active.limit)
        };
        let residuals: Vec<Interval> = self.rows.iter().map(residual).collect();
        if !residuals.iter().all(|residual| residual.is_bounded()) {
            return None;
        }
        let sparse = self.by_elimination(&residuals);
        let is_narrow = |sides: &Vec<Interval>| {
            let allowed = |i: usize| WIDEST * sides[i].magnitude().max(self.nlp.region.axes[i].unit.min(1.0));
            self.unknowns.iter().all(|&i| sides[i].width() <= allowed(i))
        };
        if sparse.as_ref().is_some_and(is_narrow) { sparse } else { self.by_krawczyk(&residuals).or(sparse) }
    }

    /// By the unknowns, over a box. `None` unless the rows are smooth there.
    fn jacobian(&self, sides: &[Interval]) -> Option<Vec<SparseRow<Interval>>> {
        let slopes = |active: &Active| {
            let (value, own) = self.nlp.constraints.rows[active.row].linearised(sides, self.unknowns);
            let is_smooth = value.decoration == Decoration::Smooth;
            (is_smooth && own.iter().all(|(_, slope)| slope.is_bounded())).then_some(own)
        };
        self.rows.iter().map(slopes).collect()
    }

    /// Twice the Newton step leaves the other half of the box for the Jacobian's spread.
    fn widened(&self, steps: &[Interval]) -> Vec<Interval> {
        let mut sides = self.sides.to_vec();
        for (&i, step) in self.unknowns.iter().zip(steps) {
            let x = self.sides[i].lo;
            let inflation = RELATIVE_INFLATION * x.abs() + ABSOLUTE_INFLATION * self.nlp.region.axes[i].unit;
            sides[i] = around(x, 2.0 * step.magnitude() + inflation);
        }
        sides
    }

    /// The interval Newton test: if the step stays in the box for every Jacobian over it, the box holds a solution.
    fn by_elimination(&self, residuals: &[Interval]) -> Option<Vec<Interval>> {
        let weights: Vec<f64> = self.unknowns.iter().map(|&i| self.weights[i]).collect();
        let mut sides = self.sides.to_vec();
        for _ in 0..=INFLATIONS {
            let echelon = Echelon::of(self.jacobian(&sides)?, |_| Some(0), &weights, MOST_WORK)?;
            let steps = echelon.solve(residuals.to_vec(), weights.len());
            if echelon.pivots.len() < weights.len() || !steps.iter().all(|step| step.is_bounded()) {
                return None;
            }
            let mut image = self.sides.to_vec();
            self.unknowns.iter().zip(&steps).for_each(|(&i, &step)| image[i] = self.sides[i] - step);
            if self.unknowns.iter().all(|&i| sides[i].lo <= image[i].lo && image[i].hi <= sides[i].hi) {
                return Some(image);
            }
            sides = self.widened(&steps);
        }
        None
    }

    /// Elimination in intervals loses digits at each step of a dense system, which a preconditioner avoids.
    fn by_krawczyk(&self, residuals: &[Interval]) -> Option<Vec<Interval>> {
        let n = self.unknowns.len();
        if n > LARGEST_DENSE {
            return None;
        }
        let mut centre = Matrix::zeros(n, n);
        for (j, row) in self.jacobian(self.sides)?.into_iter().enumerate() {
            row.into_iter().for_each(|(k, slope)| centre[(j, k)] = slope.mid());
        }
        let preconditioner = centre.try_inverse().filter(is_finite)?;
        let step = |k: usize| (0..n).map(|j| Interval::point(preconditioner[(k, j)]) * residuals[j]).sum();
        let sides = self.widened(&(0..n).map(step).collect::<Vec<Interval>>());
        let jacobian = self.jacobian(&sides)?;
        let system = System {
            sides: &self.unknowns.iter().map(|&i| sides[i]).collect::<Vec<_>>(),
            centre: &self.unknowns.iter().map(|&i| self.sides[i].lo).collect::<Vec<_>>(),
            residual: residuals,
            jacobian: |j: usize, k: usize| match jacobian[j].binary_search_by_key(&k, |entry| entry.0) {
                Ok(place) => jacobian[j][place].1,
                Err(_) => Interval::ZERO,
            },
            preconditioner: &preconditioner,
        };
        system.krawczyk()?.proves_one_zero().then_some(sides)
    }
}
