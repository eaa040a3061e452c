//! Decides whether the best point is a minimum, or only a stop on the way to a pole, an open end or infinity.
//!
//! On such a way the value is taken at distances that shrink, or grow, by a fixed factor. If its falls die away it
//! has a limit that is not attained; if they do not, it is unbounded.

mod edges;
mod infinity;

pub use infinity::farthest_out;

use crate::budget::Budget;
use crate::global::Minimum;
use crate::local::Lagrangian;
use crate::local::polish;
use crate::nlp::constraints::FEASIBLE;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::outcome::{Status, Verdict};
use crate::verify::Classification;

/// The factor between distances on the way.
const STRIDE: f64 = 4.0;
/// Falls that keep at least this share of their size from one stride to the next do not die away.
const LASTING: f64 = 0.97;

/// The status of a search's result. If there is no minimum, the witness is put first.
pub fn settle(nlp: &Nlp, minima: &mut Vec<Minimum>, budget: &Budget) -> Status {
    let Some(best) = minima.first() else { return Status::Undefined };
    let is_verified = |minimum: &Minimum| minimum.class.is_proved() && minimum.class.free == nlp.len();
    let fate = if is_verified(best) && best.at.value.is_finite() {
        at_open_bound(nlp, &best.at, budget)
    } else {
        judge(nlp, &best.at, budget).or_else(|| edges::fades_towards_edge(nlp, &best.at))
    };
    // A logarithm's pole may have passed for a lesser minimum.
    let mut others = minima[1..].iter().filter(|other| !other.class.is_proved());
    let pole = || {
        others.find_map(|other| {
            edges::at_singularity(nlp, &other.at, edges::NEXT_DOOR).filter(|fate| fate.0 == Status::Unbounded)
        })
    };
    let Some((status, witness)) = fate.or_else(|| edges::edge_of_domain(nlp, &best.at, budget)).or_else(pole) else {
        return Status::Minimum;
    };
    let status = unless_bounded(nlp, status);
    minima.retain(is_verified);
    // A limit that a true minimum equals is attained there.
    let attains = |minimum: &Minimum| {
        minimum.at.x != witness.x && minimum.at.value - nlp.rounding_error(&minimum.at.x) <= witness.value
    };
    if status == Status::NotAttained && witness.value.abs() < 1e-40 && minima.first().is_some_and(attains) {
        return Status::Minimum;
    }
    minima.retain(|minimum| minimum.at.value > witness.value);
    minima.insert(0, Minimum { at: witness, class: Classification::of(Verdict::Nonsmooth) });
    status
}

/// Falls as slow as those of `1/ln(x)` seem never to die away, but intervals may know that they must.
fn unless_bounded(nlp: &Nlp, status: Status) -> Status {
    let has_floor = || nlp.tape().value(&nlp.outer()).lo > -1e300;
    if status == Status::Unbounded && has_floor() { Status::NotAttained } else { status }
}

/// The point polished within the region, if that is cheap.
fn polished(nlp: &Nlp, region: &Region, at: Found, budget: &Budget) -> Found {
    if nlp.len() <= 20 { polish(nlp, region, &at.x, budget) } else { at }
}

fn at_open_bound(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<(Status, Found)> {
    let lowest = |region: &Region, x: &[f64]| Some(polished(nlp, region, nlp.found(x.to_vec()), budget));
    edges::at_open_bound(nlp, best, &lowest).map(|status| (status, best.clone()))
}

/// `None` if nothing speaks against a minimum at `best`.
pub fn judge(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<(Status, Found)> {
    let is_overflowing = best.value < -1e300 && nlp.enclose(&best.x).hi < -1e300;
    (is_overflowing.then(|| (Status::Unbounded, finite_witness(nlp, best))))
        .or_else(|| edges::at_singularity(nlp, best, edges::NEXT_DOOR))
        .or_else(|| at_open_bound(nlp, best, budget))
        .or_else(|| edges::at_jump(nlp, best).map(|status| (status, best.clone())))
        .or_else(|| infinity::towards_infinity(nlp, best, budget))
}

/// The status of the best feasible point.
pub fn under_constraints(lagrangian: &Lagrangian, best: &Found, budget: &Budget) -> Status {
    let nlp = &*lagrangian.nlp;
    let lowest = |region: &Region, x: &[f64]| lagrangian.polish(region, x, budget).map(|end| end.at);
    // An equality with a larger variable keeps a point as far from a pole as that variable's rounding.
    let at_pole = || {
        let ((status, _), axes) = (edges::at_singularity(nlp, best, 1e-13)?, &nlp.region.axes);
        let nearer: Vec<f64> =
            best.x.iter().zip(axes).map(|(&x, axis)| if x.abs() < 1e-13 * axis.unit { 0.5 * x } else { x }).collect();
        (nlp.constraints.violation(&nearer, &nlp.region) <= FEASIBLE).then_some(status)
    };
    let status = ((best.value < -1e100).then_some(Status::Unbounded))
        .or_else(|| infinity::along_constraints(nlp, best, &lowest))
        .or_else(at_pole)
        .or_else(|| edges::at_open_bound(nlp, best, &lowest))
        .or_else(|| edges::at_jump(nlp, best));
    status.map_or(Status::Minimum, |status| unless_bounded(nlp, status))
}

/// Descends from a point within a region, in which some variable is held.
type Lowest<'a> = &'a dyn Fn(&Region, &[f64]) -> Option<Found>;

/// Backs off from an overflow to a point whose value can be printed.
fn finite_witness(nlp: &Nlp, best: &Found) -> Found {
    let back = |x: &Found| {
        let halfway = x.x.iter().zip(&nlp.region.axes).map(|(&x, axis)| 0.5 * x + 0.5 * axis.landmarks[0].centre);
        Some(nlp.found(halfway.collect()))
    };
    let retreat = std::iter::successors(Some(best.clone()), back).take(if nlp.len() > 100 { 20 } else { 1100 });
    retreat.take_while(|point| point.value < 0.0).find(|point| point.value > -1e100).unwrap_or_else(|| best.clone())
}

/// What the last few values on a way, in order, say of its end.
fn trend(values: &[f64]) -> Option<Status> {
    let falls: Vec<f64> = values.windows(2).map(|pair| pair[0] - pair[1]).collect();
    let [.., first, _, last] = falls[..] else { return None };
    let keeps_falling = falls.iter().rev().take(3).all(|&fall| fall > 0.0);
    keeps_falling.then_some(if last >= LASTING * LASTING * first { Status::Unbounded } else { Status::NotAttained })
}
