//! One real number, enclosed to many digits, and known exactly where it has a closed form.

mod digits;
mod elementary;
mod exact;
mod real;

pub use real::Real;

use super::{Decoration, Interval};

/// The precisions, in bits, that are tried in turn. The last still resolves 1e-100 beside the largest double.
pub const PRECISIONS: [usize; 3] = [128, 384, 1536];
/// Rounding in a well-conditioned formula of some thousands of operations stays within this part of the value.
const NARROW: f64 = 1e-12;

/// Whether an enclosure says all that a double could: surely undefined, or surely defined and nearly one number.
pub fn is_settled(range: Interval) -> bool {
    let size = range.distance_from_zero();
    let is_out_of_range = range.magnitude() < f64::MIN_POSITIVE || size > (1.0 - NARROW) * f64::MAX;
    range.is_empty() || (range.decoration > Decoration::Partial && (is_out_of_range || range.width() <= NARROW * size))
}
