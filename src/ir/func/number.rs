//! Lets one recurrence give a function's value in doubles or in vectors of them, and its enclosure in intervals.

use super::{COS, EXP, SIN};
use crate::interval::Interval;
use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Number:
    Copy + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// Exactly `x`, as a number of this kind.
    fn number(self, x: f64) -> Self;
    fn exp(self) -> Self;
    fn cos_and_sin(self) -> [Self; 2];

    #[inline(always)]
    fn pi(self) -> Self {
        self.number(std::f64::consts::PI)
    }

    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    /// `self * factor + term`, in one instruction where there is one.
    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }
}

impl Number for f64 {
    fn number(self, x: f64) -> Self {
        x
    }

    fn exp(self) -> Self {
        EXP.at(self, self)
    }

    fn cos_and_sin(self) -> [Self; 2] {
        [COS.at(self, self), SIN.at(self, self)]
    }
}

impl Number for Interval {
    fn number(self, x: f64) -> Self {
        crate::ir::Constant::exact(x).range
    }

    fn exp(self) -> Self {
        EXP.of(self)
    }

    fn cos_and_sin(self) -> [Self; 2] {
        [COS.of(self), SIN.of(self)]
    }

    fn pi(self) -> Self {
        Self::PI
    }

    fn squared(self) -> Self {
        self.powi(2)
    }
}
