//! Closed forms: the fractions, and their multiples of pi, of a root, of a logarithm or of an exponential.
//!
//! No number of digits shows that `ln(1000)/ln(10)` is 3 or that `cos(pi/2)` is 0. These rules do. Each gives `None`
//! where the result has no such form, or none that is cheap to find.

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

/// Powers of more bits than this are not formed. It holds the digits of any double.
pub const MOST_BITS: usize = 6000;
/// Roots of a higher degree are not looked for. It covers exponents with two decimals.
const HIGHEST_ROOT: usize = 100;
/// The largest denominator that is tried for a ratio of logarithms: a choice, enough for `ln(2)/ln(4096)`.
const FINEST_RATIO: usize = 12;

#[derive(Clone, Debug, PartialEq)]
enum Unit {
    One,
    Pi,
    /// The root, of this degree, of a positive fraction that is no such power.
    Root(RBig, usize),
    /// The logarithm of a positive fraction other than 1.
    Ln(RBig),
    /// The exponential of a fraction other than 0.
    Exp(RBig),
}

#[derive(Clone, Debug)]
pub struct Exact {
    factor: RBig,
    unit: Unit,
}

fn bits_of(x: &RBig) -> usize {
    x.numerator().bit_len() + x.denominator().bit_len()
}

fn ratio(top: i64, bottom: u64) -> RBig {
    RBig::from_parts(top.into(), bottom.into())
}

/// `base` is not zero.
fn power(base: &RBig, n: isize) -> Option<RBig> {
    if bits_of(base).checked_mul(n.unsigned_abs())? > MOST_BITS {
        return None;
    }
    let power = base.pow(n.abs());
    Some(if n < 0 { RBig::ONE / power } else { power })
}

/// `ln(a)/ln(b)`, if it is a simple fraction. Doubles propose it and whole numbers confirm it.
fn ratio_of_logarithms(a: &RBig, b: &RBig) -> Option<RBig> {
    let guess = a.to_f64().value().ln() / b.to_f64().value().ln();
    (1..=FINEST_RATIO).find_map(|bottom| {
        let top = (guess * bottom as f64).round();
        let is_near = (guess * bottom as f64 - top).abs() < 1e-6 && top.abs() <= MOST_BITS as f64;
        (is_near && power(a, bottom as isize)? == power(b, top as isize)?).then(|| ratio(top as i64, bottom as u64))
    })
}

impl From<RBig> for Exact {
    fn from(factor: RBig) -> Self {
        Self { factor, unit: Unit::One }
    }
}

impl Exact {
    pub const PI: Self = Self { factor: RBig::ONE, unit: Unit::Pi };

    fn new(factor: RBig, unit: Unit) -> Self {
        if factor.is_zero() { factor.into() } else { Self { factor, unit } }
    }

    /// `radicand` is positive.
    fn root(radicand: RBig, degree: usize) -> Self {
        let root = |n: UBig| Some(n.nth_root(degree)).filter(|root| root.pow(degree) == n);
        match (root(radicand.numerator().unsigned_abs()), root(radicand.denominator().clone())) {
            (Some(top), Some(bottom)) => RBig::from_parts(top.into(), bottom).into(),
            _ => Self::new(RBig::ONE, Unit::Root(radicand, degree)),
        }
    }

    fn exponential(exponent: RBig) -> Self {
        Self::new(RBig::ONE, if exponent.is_zero() { Unit::One } else { Unit::Exp(exponent) })
    }

    fn scaled(&self, by: &RBig) -> Self {
        Self::new(&self.factor * by, self.unit.clone())
    }

    pub fn fraction(&self) -> Option<&RBig> {
        (self.unit == Unit::One).then_some(&self.factor)
    }

    pub fn bits(&self) -> usize {
        match &self.unit {
            Unit::One | Unit::Pi => bits_of(&self.factor),
            Unit::Root(x, _) | Unit::Ln(x) | Unit::Exp(x) => bits_of(&self.factor) + bits_of(x),
        }
    }

    pub fn neg(&self) -> Self {
        Self::new(-&self.factor, self.unit.clone())
    }

    pub fn add(&self, other: &Self) -> Option<Self> {
        if self.unit == other.unit {
            Some(Self::new(&self.factor + &other.factor, self.unit.clone()))
        } else if other.factor.is_zero() {
            Some(self.clone())
        } else {
            Some(other.scaled(&(self.div(other)?.fraction()? + RBig::ONE)))
        }
    }

    pub fn mul(&self, other: &Self) -> Option<Self> {
        let unit = match (&self.unit, &other.unit) {
            (Unit::One, unit) | (unit, Unit::One) => Self::new(RBig::ONE, unit.clone()),
            (Unit::Root(a, m), Unit::Root(b, n)) if m == n => Self::root(a * b, *n),
            (Unit::Exp(a), Unit::Exp(b)) => Self::exponential(a + b),
            _ => return None,
        };
        Some(unit.scaled(&(&self.factor * &other.factor)))
    }

    pub fn div(&self, other: &Self) -> Option<Self> {
        if other.factor.is_zero() {
            return None;
        }
        let unit = match (&self.unit, &other.unit) {
            _ if self.unit == other.unit || self.factor.is_zero() => RBig::ONE.into(),
            (unit, Unit::One) => Self::new(RBig::ONE, unit.clone()),
            (Unit::Ln(a), Unit::Ln(b)) => ratio_of_logarithms(a, b)?.into(),
            (_, Unit::Root(b, n)) => Self::new(RBig::ONE, self.unit.clone()).mul(&Self::root(RBig::ONE / b, *n))?,
            (_, Unit::Exp(b)) => Self::new(RBig::ONE, self.unit.clone()).mul(&Self::exponential(-b))?,
            _ => return None,
        };
        Some(unit.scaled(&(&self.factor / &other.factor)))
    }

    /// The base must be positive.
    pub fn pow(&self, exponent: &RBig) -> Option<Self> {
        let (radicand, degree) = match &self.unit {
            Unit::One => (self.factor.clone(), 1),
            Unit::Root(radicand, degree) => (power(&self.factor, *degree as isize)? * radicand, *degree),
            Unit::Exp(x) if self.factor.is_one() => return Some(Self::exponential(x * exponent)),
            _ => return None,
        };
        let exponent = exponent / RBig::from(degree);
        let degree = usize::try_from(exponent.denominator()).ok().filter(|&degree| degree <= HIGHEST_ROOT)?;
        Some(Self::root(power(&radicand, exponent.numerator().try_into().ok()?)?, degree))
    }

    pub fn exp(&self) -> Option<Self> {
        match &self.unit {
            Unit::One => Some(Self::exponential(self.factor.clone())),
            Unit::Ln(x) => Self::from(x.clone()).pow(&self.factor),
            _ => None,
        }
    }

    /// The argument must be positive.
    pub fn ln(&self) -> Option<Self> {
        match (&self.unit, self.factor.is_one()) {
            (Unit::One, true) => Some(RBig::ZERO.into()),
            (Unit::One, false) => Some(Self::new(RBig::ONE, Unit::Ln(self.factor.clone()))),
            (Unit::Root(x, degree), true) => Some(Self::new(ratio(1, *degree as u64), Unit::Ln(x.clone()))),
            (Unit::Exp(x), true) => Some(x.clone().into()),
            _ => None,
        }
    }

    /// The sine of this plus so many right angles, at the multiples of 30 and of 45 degrees.
    pub fn sine(&self, right_angles: u8) -> Option<Self> {
        let twelfths = self.div(&Self::PI)?.fraction()? * RBig::from(12);
        if !twelfths.is_int() {
            return None;
        }
        let twelfths =
            (i64::try_from(twelfths.numerator() % IBig::from(24)).ok()? + 6 * i64::from(right_angles)).rem_euclid(24);
        let size = match (twelfths % 12).min(12 - twelfths % 12) {
            0 => RBig::ZERO.into(),
            2 => ratio(1, 2).into(),
            3 => Self::root(ratio(1, 2), 2),
            4 => Self::root(ratio(3, 4), 2),
            6 => RBig::ONE.into(),
            _ => return None,
        };
        Some(if twelfths < 12 { size } else { size.neg() })
    }

    /// The arctangent, if it is 0, or 30, 45 or 60 degrees either way.
    pub fn atan(&self) -> Option<Self> {
        let square = self.mul(self)?;
        let angles = [
            (RBig::ZERO, RBig::ZERO),
            (ratio(1, 3), ratio(1, 6)),
            (RBig::ONE, ratio(1, 4)),
            (ratio(3, 1), ratio(1, 3)),
        ];
        let (_, half_turns) = angles.into_iter().find(|(known, _)| square.fraction() == Some(known))?;
        Some(Self::PI.scaled(&if self.factor < RBig::ZERO { -half_turns } else { half_turns }))
    }
}
