//! An answer to many digits, and as formulas.

use super::record::record;
use super::text;
use std::collections::BTreeMap;

/// The coordinates that a report shows.
const MOST_SHOWN: usize = 12;

record! {
    /// Decimals whose last digit is off by less than one. A number that cannot be told from zero is given as `0 ± 1e-60`.
    Digits {
        /// The formula's value.
        value: String => &str,
        /// The point, by name.
        point: BTreeMap<String, String> => &BTreeMap<String, String>,
    }
}

record! {
    /// Formulas in the language of problems. A number that matches none has none.
    ClosedForms {
        /// For the formula's value.
        value: Option<String> => Option<&str>,
        /// For the point, by name.
        point: BTreeMap<String, Option<String>> => &BTreeMap<String, Option<String>>,
    }
}

/// One line for each variable.
pub(super) fn write_point(
    f: &mut std::fmt::Formatter,
    names: &[String],
    point: &BTreeMap<String, String>,
) -> std::fmt::Result {
    names
        .iter()
        .take(MOST_SHOWN)
        .filter_map(|name| point.get_key_value(name))
        .try_for_each(|(name, digits)| writeln!(f, "  {name} = {digits}"))?;
    text::more(f, names.len(), MOST_SHOWN)
}

impl ClosedForms {
    /// Leaves out what the printed decimals say already.
    pub(super) fn write_report(&self, f: &mut std::fmt::Formatter, names: &[String]) -> std::fmt::Result {
        let is_news = |form: &&String| match form.split_once('/') {
            _ if form.contains(char::is_alphabetic) => true,
            Some((_, bottom)) => bottom.parse::<u64>().is_ok_and(|bottom| !1_000_000u64.is_multiple_of(bottom)),
            None => false,
        };
        let value = self.value.as_ref().filter(is_news).map(|form| format!("the value matches {form}"));
        let point = names
            .iter()
            .filter_map(|name| Some(format!("{name} matches {}", self.point.get(name)?.as_ref().filter(is_news)?)));
        let matches: Vec<String> = value.into_iter().chain(point).collect();
        if matches.is_empty() {
            Ok(())
        } else {
            writeln!(f, "To 50 digits, which is no proof, {}.", matches.join(", "))
        }
    }
}
