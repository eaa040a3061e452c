//! The gamma function and its relatives.

use super::Trait::{Explosive, Exponential, InNats, NeverNegative, Partial};
use super::enclose::library;
use super::{COS, EXP, Func, Function, Lowering, Routine, SIN, only};
use crate::interval::precise::Real;
use crate::interval::{Decoration, Interval};
use crate::ir::Constant;

pub static NAMED: &[Func] = &[&GAMMA, &LGAMMA];
pub static UNNAMED: &[Func] = &[&DIGAMMA, &TRIGAMMA, &TETRAGAMMA];

const ANYTHING: Interval = Interval { decoration: Decoration::Partial, ..Interval::ALL };
/// Just below the least value of `lgamma` on the positive axis.
const LGAMMA_FLOOR: f64 = -0.121_486_290_535_85;

/// The gamma family has poles at 0, -1, -2, ...
fn has_pole(x: Interval) -> bool {
    x.lo <= 0.0 && x.lo.ceil() <= x.hi
}

fn off_poles(x: f64, f: fn(f64) -> f64) -> f64 {
    if has_pole(Interval::point(x)) { f64::NAN } else { f(x) }
}

/// The gamma function of a whole number, as far as that is a double.
fn factorial_below(x: &Real) -> Option<Real> {
    let n = i64::try_from(x.whole()?).ok().filter(|n| (1..=171).contains(n))?;
    Some((2..n).fold(x.number(1), |product, k| product * x.number(k)))
}

/// `lgamma` of a positive number to about 27 places, by recurrence and Stirling's series, whose error is less than its
/// first neglected term (DLMF 5.11).
fn stirling(x: &Real) -> Option<Real> {
    const FROM: f64 = 40.0;
    const SERIES: [(i64, i64); 8] =
        [(1, 12), (-1, 360), (1, 1260), (-1, 1680), (1, 1188), (-691, 360_360), (1, 156), (-3617, 122_400)];
    const NEGLECTED: Interval = Interval::new(0.0, 0.18);
    x.sign().filter(|sign| sign.is_gt())?;
    let steps = (FROM - x.interval().lo).max(0.0).ceil() as i64;
    let z = x + x.number(steps);
    let skipped = (0..steps).fold(x.number(1), |product, k| product * (x + x.number(k)));
    let half = x.number(1) / x.number(2);
    let inverse_square = z.powi(-2);
    let term = |sum: Real, &(top, bottom): &(i64, i64)| sum * &inverse_square + x.number(top) / x.number(bottom);
    let series = SERIES.iter().rev().fold(Real::within(NEGLECTED, x.bits), term) / &z;
    let constant = (Real::pi(x.bits) * x.number(2)).ln()? * &half;
    Some((&z - half) * z.ln()? - &z + constant + series - skipped.ln()?)
}

/// pxfm's `lgamma` is NaN from 1.3e300. Long before that, the rest of Stirling's series is below the last digit.
fn lgamma(x: f64) -> f64 {
    if x > 1e290 { x * (pxfm::f_log(x) - 1.0) } else { pxfm::f_lgamma(x) }
}

/// pxfm's `trigamma` is NaN for the largest arguments, where the series' first term has all the digits.
fn trigamma(x: f64) -> f64 {
    if x > 1e290 { 1.0 / x } else { pxfm::f_trigamma(x) }
}

/// Encloses `f(x)` with an absolute error too, since the gamma family cancels near its zeros.
fn loosely(f: fn(f64) -> f64, x: f64) -> Interval {
    // About 18 ulps of 1: a margin, not a derived bound.
    const ERROR: f64 = 4e-15;
    let value = if x == f64::INFINITY { x } else { f(x) };
    library(value) * Interval::new(1.0 - ERROR, 1.0 + ERROR) + Interval::new(-ERROR, ERROR)
}

/// Between poles `lgamma` is convex, so it lies above its tangents and below its higher end.
fn lgamma_range(x: Interval, _: Interval) -> Interval {
    let floor = if x.lo >= 0.0 { LGAMMA_FLOOR } else { f64::NEG_INFINITY };
    if has_pole(x) {
        return ANYTHING.meet(Interval::new(floor, f64::INFINITY));
    }
    let left = loosely(lgamma, x.lo);
    let right = loosely(lgamma, x.hi);
    let slopes = DIGAMMA.of(x);
    if !slopes.contains(0.0) {
        return left.hull(right);
    }
    let tangent = left + Interval::point(slopes.lo) * (x - Interval::point(x.lo));
    Interval::new(tangent.lo.max(floor), left.hi.max(right.hi))
}

pub static LGAMMA: Function = Function {
    name: "lgamma",
    traits: &[Partial, InNats],
    value: |x, _| off_poles(x, lgamma),
    range: lgamma_range,
    precise: |x, _| factorial_below(x).map_or_else(|| stirling(x), |gamma| gamma.ln()),
    partials: |g, x, _, _| only(g.call(&DIGAMMA, x)),
    lowering: Lowering::Vector(Routine::LnGamma),
    ..Function::UNARY
};

pub static GAMMA: Function = Function {
    name: "gamma",
    traits: &[Partial, Explosive, Exponential],
    value: |x, _| off_poles(x, pxfm::f_tgamma),
    range: |x, _| match EXP.of(LGAMMA.of(x)) {
        size if x.lo >= 0.0 => size,
        _ if has_pole(x) => ANYTHING,
        size if x.lo.floor() % 2.0 == 0.0 => size,
        size => -size,
    },
    precise: |x, _| factorial_below(x).or_else(|| stirling(x)?.exp()),
    partials: |g, x, _, gamma| {
        let digamma = g.call(&DIGAMMA, x);
        only(g.mul(gamma, digamma))
    },
    ..Function::UNARY
};

pub static DIGAMMA: Function = Function {
    name: "digamma",
    traits: &[Partial],
    value: |x, _| off_poles(x, pxfm::f_digamma),
    range: |x, _| match has_pole(x) {
        true => ANYTHING,
        false => Interval::new(loosely(pxfm::f_digamma, x.lo).lo, loosely(pxfm::f_digamma, x.hi).hi),
    },
    partials: |g, x, _, _| only(g.call(&TRIGAMMA, x)),
    lowering: Lowering::Vector(Routine::Digamma),
    ..Function::UNARY
};

static TRIGAMMA: Function = Function {
    name: "trigamma",
    traits: &[Partial, NeverNegative],
    value: |x, _| off_poles(x, trigamma),
    range: |x, _| match () {
        _ if has_pole(x) => ANYTHING,
        _ if x.lo > 0.0 => {
            Interval::new(if x.is_bounded() { loosely(trigamma, x.hi).lo } else { 0.0 }, loosely(trigamma, x.lo).hi)
        }
        _ => (Interval::PI / SIN.of(Interval::PI * x)).powi(2) - TRIGAMMA.of(Interval::ONE - x),
    },
    partials: |g, x, _, _| only(g.call(&TETRAGAMMA, x)),
    ..Function::UNARY
};

/// From here on, the asymptotic series of `tetragamma` has all the digits.
const ASYMPTOTIC: f64 = 20.0;

/// Encloses `tetragamma` between poles, by reflection, recurrence and the asymptotic series, whose error is less than
/// its first neglected term (DLMF 5.15).
fn tetragamma(x: Interval) -> Interval {
    let number = Interval::point;
    if x.lo < 0.0 {
        let angle = Interval::PI * (x - number(x.lo.round()));
        return tetragamma(Interval::ONE - x) - number(2.0) * COS.of(angle) * (Interval::PI / SIN.of(angle)).powi(3);
    }
    let steps = (ASYMPTOTIC - x.lo).max(0.0) as usize;
    let first: Interval = (0..steps).map(|k| (x + number(k as f64)).powi(-3)).sum();
    let t = (x + number(steps as f64)).powi(-1);
    let fractions = [(5.0, 6.0), (-3.0, 10.0), (1.0, 6.0), (-1.0, 6.0), (1.0, 2.0)];
    let series = fractions
        .iter()
        .fold(Interval::new(-3.3, 0.0), |sum, &(top, bottom)| sum * t.powi(2) + number(top) / number(bottom));
    -(number(2.0) * first + t.powi(2) * (Interval::ONE + t + t.powi(2) * series))
}

/// The second derivative of `digamma`. It rises between poles.
static TETRAGAMMA: Function = Function {
    name: "tetragamma",
    traits: &[Partial],
    value: |x, _| {
        off_poles(x, |x| {
            let range = tetragamma(Interval::point(x.min(f64::MAX)));
            if range.is_bounded() { range.mid() } else { f64::INFINITY.copysign(range.lo + range.hi) }
        })
    },
    range: |x, _| match has_pole(x) {
        true => ANYTHING,
        false => Interval::new(
            tetragamma(Interval::point(x.lo)).lo,
            if x.is_bounded() { tetragamma(Interval::point(x.hi)).hi } else { 0.0 },
        ),
    },
    // It arises only in second derivatives, and nothing asks for a third.
    partials: |g, _, _, _| only(g.literal(Constant::UNDEFINED)),
    ..Function::UNARY
};
