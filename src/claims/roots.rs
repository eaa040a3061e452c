//! What may be said of a list of roots.

use crate::verify::{Zero, Zeros};

/// A point, and whether exactly one solution lies next to it.
pub struct Root {
    pub x: Vec<f64>,
    pub is_verified: bool,
}

pub struct RootClaims {
    pub roots: Vec<Root>,
    /// Whether there is no other solution.
    pub is_complete: bool,
}

impl RootClaims {
    pub fn of(zeros: &Zeros) -> Self {
        let root = |zero: &Zero| Root { x: zero.x().to_vec(), is_verified: zero.is_verified() };
        Self { roots: zeros.list().iter().map(root).collect(), is_complete: zeros.is_exhaustive() }
    }

    /// What is left if some interval was only an estimate.
    pub fn without_proof(self) -> Self {
        Self {
            roots: self.roots.into_iter().map(|root| Root { is_verified: false, ..root }).collect(),
            is_complete: false,
        }
    }
}
