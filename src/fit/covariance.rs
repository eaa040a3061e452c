//! The covariance of parameters that fall into blocks, in memory that is linear in their number.

use crate::linalg::Matrix;

/// Each block's own covariance, as if the shared parameters were known, plus what follows from those.
#[derive(Clone)]
pub struct Covariance {
    blocks: Vec<Matrix>,
    /// For each parameter that is private to a block, that block and its place there.
    places: Vec<Option<(usize, usize)>>,
    /// A column for each parameter: how it moves with the shared ones, and its covariance with them.
    following: Matrix,
    with_shared: Matrix,
}

impl Covariance {
    pub(super) fn zero(parameters: usize) -> Self {
        let none = Matrix::zeros(0, parameters);
        Self { blocks: Vec::new(), places: vec![None; parameters], following: none.clone(), with_shared: none }
    }

    pub(super) fn add_block(&mut self, private: &[usize], covariance: Matrix) {
        private.iter().enumerate().for_each(|(place, &i)| self.places[i] = Some((self.blocks.len(), place)));
        self.blocks.push(covariance);
    }

    /// `following` has a row for each parameter, with how that moves with each shared one.
    pub(super) fn set_shared(&mut self, following: &Matrix, covariance: &Matrix) {
        self.following = following.transpose();
        self.with_shared = covariance * &self.following;
    }

    pub fn at(&self, i: usize, j: usize) -> f64 {
        let own = match (self.places[i], self.places[j]) {
            (Some((block, a)), Some((other, b))) if block == other => self.blocks[block][(a, b)],
            _ => 0.0,
        };
        // One order for both halves keeps the matrix exactly symmetric.
        own + self.following.column(i.min(j)).dot(&self.with_shared.column(i.max(j)))
    }

    pub fn times(&self, factor: f64) -> Self {
        let blocks = self.blocks.iter().map(|block| block * factor).collect();
        Self {
            blocks,
            places: self.places.clone(),
            following: self.following.clone(),
            with_shared: &self.with_shared * factor,
        }
    }

    /// The matrix of some parameters.
    pub fn among(&self, parameters: &[usize]) -> Matrix {
        Matrix::from_fn(parameters.len(), parameters.len(), |a, b| self.at(parameters[a], parameters[b]))
    }
}
