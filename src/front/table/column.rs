//! One column of a table: its numbers, or its labels or times.

use super::Series;
use super::number::{Fault, Numbers};
use super::words::{Epoch, Groups, Timestamps};
use std::sync::Arc;

/// `Time (s)` is called `Time`, and `wave length` is called `wave_length`.
pub(super) fn name_of(header: &str) -> String {
    let stem = header.split(['(', '[', '/', ',']).next().unwrap_or_default();
    let words: Vec<&str> =
        stem.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    Some(words.join("_")).filter(|name| !name.starts_with(|c: char| c.is_numeric())).unwrap_or_default()
}

#[derive(Clone)]
pub(crate) struct Column {
    /// What a formula calls it, or nothing.
    pub name: String,
    pub(super) header: String,
    /// NaN where a value is missing. An unreadable column is refused only if it is used.
    pub values: Result<Series, Fault>,
    /// If it has words, and not too many different ones.
    pub(super) labels: Option<Arc<Groups>>,
    /// If it has dates or times.
    pub(super) epoch: Option<Epoch>,
    /// From a row of units.
    pub(super) unit: String,
    /// What to warn of if it is used.
    pub(super) doubt: Option<String>,
    pub(super) rows: usize,
    /// Which of the tables that were joined it came from.
    pub(super) source: usize,
}

impl Column {
    pub(super) fn new(header: &str, rows: usize, values: Result<Series, Fault>) -> Self {
        Self {
            name: name_of(header),
            header: header.into(),
            values,
            labels: None,
            epoch: None,
            unit: String::new(),
            doubt: None,
            rows,
            source: 0,
        }
    }

    pub(super) fn read(header: &str, rows: usize, mut cells: Numbers, style: Option<usize>, delimiter: u8) -> Self {
        let (doubt, (labels, timestamps)) = (cells.doubt(style, delimiter), cells.words.take().unwrap_or_default());
        let column = Self {
            doubt,
            labels: labels.map(|labels| labels.finish().into()),
            ..Self::new(header, rows, cells.finish(style))
        };
        let Some((values, epoch, earliest)) = timestamps.and_then(Timestamps::finish) else { return column };
        let doubt = Some(format!("the column `{header}` counts in {} from {earliest}", epoch.unit_name()));
        Self { values: Ok(values), epoch: Some(epoch), doubt, ..column }
    }

    /// Each cell as a label. `None` if it has too many different texts.
    pub(super) fn texts(&self) -> Option<Box<dyn Iterator<Item = String> + '_>> {
        let number = |x: &f64| if x.is_nan() { String::new() } else { (x + 0.0).to_string() };
        Some(match (&self.labels, &self.values) {
            (Some(groups), _) => Box::new(
                groups.1.iter().map(|&k| if k.is_nan() { String::new() } else { groups.0[k as usize].clone() }),
            ),
            (None, Ok(values)) => Box::new(values.iter().map(number)),
            (None, Err(_)) => return None,
        })
    }

    /// Its numbers, with dates counted as in another column.
    pub(crate) fn counted_as(&self, other: &Self, values: &[f64]) -> Vec<f64> {
        let recounted = |x: f64| {
            self.epoch.zip(other.epoch).map_or(x, |(own, to)| (x * own.unit + (own.origin - to.origin)) / to.unit)
        };
        values.iter().copied().map(recounted).collect()
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// For an axis.
    pub(crate) fn title(&self) -> String {
        match (if self.header.is_empty() { &self.name } else { &self.header }, self.epoch) {
            (header, Some(epoch)) => format!("{header} ({})", epoch.unit_name()),
            (header, None) if self.unit.is_empty() => header.clone(),
            (header, None) => format!("{header} ({})", self.unit),
        }
    }
}
