//! The verdict on a constrained minimum that is too large for dense matrices. It is numerical, never proved.
//!
//! The KKT matrix with `t` taken from the Hessian's diagonal has as many positive eigenvalues as there are variables,
//! less the eigenvalues of the reduced Hessian that are below `t` (Gould, 1985). Its sparse factors count them.

use super::lanczos::ZERO_MODE;
use super::verdict::{CANCELLED, Classification};
use crate::budget::Budget;
use crate::linalg::sparse::{Symmetric, largest};
use crate::nlp::Nlp;
use crate::nlp::kkt::Freedom;
use crate::outcome::Verdict;

/// The rows, as unit normals, are held by a penalty whose curvature is the Hessian's size over this. A stiffer one
/// would hide a zero mode in its rounding.
const SOFTNESS: f64 = 1e-8;
/// Each extreme eigenvalue is found by bisection, in as many steps as these multiplications allow, within these limits.
const WORK: u64 = 20_000_000;
const BISECTIONS: (u64, u64) = (10, 30);

/// The KKT matrix on what is free and active, with the Hessian divided by the size that is returned.
fn kkt_matrix<'a>(nlp: &'a Nlp, x: &[f64], multipliers: &[f64], freedom: &Freedom) -> Option<(Symmetric<'a>, f64)> {
    let lagrangian = nlp.lagrangian().ok()?;
    let mut matrix = nlp.kkt_structure()?.matrix();
    let n = x.len();
    let is_free = |i: usize| freedom.free.binary_search(&i).is_ok();
    let mut sums = vec![0.0; n];
    matrix.others.clear();
    let hessian = lagrangian.hessian(x, multipliers).ok()?;
    let of_objective = lagrangian.hessian(x, &vec![0.0; multipliers.len()]).ok()?;
    for (k, &(i, j)) in lagrangian.entries.iter().enumerate() {
        let has_cancelled = hessian[k].abs() <= CANCELLED * of_objective[k].abs();
        let entry = if is_free(i) && is_free(j) && !has_cancelled { hessian[k] } else { 0.0 };
        sums[i] += entry.abs();
        if i == j {
            matrix.diagonal[i] = entry;
        } else {
            sums[j] += entry.abs();
            matrix.others.push(entry);
        }
    }
    // By Gershgorin's theorem, no eigenvalue is larger.
    let size = largest(&sums);
    matrix.diagonal.iter_mut().chain(&mut matrix.others).for_each(|entry| *entry /= size.max(f64::MIN_POSITIVE));
    // A variable on a bound is held by a curvature far above every level that is asked about.
    (0..n).filter(|&i| !is_free(i)).for_each(|i| matrix.diagonal[i] = f64::MAX.sqrt());
    let linear = nlp.constraints.at(x);
    for j in 0..nlp.rows.len() {
        let is_active = freedom.active.binary_search(&j).is_ok();
        let slopes = || linear.slopes(j).map(|(i, slope)| if is_active && is_free(i) { slope } else { 0.0 });
        let length = slopes().fold(f64::MIN_POSITIVE, f64::hypot);
        matrix.others.extend(slopes().map(|slope| slope / length));
        matrix.diagonal[n + j] = -SOFTNESS;
    }
    size.is_finite().then_some((matrix, size))
}

/// Counts the reduced Hessian's negative and zero eigenvalues, and estimates its two extremes. `None` if the matrix
/// cannot be factored, or the budget ends first.
pub fn classify(
    nlp: &Nlp,
    x: &[f64],
    multipliers: &[f64],
    freedom: &Freedom,
    budget: &Budget,
) -> Option<Classification> {
    let (mut matrix, size) = kkt_matrix(nlp, x, multipliers, freedom)?;
    let n = x.len();
    let mut count_below = |level: f64| {
        if budget.is_over() {
            return None;
        }
        let positive = matrix.factor(|k| if k < n { -level } else { 0.0 })?;
        n.checked_sub(positive)
    };
    // The scaled Hessian has no eigenvalue above 1, so only directions that a row or a bound holds lie above `top`.
    // It is irrational, so that no pivot is zero by chance.
    let top = std::f64::consts::SQRT_2;
    let free = count_below(top)?;
    let index = count_below(-ZERO_MODE * top)?;
    let zero_modes = count_below(ZERO_MODE * top)?.saturating_sub(index);
    let steps = (WORK / nlp.kkt_structure()?.cost).clamp(BISECTIONS.0, BISECTIONS.1);
    let eigenvalue = |rank: usize| {
        if (index..index + zero_modes).contains(&rank) {
            return Some(0.0);
        }
        let (mut lo, mut hi) = if rank < index { (-top, -ZERO_MODE) } else { (ZERO_MODE, top) };
        for _ in 0..steps {
            // The geometric mean, since the range spans seven orders of magnitude.
            let middle = (lo * hi).sqrt().copysign(lo);
            if count_below(middle)? > rank { hi = middle } else { lo = middle }
        }
        Some(0.5 * (lo + hi) * size)
    };
    let extreme_ranks = [0, free.saturating_sub(1)].into_iter().take(free);
    let eigenvalues = extreme_ranks.map(eigenvalue).collect::<Option<Vec<f64>>>()?;
    let verdict = if zero_modes > 0 { Verdict::Degenerate } else { Verdict::Nondegenerate };
    Some(Classification { eigenvalues, free, index, zero_modes, ..Classification::of(verdict) })
}
