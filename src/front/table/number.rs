//! Reads a column's cells as numbers, with either a point or a comma before the decimals.

use super::words::{Labels, Timestamps, is_missing};
use crate::error::Error;
use std::sync::Arc;

/// From this many rows on, and after each doubling, a column of numbers is asked whether it could still be labels.
const FIRST_LOOK: usize = 2048;
const DECIMAL_MARKS: [char; 2] = ['.', ','];

/// The first cell that spoils a column.
#[derive(Clone)]
pub struct Fault {
    place: String,
    cell: String,
    is_ambiguous: bool,
}

impl Fault {
    pub fn new(unit: &str, number: u64, cell: &str) -> Self {
        Self { place: format!("{unit} {number}"), cell: cell.chars().take(40).collect(), is_ambiguous: false }
    }

    pub fn in_file(&self, number: usize) -> Self {
        Self { place: format!("file {number}, {}", self.place), ..self.clone() }
    }

    pub fn error(&self, position: usize, header: &str) -> Error {
        let (what, help) = match self.is_ambiguous {
            true => (
                "could have a decimal mark or a thousands separator",
                "save the table without thousands separators, and with decimal points",
            ),
            false => ("is not a number like the rest", "correct it, or leave it empty to drop the row"),
        };
        Error::new(format!(
            "{}, column {position} (`{header}`) of the table: `{}` {what}",
            self.place,
            self.cell.escape_debug()
        ))
        .with_help(help)
    }
}

/// Separators of thousands count only between groups of three digits.
fn read(cell: &str, mark: char) -> Option<f64> {
    if let Some(number) = (mark == '.' || !cell.contains('.')).then(|| cell.parse::<f64>().ok()).flatten() {
        return Some(number).filter(|number| number.is_finite());
    }
    let cell = cell.replace('−', "-");
    let (whole, decimals) = cell.split_once(mark).unwrap_or((&cell, ""));
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let lead = groups[0].trim_start_matches(['-', '+']);
    let is_grouped = (1..=3).contains(&lead.len())
        && !lead.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3 && is_digits(group));
    let plain = if cell.contains(mark) { format!("{}.{decimals}", groups.concat()) } else { groups.concat() };
    plain.parse().ok().filter(|number: &f64| number.is_finite() && (groups.len() == 1 || is_grouped))
}

pub fn is_number(cell: &str) -> bool {
    DECIMAL_MARKS.iter().any(|&mark| read(cell, mark).is_some())
}

/// A column as read with each decimal mark, until that meets a cell that it cannot read.
#[derive(Clone)]
pub struct Numbers {
    readings: [Result<Vec<f64>, (usize, Fault)>; 2],
    /// The first cell that the two read differently.
    disputed: Option<Fault>,
    /// The cells so far as they were typed, a line each, while they may yet turn out to be labels such as `01` or `none`.
    typed: Option<String>,
    /// Once neither can read it: the column as labels and as timestamps, while it can be those.
    pub words: Option<(Option<Labels>, Option<Timestamps>)>,
}

impl Default for Numbers {
    fn default() -> Self {
        Self { readings: [Ok(Vec::new()), Ok(Vec::new())], disputed: None, typed: Some(String::new()), words: None }
    }
}

impl Numbers {
    /// A message would name the cell by `unit` and `number`, as in "line 7".
    pub fn push(&mut self, cell: &str, unit: &str, number: u64) {
        let fault = || Fault::new(unit, number, cell);
        if self.words.is_none()
            && !self.readings.iter().zip(DECIMAL_MARKS).any(|(own, mark)| own.is_ok() && read(cell, mark).is_some())
            && !is_missing(cell)
        {
            let read = |typed: String| {
                (Labels::of(typed.lines()), typed.lines().try_fold(Timestamps::default(), Timestamps::with))
            };
            self.words = Some(self.typed.take().map(read).unwrap_or_default());
        }
        self.keep_typed(cell);
        if let Some((labels, timestamps)) = &mut self.words {
            *labels = labels.take().and_then(|labels| labels.with(cell));
            *timestamps = timestamps.take().and_then(|timestamps| timestamps.with(cell));
        }
        for (reading, mark) in self.readings.iter_mut().zip(DECIMAL_MARKS) {
            if let Ok(values) = reading {
                match read(cell, mark).or_else(|| is_missing(cell).then_some(f64::NAN)) {
                    Some(number) => values.push(number),
                    None => *reading = Err((values.len(), fault())),
                }
            }
        }
        if let ([Ok(a), Ok(b)], None) = (&self.readings, &self.disputed) {
            self.disputed = (a.last().map(|x| x.to_bits()) != b.last().map(|x| x.to_bits())).then(fault);
        }
    }

    fn keep_typed(&mut self, cell: &str) {
        let Some(typed) = &mut self.typed else { return };
        typed.extend([cell, "\n"]);
        let rows = self.readings.iter().flatten().next().map_or(0, Vec::len);
        if rows >= FIRST_LOOK && rows.is_power_of_two() && Labels::of(typed.lines()).is_none() {
            self.typed = None;
        }
    }

    /// The column by either reading, if it holds numbers.
    pub fn numbers(&self) -> Option<&[f64]> {
        self.readings.iter().flatten().map(Vec::as_slice).find(|values| values.iter().any(|x| !x.is_nan()))
    }

    /// A warning, if marks that [`Self::finish`] takes for decimal ones may well separate thousands.
    pub fn doubt(&self, style: Option<usize>, delimiter: u8) -> Option<String> {
        let ([Ok(point), Ok(comma)], Some(Fault { place, cell, .. })) = (&self.readings, &self.disputed) else {
            return None;
        };
        // As in `950` beside `1.950`.
        let has_hundreds = point.iter().zip(comma).any(|(a, b)| a == b && a.abs() >= 100.0);
        let is_doubtful = match style {
            // Semicolons are the custom where points separate thousands.
            None => has_hundreds || delimiter == b';',
            Some(mark) => has_hundreds && mark == 1,
        };
        is_doubtful.then(|| {
            format!(
                "`{cell}` in {place} is read with three decimals; if its mark separates thousands, remove such marks"
            )
        })
    }

    /// `style` is the place of the table's decimal mark, if its other columns or its separator show which it is.
    pub fn finish(self, style: Option<usize>) -> Result<Arc<[f64]>, Fault> {
        match (self.readings, self.disputed) {
            ([Ok(_), Ok(_)], Some(fault)) if style.is_none() && fault.cell.contains(',') => {
                Err(Fault { is_ambiguous: true, ..fault })
            }
            ([Ok(_), Ok(_)], Some(fault)) if style == Some(1) && fault.cell.contains('.') => {
                Err(Fault { is_ambiguous: true, ..fault })
            }
            ([Ok(point), Ok(comma)], _) => Ok(if style == Some(1) { comma } else { point }.into()),
            ([Ok(values), _] | [_, Ok(values)], _) => Ok(values.into()),
            ([Err(point), Err(comma)], _) => Err(if comma.0 > point.0 { comma.1 } else { point.1 }),
        }
    }
}

pub fn style(columns: &[Numbers], delimiter: u8) -> Option<usize> {
    let is_shown =
        |mark: usize| columns.iter().any(|column| column.readings[mark].is_ok() && column.readings[1 - mark].is_err());
    let has_commas =
        || columns.iter().any(|column| column.disputed.as_ref().is_some_and(|fault| fault.cell.contains(',')));
    match [0, 1].map(is_shown) {
        [true, false] => Some(0),
        [false, true] => Some(1),
        [false, false] if delimiter == b';' && has_commas() => Some(1),
        _ => None,
    }
}
