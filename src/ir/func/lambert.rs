//! The principal branch of Lambert's function, the inverse of `w exp(w)` from `w = -1` on (Corless and others 1996).

use super::Trait::{Concave, Increasing, Partial, Steep};
use super::{EXP, Function, only};
use crate::interval::{Decoration, Interval};
use std::f64::consts::E;

/// The double next below `-1/e`, where the domain begins, and how far below it that is.
const EDGE: f64 = -0.367_879_441_171_442_33;
const BELOW_EDGE: f64 = 1.242_875_367_278_836_3e-17;
/// Within this of -1, the series at the edge has all the digits, and Halley's method would lose them.
const NEAR_EDGE: f64 = 4e-3;
/// Halley's method triples the digits.
const STEPS: usize = 4;
/// An enclosure is widened by this factor until it is verified, which only next to the edge takes more than once or twice.
const WIDENING: f64 = 8.0;
const WIDENINGS: i32 = 12;

fn value(x: f64) -> f64 {
    if x <= EDGE || x == f64::INFINITY {
        return if x <= EDGE { f64::NAN } else { x };
    }
    let p = (2.0 * E * ((x - EDGE) - BELOW_EDGE)).sqrt();
    let series =
        [769.0 / 17280.0, -43.0 / 540.0, 11.0 / 72.0, -1.0 / 3.0, 1.0, -1.0].iter().fold(0.0, |sum, c| sum * p + c);
    if p <= NEAR_EDGE {
        return series;
    }
    let logarithm = pxfm::f_log1p(x);
    let mut w = if x < -0.25 { series } else { logarithm * (1.0 - pxfm::f_log1p(logarithm) / (2.0 + logarithm)) };
    for _ in 0..STEPS {
        let miss = w - x * pxfm::f_exp(-w);
        w -= miss / (w + 1.0 - (w + 2.0) * miss / (2.0 * w + 2.0));
    }
    w
}

/// A bound on one side, from the sign of `w - x exp(-w)`, which changes only at the value.
fn bound(x: f64, side: f64) -> f64 {
    let w = value(x);
    let trials =
        (0..WIDENINGS).map(|k| w + side * WIDENING.powi(k) * (4.0 * f64::EPSILON * w.abs()).max(f64::MIN_POSITIVE));
    let holds = |&w: &f64| {
        let miss = Interval::point(w) - Interval::point(x) * EXP.of(Interval::point(-w));
        w >= -1.0 && (Interval::point(side) * miss).lo >= 0.0
    };
    let fallback = if side < 0.0 { -1.0 } else { x };
    if x == 0.0 { 0.0 } else { trials.filter(|w| w.is_finite()).find(holds).unwrap_or(fallback) }
}

pub static LAMBERT_W: Function = Function {
    name: "lambertw",
    traits: &[Partial, Increasing, Steep, Concave],
    value: |x, _| value(x),
    range: |x, _| match () {
        _ if x.hi <= EDGE => Interval::EMPTY,
        _ if x.lo <= EDGE => Interval::new(-1.0, bound(x.hi, 1.0)).at_most(Decoration::Partial),
        _ => Interval::new(bound(x.lo, -1.0), bound(x.hi, 1.0)),
    },
    partials: |g, _, _, w| {
        let minus_w = g.neg(w);
        let sum = g.shift(w, 1.0);
        let decay = g.call(&EXP, minus_w);
        let inverse = g.powi(sum, -1);
        only(g.mul(decay, inverse))
    },
    preimage: |y, _, _| y * EXP.of(y),
    ..Function::UNARY
};
