//! The one place where a result is called proved, from evidence that only `verify` and `bound` can make.

pub mod critical;
pub mod inequality;
pub mod optimum;
pub mod roots;
// These tests use only the public interface, but run on the clock that counts work, which only unit tests have.
#[cfg(test)]
#[path = "../../tests/soundness/mod.rs"]
mod soundness;
