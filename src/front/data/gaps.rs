//! Leaves out the rows that have a missing value, where that changes nothing else.
//!
//! Rows can be left out of a set of columns if the problem stays the same when they are shuffled together: then their
//! indices mean nothing, and no other column is read beside them.

use super::fingerprint::Fingerprint;
use super::{Columns, Reader, Series, filled, has_gaps};
use crate::error::Error;
use crate::front::Parsed;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeMap;

/// With fewer rows, one shuffle may leave an ordered problem the same by chance.
const FEW_ROWS: usize = 16;

fn picked(values: &Series, rows: &[usize]) -> Series {
    rows.iter().map(|&row| values[row]).collect()
}

/// The columns, with those of `group` in these rows.
fn with_rows(columns: &Columns, group: &[usize], rows: &[usize]) -> Columns {
    let mut changed = columns.clone();
    changed.extend(group.iter().map(|at| (*at, picked(&columns[at], rows))));
    changed
}

/// An order in which no row keeps its place, by Sattolo's method.
fn shuffle(rows: usize, seed: u64) -> Vec<usize> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut order: Vec<usize> = (0..rows).collect();
    (1..rows).rev().for_each(|k| order.swap(k, random.random_range(0..k)));
    order
}

impl Reader<'_> {
    /// `None` if the text cannot be read with these columns.
    fn fingerprint(&self, columns: &Columns) -> Result<Option<Fingerprint>, Error> {
        match self.read(columns) {
            Ok(model) => Ok(Some(Fingerprint::of(&model, columns.values().map(|values| values.len()).sum()))),
            Err(why) if why.is_stopped() => Err(why),
            Err(_) => Ok(None),
        }
    }
}

/// The problem with one set of values in its columns, for comparison with others.
struct Trial<'a> {
    reader: &'a Reader<'a>,
    columns: Columns,
    fingerprint: Option<Fingerprint>,
}

impl<'a> Trial<'a> {
    fn new(reader: &'a Reader<'a>, columns: Columns) -> Result<Self, Error> {
        Ok(Self { reader, fingerprint: reader.fingerprint(&columns)?, columns })
    }

    fn is_same_with(&self, columns: &Columns) -> Result<bool, Error> {
        let Some(fingerprint) = &self.fingerprint else { return Ok(false) };
        Ok(self.reader.fingerprint(columns)?.is_some_and(|other| fingerprint.matches(&other)))
    }

    /// Whether the order of the group's rows does not matter.
    fn is_unordered(&self, group: &[usize]) -> Result<bool, Error> {
        let rows = self.columns[&group[0]].len();
        for seed in 0..if rows < FEW_ROWS { 4 } else { 1 } {
            if !self.is_same_with(&with_rows(&self.columns, group, &shuffle(rows, seed)))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a column is read beside a group, among `all` that are unordered together. With the same rows in both
    /// halves of the table, it matters then whether the two get other values in the same half or not.
    fn is_beside(&self, column: usize, group: &[usize], all: &[usize]) -> Result<bool, Error> {
        let rows = self.columns[&column].len();
        let half = rows / 2;
        let halves = |first: usize, second: usize| -> Vec<usize> {
            (first..first + half).chain(second..second + half).chain(2 * half..rows).collect()
        };
        let with = |columns: &Columns, group: &[usize], rows: &[usize]| {
            let mut changed = columns.clone();
            changed.extend(group.iter().map(|at| (*at, picked(&self.columns[at], rows))));
            changed
        };
        let base = with(&with(&self.columns, all, &halves(0, 0)), &[column], &halves(half, 0));
        let together = Trial::new(self.reader, with(&base, group, &halves(half, 0)))?;
        Ok(!together.is_same_with(&with(&base, group, &halves(0, half)))?)
    }

    /// The smallest unordered groups of columns that are unordered together.
    fn split(&self, all: &[usize]) -> Result<Vec<Vec<usize>>, Error> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for &column in all {
            let mut joined = vec![column];
            for group in std::mem::take(&mut groups) {
                if self.is_beside(column, &group, all)? { joined.extend(group) } else { groups.push(group) }
            }
            groups.push(joined);
        }
        Ok(if self.are_unordered(&groups)? { groups } else { vec![all.to_vec()] })
    }

    fn are_unordered(&self, groups: &[Vec<usize>]) -> Result<bool, Error> {
        groups.iter().try_fold(true, |all, group| Ok(all && self.is_unordered(group)?))
    }
}

/// The rows in which each column of a group has a value.
fn whole_rows(used: &Columns, group: &[usize]) -> Vec<usize> {
    let columns: Vec<&Series> = group.iter().map(|at| &used[at]).collect();
    (0..columns[0].len()).filter(|&row| columns.iter().all(|values| !values[row].is_nan())).collect()
}

/// The columns without the rows in which their group lacks a value.
fn without_gaps(columns: &Columns, used: &Columns, groups: &[Vec<usize>]) -> Columns {
    groups.iter().fold(columns.clone(), |columns, group| with_rows(&columns, group, &whole_rows(used, group)))
}

/// The first missing value that has a value below it, as a column and a row.
fn inner_gap(used: &Columns, group: &[usize]) -> Option<(usize, usize)> {
    let in_column = |&at: &usize| {
        let row = used[&at].iter().position(|x| x.is_nan())?;
        used[&at][row..].iter().any(|x| !x.is_nan()).then_some((at, row))
    };
    group.iter().find_map(in_column)
}

/// The groups in which columns of one length lose their rows, and the columns whose order matters.
fn groups_of(trial: &Trial, used: &Columns, all: &[usize]) -> Result<(Vec<Vec<usize>>, Vec<usize>), Error> {
    let is_alike = |at: &usize| used[at].iter().zip(&*used[&all[0]]).all(|(a, b)| a.is_nan() == b.is_nan());
    if all.iter().all(is_alike) && trial.is_unordered(all)? {
        return Ok((vec![all.to_vec()], Vec::new()));
    }
    let mut groups = Vec::new();
    let mut rest = Vec::new();
    for &at in all {
        if trial.is_unordered(&[at])? { groups.push(vec![at]) } else { rest.push(at) }
    }
    if !rest.is_empty() && trial.is_unordered(&rest)? {
        groups.extend(trial.split(&std::mem::take(&mut rest))?);
    }
    Ok((groups, rest))
}

/// Columns whose order matters keep their indices: they may end early, or have gaps that are not read.
fn close_ordered(trial: &Trial, used: &Columns, ordered: &[usize]) -> Result<Option<Columns>, Error> {
    if inner_gap(used, ordered).is_none() {
        let singly: Vec<Vec<usize>> = ordered.iter().map(|&at| vec![at]).collect();
        for groups in [singly, vec![ordered.to_vec()]] {
            let shortened = without_gaps(&trial.columns, used, &groups);
            if trial.reader.fingerprint(&shortened)?.is_some() {
                return Ok(Some(shortened));
            }
        }
    }
    let mut otherwise = trial.columns.clone();
    for at in ordered {
        let other = |(&x, &stand_in): (&f64, &f64)| if x.is_nan() { stand_in.abs() * 2.0 + 1.0 } else { x };
        otherwise.insert(*at, used[at].iter().zip(&*trial.columns[at]).map(other).collect());
    }
    Ok(trial.is_same_with(&otherwise)?.then(|| trial.columns.clone()))
}

/// Each group loses the rows in which it lacks a value. If the text cannot be read so, as when one range runs over
/// several groups, they all lose the same rows.
fn close_unordered(
    reader: &Reader,
    columns: &Columns,
    used: &Columns,
    groups: &[Vec<usize>],
) -> Result<Columns, Error> {
    let together = [groups.concat()];
    for groups in [groups, &together] {
        let after = Trial::new(reader, without_gaps(columns, used, groups))?;
        if groups.iter().all(|group| !after.columns[&group[0]].is_empty()) && after.are_unordered(groups)? {
            return Ok(after.columns);
        }
    }
    Err(refusal(reader, used, &together[0]))
}

fn refusal(reader: &Reader, used: &Columns, group: &[usize]) -> Error {
    let any_gap = || group.iter().find_map(|&at| Some((at, used[&at].iter().position(|x| x.is_nan())?)));
    let (at, row) = inner_gap(used, group).or_else(any_gap).unwrap_or((group[0], 0));
    let column = &reader.context.table.columns[at];
    Error::new(format!(
        "`{}` has no value in {}, and leaving that row out would change what an index means",
        column.name,
        column.place(row)
    ))
    .with_help("fill in the value, or delete the row if the rows after it should move up")
}

/// The values to read the text with, of the columns that it uses.
pub fn close(reader: &Reader, used: &Columns, warnings: &mut Vec<String>) -> Result<Columns, Error> {
    // Columns of one length may be read side by side, whatever table they came from.
    let mut by_length = BTreeMap::<usize, Vec<usize>>::new();
    for (&at, values) in used {
        by_length.entry(values.len()).or_default().push(at);
    }
    let mut columns = filled(used);
    for all in by_length.values().filter(|all| all.iter().any(|at| has_gaps(&used[at]))) {
        if let Some(&at) = all.iter().find(|at| used[at].iter().all(|x| x.is_nan())) {
            return Err(Error::new(format!("the column `{}` has no value", reader.context.columns[at].0)));
        }
        let trial = Trial::new(reader, columns)?;
        let (groups, ordered) = groups_of(&trial, used, all)?;
        columns = if ordered.iter().any(|at| has_gaps(&used[at])) {
            close_ordered(&trial, used, &ordered)?.ok_or_else(|| refusal(reader, used, &ordered))?
        } else {
            trial.columns
        };
        if !groups.is_empty() {
            columns = close_unordered(reader, &columns, used, &groups)?;
        }
    }
    warnings.extend(losses(reader, used, &columns));
    Ok(columns)
}

/// Tells of the rows that each set of columns has lost.
fn losses(reader: &Reader, used: &Columns, kept: &Columns) -> Vec<String> {
    let mut by_loss = BTreeMap::<(usize, usize), Vec<&str>>::new();
    for (at, values) in used.iter().filter(|(at, values)| kept[at].len() < values.len()) {
        by_loss.entry((values.len() - kept[at].len(), values.len())).or_default().push(&reader.context.columns[*at].0);
    }
    let warning = |((lost, rows), names): ((usize, usize), Vec<&str>)| {
        format!("{lost} of {rows} rows have a missing value, and are left out of {}", names.join(", "))
    };
    by_loss.into_iter().map(warning).collect()
}

/// The model with each column that is only counted as long as it has values, if that differs from the rows that are left
/// of the others. Where both lengths give a problem, and not the same, the text is refused.
pub fn with_lengths(reader: &Reader, kept: &Columns) -> Result<Option<Parsed>, Error> {
    let table = &reader.context.table;
    let mut by_values = kept.clone();
    let mut unclear = None;
    for &at in &reader.counted {
        let values = table.numbers(at, at, &mut Vec::new());
        let count = values.map_or(table.columns[at].rows(), |values| values.iter().filter(|x| !x.is_nan()).count());
        let following = reader.shortest_beside(at, kept);
        if count != following {
            by_values.insert(at, vec![1.0; count].into());
            unclear = unclear.or((count > following).then_some(at));
        }
    }
    if by_values.len() == kept.len() {
        return Ok(None);
    }
    let trial = Trial::new(reader, by_values)?;
    match unclear {
        None => reader.read(&trial.columns).map(Some),
        Some(_) if trial.fingerprint.is_none() || trial.is_same_with(kept)? => Ok(None),
        Some(at) => {
            let name = &table.columns[at].name;
            Err(Error::new(format!("the length of `{name}` could count the rows with a missing value or not"))
                .with_help("take the length of the column that is summed, or write the number"))
        }
    }
}
