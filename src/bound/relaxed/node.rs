//! A box whose linear relaxation has been solved, and the columns on which it might be split.

use crate::interval::Interval;
use crate::relax::{Effort, Program, Purpose, Relaxation, Side, Warm};

/// A whole column is fractional beyond this.
const FRACTIONAL: f64 = 1e-6;
/// A term is met within this share of its scale.
const MET: f64 = 1e-9;
/// A term whose planes have no weight in the bound still counts for this share of the mean. Chosen by trial.
const LEAST_WEIGHT: f64 = 0.05;
/// A side is not cut below this share of its size, or of its first width.
const NARROWEST: f64 = 1e-11;
/// A side is cut this far from the solution towards its middle, so that both halves shrink. Chosen by trial.
const TOWARDS_MIDDLE: f64 = 0.4;
/// A side this many times wider than the solution's size is cut at this share of that ratio. Chosen by trial.
const VAST: f64 = 1e4;
/// The candidates that a node keeps.
const MOST_CANDIDATES: usize = 40;

/// What the nodes of a tree share.
pub struct Setting {
    pub relaxation: Relaxation,
    /// The nonlinear columns, with the sides from which the problem's own rows need them bounded.
    terms: Vec<(usize, Side)>,
    /// Each column's width at the root.
    pub widths: Vec<f64>,
}

#[derive(Clone, Copy)]
pub struct Candidate {
    pub column: usize,
    /// The upper end of the lower half and the lower end of the upper.
    pub ends: [f64; 2],
    /// How much is wrong with the solution that each half would mend: a fraction, or terms' errors times their weights.
    pub distances: [f64; 2],
    pub is_fractional: bool,
}

#[derive(Clone)]
pub struct Node {
    pub lower: f64,
    pub sides: Vec<Interval>,
    pub warm: Warm,
    /// The variables of the relaxation's solution.
    pub x: Vec<f64>,
    /// Empty if that solution seems feasible.
    pub candidates: Vec<Candidate>,
}

impl Setting {
    pub fn new(relaxation: Relaxation) -> Self {
        let lifted = &relaxation.lifted;
        let needs = lifted.needs(Purpose::Feasibility);
        let nonlinear = (0..needs.len()).filter(|&j| !lifted.columns[j].definition.is_linear());
        let terms = nonlinear.flat_map(|j| needs[j].sides().map(move |side| (j, side))).collect();
        Self { widths: lifted.ranges().iter().map(|range| range.width()).collect(), relaxation, terms }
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

    /// Where to cut a side near a value, if it can be cut.
    fn ends(&self, j: usize, side: Interval, value: f64) -> Option<[f64; 2]> {
        let reach = VAST.sqrt() * value.abs().max(1.0);
        let near = if side.width() > VAST.sqrt() * reach {
            side.meet(Interval::new(value - reach, value + reach))
        } else {
            side
        };
        let at = value + TOWARDS_MIDDLE * (near.mid() - value);
        let first_width = if self.widths[j].is_finite() { self.widths[j] } else { 1.0 };
        let is_wide = side.width() > NARROWEST * value.abs().max(first_width.min(1.0));
        let has_gap = self.relaxation.lifted.columns[j].is_whole && at.abs() <= crate::limits::WHOLE;
        let ends = if has_gap { [at.floor(), at.floor() + 1.0] } else { [at; 2] };
        (is_wide && ends[0] < side.hi && ends[1] > side.lo && ends[1] - ends[0] <= 1.0).then_some(ends)
    }

    fn share_left(&self, j: usize, sides: &[Interval]) -> f64 {
        (sides[j].width() / self.widths[j]).min(1.0)
    }

    /// For a node that has no candidates and yet stays open: the variable that has been narrowed least.
    pub fn widest(&self, node: &Node) -> Option<Candidate> {
        let candidate = |column: usize| {
            let ends = self.ends(column, node.sides[column], node.x[column])?;
            Some(Candidate { column, ends, distances: [0.0; 2], is_fractional: false })
        };
        let share = |candidate: &Candidate| self.share_left(candidate.column, &node.sides);
        (0..node.x.len()).filter_map(candidate).max_by(|a, b| share(a).total_cmp(&share(b)))
    }

    fn fractional(&self, point: &[f64]) -> Vec<Candidate> {
        let lifted = &self.relaxation.lifted;
        let is_fractional = |&j: &usize| lifted.columns[j].is_whole && (point[j] - point[j].round()).abs() > FRACTIONAL;
        let candidate = |column: usize| {
            let ends = [point[column].floor(), point[column].ceil()];
            Candidate { column, ends, distances: ends.map(|end| (end - point[column]).abs()), is_fractional: true }
        };
        (0..lifted.variables).filter(is_fractional).map(candidate).collect()
    }

    /// The arguments of the terms that the solution breaks by more than further cuts would mend.
    fn spatial(&self, point: &[f64], sides: &[Interval], weights: &[f64], scales: &[f64]) -> Vec<Candidate> {
        let lifted = &self.relaxation.lifted;
        let mut broken = Vec::new();
        for &(j, side) in self.terms.iter().filter(|&&(j, side)| !lifted.has_tangents(j, side, sides)) {
            let error = side.sign() * (lifted.columns[j].definition.at(point) - point[j]) / scales[j];
            if !(error <= MET) {
                broken.push((j, if error.is_nan() { 1.0 } else { error.min(1.0) }, weights[j] * scales[j]));
            }
        }
        let mean = broken.iter().map(|term| term.2).sum::<f64>() / broken.len() as f64;
        let least = if mean.is_normal() { LEAST_WEIGHT * mean } else { f64::EPSILON };
        let mut distances = vec![0.0; sides.len()];
        for (j, error, weight) in broken {
            let arguments = lifted.columns[j].definition.arguments();
            let widest = arguments.iter().map(|&k| self.share_left(k, sides)).fold(f64::MIN_POSITIVE, f64::max);
            arguments
                .into_iter()
                .for_each(|k| distances[k] += (weight + least) * error * self.share_left(k, sides) / widest);
        }
        let candidate = |(column, distance): (usize, f64)| {
            let ends = self.ends(column, sides[column], point[column])?;
            Some(Candidate { column, ends, distances: [distance; 2], is_fractional: false })
        };
        let mut candidates: Vec<Candidate> =
            distances.into_iter().enumerate().filter(|&(_, distance)| distance > 0.0).filter_map(candidate).collect();
        candidates.sort_by(|a, b| b.distances[0].total_cmp(&a.distances[0]));
        candidates.truncate(MOST_CANDIDATES);
        candidates
    }
}

impl Node {
    pub fn root(setting: &Setting) -> Self {
        let sides = setting.relaxation.lifted.ranges();
        let x = &setting.relaxation.centre;
        let warm = setting.relaxation.first_cuts(&sides);
        let x = x[..setting.relaxation.lifted.variables].to_vec();
        Self { lower: f64::NEG_INFINITY, sides, warm, x, candidates: Vec::new() }
    }

    /// Cuts off what is above the cutoff, and follows up the sides that have `changed`. Returns whether anything is left.
    pub fn narrow(
        &mut self,
        setting: &Setting,
        changed: impl Iterator<Item = usize>,
        cutoff: f64,
        work: &mut u64,
    ) -> bool {
        let lifted = &setting.relaxation.lifted;
        let objective = &mut self.sides[lifted.objective];
        let has_fallen = cutoff < objective.hi;
        *objective = objective.meet(Interval::new(f64::NEG_INFINITY, cutoff));
        let changed = changed.chain(has_fallen.then_some(lifted.objective));
        lifted.narrow(&mut self.sides, changed, work) && self.lower <= self.sides[lifted.objective].hi
    }

    /// Solves the relaxation. `None` if nothing below the cutoff is left.
    pub fn solved(mut self, setting: &Setting, effort: Effort, work: &mut u64) -> Option<Self> {
        let lifted = &setting.relaxation.lifted;
        let mut program = Program::new(&setting.relaxation, &self.sides, &self.warm);
        let bound = program.bound(&mut self.sides, effort);
        *work += program.work() + 4 * self.sides.len() as u64;
        let (lower, weights) = bound?;
        let objective = self.sides[lifted.objective];
        let lower = if lifted.columns[lifted.objective].is_whole { lower.ceil() } else { lower };
        self.lower = self.lower.max(lower).max(objective.lo);
        let mut point = program.point(&self.sides);
        self.candidates = setting.fractional(&point);
        self.candidates.extend(setting.spatial(&point, &self.sides, &weights, program.scales()));
        point.truncate(lifted.variables);
        point.shrink_to_fit();
        (self.warm, self.x) = (program.warm(), point);
        (self.lower <= objective.hi).then_some(self)
    }

    /// Moves in as many of the `ends` as the effort allows. Returns whether anything is left.
    pub fn tighten(
        &mut self,
        setting: &Setting,
        ends: &mut Vec<(usize, Side)>,
        effort: Effort,
        work: &mut u64,
    ) -> bool {
        let mut program = Program::new(&setting.relaxation, &self.sides, &self.warm);
        let is_left = program.tighten(&mut self.sides, ends, effort);
        *work += program.work();
        is_left
    }

    /// Its lower or upper half, not yet narrowed.
    pub fn half(&self, candidate: &Candidate, which: usize) -> Self {
        let mut sides = self.sides.clone();
        let side = &mut sides[candidate.column];
        let [below, above] = candidate.ends;
        *side = side.meet([Interval::new(f64::NEG_INFINITY, below), Interval::new(above, f64::INFINITY)][which]);
        Self { lower: self.lower, sides, warm: self.warm.clone(), x: Vec::new(), candidates: Vec::new() }
    }

    /// The bytes that it holds, roughly.
    pub fn size(&self) -> usize {
        size_of_val(&self.sides[..]) + size_of_val(&self.candidates[..]) + 8 * (self.x.len() + self.warm.size())
    }
}
