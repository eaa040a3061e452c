//! Whether doubles, rather than the formula, may have decided where a search ended.

use super::boxes::around;
use super::value::true_value;
use crate::interval::{Decoration, Interval};
use crate::ir::func::POW;
use crate::ir::{Id, Node, Tape};
use crate::model::Model;

/// The factors by which a point is moved to see whether it leans on an overflow.
const BESIDE: [f64; 2] = [0.999, 1.001];
/// A value above this is itself about to overflow, so an overflow beside it is no surprise.
const HUGE: f64 = 1e290;
/// Places near the end of the doubles. There are enough that an oscillation is seldom high at all of them.
const FAR_ENDS: [f64; 8] = [1e293, 1e294, 1e295, 1e296, 1e297, 1e298, 1e299, 1e300];
/// The accuracy that a reported value is promised to have, as a share of its size or of the formula's spread.
const PROMISED: f64 = 1e-9;
/// A high power that underflows at a point is zero within this share of its coordinates, or of 1.
const NEAR_A_ZERO: f64 = 1e-6;
/// The shares by which a point is moved to see how rounding scatters the value: a few doubles.
const SHAKES: [f64; 4] = [4e-16, -4e-16, 1e-15, -1e-15];

/// The point times a factor, within the bounds.
fn scaled(model: &Model, x: &[f64], factor: f64) -> Vec<f64> {
    let ranges = model.variables.iter().map(|variable| variable.range());
    x.iter().zip(ranges).map(|(x, range)| (x * factor).clamp(range.lo, range.hi)).collect()
}

/// Whether part of a formula that is minimised overflows next to the point, and may hide a lower value.
pub fn leans_on_overflow(model: &Model, x: &[f64]) -> bool {
    let hides = |factor: f64| {
        let beside = scaled(model, x, factor);
        if model.formula.value::<f64>(&beside).is_finite() {
            return false;
        }
        let range = model.formula.value(&Interval::points(&beside));
        let here = model.formula.value(&Interval::points(x));
        here.distance_from_zero() < HUGE && range.decoration > Decoration::Partial && range.lo < here.hi
    };
    BESIDE.into_iter().any(hides)
}

/// The formula's true values at the far end of the ray through a point's greatest coordinates.
fn far_values<'a>(model: &'a Model, x: &'a [f64]) -> impl Iterator<Item = Interval> + 'a {
    let size = x.iter().fold(0.0, |size, x| x.abs().max(size));
    FAR_ENDS.into_iter().map(move |end: f64| {
        let factor = (end / size).max(1.0);
        let far: Vec<f64> = x.iter().map(|&x| if x.abs() > size.sqrt() { x * factor } else { x }).collect();
        true_value(&model.formula, &model.variables, &scaled(model, &far, 1.0))
    })
}

/// Whether the formula is surely higher far beyond the point, so that a fall which overflowed there must end.
pub fn rises_beyond(model: &Model, x: &[f64]) -> bool {
    let here = model.formula.value(&Interval::points(x));
    let is_higher = |range: Interval| !range.is_empty() && range.lo > here.hi + PROMISED * here.magnitude();
    model.rows.is_empty() && far_values(model, x).all(is_higher)
}

/// Whether the formula is surely about as far below zero somewhere far beyond the point.
pub fn stays_low_beyond(model: &Model, x: &[f64]) -> bool {
    let here = model.formula.value(&Interval::points(x));
    far_values(model, x).any(|range| !range.is_empty() && range.hi <= 0.5 * here.hi.min(0.0) && range.hi < 0.0)
}

/// Whether a formula that is minimised has underflowed at the point, so that lower values may look the same. A high
/// power has not, where its base passes through zero.
pub fn is_lost_in_underflow(model: &Model, x: &[f64]) -> bool {
    let formula = &model.formula;
    let here = model.formula.value(&Interval::points(x));
    if here.is_empty() || !here.has_underflowed() {
        let is_below_zero = |x: &Vec<f64>| {
            let range = formula.value(&Interval::points(x));
            !range.is_empty() && range.has_underflowed() && range.hi <= 0.0
        };
        // A true zero, as of `-p^600 (1 - p)^900` at 0, only seems to tie with the negative values that underflow.
        return here.is_zero() && model.rows.is_empty() && model.probes().iter().any(is_below_zero);
    }
    let nearby: Vec<Interval> = x.iter().map(|&x| around(x, NEAR_A_ZERO * x.abs().max(1.0))).collect();
    let ranges = formula.values_of_all(&nearby);
    ranges[formula.outputs[0].index()].has_underflowed() && (here.hi <= 0.0 || !may_truly_vanish(formula, &ranges))
}

/// Whether the formula may be zero on a box for another reason than underflow, given every node's range there.
fn may_truly_vanish(formula: &Tape, ranges: &[Interval]) -> bool {
    let mut may_vanish: Vec<bool> = Vec::with_capacity(ranges.len());
    for (id, node) in formula.iter() {
        let vanishes = |id: Id| may_vanish[id.index()];
        let range = ranges[id.index()];
        may_vanish.push(match node {
            _ if !range.has_underflowed() => range.contains(0.0),
            Node::Neg(a) | Node::Powi(a, _) | Node::Div(a, _) => vanishes(a),
            Node::Call(f, a, _) if f == &POW => vanishes(a),
            Node::Mul(a, b) => vanishes(a) || vanishes(b),
            Node::Add(a, b) | Node::Sum(a, b) => vanishes(a) && vanishes(b),
            _ => false,
        });
    }
    may_vanish[formula.outputs[0].index()]
}

/// Whether the formula surely has a value at the point, which is known as well as is promised. `spread` says how much
/// it varies there.
pub fn has_sure_value(model: &Model, x: &[f64], spread: impl FnOnce() -> f64) -> bool {
    let formula = &model.formula;
    let range = true_value(formula, &model.variables, x);
    let is_defined = range.decoration > Decoration::Partial;
    let size = if range.contains(0.0) { 1.0 } else { range.distance_from_zero() };
    if is_defined && range.width() <= PROMISED * size {
        return true;
    }
    let value = formula.value::<f64>(x);
    let spread = spread();
    if formula.affords_all_digits() {
        return is_defined && range.width() <= PROMISED * size.max(spread);
    }
    // Intervals overstate the error of a long recurrence without bound. The scatter of its values is a fair estimate.
    let is_steady = |share: f64| {
        (formula.value::<f64>(&scaled(model, x, 1.0 + share)) - value).abs() <= PROMISED * value.abs().max(spread)
    };
    SHAKES.into_iter().all(is_steady)
}
