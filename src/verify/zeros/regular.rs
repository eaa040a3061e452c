//! Proves that every matrix within a sparse Jacobian's enclosure is invertible, without inverting it.
//!
//! Equations with such a Jacobian over a box have at most one solution there: by the mean-value theorem, the difference
//! of two would be a null vector.

use crate::interval::Interval;
use crate::interval::round::{add_down, div_up, mul_down, mul_up};
use crate::linalg::definite::Pattern;
use crate::linalg::elimination::{Echelon, SparseRow, entry};
use crate::verify::convex::is_at_least;
use std::collections::BTreeMap;

/// The operations that one elimination may take.
const MOST_WORK: u64 = 200_000_000;
/// Each entry of a right side counts as at least this share of the largest, so that rounding cannot hide its sign.
const LEAST_SHARE: f64 = 1e-3;
const TRIFLE: f64 = 1e-290;
/// The least eigenvalue that a definite matrix must have, with its diagonal scaled to about 1.
const DEFINITE: f64 = 1e-14;

pub type Jacobian = [SparseRow<Interval>];

/// For each row, the column that counts as its diagonal: that of its strongest entry, unless two rows have the same.
fn diagonal(jacobian: &Jacobian) -> Vec<usize> {
    let strongest = |row: &SparseRow<Interval>| {
        row.iter()
            .max_by(|a, b| a.1.distance_from_zero().total_cmp(&b.1.distance_from_zero()))
            .map_or(0, |entry| entry.0)
    };
    let columns: Vec<usize> = jacobian.iter().map(strongest).collect();
    let mut is_taken = vec![false; columns.len()];
    let are_distinct = columns.iter().all(|&column| !std::mem::replace(&mut is_taken[column], true));
    if are_distinct { columns } else { (0..columns.len()).collect() }
}

pub fn factored(rows: Vec<SparseRow<f64>>) -> Option<Echelon<f64>> {
    let n = rows.len();
    Echelon::of(rows, |_| Some(0), &vec![1.0; n], MOST_WORK).filter(|echelon| echelon.pivots.len() == n)
}

/// The comparison matrix `M`: the least sizes on the diagonal, and minus the greatest elsewhere.
///
/// If `M v > 0` for some `v > 0`, the Jacobian is diagonally dominant once its columns are scaled by `v`. Every matrix `J`
/// in it then has an inverse, with `|J^-1| <= M^-1` (Ostrowski 1937; Neumaier 1990, chapter 3).
pub struct Comparison {
    rows: Vec<SparseRow<f64>>,
    diagonal: Vec<f64>,
    factors: Echelon<f64>,
}

impl Comparison {
    pub fn of(jacobian: &Jacobian) -> Option<Self> {
        let mut rows = Vec::with_capacity(jacobian.len());
        let mut sizes = Vec::with_capacity(jacobian.len());
        for (row, own) in jacobian.iter().zip(diagonal(jacobian)) {
            sizes.push(Some(entry(row, own)?.distance_from_zero()).filter(|size| size.is_normal())?);
            let compared = |&(k, slope): &(usize, Interval)| {
                (k, if k == own { slope.distance_from_zero() } else { -slope.magnitude() })
            };
            rows.push(row.iter().map(compared).collect::<SparseRow<f64>>());
        }
        let is_finite = rows.iter().flatten().all(|(_, entry)| entry.is_finite());
        Some(Self { factors: is_finite.then(|| factored(rows.clone()))??, rows, diagonal: sizes })
    }

    /// If the Jacobian is dominant, a bound on `|J^-1 r|` for all right sides `r` of at most these sizes.
    pub fn bound(&self, sizes: &[f64]) -> Option<Vec<f64>> {
        let largest = sizes.iter().zip(&self.diagonal).map(|(size, own)| size / own).fold(TRIFLE, f64::max);
        let right = sizes.iter().zip(&self.diagonal).map(|(size, own)| size + LEAST_SHARE * largest * own);
        let v = self.factors.solve(right.collect(), sizes.len());
        if !v.iter().all(|&v| v > 0.0 && v.is_finite()) {
            return None;
        }
        let mut multiple = 0f64;
        for (row, &size) in self.rows.iter().zip(sizes) {
            let product = row.iter().fold(0.0, |sum, &(k, entry)| add_down(sum, mul_down(entry, v[k])));
            multiple = multiple.max(Some(div_up(size, product)).filter(|ratio| product > 0.0 && ratio.is_finite())?);
        }
        Some(v.into_iter().map(|v| mul_up(multiple, v)).collect())
    }
}

/// Whether the symmetric part is positive definite once each row has the sign of its diagonal. The equations are then
/// strongly monotone.
fn is_definite(jacobian: &Jacobian) -> bool {
    let n = jacobian.len();
    let mut entries = vec![Interval::ZERO; n];
    let mut pairs = BTreeMap::<(usize, usize), Interval>::new();
    for (row, own) in jacobian.iter().zip(diagonal(jacobian)) {
        let Some(pivot) = entry(row, own).filter(|pivot| pivot.distance_from_zero().is_normal()) else { return false };
        // A greater diagonal only adds to the least eigenvalue.
        entries[own] = Interval::point(pivot.distance_from_zero());
        for &(k, slope) in row.iter().filter(|(k, _)| *k != own) {
            let pair = pairs.entry((k.min(own), k.max(own))).or_insert(Interval::ZERO);
            *pair = *pair + slope * Interval::point(0.5 * pivot.lo.signum());
        }
    }
    // Powers of two scale a matrix exactly.
    let units: Vec<f64> = entries.iter().map(|entry| (-0.5 * entry.lo.log2()).round().exp2()).collect();
    entries.extend(pairs.values());
    Pattern::new(n, pairs.into_keys().collect())
        .is_some_and(|pattern| is_at_least(&pattern, &entries, &units, DEFINITE))
}

/// Whether a square Jacobian is diagonally dominant or definite.
pub fn is_regular(jacobian: &Jacobian) -> bool {
    Comparison::of(jacobian).is_some_and(|comparison| comparison.bound(&comparison.diagonal).is_some())
        || is_definite(jacobian)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jacobian<const N: usize>(rows: [[(f64, f64); N]; N]) -> Vec<SparseRow<Interval>> {
        rows.iter().map(|row| row.iter().map(|&(lo, hi)| Interval::new(lo, hi)).enumerate().collect()).collect()
    }

    #[test]
    fn only_enclosures_without_a_singular_matrix_are_regular() {
        let endless = f64::INFINITY;
        assert!(is_regular(&jacobian([[(-1.0, 1.0), (2.0, endless)], [(-endless, -1.1), (1.0, 1.0)]])));
        assert!(!is_regular(&jacobian([[(-3.0, 1.0), (2.0, endless)], [(-endless, -1.5), (1.0, 1.0)]])));
        // This is definite but not dominant, until its diagonal can be as small as the rest.
        for (least, is_definite) in [(1.1, true), (1.0, false)] {
            let rows =
                std::array::from_fn(|i| std::array::from_fn(|j| if i == j { (least, endless) } else { (1.0, 1.0) }));
            assert_eq!(is_regular(&jacobian::<3>(rows)), is_definite);
        }
    }

    /// The inverse of `[2, -1; -1, 2]` is `[2, 1; 1, 2]/3`.
    #[test]
    fn the_bound_holds_for_the_worst_matrix_and_is_near_it() {
        let comparison = Comparison::of(&jacobian([[(2.0, 5.0), (-1.0, 0.5)], [(-0.5, 1.0), (-9.0, -2.0)]])).unwrap();
        for (bound, worst) in comparison.bound(&[3.0, 0.0]).unwrap().into_iter().zip([2.0, 1.0]) {
            assert!(worst <= bound && bound < 1.01 * worst, "{bound}");
        }
    }
}
