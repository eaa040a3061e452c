//! Reads a column of dates or of clock times as seconds.

use super::number::{Fault, is_missing};
use chrono::{DateTime, NaiveDate, NaiveDateTime};

const HOUR: f64 = 3_600.0;
const DAY: f64 = 86_400.0;
/// A step over midnight is believed up to this length, or up to the second if the other steps are as long.
const SHORT_STEP: f64 = 2.0 * HOUR;
const REGULAR_STEP: f64 = 6.0 * HOUR;
/// A column is read in each of these that fits all its cells, and the readings must agree.
const DATE_FORMS: [&str; 16] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%y/%m/%d",
    "%d.%m.%y",
    "%d-%B-%y",
];
/// The year 1000, in seconds. An earlier date had a year of two digits, and was read in the wrong form.
const EARLIEST: f64 = -30_610_224_000.0;

const WENT_ROUND: &str = "could be earlier than the row above, or later after the clock went round";

/// Times of different kinds cannot be counted from one origin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Clock,
    Local,
    /// With an offset from UTC.
    Zoned,
}

impl Kind {
    /// Whether both are dates, of which only one says where on Earth it holds.
    pub fn is_at_odds_with(self, other: Self) -> bool {
        self != other && self != Self::Clock && other != Self::Clock
    }
}

/// How times become numbers.
#[derive(Clone)]
pub struct Epoch {
    pub kind: Kind,
    /// The earliest time, in seconds and as it was written.
    origin: f64,
    written: String,
    /// Says what a time of two parts was read as.
    form: &'static str,
    /// Whether all are dates, with no time of day.
    is_in_days: bool,
}

impl Epoch {
    pub fn unit_name(&self) -> &'static str {
        if self.is_in_days { "days" } else { "seconds" }
    }

    pub fn description(&self) -> String {
        format!("{} from {}{}", self.unit_name(), self.written, self.form)
    }

    pub fn count(&self, seconds: f64) -> f64 {
        let since = seconds - self.origin;
        // Seconds since 1970 are rounded to a quarter of a microsecond.
        let since = if self.kind == Kind::Clock { since } else { (since * 1e6).round() / 1e6 };
        since / if self.is_in_days { DAY } else { 1.0 }
    }

    /// One that serves the times of both.
    pub fn shared(self, other: Self) -> Self {
        let is_in_days = self.is_in_days && other.is_in_days;
        Self { is_in_days, ..if other.origin < self.origin { other } else { self } }
    }
}

/// A quick test, for telling rows from words.
pub fn looks_like_time(cell: &str) -> bool {
    let is_made_of =
        |text: &str, others: &[u8]| text.bytes().all(|byte| byte.is_ascii_digit() || others.contains(&byte));
    let has_two = |mark: char| cell.matches(mark).count() == 2;
    cell.starts_with(|c: char| c.is_ascii_digit())
        && match cell.rsplit_once(':') {
            Some((before, end)) => {
                let end = end.trim_end_matches([' ', 'A', 'P', 'M', 'a', 'p', 'm', 'U', 'T', 'C', 'Z']);
                is_made_of(before, b":-/.,+ Tdays")
                    && end.split(" +").flat_map(|part| part.split(" -")).all(|part| is_made_of(part, b".,+-"))
            }
            None => cell.len() >= 8 && is_made_of(cell, b"-/.") && ['-', '/', '.'].into_iter().any(has_two),
        }
}

/// A time after a count of days, as in `1 days 02:30:00` or `1.02:30:00`, or without one.
fn duration(cell: &str) -> Option<f64> {
    let before_colon = cell.split_once(':')?.0;
    let Some((days, _)) = before_colon.rsplit_once([' ', '.']) else { return clock(cell) };
    let count: u32 = [" days", " day", " days,", " day,"]
        .iter()
        .find_map(|word| days.strip_suffix(word))
        .unwrap_or(days)
        .parse()
        .ok()?;
    Some(f64::from(count) * DAY + clock(&cell[days.len() + 1..]).filter(|_| cell.matches(':').count() == 2)?)
}

/// Hours and minutes, with or without seconds, or minutes and seconds with decimals. The hours may pass 24.
fn clock(cell: &str) -> Option<f64> {
    let digits = cell.trim_end_matches(['A', 'P', 'M', 'a', 'p', 'm', ' ']);
    let number =
        |text: &str| text.starts_with(|c: char| c.is_ascii_digit()).then(|| text.parse::<f64>().ok()).flatten();
    let below_sixty = |text: &str| number(text).filter(|&x| x < 60.0);
    let (first, rest) = digits.split_once(':')?;
    let first = f64::from(first.parse::<u32>().ok()?);
    let seconds = match rest.split_once(':') {
        Some((minutes, seconds)) => {
            first * HOUR + below_sixty(minutes)? * 60.0 + below_sixty(&seconds.replace(',', "."))?
        }
        None if rest.contains('.') => first * 60.0 + below_sixty(rest)?,
        None => first * HOUR + below_sixty(rest)? * 60.0,
    };
    match cell[digits.len()..].trim().to_ascii_lowercase().as_str() {
        "" => Some(seconds),
        "am" if first <= 12.0 => Some(seconds % (DAY / 2.0)),
        "pm" if first <= 12.0 => Some(seconds % (DAY / 2.0) + DAY / 2.0),
        _ => None,
    }
}

fn date(cell: &str, form: &str) -> Option<(f64, Kind)> {
    let (day, rest) = NaiveDate::parse_and_remainder(cell, form).ok()?;
    let midnight =
        Some(NaiveDateTime::from(day).and_utc().timestamp() as f64).filter(|&seconds| seconds >= EARLIEST)?;
    if rest.is_empty() {
        return Some((midnight, Kind::Local));
    }
    let rest = rest.strip_prefix(['T', ' '])?.trim_start();
    let (time, zone) = rest.split_at(rest.find(['+', '-', 'Z', 'U']).unwrap_or(rest.len()));
    let local = midnight + clock(time.trim_end()).filter(|&seconds| seconds <= DAY)?;
    let offset = match zone {
        "" => return Some((local, Kind::Local)),
        "UTC" => 0,
        _ => DateTime::parse_from_str(&format!("1970-01-01 00:00 {zone}"), "%F %R %#z").ok()?.timestamp(),
    };
    Some((local + offset as f64, Kind::Zoned))
}

/// One cell by its likeliest form, for putting rows in order.
pub fn seconds(cell: &str) -> Option<f64> {
    duration(cell).or_else(|| DATE_FORMS.iter().find_map(|form| Some(date(cell, form)?.0)))
}

/// Adds a day to the times after a clock has plainly passed midnight. A fall that may or may not be one is a fault.
fn pass_midnight(times: &mut [f64]) -> Result<(), Fault> {
    let rows: Vec<usize> = (0..times.len()).filter(|&row| !times[row].is_nan()).collect();
    let steps = || rows.windows(2).map(|pair| (pair[1], times[pair[1]] - times[pair[0]]));
    let latest = rows.iter().map(|&row| times[row]).fold(0.0, f64::max);
    let is_half_day_clock = latest < 13.0 * HOUR && rows.iter().all(|&row| times[row] >= HOUR);
    let passes_one =
        |&(row, step): &(usize, f64)| is_half_day_clock && times[row] - step >= 12.0 * HOUR && times[row] < 2.0 * HOUR;
    let fall = steps().find(|fall| fall.1 < -DAY / 2.0 || passes_one(fall));
    let Some((row, step)) = fall.filter(|_| latest < DAY) else { return Ok(()) };
    let longest = steps().map(|(_, step)| step).fold(0.0, f64::max);
    let is_only_fall = steps().filter(|&(_, step)| step < 0.0).count() == 1;
    let is_within_a_day = times[rows[rows.len() - 1]] < times[rows[0]];
    if !(is_only_fall && is_within_a_day && step + DAY <= longest.clamp(SHORT_STEP, REGULAR_STEP)) {
        return Err(Fault {
            row,
            what: WENT_ROUND,
            help: "sort the rows by time, add the dates, or count the hours on as in 25:30",
        });
    }
    times[row..].iter_mut().for_each(|seconds| *seconds += DAY);
    Ok(())
}

/// A stopwatch that shows only minutes and seconds starts again each hour.
fn check_minutes(times: &[f64]) -> Result<(), Fault> {
    let rows: Vec<usize> = (0..times.len()).filter(|&row| !times[row].is_nan()).collect();
    let went_round = |pair: &&[usize]| times[pair[0]] - times[pair[1]] > 0.9 * HOUR && times[pair[0]] < HOUR;
    rows.windows(2)
        .find(went_round)
        .map_or(Ok(()), |pair| Err(Fault { row: pair[1], what: WENT_ROUND, help: "add the hours" }))
}

/// The seconds of each cell, if the first is a date or a time. A `unit` such as `mm:ss` says what two parts are.
pub fn read<'a>(cells: impl Iterator<Item = &'a str> + Clone, unit: &str) -> Option<Result<(Vec<f64>, Epoch), Fault>> {
    let first = cells.clone().find(|cell| !is_missing(cell))?;
    let reading = |read: &dyn Fn(&str) -> Option<(f64, Kind)>| {
        let kind = read(first)?.1;
        let seconds = |(row, cell)| match read(cell) {
            Some((seconds, other)) if other == kind => Ok(seconds),
            _ if is_missing(cell) => Ok(f64::NAN),
            _ => Err(row),
        };
        Some(cells.clone().enumerate().map(seconds).collect::<Result<Vec<f64>, usize>>().map(|times| (times, kind)))
    };
    // `59:30` beside `1:00:00` is not hours and minutes.
    let colons = |cell: &str| cell.matches(':').count();
    let says_minutes = unit.starts_with(['m', 'M']) && unit.to_lowercase().contains(":s");
    let is_in_minutes = colons(first) == 1 && (says_minutes || first.contains('.'));
    let like_first = |cell: &str| {
        let seconds = duration(cell).filter(|_| colons(cell) == colons(first))?;
        Some(if is_in_minutes && !cell.contains('.') { seconds / 60.0 } else { seconds })
    };
    let as_clock = reading(&|cell| Some((like_first(cell)?, Kind::Clock)));
    let as_dates = DATE_FORMS.iter().filter_map(|form| reading(&|cell| date(cell, form)));
    let readings: Vec<_> = as_clock.into_iter().chain(as_dates).collect();
    let mut whole = readings.iter().flatten();
    let Some((mut times, kind)) = whole.next().cloned() else {
        let row = readings.iter().filter_map(|reading| reading.as_ref().err()).max().copied()?;
        let help = "write all in one form, such as 2024-01-31 14:30:00, each with an offset from UTC or none";
        return Some(Err(Fault { row, what: "is not a date or a time like the rest", help }));
    };
    if let Some(row) =
        whole.find_map(|(other, _)| times.iter().zip(other).position(|(a, b)| a.to_bits() != b.to_bits()))
    {
        return Some(Err(Fault {
            row,
            what: "could have the day or the month first",
            help: "write dates as 2024-01-31",
        }));
    } else if kind == Kind::Clock
        && let Err(fault) = if is_in_minutes { check_minutes(&times) } else { pass_midnight(&mut times) }
    {
        return Some(Err(fault));
    }
    let (&origin, written) =
        times.iter().zip(cells).filter(|(time, _)| !time.is_nan()).min_by(|a, b| a.0.total_cmp(b.0))?;
    let is_in_days = kind != Kind::Clock && times.iter().all(|seconds| !(seconds.rem_euclid(DAY) > 0.0));
    let form = match (kind, colons(first)) {
        (Kind::Clock, 1) if is_in_minutes => " (minutes:seconds)",
        (Kind::Clock, 1) => " (hours:minutes)",
        _ => "",
    };
    Some(Ok((times, Epoch { kind, origin, written: written.into(), form, is_in_days })))
}
