//! Bessel's functions of a whole order, which is their first argument (DLMF 10).

use super::Trait::{Explosive, HasOrder};
use super::enclose::library;
use super::number::Number;
use super::{Algebra, Func, Function, POW, Partials};
use crate::interval::{Decoration, Interval};
use crate::ir::{Constant, Id};

/// The highest order of a formula. Its derivatives reach a little higher.
pub const HIGHEST_ORDER: i64 = 200;
const HIGHEST_DERIVED: f64 = 250.0;
/// `|J(n, x)|` is at most this over the cube root of `x` (Landau 2000).
const ENVELOPE: f64 = 0.786;
/// Past this argument, `I` of any such order overflows.
const OVERFLOW: f64 = 800.0;

/// The size of an order, and the sign that `J` gets from a negative one.
fn order(n: f64) -> Option<(usize, f64)> {
    (n.fract() == 0.0 && n.abs() <= HIGHEST_DERIVED).then(|| (n.abs() as usize, parity(n.abs() as usize, n)))
}

/// `(-1)^n` if `x` is negative, and otherwise 1.
fn parity(n: usize, x: f64) -> f64 {
    if x < 0.0 && n % 2 == 1 { -1.0 } else { 1.0 }
}

/// `J(m, x)` by the upward recurrence, which is stable for `m <= x`, with a bound on its error.
///
/// An error in one step grows by the recurrence's Green's function, which is at most `2m` (DLMF 10.18).
fn upward(m: usize, x: f64) -> (f64, f64) {
    let mut pair = (pxfm::f_j0(x), pxfm::f_j1(x));
    let mut largest = pair.0.abs().max(pair.1.abs());
    for k in 1..m {
        pair = (pair.1, 2.0 * k as f64 / x * pair.1 - pair.0);
        largest = largest.max(pair.1.abs());
    }
    let error = if m < 2 { 0.0 } else { 8.0 * (m * (m + 1)) as f64 * f64::EPSILON * largest };
    (if m == 0 { pair.0 } else { pair.1 }, error)
}

/// `J(n, x)` from `J(m, x)`, for `x <= m + 1`. The ratios of higher orders are between 0 and 1, which `start` stands for.
fn beyond<T: Number>(n: usize, m: usize, x: f64, known: T, start: T) -> T {
    if n <= m {
        return known;
    }
    let mut ratio = start;
    let mut product = known;
    let x = known.number(x);
    for k in (m + 1..=n + 12 + (8.0 * (m as f64).cbrt()) as usize).rev() {
        ratio = x / (known.number(2.0 * k as f64) - x * ratio);
        product = if k <= n { product * ratio } else { product };
    }
    product
}

fn j_value(n: usize, x: f64) -> f64 {
    let m = n.min(x.abs() as usize);
    parity(n, x) * beyond(n, m, x.abs(), upward(m, x.abs()).0, 0.5)
}

fn j_at(n: usize, x: f64) -> Interval {
    let m = n.min(x.abs() as usize);
    let (value, error) = upward(m, x.abs());
    let known = if x == 0.0 { Interval::ONE } else { library(value) + Interval::new(-error, error) };
    Interval::point(parity(n, x)) * beyond(n, m, x.abs(), known, Interval::new(0.0, 1.0))
}

fn j_range(n: usize, x: Interval) -> Interval {
    let decay =
        POW.over(Interval::point(x.distance_from_zero().clamp(0.5, f64::MAX)), -Interval::ONE / Interval::point(3.0));
    // It bounds every derivative too, each being a mean of such functions.
    let bound = Interval::UNIT
        * Interval::point(if x.distance_from_zero() < 0.5 { 1.0 } else { ENVELOPE * decay.hi.next_up() });
    if x.is_point() {
        return j_at(n, x.lo).meet(bound);
    } else if !x.is_bounded() {
        return bound;
    } else if x.magnitude() <= (n as f64).max(1.0) {
        // It is monotone from 0 to there.
        let ends = j_at(n, x.lo).hull(j_at(n, x.hi));
        return if x.contains(0.0) { ends.hull(j_at(n, 0.0)) } else { ends };
    }
    let centre = x.mid();
    let half = Interval::point(0.5);
    let below = if n == 0 { -j_at(1, centre) } else { j_at(n - 1, centre) };
    let slope = half * (below - j_at(n + 1, centre));
    let step = x - Interval::point(centre);
    (j_at(n, centre) + slope * step + half * bound * step.powi(2)).meet(bound)
}

/// `I(n, x)` for `x >= 0`, from the ratios of neighbouring orders and from `exp(x) = I(0) + 2 I(1) + 2 I(2) + ...`.
///
/// The two starts stand for the last ratio, which is below 1, and for the rest of that sum over its last term, which is
/// below `x`.
fn modified<T: Number>(n: usize, x: f64, [mut ratio, mut rest]: [T; 2]) -> T {
    let depth = n + 14 + (85.0 * x).sqrt() as usize;
    let one = ratio.number(1.0);
    let x = ratio.number(x);
    let half = x * ratio.number(0.5);
    let root = half.exp();
    let mut product = root;
    for k in (1..=depth).rev() {
        ratio = x / (ratio.number(2.0 * k as f64) + x * ratio);
        rest = ratio * (one + rest);
        product = if k <= n { product * ratio } else { product };
    }
    product / (one + rest + rest) * root
}

fn i_at(n: usize, x: f64) -> Interval {
    let starts = [Interval::new(0.0, 1.0), Interval::new(0.0, x.abs())];
    let size = if x.abs() > OVERFLOW { Interval::around(f64::INFINITY) } else { modified(n, x.abs(), starts) };
    Interval::point(parity(n, x)) * size
}

/// Calls `range` with the order's size and sign. Only a point can be an order.
fn over_order(n: Interval, range: impl Fn(usize, f64) -> Interval) -> Interval {
    match order(n.lo) {
        _ if !n.is_point() => Interval::ALL.at_most(Decoration::Partial),
        Some((n, sign)) => range(n, sign),
        None => Interval::EMPTY,
    }
}

/// The slope is half the function of the order below, plus `sign` times half that of the order above.
fn neighbours(g: &mut dyn Algebra, function: Func, n: Id, x: Id, sign: f64) -> Partials {
    let [below, above] = [(-1.0, 0.5), (1.0, 0.5 * sign)].map(|(step, weight)| {
        let order = g.shift(n, step);
        let value = g.call2(function, order, x);
        g.scale(Constant::exact(weight), value)
    });
    [None, Some(g.add(below, above))]
}

pub static BESSEL_J: Function = Function {
    name: "besselj",
    arity: 2,
    traits: &[HasOrder],
    value: |n, x| order(n).map_or(f64::NAN, |(n, sign)| if x.is_finite() { sign * j_value(n, x) } else { 0.0 }),
    range: |n, x| over_order(n, |n, sign| Interval::point(sign) * j_range(n, x)),
    partials: |g, n, x, _| neighbours(g, &BESSEL_J, n, x, -1.0),
    ..Function::UNARY
};

pub static BESSEL_I: Function = Function {
    name: "besseli",
    arity: 2,
    traits: &[Explosive, HasOrder],
    value: |n, x| {
        let size = |n: usize| if x.abs() > OVERFLOW { f64::INFINITY } else { modified(n, x.abs(), [0.0; 2]) };
        order(n).map_or(f64::NAN, |(n, _)| parity(n, x) * size(n))
    },
    range: |n, x| {
        over_order(n, |n, _| {
            let ends = if x.is_point() { i_at(n, x.lo) } else { i_at(n, x.lo).hull(i_at(n, x.hi)) };
            if x.contains(0.0) { ends.hull(Interval::point(f64::from(n == 0))) } else { ends }
        })
    },
    partials: |g, n, x, _| neighbours(g, &BESSEL_I, n, x, 1.0),
    ..Function::UNARY
};
