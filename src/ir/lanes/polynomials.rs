//! `exp`, `ln`, `sin` and `cos` of usual arguments, without a branch. The polynomials are Chebyshev fits.
//!
//! They are written once for any [`Lanes`], so that the vector routines and inline machine code round alike.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E};

/// Below this in size, an argument of `exp` has a normal double for its result.
pub const EXP_USUAL: f64 = 708.0;
/// From here down, `exp` rounds to zero.
pub const EXP_UNDERFLOW: f64 = -746.0;
/// Up to here the multiple of pi that is taken from an angle is below 2^21, so that the reduction keeps its digits.
pub const SINE_USUAL: f64 = 6e6;

/// Adding this rounds to a whole number and leaves it in the lowest bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
const EXPONENT_BIAS: f64 = 1023.0;
const FRACTION_BITS: u8 = 52;
/// Split so that the leading parts times a small whole number are exact (Cody and Waite, 1980).
pub const LN_2: [f64; 2] = [0.6931471803691238, 1.9082149292705877e-10];
pub const PI: [f64; 3] = [3.1415926534682512, 1.215420100718692e-10, 5.825464112186712e-20];

/// `(exp(r) - 1 - r)/r^2` for `|r| <= ln(2)/2`.
pub const EXP: [f64; 10] = [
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
pub const SIN: [f64; 8] = [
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
pub const ATANH: [f64; 7] = [
    0.666666666666667,
    0.3999999999989931,
    0.2857142862606338,
    0.22222211120449298,
    0.1818289017031397,
    0.15331686868638428,
    0.14616878919029822,
];

/// Something that computes with vectors of doubles, or writes the instructions that will.
pub trait Lanes {
    type Vector: Copy;

    fn bits(&mut self, bits: u64) -> Self::Vector;
    fn add(&mut self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(&mut self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(&mut self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn div(&mut self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a b + c`.
    fn mul_add(&mut self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn xor(&mut self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(&mut self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Adds them as 64-bit integers.
    fn add_bits(&mut self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_left(&mut self, a: Self::Vector, by: u8) -> Self::Vector;
    fn shift_right(&mut self, a: Self::Vector, by: u8) -> Self::Vector;

    #[inline(always)]
    fn number(&mut self, number: f64) -> Self::Vector {
        self.bits(number.to_bits())
    }

    #[inline(always)]
    fn plus(&mut self, a: Self::Vector, number: f64) -> Self::Vector {
        let number = self.number(number);
        self.add(a, number)
    }

    /// `number a + b`.
    #[inline(always)]
    fn scaled_add(&mut self, number: f64, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        let number = self.number(number);
        self.mul_add(a, number, b)
    }
}

/// The even and the odd terms are summed apart, which halves the time that each step waits for the last.
#[inline(always)]
pub fn polynomial<L: Lanes, const TERMS: usize>(
    l: &mut L,
    x: L::Vector,
    square: L::Vector,
    coefficients: [f64; TERMS],
) -> L::Vector {
    let mut sums = [x; 2];
    for k in (0..TERMS).rev() {
        let coefficient = l.number(coefficients[k]);
        sums[k % 2] = if k + 2 < TERMS { l.mul_add(square, sums[k % 2], coefficient) } else { coefficient };
    }
    l.mul_add(x, sums[1], sums[0])
}

/// `2^doublings exp(x)`, where that is a normal double.
#[inline(always)]
pub fn scaled_exp<L: Lanes>(l: &mut L, x: L::Vector, doublings: u64) -> L::Vector {
    let [growth, scale] = exp_in_parts(l, x, doublings);
    l.mul_add(growth, scale, scale)
}

/// A small `growth` and a power of two `scale`, with `2^doublings exp(x) = (1 + growth) scale`.
#[inline(always)]
pub fn exp_in_parts<L: Lanes>(l: &mut L, x: L::Vector, doublings: u64) -> [L::Vector; 2] {
    let rounder = l.number(ROUNDER + EXPONENT_BIAS);
    let mut biased = l.scaled_add(LOG2_E, x, rounder);
    let k = l.sub(biased, rounder);
    let r = l.scaled_add(-LN_2[0], k, x);
    let r = l.scaled_add(-LN_2[1], k, r);
    let square = l.mul(r, r);
    let tail = polynomial(l, r, square, EXP);
    let growth = l.mul_add(square, tail, r);
    if doublings > 0 {
        let doublings = l.bits(doublings);
        biased = l.add_bits(biased, doublings);
    }
    [growth, l.shift_left(biased, FRACTION_BITS)]
}

/// `sin(x + phase pi)` for a phase of 0 or 1/2.
#[inline(always)]
pub fn sine<L: Lanes>(l: &mut L, x: L::Vector, phase: f64) -> L::Vector {
    let offset = l.number(if phase == 0.0 { ROUNDER } else { phase });
    let turns = l.scaled_add(FRAC_1_PI, x, offset);
    let shifted = if phase == 0.0 { turns } else { l.plus(turns, ROUNDER) };
    let whole = l.plus(shifted, -ROUNDER);
    let k = if phase == 0.0 { whole } else { l.plus(whole, -phase) };
    let mut r = x;
    for part in PI {
        r = l.scaled_add(-part, k, r);
    }
    let square = l.mul(r, r);
    let fourth = l.mul(square, square);
    let sign = l.shift_left(shifted, 63);
    let r = l.xor(r, sign);
    let cube = l.mul(r, square);
    let tail = polynomial(l, square, fourth, SIN);
    l.mul_add(cube, tail, r)
}

/// The logarithm of a positive normal double.
#[inline(always)]
pub fn ln<L: Lanes>(l: &mut L, x: L::Vector) -> L::Vector {
    // Counting from sqrt(1/2) puts the significand m within [sqrt(1/2), sqrt(2)).
    let least = l.number(FRAC_1_SQRT_2);
    let offset = l.bits(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let rounder = l.number(ROUNDER);
    let fraction_mask = l.bits((1 << FRACTION_BITS) - 1);
    let bits = l.add_bits(x, offset);
    let biased = l.shift_right(bits, FRACTION_BITS);
    let shifted = l.xor(biased, rounder);
    let exponent = l.plus(shifted, -(ROUNDER + EXPONENT_BIAS));
    let fraction = l.and(bits, fraction_mask);
    let m = l.add_bits(fraction, least);
    let below = l.plus(m, -1.0);
    let above = l.plus(m, 1.0);
    let s = l.div(below, above);
    let twice = l.add(s, s);
    let square = l.mul(s, s);
    let cube = l.mul(s, square);
    let fourth = l.mul(square, square);
    let tail = polynomial(l, square, fourth, ATANH);
    let head = l.scaled_add(LN_2[1], exponent, twice);
    let small = l.mul_add(cube, tail, head);
    l.scaled_add(LN_2[0], exponent, small)
}
