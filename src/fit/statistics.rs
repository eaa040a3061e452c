//! How well the data fix each parameter: standard errors from `(J'J)^-1`, by the singular values of `J`.

use super::projection::TINY;
use super::residuals::Rows;
use crate::linalg::Matrix;
use crate::model::Variable;

/// With the columns of `J` at unit length, a singular value below this counts as zero. Rounding alone leaves about
/// 1e-16; the margin was chosen by trial.
const RANK_TOLERANCE: f64 = 1e-11;
/// A parameter with more than this component in a null vector of `J` is not identifiable. Chosen by trial.
const NULL_COMPONENT: f64 = 1e-4;
/// Only a guard: the decomposition takes a few iterations for each parameter.
const MOST_SVD_ITERATIONS: usize = 10_000;

pub struct Uncertainty {
    /// Standard errors for a residual variance of 1. NaN for a parameter that is whole, at a bound or non-identifiable.
    pub errors: Vec<f64>,
    pub at_bound: Vec<usize>,
    /// Parameters of which the data fix only some combination, or nothing.
    pub non_identifiable: Vec<usize>,
    /// The number of combinations that they do fix.
    pub rank: usize,
}

/// The residual sum of squares and the uncertainty at these parameters.
pub fn assess(rows: &Rows, variables: &[Variable], at: &[f64]) -> (f64, Uncertainty) {
    let mut scratch = rows.scratch();
    let rss = rows.factor(at, &[], &mut scratch).map_or(f64::NAN, |norm| norm[0].powi(2));
    let is_at_bound = |&i: &usize| [variables[i].range().lo, variables[i].range().hi].contains(&at[i]);
    let free: Vec<usize> = (0..at.len()).filter(|i| !is_at_bound(i) && !variables[*i].integer).collect();
    let mut uncertainty = Uncertainty {
        errors: vec![f64::NAN; at.len()],
        at_bound: (0..at.len()).filter(is_at_bound).collect(),
        non_identifiable: Vec::new(),
        rank: free.len(),
    };
    if !free.is_empty()
        && let Some(triangle) = rows.factor(at, &free, &mut scratch)
    {
        uncertainty.read(&triangle, &free);
    }
    (rss, uncertainty)
}

impl Uncertainty {
    /// Fills in what the `R` of the Jacobian by the `free` parameters says of them.
    fn read(&mut self, triangle: &Matrix, free: &[usize]) {
        let lengths: Vec<f64> = triangle.column_iter().map(|column| column.norm().max(TINY)).collect();
        let scaled = Matrix::from_fn(free.len(), free.len(), |i, j| triangle[(i, j)] / lengths[j]);
        let Some(svd) = scaled.try_svd(false, true, f64::EPSILON, MOST_SVD_ITERATIONS) else { return };
        let Some(directions) = svd.v_t else { return };
        self.rank = svd.singular_values.iter().filter(|&&value| value > RANK_TOLERANCE).count();
        for (k, &i) in free.iter().enumerate() {
            let mut variance = 0.0;
            let mut is_identifiable = true;
            for (&value, component) in svd.singular_values.iter().zip(directions.column(k).iter()) {
                if value > RANK_TOLERANCE {
                    variance += (component / value).powi(2);
                } else if component.abs() > NULL_COMPONENT {
                    is_identifiable = false;
                }
            }
            if is_identifiable {
                self.errors[i] = variance.sqrt() / lengths[k];
            } else {
                self.non_identifiable.push(i);
            }
        }
    }
}
