//! What intervals leave undecided: a multiple root, a curve of roots, a pole, a jump, or a tail that only nears zero.
//!
//! Nothing here is verified but a box of one point.

use super::zero::{Standing, Zero, exact_standing, simplest};
use crate::interval::{Decoration, Interval};
use crate::nlp::Nlp;
use crate::verify::boxes::{around, midpoint};
use crate::verify::value::true_value;

// All chosen by trial.
/// Boxes belong together if the gap between them is at most this many times their widths.
const GAP: f64 = 8.0;
/// A root of multiplicity six is lost in rounding error over about this share of its size or unit.
const WIDEST: f64 = 2e-2;
/// Points this many units apart are taken for one multiple root.
const ALIKE: f64 = 1e-4;
/// A point is taken for a root if a move by this share of its size or unit could close each residual.
const CLOSE: f64 = 1e-6;
/// At the edge of the domain, a root's residual may be this large. It allows for a cube root of the rounding error.
const AT_AN_EDGE: f64 = 1e-4;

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

fn exactly(nlp: &Nlp, sides: &[Interval]) -> Option<Zero> {
    let x = simplest(nlp, sides);
    (exact_standing(nlp, &x, 0..nlp.rows.len()) == Standing::Inside).then(|| Zero::unverified(x, sides, true))
}

/// The one root that a hull of undecided boxes seems to hold.
pub fn in_hull(nlp: &Nlp, hull: &[Interval]) -> Option<Zero> {
    if let Some(zero) = Zero::alone(nlp, hull).or_else(|| exactly(nlp, hull)) {
        return Some(zero);
    }
    let is_small =
        hull.iter().enumerate().all(|(i, side)| side.width() <= WIDEST * scale(nlp, i, side.distance_from_zero()));
    let simplest = simplest(nlp, hull);
    let is_tame = |(j, value): (usize, Interval)| match value.decoration {
        _ if !nlp.rows[j].allowed.is_point() => true,
        _ if !value.is_bounded() || value.has_underflowed() => false,
        Decoration::Smooth | Decoration::Continuous => true,
        Decoration::Defined => false,
        // The edge itself may be left out, as that of `ln` is.
        Decoration::Partial => {
            let own = nlp.row_values.extract(&nlp.row_values.outputs[j..=j]);
            let is_left_out = simplest != midpoint(hull) && true_value(&own, &nlp.variables, &simplest).is_empty();
            value.magnitude() < AT_AN_EDGE && !is_left_out
        }
    };
    let is_root = is_small && nlp.row_values.values(hull).into_iter().enumerate().all(is_tame);
    let mut x = midpoint(hull);
    nlp.region.clamp(&mut x);
    is_root.then(|| Zero::unverified(x, hull, false))
}

/// A point that a heuristic has found, if its true residuals are as small as a root's.
pub fn at_point(nlp: &Nlp, x: &[f64]) -> Option<Zero> {
    let sides: Vec<Interval> = (0..x.len()).map(|i| around(x[i], CLOSE * CLOSE * scale(nlp, i, x[i]))).collect();
    let wider: Vec<Interval> = (0..x.len()).map(|i| around(x[i], CLOSE * scale(nlp, i, x[i]))).collect();
    let (linear, values) = (nlp.constraints.at(x), nlp.row_values.values(&sides));
    let is_met = |(j, row): (usize, &crate::nlp::constraints::Row)| {
        let reach: f64 = linear.slopes(j).map(|(i, slope)| CLOSE * slope.abs() * scale(nlp, i, x[i])).sum();
        let at_point = row.tape.value(&row.variables.iter().map(|&i| Interval::point(x[i])).collect::<Vec<_>>());
        let is_close = !row.is_equality() || (at_point - row.allowed).magnitude() <= reach;
        values[j].decoration >= Decoration::Continuous && !values[j].meet(row.allowed).is_empty() && is_close
    };
    let is_root = nlp.constraints.rows.iter().enumerate().all(is_met);
    exactly(nlp, &wider).or_else(|| is_root.then(|| Zero::unverified(x.to_vec(), &sides, false)))
}
