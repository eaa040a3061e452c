//! Positive definite systems, factored as dense or as sparse, whichever their pattern makes quicker.

use super::sparse::{Structure, Symmetric};
use super::{Matrix, Vector};
use nalgebra::{Cholesky, Dyn};

/// A matrix is dense if it has more than one entry in so many, and is not larger than this.
const DENSE_SHARE: usize = 10;
const LARGEST_DENSE: usize = 3000;

/// Where a symmetric matrix has entries. They are listed as the whole diagonal, and then one for each of the pairs.
pub struct Pattern {
    pub size: usize,
    /// The row and the column of each entry above the diagonal.
    pub pairs: Vec<(usize, usize)>,
    sparse: Option<Structure>,
}

/// The Cholesky factors of a part of a matrix.
pub enum Factors<'a> {
    Dense { factors: Cholesky<f64, Dyn>, kept: Vec<usize> },
    Sparse { factors: Box<Symmetric<'a>>, is_kept: Vec<bool> },
}

impl Pattern {
    /// `None` if the factors would be too large.
    pub fn new(size: usize, pairs: Vec<(usize, usize)>) -> Option<Self> {
        let is_dense = size <= LARGEST_DENSE && 2 * DENSE_SHARE * pairs.len() > size * size;
        let sparse = if is_dense { None } else { Some(Structure::new(size, pairs.clone())?) };
        Some(Self { size, pairs, sparse })
    }

    /// Each entry's row and column, in the order in which entries are listed.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.size).map(|i| (i, i)).chain(self.pairs.iter().copied())
    }

    pub fn times(&self, entries: &[f64], x: &[f64]) -> Vec<f64> {
        let mut product: Vec<f64> = entries.iter().zip(x).map(|(entry, x)| entry * x).collect();
        for (&(i, j), entry) in self.pairs.iter().zip(&entries[self.size..]) {
            product[i] += entry * x[j];
            product[j] += entry * x[i];
        }
        product
    }

    /// The rows and columns at `kept`, as a dense matrix.
    pub fn dense(&self, entries: &[f64], kept: &[usize]) -> Matrix {
        let mut places = vec![None; self.size];
        kept.iter().enumerate().for_each(|(place, &i)| places[i] = Some(place));
        let mut matrix = Matrix::zeros(kept.len(), kept.len());
        for ((i, j), &entry) in self.places().zip(entries) {
            if let Some((i, j)) = places[i].zip(places[j]) {
                matrix[(i, j)] = entry;
                matrix[(j, i)] = entry;
            }
        }
        matrix
    }

    /// Factors the rows and columns that are kept. `None` unless all pivots are positive.
    pub fn factor(&self, entries: &[f64], is_kept: &[bool]) -> Option<Factors<'_>> {
        if !entries.iter().all(|entry| entry.is_finite()) {
            return None;
        }
        let Some(structure) = &self.sparse else {
            let kept: Vec<usize> = (0..self.size).filter(|&i| is_kept[i]).collect();
            let factors = self.dense(entries, &kept).cholesky()?;
            let is_sound = factors.l_dirty().diagonal().iter().all(|pivot| pivot.is_normal());
            return is_sound.then_some(Factors::Dense { factors, kept });
        };
        let mut factors = Box::new(structure.matrix());
        factors.diagonal = (0..self.size).map(|i| if is_kept[i] { entries[i] } else { 1.0 }).collect();
        let others = self.pairs.iter().zip(&entries[self.size..]);
        factors.others = others.map(|(&(i, j), &entry)| if is_kept[i] && is_kept[j] { entry } else { 0.0 }).collect();
        (factors.factor(|_| 0.0)? == self.size).then(|| Factors::Sparse { factors, is_kept: is_kept.to_vec() })
    }
}

impl Factors<'_> {
    /// Solves in the coordinates that were kept. The others are zero.
    pub fn solve(&mut self, right: &[f64]) -> Vec<f64> {
        match self {
            Self::Dense { factors, kept } => {
                let part = factors.solve(&Vector::from_iterator(kept.len(), kept.iter().map(|&i| right[i])));
                let mut x = vec![0.0; right.len()];
                kept.iter().zip(&part).for_each(|(&i, &entry)| x[i] = entry);
                x
            }
            Self::Sparse { factors, is_kept } => {
                let part = right.iter().zip(&*is_kept).map(|(&entry, &is_kept)| if is_kept { entry } else { 0.0 });
                factors.solve(&part.collect::<Vec<_>>(), 0)
            }
        }
    }
}
