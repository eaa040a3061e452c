//! Compiles a program with Cranelift: `arithmetic` -> `plan` -> `lower` (Cranelift IR) -> `code` (executable memory).

mod arithmetic;
mod code;
mod layout;
mod lower;
mod plan;

pub use code::{Kernel, Workspace};
