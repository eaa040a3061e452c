//! Arithmetic on eight doubles, or eight intervals, at once. It is compiled with the program, not for each formula.

mod elementary;
pub mod intervals;
pub mod polynomials;
pub mod routines;
pub mod simd;
mod special;
