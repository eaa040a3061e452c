//! Reads a column as the labels of groups.

use super::number::is_missing;
use super::{Series, not_utf8};
use crate::error::Error;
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

/// A key that is equal for labels that look alike, whatever their Unicode form or their spaces.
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

/// One label, in all its spellings.
struct Group {
    name: String,
    first_spelling: String,
    rows: usize,
}

/// The groups of a column before the missing labels are left out.
#[derive(Default)]
struct Census {
    groups: Vec<Group>,
    by_key: FxHashMap<String, usize>,
    refusal: Option<Error>,
}

impl Census {
    fn doubt(&mut self, message: String, help: &str) {
        self.refusal = Some(Error::new(message).with_help(help));
    }

    /// The group of a spelling that is new. In a column of numbers, `number` is the cell's value or NaN.
    fn group_of(&mut self, header: &str, cell: &str, number: Option<f64>) -> usize {
        let name = match number {
            Some(number) if !number.is_nan() => (number + 0.0).to_string(),
            Some(_) if !cell.eq_ignore_ascii_case("none") && is_missing(cell) => String::new(),
            _ => cell.nfc().collect(),
        };
        let at = *self.by_key.entry(key(&name)).or_insert(self.groups.len());
        if at == self.groups.len() {
            self.groups.push(Group { name, first_spelling: cell.into(), rows: 0 });
        }
        let first = &self.groups[at].first_spelling;
        let [a, b] = [first, cell].map(|text| text.strip_suffix(".0").unwrap_or(text).replace(',', "."));
        if number.is_some_and(|number| !number.is_nan()) && a != b && !a.contains('e') && !b.contains('e') {
            let message = format!("`{first}` and `{cell}` in the column `{header}` could be one group or two");
            self.doubt(message, "spell them alike, or put a letter before each");
        }
        at
    }

    /// Whether each group has a label, and not a word for a missing one.
    fn are_labelled(&mut self, header: &str) -> Vec<bool> {
        let is_plain = |name: &str| !NO_LABEL.contains(&name) && !EITHER.contains(&name);
        let plain = self.groups.iter().filter(|group| is_plain(&group.name));
        let others: Vec<(&str, usize)> = plain.map(|group| (&*group.name, group.rows)).collect();
        let verdict = |Group { name, rows, .. }: &Group| {
            if EITHER.contains(&&**name) { is_label(name, *rows, &others) } else { Some(is_plain(name)) }
        };
        let verdicts: Vec<Option<bool>> = self.groups.iter().map(verdict).collect();
        if let Some(at) = verdicts.iter().rposition(Option::is_none) {
            let name = &self.groups[at].name;
            let message = format!("`{name}` in the column `{header}` could be a group, or a missing label");
            self.doubt(message, "give the group another name, or leave the cells empty");
        }
        verdicts.into_iter().map(|verdict| verdict != Some(false)).collect()
    }
}

impl Labels {
    /// `None` if there are none. `numbers` is the column's values, if it holds numbers.
    pub fn read<'a>(header: &str, cells: impl Iterator<Item = Cow<'a, str>>, numbers: Option<&[f64]>) -> Option<Self> {
        let mut census = Census::default();
        let mut by_spelling = FxHashMap::<Cow<str>, usize>::default();
        let mut rows = Vec::new();
        for (row, cell) in cells.enumerate() {
            let number = numbers.map(|numbers| numbers[row]);
            let at = *by_spelling.entry(cell).or_insert_with_key(|cell| census.group_of(header, cell, number));
            census.groups[at].rows += 1;
            rows.push(at);
        }
        if let Some(group) = census.groups.iter().find(|group| group.name.contains(char::REPLACEMENT_CHARACTER)) {
            census.refusal = Some(not_utf8(&format!("the label `{}` in the column `{header}`", group.name)));
        } else if are_headings(&rows, census.groups.iter().position(|group| group.name.is_empty())) {
            let message =
                format!("the empty cells in the column `{header}` could be missing labels, or repeat the one above");
            census.doubt(message, "write the label in every row, or NaN where there is none");
        }
        let are_labelled = census.are_labelled(header);
        let mut names = Vec::new();
        let mut places = vec![f64::NAN; census.groups.len()];
        for (at, group) in census.groups.into_iter().enumerate().filter(|(at, _)| are_labelled[*at]) {
            places[at] = names.len() as f64;
            names.push(group.name);
        }
        if names.is_empty() {
            return None;
        }
        let rows = rows.into_iter().map(|at| places[at]).collect();
        Some(Self { warning: near_miss(header, &names), names, rows, refusal: census.refusal })
    }
}
