//! Reads a column whose cells are not numbers: as labels, or as dates and times in the forms of ISO 8601.

use crate::limits;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use rustc_hash::FxHashMap;
use std::sync::Arc;

const MISSING: [&str; 13] = ["", "na", "<na>", "n/a", "#n/a", "nan", "null", "none", "missing", "-", "--", "–", "?"];
const DAY: f64 = 86_400.0;

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Each different cell, and for each row the number of its own, or NaN.
pub type Groups = (Vec<String>, Arc<[f64]>);

/// How a column of timestamps has become numbers. Both are in seconds.
#[derive(Clone, Copy)]
pub struct Epoch {
    pub origin: f64,
    pub unit: f64,
}

impl Epoch {
    pub fn unit_name(self) -> &'static str {
        if self.unit == DAY { "days" } else { "seconds" }
    }
}

#[derive(Clone, Default)]
pub struct Labels {
    numbers: FxHashMap<String, usize>,
    rows: Vec<f64>,
}

impl Labels {
    /// `None` once there are too many different ones.
    pub fn with(mut self, cell: &str) -> Option<Self> {
        let count = self.numbers.len();
        let number = match self.numbers.get(cell) {
            Some(&known) => known as f64,
            // A treatment may be called `none`.
            None if is_missing(cell) && !cell.eq_ignore_ascii_case("none") => f64::NAN,
            None => *self.numbers.entry(cell.into()).or_insert(count) as f64,
        };
        self.rows.push(number);
        (self.numbers.len() <= limits::PARAMETERS).then_some(self)
    }

    pub fn of(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Self> {
        cells.into_iter().try_fold(Self::default(), |labels, cell| labels.with(cell.as_ref()))
    }

    pub fn finish(self) -> Groups {
        let mut labels = vec![String::new(); self.numbers.len()];
        self.numbers.into_iter().for_each(|(label, number)| labels[number] = label);
        (labels, self.rows.into())
    }
}

#[derive(Clone, Default)]
pub struct Timestamps {
    seconds: Vec<f64>,
    /// Whether they are clock times, with no date.
    is_clock: Option<bool>,
    /// The last that was not missing.
    last: f64,
    /// The earliest, and its text.
    earliest: Option<(f64, String)>,
}

fn timestamp(cell: &str) -> Option<NaiveDateTime> {
    let text = cell.replacen(' ', "T", 1);
    let local = || {
        ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"]
            .iter()
            .find_map(|form| NaiveDateTime::parse_from_str(&text, form).ok())
    };
    let has_a_year = cell.get(..4).is_some_and(|year| year.bytes().all(|byte| byte.is_ascii_digit()));
    (NaiveDate::parse_from_str(cell, "%Y-%m-%d").ok().map(NaiveDateTime::from))
        .or_else(local)
        .or_else(|| DateTime::parse_from_rfc3339(&text).ok().map(|timestamp| timestamp.naive_utc()))
        .filter(|_| has_a_year)
}

impl Timestamps {
    /// `None` if the cell is no timestamp like the others.
    pub fn with(mut self, cell: &str) -> Option<Self> {
        if is_missing(cell) || cell == "NaT" {
            self.seconds.push(f64::NAN);
            return Some(self);
        }
        let clock = || ["%H:%M:%S%.f", "%H:%M"].iter().find_map(|form| NaiveTime::parse_from_str(cell, form).ok());
        let (seconds, is_clock) = match timestamp(cell) {
            Some(timestamp) => (timestamp.and_utc().timestamp_micros() as f64 / 1e6, false),
            None => {
                let since_midnight = (clock()? - NaiveTime::MIN).as_seconds_f64();
                // A clock that falls back by over half a day has passed midnight.
                let days = ((self.last - since_midnight) / DAY).round().max((self.last / DAY).floor());
                (since_midnight + days * DAY, true)
            }
        };
        if self.earliest.as_ref().is_none_or(|(earliest, _)| seconds < *earliest) {
            self.earliest = Some((seconds, cell.into()));
        }
        self.last = seconds;
        self.seconds.push(seconds);
        (*self.is_clock.get_or_insert(is_clock) == is_clock).then_some(self)
    }

    /// The numbers, what they count, and the text of the earliest.
    pub fn finish(self) -> Option<(Arc<[f64]>, Epoch, String)> {
        let (origin, text) = self.earliest?;
        let are_dates =
            self.is_clock == Some(false) && self.seconds.iter().all(|seconds| !(seconds.rem_euclid(DAY) > 0.0));
        let unit = if are_dates { DAY } else { 1.0 };
        Some((self.seconds.iter().map(|seconds| (seconds - origin) / unit).collect(), Epoch { origin, unit }, text))
    }
}
