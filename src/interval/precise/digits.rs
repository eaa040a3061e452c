//! Bounded intervals whose ends have many binary digits.

use crate::interval::Interval;
use dashu_float::round::mode::{Down, HalfEven, Up};
use dashu_float::{Context, FBig, FpResult, Repr, round::Round};
use dashu_int::IBig;
use dashu_int::ops::BitTest;
use dashu_ratio::RBig;

pub type Float = Repr<2>;

/// Binary exponents stay within this, far from where their own arithmetic would overflow.
const LARGEST_EXPONENT: isize = 1 << 24;
/// dashu promises correctly rounded functions. They are trusted only to within this many more bits than are kept.
const GUARD_BITS: usize = 8;

#[derive(Clone, Debug)]
pub struct Digits {
    pub lo: Float,
    pub hi: Float,
}

/// The least `n` with `|x| < 2^n`, and 0 for zero.
pub fn order(x: &Float) -> isize {
    if x.significand().is_zero() { 0 } else { x.exponent() + x.significand().bit_len() as isize }
}

/// A result, unless it failed or is out of range. Zero has no sign here.
fn kept<R: Round>(result: FpResult<FBig<R, 2>>) -> Option<Float> {
    let x = result.ok()?.value().into_repr();
    if x.is_infinite() || order(&x).abs() > LARGEST_EXPONENT {
        return None;
    }
    Some(if x.significand().is_zero() { Float::zero() } else { x })
}

fn negated(x: &Float) -> Float {
    if x.significand().is_zero() { Float::zero() } else { Float::new(-x.significand(), x.exponent()) }
}

fn float(x: f64) -> Option<Float> {
    if x.is_finite() { Float::try_from(x + 0.0).ok() } else { None }
}

/// The greatest double that is not above `x`.
fn double_below(x: &Float) -> f64 {
    let mut double = x.to_f64().value().min(f64::MAX);
    while float(double).is_some_and(|double| double > *x) {
        double = double.next_down();
    }
    double + 0.0
}

/// The fraction that `x` is, unless that would take more than about `bits` bits.
pub fn fraction(x: &Float, bits: usize) -> Option<RBig> {
    let significand = x.significand().clone();
    let shift = x.exponent().unsigned_abs();
    if shift > bits {
        None
    } else if x.exponent() >= 0 {
        Some((significand << shift).into())
    } else {
        Some(RBig::from_parts(significand, dashu_int::UBig::ONE << shift))
    }
}

impl Digits {
    pub fn of_interval(x: Interval) -> Option<Self> {
        Some(Self { lo: float(x.lo)?, hi: float(x.hi)? })
    }

    pub fn of_fraction(x: &RBig, bits: usize) -> Option<Self> {
        let top = x.numerator();
        let bottom = x.denominator();
        let lo = kept(Context::<Down>::new(bits).div_int(top, bottom))?;
        Some(Self { lo, hi: kept(Context::<Up>::new(bits).div_int(top, bottom))? })
    }

    pub fn interval(&self) -> Interval {
        Interval::new(double_below(&self.lo), 0.0 - double_below(&negated(&self.hi)))
    }

    pub fn is_positive(&self) -> bool {
        *self.lo.significand() > IBig::ZERO
    }

    pub fn is_negative(&self) -> bool {
        *self.hi.significand() < IBig::ZERO
    }

    /// The least `n` with `|x| < 2^n` throughout.
    pub fn order(&self) -> isize {
        order(&self.lo).max(order(&self.hi))
    }

    pub fn neg(&self) -> Self {
        Self { lo: negated(&self.hi), hi: negated(&self.lo) }
    }

    pub fn max(&self, other: &Self) -> Self {
        Self { lo: (&self.lo).max(&other.lo).clone(), hi: (&self.hi).max(&other.hi).clone() }
    }

    pub fn abs(&self) -> Self {
        self.max(&self.neg()).max(&Self { lo: Float::zero(), hi: Float::zero() })
    }

    pub fn add(&self, other: &Self, bits: usize) -> Option<Self> {
        let lo = kept(Context::<Down>::new(bits).add(&self.lo, &other.lo))?;
        Some(Self { lo, hi: kept(Context::<Up>::new(bits).add(&self.hi, &other.hi))? })
    }

    pub fn mul(&self, other: &Self, bits: usize) -> Option<Self> {
        let down = |a, b| kept(Context::<Down>::new(bits).mul(a, b));
        let up = |a, b| kept(Context::<Up>::new(bits).mul(a, b));
        let Self { lo: a, hi: b } = self;
        let Self { lo: c, hi: d } = other;
        if self.is_positive() && other.is_positive() {
            return Some(Self { lo: down(a, c)?, hi: up(b, d)? });
        }
        let lo = down(a, c)?.min(down(a, d)?).min(down(b, c)?).min(down(b, d)?);
        Some(Self { lo, hi: up(a, c)?.max(up(a, d)?).max(up(b, c)?).max(up(b, d)?) })
    }

    pub fn inverse(&self, bits: usize) -> Option<Self> {
        if !self.is_positive() && !self.is_negative() {
            return None;
        }
        let lo = kept(Context::<Down>::new(bits).div(&Float::one(), &self.hi))?;
        Some(Self { lo, hi: kept(Context::<Up>::new(bits).div(&Float::one(), &self.lo))? })
    }

    /// Encloses the number that a function of dashu's computes.
    pub fn computed(bits: usize, f: impl FnOnce(Context<HalfEven>) -> FpResult<FBig<HalfEven, 2>>) -> Option<Self> {
        let x = kept(f(Context::new(bits + GUARD_BITS)))?;
        let error =
            if x.significand().is_zero() { Float::zero() } else { Float::new(IBig::ONE, order(&x) - bits as isize) };
        Self { lo: x.clone(), hi: x }.add(&Self { lo: negated(&error), hi: error }, bits)
    }

    /// The range of an increasing function.
    pub fn rising(&self, bits: usize, f: Function) -> Option<Self> {
        let at_lo = Self::computed(bits, |context| f(context, &self.lo))?;
        if self.lo == self.hi {
            return Some(at_lo);
        }
        Some(Self { lo: at_lo.lo, hi: Self::computed(bits, |context| f(context, &self.hi))?.hi })
    }

    /// The range of a function whose value and slope are both between -1 and 1.
    pub fn wave(&self, bits: usize, f: Function) -> Option<Self> {
        let spread = self.add(&self.neg(), bits)?;
        let range = Self::computed(bits, |context| f(context, &self.lo))?.add(&spread, bits)?;
        Some(Self { lo: range.lo.max(Float::neg_one()), hi: range.hi.min(Float::one()) })
    }
}

pub type Function = fn(Context<HalfEven>, &Float) -> FpResult<FBig<HalfEven, 2>>;
