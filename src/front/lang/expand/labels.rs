//! The labels in a fit's columns: as the indices of parameters by group, and in comparisons with text.

use super::binding::{Binding, Global};
use super::constant::Purpose;
use super::inputs::{Labels, Placeholder};
use super::{Expander, Value};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Comparison, Comparisons, Expr, Form};
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::front::table::label_key;
use crate::ir::Id;
use crate::limits;
use crate::model::regression::Family;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// The labels that a message lists.
const MOST_LISTED: usize = 8;

pub fn stray_text(span: Span) -> Error {
    span.error("text in quotes has no value").with_help(
        "only a fit compares text with a column: `if(name == \"parent\", a, b)`. Elsewhere, choose the rows beforehand",
    )
}

/// One index of a parameter in a fit.
enum Index {
    /// Each row's label in this column.
    Column(usize),
    /// One label, or a number: what stands for it, and how it is written.
    Fixed(i64, String),
}

impl<'a> Expander<'a> {
    /// Whether a parameter has one value for each label of a column.
    pub(super) fn is_grouped(&self, name: &str) -> bool {
        self.inputs.grouping.keys().any(|(family, _)| **family == *name)
    }

    /// The column that an expression is, in a fit.
    fn as_column(&self, expr: &'a Expr) -> Option<usize> {
        let Form::Name(name) = &expr.form else { return None };
        match self.binding(name) {
            Binding::Alias(name) if self.context.fit => match self.globals.get(&**name) {
                Some(&Global::Column(column)) => Some(column),
                _ => None,
            },
            _ => None,
        }
    }

    fn labels(&mut self, column: usize, span: Span) -> Result<Rc<Labels>, Error> {
        if !self.inputs.labels.contains_key(&column) {
            let none =
                || span.error(format!("the column `{}` has no label in any row", self.context.columns[column].0));
            let (names, rows) = self.context.table.groups(column).ok_or_else(none)?;
            let whole: Option<Vec<i64>> = names.iter().map(|label| label.parse().ok().filter(|&k| k >= 0)).collect();
            let indices = whole.unwrap_or_else(|| (0..names.len() as i64).map(|k| i64::MAX - k).collect());
            self.inputs.labels.insert(column, Labels { names, rows, indices }.into());
        }
        Ok(self.inputs.labels[&column].clone())
    }

    /// The place of a text among a column's labels. One that is not there is likely to be a slip.
    fn place_of(&mut self, text: &str, column: usize, span: Span) -> Result<usize, Error> {
        let names = &self.labels(column, span)?.names;
        let key = label_key(text);
        names.iter().position(|name| label_key(name) == key).ok_or_else(|| {
            let listed = names[..names.len().min(MOST_LISTED)].join("\", \"");
            let more = if names.len() > MOST_LISTED { " and more" } else { "" };
            span.error(format!("no row has \"{text}\" in the column `{}`", self.context.columns[column].0))
                .with_help(format!("it has \"{listed}\"{more}"))
        })
    }

    /// `name == "parent"`, as a comparison between the numbers of two labels.
    pub(super) fn compared_with_text(
        &mut self,
        chain: &'a Comparisons,
    ) -> Result<Option<(Value, Comparison, Value)>, Error> {
        let [(comparison @ (Comparison::Equal | Comparison::NotEqual), right)] = &chain.rest[..] else {
            return Ok(None);
        };
        for (side, other) in [(&chain.first, right), (right, &chain.first)] {
            if let (Some(column), Form::Text(text)) = (self.as_column(side), &other.form) {
                let place = self.place_of(text, column, other.span)?;
                let label = self.input(Placeholder::Label(column), "a label");
                return Ok(Some((Value::Node(label), *comparison, Value::Whole(place as i64))));
            }
        }
        Ok(None)
    }

    /// What an index at this position stands for, if it is a column or a label of the column that stands there elsewhere.
    fn labelled_index(&mut self, name: &Name, position: usize, index: &'a Expr) -> Result<Option<Index>, Error> {
        if let Some(column) = self.as_column(index) {
            return Ok(Some(Index::Column(column)));
        }
        let Some(&column) = self.inputs.grouping.get(&(name.clone(), position)) else { return Ok(None) };
        let labels = self.labels(column, index.span)?;
        let place = match &index.form {
            Form::Text(text) => Some(self.place_of(text, column, index.span)?),
            Form::Name(word) if self.is_free(word) => labels.names.iter().position(|label| **label == **word),
            _ => None,
        };
        Ok(place.map(|k| Index::Fixed(labels.indices[k], labels.names[k].clone())))
    }

    /// The indices that [`Self::labelled_index`] allows.
    pub fn group_indices(&mut self, name: &Name, position: usize, index: &'a Expr) -> Result<Option<Vec<i64>>, Error> {
        Ok(match self.labelled_index(name, position, index)? {
            Some(Index::Column(column)) => Some(self.labels(column, index.span)?.indices.clone()),
            Some(Index::Fixed(index, _)) => Some(vec![index]),
            None => None,
        })
    }

    /// The combinations of these columns' labels that some row has. The labels have been read.
    fn combinations_of_labels(&self, columns: &[usize]) -> BTreeSet<Vec<u32>> {
        let cells: Vec<&[f64]> = columns.iter().map(|column| &*self.inputs.labels[column].rows).collect();
        let mut found = BTreeSet::new();
        let mut labels = Vec::new();
        for row in 0..cells.iter().map(|cells| cells.len()).min().unwrap_or(0) {
            labels.clear();
            labels.extend(cells.iter().filter(|cells| !cells[row].is_nan()).map(|cells| cells[row] as u32));
            if labels.len() == cells.len() && !found.contains(&labels) {
                found.insert(labels.clone());
            }
        }
        found
    }

    /// The variable of a family at these indices, where the columns among them have these labels.
    fn member(&mut self, name: &'a Name, indices: &[Index], labels: &[u32], span: Span) -> Result<usize, Error> {
        let mut labels = labels.iter();
        let part = |index: &Index| match index {
            Index::Fixed(index, text) => (*index, text.clone()),
            Index::Column(column) => {
                let k = labels.next().copied().unwrap_or_default() as usize;
                (self.inputs.labels[column].indices[k], self.inputs.labels[column].names[k].clone())
            }
        };
        let (place, texts): (Indices, Vec<String>) = indices.iter().map(part).unzip();
        let number = self.variables.number(&mut self.model, name, place, span)?;
        let variable = &mut self.model.variables[number];
        variable.name = format!("{name}[{}]", texts.join(","));
        let is_its_name = |given: &str| given.chars().eq(variable.name.chars().filter(|c| !c.is_whitespace()));
        if let Some((given, value)) = self.context.set.iter().rfind(|(given, _)| is_its_name(given)) {
            variable.narrow_to(*value, *value, false)?;
            self.set_used.insert(given);
        }
        Ok(number)
    }

    /// `a[sample]`, `a[wt]` or `k[soil, year]`, if it is one of those.
    pub(super) fn grouped(&mut self, name: &'a Name, written: &'a [Expr], span: Span) -> Result<Option<Value>, Error> {
        let (Binding::Alias(name), true) = (self.binding(name), self.context.fit) else { return Ok(None) };
        if self.is_defined(name) {
            return Ok(None);
        }
        let labelled = written.iter().enumerate().map(|(position, index)| self.labelled_index(name, position, index));
        let labelled = labelled.collect::<Result<Vec<_>, _>>()?;
        if labelled.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut indices = Vec::new();
        let mut columns = Vec::new();
        for (position, (labelled, expr)) in labelled.into_iter().zip(written).enumerate() {
            if let Some(Index::Column(column)) = labelled {
                if self.inputs.grouping.insert((name.clone(), position), column).is_some_and(|other| other != column) {
                    return Err(span
                        .error(format!("`{name}` is indexed by two different columns"))
                        .with_help("use two names"));
                }
                self.labels(column, span)?;
                columns.push(column);
            }
            indices.push(match labelled {
                Some(index) => index,
                None => self.whole(expr, Purpose::Index).map(|whole| Index::Fixed(whole, whole.to_string()))?,
            });
        }
        if columns.is_empty() {
            let number = self.member(name, &indices, &[], span)?;
            return Ok(Some(Value::Node(self.model.graph.input(number))));
        }
        let combinations = self.combinations_of_labels(&columns);
        if !(1..=limits::PARAMETERS).contains(&combinations.len()) {
            let most = limits::PARAMETERS;
            return Err(span
                .error(format!("these labels make {} groups, and there can be from 1 to {most}", combinations.len())));
        }
        self.spend_terms(combinations.len() as u64, span)?;
        let mut members = BTreeMap::new();
        for labels in combinations {
            let number = self.member(name, &indices, &labels, span)?;
            members.insert(labels, number);
        }
        Ok(Some(Value::Node(self.input(Placeholder::Grouped(Family { columns, members }.into()), name))))
    }

    /// A formula once for each group whose parameters it reads, with words such as `, id = A` that name the group.
    pub fn for_each_group(&mut self, formula: Id) -> Vec<(String, Id)> {
        if self.inputs.grouping.is_empty() {
            return vec![(String::new(), formula)];
        }
        let tape = self.model.graph.extract(&[formula]);
        let read = tape.inputs_read();
        let family = |(placeholder, number): &(Placeholder, usize)| match placeholder {
            Placeholder::Grouped(family) if read.contains(number) => Some((*number, family.clone())),
            _ => None,
        };
        let families: BTreeMap<usize, Rc<Family>> = self.inputs.met.iter().filter_map(family).collect();
        let columns: BTreeSet<usize> = families.values().flat_map(|family| family.columns.iter().copied()).collect();
        let columns: Vec<usize> = columns.into_iter().collect();
        if columns.is_empty() {
            return vec![(String::new(), formula)];
        }
        let mut copies = Vec::new();
        for labels in self.combinations_of_labels(&columns) {
            let label = |column: usize| columns.binary_search(&column).map_or(f64::NAN, |k| labels[k].into());
            let member = |i: usize| families.get(&i).and_then(|family| family.member(label)).unwrap_or(i);
            let copy = self.model.graph.import(&tape, |graph, i| graph.input(member(i)))[0];
            let named = |(column, &k): (&usize, &u32)| {
                format!(", {} = {}", self.context.columns[*column].0, self.inputs.labels[column].names[k as usize])
            };
            copies.push((columns.iter().zip(&labels).map(named).collect(), copy));
        }
        copies
    }
}
