//! Looks for critical points from many starts.

use super::points::{MOST_POINTS, Points};
use super::seek::Aim;
use crate::budget::{Activity, Budget, Random, Stream};
use crate::linalg::Vector;
use crate::nlp::region::normal;
use rand::RngExt;
use std::ops::Range;

/// The hunt ends after this many searches in a row without a find, and so many more for each point found.
const PATIENCE: usize = 150;
const PATIENCE_FOR_A_POINT: usize = 10;
/// Comparing a point with so many listed ones costs about as much as a Newton step.
const COMPARISONS_IN_A_STEP: usize = 100;
/// In units: the trust radius from a random start, and the most that a point's clearance counts as.
const FRESH_RADIUS: f64 = 0.2;
const MOST_CLEARANCE: f64 = 0.3;
/// A start between two points lies this far along the way.
const BETWEEN: Range<f64> = 0.3..0.7;
/// As shares of a point's clearance: how far off a start beside it lies, and the trust radius from there.
const BESIDE: Range<f64> = 0.1..1.2;
const NEARBY_RADIUS: f64 = 0.5;
/// A start along a point's softest direction lies at ten to some such power of a unit.
const ALONG_DECADES: Range<f64> = -7.0..0.0;

/// The equally likely kinds of search: where each starts, and what it aims at.
const SEARCHES: [(Start, Aim); 8] = [
    (Start::Fresh, Aim::Any),
    (Start::Fresh, Aim::Minimum),
    (Start::Between, Aim::Any),
    (Start::Between, Aim::Saddle),
    (Start::Beside, Aim::Any),
    (Start::Beside, Aim::Saddle),
    (Start::Along, Aim::Any),
    (Start::Along, Aim::Minimum),
];

#[derive(Clone, Copy, PartialEq)]
enum Start {
    Fresh,
    /// Between two listed points.
    Between,
    /// Beside a listed point.
    Beside,
    /// Along the valley of a listed point, whose length may have nothing to do with the variables' units.
    Along,
}

impl Start {
    fn name(self) -> &'static str {
        match self {
            Self::Fresh => "critical points from random starts",
            Self::Between => "critical points between others",
            Self::Beside => "critical points beside others",
            Self::Along => "critical points along valleys",
        }
    }
}

impl Points<'_> {
    /// The distance to the nearest other point, in units.
    pub fn clearance(&self, k: usize) -> f64 {
        let distances = self.list.iter().map(|other| self.nlp.region.distance(&other.at.x, &self.list[k].at.x));
        distances.filter(|&distance| distance > 0.0).fold(MOST_CLEARANCE, f64::min)
    }

    /// The lower of two random points. Low points matter most where there are too many to find.
    fn pick(&self, random: &mut Random) -> usize {
        let [a, b] = [(); 2].map(|()| random.random_range(0..self.list.len()));
        if self.list[a].at.value < self.list[b].at.value { a } else { b }
    }

    fn search_once(&mut self, start: Start, aim: Aim, random: &mut Random) -> Option<Vec<f64>> {
        let region = &self.nlp.region;
        if start == Start::Fresh || self.list.is_empty() {
            return self.seek(region.near_point(random), aim, FRESH_RADIUS);
        }
        let from = self.pick(random);
        let other = self.pick(random);
        if start == Start::Along {
            let x = self.list[from].at.x.clone();
            let softest = self.quadratic_model(&x)?.modes.into_iter().next()?.direction;
            let distance = 10f64.powf(random.random_range(ALONG_DECADES));
            let share = (distance / self.length(&softest)).copysign(normal(random));
            return self.seek(self.moved(&x, &softest, share), aim, NEARBY_RADIUS * distance);
        }
        let x = &self.list[from].at.x;
        let clearance = self.clearance(from);
        let step = if start == Start::Between && from != other {
            Vector::from_fn(x.len(), |i, _| self.list[other].at.x[i] - x[i]) * random.random_range(BETWEEN)
        } else {
            Vector::from_fn(x.len(), |i, _| normal(random) * region.axes[i].unit * clearance)
                * random.random_range(BESIDE)
        };
        self.seek(self.moved(x, &step, 1.0), aim, NEARBY_RADIUS * clearance)
    }

    /// Makes one search of a random kind. Returns whether it found a new point.
    fn hunt_once(&mut self, random: &mut Random) -> bool {
        let (start, aim) = SEARCHES[random.random_range(0..SEARCHES.len())];
        let listed = self.list.len();
        self.account(Activity::Method(start.name()), |points| {
            if let Some(x) = points.search_once(start, aim, random) {
                points.admit(x);
            }
            points.meter.spend(points.step_cost * (1 + points.list.len() / COMPARISONS_IN_A_STEP) as u64);
        });
        self.list.len() > listed
    }

    /// Hunts until nothing new turns up, the work is spent or `hunting` is over. Returns whether it was the first.
    pub fn explore(&mut self, hunting: &Budget) -> bool {
        let mut random = hunting.random(Stream::CriticalPoints);
        let mut fruitless = 0;
        let mut followed = 0;
        while !self.meter.is_exhausted() && !hunting.is_over() && self.list.len() < MOST_POINTS {
            if fruitless >= PATIENCE + PATIENCE_FOR_A_POINT * self.list.len() {
                return true;
            }
            fruitless = if self.hunt_once(&mut random) { 0 } else { fruitless + 1 };
            followed = self.connect_from(followed);
        }
        false
    }
}
