//! Reads a cell as a number, with either a point or a comma before the decimals.

const MISSING: [&str; 16] =
    ["", "na", "<na>", "n/a", "#n/a", "n.a.", "nan", "nat", "null", "none", "missing", "-", "--", "–", "—", "?"];

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

#[inline(always)]
pub fn read(cell: &str, mark: char) -> Option<f64> {
    match (mark == '.' || !cell.contains('.')).then(|| fast_float2::parse::<f64, _>(cell)) {
        Some(Ok(number)) => number.is_finite().then_some(number),
        _ => read_formatted(cell, mark),
    }
}

/// Separators of thousands count only between groups of three digits.
fn read_formatted(cell: &str, mark: char) -> Option<f64> {
    let begins_well = cell.starts_with(|c: char| matches!(c, '0'..='9' | '+' | '-' | '−' | '.' | ','));
    if !begins_well || cell.ends_with(',') || cell.contains([':', '/']) {
        return None;
    }
    let mut cell = cell.replace('−', "-");
    // Fortran's exponent. Without a mark or a sign, `1D5` is more likely a label.
    if cell.contains([mark, '+', '-']) {
        cell = cell.replace(['D', 'd'], "e");
    }
    let (whole, decimals) = cell.split_once(mark).unwrap_or((&cell, ""));
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’']).collect();
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let lead = groups[0].trim_start_matches(['-', '+']);
    let is_grouped = (1..=3).contains(&lead.len())
        && !lead.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3 && is_digits(group));
    let plain = if cell.contains(mark) { format!("{}.{decimals}", groups.concat()) } else { groups.concat() };
    plain.parse().ok().filter(|number: &f64| number.is_finite() && (groups.len() == 1 || is_grouped))
}

#[inline]
pub fn is_number(cell: &str) -> bool {
    is_short_decimal(cell) || read(cell, '.').or_else(|| read(cell, ',')).is_some()
}

/// Such as `-12.5`. Telling takes far less than reading it.
#[inline]
fn is_short_decimal(cell: &str) -> bool {
    const LONGEST: usize = 30;
    let unsigned = &cell.as_bytes()[usize::from(cell.as_bytes().first() == Some(&b'-'))..];
    let count = |(digits, points), byte: &u8| {
        (digits + usize::from(byte.is_ascii_digit()), points + usize::from(*byte == b'.'))
    };
    let (digits, points) = unsigned.iter().fold((0, 0), count);
    (1..=LONGEST).contains(&digits) && points <= 1 && digits + points == unsigned.len()
}

/// A column's numbers by one decimal mark, with NaN where one is missing, or else the first row that is neither.
pub type Reading = Result<Vec<f64>, usize>;

/// Adds the next cells of a column to its reading.
#[inline]
pub fn read_on<'a>(reading: &mut Reading, cells: impl Iterator<Item = &'a str>, mark: char) {
    let Ok(numbers) = reading else { return };
    for cell in cells {
        match read(cell, mark) {
            Some(number) => numbers.push(number),
            None if is_missing(cell) => numbers.push(f64::NAN),
            None => return *reading = Err(numbers.len()),
        }
    }
}

/// The cell that spoils a column.
pub struct Fault {
    pub row: usize,
    pub what: &'static str,
    pub help: &'static str,
}
