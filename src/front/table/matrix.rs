//! A table's numbers as one matrix.

use super::column::{Cells, Column};
use super::number::is_number;
use super::{Table, summary};
use crate::error::Error;
use crate::phrase::{OptionName, phrase};
use std::sync::Arc;

/// Fewer numbers count up by chance too often.
const FEWEST_COUNTED: usize = 3;

/// How far the total of rounded entries may be from their sum.
const ROUNDING: f64 = 1e-3;

/// A vector or a matrix.
#[derive(Clone)]
pub struct Matrix {
    pub lengths: Vec<usize>,
    /// A vector is one column.
    pub columns: Vec<Arc<[f64]>>,
}

impl Matrix {
    /// An entry by its place among all, row by row.
    pub fn entry(&self, place: usize) -> f64 {
        self.columns[place % self.columns.len()][place / self.columns.len()]
    }
}

/// Whether a first column labels the rows: it is text or dates, or alone has no header, or the headers are labels of its
/// kind, as in `plant,1,2,3`.
fn is_labels(first: &Column, others: &[Column]) -> Result<bool, Error> {
    if !matches!(first.cells(), Cells::Text { .. }) || others.is_empty() {
        return Ok(false);
    }
    let has_header = others.iter().any(|column| !column.header.is_empty());
    let is_corner = first.header.is_empty() || others.iter().all(|column| is_number(&column.header));
    if first.has_words || first.epoch().is_some() || has_header && is_corner {
        return Ok(true);
    }
    let numbers = first.numbers()?;
    let counts = (numbers.len() >= FEWEST_COUNTED || *numbers == [1.0, 2.0])
        && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    if has_header && counts {
        return Err(Error::new(format!("its first column, `{}`, could be numbers or the rows' labels", first.header))
            .with_help(phrase![
                "empty that header for labels, or leave the header's line out with ",
                OptionName::Lines.alone(),
                " for numbers"
            ]));
    }
    Ok(false)
}

impl Table {
    /// Without a first column of labels, or a last one of totals.
    pub(crate) fn matrix(&self) -> Result<Matrix, Error> {
        let table = self.chosen_by(None)?;
        let (first, others) = table.columns.split_first().ok_or_else(|| Error::new("it has no numbers"))?;
        first.check_rows(|_| true)?;
        Column::read_together(&table.columns);
        let mut kept = if is_labels(first, others)? { others } else { &table.columns[..] };
        // A separator at the end of each line adds a column with nothing in it.
        while let [before @ .., last] = kept
            && !before.is_empty()
            && last.header.is_empty()
            && last.numbers()?.iter().all(|x| x.is_nan())
        {
            kept = before;
        }
        let numbers = |column: &Column| super::check_lengths(first, column).and_then(|()| column.numbers());
        let mut columns = kept.iter().map(numbers).collect::<Result<Vec<_>, _>>()?;
        if let [.., _, last] = kept
            && summary::is_total(&last.header)
        {
            let totals = columns.pop().unwrap_or_default();
            let adds_up = |(row, total): (usize, &f64)| {
                let entries = columns.iter().map(|column| column[row]);
                (entries.clone().sum::<f64>() - total).abs() <= ROUNDING * entries.map(f64::abs).sum::<f64>()
            };
            if !totals.iter().enumerate().all(adds_up) {
                return Err(Error::new(format!("its last column is headed `{}`, but does not add up", last.header))
                    .with_help("delete the column, or give it another header to keep it"));
            }
        }
        let rows = first.rows;
        let width = columns.len();
        let first_gap = |(k, column): (usize, &Arc<[f64]>)| Some((column.iter().position(|x| x.is_nan())?, k));
        if let Some((row, k)) = columns.iter().enumerate().filter_map(first_gap).min() {
            return Err(Error::new(format!("the number in row {} and column {} is missing", row + 1, k + 1)));
        }
        Ok(Matrix { lengths: if width == 1 { vec![rows] } else { vec![rows, width] }, columns })
    }
}
