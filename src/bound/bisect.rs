//! Chooses where to cut a box: the side of greatest smear (Kearfott and Novoa 1990), or failing that the longest.

use super::contract::SearchBox;
use crate::interval::Interval;
use crate::limits;
use crate::nlp::region::{Axis, Region};

/// A side whose far end is this many times its near end is cut at their geometric mean.
const MANY_MAGNITUDES: f64 = 1e6;
/// No side is cut below this many units. Doubles crowd so closely round zero that one there could otherwise be halved a
/// thousand times.
const NARROWEST: f64 = 1e-40;

/// The upper end of a side's lower half and the lower end of its upper half, if it can be cut.
fn cut(side: Interval, axis: &Axis) -> Option<(f64, f64)> {
    let near = side.distance_from_zero().max(axis.unit);
    let far = side.magnitude();
    let geometric_mean = || (near.sqrt() * far.sqrt()).copysign(side.hi + side.lo);
    let at = if far > MANY_MAGNITUDES * near { geometric_mean() } else { side.mid() };
    // Past 2^53 there are whole numbers between the doubles, so the halves must meet.
    let (below, above) =
        if axis.integer && at.abs() <= limits::WHOLE { (at.floor(), at.floor() + 1.0) } else { (at, at) };
    let is_wide = axis.integer || side.width() > NARROWEST * axis.unit;
    if is_wide && below < side.hi && above > side.lo { Some((below, above)) } else { None }
}

/// Shrinks the box to its lower half and returns the upper, unless no side can be cut. `smear` may be empty.
pub fn split_off(whole: &mut SearchBox, smear: &[f64], region: &Region) -> Option<SearchBox> {
    let knows_smear = !smear.is_empty() && smear.iter().all(|smear| smear.is_finite());
    let mut best = None;
    let mut best_merit = (f64::NEG_INFINITY, 0.0);
    for (i, (&side, axis)) in whole.sides.iter().zip(&region.axes).enumerate() {
        let merit = (if knows_smear { smear[i] } else { 0.0 }, side.width() / axis.unit);
        if merit >= best_merit
            && let Some(ends) = cut(side, axis)
        {
            best = Some((i, ends));
            best_merit = merit;
        }
    }
    let (i, (below, above)) = best?;
    let mut upper = whole.clone();
    whole.sides[i].hi = below;
    upper.sides[i].lo = above;
    Some(upper)
}
