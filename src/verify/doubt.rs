//! Whether doubles, rather than the formula, may have decided where a search ended.

use super::value::true_value;
use crate::interval::{Decoration, Interval};
use crate::model::Model;

/// The factors by which a point is moved to see whether it leans on an overflow.
const BESIDE: [f64; 2] = [0.999, 1.001];
/// A value above this is itself about to overflow, so an overflow beside it is no surprise.
const HUGE: f64 = 1e290;
/// The accuracy that a reported value is promised to have, as a share of its size, or of 1 if it may be zero.
const PROMISED: f64 = 1e-9;

pub enum Doubt {
    /// Part of the formula overflows next to the point.
    Overflow,
    Underflow,
    /// The point may be outside the domain.
    Domain,
    /// The value's enclosure is this wide.
    Rounding(f64),
}

pub fn doubt(model: &Model, x: &[f64]) -> Option<Doubt> {
    let formula = &model.formula;
    let (value, enclosure): (f64, Interval) = (formula.value(x), true_value(formula, &model.variables, x));
    let overflows = |factor: f64| {
        let ranges = model.variables.iter().map(|variable| variable.range());
        let beside: Vec<f64> = x.iter().zip(ranges).map(|(x, range)| (x * factor).clamp(range.lo, range.hi)).collect();
        !formula.value::<f64>(&beside).is_finite()
            && formula.value(&Interval::points(&beside)).decoration > Decoration::Partial
    };
    let size = if enclosure.contains(0.0) { 1.0 } else { enclosure.distance_from_zero() };
    if value.abs() < HUGE && BESIDE.into_iter().any(overflows) {
        Some(Doubt::Overflow)
    } else if enclosure.has_underflowed() {
        Some(Doubt::Underflow)
    } else if enclosure.decoration == Decoration::Partial {
        Some(Doubt::Domain)
    } else if enclosure.width() > PROMISED * size {
        Some(Doubt::Rounding(enclosure.width()))
    } else {
        None
    }
}
