//! Building blocks for the ranges of elementary functions.

use crate::interval::precise::Real;
use crate::interval::{Decoration, Interval};

/// Encloses the true value behind a result of pxfm, which is taken to be within two units in the last place.
///
/// A NaN says nothing of that value. It must not become an end, since `min` and `max` would drop it.
#[inline]
pub fn library(value: f64) -> Interval {
    if value.is_nan() {
        return Interval::ALL;
    }
    Interval::new(value.next_down().next_down(), value.next_up().next_up())
}

/// The range of an increasing function that takes the value `anchor.1` exactly at `anchor.0`.
#[inline]
pub fn rising(x: Interval, f: impl Fn(f64) -> f64, anchor: (f64, f64)) -> Interval {
    if x.is_empty() {
        return x;
    }
    let at_lo = library(f(x.lo));
    let lo = at_lo.lo;
    let hi = if x.is_point() { at_lo.hi } else { library(f(x.hi)).hi };
    let lo = if x.lo >= anchor.0 { lo.max(anchor.1) } else { lo };
    Interval { lo, hi: if x.hi <= anchor.0 { hi.min(anchor.1) } else { hi }, ..x }
}

/// An odd function, from a form of it that suits arguments that are not negative.
pub fn odd(x: &Real, f: fn(&Real) -> Option<Real>) -> Option<Real> {
    if x.sign()?.is_lt() { Some(-f(&-x)?) } else { f(x) }
}

/// The part of `x` in a domain that includes its ends, at which the function is continuous but not smooth.
pub fn within_closed(x: Interval, lo: f64, hi: f64) -> Interval {
    let decoration = match () {
        _ if x.lo < lo || x.hi > hi => Decoration::Partial,
        _ if x.hi == lo || x.lo == hi => Decoration::Defined,
        _ if x.lo == lo || (x.hi == hi && hi.is_finite()) => Decoration::Continuous,
        _ => Decoration::Smooth,
    };
    x.meet(Interval::new(lo, hi)).at_most(decoration)
}

/// The part of `x` in a domain that excludes its ends.
pub fn within_open(x: Interval, lo: f64, hi: f64) -> Interval {
    match () {
        _ if x.hi <= lo || x.lo >= hi => Interval::EMPTY,
        _ if x.lo <= lo || (x.hi >= hi && hi.is_finite()) => x.meet(Interval::new(lo, hi)).at_most(Decoration::Partial),
        _ => x,
    }
}

/// The part of `x` whose absolute value lies in `magnitudes`.
pub fn with_magnitude(x: Interval, magnitudes: Interval) -> Interval {
    let magnitudes = magnitudes.meet(Interval::NON_NEGATIVE);
    x.meet(magnitudes).hull(x.meet(-magnitudes))
}
