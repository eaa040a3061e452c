//! Looks for critical points from many starts, and finds which minima each saddle joins.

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
/// The same for a descent from a saddle, which must not cross a ridge.
const OFF_SADDLE: f64 = 0.02;
const DESCENT_RADIUS: f64 = 0.05;
/// In units, how far beyond the outermost point of a line its shape is read.
const BEYOND_LAST: f64 = 0.01;

/// The equally likely kinds of search: where each starts, and what it aims at.
const SEARCHES: [(Start, Aim); 6] = [
    (Start::Fresh, Aim::Any),
    (Start::Fresh, Aim::Minimum),
    (Start::Between, Aim::Any),
    (Start::Between, Aim::Saddle),
    (Start::Beside, Aim::Any),
    (Start::Beside, Aim::Saddle),
];

#[derive(Clone, Copy, PartialEq)]
enum Start {
    Fresh,
    /// Two listed points.
    Between,
    /// One.
    Beside,
}

impl Points<'_> {
    /// The distance to the nearest other point, in units.
    fn clearance(&self, k: usize) -> f64 {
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
        let (from, other) = (self.pick(random), self.pick(random));
        let (x, clearance) = (&self.list[from].at.x, self.clearance(from));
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
        let (mut idle, mut followed) = (0, 0);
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
            followed = self.connect_from(followed);
        }
        false
    }

    /// Follows both sides of each saddle from the place `first` on, and returns the place after the last.
    pub fn connect_from(&mut self, mut first: usize) -> usize {
        while first < self.list.len() && self.nlp.len() > 1 && !self.budget.is_over() {
            let class = &self.list[first].class;
            // A degenerate point without a negative eigenvalue may still fall away along its flat direction.
            if class.index == 1 || (class.index == 0 && class.verdict == Verdict::Degenerate && class.zero_modes == 1) {
                self.list[first].joins = self.descend_both_ways(first);
            }
            first += 1;
        }
        first
    }

    /// The minima on the two sides of a point, along its softest direction.
    fn descend_both_ways(&mut self, k: usize) -> Option<[usize; 2]> {
        let (saddle, clearance) = (self.list[k].clone(), self.clearance(k));
        let softest = self.quadratic_model(&saddle.at.x)?.modes.into_iter().next()?.direction;
        let [one, other] = [1.0, -1.0].map(|side| {
            let aside = self.moved(&saddle.at.x, &softest, side * OFF_SADDLE * clearance / self.length(&softest));
            if !(self.nlp.found(aside.clone()).value < saddle.at.value - saddle.noise) {
                return None;
            }
            self.list[k].is_minimum = false;
            let bottom = self.seek(aside, Aim::Minimum, DESCENT_RADIUS * clearance)?;
            self.admit(bottom)
        });
        let ends = [one?, other?];
        ends.iter().all(|&end| self.list[end].is_minimum).then_some(ends)
    }

    /// On a line the function is monotone between neighbours, so their values say all, even at kinks and flat points.
    pub fn connect_line(&mut self) {
        self.list.sort_by(|a, b| a.at.x[0].total_cmp(&b.at.x[0]));
        let count = self.list.len();
        let rises: Vec<[bool; 2]> = (0..count).map(|k| [-1, 1].map(|side| self.rises_beside(k, side))).collect();
        let is_well = |k: &usize| rises[*k] == [true, true];
        for (k, point) in self.list.iter_mut().enumerate() {
            point.is_minimum = is_well(&k);
            point.joins = None;
            if rises[k] == [false, false]
                && let Some(left) = (0..k).rfind(is_well)
                && let Some(right) = (k + 1..count).find(is_well)
            {
                point.joins = Some([left, right]);
            }
        }
    }

    /// Whether the function rises from a point of a sorted line, to the left (-1) or to the right (1).
    fn rises_beside(&self, k: usize, side: isize) -> bool {
        let point = &self.list[k];
        if point.class.verdict == Verdict::Nondegenerate {
            return point.class.index == 0;
        }
        let (x, axis) = (point.at.x[0], &self.nlp.region.axes[0]);
        let beside = match self.list.get(k.wrapping_add_signed(side)) {
            Some(next) => 0.5 * (x + next.at.x[0]),
            None => x + side as f64 * BEYOND_LAST * axis.unit,
        };
        self.nlp.found(vec![beside.clamp(axis.range.lo, axis.range.hi)]).value >= point.at.value
    }
}
