//! Proves how many eigenvalues of a symmetric matrix are negative.

use crate::linalg::{Matrix, Vector, balance, spectrum};

/// A row must be dominant by this factor, which far more than covers the rounding of the sums that bound it.
const MARGIN: f64 = 1.001;

/// The number of negative eigenvalues, if it is proved and none is zero.
///
/// By Sylvester's law, `V' M V` has as many as `M`. For `V` near its eigenvectors that is near diagonal, and where it
/// is strictly diagonally dominant, Gershgorin's discs show that the diagonal has the eigenvalues' signs. The two
/// products err by at most about `2 n u |V'| |M| |V|` (Higham 2002, section 3.5), plus what underflow loses.
pub fn index(symmetric: &Matrix) -> Option<usize> {
    let n = symmetric.nrows();
    let (balanced, scale) = balance(symmetric);
    let modes = spectrum(&balanced)?;
    let basis = modes.vectors.map_with_location(|i, j, x| x * scale[i] / modes.values[j].abs().sqrt());
    let congruent = basis.transpose() * (symmetric * &basis);

    let sizes = basis.abs();
    let rounding = sizes.tr_mul(&(symmetric.abs() * (&sizes * Vector::repeat(n, 1.0)))) * (n as f64 * f64::EPSILON);
    let underflow = (n * n) as f64 * f64::MIN_POSITIVE * (1.0 + sizes.sum());
    let is_dominant = |i: usize| {
        let others: f64 = (0..n).filter(|&j| j != i).map(|j| congruent[(i, j)].abs()).sum();
        congruent[(i, i)].is_finite() && congruent[(i, i)].abs() > MARGIN * (others + rounding[i] + underflow)
    };
    (0..n).all(is_dominant).then(|| (0..n).filter(|&i| congruent[(i, i)] < 0.0).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_is_proved_at_any_scale_and_never_of_a_singular_matrix() {
        let of = |a: f64, b: f64, c: f64| index(&Matrix::from_row_slice(2, 2, &[a, b, b, c]));
        assert_eq!(of(2e-30, 1.0, 2e30), Some(0));
        assert_eq!(of(2e-30, 3.0, 2e30), Some(1));
        assert_eq!(of(-2e-30, 1.0, -2e30), Some(2));
        assert_eq!(of(1.0, 3.0, 9.0), None);
        assert_eq!(of(49.0, 21.0, 9.0), None);
    }
}
