//! Finds the columns on which a node might be split, and where.

use crate::interval::Interval;
use crate::relax::{Relaxation, Side};
use crate::sorting::SortByValue;

/// A whole column is fractional beyond this.
const FRACTIONAL: f64 = 1e-6;
/// A term is met within this share of its scale.
const MET: f64 = 1e-9;
/// A term whose planes have no weight in the bound still counts for this share of the mean.
const LEAST_WEIGHT: f64 = 0.05;
/// A side is not cut below this share of its size, or of its first width.
const NARROWEST: f64 = 1e-11;
/// A side is cut this far from the solution towards its middle, so that both halves shrink.
const TOWARDS_MIDDLE: f64 = 0.4;
/// A side wider than the square of this many times the solution's size is cut as if it ended this many sizes away.
const REACH: f64 = 100.0;
/// The candidates that a node keeps.
const MOST_CANDIDATES: usize = 40;

/// What is needed to choose the splits of a relaxation's nodes.
pub struct Splitter<'a> {
    pub relaxation: &'a Relaxation,
    /// The root's box, and the node's.
    pub root: &'a [Interval],
    pub sides: &'a [Interval],
}

/// A split that might be made.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub column: usize,
    /// The upper end of the lower half and the lower end of the upper.
    pub ends: [f64; 2],
    /// How much is wrong with the solution that each half would mend: a fraction, or terms' errors times their weights.
    pub distances: [f64; 2],
    pub is_fractional: bool,
}

impl Candidate {
    /// What the lower half or the upper allows of its column.
    pub fn range(&self, which: usize) -> Interval {
        [Interval::new(f64::NEG_INFINITY, self.ends[0]), Interval::new(self.ends[1], f64::INFINITY)][which]
    }
}

impl Splitter<'_> {
    /// The nonlinear columns that only a split can bound better, with their sides.
    fn nonconvex_terms(&self) -> impl Iterator<Item = (usize, Side)> {
        self.relaxation.terms.iter().copied().filter(|&term| !self.relaxation.is_exact(term, self.sides))
    }

    /// For each column, whether it is a nonconvex term or an argument of one.
    pub fn spatial_columns(&self) -> Vec<bool> {
        let mut is_spatial = vec![false; self.sides.len()];
        for (j, _) in self.nonconvex_terms() {
            self.relaxation.lifted.columns[j]
                .definition
                .arguments()
                .into_iter()
                .chain([j])
                .for_each(|k| is_spatial[k] = true);
        }
        is_spatial
    }

    /// The ends that are worth a linear program each: those of the arguments of nonconvex terms, and infinite ones.
    pub fn ends_to_tighten(&self) -> Vec<(usize, Side)> {
        let Self { relaxation: Relaxation { lifted, .. }, sides, .. } = self;
        let mut matters = vec![false; sides.len()];
        for (j, _) in self.nonconvex_terms() {
            lifted.columns[j].definition.arguments().into_iter().for_each(|k| matters[k] = !lifted.is_binary(k, sides));
        }
        let ends =
            (0..sides.len()).rev().filter(|&j| j != lifted.objective).flat_map(|j| Side::BOTH.map(|side| (j, side)));
        let is_missing =
            |j: usize, side: Side| lifted.columns[j].definition.is_linear() && side.signed(sides[j]).lo.is_infinite();
        ends.filter(|&(j, side)| !sides[j].is_point() && (matters[j] || is_missing(j, side))).collect()
    }

    /// Where to cut column `j`'s side near a value, as [`Candidate::ends`]. `None` if it cannot be cut.
    fn cut(&self, j: usize, value: f64) -> Option<[f64; 2]> {
        let side = self.sides[j];
        let value = value.max(side.lo).min(side.hi);
        let reach = REACH * value.abs().max(1.0);
        let near =
            if side.width() > REACH * reach { side.meet(Interval::new(value - reach, value + reach)) } else { side };
        let at = value + TOWARDS_MIDDLE * (near.mid() - value);
        let is_wide = side.width() > NARROWEST * value.abs().max(self.root[j].width().min(1.0));
        let has_gap = self.relaxation.lifted.columns[j].is_whole && at.abs() <= crate::limits::WHOLE;
        let ends = if has_gap { [at.floor(), at.floor() + 1.0] } else { [at; 2] };
        (is_wide && ends[0] < side.hi && ends[1] > side.lo && ends[1] - ends[0] <= 1.0).then_some(ends)
    }

    /// The share of its width at the root that a column still has.
    fn share_left(&self, j: usize) -> f64 {
        (self.sides[j].width() / self.root[j].width()).min(1.0)
    }

    /// The split for a node that has no candidates and yet stays open: on the variable that has been narrowed least. In
    /// a linear problem only an integer can gain by that.
    pub fn widest(&self, point: &[f64]) -> Option<Candidate> {
        let lifted = &self.relaxation.lifted;
        let useful = (0..lifted.variables).filter(|&j| lifted.columns[j].is_whole || !self.relaxation.is_linear());
        let candidates = useful.filter_map(|j| self.spatial_candidate(j, point[j], 0.0));
        let claim = |candidate: &Candidate| {
            let j = candidate.column;
            let is_nearly_whole = lifted.columns[j].is_whole && point[j] != point[j].round();
            self.share_left(j) + f64::from(is_nearly_whole)
        };
        candidates.max_by(|a, b| claim(a).total_cmp(&claim(b)))
    }

    fn spatial_candidate(&self, column: usize, value: f64, distance: f64) -> Option<Candidate> {
        Some(Candidate { column, ends: self.cut(column, value)?, distances: [distance; 2], is_fractional: false })
    }

    /// The splits on the integer variables that are fractional at `point`.
    pub fn fractional(&self, point: &[f64]) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for &column in &self.relaxation.integers {
            let value = point[column];
            let ends = [value.floor(), value.floor() + 1.0];
            let distances = [value - ends[0], ends[1] - value];
            if distances[0].min(distances[1]) > FRACTIONAL && self.sides[column].contains(value) {
                candidates.push(Candidate { column, ends, distances, is_fractional: true });
            }
        }
        candidates
    }

    /// Whether narrowing has left some integer of a point outside its side.
    pub fn has_lost(&self, point: &[f64]) -> bool {
        let is_outside = |&j: &usize| (self.sides[j].lo - point[j]).max(point[j] - self.sides[j].hi) > FRACTIONAL;
        self.relaxation.integers.iter().any(is_outside)
    }

    /// The splits on the arguments of the terms that `point` breaks by more than further cuts would mend, best first.
    /// Each column has a weight in the lower bound, and a scale.
    pub fn spatial(&self, point: &[f64], weights: &[f64], scale: impl Fn(usize) -> f64) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (j, distance) in self.blame(point, weights, scale).into_iter().enumerate() {
            if distance > 0.0 {
                candidates.extend(self.spatial_candidate(j, point[j], distance));
            }
        }
        candidates.sort_descending(|candidate| candidate.distances[0]);
        candidates.truncate(MOST_CANDIDATES);
        candidates
    }

    /// Each column's share in the weighted errors of the nonconvex terms. A term blames its wider arguments more.
    fn blame(&self, point: &[f64], weights: &[f64], scale: impl Fn(usize) -> f64) -> Vec<f64> {
        let lifted = &self.relaxation.lifted;
        let mut errors = Vec::new();
        for (j, side) in self.nonconvex_terms() {
            let error = side.sign() * (lifted.columns[j].definition.at(point) - point[j]) / scale(j);
            if error > MET || error.is_nan() {
                // This also turns NaN into 1.
                errors.push((j, error.min(1.0)));
            }
        }
        let weight = |j: usize| weights[j] * scale(j);
        let mean_weight = errors.iter().map(|&(j, _)| weight(j)).sum::<f64>() / errors.len() as f64;
        let least_weight = if mean_weight.is_normal() { LEAST_WEIGHT * mean_weight } else { f64::EPSILON };
        let mut blame = vec![0.0; self.sides.len()];
        for (j, error) in errors {
            let arguments = lifted.columns[j].definition.arguments();
            let widest = arguments.iter().map(|&k| self.share_left(k)).fold(f64::MIN_POSITIVE, f64::max);
            for k in arguments {
                blame[k] += (weight(j) + least_weight) * error * self.share_left(k) / widest;
            }
        }
        blame
    }
}
