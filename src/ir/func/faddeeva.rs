//! Faddeeva's function `w(u + iv)` for `v >= 0`, whose real part is Voigt's profile, and its first two derivatives.
//!
//! `w(z)` is `i/pi` times the integral of `exp(-t^2)/(z - t)`. That is taken by the trapezoidal rule, on nodes that have
//! `u` midway between two of them, with the residue of the pole added (Matta and Reichel 1971; Al Azah and Chandler-Wilde
//! 2021). The real part's terms are all positive, so it keeps its digits far in the wings.

use super::Trait::{NeverNegative, Partial};
use super::enclose::within_closed;
use super::number::Number;
use super::{Algebra, COS, EXP, Func, Function, Partials, SIN};
use crate::interval::Interval;
use crate::ir::{Constant, Id};

const STEP: f64 = 0.5;
/// The nodes on each side of zero. The first that is left out has a weight below 5e-19, and is at least a quarter from `u`.
const NODES: usize = 14;
/// The rule's error is an integral along a line 1 above or below `pi/STEP`, on the far side of it from the pole. That is
/// below 2.2e-17, and twice that for the second derivative. The nodes that are left out add less than 3e-17.
const ERROR: f64 = 1e-16;
/// Past this, the pole's term is below 1e-300.
const FAR: f64 = 28.0;
/// Where the asymptotic series is quicker. Its terms fall below the last share before they grow, and above that height
/// the pole's term, which it lacks, is below 1e-19 of the real part.
const WINGS: std::ops::Range<f64> = 8.0..1e50;
const LAST_TERM: f64 = 1e-19;
const LEAST_HEIGHT: f64 = 1e-6;
/// `w` is the Fourier transform of half a bell, so its `n`th derivative is greatest at 0. Integrating by parts bounds it
/// by the second of these over `|z|^(n + 1)`.
const BOUNDS: [[f64; 2]; 4] = [[1.0, 1.2], [1.13, 1.7], [2.0, 4.7], [4.52, 20.0]];

type Complex<T> = [T; 2];

fn times<T: Number>([a, b]: Complex<T>, [c, d]: Complex<T>) -> Complex<T> {
    [a * c - b * d, a * d + b * c]
}

/// The `n`th derivative, less the rule's error.
#[inline(always)]
fn rule<T: Number>(n: usize, u: f64, v: f64) -> Complex<T> {
    let number = T::exact;
    let exp = |x: T| x.through(&EXP);
    let pi = T::PI;
    let zero = number(0.0);
    let two = number(2.0);
    let first = number(u % STEP) + number(0.5 * STEP);
    let h = number(STEP);
    let [x, y] = [u, v].map(number);
    let mut sum = [zero; 2];
    // Scaling keeps the squares from overflowing.
    let scale = number(1.0) / number(u.abs().max(v).max(1.0));
    let shrink = exp(-(two * h * h));
    for (mut node, step) in [(first, h), (first - h, -h)] {
        let mut weight = exp(-(node * node));
        let mut ratio = exp(-(step * (node + node + step)));
        for _ in 0..NODES {
            let a = (x - node) * scale;
            let b = y * scale;
            let over_norm = scale / (a.squared() + b.squared());
            let inverse = [a * over_norm, -b * over_norm];
            let power = (0..n).fold(inverse, |power, _| times(power, inverse));
            sum = [sum[0] + weight * power[0], sum[1] + weight * power[1]];
            node = node + step;
            weight = weight * ratio;
            ratio = ratio * shrink;
        }
    }
    let factor = (number([1.0, -1.0, 2.0][n]) * h) / pi;
    let sum = [-(factor * sum[1]), factor * sum[0]];
    if v >= std::f64::consts::PI / STEP || u.abs() > FAR {
        return sum;
    }
    let rate = (two * pi) / h;
    let angle = -(two * x * y);
    let grown = exp(rate * y);
    let share = number(1.0) / (number(1.0) + grown);
    let size = two * exp(y * y - x * x) * share;
    let pole = [size * angle.through(&COS), size * angle.through(&SIN)];
    // The derivative of the pole's logarithm, and then the derivative of that.
    let slope = [-(two * x), rate * grown * share - two * y];
    let squared = times(slope, slope);
    let bend = rate * rate * grown * share * share - two;
    let pole = times(pole, [[number(1.0), zero], slope, [squared[0] + bend, squared[1]]][n]);
    [sum[0] + pole[0], sum[1] + pole[1]]
}

/// The `n`th derivative of the asymptotic series `i/sqrt(pi)` times the sum of `(2k - 1)!!/2^k z^-(2k + 1)`.
#[inline(always)]
fn wing(n: usize, u: f64, v: f64) -> Complex<f64> {
    let norm = u * u + v * v;
    let inverse = [u / norm, -v / norm];
    let squared = times(inverse, inverse);
    let mut sum = [0.0; 2];
    let mut coefficient = 0.5 * std::f64::consts::FRAC_2_SQRT_PI;
    let mut power = (0..n).fold(inverse, |power, _| times(power, inverse));
    let mut size = 1.0;
    for odd in (1..).step_by(2).map(f64::from) {
        let factor = coefficient * [1.0, -odd, odd * (odd + 1.0)][n];
        sum = [sum[0] + factor * power[0], sum[1] + factor * power[1]];
        if size < LAST_TERM {
            break;
        }
        power = times(power, squared);
        coefficient = coefficient * odd / 2.0;
        size *= odd / (2.0 * norm);
    }
    [-sum[1], sum[0]]
}

#[inline(always)]
fn value(n: usize, part: usize, u: f64, v: f64) -> f64 {
    match () {
        _ if v < 0.0 => f64::NAN,
        _ if u.is_infinite() || v.is_infinite() => 0.0,
        _ if WINGS.contains(&u.abs().max(v)) && v > LEAST_HEIGHT => wing(n, u, v)[part],
        _ => rule::<f64>(n, u, v)[part],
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
        let centre = rule::<Interval>(n, u, v.mid())[part] + Interval::new(-ERROR, ERROR);
        centre + bound(n + 1) * (v - Interval::point(v.mid()))
    };
    let range = match () {
        _ if !(u.is_bounded() && v.is_bounded()) => envelope,
        // The profile falls away on both sides.
        _ if (n, part) == (0, 0) && !u.is_point() => {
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
