//! Bound tightening: narrows a box by one row after another, until none narrows it much more.

use super::Model;
use crate::interval::Interval;
use crate::ir::{Tape, hc4_revise};
use crate::linalg::gather;
use std::collections::VecDeque;

/// A side that keeps more than this share of its width does not send its readers round again. A greater share narrows
/// further, with more visits.
const WIDTH_LEFT: f64 = 0.95;
/// Rows can narrow each other without end, so there are at most this many visits for each.
const VISITS_PER_ROW: usize = 8;

/// Whether a side has narrowed enough for the constraints that read it to be revised again.
pub fn has_shrunk(before: Interval, after: Interval) -> bool {
    after.lo.is_finite() != before.lo.is_finite()
        || after.hi.is_finite() != before.hi.is_finite()
        || after.width() < WIDTH_LEFT * before.width()
}

/// The constraints that wait to be revised, first in first out. None is in it twice.
pub struct Worklist<'a> {
    /// The constraints that read each variable.
    readers: &'a [Vec<usize>],
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
    /// The constraint that is being revised. It still counts as queued, so that it does not wake itself.
    current: Option<usize>,
}

impl<'a> Worklist<'a> {
    pub fn new(readers: &'a [Vec<usize>], constraints: usize) -> Self {
        Self { readers, queue: VecDeque::new(), is_queued: vec![false; constraints], current: None }
    }

    /// Queues the constraints that read a variable.
    pub fn wake(&mut self, variable: usize) {
        for &constraint in &self.readers[variable] {
            if !std::mem::replace(&mut self.is_queued[constraint], true) {
                self.queue.push_back(constraint);
            }
        }
    }

    /// The next constraint to revise.
    pub fn pop(&mut self) -> Option<usize> {
        if let Some(finished) = self.current {
            self.is_queued[finished] = false;
        }
        self.current = self.queue.pop_front();
        self.current
    }
}

/// A row on a tape of its row_sides, whose inputs are just the `variables` that it reads.
struct RowTape {
    tape: Tape,
    variables: Vec<usize>,
    allowed: Interval,
}

/// Narrows boxes by HC4-revise on a model's rows.
pub struct Propagator {
    rows: Vec<RowTape>,
    /// The rows that read each variable.
    readers: Vec<Vec<usize>>,
    is_whole: Vec<bool>,
}

impl Propagator {
    pub fn new(model: &Model) -> Self {
        let mut extract = model.row_values.extractor();
        let mut readers = vec![Vec::new(); model.variables.len()];
        let mut rows = Vec::new();
        for (row, &output) in model.rows.iter().zip(&model.row_values.outputs) {
            let mut tape = extract(&[output]);
            let variables = tape.compact_inputs();
            variables.iter().for_each(|&i| readers[i].push(rows.len()));
            rows.push(RowTape { tape, variables, allowed: row.allowed });
        }
        Self { rows, readers, is_whole: model.variables.iter().map(|variable| variable.integer).collect() }
    }

    /// Whether some row reads this variable alone.
    pub fn has_singleton_row(&self, i: usize) -> bool {
        self.readers[i].iter().any(|&j| self.rows[j].variables.len() == 1)
    }

    /// Whether row `j` is met all over the box.
    pub fn always_holds(&self, j: usize, sides: &[Interval]) -> bool {
        let RowTape { tape, variables, allowed } = &self.rows[j];
        let value = tape.value(&gather(sides, variables));
        value.is_surely_within(*allowed)
    }

    /// Narrows the box, going on from the variables whose sides have `changed`. Returns false if no point of it is
    /// feasible, and adds the nodes that it visits to `work`.
    pub fn narrow(&self, sides: &mut [Interval], changed: impl IntoIterator<Item = usize>, work: &mut u64) -> bool {
        let mut worklist = Worklist::new(&self.readers, self.rows.len());
        changed.into_iter().for_each(|i| worklist.wake(i));
        let mut row_sides = Vec::new();
        let mut values = Vec::new();
        for _ in 0..VISITS_PER_ROW * self.rows.len() {
            let Some(j) = worklist.pop() else { break };
            let RowTape { tape, variables, allowed } = &self.rows[j];
            row_sides.clear();
            row_sides.extend(variables.iter().map(|&i| sides[i]));
            tape.run(&row_sides, &mut values);
            *work += tape.size() as u64;
            if !hc4_revise(tape, &mut values, &[*allowed], &mut row_sides) {
                return false;
            }
            for (&i, side) in variables.iter().zip(&row_sides) {
                let (lo, hi) = if self.is_whole[i] { (side.lo.ceil(), side.hi.floor()) } else { (side.lo, side.hi) };
                if !(lo <= hi) {
                    return false;
                }
                let before = std::mem::replace(&mut sides[i], Interval::new(lo + 0.0, hi + 0.0));
                if has_shrunk(before, sides[i]) {
                    worklist.wake(i);
                }
            }
        }
        true
    }
}
