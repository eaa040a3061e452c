//! Accounts for every line of a table: it is a row, or is shown not to be data, or is refused.

use super::grid::{Grid, Line, Separator, Start, is_value};
use super::layout::Section;
use super::ledger::{Doubt, Ledger, Role};
use super::shape::{Content, has_caption, is_word};
use super::style::Style;
use super::{breaks, summary};
use crate::error::Error;

/// Stands for an empty line in a table of one column, which is a missing value.
pub const EMPTY: u32 = u32::MAX;
/// Past this many, lines are not worth naming one by one.
const MOST_WARNINGS: usize = 8;
/// More empty lines than this set a last line apart from a column.
const LONGEST_GAP: u32 = 100;

pub struct Rows {
    /// Each row's line in the grid, or [`EMPTY`].
    pub lines: Vec<u32>,
    pub doubts: Vec<Doubt>,
    pub warnings: Vec<String>,
}

impl Ledger<'_> {
    fn is_ragged(&self, line: Line) -> bool {
        !line.has_places() && line.len() != self.section.shape.length
    }

    /// Whether a line that holds a value is a note all the same, such as `Points: 8` or `8 rows selected`.
    fn is_note(&self, k: usize, width: usize) -> bool {
        let line = self.line(k);
        let shape = &self.section.shape;
        let (column, first) = line.first();
        if column >= width {
            return line.has_places();
        }
        let is_misplaced_word = is_word(first) && shape.content(column) == Content::Values;
        if has_caption(line) && (is_misplaced_word || self.is_ragged(line)) {
            return true;
        }
        let is_prose =
            || line.cells().filter(|cell| is_word(cell)).count() > line.cells().filter(|cell| is_value(cell)).count();
        let is_incomplete = || self.is_ragged(line) || shape.fits(line) < 2 && shape.numeric().count() > 2;
        let is_unlike = is_misplaced_word && is_incomplete()
            || self.grid.separator == Separator::Spaces
                && self.is_ragged(line)
                && shape.misfits(line) > 0
                && is_prose();
        let follows_row = k > 0 && line.empty_above() == 0 && self.roles[k - 1] == Role::Row;
        let precedes_row = || {
            let next = (k + 1 < self.section.body.len()).then(|| self.line(k + 1));
            next.is_some_and(|next| next.has_value() && shape.misfits(next) == 0)
        };
        is_unlike && !(follows_row && precedes_row())
    }

    fn role(&self, k: usize, width: usize) -> Role {
        let line = self.line(k);
        let shape = &self.section.shape;
        let is_repeat = || self.section.head.clone().rev().take(20).any(|at| self.grid.line(at).repeats(line));
        let begins_as_a_row = || line.has_value() && !is_word(line.first().1) && line.first().0 < width;
        if line.is_comment() {
            Role::Comment
        } else if !self.is_ragged(line) && (line.is_plain() || begins_as_a_row()) {
            Role::Row
        } else if is_repeat() {
            Role::Repeat
        } else if line.has_value() {
            if self.is_note(k, width) { Role::Note } else { Role::Row }
        } else {
            // A word in each column of values stands in the place of a row, and is refused if one of them is used.
            let is_failed_row = shape.misfits(line) == shape.numeric().count() && !self.is_ragged(line);
            let is_next_title =
                k + 1 < self.section.body.len() && !self.line(k + 1).has_value() && line.empty_above() > 0;
            if shape.is_row_of_gaps(line) || is_failed_row && !is_next_title { Role::Row } else { Role::Note }
        }
    }

    fn leave_out_filler(&mut self) {
        let is_filler = |line: Line| {
            let first = line.first().1;
            line.filled().count() == 1 && first.contains(':') && first.bytes().all(|byte| b"0:.".contains(&byte))
        };
        if self.section.shape.columns.len() > 1 {
            let count = (0..self.roles.len()).rev().take_while(|&k| is_filler(self.line(k))).count();
            self.roles.iter_mut().rev().take(count).for_each(|role| *role = Role::Filler);
        }
    }

    /// Refuses a line that is left out, from the header to the first empty line after the rows, if it could be a row.
    fn check_left_out(&self) -> Result<(), Error> {
        let Section { headers, head, body, shape, .. } = self.section;
        let from = headers.first().map_or(head.start.max(body.start.saturating_sub(1)), |header| header.at + 1);
        let is_footer = |&at: &usize| self.grid.line(at).empty_above() == 0 && !self.grid.line(at).has_value();
        let footer = (body.end..self.grid.len()).take_while(is_footer);
        let within = body.clone().filter(|at| matches!(self.roles[at - body.start], Role::Note | Role::Comment));
        for line in (from..body.start).chain(within).chain(footer).map(|at| self.grid.line(at)) {
            let place = line.place();
            let first = line.first().1;
            if line.start() == Start::Mark && !self.is_ragged(line) && shape.misfits(line) == 0 && shape.fits(line) > 0
            {
                return Err(Error::new(format!("{place} could be a comment, or a row labelled `{first}`"))
                    .with_help("put a space after the mark for a comment, or the label in quotes for a row"));
            } else if !line.is_comment() && shape.is_damaged_row(line) {
                return Err(Error::new(format!(
                    "{place} of the table holds numbers, but is not written like the rows"
                ))
                .with_help("write it like them, or start it with `# ` to leave it out"));
            }
        }
        Ok(())
    }

    /// With too many cells or too few, a row does not say which column each belongs to.
    fn check_lengths(&mut self, width: usize) -> Result<(), Error> {
        let shape = &self.section.shape;
        let needed = shape.numeric().last().map_or(0, |last| last + 1);
        let rows: Vec<usize> = self.rows().collect();
        // Columns of unequal length may simply stop, one after another.
        let stopped = rows.iter().rev().take_while(|&&k| self.line(k).len() < needed).count();
        let tail = &rows[rows.len() - stopped..];
        let do_stop = stopped > 1 && tail.is_sorted_by_key(|&k| std::cmp::Reverse(self.line(k).len()));
        for &k in &rows[..rows.len() - if do_stop && self.grid.separator != Separator::Spaces { stopped } else { 0 }] {
            let line = self.line(k);
            let error = || {
                Error::new(format!(
                    "{} of the table has {} cells, but the header has {width}",
                    line.place(),
                    line.len()
                ))
                .with_help(
                    "quote cells that hold the separator, write a missing value as NA, and start a note with `# `",
                )
            };
            let has_remark = || needed == width && line.cells().skip(width).all(|cell| !is_value(cell));
            let is_short = line.len() < needed;
            if line.len() > width && line.width() > width && !has_remark()
                || is_short && self.grid.separator == Separator::Spaces
            {
                return Err(error());
            } else if is_short && line.len() > 1 {
                self.doubt(k, error())?;
            }
        }
        Ok(())
    }

    /// Below an empty line or a note, last lines that are unlike the rows may be results or remarks.
    fn doubt_footer(&mut self) -> Result<(), Error> {
        let shape = &self.section.shape;
        let is_unlike = |line: Line| {
            shape.misfits(line) > 0 || shape.fits(line) < shape.numeric().count() || line.empty_above() > LONGEST_GAP
        };
        let tail: Vec<usize> = self.rows().rev().take(MOST_WARNINGS).take_while(|&k| is_unlike(self.line(k))).collect();
        let is_apart = |&k: &usize| k > 0 && (self.line(k).empty_above() > 0 || self.roles[k - 1] == Role::Note);
        for &k in &tail[..tail.iter().rposition(is_apart).map_or(0, |first| first + 1)] {
            let error = Error::new(format!(
                "{} stands apart from the rows, and could be one or a remark",
                self.line(k).place()
            ))
            .with_help("move it up to the rows to keep it, or start it with `# ` to leave it out");
            self.doubt(k, error)?;
        }
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let warning = |(k, role): (usize, &Role)| {
            let what = match role {
                Role::Note => "is a note",
                Role::Summary => "sums up other rows",
                _ => return None,
            };
            Some(format!("{} {what}, and is left out", self.line(k).place()))
        };
        self.roles.iter().enumerate().filter_map(warning).take(MOST_WARNINGS).collect()
    }

    fn finish(mut self, width: usize) -> Rows {
        let body = &self.section.body;
        // A table with an empty line after each row has no gaps.
        let has_gaps = width == 1 && self.rows().skip(1).any(|k| self.line(k).empty_above() == 0);
        let mut lines = Vec::with_capacity(body.len());
        self.doubts.sort_by_cached_key(|(k, _)| *k);
        let mut pending = std::mem::take(&mut self.doubts).into_iter().peekable();
        let mut doubts = Vec::new();
        for k in self.rows() {
            if has_gaps && k > 0 {
                lines.extend(std::iter::repeat_n(EMPTY, self.line(k).empty_above().min(LONGEST_GAP) as usize));
            }
            while let Some((_, error)) = pending.next_if(|(line, _)| *line <= k) {
                doubts.push(Doubt { row: lines.len(), error });
            }
            lines.push((body.start + k) as u32);
        }
        Rows { lines, doubts, warnings: self.warnings() }
    }
}

/// The rows of a section that has `width` columns. If `is_one_table`, the user has said that its blocks belong together.
pub fn read(grid: &Grid, section: &Section, width: usize, style: Style, is_one_table: bool) -> Result<Rows, Error> {
    if let Some(refusal) = &section.refusal {
        return Err(refusal.clone());
    }
    let mut ledger = Ledger { grid, section, style, roles: Vec::with_capacity(section.body.len()), doubts: Vec::new() };
    // Most long tables are so regular that only the lines round them, and a last one of totals, can be in doubt.
    let is_regular = section.shape.length == width && grid.are_regular(section.body.clone(), width);
    for k in 0..section.body.len() {
        ledger.roles.push(if is_regular { Role::Row } else { ledger.role(k, width) });
    }
    ledger.leave_out_filler();
    ledger.check_left_out()?;
    if !is_regular {
        summary::leave_out_labelled(&mut ledger)?;
    }
    summary::leave_out_unlabelled(&mut ledger)?;
    if !is_regular && grid.separator != Separator::Places {
        ledger.check_lengths(width)?;
    }
    ledger.doubt_footer()?;
    if !is_regular && !is_one_table {
        breaks::check(&ledger)?;
    }
    Ok(ledger.finish(width))
}
