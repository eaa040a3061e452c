//! Eight intervals in vector registers, and their arithmetic.
//!
//! Lower ends are kept negated, so that all rounding is upward. Each end is the nearest double on its side of the exact
//! result: a fused multiply-add, or for a sum a subtraction, tells which way the processor rounded.

use super::marks::{LaneSet, Marks};
use crate::interval::{Decoration, Interval};
use fearless_simd::{f64x8, i64x8, mask64x8, prelude::*};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The ends of an empty lane mean nothing.
#[derive(Clone, Copy)]
pub struct Intervals<S: Simd> {
    pub minus_lo: f64x8<S>,
    pub hi: f64x8<S>,
    pub marks: Marks,
}

#[inline(always)]
pub fn lanes<S: Simd>(mask: mask64x8<S>) -> LaneSet {
    mask.to_bitmask() as LaneSet
}

/// `number` in the chosen lanes, and `x` in the others.
#[inline(always)]
pub fn put<S: Simd>(chosen: mask64x8<S>, number: f64, x: f64x8<S>) -> f64x8<S> {
    chosen.select(f64x8::splat(x.simd, number), x)
}

/// The next double up in the chosen lanes, which must not hold -0.
#[inline(always)]
fn step_up<S: Simd>(x: f64x8<S>, chosen: mask64x8<S>) -> f64x8<S> {
    let bits: i64x8<S> = x.bitcast();
    (bits + ((bits.simd_lt(0).to_vector() | 1) & chosen.to_vector())).bitcast()
}

/// Whether `a b < c` in real arithmetic, unless `a b` is -0 and `c` is +0. The fused difference keeps its sign even if
/// it underflows.
#[inline(always)]
fn is_product_below<S: Simd>(a: f64x8<S>, b: f64x8<S>, c: f64x8<S>) -> mask64x8<S> {
    let excess = a.mul_add_precise(b, -c);
    let bits: i64x8<S> = excess.bitcast();
    bits.simd_lt(0) & excess.simd_eq(excess)
}

/// Whether `a b > c` in real arithmetic, where `c` is not -0.
#[inline(always)]
fn is_product_above<S: Simd>(a: f64x8<S>, b: f64x8<S>, c: f64x8<S>) -> mask64x8<S> {
    is_product_below(-a, b, -c)
}

/// Zero times an infinite end is zero, and so is zero over an end at zero.
#[inline(always)]
fn zero_for_nan<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let bits: i64x8<S> = x.bitcast();
    (bits & x.simd_eq(x).to_vector()).bitcast()
}

/// Adding zero turns -0 into 0.
#[inline(always)]
fn unsigned_zero<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    x + 0.0
}

/// Taking the larger term from the rounded sum is exact (Dekker 1971), and the other test never errs the wrong way.
#[inline(always)]
fn add_up<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    let sum = a + b;
    step_up(sum, (sum - a).simd_lt(b) | (sum - b).simd_lt(a))
}

/// Neither may be infinite if the other is zero.
#[inline(always)]
fn mul_up<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    let product = unsigned_zero(a * b);
    step_up(product, is_product_above(a, b, product))
}

/// The greater of `a b` and `c d`.
#[inline(always)]
fn greater_product_up<S: Simd>(a: f64x8<S>, b: f64x8<S>, c: f64x8<S>, d: f64x8<S>) -> f64x8<S> {
    let most = unsigned_zero(zero_for_nan(a * b).max(zero_for_nan(c * d)));
    step_up(most, is_product_above(a, b, most) | is_product_above(c, d, most))
}

/// `by` is positive or +0.
#[inline(always)]
fn div_up<S: Simd>(a: f64x8<S>, by: f64x8<S>) -> f64x8<S> {
    let quotient = unsigned_zero(zero_for_nan(a / by));
    step_up(quotient, is_product_below(quotient, by, a))
}

/// An upper bound on `|x|^n` with the sign of `x`, by repeated squaring.
#[inline(always)]
fn signed_power_up<S: Simd>(x: f64x8<S>, n: u64) -> f64x8<S> {
    let mut power = x;
    for bit in (0..n.ilog2()).rev() {
        power = mul_up(power, power.abs());
        if n >> bit & 1 == 1 {
            power = mul_up(power, x.abs());
        }
    }
    power
}

impl<S: Simd> Intervals<S> {
    #[inline(always)]
    pub fn lo(self) -> f64x8<S> {
        -self.minus_lo
    }

    #[inline(always)]
    pub fn at_most(self, decoration: Decoration, chosen: mask64x8<S>) -> Self {
        Self { marks: self.marks | Marks::at_most(decoration, lanes(chosen)), ..self }
    }

    #[inline(always)]
    pub fn empty_where(self, chosen: mask64x8<S>) -> Self {
        Self { marks: self.marks | Marks::empty(lanes(chosen)), ..self }
    }

    #[inline(always)]
    pub fn holds_zero(self) -> mask64x8<S> {
        self.minus_lo.min(self.hi).simd_ge(0.0)
    }

    /// All the reals in the chosen lanes.
    #[inline(always)]
    pub fn unbounded_where(self, chosen: mask64x8<S>) -> Self {
        Self { minus_lo: put(chosen, f64::INFINITY, self.minus_lo), hi: put(chosen, f64::INFINITY, self.hi), ..self }
    }

    /// Cuts the chosen lanes to what is also in `other`, and keeps their decorations.
    #[inline(always)]
    pub fn meet_in(self, chosen: LaneSet, other: Self) -> Self {
        let mask = mask64x8::from_bitmask(self.hi.simd, chosen.into());
        let minus_lo = mask.select(self.minus_lo.min(other.minus_lo), self.minus_lo);
        let hi = mask.select(self.hi.min(other.hi), self.hi);
        let emptied = lanes(hi.simd_lt(-minus_lo)) | other.marks.empties();
        Self { minus_lo, hi, marks: self.marks | Marks::empty(emptied & chosen) }
    }

    /// The part whose absolute value lies in `sizes`.
    #[inline(always)]
    pub fn with_magnitude(self, sizes: Self) -> Self {
        let least = sizes.lo().max(0.0);
        let most = sizes.hi;
        let has_negative = self.minus_lo.simd_ge(least);
        let has_positive = self.hi.simd_ge(least);
        let marks = Marks::empty(sizes.marks.empties() | lanes(most.simd_lt(0.0) | !(has_negative | has_positive)));
        let minus_lo = has_negative.select(most, -least);
        let hi = has_positive.select(most, -least);
        Self { minus_lo: minus_lo.min(self.minus_lo), hi: hi.min(self.hi), marks: marks | self.marks }
    }

    #[inline(always)]
    fn magnitudes(self) -> Self {
        Self { minus_lo: self.minus_lo.min(self.hi).min(0.0), hi: self.minus_lo.max(self.hi), ..self }
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.magnitudes().at_most(Decoration::Continuous, self.holds_zero())
    }

    /// The product with an interval that is bounded and clear of zero, in half the work.
    #[inline(always)]
    pub fn scaled(self, factor: Interval) -> Self {
        let x = if factor.lo > 0.0 { self } else { -self };
        let size = factor.abs();
        let least = f64x8::splat(x.hi.simd, size.lo);
        let most = f64x8::splat(x.hi.simd, size.hi);
        Self {
            minus_lo: mul_up(x.minus_lo, x.minus_lo.simd_ge(0.0).select(most, least)),
            hi: mul_up(x.hi, x.hi.simd_ge(0.0).select(most, least)),
            marks: x.marks | Marks::at_most(factor.decoration, LaneSet::MAX),
        }
    }

    /// `n` is at least 1.
    #[inline(always)]
    pub fn power(self, n: u64) -> Self {
        let base = if n.is_multiple_of(2) { self.magnitudes() } else { self };
        Self { minus_lo: signed_power_up(base.minus_lo, n), hi: signed_power_up(base.hi, n), ..self }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let lo = self.lo().max(0.0);
        let hi = self.hi;
        let least = lo.sqrt();
        let most = unsigned_zero(hi.sqrt());
        let minus_lo = step_up(-least, is_product_above(least, least, unsigned_zero(lo)));
        Self { minus_lo, hi: step_up(most, is_product_below(most, most, hi)), ..self }
            .at_most(Decoration::Continuous, self.minus_lo.simd_eq(0.0))
            .at_most(Decoration::Defined, hi.simd_eq(0.0))
            .at_most(Decoration::Partial, self.minus_lo.simd_gt(0.0))
            .empty_where(hi.simd_lt(0.0))
    }
}

impl<S: Simd> Neg for Intervals<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { minus_lo: self.hi, hi: self.minus_lo, ..self }
    }
}

impl<S: Simd> Add for Intervals<S> {
    type Output = Self;
    #[inline(always)]
    #[allow(clippy::suspicious_arithmetic_impl, reason = "marks are joined, not added")]
    fn add(self, b: Self) -> Self {
        Self { minus_lo: add_up(self.minus_lo, b.minus_lo), hi: add_up(self.hi, b.hi), marks: self.marks | b.marks }
    }
}

impl<S: Simd> Sub for Intervals<S> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, b: Self) -> Self {
        self + -b
    }
}

impl<S: Simd> Mul for Intervals<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, b: Self) -> Self {
        // The sign of each end of `self` tells which end of `b` gives the greater product, and which the lesser.
        let lo = self.lo();
        let hi = self.hi;
        let lo_rises = lo.simd_ge(0.0);
        let hi_rises = hi.simd_ge(0.0);
        let least = [lo_rises.select(b.minus_lo, -b.hi), hi_rises.select(b.minus_lo, -b.hi)];
        let most = [lo_rises.select(b.hi, b.lo()), hi_rises.select(b.hi, b.lo())];
        Self {
            minus_lo: greater_product_up(lo, least[0], hi, least[1]),
            hi: greater_product_up(lo, most[0], hi, most[1]),
            marks: self.marks | b.marks,
        }
    }
}

impl<S: Simd> Div for Intervals<S> {
    type Output = Self;
    #[inline(always)]
    fn div(self, b: Self) -> Self {
        // Both change sign where the divisor is negative.
        let flips = b.hi.simd_le(0.0);
        let minus_lo = flips.select(self.hi, self.minus_lo);
        let hi = flips.select(self.minus_lo, self.hi);
        let near = b.minus_lo.min(b.hi);
        let far = b.minus_lo.max(b.hi);
        let least = near.abs();
        let quotient = Self {
            minus_lo: div_up(minus_lo, minus_lo.simd_ge(0.0).select(least, far)),
            hi: div_up(hi, hi.simd_ge(0.0).select(least, far)),
            marks: self.marks | b.marks,
        };
        quotient
            .unbounded_where(near.simd_gt(0.0) & minus_lo.max(hi).simd_gt(0.0))
            .at_most(Decoration::Partial, near.simd_ge(0.0))
            .empty_where(far.simd_eq(0.0))
    }
}
