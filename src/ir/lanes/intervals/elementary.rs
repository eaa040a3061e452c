//! The ranges of the commonest functions over eight intervals.
//!
//! The error bounds are multiples of the unit roundoff `u = 2^-53`, for fused multiply-adds. Each adds up the roundings
//! of its routine in `polynomials`, the error of the fit, and one more `u` for widening the result. The tests check
//! the fits and the split constants in many-digit arithmetic, and the whole on random and on awkward arguments.

use super::arithmetic::{Intervals, lanes, put};
use super::marks::LaneSet;
use super::pack::Pack;
use crate::interval::{Decoration, Interval};
use crate::ir::func::{Func, Instruction, Lowering, Routine};
use crate::ir::lanes::elementary::{Vectors, log1p};
use crate::ir::lanes::polynomials::{self, SINE_USUAL};
use fearless_simd::{f64x8, prelude::*};
use std::f64::consts::FRAC_1_PI;

pub const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;
/// The reduced argument `r` is off by `u/4`. In `exp(r) - 1` the terms past `r`, at most 0.07, are off by `4u` of
/// themselves, their sum with `r` by `u/4`, and the fit by `u/4`; that is `1.1u` of `exp(r) >= 0.707`. The last sum
/// adds `u`, which makes `2.4u`.
pub const EXP_ERROR: f64 = 4.0 * UNIT_ROUNDOFF;
/// Three roundings of the reduced argument `r` give `3u r/tan(r)`. The terms past `r` are off by `5u` of themselves,
/// which is `5u (r/sin(r) - 1)`. Together those are at most `3u`; the fit and the last sum add `u` each.
pub const SINE_ERROR: f64 = 7.0 * UNIT_ROUNDOFF;
/// Per unit of the angle, what the three parts of pi leave out and what the last of them hides, each below 1e-35.
pub const REDUCTION_ERROR: f64 = 1e-34;
/// The quotient `s` is off by `2u`, and `2 atanh(s)` so by `2.1u`. The terms past `2s` are a hundredth of it, and with
/// the fit add `u/2`. Three sums add `u` each, since none is larger than the result.
pub const LN_ERROR: f64 = 7.0 * UNIT_ROUNDOFF;
/// On `[0, 1]`. The logarithm of the rounded `1 + x` is up to twice the result, which makes `14u`. The term that restores
/// the rounding is at most `x`, and adds `3u` with its own rounding and its neglected square. The last sum adds `u`.
pub const LOG1P_ERROR: f64 = 20.0 * UNIT_ROUNDOFF;
/// Within this, `exp` and its error are normal doubles.
const EXP_NORMAL: f64 = 650.0;

/// Ranges, and the lanes that must be left to the interpreter.
pub type Attempt<S> = (Intervals<S>, LaneSet);

/// An upper bound on what `y` stands for.
#[inline(always)]
fn widened<S: Simd>(y: f64x8<S>, relative_error: f64) -> f64x8<S> {
    y.abs().mul_add(relative_error, y)
}

#[inline(always)]
fn exp<S: Simd>(x: Intervals<S>) -> Attempt<S> {
    let vectors = &mut Vectors(x.hi.simd);
    let lo = x.lo();
    let hi = x.hi;
    let least = polynomials::scaled_exp(vectors, lo.max(-EXP_NORMAL), 0);
    let most = polynomials::scaled_exp(vectors, hi.min(EXP_NORMAL), 0);
    let minus_lo = widened(-least, EXP_ERROR);
    let most = widened(most, EXP_ERROR);
    // It is exactly 1 at 0.
    let minus_lo = lo.simd_ge(0.0).select(minus_lo.min(-1.0), put(lo.simd_lt(-EXP_NORMAL), 0.0, minus_lo));
    let most = hi.simd_le(0.0).select(most.min(1.0), put(hi.simd_gt(EXP_NORMAL), f64::INFINITY, most));
    (Intervals { minus_lo, hi: most, ..x }, lanes(lo.simd_gt(EXP_NORMAL) | hi.simd_lt(-EXP_NORMAL)))
}

#[inline(always)]
fn ln<S: Simd>(x: Intervals<S>) -> Attempt<S> {
    let vectors = &mut Vectors(x.hi.simd);
    let lo = x.lo();
    let hi = x.hi;
    let minus_lo = -polynomials::ln(vectors, lo);
    let most = polynomials::ln(vectors, hi);
    let range = Intervals { minus_lo: widened(minus_lo, LN_ERROR), hi: widened(most, LN_ERROR), ..x };
    (range, lanes(lo.simd_lt(f64::MIN_POSITIVE) | hi.simd_gt(f64::MAX)))
}

#[inline(always)]
fn logistic<S: Simd>(x: Intervals<S>) -> Attempt<S> {
    let one = Pack::splat(Interval::ONE).load(x.hi.simd);
    let (odds_against, left) = exp(-x);
    (one / (one + odds_against), left)
}

/// It rises with both arguments, so each end of the result comes from the same ends of theirs.
#[inline(always)]
fn log_add_exp<S: Simd>(a: Intervals<S>, b: Intervals<S>) -> Attempt<S> {
    let simd = a.hi.simd;
    let top = Intervals { minus_lo: a.minus_lo.min(b.minus_lo), hi: a.hi.max(b.hi), marks: a.marks | b.marks };
    let rest = Intervals { minus_lo: a.minus_lo.max(b.minus_lo), hi: a.hi.min(b.hi), ..top };
    let (ratio, left) = exp(rest + Intervals { minus_lo: -top.minus_lo, hi: -top.hi, ..top });
    let minus_lo = widened(-log1p(simd, ratio.lo()).0, LOG1P_ERROR);
    let hi = widened(log1p(simd, ratio.hi).0, LOG1P_ERROR);
    let is_unbounded = rest.minus_lo.max(top.hi).simd_gt(f64::MAX);
    (top + Intervals { minus_lo, hi, ..top }, left | lanes(is_unbounded))
}

/// Upper bounds on minus and plus `sin(x + phase pi)`.
#[inline(always)]
fn sine_bounds<S: Simd>(x: f64x8<S>, phase: f64) -> (f64x8<S>, f64x8<S>) {
    let is_zero = x.simd_eq(0.0);
    let y = put(is_zero, 2.0 * phase, polynomials::sine(&mut Vectors(x.simd), x, phase));
    let absolute_error = x.abs().max(f64::MIN_POSITIVE / REDUCTION_ERROR * 2.0) * REDUCTION_ERROR;
    let error = put(is_zero, 0.0, y.abs().mul_add(SINE_ERROR, absolute_error));
    (error - y, error + y)
}

/// The range of `sin(x + phase pi)`, for a phase of 0 or 1/2.
#[inline(always)]
fn sine<S: Simd>(x: Intervals<S>, phase: f64) -> Attempt<S> {
    let at_lo = sine_bounds(x.lo(), phase);
    let at_hi = sine_bounds(x.hi, phase);
    // It is `(-1)^k` at `(k + peak) pi`. The constant, the product and the two sums each round once, which eight times
    // epsilon covers.
    let peak = 0.5 - phase;
    let slack = 8.0 * f64::EPSILON;
    let lo = x.lo() * FRAC_1_PI;
    let hi = x.hi * FRAC_1_PI;
    let first = (lo - peak - (lo.abs() + peak) * slack).ceil();
    let last = (hi - peak + (hi.abs() + peak) * slack).floor();
    let has_both = first.simd_lt(last);
    let has_one = first.simd_eq(last);
    let is_crest = (first * 0.5).floor().simd_eq(first * 0.5);
    let minus_lo = put(has_both | (has_one & !is_crest), 1.0, at_lo.0.max(at_hi.0).min(1.0));
    let hi = put(has_both | (has_one & is_crest), 1.0, at_lo.1.max(at_hi.1).min(1.0));
    (Intervals { minus_lo, hi, ..x }, lanes(x.minus_lo.max(x.hi).simd_gt(SINE_USUAL)))
}

#[inline(always)]
fn signs<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    put(x.simd_gt(0.0), 1.0, put(x.simd_lt(0.0), -1.0, x))
}

#[inline(always)]
fn sign<S: Simd>(x: Intervals<S>) -> Intervals<S> {
    let range = Intervals { minus_lo: signs(x.minus_lo), hi: signs(x.hi), ..x };
    range.at_most(Decoration::Continuous, x.holds_zero()).at_most(Decoration::Defined, range.lo().simd_lt(range.hi))
}

#[inline(always)]
fn greatest<S: Simd>(a: Intervals<S>, b: Intervals<S>) -> Intervals<S> {
    let range = Intervals { minus_lo: a.minus_lo.min(b.minus_lo), hi: a.hi.max(b.hi), marks: a.marks | b.marks };
    range.at_most(Decoration::Continuous, range.lo().simd_le(a.hi.min(b.hi)))
}

#[inline(always)]
pub fn call<S: Simd>(function: Func, a: Intervals<S>, b: Intervals<S>) -> Attempt<S> {
    match function.lowering {
        Lowering::Instruction(Instruction::Sqrt) => (a.sqrt(), 0),
        Lowering::Instruction(Instruction::Abs) => (a.abs(), 0),
        Lowering::Instruction(Instruction::Max) => (greatest(a, b), 0),
        Lowering::Instruction(Instruction::Min) => (-greatest(-a, -b), 0),
        Lowering::Vector(Routine::Exp) => exp(a),
        Lowering::Vector(Routine::Ln) => ln(a),
        Lowering::Vector(Routine::Logistic) => logistic(a),
        Lowering::Vector(Routine::LogAddExp) => log_add_exp(a, b),
        Lowering::Vector(Routine::Sin) => sine(a, 0.0),
        Lowering::Vector(Routine::Cos) => sine(a, 0.5),
        Lowering::Vector(Routine::Sign) => (sign(a), 0),
        _ => (a, LaneSet::MAX),
    }
}
