//! The elementary functions from which the rest are made. Each gives `None` where its argument may be outside its
//! domain or is too large to be worth the work, and the caller falls back on doubles.

use super::digits::{Digits, Function, order};
use super::exact::Exact;
use super::real::Real;
use dashu_ratio::RBig;
use std::cmp::Ordering;

/// Exponentials are taken of numbers below 2 to this power, which keeps their binary exponents in range.
const LARGEST_GROWTH: isize = 22;
/// Reducing an angle takes as many bits of pi as it has before the point. This covers a product of two doubles.
const LARGEST_ANGLE: isize = 2048;
/// A series is not summed for numbers beyond 2 to plus or minus this, where it may need as many bits.
const LARGEST_ORDER: isize = 4096;

impl Real {
    pub fn pi(bits: usize) -> Self {
        let digits = |_: &Digits| Digits::computed(bits, |context| Ok(context.pi(None)));
        Self::of_fraction(RBig::ONE, bits).result(Some(Exact::PI), digits).expect("pi is in range")
    }

    fn exactly(&self, rule: impl FnOnce(&Exact) -> Option<Exact>) -> Option<Exact> {
        self.exact.as_ref().and_then(rule)
    }

    fn is_positive(&self) -> bool {
        self.sign() == Some(Ordering::Greater)
    }

    /// A function given by a series near zero, of an argument below 2 to the power `largest`.
    fn series(
        &self,
        exact: Option<Exact>,
        largest: isize,
        range: impl FnOnce(&Digits) -> Option<Digits>,
    ) -> Option<Self> {
        self.result(exact, |x| {
            let is_extreme = x.order() > largest || order(&x.lo).min(order(&x.hi)) < -LARGEST_ORDER;
            if is_extreme { None } else { range(x) }
        })
    }

    pub fn exp(&self) -> Option<Self> {
        self.series(self.exactly(Exact::exp), LARGEST_GROWTH, |x| x.rising(self.bits, |c, x| c.exp(x, None)))
    }

    pub fn ln(&self) -> Option<Self> {
        if !self.is_positive() {
            return None;
        }
        self.result(self.exactly(Exact::ln), |x| x.rising(self.bits, |c, x| c.ln(x, None)))
    }

    pub fn sqrt(&self) -> Option<Self> {
        let half = RBig::ONE / RBig::from(2);
        let exact = if self.is_positive() { self.exactly(|x| x.pow(&half)) } else { None };
        self.result(exact, |x| x.rising(self.bits, |c, x| c.sqrt(x)))
    }

    /// The general power, which no negative number has.
    pub fn pow(&self, exponent: &Self) -> Option<Self> {
        match self.sign()? {
            Ordering::Less => None,
            Ordering::Equal if exponent.sign()?.is_eq() => Some(self.number(1)),
            Ordering::Equal => exponent.is_positive().then(|| self.number(0)),
            Ordering::Greater => {
                let exact = self.exactly(|base| base.pow(exponent.fraction()?));
                if exact.is_none() {
                    return (exponent * self.ln()?).exp();
                }
                self.result(exact, |_| (exponent * self.ln()?).exp()?.digits().cloned())
            }
        }
    }

    fn sinusoid(&self, right_angles: u8, f: Function) -> Option<Self> {
        self.series(self.exactly(|x| x.sine(right_angles)), LARGEST_ANGLE, |x| x.wave(self.bits, f))
    }

    pub fn sin(&self) -> Option<Self> {
        self.sinusoid(0, |c, x| c.sin(x, None))
    }

    pub fn cos(&self) -> Option<Self> {
        self.sinusoid(1, |c, x| c.cos(x, None))
    }

    pub fn atan(&self) -> Option<Self> {
        self.series(self.exactly(Exact::atan), LARGEST_ORDER, |x| x.rising(self.bits, |c, x| c.atan(x, None)))
    }
}
