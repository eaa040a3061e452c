//! Intervals of real numbers, rounded outward, that also record how well-behaved the function was.

pub mod precise;
pub mod round;

use round::{add_down, add_up, div_down, div_up, mul_down, mul_up, power_by};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// What is known of a function over a box. Each decoration includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decoration {
    /// It may be undefined in places. The interval holds the values that it does take.
    Partial,
    /// It is defined all over the box, but may jump.
    Defined,
    /// It is the integral of its derivative within the box, so mean-value bounds hold.
    Continuous,
    /// It is smooth on an open set round the box.
    Smooth,
}

/// The reals from `lo` to `hi`. An infinite end means that there is no bound; `lo > hi` is the empty set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub lo: f64,
    pub hi: f64,
    pub decoration: Decoration,
}

impl Interval {
    pub const EMPTY: Self = Self { lo: f64::INFINITY, hi: f64::NEG_INFINITY, decoration: Decoration::Partial };
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    pub const NON_NEGATIVE: Self = Self::new(0.0, f64::INFINITY);
    pub const UNIT: Self = Self::new(-1.0, 1.0);
    pub const ZERO: Self = Self::point(0.0);
    pub const ONE: Self = Self::point(1.0);
    pub const PI: Self = Self::new(std::f64::consts::PI, std::f64::consts::PI.next_up());

    pub const fn new(lo: f64, hi: f64) -> Self {
        Self { lo, hi, decoration: Decoration::Smooth }
    }

    pub const fn point(x: f64) -> Self {
        Self::new(x, x)
    }

    /// The reals that round to `x`, and a little more.
    pub const fn around(x: f64) -> Self {
        Self::new(x.next_down(), x.next_up())
    }

    pub fn points(x: &[f64]) -> Vec<Self> {
        x.iter().map(|&x| Self::point(x)).collect()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    #[inline]
    pub fn is_point(self) -> bool {
        self.lo == self.hi
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.lo == 0.0 && self.hi == 0.0
    }

    /// Whether it is not zero, but so near it that a value or its slope has lost digits to underflow.
    pub fn has_underflowed(self) -> bool {
        self.magnitude() < 1e-290 && !self.is_zero()
    }

    #[inline]
    pub fn is_bounded(self) -> bool {
        self.lo.is_finite() && self.hi.is_finite()
    }

    /// Whether what it encloses is surely defined and finite.
    pub fn is_number(self) -> bool {
        self.decoration > Decoration::Partial && self.is_bounded()
    }

    /// Whether what it encloses is surely defined, and within these limits.
    pub fn is_surely_within(self, allowed: Self) -> bool {
        self.decoration > Decoration::Partial && allowed.lo <= self.lo && self.hi <= allowed.hi
    }

    #[inline]
    pub fn contains(self, x: f64) -> bool {
        self.lo <= x && x <= self.hi
    }

    pub fn width(self) -> f64 {
        self.hi - self.lo
    }

    /// The largest absolute value.
    #[inline]
    pub fn magnitude(self) -> f64 {
        self.hi.max(-self.lo)
    }

    /// The smallest absolute value.
    #[inline]
    pub fn distance_from_zero(self) -> f64 {
        self.lo.max(-self.hi).max(0.0)
    }

    /// A finite point inside: the middle, if there is one.
    #[inline]
    pub fn mid(self) -> f64 {
        if self.is_bounded() { 0.5 * self.lo + 0.5 * self.hi } else { 0.0 }.max(self.lo).min(self.hi)
    }

    /// These numbers, with a decoration no better than `decoration`.
    #[inline]
    pub fn at_most(self, decoration: Decoration) -> Self {
        Self { decoration: self.decoration.min(decoration), ..self }
    }

    /// The numbers that are also in `other`, with this interval's decoration.
    #[inline]
    pub fn meet(self, other: Self) -> Self {
        let lo = self.lo.max(other.lo);
        let hi = self.hi.min(other.hi);
        if lo > hi { Self::EMPTY } else { Self { lo, hi, ..self } }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi), decoration: self.decoration.min(other.decoration) }
    }

    pub fn abs(self) -> Self {
        if self.is_empty() {
            return self;
        }
        let kink = if self.contains(0.0) { Decoration::Continuous } else { Decoration::Smooth };
        Self { lo: self.distance_from_zero(), hi: self.magnitude(), ..self }.at_most(kink)
    }

    pub fn powi(self, n: i64) -> Self {
        if self.is_empty() {
            return self;
        }
        if n <= 0 {
            return if n == 0 { Self::ONE.at_most(self.decoration) } else { (Self::ONE / self).powi(-n) };
        }
        if n == 2 {
            let [least, most] = [self.distance_from_zero(), self.magnitude()];
            return Self { lo: mul_down(least, least), hi: mul_up(most, most), ..self };
        }
        let down = |x: f64| power_by(x, n as u64, mul_down);
        let up = |x: f64| power_by(x, n as u64, mul_up);
        if n % 2 == 0 {
            return Self { lo: down(self.distance_from_zero()), hi: up(self.magnitude()), ..self };
        }
        let lo = if self.lo < 0.0 { -up(-self.lo) } else { down(self.lo) };
        Self { lo, hi: if self.hi < 0.0 { -down(-self.hi) } else { up(self.hi) }, ..self }
    }

    #[inline(always)]
    fn combine(self, other: Self, ends: impl FnOnce() -> (f64, f64)) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::EMPTY;
        }
        let (lo, hi) = ends();
        Self { lo, hi, decoration: self.decoration.min(other.decoration) }
    }
}

impl Neg for Interval {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self { lo: -self.hi, hi: -self.lo, ..self }
    }
}

impl Add for Interval {
    type Output = Self;
    #[inline]
    fn add(self, b: Self) -> Self {
        self.combine(b, || (add_down(self.lo, b.lo), add_up(self.hi, b.hi)))
    }
}

impl Sub for Interval {
    type Output = Self;
    #[inline]
    fn sub(self, b: Self) -> Self {
        self + -b
    }
}

impl Mul for Interval {
    type Output = Self;
    #[inline]
    fn mul(self, b: Self) -> Self {
        if self.is_empty() || b.is_empty() {
            return Self::EMPTY;
        }
        let decoration = self.decoration.min(b.decoration);
        if (b.lo < 0.0) & (b.hi > 0.0) {
            let lo = mul_down(self.lo, b.hi).min(mul_down(self.hi, b.lo));
            return Self { lo, hi: mul_up(self.lo, b.lo).max(mul_up(self.hi, b.hi)), decoration };
        }
        // Signs cannot be predicted, so nothing branches on them. Both factors are negated if `b` is negative.
        let flips = b.lo < 0.0;
        let [lo, hi] = [choose(flips, -self.hi, self.lo), choose(flips, -self.lo, self.hi)];
        let [least, most] = [choose(flips, -b.hi, b.lo), choose(flips, -b.lo, b.hi)];
        Self {
            lo: mul_down(lo, choose(lo >= 0.0, least, most)),
            hi: mul_up(hi, choose(hi >= 0.0, most, least)),
            decoration,
        }
    }
}

/// Choosing between bits needs no branch, as choosing between doubles may.
#[inline(always)]
fn choose(condition: bool, then: f64, otherwise: f64) -> f64 {
    f64::from_bits(std::hint::select_unpredictable(condition, then.to_bits(), otherwise.to_bits()))
}

impl Div for Interval {
    type Output = Self;
    fn div(self, b: Self) -> Self {
        if b.is_zero() {
            return Self::EMPTY;
        }
        let by_positive = |a: Self, b: Self| {
            (div_down(a.lo, if a.lo >= 0.0 { b.hi } else { b.lo }), div_up(a.hi, if a.hi >= 0.0 { b.lo } else { b.hi }))
        };
        let quotient = self.combine(b, || match () {
            _ if b.lo >= 0.0 => by_positive(self, b),
            _ if b.hi <= 0.0 => by_positive(-self, -b),
            _ if self.is_zero() => (0.0, 0.0),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        });
        if b.contains(0.0) { quotient.at_most(Decoration::Partial) } else { quotient }
    }
}

impl std::iter::Sum for Interval {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}
