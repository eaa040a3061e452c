//! Decides whether the rows on both sides of an empty line, a title or a repeated header are one set of data.

use super::ledger::{Ledger, Role};
use super::time;
use crate::error::Error;
use crate::phrase::{Mention, phrase};

/// Fewer rows than this are in order by chance too often.
const FEWEST_IN_ORDER: usize = 3;

/// 1 if the values rise, -1 if they fall, and 0 if they do both or neither.
fn direction(values: &[f64]) -> i8 {
    i8::from(values.is_sorted()) - i8::from(values.iter().rev().is_sorted())
}

/// The first column of values, in these rows.
fn leading_values(ledger: &Ledger, rows: &[usize]) -> Vec<f64> {
    let Some(column) = ledger.section.shape.numeric().next() else { return Vec::new() };
    let value = |cell: &str| ledger.style.value(cell).or_else(|| time::seconds(cell));
    rows.iter().filter_map(|&k| value(ledger.line(k).cell(column))).collect()
}

/// Whether a column says which of the two blocks each row is in.
fn are_told_apart(ledger: &Ledger, before: &[usize], after: &[usize]) -> bool {
    let constant = |rows: &[usize], column: usize| {
        let first = ledger.line(rows[0]).cell(column);
        rows.iter().all(|&k| ledger.line(k).cell(column) == first).then_some(first)
    };
    let differs = |column: usize| constant(before, column).zip(constant(after, column)).is_some_and(|(a, b)| a != b);
    before.len().max(after.len()) > 1 && (0..ledger.section.shape.columns.len()).any(differs)
}

fn are_separate(ledger: &Ledger, before: &[usize], after: &[usize]) -> bool {
    let between = &ledger.roles[before[before.len() - 1] + 1..after[0]];
    let has_title = between.contains(&Role::Note);
    let has_header = between.contains(&Role::Repeat);
    let earlier = leading_values(ledger, before);
    let later = leading_values(ledger, after);
    let across = [&earlier[earlier.len().saturating_sub(FEWEST_IN_ORDER)..], &later[..later.len().min(1)]].concat();
    let runs_on = direction(&across) != 0 || across.len() < 2;
    let is_ordered = direction(&earlier) != 0 && direction(&earlier) == direction(&later);
    let starts_again = is_ordered && (earlier[0] == later[0] || earlier.len().min(later.len()) >= FEWEST_IN_ORDER);
    let is_suspect = has_title && has_header || !runs_on && (has_title || has_header || starts_again);
    is_suspect && !are_told_apart(ledger, before, after)
}

pub fn check(ledger: &Ledger) -> Result<(), Error> {
    let rows: Vec<usize> = ledger.rows().collect();
    // In one column, an empty line is a missing value.
    let has_columns = ledger.section.shape.length > 1;
    let are_adjacent = |&a: &usize, &b: &usize| a + 1 == b && !(has_columns && ledger.line(b).empty_above() > 0);
    let blocks: Vec<&[usize]> = rows.chunk_by(are_adjacent).collect();
    let Some(pair) = blocks.windows(2).find(|pair| are_separate(ledger, pair[0], pair[1])) else { return Ok(()) };
    let number = |rows: &[usize]| ledger.line(rows[rows.len() - 1]).number();
    let message =
        format!("another block of numbers starts at {}, and may be other data", ledger.line(pair[1][0]).place());
    let first_block = Mention::lines(None, number(pair[0]));
    let all_blocks = Mention::lines(Some(1), number(&rows));
    Err(Error::new(message).with_help(phrase![
        "read the first with ",
        first_block,
        ", or all as one table with ",
        all_blocks
    ]))
}
