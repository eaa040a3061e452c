//! Reads a column as the labels of groups.

use super::number::is_missing;
use super::{Series, not_utf8};
use crate::error::Error;
use crate::limits;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use unicode_normalization::UnicodeNormalization;

/// What programs write for a missing label. Other spellings, such as `Na` and `none`, name things.
const NO_LABEL: [&str; 9] = ["", "N/A", "n/a", "#N/A", "n.a.", "NaN", "nan", "NaT", "<NA>"];
/// These are written for a missing label, and also name a region, a genotype or a sign.
const EITHER: [&str; 10] = ["NA", "na", "NULL", "null", "missing", "-", "--", "–", "—", "?"];

#[derive(Clone)]
pub struct Labels {
    pub names: Vec<String>,
    /// For each row the place of its label in `names`, or NaN.
    pub rows: Series,
    pub warning: Option<String>,
    /// Why the groups are not clear.
    pub refusal: Option<Error>,
}

/// The same for labels that look alike, whatever their Unicode form or their spaces.
pub fn key(label: &str) -> String {
    let visible: String = label.nfkc().filter(|c| !matches!(c, '\u{200b}' | '\u{feff}' | '\u{ad}')).collect();
    visible.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether one of [`EITHER`] is a label, by the other labels and how often each occurs. `None` if it could be both.
fn is_label(word: &str, count: usize, others: &[(&str, usize)]) -> Option<bool> {
    let is_code = |label: &str| label.chars().all(|c| c.is_ascii_uppercase());
    let is_like_others = match word {
        "NA" => others.iter().all(|(label, _)| is_code(label)) && others.iter().any(|(label, _)| label.len() > 1),
        "na" => others.iter().all(|(label, _)| label.len() <= 2 && label.chars().all(|c| c.is_ascii_lowercase())),
        "-" | "--" | "–" => return Some(others.iter().any(|(label, _)| label.starts_with('+'))),
        _ => false,
    };
    let is_as_common = count > 1 && others.iter().any(|&(_, other)| other <= count);
    (is_like_others == is_as_common || others.is_empty()).then_some(is_as_common)
}

/// Labels such as `North` and `north` are two groups, and the result shows both.
fn near_miss(header: &str, names: &[String]) -> Option<String> {
    let mut seen = FxHashMap::default();
    let loosely = |name: &str| name.to_lowercase().replace([' ', '_'], "");
    let (first, second) = names.iter().find_map(|name| Some((seen.insert(loosely(name), name)?, name)))?;
    Some(format!("`{first}` and `{second}` in the column `{header}` are two groups; spell them alike if they are one"))
}

/// Whether labels are written only in the first row of each run, so that most have an `empty` cell below them.
fn are_headings(rows: &[usize], empty: Option<usize>) -> bool {
    let is_empty = |at: &usize| Some(*at) == empty;
    let labelled = rows.iter().filter(|at| !is_empty(at)).count();
    let followed = rows.windows(2).filter(|pair| !is_empty(&pair[0]) && is_empty(&pair[1])).count();
    let is_repeated = rows.windows(2).any(|pair| pair[0] == pair[1] && !is_empty(&pair[0]));
    !rows.first().is_none_or(is_empty) && !is_repeated && 2 * followed > labelled
}

impl Labels {
    /// `None` if there are too many different ones. `numbers` is the column's values, if it holds numbers.
    pub fn read<'a>(header: &str, cells: impl Iterator<Item = Cow<'a, str>>, numbers: Option<&[f64]>) -> Option<Self> {
        let mut by_spelling = FxHashMap::<Cow<str>, usize>::default();
        let mut by_key = FxHashMap::<String, usize>::default();
        // Each label's name, its first spelling and its number of rows.
        let mut found: Vec<(String, String, usize)> = Vec::new();
        let mut rows = Vec::new();
        let mut refusal = None;
        let unclear = |message: String, help: &str| Some(Error::new(message).with_help(help));
        for (row, cell) in cells.enumerate() {
            let at = *by_spelling.entry(cell).or_insert_with_key(|cell| {
                let number = numbers.map(|numbers| numbers[row]).filter(|number| !number.is_nan());
                let name = match number {
                    Some(number) => (number + 0.0).to_string(),
                    None if numbers.is_some() && !cell.eq_ignore_ascii_case("none") && is_missing(cell) => {
                        String::new()
                    }
                    None => cell.nfc().collect(),
                };
                let at = *by_key.entry(key(&name)).or_insert(found.len());
                if at == found.len() {
                    found.push((name, cell.to_string(), 0));
                }
                let [first, this] =
                    [&*found[at].1, cell].map(|text| text.strip_suffix(".0").unwrap_or(text).replace(',', "."));
                if number.is_some() && first != this && !first.contains('e') && !this.contains('e') {
                    let message =
                        format!("`{}` and `{cell}` in the column `{header}` could be one group or two", found[at].1);
                    refusal = unclear(message, "spell them alike, or put a letter before each");
                }
                at
            });
            found[at].2 += 1;
            rows.push(at);
            if found.len() > limits::PARAMETERS + NO_LABEL.len() {
                return None;
            }
        }
        if let Some((name, ..)) = found.iter().find(|(name, ..)| name.contains(char::REPLACEMENT_CHARACTER)) {
            refusal = Some(not_utf8(&format!("the label `{name}` in the column `{header}`")));
        } else if are_headings(&rows, found.iter().position(|(name, ..)| name.is_empty())) {
            let message =
                format!("the empty cells in the column `{header}` could be missing labels, or repeat the one above");
            refusal = unclear(message, "write the label in every row, or NaN where there is none");
        }
        let is_plain = |name: &str| !NO_LABEL.contains(&name) && !EITHER.contains(&name);
        let others: Vec<(&str, usize)> =
            found.iter().map(|(name, _, count)| (&**name, *count)).filter(|(name, _)| is_plain(name)).collect();
        let mut names = Vec::new();
        let mut places = Vec::new();
        for (name, _, count) in &found {
            let verdict =
                if EITHER.contains(&&**name) { is_label(name, *count, &others) } else { Some(is_plain(name)) };
            if verdict.is_none() {
                let message = format!("`{name}` in the column `{header}` could be a group, or a missing label");
                refusal = unclear(message, "give the group another name, or leave the cells empty");
            }
            places.push(if verdict == Some(false) { f64::NAN } else { names.len() as f64 });
            names.extend((verdict != Some(false)).then(|| name.clone()));
        }
        let rows = rows.into_iter().map(|at| places[at]).collect();
        (1..=limits::PARAMETERS).contains(&names.len()).then(|| Self {
            warning: near_miss(header, &names),
            names,
            rows,
            refusal,
        })
    }
}
