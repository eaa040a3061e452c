//! The Karush-Kuhn-Tucker (KKT) system at one point, on its active rows and free variables, and Newton's step on it.

use super::Nlp;
use super::region::Region;
use crate::budget::Budget;
use crate::linalg::{Matrix, Vector, balance, gather, least_squares_until};

/// Free variables and active rows together, past which no dense system is formed: it takes some hundredths of a second.
const LARGEST: usize = 200;

/// What holds a point, and what is left to move.
pub struct Freedom {
    /// The equalities, and the rows that have a multiplier.
    pub active: Vec<usize>,
    /// The variables that are neither whole nor pressed against a bound.
    pub free: Vec<usize>,
    /// The Lagrangian's gradient, by all variables.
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
    /// The Lagrangian's Hessian.
    pub hessian: Matrix,
    pub jacobian: Matrix,
    /// The Lagrangian's gradient, and then each active row's value less the end at which its multiplier holds it.
    residuals: Vector,
}

impl KktSystem {
    /// `None` if it is too large, or cannot be compiled.
    pub fn on(nlp: &Nlp, x: &[f64], multipliers: &[f64], freedom: &Freedom) -> Option<Self> {
        let Freedom { active, free, gradient } = freedom;
        if free.len() + active.len() > LARGEST {
            return None;
        }
        let lagrangian = nlp.lagrangian().ok()?;
        let mut hessian = Matrix::zeros(free.len(), free.len());
        for ((i, j), value) in lagrangian.entries.iter().zip(lagrangian.hessian(x, multipliers).ok()?) {
            if let (Ok(i), Ok(j)) = (free.binary_search(i), free.binary_search(j)) {
                hessian[(i, j)] = value;
                hessian[(j, i)] = value;
            }
        }
        let linear = nlp.constraints.at(x);
        let mut residuals = gather(gradient, free);
        residuals.extend(active.iter().map(|&j| linear.values[j] - nlp.constraints.rows[j].end_for(multipliers[j])));
        Some(Self { hessian, jacobian: linear.dense_jacobian(active, free), residuals: residuals.into() })
    }

    /// The changes of the free variables, and then those of the active rows' multipliers. The step is a least-squares
    /// one, since active rows may depend on one another and a minimum may be degenerate.
    pub fn newton_step(&self, budget: &Budget) -> Option<Vector> {
        let (m, n) = self.jacobian.shape();
        let mut matrix = Matrix::zeros(n + m, n + m);
        matrix.view_mut((0, 0), (n, n)).copy_from(&self.hessian);
        matrix.view_mut((n, 0), (m, n)).copy_from(&self.jacobian);
        matrix.view_mut((0, n), (n, m)).copy_from(&self.jacobian.transpose());
        let (balanced, scale) = balance(&matrix);
        let step = least_squares_until(balanced, &-self.residuals.component_mul(&scale), budget)?;
        Some(step.component_mul(&scale))
    }
}
