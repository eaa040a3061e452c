//! Damped Newton's method for a system of equations, of any shape and rank.

use crate::budget::Budget;
use crate::linalg::add_scaled;
use crate::nlp::Nlp;
use crate::nlp::projection::{self, ActiveRow, basic_step};

/// Enough for the linear convergence at a multiple root.
const MOST_STEPS: usize = 80;
const MOST_HALVINGS: i32 = 12;
/// A step that moves no coordinate by more than this share of its size is rounding error.
const STILL: f64 = 4e-16;
/// The operations that one elimination may take.
const MOST_WORK: u64 = 200_000_000;
/// What an operation of the elimination, and a step beyond its evaluations, cost in compiled operations.
const ELIMINATION_COST: u64 = 30;
const STEP_COST: u64 = 5000;

/// Where it ends from `x`, with whole variables held. Adds its compiled operations to `work`.
pub fn descend(nlp: &Nlp, mut x: Vec<f64>, work: &mut u64, budget: &Budget) -> Vec<f64> {
    let equalities = nlp.rows.iter().enumerate().filter(|(_, row)| row.allowed.is_point());
    let equations: Vec<ActiveRow> = equalities.map(|(j, row)| ActiveRow::equality(j, row.allowed.lo)).collect();
    for _ in 0..MOST_STEPS {
        if budget.is_over() {
            break;
        }
        let Some(next) = damped_step(nlp, &equations, &x, work) else { break };
        x = next;
    }
    x
}

/// The next point, unless no step gains anything. A step is halved until the one that would follow it, by the same
/// Jacobian, is shorter (Deuflhard 2004). That test does not depend on how the equations are scaled.
fn damped_step(nlp: &Nlp, equations: &[ActiveRow], x: &[f64], work: &mut u64) -> Option<Vec<f64>> {
    let axes = &nlp.region.axes;
    let scale = |i: usize| x[i].abs() + axes[i].unit;
    let squared_length = |step: &[f64]| (0..x.len()).map(|i| (step[i] / scale(i)).powi(2)).sum::<f64>();
    let is_fixed = |i: usize| axes[i].integer || axes[i].range.is_point();
    let weights: Vec<f64> = (0..x.len()).map(|i| if is_fixed(i) { 0.0 } else { scale(i) }).collect();
    let linear = nlp.constraints.at(x);
    let Some(echelon) = projection::echelon(equations, &linear, &weights, MOST_WORK) else {
        *work += ELIMINATION_COST * MOST_WORK;
        return None;
    };
    let operations: usize = echelon.rows.iter().map(|row| row.len() * (row.len() + 4)).sum();
    *work += ELIMINATION_COST * operations as u64 + STEP_COST;
    let step = basic_step(equations, &linear, &echelon, x.len());
    if step.iter().zip(x).all(|(change, x)| change.abs() <= STILL * x.abs()) {
        return None;
    }
    for halvings in 0..MOST_HALVINGS {
        let mut next = x.to_vec();
        add_scaled(&mut next, 0.5f64.powi(halvings), &step);
        nlp.region.clamp(&mut next);
        *work += ELIMINATION_COST * nlp.row_values.size() as u64 + STEP_COST;
        let following = basic_step(equations, &nlp.constraints.at(&next), &echelon, x.len());
        if squared_length(&following) < squared_length(&step) {
            return Some(next);
        }
    }
    None
}
