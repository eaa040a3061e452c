//! Elementary functions at the machine's full vector width, good to a few units in the last place.
//!
//! The polynomials are Chebyshev fits. Arguments outside a polynomial's range go to the scalar function.

use super::simd::VECTOR;
use crate::ir::func::{Func, Lowering, Routine};
use fearless_simd::{Level, dispatch, f64x8, prelude::*, u64x8};
use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E};

/// Adding this rounds to a whole number and leaves it in the lowest bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// `exp` is a normal double from minus the first of these to the second, and overflows before the third.
const EXP_NORMAL: f64 = 708.0;
const EXP_FINITE: f64 = 709.0;
const EXP_INFINITE: f64 = 710.0;
/// Below minus this, `exp` rounds to zero.
const EXP_ZERO: f64 = 746.0;
/// Up to here the multiple of pi that is taken away is below 2^21, so that the reduction keeps its digits.
const LARGEST_ANGLE: f64 = 6e6;
/// Between this and its reciprocal, a sum of two squares has lost nothing to underflow or overflow.
const LEAST_SQUARE: f64 = 1e-290;
/// Split so that the leading parts times a small whole number are exact (Cody and Waite, 1980).
const LN_2: [f64; 2] = [0.6931471803691238, 1.9082149292705877e-10];
const PI: [f64; 3] = [3.1415926534682512, 1.215420100718692e-10, 5.825464112186712e-20];

/// `(exp(r) - 1 - r)/r^2` for `|r| <= ln(2)/2`.
const EXP: [f64; 10] = [
    0.5000000000000001,
    0.16666666666666669,
    0.04166666666662413,
    0.008333333333330062,
    0.0013888888917213717,
    0.00019841269863053618,
    2.4801521295954376e-05,
    2.7557268459997064e-06,
    2.7620088445409746e-07,
    2.510038549551032e-08,
];
/// `(sin(r) - r)/r^3` in `r^2`, for `|r| <= pi/2`.
const SIN: [f64; 8] = [
    -0.16666666666666666,
    0.008333333333333316,
    -0.00019841269841254955,
    2.755731921915843e-06,
    -2.5052107616384595e-08,
    1.6058977272815506e-10,
    -7.643969031052769e-13,
    2.731428986122616e-15,
];
/// `(2 atanh(s) - 2s)/s^3` in `s^2`, for `|s| <= 0.1716`.
const ATANH: [f64; 7] = [
    0.666666666666667,
    0.3999999999989931,
    0.2857142862606338,
    0.22222211120449298,
    0.1818289017031397,
    0.15331686868638428,
    0.14616878919029822,
];

/// The even and the odd terms are summed apart, which halves the time that each step waits for the last.
#[inline(always)]
fn polynomial<S: Simd, const TERMS: usize>(simd: S, x: f64x8<S>, coefficients: [f64; TERMS]) -> f64x8<S> {
    let (square, mut sums) = (x * x, [x; 2]);
    for k in (0..TERMS).rev() {
        let coefficient = f64x8::splat(simd, coefficients[k]);
        sums[k % 2] = if k + 2 < TERMS { square.mul_add(sums[k % 2], coefficient) } else { coefficient };
    }
    x.mul_add(sums[1], sums[0])
}

#[inline(always)]
fn exp<S: Simd>(simd: S, x: f64x8<S>) -> Option<f64x8<S>> {
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let k = shifted - ROUNDER;
    let r = k.mul_add(-LN_2[1], k.mul_add(-LN_2[0], x));
    let tail = polynomial(simd, r, EXP);
    let scale: f64x8<S> = ((shifted.bitcast::<u64x8<S>>() + 1023) << 52).bitcast();
    let result = (r * r).mul_add(tail, r).mul_add(scale, scale);
    if x.abs().simd_lt(EXP_NORMAL).all_true() {
        return Some(result);
    }
    // A subnormal result is made 2^64 times too large and scaled down. That is slow, so other lanes scale a zero.
    let is_subnormal = x.simd_le(-EXP_NORMAL) & x.simd_gt(-EXP_ZERO);
    let raised: f64x8<S> = ((shifted.bitcast::<u64x8<S>>() + (1023 + 64)) << 52).bitcast();
    let raised = is_subnormal.select(raised, f64x8::splat(simd, 0.0));
    let small = is_subnormal.select((r * r).mul_add(tail, r).mul_add(raised, raised), raised) * 2f64.powi(-64);
    let result = x.simd_le(-EXP_NORMAL).select(small, result);
    let result = x.simd_gt(EXP_FINITE).select(f64x8::splat(simd, f64::INFINITY), result);
    (!(x.simd_gt(EXP_FINITE) & x.simd_lt(EXP_INFINITE)).any_true()).then_some(result)
}

/// `sin(x + phase pi)` for a phase of 0 or 1/2.
#[inline(always)]
fn sine<S: Simd>(simd: S, x: f64x8<S>, phase: f64) -> Option<f64x8<S>> {
    let shifted = if phase == 0.0 { x.mul_add(FRAC_1_PI, ROUNDER) } else { x.mul_add(FRAC_1_PI, phase) + ROUNDER };
    let k = if phase == 0.0 { shifted - ROUNDER } else { shifted - ROUNDER - phase };
    let r = k.mul_add(-PI[2], k.mul_add(-PI[1], k.mul_add(-PI[0], x)));
    let r: f64x8<S> = (r.bitcast::<u64x8<S>>() ^ (shifted.bitcast::<u64x8<S>>() << 63)).bitcast();
    let square = r * r;
    let tail = polynomial(simd, square, SIN);
    (!x.abs().simd_gt(LARGEST_ANGLE).any_true()).then_some((r * square).mul_add(tail, r))
}

#[inline(always)]
fn ln<S: Simd>(simd: S, x: f64x8<S>) -> Option<f64x8<S>> {
    // Counting from sqrt(1/2) puts the significand m within [sqrt(1/2), sqrt(2)).
    let bits = x.bitcast::<u64x8<S>>() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = ((bits >> 52) | ROUNDER.to_bits()).bitcast::<f64x8<S>>() - (ROUNDER + 1023.0);
    let m: f64x8<S> = ((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()).bitcast();
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let tail = polynomial(simd, square, ATANH);
    let result = exponent.mul_add(LN_2[0], (s * square).mul_add(tail, exponent.mul_add(LN_2[1], s + s)));
    let unusual = (x.simd_ge(0.0) & x.simd_lt(f64::MIN_POSITIVE)) | x.simd_gt(f64::MAX);
    (!unusual.any_true()).then_some(x.simd_gt(0.0).select(result, f64x8::splat(simd, f64::NAN)))
}

#[inline(always)]
fn vector<S: Simd>(simd: S, routine: Routine, a: f64x8<S>, b: f64x8<S>) -> Option<f64x8<S>> {
    let one = f64x8::splat(simd, 1.0);
    match routine {
        Routine::Exp => exp(simd, a),
        Routine::Ln => ln(simd, a),
        Routine::XLnX => Some(a * ln(simd, a)?),
        Routine::Sin => sine(simd, a, 0.0),
        Routine::Cos => sine(simd, a, 0.5),
        Routine::Pow => exp(simd, b * ln(simd, a)?),
        Routine::Logistic => {
            let small = exp(simd, -a.abs())?;
            Some(a.simd_lt(0.0).select(small, one) / (small + 1.0))
        }
        Routine::LogAddExp => {
            // The last term restores what `1 + small` rounds away.
            let small = exp(simd, -(a - b).abs())?;
            let sum = small + 1.0;
            Some(a.simd_lt(b).select(b, a) + (ln(simd, sum)? + (small - (sum - 1.0)) / sum))
        }
        Routine::Hypot => {
            let square = a.mul_add(a, b * b);
            (square.simd_gt(LEAST_SQUARE) & square.simd_lt(1.0 / LEAST_SQUARE)).all_true().then_some(square.sqrt())
        }
    }
}

#[inline(never)]
fn scalar(function: Func, first: &mut [f64], second: Option<&[f64]>) {
    for (lane, a) in first.iter_mut().enumerate() {
        *a = function.at(*a, second.map_or(*a, |second| second[lane]));
    }
}

#[inline(always)]
fn each_vector<S: Simd>(simd: S, function: Func, routine: Routine, first: &mut [f64], second: Option<&[f64]>) {
    let (chunks, mut at) = (first.as_chunks_mut::<VECTOR>().0, 0);
    let other = |at: usize| second.map(|second| &second[at * VECTOR..][..VECTOR]);
    while at < chunks.len() {
        // With no call in it, this loop keeps the coefficients in registers.
        while let Some(chunk) = chunks.get_mut(at) {
            let a = f64x8::load_array_ref(simd, chunk);
            let b = if let Some(other) = other(at) { f64x8::from_slice(simd, other) } else { a };
            let Some(result) = vector(simd, routine, a, b) else { break };
            result.store_array(chunk);
            at += 1;
        }
        if let Some(chunk) = chunks.get_mut(at) {
            scalar(function, chunk, other(at));
            at += 1;
        }
    }
}

/// Replaces each of `first`, whose length is a multiple of [`VECTOR`], by the function of it and its partner in `second`.
pub fn apply(level: Level, function: Func, first: &mut [f64], second: Option<&[f64]>) {
    // One loop for each routine, so that the choice is made outside it.
    macro_rules! specialise {
        ($($routine:ident $second:expr),*) => {
            match function.lowering {
                $(Lowering::Vector(Routine::$routine) => {
                    dispatch!(level, simd => each_vector(simd, function, Routine::$routine, first, $second))
                })*
                _ => scalar(function, first, second),
            }
        };
    }
    specialise!(Exp None, Ln None, XLnX None, Sin None, Cos None, Logistic None, Pow second, LogAddExp second, Hypot second);
}
