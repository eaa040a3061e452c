//! Columns of numbers, read from tables as people save them.

mod layout;
mod number;

use crate::error::Error;
use crate::limits;
use layout::Layout;
use number::{Fault, Numbers};
use std::sync::Arc;

type Series = Arc<[f64]>;

#[derive(Clone)]
pub(crate) struct Column {
    /// What a formula calls it, or nothing.
    pub name: String,
    header: String,
    /// NaN where a value is missing. An unreadable column is refused only if it is used.
    pub values: Result<Series, Fault>,
}

/// Named columns of numbers, for a fit or for a formula's sums.
#[derive(Clone, Default)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    rows: usize,
    warnings: Vec<String>,
}

/// `Time (s)` is called `Time`, and `wave length` is called `wave_length`.
fn name_of(header: &str) -> String {
    let stem = header.split(['(', '[', '/', ',']).next().unwrap_or_default();
    let words: Vec<&str> =
        stem.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    Some(words.join("_")).filter(|name| !name.starts_with(|c: char| c.is_numeric())).unwrap_or_default()
}

impl Table {
    /// Reads text whose cells are separated by commas, semicolons, tabs or spaces, under a header.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if text.len() > limits::TABLE_BYTES {
            return Err(Error::new(format!("the table is longer than {} MiB", limits::TABLE_BYTES >> 20)));
        }
        let text = text.trim_start_matches('\u{feff}');
        let Layout { delimiter, header, first_line, mut warnings } = Layout::of(text)?;
        if let Some(garbled) = header.iter().find(|cell| cell.contains(char::REPLACEMENT_CHARACTER)) {
            warnings
                .push(format!("the header `{garbled}` has lost a character, since the table is not saved as UTF-8"));
        }
        let is_numbered =
            |line: &&str| line.strip_prefix('#').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if let count @ 1.. = text.lines().filter(is_numbered).count() {
            warnings
                .push(format!("{count} line(s) that start with # and a digit are taken for comments, and left out"));
        }
        let last_line = text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default().trim();
        let is_footer =
            |row: &[&str]| header.len() > 1 && row == [last_line] && last_line.starts_with(char::is_alphabetic);
        let (mut cells, mut rows) = (vec![Numbers::default(); header.len()], 0);
        layout::each_row(text, delimiter, |line, row| {
            let width = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            if line < first_line {
                return Ok(true);
            } else if layout::is_summary(row) || is_footer(row) {
                warnings.extend(
                    (warnings.len() < 5)
                        .then(|| format!("line {line} looks like a summary or a footer, and is left out")),
                );
                return Ok(true);
            } else if width > header.len() || (delimiter == b' ' && width < header.len()) {
                let help = "quote cells that hold the separator, write a missing value as NA, and start a note with #";
                return Err(Error::new(format!(
                    "line {line} of the table has {width} cells, but the header has {}",
                    header.len()
                ))
                .with_help(help));
            }
            rows += 1;
            if rows * header.len() > limits::TABLE_CELLS {
                return Err(Error::new(format!("the table has more than {} cells", limits::TABLE_CELLS)));
            }
            cells.iter_mut().enumerate().for_each(|(k, numbers)| numbers.push(row.get(k).unwrap_or(&""), "line", line));
            Ok(true)
        })?;
        let style = number::style(&cells, delimiter);
        let columns = header.into_iter().zip(cells).map(|(header, numbers)| Column {
            name: name_of(&header),
            header,
            values: numbers.finish(style),
        });
        Ok(Self { columns: columns.collect(), rows, warnings })
    }

    /// A table without columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column as long as the others. NaN is a missing value.
    pub fn column(self, header: &str, values: &[f64]) -> Result<Self, Error> {
        let infinite = values.iter().position(|x| x.is_infinite()).map(|row| Fault::new("row", row as u64 + 1, "inf"));
        self.with(header, values.len(), infinite.map_or_else(|| Ok(values.into()), Err))
    }

    /// Adds a column of cells, which are read as in a file. It need hold numbers only if the formula uses it.
    pub fn text_column(self, header: &str, cells: &[impl AsRef<str>]) -> Result<Self, Error> {
        let mut numbers = Numbers::default();
        cells.iter().zip(1..).for_each(|(cell, row)| numbers.push(cell.as_ref().trim(), "row", row));
        self.with(header, cells.len(), numbers.finish(None))
    }

    fn with(mut self, header: &str, rows: usize, values: Result<Series, Fault>) -> Result<Self, Error> {
        if let Some(first) = self.columns.first().filter(|_| rows != self.rows) {
            let (first, expected) = (&first.header, self.rows);
            return Err(Error::new(format!("the column `{header}` has {rows} rows, but `{first}` has {expected}")));
        }
        self.columns.push(Column { name: name_of(header), header: header.into(), values });
        Ok(Self { rows, ..self })
    }

    /// Calls a column `name` in formulas. `column` is its header, or its position counted from 1.
    pub fn name(mut self, name: &str, column: &str) -> Result<Self, Error> {
        let at = self.find(column)?;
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
        let ones: Series = vec![1.0; self.rows].into();
        let values = |column: &Column| match &column.values {
            Ok(values) if values.iter().any(|x| x.is_nan()) => {
                values.iter().map(|&x| if x.is_nan() { 1.0 } else { x }).collect()
            }
            Ok(values) => values.clone(),
            Err(_) => ones.clone(),
        };
        self.columns.iter().map(|column| (column.name.clone(), values(column))).collect()
    }

    /// The columns at `used`, without the rows in which one of them is missing, and what the user should be told.
    pub(crate) fn complete(&self, used: &[usize]) -> Result<(Vec<Series>, Vec<String>), Error> {
        let checked = |&at: &usize| {
            let Column { name, header, values } = &self.columns[at];
            if !name.is_empty() && self.columns.iter().filter(|other| other.name == *name).count() > 1 {
                return Err(Error::new(format!("more than one column is called `{name}`"))
                    .with_help(format!("pick one by position, as in --column {name}={}", at + 1)));
            }
            values.clone().map_err(|fault| fault.error(at + 1, header))
        };
        let mut columns = used.iter().map(checked).collect::<Result<Vec<_>, _>>()?;
        let kept: Vec<usize> =
            (0..self.rows).filter(|&row| columns.iter().all(|values| !values[row].is_nan())).collect();
        let (mut warnings, dropped) = (self.warnings.clone(), self.rows - kept.len());
        if kept.is_empty() {
            return Err(Error::new("no row of the table has a value in every column that is used"));
        } else if dropped > 0 {
            warnings.push(format!("{dropped} of {} rows have a missing value, and are left out", self.rows));
            columns.iter_mut().for_each(|values| *values = kept.iter().map(|&row| values[row]).collect());
        }
        Ok((columns, warnings))
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<&str> = self.columns.iter().map(|column| &*column.name).collect();
        f.debug_struct("Table").field("columns", &names).field("rows", &self.rows).finish()
    }
}
