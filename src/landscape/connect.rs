//! Finds which minima each saddle joins, and what kind of point a degenerate one is.

use super::points::{Point, Points};
use super::seek::Aim;
use crate::budget::{Activity, Stream};
use crate::linalg::Vector;
use crate::nlp::Found;
use crate::nlp::region::normal;
use crate::outcome::Verdict;
use crate::sorting::SortByValue;

/// How far off a saddle a descent starts, as a share of its clearance. A well that is not yet listed may be nearer
/// than that, so the distance is quartered, so many times at the most, until the function is seen to fall.
const OFF_SADDLE: f64 = 0.02;
const MOST_QUARTERINGS: i32 = 10;
/// The descent's trust radius over that distance. It must not cross a ridge.
const DESCENT_RADIUS: f64 = 2.5;
/// The lines through a degenerate point, beside its eigenvectors, along which it is looked at.
const FURTHER_LINES: usize = 12;
/// In units, how far beyond the outermost point of a line its shape is first read, and how often that is doubled while
/// only rounding is seen.
const BEYOND_LAST: f64 = 0.01;
const MOST_DOUBLINGS: i32 = 20;

impl Points<'_> {
    /// Follows the ways down from each saddle from the place `first` on, and returns the place after the last.
    ///
    /// In a flat valley each descent ends at another degenerate point, so those that turn up on the way are followed
    /// only while there is work left.
    pub fn connect_from(&mut self, mut first: usize) -> usize {
        let listed = self.list.len();
        while first < self.list.len() && self.nlp.len() > 1 && !self.meter.budget.is_over() {
            if first >= listed && self.meter.is_exhausted() {
                break;
            }
            let class = &self.list[first].class;
            if class.index == 1 || class.verdict == Verdict::Degenerate {
                let joins = self.account(Activity::Method("descents from passes"), |points| points.descend_from(first));
                self.list[first].joins = joins.unwrap_or_default();
            }
            first += 1;
        }
        first
    }

    /// The lines on which the function may fall away from a point. Where the Hessian is singular it shows neither how
    /// many ways lead down nor where, as at a monkey saddle, so mixtures of all the modes are tried too.
    fn lines_through(&mut self, k: usize) -> Option<Vec<Vector>> {
        let point = self.list[k].clone();
        let modes = self.quadratic_model(&point.at.x)?.modes;
        let mut lines: Vec<Vector> = modes.iter().map(|mode| &mode.direction / self.length(&mode.direction)).collect();
        if point.class.verdict != Verdict::Degenerate || lines.len() < 2 {
            lines.truncate(1);
            return Some(lines);
        }
        let mut random = self.meter.budget.random(Stream::CriticalPoints);
        let mixtures: Vec<Vector> =
            (0..FURTHER_LINES).map(|_| lines.iter().map(|line| line * normal(&mut random)).sum()).collect();
        lines.truncate(point.class.index + point.class.zero_modes);
        lines.extend(mixtures.iter().map(|mixture| mixture / self.length(mixture)));
        Some(lines)
    }

    /// A place to one side of a point, lower if the line has such a place, and its distance.
    fn beside(&self, point: &Point, line: &Vector, reach: f64) -> (Found, f64) {
        let at = |distance: f64| (self.nlp.found(self.moved(&point.at.x, line, distance)), distance.abs());
        let mut nearer = (0..=MOST_QUARTERINGS).map(|quarterings| at(reach / 4f64.powi(quarterings)));
        nearer.find(|(aside, _)| point.is_above(aside)).unwrap_or_else(|| at(reach))
    }

    /// The minima to which point `k` leads down, if it is a pass. Settles whether it is a minimum or a maximum.
    fn descend_from(&mut self, k: usize) -> Option<Vec<usize>> {
        let point = self.list[k].clone();
        let reach = OFF_SADDLE * self.clearance(k);
        let lines = self.lines_through(k)?;
        let sides = lines.iter().flat_map(|line| [reach, -reach].map(|reach| self.beside(&point, line, reach)));
        let sides: Vec<(Found, f64)> = sides.collect();
        let falling = sides.iter().filter(|(aside, _)| point.is_above(aside)).count();
        let is_degenerate = point.class.verdict == Verdict::Degenerate;
        self.list[k].is_minimum &= falling == 0;
        self.list[k].is_maximum = lines.len() >= self.nlp.len() + FURTHER_LINES && falling == sides.len();
        if self.list[k].is_maximum {
            return None;
        }
        let mut ends = Vec::new();
        // The way down from a degenerate point may curve, so that every straight line rises.
        for (aside, distance) in sides.into_iter().filter(|(aside, _)| is_degenerate || point.is_above(aside)) {
            let Some(x) = self.seek(aside.x, Aim::Minimum, DESCENT_RADIUS * distance) else { continue };
            let bottom = self.nlp.found(x);
            if point.is_above(&bottom)
                && let Some(end) = self.admit(bottom.x)
                && end != k
            {
                self.list[k].is_minimum = false;
                if self.list[end].is_minimum {
                    ends.push(end);
                }
            }
        }
        if is_degenerate {
            ends.sort_unstable();
            ends.dedup();
        }
        (ends.len() >= 2).then_some(ends)
    }

    /// On a line the function is monotone between neighbours, so their values say all, even at kinks and flat points.
    pub fn connect_line(&mut self) {
        self.list.sort_ascending(|found| found.at.x[0]);
        let count = self.list.len();
        let rises: Vec<[bool; 2]> = (0..count).map(|k| [-1, 1].map(|side| self.rises_beside(k, side))).collect();
        let is_well = |k: &usize| rises[*k] == [true, true];
        for (k, point) in self.list.iter_mut().enumerate() {
            point.is_minimum = is_well(&k);
            point.is_maximum = rises[k] == [false, false];
            if point.is_maximum
                && let Some(left) = (0..k).rfind(is_well)
                && let Some(right) = (k + 1..count).find(is_well)
            {
                point.joins = vec![left, right];
            }
        }
    }

    /// Whether the function rises from a point of a sorted line, to the left (-1) or to the right (1).
    fn rises_beside(&self, k: usize, side: isize) -> bool {
        let point = &self.list[k];
        if point.class.verdict == Verdict::Nondegenerate {
            return point.class.index == 0;
        }
        let x = point.at.x[0];
        let axis = &self.nlp.region.axes[0];
        let rise = |x: f64| self.nlp.found(vec![x.clamp(axis.range.lo, axis.range.hi)]).value - point.at.value;
        if let Some(next) = self.list.get(k.wrapping_add_signed(side)) {
            return rise(0.5 * (x + next.at.x[0])) >= 0.0;
        }
        for doublings in 0..MOST_DOUBLINGS {
            let change = rise(x + side as f64 * BEYOND_LAST * axis.unit * 2f64.powi(doublings));
            if !(change.abs() <= point.noise) {
                return change > 0.0;
            }
        }
        true
    }
}
