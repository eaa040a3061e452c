//! Damped Newton's method for a system of equations, of any shape and rank.

use crate::budget::Budget;
use crate::linalg::elimination::Echelon;
use crate::nlp::Nlp;

// All chosen by trial.
/// Enough for the linear convergence at a multiple root.
const MOST_STEPS: usize = 80;
const MOST_HALVINGS: usize = 12;
/// A step that moves no coordinate by more than this share of its size is rounding error.
const STILL: f64 = 4e-16;
/// The operations that one elimination may take.
const MOST_WORK: u64 = 200_000_000;
/// What an operation of the elimination, and a step beyond its evaluations, cost in compiled operations.
const ELIMINATION_COST: u64 = 30;
const STEP_COST: u64 = 5000;

/// Where it ends from `x`, with whole variables held. Adds its compiled operations to `work`.
///
/// A step is damped until the next correction, by the same Jacobian, is shorter (Deuflhard 2004), which does not depend
/// on how the equations are scaled.
pub fn descend(nlp: &Nlp, mut x: Vec<f64>, work: &mut u64, budget: &Budget) -> Vec<f64> {
    let equations: Vec<usize> = (0..nlp.rows.len()).filter(|&j| nlp.rows[j].allowed.is_point()).collect();
    let axes = &nlp.region.axes;
    let is_free = |i: usize| !axes[i].integer && !axes[i].range.is_point();
    let residuals = |values: &[f64]| equations.iter().map(|&j| values[j] - nlp.rows[j].allowed.lo).collect::<Vec<_>>();
    for _ in (0..MOST_STEPS).take_while(|_| !budget.is_over()) {
        let scales: Vec<f64> = x.iter().zip(axes).map(|(x, axis)| x.abs() + axis.unit).collect();
        let length = |step: &[f64]| step.iter().zip(&scales).map(|(by, scale)| (by / scale).powi(2)).sum::<f64>();
        let linear = nlp.constraints.at(&x);
        let slopes = |&j: &usize| linear.slopes(j).filter(|&(i, slope)| is_free(i) && slope.is_normal()).collect();
        let Some(echelon) = Echelon::<f64>::of(equations.iter().map(slopes).collect(), |_| Some(0), &scales, MOST_WORK)
        else {
            *work += ELIMINATION_COST * MOST_WORK;
            break;
        };
        let filled: u64 = echelon.rows.iter().map(|row| (row.len() * (row.len() + 4)) as u64).sum();
        *work += ELIMINATION_COST * filled + STEP_COST;
        let step = echelon.solve(residuals(&linear.values), x.len());
        if step.iter().zip(&x).all(|(by, x)| by.abs() <= STILL * x.abs()) {
            break;
        }
        let damped = |halvings: usize| {
            let mut next: Vec<f64> = x.iter().zip(&step).map(|(x, by)| x - by / f64::from(1 << halvings)).collect();
            nlp.region.clamp(&mut next);
            *work += ELIMINATION_COST * nlp.row_values.size() as u64 + STEP_COST;
            let correction = echelon.solve(residuals(&nlp.constraints.at(&next).values), x.len());
            (length(&correction) < length(&step)).then_some(next)
        };
        let Some(next) = (0..MOST_HALVINGS).find_map(damped) else { break };
        x = next;
    }
    x
}
