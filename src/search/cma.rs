//! CMA-ES, an evolution strategy that adapts the covariance of its steps (Hansen and Ostermeier, 2001).
//!
//! It reads only the order of values, so it sees through ripples, steps and kinks that mislead a gradient. The rates are
//! those of Hansen's tutorial (2016), with its negative weights. A Cholesky factor stands in for the matrix's root, as in
//! Krause, Arbonès and Igel (2016).

use crate::budget::Random;
use crate::linalg::{Matrix, Vector};
use crate::nlp::region::{Region, normal};

/// The weights of the ranks, and the rates at which the distribution learns.
pub struct Rates {
    /// Best first. The positive ones sum to 1.
    weights: Vec<f64>,
    /// The number of equally weighted parents that would be as precise: `mu_eff`.
    parents: f64,
    /// In the tutorial these are `c_sigma`, `d_sigma`, `c_c`, `c_1` and `c_mu`.
    step_path: f64,
    damping: f64,
    shape_path: f64,
    rank_one: f64,
    rank_mu: f64,
}

impl Rates {
    pub fn new(variables: usize, population: usize) -> Self {
        let n = variables as f64;
        let raw: Vec<f64> = (1..=population).map(|rank| (0.5 * (population + 1) as f64 / rank as f64).ln()).collect();
        let (good, bad) = raw.split_at(population / 2);
        let total = |weights: &[f64]| weights.iter().sum::<f64>().abs();
        let effective = |weights: &[f64]| total(weights).powi(2) / weights.iter().map(|w| w * w).sum::<f64>();
        let parents = effective(good);
        let step_path = (parents + 2.0) / (n + parents + 5.0);
        let rank_one = 2.0 / ((n + 1.3).powi(2) + parents);
        let rank_mu = (2.0 * (parents - 1.75 + 1.0 / parents) / ((n + 2.0).powi(2) + parents)).min(1.0 - rank_one);
        // The last of these keeps the covariance positive definite.
        let negative = (1.0 + rank_one / rank_mu)
            .min(1.0 + 2.0 * effective(bad) / (parents + 2.0))
            .min((1.0 - rank_one - rank_mu) / (n * rank_mu));
        let up = 1.0 / total(good);
        let down = negative / total(bad);
        Self {
            weights: raw.iter().map(|&weight| weight * if weight > 0.0 { up } else { down }).collect(),
            parents,
            step_path,
            damping: 1.0 + 2.0 * (((parents - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0) + step_path,
            shape_path: (4.0 + parents / n) / (n + 4.0 + 2.0 * parents / n),
            rank_one,
            rank_mu,
        }
    }
}

/// A normal distribution. All but the mean is in units.
pub struct Distribution {
    pub mean: Vec<f64>,
    step: f64,
    covariance: Matrix,
    /// The upper Cholesky factor of the covariance.
    factor: Matrix,
    /// Fading sums of the mean's moves, from which the step and the covariance learn.
    step_path: Vector,
    shape_path: Vector,
}

/// A row for each point, so that a column fills a variable's lanes.
pub struct Generation {
    noise: Matrix,
    /// The noise times the factor.
    offsets: Matrix,
    pub points: Matrix,
    /// Each value with its row, lowest first.
    pub ranking: Vec<(f64, usize)>,
}

impl Distribution {
    pub fn new(mean: Vec<f64>, step: f64) -> Self {
        let identity = Matrix::identity(mean.len(), mean.len());
        let zero = Vector::zeros(mean.len());
        Self { mean, step, covariance: identity.clone(), factor: identity, step_path: zero.clone(), shape_path: zero }
    }

    /// Draws a generation. The mean may leave the bounds, and the function is mirrored there.
    pub fn draw(&self, region: &Region, generation: &mut Generation, random: &mut Random) {
        generation.noise.as_mut_slice().fill_with(|| normal(random));
        generation.offsets.gemm(1.0, &generation.noise, &self.factor, 0.0);
        let population = generation.points.nrows();
        let points = generation.points.as_mut_slice().chunks_mut(population);
        let columns = points.zip(generation.offsets.as_slice().chunks(population));
        for ((points, offsets), (axis, mean)) in columns.zip(region.axes.iter().zip(&self.mean)) {
            let length = self.step * axis.unit;
            points.iter_mut().zip(offsets).for_each(|(x, offset)| *x = axis.admit(mean + length * offset));
        }
    }

    /// Moves towards the better points. `None` once the covariance is singular to rounding error.
    pub fn learn(&mut self, region: &Region, rates: &Rates, generation: &Generation) -> Option<()> {
        let n = self.mean.len() as f64;
        let Generation { noise, offsets, ranking, .. } = generation;
        // Each point's weight in the mean, its weight in the covariance, and the squared length of its noise.
        let mut pulls = Vector::zeros(ranking.len());
        let mut weights = Vector::zeros(ranking.len());
        let mut squares = Vector::zeros(ranking.len());
        noise.column_iter().for_each(|column| squares.zip_apply(&column, |sum, z| *sum += z * z));
        for (&(_, row), &weight) in ranking.iter().zip(&rates.weights) {
            pulls[row] = weight.max(0.0);
            weights[row] = if weight < 0.0 { weight * n / squares[row] } else { weight };
        }
        let shift = offsets.tr_mul(&pulls);
        for ((mean, shift), axis) in self.mean.iter_mut().zip(&shift).zip(&region.axes) {
            *mean += self.step * axis.unit * shift;
        }

        let gain = |rate: f64| (rate * (2.0 - rate) * rates.parents).sqrt();
        self.step_path.axpy(gain(rates.step_path), &noise.tr_mul(&pulls), 1.0 - rates.step_path);
        let length_if_random = n.sqrt() * (1.0 - 0.25 / n + 1.0 / (21.0 * n * n));
        let stride = self.step_path.norm() / length_if_random;
        // While the step is growing fast, the path must not stretch the shape as well.
        let is_steady = stride < 1.4 + 2.0 / (n + 1.0);
        self.shape_path.axpy(f64::from(is_steady) * gain(rates.shape_path), &shift, 1.0 - rates.shape_path);
        self.step *= (rates.step_path / rates.damping * (stride - 1.0)).min(1.0).exp();

        let mut weighted = offsets.clone();
        weighted.column_iter_mut().for_each(|mut column| column.component_mul_assign(&weights));
        let kept = 1.0 - rates.rank_one - rates.rank_mu * rates.weights.iter().sum::<f64>();
        self.covariance.gemm(rates.rank_mu, &offsets.transpose(), &weighted, kept);
        self.covariance.ger(rates.rank_one, &self.shape_path, &self.shape_path, 1.0);
        self.factor = self.covariance.clone().cholesky()?.unpack().transpose();
        // Steps longer than a box would see only its mirror images.
        for (variance, _) in self.covariance.diagonal().iter().zip(&region.axes).filter(|(_, axis)| axis.boxed) {
            self.step = self.step.min(1.0 / variance.sqrt());
        }
        Some(())
    }

    pub fn longest_step(&self) -> f64 {
        self.step * self.covariance.diagonal().max().sqrt()
    }
}

impl Generation {
    pub fn new(variables: usize, population: usize) -> Self {
        let zeros = Matrix::zeros(population, variables);
        Self { noise: zeros.clone(), offsets: zeros.clone(), points: zeros, ranking: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rates_are_those_of_the_tutorial() {
        let rates = Rates::new(10, 10);
        assert!((rates.parents - 3.167).abs() < 1e-3 && (rates.weights[0] - 0.4563).abs() < 1e-4);
        assert!((rates.weights[..5].iter().sum::<f64>() - 1.0).abs() < 1e-12 && rates.weights[9] < 0.0);
    }
}
