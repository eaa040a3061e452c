//! A real constant: its nearest double, an enclosure for proofs, and the exact fraction while that stays small.

use super::real;
use crate::interval::{Decoration, Interval};
use num_rational::Rational64;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, checked_pow};
use std::ops::{Add, Mul, Neg, Sub};

/// Whole numbers up to this size are doubles.
const EXACT: i64 = 1 << 53;
/// The product of two numbers between this and its reciprocal is a normal double.
const LARGEST_ORDINARY: f64 = 1e150;

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub value: f64,
    pub range: Interval,
    /// Keeps `0.1 + 0.2 == 0.3` true and `3(1/3)` whole.
    fraction: Option<Rational64>,
}

impl Constant {
    pub const PI: Self = Self { value: std::f64::consts::PI, range: Interval::PI, fraction: None };
    pub const E: Self = Self::near(std::f64::consts::E);
    pub const UNDEFINED: Self = Self { value: f64::NAN, range: Interval::EMPTY, fraction: None };

    /// Exactly this double.
    pub fn exact(value: f64) -> Self {
        if value.is_nan() {
            return Self::UNDEFINED;
        }
        if value.is_infinite() {
            return Self::near(value);
        }
        let whole = value as i64;
        let fraction = (whole as f64 == value && value.abs() <= EXACT as f64).then(|| whole.into());
        Self { value, range: Interval::point(value), fraction }
    }

    /// A real number that rounds to this double.
    pub const fn near(value: f64) -> Self {
        Self { value, range: Interval::around(value), fraction: None }
    }

    /// The number that a decimal numeral such as `2.5e-3` stands for.
    pub fn decimal(text: &str) -> Option<Self> {
        let value: f64 = text.parse().ok()?;
        let fraction = || {
            let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
            let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
            let numerator =
                format!("{whole}{decimals}").parse::<i64>().ok().filter(|n| n.abs_diff(0) <= EXACT as u64)?;
            let exponent = exponent.parse::<i64>().ok()?.checked_sub(decimals.len() as i64)?;
            Self::from_fraction(Rational64::from(numerator).checked_mul(&fraction_power(10.into(), exponent)?))
        };
        Some(fraction().unwrap_or(Self::near(value)))
    }

    /// The number that someone who gave this double would have typed.
    pub fn typed(value: f64) -> Self {
        Self::decimal(&format!("{value:e}")).filter(|_| value.is_finite()).unwrap_or(Self::exact(value))
    }

    fn from_fraction(fraction: Option<Rational64>) -> Option<Self> {
        let fraction = fraction.filter(|f| f.numer().abs_diff(0) <= EXACT as u64 && *f.denom() <= EXACT)?;
        let value = *fraction.numer() as f64 / *fraction.denom() as f64;
        let is_double = (*fraction.denom() as u64).is_power_of_two();
        let range = if is_double { Interval::point(value) } else { Interval::around(value) };
        Some(Self { value, range, fraction: Some(fraction) })
    }

    pub(super) fn from_range(value: f64, range: Interval) -> Self {
        match range.decoration {
            _ if range.is_empty() => Self::UNDEFINED,
            Decoration::Partial => Self { value, range, fraction: None },
            _ if range.is_point() => Self::exact(range.lo),
            _ => Self { value, range: Interval::new(range.lo, range.hi), fraction: None },
        }
    }

    fn binary(
        self,
        other: Self,
        exact: impl FnOnce(&Rational64, &Rational64) -> Option<Rational64>,
        rounded: impl FnOnce() -> (f64, Interval),
    ) -> Self {
        Self::from_fraction(self.fraction.zip(other.fraction).and_then(|(a, b)| exact(&a, &b))).unwrap_or_else(|| {
            let (value, range) = rounded();
            Self::from_range(value, range)
        })
    }

    /// Whether this is exactly `number`.
    #[inline]
    pub fn is(&self, number: f64) -> bool {
        self.range.lo == number && self.range.hi == number && self.range.decoration > Decoration::Partial
    }

    pub fn whole(&self) -> Option<i64> {
        self.fraction.filter(Rational64::is_integer).map(|f| f.to_integer())
    }

    /// Whether this is surely a number other than zero, and far enough from overflow to be moved about in a product.
    pub fn is_ordinary(&self) -> bool {
        self.range.decoration > Decoration::Partial
            && self.range.distance_from_zero() > 1.0 / LARGEST_ORDINARY
            && self.range.magnitude() < LARGEST_ORDINARY
    }

    /// Equal keys mean the same real number, as far as anything here can tell.
    pub fn key(&self) -> impl std::hash::Hash + Eq + use<> {
        let fraction = self.fraction.map(Rational64::into_raw);
        ([self.value, self.range.lo, self.range.hi].map(f64::to_bits), self.range.decoration as u8, fraction)
    }
}

fn fraction_power(base: Rational64, exponent: i64) -> Option<Rational64> {
    let power = checked_pow(base, usize::try_from(exponent.unsigned_abs()).ok()?)?;
    if exponent >= 0 { Some(power) } else { Rational64::ONE.checked_div(&power) }
}

impl Neg for Constant {
    type Output = Self;
    fn neg(self) -> Self {
        Self { value: 0.0 - self.value, range: -self.range, fraction: self.fraction.map(Neg::neg) }
    }
}

impl Add for Constant {
    type Output = Self;
    fn add(self, b: Self) -> Self {
        self.binary(b, Rational64::checked_add, || (self.value + b.value, self.range + b.range))
    }
}

impl Sub for Constant {
    type Output = Self;
    fn sub(self, b: Self) -> Self {
        self + -b
    }
}

impl Mul for Constant {
    type Output = Self;
    fn mul(self, b: Self) -> Self {
        match (self.is(1.0), b.is(1.0)) {
            (true, _) => b,
            (_, true) => self,
            _ => self.binary(b, Rational64::checked_mul, || (self.value * b.value, self.range * b.range)),
        }
    }
}

impl Constant {
    pub fn divide(self, b: Self) -> Self {
        self.binary(b, Rational64::checked_div, || (real::divide(self.value, b.value), self.range / b.range))
    }

    pub fn whole_power(self, n: i64) -> Self {
        self.binary(self, |&base, _| fraction_power(base, n), || (real::whole_power(self.value, n), self.range.powi(n)))
    }
}
