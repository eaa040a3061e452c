//! Anneals permutations. The objective and the rows' penalties become an `energy` of `tables` and a `network`, whose change
//! under one of the `moves` costs as much as the terms that it touches. A `walk` is one run.

mod energy;
mod moves;
mod network;
mod tables;
#[cfg(test)]
mod tests;
mod walk;

pub use energy::Energy;
pub use walk::{Cooling, End};
