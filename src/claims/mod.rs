//! The one place where a result is called proved, from evidence that only `verify` and `bound` can make.

pub mod critical;
pub mod optimum;
pub mod roots;
