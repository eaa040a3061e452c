//! Bound tightening: narrows a box by one row after another, until none narrows it much more.

use super::Model;
use crate::interval::{Decoration, Interval};
use crate::ir::{Tape, hc4_revise};
use std::collections::VecDeque;

/// A side that keeps more than this share of its width does not send its rows round again. Chosen by trial.
const WIDTH_LEFT: f64 = 0.9;
/// Rows can narrow each other without end, so there are at most this many visits for each.
const VISITS_PER_ROW: usize = 8;

struct Row {
    tape: Tape,
    variables: Vec<usize>,
    allowed: Interval,
}

pub struct Propagator {
    rows: Vec<Row>,
    /// The rows that read each variable.
    readers: Vec<Vec<usize>>,
    is_whole: Vec<bool>,
}

impl Propagator {
    pub fn new(model: &Model) -> Self {
        let mut extract = model.row_values.extractor();
        let mut readers = vec![Vec::new(); model.variables.len()];
        let rows = model.rows.iter().zip(&model.row_values.outputs).enumerate().map(|(j, (row, &output))| {
            let mut tape = extract(&[output]);
            let variables = tape.compact_inputs();
            variables.iter().for_each(|&i| readers[i].push(j));
            Row { tape, variables, allowed: row.allowed }
        });
        Self {
            rows: rows.collect(),
            readers,
            is_whole: model.variables.iter().map(|variable| variable.integer).collect(),
        }
    }

    /// Whether some row reads this variable alone.
    pub fn has_own_row(&self, i: usize) -> bool {
        self.readers[i].iter().any(|&j| self.rows[j].variables.len() == 1)
    }

    /// Whether row `j` is met all over the box.
    pub fn always_holds(&self, j: usize, sides: &[Interval]) -> bool {
        let Row { tape, variables, allowed } = &self.rows[j];
        let value = tape.value(&variables.iter().map(|&i| sides[i]).collect::<Vec<_>>());
        value.decoration > Decoration::Partial && allowed.lo <= value.lo && value.hi <= allowed.hi
    }

    /// Narrows the box after the sides of `changed` were. Returns false if no point of it is feasible, and adds the nodes
    /// that it visits to `work`.
    pub fn narrow(&self, sides: &mut [Interval], changed: impl IntoIterator<Item = usize>, work: &mut u64) -> bool {
        let mut queue = VecDeque::new();
        let mut is_queued = vec![false; self.rows.len()];
        let wake = |queue: &mut VecDeque<usize>, is_queued: &mut [bool], i: usize| {
            queue.extend(self.readers[i].iter().filter(|&&j| !std::mem::replace(&mut is_queued[j], true)));
        };
        changed.into_iter().for_each(|i| wake(&mut queue, &mut is_queued, i));
        let mut own = Vec::new();
        let mut values = Vec::new();
        for _ in 0..VISITS_PER_ROW * self.rows.len() {
            let Some(j) = queue.pop_front() else { break };
            let Row { tape, variables, allowed } = &self.rows[j];
            own.clear();
            own.extend(variables.iter().map(|&i| sides[i]));
            tape.run(&own, &mut values);
            *work += tape.size() as u64;
            if !hc4_revise(tape, &mut values, &[*allowed], &mut own) {
                return false;
            }
            for (&i, side) in variables.iter().zip(&own) {
                let (lo, hi) = if self.is_whole[i] { (side.lo.ceil(), side.hi.floor()) } else { (side.lo, side.hi) };
                if !(lo <= hi) {
                    return false;
                }
                let before = std::mem::replace(&mut sides[i], Interval::new(lo + 0.0, hi + 0.0));
                let has_gained_an_end =
                    lo.is_finite() != before.lo.is_finite() || hi.is_finite() != before.hi.is_finite();
                if has_gained_an_end || hi - lo < WIDTH_LEFT * before.width() {
                    wake(&mut queue, &mut is_queued, i);
                }
            }
            is_queued[j] = false;
        }
        true
    }
}
