//! Ways without a minimum that end nearby: at a pole, or at the open edge of the domain.

use super::escape::{Escape, STRIDE, Witnessed};
use super::limit::limit;
use super::value::{meaning, true_value};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::{Node, Tape};
use crate::nlp::{Found, Nlp};

/// How near a descent gets to a pole or a jump, as a share of the coordinate: a few hundred doubles.
const NEXT_TO: f64 = 1e-13;
/// And near zero, in units. An equality with a larger variable keeps a point as far away as that one's rounding.
const NEXT_TO_ZERO: f64 = 1e-19;
const NEXT_TO_ZERO_WITH_ROWS: f64 = NEXT_TO;
/// How far from a pole, in units, a descent under constraints may stall. Chosen by trial.
const CLOSE: f64 = 1e-3;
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

/// Whether the formula surely has a value, also where a coordinate is on a bound such as `pi/2` that is no double.
fn has_value(nlp: &Nlp, x: &[f64]) -> bool {
    let sides: Vec<Interval> = nlp.variables.iter().zip(x).map(|(variable, &x)| meaning(variable, x).range).collect();
    nlp.tape().value(&sides).decoration > Decoration::Partial
        || true_value(nlp.tape(), &nlp.variables, x).decoration > Decoration::Partial
}

fn moved(nlp: &Nlp, from: &Found, i: usize, to: f64) -> Found {
    let mut x = from.x.clone();
    x[i] = to;
    nlp.found(x)
}

/// The first few variables that can come ever nearer to a place, which an integer cannot.
fn real_variables(nlp: &Nlp, most: usize) -> impl Iterator<Item = usize> {
    (0..nlp.len()).filter(|&i| !nlp.variables[i].integer).take(most)
}

/// Whether some part of the formula grows without bound in a tiny box.
///
/// A branch that is taken on only part of the box may be there to guard that very place, so it shows that a limit is
/// left out only if there is no limit: if the formula `is_unbounded`.
fn has_open_edge(tape: &Tape, sides: &[Interval], is_unbounded: bool) -> bool {
    let values = tape.values_of_all(sides);
    let mut counts = vec![false; values.len()];
    counts[tape.outputs[0].index()] = true;
    for (id, node) in tape.iter().rev() {
        let value = values[id.index()];
        if !counts[id.index()] {
            continue;
        }
        let Node::Select(condition, then, otherwise) = node else {
            let is_source = node.operands().iter().all(|operand| values[operand.index()].is_bounded());
            if is_source && !value.is_empty() && !value.is_bounded() {
                return true;
            }
            node.operands().iter().for_each(|operand| counts[operand.index()] = true);
            continue;
        };
        let truth = values[condition.index()];
        counts[condition.index()] = true;
        for (branch, when) in [(then, 1.0), (otherwise, 0.0)] {
            counts[branch.index()] |= truth.contains(when) && (truth.is_point() || is_unbounded);
        }
    }
    false
}

/// The best point is next to one where the formula has no value, and the formula falls towards that.
pub fn at_singularity(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let units = if nlp.rows.is_empty() { NEXT_TO_ZERO } else { NEXT_TO_ZERO_WITH_ROWS };
    let radius = |i: usize| {
        if nlp.variables[i].integer { 0.0 } else { NEXT_TO * best.x[i].abs() + units * nlp.region.axes[i].unit }
    };
    let widened =
        |i: usize| (Interval::point(best.x[i]) + Interval::new(-radius(i), radius(i))).meet(nlp.variables[i].outer());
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
        let mut near = best.x.clone();
        near[i] += side * radius(i) * STRIDE;
        let escape = escape.given(limit(nlp.tape(), &edge, &near));
        has_open_edge(nlp.tape(), &edge, escape.is_unbounded()).then(|| (escape, best.clone()))
    };
    real_variables(nlp, MOST_NEAR).find_map(|i| escape_along(i, 1.0).or_else(|| escape_along(i, -1.0)))
}

/// A place for variable `i` next to the nearest one downhill at which the formula may have no value, if that is close.
pub fn beside_singularity(nlp: &Nlp, best: &Found, i: usize, slope: f64) -> Option<f64> {
    let is_clear_to = |place: f64| {
        let mut sides = Interval::points(&best.x);
        sides[i] = sides[i].hull(Interval::point(place));
        nlp.tape().value(&sides).decoration > Decoration::Partial
    };
    let axis = &nlp.region.axes[i];
    let mut clear = best.x[i];
    let mut blocked = axis.admit(best.x[i] - slope.signum() * CLOSE * axis.unit);
    if is_clear_to(blocked) {
        return None;
    }
    while (blocked - clear).abs() > 0.5 * NEXT_TO * (clear.abs() + axis.unit) {
        let middle = 0.5 * (clear + blocked);
        *(if is_clear_to(middle) { &mut clear } else { &mut blocked }) = middle;
    }
    Some(clear)
}

/// A logarithm falls so slowly that no double may show it beating an honest minimum, so each edge is tried as well.
pub fn edge_of_domain(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<Witnessed> {
    let escape_towards = |i: usize, edge: f64, inward: f64| {
        if !edge.is_finite() || budget.is_over() || has_value(nlp, &moved(nlp, best, i, edge).x) {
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
    real_variables(nlp, MOST_EDGES).find_map(|i| {
        let range = nlp.region.axes[i].range;
        escape_towards(i, range.lo, 1.0).or_else(|| escape_towards(i, range.hi, -1.0))
    })
}

/// The best point is close to one that the problem leaves out, and the true values fall all the way there. Doubles
/// cannot show that where terms cancel, as in `(1 - cos(x))/x^2`.
pub fn towards_removed_point(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let escape_towards = |i: usize, edge: f64| {
        let axis = &nlp.region.axes[i];
        let offset = best.x[i] - edge;
        let length = axis.landmarks[0].width.min(axis.unit);
        let truth = |place: f64| true_value(nlp.tape(), &nlp.variables, &moved(nlp, best, i, place).x);
        (offset != 0.0 && offset.abs() < CLOSE * length && truth(edge).is_empty()).then_some(())?;
        let distances = std::iter::successors(Some(STRIDE.powi(3) * CLOSE * length), |far| Some(far / STRIDE));
        let least = (CLOSE * offset.abs()).max(LAST_SHARE * edge.abs()).max(NEXT_TO_ZERO * length);
        let places = distances.take_while(|&far| far > least).map(|far| edge + far.copysign(offset));
        let way: Vec<(f64, Interval)> =
            places.filter(|&place| axis.range.contains(place)).map(|place| (place, truth(place))).collect();
        let [(_, first), .., (nearest, last)] = way[..] else { return None };
        let falls = way.windows(2).all(|pair| pair[1].1.lo <= pair[0].1.hi) && last.hi < first.lo;
        let witness = moved(nlp, best, i, nearest);
        let is_as_low = last.decoration > Decoration::Partial && last.lo <= truth(best.x[i]).hi;
        (falls && is_as_low && nlp.is_feasible(&witness.x)).then(|| (Escape::TO_A_LIMIT, best.clone()))
    };
    real_variables(nlp, MOST_EDGES).find_map(|i| {
        let axis = &nlp.region.axes[i];
        let edges = [axis.range.lo, axis.range.hi].into_iter().chain(axis.landmarks.iter().map(|mark| mark.centre));
        edges.into_iter().find_map(|edge| escape_towards(i, edge))
    })
}

/// The formula has underflowed to nothing, and stays so up to a bound or a zero at which it has no value.
pub fn fades_towards_edge(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    if !nlp.underflows(best) {
        return None;
    }
    for i in real_variables(nlp, MOST_EDGES) {
        let variable = &nlp.variables[i];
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
