//! Finds a bounded box for branch and bound to start from, where the variables have no bounds.

use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::{Tape, hc4_revise};
use crate::nlp::Nlp;
use crate::verify::{Frame, Ray};

/// A side that reaches this far counts as unbounded, since its width could overflow.
const UNBOUNDED: f64 = 1e300;
/// Passes of HC4-revise before cones are tried. Chosen by trial.
const PASSES: usize = 3;
/// A node evaluated on a cone costs about this many interval operations. A rough estimate.
const CONE_COST: u64 = 30;
/// The cones that may be tried round each frame. Chosen by trial.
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

/// A box that holds every feasible point at which the problem is defined and no higher than the cutoff.
pub fn feasible_box(nlp: &Nlp, cutoff: f64) -> Vec<Interval> {
    let mut sides = nlp.outer();
    let mut revise =
        |tape: &Tape, allowed: &[Interval]| hc4_revise(tape, &mut tape.values_of_all(&sides), allowed, &mut sides);
    let is_left = revise(&nlp.row_values, &nlp.constraints.allowed())
        && revise(nlp.tape(), &[Interval::new(f64::NEG_INFINITY, cutoff)]);
    if is_left { sides } else { nlp.outer() }
}

/// `best` is the best point known, if there is one.
pub fn confine(nlp: &Nlp, best: Option<&[f64]>, cutoff: f64, budget: &Budget) -> Confined {
    let allowed = nlp.constraints.allowed();
    let revise = |tape: &Tape, allowed: &[Interval], sides: &mut [Interval]| {
        hc4_revise(tape, &mut tape.values_of_all(sides), allowed, sides)
    };
    let mut sides = nlp.outer();
    for _ in 0..PASSES {
        if is_bounded(&sides) {
            return Confined::Within(sides);
        }
        let below_cutoff = [Interval::new(f64::NEG_INFINITY, cutoff)];
        if !revise(nlp.tape(), &below_cutoff, &mut sides) || !revise(&nlp.row_values, &allowed, &mut sides) {
            return Confined::Nowhere;
        }
    }

    let is_excluded = |cone: &[Ray]| {
        let is_broken = |(value, &allowed): (&Ray, &Interval)| value.range.meet(allowed).is_empty();
        nlp.tape().value(cone).range.lo > cutoff || nlp.row_values.values(cone).iter().zip(&allowed).any(is_broken)
    };
    let cones = (budget.interval_work() / (CONE_COST * (nlp.tape().size() + nlp.row_values.size()) as u64))
        .min(MOST_CONES) as usize;
    let smallest = Frame::around(sides, &nlp.region.units(), best.into_iter());
    match smallest.candidates(&nlp.region.origin()).find(|frame| frame.holds_outside(cones, budget, is_excluded)) {
        Some(frame) => Confined::Within(frame.inner()),
        None => Confined::Unknown,
    }
}
