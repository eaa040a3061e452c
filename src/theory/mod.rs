//! What the theorems of Tang and Zhou predict of a landscape, and the experiments that are planned from one.

pub mod control;
pub mod sample;
pub mod tail;
mod terrain;

pub use terrain::Terrain;
