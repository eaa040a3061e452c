//! Runs formulas fast: tape -> program of loops -> machine code that works on many points at once.

mod compiled;
pub mod incremental;
mod jit;
#[cfg(test)]
mod tests;

pub use crate::ir::program::Port;
pub use compiled::{Compiled, Evaluator, Lines, Values, Wanted, cost_of, gradient_kernel, outputs_kernel};
pub use jit::{Kernel, Workspace};
