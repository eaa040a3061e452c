//! Candidates that the walks overlook: a true zero beside a fading tail, and a fall that begins very far out.

use crate::budget::{Budget, Stream};
use crate::local::{Goal, minimise_each};
use crate::nlp::{Found, Nlp};

/// Points where the formula fades to nothing crowd out a true zero, at which its value is a rounding error.
pub fn seek_true_zero(nlp: &Nlp, candidates: &mut Vec<Found>, budget: &Budget) {
    if candidates.first().is_some_and(|best| (0.0..1e-40).contains(&best.value) && !nlp.region.is_within(&best.x, 3.0))
    {
        let (region, mut random) = (&nlp.region, budget.random(Stream::Restarts));
        let starts = (0..32).map(|_| region.near_point(&mut random)).collect();
        let mut others = candidates.split_off(1);
        others.extend(minimise_each(nlp, region, starts, Goal::bottom(200), &|| budget.is_over()));
        let is_zero = |at: &Found| at.value == 0.0 && !nlp.underflows(at);
        candidates.extend(others.into_iter().filter(|at| region.is_within(&at.x, 3.0) || is_zero(at)));
    }
}

/// A faint term, as in `x^2 - 1e-13x^3`, takes over only beyond the reach of the walks.
pub fn lower_far_away(nlp: &Nlp, best: f64) -> Option<Found> {
    let (axes, origin) = (&nlp.region.axes, nlp.region.origin());
    let ways = (0..axes.len().min(20)).flat_map(|i| [1e17, -1e17, 1e40, -1e40].map(|far| (i, far * axes[i].unit)));
    let points = ways
        .filter(|&(i, far)| axes[i].range.contains(far))
        .map(|(i, far)| [&origin[..i], &[far], &origin[i + 1..]].concat());
    let is_lower = |at: &Found| at.value < best - best.abs() - 1.0 && nlp.enclose(&at.x).hi < best;
    points.map(|x| nlp.found(x)).find(is_lower)
}
