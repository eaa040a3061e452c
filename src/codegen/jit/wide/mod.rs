//! The second tier: AVX2 or AVX-512 code for a plan, with the same results as Cranelift's, bit for bit.
//!
//! `select` merges stages round the functions that it can write inline, `schedule` orders and unrolls their
//! instructions, `allocate` gives them registers, and `emit` puts the loops round them, in `encode`'s bytes.

mod allocate;
mod emit;
#[cfg(test)]
mod emulate;
mod encode;
mod instruction;
mod schedule;
mod select;

pub use emit::{Assembly, Callbacks, assemble};
#[cfg(test)]
pub use emulate::emulate;
pub use instruction::{Number, Registers};
