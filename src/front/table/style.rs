//! Reads a column as numbers, with the decimal mark that its table shows.

use super::grid::{Grid, Separator};
use super::number::{Fault, Reading, read, read_on};
use std::ops::Range;

/// Loggers write these for no reading, and meters the last two for an overload.
const SENTINELS: [f64; 9] = [-999.0, -999.9, -999.99, -999.25, -9999.0, -9999.9, -99999.0, 9.9e37, 9.91e37];
/// A sentinel is this many times as large as any true value of its sign.
const SENTINEL_RATIO: f64 = 5.0;
/// The rows from which a table's decimal mark is judged.
const SAMPLE: usize = 1000;

/// What a table shows of how it writes numbers.
#[derive(Clone, Copy)]
pub struct Style {
    /// The decimal mark, if some cell can be read with only that one, and none with only the other.
    mark: Option<char>,
    separator: Separator,
}

impl Style {
    pub const UNKNOWN: Self = Self { mark: None, separator: Separator::Byte(b',') };

    pub fn of(grid: &Grid, lines: Range<usize>) -> Self {
        let stride = 1 + lines.len() / SAMPLE;
        let rows = lines.step_by(stride).map(|at| grid.line(at)).filter(|line| line.has_value());
        // A sheet's own numbers have an exponent, and say nothing of those that were typed as text.
        let is_typed = |cell: &&str| !(grid.separator == Separator::Places && cell.contains('e'));
        let shows = |mark: char, other: char| {
            let cells = rows.clone().filter(|line| mark == '.' || !line.is_plain()).flat_map(|line| line.cells());
            let mut marked = cells.filter(|cell| cell.contains(mark)).filter(is_typed);
            marked.any(|cell| read(cell, mark).is_some() && read(cell, other).is_none())
        };
        let mark = match (shows('.', ','), shows(',', '.')) {
            (true, false) => Some('.'),
            (false, true) => Some(','),
            _ => None,
        };
        Self { mark, separator: grid.separator }
    }

    /// One cell, by the likelier mark.
    #[inline]
    pub fn value(self, cell: &str) -> Option<f64> {
        let [first, second] = if self.prefers_comma() { [',', '.'] } else { ['.', ','] };
        read(cell, first).or_else(|| read(cell, second))
    }

    fn prefers_comma(self) -> bool {
        self.mark.map_or(self.separator == Separator::Byte(b';'), |mark| mark == ',')
    }

    /// The worth of a number's last digit.
    pub fn last_place(self, cell: &str) -> f64 {
        let (digits, exponent) = cell.split_once(['e', 'E']).unwrap_or((cell, "0"));
        let decimals = digits.rsplit_once(['.', ',']).map_or(0, |(_, decimals)| decimals.len());
        10f64.powf(exponent.parse().unwrap_or(0.0) - decimals as f64)
    }

    /// Picks the reading that is meant of a column such as `1.950`. `cell` is the first that they differ in.
    fn choose(self, by_point: Vec<f64>, by_comma: Vec<f64>, cell: &str) -> Option<Vec<f64>> {
        // As in `950` beside `1.950`.
        let has_hundreds = by_point.iter().zip(&by_comma).any(|(a, b)| a == b && a.abs() >= 100.0);
        match (self.mark, cell.contains(',')) {
            (Some('.'), _) => Some(by_point),
            (_, true) => (self.prefers_comma() && !has_hundreds).then_some(by_comma),
            (None, false) if self.separator == Separator::Byte(b',') => Some(by_point),
            (_, false) => (!self.prefers_comma() && !has_hundreds).then_some(by_point),
        }
    }

    /// A column's numbers, with NaN where one is missing, given their reading with a point.
    pub fn numbers<'a>(
        self,
        cells: impl Iterator<Item = &'a str> + Clone,
        by_point: Reading,
    ) -> Result<Vec<f64>, Fault> {
        let mut by_comma = Err(0);
        if cells.clone().any(|cell| cell.bytes().any(|byte| matches!(byte, b'.' | b','))) {
            by_comma = Ok(Vec::new());
            read_on(&mut by_comma, cells.clone(), ',');
        }
        let values = match (by_point, by_comma) {
            (Ok(by_point), Ok(by_comma)) => match by_point
                .iter()
                .zip(&by_comma)
                .position(|(a, b)| a.to_bits() != b.to_bits())
            {
                None => by_point,
                Some(row) => {
                    self.choose(by_point, by_comma, cells.clone().nth(row).unwrap_or_default()).ok_or(Fault {
                        row,
                        what: "could have a decimal mark or a thousands separator",
                        help: "remove the separators of thousands; or, for decimals, add a 0 to the end of this cell",
                    })?
                }
            },
            (Ok(values), _) | (_, Ok(values)) => values,
            (Err(a), Err(b)) => {
                return Err(Fault {
                    row: a.max(b),
                    what: "is not a number like the rest",
                    help: "correct it, or write NA if the value is missing",
                });
            }
        };
        match sentinel(&values).filter(|&row| cells.clone().nth(row).is_some_and(|cell| !cell.ends_with("e0"))) {
            Some(row) => Err(Fault {
                row,
                what: "could be a number, or a code for no value",
                help: "write NA if the value is missing, or a number in the form -999e0",
            }),
            None => Ok(values),
        }
    }
}

/// The first row with a customary code for no value, if that lies far from all other values.
fn sentinel(values: &[f64]) -> Option<usize> {
    let row = values.iter().position(|x| x.abs() >= 999.0 && SENTINELS.contains(x))?;
    let code = values[row];
    values.iter().all(|&x| x == code || !(SENTINEL_RATIO * x / code > 1.0) && !(x.abs() > code.abs())).then_some(row)
}
