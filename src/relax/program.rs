//! The linear relaxation, as one program that lasts from box to box. Nothing in this file is trusted: `checked` turns
//! its multipliers into bounds.

use super::form::{Cut, Form, LinearRow, midpoints};
use super::relaxation::Relaxation;
use crate::interval::Interval;
use crate::lp::{Column, PRIMAL_TOLERANCE, Rest, Simplex, Snapshot, Status};
use std::sync::Arc;

/// A column's scale is its width, but within these multiples of its size.
const SMALLEST_SCALE: f64 = 1e-3;
const LARGEST_SCALE: f64 = 1e2;
/// The program is scaled anew once a scale is off by this factor.
const STALE_SCALE: f64 = 32.0;
/// A cut must be broken by this much.
pub(super) const USEFUL_CUT: f64 = 3.0 * PRIMAL_TOLERANCE;
/// The nudges of the costs that are tried in turn, while columns with no bounds leave the bound infinite.
pub(super) const NUDGES: [f64; 3] = [1e-12, 1e-9, 1e-7];
/// The simplex method stops this share above the cutoff, which leaves room for the rounding in the true bound.
const CUTOFF_MARGIN: f64 = 1e-8;
/// Roughly the simplex method's multiplications that take as long as one interval operation.
const PRODUCTS_PER_OPERATION: u64 = 8;

/// Where a program ended. The cuts hold on every part of its box.
#[derive(Clone, Default)]
pub struct WarmStart {
    /// Each has the number of solves for which it has been slack.
    cuts: Vec<(Arc<Cut>, u8)>,
    rests: Vec<Rest>,
}

impl WarmStart {
    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        100 * self.cuts.len() + self.rests.len()
    }
}

#[derive(Clone, Copy)]
pub struct Effort {
    /// The most rounds of planes.
    pub rounds: usize,
    /// The rounds end sooner if two of them close less than this share of the gap.
    pub stall: f64,
    /// The most interval operations.
    pub work: u64,
}

impl Effort {
    /// Whether the last two rounds of cuts, which ended at the last of these `values`, gained too little.
    fn has_stalled(&self, values: &[f64], cutoff: f64) -> bool {
        let [.., old, _, new] = *values else { return false };
        new - old < self.stall * (cutoff - old).min(old.abs().max(new.abs()))
    }
}

/// A program as it was before a trial.
pub struct Mark {
    snapshot: Snapshot,
    cuts: usize,
    bounds: Vec<Interval>,
}

#[derive(Default)]
pub struct Program {
    pub(super) simplex: Simplex,
    /// The simplex method's rows are the lifted form's, and then these.
    pub(super) cuts: Vec<(Arc<Cut>, u8)>,
    /// The sides that the simplex method has been given.
    bounds: Vec<Interval>,
    /// The place among the `NUDGES` of the one in use.
    pub(super) nudge: usize,
    /// Whether the last solution broke no plane.
    pub has_converged: bool,
    /// Interval operations, but for those of the present simplex method.
    pub(super) work: u64,
}

/// The scale that suits a side. `None` for a point.
fn scale(side: Interval, centre: f64, is_whole: bool) -> Option<f64> {
    let size = centre.max(side.lo).min(side.hi).abs();
    let scale = side.width().min(LARGEST_SCALE * size.max(1.0)).max(SMALLEST_SCALE * size);
    (!side.is_point() && scale > 1e-100).then_some(if is_whole { scale.sqrt().min(LARGEST_SCALE) } else { scale })
}

impl Program {
    /// Begins anew on a box, with no cuts and no basis.
    pub fn restart(&mut self, relaxation: &Relaxation, sides: &[Interval]) {
        *self = Self { work: self.work(), ..Self::default() };
        self.build(relaxation, sides);
        let lifted = &relaxation.lifted;
        // The objective's column is free, and so belongs in every basis.
        let mut rests = self.simplex.rests().to_vec();
        if let Some(row) = lifted.rows.iter().position(|row| lifted.defines_objective(row)) {
            rests.swap(lifted.objective, sides.len() + row);
        }
        self.simplex.start_from(&rests);
    }

    /// Makes the simplex method's matrix in the scales that suit a box.
    fn build(&mut self, relaxation: &Relaxation, sides: &[Interval]) {
        let Relaxation { lifted, centre, .. } = relaxation;
        let column = |(j, side): (usize, &Interval)| {
            let before = if self.bounds.is_empty() { SMALLEST_SCALE * side.lo.abs().max(1e-6) } else { self.scale(j) };
            let scale = scale(*side, centre[j], lifted.columns[j].is_whole).unwrap_or(before);
            Column { lo: side.lo, hi: side.hi, centre: centre[j], scale }
        };
        let mut columns: Vec<Column> = sides.iter().enumerate().map(column).collect();
        let scale =
            midpoints(&lifted.cost().entries).fold(0.0, |most, (j, cost)| (cost * columns[j].scale).abs().max(most));
        // The objective's own lower bound would only make every basis below it optimal.
        columns[lifted.objective] =
            Column { lo: f64::NEG_INFINITY, hi: f64::INFINITY, scale, ..columns[lifted.objective] };
        self.work = self.work() + lifted.size() / 2;
        self.simplex = Simplex::new(&columns);
        self.bounds = sides.to_vec();
        for row in lifted.rows.iter().chain(self.cuts.iter().map(|(cut, _)| &cut.row)) {
            self.simplex.add_row(midpoints(&row.entries), row.allowed.lo, row.allowed.hi);
        }
        self.set_cost(lifted.cost());
    }

    /// Scales the program anew if a box has become much narrower or wider than its scales. A mark does not outlast that.
    pub fn rescale(&mut self, relaxation: &Relaxation, sides: &[Interval], may_shrink: impl Fn(usize) -> bool) {
        let lifted = &relaxation.lifted;
        let is_stale = |j: usize| {
            let Some(wanted) = scale(sides[j], relaxation.centre[j], lifted.columns[j].is_whole) else { return false };
            wanted > STALE_SCALE * self.scale(j) || (STALE_SCALE * wanted < self.scale(j) && may_shrink(j))
        };
        if (0..sides.len()).filter(|&j| j != lifted.objective).any(is_stale) {
            let rests = self.simplex.rests().to_vec();
            self.build(relaxation, sides);
            self.simplex.start_from(&rests);
        }
    }

    pub fn set_cost(&mut self, cost: &Form) {
        self.simplex.set_cost(midpoints(&cost.entries), NUDGES[self.nudge]);
    }

    /// Interval operations so far, or what takes as long.
    pub fn work(&self) -> u64 {
        self.work + self.simplex.work() / PRODUCTS_PER_OPERATION
    }

    pub fn scale(&self, column: usize) -> f64 {
        self.simplex.scale(column)
    }

    pub(super) fn row<'a>(&'a self, relaxation: &'a Relaxation, i: usize) -> &'a LinearRow {
        let rows = &relaxation.lifted.rows;
        rows.get(i).unwrap_or_else(|| &self.cuts[i - rows.len()].0.row)
    }

    pub fn add_cut(&mut self, cut: Arc<Cut>) {
        self.simplex.add_row(midpoints(&cut.row.entries), cut.row.allowed.lo, cut.row.allowed.hi);
        self.cuts.push((cut, 0));
    }

    pub fn cut_count(&self) -> usize {
        self.cuts.len()
    }

    /// The number of the first cut's row.
    fn first_cut(&self) -> usize {
        self.simplex.rests().len() - self.bounds.len() - self.cuts.len()
    }

    /// Counts one more solve for each cut that is slack.
    pub fn age_cuts(&mut self) {
        for (i, (_, age)) in (self.first_cut()..).zip(&mut self.cuts) {
            *age = if self.simplex.is_active(i) { 0 } else { age.saturating_add(1) };
        }
    }

    /// The cuts that have been slack for no more than so many solves.
    fn young_cuts(&self, oldest: u8) -> impl Iterator<Item = usize> {
        let first = self.first_cut();
        (0..self.cuts.len()).filter(move |&k| self.cuts[k].1 <= oldest || self.simplex.is_active(first + k))
    }

    /// Drops the cuts that have been slack for more than so many solves, if they are more than `fewest`. A mark does not
    /// outlast that.
    pub fn drop_cuts(&mut self, oldest: u8, fewest: usize) {
        let kept: Vec<usize> = self.young_cuts(oldest).collect();
        if kept.len() + fewest < self.cuts.len() {
            let first = self.first_cut();
            self.simplex.keep_rows(first, &kept.iter().map(|k| first + k).collect::<Vec<_>>());
            self.cuts = kept.into_iter().map(|k| self.cuts[k].clone()).collect();
        }
    }

    /// Keeps only the first so many cuts.
    pub fn truncate_cuts(&mut self, count: usize) {
        if count < self.cuts.len() {
            self.simplex.keep_rows(self.first_cut() + count, &[]);
            self.cuts.truncate(count);
        }
    }

    /// The basis and the young cuts, for a program on a part of this box to start from.
    pub fn warm_start(&self, oldest: u8) -> WarmStart {
        let rests = self.simplex.rests();
        let start = self.bounds.len() + self.first_cut();
        let mut warm = WarmStart { cuts: Vec::new(), rests: rests[..start].to_vec() };
        for k in self.young_cuts(oldest) {
            warm.cuts.push(self.cuts[k].clone());
            warm.rests.push(rests[start + k]);
        }
        warm
    }

    pub fn resume(&mut self, warm: &WarmStart) {
        let shared =
            self.cuts.iter().zip(&warm.cuts).take_while(|(ours, theirs)| Arc::ptr_eq(&ours.0, &theirs.0)).count();
        self.truncate_cuts(shared);
        warm.cuts[shared..].iter().for_each(|(cut, _)| self.add_cut(cut.clone()));
        self.cuts.iter_mut().zip(&warm.cuts).for_each(|(ours, theirs)| ours.1 = theirs.1);
        self.simplex.start_from(&warm.rests);
    }

    pub fn mark(&mut self) -> Mark {
        Mark { snapshot: self.simplex.snapshot(), cuts: self.cuts.len(), bounds: self.bounds.clone() }
    }

    pub fn rewind(&mut self, mark: &Mark) {
        self.simplex.return_to(&mark.snapshot);
        self.cuts.truncate(mark.cuts);
        self.bounds.copy_from_slice(&mark.bounds);
    }

    /// Gives the simplex method the sides of the columns that it `should_know`.
    pub fn load(&mut self, relaxation: &Relaxation, sides: &[Interval], should_know: impl Fn(usize) -> bool) {
        for (j, (bound, side)) in self.bounds.iter_mut().zip(sides).enumerate() {
            if (bound.lo != side.lo || bound.hi != side.hi) && j != relaxation.lifted.objective && should_know(j) {
                self.simplex.set_bounds(j, side.lo, side.hi);
                *bound = *side;
            }
        }
        self.work += sides.len() as u64 / PRODUCTS_PER_OPERATION;
    }

    /// The last solution, moved within its bounds.
    pub fn point(&self) -> Vec<f64> {
        let value = |(j, side): (usize, &Interval)| match self.simplex.value(j) {
            value if value < side.lo => side.lo,
            value if value > side.hi => side.hi,
            value if value.is_nan() => side.mid(),
            value => value,
        };
        self.bounds.iter().enumerate().map(value).collect()
    }

    /// The objective at the last solution.
    pub fn value(&self, relaxation: &Relaxation) -> f64 {
        self.simplex.objective() + relaxation.lifted.cost().offset.mid()
    }

    /// Minimises the cost that is set, without its constant, with rounds of planes on the box.
    pub(super) fn minimise(
        &mut self,
        relaxation: &Relaxation,
        sides: &[Interval],
        cutoff: f64,
        effort: Effort,
    ) -> Status {
        let end = self.work().saturating_add(effort.work);
        let mut values = Vec::new();
        loop {
            let left = end.saturating_sub(self.work()).saturating_mul(PRODUCTS_PER_OPERATION);
            let status = self.simplex.solve(cutoff + CUTOFF_MARGIN * cutoff.abs(), left);
            values.push(self.simplex.objective());
            let is_enough = effort.has_stalled(&values, cutoff) || values.len() > effort.rounds;
            self.has_converged = relaxation.is_linear();
            if status != Status::Optimal || is_enough {
                return status;
            } else if !self.add_broken_planes(relaxation, sides) {
                self.has_converged = true;
                return status;
            }
        }
    }

    /// Minimises the objective, unless that is above its side.
    pub fn solve(&mut self, relaxation: &Relaxation, sides: &[Interval], effort: Effort) -> Status {
        let lifted = &relaxation.lifted;
        self.minimise(relaxation, sides, sides[lifted.objective].hi - lifted.cost().offset.mid(), effort)
    }

    /// Minimises another form, which stays the cost until the objective is set again.
    pub fn solve_for(&mut self, relaxation: &Relaxation, cost: &Form, sides: &[Interval], effort: Effort) -> Status {
        self.set_cost(cost);
        self.simplex.descend(effort.work.saturating_mul(PRODUCTS_PER_OPERATION));
        self.minimise(relaxation, sides, f64::INFINITY, effort)
    }
}
