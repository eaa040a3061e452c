//! Candidates that basin hopping overlooks: a true zero beside a fading tail, a fall that begins very far out, and
//! minima that underflow or rounding hides.

use crate::budget::{Budget, Stream};
use crate::interval::{Decoration, Interval};
use crate::ir::func::{Func, Trait};
use crate::local::{Goal, Solver};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::verify::{FADED, checked, is_lost_in_underflow};

/// Units from the landmarks within which the formula's features lie, and beyond which there are only tails.
const AMONG_THE_FEATURES: f64 = 3.0;
/// Descents that look for a true zero, and the steps of each.
const RESTARTS: usize = 32;
const RESTART_STEPS: usize = 200;
/// In units: just past the farthest random start, and far enough for a coefficient of 1e-40 to tell.
const FAR_PROBES: [f64; 4] = [1e17, -1e17, 1e40, -1e40];
/// Each probe is a whole evaluation, so only this many variables are tried.
const MOST_PROBED: usize = 20;
/// Rounding error of this share of the value, or of 1, hides the place of a minimum from a descent in doubles.
const BLINDING: f64 = 1e-6;
/// A compass search in many digits takes steps from the first of these to the last, in units, and so many in all.
const FIRST_COMPASS_STEP: f64 = 0.1;
const LAST_COMPASS_STEP: f64 = 1e-8;
const MOST_TRUE_VALUES: usize = 300;

/// Adds a better first candidate, of a kind that no descent in doubles reaches.
pub fn improve_best(nlp: &Nlp, candidates: &mut Vec<Found>, budget: &Budget) {
    let better = |best: &Found| {
        zero_of_a_high_power(nlp, best)
            .or_else(|| lone_step(nlp, best))
            .or_else(|| descent_in_digits(nlp, best, budget))
    };
    if let Some(better) = candidates.first().and_then(better) {
        candidates.insert(0, better);
    }
}

/// A step can consist of one point, as that of `sign(x)^2` at 0 does, or that of `floor(10x)` at the bound `x <= 2.8`.
fn lone_step(nlp: &Nlp, best: &Found) -> Option<Found> {
    let jumps = |f: Func| f.has(Trait::Discontinuous);
    if nlp.len() > MOST_PROBED || !nlp.tape().calls(jumps) || !nlp.tape().affords_all_digits() {
        return None;
    }
    let mut lowest: Option<Found> = None;
    for (i, axis) in nlp.region.axes.iter().enumerate().filter(|(_, axis)| !axis.integer) {
        let places = axis.landmarks.iter().map(|mark| mark.centre).chain([axis.range.lo, axis.range.hi]);
        for place in places.filter(|place| place.is_finite()) {
            let mut sides = Interval::points(&best.x);
            sides[i] = Interval::around(place);
            let range = nlp.tape().value(&sides);
            let jumps_lower = range.decoration <= Decoration::Defined && range.lo < best.value;
            if jumps_lower
                && let Some(at) = checked(nlp, &with_coordinate(&best.x, i, place))
                && at.value < lowest.as_ref().unwrap_or(best).value
            {
                lowest = Some(at);
            }
        }
    }
    lowest
}

fn with_coordinate(x: &[f64], i: usize, value: f64) -> Vec<f64> {
    [&x[..i], &[value], &x[i + 1..]].concat()
}

/// `x^1000` underflows far from its zero, which is a landmark.
fn zero_of_a_high_power(nlp: &Nlp, best: &Found) -> Option<Found> {
    if !(0.0..FADED).contains(&best.value) || !nlp.tape().is_steep() || nlp.enclose(&best.x).hi <= 0.0 {
        return None;
    }
    let mut places = Vec::new();
    for (i, axis) in nlp.region.axes.iter().enumerate().take(MOST_PROBED) {
        places.extend(axis.landmarks.iter().map(|mark| with_coordinate(&best.x, i, mark.centre)));
    }
    places.push(nlp.region.origin());
    let mut points = places.into_iter().map(|x| nlp.found(nlp.region.admit(x)));
    points.find(|at| at.value == 0.0 && !is_lost_in_underflow(nlp, &at.x) && nlp.is_feasible(&at.x))
}

/// A compass search on true values, for a small formula whose computed ones are no guide, such as `sin(x + 1e17)`.
fn descent_in_digits(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<Found> {
    if !nlp.is_plain() || !nlp.tape().affords_all_digits() || !nlp.region.is_within(&best.x, Region::FAR) {
        return None;
    }
    let range = nlp.enclose(&best.x);
    if range.decoration < Decoration::Continuous || range.width() < BLINDING * best.value.abs().max(1.0) {
        return None;
    }
    let mut at = checked(nlp, &best.x)?;
    let mut step = FIRST_COMPASS_STEP;
    let mut tries = 0;
    while step > LAST_COMPASS_STEP && tries < MOST_TRUE_VALUES && !budget.is_over() {
        let mut moves = (0..nlp.len()).flat_map(|i| [(i, step), (i, -step)]).filter_map(|(i, step)| {
            let axis = &nlp.region.axes[i];
            let moved = (at.x[i] + step * axis.unit).clamp(axis.range.lo, axis.range.hi);
            tries += 1;
            checked(nlp, &with_coordinate(&at.x, i, moved))
        });
        match moves.find(|other| other.value < at.value) {
            Some(lower) => at = lower,
            None => step /= 2.0,
        }
    }
    Some(at).filter(|at| at.value < best.value)
}

/// Points where the formula fades to nothing crowd out a true zero, at which its value is a rounding error.
pub fn seek_true_zero(solver: &Solver, candidates: &mut Vec<Found>, budget: &Budget) {
    let nlp = &solver.nlp;
    let region = &solver.nlp.region;
    let is_near = |at: &Found| region.is_within(&at.x, AMONG_THE_FEATURES);
    if !candidates.first().is_some_and(|best| (0.0..FADED).contains(&best.value) && !is_near(best)) {
        return;
    }
    let mut random = budget.random(Stream::Restarts);
    let starts = (0..RESTARTS).map(|_| region.near_point(&mut random)).collect();
    let mut others = candidates.split_off(1);
    others.extend(solver.minimise_each(region, starts, Goal::bottom(RESTART_STEPS), budget));
    let is_zero = |at: &Found| at.value == 0.0 && !nlp.underflows(at);
    candidates.extend(others.into_iter().filter(|at| is_near(at) || is_zero(at)));
}

/// A faint term, as in `x^2 - 1e-13x^3`, takes over only beyond the reach of the random starts.
pub fn lower_far_away(nlp: &Nlp, best: f64) -> Option<Found> {
    let origin = nlp.region.origin();
    let mut probes = Vec::new();
    for (i, axis) in nlp.region.axes.iter().enumerate().take(MOST_PROBED) {
        let places = FAR_PROBES.map(|units| units * axis.unit).into_iter().filter(|&far| axis.range.contains(far));
        probes.extend(places.map(|far| with_coordinate(&origin, i, far)));
    }
    let values = nlp.compiled.evaluator().values_at(&probes);
    let mut lower = probes.into_iter().zip(values).filter(|&(_, value)| value < best - best.abs() - 1.0);
    lower.find(|(x, _)| nlp.enclose(x).hi < best && nlp.is_feasible(x)).map(|(x, _)| nlp.found(x))
}
