//! Reads a cell as a number, with either a point or a comma before the decimals.

const MISSING: [&str; 16] =
    ["", "na", "<na>", "n/a", "#n/a", "n.a.", "nan", "nat", "null", "none", "missing", "-", "--", "–", "—", "?"];

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Separators of thousands count only between groups of three digits.
pub fn read(cell: &str, mark: char) -> Option<f64> {
    if !cell.starts_with(|c: char| c.is_ascii_digit() || "+-−.,".contains(c)) {
        return None;
    } else if let Some(number) = (mark == '.' || !cell.contains('.')).then(|| cell.parse::<f64>().ok()).flatten() {
        return Some(number).filter(|number| number.is_finite());
    } else if cell.ends_with(',') || cell.contains([':', '/']) {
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

pub fn is_number(cell: &str) -> bool {
    read(cell, '.').or_else(|| read(cell, ',')).is_some()
}

/// The cell that spoils a column.
pub struct Fault {
    pub row: usize,
    pub what: &'static str,
    pub help: &'static str,
}
