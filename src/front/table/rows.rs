//! Gathers the rows under a table's header, and tells of each line that may have been lost, merged or shifted.

use super::layout::{self, Layout, width};
use super::number::{Numbers, is_number};
use super::summary::{self, Label};
use super::words::is_missing;
use crate::error::Error;
use crate::limits;

/// Past this many, lines are not worth naming one by one.
const MOST_WARNINGS: usize = 8;
/// Of the gaps between rows, no more are examined.
const MOST_GAPS: usize = 1000;
/// A longer run of labels such as `Min` and `SD` is data.
const MOST_SUMMARIES: usize = 12;

/// Empty lines or comments between two rows.
struct Gap {
    /// The row after it, counted from 0.
    row: usize,
    lines: std::ops::Range<u64>,
}

pub struct Rows<'a> {
    layout: &'a Layout,
    pub columns: Vec<Numbers>,
    pub count: usize,
    pub warnings: Vec<String>,
    /// Rows whose labels could be those of summaries. They are data if data follows them.
    held: Vec<(u64, Vec<String>)>,
    follows_summary: bool,
    last_row: u64,
    /// The line after the last that was not empty or a comment, and the rows since the last gap.
    next_line: u64,
    unbroken: usize,
    gaps: Vec<Gap>,
    /// The first line with fewer cells than the header, and how many there are.
    short: Option<(u64, usize)>,
}

fn too_many_cells() -> Error {
    Error::new(format!("the table has more than {} cells", limits::TABLE_CELLS))
}

/// Counting lines takes a small part of the time that reading them would.
pub fn check_size(text: &str) -> Result<(), Error> {
    let ends = text.bytes().filter(|&byte| byte == b'\n' || byte == b'\r').count();
    if text.len() < limits::TABLE_CELLS {
        return Ok(());
    }
    let Ok(layout) = Layout::of(text) else { return Ok(()) };
    let most = limits::TABLE_CELLS / layout.header.len().max(1);
    let could_be_row = |line: &&str| line.bytes().any(|byte| byte.is_ascii_digit()) && !layout::is_comment(line);
    let mut rows = layout::lines(text).skip(layout.first_line as usize - 1).filter(could_be_row);
    if ends >= most && rows.nth(most).is_some() { Err(too_many_cells()) } else { Ok(()) }
}

impl<'a> Rows<'a> {
    pub fn read(text: &str, layout: &'a Layout) -> Result<Self, Error> {
        let mut rows = Self {
            layout,
            columns: vec![Numbers::default(); layout.header.len()],
            count: 0,
            warnings: Vec::new(),
            held: Vec::new(),
            follows_summary: false,
            last_row: 0,
            next_line: 0,
            unbroken: 0,
            gaps: Vec::new(),
            short: None,
        };
        let last_line = text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default().trim();
        let has_footer = layout.header.len() > 1 && last_line.starts_with(char::is_alphabetic);
        layout::each_row(text, layout.delimiter, |line, cells| {
            let end = rows.note_quotes(line, cells);
            if line >= layout.first_line {
                rows.take(line, cells, has_footer && cells == [last_line])?;
            }
            rows.next_line = end + 1;
            Ok(true)
        })?;
        rows.settle_summaries()?;
        rows.note_short_rows();
        let notes = rows.note_comments(text);
        rows.note_blocks(&notes);
        Ok(rows)
    }

    fn warn(&mut self, warning: String) {
        if self.warnings.len() < MOST_WARNINGS {
            self.warnings.push(warning);
        }
    }

    /// Two stray quotes make one cell of the rows between them. Returns the row's last line.
    fn note_quotes(&mut self, line: u64, cells: &[&str]) -> u64 {
        let mut end = line;
        for cell in cells.iter().filter(|cell| cell.contains('\n')) {
            end += cell.matches('\n').count() as u64;
            if cell.split(['\n', char::from(self.layout.delimiter)]).any(|piece| is_number(piece.trim())) {
                self.warn(format!(
                    "a quote joins lines {line} to {end} into one row; if they are rows of their own, remove it"
                ));
            }
        }
        end
    }

    fn take(&mut self, line: u64, cells: &[&str], is_footer: bool) -> Result<(), Error> {
        let label = if is_footer { Label::Summary } else { summary::label(cells) };
        let follows_summary = std::mem::take(&mut self.follows_summary);
        if label == Label::Summary || (follows_summary && label != Label::Data) {
            self.follows_summary = self.count > 0;
            self.leave_out(line);
            return Ok(());
        }
        if label == Label::Either && self.count > 0 && self.held.len() < MOST_SUMMARIES {
            self.held.push((line, cells.iter().map(|&cell| cell.into()).collect()));
            return Ok(());
        }
        self.release()?;
        if self.count > 0 && line > self.next_line {
            // A table with an empty line after each row has no blocks.
            if self.unbroken > 1 && self.gaps.len() < MOST_GAPS {
                self.gaps.push(Gap { row: self.count, lines: self.next_line..line });
            }
            self.unbroken = 0;
        }
        self.push(line, cells)
    }

    fn leave_out(&mut self, line: u64) {
        self.warn(format!("line {line} looks like a summary or a footer, and is left out"));
    }

    fn release(&mut self) -> Result<(), Error> {
        std::mem::take(&mut self.held).iter().try_for_each(|(line, cells)| self.push(*line, cells))
    }

    fn push(&mut self, line: u64, cells: &[impl AsRef<str>]) -> Result<(), Error> {
        let (found, expected) = (width(cells), self.columns.len());
        if found > expected || (self.layout.delimiter == b' ' && found < expected) {
            let help = "quote cells that hold the separator, write a missing value as NA, and start a note with #";
            let message = format!("line {line} of the table has {found} cells, but the header has {expected}");
            return Err(Error::new(message).with_help(help));
        }
        if cells.len() < expected && (cells.len() < width(&self.layout.header) || width(&self.layout.header) == 0) {
            self.short.get_or_insert((line, 0)).1 += 1;
        }
        (self.count, self.unbroken, self.last_row) = (self.count + 1, self.unbroken + 1, line);
        if self.count * expected > limits::TABLE_CELLS {
            return Err(too_many_cells());
        }
        for (k, column) in self.columns.iter_mut().enumerate() {
            column.push(cells.get(k).map_or("", AsRef::as_ref), "line", line);
        }
        Ok(())
    }

    /// At the table's end, several doubtful labels are summaries. One alone may be a name, such as `Max`.
    fn settle_summaries(&mut self) -> Result<(), Error> {
        if self.held.len() > 1 {
            std::mem::take(&mut self.held).into_iter().for_each(|(line, _)| self.leave_out(line));
        }
        let has_doubtful_label = !self.held.is_empty();
        self.release()?;
        if has_doubtful_label || summary::ends_in_one(&self.columns) {
            let line = self.last_row;
            self.warn(format!("line {line} is read as data, but may be a summary; if it is, start it with #"));
        }
        Ok(())
    }

    fn note_short_rows(&mut self) {
        if let Some((line, count)) = self.short {
            self.warnings.push(format!(
                "{count} row(s), from line {line} on, have too few cells; the last are taken to be the missing ones"
            ));
        }
    }

    /// A label such as `#A1` or `%RH` makes a comment of its row. Returns the lines of the other comments.
    fn note_comments(&mut self, text: &str) -> Vec<u64> {
        let numeric = self.columns.iter().filter(|column| column.numbers().is_some()).count();
        let is_like_a_row = |comment: &str| {
            let cells = comment.trim_start_matches(['#', '%', '/', ' ']).split(char::from(self.layout.delimiter));
            let cells = cells.map(|cell| cell.trim().trim_matches('"'));
            let cells = cells.filter(|cell| self.layout.delimiter != b' ' || !cell.is_empty());
            cells.clone().any(is_number) && cells.filter(|cell| is_number(cell) || is_missing(cell)).count() >= numeric
        };
        let first = if width(&self.layout.header) == 0 { 1 } else { self.layout.first_line };
        let comments: Vec<(u64, &str)> =
            (1..).zip(layout::lines(text)).filter(|&(line, text)| line >= first && layout::is_comment(text)).collect();
        let (rows, notes): (Vec<_>, Vec<_>) = comments.into_iter().partition(|(_, comment)| is_like_a_row(comment));
        if let Some((line, _)) = rows.first() {
            self.warnings.push(format!(
                "{} line(s), from line {line} on, look like rows but are taken for comments, and left out; \
                 to keep one, put its first cell in quotes",
                rows.len()
            ));
        }
        notes.into_iter().map(|(line, _)| line).collect()
    }

    /// A gap parts two blocks, unless the first column of numbers runs on across it and it holds at most one note.
    fn note_blocks(&mut self, notes: &[u64]) {
        let Some(along) = self.columns.iter().find_map(Numbers::numbers) else { return };
        let notes_before = |line: u64| notes.partition_point(|&note| note < line);
        let parts_blocks = |gap: &&Gap| {
            let near = &along[gap.row.saturating_sub(3)..=gap.row];
            let runs_on = near.is_sorted() || near.iter().rev().is_sorted();
            !runs_on || notes_before(gap.lines.end) - notes_before(gap.lines.start) > 1
        };
        if let Some(gap) = self.gaps.iter().find(parts_blocks) {
            self.warnings.push(format!(
                "another block of numbers seems to start at line {}, and all blocks are read as one table",
                gap.lines.end
            ));
        }
    }
}
