//! Gathers the cells of a workbook's sheets as grids. Only filled rows take room, however far apart they lie.

use super::grid::{Grid, Separator, Start, too_large};
use crate::error::Error;
use crate::limits;
use std::ops::Range;

/// A row and a column, counted from 0.
type Place = (u32, u32);

pub fn clock(seconds: f64) -> String {
    let millis = (seconds * 1e3).round() as u64;
    format!("{}:{:02}:{:06.3}", millis / 3_600_000, millis / 60_000 % 60, (millis % 60_000) as f64 / 1e3)
}

/// With an exponent, a point cannot be taken for a separator of thousands.
pub fn number(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e15 { value.to_string() } else { format!("{value:e}") }
}

pub fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::new(format!("the file is an archive or a workbook, and cannot be read as a workbook: {why}"))
        .with_help("save it as .xlsx without a password, or as CSV")
}

/// The filled cells of one sheet after another.
#[derive(Default)]
pub struct Cells<'a> {
    wanted_sheet: Option<&'a str>,
    wanted_rows: Range<u64>,
    /// The names of all sheets so far, wanted or not.
    names: Vec<String>,
    is_wanted: bool,
    /// Each with its part of `text`.
    filled: Vec<(Place, Range<u32>)>,
    text: String,
    /// Each cell that is merged with those below it, and the last row of them.
    merged: Vec<(Place, u32)>,
    sheets: Vec<(String, Grid)>,
    /// Taken by all sheets so far.
    count: usize,
    bytes: usize,
}

impl<'a> Cells<'a> {
    /// `rows` are the first and the last to keep, counted from 1.
    pub fn new(wanted_sheet: Option<&'a str>, rows: (u64, u64)) -> Self {
        Self { wanted_sheet, wanted_rows: rows.0.saturating_sub(1)..rows.1, ..Self::default() }
    }

    /// Begins a sheet, and says whether it is wanted.
    pub fn begin(&mut self, name: &str) -> bool {
        self.names.push(name.into());
        self.is_wanted = self.wanted_sheet.is_none_or(|wanted| name.trim().eq_ignore_ascii_case(wanted.trim()));
        self.is_wanted
    }

    fn take_room(&mut self, cells: usize, bytes_each: usize) -> Result<(), Error> {
        self.count = self.count.saturating_add(cells);
        self.bytes = self.bytes.saturating_add(cells.saturating_mul(bytes_each));
        if self.count > limits::TABLE_CELLS || self.bytes > limits::TABLE_BYTES { Err(too_large()) } else { Ok(()) }
    }

    /// Fills a rectangle of cells with one text.
    pub fn add(&mut self, rows: Range<u32>, columns: Range<u32>, text: &str) -> Result<(), Error> {
        let text = text.trim().replace(['\t', '\r', '\n'], " ");
        let rows = self.wanted_rows.start.max(rows.start.into())..self.wanted_rows.end.min(rows.end.into());
        if text.is_empty() || !self.is_wanted || rows.is_empty() || columns.is_empty() {
            return Ok(());
        }
        self.take_room(((rows.end - rows.start) as usize).saturating_mul(columns.len()), text.len())?;
        let places = rows.flat_map(|row| columns.clone().map(move |column| (row as u32, column)));
        let part = self.text.len() as u32..(self.text.len() + text.len()) as u32;
        self.text.push_str(&text);
        self.filled.extend(places.map(|place| (place, part.clone())));
        Ok(())
    }

    pub fn merge(&mut self, top: Place, last_row: u32) {
        if self.is_wanted && last_row > top.0 {
            self.merged.push((top, last_row));
        }
    }

    /// Whether a filled cell has an empty one right below it in a filled row, as a merged cell has.
    pub fn has_hole(&mut self) -> bool {
        self.filled.sort_by_key(|(place, _)| *place);
        let rows: Vec<_> = self.filled.chunk_by(|a, b| a.0.0 == b.0.0).collect();
        let lacks =
            |row: &[(Place, Range<u32>)], column: u32| row.binary_search_by_key(&column, |cell| cell.0.1).is_err();
        rows.windows(2).any(|pair| pair[0].iter().any(|((_, column), _)| lacks(pair[1], *column)))
    }

    /// A merged cell holds for each of its rows that has other cells.
    fn fill_merged(&mut self) -> Result<(), Error> {
        self.filled.sort_by_key(|(place, _)| *place);
        let known = self.filled.len();
        for (top, last_row) in std::mem::take(&mut self.merged) {
            let Ok(mut at) = self.filled[..known].binary_search_by_key(&top, |cell| cell.0) else { continue };
            let part = self.filled[at].1.clone();
            loop {
                let above = self.filled[at].0.0;
                at = self.filled[..known].partition_point(|cell| cell.0.0 <= above);
                let Some(&((row, _), _)) = self.filled[..known].get(at).filter(|cell| cell.0.0 <= last_row) else {
                    break;
                };
                self.take_room(1, part.len())?;
                self.filled.push(((row, top.1), part.clone()));
            }
        }
        self.filled.sort_by_key(|(place, _)| *place);
        Ok(())
    }

    /// Ends the present sheet. Its columns count from the first that is used.
    pub fn end(&mut self) -> Result<(), Error> {
        if !self.is_wanted {
            return Ok(());
        }
        self.fill_merged()?;
        let cells = std::mem::take(&mut self.filled);
        let text = std::mem::take(&mut self.text);
        let left = cells.iter().map(|((_, column), _)| *column).min().unwrap_or(0);
        let mut grid = Grid::new(Separator::Places, "row");
        for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
            let length = (row[row.len() - 1].0.1 - left) as usize + 1;
            self.take_room(length.saturating_sub(row.len()), 0)?;
            let mut line = vec![""; length];
            for ((_, column), part) in row {
                line[(column - left) as usize] = &text[part.start as usize..part.end as usize];
            }
            // A cell needs no quotes in a sheet, so only a mark that stands apart makes a comment.
            let is_comment = Start::of(line[0]) == Start::Comment && (line[0].len() > 1 || row.len() == 1);
            let number = row[0].0.0.saturating_add(1).min(u32::MAX - 1);
            grid.push((number, number), if is_comment { Start::Comment } else { Start::Plain }, &line)?;
        }
        self.sheets.push((self.names.last().cloned().unwrap_or_default(), grid));
        Ok(())
    }

    /// The name and the cells of each sheet that is wanted.
    pub fn finish(self) -> Result<Vec<(String, Grid)>, Error> {
        match self.wanted_sheet {
            Some(name) if self.sheets.is_empty() => Err(Error::new(format!("the workbook has no sheet `{name}`"))
                .with_help(format!("its sheets are {}", self.names.join(", ")))),
            _ => Ok(self.sheets),
        }
    }
}
