//! Tests in interval arithmetic, and the evidence that they return. Nothing outside this module can construct that.

mod boxes;
mod candidate;
mod constrained;
mod doubt;
pub mod edges;
mod escape;
mod exterior;
mod feasible;
mod inertia;
mod infinity;
mod isolate;
mod krawczyk;
mod lanczos;
mod multipliers;
mod ray;
mod sparse_verdict;
mod value;
mod verdict;
mod zeros;

pub use boxes::{around, bisect, is_subset, midpoint};
pub use candidate::{checked, checked_nearby, checked_value, neighbours};
pub use constrained::classify_constrained;
pub use doubt::{Doubt, doubt};
pub use escape::{Escape, FADED, STRIDE, Way, Witnessed};
pub use exterior::Frame;
pub use feasible::{Feasible, estimated_multipliers};
pub use infinity::{AtInfinity, Coercive, FarFact, FarProof};
pub use isolate::{Census, Find, Isolation};
pub use krawczyk::{lower_triangle, stationary_image, tighten};
pub use lanczos::Extremes;
pub use multipliers::Multipliers;
pub use ray::Ray;
pub use value::{meaning, true_value};
pub use verdict::{Classification, LARGEST_DENSE, classify};
pub use zeros::{Zero, Zeros};
