//! Splits an unbounded region into a box and the cones outside it.

use super::boxes::{around, bisect};
use super::ray::Ray;
use crate::budget::Budget;
use crate::interval::Interval;

/// The multiples of a frame on which a proof is tried in turn.
const ENLARGEMENTS: [f64; 5] = [1.0, 3.0, 20.0, 1e3, 1e6];
/// The least room round the points, as a share of the centre, so that it is not lost to rounding.
const LEAST_ROOM: f64 = 1e-9;
/// The greatest radius. It leaves room to add the centre without overflow.
const MOST_RADIUS: f64 = 1e300;
/// A cone this narrow, as a share of the whole face, is not cut again.
const NARROWEST_CONE: f64 = 1e-4;

/// A box that cuts off each unbounded variable at some distance from a centre.
#[derive(Clone)]
pub struct Frame {
    ranges: Vec<Interval>,
    pub centre: Vec<f64>,
    pub radii: Vec<f64>,
}

impl Frame {
    /// Holds the `points`, with at least a unit to spare in each variable.
    pub fn around<'a>(ranges: Vec<Interval>, units: &[f64], points: impl Iterator<Item = &'a [f64]> + Clone) -> Self {
        let mut centre = Vec::new();
        let mut radii = Vec::new();
        for (i, range) in ranges.iter().enumerate() {
            let hull = points.clone().map(|x| Interval::point(x[i])).reduce(Interval::hull);
            let hull = hull.unwrap_or(Interval::point(range.mid()));
            // A variable with one bound is measured from it.
            let middle = [range.lo, range.hi].into_iter().find(|end| end.abs() < f64::MAX).unwrap_or(hull.mid());
            centre.push(middle);
            radii.push((hull - Interval::point(middle)).magnitude() + units[i].max(LEAST_ROOM * middle.abs()));
        }
        Self { ranges, centre, radii }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self { radii: self.radii.iter().map(|radius| (radius * factor).min(MOST_RADIUS)).collect(), ..self.clone() }
    }

    /// Ever larger frames to try a proof on. A polynomial is best seen from the point about which it was written, so
    /// each is also offered about that `origin`.
    pub fn candidates(&self, origin: &[f64]) -> impl Iterator<Item = Self> + use<> {
        let mut shifted = self.clone();
        for i in (0..origin.len()).filter(|&i| self.ranges[i].lo <= -f64::MAX && self.ranges[i].hi >= f64::MAX) {
            shifted.centre[i] = origin[i];
            shifted.radii[i] += (self.centre[i] - origin[i]).abs();
        }
        let unshifted = self.clone();
        ENLARGEMENTS.into_iter().flat_map(move |factor| [unshifted.scaled(factor), shifted.scaled(factor)])
    }

    /// Whether variable `i` lacks a bound.
    pub fn is_open(&self, i: usize) -> bool {
        self.ranges[i].magnitude() >= f64::MAX
    }

    /// Each variable and sign in which the region runs to infinity.
    pub fn open_sides(&self) -> Vec<(usize, f64)> {
        let sides = self.ranges.iter().enumerate().flat_map(|(i, range)| [(i, range.lo), (i, range.hi)]);
        sides.filter(|(_, end)| end.abs() >= f64::MAX).map(|(i, end)| (i, end.signum())).collect()
    }

    /// The box itself.
    pub fn inner(&self) -> Vec<Interval> {
        let cut_off = |i: usize| self.ranges[i].meet(around(self.centre[i], self.radii[i]));
        (0..self.ranges.len()).map(|i| if self.is_open(i) { cut_off(i) } else { self.ranges[i] }).collect()
    }

    /// The cone from the centre through part of a face, beyond the box. `face` gives a direction from -1 to 1 for each
    /// unbounded variable, and a range for each other one.
    pub fn cone(&self, face: &[Interval]) -> Vec<Ray> {
        let line = |i: usize| Ray::line(self.centre[i], Interval::point(self.radii[i]) * face[i]);
        (0..face.len()).map(|i| if self.is_open(i) { line(i) } else { Ray::flat(face[i]) }).collect()
    }

    /// Whether `test` passes on cones that cover all that is outside the box. At most `tries` cones are tried.
    pub fn holds_outside(&self, tries: usize, budget: &Budget, mut test: impl FnMut(&[Ray]) -> bool) -> bool {
        let sides = self.open_sides();
        if sides.len() > tries {
            return false;
        }
        let towards = |end: f64| if end.abs() >= f64::MAX { end.signum() } else { 0.0 };
        let directions = |(i, range): (usize, &Interval)| {
            if self.is_open(i) { Interval::new(towards(range.lo), towards(range.hi)) } else { *range }
        };
        let whole: Vec<Interval> = self.ranges.iter().enumerate().map(directions).collect();
        let units: Vec<f64> = whole.iter().map(|side| side.width()).collect();
        // One face for each open side. One on which the test fails is cut in two, since narrower cones enclose better.
        let mut faces = vec![whole; sides.len()];
        for (face, (i, sign)) in faces.iter_mut().zip(sides) {
            face[i] = Interval::point(sign);
        }
        for _ in 0..tries {
            let Some(face) = faces.pop() else { break };
            if budget.is_over() {
                return false;
            }
            if !test(&self.cone(&face)) {
                let Some(halves) = bisect(&face, &units, 0.5, NARROWEST_CONE) else { return false };
                faces.extend(halves);
            }
        }
        faces.is_empty()
    }
}
