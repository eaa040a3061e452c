//! Finds the columns on which a node might be split, and where.

use crate::interval::Interval;
use crate::relax::{Purpose, Relaxation, Side};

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

/// A relaxation, and what is needed to choose the splits of its nodes.
pub struct Splitter {
    pub relaxation: Relaxation,
    /// The nonlinear columns, with the sides from which the problem's own rows need them bounded.
    terms: Vec<(usize, Side)>,
    /// Each column's width at the root.
    pub root_widths: Vec<f64>,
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

impl Splitter {
    pub fn new(relaxation: Relaxation) -> Self {
        let lifted = &relaxation.lifted;
        let needs = lifted.needs(Purpose::Feasibility);
        let nonlinear = (0..needs.len()).filter(|&j| !lifted.columns[j].definition.is_linear());
        let terms = nonlinear.flat_map(|j| needs[j].sides().map(move |side| (j, side))).collect();
        Self { root_widths: lifted.ranges().iter().map(|range| range.width()).collect(), relaxation, terms }
    }

    /// The ends that are worth a linear program each: those of the arguments of nonconvex terms, and infinite ones.
    pub fn ends_to_tighten(&self, sides: &[Interval]) -> Vec<(usize, Side)> {
        let lifted = &self.relaxation.lifted;
        let mut matters = vec![false; sides.len()];
        for &(j, _) in self.terms.iter().filter(|&&(j, side)| !lifted.has_tangents(j, side, sides)) {
            lifted.columns[j].definition.arguments().into_iter().for_each(|k| matters[k] = true);
        }
        let ends = (0..sides.len()).rev().flat_map(|j| Side::BOTH.map(|side| (j, side)));
        let is_missing =
            |j: usize, side: Side| lifted.columns[j].definition.is_linear() && side.signed(sides[j]).lo.is_infinite();
        ends.filter(|&(j, side)| !sides[j].is_point() && (matters[j] || is_missing(j, side))).collect()
    }

    /// Where to cut column `j`'s side near a value, as [`Candidate::ends`]. `None` if it cannot be cut.
    fn cut(&self, j: usize, side: Interval, value: f64) -> Option<[f64; 2]> {
        let reach = REACH * value.abs().max(1.0);
        let near =
            if side.width() > REACH * reach { side.meet(Interval::new(value - reach, value + reach)) } else { side };
        let at = value + TOWARDS_MIDDLE * (near.mid() - value);
        let first_width = if self.root_widths[j].is_finite() { self.root_widths[j] } else { 1.0 };
        let is_wide = side.width() > NARROWEST * value.abs().max(first_width.min(1.0));
        let has_gap = self.relaxation.lifted.columns[j].is_whole && at.abs() <= crate::limits::WHOLE;
        let ends = if has_gap { [at.floor(), at.floor() + 1.0] } else { [at; 2] };
        (is_wide && ends[0] < side.hi && ends[1] > side.lo && ends[1] - ends[0] <= 1.0).then_some(ends)
    }

    /// The share of its width at the root that a column still has.
    pub fn share_left(&self, j: usize, sides: &[Interval]) -> f64 {
        (sides[j].width() / self.root_widths[j]).min(1.0)
    }

    /// The split for a node that has no candidates and yet stays open: on the variable that has been narrowed least.
    pub fn widest(&self, x: &[f64], sides: &[Interval]) -> Option<Candidate> {
        let share = |candidate: &Candidate| self.share_left(candidate.column, sides);
        let candidates = (0..x.len()).filter_map(|j| self.spatial_candidate(j, sides[j], x[j], 0.0));
        candidates.max_by(|a, b| share(a).total_cmp(&share(b)))
    }

    fn spatial_candidate(&self, column: usize, side: Interval, value: f64, distance: f64) -> Option<Candidate> {
        Some(Candidate { column, ends: self.cut(column, side, value)?, distances: [distance; 2], is_fractional: false })
    }

    /// The splits on the integer variables that are fractional at `point`.
    pub fn fractional(&self, point: &[f64]) -> Vec<Candidate> {
        let lifted = &self.relaxation.lifted;
        let mut candidates = Vec::new();
        for (column, &value) in point[..lifted.variables].iter().enumerate() {
            if lifted.columns[column].is_whole && (value - value.round()).abs() > FRACTIONAL {
                let ends = [value.floor(), value.ceil()];
                let distances = ends.map(|end| (end - value).abs());
                candidates.push(Candidate { column, ends, distances, is_fractional: true });
            }
        }
        candidates
    }

    /// The splits on the arguments of the terms that `point` breaks by more than further cuts would mend, best first.
    /// Each column has a weight in the lower bound, and a scale.
    pub fn spatial(&self, point: &[f64], sides: &[Interval], weights: &[f64], scales: &[f64]) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (j, distance) in self.blame(point, sides, weights, scales).into_iter().enumerate() {
            if distance > 0.0 {
                candidates.extend(self.spatial_candidate(j, sides[j], point[j], distance));
            }
        }
        candidates.sort_by(|a, b| b.distances[0].total_cmp(&a.distances[0]));
        candidates.truncate(MOST_CANDIDATES);
        candidates
    }

    /// Each column's share in the weighted errors of the nonconvex terms. A term blames its wider arguments more.
    fn blame(&self, point: &[f64], sides: &[Interval], weights: &[f64], scales: &[f64]) -> Vec<f64> {
        let lifted = &self.relaxation.lifted;
        let mut errors = Vec::new();
        for &(j, side) in self.terms.iter().filter(|&&(j, side)| !lifted.has_tangents(j, side, sides)) {
            let error = side.sign() * (lifted.columns[j].definition.at(point) - point[j]) / scales[j];
            if error > MET || error.is_nan() {
                // This also turns NaN into 1.
                errors.push((j, error.min(1.0)));
            }
        }
        let weight = |j: usize| weights[j] * scales[j];
        let mean_weight = errors.iter().map(|&(j, _)| weight(j)).sum::<f64>() / errors.len() as f64;
        let least_weight = if mean_weight.is_normal() { LEAST_WEIGHT * mean_weight } else { f64::EPSILON };
        let mut blame = vec![0.0; sides.len()];
        for (j, error) in errors {
            let arguments = lifted.columns[j].definition.arguments();
            let widest = arguments.iter().map(|&k| self.share_left(k, sides)).fold(f64::MIN_POSITIVE, f64::max);
            for k in arguments {
                blame[k] += (weight(j) + least_weight) * error * self.share_left(k, sides) / widest;
            }
        }
        blame
    }
}
