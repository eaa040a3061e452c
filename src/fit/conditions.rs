//! A column on the right of a differential equation is a condition of an experiment, such as its temperature: each of
//! its values has a solution of its own. This refuses one that looks like an input which changes during an experiment.

use crate::error::Error;
use crate::least_squares::{Data, Segment};
use crate::model::regression::Input;
use rustc_hash::FxHashMap;

/// A row of the table, with its cell in the column that is in question.
struct Reading {
    place: u32,
    time: f64,
    cell: f64,
}

/// Whether the cell changes while the time goes on, and the rows are not experiments side by side that begin together.
fn changes_in_time(readings: &mut [Reading]) -> bool {
    readings.sort_by_key(|reading| reading.place);
    let changes = readings.windows(2).any(|pair| pair[0].cell != pair[1].cell && pair[0].time < pair[1].time);
    let mut beginnings = FxHashMap::<u64, f64>::default();
    for reading in readings.iter() {
        let beginning = beginnings.entry(reading.cell.to_bits()).or_insert(reading.time);
        *beginning = beginning.min(reading.time);
    }
    let earliest = beginnings.values().copied().fold(f64::INFINITY, f64::min);
    changes && beginnings.values().any(|&beginning| beginning > earliest)
}

impl Data {
    /// The rows of each series: they share their response, their parameters and the constants that are not in a rate.
    fn series(&self, constant: usize, is_in_a_rate: &[bool]) -> impl Iterator<Item = Vec<Reading>> {
        let mut series = FxHashMap::<_, Vec<Reading>>::default();
        for Segment { response, experiment, states, places, .. } in self.measured() {
            let (Some(experiment), Some((_, times))) = (experiment, states.first()) else { continue };
            let others = experiment.constants.iter().zip(is_in_a_rate).filter(|(_, is_in_a_rate)| !**is_in_a_rate);
            let others: Vec<u64> = others.map(|(value, _)| value.to_bits()).collect();
            let cell = experiment.constants[constant];
            let readings = places.iter().zip(times.iter()).map(|(&place, &time)| Reading { place, time, cell });
            series.entry((*response, &experiment.parameters, others)).or_default().extend(readings);
        }
        series.into_values()
    }

    /// Refuses a column in a rate that seems to change during an experiment.
    pub fn check_conditions(&self) -> Result<(), Error> {
        let formulas = &self.formulas;
        let (Some(dynamics), Some(equations)) = (&formulas.dynamics, &formulas.regression.equations) else {
            return Ok(());
        };
        let formula = &formulas.model.formula;
        let read_by_rates = formula.extract(&formula.outputs[equations.rates.clone()]).inputs_read();
        let constants = &dynamics.inputs[dynamics.system.parameters..];
        let is_in_a_rate: Vec<bool> = constants.iter().map(|input| read_by_rates.contains(input)).collect();
        for (k, &input) in constants.iter().enumerate().filter(|&(k, _)| is_in_a_rate[k]) {
            if let Some(Input::Column(column)) = formulas.input(input)
                && self.series(k, &is_in_a_rate).any(|mut readings| changes_in_time(&mut readings))
            {
                let name = &formulas.regression.columns[*column].name;
                let message = format!("`{name}` could change during one experiment, or tell experiments apart");
                return Err(Error::new(message).with_help(format!(
                    "write an input as a formula of `t`; for an experiment at each value, add `u' = 0; u(0) = {name}` and write `u` for it"
                )));
            }
        }
        Ok(())
    }
}
