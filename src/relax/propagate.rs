//! Narrows the columns' sides by the rows and the definitions, until none narrows much more.

use super::lifted::{Definition, Lifted};
use crate::interval::Interval;
use crate::ir::{hc4, hc4_revise};
use std::collections::VecDeque;

/// A side that keeps more than this share of its width does not send its readers round again. Chosen by trial.
const WIDTH_LEFT: f64 = 0.95;
/// Rows can narrow each other without end, so the work is at most that of so many passes.
const MOST_PASSES: u64 = 12;
/// Interval operations for an entry of a row, and for a definition. Rough estimates.
const ENTRY_COST: u64 = 3;
const DEFINITION_COST: u64 = 8;

pub(super) fn has_shrunk(before: Interval, after: Interval) -> bool {
    after.lo.is_finite() != before.lo.is_finite()
        || after.hi.is_finite() != before.hi.is_finite()
        || after.width() < WIDTH_LEFT * before.width()
}

impl Lifted {
    /// Rounds a whole column's side inward.
    pub(super) fn round(&self, j: usize, side: &mut Interval) {
        if self.columns[j].is_whole {
            *side = side.meet(Interval::new(side.lo.ceil(), side.hi.floor()));
        }
    }

    /// Goes on from the sides that have `changed`. Returns whether any point is left, and adds to `work`.
    pub fn narrow(&self, sides: &mut [Interval], changed: impl IntoIterator<Item = usize>, work: &mut u64) -> bool {
        let mut queue = VecDeque::new();
        let mut is_queued = vec![false; self.rows.len() + self.columns.len()];
        let wake = |queue: &mut VecDeque<usize>, is_queued: &mut [bool], j: usize| {
            queue.extend(self.readers[j].iter().filter(|&&k| !std::mem::replace(&mut is_queued[k], true)));
        };
        for j in changed {
            self.round(j, &mut sides[j]);
            if sides[j].is_empty() {
                return false;
            }
            wake(&mut queue, &mut is_queued, j);
        }
        let end = *work + MOST_PASSES * ENTRY_COST * self.size();
        while let Some(k) = queue.pop_front().filter(|_| *work < end) {
            let note = |j: usize, before: Interval, side: &mut Interval| {
                self.round(j, side);
                if has_shrunk(before, *side) {
                    wake(&mut queue, &mut is_queued, j);
                }
            };
            let is_left = match self.rows.get(k) {
                Some(row) => row.revise(sides, note),
                None => self.revise_definition(k - self.rows.len(), sides, note),
            };
            *work += self.rows.get(k).map_or(DEFINITION_COST, |row| ENTRY_COST * row.entries.len() as u64);
            is_queued[k] = false;
            if !is_left {
                return false;
            }
        }
        true
    }

    fn revise_definition(
        &self,
        j: usize,
        sides: &mut [Interval],
        mut note: impl FnMut(usize, Interval, &mut Interval),
    ) -> bool {
        let mut narrow = |sides: &mut [Interval], k: usize, to: Interval| {
            let before = sides[k];
            sides[k] = before.meet(to);
            note(k, before, &mut sides[k]);
            !sides[k].is_empty()
        };
        let definition = &self.columns[j].definition;
        let value = definition.over(|k| sides[k]);
        narrow(sides, j, value)
            && match definition {
                Definition::Variable | Definition::Sum(_) => true,
                &Definition::Product(a, b) => {
                    [(a, b), (b, a)].into_iter().all(|(a, b)| narrow(sides, a, hc4::other_factor(sides[j], sides[b])))
                }
                Definition::Curve(curve, a) => narrow(sides, *a, curve.preimage(sides[j], sides[*a])),
                Definition::Opaque(tape, variables) => {
                    let mut own: Vec<Interval> = variables.iter().map(|&i| sides[i]).collect();
                    hc4_revise(tape, &mut tape.values_of_all(&own), &[sides[j]], &mut own)
                        && variables.iter().zip(own).all(|(&i, side)| narrow(sides, i, side))
                }
            }
    }
}
