//! The rows that a model is fitted to.

use crate::budget::Random;
use std::sync::Arc;

#[derive(Clone)]
pub struct Data {
    pub columns: Vec<Arc<[f64]>>,
    /// The model's left side.
    pub observed: Arc<[f64]>,
    /// One over each row's uncertainty.
    pub weights: Option<Arc<[f64]>>,
    /// The equal runs of rows that each have a mean of their own: 2 for real and imaginary parts.
    pub parts: usize,
}

impl Data {
    pub fn new(columns: Vec<Arc<[f64]>>, observed: Arc<[f64]>, sigmas: Option<&[f64]>) -> Self {
        Self {
            columns,
            observed,
            parts: 1,
            weights: sigmas.map(|sigmas| sigmas.iter().map(|sigma| sigma.recip()).collect()),
        }
    }

    pub fn rows(&self) -> usize {
        self.observed.len()
    }

    /// Each column's cell in one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        self.columns.iter().map(move |column| column[row])
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Rows drawn at random, since every so-manyth row could alias a wave.
    pub fn sample(&self, most: usize, random: &mut Random) -> Self {
        if self.rows() <= most {
            return self.clone();
        }
        let rows = rand::seq::index::sample(random, self.rows(), most);
        let pick = |values: &Arc<[f64]>| rows.iter().map(|row| values[row]).collect();
        Self {
            columns: self.columns.iter().map(pick).collect(),
            observed: pick(&self.observed),
            weights: self.weights.as_ref().map(pick),
            parts: 1,
        }
    }

    /// The sum over the rows of a function of the observation, times the square of the weight.
    pub fn weighted(&self, of: impl Fn(f64) -> f64) -> f64 {
        (0..self.rows()).map(|row| of(self.observed[row]) * self.weight(row).powi(2)).sum()
    }

    /// The weighted sum of the squares of the observations about their mean.
    pub fn variation(&self) -> f64 {
        let length = self.rows() / self.parts;
        let of_part = |part: usize| {
            let rows = part * length..(part + 1) * length;
            let sum = |of: &dyn Fn(f64) -> f64| {
                rows.clone().map(|row| of(self.observed[row]) * self.weight(row).powi(2)).sum::<f64>()
            };
            let mean = sum(&|y| y) / sum(&|_| 1.0);
            sum(&|y| (y - mean).powi(2))
        };
        (0..self.parts).map(of_part).sum()
    }
}
