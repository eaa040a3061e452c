//! Looks for critical points from many starts, and finds which minima each pass joins.

use super::points::{MOST_POINTS, Points};
use super::seek::Aim;
use crate::budget::{Budget, Random, Stream};
use crate::linalg::Vector;
use crate::nlp::region::normal;
use crate::outcome::Verdict;
use rand::RngExt;

/// Searches in a row without a find that end the hunt; ten times as many while the indices do not add up.
const PATIENCE: usize = 150;

impl Points<'_> {
    /// The distance to the nearest other point, in units.
    fn elbow_room(&self, k: usize) -> f64 {
        let distances = self.list.iter().map(|other| self.nlp.region.distance(&other.at.x, &self.list[k].at.x));
        distances.filter(|&distance| distance > 0.0).fold(0.3, f64::min)
    }

    fn search_once(&mut self, random: &mut Random, steps: &mut i64) -> Option<Vec<f64>> {
        let region = &self.nlp.region;
        let kind = if self.list.is_empty() { 0 } else { random.random_range(0..6) };
        if kind < 2 {
            let aim = if random.random() { Aim::Any } else { Aim::Minimum };
            return self.seek(region.near_point(random), aim, 0.2, steps);
        }
        // Low points matter most where there are too many to find.
        let mut pick = || {
            let [a, b] = [(); 2].map(|()| random.random_range(0..self.list.len()));
            if self.list[a].at.value < self.list[b].at.value { a } else { b }
        };
        let (from, other) = (pick(), pick());
        let (x, room) = (self.list[from].at.x.clone(), self.elbow_room(from));
        let step = if kind < 4 && from != other {
            Vector::from_fn(x.len(), |i, _| self.list[other].at.x[i] - x[i]) * random.random_range(0.3..0.7)
        } else {
            Vector::from_fn(x.len(), |i, _| normal(random) * region.axes[i].unit * room) * random.random_range(0.1..1.2)
        };
        self.seek(self.moved(&x, &step, 1.0), if kind % 2 == 0 { Aim::Any } else { Aim::Pass }, 0.5 * room, steps)
    }

    /// Hunts until nothing new turns up or the `steps` are spent. Returns whether it was the former.
    pub fn explore(&mut self, mut steps: i64, budget: &Budget) -> bool {
        let (mut random, mut idle, mut followed) = (budget.random(Stream::CriticalPoints), 0, 0);
        while steps > 0 && !budget.is_over() && self.list.len() < MOST_POINTS {
            let euler: i64 = self.list.iter().map(|point| 1 - 2 * (point.class.index as i64 % 2)).sum();
            let is_morse = self.list.iter().all(|point| point.class.verdict == Verdict::Nondegenerate);
            if idle >= (PATIENCE + 10 * self.list.len()) * if euler == 1 || !is_morse { 1 } else { 10 } {
                return true;
            }
            let before = self.list.len();
            self.search_once(&mut random, &mut steps).and_then(|x| self.admit(x));
            idle = if self.list.len() > before { 0 } else { idle + 1 };
            steps -= 1 + (self.list.len() / 100) as i64;
            followed = self.connect_from(followed, &mut steps);
        }
        false
    }

    /// Follows both sides of each pass from the place `first` on, and returns the place after the last.
    pub fn connect_from(&mut self, mut first: usize, steps: &mut i64) -> usize {
        while first < self.list.len() && self.nlp.len() > 1 {
            let class = &self.list[first].class;
            // A degenerate point without a negative eigenvalue may still fall away along its flat direction.
            if class.index == 1 || (class.index == 0 && class.verdict == Verdict::Degenerate && class.zero_modes == 1) {
                self.follow(first, steps);
            }
            first += 1;
        }
        first
    }

    fn follow(&mut self, k: usize, steps: &mut i64) -> Option<()> {
        let (pass, room) = (self.list[k].clone(), self.elbow_room(k));
        let softest = self.modes(&pass.at.x)?.modes.into_iter().next()?.1;
        let ends = [1.0, -1.0].map(|side| {
            let aside = self.moved(&pass.at.x, &softest, side * 0.02 * room / self.length(&softest));
            (self.nlp.found(aside.clone()).value < pass.at.value - pass.noise).then_some(())?;
            self.list[k].is_minimum = false;
            self.seek(aside, Aim::Minimum, 0.05 * room, steps).and_then(|x| self.admit(x))
        });
        self.list[k].joins =
            Some([ends[0]?, ends[1]?]).filter(|ends| ends.iter().all(|&end| self.list[end].is_minimum));
        Some(())
    }

    /// On a line the function is monotone between neighbours, so their values say all, even at kinks and flat points.
    pub fn connect_line(&mut self) {
        self.list.sort_by(|a, b| a.at.x[0].total_cmp(&b.at.x[0]));
        let (nlp, last) = (self.nlp, self.list.len().saturating_sub(1));
        let axis = &nlp.region.axes[0];
        let rises = |k: usize, side: f64| {
            let x = self.list[k].at.x[0];
            let next = self.list.get(k.wrapping_add_signed(side as isize)).map(|next| 0.5 * (x + next.at.x[0]));
            let beside = next.unwrap_or(x + side * 0.01 * axis.unit).clamp(axis.range.lo, axis.range.hi);
            nlp.found(vec![beside]).value >= self.list[k].at.value
        };
        let shape = |k: usize| match &self.list[k].class {
            class if class.verdict == Verdict::Nondegenerate => [class.index == 0; 2],
            _ => [rises(k, -1.0), rises(k, 1.0)],
        };
        let shapes: Vec<[bool; 2]> = (0..self.list.len()).map(shape).collect();
        for (k, point) in self.list.iter_mut().enumerate() {
            let is_well = |j: &usize| shapes[*j] == [true; 2];
            let wells = (0..k).rfind(is_well).zip((k + 1..=last).find(is_well));
            point.is_minimum = is_well(&k);
            point.joins = wells.filter(|_| shapes[k] == [false; 2]).map(Into::into);
        }
    }
}
