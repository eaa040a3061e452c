//! Interval tests that the landscape and the prover share: Newton's operator on a box, and growth towards infinity.

mod constrained;
mod exterior;
mod krawczyk;
mod ray;
mod verdict;

pub use constrained::classify_constrained;
pub use exterior::Frame;
pub use krawczyk::{bisect, krawczyk, lower_triangle};
pub use ray::Ray;
pub use verdict::{Classification, LARGEST_DENSE, classify, classify_on, extreme_curvatures};
