//! Tells the rows that sum a table up from its data.

use super::number::Numbers;

/// In lower case, and without spaces or punctuation.
const SUMMARIES: &str = "total totals grandtotal subtotal sum mean average avg median stdev stddev standarddeviation \
                         stderr standarderror variance";
/// These also name people, places and things.
const EITHER: &str = "sd std se sem min max minimum maximum n count var cv rsd range mode all overall";
/// A total or a mean is printed to about three digits or more.
const ROUNDING: f64 = 2e-3;

/// What a row's first cell says of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Label {
    Data,
    Summary,
    /// Such as `SD` or `Max`.
    Either,
    /// Only its first word is a summary's, as in `Mean of 4` and `Total protein`.
    Phrase,
}

pub fn label(cells: &[impl AsRef<str>]) -> Label {
    let first = cells.iter().map(AsRef::as_ref).find(|cell| !cell.is_empty()).unwrap_or_default();
    if !first.starts_with(char::is_alphabetic) {
        return Label::Data;
    }
    let is_among = |words: &str, text: &str| {
        let letters = text.bytes().filter(|byte| !b" .:_".contains(byte)).map(|byte| byte.to_ascii_lowercase());
        words.split(' ').any(|word| word.bytes().eq(letters.clone()))
    };
    let word = first.split([' ', '(']).next().unwrap_or_default();
    if is_among(SUMMARIES, first) {
        Label::Summary
    } else if is_among(EITHER, first) {
        Label::Either
    } else if word.len() < first.len() && (is_among(SUMMARIES, word) || is_among(EITHER, word)) {
        Label::Phrase
    } else {
        Label::Data
    }
}

/// Whether the last row has room for a label, and holds the sum or the mean of each column of numbers, in any language.
pub fn ends_in_one(columns: &[Numbers]) -> bool {
    let numeric = columns.iter().filter_map(Numbers::numbers).filter_map(<[f64]>::split_last);
    let filled: Vec<(&f64, &[f64])> = numeric.filter(|(last, above)| !last.is_nan() && above.len() > 2).collect();
    let holds = |is_mean: bool| {
        filled.iter().all(|&(last, above)| {
            let present = above.iter().filter(|x| !x.is_nan());
            let expected = present.clone().sum::<f64>() / if is_mean { present.clone().count() as f64 } else { 1.0 };
            // Where the data lie close together, any row is near their mean.
            let spread = present.map(|x| (x - expected).abs()).fold(0.0, f64::max);
            (last - expected).abs() <= ROUNDING * expected.abs().min(10.0 * spread)
        })
    };
    (1..columns.len()).contains(&filled.len()) && (holds(false) || holds(true))
}
