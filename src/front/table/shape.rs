//! What the rows of a block have in common, and so whether another line is one of them.

use super::grid::{Grid, Line, Separator, is_value};
use super::number::is_missing;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The rows from which a block is judged. Of a wide one, fewer are taken, down to `LEAST_SAMPLE`.
const SAMPLE: usize = 300;
const SAMPLE_CELLS: usize = 10_000;
const LEAST_SAMPLE: usize = 30;

/// What most of a column's cells are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Values,
    Words,
    Nothing,
}

#[derive(Clone)]
pub struct Shape {
    /// The usual number of cells in a line.
    pub length: usize,
    /// Up to the last column that holds anything.
    pub columns: Vec<Content>,
}

/// The largest of those that occur most often, or 0.
pub fn commonest(lengths: impl Iterator<Item = usize>) -> usize {
    let mut counts = FxHashMap::<usize, usize>::default();
    lengths.for_each(|length| *counts.entry(length).or_default() += 1);
    counts.into_iter().max_by_key(|&(length, count)| (count, length)).map_or(0, |(length, _)| length)
}

pub fn is_word(cell: &str) -> bool {
    !is_value(cell) && !is_missing(cell)
}

/// Such as `Points: 8` and `gain = 2`.
pub fn has_caption(line: Line) -> bool {
    let (k, first) = line.first();
    first.ends_with([':', '=']) || first.contains(": ") || line.cell(k + 1) == "="
}

impl Shape {
    pub fn of(grid: &Grid, lines: Range<usize>) -> Self {
        let stride = 1 + lines.len() / (SAMPLE_CELLS / grid.line(lines.start).len()).clamp(LEAST_SAMPLE, SAMPLE);
        let mut sample: Vec<Line> =
            lines.step_by(stride).map(|at| grid.line(at)).filter(|line| line.has_value()).collect();
        // Lines of one cell, and those with a caption, shape a block only if it has no others.
        for is_typical in [|line: &Line| line.len() > 1, |line: &Line| !has_caption(*line)] {
            if sample.iter().filter(|line| is_typical(line)).count() > 1 {
                sample.retain(is_typical);
            }
        }
        let length = commonest(sample.iter().map(|line| line.len()));
        if grid.separator == Separator::Spaces {
            sample.retain(|line| line.len() == length);
        }
        let content = |k: usize| {
            let values = sample.iter().filter(|line| is_value(line.cell(k))).count();
            if 2 * values >= sample.len().max(1) {
                return Content::Values;
            }
            match sample.iter().filter(|line| is_word(line.cell(k))).count() {
                0 if values == 0 => Content::Nothing,
                words if values >= words => Content::Values,
                _ => Content::Words,
            }
        };
        let mut columns: Vec<Content> = (0..length).map(content).collect();
        while columns.pop_if(|content| *content == Content::Nothing).is_some() {}
        Self { length, columns }
    }

    pub fn content(&self, k: usize) -> Content {
        self.columns.get(k).copied().unwrap_or(Content::Nothing)
    }

    /// The columns of values.
    pub fn numeric(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.columns.len()).filter(|&k| self.columns[k] == Content::Values)
    }

    /// How many of a line's cells are words where the rows have values.
    pub fn misfits(&self, line: Line) -> usize {
        line.filled().filter(|&(k, cell)| self.content(k) == Content::Values && is_word(cell)).count()
    }

    /// How many of a line's cells are values where the rows have them.
    pub fn fits(&self, line: Line) -> usize {
        line.filled().filter(|&(k, cell)| self.content(k) == Content::Values && is_value(cell)).count()
    }

    /// Whether a line without values is a row in which all are missing. A label alone after an empty line is a title.
    pub fn is_row_of_gaps(&self, line: Line) -> bool {
        let says_so = line.filled().any(|(k, cell)| self.content(k) == Content::Values && is_missing(cell));
        let has_all_cells = line.len() >= self.length || line.has_places();
        let is_label = has_all_cells && line.empty_above() == 0 && self.content(line.first().0) == Content::Words;
        !line.is_comment() && !line.has_value() && self.misfits(line) == 0 && (says_so || is_label)
    }

    /// Whether a line holds the numbers of a row in another form, as `7;5.0`, `>7,>5` or `7 s,5 V` do among commas.
    pub fn is_damaged_row(&self, line: Line) -> bool {
        let is_numeral = |piece: &str| {
            let signs = |c: char| !c.is_alphanumeric() && !"([".contains(c);
            piece.trim_start_matches(signs).starts_with(|c: char| c.is_ascii_digit())
        };
        let pieces =
            line.cells().flat_map(|cell| cell.split([' ', '\t', ';', ',', '|'])).filter(|piece| !piece.is_empty());
        let numerals = pieces.clone().filter(|piece| is_numeral(piece)).count();
        let numeric = self.numeric().count();
        let labels = self.columns.iter().filter(|&&is| is == Content::Words).count();
        let begins_alike = self.columns.iter().position(|&content| content != Content::Nothing).is_some_and(|k| {
            !line.cell(k).is_empty() && is_numeral(line.cell(k)) == (self.columns[k] == Content::Values)
        });
        let has_enough = numerals >= numeric.min(2).max(numeric.div_ceil(2)) && pieces.count() <= 2 * numerals + labels;
        begins_alike && has_enough && !has_caption(line)
    }

    /// Whether one has words in a column where the other has values.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let differ = |(a, b): (&Content, &Content)| a != b && *a != Content::Nothing && *b != Content::Nothing;
        self.columns.iter().zip(&other.columns).any(differ)
    }
}
