//! Columns of numbers, read from tables as people save them.

mod blocks;
mod column;
mod files;
mod layout;
mod matrix;
mod number;
mod rows;
mod stack;
mod summary;
mod words;
#[cfg(feature = "files")]
mod workbook;

pub(crate) use column::Column;
pub use matrix::Matrix;

use crate::error::Error;
use column::name_of;
use number::{Fault, Numbers};
use std::collections::BTreeMap;
use std::sync::Arc;
use words::{Groups, Labels};

type Series = Arc<[f64]>;

/// Named columns of numbers, for a fit or for a formula's sums.
#[derive(Clone, Default)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    pub(crate) warnings: Vec<String>,
    /// The other tables of the same file.
    others: Vec<Table>,
}

fn check_lengths(first: &Column, other: &Column) -> Result<(), Error> {
    if first.rows == other.rows {
        return Ok(());
    }
    let (header, rows) = (&other.header, other.rows);
    Err(Error::new(format!("the column `{header}` has {rows} rows, but `{}` has {}", first.header, first.rows)))
}

impl Table {
    /// A table without columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column as long as the others. NaN is a missing value.
    pub fn column(self, header: &str, values: &[f64]) -> Result<Self, Error> {
        let infinite = values.iter().position(|x| x.is_infinite()).map(|row| Fault::new("row", row as u64 + 1, "inf"));
        self.with(Column::new(header, values.len(), infinite.map_or_else(|| Ok(values.into()), Err)))
    }

    /// Adds a column of cells, which are read as in a file. It need hold numbers only if the formula uses it.
    pub fn text_column(self, header: &str, cells: &[impl AsRef<str>]) -> Result<Self, Error> {
        let mut numbers = Numbers::default();
        cells.iter().zip(1..).for_each(|(cell, row)| numbers.push(cell.as_ref().trim(), "row", row));
        self.with(Column::read(header, cells.len(), numbers, None, b','))
    }

    fn with(mut self, column: Column) -> Result<Self, Error> {
        if let Some(first) = self.columns.first() {
            check_lengths(first, &column)?;
        }
        self.columns.push(column);
        Ok(self)
    }

    /// Adds another table's columns, which may have another length. A name that both have is refused if it is used.
    #[must_use]
    pub fn join(mut self, other: Self) -> Self {
        if self.columns.is_empty() {
            return other;
        }
        self.others.clear();
        let next = self.columns.iter().map(|column| column.source + 1).max().unwrap_or(0);
        self.columns.extend(other.columns.into_iter().map(|column| Column { source: next + column.source, ..column }));
        let place = format!("in table {}, ", next + 1);
        self.warnings.extend(other.warnings.iter().map(|warning| format!("{place}{warning}")));
        self
    }

    /// Calls a column `name` in formulas. `column` is its header, or its position counted from 1.
    pub fn name(mut self, name: &str, column: &str) -> Result<Self, Error> {
        let others = std::mem::take(&mut self.others).into_iter().flat_map(|other| other.name(name, column));
        match self.named(name, column) {
            Ok(own) => Ok(others.fold(own, Self::or)),
            Err(why) => others.reduce(Self::or).ok_or(why),
        }
    }

    fn named(mut self, name: &str, column: &str) -> Result<Self, Error> {
        let at = self.find(column)?;
        let Column { header, name: own, source, .. } = &self.columns[at];
        let is_namesake = |other: &Column| other.source != *source && (other.header == *header || other.name == *own);
        if [header, own].iter().any(|key| *key == column.trim()) && self.columns.iter().any(is_namesake) {
            return Err(Error::new(format!("more than one table has a column `{column}`"))
                .with_help(format!("pick one by position, as in --column {name}={}", at + 1)));
        }
        self.columns.iter_mut().filter(|other| other.name == name).for_each(|other| other.name.clear());
        self.columns[at].name = name.into();
        Ok(self)
    }

    pub(crate) fn find(&self, column: &str) -> Result<usize, Error> {
        let by = |key: fn(&Column) -> &String| self.columns.iter().position(|own| key(own) == column.trim());
        let by_position = || column.trim().parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < self.columns.len());
        (by(|own| &own.header).or(by(|own| &own.name)).or_else(by_position))
            .ok_or_else(|| Error::new(format!("the table has no column `{column}`")).with_help(self.listing()))
    }

    /// `None` if the column has no label, or too many.
    pub(crate) fn groups(&self, column: usize) -> Option<Groups> {
        Some(Labels::of(self.columns.get(column)?.texts()?)?.finish()).filter(|(labels, _)| !labels.is_empty())
    }

    pub(crate) fn rows(&self) -> usize {
        self.columns.first().map_or(0, |first| first.rows)
    }

    pub(crate) fn has_dotted_header(&self) -> bool {
        self.columns.iter().any(|column| column.header.contains('.'))
    }

    pub(crate) fn listing(&self) -> String {
        let names: Vec<&str> =
            self.columns.iter().map(|column| &*column.name).filter(|name| !name.is_empty()).take(12).collect();
        let known = if names.is_empty() {
            "the table has no header".into()
        } else {
            format!("its columns are {}", names.join(", "))
        };
        format!("{known}; to name one, use --column x=\"Its header\" or --column x=1")
    }

    /// Every column, with 1 in place of what is not a number: enough to learn which of them a formula reads.
    pub(crate) fn provisional(&self) -> Vec<(String, Series)> {
        let mut ones = Ones::default();
        let mut values = |column: &Column| match &column.values {
            Ok(values) if values.iter().any(|x| x.is_nan()) => {
                values.iter().map(|&x| if x.is_nan() { 1.0 } else { x }).collect()
            }
            Ok(values) => values.clone(),
            Err(_) => ones.of_length(column.rows),
        };
        self.columns.iter().map(|column| (column.name.clone(), values(column))).collect()
    }

    /// Like [`Self::whole_rows`], for every column, with 1 in those that are not used. Columns of one length may be read
    /// side by side, whatever table they came from, so they lose their rows together.
    pub(crate) fn without_gaps(&self, used: &[usize]) -> Result<(Vec<Series>, Vec<String>), Error> {
        let mut by_length: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        used.iter().for_each(|&at| by_length.entry(self.columns[at].rows).or_default().push(at));
        let (mut kept, mut lengths, mut warnings) = (BTreeMap::new(), BTreeMap::new(), self.warnings.clone());
        for (rows, places) in by_length {
            let columns = self.whole_rows(&places, &mut warnings)?;
            lengths.insert(rows, columns[0].len());
            kept.extend(places.into_iter().zip(columns));
        }
        let mut ones = Ones::default();
        let columns = self.columns.iter().enumerate().map(|(at, Column { rows, .. })| {
            kept.remove(&at).unwrap_or_else(|| ones.of_length(*lengths.get(rows).unwrap_or(rows)))
        });
        Ok((columns.collect(), warnings))
    }

    /// A column's numbers, if it can be read beside the one at `first`. It adds what the user should be told.
    pub(crate) fn numbers(&self, at: usize, first: usize, warnings: &mut Vec<String>) -> Result<Series, Error> {
        self.check_beside(at, first)?;
        let Column { header, values, doubt, .. } = &self.columns[at];
        warnings.extend(doubt.clone().filter(|doubt| !warnings.contains(doubt)));
        values.clone().map_err(|fault| fault.error(at + 1, header))
    }

    pub(crate) fn check_beside(&self, at: usize, first: usize) -> Result<(), Error> {
        let name = &self.columns[at].name;
        if !name.is_empty() && self.columns.iter().filter(|other| other.name == *name).count() > 1 {
            return Err(Error::new(format!("more than one column is called `{name}`"))
                .with_help(format!("pick one by position, as in --column {name}={}", at + 1)));
        }
        check_lengths(&self.columns[first], &self.columns[at])
    }

    /// The columns at `used`, without the rows in which one of them is missing.
    fn whole_rows(&self, used: &[usize], warnings: &mut Vec<String>) -> Result<Vec<Series>, Error> {
        let mut columns = used.iter().map(|&at| self.numbers(at, used[0], warnings)).collect::<Result<Vec<_>, _>>()?;
        let rows = columns.first().map_or(0, |values| values.len());
        let kept: Vec<usize> = (0..rows).filter(|&row| columns.iter().all(|values| !values[row].is_nan())).collect();
        if kept.is_empty() {
            return Err(Error::new("no row of the table has a value in every column that is used"));
        } else if kept.len() < rows {
            warnings.push(format!("{} of {rows} rows have a missing value, and are left out", rows - kept.len()));
            columns.iter_mut().for_each(|values| *values = kept.iter().map(|&row| values[row]).collect());
        }
        Ok(columns)
    }
}

/// Stand-ins for columns, one of each length.
#[derive(Default)]
struct Ones(BTreeMap<usize, Series>);

impl Ones {
    fn of_length(&mut self, rows: usize) -> Series {
        self.0.entry(rows).or_insert_with(|| vec![1.0; rows].into()).clone()
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<&str> = self.columns.iter().map(|column| &*column.name).collect();
        let rows = self.columns.iter().map(|column| column.rows).max().unwrap_or(0);
        f.debug_struct("Table").field("columns", &names).field("rows", &rows).finish()
    }
}
