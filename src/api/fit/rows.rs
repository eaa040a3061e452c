//! Takes from a table the rows that a model reads, and says why if it cannot.

use crate::api::text;
use crate::budget::Budget;
use crate::error::Error;
use crate::fit::{Data, Formulas, Frame, Segment, Series};
use crate::front::lang::{self, Context};
use crate::front::table::{Table, label_key};
use crate::interval::Interval;
use crate::model::regression::{Input, Regression};
use crate::phrase::{OptionName, phrase};
use rustc_hash::FxHashSet;
use std::sync::Arc;

pub fn position(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().rposition(|column| column.name == name)
}

/// One of a model's columns. One that indexes parameters gives the numbers of the model's own labels.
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
    let known: Vec<String> = known.iter().map(|label| label_key(label)).collect();
    let (labels, rows) = table.groups(at).ok_or_else(missing)?;
    let number = |label: &String| {
        let unknown = || Error::new(format!("the fit has no parameters for `{label}` in the column `{}`", wanted.name));
        let key = label_key(label);
        known.iter().position(|other| *other == key).ok_or_else(unknown)
    };
    let numbers = labels.iter().map(number).collect::<Result<Vec<_>, _>>()?;
    Ok(rows.iter().map(|&k| if k.is_nan() { k } else { numbers[k as usize] as f64 }).collect())
}

/// A column or a formula of columns, with NaN where a cell is missing.
fn uncertainties(
    sigma: &str,
    table: &Table,
    first: usize,
    warnings: &mut Vec<String>,
    budget: &Budget,
) -> Result<Series, Error> {
    // A header or a position comes first, though `2` is a formula too.
    let not_found = match table.find(sigma) {
        Ok(at) => return table.numbers(at, first, warnings),
        Err(why) => why,
    };
    let columns = table.provisional(&table.named_in(sigma));
    let context = Context { fit: true, columns, table: table.clone(), ..Context::default() };
    let parsed = match lang::read(&format!("{sigma} ~ 0"), &context) {
        Ok(parsed) if parsed.variables.is_empty() && parsed.regression.responses.len() == 1 => parsed,
        Ok(parsed) if parsed.names() != [sigma.trim()] => {
            return Err(Error::new(format!("the uncertainty `{sigma}` must be a real formula of columns"))
                .with_help(table.listing()));
        }
        _ => return Err(not_found),
    };
    let frame = (0..parsed.regression.columns.len())
        .map(|k| column(&parsed.regression, k, table, first, warnings))
        .collect::<Result<Vec<_>, _>>()?;
    let formulas = Formulas::new(parsed.model, parsed.regression, budget)?;
    let rows = 0..table.columns[first].rows() as u32;
    let values = formulas.on_rows(&formulas.output(1), &frame, &rows.collect::<Vec<_>>());
    // A formula that has no value is an error, where a missing cell is not.
    let is_missing = |row: usize| frame.iter().any(|column| column[row].is_nan());
    Ok(values
        .iter()
        .enumerate()
        .map(|(row, &x)| if x.is_nan() && !is_missing(row) { f64::INFINITY } else { x })
        .collect())
}

/// What a fit reads of its table.
pub struct Read {
    pub data: Data,
    pub frame: Vec<Series>,
    /// The rows that some response uses.
    pub rows: usize,
    pub warnings: Vec<String>,
}

fn check_segment(segment: &Segment) -> Result<(), Error> {
    let in_row = |row: usize| format!("in row {} of the data", segment.places[row] + 1);
    let first_bad = |values: &[f64]| values.iter().position(|x| !x.is_finite());
    if let Some(row) = (0..segment.rows()).find(|&row| !(segment.weight(row) > 0.0 && segment.weight(row).is_finite()))
    {
        let sigma = Some(segment.weight(row).recip()).filter(|x| x.is_finite()).map_or("undefined".into(), text::brief);
        return Err(Error::new(format!("an uncertainty must be positive, but one is {sigma}, {}", in_row(row))));
    } else if let Some(row) = first_bad(&segment.observed) {
        return Err(Error::new(format!("the left side of the model has no value {}", in_row(row))));
    } else if let Some(row) = segment.states.iter().find_map(|(_, times)| first_bad(times)) {
        return Err(Error::new(format!("the time of a state has no value {}", in_row(row))));
    }
    Ok(())
}

/// A column in a differential equation is constant in each solution, so one that is measured along with it is a slip.
fn check_constants(data: &Data) -> Result<(), Error> {
    let Some(dynamics) = &data.formulas.dynamics else { return Ok(()) };
    let in_rates = dynamics.system.rates.inputs_read();
    let first = dynamics.system.parameters;
    let different_values = |&k: &usize| {
        let experiments = data.segments.iter().flat_map(|segment| &segment.experiment);
        experiments.map(|experiment| experiment.constants[k - first].to_bits()).collect::<FxHashSet<u64>>().len()
    };
    let most_varied = (first..dynamics.inputs.len()).filter(|k| in_rates.contains(k)).max_by_key(different_values);
    match most_varied
        .and_then(|k| data.formulas.column_of(dynamics.inputs[k]))
        .filter(|_| 2 * data.segments.len() > data.rows())
    {
        Some(column) => {
            let name = &data.formulas.regression.columns[column].name;
            Err(Error::new(format!("a differential equation reads the column `{name}`, which changes from row to row"))
                .with_help(
                    "a column there must be constant in each experiment; write what changes as a formula of `t`",
                ))
        }
        None => Ok(()),
    }
}

pub fn read(formulas: Arc<Formulas>, table: &Table, sigmas: &[String], budget: &Budget) -> Result<Read, Error> {
    let regression = &formulas.regression;
    let mut warnings = table.warnings.clone();
    if sigmas.len() > 1 && sigmas.len() != regression.statements() {
        let message = format!("there are {} uncertainties for {} `~`", sigmas.len(), regression.statements());
        return Err(Error::new(message).with_help("give one for all, or one for each in order"));
    }
    let first = position(table, &regression.columns[0].name).unwrap_or_default();
    let frame = (0..regression.columns.len())
        .map(|k| column(regression, k, table, first, &mut warnings))
        .collect::<Result<Vec<_>, _>>()?;
    let weights = sigmas.iter().map(|sigma| {
        Ok(uncertainties(sigma, table, first, &mut warnings, budget)?.iter().map(|x| x.recip()).collect())
    });
    let weights = weights.collect::<Result<Vec<Series>, Error>>()?;
    let mut segments = Vec::new();
    let mut is_used = vec![false; frame[0].len()];
    let all = frame[0].len();
    for (k, response) in regression.responses.iter().enumerate() {
        let weights = weights.get(response.statement).or(weights.first());
        // The two parts of a complex response keep the same rows.
        let parts =
            (0..regression.responses.len()).filter(|&j| regression.responses[j].statement == response.statement);
        let inputs: Vec<usize> = parts.flat_map(|j| formulas.inputs_of(&formulas.sides(j))).collect();
        let mut rows = formulas.complete_rows(&inputs, &frame);
        rows.retain(|&row| weights.is_none_or(|weights| !weights[row as usize].is_nan()));
        let whose = if regression.statements() > 1 { format!(" for `{}`", response.label) } else { String::new() };
        if rows.is_empty() {
            return Err(Error::new(format!("no row of the table has a value in every column that is used{whose}")));
        }
        let warning = format!("{} of {all} rows have a missing value, and are left out{whose}", all - rows.len());
        if rows.len() < all && !warnings.contains(&warning) {
            warnings.push(warning);
        }
        for &row in &rows {
            is_used[row as usize] = true;
        }
        segments.extend(formulas.segments(k, &frame, &rows, weights, budget)?);
    }
    table.columns[first].check_rows(|row| is_used[row])?;
    table.check_files(&is_used)?;
    segments.iter().try_for_each(check_segment)?;
    let count = formulas.model.variables.len();
    let data = Data { formulas: formulas.clone(), segments };
    if data.rows() + formulas.model.rows.len() < count {
        return Err(Error::new(format!("{} cannot fix {count} parameters", text::counted(data.rows(), "row", "rows"))));
    }
    check_constants(&data)?;
    Ok(Read { data, frame, rows: is_used.iter().filter(|&&is| is).count(), warnings })
}

/// The first row on which intervals show that no parameters give the model a value.
fn undefined_row(data: &Data, budget: &Budget) -> Option<usize> {
    let in_segment = |segment: &Segment| {
        let bounds = segment.parameters.iter().map(|&i| data.formulas.model.variables[i].outer());
        let leading: Vec<Interval> = bounds.chain(segment.states.iter().map(|_| Interval::ALL)).collect();
        let inputs =
            |row: usize| leading.iter().copied().chain(segment.row(row).map(Interval::point)).collect::<Vec<_>>();
        let row = (0..segment.rows())
            .take_while(|_| !budget.is_over())
            .find(|&row| segment.formula.residual.value(&inputs(row)).is_empty())?;
        Some(segment.places[row] as usize)
    };
    data.segments.iter().filter_map(in_segment).min()
}

/// Says why no fit was found, and names a row in which no parameters give the model a value, if there is one.
pub fn no_fit(data: &Data, frame: &Frame, is_local: bool, budget: &Budget) -> Error {
    let Some(row) = undefined_row(data, &budget.with_grace()) else {
        return match () {
            _ if budget.is_over() => Error::stopped("the run ended before any fit was found"),
            _ if is_local => Error::new("the model has no value at the start"),
            _ if data.formulas.dynamics.is_some() => {
                Error::new("no parameters were found for which the differential equations have a solution at all times")
                    .with_help(phrase!["give bounds such as `k > 0`, or a ", OptionName::Start.alone()])
            }
            _ => Error::new("no parameters were found for which the model has a value in every row")
                .with_help("look for a logarithm, a root or a division at the data's zeros"),
        };
    };
    let columns = data.formulas.regression.columns.iter().zip(frame).filter(|(column, _)| column.labels.is_none());
    let cells = columns.map(|(column, cells)| format!("{} = {}", column.name, text::brief(cells[row])));
    Error::new(format!("the model has no value in row {} of the data, where {}", row + 1, text::shortened(cells, 6)))
        .with_help("leave such rows out, or give the limit there, as in `if(x == 0, a, ...)`")
}

/// Whether the right side of some response differs between rows.
pub fn right_side_reads_a_column(formulas: &Formulas) -> bool {
    let reads = |k: usize| {
        let sides = formulas.sides(k);
        let [left, right] = [1, 2].map(|side| sides.extract(&sides.outputs[side..=side]).inputs_read());
        right.iter().any(|i| {
            formulas.input(*i).is_some() && (!left.contains(i) || !matches!(formulas.input(*i), Some(Input::Column(_))))
        })
    };
    (0..formulas.regression.responses.len()).any(reads)
}
