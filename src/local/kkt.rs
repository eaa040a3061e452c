//! Takes a constrained minimum to machine precision: the augmented Lagrangian finds the active rows, and Newton's
//! method on the KKT conditions (Nocedal and Wright, Numerical Optimization, section 18.1) ends on them.

use super::Goal;
use super::lagrangian::AugmentedLagrangian;
use super::restore::{TRUSTED_DISTANCE, onto_rows};
use super::starts::Listed;
use crate::budget::Budget;
use crate::model::FEASIBLE;
use crate::nlp::kkt::{Freedom, KktSystem};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};

/// The violations to which the augmented Lagrangian is taken. The first is near enough for Newton's method to take
/// over. The second is feasible by itself, for where that fails, as at a kink.
const TOLERANCES: [f64; 2] = [1e-7, 0.1 * FEASIBLE];
/// Penalties this much stiffer than a search's, and a first step of this many units, keep the descent in the basin
/// where it starts.
const STIFFER: f64 = 1e3;
const FIRST_STEP: f64 = 1e-6;
/// Quadratic convergence needs two or three steps from the first tolerance. Small systems can afford more, which
/// helps at a degenerate point.
const NEWTON_STEPS: usize = 3;
const NEWTON_STEPS_IF_SMALL: usize = 8;
const SMALL: usize = 50;
/// The relative rounding error allowed for in comparing two values: some thousands of ulps.
const ROUNDING: f64 = 1e-12;

/// A feasible point, at which `grad f + sum multiplier grad c` vanishes in the variables that are free.
#[derive(Clone)]
pub struct Stationary {
    pub at: Found,
    pub multipliers: Vec<f64>,
    /// The multipliers of the rows that stand for kinks, if it was found with such rows.
    pub kink_multipliers: Vec<f64>,
}

impl Stationary {
    pub fn new(at: Found, multipliers: Vec<f64>) -> Self {
        Self { at, multipliers, kink_multipliers: Vec::new() }
    }
}

/// The minimum near `start`, if a feasible one is reached. Once the budget is over, that may be `start` itself.
pub fn finish(method: &AugmentedLagrangian, region: &Region, start: &[f64], budget: &Budget) -> Option<Stationary> {
    let nlp = &*method.nlp;
    let is_feasible = |at: &Found| at.value < f64::INFINITY && nlp.constraints.violation(&at.x, region) <= FEASIBLE;
    let restored = |point: Stationary| Stationary { at: onto_rows(nlp, region, point.at, budget), ..point };
    let given = Stationary::new(nlp.found(start.to_vec()), vec![0.0; nlp.rows.len()]);
    let given = is_feasible(&given.at).then(|| restored(given));
    for tolerance in TOLERANCES {
        if budget.is_over() {
            break;
        }
        let rough = rough_minimum(method, region, start, tolerance, budget);
        let exact = restored(budget.attempt(|| newton(nlp, region, &rough, budget)).unwrap_or_else(|| rough.clone()));
        let rough = restored(rough);

        let slack = |point: &Stationary| worth_of_violation(nlp, region, point, tolerance);
        let end = if is_feasible(&exact.at) && exact.at.value <= rough.at.value + slack(&rough) {
            exact
        } else if is_feasible(&rough.at) {
            rough
        } else {
            continue;
        };
        if given.as_ref().is_none_or(|given| end.at.value <= given.at.value + slack(&end)) {
            return Some(end);
        }
    }
    given
}

/// Where the method of multipliers ends, in the basin of `start`.
fn rough_minimum(
    method: &AugmentedLagrangian,
    region: &Region,
    start: &[f64],
    tolerance: f64,
    budget: &Budget,
) -> Stationary {
    let goal = Goal { reach: FIRST_STEP, ..Goal::thorough(start.len()) };
    let mut starts = Listed::new(vec![start.to_vec()], goal, budget);
    let mut attempt = method.attempts(&mut starts).remove(0);
    for [_, weight] in &mut attempt.penalties.terms {
        *weight *= STIFFER;
    }
    method.solve(&mut method.bfgs(region), std::slice::from_mut(&mut attempt), tolerance, &mut starts);
    Stationary::new(method.nlp.found(attempt.x), attempt.penalties.multipliers())
}

/// How much lower a value can be, to first order, at a point that breaks the rows by up to twice `tolerance`.
fn worth_of_violation(nlp: &Nlp, region: &Region, point: &Stationary, tolerance: f64) -> f64 {
    let linear = nlp.constraints.at(&point.at.x);
    let worth: f64 = point.multipliers.iter().enumerate().map(|(j, m)| m.abs() * linear.size(j, region)).sum();
    2.0 * tolerance * worth + ROUNDING * point.at.value.abs()
}

/// Newton's method, until it stands still or strays.
fn newton(nlp: &Nlp, region: &Region, start: &Stationary, budget: &Budget) -> Stationary {
    let steps = if nlp.len() <= SMALL { NEWTON_STEPS_IF_SMALL } else { NEWTON_STEPS };
    let mut last = start.clone();
    for _ in 0..steps {
        let Some(next) = newton_step(nlp, region, &last, budget) else { break };
        if region.distance(&next.at.x, &start.at.x) >= TRUSTED_DISTANCE {
            break;
        }
        if next.at.x == last.at.x {
            return next;
        }
        last = next;
    }
    last
}

fn newton_step(nlp: &Nlp, region: &Region, from: &Stationary, budget: &Budget) -> Option<Stationary> {
    if budget.is_over() {
        return None;
    }
    let freedom = Freedom::at(nlp, region, &from.at.x, &from.multipliers)?;
    let step = KktSystem::on(nlp, &from.at.x, &from.multipliers, &freedom)?.newton_step(budget)?;
    let (primal, dual) = step.as_slice().split_at(freedom.free.len());

    let mut x = from.at.x.clone();
    for (&i, step) in freedom.free.iter().zip(primal) {
        x[i] += step;
    }
    region.clamp(&mut x);
    let mut multipliers = from.multipliers.clone();
    for (&j, step) in freedom.active.iter().zip(dual) {
        let moved = multipliers[j] + step;
        // An inequality whose multiplier would change sign leaves the active set.
        let leaves = !nlp.constraints.rows[j].is_equality() && (moved > 0.0) != (multipliers[j] > 0.0);
        multipliers[j] = if leaves { 0.0 } else { moved };
    }
    Some(Stationary::new(nlp.found(x), multipliers))
}
