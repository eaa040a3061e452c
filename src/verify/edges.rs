//! Evidence that a formula has no minimum because it falls towards a pole, or towards an open edge of its domain.

use super::boxes::around;
use super::escape::{Escape, STRIDE, Witnessed};
use super::limit::limit;
use super::value::{enclose_meaning, true_value};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::func::Trait;
use crate::ir::{Node, Tape};
use crate::nlp::{Found, Nlp};

/// How near a descent gets to a pole or a jump, as a share of the coordinate: a few hundred doubles.
const NEXT_TO: f64 = 1e-13;
/// How near a descent gets to a pole at zero, in units.
const NEXT_TO_ZERO: f64 = 1e-19;
/// An equality with a larger variable keeps a point as far from zero as that one's rounding.
const NEXT_TO_ZERO_WITH_ROWS: f64 = NEXT_TO;
/// How far from a pole, in units, a descent under constraints may stall.
const CLOSE: f64 = 1e-3;
/// Each approach costs a few whole evaluations, so only so many variables are tried: near the best point, and at the
/// edges.
const MOST_NEAR: usize = 50;
const MOST_EDGES: usize = 20;
/// The approach to an edge begins this many units from it, and each point is `APPROACH` times nearer than the last.
const FIRST_DISTANCE: f64 = 1e-15;
const APPROACH: f64 = 1e3;
/// The approach ends about ten doubles from the edge, or near zero, just short of underflow.
const LAST_SHARE: f64 = 2e-15;
const LAST_DISTANCE: f64 = 1e-300;
/// A rise of less than this share of the value is rounding.
const LEVEL: f64 = 1e-9;
/// A coordinate counts as next to zero if a descent's error in it is this share of it.
const UNRESOLVED: f64 = 1e-3;
/// The trough of an oscillation is taken as the lowest of so many points, which go this share farther from the edge.
const TROUGH_SAMPLES: u8 = 32;
const TROUGH_REACH: f64 = 0.1;

/// Whether the formula surely has a value, also where a coordinate is on a bound such as `pi/2` that is no double.
fn has_value(nlp: &Nlp, x: &[f64]) -> bool {
    nlp.tape().value(&enclose_meaning(&nlp.variables, x)).decoration > Decoration::Partial
        || true_value(nlp.tape(), &nlp.variables, x).decoration > Decoration::Partial
}

fn moved(nlp: &Nlp, from: &Found, i: usize, to: f64) -> Found {
    let mut x = from.x.clone();
    x[i] = to;
    nlp.found(x)
}

/// The value with variable `i` at `place`. Waves can quicken towards an `edge`, as in `sin(1/x)/x`, so that single values
/// show no trend. A formula with waves therefore gets the lowest value from there to a little farther out.
fn trough_near(nlp: &Nlp, from: &Found, i: usize, place: f64, edge: f64) -> f64 {
    let samples = if nlp.tape().calls(|f| f.has(Trait::Sinusoid)) { TROUGH_SAMPLES } else { 1 };
    let step = TROUGH_REACH * (place - edge) / f64::from(samples);
    (0..samples).map(|k| moved(nlp, from, i, place + f64::from(k) * step).value).fold(f64::INFINITY, f64::min)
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
    // Whether each node reaches the output, by way of branches that count.
    let mut matters = vec![false; values.len()];
    matters[tape.outputs[0].index()] = true;
    for (id, node) in tape.iter().rev() {
        if !matters[id.index()] {
            continue;
        }
        if let Node::Select(condition, then, otherwise) = node {
            let truth = values[condition.index()];
            matters[condition.index()] = true;
            for (branch, when) in [(then, 1.0), (otherwise, 0.0)] {
                matters[branch.index()] |= truth.contains(when) && (truth.is_point() || is_unbounded);
            }
            continue;
        }
        let value = values[id.index()];
        let has_bounded_operands = node.operands().iter().all(|operand| values[operand.index()].is_bounded());
        if has_bounded_operands && !value.is_empty() && !value.is_bounded() {
            return true;
        }
        node.operands().iter().for_each(|operand| matters[operand.index()] = true);
    }
    false
}

/// How far from a singularity a descent may end, in variable `i`.
fn stopping_distance(nlp: &Nlp, best: &Found, i: usize) -> f64 {
    let units = if nlp.rows.is_empty() { NEXT_TO_ZERO } else { NEXT_TO_ZERO_WITH_ROWS };
    if nlp.variables[i].integer { 0.0 } else { NEXT_TO * best.x[i].abs() + units * nlp.region.axes[i].unit }
}

/// An escape, if the best point is next to one where the formula has no value, and the formula falls towards that.
pub fn at_singularity(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let widened = |i: usize| around(best.x[i], stopping_distance(nlp, best, i)).meet(nlp.variables[i].outer());
    let nearby: Vec<Interval> = (0..nlp.len()).map(widened).collect();
    if nlp.tape().value(&nearby).decoration > Decoration::Partial {
        return None;
    }
    let mut approaches = real_variables(nlp, MOST_NEAR).flat_map(|i| [(i, 1.0), (i, -1.0)]);
    let escape = approaches.find_map(|(i, sign)| fall_into_singularity(nlp, best, i, sign, nearby[i]))?;
    Some((escape, best.clone()))
}

/// Approaches the best point in variable `i`, from above if `sign` is 1 and from below if it is -1. The singularity
/// would lie within `nearby`.
fn fall_into_singularity(nlp: &Nlp, best: &Found, i: usize, sign: f64, nearby: Interval) -> Option<Escape> {
    let radius = stopping_distance(nlp, best, i);
    // These are so many radii away that it does not matter where in `nearby` the singularity is.
    let places = (4..8).rev().map(|k| best.x[i] + sign * radius * STRIDE.powi(k));
    let allowed = places.filter(|&place| nlp.variables[i].range().contains(place));
    let values: Vec<f64> = allowed.map(|place| trough_near(nlp, best, i, place, best.x[i])).collect();
    let escape = Escape::of_trend(&values)?;
    if !values[0].is_finite() {
        return None;
    }
    // A well that is tiny beside the variable's unit looks from afar like the pole at zero next to it, and so does
    // a point that a constraint holds there.
    if radius >= UNRESOLVED * best.x[i].abs() {
        let nearer = moved(nlp, best, i, best.x[i] - 0.5 * sign * best.x[i].abs());
        let value = trough_near(nlp, best, i, nearer.x[i], 0.0);
        if (value.is_finite() && value > best.value) || !nlp.is_feasible(&nearer.x) {
            return None;
        }
    }
    let mut edge = Interval::points(&best.x);
    edge[i] = nearby;
    let mut near = best.x.clone();
    near[i] += sign * radius * STRIDE;
    let escape = escape.given(limit(nlp.tape(), &edge, &near));
    // A domain such as that of `sqrt` includes its edge; one such as that of `ln` does not.
    has_open_edge(nlp.tape(), &edge, escape.is_unbounded()).then_some(escape)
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
        if is_clear_to(middle) { clear = middle } else { blocked = middle }
    }
    Some(clear)
}

/// An escape towards a bound at which the formula has no value. A logarithm falls so slowly that no double may show it
/// beating an honest minimum, so each bound is tried wherever the best point is.
pub fn edge_of_domain(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<Witnessed> {
    for i in real_variables(nlp, MOST_EDGES) {
        let range = nlp.region.axes[i].range;
        for (edge, inward) in [(range.lo, 1.0), (range.hi, -1.0)] {
            let is_open = edge.is_finite() && !budget.is_over() && !has_value(nlp, &moved(nlp, best, i, edge).x);
            if is_open && let Some(witnessed) = fall_towards_bound(nlp, best, i, edge, inward) {
                return Some(witnessed);
            }
        }
    }
    None
}

/// `inward` is the sign of a move from the bound `edge` into the range of variable `i`.
fn fall_towards_bound(nlp: &Nlp, best: &Found, i: usize, edge: f64, inward: f64) -> Option<Witnessed> {
    let at = |distance: f64| moved(nlp, best, i, edge + inward * distance);
    let nearest = (LAST_SHARE * edge.abs()).max(LAST_DISTANCE);
    let (escape, _) = at_singularity(nlp, &at(nearest))?;
    // A fall can be the outer wall of a well that is far smaller than the variable's unit, so it must go all the way.
    let distances = closing_in(FIRST_DISTANCE * nlp.region.axes[i].unit, nearest, APPROACH).chain([nearest]);
    let path: Vec<Found> = distances.map(at).filter(|point| point.value < f64::INFINITY).collect();
    let rises = path.windows(2).any(|pair| pair[1].value > pair[0].value + LEVEL * pair[0].value.abs());
    let witness = path.into_iter().rfind(|point| point.value.is_finite())?;
    let beats_best = escape.is_unbounded() || witness.value < best.value;
    (!rises && beats_best && nlp.is_feasible(&witness.x)).then_some((escape, witness))
}

/// Distances from `first` down to just above `least`, each `factor` times less than the one before.
fn closing_in(first: f64, least: f64, factor: f64) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(first), move |far| Some(far / factor)).take_while(move |&far| far > least)
}

/// An escape, if the best point is close to one that the problem leaves out, and the true values fall all the way
/// there. Doubles cannot show that where terms cancel, as in `(1 - cos(x))/x^2`.
pub fn towards_removed_point(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let escapes = real_variables(nlp, MOST_EDGES).any(|i| {
        let axis = &nlp.region.axes[i];
        let landmarks = axis.landmarks.iter().map(|mark| mark.centre);
        [axis.range.lo, axis.range.hi].into_iter().chain(landmarks).any(|hole| falls_into_hole(nlp, best, i, hole))
    });
    escapes.then(|| (Escape::TO_A_LIMIT, best.clone()))
}

/// Whether variable `i` is close to `hole`, where the formula has no value, and the true values fall towards that.
fn falls_into_hole(nlp: &Nlp, best: &Found, i: usize, hole: f64) -> bool {
    let axis = &nlp.region.axes[i];
    let offset = best.x[i] - hole;
    let length = axis.landmarks[0].width.min(axis.unit);
    let truth = |place: f64| true_value(nlp.tape(), &nlp.variables, &moved(nlp, best, i, place).x);
    let is_close = offset != 0.0 && offset.abs() < CLOSE * length;
    if !is_close || !truth(hole).is_empty() {
        return false;
    }
    let least = (CLOSE * offset.abs()).max(LAST_SHARE * hole.abs()).max(NEXT_TO_ZERO * length);
    let places = closing_in(STRIDE.powi(3) * CLOSE * length, least, STRIDE).map(|far| hole + far.copysign(offset));
    let places: Vec<f64> = places.filter(|&place| axis.range.contains(place)).collect();
    let values: Vec<Interval> = places.iter().map(|&place| truth(place)).collect();
    let [first, .., last] = values[..] else { return false };
    let falls = values.windows(2).all(|pair| pair[1].lo <= pair[0].hi) && last.hi < first.lo;
    let is_as_low = last.decoration > Decoration::Partial && last.lo <= truth(best.x[i]).hi;
    falls && is_as_low && nlp.is_feasible(&moved(nlp, best, i, places[places.len() - 1]).x)
}

/// An escape, if the formula has underflowed to nothing, and stays so up to a bound or a zero at which it has no value.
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
