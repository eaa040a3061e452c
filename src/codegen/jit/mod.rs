//! Compiles a program: `arithmetic` -> `plan` -> `lower` (Cranelift IR) or `wide` (AVX) -> `code` (executable memory).
//! A `kernel` runs that code, and moves from the first tier to the second when that pays.

mod arithmetic;
mod code;
mod frame;
mod kernel;
mod layout;
mod lower;
mod plan;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;
#[cfg(target_arch = "x86_64")]
mod wide;
mod workspace;

pub use kernel::Kernel;
pub use workspace::Workspace;
