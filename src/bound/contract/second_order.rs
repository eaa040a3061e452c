//! The contractor that uses an enclosure of the Hessian (Hansen and Walster 2004).

use super::Contractor;
use super::batch::{Context, Lane, Outcome, each_live, keep_if};
use crate::interval::{Decoration, Interval};
use crate::verify::{lower_triangle, midpoint, stationary_image};

/// Variables past which the Hessian costs more than it saves. Chosen by trial.
pub const MOST_VARIABLES: usize = 12;
/// A box counts as small once the mean-value form leaves less than this multiple of the gap that the natural
/// extension leaves. Only there does Newton's method contract. Chosen by trial.
const SMALL_BOX: f64 = 1.5;
/// A Newton step costs about this many interval operations, besides a gradient and three for each of `n^3`.
const NEWTON_OVERHEAD: usize = 50;

/// In variables that are clear of their bounds, a minimum has no negative curvature (the concavity test) and no slope
/// (an interval Newton step, in Krawczyk's form). The same Hessian gives the Taylor form of second order.
pub struct SecondOrder;

impl Contractor for SecondOrder {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        each_live(batch, |lane| {
            let is_small = context.cutoff - lane.mean_value_bound < SMALL_BOX * (context.cutoff - lane.value.lo);
            let is_smooth = lane.value.decoration == Decoration::Smooth && !lane.gradient.is_empty();
            if is_small && is_smooth && lane.rows_are_slack { contract(lane, context) } else { Ok(()) }
        });
    }
}

fn contract(lane: &mut Lane, context: &mut Context) -> Outcome {
    let nlp = context.nlp;
    let n = lane.sides.len();
    let hessian = context.values(nlp.hessian_tape(), &lane.sides);
    if !hessian.iter().all(|entry| entry.is_bounded()) {
        return Ok(());
    }
    let entry = |i: usize, j: usize| lower_triangle(&hessian, i, j);
    let is_free = |&i: &usize| {
        let (variable, side) = (&nlp.variables[i], lane.sides[i]);
        !variable.integer && variable.lower.at.range.hi < side.lo && side.hi < variable.upper.at.range.lo
    };
    let free: Vec<usize> = (0..n).filter(is_free).collect();
    keep_if(free.iter().all(|&i| entry(i, i).hi >= 0.0))?;

    let centre = Interval::points(&midpoint(&lane.sides));
    let at_centre = context.values(nlp.gradient_tape(), &centre);
    if at_centre.iter().all(|value| value.is_bounded()) {
        let (value, gradient) = (at_centre[0], &at_centre[1..]);
        let offsets: Vec<Interval> = lane.sides.iter().zip(&centre).map(|(&side, &centre)| side - centre).collect();
        // The slope by variable `i` once the first `moved` variables have left the centre.
        let slope = |i: usize, moved: usize| gradient[i] + (0..moved).map(|j| entry(i, j) * offsets[j]).sum();
        keep_if(free.iter().all(|&i| slope(i, n).contains(0.0)))?;
        let term = |i: usize| slope(i, i) * offsets[i] + Interval::point(0.5) * entry(i, i) * offsets[i].powi(2);
        lane.raise(value + (0..n).map(term).sum(), context.cutoff)?;
    }

    context.work += (nlp.gradient_tape().nodes.len() + 3 * n.pow(3) + NEWTON_OVERHEAD) as u64;
    if let Some(image) = stationary_image(nlp, &lane.sides, &hessian, &free) {
        for &i in &free {
            lane.sides[i] = lane.sides[i].meet(image.sides[i]);
        }
    }
    lane.keep_if_not_empty()
}
