//! What intervals leave undecided: a multiple root, a curve of roots, a pole, a jump, or a tail that only nears zero.
//!
//! Doubles cannot tell these apart, so they only choose the points that are worth a test in many digits.

use super::zero::{Standing, Zero, exact_standing, simplest};
use crate::interval::{Decoration, Interval};
use crate::nlp::Nlp;
use crate::verify::boxes::{around, midpoint};

// All chosen by trial.
/// Boxes belong together if the gap between them is at most this many times their widths.
const GAP: f64 = 8.0;
/// A root of multiplicity six is lost in rounding error over about this share of its size or unit.
const WIDEST: f64 = 2e-2;
/// Points this many units apart are taken for one multiple root.
const ALIKE: f64 = 1e-4;
/// A point may be a root if a move by this share of its size or unit could close each residual.
const CLOSE: f64 = 1e-6;

/// The hull of each group of neighbouring boxes.
pub fn hulls(boxes: Vec<Vec<Interval>>) -> Vec<Vec<Interval>> {
    let are_near = |a: &[Interval], b: &[Interval]| {
        let widest = a.iter().chain(b).map(|side| side.width() / side.magnitude().max(1.0)).fold(0.0, f64::max);
        a.iter()
            .zip(b)
            .all(|(a, b)| (*a - *b).distance_from_zero() <= GAP * widest.min(WIDEST) * a.magnitude().max(1.0))
    };
    let mut hulls: Vec<Vec<Interval>> = Vec::new();
    for mut own in boxes {
        while let Some(k) = hulls.iter().position(|hull| are_near(hull, &own)) {
            own.iter_mut().zip(hulls.swap_remove(k)).for_each(|(side, other)| *side = side.hull(other));
        }
        hulls.push(own);
    }
    hulls
}

pub fn is_alike(nlp: &Nlp, a: &[f64], b: &[f64]) -> bool {
    let wholes_agree = (0..a.len()).all(|i| !nlp.variables[i].integer || a[i] == b[i]);
    wholes_agree && nlp.region.distance(a, b) < ALIKE
}

fn scale(nlp: &Nlp, i: usize, x: f64) -> f64 {
    if nlp.variables[i].integer { 0.0 } else { x.abs() + nlp.region.axes[i].unit.min(1.0) }
}

/// The simplest point of a box, if that is a solution.
pub fn exactly(nlp: &Nlp, sides: &[Interval]) -> Option<Zero> {
    let x = simplest(nlp, sides);
    (exact_standing(nlp, &x, 0..nlp.rows.len()) == Standing::Inside).then(|| Zero::unverified(x, sides, true))
}

/// The points from which to look for the roots in a hull of undecided boxes: none at a pole, a jump or an underflow.
pub fn starts(nlp: &Nlp, hull: &[Interval]) -> Vec<Vec<f64>> {
    let is_tame = |(value, row): (Interval, &crate::model::Row)| {
        !row.allowed.is_point()
            || (value.is_bounded() && !value.has_underflowed() && value.decoration != Decoration::Defined)
    };
    if !nlp.row_values.values(hull).into_iter().zip(&nlp.rows).all(is_tame) {
        return Vec::new();
    }
    let corners = [hull.iter().map(|side| side.lo).collect(), hull.iter().map(|side| side.hi).collect()];
    // Within the rounding error of a function that has no more digits, only a point outside shows convergence.
    let outside = neighbourhood(nlp, &midpoint(hull)).iter().map(|side| side.hi).collect();
    let points =
        [midpoint(hull)].into_iter().chain(corners).chain([outside]).filter(|x| x.iter().all(|x| x.is_finite()));
    points.map(|x| x.iter().zip(&nlp.region.axes).map(|(&x, axis)| axis.admit(x)).collect()).collect()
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
    let is_met = |(j, row): (usize, &crate::nlp::constraints::Row)| {
        let reach: f64 = linear.slopes(j).map(|(i, slope)| CLOSE * slope.abs() * scale(nlp, i, x[i])).sum();
        let at_point = row.tape.value(&row.variables.iter().map(|&i| Interval::point(x[i])).collect::<Vec<_>>());
        let is_close = !row.is_equality() || (at_point - row.allowed).magnitude() <= reach;
        values[j].decoration >= Decoration::Continuous && !values[j].meet(row.allowed).is_empty() && is_close
    };
    nlp.constraints.rows.iter().enumerate().all(is_met)
}
