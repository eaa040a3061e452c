//! Looks for critical points from many starts.

use super::points::{MOST_POINTS, Points};
use super::seek::Aim;
use crate::budget::{Budget, Random, Stream};
use crate::linalg::Vector;
use crate::nlp::region::normal;
use crate::outcome::Verdict;
use rand::RngExt;
use std::ops::Range;

// All chosen by trial.
/// The hunt ends after this many searches in a row without a find, and so many more for each point found,
const PATIENCE: usize = 150;
const PATIENCE_FOR_A_POINT: usize = 10;
/// or this many times as many while the indices show that some point is missing.
const PATIENCE_IF_MISSING: usize = 10;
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
    /// Two listed points.
    Between,
    /// One.
    Beside,
    /// The valley of one, whose length may have nothing to do with the variables' units.
    Along,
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

    fn search_once(&mut self, random: &mut Random) -> Option<Vec<f64>> {
        let region = &self.nlp.region;
        let (start, aim) = SEARCHES[random.random_range(0..SEARCHES.len())];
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

    /// By Morse theory, a function that rises at infinity has one more point of even index than of odd.
    fn is_surely_incomplete(&self) -> bool {
        let euler_characteristic: i64 = self.list.iter().map(|point| 1 - 2 * (point.class.index as i64 % 2)).sum();
        euler_characteristic != 1 && self.list.iter().all(|point| point.class.verdict == Verdict::Nondegenerate)
    }

    /// Hunts until nothing new turns up or the budget is spent. Returns whether it was the former.
    pub fn explore(&mut self, step_cost: u64, budget: &Budget) -> bool {
        let last_step = self.steps + budget.work() / step_cost;
        let mut random = budget.random(Stream::CriticalPoints);
        let mut idle = 0;
        let mut followed = 0;
        while self.steps < last_step && !budget.is_over() && self.list.len() < MOST_POINTS {
            let known = self.list.len();
            let factor = if self.is_surely_incomplete() { PATIENCE_IF_MISSING } else { 1 };
            if idle >= factor * (PATIENCE + PATIENCE_FOR_A_POINT * known) {
                return true;
            }
            if let Some(x) = self.search_once(&mut random) {
                self.admit(x);
            }
            idle = if self.list.len() > known { 0 } else { idle + 1 };
            self.steps += (1 + self.list.len() / COMPARISONS_IN_A_STEP) as u64;
            followed = self.connect_from(followed, last_step);
        }
        false
    }
}
