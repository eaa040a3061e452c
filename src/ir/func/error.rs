//! The error function and its relatives.

use super::Trait::{Concave, Convex, Explosive, Exponential, Increasing, NeverNegative};
use super::enclose::{library, odd, rising};
use super::{Algebra, EXP, Func, Function, LN, Lowering, Routine, SQRT, only};
use crate::interval::Interval;
use crate::ir::{Constant, Id};

pub static NAMED: &[Func] = &[&ERF, &ERFC];
pub static UNNAMED: &[Func] = &[&ERFCX, &ERFCX_1, &ERFCX_2, &LN_ERFC];

/// From here on, a continued fraction takes the place of formulas that cancel or underflow.
const TAIL: f64 = 2.0;

/// `factor/sqrt(pi)`.
fn over_root_pi(g: &mut dyn Algebra, factor: f64) -> Id {
    let factor = g.number(factor);
    let pi = g.literal(Constant::PI);
    let root = g.call(&SQRT, pi);
    g.div(factor, root)
}

/// `factor exp(-x^2)/sqrt(pi)`.
fn bell(g: &mut dyn Algebra, x: Id, factor: f64) -> Id {
    let square = g.powi(x, 2);
    let exponent = g.neg(square);
    let bell = g.call(&EXP, exponent);
    let height = over_root_pi(g, factor);
    g.mul(height, bell)
}

static ERF: Function = Function {
    name: "erf",
    traits: &[Increasing],
    value: |x, _| pxfm::f_erf(x),
    range: |x, _| rising(x, pxfm::f_erf, (0.0, 0.0)).meet(Interval::UNIT),
    precise: |x, _| odd(x, |x| (x.interval().lo > 1.0).then(|| x.number(1) - ERFC.precisely(x, x))),
    partials: |g, x, _, _| only(bell(g, x, 2.0)),
    lowering: Lowering::Vector(Routine::Erf),
    ..Function::UNARY
};

pub static ERFC: Function = Function {
    name: "erfc",
    traits: &[NeverNegative, Exponential],
    value: |x, _| pxfm::f_erfc(x),
    range: |x, _| (-rising(x, |x| -pxfm::f_erfc(x), (0.0, -1.0))).meet(Interval::new(0.0, 2.0)),
    precise: |x, _| x.sign()?.is_lt().then(|| x.number(2) - ERFC.precisely(&-x, &-x)),
    partials: |g, x, _, _| only(bell(g, x, -2.0)),
    lowering: Lowering::Vector(Routine::Erfc),
    ..Function::UNARY
};

/// Encloses `h(n) = exp(x^2) iⁿerfc(x)`, the scaled `n`th repeated integral of `erfc`, for `n` up to 2.
///
/// Each is positive and falls, with the slope `-2(n + 1) h(n + 1)`. They obey `2n h(n) = h(n - 2) - 2x h(n - 1)`, with
/// `h(-1) = 2/sqrt(pi)` (DLMF 7.18). In the tail that is run backwards, on their ratios.
fn repeated_integral(n: usize, x: f64) -> Interval {
    if x.is_infinite() {
        return if x > 0.0 { Interval::ZERO } else { Interval::around(f64::INFINITY) };
    }
    let first = Interval::point(2.0) / SQRT.of(Interval::PI);
    let twice = Interval::point(2.0) * Interval::point(x);
    let doubled = |k: usize| Interval::point(2.0 * k as f64);
    if x < TAIL {
        let erfcx = EXP.of(Interval::point(x).powi(2)) * library(pxfm::f_erfc(x));
        return (1..=n).fold((first, erfcx), |(before, last), k| (last, (before - twice * last) / doubled(k))).1;
    }
    // The depth only decides how narrow the enclosure is.
    let depth = 12 + (240.0 / (x * x)) as usize + (40.0 / x) as usize;
    let mut ratio = Interval::NON_NEGATIVE;
    let mut product = first;
    for k in (0..depth).rev() {
        ratio = Interval::ONE / (twice + doubled(k + 1) * ratio);
        product = if k <= n { product * ratio } else { product };
    }
    product
}

fn repeated_range(n: usize, x: Interval) -> Interval {
    let left = repeated_integral(n, x.lo);
    Interval::new(if x.is_point() { left.lo } else { repeated_integral(n, x.hi).lo }.max(0.0), left.hi)
}

fn repeated_value(n: usize, x: f64) -> f64 {
    let range = repeated_integral(n, x);
    if range.hi.is_finite() { range.mid() } else { range.hi }
}

fn multiple_of(g: &mut dyn Algebra, factor: f64, function: Func, x: Id) -> Id {
    let value = g.call(function, x);
    g.scale(Constant::exact(factor), value)
}

/// `exp(x^2) erfc(x)`.
pub static ERFCX: Function = Function {
    name: "erfcx",
    traits: &[NeverNegative, Explosive, Convex],
    value: |x, _| if x.abs() < 25.0 { pxfm::f_erfcx(x) } else { repeated_value(0, x) },
    range: |x, _| repeated_range(0, x),
    partials: |g, x, _, _| only(multiple_of(g, -2.0, &ERFCX_1, x)),
    lowering: Lowering::Vector(Routine::Erfcx),
    ..Function::UNARY
};

static ERFCX_1: Function = Function {
    name: "erfcx1",
    value: |x, _| repeated_value(1, x),
    range: |x, _| repeated_range(1, x),
    partials: |g, x, _, _| only(multiple_of(g, -4.0, &ERFCX_2, x)),
    lowering: Lowering::Scalar,
    ..ERFCX
};

static ERFCX_2: Function = Function {
    name: "erfcx2",
    value: |x, _| repeated_value(2, x),
    range: |x, _| repeated_range(2, x),
    partials: |g, x, _, value| {
        let product = g.mul(x, value);
        let before = g.call(&ERFCX_1, x);
        let twice = g.scale(Constant::exact(2.0), product);
        only(g.sub(twice, before))
    },
    lowering: Lowering::Scalar,
    ..ERFCX
};

fn ln_erfc(x: f64) -> Interval {
    let at = Interval::point(x);
    match x {
        f64::INFINITY => Interval::around(f64::NEG_INFINITY),
        ..TAIL => LN.of(ERFC.of(at)),
        _ => LN.of(repeated_integral(0, x)) - at.powi(2),
    }
}

/// `ln(erfc(x))`, which is about `-x^2` long after `erfc` has underflowed.
pub static LN_ERFC: Function = Function {
    name: "lnerfc",
    traits: &[Concave],
    value: |x, _| match x {
        ..-0.5 => pxfm::f_log(pxfm::f_erfc(x)),
        ..0.5 => pxfm::f_log1p(-pxfm::f_erf(x)),
        f64::INFINITY => -x,
        _ => pxfm::f_log(ERFCX.at(x, x)) - x * x,
    },
    range: |x, _| Interval::new(ln_erfc(x.hi).lo, ln_erfc(x.lo).hi),
    precise: |x, _| ERFC.precisely(x, x).ln().filter(|_| x.interval().hi < TAIL),
    partials: |g, x, _, _| {
        let scaled = g.call(&ERFCX, x);
        let factor = over_root_pi(g, -2.0);
        let inverse = g.powi(scaled, -1);
        only(g.mul(factor, inverse))
    },
    lowering: Lowering::Vector(Routine::LnErfc),
    ..Function::UNARY
};
