//! A quadratic that passes through a set of points, and whose Hessian changes as little as it can from the last one's.
//!
//! The equations and the choice of the point to drop are those of Powell's NEWUOA (2006). The inverse of their matrix
//! is made afresh for each set, since calls are the cost.

use crate::linalg::{Matrix, Vector, is_finite};

pub struct Sample {
    pub place: Vector,
    pub value: f64,
}

/// Around the best sample. Steps are from there.
pub struct Model {
    pub gradient: Vector,
    pub hessian: Matrix,
    /// A column for each sample, over `span`.
    offsets: Matrix,
    span: f64,
    /// Each of its first columns has the coefficients of one sample's Lagrange function.
    inverse: Matrix,
}

/// What a new sample would do to the equations.
pub struct Effect {
    /// By what their determinant grows if it is added, over the most that it could.
    pub novelty: f64,
    /// By what it grows if it replaces each sample.
    pub replacing: Vec<f64>,
}

impl Model {
    /// `None` if the samples do not fix one.
    pub fn through(samples: &[Sample], best: usize, last_hessian: &Matrix) -> Option<Self> {
        let (m, n) = (samples.len(), last_hessian.nrows());
        let mut offsets = Matrix::from_fn(n, m, |i, j| samples[j].place[i] - samples[best].place[i]);
        let bent = last_hessian * &offsets;
        let mut misses = Vector::zeros(m + n + 1);
        for j in 0..m {
            misses[j] = samples[j].value - samples[best].value - 0.5 * offsets.column(j).dot(&bent.column(j));
        }
        let span = offsets.amax();
        offsets /= span;
        let mut equations = Matrix::zeros(m + n + 1, m + n + 1);
        equations.view_mut((0, 0), (m, m)).copy_from(&offsets.tr_mul(&offsets).map(|product| 0.5 * product * product));
        equations.view_mut((m, 0), (1, m)).fill(1.0);
        equations.view_mut((m + 1, 0), (n, m)).copy_from(&offsets);
        equations.fill_upper_triangle_with_lower_triangle();
        let factors = equations.lu();
        let coefficients = factors.solve(&misses)?;
        let mut hessian = last_hessian.clone();
        for j in 0..m {
            hessian.ger(coefficients[j] / span / span, &offsets.column(j), &offsets.column(j), 1.0);
        }
        let gradient = coefficients.rows(m + 1, n) / span;
        let inverse = factors.try_inverse()?;
        (is_finite(&inverse) && is_finite(&hessian)).then_some(Self { gradient, hessian, offsets, span, inverse })
    }

    /// The change of value that it predicts.
    pub fn change(&self, step: &Vector) -> f64 {
        self.gradient.dot(step) + 0.5 * step.dot(&(&self.hessian * step))
    }

    /// The column that a sample at this step would add to the equations.
    fn column(&self, step: &Vector) -> Vector {
        let step = step / self.span;
        let products = self.offsets.tr_mul(&step);
        let entries = products.iter().map(|product| 0.5 * product * product).chain([1.0]).chain(step.iter().copied());
        Vector::from_iterator(self.inverse.nrows(), entries)
    }

    pub fn effect(&self, step: &Vector) -> Effect {
        let column = self.column(step);
        let lagrange = &self.inverse * &column;
        let most = 0.5 * (step / self.span).norm_squared().powi(2);
        let new = (most - column.dot(&lagrange)).max(0.0);
        let replacing = (0..self.offsets.ncols()).map(|j| self.inverse[(j, j)].abs() * new + lagrange[j].powi(2));
        Effect { novelty: new / most, replacing: replacing.collect() }
    }

    /// Of some steps of this length, once `confined`, the one that best takes the place of sample `j`.
    pub fn replacement(&self, j: usize, length: f64, confined: impl Fn(Vector) -> Vector) -> Option<Vector> {
        let (n, m) = self.offsets.shape();
        let coefficients = self.inverse.column(j);
        let steepest = coefficients.rows(m + 1, n).into();
        let lines = self.offsets.column_iter().map(Vector::from).chain([steepest]);
        let steps = lines.filter_map(|line| line.try_normalize(0.0)).flat_map(|line| [&line * length, line * -length]);
        let sized = steps.map(confined).map(|step| (self.column(&step).dot(&coefficients).abs(), step));
        sized.filter(|(size, _)| *size > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, step)| step)
    }
}
