//! The inverse of a square matrix whose rows and columns come and go, each change at quadratic cost.

use crate::linalg::{add_scaled, dot};

/// Line `q` belongs to the matrix's column `q`, and its entry `p` to the matrix's row `p`.
#[derive(Default)]
pub struct Inverse {
    lines: Vec<Vec<f64>>,
    /// Multiplications so far.
    pub work: u64,
}

impl Inverse {
    pub fn clear(&mut self) {
        self.lines.clear();
    }

    /// The weights with which the matrix's rows add up to `row`, which is given by its entries that are not zero.
    pub fn combination(&mut self, row: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut weights = vec![0.0; self.lines.len()];
        for (q, entry) in row {
            add_scaled(&mut weights, entry, &self.lines[q]);
            self.work += weights.len() as u64;
        }
        weights
    }

    /// The `x` for which the matrix times `x` is `right`.
    pub fn solve(&mut self, right: &[f64]) -> Vec<f64> {
        self.work += (right.len() * right.len()) as u64;
        self.lines.iter().map(|line| dot(line, right)).collect()
    }

    /// The `x` for which the matrix times `x` is 1 in row `p` and 0 elsewhere.
    pub fn solve_unit(&self, p: usize) -> Vec<f64> {
        self.lines.iter().map(|line| line[p]).collect()
    }

    /// Adds `factors[q]` times `line` to each line `q`.
    fn add_outer(&mut self, factors: impl Iterator<Item = f64>, line: &[f64]) {
        for (target, factor) in self.lines.iter_mut().zip(factors).filter(|&(_, factor)| factor != 0.0) {
            add_scaled(target, factor, line);
            self.work += line.len() as u64;
        }
    }

    /// Replaces row `p` by the one with this [`Self::combination`].
    pub fn replace_row(&mut self, p: usize, weights: &[f64]) {
        let column: Vec<f64> = self.lines.iter().map(|line| line[p] / weights[p]).collect();
        self.add_outer(column.iter().map(|entry| -entry), weights);
        self.lines.iter_mut().zip(column).for_each(|(line, entry)| line[p] = entry);
    }

    /// Replaces column `q` by the one for which [`Self::solve`] gives `solved`.
    pub fn replace_column(&mut self, q: usize, solved: &[f64]) {
        let line: Vec<f64> = self.lines[q].iter().map(|entry| entry / solved[q]).collect();
        self.add_outer(solved.iter().map(|entry| -entry), &line);
        self.lines[q] = line;
    }

    /// Adds a last row, given as its [`Self::combination`], and a last column, given as what [`Self::solve`] makes of
    /// it. `pivot` is their Schur complement.
    pub fn grow(&mut self, weights: &[f64], solved: &[f64], pivot: f64) {
        self.add_outer(solved.iter().map(|entry| entry / pivot), weights);
        self.lines.iter_mut().zip(solved).for_each(|(line, entry)| line.push(-entry / pivot));
        self.lines.push(weights.iter().map(|weight| -weight / pivot).chain([1.0 / pivot]).collect());
    }

    /// Removes row `p` and column `q`. The last of each takes the place.
    pub fn shrink(&mut self, p: usize, q: usize) {
        let line = self.lines.swap_remove(q);
        let factors: Vec<f64> = self.lines.iter().map(|other| -other[p] / line[p]).collect();
        self.add_outer(factors.into_iter(), &line);
        for other in &mut self.lines {
            other.swap_remove(p);
        }
    }
}
