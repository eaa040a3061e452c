//! Newton's step onto a set of rows: a move that takes each linearised row to its limit.
//!
//! With fewer rows than variables there are many such moves. The basic one is sparse, and names a variable to solve each
//! row for. The shortest one needs a dense matrix, but still converges where a row's slopes vanish, as those of
//! `x^2 + y^2 + z^2 <= 0` do. Both move a variable in proportion to its *weight*, and not at all if that is zero.

use super::constraints::Linearisation;
use crate::budget::Budget;
use crate::linalg::elimination::Echelon;
use crate::linalg::{Vector, least_squares_until};

/// The most entries of a dense Jacobian, whose factorisation then takes about a tenth of a second.
const MOST_ENTRIES: usize = 250_000;

/// A row, and the value at which it is held.
#[derive(Clone, Copy)]
pub struct ActiveRow {
    pub row: usize,
    pub limit: f64,
    /// The sign of a change that breaks the row: 1 at an upper limit, -1 at a lower one, and 0 if either would.
    pub outward: f64,
}

impl ActiveRow {
    pub fn equality(row: usize, limit: f64) -> Self {
        Self { row, limit, outward: 0.0 }
    }

    pub fn is_equality(&self) -> bool {
        self.outward == 0.0
    }
}

fn shortfalls(rows: &[ActiveRow], linear: &Linearisation) -> Vec<f64> {
    rows.iter().map(|active| active.limit - linear.values[active.row]).collect()
}

/// The rows' Jacobian in echelon form, in which the equalities take their pivots first. `None` if that takes more than
/// `most_work` operations.
pub fn echelon(rows: &[ActiveRow], linear: &Linearisation, weights: &[f64], most_work: u64) -> Option<Echelon<f64>> {
    let is_usable = |&(i, slope): &(usize, f64)| weights[i] > 0.0 && slope.is_normal();
    let jacobian = rows.iter().map(|active| linear.slopes(active.row).filter(is_usable).collect()).collect();
    Echelon::of(jacobian, |k| Some(u8::from(!rows[k].is_equality())), weights, most_work)
}

/// The step that moves only the pivots' variables. The [`echelon`] of the rows may be that of an earlier point.
pub fn basic_step(rows: &[ActiveRow], linear: &Linearisation, echelon: &Echelon<f64>, variables: usize) -> Vec<f64> {
    echelon.solve(shortfalls(rows, linear), variables)
}

/// The least-squares step. `None` if nothing can move, the Jacobian is too large or not finite, or the budget ends.
pub fn shortest_step(rows: &[ActiveRow], linear: &Linearisation, weights: &[f64], budget: &Budget) -> Option<Vec<f64>> {
    let free: Vec<usize> = (0..weights.len()).filter(|&i| weights[i] > 0.0).collect();
    if !(1..=MOST_ENTRIES).contains(&(rows.len() * free.len())) {
        return None;
    }
    let numbers: Vec<usize> = rows.iter().map(|active| active.row).collect();
    let mut jacobian = linear.dense_jacobian(&numbers, &free).map_with_location(|_, k, slope| slope * weights[free[k]]);
    // Rows of unit length count alike, however they are scaled.
    let mut distances = Vector::zeros(rows.len());
    for (k, shortfall) in shortfalls(rows, linear).into_iter().enumerate() {
        let length = jacobian.row(k).norm();
        if length > 0.0 {
            jacobian.row_mut(k).unscale_mut(length);
            distances[k] = shortfall / length;
        }
    }
    let mut step = vec![0.0; weights.len()];
    for (&i, weighted) in free.iter().zip(&least_squares_until(jacobian, &distances, budget)?) {
        step[i] = weighted * weights[i];
    }
    Some(step)
}
