//! A column on the right of a differential equation is an input, held at each row's value until the next row's time, or
//! else a condition, such as a temperature, each of whose values has a solution of its own. This tells which.

use super::data::{Frame, Series, split};
use super::formula::Formulas;
use crate::error::Error;
use crate::ir::Tape;
use crate::model::regression::Input;
use crate::ode::Held;
use crate::sorting::SortByValue;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Runs that are listed one after another have at least so many rows each, and for each step that has two rows at its time.
const ROWS_OF_A_RUN: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Condition,
    Input,
    Unclear,
}

/// One column in the rows of a series, as pairs of a time and a cell in the order of the table.
struct Readings(Vec<(f64, f64)>);

impl Readings {
    fn of(rows: &[u32], times: &[f64], cells: &[f64]) -> Self {
        let pairs = rows.iter().map(|&row| (times[row as usize], cells[row as usize]));
        Self(pairs.filter(|(_, cell)| !cell.is_nan()).collect())
    }

    /// How many neighbours are such that `is_counted` holds of the step in time and of whether the cell changes.
    fn count(&self, is_counted: impl Fn(f64, bool) -> bool) -> usize {
        self.0.windows(2).filter(|pair| is_counted(pair[1].0 - pair[0].0, pair[0].1 != pair[1].1)).count()
    }

    /// Whether some time has two different cells.
    fn has_conflict(&self) -> bool {
        let mut cells = FxHashMap::default();
        self.0.iter().any(|&(time, cell)| *cells.entry(time.to_bits()).or_insert(cell) != cell)
    }

    /// Whether each different cell is first seen at one time, as in experiments side by side.
    fn begin_together(&self) -> bool {
        let mut beginnings = FxHashMap::<u64, f64>::default();
        for &(time, cell) in &self.0 {
            let beginning = beginnings.entry(cell.to_bits()).or_insert(time);
            *beginning = beginning.min(time);
        }
        let earliest = beginnings.values().copied().fold(f64::INFINITY, f64::min);
        beginnings.values().all(|&beginning| beginning == earliest)
    }

    fn role(&self) -> Role {
        let restarts = self.count(|step, _| step < 0.0);
        let onward = if restarts > self.count(|step, _| step > 0.0) { -1.0 } else { 1.0 };
        if self.count(|step, changes| changes && onward * step > 0.0) == 0 {
            return Role::Condition;
        }
        let ties = self.count(|step, changes| changes && step == 0.0);
        let are_runs = ROWS_OF_A_RUN * (restarts + 1).max(ties) <= self.0.len();
        match (self.has_conflict(), self.begin_together()) {
            (false, _) => Role::Input,
            (true, true) if restarts == 0 || !are_runs => Role::Condition,
            (true, _) if are_runs => Role::Input,
            (true, _) => Role::Unclear,
        }
    }
}

/// The signal that these rows give to some of a system's `inputs`, which have these columns. An empty cell changes nothing.
fn signal(rows: &[u32], times: &[f64], inputs: &[usize], columns: &[&Series]) -> Option<Held> {
    let mut rows: Vec<usize> = rows.iter().map(|&row| row as usize).collect();
    rows.sort_ascending(|&k| times[k]);
    let first_cell = |column: &&Series| rows.iter().map(|&row| column[row]).find(|cell| !cell.is_nan());
    let mut current: Vec<f64> = columns.iter().map(first_cell).collect::<Option<_>>()?;
    let mut held = Held { inputs: inputs.to_vec(), ..Held::default() };
    for &row in &rows {
        for (value, column) in current.iter_mut().zip(columns).filter(|(_, column)| !column[row].is_nan()) {
            *value = column[row];
        }
        if !held.values.ends_with(&current) {
            held.times.push(times[row]);
            held.values.extend(&current);
        }
    }
    Some(held)
}

impl Formulas {
    /// The different formulas of the time at which the responses read states.
    fn clocks(&self) -> Vec<Tape> {
        let read = (0..self.regression.responses.len()).flat_map(|response| self.right_side(response).inputs_read());
        let time_of = |input: usize| match self.input(input)? {
            Input::State { time, .. } => Some(self.model.formula.outputs[*time]),
            _ => None,
        };
        let mut times: Vec<_> = read.filter_map(time_of).collect();
        times.sort_unstable();
        times.dedup();
        times.into_iter().map(|time| self.model.formula.extract(&[time])).collect()
    }

    /// Each row's time, and the rows that have one, in series that agree in the columns of some inputs.
    fn series(&self, clock: &Tape, alike: &[usize], frame: &Frame) -> (Series, Vec<Vec<u32>>) {
        let times = self.on_rows(clock, frame, &(0..frame[0].len() as u32).collect::<Vec<_>>());
        let mut rows = self.complete_rows(alike, frame);
        rows.retain(|&row| times[row as usize].is_finite());
        let columns = self.columns_of(alike.iter().copied());
        (times, split(&rows, |row| columns.iter().map(move |&column| frame[column][row as usize].to_bits())))
    }

    /// Settles which columns of the rates are held inputs.
    pub fn find_held_inputs(&mut self, frame: &Frame) -> Result<(), Error> {
        let Some(dynamics) = &self.dynamics else { return Ok(()) };
        let in_rates = dynamics.system.rates.inputs_read();
        let is_candidate = |&k: &usize| k >= dynamics.system.parameters && in_rates.contains(&k);
        let (candidates, others): (Vec<usize>, Vec<usize>) = (0..dynamics.inputs.len()).partition(is_candidate);
        let others: Vec<usize> = others.into_iter().map(|k| dynamics.inputs[k]).collect();
        let clocks = self.clocks();
        let mut held = Vec::new();
        for input in candidates.into_iter().map(|k| dynamics.inputs[k]) {
            let Some(column) = self.column_of(input) else { continue };
            let role_by = |clock: &Tape| {
                let (times, series) = self.series(clock, &others, frame);
                series.iter().map(|rows| Readings::of(rows, &times, &frame[column]).role()).max()
            };
            let name = &self.regression.columns[column].name;
            match clocks.iter().filter_map(role_by).max() {
                Some(Role::Input) if clocks.len() > 1 => {
                    let error = Error::new(format!(
                        "`{name}` is an input, but the model reads its states at several times in a row"
                    ));
                    return Err(error.with_help("give all rows one column of times"));
                }
                Some(Role::Input) => held.push(input),
                Some(Role::Unclear) => {
                    let message = format!("`{name}` could change during one experiment, or tell experiments apart");
                    return Err(Error::new(message).with_help(format!(
                        "list each run's rows together, in order of time; for an experiment at each value, add `u' = 0; u(0) = {name}` and write `u` for it"
                    )));
                }
                Some(Role::Condition) | None => {}
            }
        }
        self.dynamics.iter_mut().for_each(|dynamics| dynamics.held.clone_from(&held));
        Ok(())
    }

    /// For each row of a frame, the held inputs of its experiment. Where the inputs disagree at some time, each restart
    /// of the time begins another experiment.
    pub fn signals(&self, frame: &Frame) -> Result<Vec<Arc<Held>>, Error> {
        let Some(dynamics) = self.dynamics.as_ref().filter(|dynamics| !dynamics.held.is_empty()) else {
            return Ok(Vec::new());
        };
        let (places, others): (Vec<usize>, Vec<usize>) =
            (0..dynamics.inputs.len()).partition(|&k| dynamics.held.contains(&dynamics.inputs[k]));
        let others: Vec<usize> = others.into_iter().map(|k| dynamics.inputs[k]).collect();
        let columns: Vec<usize> = dynamics.held.iter().filter_map(|&input| self.column_of(input)).collect();
        let cells: Vec<&Series> = columns.iter().map(|&column| &frame[column]).collect();
        let (times, series) = self.series(&self.clocks()[0], &others, frame);
        let mut signals = vec![Arc::default(); frame[0].len()];
        for rows in series {
            let are_several = cells.iter().any(|cells| Readings::of(&rows, &times, cells).has_conflict());
            for run in rows.chunk_by(|&a, &b| !are_several || times[a as usize] <= times[b as usize]) {
                let held = Arc::new(signal(run, &times, &places, &cells).ok_or_else(|| {
                    let names: Vec<&str> =
                        columns.iter().map(|&column| &*self.regression.columns[column].name).collect();
                    Error::new(format!(
                        "the experiment in row {} of the data has no value of `{}`",
                        run[0] + 1,
                        names.join("` or `")
                    ))
                })?);
                run.iter().for_each(|&row| signals[row as usize] = held.clone());
            }
        }
        Ok(signals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_the_rows_tells_an_input_from_a_condition() {
        let role = |times: &[u8], cells: &[u8]| {
            Readings(times.iter().zip(cells).map(|(&time, &cell)| (time.into(), cell.into())).collect()).role()
        };
        assert!(role(&[0, 1, 2, 3], &[4, 4, 0, 0]) == Role::Input);
        assert!(role(&[3, 2, 1, 0], &[0, 0, 4, 4]) == Role::Input);
        assert!(role(&[0, 1, 1, 2, 3], &[4, 4, 0, 0, 2]) == Role::Input);
        assert!(role(&[0, 1, 2, 3, 0, 1, 2, 3], &[4, 4, 0, 0, 0, 0, 4, 4]) == Role::Input);
        assert!(role(&[1, 3, 5, 2, 4, 6], &[20, 20, 20, 30, 30, 30]) == Role::Condition);
        assert!(role(&[1, 1, 2, 2, 3, 3], &[20, 30, 20, 30, 20, 30]) == Role::Condition);
        assert!(role(&[1, 2, 2, 3, 3, 4, 4], &[20, 20, 30, 20, 30, 20, 30]) == Role::Unclear);
    }
}
