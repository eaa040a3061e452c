//! Faddeeva's function `w(u + iv)` for `v >= 0`, whose real part is Voigt's profile, and its first two derivatives.
//!
//! `w(z)` is `i/pi` times the integral of `exp(-t^2)/(z - t)`. That is taken by the trapezoidal rule, on nodes that have
//! `u` midway between two of them, with the residue of the pole added (Matta and Reichel 1971; Al Azah and Chandler-Wilde
//! 2021). The real part's terms are all positive, so it keeps its digits far in the wings.

use super::Trait::{NeverNegative, Partial};
use super::enclose::within_closed;
use super::number::Number;
use super::{Algebra, Func, Function, Lowering, Partials, Routine};
use crate::interval::Interval;
use crate::ir::{Constant, Id};

pub const STEP: f64 = 0.5;
/// The nodes on each side of zero. The first that is left out has a weight below 5e-19, and is at least a quarter from `u`.
const NODES: usize = 14;
/// The rule's error is an integral along a line 1 above or below `pi/STEP`, on the far side of it from the pole. That is
/// below 2.2e-17, and twice that for the second derivative. The nodes that are left out add less than 3e-17.
const ERROR: f64 = 1e-16;
/// Past this, the pole's term is below 1e-300. From the second up, the rule has no such term.
pub const FAR: f64 = 28.0;
pub const POLE_HEIGHT: f64 = std::f64::consts::PI / STEP;
/// Where the asymptotic series is quicker. So many of its terms leave less than 2e-17 of the sum, and above that height
/// the pole's term, which it lacks, is below 1e-19 of the real part.
pub const WINGS: std::ops::Range<f64> = 8.0..1e50;
const WING_TERMS: usize = 22;
pub const LEAST_HEIGHT: f64 = 1e-6;
/// The series is `i/sqrt(pi)` times the sum of `(2k - 1)!!/2^k z^-(2k + 1)`. These are its coefficients without the `i`,
/// and those of its two derivatives.
const WING_SERIES: [[f64; WING_TERMS]; 3] = {
    let mut series = [[0.0; WING_TERMS]; 3];
    let mut coefficient = 0.5 * std::f64::consts::FRAC_2_SQRT_PI;
    let mut k = 0;
    while k < WING_TERMS {
        let odd = (2 * k + 1) as f64;
        series[0][k] = coefficient;
        series[1][k] = -odd * coefficient;
        series[2][k] = odd * (odd + 1.0) * coefficient;
        coefficient *= odd / 2.0;
        k += 1;
    }
    series
};
/// From this height up, Weideman's rational function (1994) leaves the real part fourteen digits.
pub const RATIONAL_HEIGHT: f64 = 0.1;
/// It is `q/sqrt(pi) + 2 q^2 p(Z)`, with `q = 1/(L - iz)` and `Z = 2Lq - 1`. This is `L`.
const RATIONAL_POLE: f64 = 5.0;
/// The coefficients of `p`, which are those of the Fourier series of `(L^2 + t^2) exp(-t^2)` with `t = L tan(theta/2)`.
const RATIONAL: [f64; 40] = [
    2.71428396891465,
    2.416879026845074,
    1.9890076396674243,
    1.5094521582269185,
    1.0527152315862502,
    0.6713541612479371,
    0.38873029935029707,
    0.2022513927899657,
    0.09307036342772869,
    0.03690514139458183,
    0.01200403917857181,
    0.0028379954888527715,
    0.00026505328751793384,
    -0.00014093138635476923,
    -7.995847342768109e-05,
    -1.5320991592456267e-05,
    3.0249371448644552e-06,
    2.601437170468199e-06,
    4.241084968675529e-07,
    -1.865853393594469e-07,
    -9.738402061532511e-08,
    8.196746339609738e-10,
    1.260095771786911e-08,
    2.2842095589501813e-09,
    -1.3093174843962542e-09,
    -5.171233940902199e-10,
    1.1546085210401108e-10,
    8.887814591429618e-11,
    -8.002633000287965e-12,
    -1.4180756280838148e-11,
    2.2217031867885026e-13,
    2.2514671707985924e-12,
    5.938650976031722e-14,
    -3.670781096324315e-13,
    -1.5168135301024233e-14,
    6.218264567015578e-14,
    1.8593054227499867e-15,
    -1.0920137269514241e-14,
    7.683377730971697e-17,
    1.962880950751673e-15,
];
/// Those of `p` and of the polynomial that takes its place in the first derivative, which leaves fourteen digits too.
const RATIONALS: [[f64; RATIONAL.len()]; 2] = {
    let mut derived = RATIONAL;
    let mut k = 0;
    while k < RATIONAL.len() {
        let next = if k + 1 < RATIONAL.len() { RATIONAL[k + 1] } else { 0.0 };
        derived[k] = (k + 2) as f64 * RATIONAL[k] + (k + 1) as f64 * next;
        k += 1;
    }
    [RATIONAL, derived]
};
/// `w` is the Fourier transform of half a bell, so its `n`th derivative is greatest at 0. Integrating by parts bounds it
/// by the second of these over `|z|^(n + 1)`.
const BOUNDS: [[f64; 2]; 4] = [[1.0, 1.2], [1.13, 1.7], [2.0, 4.7], [4.52, 20.0]];

/// Over a narrower range of `u`, one enclosure at the middle serves as well as one at each end.
const NARROW: f64 = 1e-12;

type Complex<T> = [T; 2];

#[inline(always)]
fn times<T: Number>([a, b]: Complex<T>, [c, d]: Complex<T>) -> Complex<T> {
    [a.times_plus(c, -(b * d)), a.times_plus(d, b * c)]
}

/// `z^(n + 1)`, for `n` up to 2.
#[inline(always)]
fn raised<T: Number>(z: Complex<T>, n: usize) -> Complex<T> {
    match n {
        0 => z,
        1 => times(z, z),
        _ => times(times(z, z), z),
    }
}

/// The rule's sum for the `n`th derivative at `x + iy`. `remainder` is `x % STEP`, and `size` is about `max(|z|, 1)`.
#[inline(always)]
pub fn trapezoids<T: Number>(n: usize, [x, y]: Complex<T>, remainder: T, size: T) -> Complex<T> {
    let h = x.number(STEP);
    let first = remainder + x.number(0.5 * STEP);
    let mut sum = [x.number(0.0); 2];
    // Scaling keeps the squares from overflowing.
    let scale = x.number(1.0) / size;
    let b = y * scale;
    let shrink = x.number(-2.0 * STEP * STEP).exp();
    for (mut node, step) in [(first, h), (first - h, -h)] {
        let mut weight = (-(node * node)).exp();
        let mut ratio = (-(step * (node + node + step))).exp();
        for _ in 0..NODES {
            let a = (x - node) * scale;
            let over_norm = scale / (a.squared() + b.squared());
            let power = raised([a * over_norm, -b * over_norm], n);
            sum = [weight.times_plus(power[0], sum[0]), weight.times_plus(power[1], sum[1])];
            node = node + step;
            weight = weight * ratio;
            ratio = ratio * shrink;
        }
    }
    let factor = (x.number([1.0, -1.0, 2.0][n]) * h) / x.pi();
    [-(factor * sum[1]), factor * sum[0]]
}

/// What the pole adds to the `n`th derivative at `x + iy`.
#[inline(always)]
pub fn pole<T: Number>(n: usize, [x, y]: Complex<T>) -> Complex<T> {
    let one = x.number(1.0);
    let two = x.number(2.0);
    let rate = (two * x.pi()) / x.number(STEP);
    let grown = (rate * y).exp();
    let share = one / (one + grown);
    let size = two * (y * y - x * x).exp() * share;
    let [cos, sin] = (-(two * x * y)).cos_and_sin();
    // The derivative of the pole's logarithm, and then the derivative of that.
    let slope = [-(two * x), rate * grown * share - two * y];
    let squared = times(slope, slope);
    let bend = rate * rate * grown * share * share - two;
    times([size * cos, size * sin], [[one, x.number(0.0)], slope, [squared[0] + bend, squared[1]]][n])
}

/// The `n`th derivative, less the rule's error. `exact` makes a number of the kind that is wanted.
#[inline(always)]
fn rule<T: Number>(n: usize, u: f64, v: f64, exact: impl Fn(f64) -> T) -> Complex<T> {
    let z = [exact(u), exact(v)];
    let sum = trapezoids(n, z, exact(u % STEP), exact(u.abs().max(v).max(1.0)));
    if v >= POLE_HEIGHT || u.abs() > FAR {
        return sum;
    }
    let pole = pole(n, z);
    [sum[0] + pole[0], sum[1] + pole[1]]
}

/// A polynomial with real coefficients has the same value at `t` as its remainder by `t`'s own real quadratic, and
/// that remainder needs no complex products (Knuth, volume 2, 4.6.4). The even and the odd terms are taken apart, so
/// that the processor has two chains of operations to overlap.
#[inline(always)]
fn polynomial<T: Number>(coefficients: &[f64], t: Complex<T>) -> Complex<T> {
    let square = times(t, t);
    let trace = square[0] + square[0];
    let minus_norm = -(square[0].squared() + square[1].squared());
    let mut slopes = [trace.number(0.0); 2];
    let mut offsets = slopes;
    for pair in coefficients.as_chunks::<2>().0.iter().rev() {
        for k in 0..2 {
            let offset = minus_norm.times_plus(slopes[k], trace.number(pair[k]));
            slopes[k] = trace.times_plus(slopes[k], offsets[k]);
            offsets[k] = offset;
        }
    }
    let odd = times(t, [slopes[1].times_plus(square[0], offsets[1]), slopes[1] * square[1]]);
    [slopes[0].times_plus(square[0], offsets[0]) + odd[0], slopes[0].times_plus(square[1], odd[1])]
}

#[inline(always)]
fn reciprocal<T: Number>([x, y]: Complex<T>) -> Complex<T> {
    let over_norm = x.number(1.0) / (x.squared() + y.squared());
    [x * over_norm, -y * over_norm]
}

/// The `n`th derivative of the asymptotic series at `z`.
#[inline(always)]
pub fn wing<T: Number>(n: usize, z: Complex<T>) -> Complex<T> {
    let inverse = reciprocal(z);
    let sum = times(polynomial(&WING_SERIES[n], times(inverse, inverse)), raised(inverse, n));
    [-sum[1], sum[0]]
}

/// The rational function at `x + iy`, or its first derivative. It takes a quarter of the rule's time.
#[inline(always)]
pub fn rational<T: Number>(n: usize, [x, y]: Complex<T>) -> Complex<T> {
    let q = reciprocal([y + x.number(RATIONAL_POLE), -x]);
    let diameter = x.number(2.0 * RATIONAL_POLE);
    let [re, im] = times(q, polynomial(&RATIONALS[n], [diameter * q[0] - x.number(1.0), diameter * q[1]]));
    let sum = times([re + re + x.number(0.5 * std::f64::consts::FRAC_2_SQRT_PI), im + im], raised(q, n));
    if n == 0 { sum } else { [-sum[1], sum[0]] }
}

#[inline(always)]
fn value(n: usize, part: usize, u: f64, v: f64) -> f64 {
    match () {
        _ if v < 0.0 => f64::NAN,
        _ if u.is_infinite() || v.is_infinite() => 0.0,
        _ if WINGS.contains(&u.abs().max(v)) && v > LEAST_HEIGHT => wing(n, [u, v])[part],
        _ => rule(n, u, v, std::convert::identity)[part],
    }
}

fn range(n: usize, part: usize, u: Interval, v: Interval) -> Interval {
    let v = within_closed(v, 0.0, f64::INFINITY);
    if v.is_empty() {
        return v;
    }
    let nearest = Interval::point(u.distance_from_zero().max(v.lo));
    let bound = |n: usize| {
        let decayed = if nearest.lo < 1.0 {
            f64::INFINITY
        } else {
            (Interval::point(BOUNDS[n][1]) / nearest.powi(n as i64 + 1)).hi
        };
        Interval::UNIT * Interval::point(BOUNDS[n][0].min(decayed))
    };
    let envelope = if (n, part) == (0, 0) { bound(0).meet(Interval::NON_NEGATIVE) } else { bound(n) };
    let near = |u: f64| {
        let centre = rule(n, u, v.mid(), |x| v.number(x))[part] + Interval::new(-ERROR, ERROR);
        centre + bound(n + 1) * (v - Interval::point(v.mid()))
    };
    let range = match () {
        _ if !(u.is_bounded() && v.is_bounded()) => envelope,
        // The profile falls away on both sides.
        _ if (n, part) == (0, 0) && u.width() > NARROW => {
            Interval::new(near(u.magnitude()).lo, near(u.distance_from_zero()).hi)
        }
        _ => near(u.mid()) + bound(n + 1) * (u - Interval::point(u.mid())),
    };
    envelope.meet(range).at_most(v.decoration)
}

/// The slope by `u` is the next derivative, and that by `v` is `i` times it.
fn partials(g: &mut dyn Algebra, n: usize, part: usize, u: Id, v: Id) -> Partials {
    let Some(next) = DERIVATIVES.get(2 * n + 2..2 * n + 4) else { return [Some(g.literal(Constant::UNDEFINED)); 2] };
    let same = g.call2(next[part], u, v);
    let other = g.call2(next[1 - part], u, v);
    [Some(same), Some(if part == 0 { g.neg(other) } else { other })]
}

const fn entry<const N: usize, const PART: usize>(name: &'static str) -> Function {
    Function {
        name,
        arity: 2,
        traits: if N + PART == 0 { &[Partial, NeverNegative] } else { &[Partial] },
        value: |u, v| value(N, PART, u, v),
        range: |u, v| range(N, PART, u, v),
        partials: |g, u, v, _| partials(g, N, PART, u, v),
        lowering: Lowering::Vector(Routine::Faddeeva { order: N as u8, part: PART as u8 }),
        ..Function::UNARY
    }
}

pub static RE_W: Function = entry::<0, 0>("rew");
static IM_W: Function = entry::<0, 1>("imw");
static RE_W1: Function = entry::<1, 0>("rew1");
static IM_W1: Function = entry::<1, 1>("imw1");
static RE_W2: Function = entry::<2, 0>("rew2");
static IM_W2: Function = entry::<2, 1>("imw2");

/// The real and the imaginary part of `w`, of its first derivative and of its second.
pub static DERIVATIVES: &[Func] = &[&RE_W, &IM_W, &RE_W1, &IM_W1, &RE_W2, &IM_W2];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rational_function_agrees_with_the_quadrature_off_the_axis() {
        for (n, u, v) in
            (0..2).flat_map(|n| (0..400).map(move |k| (n, 0.4 * (k % 20) as f64, 0.1 + 0.3 * (k / 20) as f64)))
        {
            let truth = [0, 1].map(|part| value(n, part, u, v));
            let [re, im] = rational(n, [u, v]);
            assert!((re - truth[0]).hypot(im - truth[1]) <= 1e-13 * truth[0].hypot(truth[1]), "{n} at {u}, {v}");
        }
    }
}
