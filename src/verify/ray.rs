//! Bounds over a cone that runs to infinity, where plain intervals give `inf - inf`.

use crate::interval::round::power_by;
use crate::interval::{Decoration, Interval};
use crate::ir::func::{COSH, EXP, Func};
use crate::ir::{Constant, Scalar};
use std::ops::{Add, Mul, Neg, Sub};

/// Enough for the square of the gradient of a polynomial of degree 7. Past that, only plain ranges are kept.
const TERMS: usize = 13;
/// The values of `t`.
const ONWARD: Interval = Interval::new(1.0, f64::INFINITY);

/// A quantity that, at each `t >= 1`, lies in a polynomial in `t` with interval coefficients.
#[derive(Clone, Copy)]
pub struct Ray {
    coefficients: [Interval; TERMS],
    degree: usize,
    /// Encloses the values over all `t`.
    pub range: Interval,
}

impl Ray {
    pub fn flat(range: Interval) -> Self {
        let mut coefficients = [Interval::ZERO; TERMS];
        coefficients[0] = range;
        Self { coefficients, degree: 0, range }
    }

    /// `start + slope * t`.
    pub fn line(start: f64, slope: Interval) -> Self {
        Self::polynomial(1, Interval::ALL, |k| [Interval::point(start), slope][k])
    }

    /// `range` is what plain interval arithmetic says of the same quantity.
    fn polynomial(degree: usize, range: Interval, coefficient: impl Fn(usize) -> Interval) -> Self {
        if degree == 0 || degree >= TERMS || range.is_empty() {
            return Self::flat(range);
        }
        let mut ray = Self { degree, ..Self::flat(range) };
        (0..=degree).for_each(|k| ray.coefficients[k] = coefficient(k));
        Self { range: range.meet(ray.leading(0)), ..ray }
    }

    /// The terms of degree `from` and above, divided by `t^from`, by Horner's rule.
    fn leading(&self, from: usize) -> Interval {
        let terms = self.coefficients[..=self.degree].iter().skip(from).rev();
        terms.fold(Interval::ZERO, |sum, &coefficient| sum * ONWARD + coefficient)
    }

    /// Whether it is at last above some positive multiple of `t^degree`.
    pub fn outgrows(&self, degree: usize) -> bool {
        let rest_is_bounded = self.coefficients[..degree].iter().all(|c| c.lo.is_finite());
        rest_is_bounded && !self.range.is_empty() && self.leading(degree).lo > 0.0
    }

    /// Encloses both the quantity and its negative.
    pub fn either_sign(self) -> Self {
        Self::polynomial(self.degree, self.range.hull(-self.range), |k| self.coefficients[k] * Interval::UNIT)
    }
}

impl Neg for Ray {
    type Output = Self;
    fn neg(self) -> Self {
        Self { coefficients: self.coefficients.map(Neg::neg), range: -self.range, ..self }
    }
}

impl Add for Ray {
    type Output = Self;
    fn add(self, b: Self) -> Self {
        Self::polynomial(self.degree.max(b.degree), self.range + b.range, |k| self.coefficients[k] + b.coefficients[k])
    }
}

impl Sub for Ray {
    type Output = Self;
    fn sub(self, b: Self) -> Self {
        self + -b
    }
}

impl Mul for Ray {
    type Output = Self;
    fn mul(self, b: Self) -> Self {
        Self::polynomial(self.degree + b.degree, self.range * b.range, |k| {
            (k.saturating_sub(b.degree)..=k.min(self.degree))
                .map(|i| self.coefficients[i] * b.coefficients[k - i])
                .sum()
        })
    }
}

impl Scalar for Ray {
    fn constant(constant: &Constant) -> Self {
        Self::flat(constant.range)
    }

    fn divide(self, by: Self) -> Self {
        let degree = if by.range.contains(0.0) { 0 } else { self.degree };
        Self::polynomial(degree, self.range / by.range, |k| self.coefficients[k] / by.range)
    }

    fn chain(self, other: Self) -> Self {
        let is_defined = self.range.decoration.min(other.range.decoration) > Decoration::Partial;
        if is_defined { self * other } else { Self::flat(self.range.chain(other.range)) }
    }

    fn whole_power(self, n: i64) -> Self {
        if !(1..TERMS as i64).contains(&n) || self.degree * n as usize >= TERMS {
            return Self::flat(self.range.powi(n));
        }
        // A product does not know that its factors are equal, so it would lose the sign of an even power.
        let power = power_by(self, n as u64, Mul::mul);
        let top = self.coefficients[self.degree].powi(n);
        Self::polynomial(
            power.degree,
            self.range.powi(n),
            |k| if k == power.degree { top } else { power.coefficients[k] },
        )
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        Self::flat(self.range.select(then.range, otherwise.range))
    }

    fn call(function: Func, a: Self, b: Self) -> Self {
        let range = function.over(a.range, b.range);
        // Both functions are above their argument, which shows that they grow where it does.
        let rising = if function == &COSH && !a.outgrows(1) { -a } else { a };
        if (function == &EXP || function == &COSH) && rising.outgrows(1) {
            let above = rising + Self::flat(Interval::NON_NEGATIVE);
            return Self::polynomial(above.degree, range, |k| above.coefficients[k]);
        }
        Self::flat(range)
    }
}
