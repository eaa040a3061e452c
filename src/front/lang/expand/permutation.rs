//! Permutations, and the tables that they index. A table of constants is kept once, however often it is read.

use super::Expander;
use super::binding::Binding;
use super::slice::Pick;
use super::value::Value;
use crate::error::{Error, Span};
use crate::front::lang::ast::Target;
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::interval::Interval;
use crate::ir::{Constant, Id, Loop, Node, Spacing};
use crate::limits;
use crate::model::{Bound, Variable};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// An array's name or its place among the expander's, and the ranges of its indices that a table covers.
type Key<'a> = (Result<&'a str, usize>, Vec<(i64, i64)>);

#[derive(Default)]
pub struct Tables<'a> {
    /// The variables that permutations are made of, which come before all others.
    permuted: usize,
    /// `None` for an array that holds more than constants.
    known: FxHashMap<Key<'a>, Option<Arc<Loop>>>,
    values: FxHashMap<Id, Option<Interval>>,
}

impl<'a> Expander<'a> {
    /// Makes the variables of a permutation, before any formula is written out.
    pub fn declare_permutation(&mut self, target: &'a Target) -> Result<Vec<Id>, Error> {
        let Target { name, span, .. } = target;
        let length = match self.target_extents(target)?[..] {
            [(1, length)] if length >= 1 => length,
            _ => {
                let error = span.error("a permutation has one index, which runs from 1");
                return Err(
                    error.with_help(format!("write `permutation {name}[1..4]`, which holds each of 1 to 4 once"))
                );
            }
        };
        if self.model.variables.len() + length as usize > limits::PERMUTED {
            return Err(span.error(format!("permutations may have {} elements in all", limits::PERMUTED)));
        }
        if self.is_defined(name) || self.variables.families.contains_key(name) {
            return Err(span
                .error(format!("`{name}` has a meaning already"))
                .with_help("give the permutation another name"));
        }
        if let Some((given, value)) = self.context.set.iter().find(|(given, _)| given.split('[').next() == Some(name)) {
            let error = span.error("an element of a permutation cannot be set");
            return Err(error.with_help(format!("write `subject to {given} == {value}`")));
        }
        let mut elements = Vec::new();
        for index in 1..=length {
            let number = self.variables.number(&mut self.model, name, [index].into_iter().collect(), *span)?;
            let variable = &mut self.model.variables[number];
            [variable.lower, variable.upper] = [1.0, length as f64].map(Bound::closed);
            variable.integer = true;
            elements.push(self.model.graph.input(number));
        }
        // Only the search for a minimum knows permutations. To the others, they are integers that differ.
        if !self.context.solve && !self.context.fit {
            self.tables.permuted = self.model.variables.len();
        }
        Ok(elements)
    }

    /// The range of a whole number that depends on permutations and on nothing else.
    pub(super) fn permuted_values(&mut self, id: Id) -> Option<Interval> {
        let permuted = &self.model.variables[..self.tables.permuted];
        let graph = &self.model.graph;
        match graph[id] {
            _ if permuted.is_empty() => None,
            Node::Input(i) => permuted.get(i as usize).map(Variable::range),
            _ => *self.tables.values.entry(id).or_insert_with(|| {
                let mut tape = graph.extract(&[id]);
                let read = tape.compact_inputs();
                let ranges = read.iter().map(|&i| permuted.get(i).map(Variable::range)).collect::<Option<Vec<_>>>()?;
                let spacing = tape.spacings(&vec![Spacing::Whole; read.len()])[tape.outputs[0].index()];
                (!read.is_empty() && spacing == Spacing::Whole).then(|| tape.value(&ranges))
            }),
        }
    }

    /// The `count` constants of an array within these ranges of its indices, row by row.
    fn table(
        &mut self,
        name: &'a Name,
        binding: Binding<'a>,
        ranges: &[(i64, i64)],
        count: u64,
        span: Span,
    ) -> Result<Option<Arc<Loop>>, Error> {
        let array = match binding {
            Binding::Alias(name) => Ok(&**name),
            Binding::Value(Value::Array(place)) => Err(place),
            _ => return Ok(None),
        };
        if let Some(known) = self.tables.known.get(&(array, ranges.to_vec())) {
            return Ok(known.clone());
        }
        self.quota.spend(count, span)?;
        let picks: Vec<Pick> = ranges.iter().map(|&(from, to)| Pick::Range(from, to)).collect();
        let mut items = Vec::new();
        self.gather(name, binding, &picks, &mut Indices::new(), &mut items, span)?;
        let constant = |item: &Value| match *item {
            Value::Whole(n) => Some(Constant::exact(n as f64)),
            Value::Node(id) => self.model.graph.constant(id).copied(),
            _ => None,
        };
        let table = Loop::of_entries(items.iter().map(constant));
        self.tables.known.insert((array, ranges.to_vec()), table.clone());
        Ok(table)
    }

    /// Adds the elements that `picks` name to `items`, if permutations index a table of constants. Returns whether they do.
    pub(super) fn look_up_permuted(
        &mut self,
        name: &'a Name,
        binding: Binding<'a>,
        picks: &[Pick],
        count: u64,
        items: &mut Vec<Value>,
        span: Span,
    ) -> Result<bool, Error> {
        let mut ranges = Vec::new();
        for &pick in picks {
            ranges.push(match pick {
                Pick::One(index) => (index, index),
                Pick::Range(from, to) => (from, to),
                Pick::Varying(index, from, to) if self.permuted_values(index).is_some() => (from, to),
                _ => return Ok(false),
            });
        }
        if !picks.iter().any(|pick| matches!(pick, Pick::Varying(..))) {
            return Ok(false);
        }
        let Some(table) = self.table(name, binding, &ranges, count, span)? else { return Ok(false) };
        let g = &mut self.model.graph;
        let mut places = vec![g.number(0.0)];
        for (&pick, &(from, to)) in picks.iter().zip(&ranges) {
            let steps: Vec<Id> = match pick {
                Pick::Varying(index, ..) => vec![g.shift(index, -from as f64)],
                _ => (0..=to - from).map(|step| g.number(step as f64)).collect(),
            };
            let starts: Vec<Id> =
                places.iter().map(|&place| g.scale(Constant::exact((to - from + 1) as f64), place)).collect();
            places = starts
                .iter()
                .flat_map(|&start| steps.iter().map(move |&step| (start, step)))
                .map(|(start, step)| g.add(start, step))
                .collect();
        }
        items.extend(places.iter().map(|&place| Value::Node(g.total(&table, &[place]))));
        self.quota.spend(places.len() as u64, span).map(|()| true)
    }
}
