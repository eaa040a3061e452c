//! What differs between the rows of a fit: columns, parameters by group, and the states of differential equations.

use super::binding::Global;
use super::{Expander, Value};
use crate::error::Error;
use crate::front::lang::ast::Expr;
use crate::front::lang::token::Name;
use crate::ir::Id;
use crate::model::regression::Family;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

/// Each has a variable of the builder that stands for it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Placeholder {
    /// Its columns are the table's, and its members are numbered as in the builder.
    Grouped(Rc<Family>),
    /// A state, and the time.
    State(usize, Id),
    Time,
    Column(usize),
    /// The number of the label in a column.
    Label(usize),
}

/// The labels of a column.
pub struct Labels {
    pub names: Vec<String>,
    /// For each row the place of its label, or NaN.
    pub rows: Arc<[f64]>,
    /// The index that stands for each label: the label itself if all are whole numbers, so that `a[3]` is one of them.
    pub indices: Vec<i64>,
}

#[derive(Default)]
pub struct Inputs {
    /// With their variables' numbers, in the order in which they were met.
    pub met: Vec<(Placeholder, usize)>,
    numbers: FxHashMap<Placeholder, usize>,
    /// By column.
    pub labels: FxHashMap<usize, Rc<Labels>>,
    /// For a family of variables and the position of an index, the column that stands there.
    pub(super) grouping: FxHashMap<(Name, usize), usize>,
    /// Whether the left side of a `~` is being expanded.
    is_measuring: bool,
}

impl<'a> Expander<'a> {
    pub(super) fn input(&mut self, placeholder: Placeholder, name: &str) -> Id {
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

    /// The left side of a `~`, where the name of a state that is also a column's means the column.
    pub fn measured(&mut self, left: &'a Expr) -> Result<Value, Error> {
        self.inputs.is_measuring = true;
        let value = self.value(left);
        self.inputs.is_measuring = false;
        value
    }

    /// The column of a state's name, where that is what the name means.
    pub(super) fn measured_column(&self, name: &str) -> Option<usize> {
        self.context.columns.iter().rposition(|(column, _)| column == name).filter(|_| self.inputs.is_measuring)
    }

    /// A column's cell in the row.
    pub(super) fn cell_in_row(&mut self, column: usize) -> Value {
        match self.context.table.imaginary_part(column) {
            Some(part) => Value::Complex(self.column_input(column), self.column_input(part)),
            None => Value::Node(self.column_input(column)),
        }
    }
}
