//! Points spread over the whole region, and the starts that they suggest.

use super::task::Point;
use crate::linalg::{Matrix, Vector, least_squares};
use crate::nlp::region::{Axis, Region};

/// Only the lowest so many points are kept for starts, and the first so many for the trend.
const MOST_STARTS: usize = 200;
const MOST_FOR_TREND: usize = 4000;
/// A trend is fitted once there are so many points for each of its coefficients.
const POINTS_PER_COEFFICIENT: usize = 3;
const MOST_COEFFICIENTS: usize = 250;

#[derive(Default)]
pub struct Survey {
    /// Places in units, and their values.
    samples: Vec<(Vec<f64>, f64)>,
    /// Best first, each with whether a descent has begun there.
    lowest: Vec<(Point, bool)>,
    pub size: usize,
}

impl Survey {
    pub fn add(&mut self, region: &Region, points: Vec<Point>) {
        self.size += points.len();
        for point in points.into_iter().filter(|point| point.value.is_finite()) {
            if self.samples.len() < MOST_FOR_TREND && 2 * region.len() < MOST_COEFFICIENTS {
                let place = point.x.iter().zip(&region.axes).map(|(x, axis)| (x - axis.centre()) / axis.unit);
                self.samples.push((place.collect(), point.value));
            }
            self.lowest.push((point, false));
        }
        self.lowest.sort_by(|a, b| a.0.order(&b.0));
        self.lowest.truncate(MOST_STARTS);
    }

    /// The lowest point of the quadratic that fits all the samples best, which ripples and steps hardly move. It has no
    /// mixed terms, which would take many more samples to fix.
    pub fn bottom_of_trend(&self, region: &Region) -> Option<Vec<f64>> {
        let n = region.len();
        (self.samples.len() >= POINTS_PER_COEFFICIENT * (2 * n + 1)).then_some(())?;
        let term = |row: usize, column: usize| match self.samples[row].0.get(column / 2) {
            Some(place) => place.powi(1 + column as i32 % 2),
            None => 1.0,
        };
        let values = Vector::from_iterator(self.samples.len(), self.samples.iter().map(|sample| sample.1));
        let fitted = least_squares(Matrix::from_fn(self.samples.len(), 2 * n + 1, term), &values)?;
        let lowest = |(k, axis): (usize, &Axis)| {
            let (slope, bend) = (fitted[2 * k], fitted[2 * k + 1]);
            let place = if bend > 0.0 { -0.5 * slope / bend } else { -2.0 * slope.signum() };
            axis.admit((axis.centre() + axis.unit * place.clamp(-2.0, 2.0)).clamp(axis.range.lo, axis.range.hi))
        };
        Some(region.axes.iter().enumerate().map(lowest).collect::<Vec<_>>()).filter(|x| x.iter().all(|x| x.is_finite()))
    }

    /// A low point that is far from all lower ones, and so likely in a basin of its own (Preuss, 2010). With it comes
    /// that distance.
    pub fn take_start(&mut self, region: &Region, minima: &[Point]) -> Option<(Point, f64)> {
        let isolation = |rank: usize| {
            let point = &self.lowest[rank].0;
            let better =
                self.lowest[..rank].iter().map(|(other, _)| other).chain(minima.iter().filter(|m| m.beats(point)));
            better.map(|other| region.distance(&point.x, &other.x)).fold(1.0, f64::min)
        };
        let promise =
            |&(rank, distance): &(usize, f64)| distance / ((rank + 1) as f64).powf(1.0 / region.len().max(2) as f64);
        let unused = (0..self.lowest.len()).filter(|&rank| !self.lowest[rank].1).map(|rank| (rank, isolation(rank)));
        let (rank, distance) = unused.max_by(|a, b| promise(a).total_cmp(&promise(b)))?;
        self.lowest[rank].1 = true;
        Some((self.lowest[rank].0.clone(), distance))
    }
}
