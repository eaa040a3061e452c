//! Words and numbers for the text reports.

use super::values::{Intervals, Values};
use crate::outcome::Stop;
use std::fmt::{Formatter, Result};

/// The characters of a line, and the most elements that are shown of an array's row.
const LINE: usize = 100;
const LONGEST_ROW: usize = 40;
/// An error below this share of its value is that of an exact fit.
const FINEST: f64 = 1e-12;
/// Coordinates this near are both zero but for rounding error.
const UNSEEN: f64 = 1e-15;

/// A number to `digits` significant digits, without trailing zeros.
pub fn digits(number: f64, digits: usize) -> String {
    let rounded: f64 = format!("{number:.*e}", digits - 1).parse().unwrap_or(number);
    let is_plain =
        rounded == 0.0 || !rounded.is_finite() || (1e-4..10f64.powi(digits.max(6) as i32)).contains(&rounded.abs());
    if is_plain { format!("{}", rounded + 0.0) } else { format!("{rounded:e}") }
}

pub fn brief(number: f64) -> String {
    digits(number, 6)
}

pub fn value(number: Option<f64>) -> String {
    number.map_or("not finite".into(), |number| digits(number, 12))
}

/// The number that has this natural logarithm, however large or small.
pub fn exponential(logarithm: f64, count: usize) -> String {
    let decades = logarithm / std::f64::consts::LN_10;
    format!("{}e{}", digits(10f64.powf(decades - decades.floor()), count), decades.floor())
}

pub fn percent(share: f64) -> String {
    format!("{}%", digits(100.0 * share, 3))
}

fn duration(seconds: f64) -> String {
    if seconds < 1.0 { format!("{} ms", digits(1e3 * seconds, 3)) } else { format!("{} s", digits(seconds, 3)) }
}

/// How long a run took, and what ended it if that was not its own rule.
pub fn time_taken(stop: Stop, seconds: f64) -> Option<String> {
    let why = match stop {
        Stop::Interrupted => "Interrupted after",
        Stop::Time => "Stopped by the time limit after",
        Stop::Target => "Reached the target in",
        _ => "Took",
    };
    (!seconds.is_nan()).then(|| format!("{why} {}", duration(seconds)))
}

pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// At most `most` items, with the middle left out.
pub fn shortened(items: impl Iterator<Item = String>, most: usize) -> String {
    let mut items: Vec<String> = items.collect();
    if items.len() > most {
        let hidden = items.len() - (most - 1);
        items.splice(most - 2..items.len() - 1, [format!("({hidden} more)")]);
    }
    items.join(", ")
}

pub fn point(point: &Values, precision: usize, most: usize) -> String {
    shortened(point.iter().map(|(name, x)| format!("{name} = {}", digits(x, precision))), most)
}

/// The name of the array that an element such as `p[1,2]` is in, and its indices.
fn element(name: &str) -> Option<(&str, Vec<i64>)> {
    let (array, indices) = name.strip_suffix(']')?.split_once('[')?;
    Some((array, indices.split(',').map(|index| index.parse().ok()).collect::<Option<_>>()?))
}

/// Whether `b` comes straight after `a` in a row of one array.
fn follows(a: &str, b: &str) -> bool {
    let (Some((array, mut indices)), Some(next)) = (element(a), element(b)) else { return false };
    if let Some(last) = indices.last_mut() {
        *last = last.saturating_add(1);
    }
    (array, indices) == next
}

/// A row of an array, as `w[1..3] = [0.2, 0.3, 0.5]`. A long one loses digits, and then its middle.
fn array_row(row: &[(&str, f64)]) -> String {
    let first = row[0].0;
    let last = element(row[row.len() - 1].0).and_then(|(_, indices)| indices.last().copied());
    let name = format!("{}..{}]", first.trim_end_matches(']'), last.unwrap_or(0));
    let numbers =
        |precision: usize| row.iter().map(move |&(_, x)| digits(x, if x.fract() == 0.0 { 15 } else { precision }));
    let full = numbers(10).collect::<Vec<_>>().join(", ");
    let listed = if name.len() + full.len() < LINE { full } else { shortened(numbers(6), LONGEST_ROW) };
    let mut text = format!("{name} = [");
    let mut column = text.len();
    for entry in listed.split_inclusive(", ") {
        if column + entry.len() > LINE {
            text = format!("{}\n    ", text.trim_end());
            column = 2;
        }
        text += entry;
        column += entry.len();
    }
    text + "]"
}

/// Arrays row by row and other values in threes, cut to a few lines.
pub fn grid(f: &mut Formatter, values: &Values) -> Result {
    const MOST_LINES: usize = 14;
    let all: Vec<(&str, f64)> = values.iter().collect();
    let rows: Vec<&[(&str, f64)]> = all.chunk_by(|a, b| follows(a.0, b.0)).collect();
    let lines = rows.chunk_by(|a, b| a.len() == 1 && b.len() == 1).flat_map(|run| run.chunks(3)).take(MOST_LINES);
    let cell = |row: &&[(&str, f64)]| match row {
        [(name, x)] => format!("{name} = {}", digits(*x, 10)),
        _ => array_row(row),
    };
    let singles = lines.clone().flatten().filter(|row| row.len() == 1);
    let width = singles.map(|row| cell(row).chars().count()).max().unwrap_or(0) + 3;
    for line in lines.clone() {
        writeln!(f, "  {}", line.iter().map(|row| format!("{:width$}", cell(row))).collect::<String>().trim_end())?;
    }
    match all.len() - lines.flatten().map(|row| row.len()).sum::<usize>() {
        0 => Ok(()),
        hidden => writeln!(f, "  and {hidden} more; the JSON has them all"),
    }
}

/// Where a point differs from another, as far as `precision` digits show.
pub fn differences(point: &Values, from: &Values, precision: usize, most: usize) -> String {
    let is_same = |a: f64, b: f64| digits(a, precision) == digits(b, precision) || (a - b).abs() < UNSEEN;
    let differing: Vec<_> = point.iter().zip(from.as_slice()).filter(|&((_, a), &b)| !is_same(a, b)).collect();
    let listed = shortened(differing.iter().map(|&((name, x), _)| format!("{name} = {}", digits(x, precision))), most);
    match differing.len() {
        0 => self::point(point, precision, most),
        count if count == from.as_slice().len() => listed,
        _ => format!("{listed}, and otherwise as the best"),
    }
}

pub fn reading(f: &mut Formatter, reading: Option<&str>) -> Result {
    let Some(text) = reading else { return Ok(()) };
    let cut = text.floor_char_boundary(400);
    writeln!(f, "Read as: {}{}", &text[..cut], if cut < text.len() { "..." } else { "" })
}

/// The warnings whose conditions hold.
pub fn applying<const N: usize>(warnings: [(bool, &str); N]) -> Vec<String> {
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect()
}

/// A bound that stays true when it is printed: itself if it is a small whole number, and otherwise one `step` further out.
pub fn outward(bound: f64, step: fn(f64) -> f64) -> f64 {
    if bound.fract() == 0.0 && bound.abs() < 1e15 { bound } else { step(bound) }
}

/// The definitions that were asked for.
pub fn shown(f: &mut Formatter, shown: &Values) -> Result {
    if shown.as_slice().is_empty() { Ok(()) } else { writeln!(f, "There, {}.", point(shown, 10, usize::MAX)) }
}

/// Ends a list of which only the first `shown` items were written.
pub fn more(f: &mut Formatter, count: usize, shown: usize) -> Result {
    if count > shown { writeln!(f, "  and {} more", count - shown) } else { Ok(()) }
}

/// The powers of ten of an error's second digit, and of the unit in which it and its value are written.
fn places(value: f64, error: f64) -> Option<(i32, i32)> {
    let power = |x: f64| format!("{x:.1e}").split_once('e').and_then(|(_, power)| power.parse::<i32>().ok());
    let last = power(error).filter(|_| error > FINEST * value.abs())? - 1;
    let first = power(value.abs().max(error))?;
    Some((last, if (-4..6).contains(&first) { 0 } else { first }))
}

fn rounded(x: f64, (last, unit): (i32, i32)) -> String {
    let whole = (x / 10f64.powi(last)).round() + 0.0;
    format!("{:.*}", (unit - last).max(0) as usize, whole * 10f64.powi(last - unit))
}

/// A value to the second digit of an error.
pub fn to_error(value: f64, error: f64) -> String {
    match places(value, error) {
        Some(places @ (_, 0)) => rounded(value, places),
        Some(places) => format!("{}e{}", rounded(value, places), places.1),
        None => digits(value, 10),
    }
}

/// As in `1.234 ± 0.056` and `(2.01 ± 0.13)e-5`.
pub fn estimate(value: f64, error: f64) -> String {
    match places(value, error) {
        Some(places @ (_, 0)) => format!("{} ± {}", rounded(value, places), rounded(error, places)),
        Some(places) => format!("({} ± {})e{}", rounded(value, places), rounded(error, places), places.1),
        None if error.is_nan() => digits(value, 10),
        None => format!("{} ± {}", digits(value, 12), digits(error, 2)),
    }
}

/// A line for each value, with its standard error where it has one.
pub fn estimates(f: &mut Formatter, estimates: &[Estimate], intervals: Option<(f64, &Intervals)>) -> Result {
    let width = estimates.iter().map(|estimate| estimate.to_string().chars().count()).max().unwrap_or(0);
    for estimate in estimates {
        let Some((ci, ends)) = intervals.and_then(|(ci, all)| Some((ci, all.get(estimate.name)?))) else {
            writeln!(f, "  {estimate}")?;
            continue;
        };
        let distances = ends.iter().flatten().map(|end| (end - estimate.value).abs());
        let near = distances.filter(|&apart| apart > 0.0).fold(f64::NAN, f64::min);
        let [lower, upper] = ends.map(|end| end.map_or("open".into(), |end| to_error(end, near)));
        writeln!(f, "  {:width$}   {ci}% interval [{lower}, {upper}]", estimate.to_string())?;
    }
    Ok(())
}

/// A named value with its standard error, which may be NaN.
#[derive(Clone, Copy)]
pub struct Estimate<'a> {
    pub name: &'a str,
    pub value: f64,
    pub error: f64,
}

impl<'a> Estimate<'a> {
    pub fn all(values: &'a Values, errors: Option<&Values>) -> Vec<Self> {
        let error = |k: usize| errors.map_or(f64::NAN, |errors| errors.as_slice()[k]);
        values.iter().enumerate().map(|(k, (name, value))| Self { name, value, error: error(k) }).collect()
    }
}

impl std::fmt::Display for Estimate<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Self { name, value, error } = *self;
        if value.is_nan() { write!(f, "{name} has no value") } else { write!(f, "{name} = {}", estimate(value, error)) }
    }
}

/// A cell of a CSV file, marked so that a spreadsheet does not take it for a formula.
pub fn as_text(cell: &str) -> String {
    let is_risky = cell.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
    format!("{}{cell}", if is_risky && cell.parse::<f64>().is_err() { "'" } else { "" })
}

/// A user's name as a header of a CSV file. It gets a prime if it is also one of the `taken` headers.
pub fn header(name: &str, taken: &[&str]) -> String {
    if taken.contains(&name) { format!("{name}'") } else { as_text(name) }
}
