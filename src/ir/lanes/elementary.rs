//! Elementary functions of one vector, good to a few units in the last place.

use super::polynomials::{self, EXP_UNDERFLOW, EXP_USUAL, Lanes, SINE_USUAL};
use fearless_simd::{f64x8, mask64x8, prelude::*, u64x8};
use std::f64::consts::FRAC_PI_2;

/// `exp` is finite up to the first of these, and overflows before the second.
const EXP_FINITE: f64 = 709.0;
const EXP_INFINITE: f64 = 710.0;
/// Between this and its reciprocal, a sum of two squares has lost nothing to underflow or overflow.
const LEAST_SQUARE: f64 = 1e-290;
/// A logarithm this near to a whole number may be one, and so must not be off by a rounding.
const NEARLY_WHOLE: f64 = 1e-12;
/// `(atan(x) - x)/x^3` in `x^2`, for `|x| <= 1`.
const ATAN: [f64; 20] = [
    -0.3333333333333333,
    0.1999999999999753,
    -0.14285714285384132,
    0.11111111093490827,
    -0.09090908590891934,
    0.07692298971033217,
    -0.06666564699289104,
    0.05881506877793656,
    -0.052579733342841106,
    0.04737749579527779,
    -0.04260356632601652,
    0.03749486812535247,
    -0.031277189066996385,
    0.023696731580048622,
    -0.015535152475414177,
    0.008368931178450162,
    -0.0034958859739163094,
    0.0010496035084968515,
    -0.00019996189377901382,
    1.806195461861215e-05,
];

/// Vectors that are computed here and now.
pub struct Vectors<S>(pub S);

#[inline(always)]
fn bits<S: Simd>(x: f64x8<S>) -> u64x8<S> {
    x.bitcast()
}

impl<S: Simd> Lanes for Vectors<S> {
    type Vector = f64x8<S>;

    #[inline(always)]
    fn bits(&mut self, bits: u64) -> f64x8<S> {
        f64x8::splat(self.0, f64::from_bits(bits))
    }

    #[inline(always)]
    fn add(&mut self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        a + b
    }

    #[inline(always)]
    fn sub(&mut self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        a - b
    }

    #[inline(always)]
    fn mul(&mut self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        a * b
    }

    #[inline(always)]
    fn div(&mut self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        a / b
    }

    #[inline(always)]
    fn mul_add(&mut self, a: f64x8<S>, b: f64x8<S>, c: f64x8<S>) -> f64x8<S> {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn xor(&mut self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        (bits(a) ^ bits(b)).bitcast()
    }

    #[inline(always)]
    fn and(&mut self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        (bits(a) & bits(b)).bitcast()
    }

    #[inline(always)]
    fn add_bits(&mut self, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        (bits(a) + bits(b)).bitcast()
    }

    #[inline(always)]
    fn shift_left(&mut self, a: f64x8<S>, by: u8) -> f64x8<S> {
        (bits(a) << u32::from(by)).bitcast()
    }

    #[inline(always)]
    fn shift_right(&mut self, a: f64x8<S>, by: u8) -> f64x8<S> {
        (bits(a) >> u32::from(by)).bitcast()
    }
}

/// Results, and the lanes that must be left to the scalar function.
pub type Attempt<S> = (f64x8<S>, mask64x8<S>);

#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let is_usual = x.abs().simd_lt(EXP_USUAL);
    if is_usual.all_true() {
        return (polynomials::scaled_exp(&mut Vectors(simd), x, 0), !is_usual);
    }
    // A subnormal result is made 2^64 times too large and scaled down. That is slow, so other lanes scale a one.
    let zero = f64x8::splat(simd, 0.0);
    let is_small = x.simd_le(-EXP_USUAL);
    let is_subnormal = is_small & x.simd_gt(EXP_UNDERFLOW);
    let mut result = is_small.select(zero, polynomials::scaled_exp(&mut Vectors(simd), is_small.select(zero, x), 0));
    if is_subnormal.any_true() {
        let raised = polynomials::scaled_exp(&mut Vectors(simd), is_subnormal.select(x, zero), 64);
        result = is_subnormal.select(raised * 2f64.powi(-64), result);
    }
    let is_large = x.simd_gt(EXP_FINITE);
    (is_large.select(f64x8::splat(simd, f64::INFINITY), result), is_large & x.simd_lt(EXP_INFINITE))
}

#[inline(always)]
pub fn sine<S: Simd>(simd: S, x: f64x8<S>, phase: f64) -> Attempt<S> {
    (polynomials::sine(&mut Vectors(simd), x, phase), x.abs().simd_gt(SINE_USUAL))
}

#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let result = x.simd_gt(0.0).select(polynomials::ln(&mut Vectors(simd), x), f64x8::splat(simd, f64::NAN));
    (result, (x.simd_ge(0.0) & x.simd_lt(f64::MIN_POSITIVE)) | x.simd_gt(f64::MAX))
}

/// A result that is good in all lanes.
#[inline(always)]
pub fn complete<S: Simd>(result: f64x8<S>) -> Attempt<S> {
    (result, mask64x8::splat(result.simd, false))
}

/// The coefficients begin with the constant term.
#[inline(always)]
pub fn polynomial<S: Simd, const TERMS: usize>(x: f64x8<S>, coefficients: [f64; TERMS]) -> f64x8<S> {
    polynomials::polynomial(&mut Vectors(x.simd), x, x * x, coefficients)
}

#[inline(always)]
pub fn expm1<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let usual = x.simd_lt(-EXP_USUAL).select(f64x8::splat(simd, -EXP_USUAL), x);
    let [growth, scale] = polynomials::exp_in_parts(&mut Vectors(simd), usual, 0);
    (growth.mul_add(scale, scale - 1.0), x.simd_gt(EXP_USUAL))
}

/// The second term restores what `1 + x` rounds away.
#[inline(always)]
pub fn log1p<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let sum = x + 1.0;
    let (logarithm, left) = ln(simd, sum);
    (logarithm + (x - (sum - 1.0)) / sum, left)
}

/// The logarithm to the base whose natural logarithm is `1/factor`.
#[inline(always)]
pub fn scaled_ln<S: Simd>(simd: S, x: f64x8<S>, factor: f64) -> Attempt<S> {
    let (logarithm, left) = ln(simd, x);
    let result = logarithm * factor;
    (result, left | (result - (result + 0.5).floor()).abs().simd_lt(NEARLY_WHOLE))
}

#[inline(always)]
pub fn power<S: Simd>(simd: S, base: f64x8<S>, exponent: f64x8<S>) -> Attempt<S> {
    let (logarithm, left) = ln(simd, base);
    let (power, also_left) = exp(simd, exponent * logarithm);
    (power, left | also_left)
}

#[inline(always)]
pub fn logistic<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let (small, left) = exp(simd, -x.abs());
    (x.simd_lt(0.0).select(small, f64x8::splat(simd, 1.0)) / (small + 1.0), left)
}

#[inline(always)]
pub fn log_add_exp<S: Simd>(simd: S, a: f64x8<S>, b: f64x8<S>) -> Attempt<S> {
    let (small, left) = exp(simd, -(a - b).abs());
    (a.simd_lt(b).select(b, a) + log1p(simd, small).0, left)
}

#[inline(always)]
pub fn hypot<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> Attempt<S> {
    let square = a.mul_add(a, b * b);
    (square.sqrt(), !(square.simd_gt(LEAST_SQUARE) & square.simd_lt(1.0 / LEAST_SQUARE)))
}

#[inline(always)]
pub fn sinh<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let (growth, left) = expm1(simd, x.abs());
    (((growth + growth / (growth + 1.0)) * 0.5).copysign(x), left)
}

#[inline(always)]
pub fn cosh<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let grown = polynomials::scaled_exp(&mut Vectors(simd), x.abs(), 0);
    (grown * 0.5 + f64x8::splat(simd, 0.5) / grown, x.abs().simd_gt(EXP_USUAL))
}

#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let (fall, _) = expm1(simd, x.abs() * -2.0);
    complete((fall / (fall + 2.0)).copysign(x))
}

#[inline(always)]
pub fn tan<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let (rise, left) = sine(simd, x, 0.0);
    (rise / sine(simd, x, 0.5).0, left)
}

#[inline(always)]
pub fn atan<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let is_steep = x.abs().simd_gt(1.0);
    let slope = is_steep.select(f64x8::splat(simd, 1.0) / x.abs(), x.abs());
    let square = slope * slope;
    let angle = (slope * square).mul_add(polynomial(square, ATAN), slope);
    complete(is_steep.select(-angle + FRAC_PI_2, angle).copysign(x))
}

/// The lanes that are not strictly between -1 and 1.
#[inline(always)]
fn outside<S: Simd>(x: f64x8<S>) -> mask64x8<S> {
    x.abs().simd_ge(1.0)
}

#[inline(always)]
pub fn asin<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    (atan(simd, x / ((-x + 1.0) * (x + 1.0)).sqrt()).0, outside(x))
}

#[inline(always)]
pub fn acos<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    (atan(simd, ((-x + 1.0) / (x + 1.0)).sqrt()).0 * 2.0, outside(x))
}

#[inline(always)]
pub fn atanh<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let size = x.abs();
    ((log1p(simd, (size + size) / (-size + 1.0)).0 * 0.5).copysign(x), outside(x))
}

#[inline(always)]
pub fn asinh<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let square = x * x;
    let excess = x.abs() + square / ((square + 1.0).sqrt() + 1.0);
    (log1p(simd, excess).0.copysign(x), square.simd_gt(1.0 / LEAST_SQUARE))
}

#[inline(always)]
pub fn acosh<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let past = x - 1.0;
    let square = past * (x + 1.0);
    (log1p(simd, past + square.sqrt()).0, x.simd_lt(1.0) | square.simd_gt(1.0 / LEAST_SQUARE))
}

/// `cosh(x) - 1` is `g^2/(2(g + 1))` for `g = expm1(|x|)`, which keeps its digits near zero.
#[inline(always)]
pub fn ln_cosh<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    /// Past this, `cosh(x)` is `exp(|x|)/2` to the last place.
    const STRAIGHT: f64 = 20.0;
    let is_straight = x.abs().simd_gt(STRAIGHT);
    let (growth, _) = expm1(simd, is_straight.select(f64x8::splat(simd, 0.0), x.abs()));
    let curved = log1p(simd, growth * growth * 0.5 / (growth + 1.0)).0;
    complete(is_straight.select(x.abs() - std::f64::consts::LN_2, curved))
}
