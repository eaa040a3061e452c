//! The text reports: the answer first, then what it rests on.

mod dynamics;
mod fit;
mod landscape;
mod solution;
mod theory;
