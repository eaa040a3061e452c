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
use scaled::Scaled;
use std::sync::Arc;
use step::Newton;

/// A point is of use only if it is this near its rows, as a share of their sizes.
const ROUGHLY_FEASIBLE: f64 = 1e-6;
/// The scales are those of the start. If they are off by this factor at the end, it goes on from there with new ones.
const STALE_SCALE: f64 = 1e3;
const MOST_RESCALINGS: usize = 4;
/// The barrier parameter for a start that is already near its minimum.
pub const WARM: f64 = 1e-6;

/// The method, ready for one problem.
pub struct InteriorPoint {
    original: Arc<Nlp>,
    /// With kinks rewritten as rows, and the values of the variables that this added.
    pub nlp: Arc<Nlp>,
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
    /// Of the rows that stand for kinks.
    pub kink_multipliers: Vec<f64>,
    /// For each variable, the multiplier of its bounds.
    pub reduced_costs: Vec<f64>,
    /// Whether the optimality conditions hold.
    pub has_converged: bool,
    /// Whether they hold to machine precision, on the active set.
    pub is_exact: bool,
    /// How far the value may be from that of the minimum, if they do.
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
        let InteriorPoint { original, nlp, lifts } = self.method;
        let mut x: Vec<f64> = start.iter().zip(sides).map(|(x, side)| x.clamp(side.lo, side.hi)).collect();
        x.extend(lifts.iter().flat_map(|lifts| lifts.values(&x)).collect::<Vec<f64>>());
        let sides: Vec<Interval> =
            sides.iter().copied().chain(std::iter::repeat(Interval::ALL)).take(x.len()).collect();

        let (mut problem, mut point) = Scaled::at(nlp, &x, &sides, aim)?;
        let mut outcome = barrier::follow(&mut self.newton, &problem, &mut point, aim, budget);
        for _ in 0..MOST_RESCALINGS {
            if !matches!(outcome, Outcome::Converged | Outcome::Stalled) || budget.is_over() {
                break;
            }
            let x = problem.unscaled(&point.w);
            let again = Aim { barrier: WARM, ..aim };
            let Some((rescaled, mut from)) = Scaled::at(nlp, &x, &sides, again) else { break };
            if !problem.is_coarser_than(&rescaled, STALE_SCALE) {
                break;
            }
            outcome = barrier::follow(&mut self.newton, &rescaled, &mut from, again, budget);
            (problem, point) = (rescaled, from);
        }
        if outcome == Outcome::CutOff {
            return None;
        }
        let has_converged = outcome == Outcome::Converged;
        let exact = (aim.is_exact && outcome != Outcome::Infeasible && !budget.is_over())
            .then(|| active_set::finish(&mut self.newton, &problem, &point))
            .flatten();
        let mut end = match exact {
            Some(exact) => End { is_exact: true, ..problem.end(&exact, true) },
            None => problem.end(&point, has_converged),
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
