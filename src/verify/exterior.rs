//! Splits an unbounded region into a box and the cones outside it.

use super::boxes::bisect;
use super::ray::Ray;
use crate::budget::Budget;
use crate::interval::Interval;

/// The multiples of a frame on which a proof is tried in turn. Chosen by trial.
const ENLARGEMENTS: [f64; 5] = [1.0, 3.0, 20.0, 1e3, 1e6];
/// The least room round the points, as a share of the centre, so that it is not lost to rounding.
const LEAST_ROOM: f64 = 1e-9;
/// The greatest radius. It leaves room to add the centre without overflow.
const MOST_RADIUS: f64 = 1e300;
/// A cone this narrow, as a share of the whole face, is not cut again. Chosen by trial.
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
        let each = |(i, range): (usize, &Interval)| {
            let hull = points.clone().fold(Interval::EMPTY, |hull, x| hull.hull(Interval::point(x[i])));
            let hull = if hull.is_empty() { Interval::point(range.mid()) } else { hull };
            // A variable with one bound is measured from it.
            let centre = [range.lo, range.hi].into_iter().find(|end| end.abs() < f64::MAX).unwrap_or(hull.mid());
            (centre, (hull - Interval::point(centre)).magnitude() + units[i].max(LEAST_ROOM * centre.abs()))
        };
        let (centre, radii) = ranges.iter().enumerate().map(each).unzip();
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
        let own = self.clone();
        ENLARGEMENTS.into_iter().flat_map(move |factor| [own.scaled(factor), shifted.scaled(factor)])
    }

    pub fn is_open(&self, i: usize) -> bool {
        self.ranges[i].magnitude() >= f64::MAX
    }

    /// Each variable and sign in which the region runs to infinity.
    pub fn open_sides(&self) -> Vec<(usize, f64)> {
        let sides = self.ranges.iter().enumerate().flat_map(|(i, range)| [(i, range.lo), (i, range.hi)]);
        sides.filter(|(_, end)| end.abs() >= f64::MAX).map(|(i, end)| (i, end.signum())).collect()
    }

    pub fn inner(&self) -> Vec<Interval> {
        let cut = |i: usize| Interval::point(self.centre[i]) + Interval::new(-self.radii[i], self.radii[i]);
        self.ranges
            .iter()
            .enumerate()
            .map(|(i, &range)| if self.is_open(i) { range.meet(cut(i)) } else { range })
            .collect()
    }

    /// `face` gives a direction from -1 to 1 for each unbounded variable, and a range for each other one.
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
