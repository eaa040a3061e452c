//! Sparse symmetric systems, by `L D Lᵀ` in a fixed order that keeps `L` sparse.
//!
//! There is no pivoting, which is sound for a quasi-definite matrix (Vanderbei, 1995). A small shift of the diagonal makes
//! a KKT matrix one, and iterative refinement then takes most of the shift's effect away.

use clarabel::algebra::CscMatrix;
use clarabel::qdldl::{QDLDLFactorisation, QDLDLSettings};

/// The most entries of `L`, about 300 MB, and the most multiplications in one factorisation, a second or two.
const MOST_FILL: usize = 20_000_000;
const MOST_PRODUCTS: usize = 2_000_000_000;
/// Refinement ends once the residual is this share of the right side, or a step leaves more than the next share of it.
const SOLVED: f64 = 1e-12;
const RESIDUAL_LEFT: f64 = 0.5;

/// Where a matrix's entries are, and the order in which to eliminate its rows.
pub struct Structure {
    /// The entries above the diagonal, as row and column. Each appears once.
    pub pairs: Vec<(usize, usize)>,
    upper: CscMatrix<f64>,
    /// Where `upper` keeps each entry of the diagonal, and then each of the pairs.
    places: Vec<usize>,
    order: Vec<usize>,
    /// Rough multiplications for a factorisation and a few solves.
    pub cost: u64,
}

impl Structure {
    /// `None` if the factors would be too large.
    pub fn new(size: usize, pairs: Vec<(usize, usize)>) -> Option<Self> {
        let entries: Vec<(usize, usize)> = (0..size).map(|k| (k, k)).chain(pairs.iter().copied()).collect();
        let mut by_column: Vec<usize> = (0..entries.len()).collect();
        by_column.sort_unstable_by_key(|&k| (entries[k].1, entries[k].0));
        let mut places = vec![0; entries.len()];
        let mut starts = vec![0; size + 1];
        for (place, &k) in by_column.iter().enumerate() {
            places[k] = place;
            starts[entries[k].1 + 1] = place + 1;
        }
        let rows: Vec<usize> = by_column.iter().map(|&k| entries[k].0).collect();
        let (order, _, counts) = amd::order(size, &starts, &rows, &amd::Control::default()).ok()?;
        if size == 0 || counts.lnz > MOST_FILL || counts.n_mult_subs_ldl > MOST_PRODUCTS {
            return None;
        }
        let upper = CscMatrix::new(size, size, starts, rows, vec![1.0; entries.len()]);
        Some(Self { pairs, upper, places, order, cost: (counts.n_mult_subs_ldl + 16 * (counts.lnz + size)) as u64 })
    }

    /// A matrix of zeros.
    pub fn matrix(&self) -> Symmetric<'_> {
        let perm = Some(self.order.clone());
        let settings = QDLDLSettings { perm, logical: true, regularize_enable: false, ..QDLDLSettings::default() };
        let factors = QDLDLFactorisation::new(&self.upper, Some(settings)).expect("the structure has a whole diagonal");
        Symmetric {
            structure: self,
            diagonal: vec![0.0; self.order.len()],
            others: vec![0.0; self.pairs.len()],
            factors,
        }
    }
}

pub struct Symmetric<'a> {
    structure: &'a Structure,
    pub diagonal: Vec<f64>,
    /// One for each of the structure's pairs.
    pub others: Vec<f64>,
    factors: QDLDLFactorisation<f64>,
}

/// The greatest magnitude, which is infinite if any value is NaN.
pub fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most: f64, value| if value.is_nan() { f64::INFINITY } else { most.max(value.abs()) })
}

impl Symmetric<'_> {
    /// Factors the matrix with `shift` added to its diagonal. Returns the number of its positive eigenvalues, by
    /// Sylvester's law of inertia, unless a pivot is zero or not finite.
    pub fn factor(&mut self, shift: impl Fn(usize) -> f64) -> Option<usize> {
        let shifted: Vec<f64> = self.diagonal.iter().enumerate().map(|(k, entry)| entry + shift(k)).collect();
        let (on, off) = self.structure.places.split_at(shifted.len());
        self.factors.update_values(on, &shifted);
        self.factors.update_values(off, &self.others);
        self.factors.refactor().ok()?;
        self.factors.D.iter().all(|pivot| pivot.is_finite()).then(|| self.factors.positive_inertia())
    }

    fn residual(&self, right: &[f64], x: &[f64]) -> Vec<f64> {
        let mut residual: Vec<f64> = right.iter().zip(&self.diagonal).zip(x).map(|((b, a), x)| b - a * x).collect();
        for (&(i, j), entry) in self.structure.pairs.iter().zip(&self.others) {
            residual[i] -= entry * x[j];
            residual[j] -= entry * x[i];
        }
        residual
    }

    /// Solves with the last factors, and refines towards the solution without the shift for as long as that pays.
    pub fn solve(&mut self, right: &[f64], most_refinements: usize) -> Vec<f64> {
        let mut x = right.to_vec();
        self.factors.solve(&mut x);
        let mut residual = self.residual(right, &x);
        let enough = SOLVED * largest(right);
        for _ in 0..most_refinements {
            let error = largest(&residual);
            if error <= enough {
                break;
            }
            self.factors.solve(&mut residual);
            let refined: Vec<f64> = x.iter().zip(&residual).map(|(x, step)| x + step).collect();
            residual = self.residual(right, &refined);
            if !(largest(&residual) < RESIDUAL_LEFT * error) {
                break;
            }
            x = refined;
        }
        x
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saddle_point_system_is_solved_and_its_inertia_counted() {
        // The least of x² + y² with x + y = 2 is at (1, 1), with the multiplier -2.
        let structure = Structure::new(3, vec![(1, 2), (0, 2)]).unwrap();
        let mut matrix = structure.matrix();
        (matrix.diagonal, matrix.others) = (vec![2.0, 2.0, 0.0], vec![1.0, 1.0]);
        assert_eq!(matrix.factor(|k| if k == 2 { -1e-6 } else { 0.0 }), Some(2));
        let x = matrix.solve(&[0.0, 0.0, 2.0], 4);
        assert!(x.iter().zip([1.0, 1.0, -2.0]).all(|(x, truth)| (x - truth).abs() < 1e-11), "{x:?}");
        assert_eq!(matrix.factor(|k| if k == 2 { -1e-6 } else { -3.0 }), Some(1));
    }
}
