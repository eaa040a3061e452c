//! The Karush-Kuhn-Tucker (KKT) system at one point, on its active rows and free variables.

use super::Nlp;
use super::region::Region;
use crate::linalg::{Matrix, Vector};

/// Free variables and active rows together, past which no dense system is formed: it takes some hundredths of a second.
const LARGEST: usize = 200;

pub struct Freedom {
    /// The equalities, and the rows that have a multiplier.
    pub active: Vec<usize>,
    /// The variables that are neither whole nor pressed against a bound.
    pub free: Vec<usize>,
    /// Of the Lagrangian, by all variables.
    gradient: Vec<f64>,
}

impl Freedom {
    /// `None` if the Lagrangian cannot be compiled.
    pub fn at(nlp: &Nlp, region: &Region, x: &[f64], multipliers: &[f64]) -> Option<Self> {
        let rows = &nlp.constraints.rows;
        let active = (0..rows.len()).filter(|&j| rows[j].is_equality() || multipliers[j] != 0.0).collect();
        let gradient = nlp.lagrangian().ok()?.gradient(x, multipliers);
        let free = (0..x.len()).filter(|&i| !region.is_blocked(i, x[i], gradient[i])).collect();
        Some(Self { active, free, gradient })
    }
}

pub struct KktSystem {
    pub active: Vec<usize>,
    pub free: Vec<usize>,
    /// Of the Lagrangian.
    pub gradient: Vector,
    /// Of the Lagrangian.
    pub hessian: Matrix,
    pub jacobian: Matrix,
    /// Each active row's value, less the end at which its multiplier holds it.
    pub residuals: Vector,
}

impl KktSystem {
    /// `None` if it is too large, or cannot be compiled.
    pub fn on(nlp: &Nlp, x: &[f64], multipliers: &[f64], freedom: &Freedom) -> Option<Self> {
        let rows = &nlp.constraints.rows;
        let lagrangian = nlp.lagrangian().ok()?;
        let active = freedom.active.clone();
        let free = freedom.free.clone();
        let gradient = &freedom.gradient;
        if free.len() + active.len() > LARGEST {
            return None;
        }
        let mut hessian = Matrix::zeros(free.len(), free.len());
        for ((i, j), value) in lagrangian.entries.iter().zip(lagrangian.hessian(x, multipliers).ok()?) {
            if let (Ok(i), Ok(j)) = (free.binary_search(i), free.binary_search(j)) {
                hessian[(i, j)] = value;
                hessian[(j, i)] = value;
            }
        }
        let linear = nlp.constraints.at(x);
        let residuals = active.iter().map(|&j| linear.values[j] - rows[j].end_for(multipliers[j]));
        Some(Self {
            gradient: Vector::from_fn(free.len(), |k, _| gradient[free[k]]),
            residuals: Vector::from_iterator(active.len(), residuals),
            jacobian: linear.dense_jacobian(&active, &free),
            hessian,
            active,
            free,
        })
    }

    /// The symmetric matrix with the Hessian at its top left, the Jacobian below that, and zeros at its bottom right.
    pub fn matrix(&self) -> Matrix {
        let n = self.free.len();
        let m = self.active.len();
        let mut matrix = Matrix::zeros(n + m, n + m);
        matrix.view_mut((0, 0), (n, n)).copy_from(&self.hessian);
        matrix.view_mut((n, 0), (m, n)).copy_from(&self.jacobian);
        matrix.view_mut((0, n), (n, m)).copy_from(&self.jacobian.transpose());
        matrix
    }
}
