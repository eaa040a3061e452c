//! Dense linear algebra that stays safe on infinities, NaN and badly scaled variables.

use nalgebra::{DMatrix, DVector, SymmetricEigen};

pub type Matrix = DMatrix<f64>;
pub type Vector = DVector<f64>;

/// Iterations of the symmetric QR algorithm for each eigenvalue. It usually needs two or three.
const QR_ITERATIONS: usize = 100;
/// Each round of equilibration about halves the exponent of a row's size, so six bring 1e64 to 10.
const BALANCING_ROUNDS: usize = 6;
/// A column of which less than this share of the longest is left depends on those before it: some thousands of ulps.
const DEPENDENT: f64 = 1e-12;

/// Eigenvalues in ascending order, and the eigenvectors as columns to match.
pub struct Spectrum {
    pub values: Vec<f64>,
    pub vectors: Matrix,
}

pub fn is_finite(matrix: &Matrix) -> bool {
    matrix.iter().all(|x| x.is_finite())
}

pub fn spectrum(symmetric: &Matrix) -> Option<Spectrum> {
    if symmetric.is_empty() {
        return Some(Spectrum { values: Vec::new(), vectors: Matrix::zeros(0, 0) });
    }
    // The decomposition does not report NaN, and has no limit on its iterations unless it is given one.
    if !is_finite(symmetric) {
        return None;
    }
    let eigen = SymmetricEigen::try_new(symmetric.clone(), f64::EPSILON, QR_ITERATIONS * symmetric.nrows())?;
    let mut order: Vec<usize> = (0..symmetric.nrows()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[a].total_cmp(&eigen.eigenvalues[b]));
    let values: Vec<f64> = order.iter().map(|&k| eigen.eigenvalues[k] + 0.0).collect();
    values
        .iter()
        .all(|x| x.is_finite())
        .then(|| Spectrum { values, vectors: eigen.eigenvectors.select_columns(&order) })
}

/// `D H D` with rows of about unit size, and the diagonal of `D`. It has as many negative eigenvalues as `H`.
///
/// This is Ruiz's equilibration (2001).
pub fn balance(symmetric: &Matrix) -> (Matrix, Vector) {
    let mut balanced = symmetric.clone();
    let mut scale = Vector::repeat(symmetric.nrows(), 1.0);
    for _ in 0..BALANCING_ROUNDS {
        let sizes = balanced.column_iter().map(|column| column.amax());
        let factors: Vec<f64> = sizes.map(|size| if size.is_normal() { 1.0 / size.sqrt() } else { 1.0 }).collect();
        balanced = balanced.map_with_location(|i, j, x| x * factors[i] * factors[j]);
        scale.iter_mut().zip(&factors).for_each(|(scale, factor)| *scale *= factor);
    }
    (balanced, scale)
}

pub fn symmetric_inverse(symmetric: &Matrix) -> Option<Matrix> {
    let (balanced, scale) = balance(symmetric);
    let inverse = balanced.lu().try_inverse()?.map_with_location(|i, j, x| x * scale[i] * scale[j]);
    is_finite(&inverse).then_some(inverse)
}

/// The rows and columns at `kept`.
pub fn restrict(matrix: &Matrix, kept: &[usize]) -> Matrix {
    Matrix::from_fn(kept.len(), kept.len(), |i, j| matrix[(kept[i], kept[j])])
}

/// Eight running sums, so that the compiler may use vectors.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (a, b)| sum + a * b);
    if a_chunks.is_empty() {
        return rest;
    }
    let mut sums = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        (0..8).for_each(|k| sums[k] += a[k] * b[k]);
    }
    rest + ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

/// `y += factor * x`.
#[inline(always)]
pub fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += factor * x;
    }
}

/// The middle of some numbers, if there are any.
pub fn median(numbers: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut numbers: Vec<f64> = numbers.into_iter().filter(|x| x.is_finite()).collect();
    let middle = numbers.len().checked_sub(1)? / 2;
    Some(*numbers.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The shortest `x` that brings `matrix * x` nearest to `target`.
pub fn least_squares(matrix: Matrix, target: &Vector) -> Option<Vector> {
    least_squares_until(matrix, target, &|| false)
}

/// The same, or `None` as soon as `is_over` says so, which is why the factorisation is not the library's.
///
/// It is a complete orthogonal decomposition (Golub and Van Loan, Matrix Computations, chapter 5).
pub fn least_squares_until(matrix: Matrix, target: &Vector, is_over: &dyn Fn() -> bool) -> Option<Vector> {
    if !is_finite(&matrix) {
        return None;
    }
    let mut x = Vector::zeros(matrix.ncols());
    // Dividing by the largest entry keeps the squares in range.
    let largest = matrix.iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
    if largest == 0.0 {
        return Some(x);
    }
    let columns = PivotedQr::new(matrix / largest, DEPENDENT, is_over)?;
    let (rank, mut reduced) = (columns.reflectors.len(), target / largest);
    columns.reflectors.iter().for_each(|normal| reflect(normal, reduced.as_mut_slice()));

    let solution = if rank == x.len() {
        columns.triangle.solve_upper_triangular(&reduced.rows(0, rank))?
    } else {
        // The shortest solution lies in the span of the triangle's rows.
        let rows = PivotedQr::new(columns.triangle.transpose(), 0.0, is_over)?;
        if rows.reflectors.len() < rank {
            return None;
        }
        let permuted = Vector::from_fn(rank, |k, _| reduced[rows.order[k]]);
        let mut solution = rows.triangle.tr_solve_upper_triangular(&permuted)?.resize_vertically(x.len(), 0.0);
        rows.reflectors.iter().rev().for_each(|normal| reflect(normal, solution.as_mut_slice()));
        solution
    };
    columns.order.iter().zip(&solution).for_each(|(&column, &value)| x[column] = value);
    x.iter().all(|x| x.is_finite()).then_some(x)
}

/// Householder's QR factorisation with column pivoting (Businger and Golub, 1965), as far as the numerical rank.
struct PivotedQr {
    /// Unit normals, each one entry shorter than the last.
    reflectors: Vec<Vec<f64>>,
    /// `R`, with a row for each reflector.
    triangle: Matrix,
    /// The column of the matrix that each column of `R` stands for.
    order: Vec<usize>,
}

/// Reflects the last entries of `v` in the plane with this unit normal.
fn reflect(normal: &[f64], v: &mut [f64]) {
    let first = v.len() - normal.len();
    let along = dot(normal, &v[first..]);
    add_scaled(&mut v[first..], -2.0 * along, normal);
}

impl PivotedQr {
    fn new(mut matrix: Matrix, negligible: f64, is_over: &dyn Fn() -> bool) -> Option<Self> {
        let (height, width) = matrix.shape();
        let mut order: Vec<usize> = (0..width).collect();
        let mut reflectors = Vec::new();
        for k in 0..height.min(width) {
            if is_over() {
                return None;
            }
            let rest = |j: usize| &matrix.as_slice()[j * height..][k..height];
            let lengths = (k..width).map(|j| (j, dot(rest(j), rest(j)).sqrt()));
            let (pivot, length) = lengths.max_by(|a, b| a.1.total_cmp(&b.1))?;
            if k > 0 && length <= negligible * matrix[(0, 0)].abs() {
                break;
            }
            let mut normal = rest(pivot).to_vec();
            normal[0] += length.copysign(normal[0]);
            let norm = dot(&normal, &normal).sqrt();
            normal.iter_mut().for_each(|entry| *entry /= norm);
            matrix.swap_columns(k, pivot);
            order.swap(k, pivot);
            matrix.as_mut_slice().chunks_exact_mut(height).skip(k).for_each(|column| reflect(&normal, column));
            reflectors.push(normal);
        }
        Some(Self { triangle: matrix.rows(0, reflectors.len()).upper_triangle(), reflectors, order })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Random;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn least_squares_agrees_with_the_pseudoinverse_at_every_shape_and_rank() {
        let mut random = Random::seed_from_u64(1);
        for _ in 0..200 {
            let [height, width] = [(); 2].map(|()| random.random_range(1..9usize));
            let rank = random.random_range(1..=height.min(width));
            let mut draw = |rows, columns| Matrix::from_fn(rows, columns, |_, _| random.random_range(-1.0..1.0));
            let (b, c) = (draw(height, rank), draw(rank, width));
            let target = draw(height, 1).column(0).into_owned();
            let x = least_squares(&b * &c, &target).unwrap();
            // The pseudoinverse of `B C` is `C' (C C')^-1 (B' B)^-1 B'`.
            let inverse = |square: Matrix| square.try_inverse().unwrap();
            let expected = c.transpose() * inverse(&c * c.transpose()) * inverse(b.tr_mul(&b)) * b.tr_mul(&target);
            assert!((&x - &expected).norm() <= 1e-7 * expected.norm(), "{x} for {expected}");
        }
    }

    #[test]
    fn least_squares_can_be_stopped_part_way() {
        let asked = std::cell::Cell::new(0);
        let is_over = || asked.replace(asked.get() + 1) >= 5;
        assert!(least_squares_until(Matrix::identity(20, 20), &Vector::zeros(20), &is_over).is_none());
        assert_eq!(asked.get(), 6);
    }
}
