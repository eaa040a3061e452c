//! The error, gamma and Faddeeva functions of one vector, good to about fifteen digits. The polynomials are Chebyshev fits.

use super::elementary::{Attempt, complete, exp, ln, log1p, polynomial, sine};
use crate::ir::func::faddeeva::{self, FAR, LEAST_HEIGHT, POLE_HEIGHT, RATIONAL_HEIGHT, STEP, WINGS};
use crate::ir::func::number::Number;
use fearless_simd::{f64x8, prelude::*, u64x8};

/// `erf(x)/x` in `x^2`, for `|x| <= 1`.
const ERF: [f64; 13] = [
    std::f64::consts::FRAC_2_SQRT_PI,
    -0.3761263890318375,
    0.11283791670954879,
    -0.026866170645076792,
    0.0052239776248180145,
    -0.000854832698083379,
    0.0001205533111164271,
    -1.4925595266831182e-05,
    1.6461000484121368e-06,
    -1.6350312701054695e-07,
    1.4659775274047436e-08,
    -1.1372848856791674e-09,
    5.957176147748911e-11,
];
/// `(1 + 2x) erfcx(x)` in `(x - 4)/(x + 4)`, for `x >= 0` (the map of Shepherd and Laframboise, 1981).
const ERFCX: [f64; 24] = [
    1.2329951186255526,
    -0.1396211168405625,
    0.015379652102610162,
    0.0680970542546862,
    -0.10103906603585294,
    0.09373283499865172,
    -0.06633036582050367,
    0.0371675155318432,
    -0.01619773397992426,
    0.005031970032548695,
    -0.0007577737141838885,
    -0.00019925700412184815,
    0.0001506231178516207,
    -2.439811794207995e-05,
    -1.1225140354449658e-05,
    5.707239573693257e-06,
    2.980596055322769e-07,
    -8.218020654813044e-07,
    7.111912428010423e-08,
    1.0683442926744586e-07,
    -1.6357383982124768e-08,
    -1.2544825403855518e-08,
    1.5712153638319064e-09,
    9.655408225482863e-10,
];
/// Past this `erfc` is zero, and below minus the second `erfcx` is about to overflow.
const ERFC_UNDERFLOW: f64 = 28.0;
const ERFCX_OVERFLOW: f64 = 26.0;
/// Keeps the leading half of a double's digits, whose square is exact.
const LEADING_HALF: u64 = !0 << 27;

/// `lgamma(2 + t)/t`, for `|t| <= 1/2`.
const LN_GAMMA: [f64; 19] = [
    0.42278433509846713,
    0.32246703342411326,
    -0.0673523010531981,
    0.02058080842778038,
    -0.0073855510286719986,
    0.002890510331034267,
    -0.0011927539118428156,
    0.0005096695154115458,
    -0.00022315475400520507,
    9.945767355819498e-05,
    -4.49263133791557e-05,
    2.0505590755833454e-05,
    -9.438715099211532e-06,
    4.38470440459836e-06,
    -2.0439048107029907e-06,
    9.200527894968101e-07,
    -4.3252393445604814e-07,
    2.78740805211359e-07,
    -1.3219945666117874e-07,
];
/// From here on, the asymptotic series are good to the last place.
const ASYMPTOTIC: u8 = 10;
/// Their coefficients, `B(2k)/(2k(2k - 1))` and `B(2k)/(2k)` for the Bernoulli numbers `B`.
const STIRLING: [f64; 8] = [
    1.0 / 12.0,
    -1.0 / 360.0,
    1.0 / 1260.0,
    -1.0 / 1680.0,
    1.0 / 1188.0,
    -691.0 / 360360.0,
    1.0 / 156.0,
    -3617.0 / 122400.0,
];
const DIGAMMA: [f64; 8] =
    [1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32760.0, 1.0 / 12.0, -3617.0 / 8160.0];
const LN_SQRT_2_PI: f64 = 0.9189385332046728;
/// A smaller value of `digamma` has lost a digit to cancellation.
const NEAR_THE_ROOT: f64 = 0.25;
/// Between this and its reciprocal, an argument's square is a normal double.
const LARGEST: f64 = 1e150;

/// `exp(sign x^2)`, without the error of rounding the square.
#[inline(always)]
fn exp_of_square<S: Simd>(simd: S, sign: f64, x: f64x8<S>) -> f64x8<S> {
    let bits: u64x8<S> = x.bitcast();
    let head: f64x8<S> = (bits & u64x8::splat(simd, LEADING_HALF)).bitcast();
    let rest = (x - head) * (x + head) * sign;
    let (of_head, _) = exp(simd, head * head * sign);
    (of_head * rest).mul_add(polynomial(rest, [1.0, 0.5, 1.0 / 6.0]), of_head)
}

/// `erfcx(|x|)`.
#[inline(always)]
fn scaled_tail<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    let size = x.abs();
    polynomial((size - 4.0) / (size + 4.0), ERFCX) / (size * 2.0 + 1.0)
}

/// `erfc(|x|)`.
#[inline(always)]
fn tail<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    let x = x.abs().simd_gt(ERFC_UNDERFLOW).select(f64x8::splat(simd, ERFC_UNDERFLOW), x);
    exp_of_square(simd, -1.0, x) * scaled_tail(x)
}

#[inline(always)]
pub fn erf<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let central = x * polynomial(x * x, ERF);
    complete(x.abs().simd_lt(1.0).select(central, (-tail(simd, x) + 1.0).copysign(x)))
}

#[inline(always)]
pub fn erfc<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let tail = tail(simd, x);
    complete(x.simd_lt(0.0).select(-tail + 2.0, tail))
}

#[inline(always)]
pub fn erfcx<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let scaled = scaled_tail(x);
    let mirrored = exp_of_square(simd, 1.0, x) * 2.0 - scaled;
    (x.simd_lt(0.0).select(mirrored, scaled), x.simd_lt(-ERFCX_OVERFLOW) | x.simd_gt(LARGEST))
}

#[inline(always)]
pub fn ln_erfc<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let (near_one, _) = log1p(simd, -erf(simd, x).0);
    let in_the_tail = ln(simd, scaled_tail(x)).0 - x * x;
    (x.simd_lt(0.5).select(near_one, in_the_tail), x.simd_gt(LARGEST))
}

/// Small arguments are brought next to 2 by `gamma(x + 1) = x gamma(x)`.
#[inline(always)]
pub fn ln_gamma<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let whole = (x + 0.5).floor();
    let t = x - whole;
    let mut factors = f64x8::splat(simd, 1.0);
    for k in 2..ASYMPTOTIC {
        factors = whole.simd_gt(f64::from(k)).select(factors * (t + f64::from(k)), factors);
    }
    let is_large = x.simd_ge(f64::from(ASYMPTOTIC));
    let is_small = whole.simd_lt(2.0);
    let divisors = whole.simd_lt(1.0).select(x * (x + 1.0), x);
    let (logarithm, _) = ln(simd, is_large.select(x, is_small.select(divisors, factors)));

    let shifted = t * polynomial(t, LN_GAMMA) + is_small.select(-logarithm, logarithm);
    let inverse = f64x8::splat(simd, 1.0) / x;
    let stirling = (x - 0.5) * logarithm - x + (inverse * polynomial(inverse * inverse, STIRLING) + LN_SQRT_2_PI);
    (is_large.select(stirling, shifted), x.simd_lt(1.0 / LARGEST) | x.simd_gt(LARGEST))
}

/// Small arguments are raised by `digamma(x + 1) = digamma(x) + 1/x`, with the reciprocals added as one fraction.
#[inline(always)]
pub fn digamma<S: Simd>(simd: S, x: f64x8<S>) -> Attempt<S> {
    let mut raised = x;
    let mut numerator = f64x8::splat(simd, 0.0);
    let mut denominator = f64x8::splat(simd, 1.0);
    for _ in 0..ASYMPTOTIC {
        let is_small = raised.simd_lt(f64::from(ASYMPTOTIC));
        numerator = is_small.select(numerator.mul_add(raised, denominator), numerator);
        denominator = is_small.select(denominator * raised, denominator);
        raised = is_small.select(raised + 1.0, raised);
    }
    let inverse = f64x8::splat(simd, 1.0) / raised;
    let square = inverse * inverse;
    let result = ln(simd, raised).0 - (inverse * 0.5 + square * polynomial(square, DIGAMMA) + numerator / denominator);
    (result, x.simd_lt(1.0 / LARGEST) | x.simd_gt(LARGEST) | result.abs().simd_lt(NEAR_THE_ROOT))
}

impl<S: Simd> Number for f64x8<S> {
    #[inline(always)]
    fn number(self, x: f64) -> Self {
        Self::splat(self.simd, x)
    }

    #[inline(always)]
    fn exp(self) -> Self {
        exp(self.simd, self).0
    }

    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }

    #[inline(always)]
    fn cos_and_sin(self) -> [Self; 2] {
        [sine(self.simd, self, 0.5).0, sine(self.simd, self, 0.0).0]
    }
}

/// One part of a derivative of Faddeeva's function. A formula that no lane needs is not computed.
#[inline(always)]
pub fn faddeeva<S: Simd>(simd: S, order: usize, part: usize, u: f64x8<S>, v: f64x8<S>) -> Attempt<S> {
    let size = u.abs().max(v);
    let is_wing = size.simd_ge(WINGS.start) & v.simd_gt(LEAST_HEIGHT);
    let is_rational = !is_wing & v.simd_ge(if order < 2 { RATIONAL_HEIGHT } else { f64::INFINITY });
    let is_core = !is_wing & !is_rational & v.simd_ge(0.0);
    let mut result = f64x8::splat(simd, f64::NAN);
    if order < 2 && is_rational.any_true() {
        result = is_rational.select(faddeeva::rational(order, [u, v])[part], result);
    }
    if is_core.any_true() {
        let remainder = u - (u * (1.0 / STEP)).trunc() * STEP;
        let sum = faddeeva::trapezoids(order, [u, v], remainder, size.max(1.0))[part];
        let has_pole = v.simd_lt(POLE_HEIGHT) & u.abs().simd_le(FAR);
        result = is_core.select(has_pole.select(sum + faddeeva::pole(order, [u, v])[part], sum), result);
    }
    if is_wing.any_true() {
        result = is_wing.select(faddeeva::wing(order, [u, v])[part], result);
    }
    (result, u.abs().simd_ge(WINGS.end) | v.simd_ge(WINGS.end))
}
