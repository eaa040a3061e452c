//! One column of a table. Its cells are read as numbers, times or labels only when they are asked for.

use super::grid::Grid;
use super::labels::{Labels, key};
use super::ledger::Doubt;
use super::number::{Fault, Reading, read_on};
use super::rows::EMPTY;
use super::style::Style;
use super::time::{self, Epoch};
use super::{Series, in_file};
use crate::error::Error;
use crate::phrase::{OptionName, phrase};
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use unicode_normalization::UnicodeNormalization;

const UNIT_MARKS: [char; 7] = ['(', '[', '/', ',', '（', '［', '【'];
/// Columns are read together so many rows at a time, while their text is in the cache.
const ROWS_AT_A_TIME: usize = 64;

/// A header without its unit.
fn stem(header: &str) -> &str {
    header.split(UNIT_MARKS).next().unwrap_or_default()
}

/// `Time (s)` is called `Time`, and `wave length` is called `wave_length`.
fn name_of(header: &str) -> String {
    let stem: String = stem(header).nfc().collect();
    let words: Vec<&str> =
        stem.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    Some(words.join("_")).filter(|name| !name.starts_with(|c: char| c.is_numeric())).unwrap_or_default()
}

/// A header such as `-Zi` does not say whether `Zi` in a formula is the column or its negative.
fn signed_name(header: &str, name: &str) -> Option<Error> {
    if !header.starts_with(['-', '−', '–']) {
        return None;
    }
    let call_it = |name: &str| OptionName::Column.naming(name, format!("\"{header}\""));
    let negated = phrase![call_it(&format!("minus_{name}")), format!(" and use `-minus_{name}`")];
    let help = phrase!["write ", negated, ", or ", call_it(name), " for its numbers as they are"];
    Some(Error::new(format!("the column `{header}` holds the negative of `{name}`")).with_help(help))
}

pub(super) enum Cells {
    Numbers(Series),
    Text {
        grid: Arc<Grid>,
        lines: Arc<[u32]>,
        column: usize,
        style: Style,
    },
    /// Columns one under another.
    Stacked(Vec<Column>),
}

/// A column's numbers, with NaN where one is missing. Times are in seconds, and have an epoch.
#[derive(Clone)]
pub(super) struct Values {
    pub numbers: Series,
    pub epoch: Option<Epoch>,
}

/// Shared between the copies of a column, so that it is read once.
struct Content {
    cells: Cells,
    values: OnceLock<Result<Values, Error>>,
    labels: OnceLock<Option<Labels>>,
}

#[derive(Clone)]
pub(crate) struct Column {
    /// What a formula calls it, or nothing.
    pub name: String,
    pub(super) header: String,
    /// From a row of units.
    pub(super) unit: String,
    /// Why its header may not mean it. A name that the user gives settles that.
    pub(super) name_doubt: Option<Error>,
    /// The doubtful rows of its table.
    pub(super) doubts: Arc<[Doubt]>,
    /// One that it shares with other columns.
    pub(super) shared_epoch: Option<Epoch>,
    /// Whether most of its cells are words.
    pub(super) has_words: bool,
    pub(super) rows: usize,
    /// Which of the tables that were joined it came from.
    pub(super) source: usize,
    content: Arc<Content>,
}

impl Column {
    pub(super) fn new(header: &str, cells: Cells) -> Self {
        let name = name_of(header);
        Self {
            name_doubt: signed_name(header, &name),
            name,
            header: header.into(),
            unit: String::new(),
            doubts: Arc::default(),
            shared_epoch: None,
            has_words: false,
            rows: match &cells {
                Cells::Numbers(numbers) => numbers.len(),
                Cells::Text { lines, .. } => lines.len(),
                Cells::Stacked(parts) => parts.iter().map(|part| part.rows).sum(),
            },
            source: 0,
            content: Arc::new(Content { cells, values: OnceLock::new(), labels: OnceLock::new() }),
        }
    }

    /// The same column with other cells.
    pub(super) fn with_cells(&self, cells: Cells) -> Self {
        let Self { rows, content, .. } = Self::new("", cells);
        Self { rows, content, ..self.clone() }
    }

    pub(super) fn stem(&self) -> &str {
        stem(&self.header)
    }

    pub(super) fn cells(&self) -> &Cells {
        &self.content.cells
    }

    fn texts(&self) -> Box<dyn Iterator<Item = Cow<'_, str>> + '_> {
        let number = |x: &f64| if x.is_nan() { Cow::from("") } else { (x + 0.0).to_string().into() };
        match self.cells() {
            Cells::Numbers(numbers) => Box::new(numbers.iter().map(number)),
            Cells::Text { grid, lines, column, .. } => Box::new(text_cells(grid, lines, *column).map(Cow::from)),
            Cells::Stacked(parts) => Box::new(parts.iter().flat_map(Self::texts)),
        }
    }

    /// Such as "line 7".
    pub(crate) fn place(&self, row: usize) -> String {
        match self.cells() {
            Cells::Text { grid, lines, .. } if lines[row] != EMPTY => grid.line(lines[row] as usize).place(),
            _ => format!("row {}", row + 1),
        }
    }

    fn refusal(&self, fault: &Fault) -> Error {
        let cell: String = self.texts().nth(fault.row).unwrap_or_default().chars().take(40).collect();
        let column = match self.cells() {
            Cells::Text { grid, column, .. } if grid.line_word == "line" => {
                format!("column {} (`{}`)", column + 1, self.header)
            }
            _ => format!("`{}`", self.header),
        };
        let place = self.place(fault.row);
        Error::new(format!("{place}, {column} of the table: `{}` {}", cell.escape_debug(), fault.what))
            .with_help(fault.help)
    }

    /// Reads the values of several columns in one pass over their text, which is quicker than a pass for each.
    pub(super) fn read_together<'a>(columns: impl IntoIterator<Item = &'a Self>) {
        let unread = columns.into_iter().filter(|column| column.content.values.get().is_none());
        let mut readings: Vec<(&Self, Reading)> =
            unread.map(|column| (column, Ok(Vec::with_capacity(column.rows)))).collect();
        let longest = readings.iter().map(|(column, _)| column.rows).max().unwrap_or(0);
        for first in (0..longest).step_by(ROWS_AT_A_TIME) {
            for (column, reading) in &mut readings {
                if let Cells::Text { grid, lines, column, .. } = column.cells() {
                    let rows = first.min(lines.len())..lines.len().min(first + ROWS_AT_A_TIME);
                    read_on(reading, text_cells(grid, &lines[rows], *column), '.');
                }
            }
        }
        for (column, by_point) in readings {
            column.content.values.get_or_init(|| column.read(by_point));
        }
    }

    fn read(&self, by_point: Reading) -> Result<Values, Error> {
        let read = match self.cells() {
            Cells::Stacked(parts) => return stacked_values(parts),
            Cells::Numbers(numbers) => match numbers.iter().position(|x| x.is_infinite()) {
                Some(row) => {
                    Err(Fault { row, what: "is not a number like the rest", help: "correct it, or make it NaN" })
                }
                None => Ok(Values { numbers: numbers.clone(), epoch: None }),
            },
            Cells::Text { grid, lines, column, style } => {
                let cells = text_cells(grid, lines, *column);
                match time::read(cells.clone(), self.stated_unit()) {
                    Some(times) => times.map(|(seconds, epoch)| Values { numbers: seconds.into(), epoch: Some(epoch) }),
                    None => {
                        style.numbers(cells, by_point).map(|numbers| Values { numbers: numbers.into(), epoch: None })
                    }
                }
            }
        };
        read.map_err(|fault| self.refusal(&fault))
    }

    pub(super) fn values(&self) -> Result<&Values, Error> {
        Self::read_together([self]);
        self.content.values.wait().as_ref().map_err(Error::clone)
    }

    /// How its cells are counted, if they are dates or times.
    pub(super) fn epoch(&self) -> Option<&Epoch> {
        let alone = self.values().ok()?.epoch.as_ref()?;
        Some(self.shared_epoch.as_ref().filter(|shared| shared.kind == alone.kind).unwrap_or(alone))
    }

    /// NaN where a value is missing.
    pub(super) fn numbers(&self) -> Result<Series, Error> {
        let numbers = &self.values()?.numbers;
        Ok(self.epoch().map_or_else(|| numbers.clone(), |epoch| numbers.iter().map(|&x| epoch.count(x)).collect()))
    }

    /// `None` if it has no label.
    pub(super) fn labels(&self) -> Option<&Labels> {
        let read = || {
            let values = self.values().ok().filter(|values| values.epoch.is_none());
            Labels::read(&self.header, self.texts(), values.map(|values| &*values.numbers))
        };
        self.content.labels.get_or_init(read).as_ref()
    }

    /// Refuses the first doubtful row that is used.
    pub(crate) fn check_rows(&self, is_used: impl Fn(usize) -> bool) -> Result<(), Error> {
        self.doubts.iter().find(|doubt| is_used(doubt.row)).map_or(Ok(()), |doubt| Err(doubt.error.clone()))
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// From its header or from a row of units.
    pub(super) fn stated_unit(&self) -> &str {
        let in_header =
            self.header.split_once(UNIT_MARKS).map(|(_, unit)| unit.trim_matches([')', ']', '）', '］', '】', ' ']));
        in_header.unwrap_or(&self.unit)
    }

    /// For an axis.
    pub(crate) fn title(&self) -> String {
        match (if self.header.is_empty() { &self.name } else { &self.header }, self.epoch()) {
            (header, Some(epoch)) => format!("{header} ({})", epoch.unit_name()),
            (header, None) if self.unit.is_empty() => header.clone(),
            (header, None) => format!("{header} ({})", self.unit),
        }
    }
}

#[inline]
fn text_cells<'a>(grid: &'a Grid, lines: &'a [u32], column: usize) -> impl Iterator<Item = &'a str> + Clone {
    lines.iter().map(move |&at| if at == EMPTY { "" } else { grid.line(at as usize).cell(column) })
}

/// The numbers of columns one under another, if they measure in the same way.
fn stacked_values(parts: &[Column]) -> Result<Values, Error> {
    let mut with_units = parts.iter().zip(1..).filter(|(part, _)| !part.stated_unit().is_empty());
    if let Some((first, k)) = with_units.next()
        && let Some((other, j)) = with_units.find(|(other, _)| key(other.stated_unit()) != key(first.stated_unit()))
    {
        let name = &first.name;
        let unit = first.stated_unit();
        let other_unit = other.stated_unit();
        return Err(Error::new(format!("`{name}` is in `{unit}` in file {k}, but in `{other_unit}` in file {j}"))
            .with_help("convert one file; or, if the units are the same, spell them alike"));
    }
    let read = parts.iter().zip(1..).map(|(part, k)| part.values().map_err(|why| in_file(k, &why)));
    let all = read.collect::<Result<Vec<&Values>, Error>>()?;
    let filled = all.iter().filter(|values| values.numbers.iter().any(|x| !x.is_nan()));
    let kinds: Vec<_> = filled.map(|values| values.epoch.as_ref().map(|epoch| epoch.kind)).collect();
    if kinds.windows(2).any(|pair| pair[0] != pair[1]) {
        let name = parts.iter().map(|part| &part.name).max().cloned().unwrap_or_default();
        return Err(Error::new(format!("the files do not hold the same kind of time or number in `{name}`"))
            .with_help("write it in one form in all of them"));
    }
    Ok(Values {
        numbers: all.iter().flat_map(|values| values.numbers.iter().copied()).collect(),
        epoch: all.iter().filter_map(|values| values.epoch.clone()).reduce(Epoch::shared),
    })
}
