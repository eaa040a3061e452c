//! Candidates that basin hopping overlooks: a true zero beside a fading tail, and a fall that begins very far out.

use crate::budget::{Budget, Stream};
use crate::local::{Goal, Solver};
use crate::nlp::{Found, Nlp};
use crate::verify::FADED;

/// Units from the landmarks within which the formula's features lie, and beyond which there are only tails.
const AMONG_THE_FEATURES: f64 = 3.0;
/// Descents that look for a true zero, and the steps of each.
const RESTARTS: usize = 32;
const RESTART_STEPS: usize = 200;
/// In units: just past the farthest random start, and far enough for a coefficient of 1e-40 to tell.
const FAR_PROBES: [f64; 4] = [1e17, -1e17, 1e40, -1e40];
/// Each probe is a whole evaluation, so only this many variables are tried.
const MOST_PROBED: usize = 20;

/// Points where the formula fades to nothing crowd out a true zero, at which its value is a rounding error.
pub fn seek_true_zero(solver: &Solver, candidates: &mut Vec<Found>, budget: &Budget) {
    let (nlp, region) = (&solver.nlp, &solver.nlp.region);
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
    for (i, axis) in nlp.region.axes.iter().enumerate().take(MOST_PROBED) {
        for far in FAR_PROBES.map(|units| units * axis.unit).into_iter().filter(|&far| axis.range.contains(far)) {
            let mut x = origin.clone();
            x[i] = far;
            let probe = nlp.found(x);
            if probe.value < best - best.abs() - 1.0 && nlp.enclose(&probe.x).hi < best && nlp.is_feasible(&probe.x) {
                return Some(probe);
            }
        }
    }
    None
}
