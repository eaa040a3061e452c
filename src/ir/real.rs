//! The operations on doubles whose meaning is not simply the processor's. An undefined result is NaN.

use crate::interval::round::power_by;
use std::ops::Mul;

#[inline]
pub fn divide(x: f64, by: f64) -> f64 {
    if by == 0.0 { f64::NAN } else { x / by }
}

pub fn whole_power(x: f64, n: i64) -> f64 {
    match n {
        0 if x.is_nan() => x,
        0 => 1.0,
        ..0 if x == 0.0 => f64::NAN,
        1..=32 => power_by(x, n as u64, Mul::mul),
        -32..0 => power_by(1.0 / x, n.unsigned_abs(), Mul::mul),
        // Repeated squaring would lose a digit for each digit of the exponent.
        _ => pxfm::f_pow(x, n as f64),
    }
}
