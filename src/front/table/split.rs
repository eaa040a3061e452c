//! Splits text into cells, by the separator under which it is most like a table.

use super::grid::{COMMENT_MARKS, Grid, Separator, Start, is_value, too_large};
use super::number::is_number;
use super::time::looks_like_time;
use crate::error::Error;
use crate::limits;
use std::borrow::Cow;
use std::cmp::Reverse;

/// A line's end parts no cells, so it gives one column.
const ONE_COLUMN: Separator = Separator::Byte(b'\n');
/// In order of preference: a comma may be a decimal mark, and a space part of a header.
const SEPARATORS: [Separator; 6] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b';'),
    Separator::Byte(b'|'),
    Separator::Byte(b','),
    Separator::Spaces,
    ONE_COLUMN,
];
/// The lines from which the separator is judged, and the most bytes of them.
const SAMPLE: usize = 2000;
const SAMPLE_BYTES: usize = 1 << 20;
/// The sample ends sooner at so many lines in a row that have no letter but an exponent's, since more would say the same.
/// If they are long, a few that make so many bytes are enough.
const LINES_OF_NUMBERS: usize = 100;
const FEWEST_OF_NUMBERS: usize = 8;
const BYTES_OF_NUMBERS: usize = 1 << 14;
/// A quoted cell of more lines is taken for a quote that was never closed.
const MOST_LINES_IN_A_CELL: usize = 20;

/// The first line, and what follows its end: a line feed, a carriage return or both.
fn first_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_at(text.bytes().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(text.len()));
    let returns = rest.bytes().take(2).take_while(|&byte| byte == b'\r').count();
    (line, rest[returns..].strip_prefix('\n').unwrap_or(rest.get(1..).unwrap_or_default()))
}

fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (line, rest) = (!text.is_empty()).then(|| first_line(text))?;
        text = rest;
        Some(line)
    })
}

/// A line drawn under a header or between blocks, or the fence round a pasted table.
fn is_rule(line: &str) -> bool {
    line.starts_with("```")
        || line.bytes().all(|byte| b"-=_*~+:|,; \t".contains(&byte))
            && ["---", "===", "___", "***", "~~~"].iter().any(|run| line.contains(run))
}

fn separates(separator: Separator, byte: u8) -> bool {
    match separator {
        Separator::Byte(wanted) => byte == wanted,
        _ => matches!(byte, b' ' | b'\t'),
    }
}

fn trimmed(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{1a}' | '\u{feff}' | '\u{200b}'))
}

/// The text before the closing quote, in which a quote is written twice, and the text after it.
fn up_to_quote(text: &str) -> Option<(&str, &str)> {
    let mut from = 0;
    loop {
        let at = from + text[from..].find('"')?;
        if !text[at + 1..].starts_with('"') {
            return Some((&text[..at], &text[at + 1..]));
        }
        from = at + 2;
    }
}

/// Puts the cells of the first row in `cells`, and gives the text from that row's end on. `None` if a quote opens a cell,
/// and is not closed.
fn split_row<'a>(mut text: &'a str, separator: Separator, cells: &mut Vec<Cow<'a, str>>) -> Option<&'a str> {
    let ends_line = |byte: u8| matches!(byte, b'\n' | b'\r');
    let cell_length =
        |text: &str| text.bytes().position(|byte| ends_line(byte) || separates(separator, byte)).unwrap_or(text.len());
    cells.clear();
    while cells.len() <= limits::TABLE_COLUMNS {
        text = text.trim_start_matches(' ');
        let mut quoted = None;
        if let Some(inside) = text.strip_prefix('"') {
            let (cell, rest) = up_to_quote(inside)?;
            let (after, rest) = rest.split_at(cell_length(rest));
            quoted = after.trim().is_empty().then_some((cell, rest));
        }
        let (cell, rest) = quoted.unwrap_or_else(|| text.split_at(cell_length(text)));
        match quoted {
            Some(_) if cell.contains('"') => cells.push(trimmed(cell).replace("\"\"", "\"").into()),
            None if cell.is_empty() && separator == Separator::Spaces => {}
            _ => cells.push(trimmed(cell).into()),
        }
        if rest.bytes().next().is_none_or(ends_line) {
            return Some(rest);
        }
        text = &rest[1..];
    }
    Some(text)
}

/// How like a table the sample is under one separator.
struct Likeness {
    rows: usize,
    /// Whether a line of names is as long as a row soon after it.
    has_header: bool,
    /// The digits that lie in numbers, dates and times.
    digits: usize,
}

fn likeness(sample: &[&str], separator: Separator) -> Likeness {
    let narrowest = if separator == ONE_COLUMN { 1 } else { 2 };
    let mut cells = Vec::new();
    let mut headers = Vec::new();
    let mut rows = Vec::new();
    let mut digits = 0;
    let may_split = |line: &str| narrowest == 1 || line.bytes().any(|byte| separates(separator, byte));
    for (at, line) in sample.iter().enumerate().filter(|(_, line)| may_split(line)) {
        let start = Start::of(line);
        let line = if start == Start::Comment { line.trim_start().trim_start_matches(COMMENT_MARKS) } else { line };
        if split_row(line, separator, &mut cells).is_none() || cells.len() < narrowest {
            continue;
        }
        let values = cells.iter().filter(|cell| is_value(cell));
        let in_values = values.flat_map(|cell| cell.bytes()).filter(u8::is_ascii_digit).count();
        if in_values == 0 {
            headers.push((at, cells.len()));
        } else if start != Start::Comment {
            rows.push((at, cells.len()));
            digits += in_values;
        }
    }
    let usual = super::shape::commonest(rows.iter().map(|&(_, length)| length));
    let heads_a_row = |&(at, length): &(usize, usize)| {
        length == usual && (1..=3).any(|below| rows.binary_search(&(at + below, length)).is_ok())
    };
    Likeness { rows: rows.len(), has_header: headers.iter().any(heads_a_row), digits }
}

/// The lines from which the separator is judged.
fn sample(text: &str) -> Vec<&str> {
    let mut sample = Vec::new();
    let mut bytes = 0;
    let mut lines_of_numbers = 0;
    for line in lines(text).filter(|line| !line.trim().is_empty() && !is_rule(line)) {
        sample.push(line);
        bytes += line.len();
        let has_words = line.contains(|c: char| c.is_alphabetic() && !matches!(c, 'e' | 'E'));
        lines_of_numbers = if has_words { 0 } else { lines_of_numbers + 1 };
        // They must also far outnumber the lines before them, which may look like rows under another separator.
        let is_settled = (lines_of_numbers >= LINES_OF_NUMBERS || bytes >= BYTES_OF_NUMBERS)
            && lines_of_numbers >= FEWEST_OF_NUMBERS.max(4 * (sample.len() - lines_of_numbers));
        if sample.len() >= SAMPLE || bytes >= SAMPLE_BYTES || is_settled {
            break;
        }
    }
    sample
}

fn separator(text: &str) -> Separator {
    let sample = sample(text);
    let all = SEPARATORS.map(|separator| (separator, likeness(&sample, separator)));
    let most_rows = all.iter().map(|(_, likeness)| likeness.rows).max().unwrap_or(0);
    let likely = all.iter().filter(|(_, likeness)| 4 * likeness.rows >= most_rows);
    let is_split = |likeness: &Likeness| likeness.has_header && 2 * likeness.rows > most_rows;
    let by_header = likely.clone().find(|(separator, likeness)| {
        is_split(likeness) || likeness.has_header && *separator == Separator::Byte(b'\t')
    });
    let by_digits = || likely.min_by_key(|(_, likeness)| Reverse(likeness.digits));
    let chosen = by_header.or_else(by_digits).map_or(ONE_COLUMN, |(separator, _)| *separator);
    // Rows that hold only their first cell may outnumber the others.
    let wider = all.iter().find(|(_, likeness)| likeness.has_header);
    wider.filter(|_| chosen == ONE_COLUMN).map_or(chosen, |(separator, _)| *separator)
}

/// Two stray quotes, such as ditto marks, make one cell of the rows between them. The lines in it then begin as its own
/// row does.
fn swallows_rows(cells: &[Cow<str>], quoted: &str, separator: Separator) -> bool {
    let column = cells.iter().position(|cell| *cell == trimmed(quoted)).unwrap_or(0);
    let parts = |c: char| c.is_ascii() && separates(separator, c as u8);
    let is_row = |line: &str| {
        let pieces = line.split(parts).filter(|piece| separator != Separator::Spaces || !piece.is_empty());
        let begins_alike =
            pieces.clone().zip(&cells[..column]).all(|(piece, cell)| is_value(piece.trim()) == is_value(cell));
        let fewest = if column == 0 { cells.len().min(2) } else { column };
        begins_alike && pieces.clone().count() >= fewest && pieces.clone().any(|piece| is_number(piece.trim()))
    };
    lines(quoted).count() > MOST_LINES_IN_A_CELL || lines(quoted).any(is_row)
}

/// Where spaces part the cells, a date and its time are one if the header has one name for both.
fn join_timestamp(cells: &mut Vec<Cow<str>>) {
    let is_timestamp = |pair: &[Cow<str>]| {
        pair.iter().all(|cell| looks_like_time(cell)) && !pair[0].contains(':') && pair[1].contains(':')
    };
    if let Some(k) = cells.windows(2).position(is_timestamp) {
        let time = cells.remove(k + 1);
        cells[k] = format!("{} {time}", cells[k]).into();
    }
}

/// Leaves out a comment after a row's last number, as in `2 2.41 # repeated`.
fn cut_remark<'a>(line: &'a str, separator: Separator, cells: &mut Vec<Cow<'a, str>>) {
    let Some(mark) = line.bytes().position(|byte| matches!(byte, b'#' | b'!' | b'"')) else { return };
    let (row, remark) = line.split_at(mark);
    let mut kept = Vec::new();
    if row.ends_with(' ')
        && remark[1..].starts_with(' ')
        && !remark.starts_with('"')
        && split_row(row, separator, &mut kept).is_some()
        && kept.len() > 1
        && kept.iter().all(|cell| is_value(cell))
    {
        *cells = kept;
    }
}

/// The lines of a text from the first to the last of `range`, counted from 1.
pub fn grid(mut text: &str, range: (u64, u64)) -> Result<Grid, Error> {
    let mut number = 1;
    while u64::from(number) < range.0 && !text.is_empty() {
        text = first_line(text).1;
        number += 1;
    }
    if range.1 < text.len() as u64 + range.0 {
        let rest = (u64::from(number)..=range.1).fold(text, |rest, _| first_line(rest).1);
        text = &text[..text.len() - rest.len()];
    }
    let separator = separator(text);
    check_size(text, separator)?;
    let mut grid = Grid::new(separator, "line");
    let mut cells = Vec::new();
    // The length of the last line of words.
    let mut names = 0;
    while !text.is_empty() {
        if let (count @ 1.., rest) = grid.push_plain(number, text)? {
            number += count;
            text = rest;
            continue;
        }
        let (line, mut rest) = first_line(text);
        let start = Start::of(line);
        let mut last = number;
        if is_rule(line) {
            cells.clear();
        } else if split_row(line, separator, &mut cells).is_none() && !start.is_comment() {
            let stray = || {
                Error::new(format!("a quote on line {number} of the table is not closed in its row"))
                    .with_help("remove it, or close it; inside quotes, a quote is written twice")
            };
            let end = split_row(text, separator, &mut cells).ok_or_else(stray)?;
            let row = &text[..text.len() - end.len()];
            let mut quoted = row.split('"').skip(1).step_by(2).filter(|cell| cell.contains(['\n', '\r']));
            if quoted.any(|cell| swallows_rows(&cells, cell, separator)) {
                return Err(stray());
            }
            last += lines(row).count() as u32 - 1;
            rest = first_line(end).1;
        }
        if !start.is_comment() {
            cut_remark(line, separator, &mut cells);
        }
        if separator == Separator::Spaces && !cells.iter().any(|cell| is_value(cell)) {
            names = if cells.is_empty() { names } else { cells.len() };
        } else if separator == Separator::Spaces && cells.len() == names + 1 {
            join_timestamp(&mut cells);
        }
        if cells.len() > limits::TABLE_COLUMNS {
            return Err(Error::new(format!("the table has more than {} columns", limits::TABLE_COLUMNS)));
        }
        grid.push((number, last), start, &cells)?;
        number = last + 1;
        text = rest;
    }
    grid.keep_marked_rows();
    Ok(grid)
}

/// Counting separators takes a small part of the time that splitting at them would.
fn check_size(text: &str, separator: Separator) -> Result<(), Error> {
    let most = limits::TABLE_CELLS + limits::TABLE_COLUMNS;
    let ends_cell = |byte: u8| byte == b'\n' || separates(separator, byte);
    let cells = || text.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() && ends_cell(pair[1])).count();
    if text.len() > 2 * most && cells() > most { Err(too_large()) } else { Ok(()) }
}
