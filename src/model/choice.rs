//! Variables that take one of a list of values. A search works on their places in the list, which are integers.

use super::variable::Undecided;
use super::{Bound, Model, Variable};
use crate::ir::{Constant, Id};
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
        if tests.contains(&Some(false)) {
            return Ok(false);
        }
        if tests.contains(&None) { Err(Undecided) } else { Ok(true) }
    }

    /// Drops the choices that its bounds surely forbid, and closes the bounds round the rest. A run of whole numbers is
    /// just an integer. Returns whether any value is left.
    pub fn settle_choices(&mut self) -> Result<bool, Undecided> {
        let Some(mut choices) = self.choices.take() else { return Ok(true) };
        let mut allowed = Vec::new();
        for choice in choices.iter() {
            if self.allows(choice)? {
                allowed.push(*choice);
            }
        }
        if allowed.len() < choices.len() {
            choices = allowed.into();
        }
        let (Some(&first), Some(&last)) = (choices.first(), choices.last()) else { return Ok(false) };
        self.lower = Bound { at: first, strict: false };
        self.upper = Bound { at: last, strict: false };
        self.integer = choices.iter().all(|choice| choice.whole().is_some());
        let is_run = self.integer && last.value - first.value + 1.0 == choices.len() as f64;
        self.choices = (!is_run).then_some(choices);
        Ok(true)
    }

    /// Where a value stands among its choices, if it is one. A variable without choices is its own place.
    pub fn place_of(&self, x: f64) -> Option<f64> {
        let Some(choices) = &self.choices else { return Some(x) };
        choices.iter().position(|choice| choice.value == x).map(|place| place as f64)
    }
}

impl Model {
    pub fn has_choices(&self) -> bool {
        self.variables.iter().any(|variable| variable.choices.is_some())
    }

    /// The problem with each variable that has choices replaced by its place among them.
    pub fn by_places(&self) -> Self {
        if !self.has_choices() {
            return self.clone();
        }
        let place = |variable: &Variable| {
            let Some(choices) = &variable.choices else { return variable.clone() };
            let [lower, upper] = [0, choices.len() - 1].map(|end| Bound::closed(end as f64));
            let start = variable.start.and_then(|x| variable.place_of(x));
            Variable { lower, upper, integer: true, choices: None, start, ..variable.clone() }
        };
        self.substituted(self.variables.iter().map(place).collect(), |graph, i| {
            let input = graph.input(i);
            let Some(Variable { choices: Some(choices), .. }) = self.variables.get(i) else { return input };
            let entries: Vec<Id> = choices.iter().map(|&choice| graph.literal(choice)).collect();
            graph.entry(&entries, input)
        })
    }

    /// The point that one of [`Self::by_places`] stands for.
    pub fn chosen(&self, x: &[f64]) -> Vec<f64> {
        let value = |(variable, &x): (&Variable, &f64)| match &variable.choices {
            Some(choices) => choices[(x.round() as usize).min(choices.len() - 1)].value,
            None => x,
        };
        self.variables.iter().zip(x).map(value).collect()
    }

    /// The point of [`Self::by_places`] that stands for `x`, with NaN for a value that is no choice.
    pub fn places(&self, x: &[f64]) -> Vec<f64> {
        self.variables.iter().zip(x).map(|(variable, &x)| variable.place_of(x).unwrap_or(f64::NAN)).collect()
    }
}
