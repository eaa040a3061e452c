//! Lets one recurrence give a function's value in doubles, and its enclosure in intervals.

use super::Func;
use crate::interval::Interval;
use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Number:
    Copy + Neg<Output = Self> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const PI: Self;
    fn exact(x: f64) -> Self;
    fn squared(self) -> Self;
    fn through(self, function: Func) -> Self;
}

impl Number for f64 {
    const PI: Self = std::f64::consts::PI;

    fn exact(x: f64) -> Self {
        x
    }

    fn squared(self) -> Self {
        self * self
    }

    fn through(self, function: Func) -> Self {
        function.at(self, self)
    }
}

impl Number for Interval {
    const PI: Self = Interval::PI;

    fn exact(x: f64) -> Self {
        crate::ir::Constant::exact(x).range
    }

    fn squared(self) -> Self {
        self.powi(2)
    }

    fn through(self, function: Func) -> Self {
        function.of(self)
    }
}
