//! Finds a bounded box for branch and bound to start from, where the variables have no bounds.

use crate::budget::{Activity, Budget};
use crate::interval::Interval;
use crate::ir::{Tape, hc4_revise};
use crate::nlp::Nlp;
use crate::verify::{Frame, Ray};

/// A side that reaches this far counts as unbounded, since its width could overflow.
const UNBOUNDED: f64 = 1e300;
/// Passes of HC4-revise before cones are tried.
const PASSES: usize = 3;
/// A node evaluated on a cone costs about this many interval operations.
const CONE_COST: u64 = 30;
/// The cones that may be tried round each frame.
const MOST_CONES: u64 = 2000;

pub enum Confined {
    /// Every feasible point at or below the cutoff is in this box.
    Within(Vec<Interval>),
    /// There is no such point.
    Nowhere,
    Unknown,
}

pub fn is_bounded(sides: &[Interval]) -> bool {
    sides.iter().all(|side| side.magnitude() < UNBOUNDED)
}

fn revise(tape: &Tape, allowed: &[Interval], sides: &mut [Interval]) -> bool {
    hc4_revise(tape, &mut tape.values_of_all(sides), allowed, sides)
}

/// Cuts off what is above the cutoff, and then what breaks a row. Returns whether anything is left.
pub fn narrow(nlp: &Nlp, sides: &mut [Interval], cutoff: f64) -> bool {
    revise(nlp.tape(), &[Interval::new(f64::NEG_INFINITY, cutoff)], sides)
        && revise(&nlp.row_values, &nlp.constraints.allowed(), sides)
}

/// A box that holds every feasible point at which the problem is defined and no higher than the cutoff.
pub fn feasible_box(nlp: &Nlp, cutoff: f64) -> Vec<Interval> {
    let mut sides = nlp.outer();
    let is_left = revise(&nlp.row_values, &nlp.constraints.allowed(), &mut sides)
        && revise(nlp.tape(), &[Interval::new(f64::NEG_INFINITY, cutoff)], &mut sides);
    if is_left { sides } else { nlp.outer() }
}

/// Bounds the feasible points at or below the cutoff, by HC4-revise or else by cones. `best` is the best point known.
pub fn confine(nlp: &Nlp, best: Option<&[f64]>, cutoff: f64, budget: &Budget) -> Confined {
    let mut sides = nlp.outer();
    for _ in 0..PASSES {
        if is_bounded(&sides) {
            return Confined::Within(sides);
        }
        if !narrow(nlp, &mut sides, cutoff) {
            return Confined::Nowhere;
        }
    }
    let smallest = Frame::around(sides, &nlp.region.units(), best.into_iter());
    budget.account(Activity::Contractor("cones"), |tally| {
        let Some(frame) = confining_frame(nlp, smallest, cutoff, budget) else { return Confined::Unknown };
        tally.gains = 1;
        Confined::Within(frame.inner())
    })
}

/// A frame, from the `smallest` up, outside which every cone is shown to be infeasible or above the cutoff.
fn confining_frame(nlp: &Nlp, smallest: Frame, cutoff: f64, budget: &Budget) -> Option<Frame> {
    let allowed = nlp.constraints.allowed();
    let is_excluded = |cone: &[Ray]| {
        let is_broken = |(value, &allowed): (&Ray, &Interval)| value.range.meet(allowed).is_empty();
        nlp.tape().value(cone).range.lo > cutoff || nlp.row_values.values(cone).iter().zip(&allowed).any(is_broken)
    };
    let cone_cost = CONE_COST * (nlp.tape().size() + nlp.row_values.size()) as u64;
    let cones = (budget.interval_work() / cone_cost).min(MOST_CONES) as usize;
    smallest.candidates(&nlp.region.origin()).find(|frame| frame.holds_outside(cones, budget, is_excluded))
}
