//! A real constant: its nearest double, an enclosure for proofs, and what defines it.

use super::real;
use super::recipe::{Recipe, Step};
use crate::interval::{Decoration, Interval};
use dashu_int::IBig;
use dashu_ratio::RBig;
use num_rational::Rational64;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, checked_pow};
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::atomic::{AtomicU64, Ordering};

/// Whole numbers up to this size are doubles.
const EXACT: i64 = 1 << 53;
/// A whole double below this size prints as itself.
pub const PRINTED_EXACTLY: f64 = 1e15;
/// A double that ends in fewer zero bits is seldom exactly the decimal that it prints as.
const FEW_BITS: u32 = 8;
/// The product of two numbers between this and its reciprocal is a normal double.
const LARGEST_ORDINARY: f64 = 1e150;

/// Numerals longer than this cannot fit in a recipe, and are not converted.
const LONGEST_NUMERAL: usize = 400;

/// Which real number a constant is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Definition {
    /// In lowest terms, with both parts doubles. It keeps `0.1 + 0.2 == 0.3` true and `3(1/3)` whole at little cost.
    Fraction(i64, i64),
    /// Just its double, which may be infinite or NaN.
    Double,
    Recipe(Recipe),
    /// Too long for a recipe, so only its enclosure is known. The serial number tells it from others in that enclosure.
    Unrecorded(u64),
}

impl Definition {
    fn of(recipe: Option<Recipe>) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        recipe.map_or_else(|| Self::Unrecorded(SERIAL.fetch_add(1, Ordering::Relaxed)), Self::Recipe)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    pub value: f64,
    pub range: Interval,
    definition: Definition,
}

impl Constant {
    pub const PI: Self =
        Self { value: std::f64::consts::PI, range: Interval::PI, definition: Definition::Recipe(Recipe::PI) };
    pub const UNDEFINED: Self = Self { value: f64::NAN, range: Interval::EMPTY, definition: Definition::Double };

    /// Exactly this double.
    #[inline]
    pub fn exact(value: f64) -> Self {
        if value.is_nan() {
            return Self::UNDEFINED;
        }
        let range = if value.is_infinite() { Interval::around(value) } else { Interval::point(value) };
        let whole = value as i64;
        let is_whole = whole as f64 == value && value.abs() <= EXACT as f64;
        Self { value, range, definition: if is_whole { Definition::Fraction(whole, 1) } else { Definition::Double } }
    }

    /// The number that a decimal numeral such as `2.5e-3` stands for.
    pub fn decimal(text: &str) -> Option<Self> {
        let value: f64 = text.parse().ok()?;
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
        let digits = format!("{whole}{decimals}");
        // Without its trailing zeros, a number has one recipe however it is spelt.
        let significant = digits.trim_end_matches('0');
        if significant.trim_start_matches(['-', '+']).is_empty() {
            return Some(Self::exact(0.0));
        }
        let shift = (digits.len() - significant.len()) as i64 - decimals.len() as i64;
        let exponent = exponent.parse::<i64>().ok().and_then(|exponent| exponent.checked_add(shift));
        let fraction = exponent.and_then(|exponent| decimal_fraction(significant, exponent));
        let inexact = || Self::from_range(value, Interval::around(value), || decimal_recipe(significant, exponent?));
        Some(Self::from_fraction(fraction).unwrap_or_else(inexact))
    }

    /// The number that someone who gave this double would have typed: the shortest decimal that rounds to it.
    pub fn typed(value: f64) -> Self {
        if !value.is_finite() || (value.fract() == 0.0 && value.abs() <= EXACT as f64) {
            return Self::exact(value + 0.0);
        }
        let printed = || Self::decimal(&format!("{value:e}")).expect("a double prints as a numeral");
        Self::from_fraction(short_fraction(value)).unwrap_or_else(printed)
    }

    /// Encloses [`Self::typed`], at less cost.
    pub fn typed_range(value: f64) -> Interval {
        if value.is_finite() && value.fract() != 0.0 && value.to_bits().trailing_zeros() < FEW_BITS {
            Interval::around(value)
        } else {
            Self::typed(value).range
        }
    }

    fn from_fraction(fraction: Option<Rational64>) -> Option<Self> {
        let (top, bottom) = fraction?.into_raw();
        if top.unsigned_abs() > EXACT as u64 || bottom > EXACT {
            return None;
        }
        let value = top as f64 / bottom as f64;
        let range = if (bottom as u64).is_power_of_two() { Interval::point(value) } else { Interval::around(value) };
        Some(Self { value, range, definition: Definition::Fraction(top, bottom) })
    }

    pub(super) fn from_range(value: f64, range: Interval, recipe: impl FnOnce() -> Option<Recipe>) -> Self {
        match range.decoration {
            _ if range.is_empty() => Self::UNDEFINED,
            Decoration::Partial => Self { value, range, definition: Definition::of(recipe()) },
            _ if range.is_point() => Self::exact(range.lo),
            _ => Self { value, range: Interval::new(range.lo, range.hi), definition: Definition::of(recipe()) },
        }
    }

    /// This number, defined as the fraction that it has turned out to be, if that is short enough.
    pub(super) fn known_to_be(&self, x: &RBig) -> Option<Self> {
        let top = x.numerator();
        let bottom = IBig::from(x.denominator().clone());
        let small = || Some(Rational64::new_raw(top.try_into().ok()?, (&bottom).try_into().ok()?));
        Self::from_fraction(small()).or_else(|| {
            let recipe = Recipe::EMPTY.then(Step::Whole(top.clone()))?.then(Step::Whole(bottom))?.then(Step::Div)?;
            Some(Self::from_range(self.value, self.range, || Some(recipe)))
        })
    }

    pub(super) fn definition(&self) -> &Definition {
        &self.definition
    }

    pub(super) fn recipe(&self) -> Option<Recipe> {
        match self.definition {
            Definition::Fraction(top, 1) => Recipe::EMPTY.whole(top),
            Definition::Fraction(top, bottom) => Recipe::EMPTY.whole(top)?.whole(bottom)?.then(Step::Div),
            Definition::Double if self.value.is_finite() => Recipe::EMPTY.then(Step::Double(self.value)),
            Definition::Recipe(recipe) => Some(recipe),
            Definition::Double | Definition::Unrecorded(_) => None,
        }
    }

    /// How many functions its definition calls, counting pi as one.
    pub(super) fn calls(&self) -> usize {
        let Definition::Recipe(recipe) = &self.definition else { return 0 };
        recipe.steps().filter(|step| matches!(step, Step::Call(_) | Step::Pi)).count()
    }

    /// The value, if that is a fraction of two doubles.
    pub fn fraction(&self) -> Option<Rational64> {
        let Definition::Fraction(top, bottom) = self.definition else { return None };
        Some(Rational64::new_raw(top, bottom))
    }

    fn binary(
        self,
        other: Self,
        step: Step,
        exact: impl FnOnce(&Rational64, &Rational64) -> Option<Rational64>,
        rounded: impl FnOnce() -> (f64, Interval),
    ) -> Self {
        if let (Some(a), Some(b)) = (self.fraction(), other.fraction())
            && let Some(result) = Self::from_fraction(exact(&a, &b))
        {
            return result;
        }
        let (value, range) = rounded();
        Self::from_range(value, range, || {
            let a = self.recipe()?;
            let b = other.recipe()?;
            // One order for the operands lets `2 pi` and `pi 2` share a node.
            let (a, b) = if matches!(step, Step::Add | Step::Mul) && b < a { (b, a) } else { (a, b) };
            a.join(&b)?.then(step)
        })
    }

    /// Whether it is surely a number.
    #[inline]
    pub fn is_defined(&self) -> bool {
        self.range.decoration > Decoration::Partial
    }

    /// Whether this is exactly `number`.
    #[inline]
    pub fn is(&self, number: f64) -> bool {
        self.range.lo == number && self.range.hi == number && self.is_defined()
    }

    pub fn whole(&self) -> Option<i64> {
        if let Definition::Fraction(whole, 1) = self.definition { Some(whole) } else { None }
    }

    /// Whether this is surely a number other than zero, and far enough from overflow to be moved about in a product.
    #[inline]
    pub fn is_ordinary(&self) -> bool {
        self.is_defined()
            && self.range.distance_from_zero() > 1.0 / LARGEST_ORDINARY
            && self.range.magnitude() < LARGEST_ORDINARY
    }

    /// Whether it has the same [`Self::key`].
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        self.value.to_bits() == other.value.to_bits() && self.key() == other.key()
    }

    /// Equal keys mean the same real number.
    pub fn key(&self) -> impl std::hash::Hash + Eq + use<> {
        // A fraction that is a double has the key of that double.
        (self.value.to_bits(), if self.is(self.value) { Definition::Double } else { self.definition })
    }
}

/// The decimal of up to 15 digits and 18 places that rounds to `value`, if there is one. No two of those share a double.
fn short_fraction(value: f64) -> Option<Rational64> {
    const MOST_PLACES: usize = 18;
    const SCALES: [i64; MOST_PLACES + 1] = {
        let mut scales = [1; MOST_PLACES + 1];
        let mut places = 0;
        while places < MOST_PLACES {
            scales[places + 1] = 10 * scales[places];
            places += 1;
        }
        scales
    };
    let mut bottom = *SCALES.iter().rfind(|&&scale| value.abs() * (scale as f64) < PRINTED_EXACTLY)?;
    let mut top = (value * bottom as f64 + 0.5f64.copysign(value)) as i64;
    if top as f64 / bottom as f64 != value {
        return None;
    }
    let twos = top.trailing_zeros().min(bottom.trailing_zeros());
    top >>= twos;
    bottom >>= twos;
    while top % 5 == 0 && bottom % 5 == 0 {
        top /= 5;
        bottom /= 5;
    }
    Some(Rational64::new_raw(top, bottom))
}

/// `digits * 10^exponent`, if its parts fit.
fn decimal_fraction(digits: &str, exponent: i64) -> Option<Rational64> {
    let top = digits.parse::<i64>().ok()?;
    let scale = 10i64.checked_pow(exponent.unsigned_abs().try_into().ok()?)?;
    Some(if exponent < 0 { Rational64::new(top, scale) } else { top.checked_mul(scale)?.into() })
}

fn decimal_recipe(digits: &str, exponent: i64) -> Option<Recipe> {
    if digits.len() > LONGEST_NUMERAL {
        return None;
    }
    let significand = digits.parse::<i64>().map(IBig::from).or_else(|_| digits.parse()).ok()?;
    Recipe::EMPTY.then(Step::Whole(significand))?.whole(10)?.whole(exponent)?.then(Step::Power)?.then(Step::Mul)
}

fn fraction_power(base: Rational64, exponent: i64) -> Option<Rational64> {
    let power = checked_pow(base, usize::try_from(exponent.unsigned_abs()).ok()?)?;
    if exponent >= 0 { Some(power) } else { Rational64::ONE.checked_div(&power) }
}

impl Neg for Constant {
    type Output = Self;
    fn neg(self) -> Self {
        let definition = match self.definition {
            Definition::Fraction(top, bottom) => Definition::Fraction(-top, bottom),
            Definition::Double => Definition::Double,
            Definition::Recipe(recipe) => Definition::of(recipe.negated()),
            Definition::Unrecorded(_) => Definition::of(None),
        };
        Self { value: 0.0 - self.value, range: -self.range, definition }
    }
}

impl Add for Constant {
    type Output = Self;
    fn add(self, b: Self) -> Self {
        match (self.is(0.0), b.is(0.0)) {
            (true, _) => b,
            (_, true) => self,
            _ => self.binary(b, Step::Add, Rational64::checked_add, || (self.value + b.value, self.range + b.range)),
        }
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
            _ if self.is(-1.0) => -b,
            _ if b.is(-1.0) => -self,
            _ => self.binary(b, Step::Mul, Rational64::checked_mul, || (self.value * b.value, self.range * b.range)),
        }
    }
}

impl Constant {
    pub fn divide(self, b: Self) -> Self {
        self.binary(b, Step::Div, Rational64::checked_div, || (real::divide(self.value, b.value), self.range / b.range))
    }

    pub fn whole_power(self, n: i64) -> Self {
        Self::from_fraction(self.fraction().and_then(|base| fraction_power(base, n))).unwrap_or_else(|| {
            let recipe = || self.recipe()?.whole(n)?.then(Step::Power);
            Self::from_range(real::whole_power(self.value, n), self.range.powi(n), recipe)
        })
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::testing::seeded(5000))]

    #[test]
    fn a_double_stands_for_the_decimal_that_it_prints_as(digits in -1e17..1e17f64, length in 0..17, exponent in -25..5) {
        let value: f64 = format!("{:.0}e{exponent}", digits / 10f64.powi(length)).parse().unwrap();
        let printed = Constant::decimal(&format!("{value:e}")).unwrap();
        proptest::prop_assert!(Constant::typed(value).is_same(&printed), "{value:e}");
        proptest::prop_assert_eq!(Constant::typed_range(value).meet(printed.range), printed.range);
    }
}
