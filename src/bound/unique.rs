//! Shows that just one point attains the minimum: one candidate in a box round the best point, and none outside it.

use super::boxes::box_tree;
use super::contract::MOST_HESSIAN_VARIABLES;
use super::incumbent::Incumbent;
use super::tree::Round;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::nlp::Nlp;
use crate::verify::{around, stationary_image, tighten};

/// The box's radius is tried at each of so many powers of this, in units, down to about 1e-9.
const RADIUS_RATIO: f64 = 0.4;
const RADII: i32 = 23;

/// A tiny box that holds the only minimiser, if it can be shown that there is just one. Adds the boxes that it bounds
/// to `boxes`.
pub fn sole_minimiser(nlp: &Nlp, best: &Incumbent, boxes: &mut u64, budget: &Budget) -> Option<Vec<Interval>> {
    let x = best.point()?;
    // Without its Newton step, branch and bound cannot clear the boxes next to the minimum.
    if x.is_empty() || x.len() > MOST_HESSIAN_VARIABLES || !nlp.is_plain() {
        return None;
    }
    let (neighbourhood, candidate) = (1..=RADII).find_map(|power| {
        let radius = RADIUS_RATIO.powi(power);
        let side = |i: usize| around(x[i], radius * nlp.region.axes[i].unit).meet(nlp.variables[i].outer());
        let neighbourhood: Vec<Interval> = (0..x.len()).map(side).collect();
        let candidate = sole_candidate(nlp, &neighbourhood)?;
        Some((neighbourhood, candidate))
    })?;
    let round = Round { nlp, solver: None, best, cutoff: best.upper, budget };
    let mut rest = box_tree(round, Some(neighbourhood))?;
    while !rest.is_done() && !rest.has_remnant && rest.work < budget.interval_work() && !budget.is_over() {
        rest.round(Round { budget: &budget.with_interval_work(budget.interval_work() - rest.work), ..round });
    }
    *boxes += rest.nodes;
    let is_cleared = rest.queue.lowest().is_none() && !rest.has_remnant;
    is_cleared.then_some(candidate)
}

/// A tiny box round the one point of `sides` that can be a minimum: each variable is either pressed against a bound by
/// a slope of one sign, or is clear of its bounds and has no slope.
fn sole_candidate(nlp: &Nlp, sides: &[Interval]) -> Option<Vec<Interval>> {
    let gradient = nlp.gradient_tape().values(sides);
    if gradient[0].decoration < Decoration::Smooth {
        return None;
    }
    let mut face = sides.to_vec();
    let mut free = Vec::new();
    for (i, variable) in nlp.variables.iter().enumerate() {
        let side = sides[i];
        let slope = gradient[i + 1];
        let least = variable.lower.at.range;
        let most = variable.upper.at.range;
        if least.hi < side.lo && side.hi < most.lo {
            free.push(i);
        } else if slope.lo > 0.0 && side.lo <= least.lo && !variable.lower.strict {
            face[i] = least;
        } else if slope.hi < 0.0 && side.hi >= most.hi && !variable.upper.strict {
            face[i] = most;
        } else if !side.is_point() {
            return None;
        }
    }
    let image = stationary_image(nlp, &face, &nlp.hessian_tape().values(&face), &free)?;
    image.proves_one_zero().then(|| tighten(nlp, face, &free))
}
