//! A box that is narrowed step by step, with a trail by which the steps can be undone.

use super::form::LinearRow;
use super::lifted::Lifted;
use crate::interval::Interval;
use crate::model::has_shrunk;

pub struct Domain {
    /// A side for each column of the lifted form.
    pub sides: Vec<Interval>,
    /// Each column that was narrowed, with the side that it had.
    trail: Vec<(usize, Interval)>,
    /// Interval operations so far.
    pub work: u64,
}

impl Domain {
    pub fn new(sides: Vec<Interval>) -> Self {
        Self { sides, trail: Vec::new(), work: 0 }
    }

    /// Becomes another box, with nothing to undo.
    pub fn reset(&mut self, sides: &[Interval]) {
        self.sides.copy_from_slice(sides);
        self.trail.clear();
    }

    /// A moment that [`Self::undo`] can return to.
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        self.trail.drain(mark..).rev().for_each(|(j, side)| self.sides[j] = side);
    }

    /// The columns that have been narrowed since a mark, in ascending order, with their sides.
    pub fn changes_since(&self, mark: usize) -> Vec<(usize, Interval)> {
        let mut columns: Vec<usize> = self.trail[mark..].iter().map(|entry| entry.0).collect();
        columns.sort_unstable();
        columns.dedup();
        columns.into_iter().map(|j| (j, self.sides[j])).collect()
    }

    /// Narrows one side, and draws no conclusions. Returns whether it has changed.
    pub fn meet(&mut self, lifted: &Lifted, column: usize, range: Interval) -> bool {
        let before = self.sides[column];
        let mut side = before.meet(range);
        lifted.round(column, &mut side);
        let has_changed = side.lo != before.lo || side.hi != before.hi;
        if has_changed {
            self.trail.push((column, before));
            self.sides[column] = side;
        }
        has_changed
    }

    /// Narrows some sides, and all that follows from that. Returns whether any point is left.
    pub fn restrict(&mut self, lifted: &Lifted, ranges: impl IntoIterator<Item = (usize, Interval)>) -> bool {
        let changed = ranges.into_iter().filter(|&(j, range)| self.meet(lifted, j, range)).map(|(j, _)| j).collect();
        self.propagate(lifted, changed)
    }

    /// Narrows the box by a row that holds in it. Returns whether any point is left.
    pub fn impose(&mut self, lifted: &Lifted, row: &LinearRow) -> bool {
        if !row.may_narrow(&self.sides) {
            return true;
        }
        let mut changed = Vec::new();
        self.work += 4 * row.entries.len() as u64;
        let is_left = row.revise(&mut self.sides, |j, before, side| {
            lifted.round(j, side);
            self.trail.push((j, before));
            changed.extend(has_shrunk(before, *side).then_some(j));
        });
        is_left && self.propagate(lifted, changed)
    }

    /// Draws the conclusions from sides that have changed. Returns whether any point is left.
    pub fn propagate(&mut self, lifted: &Lifted, changed: Vec<usize>) -> bool {
        changed.is_empty() || lifted.narrow_with_trail(&mut self.sides, changed, &mut self.trail, &mut self.work)
    }
}
