//! How well the data fix each parameter: the covariance `(J'J)^-1`, by the singular values of `J`.

use super::covariance::Covariance;
use crate::least_squares::{Residuals, Separation};
use crate::linalg::{Matrix, gather};
use crate::local::levenberg_marquardt::LEAST_SCALE;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// With the columns of `J` at unit length, a singular value below this counts as zero. Rounding alone leaves about
/// 1e-16, and the errors of the slopes much more.
const RANK_TOLERANCE: f64 = 1e-11;
/// A parameter with more than this component in a null vector of `J` is not identifiable.
const NULL_COMPONENT: f64 = 1e-4;
/// Only a guard: the decomposition takes a few iterations for each parameter.
const MOST_SVD_ITERATIONS: usize = 10_000;

/// Past so many degrees of freedom, Student's distribution is the normal one to five digits.
const NORMAL_FROM: usize = 300_000;

/// How many standard errors reach to each end of an interval of this confidence. With no degrees of freedom given, the
/// variance is known.
pub fn quantile(confidence: f64, freedom: Option<usize>) -> f64 {
    let below = 0.5 + confidence / 2.0;
    match freedom {
        Some(freedom @ ..NORMAL_FROM) => {
            StudentsT::new(0.0, 1.0, freedom as f64).map_or(f64::NAN, |student| student.inverse_cdf(below))
        }
        _ => Normal::standard().inverse_cdf(below),
    }
}

pub struct Uncertainty {
    /// The covariance for a residual variance of 1. It is zero for what is held, and a pseudo-inverse where the data fix too little.
    pub covariance: Covariance,
    /// Whether each parameter has a standard error: it is not whole, at a bound, non-identifiable or withheld.
    pub is_known: Vec<bool>,
    pub at_bound: Vec<usize>,
    /// Parameters of which the data fix only some combination, or nothing.
    pub non_identifiable: Vec<usize>,
    /// How many times each variance is what it would be with all other parameters held.
    pub inflation: Vec<f64>,
    /// The number of combinations of parameters that the data fix.
    pub rank: usize,
}

/// The pseudo-inverse of `J'J`, and the directions in which `J` is zero, each a column in the parameters' own units.
fn inverse(jacobian: &Matrix, lengths: &[f64]) -> Option<(Matrix, Matrix)> {
    let n = lengths.len();
    if n == 0 {
        return Some((Matrix::zeros(0, 0), Matrix::zeros(0, 0)));
    }
    let scaled = Matrix::from_fn(jacobian.nrows(), n, |i, j| jacobian[(i, j)] / lengths[j]);
    let svd = scaled.try_svd(false, true, f64::EPSILON, MOST_SVD_ITERATIONS)?;
    let directions = svd.v_t?;
    let values = svd.singular_values;
    let (kept, lost): (Vec<usize>, Vec<usize>) = (0..n).partition(|&k| values[k] > RANK_TOLERANCE);
    let root = Matrix::from_fn(n, kept.len(), |i, k| directions[(kept[k], i)] / values[kept[k]] / lengths[i]);
    Some((&root * root.transpose(), Matrix::from_fn(n, lost.len(), |i, k| directions[(lost[k], i)] / lengths[i])))
}

impl Uncertainty {
    pub fn at(residuals: &Residuals, separation: &Separation, at: &[f64]) -> Self {
        let range = |i: usize| separation.range(i);
        let is_at_bound = |&i: &usize| [range(i).lo, range(i).hi].contains(&at[i]);
        let is_free: Vec<bool> = (0..at.len()).map(|i| !is_at_bound(&i) && !separation.variables[i].integer).collect();
        let mut uncertainty = Self {
            covariance: Covariance::zero(at.len()),
            is_known: vec![false; at.len()],
            at_bound: (0..at.len()).filter(is_at_bound).filter(|&i| !range(i).is_point()).collect(),
            non_identifiable: Vec::new(),
            inflation: vec![0.0; at.len()],
            rank: is_free.iter().filter(|&&is| is).count(),
        };
        if uncertainty.invert(residuals, separation, at, &is_free).is_some() {
            uncertainty.non_identifiable = (0..at.len()).filter(|&i| is_free[i] && !uncertainty.is_known[i]).collect();
        }
        uncertainty
    }

    /// Takes away these parameters' standard errors, and all else that is said of them.
    pub fn withhold(&mut self, unfixed: &[usize]) {
        self.at_bound.retain(|i| !unfixed.contains(i));
        self.non_identifiable.retain(|i| !unfixed.contains(i));
        unfixed.iter().for_each(|&i| self.is_known[i] = false);
    }

    /// Fills in the covariance and the rank. Each block's private parameters are inverted alone, and then follow the shared ones.
    fn invert(&mut self, residuals: &Residuals, separation: &Separation, at: &[f64], is_free: &[bool]) -> Option<()> {
        let free = |places: &[usize]| {
            places.iter().map(|&k| separation.nonlinear[k]).filter(|&i| is_free[i]).collect::<Vec<_>>()
        };
        let shared = free(&separation.shared);
        let mut scratch = residuals.scratch();
        let m = shared.len();
        let mut is_known = vec![false; at.len()];
        let mut rank = 0;
        // How each parameter moves with each shared one, and the slopes by the shared ones that the others leave.
        let mut following = Matrix::zeros(at.len(), m);
        let mut rest = Matrix::zeros(m * separation.blocks.len(), m);
        // The length of each parameter's column of `J`.
        let mut lengths = vec![0.0; at.len()];
        for (k, block) in separation.blocks.iter().enumerate() {
            let private: Vec<usize> =
                block.linear.iter().copied().filter(|&i| is_free[i]).chain(free(&block.private)).collect();
            let n = private.len();
            let columns = [&private[..], &shared].concat();
            let triangle = residuals.factor(&block.segments, at, &columns, &mut scratch)?;
            for (column, &i) in triangle.column_iter().zip(&columns) {
                lengths[i] = column.norm().hypot(lengths[i]).max(LEAST_SCALE);
            }
            let alone = triangle.view((0, 0), (n, n)).into_owned();
            let (covariance, null) = inverse(&alone, &gather(&lengths, &private))?;
            let response = -(&covariance * alone.tr_mul(&triangle.view((0, n), (n, m))));
            rest.view_mut((k * m, 0), (m, m)).copy_from(&triangle.view((n, n), (m, m)));
            rank += n - null.ncols();
            for (a, &i) in private.iter().enumerate() {
                following.row_mut(i).copy_from(&response.row(a));
                is_known[i] = null.row(a).iter().all(|component| component.abs() * lengths[i] <= NULL_COMPONENT);
            }
            self.covariance.add_block(&private, covariance);
        }
        for (k, &i) in shared.iter().enumerate() {
            following[(i, k)] = 1.0;
            is_known[i] = true;
        }
        let (covariance, null) = inverse(&rest, &gather(&lengths, &shared))?;
        self.covariance.set_shared(&following, &covariance);
        self.inflation = (0..at.len()).map(|i| self.covariance.at(i, i) * lengths[i] * lengths[i]).collect();
        let drift = following * &null;
        let is_still = |i: usize| drift.row(i).iter().all(|component| component.abs() * lengths[i] <= NULL_COMPONENT);
        self.is_known = (0..at.len()).map(|i| is_known[i] && is_still(i)).collect();
        self.rank = rank + m - null.ncols();
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::least_squares::tests::{assert_near, decay, tabulated};

    /// For a line through four points at 0, 1, 2 and 3, `J'J` is `[4, 6; 6, 14]`.
    #[test]
    fn the_covariance_of_a_line_is_that_of_the_textbook() {
        let (residuals, separation) = tabulated("y ~ a + b x", 4, |x| x * x);
        let uncertainty = Uncertainty::at(&residuals, &separation, &[-1.0, 3.0]);
        assert_near(uncertainty.covariance.among(&[0, 1]).as_slice(), &[0.7, -0.3, -0.3, 0.2]);
    }

    #[test]
    fn a_product_of_parameters_is_not_identifiable() {
        let (residuals, separation) = tabulated("y ~ a b x + c", 5, decay);
        let uncertainty = Uncertainty::at(&residuals, &separation, &[1.0, 2.0, 3.0]);
        assert_eq!((uncertainty.non_identifiable, uncertainty.rank), (vec![0, 1], 2));
    }

    /// From the usual tables.
    #[test]
    fn quantiles_are_students() {
        for (freedom, expected) in
            [(Some(1), 12.7062), (Some(4), 2.7764), (Some(120), 1.9799), (Some(200_000), 1.96), (None, 1.96)]
        {
            assert!((quantile(0.95, freedom) - expected).abs() < 1e-4, "{freedom:?}");
        }
    }
}
