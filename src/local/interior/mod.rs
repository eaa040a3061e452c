//! A primal-dual interior-point method with a filter line search, on the exact sparse Hessian of the Lagrangian
//! (Wächter and Biegler, 2006).
//!
//! `scaled` is the problem as the method sees it, `step` solves for Newton's direction, `barrier` follows the central
//! path, `restoration` takes over where that is blocked, and `active_set` ends on the constraints to machine precision.

mod active_set;
mod barrier;
mod restoration;
mod scaled;
mod step;
#[cfg(test)]
mod tests;

use crate::budget::Budget;
use crate::error::Error;
use crate::interval::Interval;
use crate::ir::Tape;
use crate::model::Smoothed;
use crate::nlp::{Found, Nlp};
use barrier::Outcome;
use scaled::{Iterate, Scaled};
use std::sync::Arc;
use step::Newton;

/// How near its rows a descent must end, as a share of their sizes. The error in its value is about the square of this.
pub(super) const ROUGHLY_FEASIBLE: f64 = 1e-6;
/// The scales are those of the start. If they are off by this factor at the end, it goes on from there with new ones.
const STALE_SCALE: f64 = 1e3;
const MOST_RESCALINGS: usize = 4;
/// The barrier parameter for a start that is already near its minimum.
pub const WARM: f64 = 1e-6;

/// The method, ready for one problem.
pub struct InteriorPoint {
    original: Arc<Nlp>,
    /// The problem with its kinks rewritten as rows.
    pub nlp: Arc<Nlp>,
    /// Computes the variables that the rewriting added.
    lifts: Option<Tape>,
}

/// How one solve should begin and end.
#[derive(Clone, Copy)]
pub struct Aim<'a> {
    /// The first barrier parameter. A smaller one stays nearer to the start.
    pub barrier: f64,
    /// A solve that will clearly end above this is abandoned.
    pub cutoff: f64,
    /// Whether the end must be exact, or is only a guide.
    pub is_exact: bool,
    /// In place of the objective, the squared distance from these values, of those that are not NaN.
    pub nearest_to: Option<&'a [f64]>,
}

impl Aim<'_> {
    pub fn exact(barrier: f64) -> Self {
        Self { barrier, cutoff: f64::INFINITY, is_exact: true, nearest_to: None }
    }
}

/// A nearly feasible point at which a solve ended.
#[derive(Clone)]
pub struct End {
    pub at: Found,
    pub multipliers: Vec<f64>,
    /// The multipliers of the rows that stand for kinks.
    pub kink_multipliers: Vec<f64>,
    /// For each variable, the multiplier of its bounds.
    pub reduced_costs: Vec<f64>,
    /// Whether the optimality conditions hold.
    pub has_converged: bool,
    /// Whether the optimality conditions hold to machine precision, on the active set.
    pub is_exact: bool,
    /// How far the value may be from that of the minimum, if it has converged.
    pub error: f64,
}

/// One thread's means of solving, one start at a time.
pub struct Solves<'a> {
    method: &'a InteriorPoint,
    newton: Newton<'a>,
}

impl InteriorPoint {
    pub fn new(original: Arc<Nlp>, smoothed: Option<&Smoothed>) -> Result<Self, Error> {
        let nlp = match smoothed {
            Some(smoothed) => Nlp::new(smoothed.model.clone())?.into(),
            None => original.clone(),
        };
        Ok(Self { original, nlp, lifts: smoothed.map(|smoothed| smoothed.lifts.clone()) })
    }

    /// `None` if the problem is too large or too dense.
    pub fn solves(&self) -> Option<Solves<'_>> {
        Some(Solves { method: self, newton: Newton::new(&self.nlp)? })
    }
}

impl Solves<'_> {
    /// The operations that all solves so far have taken, roughly.
    pub fn work(&self) -> u64 {
        self.newton.work
    }

    /// Descends from `start` within `sides`, where whole variables are as free as the others. `None` if it reaches no
    /// feasible point, or is cut off.
    pub fn solve(&mut self, start: &[f64], sides: &[Interval], aim: Aim, budget: &Budget) -> Option<End> {
        let InteriorPoint { original, lifts, .. } = self.method;
        let mut x: Vec<f64> = start.iter().zip(sides).map(|(x, side)| x.clamp(side.lo, side.hi)).collect();
        if let Some(lifts) = lifts {
            x.extend(lifts.values(&x));
        }
        let mut sides = sides.to_vec();
        sides.resize(x.len(), Interval::ALL);

        let (problem, point, outcome) =
            follow_with_rescaling(&mut self.newton, &self.method.nlp, &x, &sides, aim, budget)?;
        if outcome == Outcome::CutOff {
            return None;
        }
        let has_converged = outcome == Outcome::Converged;
        let is_worth_finishing = aim.is_exact && outcome != Outcome::Infeasible && !budget.is_over();
        let mut end = if is_worth_finishing && let Some(exact) = active_set::finish(&mut self.newton, &problem, &point)
        {
            End { is_exact: true, ..problem.end(&exact, true) }
        } else {
            problem.end(&point, has_converged)
        };
        end.at.x.truncate(original.len());
        end.kink_multipliers = end.multipliers.split_off(original.rows.len());
        if lifts.is_some() {
            end.at = original.found(end.at.x);
        }
        let is_feasible = (has_converged && !aim.is_exact)
            || original.constraints.violation(&end.at.x, &original.region) <= ROUGHLY_FEASIBLE;
        (is_feasible && end.at.value < f64::INFINITY).then_some(end)
    }
}

/// Follows the central path from `x`, and again from its end for as long as the scales there are much finer.
fn follow_with_rescaling<'a>(
    newton: &mut Newton,
    nlp: &'a Nlp,
    x: &[f64],
    sides: &'a [Interval],
    aim: Aim<'a>,
    budget: &Budget,
) -> Option<(Scaled<'a>, Iterate, Outcome)> {
    let (mut problem, mut point) = Scaled::at(nlp, x, sides, aim)?;
    let mut outcome = barrier::follow(newton, &problem, &mut point, aim, budget);
    let warm = Aim { barrier: WARM, ..aim };
    for _ in 0..MOST_RESCALINGS {
        if !matches!(outcome, Outcome::Converged | Outcome::Stalled) || budget.is_over() {
            break;
        }
        let Some(rescaled) = Scaled::at(nlp, &problem.unscaled(&point.w), sides, warm) else { break };
        if !problem.is_coarser_than(&rescaled.0, STALE_SCALE) {
            break;
        }
        (problem, point) = rescaled;
        outcome = barrier::follow(newton, &problem, &mut point, warm, budget);
    }
    Some((problem, point, outcome))
}
