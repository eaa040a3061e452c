//! Tables one under another.

use super::column::Cells;
use super::ledger::Doubt;
use super::{Column, Table, check_lengths, in_file};
use crate::error::Error;

impl Table {
    /// One under another, with a column `file` that counts them from 1. A column that one lacks is missing there.
    pub(super) fn stacked(tables: &[Self]) -> Result<Self, Error> {
        let mut all = Self::new();
        let mut doubts = Vec::new();
        for (table, k) in tables.iter().zip(1..) {
            table.columns.iter().try_for_each(|column| check_lengths(&table.columns[0], column))?;
            all.warnings.extend(table.warnings.iter().map(|warning| format!("in file {k}, {warning}")));
            let above: usize = all.stacked_rows.iter().sum();
            let in_table = table.columns.iter().take(1).flat_map(|column| column.doubts.iter());
            doubts.extend(in_table.map(|doubt| Doubt { row: above + doubt.row, error: in_file(k, &doubt.error) }));
            all.stacked_rows.push(table.rows());
        }
        let doubts: std::sync::Arc<[Doubt]> = doubts.into();
        let gaps = |table: &Self| Column::new("", Cells::Numbers(vec![f64::NAN; table.rows()].into()));
        let gaps: Vec<Column> = tables.iter().map(gaps).collect();
        let find = |table: &Self, name: &str| table.columns.iter().find(|column| column.name == name).cloned();
        for first in tables.iter().flat_map(|table| &table.columns).filter(|column| !column.name.is_empty()) {
            if find(&all, &first.name).is_some() {
                continue;
            }
            let part = |(table, gaps): (&Self, &Column)| find(table, &first.name).unwrap_or_else(|| gaps.clone());
            let parts: Vec<Column> = tables.iter().zip(&gaps).map(part).collect();
            let name_doubt = parts.iter().find_map(|part| part.name_doubt.clone());
            let mut column = Column::new(&first.header, Cells::Stacked(parts));
            column.name.clone_from(&first.name);
            column.unit.clone_from(&first.unit);
            column.name_doubt = name_doubt;
            column.doubts = doubts.clone();
            // A name that one table has twice stays ambiguous.
            let is_twice = |table: &Self| table.columns.iter().filter(|other| other.name == first.name).count() > 1;
            all.columns.extend(std::iter::repeat_n(column, if tables.iter().any(is_twice) { 2 } else { 1 }));
        }
        if find(&all, "file").is_some() {
            return Ok(all);
        }
        let counts: Vec<f64> =
            tables.iter().zip(1..).flat_map(|(table, k)| std::iter::repeat_n(f64::from(k), table.rows())).collect();
        all.column("file", &counts)
    }

    /// Refuses a stacked file of which no row is used, as when it calls a column by another name.
    pub(crate) fn check_files(&self, is_used: &[bool]) -> Result<(), Error> {
        let mut rest = is_used;
        for (&rows, k) in self.stacked_rows.iter().zip(1..) {
            if !rest.split_off(..rows).is_some_and(|part| part.is_empty() || part.contains(&true)) {
                return Err(Error::new(format!("no row of file {k} has a value in every column that is used"))
                    .with_help("give its columns the same names as in the other files, or leave it out"));
            }
        }
        Ok(())
    }
}
