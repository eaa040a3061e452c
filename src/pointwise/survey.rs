//! Points spread over the whole region, and the starts that they suggest.

use super::task::Point;
use crate::linalg::{Matrix, Vector, least_squares, median};
use crate::nlp::region::{Axis, Region};

/// Only the lowest so many points are kept for starts, and the first so many for the trend.
const MOST_STARTS: usize = 200;
const MOST_FOR_TREND: usize = 4000;
/// A trend is fitted once there are so many points for each of its coefficients.
const POINTS_PER_COEFFICIENT: usize = 3;
const MOST_COEFFICIENTS: usize = 250;
/// A point is surprising if it is below the trend by so many times the median miss.
const SURPRISING: f64 = 8.0;

#[derive(Default)]
pub struct Survey {
    /// Each with whether it has been handed out as surprising.
    samples: Vec<(Point, bool)>,
    /// Best first, each with whether a descent has begun there.
    lowest: Vec<(Point, bool)>,
    pub size: usize,
}

impl Survey {
    pub fn add(&mut self, region: &Region, points: Vec<Point>) {
        self.size += points.len();
        for point in points.into_iter().filter(|point| point.value.is_finite()) {
            if self.samples.len() < MOST_FOR_TREND && 2 * region.len() < MOST_COEFFICIENTS {
                self.samples.push((Point { outputs: Default::default(), ..point.clone() }, false));
            }
            self.lowest.push((point, false));
        }
        self.lowest.sort_by(|a, b| a.0.order(&b.0));
        self.lowest.truncate(MOST_STARTS);
    }

    /// The coefficients of the quadratic that fits all the samples best, and how far each is above it. It has no mixed
    /// terms, which would take many more samples to fix.
    fn trend(&self, region: &Region) -> Option<(Vector, Vector)> {
        let (n, count) = (region.len(), self.samples.len());
        (count >= POINTS_PER_COEFFICIENT * (2 * n + 1)).then_some(())?;
        let term = |row: usize, column: usize| match region.axes.get(column / 2) {
            Some(axis) => ((self.samples[row].0.x[column / 2] - axis.centre()) / axis.unit).powi(1 + column as i32 % 2),
            None => 1.0,
        };
        let terms = Matrix::from_fn(count, 2 * n + 1, term);
        let values = Vector::from_iterator(count, self.samples.iter().map(|(point, _)| point.value));
        let fitted = least_squares(terms.clone(), &values)?;
        let heights = values - terms * &fitted;
        Some((fitted, heights))
    }

    /// A sample that is far below the trend, and so may be in a narrow well.
    pub fn take_surprise(&mut self, region: &Region) -> Option<Vec<f64>> {
        let (_, heights) = self.trend(region)?;
        let usual = median(heights.iter().map(|height| height.abs()))?;
        let unused = (0..heights.len()).filter(|&k| !self.samples[k].1 && heights[k] < -SURPRISING * usual);
        let k = unused.min_by(|&a, &b| heights[a].total_cmp(&heights[b]))?;
        self.samples[k].1 = true;
        Some(self.samples[k].0.x.clone())
    }

    /// The lowest point of the trend, which ripples and steps hardly move.
    pub fn bottom_of_trend(&self, region: &Region) -> Option<Vec<f64>> {
        let (fitted, _) = self.trend(region)?;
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
