//! Some of a table's rows, as a table.

use super::column::Cells;
use super::ledger::Doubt;
use super::{Column, Table};

/// Those of some ascending rows that lie in each of several parts of these lengths, counted from the part's first.
fn by_parts(rows: &[usize], lengths: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut first = 0;
    let part = |length: usize| {
        let [from, to] = [first, first + length].map(|end| rows.partition_point(|&row| row < end));
        let inside = rows[from..to].iter().map(|row| row - first).collect();
        first += length;
        inside
    };
    lengths.map(part).collect()
}

impl Column {
    fn with_rows(&self, rows: &[usize]) -> Self {
        let cells = match self.cells() {
            Cells::Numbers(numbers) => Cells::Numbers(rows.iter().map(|&row| numbers[row]).collect()),
            Cells::Text { grid, lines, column, style } => {
                let lines = rows.iter().map(|&row| lines[row]).collect();
                Cells::Text { grid: grid.clone(), lines, column: *column, style: *style }
            }
            Cells::Stacked(parts) => {
                let inside = by_parts(rows, parts.iter().map(Self::rows));
                Cells::Stacked(parts.iter().zip(inside).map(|(part, rows)| part.with_rows(&rows)).collect())
            }
        };
        let kept = |doubt: &Doubt| Some(Doubt { row: rows.binary_search(&doubt.row).ok()?, ..doubt.clone() });
        let mut column = self.with_cells(cells);
        column.doubts = self.doubts.iter().filter_map(kept).collect();
        // Dates go on counting from the same origin.
        column.shared_epoch = self.epoch().cloned();
        column
    }
}

impl Table {
    /// With just these ascending rows in each column that has `length` of them.
    pub(crate) fn with_rows(&self, rows: &[usize], length: usize) -> Self {
        let cut = |column: &Column| if column.rows() == length { column.with_rows(rows) } else { column.clone() };
        let stacked_rows = by_parts(rows, self.stacked_rows.iter().copied()).iter().map(Vec::len).collect();
        Self { columns: self.columns.iter().map(cut).collect(), stacked_rows, ..self.clone() }
    }
}
