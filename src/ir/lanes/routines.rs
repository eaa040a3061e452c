//! Elementary functions at the machine's full vector width, good to a few units in the last place.
//!
//! An argument outside a polynomial's range goes to the scalar function. No lane's result depends on another lane.

use super::polynomials::{self, EXP_UNDERFLOW, EXP_USUAL, Lanes, SINE_USUAL};
use super::simd::{VECTOR, dispatch};
use crate::ir::func::{Func, Lowering, Routine};
use fearless_simd::{Level, f64x8, mask64x8, prelude::*, u64x8};

/// `exp` is finite up to the first of these, and overflows before the second.
const EXP_FINITE: f64 = 709.0;
const EXP_INFINITE: f64 = 710.0;
/// Between this and its reciprocal, a sum of two squares has lost nothing to underflow or overflow.
const LEAST_SQUARE: f64 = 1e-290;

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
type Attempt<S> = (f64x8<S>, mask64x8<S>);

#[inline(always)]
fn exp<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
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
fn sine<S: Simd>(simd: S, x: f64x8<S>, phase: f64) -> Attempt<S> {
    (polynomials::sine(&mut Vectors(simd), x, phase), x.abs().simd_gt(SINE_USUAL))
}

#[inline(always)]
fn ln<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let result = x.simd_gt(0.0).select(polynomials::ln(&mut Vectors(simd), x), f64x8::splat(simd, f64::NAN));
    (result, (x.simd_ge(0.0) & x.simd_lt(f64::MIN_POSITIVE)) | x.simd_gt(f64::MAX))
}

#[inline(always)]
fn vector<S: Simd>(simd: S, routine: Routine, a: f64x8<S>, b: f64x8<S>) -> Attempt<S> {
    match routine {
        Routine::Exp => exp(simd, a),
        Routine::Ln => ln(simd, a),
        Routine::Sin => sine(simd, a, 0.0),
        Routine::Cos => sine(simd, a, 0.5),
        Routine::XLnX => {
            let (logarithm, left) = ln(simd, a);
            (a * logarithm, left)
        }
        Routine::Pow => {
            let (logarithm, left) = ln(simd, a);
            let (power, also_left) = exp(simd, b * logarithm);
            (power, left | also_left)
        }
        Routine::Logistic => {
            let (small, left) = exp(simd, -a.abs());
            (a.simd_lt(0.0).select(small, f64x8::splat(simd, 1.0)) / (small + 1.0), left)
        }
        Routine::LogAddExp => {
            // The last term restores what `1 + small` rounds away.
            let (small, left) = exp(simd, -(a - b).abs());
            let sum = small + 1.0;
            (a.simd_lt(b).select(b, a) + (ln(simd, sum).0 + (small - (sum - 1.0)) / sum), left)
        }
        // Adding a whole half would carry the double just below it up to 1.
        Routine::Round => ((a.abs() + 0.5f64.next_down()).floor().copysign(a), mask64x8::splat(simd, false)),
        Routine::Sign => {
            (a.abs().simd_gt(0.0).select(f64x8::splat(simd, 1.0).copysign(a), a + 0.0), mask64x8::splat(simd, false))
        }
        Routine::Hypot => {
            let square = a.mul_add(a, b * b);
            (square.sqrt(), !(square.simd_gt(LEAST_SQUARE) & square.simd_lt(1.0 / LEAST_SQUARE)))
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
    let chunks = first.as_chunks_mut::<VECTOR>().0;
    let mut at = 0;
    let other = |at: usize| second.map(|second| &second[at * VECTOR..][..VECTOR]);
    loop {
        // With no call in it, this loop keeps the coefficients in registers.
        let (chunk, result, left) = loop {
            let Some(chunk) = chunks.get_mut(at) else { return };
            let a = f64x8::load_array_ref(simd, chunk);
            let b = if let Some(other) = other(at) { f64x8::from_slice(simd, other) } else { a };
            let (result, left) = vector(simd, routine, a, b);
            if left.any_true() {
                break (chunk, result, left.to_bitmask());
            }
            result.store_array(chunk);
            at += 1;
        };
        for (lane, a) in chunk.iter_mut().enumerate() {
            *a = if left >> lane & 1 == 1 { function.at(*a, other(at).map_or(*a, |b| b[lane])) } else { result[lane] };
        }
        at += 1;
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
    specialise!(Exp None, Ln None, XLnX None, Sin None, Cos None, Logistic None, Round None, Sign None,
        Pow second, LogAddExp second, Hypot second);
}
