//! Divides a grid's lines among tables. A table runs from its header up to the next table's.

use super::grid::{Grid, Separator};
use super::header::{self, Header};
use super::shape::{Content, Shape};
use super::style::Style;
use super::time;
use crate::error::Error;
use crate::phrase::{Mention, phrase};
use std::ops::Range;

/// A block that begins within this many steps of where the last ended may go on with it.
const MOST_LOST_STEPS: f64 = 3.5;

pub struct Section {
    /// The lines that may be its header, likeliest first.
    pub headers: Vec<Header>,
    /// The lines above its first row: titles, headers and units.
    pub head: Range<usize>,
    /// From its first row to the last line that holds a value, and any rows of gaps after that.
    pub body: Range<usize>,
    pub shape: Shape,
    /// Why it is not clear where it ends.
    pub refusal: Option<Error>,
}

/// The runs of lines that hold values, with any comments among them.
fn blocks(grid: &Grid) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let mut is_open = false;
    for at in (0..grid.len()).filter(|&at| !grid.line(at).is_comment()) {
        let has_value = grid.line(at).has_value();
        match blocks.last_mut() {
            Some(block) if has_value && is_open => block.end = at + 1,
            _ if has_value => blocks.push(at..at + 1),
            _ => {}
        }
        is_open = has_value;
    }
    blocks
}

impl Section {
    /// Whether the next block, as it would stand alone, holds more rows of this table.
    fn goes_on_in(&self, next: &Self, grid: &Grid) -> bool {
        let mut between = (next.head.start..next.body.start).map(|at| grid.line(at));
        if between.all(|line| line.is_comment() || self.shape.is_row_of_gaps(line)) {
            return true;
        }
        let is_repeated = |header: &Header| self.headers.first().is_some_and(|first| first.names == header.names);
        // Such as `ERR,ERR`, or any word among the numbers of one column.
        let is_failed_row = |header: &Header| {
            let mut cells = self.shape.numeric().map(|k| header.names.get(k));
            let first = cells.next();
            grid.line(header.at).empty_above() == 0 && !self.headers.is_empty() && cells.all(|cell| Some(cell) == first)
        };
        let is_as_long = grid.separator == Separator::Places || next.shape.length == self.shape.length;
        let is_alike = !self.shape.conflicts_with(&next.shape);
        let is_within = next.shape.length < self.shape.length && !self.headers.is_empty();
        match next.headers.iter().find(|header| header.doubt.is_none()) {
            None => is_alike && (is_as_long || is_within),
            Some(header) => next.headers.iter().any(is_repeated) || is_alike && is_as_long && is_failed_row(header),
        }
    }

    /// Whether the first column of values goes on in the next block at about its last step.
    fn is_continued_by(&self, next: &Self, grid: &Grid) -> bool {
        let Some(column) = self.shape.numeric().next().filter(|_| self.body.len() > 1) else { return false };
        let value = |at: usize| {
            Style::UNKNOWN.value(grid.line(at).cell(column)).or_else(|| time::seconds(grid.line(at).cell(column)))
        };
        let [Some(before), Some(last), Some(first)] =
            [self.body.end - 2, self.body.end - 1, next.body.start].map(value)
        else {
            return false;
        };
        let steps = (first - last) / (last - before);
        steps > 0.0
            && steps <= MOST_LOST_STEPS
            && !self.shape.conflicts_with(&next.shape)
            && next.shape.length >= self.shape.length
    }

    /// Words between two runs of like rows may be a header, or a row that went wrong.
    fn unclear_end(&self, next: &Self, grid: &Grid) -> Option<Error> {
        let line = grid.line(next.head.start);
        let is_unbroken = next.head.len() == 1 && line.empty_above() == 0 && self.shape.columns == next.shape.columns;
        (is_unbroken || self.is_continued_by(next, grid)).then(|| {
            Error::new(format!("{} could be a damaged row, or the header of another table", line.place())).with_help(
                phrase![
                    "start it with `# ` to read on, or end the table with ",
                    Mention::lines(None, line.number() - 1)
                ],
            )
        })
    }

    fn take_rows_of_gaps(&mut self, grid: &Grid, limit: usize) {
        self.body.end += (self.body.end..limit).take_while(|&at| self.shape.is_row_of_gaps(grid.line(at))).count();
    }

    /// The section's lines with the header, if each could be a series: a name, and then values.
    pub fn series(&self, grid: &Grid) -> Option<Vec<usize>> {
        let label = self.shape.columns.iter().position(|&content| content != Content::Nothing)?;
        if self.shape.content(label) != Content::Words || self.body.len() > crate::limits::TABLE_COLUMNS {
            return None;
        }
        let first = self.headers.iter().map(|header| header.at).fold(self.body.start, usize::min);
        let is_named = |at: &usize| !grid.line(*at).is_comment() && !grid.line(*at).cell(label).is_empty();
        let is_aligned = |at: &usize| grid.separator != Separator::Spaces || grid.line(*at).len() == self.shape.length;
        Some((first..self.body.end).filter(is_named).filter(is_aligned).collect())
    }
}

pub fn sections(grid: &Grid) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for block in blocks(grid) {
        let above = sections.last().map_or(0, |last| last.body.end);
        let shape = Shape::of(grid, block.clone());
        let (headers, first) = header::find(grid, above, block.clone(), &shape);
        let next = Section { headers, head: above..first, body: first..block.end, shape, refusal: None };
        match sections.last_mut() {
            Some(last) if last.goes_on_in(&next, grid) => {
                // A few rows above a row of gaps may not show what each column holds.
                if next.body.len() > last.body.len() && next.shape.length == last.shape.length {
                    last.shape = next.shape;
                }
                last.body.end = block.end;
            }
            Some(last) => {
                last.refusal = last.unclear_end(&next, grid);
                last.take_rows_of_gaps(grid, next.headers.iter().map(|header| header.at).fold(first, usize::min));
                sections.push(next);
            }
            None => sections.push(next),
        }
    }
    if let Some(last) = sections.last_mut() {
        last.take_rows_of_gaps(grid, grid.len());
    }
    sections.retain(|section| !section.body.is_empty());
    sections
}
