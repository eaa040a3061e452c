//! Takes from a table the rows that a model reads, and says why if it cannot.

use crate::api::columns::{self, position};
use crate::api::text;
use crate::budget::Budget;
use crate::error::Error;
use crate::fit::{Data, Formulas, Frame, Segment, Series};
use crate::front::table::Table;
use crate::interval::Interval;
use crate::model::regression::Input;
use crate::phrase::{OptionName, phrase};
use std::sync::Arc;

/// A column or a formula of columns, with NaN where a cell is missing.
fn uncertainties(sigma: &str, table: &Table, first: usize, warnings: &mut Vec<String>) -> Result<Series, Error> {
    // A header or a position comes first, though `2` is a formula too.
    let not_found = match table.find(sigma) {
        Ok(at) => return table.numbers(at, first, warnings),
        Err(why) => why,
    };
    match columns::formula(sigma, table) {
        Ok(parsed) if parsed.variables.is_empty() && parsed.regression.responses.len() == 1 => {
            columns::values(parsed, table, Some(first), warnings)
        }
        Ok(parsed) if parsed.names() != [sigma.trim()] => {
            let error = Error::new(format!("the uncertainty `{sigma}` must be a real formula of columns"));
            Err(error.with_help(table.listing()))
        }
        _ => Err(not_found),
    }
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

pub fn read(mut formulas: Formulas, table: &Table, sigmas: &[String], budget: &Budget) -> Result<Read, Error> {
    let regression = &formulas.regression;
    let mut warnings = table.warnings.clone();
    if sigmas.len() > 1 && sigmas.len() != regression.statements() {
        let message = format!("there are {} uncertainties for {} `~`", sigmas.len(), regression.statements());
        return Err(Error::new(message).with_help("give one for all, or one for each in order"));
    }
    let first = position(table, &regression.columns[0].name).unwrap_or_default();
    let frame = columns::frame(regression, table, first, &mut warnings)?;
    formulas.find_held_inputs(&frame)?;
    let formulas = Arc::new(formulas);
    let regression = &formulas.regression;
    let signals = formulas.signals(&frame)?;
    let weights = sigmas
        .iter()
        .map(|sigma| Ok(uncertainties(sigma, table, first, &mut warnings)?.iter().map(|x| x.recip()).collect()));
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
        segments.extend(formulas.segments(k, &frame, &rows, weights, &signals, budget)?);
    }
    table.columns[first].check_rows(|row| is_used[row])?;
    table.check_files(&is_used)?;
    segments.iter().try_for_each(check_segment)?;
    let count = formulas.model.variables.len();
    let data = Data { formulas: formulas.clone(), segments };
    if data.rows() + formulas.model.rows.len() < count {
        return Err(Error::new(format!("{} cannot fix {count} parameters", text::counted(data.rows(), "row", "rows"))));
    }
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
