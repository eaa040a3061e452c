//! The circular functions and their inverses.

use super::Trait::{Discontinuous, Increasing, NeverNegative, Partial, Periodic, Sinusoid, Steep};
use super::enclose::{library, rising, within_closed};
use super::exponential::{HYPOT, inverse_root, one_minus_square};
use super::{Func, Function, Lowering, Routine, only};
use crate::interval::precise::Real;
use crate::interval::{Decoration, Interval};
use std::cmp::Ordering::{Equal, Greater, Less};
use std::f64::consts::FRAC_1_PI;

pub static NAMED: &[Func] = &[&SIN, &COS, &TAN, &ASIN, &ACOS, &ATAN, &ATAN2];

/// The first and last whole `k` for which `(k + phase) pi` may lie in `x`.
#[inline]
fn half_turns(x: Interval, phase: f64) -> (f64, f64) {
    // The constant, the product and the two sums each round once: eight times epsilon covers them.
    let lo = x.lo * FRAC_1_PI;
    let hi = x.hi * FRAC_1_PI;
    let slack = |turns: f64| 8.0 * f64::EPSILON * (turns.abs() + phase);
    ((lo - phase - slack(lo)).ceil(), (hi - phase + slack(hi)).floor())
}

/// The range of a sinusoid that is `(-1)^k` at `(k + phase) pi`.
#[inline]
fn wave(x: Interval, f: fn(f64) -> f64, phase: f64) -> Interval {
    if x.is_point() {
        return if x.lo == 0.0 { Interval::point(f(0.0)) } else { library(f(x.lo)).meet(Interval::UNIT) };
    }
    let (first, last) = half_turns(x, phase);
    if !(first >= last) {
        return Interval::UNIT;
    }
    let ends = library(f(x.lo)).hull(library(f(x.hi)));
    let peak = Interval::point(if first as i64 % 2 == 0 { 1.0 } else { -1.0 });
    if first == last { ends.hull(peak) } else { ends }.meet(Interval::UNIT)
}

pub static SIN: Function = Function {
    name: "sin",
    traits: &[Periodic, Sinusoid],
    value: |x, _| pxfm::f_sin(x),
    range: |x, _| {
        let range = wave(x, pxfm::f_sin, 0.5);
        if x.lo == 0.0 && x.hi < 3.0 { range.meet(Interval::NON_NEGATIVE) } else { range }
    },
    precise: |x, _| x.sin(),
    partials: |g, x, _, _| only(g.call(&COS, x)),
    lowering: Lowering::Vector(Routine::Sin),
    ..Function::UNARY
};

pub static COS: Function = Function {
    name: "cos",
    traits: &[Periodic, Sinusoid],
    value: |x, _| pxfm::f_cos(x),
    range: |x, _| wave(x, pxfm::f_cos, 0.0),
    precise: |x, _| x.cos(),
    partials: |g, x, _, _| {
        let sine = g.call(&SIN, x);
        only(g.neg(sine))
    },
    lowering: Lowering::Vector(Routine::Cos),
    ..Function::UNARY
};

pub static TAN: Function = Function {
    name: "tan",
    traits: &[Partial, Periodic],
    value: |x, _| pxfm::f_tan(x),
    range: |x, _| match half_turns(x, 0.5) {
        _ if x.is_zero() => x,
        (first, last) if first > last || x.is_point() => {
            Interval::new(library(pxfm::f_tan(x.lo)).lo, library(pxfm::f_tan(x.hi)).hi)
        }
        _ => Interval::ALL.at_most(Decoration::Partial),
    },
    precise: |x, _| Some(x.sin()? / x.cos()?),
    partials: |g, _, _, tangent| {
        let square = g.powi(tangent, 2);
        only(g.shift(square, 1.0))
    },
    lowering: Lowering::Vector(Routine::Tan),
    ..Function::UNARY
};

fn right_angle(like: &Real) -> Real {
    Real::pi(like.bits) / like.number(2)
}

/// Below this size, an arcsine is taken from the tangent, which keeps the closed forms at 30, 45 and 60 degrees.
const MODERATE_SINE: f64 = 0.9;

fn arcsine(x: &Real) -> Option<Real> {
    let one = x.number(1);
    if x.interval().magnitude() < MODERATE_SINE {
        return (x / (one - x * x).sqrt()?).atan();
    }
    // The half-angle formula has no pole at the ends of the domain.
    let cosine = ((&one - x) * (&one + x)).sqrt()?;
    Some((x / (one + cosine)).atan()? * x.number(2))
}

static ASIN: Function = Function {
    name: "asin",
    traits: &[Partial, Increasing, Steep],
    value: |x, _| pxfm::f_asin(x),
    range: |x, _| rising(within_closed(x, -1.0, 1.0), pxfm::f_asin, (0.0, 0.0)),
    precise: |x, _| arcsine(x),
    partials: |g, x, _, _| {
        let rest = one_minus_square(g, x);
        only(inverse_root(g, rest))
    },
    preimage: |y, _, _| SIN.of(y),
    lowering: Lowering::Vector(Routine::Asin),
    ..Function::UNARY
};

static ACOS: Function = Function {
    name: "acos",
    traits: &[Partial, NeverNegative, Steep],
    value: |x, _| pxfm::f_acos(x),
    range: |x, _| -rising(within_closed(x, -1.0, 1.0), |x| -pxfm::f_acos(x), (1.0, 0.0)),
    precise: |x, _| Some(right_angle(x) - arcsine(x)?),
    partials: |g, x, _, _| {
        let rest = one_minus_square(g, x);
        let slope = inverse_root(g, rest);
        only(g.neg(slope))
    },
    preimage: |y, _, _| COS.of(y),
    lowering: Lowering::Vector(Routine::Acos),
    ..Function::UNARY
};

static ATAN: Function = Function {
    name: "atan",
    traits: &[Increasing],
    value: |x, _| pxfm::f_atan(x),
    range: |x, _| rising(x, pxfm::f_atan, (0.0, 0.0)),
    precise: |x, _| x.atan(),
    partials: |g, x, _, _| {
        let square = g.powi(x, 2);
        let sum = g.shift(square, 1.0);
        only(g.powi(sum, -1))
    },
    lowering: Lowering::Vector(Routine::Atan),
    ..Function::UNARY
};

/// Adding zero turns -0 into 0, so that the angle on the negative axis is pi, and at the origin 0.
fn angle(y: f64, x: f64) -> f64 {
    pxfm::f_atan2(y + 0.0, x + 0.0)
}

fn precise_angle(y: &Real, x: &Real) -> Option<Real> {
    match (y.sign(), x.sign()) {
        (_, Some(Greater)) => (y / x).atan(),
        (Some(Greater), _) => Some(right_angle(x) - (x / y).atan()?),
        (Some(Less), _) => Some(-right_angle(x) - (x / y).atan()?),
        (Some(Equal), Some(Less)) => Some(Real::pi(x.bits)),
        (Some(Equal), Some(Equal)) => Some(x.number(0)),
        _ => None,
    }
}

pub static ATAN2: Function = Function {
    name: "atan2",
    arity: 2,
    traits: &[Steep, Discontinuous],
    value: angle,
    range: |y, x| {
        let on_cut = x.lo <= 0.0 && y.contains(0.0);
        if on_cut && y.lo < 0.0 {
            return Interval::new(-Interval::PI.hi, Interval::PI.hi).at_most(Decoration::Defined);
        }
        let corners = [(y.lo, x.lo), (y.lo, x.hi), (y.hi, x.lo), (y.hi, x.hi)].map(|(y, x)| library(angle(y, x)));
        let range = corners.into_iter().fold(corners[0], Interval::hull);
        if on_cut { range.at_most(Decoration::Defined) } else { range }
    },
    precise: precise_angle,
    partials: |g, y, x, _| {
        // Dividing twice by the length avoids its square, which may overflow or underflow.
        let length = g.call2(&HYPOT, y, x);
        [x, g.neg(y)].map(|side| {
            let share = g.div(side, length);
            Some(g.div(share, length))
        })
    },
    ..Function::UNARY
};
