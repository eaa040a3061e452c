//! Writes a quadratic form as a sum of squares, by Cholesky's method with a bound on its rounding error.
//!
//! The computed factor has `|L Lᵀ - A| <= γ |L| |Lᵀ|` (Higham 2002, theorem 10.3), and Gershgorin's argument moves that
//! error to the diagonal. So the form is exactly `|Lᵀx|² + sum δ x²`, for some `δ` in known intervals (Rump 2006).

use super::form::Entries;
use crate::interval::Interval;
use crate::linalg::dot;

/// The shares of the diagonal that are tried as `δ`, in ascending order. The negative ones admit a matrix that is
/// singular, or was before its entries were rounded.
const SHIFTS: [f64; 15] =
    [-1e-5, -1e-7, -1e-9, -1e-11, -1e-13, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 3e-3, 0.03, 0.1, 0.25, 0.5];
/// The most multiplications in one factorisation, a tenth of a second.
const MOST_PRODUCTS: usize = 400_000_000;
/// With a diagonal between this and its reciprocal, underflow is far below the rounding error that is allowed for.
const LARGEST_DIAGONAL: f64 = 1e100;

pub struct Squares {
    /// The rows of `L`, each from its first entry that can be other than zero to the diagonal.
    factor: Vec<Vec<f64>>,
    /// `δ`, the weights of the variables' own squares.
    pub diagonal: Vec<Interval>,
}

/// The column in which row `i` of a triangle begins.
fn first<T>(rows: &[Vec<T>], i: usize) -> usize {
    i + 1 - rows[i].len()
}

/// The factor of the matrix with this share of its diagonal taken off, if that is positive definite.
fn cholesky(matrix: &[Vec<Interval>], shift: f64) -> Option<Vec<Vec<f64>>> {
    let mut factor: Vec<Vec<f64>> = Vec::with_capacity(matrix.len());
    for (i, given) in matrix.iter().enumerate() {
        let start = first(matrix, i);
        let mut row = Vec::with_capacity(given.len());
        for j in start..i {
            let other = &factor[j];
            let shared = j - start.max(first(matrix, j));
            let diagonal = other.len() - 1;
            let known = dot(&row[row.len() - shared..], &other[diagonal - shared..diagonal]);
            row.push((given[j - start].mid() - known) / other[diagonal]);
        }
        let pivot = shifted(given[i - start], shift) - dot(&row, &row);
        row.push(Some(pivot.sqrt()).filter(|root| *root > 0.0)?);
        factor.push(row);
    }
    Some(factor)
}

fn shifted(entry: Interval, shift: f64) -> f64 {
    entry.mid() * (1.0 - shift)
}

impl Squares {
    /// Writes `xᵀAx` as squares, given the lower triangle of `A` as row, column and value, in which repeats add up.
    /// `None` unless it is nearly positive semidefinite.
    pub fn of(size: usize, entries: &[(usize, usize, Interval)]) -> Option<Self> {
        let mut widths = vec![1; size];
        entries.iter().for_each(|&(i, j, _)| widths[i] = widths[i].max(i + 1 - j));
        if widths.iter().map(|width| width * width / 2).sum::<usize>() > MOST_PRODUCTS {
            return None;
        }
        let mut matrix: Vec<Vec<Interval>> = widths.iter().map(|&width| vec![Interval::ZERO; width]).collect();
        for &(i, j, value) in entries {
            let place = j - first(&matrix, i);
            matrix[i][place] = matrix[i][place] + value;
        }
        let is_ordinary = |row: &Vec<Interval>| {
            (1.0 / LARGEST_DIAGONAL..LARGEST_DIAGONAL).contains(&row[row.len() - 1].mid())
                && row.iter().all(|entry| entry.is_bounded())
        };
        if !matrix.iter().all(is_ordinary) {
            return None;
        }
        // Bisection finds the greatest shift that leaves a factor.
        let mut factor = cholesky(&matrix, SHIFTS[0])?;
        let mut works = 0;
        let mut fails = SHIFTS.len();
        while works + 1 < fails {
            let between = (works + fails) / 2;
            match cholesky(&matrix, SHIFTS[between]) {
                Some(better) => (factor, works) = (better, between),
                None => fails = between,
            }
        }
        Some(Self { diagonal: remainder(&matrix, &factor, SHIFTS[works]), factor })
    }

    /// The columns of `L`: the linear forms that are squared.
    pub fn forms(&self) -> Vec<Entries> {
        let mut forms = vec![Vec::new(); self.factor.len()];
        for (i, row) in self.factor.iter().enumerate() {
            for (&entry, k) in row.iter().zip(first(&self.factor, i)..).filter(|&(&entry, _)| entry != 0.0) {
                forms[k].push((i, Interval::point(entry)));
            }
        }
        forms
    }
}

/// Encloses `δ`. With any positive `d`, `|x_i x_j|` is at most the mean of `x_i² d_i/d_j` and `x_j² d_j/d_i`.
fn remainder(matrix: &[Vec<Interval>], factor: &[Vec<f64>], shift: f64) -> Vec<Interval> {
    let corner = |i: usize| matrix[i][matrix[i].len() - 1];
    let inverse_lengths: Vec<Interval> =
        (0..matrix.len()).map(|i| Interval::point(corner(i).mid().powf(-0.5))).collect();
    let mut column_sums = vec![Interval::ZERO; matrix.len()];
    let mut spreads = vec![Interval::ZERO; matrix.len()];
    for (i, row) in factor.iter().enumerate() {
        for ((entry, given), j) in row.iter().zip(&matrix[i]).zip(first(factor, i)..) {
            column_sums[j] = column_sums[j] + Interval::point(entry.abs()) * inverse_lengths[i];
            if j < i {
                let radius = Interval::point((*given - Interval::point(given.mid())).magnitude());
                spreads[i] = spreads[i] + radius * inverse_lengths[j];
                spreads[j] = spreads[j] + radius * inverse_lengths[i];
            }
        }
    }
    // `EPSILON` is two roundings, which leaves room for the terms of second order.
    let gamma = Interval::point((factor.iter().map(Vec::len).max().unwrap_or(0) + 2) as f64 * f64::EPSILON);
    let delta = |(i, row): (usize, &Vec<f64>)| {
        let products = row.iter().zip(&column_sums[first(factor, i)..]);
        let rounding = gamma * products.map(|(entry, &sum)| Interval::point(entry.abs()) * sum).sum();
        let error = ((rounding + spreads[i]) / inverse_lengths[i]).hi;
        corner(i) - Interval::point(shifted(corner(i), shift)) + Interval::new(-error, error)
    };
    factor.iter().enumerate().map(delta).collect()
}
