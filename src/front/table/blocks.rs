//! Finds the blocks of numeric rows in a file, each with the lines of text above it.

use super::layout::{DELIMITERS, each_row, is_comment, lines};
use super::number::is_number;
use super::summary::{self, Label};
use super::words::is_missing;
use crate::error::Error;
use std::ops::RangeInclusive;

/// The lines from which the separator is judged.
const SAMPLE: usize = 1000;
/// A block with fewer rows is a note, if there is a longer one.
const FEWEST_ROWS: usize = 3;
/// The most tables that are kept of one file, longest first.
const MOST_TABLES: usize = 20;

/// Blocks that are read as one table: the first with the text above it, and any others without theirs.
pub struct Part {
    pub lines: Vec<RangeInclusive<u64>>,
    /// Where its rows begin.
    pub first_row: u64,
    /// The first line of text after its rows, if there is one.
    pub closing: Option<u64>,
    rows: usize,
    width: usize,
    /// The last line above it that has a cell for each column.
    header: Option<Vec<String>>,
}

impl Part {
    pub fn last_line(&self) -> u64 {
        *self.lines[self.lines.len() - 1].end()
    }
}

/// The one under which the most cells are numbers.
fn separator(text: &str) -> u8 {
    let stride = 1 + text.len() / (SAMPLE * lines(text).take(SAMPLE).map(str::len).max().unwrap_or(0).max(1));
    let sample: Vec<&str> = lines(text).step_by(stride).filter(|line| !is_comment(line)).take(4 * SAMPLE).collect();
    let numbers = |delimiter: &u8| {
        let cells = sample.iter().flat_map(|line| line.split(char::from(*delimiter)).take(SAMPLE));
        std::cmp::Reverse(cells.filter(|cell| is_number(cell.trim().trim_matches('"'))).count())
    };
    DELIMITERS.into_iter().min_by_key(numbers).unwrap_or(b',')
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Part>,
    /// The lines of text since the last row.
    above: Vec<(u64, Vec<String>)>,
    /// Whether the last row began with a number.
    starts_with_number: bool,
}

impl Reader {
    fn is_row(&self, cells: &[&str]) -> bool {
        let first = cells.iter().find(|cell| !cell.is_empty()).unwrap_or(&"");
        let open = self.blocks.last().filter(|_| self.above.is_empty());
        let has_number = cells.iter().any(|cell| is_number(cell));
        match open {
            None => has_number,
            Some(_) if summary::label(cells) != Label::Data => true,
            // Such as `Points: 8`, or the next table's header.
            Some(block) if self.starts_with_number && first.starts_with(char::is_alphabetic) && !is_missing(first) => {
                let is_next_line = cells.len() == block.width
                    && cells.iter().filter(|cell| is_number(cell)).count() + 1 >= block.width;
                is_next_line && !first.ends_with([':', '=']) && has_number
            }
            Some(block) => {
                has_number
                    || (cells.len() == block.width
                        && cells.iter().skip(usize::from(block.width > 1)).any(|cell| is_missing(cell)))
                    || first.starts_with(|c: char| c.is_ascii_digit())
            }
        }
    }

    fn take(&mut self, line: u64, cells: &[&str]) {
        if !self.is_row(cells) {
            if let Some(block) = self.blocks.last_mut() {
                block.closing.get_or_insert(line);
            }
            self.above.truncate(SAMPLE);
            return self.above.push((line, cells.iter().map(|&cell| cell.into()).collect()));
        }
        let above = std::mem::take(&mut self.above);
        if self.blocks.is_empty() || !above.is_empty() {
            let from = self.blocks.last().map_or(1, |before| before.last_line() + 1);
            let header = above.into_iter().map(|(_, cells)| cells).rfind(|own| own.len() == cells.len());
            self.blocks.push(Part {
                lines: vec![from..=line],
                first_row: line,
                closing: None,
                rows: 0,
                width: cells.len(),
                header,
            });
        }
        let block = self.blocks.last_mut().expect("one is open");
        block.lines[0] =
            *block.lines[0].start()..=line + cells.iter().map(|cell| cell.matches('\n').count() as u64).sum::<u64>();
        (block.rows, block.width) = (block.rows + 1, if block.rows < FEWEST_ROWS { cells.len() } else { block.width });
        self.starts_with_number = cells.iter().find(|cell| !cell.is_empty()).is_some_and(|cell| is_number(cell));
    }
}

/// Longest first. A block goes on with an earlier one that has the same header, or with the last if it has none.
pub fn find(text: &str) -> Result<Vec<Part>, Error> {
    let mut reader = Reader::default();
    each_row(text, separator(text), |line, cells| {
        reader.take(line, cells);
        Ok(true)
    })?;
    let least = reader.blocks.iter().map(|block| block.rows).max().unwrap_or(0).min(FEWEST_ROWS);
    let (mut parts, mut last, mut by_header) = (Vec::<Part>::new(), None::<usize>, rustc_hash::FxHashMap::default());
    for block in reader.blocks {
        let earlier = match &block.header {
            Some(header) => by_header.get(header).copied(),
            None => last.filter(|&k| {
                parts[k].width == block.width
                    && (parts[k].header.is_some() || parts[k].rows.min(block.rows) >= FEWEST_ROWS)
            }),
        };
        last = Some(earlier.unwrap_or(parts.len()));
        match earlier.map(|k| &mut parts[k]) {
            Some(part) => {
                part.lines.push(block.first_row..=block.last_line());
                (part.rows, part.closing) = (part.rows + block.rows, block.closing);
            }
            None => {
                by_header.extend(block.header.clone().map(|header| (header, parts.len())));
                parts.push(block);
            }
        }
    }
    parts.retain(|part| part.rows >= least);
    parts.sort_by_key(|part| std::cmp::Reverse((part.rows, part.first_row)));
    parts.truncate(MOST_TABLES);
    Ok(parts)
}

/// The text with all other lines empty, so that messages count them as in the file.
pub fn only(text: &str, kept: &[RangeInclusive<u64>]) -> String {
    let (mut own, mut ranges) = (String::new(), kept.iter().peekable());
    for (line, number) in lines(text).zip(1..) {
        while ranges.next_if(|range| *range.end() < number).is_some() {}
        let Some(range) = ranges.peek() else { break };
        own += if range.contains(&number) { line } else { "" };
        own.push('\n');
    }
    own
}
