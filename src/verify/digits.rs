//! Encloses a regular zero of a system to many digits.
//!
//! With `Y` near the inverse of the Jacobian, `x - Y F(x)` contracts a box round the zero, which doubles can show. Each step
//! of it then gains as many digits as `Y` has, and the length of the next bounds the distance to the zero.

use crate::interval::precise::Real;
use crate::interval::{Decoration, Interval};
use crate::ir::{Tape, ad};
use crate::linalg::Matrix;

/// The box reaches this share of each unknown's size. One that is smaller than the second number has the size 1.
const REACH: f64 = 1e-8;
const NEAR_ZERO: f64 = 1e-9;
/// The map must shrink distances by this factor at least.
const CONTRACTION: f64 = 0.5;
/// The bits that rounding may spoil.
const GUARD_BITS: usize = 24;
const MOST_STEPS: usize = 100;

/// The inputs at the one zero of the outputs that is near `point`, where only the `unknowns` vary, to about `bits` bits.
pub fn refined(system: &Tape, unknowns: &[usize], mut point: Vec<Real>, bits: usize) -> Option<Vec<Real>> {
    let n = Some(unknowns.len()).filter(|&n| n == system.outputs.len())?;
    if n == 0 {
        return Some(point);
    }
    let mut sides: Vec<Interval> = point.iter().map(Real::interval).collect();
    let sizes: Vec<f64> =
        unknowns.iter().map(|&i| Some(sides[i].magnitude()).filter(|&size| size > NEAR_ZERO).unwrap_or(1.0)).collect();
    for (&i, size) in unknowns.iter().zip(&sizes) {
        sides[i] = sides[i] + Interval::new(-REACH * size, REACH * size);
    }
    if system.values(&sides).iter().any(|value| value.decoration < Decoration::Continuous) {
        return None;
    }
    let columns: Vec<Vec<Interval>> = unknowns.iter().map(|&i| ad::by_input(system, i).values(&sides)).collect();
    let inverse = Matrix::from_fn(n, n, |i, j| columns[j][i].mid()).try_inverse().filter(crate::linalg::is_finite)?;
    let stretch = |i: usize, j: usize| {
        let product: Interval = (0..n).map(|k| Interval::point(inverse[(i, k)]) * columns[j][k]).sum();
        (Interval::point(f64::from(i == j)) - product).abs() * Interval::point(sizes[j]) / Interval::point(sizes[i])
    };
    if !(0..n)
        .map(|i| (0..n).map(|j| stretch(i, j)).sum::<Interval>())
        .all(|row| !row.is_empty() && row.hi <= CONTRACTION)
    {
        return None;
    }
    let number = |x: f64| Real::within(Interval::point(x), bits);
    for _ in 0..MOST_STEPS {
        let values = system.reals(&point, bits);
        let step = |i: usize| {
            (0..n)
                .filter(|&k| inverse[(i, k)] != 0.0)
                .fold(number(0.0), |sum, k| sum + number(inverse[(i, k)]) * &values[k])
        };
        let steps: Vec<Real> = (0..n).map(step).collect();
        let length =
            steps.iter().zip(&sizes).map(|(step, size)| step.interval().magnitude() / size).fold(0.0, f64::max);
        if length > 0.5f64.powi((bits - GUARD_BITS) as i32) {
            // A function that has only the digits of a double leaves the steps as wide as they are long.
            if steps.iter().zip(&sizes).all(|(step, size)| {
                step.interval().width() / size >= 0.5 * length || step.interval().magnitude() / size < 0.5 * length
            }) {
                return None;
            }
            for (&i, step) in unknowns.iter().zip(steps) {
                point[i] = (&point[i] - step).lower_end()?;
            }
            continue;
        }
        // Twice what the contraction asks for, which covers the rounding here.
        let radius = 2.0 * length / (1.0 - CONTRACTION);
        for (&i, size) in unknowns.iter().zip(&sizes).filter(|_| radius > 0.0) {
            point[i] = &point[i] + Real::within(Interval::new(-radius * size, radius * size), bits);
        }
        let is_inside = |&i: &usize| sides[i].lo < point[i].interval().lo && point[i].interval().hi < sides[i].hi;
        return unknowns.iter().all(is_inside).then_some(point);
    }
    None
}
