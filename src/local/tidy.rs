//! Prefers `1` to `0.9999999999999998` and `0` to `3e-17`, where the function does not object.

use crate::budget::Budget;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use std::ops::Range;

// These only propose a point, which is kept if it is no worse.

/// A coordinate within this many units of zero may be zero.
const NEAR_ZERO: f64 = 1e-7;
/// A coordinate may be rounded to seven digits if that moves it by less than this share, or leaves only three.
const NEAR_SHORT: f64 = 1e-11;
/// Up to this many variables are also tried one at a time.
const FEW: usize = 12;

fn rounded(x: f64, unit: f64) -> f64 {
    if x.abs() < NEAR_ZERO * unit {
        return 0.0;
    }
    let to_digits = |digits: usize| format!("{x:.0$e}", digits - 1).parse().unwrap_or(x);
    let short: f64 = to_digits(7);
    if (short - x).abs() <= NEAR_SHORT * x.abs() || short == to_digits(3) { short } else { x }
}

/// The 1-norm of the gradient on the free variables, in units.
fn steepness(nlp: &Nlp, region: &Region, x: &[f64]) -> f64 {
    let gradient = &nlp.gradient_tape().values(x)[1..];
    let free = (0..x.len()).filter(|&i| !region.is_blocked(i, x[i], gradient[i]));
    free.map(|i| gradient[i].abs() * region.axes[i].unit).sum()
}

/// Rounds all coordinates at once and then each alone, and keeps what is lower, or level and no steeper.
pub fn tidy(nlp: &Nlp, region: &Region, mut at: Found, budget: &Budget) -> Found {
    let n = at.x.len();
    let mut short: Vec<f64> = at.x.iter().zip(&region.axes).map(|(&x, axis)| rounded(x, axis.unit)).collect();
    region.clamp(&mut short);
    let mut groups = vec![Range { start: 0, end: n }];
    if n <= FEW && !budget.is_over() {
        groups.extend((0..n).map(|i| i..i + 1));
    }
    for changed in groups {
        if at.x[changed.clone()] == short[changed.clone()] {
            continue;
        }
        let mut x = at.x.clone();
        x[changed.clone()].copy_from_slice(&short[changed]);
        let other = nlp.found(x);
        let is_steeper = || steepness(nlp, region, &other.x) > steepness(nlp, region, &at.x);
        if other.value < at.value || (other.value == at.value && budget.attempt(is_steeper) == Some(false)) {
            at = other;
        }
    }
    at
}
