//! Ways without a minimum that end nearby: at a pole, at the open edge of the domain, or at a jump.

use super::escape::{Escape, STRIDE, Witnessed};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::Node;
use crate::ir::func::Trait;
use crate::nlp::{Found, Nlp};

/// How near a descent gets to a pole or a jump, as a share of the coordinate: a few hundred doubles.
const NEXT_TO: f64 = 1e-13;
/// And near zero, in units. An equality with a larger variable keeps a point as far away as that one's rounding.
const NEXT_TO_ZERO: f64 = 1e-19;
const NEXT_TO_ZERO_WITH_ROWS: f64 = NEXT_TO;
/// Each way costs a few whole evaluations, so only so many variables are tried: near the best point, and at the edges.
const MOST_NEAR: usize = 50;
const MOST_EDGES: usize = 20;
/// The way to an edge begins this many units from it, and each point is `APPROACH` times nearer than the last.
const FIRST_DISTANCE: f64 = 1e-15;
const APPROACH: f64 = 1e3;
/// It ends about ten doubles from the edge, or near zero, just short of underflow.
const LAST_SHARE: f64 = 2e-15;
const LAST_DISTANCE: f64 = 1e-300;
/// A rise of less than this share of the value is rounding.
const LEVEL: f64 = 1e-9;
/// A change is a jump if it is so many times what the distance, or the slope, explains.
const JUMP_OVER_DISTANCE: f64 = 1e3;
const JUMP_OVER_SLOPE: f64 = 1e4;
/// A step that surely crosses a jump next to the point, as a share of the coordinate and its unit.
const ACROSS: f64 = 1e-11;

fn moved(nlp: &Nlp, from: &Found, i: usize, to: f64) -> Found {
    let mut x = from.x.clone();
    x[i] = to;
    nlp.found(x)
}

/// The best point is next to one where the formula has no value, and the formula falls towards that.
pub fn at_singularity(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let units = if nlp.rows.is_empty() { NEXT_TO_ZERO } else { NEXT_TO_ZERO_WITH_ROWS };
    let radius = |i: usize| NEXT_TO * best.x[i].abs() + units * nlp.region.axes[i].unit;
    let widened =
        |i: usize| (Interval::point(best.x[i]) + Interval::new(-radius(i), radius(i))).meet(nlp.variables[i].range());
    if nlp.tape().value(&(0..nlp.len()).map(widened).collect::<Vec<_>>()).decoration > Decoration::Partial {
        return None;
    }
    let escape_along = |i: usize, side: f64| {
        let places = (4..8).rev().map(|k| best.x[i] + side * radius(i) * STRIDE.powi(k));
        let allowed = places.filter(|&place| nlp.variables[i].range().contains(place));
        let values: Vec<f64> = allowed.map(|place| moved(nlp, best, i, place).value).collect();
        let escape = Escape::of_trend(&values).filter(|_| values[0].is_finite())?;
        // A well that is tiny beside the variable's unit looks from afar like the pole at zero next to it, and so does
        // a point that a constraint holds there.
        if radius(i) >= 1e-3 * best.x[i].abs() {
            let nearer = moved(nlp, best, i, best.x[i] - 0.5 * side * best.x[i].abs());
            if (nearer.value.is_finite() && nearer.value > best.value) || !nlp.is_feasible(&nearer.x) {
                return None;
            }
        }
        // A domain such as that of `sqrt` includes its edge; one such as that of `ln` does not.
        let mut edge = Interval::points(&best.x);
        edge[i] = widened(i);
        let is_open = nlp.tape().values_of_all(&edge).iter().any(|value| !value.is_empty() && !value.is_bounded());
        is_open.then(|| (escape, best.clone()))
    };
    (0..nlp.len().min(MOST_NEAR)).find_map(|i| escape_along(i, 1.0).or_else(|| escape_along(i, -1.0)))
}

/// A logarithm falls so slowly that no double may show it beating an honest minimum, so each edge is tried as well.
pub fn edge_of_domain(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<Witnessed> {
    let escape_towards = |i: usize, edge: f64, inward: f64| {
        if !edge.is_finite() || budget.is_over() || moved(nlp, best, i, edge).value < f64::INFINITY {
            return None;
        }
        let at = |distance: f64| moved(nlp, best, i, edge + inward * distance);
        let nearest = (LAST_SHARE * edge.abs()).max(LAST_DISTANCE);
        let (escape, _) = at_singularity(nlp, &at(nearest))?;
        // A fall can be the outer wall of a well that is far smaller than the variable's unit, so it must go all the way.
        let first = FIRST_DISTANCE * nlp.region.axes[i].unit;
        let distances = std::iter::successors(Some(first), |far| Some(far / APPROACH));
        let mut way: Vec<Found> = distances.take_while(|&far| far > nearest).chain([nearest]).map(at).collect();
        way.retain(|point| point.value < f64::INFINITY);
        let rises = way.windows(2).any(|pair| pair[1].value > pair[0].value + LEVEL * pair[0].value.abs());
        let witness = way.into_iter().rfind(|point| point.value.is_finite())?;
        let beats_best = escape.is_unbounded() || witness.value < best.value;
        (!rises && beats_best && nlp.is_feasible(&witness.x)).then_some((escape, witness))
    };
    let mut axes = nlp.region.axes.iter().enumerate().take(MOST_EDGES);
    axes.find_map(|(i, axis)| escape_towards(i, axis.range.lo, 1.0).or_else(|| escape_towards(i, axis.range.hi, -1.0)))
}

/// The formula has underflowed to nothing, and stays so up to a bound or a zero at which it has no value.
pub fn fades_towards_edge(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    if !nlp.underflows(best) {
        return None;
    }
    for (i, variable) in nlp.variables.iter().enumerate().take(MOST_EDGES) {
        let bounds = [variable.lower, variable.upper].map(|bound| (bound.at.value, bound.strict));
        for (edge, is_strict) in bounds.into_iter().chain([(0.0, false)]) {
            let is_edge = edge.is_finite() && variable.range().contains(edge);
            if is_edge && (is_strict || moved(nlp, best, i, edge).value == f64::INFINITY) {
                let beside = moved(nlp, best, i, edge + LEVEL * (best.x[i] - edge));
                if nlp.underflows(&beside) && nlp.is_feasible(&beside.x) {
                    return Some((Escape::TO_A_LIMIT, best.clone()));
                }
            }
        }
    }
    None
}

/// The best point presses against a jump whose own edge belongs to the worse side, as in `if(x > 0, x, 1)`.
pub fn at_jump(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let values = nlp.tape().values_of_all(&best.x);
    let is_at_open_edge = nlp.tape().iter().any(|(id, node)| {
        let Node::Call(f, a, b) = node else { return false };
        let (a, b) = (values[a.index()], values[b.index()]);
        // Functions jump at halves and whole numbers, or at multiples of their second argument.
        [0.5 * (2.0 * a).round(), b * (a / b).round()].into_iter().any(|edge| {
            let (distance, jump) = ((a - edge).abs(), (f.at(edge, b) - values[id.index()]).abs());
            let is_next_to = distance <= NEXT_TO * a.abs() + 100.0 * NEXT_TO_ZERO;
            f.has(Trait::Piecewise) && is_next_to && jump > JUMP_OVER_DISTANCE * distance
        })
    });
    if !is_at_open_edge {
        return None;
    }
    let slopes = &nlp.gradient_tape().values(&best.x)[1..];
    let step = |i: usize| slopes[i].signum() * ACROSS * (best.x[i].abs() + nlp.region.axes[i].unit);
    let mut beyond: Vec<f64> = (0..nlp.len()).map(|i| best.x[i] - step(i)).collect();
    nlp.region.clamp(&mut beyond);
    let promised: f64 = (0..nlp.len()).map(|i| slopes[i] * (best.x[i] - beyond[i])).sum();
    let jumps_up = promised > 0.0 && nlp.found(beyond).value > best.value + JUMP_OVER_SLOPE * promised;
    jumps_up.then(|| (Escape::TO_A_LIMIT, best.clone()))
}
