//! Interval arithmetic on eight boxes at once. The interpreter of `ir` is its oracle, and takes the lanes that a vector
//! routine leaves. No lane's result depends on another lane.

mod arithmetic;
mod elementary;
mod encloser;
mod marks;
mod pack;
mod sweep;
#[cfg(test)]
mod tests;

pub use encloser::Encloser;
pub use marks::{LaneSet, first_lanes};
pub use pack::Pack;
