//! What intervals leave undecided: a multiple root, a curve of roots, a pole, a jump, or a tail that only nears zero.
//!
//! Doubles cannot tell these apart, so they only choose the points that are worth a test in many digits.

use crate::interval::{Decoration, Interval};
use crate::linalg::gather;
use crate::nlp::Nlp;
use crate::verify::boxes::{around, midpoint};

/// Points this many units apart are taken for one multiple root.
const ALIKE: f64 = 1e-4;
/// A point may be a root if a move by this share of its size or unit could close each residual.
const CLOSE: f64 = 1e-6;

pub fn is_alike(nlp: &Nlp, a: &[f64], b: &[f64]) -> bool {
    let wholes_agree = (0..a.len()).all(|i| !nlp.variables[i].integer || a[i] == b[i]);
    wholes_agree && nlp.region.distance(a, b) < ALIKE
}

/// The length that moves of variable `i` are shares of. A whole number does not move.
fn scale(nlp: &Nlp, i: usize, x: f64) -> f64 {
    if nlp.variables[i].integer { 0.0 } else { x.abs() + nlp.region.axes[i].unit.min(1.0) }
}

/// The points from which to look for the roots in a hull of undecided boxes: none at a pole, a jump or an underflow.
pub fn starts(nlp: &Nlp, hull: &[Interval]) -> Vec<Vec<f64>> {
    for (value, row) in nlp.row_values.values(hull).into_iter().zip(&nlp.rows) {
        let is_wild = !value.is_bounded() || value.has_underflowed() || value.decoration == Decoration::Defined;
        if is_wild && row.allowed.is_point() {
            return Vec::new();
        }
    }
    let lowest = hull.iter().map(|side| side.lo).collect();
    let highest = hull.iter().map(|side| side.hi).collect();
    // Within the rounding error of a function that has no more digits, only a point outside shows convergence.
    let outside = neighbourhood(nlp, &midpoint(hull)).iter().map(|side| side.hi).collect();
    let mut points = vec![midpoint(hull), lowest, highest, outside];
    points.retain(|x| x.iter().all(|x| x.is_finite()));
    points.iter().map(|x| x.iter().zip(&nlp.region.axes).map(|(&x, axis)| axis.admit(x)).collect()).collect()
}

/// A box that holds a point's neighbours.
pub fn neighbourhood(nlp: &Nlp, x: &[f64]) -> Vec<Interval> {
    (0..x.len()).map(|i| around(x[i], CLOSE * scale(nlp, i, x[i]))).collect()
}

/// Whether the residuals at a point that a heuristic has found are as small as a root's.
pub fn may_be_root(nlp: &Nlp, x: &[f64]) -> bool {
    let sides: Vec<Interval> = (0..x.len()).map(|i| around(x[i], CLOSE * CLOSE * scale(nlp, i, x[i]))).collect();
    let linear = nlp.constraints.at(x);
    let values = nlp.row_values.values(&sides);
    nlp.constraints.rows.iter().enumerate().all(|(j, row)| {
        let reach: f64 = linear.slopes(j).map(|(i, slope)| CLOSE * slope.abs() * scale(nlp, i, x[i])).sum();
        let at_point = row.tape.value(&Interval::points(&gather(x, &row.variables)));
        let is_close = !row.is_equality() || (at_point - row.allowed).magnitude() <= reach;
        values[j].decoration >= Decoration::Continuous && !values[j].meet(row.allowed).is_empty() && is_close
    })
}
