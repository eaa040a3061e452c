//! Finds the rows that sum a table up. A label only raises the question: the numbers answer it.

use super::grid::{Line, is_value};
use super::ledger::{Ledger, Role};
use super::shape::{Content, is_word};
use crate::error::Error;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// In lower case, and without spaces or punctuation.
const TOTALS: &str = "total totals grandtotal subtotal sum summe gesamt insgesamt gesamtergebnis zwischensumme somme totaux \
                      totale totaal suma soma somma summa razem celkem yhteensä toplam összesen итого всего сумма σ ∑ \
                      合计 总计 合計 總計 小计 小計 합계";
const STATISTICS: &str = "mean average avg median stdev stddev standarddeviation stderr standarderror variance mittelwert \
                          durchschnitt standardabweichung moyenne médiane écarttype promedio média gemiddelde średnia \
                          среднее 平均 平均值 평균";
/// These also name people, places and things.
const NAMES: &str = "sd std se sem min max minimum maximum n count var cv rsd range all overall media mittel mw anzahl";
/// The most summaries that follow one another.
const TAIL: usize = 12;
/// Fewer rows add up to the next by chance too often.
const FEWEST_ROWS: usize = 3;
/// A label whose first rows add up to nothing is data.
const MOST_TRIES: usize = 4;

/// How strongly a label says that its row is a summary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hint {
    /// Such as `Max`, `N` or `Total protein`.
    Name,
    /// Such as `Average`, which may also be a grade.
    Statistic,
    Total,
}

static HINTS: LazyLock<FxHashMap<&str, Hint>> = LazyLock::new(|| {
    let lists = [(TOTALS, Hint::Total), (STATISTICS, Hint::Statistic), (NAMES, Hint::Name)];
    lists.into_iter().flat_map(|(words, hint)| words.split(' ').map(move |word| (word, hint))).collect()
});

fn hint(label: &str, key: &mut String) -> Option<Hint> {
    let mut look_up = |text: &str| {
        key.clear();
        key.extend(text.chars().filter(|c| !" .:_-".contains(*c)).flat_map(char::to_lowercase));
        HINTS.get(key.as_str()).copied()
    };
    let whole = look_up(label);
    let (first, rest) = match label.split_once([' ', '(']) {
        Some(parts) if whole.is_none() => parts,
        _ => return whole,
    };
    look_up(first).or_else(|| look_up(rest.rsplit(' ').next()?)).map(|_| Hint::Name)
}

/// The sum and the mean, and then, if any is `wanted`, the other statistics that people put under a table.
fn statistics(mut values: Vec<f64>, wanted: u32) -> Vec<f64> {
    let count = values.len() as f64;
    let sum: f64 = values.iter().sum();
    if wanted <= SUM | MEAN {
        return vec![sum, sum / count];
    }
    values.sort_by(f64::total_cmp);
    let squares: f64 = values.iter().map(|x| (x - sum / count).powi(2)).sum();
    let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
    let least = values[0];
    let most = values[values.len() - 1];
    let mut all = vec![sum, sum / count, median, least, most, most - least, count];
    for variance in [squares / (count - 1.0), squares / count] {
        let variation = variance.sqrt() * count / sum;
        all.extend([variance, variance.sqrt(), (variance / count).sqrt(), variation, 100.0 * variation]);
    }
    all
}

/// For each number in a line, the statistics of the rows that it equals as printed, as bits.
fn agreements<'a>(ledger: &'a Ledger, k: usize, rows: &'a [usize], wanted: u32) -> impl Iterator<Item = u32> + 'a {
    ledger.section.shape.numeric().filter_map(move |column| {
        let cell = ledger.line(k).cell(column);
        let value = ledger.style.value(cell)?;
        let values: Vec<f64> =
            rows.iter().filter_map(|&row| ledger.style.value(ledger.line(row).cell(column))).collect();
        if values.len() < 2 {
            return Some(0);
        }
        // A statistic is printed to two digits or more.
        let rounding = (0.5 * ledger.style.last_place(cell)).min(0.05 * value.abs()) + 1e-9 * value.abs();
        let equal = statistics(values, wanted)
            .into_iter()
            .enumerate()
            .filter(|(_, expected)| (value - expected).abs() <= rounding);
        Some(equal.fold(0, |bits, (at, _)| bits | 1 << at))
    })
}

const SUM: u32 = 1;
const MEAN: u32 = 2;

/// Whether all of a line's numbers are one of the `wanted` statistics of the rows.
fn is_statistic(ledger: &Ledger, k: usize, rows: &[usize], wanted: u32) -> bool {
    let mut all = agreements(ledger, k, rows, wanted).peekable();
    all.peek().is_some() && all.try_fold(wanted, |common, bits| Some(common & bits).filter(|&left| left != 0)).is_some()
}

fn adds_up(ledger: &Ledger, k: usize, rows: &[usize], hint: Hint) -> bool {
    if hint != Hint::Total {
        return is_statistic(ledger, k, rows, u32::MAX);
    }
    // Beside the sums, a row of totals may hold ratios or means.
    let all: Vec<u32> = agreements(ledger, k, rows, SUM).collect();
    let sums = all.iter().filter(|&&bits| bits & SUM != 0).count();
    sums > 0 && 2 * sums >= all.len()
}

fn unclear(line: Line, why: &str) -> Error {
    Error::new(format!("{} could be a summary or a row of data: {why}", line.place())).with_help(
        "start it with `# ` to leave it out; to keep it, give it a plain label and move it among the other rows",
    )
}

/// The rows that have a summary's label, with that label and its column.
fn labelled<'a>(ledger: &Ledger<'a>) -> Vec<(usize, &'a str, usize, Hint)> {
    let shape = &ledger.section.shape;
    let text_columns: Vec<usize> =
        (0..shape.columns.len()).filter(|&k| shape.content(k) == Content::Words).take(2).collect();
    let may_be_a_word = |cell: &str| cell.strip_prefix('-').unwrap_or(cell).starts_with(|c: char| !c.is_ascii_digit());
    let mut key = String::new();
    let label = |k: usize| {
        let line = ledger.line(k);
        let first = line.first();
        let others =
            text_columns.iter().filter(|&&column| column != first.0).map(|&column| (column, line.cell(column)));
        let mut words = [first].into_iter().chain(others).filter(|(_, cell)| may_be_a_word(cell));
        words.find_map(|(column, cell)| Some((k, cell, column, hint(cell, &mut key)?)))
    };
    ledger.rows().filter(|&k| ledger.line(k).has_value() && !ledger.line(k).is_plain()).filter_map(label).collect()
}

pub fn leave_out_labelled(ledger: &mut Ledger) -> Result<(), Error> {
    let candidates = labelled(ledger);
    if candidates.is_empty() {
        return Ok(());
    }
    let plain: Vec<usize> =
        ledger.rows().filter(|k| candidates.binary_search_by_key(k, |row| row.0).is_err()).collect();
    let last_plain = plain.last().copied().unwrap_or(usize::MAX);
    // For each label, how many of its rows add up and how many do not.
    let mut tally = FxHashMap::<&str, (usize, usize)>::default();
    let mut verdicts = Vec::new();
    // The plain rows above a run of candidates, and the first of that run.
    let mut group = 0..0;
    let mut group_order = 0;
    for (&(k, label, _, hint), order) in candidates.iter().zip(0..) {
        let above = plain.partition_point(|&row| row < k);
        if above > group.end {
            group = group.end..above;
            group_order = order;
        }
        let (agreeing, failing) = tally.entry(label).or_default();
        let is_at_an_end = k > last_plain && order + TAIL >= candidates.len() || above == 0 && order < TAIL;
        let is_summary = (*agreeing > 0 || *failing < MOST_TRIES)
            && (order < group_order + TAIL && adds_up(ledger, k, &plain[group.clone()], hint)
                || is_at_an_end && adds_up(ledger, k, &plain, hint));
        *if is_summary { agreeing } else { failing } += 1;
        verdicts.push(is_summary);
    }
    for (&(k, label, column, hint), agrees) in candidates.iter().zip(verdicts) {
        let (agreeing, failing) = tally[label];
        let line = ledger.line(k);
        let has_no_other_reading = ledger.section.shape.content(column) == Content::Values && hint > Hint::Name;
        let follows_summary = k > 0 && ledger.roles[k - 1] == Role::Summary;
        let is_last = k > last_plain;
        let is_telling = hint > Hint::Name || follows_summary || ledger.section.shape.fits(line) > 1;
        if has_no_other_reading || failing == 0 && (hint == Hint::Total || agreeing > 1 || is_last && is_telling) {
            ledger.roles[k] = Role::Summary;
        } else if agrees && agreeing > failing {
            ledger.doubt(k, unclear(line, &format!("it is labelled `{label}`, and its numbers sum up others")))?;
        } else if hint == Hint::Total || failing == 1 && (follows_summary || is_last && hint == Hint::Statistic) {
            ledger.doubt(k, unclear(line, &format!("it is labelled `{label}`, but its numbers do not add up")))?;
        }
    }
    Ok(())
}

/// The statistics that a row of `rows` may be of the others, without a word that says so.
fn unlabelled_statistics(ledger: &Ledger, column: usize, rows: &[usize], at: usize) -> u32 {
    let shape = &ledger.section.shape;
    let line = ledger.line(rows[at]);
    let label = line.cell(column);
    let is_last = at + 1 == rows.len();
    // One short number is often a mean or a sum by chance.
    let digits = shape.numeric().flat_map(|k| line.cell(k).bytes()).filter(|byte| (b'1'..=b'9').contains(byte)).count();
    let is_telling = digits > 2 && shape.fits(line) > 1 || digits > 3;
    if is_value(label) {
        // The centre of a design is a mean, so that counts only if it stands apart.
        let wanted = if line.empty_above() > 0 { SUM | MEAN } else { SUM };
        return if is_last && (2..digits).contains(&shape.fits(line)) { wanted } else { 0 };
    }
    let is_own_label = || rows.iter().filter(|&&row| ledger.line(row).cell(column) == label).nth(1).is_none();
    match () {
        _ if !is_last && !is_telling || !is_own_label() => 0,
        _ if is_telling && at > 0 => SUM | MEAN,
        _ => SUM,
    }
}

/// In any language, the first row or one of the last may hold the sum or the mean of each column.
pub fn leave_out_unlabelled(ledger: &mut Ledger) -> Result<(), Error> {
    let shape = &ledger.section.shape;
    let Some(column) = shape.columns.iter().position(|&content| content != Content::Nothing) else { return Ok(()) };
    let rows: Vec<usize> = ledger.rows().collect();
    let first = (rows.len() > FEWEST_ROWS).then_some(0);
    for at in (rows.len().saturating_sub(MOST_TRIES).max(FEWEST_ROWS)..rows.len()).chain(first) {
        let k = rows[at];
        let others = if at == 0 { &rows[1..] } else { &rows[..at] };
        let wanted = unlabelled_statistics(ledger, column, &rows, at);
        if wanted == 0 || !is_statistic(ledger, k, others, wanted) {
            continue;
        }
        let line = ledger.line(k);
        // A word among numbers, or no label among labels, has no other reading.
        let is_out_of_place = if shape.content(column) == Content::Values {
            is_word(line.cell(column))
        } else {
            line.cell(column).is_empty()
        };
        if at + 1 == rows.len() && is_out_of_place {
            ledger.roles[k] = Role::Summary;
            return Ok(());
        }
        return ledger.doubt(k, unclear(line, "its numbers are the sums or the means of the others"));
    }
    Ok(())
}

/// Whether a header says that its column holds totals.
pub fn is_total(header: &str) -> bool {
    hint(header, &mut String::new()) == Some(Hint::Total)
}
