//! Arithmetic and order.

use super::digits::{Digits, fraction};
use super::exact::{Exact, MOST_BITS};
use crate::interval::round::power_by;
use crate::interval::{Decoration, Interval};
use dashu_int::IBig;
use dashu_ratio::RBig;
use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A closed form is dropped once it has this many times the bits of the working precision, since it costs more.
const EXACT_OVER_PRECISION: usize = 4;

#[derive(Clone, Debug)]
enum Enclosure {
    /// The number is surely defined.
    Fine(Digits),
    /// The number may be undefined, or has no bound.
    Coarse(Interval),
}

/// A real number. Operations on it work to the precision with which it was made.
#[derive(Clone, Debug)]
pub struct Real {
    enclosure: Enclosure,
    pub(super) exact: Option<Exact>,
    pub bits: usize,
}

impl Real {
    pub fn of_fraction(x: RBig, bits: usize) -> Self {
        let enclosure = Digits::of_fraction(&x, bits).map_or(Enclosure::Coarse(Interval::ALL), Enclosure::Fine);
        let exact = Exact::from(x);
        Self { enclosure, exact: (exact.bits() <= EXACT_OVER_PRECISION * bits).then_some(exact), bits }
    }

    /// Some number in `range`.
    pub fn within(range: Interval, bits: usize) -> Self {
        match Digits::of_interval(range) {
            Some(digits) if range.decoration > Decoration::Partial => Self::of_digits(digits, None, bits),
            _ => Self { enclosure: Enclosure::Coarse(range), exact: None, bits },
        }
    }

    fn of_digits(digits: Digits, exact: Option<Exact>, bits: usize) -> Self {
        let most = EXACT_OVER_PRECISION * bits;
        let exact = if digits.lo == digits.hi { fraction(&digits.lo, most).map(Exact::from) } else { exact };
        Self { enclosure: Enclosure::Fine(digits), exact: exact.filter(|exact| exact.bits() <= most), bits }
    }

    /// The result of an operation on this: a fraction if its closed form is one, and otherwise what `digits` finds.
    pub(super) fn result(&self, exact: Option<Exact>, digits: impl FnOnce(&Digits) -> Option<Digits>) -> Option<Self> {
        if let Some(x) = exact.as_ref().and_then(Exact::fraction) {
            return Some(Self::of_fraction(x.clone(), self.bits));
        }
        Some(Self::of_digits(digits(self.digits()?)?, exact, self.bits))
    }

    fn combine(
        &self,
        other: &Self,
        exact: fn(&Exact, &Exact) -> Option<Exact>,
        fine: fn(&Digits, &Digits, usize) -> Option<Digits>,
        coarse: fn(Interval, Interval) -> Interval,
    ) -> Self {
        let exact = self.exact.as_ref().zip(other.exact.as_ref()).and_then(|(a, b)| exact(a, b));
        self.result(exact, |digits| fine(digits, other.digits()?, self.bits))
            .unwrap_or_else(|| Self::within(coarse(self.interval(), other.interval()), self.bits))
    }

    /// A whole number, at the same precision as this.
    pub fn number(&self, n: i64) -> Self {
        Self::of_fraction(n.into(), self.bits)
    }

    pub(super) fn digits(&self) -> Option<&Digits> {
        if let Enclosure::Fine(digits) = &self.enclosure { Some(digits) } else { None }
    }

    pub fn fraction(&self) -> Option<&RBig> {
        self.exact.as_ref()?.fraction()
    }

    pub fn whole(&self) -> Option<&IBig> {
        self.fraction().filter(|x| x.is_int()).map(RBig::numerator)
    }

    /// The narrowest enclosure in doubles.
    pub fn interval(&self) -> Interval {
        match &self.enclosure {
            Enclosure::Fine(digits) => digits.interval(),
            Enclosure::Coarse(range) => *range,
        }
    }

    /// The double nearest to the middle of the enclosure, if that is bounded and the number is surely defined.
    pub fn nearest(&self) -> Option<f64> {
        let digits = self.digits()?;
        Some((0.5 * digits.lo.to_f64().value() + 0.5 * digits.hi.to_f64().value()) + 0.0)
    }

    /// The lower end of its enclosure, as a number of its own.
    pub fn lower_end(&self) -> Option<Self> {
        let lo = self.digits()?.lo.clone();
        Some(Self::of_digits(Digits { hi: lo.clone(), lo }, None, self.bits))
    }

    /// So many significant digits, of which the last is off by less than one. `None` if the enclosure is too wide for that.
    pub fn decimal(&self, count: usize) -> Option<String> {
        const SLACK: u8 = 100;
        if self.sign()? == Ordering::Equal {
            return Some("0".into());
        }
        let size = self.abs();
        let ends = size.digits()?;
        let (lo, hi) = (fraction(&ends.lo, 4 * MOST_BITS)?, fraction(&ends.hi, 4 * MOST_BITS)?);
        let guess = Some(size.interval().hi).filter(|size| size.is_normal())?.log10().floor() as isize;
        (guess - 1..=guess + 1).find_map(|exponent| {
            let shift = count as isize - 1 - exponent;
            let power = RBig::from(IBig::from(10).pow(shift.unsigned_abs()));
            let scale = if shift < 0 { RBig::ONE / power } else { power };
            let digits = (&hi * &scale).round().to_string();
            if digits.len() != count || (&hi - &lo) * scale * RBig::from(SLACK) > RBig::ONE {
                return None;
            }
            let sign = if self.sign()? == Ordering::Less { "-" } else { "" };
            let pointed = |whole: usize| {
                format!("{sign}{}{}{}", &digits[..whole], if whole < count { "." } else { "" }, &digits[whole..])
            };
            Some(match exponent {
                -5..0 => format!("{sign}0.{}{digits}", "0".repeat(exponent.unsigned_abs() - 1)),
                _ if (0..count as isize).contains(&exponent) => pointed(exponent as usize + 1),
                _ => format!("{}e{exponent}", pointed(1)),
            })
        })
    }

    /// How it compares with zero, if that is certain.
    pub fn sign(&self) -> Option<Ordering> {
        match &self.enclosure {
            Enclosure::Fine(digits) if digits.is_positive() => Some(Ordering::Greater),
            Enclosure::Fine(digits) if digits.is_negative() => Some(Ordering::Less),
            Enclosure::Fine(_) => self.fraction().map(|x| x.cmp(&RBig::ZERO)),
            Enclosure::Coarse(range) if range.decoration == Decoration::Partial || range.contains(0.0) => None,
            Enclosure::Coarse(range) => range.lo.partial_cmp(&0.0),
        }
    }

    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        (self - other).sign()
    }

    pub fn abs(&self) -> Self {
        match (self.sign(), &self.enclosure) {
            (Some(Ordering::Less), _) => -self,
            (Some(_), _) => self.clone(),
            (None, Enclosure::Fine(digits)) => Self::of_digits(digits.abs(), None, self.bits),
            (None, Enclosure::Coarse(range)) => Self::within(range.abs(), self.bits),
        }
    }

    pub fn max(&self, other: &Self) -> Option<Self> {
        match self.compare(other) {
            Some(order) => Some(if order.is_lt() { other } else { self }.clone()),
            None => self.result(None, |digits| Some(digits.max(other.digits()?))),
        }
    }

    /// `None` if the enclosure holds a jump.
    pub fn floor(&self) -> Option<Self> {
        if let Some(x) = self.fraction() {
            return Some(Self::of_fraction(x.floor().into(), self.bits));
        }
        let Digits { lo, hi } = self.digits()?;
        let floor = fraction(lo, MOST_BITS)?.floor();
        (floor == fraction(hi, MOST_BITS)?.floor()).then(|| Self::of_fraction(floor.into(), self.bits))
    }

    pub fn powi(&self, n: i64) -> Self {
        if n == 0 {
            let defined = Interval::ONE.at_most(self.interval().decoration);
            return Self::within(if self.interval().is_empty() { Interval::EMPTY } else { defined }, self.bits);
        }
        let base = if n % 2 == 0 { self.abs() } else { self.clone() };
        let power = power_by(base, n.unsigned_abs(), |a, b| a * b);
        if n < 0 { self.number(1) / power } else { power }
    }
}

impl Neg for &Real {
    type Output = Real;
    fn neg(self) -> Real {
        let enclosure = match &self.enclosure {
            Enclosure::Fine(digits) => Enclosure::Fine(digits.neg()),
            Enclosure::Coarse(range) => Enclosure::Coarse(-*range),
        };
        Real { enclosure, exact: self.exact.as_ref().map(Exact::neg), bits: self.bits }
    }
}

impl Neg for Real {
    type Output = Real;
    fn neg(self) -> Real {
        -&self
    }
}

/// An operator on numbers and on references to them.
macro_rules! operator {
    ($name:ident, $method:ident, $body:expr) => {
        impl<B: std::borrow::Borrow<Real>> $name<B> for &Real {
            type Output = Real;
            fn $method(self, other: B) -> Real {
                let body: fn(&Real, &Real) -> Real = $body;
                body(self, other.borrow())
            }
        }

        impl<B: std::borrow::Borrow<Real>> $name<B> for Real {
            type Output = Real;
            fn $method(self, other: B) -> Real {
                $name::$method(&self, other)
            }
        }
    };
}

operator!(Add, add, |a, b| a.combine(b, Exact::add, Digits::add, Interval::add));
operator!(Sub, sub, |a, b| a + -b);
operator!(Mul, mul, |a, b| a.combine(b, Exact::mul, Digits::mul, Interval::mul));
operator!(Div, div, |a, b| a.combine(b, Exact::div, |a, b, bits| a.mul(&b.inverse(bits)?, bits), Interval::div));
