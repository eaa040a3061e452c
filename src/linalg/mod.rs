//! Dense linear algebra that stays safe on infinities, NaN and badly scaled variables.

pub mod definite;
pub mod elimination;
pub mod sparse;

use crate::budget::Budget;
use crate::sorting::SortByValue;
use nalgebra::{DMatrix, DMatrixView, DVector, Dyn, SymmetricEigen};

pub type Matrix = DMatrix<f64>;
pub type Vector = DVector<f64>;

/// Iterations of the symmetric QR algorithm for each eigenvalue. It usually needs two or three.
const QR_ITERATIONS: usize = 100;
/// Each round of equilibration about halves the exponent of a row's size, so six bring 1e64 to 10.
const BALANCING_ROUNDS: usize = 6;
/// A column of which less than this share of the longest is left depends on those before it: some thousands of ulps.
const DEPENDENT: f64 = 1e-12;

/// The QR algorithm errs by some ulps of the largest eigenvalue, which leaves one of this share about seven digits.
const SMALL_EIGENVALUE: f64 = 1e-8;
/// Jacobi's method ends quadratically, and seldom needs ten sweeps.
const MOST_SWEEPS: usize = 40;
/// Cholesky's method errs by about an ulp for each row. A balanced pivot within so many times that may be zero.
const PIVOT_ROUNDINGS: f64 = 10.0;

/// Eigenvalues in ascending order, and the eigenvectors as columns to match.
pub struct Spectrum {
    pub values: Vec<f64>,
    pub vectors: Matrix,
}

/// The entries of a point or a box for some of its variables.
pub fn gather<T: Clone>(all: &[T], variables: &[usize]) -> Vec<T> {
    variables.iter().map(|&i| all[i].clone()).collect()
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
    order.sort_ascending(|&k| eigen.eigenvalues[k]);
    let values: Vec<f64> = order.iter().map(|&k| eigen.eigenvalues[k] + 0.0).collect();
    let vectors = eigen.eigenvectors.select_columns(&order);
    values.iter().all(|x| x.is_finite()).then_some(Spectrum { values, vectors })
}

/// The eigenvalues in ascending order, with those that are small only through scaling as accurate as the rest.
/// `None` if they are not finite, or as soon as the budget is over.
pub fn graded_eigenvalues(symmetric: &Matrix, budget: &Budget) -> Option<Vec<f64>> {
    if budget.is_over() {
        return None;
    }
    regraded(spectrum(symmetric)?.values, symmetric, budget)
}

/// [`graded_eigenvalues`] of a matrix that is known to be positive definite, on which the QR algorithm cannot stall. That
/// allows a form of it with no limit on its iterations, which needs no eigenvectors.
pub fn definite_eigenvalues(definite: &Matrix, budget: &Budget) -> Option<Vec<f64>> {
    let diagonal = definite.diagonal();
    if definite.is_empty()
        || budget.is_over()
        || !(diagonal.min() > SMALL_EIGENVALUE * diagonal.max())
        || !is_finite(definite)
    {
        return graded_eigenvalues(definite, budget);
    }
    let mut values = definite.symmetric_eigenvalues().as_slice().to_vec();
    values.sort_by(f64::total_cmp);
    regraded(values, definite, budget)
}

/// The QR algorithm's `values`, or Jacobi's if some of those are too small to be accurate.
fn regraded(values: Vec<f64>, symmetric: &Matrix, budget: &Budget) -> Option<Vec<f64>> {
    let largest = sparse::largest(&values);
    if values.iter().all(|value| value.abs() > SMALL_EIGENVALUE * largest) {
        return Some(values);
    }
    jacobi(symmetric.clone(), budget)
}

/// The cyclic Jacobi method, which unlike the QR algorithm is indifferent to scaling (Demmel and Veselić, 1992).
fn jacobi(mut a: Matrix, budget: &Budget) -> Option<Vec<f64>> {
    let n = a.nrows();
    for _ in 0..MOST_SWEEPS {
        let mut is_diagonal = true;
        for q in 1..n {
            if budget.is_over() {
                return None;
            }
            for p in 0..q {
                if a[(p, q)].abs() <= f64::EPSILON * a[(p, p)].abs().sqrt() * a[(q, q)].abs().sqrt() {
                    continue;
                }
                is_diagonal = false;
                rotate(&mut a, p, q);
            }
        }
        if is_diagonal {
            let mut values: Vec<f64> = a.diagonal().iter().map(|value| value + 0.0).collect();
            values.sort_by(f64::total_cmp);
            return is_finite(&a).then_some(values);
        }
    }
    None
}

/// Applies the plane rotation that makes the entry `(p, q)` of a symmetric matrix zero.
fn rotate(a: &mut Matrix, p: usize, q: usize) {
    let first = a[(p, p)];
    let second = a[(q, q)];
    let off = a[(p, q)];
    let half_gap = 0.5 * second - 0.5 * first;
    let tangent = off / (half_gap + half_gap.hypot(off).copysign(half_gap));
    let cosine = 1.0 / tangent.hypot(1.0);
    for k in (0..a.nrows()).filter(|&k| k != p && k != q) {
        let x = a[(k, p)];
        let y = a[(k, q)];
        a[(k, p)] = cosine * (x - tangent * y);
        a[(k, q)] = cosine * (y + tangent * x);
        a[(p, k)] = a[(k, p)];
        a[(q, k)] = a[(k, q)];
    }
    a[(p, p)] = first - tangent * off;
    a[(q, q)] = second + tangent * off;
    a[(p, q)] = 0.0;
    a[(q, p)] = 0.0;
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
        for (mut column, across) in balanced.column_iter_mut().zip(&factors) {
            column.iter_mut().zip(&factors).for_each(|(x, down)| *x = *x * down * across);
        }
        scale.iter_mut().zip(&factors).for_each(|(scale, factor)| *scale *= factor);
    }
    (balanced, scale)
}

pub fn symmetric_inverse(symmetric: &Matrix) -> Option<Matrix> {
    let (balanced, scale) = balance(symmetric);
    let inverse = balanced.lu().try_inverse()?.map_with_location(|i, j, x| x * scale[i] * scale[j]);
    is_finite(&inverse).then_some(inverse)
}

/// The diagonal of the inverse, and then `v' inverse v` for each of the `vectors`, by Cholesky's method. `None` unless the
/// matrix is positive definite beyond rounding, or as soon as the budget is over, which is why the factorisation is not
/// the library's.
pub fn inverse_forms(symmetric: &Matrix, vectors: &[Vec<f64>], budget: &Budget) -> Option<Vec<f64>> {
    let n = symmetric.nrows();
    let scale = symmetric.diagonal().map(|entry| 1.0 / entry.sqrt());
    let mut lower: Vec<Vec<f64>> = Vec::with_capacity(n);
    for i in 0..n {
        let mut row: Vec<f64> = Vec::with_capacity(i + 1);
        for (j, earlier) in lower.iter().enumerate() {
            row.push((symmetric[(j, i)] * scale[i] * scale[j] - dot(&earlier[..j], &row)) / earlier[j]);
        }
        let pivot = symmetric[(i, i)] * scale[i] * scale[i] - dot(&row, &row);
        if !(pivot > PIVOT_ROUNDINGS * n as f64 * f64::EPSILON) || budget.is_over() {
            return None;
        }
        row.push(pivot.sqrt());
        lower.push(row);
    }
    // Each is the squared length of a vector divided by the factor. The vector is zero before its entry `first`.
    let form = |first: usize, entry: &dyn Fn(usize) -> f64| {
        let mut quotient = Vec::with_capacity(n - first);
        for (i, row) in lower.iter().enumerate().skip(first) {
            quotient.push((entry(i) * scale[i] - dot(&row[first..i], &quotient)) / row[i]);
        }
        (!budget.is_over()).then(|| dot(&quotient, &quotient))
    };
    let diagonal = (0..n).map(|j| form(j, &|i| f64::from(i == j)));
    diagonal.chain(vectors.iter().map(|vector| form(0, &|i| vector[i]))).collect()
}

/// An orthonormal basis, as columns, of the vectors that the matrix takes to zero. A row counts for nothing if the
/// others leave only the share `dependent` of the longest. `None` if it is not finite, or as soon as the budget is over.
pub fn null_space(matrix: &Matrix, dependent: f64, budget: &Budget) -> Option<Matrix> {
    let n = matrix.ncols();
    if !is_finite(matrix) {
        return None;
    }
    if matrix.iter().all(|&entry| entry == 0.0) {
        return Some(Matrix::identity(n, n));
    }
    let reflectors = PivotedQr::new(matrix.transpose(), dependent, budget)?.reflectors;
    let rank = reflectors.len();
    let mut basis = Matrix::from_fn(n, n - rank, |i, j| f64::from(i == rank + j));
    for normal in reflectors.iter().rev() {
        if budget.is_over() {
            return None;
        }
        basis.as_mut_slice().chunks_exact_mut(n).for_each(|column| reflect(normal, column));
    }
    Some(basis)
}

/// The rows and columns at `kept`.
pub fn restrict(matrix: &Matrix, kept: &[usize]) -> Matrix {
    Matrix::from_fn(kept.len(), kept.len(), |i, j| matrix[(kept[i], kept[j])])
}

/// Eight running sums, so that the compiler may use vectors.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<8>();
    let (b_chunks, b_rest) = b.as_chunks::<8>();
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

/// Adds in eight running sums, which the compiler keeps in vector lanes.
#[inline(always)]
pub fn sum(numbers: &[f64]) -> f64 {
    let (chunks, rest) = numbers.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks {
        (0..8).for_each(|k| sums[k] += chunk[k]);
    }
    sums.iter().chain(rest).sum()
}

/// `a' b`, over the first `rows` of two matrices whose columns are `stride` long.
pub fn transposed_product<'a>(a: &'a [f64], b: &'a [f64], rows: usize, stride: usize) -> Matrix {
    /// Below this, nalgebra does not use its blocked product.
    const FEWEST_BLOCKED: usize = 6;
    let column = |matrix: &'a [f64], k: usize| &matrix[k * stride..][..rows];
    let [m, n] = [a, b].map(|matrix| matrix.len() / stride);
    if m.min(n).min(rows) < FEWEST_BLOCKED {
        return Matrix::from_fn(m, n, |i, j| dot(column(a, i), column(b, j)));
    }
    let view = |data: &'a [f64], shape: [usize; 2], strides: [usize; 2]| {
        DMatrixView::<f64, Dyn, Dyn>::from_slice_with_strides(data, shape[0], shape[1], strides[0], strides[1])
    };
    view(a, [m, rows], [stride, 1]) * view(b, [rows, n], [1, stride])
}

/// The middle of some numbers, if there are any.
pub fn median(numbers: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut numbers: Vec<f64> = numbers.into_iter().filter(|x| x.is_finite()).collect();
    let middle = numbers.len().checked_sub(1)? / 2;
    Some(*numbers.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The shortest `x` that brings `matrix * x` nearest to `target`.
pub fn least_squares(matrix: Matrix, target: &Vector) -> Option<Vector> {
    least_squares_until(matrix, target, Budget::endless())
}

/// Like [`least_squares`], but `None` as soon as the budget is over, which is why the factorisation is not the library's.
///
/// It is a complete orthogonal decomposition (Golub and Van Loan, Matrix Computations, chapter 5).
pub fn least_squares_until(matrix: Matrix, target: &Vector, budget: &Budget) -> Option<Vector> {
    if !is_finite(&matrix) {
        return None;
    }
    let mut x = Vector::zeros(matrix.ncols());
    // Dividing by the largest entry keeps the squares in range.
    let largest = sparse::largest(matrix.as_slice());
    if largest == 0.0 {
        return Some(x);
    }
    let columns = PivotedQr::new(matrix / largest, DEPENDENT, budget)?;
    let rank = columns.reflectors.len();
    let mut reduced = target / largest;
    columns.reflectors.iter().for_each(|normal| reflect(normal, reduced.as_mut_slice()));

    let solution = if rank == x.len() {
        columns.triangle.solve_upper_triangular(&reduced.rows(0, rank))?
    } else {
        // The shortest solution lies in the span of the triangle's rows.
        let rows = PivotedQr::new(columns.triangle.transpose(), 0.0, budget)?;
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
    fn new(mut matrix: Matrix, negligible: f64, budget: &Budget) -> Option<Self> {
        let (height, width) = matrix.shape();
        let mut order: Vec<usize> = (0..width).collect();
        let mut reflectors = Vec::new();
        for k in 0..height.min(width) {
            if budget.is_over() {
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
            let b = draw(height, rank);
            let c = draw(rank, width);
            let target = draw(height, 1).column(0).into_owned();
            let x = least_squares(&b * &c, &target).unwrap();
            // The pseudoinverse of `B C` is `C' (C C')^-1 (B' B)^-1 B'`.
            let inverse = |square: Matrix| square.try_inverse().unwrap();
            let expected = c.transpose() * inverse(&c * c.transpose()) * inverse(b.tr_mul(&b)) * b.tr_mul(&target);
            assert!((&x - &expected).norm() <= 1e-7 * expected.norm(), "{x} for {expected}");
        }
    }

    /// For `D A D` with a steeply rising `D`, the eigenvalues are the pivots of `A`, taken from its end, times `D^2`.
    #[test]
    fn graded_eigenvalues_are_accurate_at_every_size() {
        let a = Matrix::repeat(3, 3, 1.0) + Matrix::identity(3, 3);
        let d = [1e-20, 1.0, 1e20];
        let values = graded_eigenvalues(&a.map_with_location(|i, j, x| x * d[i] * d[j]), Budget::endless()).unwrap();
        for (value, expected) in values.iter().zip([4e-40 / 3.0, 1.5, 2e40]) {
            assert!((value / expected - 1.0).abs() < 1e-14, "{values:?}");
        }
    }

    /// The inverse of the second-difference matrix has `i (n + 1 - i)/(n + 1)` on its diagonal.
    #[test]
    fn the_inverse_diagonal_is_found_only_of_a_definite_matrix_and_in_time() {
        let mut a = Matrix::from_fn(9, 9, |i, j| [2.0, -1.0, 0.0][i.abs_diff(j).min(2)]);
        for (entry, i) in inverse_forms(&a, &[], Budget::endless()).unwrap().iter().zip(1..) {
            assert!((entry - f64::from(i * (10 - i)) / 10.0).abs() < 1e-13);
        }
        assert!(inverse_forms(&a, &[], &Budget::new(0, 1, Some(0.0), None)).is_none());
        a[(0, 0)] = 1.0;
        a[(8, 8)] = 1.0;
        assert!(inverse_forms(&a, &[], Budget::endless()).is_none());
    }

    #[test]
    fn least_squares_can_be_stopped_part_way() {
        let solve = |deadline| {
            let budget = Budget::new(0, 1, Some(deadline), None);
            crate::budget::counted::timed(|| least_squares_until(Matrix::identity(20, 20), &Vector::zeros(20), &budget))
        };
        let (whole, whole_time) = solve(f64::MAX);
        let (cut, cut_time) = solve(whole_time as f64 / 4.0);
        assert!(whole.is_some() && cut.is_none() && cut_time < whole_time / 2);
    }
}
