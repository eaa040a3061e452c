//! Bounds unbounded columns by linear rows, by assuming bounds and then finding better ones.
//!
//! Rounding leaves a trace of every column in every row, so none can be bounded before the others. But let the rows hold
//! at a centre, and let a trial box round it be narrowed to lie strictly inside itself. A solution outside the box would
//! put one on its edge, on the way from the centre. So there is none.

use super::form::{Entries, LinearRow, sum_over};
use super::squares::Squares;
use crate::interval::Interval;
use crate::ir::func::SQRT;
use crate::model::has_shrunk;

/// The trial box reaches this many lengths from the centre.
const REACH: f64 = 1e6;
/// Passes over the rows, forwards and backwards in turn.
const MOST_PASSES: usize = 8;
/// In the normal equations no row counts as narrower than this share of its columns' lengths, which keeps their
/// condition number down.
const NARROWEST: f64 = 0.01;
/// The most entries that go into the normal equations, about half a second and 400 MB.
const MOST_PRODUCTS: usize = 10_000_000;

/// A box round a centre, whose bounds are assumed until they are confirmed.
pub struct TrialBox<'a> {
    /// A point within the true sides.
    pub centre: &'a [f64],
    pub lengths: &'a [f64],
    pub sides: &'a [Interval],
    /// The true sides, with some ends moved in.
    pub assumed: Vec<Interval>,
}

impl<'a> TrialBox<'a> {
    /// Assumes bounds for the `chosen` columns, where they have none within reach.
    pub fn new(
        centre: &'a [f64],
        lengths: &'a [f64],
        sides: &'a [Interval],
        chosen: impl Iterator<Item = usize>,
    ) -> Self {
        let mut assumed = sides.to_vec();
        for j in chosen {
            assumed[j] =
                sides[j].meet(Interval::point(centre[j]) + Interval::UNIT * Interval::point(REACH * lengths[j]));
        }
        Self { centre, lengths, sides, assumed }
    }

    /// Widens a row so that it holds at the centre.
    pub fn admitting_centre(&self, row: LinearRow) -> LinearRow {
        let at_centre = sum_over(&row.entries, |j| Interval::point(self.centre[j]));
        LinearRow { allowed: row.allowed.hull(at_centre), ..row }
    }

    /// Whether an assumed end of column `j` is still in force.
    fn is_doubtful(&self, j: usize, narrowed: &[Interval]) -> bool {
        let truth = self.sides[j];
        let assumed = self.assumed[j];
        let side = narrowed[j];
        (assumed.lo > truth.lo && side.lo <= assumed.lo) || (assumed.hi < truth.hi && side.hi >= assumed.hi)
    }

    /// True sides for the solutions of rows that hold at the centre, or else the columns whose bounds stay in doubt.
    pub fn confirm(&self, rows: &[LinearRow]) -> Result<Vec<Interval>, Vec<usize>> {
        let mut sides = self.assumed.clone();
        let doubtful =
            |sides: &[Interval]| (0..sides.len()).filter(|&j| self.is_doubtful(j, sides)).collect::<Vec<_>>();
        propagate(rows, &mut sides);
        if !doubtful(&sides).is_empty() {
            self.narrow_by_rank(rows, &mut sides);
            propagate(rows, &mut sides);
        }
        let doubtful = doubtful(&sides);
        if doubtful.is_empty() { Ok(sides) } else { Err(doubtful) }
    }

    /// If `A d` is small and `A` has full column rank, `d` is small: `|A d|² >= sum δ d²`. Here `d` is the offset from the
    /// centre in the columns that are still wide, and each row is divided by the most that it can be.
    fn narrow_by_rank(&self, rows: &[LinearRow], sides: &mut [Interval]) {
        let offset = |j: usize| sides[j] - Interval::point(self.centre[j]);
        let is_wide =
            |j: usize| self.is_doubtful(j, sides) || !(offset(j).magnitude() < REACH.sqrt() * self.lengths[j]);
        let two_sided = || rows.iter().filter(|row| row.allowed.is_bounded());
        let mut unknowns: Vec<usize> = two_sided().flat_map(|row| &row.entries).map(|entry| entry.0).collect();
        unknowns.sort_unstable();
        unknowns.dedup();
        unknowns.retain(|&j| is_wide(j));
        let mut places = vec![None; sides.len()];
        unknowns.iter().enumerate().for_each(|(place, &j)| places[j] = Some(place));

        // The normal equations, from rows that are each at most 1 in size, so that `|A d|²` is at most their count.
        let mut products = Vec::new();
        let mut count = 0.0;
        for row in two_sided() {
            let known = |j: usize| if places[j].is_some() { Interval::point(self.centre[j]) } else { sides[j] };
            let size: f64 = row.entries.iter().map(|&(j, coefficient)| coefficient.magnitude() * self.lengths[j]).sum();
            let radius =
                Interval::point((row.allowed - sum_over(&row.entries, known)).magnitude().max(NARROWEST * size));
            let scaled: Entries =
                row.entries.iter().filter_map(|&(j, coefficient)| Some((places[j]?, coefficient / radius))).collect();
            if products.len() + scaled.len() * scaled.len() / 2 > MOST_PRODUCTS {
                break;
            }
            if radius.is_bounded() && !scaled.is_empty() {
                for &(i, a) in &scaled {
                    products.extend(scaled.iter().filter(|&&(j, _)| j <= i).map(|&(j, b)| (i, j, a * b)));
                }
                count += 1.0;
            }
        }
        let Some(Squares { diagonal: least, .. }) = Squares::of(unknowns.len(), &products) else { return };
        if least.iter().all(|least| least.lo > 0.0) {
            for (&j, least) in unknowns.iter().zip(least) {
                let radius = SQRT.of(Interval::point(count) / least);
                sides[j] = sides[j].meet(Interval::point(self.centre[j]) + Interval::UNIT * radius);
            }
        }
    }
}

/// Narrows the sides by the rows, in sweeps that carry a bound along a whole chain of them. The centre is a solution,
/// so no side becomes empty.
fn propagate(rows: &[LinearRow], sides: &mut [Interval]) {
    let mut order: Vec<&LinearRow> = rows.iter().collect();
    for _ in 0..MOST_PASSES {
        let mut has_changed = false;
        for row in &order {
            row.revise(sides, |_, before, side| has_changed |= has_shrunk(before, *side));
        }
        if !has_changed {
            break;
        }
        order.reverse();
    }
}
