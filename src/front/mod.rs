//! The ways in: the formula language, AMPL's files, traces of functions, and tables of data. A front end ends in the
//! model's [`Builder`](crate::model::Builder).

pub mod data;
pub mod lang;
pub mod nl;
mod odd_roots;
mod operation;
mod parsed;
pub mod stages;
pub mod table;
pub mod trace;
pub mod write;

pub use odd_roots::OddRoots;
pub use parsed::{Inequality, Parsed};
