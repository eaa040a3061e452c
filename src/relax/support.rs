//! The plane that bounds a term from one side on a box, and is nearest to it at a point.

use super::form::{Form, Side};
use super::lifted::{Definition, Lifted};
use crate::interval::Interval;

/// McCormick's plane for a product: the product of the two factors' distances from a corner has a known sign.
fn product_plane([a, b]: [usize; 2], side: Side, sides: &[Interval], near: &[f64]) -> Option<Form> {
    let x = sides[a];
    let y = sides[b];
    let corners = match side {
        // Any corner will do, if a factor is at it all over the box.
        _ if x.is_point() => [(x.lo, 0.0); 2],
        _ if y.is_point() => [(0.0, y.lo); 2],
        Side::Below => [(x.lo, y.lo), (x.hi, y.hi)],
        Side::Above => [(x.lo, y.hi), (x.hi, y.lo)],
    };
    let miss = |(x, y): &(f64, f64)| ((near[a] - x) * (near[b] - y)).abs();
    let finite = corners.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite());
    let (x, y) = finite.min_by(|p, q| miss(p).total_cmp(&miss(q)))?;
    let x = Interval::point(x);
    let y = Interval::point(y);
    Some(Form { entries: vec![(a, y), (b, x)], offset: -(x * y) })
}

impl Lifted {
    /// Whether a term's planes from this side touch it everywhere, so that splitting the box cannot improve them.
    pub fn has_tangents(&self, j: usize, side: Side, sides: &[Interval]) -> bool {
        match (&self.columns[j].shape, &self.columns[j].definition) {
            (Some(shape), _) if shape.side == side => true,
            (_, &Definition::Product(a, b)) => sides[a].is_point() || sides[b].is_point(),
            (_, Definition::Curve(curve, a)) => curve.tangent_side(sides[*a]) == Some(side),
            (_, definition) => definition.is_linear(),
        }
    }

    /// The plane that bounds column `j` from one side, if one is known. A sum is bounded by itself, and so has one only
    /// if it has a shape.
    pub fn support(&self, j: usize, side: Side, sides: &[Interval], near: &[f64]) -> Option<Form> {
        let column = &self.columns[j];
        let form = match (&column.shape, &column.definition) {
            (Some(shape), _) if shape.side == side => shape.tangent(sides, near),
            (_, &Definition::Product(a, b)) => product_plane([a, b], side, sides, near),
            (_, &Definition::Curve(ref curve, a)) => {
                let line = curve.line(side, sides[a], near[a], self.columns[a].is_whole)?;
                Some(Form { entries: vec![(a, line.slope)], offset: line.offset })
            }
            _ => None,
        };
        form.filter(Form::is_bounded)
    }
}
