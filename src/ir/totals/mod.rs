//! Computes the sums of loops, with vector lanes that run over the rows: their values, enclosures and Hessians.

mod hessian;
mod ranges;
mod rows;
mod stages;
mod sums;

pub use hessian::{Form, Hessian, HessianProduct};
pub use sums::Sums;
