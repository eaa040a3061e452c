//! Narrows the columns' sides by the rows and the definitions, until none narrows much more.

use super::lifted::{Definition, Lifted};
use crate::interval::Interval;
use crate::ir::{hc4, hc4_revise};
use crate::linalg::gather;
use crate::model::{Worklist, has_shrunk};

/// Rows can narrow each other without end, so the work is at most that of so many passes.
const MOST_PASSES: usize = 12;
/// Roughly the interval operations for an entry of a row, and for a definition.
const ENTRY_COST: usize = 3;
const DEFINITION_COST: usize = 8;
/// The entries that a look in doubles passes in the time of one interval operation.
const GLANCES_PER_OPERATION: usize = 8;

impl Lifted {
    /// Rounds a whole column's side inward.
    pub(super) fn round(&self, j: usize, side: &mut Interval) {
        if self.columns[j].is_whole {
            *side = side.meet(Interval::new(side.lo.ceil(), side.hi.floor()));
        }
    }

    /// Narrows the box, going on from the columns whose sides have `changed`. Returns whether any point is left, and
    /// adds its interval operations to `work`.
    pub fn narrow(&self, sides: &mut [Interval], changed: impl IntoIterator<Item = usize>, work: &mut u64) -> bool {
        self.narrow_with_trail(sides, changed, &mut Vec::new(), work)
    }

    /// [`Self::narrow`], which adds to the `trail` each column that it narrows, with the side that it had.
    pub(super) fn narrow_with_trail(
        &self,
        sides: &mut [Interval],
        changed: impl IntoIterator<Item = usize>,
        trail: &mut Vec<(usize, Interval)>,
        work: &mut u64,
    ) -> bool {
        let mut worklist = Worklist::new(&self.readers, self.rows.len() + self.columns.len());
        for j in changed {
            self.round(j, &mut sides[j]);
            if sides[j].is_empty() {
                return false;
            }
            worklist.wake(j);
        }
        for _ in 0..MOST_PASSES * (self.rows.len() + self.columns.len() - self.variables) {
            let Some(k) = worklist.pop() else { break };
            let note = |j: usize, before: Interval, side: &mut Interval| {
                self.round(j, side);
                if side.lo != before.lo || side.hi != before.hi {
                    trail.push((j, before));
                }
                if has_shrunk(before, *side) {
                    worklist.wake(j);
                }
            };
            let (is_left, cost) = match self.rows.get(k) {
                Some(row) if row.may_narrow(sides) => (row.revise(sides, note), ENTRY_COST * row.entries.len()),
                Some(row) => (true, row.entries.len() / GLANCES_PER_OPERATION),
                None => (self.revise_definition(k - self.rows.len(), sides, note), DEFINITION_COST),
            };
            *work += 1 + cost as u64;
            if !is_left {
                return false;
            }
        }
        true
    }

    /// Narrows column `j` by its arguments, and them by it. Tells `note` what each side was. Returns whether any point
    /// is left.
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
        if !narrow(sides, j, value) {
            return false;
        }
        match definition {
            Definition::Variable | Definition::Sum(_) => true,
            &Definition::Product(a, b) => {
                [(a, b), (b, a)].into_iter().all(|(a, b)| narrow(sides, a, hc4::other_factor(sides[j], sides[b])))
            }
            Definition::Curve(curve, a) => narrow(sides, *a, curve.preimage(sides[j], sides[*a])),
            Definition::Opaque(tape, variables) => {
                let mut inputs = gather(sides, variables);
                hc4_revise(tape, &mut tape.values_of_all(&inputs), &[sides[j]], &mut inputs)
                    && variables.iter().zip(inputs).all(|(&i, side)| narrow(sides, i, side))
            }
        }
    }
}
