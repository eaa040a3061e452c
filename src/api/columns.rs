//! A table's columns as a model reads them, formulas of columns, and the rows that meet a condition.

use crate::budget::Budget;
use crate::error::Error;
use crate::fit::{Formulas, Series};
use crate::front::Parsed;
use crate::front::lang::{self, Context};
use crate::front::table::{Table, label_key};
use crate::model::regression::Regression;
use rustc_hash::FxHashMap;

/// The name under which formulas can read the rows' numbers, if no column has it.
pub const ROW: &str = "row";

pub fn position(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().rposition(|column| column.name == name)
}

/// One of a model's columns. One that is read for its labels gives the numbers of the model's own.
pub fn column(
    regression: &Regression,
    k: usize,
    table: &Table,
    first: usize,
    warnings: &mut Vec<String>,
) -> Result<Series, Error> {
    let wanted = &regression.columns[k];
    let missing = || Error::new(format!("the table has no column `{}`", wanted.name)).with_help(table.listing());
    let at = position(table, &wanted.name).ok_or_else(missing)?;
    let Some(known) = &wanted.labels else { return table.numbers(at, first, warnings) };
    table.check_beside(at, first)?;
    table.check_groups(at, warnings)?;
    let known: FxHashMap<String, usize> = known.iter().map(|label| label_key(label)).zip(0..).collect();
    let (labels, rows) = table.groups(at).ok_or_else(missing)?;
    let number = |label: &String| {
        let unknown = || Error::new(format!("the fit has no parameters for `{label}` in the column `{}`", wanted.name));
        known.get(&label_key(label)).copied().ok_or_else(unknown)
    };
    let numbers = labels.iter().map(number).collect::<Result<Vec<_>, _>>()?;
    Ok(rows.iter().map(|&k| if k.is_nan() { k } else { numbers[k as usize] as f64 }).collect())
}

/// All of a model's columns, which must be as long as the one at `first`.
pub fn frame(
    regression: &Regression,
    table: &Table,
    first: usize,
    warnings: &mut Vec<String>,
) -> Result<Vec<Series>, Error> {
    (0..regression.columns.len()).map(|k| column(regression, k, table, first, warnings)).collect()
}

/// Reads a formula of columns, as the left side of a model.
pub fn formula(text: &str, table: &Table) -> Result<Parsed, Error> {
    let columns = table.provisional(&table.named_in(text));
    lang::read(&format!("{text} ~ 0"), &Context { fit: true, columns, table: table.clone(), ..Context::default() })
}

/// The value of a [`formula`] in each row: NaN where a cell is missing, and infinity where it has no value.
pub fn values(
    parsed: Parsed,
    table: &Table,
    first: Option<usize>,
    warnings: &mut Vec<String>,
) -> Result<Series, Error> {
    let first = first.or_else(|| position(table, &parsed.regression.columns.first()?.name)).unwrap_or_default();
    let frame = frame(&parsed.regression, table, first, warnings)?;
    let formulas = Formulas::new(parsed.model, parsed.regression, Budget::endless())?;
    let rows: Vec<u32> = (0..table.columns[first].rows() as u32).collect();
    let values = formulas.on_rows(&formulas.output(1), &frame, &rows);
    let value = |(row, &x): (usize, &f64)| match frame.iter().any(|column| column[row].is_nan()) {
        true => f64::NAN,
        false if x.is_nan() => f64::INFINITY,
        false => x,
    };
    Ok(values.iter().enumerate().map(value).collect())
}

/// The table with only the rows that meet a condition, and the places that those had.
pub fn rows_where(condition: &str, table: &Table) -> Result<(Table, Vec<usize>), Error> {
    let mut numbered = table.clone();
    if position(table, ROW).is_none() && condition.contains(ROW) {
        numbered = numbered.column(ROW, &(1..=table.rows()).map(|row| row as f64).collect::<Vec<_>>())?;
    }
    let parsed = formula(&format!("if({condition}, 1, 0)"), &numbered)
        .map_err(|why| why.prefixed("in the condition on rows, "))?;
    if let Some(stray) = parsed.variables.first() {
        let error = Error::new(format!("the condition on rows reads `{}`, which is not a column", stray.name));
        return Err(error.with_help(crate::phrase::phrase!["put text in quotes; ", table.listing()]));
    }
    let mut warnings = Vec::new();
    let truths = values(parsed, &numbered, None, &mut warnings)?;
    let kept: Vec<usize> = (0..truths.len()).filter(|&row| truths[row] == 1.0).collect();
    if kept.is_empty() {
        return Err(Error::new(format!("no row of the table meets the condition `{condition}`")));
    }
    let undecided = truths.iter().filter(|truth| !truth.is_finite()).count();
    if undecided > 0 {
        warnings
            .push(format!("the condition has no value in {undecided} of {} rows, which are left out", truths.len()));
    }
    let mut chosen = table.with_rows(&kept, truths.len());
    chosen.warnings.extend(warnings);
    Ok((chosen, kept))
}
