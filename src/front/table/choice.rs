//! Chooses, among the ways to read a file, the one whose columns a problem names.

use super::time::Epoch;
use super::{Column, Table, not_utf8};
use crate::error::Error;
use crate::phrase::{Mention, OptionName, phrase};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use unicode_normalization::UnicodeNormalization;

/// A block with fewer rows is a note, unless its header is what a problem names.
const FEWEST_ROWS: usize = 3;

/// Where in a file a table stands.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Origin {
    pub sheet: Option<String>,
    /// The table's first and last line.
    pub lines: (u32, u32),
    /// Whether its series run along the lines.
    pub is_transposed: bool,
}

/// The names that a text could mean.
pub(super) struct Words(FxHashSet<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let text: String = text.nfc().collect();
        let code: Vec<&str> = text.lines().map(|line| line.split('#').next().unwrap_or_default()).collect();
        let code = code.join(" ");
        let both = format!("{code} {}", code.replace('.', "_"));
        let words = both.split(|c: char| !c.is_alphanumeric() && c != '_');
        Self(
            words
                .map(|word| word.trim_start_matches(char::is_numeric))
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect(),
        )
    }

    pub fn name(&self, column: &Column) -> bool {
        self.0.contains(&column.name)
    }

    /// Refuses a word that may be the name of a column whose header was not saved as UTF-8.
    fn check_spelling(&self, column: &Column) -> Result<(), Error> {
        let stem = column.stem();
        let in_ascii = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
        let is_meant = |word: &String| !word.is_ascii() && in_ascii(word) == in_ascii(stem);
        if stem.contains(char::REPLACEMENT_CHARACTER) && self.0.iter().any(is_meant) && !self.name(column) {
            return Err(not_utf8(&format!("the header `{}`", column.header)));
        }
        Ok(())
    }
}

impl Table {
    /// Adds other readings of the same file.
    pub(super) fn or(mut self, mut other: Self) -> Self {
        let further = std::mem::take(&mut other.others);
        self.others.extend([other].into_iter().chain(further));
        self
    }

    fn is_named_by_header(&self, words: &Words) -> bool {
        self.columns.iter().any(|column| words.name(column) && column.header.starts_with(&column.name))
    }

    /// How well it answers to the words. Of two tables that answer equally well, either may be meant.
    fn merit(&self, words: &Words) -> (usize, usize, bool, bool) {
        let named = self.columns.iter().filter(|column| words.name(column));
        let is_by_header = self.is_named_by_header(words);
        let is_list_of_settings =
            self.columns.iter().filter(|column| !column.has_words).count() < 2 && self.columns.len() > 1;
        let numeric = named.clone().filter(|column| !column.has_words).count();
        (named.count(), numeric, is_by_header || self.rows() >= FEWEST_ROWS, is_by_header || !is_list_of_settings)
    }

    fn rivalry(&self, other: &Self) -> Error {
        let first = &self.origin;
        let second = &other.origin;
        if let (Some(a), Some(b)) = (&first.sheet, &second.sheet)
            && a != b
        {
            let help = phrase!["pick one, as in ", OptionName::Sheet.with(format!("\"{a}\""))];
            return Error::new(format!("the sheets `{a}` and `{b}` could each be the data")).with_help(help);
        }
        let ranges = [first.lines.min(second.lines), first.lines.max(second.lines)];
        let [a, b] = ranges.map(|(from, to)| format!("{from}:{to}"));
        let [upper, lower] = ranges.map(|(from, to)| Mention::lines(Some(from), to));
        Error::new(format!("the tables on lines {a} and {b} could each be the data")).with_help(phrase![
            "pick one with ",
            upper,
            " or ",
            lower
        ])
    }

    /// The reading of the file that a text names, or with no text the only one that is likely.
    pub(super) fn chosen_by(&self, words: Option<&Words>) -> Result<Self, Error> {
        let no_words = Words::of("");
        let is_all_used = words.is_none();
        let words = words.unwrap_or(&no_words);
        let all = || [self].into_iter().chain(&self.others);
        // The corner of a table heads both its first column and its first line.
        let names_a_column = |table: &Self| table.columns.iter().skip(1).any(|column| words.name(column));
        let is_upright = all().any(|table| !table.origin.is_transposed && names_a_column(table));
        let is_possible = |table: &&Self| !table.origin.is_transposed || !is_upright && table.merit(words).1 > 0;
        let possible = all().filter(is_possible);
        let best = possible.clone().min_by_key(|table| Reverse((table.merit(words), table.rows()))).unwrap_or(self);
        let merit = best.merit(words);
        let is_rival = |other: &&Self| {
            let is_elsewhere = other.origin.sheet != best.origin.sheet || other.origin.lines != best.origin.lines;
            is_elsewhere && other.origin.is_transposed == best.origin.is_transposed && other.merit(words) == merit
        };
        all().flat_map(|table| &table.columns).try_for_each(|column| words.check_spelling(column))?;
        if let Some(rival) = possible.clone().find(is_rival).filter(|_| is_all_used || merit.0 > 0) {
            return Err(best.rivalry(rival));
        } else if let Some(refusal) = &best.refusal {
            return Err(refusal.clone());
        } else if let Some(doubt) = best.header_doubt.as_ref().filter(|_| !best.is_named_by_header(words)) {
            return Err(doubt.clone());
        }
        let mut warnings = best.warnings.clone();
        if let Some(sheet) = &best.origin.sheet
            && all().any(|other| other.origin.sheet != best.origin.sheet)
        {
            warnings.push(format!("the sheet `{sheet}` is read, since it has the columns"));
        }
        let stacked_rows = best.stacked_rows.clone();
        Ok(Self { columns: best.columns.clone(), warnings, stacked_rows, ..Self::new() })
    }

    /// Picks from each file the table that a problem's text names, and stacks those. The dates and times that it names
    /// count from one origin.
    pub(crate) fn for_text<'a>(files: impl Iterator<Item = &'a Self>, text: &str) -> Result<Option<Self>, Error> {
        let words = Words::of(text);
        let mut tables = files.map(|file| file.chosen_by(Some(&words))).collect::<Result<Vec<_>, _>>()?;
        let Some(mut table) = (if tables.len() > 1 { Some(Self::stacked(&tables)?) } else { tables.pop() }) else {
            return Ok(None);
        };
        let timed = || {
            table
                .columns
                .iter()
                .filter(|column| words.name(column))
                .filter_map(|column| Some((column, column.epoch()?)))
        };
        if let Some((first, epoch)) = timed().next()
            && let Some((other, _)) = timed().find(|(_, other)| other.kind.is_at_odds_with(epoch.kind))
        {
            return Err(Error::new(format!(
                "only one of `{}` and `{}` has an offset from UTC",
                first.header, other.header
            ))
            .with_help("write both with an offset, or both without"));
        }
        let epochs: Vec<Epoch> = timed().map(|(_, epoch)| epoch.clone()).collect();
        for column in table.columns.iter_mut().filter(|_| !epochs.is_empty()) {
            let kind = if words.name(column) { column.epoch().map(|epoch| epoch.kind) } else { Some(epochs[0].kind) };
            column.shared_epoch = epochs.iter().filter(|epoch| Some(epoch.kind) == kind).cloned().reduce(Epoch::shared);
        }
        Ok(Some(table))
    }

    /// The table of new rows for a fit to `fitted`, whose dates it counts as that does. `names` are the fit's columns.
    pub(crate) fn counted_as(&self, fitted: &Self, names: &str) -> Result<Self, Error> {
        let words = Words::of(names);
        let mut table = self.chosen_by(Some(&words))?;
        for column in table.columns.iter_mut().filter(|column| words.name(column)) {
            let namesake = fitted.columns.iter().rfind(|other| other.name == column.name);
            column.shared_epoch = namesake.and_then(Column::epoch).cloned();
            if column.epoch().zip(column.shared_epoch.as_ref()).is_some_and(|(new, old)| new.kind != old.kind) {
                return Err(Error::new(format!(
                    "the times in `{}` are not of the kind that was fitted",
                    column.header
                ))
                .with_help("write them in the same form as in the data"));
            }
        }
        Ok(table)
    }
}
