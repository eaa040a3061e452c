//! Finds the lines above a block that can name its columns, and the line where its rows begin.

use super::grid::{COMMENT_MARKS, Grid, Line, Separator, Start, is_value};
use super::shape::{Content, Shape, has_caption, is_word};
use crate::error::Error;
use crate::phrase::{OptionName, phrase};
use std::ops::Range;

/// A header may have this many lines of units and notes under it.
const MOST_UNDER_A_HEADER: usize = 12;

#[derive(Clone)]
pub struct Header {
    /// The header's line in the grid.
    pub at: usize,
    pub names: Vec<String>,
    /// Why it may not say which column each name belongs to.
    pub doubt: Option<Error>,
}

/// A line's cells, without a comment's mark or a caption such as `Data:` or `Columns=`.
pub fn names(grid: &Grid, at: usize, shape: &Shape) -> Vec<String> {
    let line = grid.line(at);
    let mut cells: Vec<String> = line.cells().map(String::from).collect();
    if line.is_comment() {
        cells[0] = cells[0].trim_start_matches(COMMENT_MARKS).trim().into();
    }
    if grid.separator == Separator::Spaces {
        cells.retain(|cell| !cell.is_empty());
        // `Time (s)` has arrived as two cells.
        if cells.len() != shape.length {
            cells = cells.chunk_by(|_, next| next.starts_with(['(', '['])).map(|words| words.join(" ")).collect();
        }
    }
    if cells.len() == shape.length + 1 && cells[0].ends_with([':', '=']) {
        cells.remove(0);
    } else if let [first, others @ ..] = &mut cells[..]
        && let Some((_, name)) = first.split_once('=')
        && !others.is_empty()
        && !others.concat().contains('=')
    {
        *first = name.trim().into();
    }
    cells
}

/// The line as a header, if it has a name for each column of values, or for most.
fn full(grid: &Grid, at: usize, shape: &Shape) -> Option<Header> {
    let names = names(grid, at, shape);
    let is_long_enough = match grid.separator {
        Separator::Spaces => names.len() == shape.length,
        Separator::Byte(_) => shape.numeric().all(|k| k < names.len()),
        Separator::Places => true,
    };
    let named = shape.numeric().filter(|&k| names.get(k).is_some_and(|name| !name.is_empty()));
    let has_a_word = named.clone().any(|k| !is_value(&names[k]));
    let is_title = shape.columns.len() > 1 && shape.numeric().count() > 1 && names.iter().skip(1).all(String::is_empty);
    let is_comment_on_values = grid.line(at).is_comment() && named.clone().any(|k| is_value(&names[k]));
    (is_long_enough && has_a_word && !is_title && !is_comment_on_values).then_some(Header { at, names, doubt: None })
}

/// A line of fewer names than the rows have cells. R and pandas write none above the rows' own names.
fn short(grid: &Grid, at: usize, rows: Range<usize>, shape: &Shape) -> Option<Header> {
    let mut names = names(grid, at, shape);
    let first_row = grid.line(rows.start);
    if names.len() < 2 && first_row.start() != Start::Quoted || names.len() >= shape.length {
        return None;
    }
    let is_aligned = grid.separator == Separator::Spaces && grid.line(at).start() == Start::Indented;
    let counts = |from: usize| rows.clone().zip(from..).take(3).all(|(at, k)| grid.line(at).cell(0) == k.to_string());
    let has_labels = shape.content(0) == Content::Words && grid.separator != Separator::Byte(b',');
    let has_row_names = first_row.start() == Start::Quoted || has_labels || is_aligned && (counts(0) || counts(1));
    if names.len() + 1 == shape.length && has_row_names {
        names.insert(0, String::new());
        return Some(Header { at, names, doubt: None });
    }
    let place = grid.line(at).place();
    let count = names.len();
    let doubt = Error::new(format!("the header in {place} has {count} cells, but the rows have {}", shape.length))
        .with_help(phrase![
            "name each column, or pick by position as in ",
            OptionName::Column.naming("x", 1),
            "; quote a number such as \"1,200\""
        ]);
    names.resize(shape.length, String::new());
    Some(Header { at, names, doubt: Some(doubt) })
}

/// The headers among these lines, likeliest first. Of a name and its units, the name stands higher.
fn among(grid: &Grid, lines: Range<usize>, shape: &Shape) -> Vec<Header> {
    let near = || lines.clone().rev().take(MOST_UNDER_A_HEADER);
    let mut headers: Vec<Header> = Vec::new();
    for at in near().filter(|&at| !grid.line(at).is_comment()) {
        let header = full(grid, at, shape).filter(|_| !shape.is_row_of_gaps(grid.line(at)));
        if header.is_none() && !headers.is_empty() {
            break;
        }
        headers.extend(header);
    }
    let unlikeness = |header: &Header| {
        let is_apart = (header.at + 1..=headers[0].at).any(|at| grid.line(at).empty_above() > 0);
        let is_unnamed = |k: &usize| header.names.get(*k).is_none_or(|name| !name.starts_with(char::is_alphabetic));
        (is_apart, has_caption(grid.line(header.at)), shape.numeric().filter(is_unnamed).count(), header.at)
    };
    let mut ranked = headers.clone();
    ranked.sort_by_key(unlikeness);
    ranked
}

/// A first line of numbers with an empty corner, as in `,2019,2020`, heads the columns of a labelled table.
fn with_empty_corner(grid: &Grid, rows: Range<usize>, shape: &Shape) -> Option<Header> {
    let line = grid.line(rows.start);
    let is_labelled = rows.len() > 1 && rows.clone().skip(1).all(|at| !grid.line(at).cell(0).is_empty());
    let is_header = line.cell(0).is_empty() && line.filled().count() + 1 == shape.columns.len() && is_labelled;
    is_header.then(|| Header { at: rows.start, names: line.cells().map(String::from).collect(), doubt: None })
}

/// The block's headers, and the line of its first row. `above` is the first line that is not an earlier block's.
pub fn find(grid: &Grid, above: usize, block: Range<usize>, shape: &Shape) -> (Vec<Header>, usize) {
    let has_header = !among(grid, above..block.start, shape).is_empty();
    // Under a header, a line is a row unless it is mostly words. Without one, any word can make it a note.
    let is_no_row = |line: Line| {
        let misfits = shape.misfits(line);
        let is_ragged = !line.has_places() && line.len() != shape.length;
        let is_note = misfits > 0 || is_ragged && (line.len() == 1 || is_word(line.first().1));
        line.is_comment()
            || misfits > shape.fits(line) && (!has_header || shape.fits(line) < 2)
            || is_note && (!has_header || has_caption(line))
    };
    let mut first = block.clone().find(|&at| !is_no_row(grid.line(at))).unwrap_or(block.start);
    let rows = first..block.end;
    let mut headers = among(grid, above..first, shape);
    // NumPy's `savetxt`, gnuplot and Touchstone files have the header in a comment.
    let comments = (above..first).rev().take_while(|&at| grid.line(at).is_comment()).take(MOST_UNDER_A_HEADER);
    headers.extend(comments.filter_map(|at| full(grid, at, shape)));
    let lowest = headers.iter().map(|header| header.at).filter(|&at| !grid.line(at).is_comment()).max();
    let is_gap =
        |&at: &usize| shape.is_row_of_gaps(grid.line(at)) && (lowest.is_some() || grid.line(at).filled().count() > 1);
    first -= (lowest.map_or(above, |at| at + 1)..first).rev().take_while(is_gap).count();
    if headers.is_empty() {
        let last_text = (above..first).last().filter(|&at| !grid.line(at).has_value() && !grid.line(at).is_comment());
        headers.extend(with_empty_corner(grid, rows.clone(), shape).or_else(|| short(grid, last_text?, rows, shape)));
    }
    let first = headers.iter().map(|header| header.at + 1).fold(first, usize::max);
    (headers, first)
}
