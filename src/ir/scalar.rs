//! The kinds of number that a tape can be interpreted on.

use super::Constant;
use super::func::Func;
use crate::interval::round::power_by;
use crate::interval::{Decoration, Interval};
use std::ops::{Add, Mul, Neg, Sub};

/// The meaning of each [`Node`](super::Node) for one kind of number.
pub trait Scalar: Copy + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    fn constant(constant: &Constant) -> Self;
    fn divide(self, by: Self) -> Self;
    fn chain(self, other: Self) -> Self;
    fn whole_power(self, n: i64) -> Self;
    fn select(self, then: Self, otherwise: Self) -> Self;
    fn call(function: Func, a: Self, b: Self) -> Self;
}

impl Scalar for f64 {
    fn constant(constant: &Constant) -> f64 {
        constant.value
    }

    fn divide(self, by: f64) -> f64 {
        if by == 0.0 { f64::NAN } else { self / by }
    }

    fn chain(self, other: f64) -> f64 {
        if self == 0.0 || other == 0.0 { 0.0 } else { self * other }
    }

    fn whole_power(self, n: i64) -> f64 {
        match n {
            0 => {
                if self.is_nan() {
                    self
                } else {
                    1.0
                }
            }
            ..0 if self == 0.0 => f64::NAN,
            1..=32 => power_by(self, n as u64, Mul::mul),
            -32..0 => power_by(1.0 / self, n.unsigned_abs(), Mul::mul),
            // Repeated squaring would lose a digit for each digit of the exponent.
            _ => pxfm::f_pow(self, n as f64),
        }
    }

    fn select(self, then: f64, otherwise: f64) -> f64 {
        match self {
            0.0 => otherwise,
            1.0 => then,
            _ => f64::NAN,
        }
    }

    fn call(function: Func, a: f64, b: f64) -> f64 {
        function.at(a, b)
    }
}

impl Scalar for Interval {
    #[inline]
    fn constant(constant: &Constant) -> Self {
        constant.range
    }

    fn divide(self, by: Self) -> Self {
        self / by
    }

    fn chain(self, other: Self) -> Self {
        let product = self * other;
        if product.is_empty() && (self.contains(0.0) || other.contains(0.0)) { Self::ZERO } else { product }
    }

    fn whole_power(self, n: i64) -> Self {
        self.powi(n)
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        match (self.contains(1.0), self.contains(0.0)) {
            (true, true) => then.hull(otherwise).at_most(Decoration::Defined),
            (true, false) => then,
            (false, true) => otherwise,
            (false, false) => Self::EMPTY,
        }
        .at_most(self.decoration)
    }

    fn call(function: Func, a: Self, b: Self) -> Self {
        function.over(a, b)
    }
}
