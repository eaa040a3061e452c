//! Reads a file as all the tables that it could be meant as.

use super::choice::Origin;
use super::column::Cells;
use super::grid::{Grid, Line};
use super::header::{self, Header};
use super::layout::{self, Section};
use super::ledger::Doubt;
use super::rows::{self, Rows};
use super::shape::Content;
use super::style::Style;
use super::{Column, Table, split};
use crate::error::Error;
use crate::limits;
use crate::phrase::{OptionName, phrase};
use std::sync::Arc;

pub(super) const ALL_LINES: (u64, u64) = (1, u64::MAX);
/// The columns of all readings of a file together.
const MOST_COLUMNS: usize = 100 * limits::TABLE_COLUMNS;

/// Whether a line's numbers go up in equal steps, as years and wavelengths in a header do.
fn counts_up(line: Line, section: &Section, style: Style) -> bool {
    let numbers: Vec<f64> = section.shape.numeric().filter_map(|k| style.value(line.cell(k))).collect();
    let [first, second, ..] = numbers[..] else { return false };
    let is_telling = numbers.len() > 2 || second == first + 1.0 && first > 1000.0;
    is_telling && second > first && numbers.windows(2).all(|pair| pair[1] - pair[0] == second - first)
}

/// With labels down the side and no header, a first line such as `plant,1,2,3` may be one.
fn check_first_row(grid: &Grid, section: &Section, style: Style) -> Result<(), Error> {
    let counts = |k: usize| counts_up(grid.line(section.body.start + k), section, style);
    let has_labels = section.shape.content(0) == Content::Words;
    if section.headers.is_empty() && has_labels && section.body.len() > 1 && counts(0) && !counts(1) {
        return Err(Error::new(format!("{} could be a header or a row", grid.line(section.body.start).place()))
            .with_help("empty its first cell for a header, or put a header above it"));
    }
    Ok(())
}

/// A header of numbers like those below it, as in `ctrl,1,2.13`, may be the first row.
fn header_doubt(grid: &Grid, section: &Section, header: &Header, style: Style) -> Option<Error> {
    let line = grid.line(header.at);
    let columns = section.shape.numeric().filter(|&k| k > 0);
    let numbers = columns.clone().map(|k| style.value(line.cell(k))).collect::<Option<Vec<f64>>>()?;
    let is_in_range = |(k, number): (usize, &f64)| {
        let below = section.body.clone().filter_map(|at| style.value(grid.line(at).cell(k)));
        let (least, most) = below.fold((f64::INFINITY, f64::NEG_INFINITY), |(a, b), x| (a.min(x), b.max(x)));
        (2.0 * least - most..=2.0 * most - least).contains(number)
    };
    let numbers_columns =
        [0.0, 1.0].iter().any(|&from| numbers.iter().zip(0..).all(|(&x, k)| x == from + f64::from(k)));
    (!numbers_columns && !counts_up(line, section, style) && columns.zip(&numbers).all(is_in_range)).then(|| {
        Error::new(format!("{} could be a header or a row", line.place())).with_help(phrase![
            "put a header above a row; or pick a column by its header, or leave a header out with ",
            OptionName::Lines.alone()
        ])
    })
}

/// The text outside a table's rows and header, which holds none of its values.
fn notes_around(grid: &Grid, section: &Section, header: Option<&Header>) -> Vec<String> {
    let is_text = |at: &usize| !grid.line(*at).is_comment() && header.is_none_or(|header| header.at != *at);
    let above = (0..section.body.start).rfind(is_text).map(|at| {
        format!("up to {}, what is not the header is taken for titles, units or other tables", grid.line(at).place())
    });
    let below = (section.body.end..grid.len()).find(is_text).map(|at| {
        format!("{} and any after it are a footer or another table, and are left out", grid.line(at).place())
    });
    above.into_iter().chain(below).collect()
}

/// A section as a table under each line that may be its header.
fn readings(grid: &Arc<Grid>, section: &Section, origin: &Origin, is_one_table: bool) -> Vec<Table> {
    let shape = &section.shape;
    let mut width = section.headers.first().map_or(shape.length, |header| header.names.len());
    if grid.line(section.body.start).has_places() {
        width = width.max(shape.columns.len());
    }
    let style = Style::of(grid, section.body.clone());
    let read =
        check_first_row(grid, section, style).and_then(|()| rows::read(grid, section, width, style, is_one_table));
    let refusal = read.as_ref().err().cloned();
    let unread = |_| Rows {
        lines: section.body.clone().map(|at| at as u32).collect(),
        doubts: Vec::new(),
        warnings: Vec::new(),
    };
    let rows = read.unwrap_or_else(unread);
    let lines: Arc<[u32]> = rows.lines.into();
    let doubts: Arc<[Doubt]> = rows.doubts.into();
    let under = |header: Option<&Header>| {
        let below = header.map(|header| header.at + 1).filter(|&at| at < section.body.start);
        let units = below.map_or(Vec::new(), |at| header::names(grid, at, shape));
        let column = |k: usize| {
            let text = header.and_then(|header| header.names.get(k)).map_or("", String::as_str);
            let mut column =
                Column::new(text, Cells::Text { grid: grid.clone(), lines: lines.clone(), column: k, style });
            let unit = units.get(k).filter(|_| units.len() >= shape.columns.len());
            column.unit = unit.map_or("", |unit| unit.trim_matches(['(', ')', '[', ']', '-', '='])).into();
            column.name_doubt = header.and_then(|header| header.doubt.clone()).or(column.name_doubt);
            column.doubts = doubts.clone();
            column.has_words = shape.content(k) == Content::Words;
            column
        };
        Table {
            columns: (0..width).map(column).collect(),
            warnings: [rows.warnings.clone(), notes_around(grid, section, header)].concat(),
            refusal: refusal.clone(),
            header_doubt: header.and_then(|header| header_doubt(grid, section, header, style)),
            origin: origin.clone(),
            ..Table::new()
        }
    };
    if section.headers.is_empty() { vec![under(None)] } else { section.headers.iter().map(Some).map(under).collect() }
}

/// Every table in a grid. A closed range of `lines` says that blocks under one header belong together.
fn tables(grid: Grid, sheet: Option<&str>, lines: (u64, u64)) -> Result<Table, Error> {
    let grid = Arc::new(grid);
    let is_one_table = lines.1 != ALL_LINES.1;
    let mut all = Vec::new();
    let mut columns = 0;
    for section in layout::sections(&grid) {
        let first = section.headers.iter().map(|header| header.at).fold(section.body.start, usize::min);
        let lines = (grid.line(first).number(), grid.line(section.body.end - 1).number());
        let origin = Origin { sheet: sheet.map(String::from), lines, is_transposed: false };
        let mut found = readings(&grid, &section, &origin, is_one_table);
        if let Some(series) = section.series(&grid) {
            let turned = Arc::new(grid.transposed(&series)?);
            let origin = Origin { is_transposed: true, ..origin };
            if let Some(section) = layout::sections(&turned).first() {
                found.extend(readings(&turned, section, &origin, is_one_table));
            }
        }
        columns += found.iter().map(|table| table.columns.len()).sum::<usize>();
        if columns > MOST_COLUMNS {
            return Err(Error::new("the file holds too many tables")
                .with_help(phrase!["pick one with ", OptionName::Lines.alone()]));
        }
        all.extend(found);
    }
    all.into_iter().reduce(Table::or).ok_or_else(|| {
        Error::new("the table has no rows of numbers")
            .with_help("it needs a header, and cells separated by commas, semicolons, tabs or spaces")
    })
}

impl Table {
    /// Reads text whose cells are separated by commas, semicolons, tabs or spaces, under a header.
    ///
    /// If it holds several tables, a problem reads the one that has its columns.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_lines(text, ALL_LINES)
    }

    fn parse_lines(text: &str, lines: (u64, u64)) -> Result<Self, Error> {
        if text.len() > limits::TABLE_BYTES {
            return Err(Error::new(format!("the table is longer than {} MiB", limits::TABLE_BYTES >> 20)));
        }
        tables(split::grid(text.trim_start_matches('\u{feff}'), lines)?, None, lines)
    }

    /// Reads a file's bytes: text in UTF-8 or UTF-16, or a workbook (`.xlsx`, `.xls`, `.ods`).
    ///
    /// Unless a `sheet` is named, a problem reads the one that has its columns. `lines` are the first and the last line
    /// or row to read, counted from 1.
    #[cfg(feature = "files")]
    pub fn read(bytes: &[u8], sheet: Option<&str>, lines: Option<(u64, u64)>) -> Result<Self, Error> {
        let lines = lines.unwrap_or(ALL_LINES);
        if !super::workbook::is_one(bytes) {
            let text = encoding_rs::UTF_8.decode(bytes).0;
            return match sheet {
                Some(_) => Err(Error::new("a sheet is named, but the file is text and not a workbook")),
                None if text.contains('\0') => Self::parse_lines(&text, lines)
                    .map_err(|_| Error::new("the file is neither text nor a workbook").with_help("export it as CSV")),
                None => Self::parse_lines(&text, lines),
            };
        }
        let mut all = Vec::new();
        let mut failure = None;
        for (name, grid) in super::workbook::sheets(bytes, sheet, lines)? {
            match tables(grid, Some(&name), lines) {
                Ok(table) => all.push(table),
                Err(why) => failure = failure.or(Some(why)),
            }
        }
        all.into_iter()
            .reduce(Self::or)
            .ok_or_else(|| failure.unwrap_or_else(|| Error::new("the workbook has no sheet")))
    }
}
