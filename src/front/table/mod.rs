//! Columns of numbers, read from tables as people save them.
//!
//! A file becomes a `grid` of cells (`split`, `workbook`). `layout` divides its lines among tables, and `rows` gives each
//! line of a table a role or refuses it. A problem's names pick one table (`choice`), and a `column` is read as numbers,
//! times or labels when it is used.

mod breaks;
mod choice;
mod column;
mod files;
mod grid;
mod header;
mod labels;
mod layout;
mod ledger;
mod matrix;
mod number;
#[cfg(feature = "files")]
mod ods;
mod rows;
mod selection;
mod shape;
#[cfg(feature = "files")]
mod sheet;
mod split;
mod stack;
mod stops;
mod style;
mod summary;
mod time;
#[cfg(feature = "files")]
mod workbook;

pub(crate) use column::Column;
pub(crate) use labels::key as label_key;
pub use matrix::Matrix;

use crate::error::Error;
use crate::phrase::{OptionName, Phrase, phrase};
use choice::{Origin, Words};
use column::Cells;
use grid::{Grid, Separator, Start};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Begins the name of a column that holds the imaginary parts of the one before it. No formula can spell it.
const IMAGINARY: &str = "im(";

type Series = Arc<[f64]>;
/// Each different label, and for each row the place of its label among them, or NaN.
type Groups = (Vec<String>, Series);

/// Named columns of numbers, for a fit or for a formula's sums.
#[derive(Clone, Default)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    pub(crate) warnings: Vec<String>,
    /// Why it cannot be read, which matters only if it is the table that is meant.
    refusal: Option<Error>,
    /// Why its header may be a row. Calling a column by that header settles it.
    header_doubt: Option<Error>,
    origin: Origin,
    /// The other ways to read the same file.
    others: Vec<Table>,
    /// The rows of each file, if it was stacked from several.
    stacked_rows: Vec<usize>,
}

/// For text in which decoding has replaced a character.
fn not_utf8(what: &str) -> Error {
    Error::new(format!("{what} has lost a character, since the table is not in UTF-8")).with_help("save it as UTF-8")
}

fn pick_by_position(name: &str, at: usize) -> Phrase {
    phrase!["pick one by position, as in ", OptionName::Column.naming(name, at + 1)]
}

fn in_file(number: usize, error: &Error) -> Error {
    error.clone().prefixed(&format!("in file {number}, "))
}

fn check_lengths(first: &Column, other: &Column) -> Result<(), Error> {
    if first.rows == other.rows {
        return Ok(());
    }
    let header = &other.header;
    let rows = other.rows;
    Err(Error::new(format!("the column `{header}` has {rows} rows, but `{}` has {}", first.header, first.rows)))
}

impl Table {
    /// A table without columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column as long as the others. NaN is a missing value.
    pub fn column(self, header: &str, values: &[f64]) -> Result<Self, Error> {
        self.with(Column::new(header, Cells::Numbers(values.into())))
    }

    /// Adds a column of complex numbers, for a fit.
    pub fn complex_column(self, header: &str, real: &[f64], imaginary: &[f64]) -> Result<Self, Error> {
        let mut part = Column::new("", Cells::Numbers(imaginary.into()));
        part.name = format!("{IMAGINARY}{header})");
        self.column(header, real)?.with(part)
    }

    /// The place of the column that has the imaginary parts of the one at `at`, if that is complex.
    pub(crate) fn imaginary_part(&self, at: usize) -> Option<usize> {
        let next = self.columns.get(at + 1)?;
        next.name.starts_with(IMAGINARY).then_some(at + 1)
    }

    /// Adds a column of cells, which are read as in a file. It need hold numbers only if the formula uses it.
    pub fn text_column(self, header: &str, cells: &[impl AsRef<str>]) -> Result<Self, Error> {
        let mut grid = Grid::new(Separator::Places, "row");
        let mut lines = Vec::with_capacity(cells.len());
        for (cell, row) in cells.iter().zip(1..) {
            let cell = cell.as_ref().trim();
            lines.push(if cell.is_empty() { rows::EMPTY } else { grid.len() as u32 });
            grid.push((row, row), Start::Plain, &[cell])?;
        }
        let cells = Cells::Text { grid: grid.into(), lines: lines.into(), column: 0, style: style::Style::UNKNOWN };
        self.with(Column::new(header, cells))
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
    pub fn join(self, other: Self) -> Self {
        if self.columns.is_empty() {
            return other;
        }
        let [mut joined, other] = [self, other].map(|table| match table.chosen_by(None) {
            Ok(chosen) => chosen,
            Err(why) => Self { refusal: Some(why), others: Vec::new(), ..table },
        });
        let next = joined.columns.iter().map(|column| column.source + 1).max().unwrap_or(0);
        for mut column in other.columns {
            column.source += next;
            joined.columns.push(column);
        }
        joined.warnings.extend(other.warnings.iter().map(|warning| format!("in table {}, {warning}", next + 1)));
        joined.refusal = joined.refusal.or(other.refusal);
        joined
    }

    /// Calls a column `name` in formulas. `column` is its header, or its position counted from 1.
    pub fn name(mut self, name: &str, column: &str) -> Result<Self, Error> {
        let others = std::mem::take(&mut self.others).into_iter().flat_map(|other| other.name(name, column));
        match self.named(name, column) {
            Ok(named) => Ok(others.fold(named, Self::or)),
            Err(why) => others.reduce(Self::or).ok_or(why),
        }
    }

    fn named(mut self, name: &str, column: &str) -> Result<Self, Error> {
        let at = self.find(column)?;
        let Column { header, name: old_name, source, .. } = &self.columns[at];
        let is_namesake =
            |other: &Column| other.source != *source && (other.header == *header || other.name == *old_name);
        if [header, old_name].iter().any(|key| *key == column.trim()) && self.columns.iter().any(is_namesake) {
            return Err(Error::new(format!("more than one table has a column `{column}`"))
                .with_help(pick_by_position(name, at)));
        }
        self.columns.iter_mut().filter(|other| other.name == name).for_each(|other| other.name.clear());
        let is_by_position = column.trim().parse::<usize>().is_ok();
        let named = &mut self.columns[at];
        self.header_doubt.take_if(|_| named.header == column.trim() && named.header != (at + 1).to_string());
        named.name = name.into();
        // A header that is too short leaves it open which column it names.
        named.name_doubt.take_if(|_| is_by_position || named.header.starts_with(['-', '−', '–']));
        Ok(self)
    }

    pub(crate) fn find(&self, column: &str) -> Result<usize, Error> {
        let by =
            |key: fn(&Column) -> &String| self.columns.iter().position(|candidate| key(candidate) == column.trim());
        let by_position = || column.trim().parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < self.columns.len());
        by(|column| &column.header)
            .or(by(|column| &column.name))
            .or_else(by_position)
            .ok_or_else(|| Error::new(format!("the table has no column `{column}`")).with_help(self.listing()))
    }

    /// `None` if the column has no label.
    pub(crate) fn groups(&self, column: usize) -> Option<Groups> {
        self.columns.get(column)?.labels().map(|labels| (labels.names.clone(), labels.rows.clone()))
    }

    /// Refuses a column whose groups are not clear, and adds what the user should be told of them.
    pub(crate) fn check_groups(&self, column: usize, warnings: &mut Vec<String>) -> Result<(), Error> {
        let Some(labels) = self.columns[column].labels() else { return Ok(()) };
        warnings.extend(labels.warning.clone().filter(|warning| !warnings.contains(warning)));
        labels.refusal.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn rows(&self) -> usize {
        self.columns.first().map_or(0, |first| first.rows)
    }

    pub(crate) fn has_dotted_header(&self) -> bool {
        self.columns.iter().any(|column| column.header.contains('.'))
    }

    pub(crate) fn listing(&self) -> Phrase {
        let names: Vec<&str> =
            self.columns.iter().map(|column| &*column.name).filter(|name| !name.is_empty()).take(12).collect();
        let known = if names.is_empty() {
            "the table has no header".into()
        } else {
            format!("its columns are {}", names.join(", "))
        };
        let by_header = OptionName::Column.naming("x", "\"Its header\"");
        phrase![known, "; to name one, use ", by_header, " or ", OptionName::Column.naming("x", 1)]
    }

    /// The places of the columns whose names are words of a text.
    pub(crate) fn named_in(&self, text: &str) -> Vec<usize> {
        let words = Words::of(text);
        (0..self.columns.len()).filter(|&at| words.name(&self.columns[at])).collect()
    }

    /// Every column, with stand-ins for what is missing and for the columns that are not `wanted`: enough to learn which
    /// of them a text reads.
    pub(crate) fn provisional(&self, wanted: &[usize]) -> Vec<(String, Series)> {
        Column::read_together(wanted.iter().map(|&at| &self.columns[at]));
        let mut ones = BTreeMap::<usize, Series>::new();
        let mut values = |at: usize, column: &Column| match wanted.contains(&at).then(|| column.numbers()) {
            Some(Ok(values)) => filled(&values),
            _ => ones.entry(column.rows).or_insert_with(|| vec![1.0; column.rows].into()).clone(),
        };
        self.columns.iter().enumerate().map(|(at, column)| (column.name.clone(), values(at, column))).collect()
    }

    /// A column's numbers, if it can be read beside the one at `first`. It adds what the user should be told.
    pub(crate) fn numbers(&self, at: usize, first: usize, warnings: &mut Vec<String>) -> Result<Series, Error> {
        self.check_beside(at, first)?;
        let column = &self.columns[at];
        let count =
            column.epoch().map(|epoch| format!("the column `{}` counts in {}", column.header, epoch.description()));
        warnings.extend(count.filter(|count| !warnings.contains(count)));
        column.numbers()
    }

    pub(crate) fn check_beside(&self, at: usize, first: usize) -> Result<(), Error> {
        let name = &self.columns[at].name;
        if !name.is_empty() && self.columns.iter().filter(|other| other.name == *name).count() > 1 {
            return Err(
                Error::new(format!("more than one column is called `{name}`")).with_help(pick_by_position(name, at))
            );
        }
        self.columns[at].name_doubt.clone().map_or(Ok(()), Err)?;
        check_lengths(&self.columns[first], &self.columns[at])
    }
}

/// With the first value that is there, or else 1, in place of each that is missing.
pub(crate) fn filled(values: &Series) -> Series {
    if !values.iter().any(|x| x.is_nan()) {
        return values.clone();
    }
    let stand_in = values.iter().copied().find(|x| !x.is_nan()).unwrap_or(1.0);
    values.iter().map(|&x| if x.is_nan() { stand_in } else { x }).collect()
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<&str> = self.columns.iter().map(|column| &*column.name).collect();
        let rows = self.columns.iter().map(|column| column.rows).max().unwrap_or(0);
        f.debug_struct("Table").field("columns", &names).field("rows", &rows).finish()
    }
}
