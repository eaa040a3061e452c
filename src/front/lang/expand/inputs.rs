//! What differs between the rows of a fit: columns, parameters by group, and the states of differential equations.

use super::binding::{Binding, Global};
use super::constant::Purpose;
use super::{Expander, Value};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Expr, Form};
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::ir::Id;
use crate::limits;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

/// Each has a variable of the builder that stands for it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Placeholder {
    /// The table's column, and the variable of each of its labels.
    Grouped(usize, Vec<usize>),
    /// A state, and the time.
    State(usize, Id),
    Time,
    Column(usize),
}

#[derive(Default)]
pub struct Inputs {
    /// With their variables' numbers, in the order in which they were met.
    pub met: Vec<(Placeholder, usize)>,
    numbers: FxHashMap<Placeholder, usize>,
    /// By column.
    pub labels: FxHashMap<usize, Rc<[String]>>,
    /// The column that indexes each family of variables.
    grouping: FxHashMap<Name, usize>,
}

/// The index that stands for each label: the label itself if all are whole numbers, so that `a[3]` is one of them.
fn indices_of(labels: &[String]) -> Vec<i64> {
    let whole: Option<Vec<i64>> = labels.iter().map(|label| label.parse().ok().filter(|&k| k >= 0)).collect();
    whole.unwrap_or_else(|| (0..labels.len() as i64).map(|k| i64::MAX - k).collect())
}

impl<'a> Expander<'a> {
    fn input(&mut self, placeholder: Placeholder, name: &str) -> Id {
        let number = *self.inputs.numbers.entry(placeholder.clone()).or_insert_with(|| {
            let number = self.model.variable(name);
            self.inputs.met.push((placeholder, number));
            number
        });
        self.model.graph.input(number)
    }

    pub(super) fn column_input(&mut self, column: usize) -> Id {
        self.input(Placeholder::Column(column), &self.context.columns[column].0)
    }

    /// The cells of those placeholders that are columns, by their places among the inputs, which begin at `first`.
    pub fn cells_of(&self, placeholders: &[usize], first: usize) -> Vec<(usize, Arc<[f64]>)> {
        let cells = |(placeholder, number): &(Placeholder, usize)| {
            let Placeholder::Column(column) = placeholder else { return None };
            let place = first + placeholders.iter().position(|other| other == number)?;
            Some((place, self.context.columns[*column].1.clone()))
        };
        self.inputs.met.iter().filter_map(cells).collect()
    }

    pub fn time(&mut self) -> Id {
        match self.globals.get("t") {
            Some(&Global::Column(column)) => self.column_input(column),
            _ => self.input(Placeholder::Time, "t"),
        }
    }

    /// With no time, at `t`.
    pub fn state(&mut self, state: usize, time: Option<&'a Expr>) -> Result<Value, Error> {
        let time = match time {
            Some(time) => self.node(time)?,
            None => self.time(),
        };
        Ok(Value::Node(self.input(Placeholder::State(state, time), "a state")))
    }

    /// Whether a parameter has one value for each label of a column.
    pub(super) fn is_grouped(&self, name: &str) -> bool {
        self.inputs.grouping.contains_key(name)
    }

    /// The column that an index is, in a fit.
    pub fn grouping_column(&self, index: &'a Expr) -> Option<usize> {
        let Form::Name(name) = &index.form else { return None };
        match self.binding(name) {
            Binding::Alias(name) if self.context.fit => match self.globals.get(&**name) {
                Some(&Global::Column(column)) => Some(column),
                _ => None,
            },
            _ => None,
        }
    }

    /// What an index stands for if it is a column, or one of the labels of the column that indexes this name.
    pub fn group_indices(&mut self, name: &str, index: &'a Expr) -> Result<Option<Vec<i64>>, Error> {
        if let Some(column) = self.grouping_column(index) {
            return Ok(Some(indices_of(&self.labels(column, index.span)?)));
        }
        let (Form::Name(word), Some(column)) = (&index.form, self.inputs.grouping.get(name)) else { return Ok(None) };
        let labels = &self.inputs.labels[column];
        let place = labels.iter().position(|label| **label == **word).filter(|_| self.is_free(word));
        Ok(place.map(|k| vec![indices_of(labels)[k]]))
    }

    fn labels(&mut self, column: usize, span: Span) -> Result<Rc<[String]>, Error> {
        if !self.inputs.labels.contains_key(&column) {
            let (labels, _) = self.context.table.groups(column).ok_or_else(|| {
                let name = &self.context.columns[column].0;
                let most = limits::PARAMETERS;
                span.error(format!(
                    "to index a parameter, the column `{name}` must have from 1 to {most} different cells"
                ))
            })?;
            self.inputs.labels.insert(column, labels.into());
        }
        Ok(self.inputs.labels[&column].clone())
    }

    /// `a[sample]` or `a[wt]`, if it is one of those.
    pub(super) fn grouped(&mut self, name: &'a Name, indices: &'a [Expr], span: Span) -> Result<Option<Value>, Error> {
        let (Binding::Alias(name), true) = (self.binding(name), self.context.fit) else { return Ok(None) };
        if self.is_defined(name) {
            return Ok(None);
        }
        let groups = indices.iter().map(|index| self.group_indices(name, index)).collect::<Result<Vec<_>, _>>()?;
        let Some((at, labelled)) = groups.iter().enumerate().find_map(|(at, group)| Some((at, group.as_ref()?))) else {
            return Ok(None);
        };
        if groups.iter().flatten().count() > 1 {
            return Err(span
                .error("only one index of a parameter can be a column")
                .with_help("make one column of both labels"));
        }
        let whole = indices
            .iter()
            .enumerate()
            .map(|(k, index)| if k == at { Ok(labelled[0]) } else { self.whole(index, Purpose::Index) });
        let mut place = whole.collect::<Result<Indices, _>>()?;
        let Some(column) = self.grouping_column(&indices[at]) else {
            return self.element(name, Binding::Alias(name), place, span).map(Some);
        };
        if self.inputs.grouping.insert(name.clone(), column).is_some_and(|other| other != column) {
            return Err(span.error(format!("`{name}` is indexed by two different columns")).with_help("use two names"));
        }
        self.spend_terms(labelled.len() as u64, span)?;
        let mut members = Vec::new();
        for (&index, text) in labelled.iter().zip(self.labels(column, span)?.iter()) {
            place[at] = index;
            let number = self.variables.number(&mut self.model, name, place.clone(), span)?;
            let mut parts: Vec<String> = place.iter().map(i64::to_string).collect();
            parts[at] = text.clone();
            let variable = &mut self.model.variables[number];
            variable.name = format!("{}[{}]", name, parts.join(","));
            let is_its_name = |given: &str| given.chars().eq(variable.name.chars().filter(|c| !c.is_whitespace()));
            if let Some((given, value)) = self.context.set.iter().rfind(|(given, _)| is_its_name(given)) {
                variable.narrow_to(*value, *value, false)?;
                self.set_used.insert(given);
            }
            members.push(number);
        }
        Ok(Some(Value::Node(self.input(Placeholder::Grouped(column, members), name))))
    }
}
