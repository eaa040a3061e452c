//! Finds a table's separator, its header and its first row.

use super::number::is_number;
use super::summary::{Label, label};
use super::words::is_missing;
use crate::error::Error;
use crate::limits;

/// A quoted cell of more lines is taken for a quote that was never closed.
const MOST_LINES_IN_A_CELL: usize = 20;
/// In order of preference: a comma may be a decimal mark, and a space part of a header.
pub const DELIMITERS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];
/// The rows from which the layout is judged.
const SAMPLE: usize = 300;

pub struct Layout {
    pub delimiter: u8,
    /// Empty texts if there is none.
    pub header: Vec<String>,
    /// Another line that fits as the header, and whether it is the one under it, where units stand.
    pub second_header: Option<Vec<String>>,
    pub has_units: bool,
    pub first_line: u64,
    pub warnings: Vec<String>,
}

/// Lines end in a line feed, a carriage return or both.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(|line| line.trim_end_matches(['\r', '\n']).split('\r'))
}

pub fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    ["#", "%", "//", "```"].iter().any(|mark| line.starts_with(mark))
        && !["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#,", "#;", "#\t"]
            .iter()
            .any(|cell| line.starts_with(cell))
}

/// A line drawn under a header, or between blocks.
fn is_rule(line: &str) -> bool {
    line.bytes().all(|byte| b"-=_*~+:|,; \t".contains(&byte))
        && ["---", "===", "___", "***", "~~~"].iter().any(|run| line.contains(run))
}

/// Shows `visit` the line number and cells of each row that is neither empty nor a comment, until it returns false.
pub fn each_row(
    text: &str,
    delimiter: u8,
    mut visit: impl FnMut(u64, &[&str]) -> Result<bool, Error>,
) -> Result<(), Error> {
    // A quote in a comment must not open a cell, so comments are blanked before the reader sees them.
    let mut source = Blanked {
        lines: lines(text).map(|line| if is_comment(line) || line.is_empty() || is_rule(line) { " " } else { line }),
        rest: &[],
        at_end: false,
    };
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(&mut source);
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record).map_err(|why| Error::new(format!("cannot read the table: {why}")))? {
        let line = record.position().map_or(0, csv::Position::line);
        let cells = record
            .iter()
            .map(|cell| cell.trim().trim_matches('"'))
            .filter(|cell| delimiter != b' ' || !cell.is_empty());
        let cells: smallvec::SmallVec<[&str; 16]> = cells.take(limits::TABLE_COLUMNS + 1).collect();
        // A quote that is still open at the end has swallowed the lines after it, and the last line's end too.
        let runs_on =
            |cell: &str| cell.matches('\n').count() > if cell.ends_with('\n') { 1 } else { MOST_LINES_IN_A_CELL };
        if record.iter().any(runs_on) {
            return Err(Error::new(format!("a quote on line {line} of the table is not closed")));
        } else if cells.iter().any(|cell| !cell.is_empty()) && !visit(line, &cells)? {
            break;
        }
    }
    Ok(())
}

/// Lines as a stream of bytes, each with a line feed.
struct Blanked<'a, I> {
    lines: I,
    rest: &'a [u8],
    at_end: bool,
}

impl<'a, I: Iterator<Item = &'a str>> std::io::Read for Blanked<'a, I> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.rest.is_empty() {
            self.at_end = !self.at_end;
            self.rest = if self.at_end { self.lines.next().unwrap_or_default().as_bytes() } else { b"\n" };
        }
        self.rest.read(buffer)
    }
}

/// With spaces as separators, `Time (s)` arrives as two cells.
fn with_units_attached(cells: Vec<String>) -> Vec<String> {
    cells.chunk_by(|_, next| next.starts_with(['(', '['])).map(|words| words.join(" ")).collect()
}

/// Of a header such as `Data:  x  y` or `Columns=x, y`.
fn without_caption(mut cells: Vec<String>, width: usize) -> Vec<String> {
    if cells.len() == width + 1 && cells[0].ends_with([':', '=']) {
        cells.remove(0);
    } else if let Some((_, name)) =
        cells.first().filter(|_| !cells[1..].concat().contains('=')).and_then(|first| first.split_once('='))
    {
        cells[0] = name.trim().into();
    }
    cells
}

/// A line just above the data that does not name each column: it is short, or some of its names are numbers.
fn partial_header(cells: &[String], body: &[(u64, Vec<String>)], width: usize, is_quoted: bool) -> Option<Vec<String>> {
    if !cells.iter().any(|cell| cell.starts_with(char::is_alphabetic)) || cells.len() > width || cells.len() < 2 {
        return None;
    }
    // R writes no header above its row names.
    let is_name =
        |((_, row), k): (&(u64, Vec<String>), usize)| is_quoted || !is_number(&row[0]) || row[0] == k.to_string();
    let lead = usize::from(cells.len() + 1 == width && body.iter().zip(1..).all(is_name));
    let mut header = [&vec![String::new(); lead], cells].concat();
    header.resize(width, String::new());
    Some(header)
}

/// Without the empty cells at the end.
pub fn width(cells: &[impl AsRef<str>]) -> usize {
    cells.iter().rposition(|cell| !cell.as_ref().is_empty()).map_or(0, |last| last + 1)
}

impl Layout {
    pub fn of(text: &str) -> Result<Self, Error> {
        let mut layouts: Vec<Self> = DELIMITERS
            .into_iter()
            .filter_map(|delimiter| Self::with(text, delimiter, 2).transpose())
            .collect::<Result<_, _>>()?;
        layouts.extend(if layouts.is_empty() { Self::with(text, b'\t', 1)? } else { None });
        // `1,5` under a header of one word is one number, not two.
        let is_bare = |layout: &Self| layout.header.iter().all(String::is_empty);
        layouts.extend(if layouts.iter().all(is_bare) {
            Self::with(text, b'\t', 1)?.filter(|single| !is_bare(single))
        } else {
            None
        });
        let layout = layouts.into_iter().min_by_key(is_bare);
        layout.ok_or_else(|| {
            Error::new("the table has no rows of numbers")
                .with_help("it needs a header, and cells separated by commas, semicolons, tabs or spaces")
        })
    }

    /// `None` if this separator does not give rows of numbers at least `narrowest` cells wide.
    fn with(text: &str, delimiter: u8, narrowest: usize) -> Result<Option<Self>, Error> {
        let mut rows: Vec<(u64, Vec<String>)> = Vec::new();
        each_row(text, delimiter, |line, cells| {
            rows.push((line, cells.iter().map(|&cell| cell.into()).collect()));
            Ok(rows.len() < SAMPLE)
        })?;
        let has_number = |cells: &[String]| cells.iter().any(|cell| is_number(cell));
        let body: Vec<&Vec<String>> =
            rows[rows.len() / 2..].iter().map(|(_, cells)| cells).filter(|cells| has_number(cells)).collect();
        let median = |of: &dyn Fn(&[String]) -> usize| {
            crate::linalg::median(body.iter().map(|cells| of(cells) as f64)).unwrap_or(0.0) as usize
        };
        let usual = median(&width);
        if median(&<[String]>::len) < narrowest || 4 * body.len() < rows.len() {
            return Ok(None);
        } else if rows.iter().any(|(_, cells)| cells.len() > limits::TABLE_COLUMNS) {
            return Err(Error::new(format!("the table has more than {} columns", limits::TABLE_COLUMNS)));
        }
        let numeric: Vec<usize> = (0..usual)
            .filter(|&k| {
                let filled = body.iter().filter_map(|cells| cells.get(k)).filter(|cell| !is_missing(cell));
                2 * filled.clone().filter(|cell| is_number(cell)).count() > filled.count()
            })
            .collect();
        let is_data = |cells: &[String]| {
            has_number(cells)
                && numeric.iter().all(|&k| cells.get(k).is_some_and(|cell| is_number(cell) || is_missing(cell)))
        };
        let as_header = |cells: &[String]| {
            let cells = without_caption(
                if delimiter == b' ' { with_units_attached(cells.to_vec()) } else { cells.to_vec() },
                usual,
            );
            let fits = if delimiter == b' ' { cells.len() == usual } else { width(&cells) >= usual };
            let names = numeric
                .iter()
                .filter(|&&k| cells.get(k).is_some_and(|cell| !cell.is_empty() && !is_number(cell)))
                .count();
            (fits && names > 0 && !numeric.iter().any(|&k| cells.get(k).is_some_and(|cell| is_number(cell))))
                .then_some(cells)
        };
        // A line of notes such as `Run,7` can look like data, so the header is the last one before the data settles.
        let settled = (0..rows.len())
            .find(|&at| rows[at..].iter().take(3).all(|(_, cells)| is_data(cells)))
            .unwrap_or(rows.len());
        let Some(last) =
            (0..settled).rfind(|&at| as_header(&rows[at].1).is_some() && label(&rows[at].1) != Label::Summary)
        else {
            let above =
                settled.checked_sub(1).filter(|&at| settled < rows.len() && (at == 0 || !is_data(&rows[at - 1].1)));
            let is_quoted = |line: u64| lines(text).nth(line as usize - 1).is_some_and(|line| line.starts_with('"'));
            let is_damaged_row = |cells: &[String]| has_number(cells) && !cells[0].starts_with(char::is_alphabetic);
            let partial = above
                .filter(|&at| !is_damaged_row(&rows[at].1))
                .and_then(|at| partial_header(&rows[at].1, &rows[settled..], usual, is_quoted(rows[settled].0)));
            let first = rows.iter().position(|(_, cells)| has_number(cells) && width(cells) >= usual).unwrap_or(0);
            let commented = commented_header(text, rows[first].0, delimiter, as_header);
            let (first, skips) =
                if partial.is_some() && commented.is_none() { (settled, settled - 1) } else { (first, first) };
            let mut warnings = skipped(skips);
            if commented.is_none() && partial.as_ref().is_some_and(|header| header.iter().any(String::is_empty)) {
                let end = if partial.as_ref().is_some_and(|header| header[0].is_empty()) { "last" } else { "first" };
                warnings.push(format!(
                    "the header has fewer cells than the rows, and is taken to name their {end} columns"
                ));
            }
            let header = commented.or(partial).unwrap_or(vec![String::new(); usual]);
            return Ok(Some(Self {
                delimiter,
                header,
                second_header: None,
                has_units: false,
                first_line: rows[first].0,
                warnings,
            }));
        };
        // Under the header there may be a row of units or of dashes.
        let is_unit = |cell: &String| cell.starts_with(['(', '[', '-', '=', '°']) || cell.contains('/');
        let has_units = last > 0
            && rows[last - 1].0 + 1 == rows[last].0
            && as_header(&rows[last - 1].1).is_some_and(|above| {
                rows[last].1.iter().any(is_unit) && !rows[last].1.iter().any(|cell| cell.contains(' '))
                    || above.iter().all(|cell| !cell.contains([' ', ':']))
            });
        let at = last - usize::from(has_units);
        let second =
            if has_units { Some(last) } else { last.checked_sub(1).filter(|&above| rows[above].0 + 1 == rows[last].0) };
        // Lines of text between the header and the data, such as a mark of their start, are no rows.
        let is_note = |at: &usize| !has_number(&rows[*at].1) && rows[*at].1.len() != rows[last].1.len();
        let notes = (last + 1..settled).take_while(is_note).count();
        Ok(as_header(&rows[at].1).map(|header| Self {
            delimiter,
            header,
            second_header: second.and_then(|at| as_header(&rows[at].1)),
            has_units,
            first_line: rows[last + notes].0 + 1,
            warnings: skipped(last + notes),
        }))
    }
}

fn skipped(lines: usize) -> Vec<String> {
    Vec::from_iter(
        (lines > 0).then(|| format!("{lines} line(s) above the data are taken for a title or units, and left out")),
    )
}

/// NumPy's `savetxt` and gnuplot write the header as a comment.
fn commented_header(
    text: &str,
    first_line: u64,
    delimiter: u8,
    as_header: impl Fn(&[String]) -> Option<Vec<String>>,
) -> Option<Vec<String>> {
    let comment = lines(text).take(first_line as usize - 1).filter(|line| is_comment(line)).last()?;
    let cells = comment
        .trim_start_matches(['#', '%', '/', ' '])
        .split(char::from(delimiter))
        .map(|cell| cell.trim().to_string());
    as_header(&cells.filter(|cell| !cell.is_empty()).collect::<Vec<_>>())
}
