//! The sums of a term's outputs over all rows, in one pass.

use super::memo::Memo;
use super::rows::ByRows;
use crate::interval::Interval;
use crate::ir::Tape;
use crate::ir::column::Column;
use crate::ir::lanes::intervals::Pack;
use crate::ir::scalar::Totals;
use crate::linalg::sum;
use std::sync::Arc;

pub struct Sums {
    term: ByRows,
    values: Memo<f64>,
    ranges: Memo<Interval>,
}

impl Sums {
    pub fn shared(term: Tape, columns: &[Column], rows: usize) -> Arc<dyn Totals> {
        let term = ByRows::new(term, columns.to_vec(), rows);
        Arc::new(Self { term, values: Memo::default(), ranges: Memo::default() })
    }

    /// Each addition widens a sum by its last place, so the rows are added in runs, and then the runs.
    fn enclose(&self, arguments: &[Interval]) -> Vec<Interval> {
        let zero = Pack::splat(Interval::ZERO);
        let run_length = (self.term.rows / Pack::LANES).isqrt();
        let mut totals = vec![zero; self.term.tape.outputs.len()];
        let mut run = totals.clone();
        let mut added = 0usize;
        self.term.ranges(arguments, &mut |outputs| {
            Pack::add_each(&mut run, outputs);
            added += 1;
            if added.is_multiple_of(run_length) {
                Pack::add_each(&mut totals, &run);
                run.fill(zero);
            }
        });
        Pack::add_each(&mut totals, &run);
        totals.iter().map(|total| (0..Pack::LANES).map(|lane| total.get(lane)).sum()).collect()
    }
}

impl Totals for Sums {
    fn values(&self, arguments: &[f64]) -> Arc<[f64]> {
        self.values.at(arguments, || {
            let mut totals = vec![0.0; self.term.tape.outputs.len()];
            self.term.values(arguments, &mut |output, values| totals[output] += sum(values));
            totals
        })
    }

    fn ranges(&self, arguments: &[Interval]) -> Arc<[Interval]> {
        self.ranges.at(arguments, || self.enclose(arguments))
    }

    fn size(&self) -> usize {
        self.term.size()
    }
}
