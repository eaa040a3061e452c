//! Arithmetic rounded towards minus or plus infinity, without changing the processor's rounding mode.
//!
//! Exact results stay exact where that is cheap to see, because `sqrt(x - 2)` at 2 and `floor(2x)` at 3 depend on it.

/// Whether two doubles have so few significant bits that a double holds all of their product's.
#[inline(always)]
fn has_few_bits(a: f64, b: f64) -> bool {
    let zeros = |x: f64| (x.to_bits() | 1 << 52).trailing_zeros();
    let a = zeros(a);
    let b = zeros(b);
    (a + b > 52) | (a == 52) | (b == 52)
}

/// Whether a result has neither overflowed nor underflowed.
#[inline(always)]
fn is_roomy(x: f64) -> bool {
    x.abs() > f64::MIN_POSITIVE && x.abs() < f64::INFINITY
}

#[inline]
fn is_exact_product(a: f64, b: f64, product: f64) -> bool {
    has_few_bits(a, b) && is_roomy(product)
}

/// One step down from a rounded result whose true sign is known.
#[inline]
fn step_down(rounded: f64, positive: bool) -> f64 {
    if positive && rounded == 0.0 { 0.0 } else { rounded.next_down() }
}

/// The next double down if `is_chosen`, from one that is finite and then not zero. Which it is cannot be predicted, so
/// nothing here branches.
#[inline(always)]
fn step_down_if(x: f64, is_chosen: bool) -> f64 {
    let bits = x.to_bits() as i64;
    let towards_zero = bits >> 63 | 1;
    f64::from_bits((bits - (towards_zero & -i64::from(is_chosen))) as u64)
}

#[inline(always)]
pub fn add_down(a: f64, b: f64) -> f64 {
    let sum = a + b;
    // Knuth's two-sum gives the rounding error exactly, or NaN after an overflow.
    let b_part = sum - a;
    let error = (a - (sum - b_part)) + (b - b_part);
    if error.is_nan() { sum.next_down() } else { step_down_if(sum, error < 0.0) }
}

#[inline]
pub fn add_up(a: f64, b: f64) -> f64 {
    -add_down(-a, -b)
}

/// An infinite end stands for large finite numbers, so zero times it is zero.
#[inline(always)]
pub fn mul_down(a: f64, b: f64) -> f64 {
    let product = a * b;
    if is_roomy(product) {
        step_down_if(product, !has_few_bits(a, b))
    } else if a == 0.0 || b == 0.0 {
        0.0
    } else {
        step_down(product, (a > 0.0) == (b > 0.0))
    }
}

#[inline]
pub fn mul_up(a: f64, b: f64) -> f64 {
    -mul_down(-a, b)
}

/// `b` is not negative; zero stands for small positive numbers.
#[inline]
pub fn div_down(a: f64, b: f64) -> f64 {
    if a == 0.0 || (b.is_infinite() && a.is_finite()) {
        return 0.0;
    }
    let quotient = a / b.abs();
    if quotient * b == a && is_exact_product(quotient, b, a) { quotient } else { step_down(quotient, a > 0.0) }
}

#[inline]
pub fn div_up(a: f64, b: f64) -> f64 {
    -div_down(-a, b)
}

/// The two doubles round the square root of `x`, or the root twice if it is exact.
pub fn sqrt_bounds(x: f64) -> (f64, f64) {
    let root = x.sqrt();
    let exact = x == 0.0 || (root * root == x && is_exact_product(root, root, x));
    if exact { (root, root) } else { (root.next_down(), root.next_up()) }
}

/// `base^exponent` by repeated squaring, for `exponent >= 1` and any associative product.
#[inline]
pub fn power_by<T: Clone>(base: T, exponent: u64, mut multiply: impl FnMut(T, T) -> T) -> T {
    let mut result = base.clone();
    for bit in (0..exponent.ilog2()).rev() {
        result = multiply(result.clone(), result);
        if exponent >> bit & 1 == 1 {
            result = multiply(result, base.clone());
        }
    }
    result
}
