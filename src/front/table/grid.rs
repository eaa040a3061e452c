//! The cells of a file or a sheet as text, line by line. Nothing here says which of them are data.

use super::number::is_number;
use super::stops::Stops;
use super::time::looks_like_time;
use crate::error::Error;
use crate::limits;
use std::ops::Range;

pub const COMMENT_MARKS: [char; 4] = ['#', '%', '/', '!'];

/// What keeps a line's cells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs, so that no cell can be empty.
    Spaces,
    /// Each cell has a place of its own, as in a sheet, so that none can have shifted.
    Places,
}

/// How a line begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Plain,
    Quoted,
    Indented,
    Comment,
    /// A comment's mark that touches what follows, as in `#A1`, which may be a label.
    Mark,
}

impl Start {
    pub fn of(line: &str) -> Self {
        let trimmed = line.trim_start();
        let is_cell = |cell: &&str| trimmed.starts_with(cell);
        let has_mark = trimmed.starts_with(['#', '%', '!']) || trimmed.starts_with("//");
        if has_mark
            && !["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#,", "#;", "#\t"].iter().any(is_cell)
        {
            let touches = trimmed.trim_start_matches(COMMENT_MARKS).starts_with(char::is_alphanumeric);
            return if touches { Self::Mark } else { Self::Comment };
        }
        match line.as_bytes().first() {
            Some(b'"') => Self::Quoted,
            Some(b' ') => Self::Indented,
            _ => Self::Plain,
        }
    }

    pub fn is_comment(self) -> bool {
        matches!(self, Self::Comment | Self::Mark)
    }
}

/// A number, a date or a time.
pub fn is_value(cell: &str) -> bool {
    is_number(cell) || looks_like_time(cell)
}

struct Entry {
    number: u32,
    first_cell: u32,
    empty_above: u32,
    start: Start,
    has_value: bool,
    is_plain: bool,
}

/// The lines that are not empty.
pub struct Grid {
    pub separator: Separator,
    /// What a message calls a line.
    pub line_word: &'static str,
    /// The cells, each followed by one byte that is no part of it.
    text: String,
    /// Where each cell begins in `text`, and where the next would.
    bounds: Vec<u32>,
    entries: Vec<Entry>,
    /// The number of the line after the last.
    next: u32,
}

impl Grid {
    pub fn new(separator: Separator, line_word: &'static str) -> Self {
        Self { separator, line_word, text: String::new(), bounds: vec![0], entries: Vec::new(), next: 0 }
    }

    /// Adds a line, unless all its cells are empty. Quoted cells may make it end at a later line, `last`.
    pub fn push(&mut self, (number, last): (u32, u32), start: Start, cells: &[impl AsRef<str>]) -> Result<(), Error> {
        let cells = cells.iter().map(AsRef::as_ref);
        if cells.clone().all(str::is_empty) {
            return Ok(());
        }
        self.begin_line((number, last), start, cells.clone().any(is_value));
        for cell in cells {
            self.text.push_str(cell);
            self.text.push('\n');
            self.bounds.push(self.text.len() as u32);
        }
        self.check_size()
    }

    /// Adds the leading lines of `text` that are *plain*: they begin with a number, and have only the characters of
    /// plain numbers and single separators. Most lines of a long table are, and need none of the care of splitting.
    ///
    /// `number` is that of the first line. Returns how many there were, and the rest of the text.
    pub fn push_plain<'t>(&mut self, number: u32, text: &'t str) -> Result<(u32, &'t str), Error> {
        let separator = if let Separator::Byte(byte) = self.separator { byte } else { b' ' };
        let mut stops = Stops::of(text);
        let mut start = 0;
        let mut count = 0;
        while start < text.len() {
            let first_cell = self.bounds.len() - 1;
            let offset = self.text.len() + 1;
            let (mut end, mut stop) = stops.next();
            let mut is_plain = is_number(&text[start..end]);
            while is_plain && stop == separator && stop != b'\n' {
                self.bounds.push((offset + end - start) as u32);
                let before = end;
                (end, stop) = stops.next();
                is_plain =
                    (end > before + 1 || separator != b' ') && self.bounds.len() - first_cell < limits::TABLE_COLUMNS;
            }
            let (next, ending) = if stop == b'\r' { stops.next() } else { (end, stop) };
            if !is_plain || ending != b'\n' || next > end + 1 {
                self.bounds.truncate(first_cell + 1);
                break;
            }
            let entry = self.begin_line((number + count, number + count), Start::Plain, true);
            entry.first_cell = first_cell as u32;
            entry.is_plain = true;
            self.text.push_str(&text[start..end]);
            self.text.push('\n');
            self.bounds.push(self.text.len() as u32);
            self.check_size()?;
            start = text.len().min(next + 1);
            count += 1;
        }
        Ok((count, &text[start..]))
    }

    /// Whether these lines are all plain and of this length, with no empty line between them.
    pub fn are_regular(&self, lines: Range<usize>, length: usize) -> bool {
        let entries = &self.entries[lines.clone()];
        let follows = |[above, entry]: &[Entry; 2]| {
            above.is_plain && entry.empty_above == 0 && (entry.first_cell - above.first_cell) as usize == length
        };
        let last = self.line(lines.end - 1);
        entries.array_windows().all(follows) && last.is_plain() && last.len() == length
    }

    #[inline]
    fn begin_line(&mut self, (number, last): (u32, u32), start: Start, has_value: bool) -> &mut Entry {
        let empty_above = if self.entries.is_empty() { 0 } else { number.saturating_sub(self.next) };
        self.next = last + 1;
        self.entries.push_mut(Entry {
            number,
            first_cell: self.bounds.len() as u32 - 1,
            empty_above,
            start,
            has_value,
            is_plain: false,
        })
    }

    #[inline]
    fn check_size(&self) -> Result<(), Error> {
        let cells = self.bounds.len() - 1;
        // The header is not counted.
        if cells >= limits::TABLE_CELLS + limits::TABLE_COLUMNS || self.text.len() - cells > limits::TABLE_BYTES {
            return Err(too_large());
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn line(&self, at: usize) -> Line<'_> {
        let entry = &self.entries[at];
        let end = self.entries.get(at + 1).map_or(self.bounds.len() - 1, |next| next.first_cell as usize);
        Line { grid: self, entry, bounds: &self.bounds[entry.first_cell as usize..=end] }
    }

    /// If no other line holds a value, those that begin like `#A1` are rows.
    pub fn keep_marked_rows(&mut self) {
        if !self.entries.iter().any(|entry| entry.has_value && !entry.start.is_comment()) {
            let marked = self.entries.iter_mut().filter(|entry| entry.start == Start::Mark);
            marked.for_each(|entry| entry.start = Start::Plain);
        }
    }

    /// These lines as columns.
    pub fn transposed(&self, lines: &[usize]) -> Result<Self, Error> {
        let mut turned = Self::new(Separator::Places, "column");
        for k in 0..lines.iter().map(|&at| self.line(at).len()).max().unwrap_or(0) {
            let cells: Vec<&str> = lines.iter().map(|&at| self.line(at).cell(k)).collect();
            turned.push((k as u32 + 1, k as u32 + 1), Start::Plain, &cells)?;
        }
        Ok(turned)
    }
}

pub fn too_large() -> Error {
    let cells = limits::TABLE_CELLS;
    let size = limits::TABLE_BYTES >> 20;
    Error::new(format!("the table has more than {cells} cells, or {size} MiB of text"))
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    grid: &'a Grid,
    entry: &'a Entry,
    bounds: &'a [u32],
}

impl<'a> Line<'a> {
    pub fn number(self) -> u32 {
        self.entry.number
    }

    /// Such as "line 7".
    pub fn place(self) -> String {
        format!("{} {}", self.grid.line_word, self.entry.number)
    }

    pub fn start(self) -> Start {
        self.entry.start
    }

    pub fn empty_above(self) -> u32 {
        self.entry.empty_above
    }

    pub fn has_places(self) -> bool {
        self.grid.separator == Separator::Places
    }

    pub fn is_comment(self) -> bool {
        self.entry.start.is_comment()
    }

    /// Whether it is no comment, and holds a number, a date or a time.
    pub fn has_value(self) -> bool {
        self.entry.has_value && !self.is_comment()
    }

    /// Whether it was added by [`Grid::push_plain`].
    pub fn is_plain(self) -> bool {
        self.entry.is_plain
    }

    pub fn len(self) -> usize {
        self.bounds.len() - 1
    }

    /// The line's length without the empty cells at the end.
    pub fn width(self) -> usize {
        (0..self.len()).rfind(|&k| !self.cell(k).is_empty()).map_or(0, |last| last + 1)
    }

    /// Empty past the line's end.
    #[inline]
    pub fn cell(self, k: usize) -> &'a str {
        self.bounds.get(k + 1).map_or("", |&end| &self.grid.text[self.bounds[k] as usize..end as usize - 1])
    }

    pub fn cells(self) -> impl Iterator<Item = &'a str> + Clone {
        (0..self.len()).map(move |k| self.cell(k))
    }

    /// The cells that are not empty, with their columns.
    pub fn filled(self) -> impl Iterator<Item = (usize, &'a str)> + Clone {
        self.cells().enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// The first cell that is not empty, with its column.
    pub fn first(self) -> (usize, &'a str) {
        self.filled().next().unwrap_or_default()
    }

    pub fn repeats(self, other: Self) -> bool {
        self.filled().eq(other.filled())
    }
}
