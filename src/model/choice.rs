//! Variables that take one of a list of values. A search works on their places in the list, which are integers.

use super::variable::Undecided;
use super::{Bound, Model, Variable};
use crate::ir::{Constant, Graph, Id, Tape};
use std::sync::Arc;

impl Variable {
    /// Leaves it those of its values that are also among these, which are in ascending order.
    pub fn choose_among(&mut self, values: &Arc<[Constant]>) {
        let is_known = |known: &[Constant], value: &Constant| {
            let place = known.binary_search_by(|other| other.value.total_cmp(&value.value));
            place.is_ok_and(|k| known[k].compare(value).is_none_or(|order| order.is_eq()))
        };
        self.choices = Some(match &self.choices {
            Some(known) => values.iter().filter(|value| is_known(known, value)).copied().collect(),
            None => values.clone(),
        });
    }

    /// Whether its bounds allow this value, and it is whole if it must be.
    fn allows(&self, value: &Constant) -> Result<bool, Undecided> {
        let clears = |low: &Constant, high: &Constant, strict: bool| {
            low.compare(high).map(|order| order.is_lt() || (order.is_eq() && !strict))
        };
        let tests = [
            clears(&self.lower.at, value, self.lower.strict),
            clears(value, &self.upper.at, self.upper.strict),
            if self.integer { value.is_whole() } else { Some(true) },
        ];
        match () {
            _ if tests.contains(&Some(false)) => Ok(false),
            _ if tests.contains(&None) => Err(Undecided),
            _ => Ok(true),
        }
    }

    /// Drops the choices that its bounds surely forbid, and closes the bounds round the rest. A run of whole numbers is
    /// just an integer. Returns whether any value is left.
    pub fn settle_choices(&mut self) -> Result<bool, Undecided> {
        let Some(mut choices) = self.choices.take() else { return Ok(true) };
        let allowed = choices.iter().map(|choice| self.allows(choice)).collect::<Result<Vec<bool>, _>>()?;
        if allowed.contains(&false) {
            choices =
                choices.iter().zip(allowed).filter(|(_, is_allowed)| *is_allowed).map(|(&choice, _)| choice).collect();
        }
        let (Some(&first), Some(&last)) = (choices.first(), choices.last()) else { return Ok(false) };
        (self.lower, self.upper) = (Bound { at: first, strict: false }, Bound { at: last, strict: false });
        self.integer = choices.iter().all(|choice| choice.whole().is_some());
        let is_run = self.integer && last.value - first.value + 1.0 == choices.len() as f64;
        self.choices = (!is_run).then_some(choices);
        Ok(true)
    }

    /// Where a value stands among its choices, if it is one. A variable without choices is its own place.
    pub fn place_of(&self, x: f64) -> Option<f64> {
        self.choices
            .as_ref()
            .map_or(Some(x), |choices| Some(choices.iter().position(|choice| choice.value == x)? as f64))
    }
}

impl Model {
    pub fn has_choices(&self) -> bool {
        self.variables.iter().any(|variable| variable.choices.is_some())
    }

    /// The same problem in the places of its choices.
    pub fn by_places(&self) -> Self {
        if !self.has_choices() {
            return self.clone();
        }
        let substituted = |tape: &Tape| {
            let mut graph = Graph::default();
            let outputs = graph.import(tape, |g, i| {
                let input = g.input(i);
                let Some(choices) = self.variables.get(i).and_then(|variable| variable.choices.as_ref()) else {
                    return input;
                };
                let entries: Vec<Id> = choices.iter().map(|&choice| g.literal(choice)).collect();
                g.entry(&entries, input)
            });
            Tape { inputs: tape.inputs, ..graph.extract(&outputs) }.into()
        };
        let place = |variable: &Variable| {
            let Some(choices) = &variable.choices else { return variable.clone() };
            let [lower, upper] =
                [0, choices.len() - 1].map(|end| Bound { at: Constant::exact(end as f64), strict: false });
            let start = variable.start.and_then(|x| variable.place_of(x));
            Variable { lower, upper, integer: true, choices: None, start, ..variable.clone() }
        };
        Self {
            variables: self.variables.iter().map(place).collect(),
            formula: substituted(&self.formula),
            row_values: substituted(&self.row_values),
            ..self.clone()
        }
    }

    /// The point that one of [`Self::by_places`] stands for.
    pub fn chosen(&self, x: &[f64]) -> Vec<f64> {
        let value = |(variable, &x): (&Variable, &f64)| match &variable.choices {
            Some(choices) => choices[(x.round() as usize).min(choices.len() - 1)].value,
            None => x,
        };
        self.variables.iter().zip(x).map(value).collect()
    }

    /// The reverse, with NaN for a value that is no choice.
    pub fn places(&self, x: &[f64]) -> Vec<f64> {
        self.variables.iter().zip(x).map(|(variable, &x)| variable.place_of(x).unwrap_or(f64::NAN)).collect()
    }
}
