//! A table's numbers as one matrix.

use super::Table;
use crate::error::Error;
use std::sync::Arc;

/// A vector or a matrix, row by row.
#[derive(Clone)]
pub struct Matrix {
    pub lengths: Vec<usize>,
    pub entries: Arc<[f64]>,
}

impl Table {
    /// Without a first column of labels: one of text, or one that alone has no header. If the labels and the headers are
    /// numbers, only the empty corner shows it.
    pub(crate) fn matrix(&self) -> Result<Matrix, Error> {
        let (first, others) = self.columns.split_first().ok_or_else(|| Error::new("it has no numbers"))?;
        let has_header = others.iter().any(|column| !column.header.is_empty());
        let has_empty_corner =
            !has_header && first.values.as_ref().is_ok_and(|cells| cells.first().is_some_and(|x| x.is_nan()));
        let has_labels = !others.is_empty()
            && (first.values.is_err() || has_empty_corner || (has_header && first.header.is_empty()));
        let (first_row, first_column) = (usize::from(has_labels && has_empty_corner), usize::from(has_labels));

        let mut columns = Vec::new();
        for (at, column) in self.columns.iter().enumerate().skip(first_column) {
            super::check_lengths(first, column)?;
            columns.push(
                &column.values.as_ref().map_err(|fault| fault.clone().error(at + 1, &column.header))?[first_row..],
            );
        }
        let (rows, width) = (columns[0].len(), columns.len());
        let entries: Arc<[f64]> = (0..rows * width).map(|k| columns[k % width][k / width]).collect();
        match entries.iter().position(|entry| entry.is_nan()) {
            Some(k) => {
                Err(Error::new(format!("the number in row {} and column {} is missing", k / width + 1, k % width + 1)))
            }
            None => Ok(Matrix { lengths: if width == 1 { vec![rows] } else { vec![rows, width] }, entries }),
        }
    }
}
