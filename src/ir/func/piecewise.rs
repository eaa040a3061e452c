//! Functions with kinks or jumps, and comparisons, whose result is 1 or 0.

use super::Trait::*;
use super::enclose::{odd, with_magnitude};
use super::{Algebra, Func, Function, Instruction, Lowering, Partials, Routine, only};
use crate::interval::precise::Real;
use crate::interval::{Decoration, Interval};
use crate::ir::Id;

pub static NAMED: &[Func] = &[&ABS, &SIGN, &FLOOR, &CEIL, &ROUND, &MOD, &MIN, &MAX];

pub static ABS: Function = Function {
    name: "abs",
    traits: &[Piecewise, NeverNegative, Convex],
    value: |x, _| x.abs(),
    range: |x, _| x.abs(),
    precise: |x, _| Some(x.abs()),
    partials: |g, x, _, _| only(g.call(&SIGN, x)),
    preimage: |y, x, _| with_magnitude(x, y),
    lowering: Lowering::Instruction(Instruction::Abs),
    ..Function::UNARY
};

/// The range of a staircase that never falls.
fn stairs(x: Interval, f: fn(f64) -> f64) -> Interval {
    let range = Interval::new(f(x.lo), f(x.hi));
    match () {
        _ if !range.is_point() => range.at_most(Decoration::Defined),
        _ if f(x.lo.next_down()) != f(x.hi.next_up()) => range.at_most(Decoration::Continuous),
        _ => range,
    }
}

fn sign(x: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x.signum() }
}

pub static SIGN: Function = Function {
    name: "sign",
    traits: &[Piecewise, Increasing, Discontinuous, Whole],
    value: |x, _| sign(x),
    range: |x, _| stairs(x, sign),
    precise: |x, _| Some(x.number(x.sign()? as i64)),
    lowering: Lowering::Vector(Routine::Sign),
    ..Function::UNARY
};

pub static FLOOR: Function = Function {
    name: "floor",
    traits: &[Piecewise, Increasing, Discontinuous, Whole],
    value: |x, _| x.floor(),
    range: |x, _| stairs(x, f64::floor),
    precise: |x, _| x.floor(),
    preimage: |y, _, _| Interval::new(y.lo.ceil(), y.hi.floor()) + Interval::new(0.0, 1.0),
    lowering: Lowering::Instruction(Instruction::Floor),
    ..Function::UNARY
};

pub static CEIL: Function = Function {
    name: "ceil",
    traits: &[Piecewise, Increasing, Discontinuous, Whole],
    value: |x, _| x.ceil(),
    range: |x, _| stairs(x, f64::ceil),
    precise: |x, _| Some(-(-x).floor()?),
    preimage: |y, _, _| Interval::new(y.lo.ceil(), y.hi.floor()) - Interval::new(0.0, 1.0),
    lowering: Lowering::Instruction(Instruction::Ceil),
    ..Function::UNARY
};

pub static ROUND: Function = Function {
    name: "round",
    traits: &[Piecewise, Increasing, Discontinuous, Whole],
    value: |x, _| x.round(),
    range: |x, _| stairs(x, f64::round),
    precise: |x, _| odd(x, |x| (x + x.number(1) / x.number(2)).floor()),
    preimage: |y, _, _| Interval::new(y.lo.ceil(), y.hi.floor()) + Interval::new(-0.5, 0.5),
    lowering: Lowering::Vector(Routine::Round),
    ..Function::UNARY
};

pub static MOD: Function = Function {
    name: "mod",
    arity: 2,
    traits: &[Piecewise, Partial, Discontinuous],
    value: |a, b| match a % b {
        rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest + 0.0,
    },
    range: |a, b| (a - b * FLOOR.of(a / b)).meet(b.hull(Interval::ZERO)),
    precise: |a, b| Some(a - b * (a / b).floor()?),
    partials: |g, a, b, _| {
        let ratio = g.div(a, b);
        let times = g.call(&FLOOR, ratio);
        [Some(g.number(1.0)), Some(g.neg(times))]
    },
    ..Function::UNARY
};

fn least(a: Interval, b: Interval) -> Interval {
    let range = Interval::new(a.lo.min(b.lo), a.hi.min(b.hi));
    if a.meet(b).is_empty() { range } else { range.at_most(Decoration::Continuous) }
}

fn least_preimage(y: Interval, _: Interval, b: Interval) -> Interval {
    if b.lo > y.hi { y } else { Interval::new(y.lo, f64::INFINITY) }
}

/// The whole derivative goes to the first argument if `low <= high`, and otherwise to the second.
fn winner(g: &mut dyn Algebra, low: Id, high: Id) -> Partials {
    let first = g.call2(&LESS_EQUAL, low, high);
    [Some(first), Some(g.one_minus(first))]
}

pub static MIN: Function = Function {
    name: "min",
    arity: 2,
    traits: &[Piecewise, Symmetric, Extreme],
    value: f64::min,
    range: least,
    precise: |a, b| Some(-(-a).max(&-b)?),
    partials: |g, a, b, _| winner(g, a, b),
    preimage: least_preimage,
    lowering: Lowering::Instruction(Instruction::Min),
};

pub static MAX: Function = Function {
    name: "max",
    arity: 2,
    traits: &[Piecewise, Symmetric, Extreme],
    value: f64::max,
    range: |a, b| -least(-a, -b),
    precise: Real::max,
    partials: |g, a, b, _| winner(g, b, a),
    preimage: |y, a, b| -least_preimage(-y, -a, -b),
    lowering: Lowering::Instruction(Instruction::Max),
};

fn truth(a: Interval, b: Interval, always: bool, never: bool) -> Interval {
    let range = Interval::new(f64::from(always), f64::from(!never));
    match () {
        _ if !range.is_point() => range.at_most(Decoration::Defined),
        _ if a.meet(b).is_empty() => range,
        // The answer holds all over the box, but may change just outside it.
        _ => range.at_most(Decoration::Continuous),
    }
}

pub static LESS: Function = Function {
    name: "<",
    arity: 2,
    traits: &[Piecewise, NeverNegative, Discontinuous, Whole, Comparison],
    value: |a, b| f64::from(a < b),
    range: |a, b| truth(a, b, a.hi < b.lo, a.lo >= b.hi),
    precise: |a, b| Some(a.number(a.compare(b)?.is_lt().into())),
    lowering: Lowering::Instruction(Instruction::Less),
    ..Function::UNARY
};

pub static LESS_EQUAL: Function = Function {
    name: "<=",
    arity: 2,
    traits: &[Piecewise, NeverNegative, Discontinuous, Whole, Comparison],
    value: |a, b| f64::from(a <= b),
    range: |a, b| truth(a, b, a.hi <= b.lo, a.lo > b.hi),
    precise: |a, b| Some(a.number(a.compare(b)?.is_le().into())),
    lowering: Lowering::Instruction(Instruction::LessEqual),
    ..Function::UNARY
};

pub static EQUAL: Function = Function {
    name: "==",
    arity: 2,
    traits: &[Piecewise, NeverNegative, Symmetric, Discontinuous, Whole, Comparison],
    value: |a, b| f64::from(a == b),
    range: |a, b| truth(a, b, a.lo == b.hi && a.hi == b.lo, a.meet(b).is_empty()),
    precise: |a, b| Some(a.number(a.compare(b)?.is_eq().into())),
    preimage: |y, a, b| if y.lo > 0.0 { b } else { a },
    lowering: Lowering::Instruction(Instruction::Equal),
    ..Function::UNARY
};
