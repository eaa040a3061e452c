//! Cutting planes: rows that every point with whole integers meets, and that the relaxation's solution breaks.
//!
//! Doubles choose a cut, and interval arithmetic then derives it, so that it holds exactly. `aggregate` adds up rows,
//! `base` shifts their sum to the bounds, and `rounding` and `cover` cut it. `logic` has the cuts that need no sum.

mod aggregate;
mod base;
mod cover;
mod logic;
mod pool;
mod rounding;
mod separators;
mod site;
#[cfg(test)]
mod tests;

pub use pool::Pool;
