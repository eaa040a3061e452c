//! The kinds of number that a tape can be interpreted on.

use super::func::{self, Func};
use super::recipe::Step;
use super::{Column, Constant, Datum, real};
use crate::interval::{Decoration, Interval};
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

/// Several sums over the same rows, as functions of some arguments. One pass over the rows gives them all.
pub trait Totals: Send + Sync {
    fn values(&self, arguments: &[f64]) -> Arc<[f64]>;
    fn ranges(&self, arguments: &[Interval]) -> Arc<[Interval]>;
    /// The operations on vectors in one pass.
    fn size(&self) -> usize;
    /// The entries, if the one sum only picks from a table.
    fn entries(&self) -> Option<&Column> {
        None
    }
}

impl std::fmt::Debug for dyn Totals {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Totals")
    }
}

/// The meaning of each [`Node`](super::Node) for one kind of number.
pub trait Scalar: Copy + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    fn constant(constant: &Constant) -> Self;
    fn datum(datum: Datum) -> Self {
        Self::constant(&datum.constant())
    }
    /// `None` if rows cannot be taken in vectors, and must be added one by one.
    fn totals(_totals: &dyn Totals, _arguments: &[Self]) -> Option<Arc<[Self]>> {
        None
    }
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

    fn datum(datum: Datum) -> f64 {
        datum.value
    }

    fn totals(totals: &dyn Totals, arguments: &[f64]) -> Option<Arc<[f64]>> {
        Some(totals.values(arguments))
    }

    #[inline]
    fn divide(self, by: f64) -> f64 {
        real::divide(self, by)
    }

    #[inline]
    fn chain(self, other: f64) -> f64 {
        if (self == 0.0) | (other == 0.0) { 0.0 } else { self * other }
    }

    fn whole_power(self, n: i64) -> f64 {
        real::whole_power(self, n)
    }

    #[inline]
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

    fn datum(datum: Datum) -> Self {
        datum.range()
    }

    fn totals(totals: &dyn Totals, arguments: &[Self]) -> Option<Arc<[Self]>> {
        Some(totals.ranges(arguments))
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

impl Scalar for Constant {
    fn constant(constant: &Constant) -> Self {
        *constant
    }

    fn totals(totals: &dyn Totals, arguments: &[Self]) -> Option<Arc<[Self]>> {
        let values = totals.values(&arguments.iter().map(|constant| constant.value).collect::<Vec<_>>());
        let ranges = totals.ranges(&arguments.iter().map(|constant| constant.range).collect::<Vec<_>>());
        Some(values.iter().zip(&*ranges).map(|(&value, &range)| Self::from_range(value, range, || None)).collect())
    }

    fn divide(self, b: Self) -> Self {
        Constant::divide(self, b)
    }

    fn chain(self, b: Self) -> Self {
        if self.is_defined() && b.is_defined() && self.value.is_finite() && b.value.is_finite() {
            return self * b;
        }
        Self::from_range(self.value.chain(b.value), self.range.chain(b.range), || None)
    }

    fn whole_power(self, n: i64) -> Self {
        Constant::whole_power(self, n)
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        if self.is(1.0) || self.is(0.0) {
            return if self.is(1.0) { then } else { otherwise };
        }
        let range = self.range.select(then.range, otherwise.range);
        Self::from_range(self.value.select(then.value, otherwise.value), range, || None)
    }

    fn call(function: Func, a: Self, b: Self) -> Self {
        Self::from_range(function.at(a.value, b.value), function.over(a.range, b.range), || {
            let arguments = if function.arity == 2 { a.recipe()?.join(&b.recipe()?)? } else { a.recipe()? };
            arguments.then(Step::Call(func::all().position(|known| known == function)? as u8))
        })
    }
}

impl Constant {
    /// The base of natural logarithms.
    pub fn e() -> Self {
        let one = Self::exact(1.0);
        Self::call(&func::EXP, one, one)
    }
}
