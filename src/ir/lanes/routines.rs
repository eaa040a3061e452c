//! Applies a function to a row of lanes at the machine's full vector width.
//!
//! An argument outside a routine's range goes to the scalar function. No lane's result depends on another lane.

use super::elementary::{self, Attempt, complete};
use super::simd::{VECTOR, dispatch};
use super::special;
use crate::ir::func::{Func, Lowering, Routine};
use fearless_simd::{Level, f64x8, prelude::*};
use std::f64::consts::{LOG2_E, LOG10_E};

#[inline(always)]
fn vector<S: Simd>(simd: S, routine: Routine, a: f64x8<S>, b: f64x8<S>) -> Attempt<S> {
    match routine {
        Routine::Exp => elementary::exp(simd, a),
        Routine::Expm1 => elementary::expm1(simd, a),
        Routine::Ln => elementary::ln(simd, a),
        Routine::Log1p => elementary::log1p(simd, a),
        Routine::Log2 => elementary::scaled_ln(simd, a, LOG2_E),
        Routine::Log10 => elementary::scaled_ln(simd, a, LOG10_E),
        Routine::XLnX => {
            let (logarithm, left) = elementary::ln(simd, a);
            (a * logarithm, left)
        }
        Routine::Pow => elementary::power(simd, a, b),
        Routine::Logistic => elementary::logistic(simd, a),
        Routine::LogAddExp => elementary::log_add_exp(simd, a, b),
        Routine::Hypot => elementary::hypot(a, b),
        Routine::Sin => elementary::sine(simd, a, 0.0),
        Routine::Cos => elementary::sine(simd, a, 0.5),
        Routine::Tan => elementary::tan(simd, a),
        Routine::Atan => elementary::atan(simd, a),
        Routine::Sinh => elementary::sinh(simd, a),
        Routine::Cosh => elementary::cosh(simd, a),
        Routine::Tanh => elementary::tanh(simd, a),
        Routine::Asin => elementary::asin(simd, a),
        Routine::Acos => elementary::acos(simd, a),
        Routine::Asinh => elementary::asinh(simd, a),
        Routine::Acosh => elementary::acosh(simd, a),
        Routine::Atanh => elementary::atanh(simd, a),
        Routine::LnCosh => elementary::ln_cosh(simd, a),
        // Adding a whole half would carry the double just below it up to 1.
        Routine::Round => complete((a.abs() + 0.5f64.next_down()).floor().copysign(a)),
        Routine::Sign => complete(a.abs().simd_gt(0.0).select(f64x8::splat(simd, 1.0).copysign(a), a + 0.0)),
        Routine::Erf => special::erf(simd, a),
        Routine::Erfc => special::erfc(simd, a),
        Routine::Erfcx => special::erfcx(simd, a),
        Routine::LnErfc => special::ln_erfc(simd, a),
        Routine::LnGamma => special::ln_gamma(simd, a),
        Routine::Digamma => special::digamma(simd, a),
        Routine::Faddeeva { order, part } => special::faddeeva(simd, order.into(), part.into(), a, b),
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

fn faddeeva<const ORDER: u8, const PART: u8>(level: Level, function: Func, first: &mut [f64], second: Option<&[f64]>) {
    dispatch!(level, simd => each_vector(simd, function, Routine::Faddeeva { order: ORDER, part: PART }, first, second))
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
                // One part alone needs half of the complex arithmetic. Second derivatives are too rare for code of their own.
                Lowering::Vector(Routine::Faddeeva { order: 0, part: 0 }) => faddeeva::<0, 0>(level, function, first, second),
                Lowering::Vector(Routine::Faddeeva { order: 1, part: 0 }) => faddeeva::<1, 0>(level, function, first, second),
                Lowering::Vector(Routine::Faddeeva { order: 1, part: 1 }) => faddeeva::<1, 1>(level, function, first, second),
                Lowering::Vector(routine @ Routine::Faddeeva { .. }) => {
                    dispatch!(level, simd => each_vector(simd, function, routine, first, second))
                }
                Lowering::Instruction(_) | Lowering::Scalar => scalar(function, first, second),
            }
        };
    }
    specialise!(Exp None, Expm1 None, Ln None, Log1p None, Log2 None, Log10 None, XLnX None, Logistic None,
        Sin None, Cos None, Tan None, Atan None, Sinh None, Cosh None, Tanh None, Round None, Sign None,
        Asin None, Acos None, Asinh None, Acosh None, Atanh None, LnCosh None,
        Erf None, Erfc None, Erfcx None, LnErfc None, LnGamma None, Digamma None,
        Pow second, LogAddExp second, Hypot second);
}
