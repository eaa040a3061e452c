//! Roots, powers, exponentials, logarithms and the hyperbolic functions.

use super::Trait::*;
use super::enclose::{library, odd, rising, with_magnitude, within_closed, within_open};
use super::{Algebra, Func, Function, Instruction, Lowering, Routine, only};
use crate::interval::precise::Real;
use crate::interval::round::sqrt_bounds;
use crate::interval::{Decoration, Interval};
use crate::ir::{Constant, Id};

const INFINITY: f64 = f64::INFINITY;
const ORIGIN: (f64, f64) = (0.0, 0.0);

pub static NAMED: &[Func] = &[
    &SQRT, &CBRT, &POW, &HYPOT, &EXP, &EXPM1, &LN, &LOG2, &LOG10, &LOG1P, &SINH, &COSH, &TANH, &ASINH, &ACOSH, &ATANH,
];

/// `factor * a^n`.
fn scaled_power(g: &mut dyn Algebra, factor: Constant, a: Id, n: i64) -> Id {
    let power = g.powi(a, n);
    g.scale(factor, power)
}

/// `(a + 1)(1 - a)`, which does not cancel near 1 as `1 - a^2` does.
pub(super) fn one_minus_square(g: &mut dyn Algebra, a: Id) -> Id {
    let sum = g.shift(a, 1.0);
    let difference = g.one_minus(a);
    g.mul(sum, difference)
}

pub(super) fn inverse_root(g: &mut dyn Algebra, a: Id) -> Id {
    let root = g.call(&SQRT, a);
    g.powi(root, -1)
}

pub static SQRT: Function = Function {
    name: "sqrt",
    traits: &[Partial, NeverNegative, Increasing, Steep, Concave],
    value: |x, _| x.sqrt(),
    range: |x, _| match within_closed(x, 0.0, INFINITY) {
        x if x.is_empty() => x,
        x => Interval { lo: sqrt_bounds(x.lo).0, hi: sqrt_bounds(x.hi).1, ..x },
    },
    precise: |x, _| x.sqrt(),
    partials: |g, _, _, root| only(scaled_power(g, Constant::exact(0.5), root, -1)),
    preimage: |y, _, _| y.meet(Interval::NON_NEGATIVE).powi(2),
    lowering: Lowering::Instruction(Instruction::Sqrt),
    ..Function::UNARY
};

static CBRT: Function = Function {
    name: "cbrt",
    traits: &[Increasing, Steep],
    value: |x, _| pxfm::f_cbrt(x),
    range: |x, _| {
        rising(x, pxfm::f_cbrt, ORIGIN).at_most(if x.contains(0.0) { Decoration::Defined } else { Decoration::Smooth })
    },
    precise: |x, _| odd(x, |x| x.pow(&(x.number(1) / x.number(3)))),
    partials: |g, _, _, root| only(scaled_power(g, Constant::exact(3.0).whole_power(-1), root, -2)),
    preimage: |y, _, _| y.powi(3),
    ..Function::UNARY
};

pub static POW: Function = Function {
    name: "pow",
    arity: 2,
    traits: &[Partial, NeverNegative, Steep, Explosive],
    value: |a, b| if a < 0.0 || (a == 0.0 && b < 0.0) { f64::NAN } else { pxfm::f_pow(a.abs(), b) },
    range: power_range,
    precise: Real::pow,
    partials: |g, a, b, power| {
        let lowered = g.shift(b, -1.0);
        let logarithm = g.call(&LN, a);
        let lowered = g.call2(&POW, a, lowered);
        [Some(g.mul(b, lowered)), Some(g.chain(power, logarithm))]
    },
    preimage: |y, _, b| {
        if b.contains(0.0) { Interval::NON_NEGATIVE } else { POW.over(y, Interval::ONE / b).hull(zero_if(y)) }
    },
    lowering: Lowering::Vector(Routine::Pow),
};

/// A base of zero gives zero, which the inverse power misses when its exponent is negative.
fn zero_if(y: Interval) -> Interval {
    if y.contains(0.0) { Interval::ZERO } else { Interval::EMPTY }
}

fn power_range(a: Interval, b: Interval) -> Interval {
    let a = within_closed(a, 0.0, INFINITY);
    if a.is_empty() || (a.hi == 0.0 && b.hi < 0.0) {
        return Interval::EMPTY;
    }
    // The power is monotone in each argument, so its extremes are at corners.
    let corner = |a: f64, b: f64| match a {
        1.0 => Interval::ONE,
        0.0 if b > 0.0 => Interval::ZERO,
        _ => library(pxfm::f_pow(a.abs(), b)),
    };
    let edge = |b: f64| if a.is_point() { corner(a.lo, b) } else { corner(a.lo, b).hull(corner(a.hi, b)) };
    let range = if b.is_point() { edge(b.lo) } else { edge(b.lo).hull(edge(b.hi)) };
    let at_zero = if a.lo == 0.0 && b.lo <= 0.0 { Decoration::Partial } else { a.decoration };
    range.meet(Interval::NON_NEGATIVE).at_most(at_zero)
}

pub static HYPOT: Function = Function {
    name: "hypot",
    arity: 2,
    traits: &[NeverNegative, Steep, Symmetric],
    value: pxfm::f_hypot,
    range: |a, b| {
        let lo = library(pxfm::f_hypot(a.distance_from_zero(), b.distance_from_zero())).lo;
        let range = Interval::new(lo.max(0.0), library(pxfm::f_hypot(a.magnitude(), b.magnitude())).hi);
        if a.contains(0.0) && b.contains(0.0) { range.at_most(Decoration::Continuous) } else { range }
    },
    precise: |a, b| (a.powi(2) + b.powi(2)).sqrt(),
    partials: |g, a, b, length| {
        let inverse = g.powi(length, -1);
        [a, b].map(|side| Some(g.chain(side, inverse)))
    },
    preimage: |y, a, b| with_magnitude(a, SQRT.of(y.powi(2) - b.powi(2))),
    lowering: Lowering::Vector(Routine::Hypot),
};

pub static EXP: Function = Function {
    name: "exp",
    traits: &[NeverNegative, Increasing, Explosive, Convex, Exponential],
    value: |x, _| pxfm::f_exp(x),
    range: |x, _| rising(x, pxfm::f_exp, (0.0, 1.0)).meet(Interval::NON_NEGATIVE),
    precise: |x, _| x.exp(),
    partials: |_, _, _, result| only(result),
    preimage: |y, _, _| LN.of(y),
    lowering: Lowering::Vector(Routine::Exp),
    ..Function::UNARY
};

static EXPM1: Function = Function {
    name: "expm1",
    traits: &[Increasing, Explosive, Convex],
    value: |x, _| pxfm::f_expm1(x),
    range: |x, _| rising(x, pxfm::f_expm1, ORIGIN).meet(Interval::new(-1.0, INFINITY)),
    precise: |x, _| Some(x.exp()? - x.number(1)),
    partials: |g, x, _, _| only(g.call(&EXP, x)),
    preimage: |y, _, _| LOG1P.of(y),
    lowering: Lowering::Vector(Routine::Expm1),
    ..Function::UNARY
};

pub static LN: Function = Function {
    name: "ln",
    traits: &[Partial, Increasing, Concave, Logarithm, InNats],
    value: |x, _| if x > 0.0 { pxfm::f_log(x) } else { f64::NAN },
    range: |x, _| rising(within_open(x, 0.0, INFINITY), pxfm::f_log, (1.0, 0.0)),
    precise: |x, _| x.ln(),
    partials: |g, x, _, _| only(g.powi(x, -1)),
    preimage: |y, _, _| EXP.of(y),
    lowering: Lowering::Vector(Routine::Ln),
    ..Function::UNARY
};

fn slope_of_logarithm(g: &mut dyn Algebra, base: f64, x: Id) -> Id {
    let base = g.number(base);
    let logarithm = g.call(&LN, base);
    let factor = g.powi(logarithm, -1);
    let inverse = g.powi(x, -1);
    g.mul(factor, inverse)
}

static LOG2: Function = Function {
    name: "log2",
    traits: &[Partial, Increasing, Concave, Logarithm],
    value: |x, _| if x > 0.0 { pxfm::f_log2(x) } else { f64::NAN },
    range: |x, _| rising(within_open(x, 0.0, INFINITY), pxfm::f_log2, (1.0, 0.0)),
    precise: |x, _| Some(x.ln()? / x.number(2).ln()?),
    partials: |g, x, _, _| only(slope_of_logarithm(g, 2.0, x)),
    preimage: |y, _, _| POW.over(Interval::point(2.0), y),
    lowering: Lowering::Vector(Routine::Log2),
    ..Function::UNARY
};

static LOG10: Function = Function {
    name: "log10",
    traits: &[Partial, Increasing, Concave, Logarithm],
    value: |x, _| if x > 0.0 { pxfm::f_log10(x) } else { f64::NAN },
    range: |x, _| rising(within_open(x, 0.0, INFINITY), pxfm::f_log10, (1.0, 0.0)),
    precise: |x, _| Some(x.ln()? / x.number(10).ln()?),
    partials: |g, x, _, _| only(slope_of_logarithm(g, 10.0, x)),
    preimage: |y, _, _| POW.over(Interval::point(10.0), y),
    lowering: Lowering::Vector(Routine::Log10),
    ..Function::UNARY
};

pub static LOG1P: Function = Function {
    name: "log1p",
    traits: &[Partial, Increasing, Concave, InNats],
    value: |x, _| if x > -1.0 { pxfm::f_log1p(x) } else { f64::NAN },
    range: |x, _| rising(within_open(x, -1.0, INFINITY), pxfm::f_log1p, ORIGIN),
    precise: |x, _| (x + x.number(1)).ln(),
    partials: |g, x, _, _| {
        let sum = g.shift(x, 1.0);
        only(g.powi(sum, -1))
    },
    preimage: |y, _, _| EXPM1.of(y),
    lowering: Lowering::Vector(Routine::Log1p),
    ..Function::UNARY
};

/// `x ln(x)`, which tends to 0 at 0, where the product of its factors' enclosures has no lower bound.
pub static X_LN_X: Function = Function {
    name: "xlnx",
    traits: &[Partial, Convex, InNats],
    value: |x, _| x * LN.at(x, x),
    range: |x, _| {
        let x = within_open(x, 0.0, INFINITY);
        if x.is_empty() {
            return x;
        }
        let at = |x: f64| match x {
            0.0 => Interval::ZERO,
            INFINITY => Interval::new(f64::MAX, INFINITY),
            _ => Interval::point(x) * LN.of(Interval::point(x)),
        };
        // It is convex, and least at 1/e, where it is -1/e.
        let ends = at(x.lo).hull(at(x.hi));
        let turn = EXP.of(-Interval::ONE);
        Interval { lo: if x.meet(turn).is_empty() { ends.lo } else { -turn.hi }, hi: ends.hi, ..x }
    },
    precise: |x, _| Some(x * x.ln()?),
    partials: |g, x, _, _| {
        let logarithm = g.call(&LN, x);
        only(g.shift(logarithm, 1.0))
    },
    // `x ln(x)` is at least `x - 1`.
    preimage: |y, _, _| Interval::new(0.0, (y + Interval::ONE).hi),
    lowering: Lowering::Vector(Routine::XLnX),
    ..Function::UNARY
};

/// `1/(1 + exp(-x))`.
pub static LOGISTIC: Function = Function {
    name: "logistic",
    traits: &[NeverNegative, Increasing, Exponential],
    value: |x, _| {
        let small = pxfm::f_exp(-x.abs());
        (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
    },
    range: |x, _| (Interval::ONE / (Interval::ONE + EXP.of(-x))).meet(Interval::new(0.0, 1.0)),
    precise: |x, _| Some((x.number(1) + (-x).exp()?).powi(-1)),
    partials: |g, x, _, share| {
        let minus_x = g.neg(x);
        let rest = g.call(&LOGISTIC, minus_x);
        only(g.mul(share, rest))
    },
    preimage: |y, _, _| -LN.of(Interval::ONE / y - Interval::ONE),
    lowering: Lowering::Vector(Routine::Logistic),
    ..Function::UNARY
};

/// `ln(exp(a) + exp(b))`.
pub static LOG_ADD_EXP: Function = Function {
    name: "logaddexp",
    arity: 2,
    traits: &[Symmetric],
    value: |a, b| a.max(b) + pxfm::f_log1p(pxfm::f_exp(-(a - b).abs())),
    range: |a, b| {
        let at = |a: f64, b: f64| match (a.max(b), a.min(b)) {
            (top, rest) if top.is_infinite() || rest.is_infinite() => Interval::point(top),
            (top, rest) => Interval::point(top) + LOG1P.of(EXP.of(Interval::point(rest) - Interval::point(top))),
        };
        Interval::new(at(a.lo, b.lo).lo, at(a.hi, b.hi).hi)
    },
    precise: |a, b| Some(a.max(b)? + (a.number(1) + EXP.precisely(&-(a - b).abs(), b)).ln()?),
    partials: |g, a, b, _| {
        let lead = g.sub(a, b);
        [lead, g.neg(lead)].map(|lead| Some(g.call(&LOGISTIC, lead)))
    },
    preimage: |y, _, _| Interval::new(-INFINITY, y.hi),
    lowering: Lowering::Vector(Routine::LogAddExp),
};

pub static SINH: Function = Function {
    name: "sinh",
    traits: &[Increasing, Explosive],
    value: |x, _| pxfm::f_sinh(x),
    range: |x, _| rising(x, pxfm::f_sinh, ORIGIN),
    precise: |x, _| x.exp().map(|grown| (&grown - grown.powi(-1)) / x.number(2)),
    partials: |g, x, _, _| only(g.call(&COSH, x)),
    preimage: |y, _, _| ASINH.of(y),
    lowering: Lowering::Vector(Routine::Sinh),
    ..Function::UNARY
};

pub static COSH: Function = Function {
    name: "cosh",
    traits: &[NeverNegative, Explosive, Convex, Exponential],
    value: |x, _| pxfm::f_cosh(x),
    range: |x, _| rising(Interval::new(x.distance_from_zero(), x.magnitude()), pxfm::f_cosh, (0.0, 1.0)),
    precise: |x, _| x.exp().map(|grown| (&grown + grown.powi(-1)) / x.number(2)),
    partials: |g, x, _, _| only(g.call(&SINH, x)),
    preimage: |y, x, _| with_magnitude(x, ACOSH.of(y)),
    lowering: Lowering::Vector(Routine::Cosh),
    ..Function::UNARY
};

/// Past this, `ln(cosh(x))` is `|x| - ln(2)` to within 1e-34.
const STRAIGHT: f64 = 40.0;

/// Encloses `ln(cosh(x))` for an `x` that is not negative.
fn ln_cosh(x: f64) -> Interval {
    let two = Interval::point(2.0);
    let at = Interval::point(x.min(f64::MAX));
    match x {
        ..STRAIGHT => LOG1P.of(two * SINH.of(at / two).powi(2)),
        _ => at - LN.of(two) + Interval::new(0.0, if x.is_finite() { 1e-34 } else { x }),
    }
}

/// `ln(cosh(x))`, which is ordinary long after `cosh` has overflowed.
pub static LN_COSH: Function = Function {
    name: "lncosh",
    traits: &[NeverNegative, Convex],
    value: |x, _| match x.abs() {
        ..STRAIGHT => pxfm::f_log1p(2.0 * pxfm::f_sinh(0.5 * x).powi(2)),
        size => size - std::f64::consts::LN_2,
    },
    range: |x, _| Interval::new(ln_cosh(x.distance_from_zero()).lo, ln_cosh(x.magnitude()).hi),
    precise: |x, _| COSH.precisely(x, x).ln(),
    partials: |g, x, _, _| only(g.call(&TANH, x)),
    preimage: |y, x, _| with_magnitude(x, y + Interval::new(0.0, 0.7)),
    lowering: Lowering::Vector(Routine::LnCosh),
    ..Function::UNARY
};

pub static TANH: Function = Function {
    name: "tanh",
    traits: &[Increasing],
    value: |x, _| pxfm::f_tanh(x),
    range: |x, _| rising(x, pxfm::f_tanh, ORIGIN).meet(Interval::UNIT),
    precise: |x, _| Some(x.number(1) - x.number(2) / ((x + x).exp()? + x.number(1))),
    // 1 - tanh^2 cancels in the tails and 1/cosh^2 overflows there; a product of logistic functions does neither.
    partials: |g, x, _, _| {
        let [up, down] = [2.0, -2.0].map(|slope| {
            let scaled = g.scale(Constant::exact(slope), x);
            g.call(&LOGISTIC, scaled)
        });
        let product = g.mul(up, down);
        only(g.scale(Constant::exact(4.0), product))
    },
    preimage: |y, _, _| ATANH.of(y),
    lowering: Lowering::Vector(Routine::Tanh),
    ..Function::UNARY
};

static ASINH: Function = Function {
    name: "asinh",
    traits: &[Increasing],
    value: |x, _| pxfm::f_asinh(x),
    range: |x, _| rising(x, pxfm::f_asinh, ORIGIN),
    precise: |x, _| odd(x, |x| (x + (x.powi(2) + x.number(1)).sqrt()?).ln()),
    partials: |g, x, _, _| {
        let one = g.number(1.0);
        let length = g.call2(&HYPOT, x, one);
        only(g.powi(length, -1))
    },
    preimage: |y, _, _| SINH.of(y),
    lowering: Lowering::Vector(Routine::Asinh),
    ..Function::UNARY
};

static ACOSH: Function = Function {
    name: "acosh",
    traits: &[Partial, NeverNegative, Increasing, Steep, Concave],
    value: |x, _| if x >= 1.0 { pxfm::f_acosh(x) } else { f64::NAN },
    range: |x, _| rising(within_closed(x, 1.0, INFINITY), pxfm::f_acosh, (1.0, 0.0)),
    precise: |x, _| (x + (x - x.number(1)).sqrt()? * (x + x.number(1)).sqrt()?).ln(),
    partials: |g, x, _, _| {
        // Each root is taken by itself, since `x^2 - 1` overflows long before the slope underflows.
        let [below, above] = [-1.0, 1.0].map(|shift| {
            let shifted = g.shift(x, shift);
            inverse_root(g, shifted)
        });
        only(g.mul(below, above))
    },
    preimage: |y, _, _| COSH.of(y),
    lowering: Lowering::Vector(Routine::Acosh),
    ..Function::UNARY
};

static ATANH: Function = Function {
    name: "atanh",
    traits: &[Partial, Increasing],
    value: |x, _| if x.abs() < 1.0 { pxfm::f_atanh(x) } else { f64::NAN },
    range: |x, _| rising(within_open(x, -1.0, 1.0), pxfm::f_atanh, ORIGIN),
    precise: |x, _| Some(((x.number(1) + x).ln()? - (x.number(1) - x).ln()?) / x.number(2)),
    partials: |g, x, _, _| {
        let rest = one_minus_square(g, x);
        only(g.powi(rest, -1))
    },
    preimage: |y, _, _| TANH.of(y),
    lowering: Lowering::Vector(Routine::Atanh),
    ..Function::UNARY
};
