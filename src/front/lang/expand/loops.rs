//! Expands the term of a long sum once, for all its rows, with nodes in place of the index and of the data's cells.
//!
//! Whatever cannot be expanded that way fails, and the sum is then written out, which also reports any true error.

use super::binding::{Binding, Global};
use super::{Expander, Value};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Expr, Form, Range};
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::front::table::Matrix;
use crate::ir::{Id, Node, Rows, Source};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// The terms that are written out first, to meet the variables. One that only a branch never taken has is none.
const TRIED: usize = 64;
/// Towards the limit on a formula's size, this many parts of a loop count as one.
const PARTS_AS_ONE: u64 = 8;

/// A loop whose term is being expanded.
pub struct Open<'a> {
    rows: Rows,
    /// Whether a long vector stands for its element in one row. Otherwise an index stands for the row.
    is_over_vectors: bool,
    /// How often the term has read a vector.
    vectors_read: usize,
    /// How many arrays were made for the vectors that matrices of data multiply.
    factor_arrays: usize,
    /// The data that it has read, by name and by the indices or the ends of a slice.
    cells: FxHashMap<(&'a str, Vec<Key>), Id>,
}

/// One index into the data, for all rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    One(i64),
    From(i64),
    Node(Id),
}

pub fn not_a_loop(span: Span) -> Error {
    span.error("this cannot be kept as a loop")
}

impl<'a> Expander<'a> {
    pub(super) fn is_over_vectors(&self) -> bool {
        self.open.last().is_some_and(|open| open.is_over_vectors)
    }

    /// Whether the term of a loop over an index is being expanded.
    pub(super) fn is_over_an_index(&self) -> bool {
        self.open.iter().any(|open| !open.is_over_vectors)
    }

    /// Whether a node is a constant in each row of an open loop, but not the same one in all.
    pub(super) fn is_constant_by_row(&self, id: Id) -> bool {
        let is_source = |input: &usize| *input >= self.model.variables.len();
        !self.open.is_empty()
            && self.model.graph.constant(id).is_none()
            && self.model.graph.extract(&[id]).inputs_read().iter().all(is_source)
    }

    pub(super) fn vectors_read(&self) -> usize {
        self.open.iter().map(|open| open.vectors_read).sum()
    }

    /// Runs `expand`, and if it fails, undoes all but what it added to the model.
    pub(super) fn attempt<T>(&mut self, expand: impl FnOnce(&mut Self) -> Result<T, Error>) -> Option<T> {
        let globals = self.globals.clone();
        let ranged = self.ranged.clone();
        let locals = self.locals.len();
        let frame = self.frame;
        let open_loops = self.open_loops;
        let open = self.open.len();
        let demands = self.must_be_defined.len();
        let progress = self.quota.progress();
        self.quota.spent.size += (globals.len() + ranged.len()) as u64;
        self.recent_calls.clear();
        let outcome = expand(self).ok().filter(|_| self.must_be_defined.len() == demands);
        self.locals.truncate(locals);
        self.open.truncate(open);
        self.frame = frame;
        self.open_loops = open_loops;
        self.recent_calls.clear();
        if outcome.is_none() {
            self.globals = globals;
            self.ranged = ranged;
            self.must_be_defined.truncate(demands);
            self.quota.go_back(progress);
        }
        outcome
    }

    fn begin(&mut self, count: usize, is_over_vectors: bool) {
        let first = self.open.last().map_or(0, |outer| outer.rows.first + outer.rows.sources.len());
        let rows = Rows { count, sources: Vec::new(), first };
        self.open.push(Open { rows, is_over_vectors, vectors_read: 0, factor_arrays: 0, cells: FxHashMap::default() });
        self.open_loops += 1;
    }

    fn add_source(&mut self, source: Source) -> Id {
        self.model.graph.source(&mut self.open.last_mut().expect("a loop is open").rows, source)
    }

    /// Expands the term of the open loop, and adds it over the rows.
    fn total(&mut self, span: Span, term: impl FnOnce(&mut Self) -> Result<Value, Error>) -> Result<Value, Error> {
        let before = self.quota.spent.size;
        let context = self.context;
        let earlier_roots = self.odd_roots.count();
        let term = term(self)?;
        let (re, im) = self.parts(term, span)?;
        let rows = self.open.pop().expect("a loop is open").rows;
        if rows.count < context.fewest_in_a_loop() || matches!(term, Value::Array(_)) {
            return Err(not_a_loop(span));
        }
        if context.long_loop.is_none()
            && [re, im].iter().any(|&part| self.model.graph.is_better_written_out(part, &rows))
        {
            return Err(not_a_loop(span));
        }
        self.quota.spend((self.quota.spent.size - before).saturating_mul(rows.count as u64) / PARTS_AS_ONE, span)?;
        let budget = context.budget();
        let mut sum = |term: Id| self.model.graph.sum_over(term, &rows, budget).ok_or_else(|| not_a_loop(span));
        let totals = [sum(re)?, if let Value::Complex(..) = term { sum(im)? } else { im }];
        let graph = &mut self.model.graph;
        let summed =
            self.odd_roots.sum(earlier_roots, graph, [re, im], totals, |g, term| g.sum_over(term, &rows, budget));
        summed.ok_or_else(|| not_a_loop(span))?;
        Ok(if let Value::Complex(..) = term { Value::Complex(totals[0], totals[1]) } else { Value::Node(totals[0]) })
    }

    /// The first value and the length of each range, with the indices before it at their first values.
    pub(super) fn rectangle(&mut self, ranges: &'a [Range]) -> Result<Option<Vec<(i64, usize)>>, Error> {
        let locals = self.locals.len();
        let mut sides = Vec::new();
        let mut count = 1usize;
        for range in ranges {
            let (from, to) = self.ends(range)?;
            sides.push((from, (to - from + 1).max(0) as usize));
            count = count.saturating_mul(sides[sides.len() - 1].1);
            if count == 0 {
                break;
            }
            self.locals.push((&range.index, Binding::Value(Value::Whole(from))));
        }
        self.locals.truncate(locals);
        Ok((count >= self.context.fewest_in_a_loop()).then_some(sides))
    }

    /// `sum(body, ranges)`, if it is long and can be a loop.
    pub(super) fn loop_over(
        &mut self,
        body: &'a Expr,
        ranges: &'a [Range],
        span: Span,
    ) -> Result<Option<Value>, Error> {
        if !self.open.is_empty() {
            return Ok(None);
        }
        let Some(sides) = self.rectangle(ranges)? else { return Ok(None) };
        let count = sides.iter().fold(1usize, |count, side| count.saturating_mul(side.1));
        Ok(self.attempt(|expander| {
            expander.spend_terms(count as u64, span)?;
            let stride = |k: usize| sides[k + 1..].iter().map(|side| side.1).product::<usize>();
            let locals = expander.locals.len();
            for row in (0..TRIED).map(|k| k * (count - 1) / (TRIED - 1)) {
                let mut is_admitted = true;
                for (k, (range, &(from, length))) in ranges.iter().zip(&sides).enumerate() {
                    // A row is in the sum only if the ranges do not depend on each other.
                    if expander.ends(range)? != (from, from + length as i64 - 1) {
                        return Err(not_a_loop(span));
                    }
                    let index = Value::Whole(from + (row / stride(k) % length) as i64);
                    expander.locals.push((&range.index, Binding::Value(index)));
                    is_admitted = is_admitted && expander.admits(range)?;
                }
                let terms = expander.quota.spent.terms;
                if is_admitted {
                    expander.value(body)?;
                }
                expander.quota.spent.terms = terms;
                expander.locals.truncate(locals);
            }
            expander.recent_calls.clear();
            expander.begin(count, false);
            for (k, (range, &(from, length))) in ranges.iter().zip(&sides).enumerate() {
                expander.ends(range)?;
                let index = expander.add_source(Source::Index { from, length, stride: stride(k) });
                expander.locals.push((&range.index, Binding::Value(Value::Node(index))));
            }
            expander.total(span, |expander| expander.value(body).and_then(|term| expander.where_admitted(ranges, term)))
        }))
    }

    /// The sum of the elements of `term`, and their number, if it is a long vector of data and can be a loop.
    pub(super) fn loop_over_vectors(
        &mut self,
        span: Span,
        term: impl FnOnce(&mut Self) -> Result<Value, Error>,
    ) -> Option<(Value, usize)> {
        let lengths = self.context.columns.iter().map(|(_, cells)| cells.len());
        let longest = lengths.chain(self.context.matrices.iter().map(|(_, matrix)| matrix.lengths[0])).max()?;
        if longest < self.context.fewest_in_a_loop() || self.is_over_an_index() {
            return None;
        }
        self.attempt(|expander| {
            let arrays = expander.arrays.len();
            let mut count = 0;
            expander.begin(0, true);
            let sum = expander.total(span, |expander| {
                let term = term(expander)?;
                let open = expander.open.last().expect("a loop is open");
                count = open.rows.count;
                // Beside a true array, a vector's element would pass for a number.
                if expander.arrays.len() == arrays + open.factor_arrays { Ok(term) } else { Err(not_a_loop(span)) }
            })?;
            Ok((sum, count))
        })
    }

    /// The name and the width of the matrix of data that an expression names.
    pub(super) fn data_matrix(&self, expr: &'a Expr) -> Option<(&'a Name, usize)> {
        let Form::Name(name) = &expr.form else { return None };
        let Binding::Alias(name) = self.binding(name) else { return None };
        let Some(&Global::Matrix(k, _)) = self.globals.get(&**name) else {
            return None;
        };
        let [_, width] = self.context.matrices[k].1.lengths[..] else { return None };
        Some((name, width))
    }

    /// One row of a matrix of data times a short `vector`, which is expanded whole, as if no loop were open.
    pub(super) fn row_times(
        &mut self,
        (name, width): (&'a Name, usize),
        vector: &'a Expr,
        span: Span,
    ) -> Result<Value, Error> {
        let arrays = self.arrays.len();
        let open = std::mem::take(&mut self.open);
        self.recent_calls.clear();
        let vector = self.value(vector);
        self.recent_calls.clear();
        self.open = open;
        let vector = self.array(vector?).filter(|array| array.shape.is_vector() && array.items.len() == width);
        let items = &vector.ok_or_else(|| not_a_loop(span))?.items;
        let nodes = items.iter().map(|&item| self.real(item, span)).collect::<Result<Vec<Id>, Error>>()?;
        // A function's parameter may have brought in a long vector's element, which would pass for a number.
        if self.model.graph.extract(&nodes).inputs_read().last().is_some_and(|&last| last >= self.model.variables.len())
        {
            return Err(not_a_loop(span));
        }
        let made = self.arrays.len() - arrays;
        self.open.iter_mut().for_each(|open| open.factor_arrays += made);
        let rows = self.data(name, span)?.lengths[0];
        let mut sum = Value::Whole(0);
        for (&item, column) in items.iter().zip(1..) {
            let cell = self.cell(Binding::Alias(name), vec![Key::From(1), Key::One(column)], Some(rows), span)?;
            let product = self.arithmetic(Node::Mul, cell, item, span)?;
            sum = self.arithmetic(Node::Sum, sum, product, span)?;
        }
        Ok(sum)
    }

    /// A column or a matrix that was given as data.
    pub(super) fn data(&mut self, name: &'a Name, span: Span) -> Result<Cow<'a, Matrix>, Error> {
        let context = self.context;
        match self.globals.get(&**name).copied() {
            Some(Global::Column(k)) => {
                self.columns_indexed.insert(k);
                let cells = &context.columns[k].1;
                Ok(Cow::Owned(Matrix { lengths: vec![cells.len()], columns: vec![cells.clone()] }))
            }
            Some(Global::Matrix(k, _)) if !self.context.set.iter().any(|(given, _)| given.starts_with(&**name)) => {
                self.globals.insert(name, Global::Matrix(k, true));
                Ok(Cow::Borrowed(&context.matrices[k].1))
            }
            _ => Err(not_a_loop(span)),
        }
    }

    /// The node that stands for one cell of the data in each row. `length` is that of a slice.
    pub(super) fn cell(
        &mut self,
        binding: Binding<'a>,
        keys: Vec<Key>,
        length: Option<usize>,
        span: Span,
    ) -> Result<Value, Error> {
        let (Binding::Alias(name), context) = (binding, self.context) else { return Err(not_a_loop(span)) };
        let data = self.data(name, span)?;
        let lengths = &data.lengths;
        let open = self.open.last_mut().expect("a loop is open");
        if open.is_over_vectors && open.rows.sources.is_empty() {
            open.rows.count = length.unwrap_or(0);
        }
        if keys.len() != lengths.len() || length.is_some_and(|length| length != open.rows.count) {
            return Err(not_a_loop(span));
        }
        open.vectors_read += 1;
        if let Some(&known) = open.cells.get(&(&**name, keys.clone())) {
            return Ok(Value::Node(known));
        }
        let count = open.rows.count;
        self.quota.expect((count * (1 + open.rows.sources.len())) as u64, span)?;
        let cells = match keys[..] {
            [Key::From(1)] if count == lengths[0] => data.columns[0].clone(),
            [Key::From(1), Key::One(k)] if count == lengths[0] && (1..=lengths[1] as i64).contains(&k) => {
                data.columns[k as usize - 1].clone()
            }
            _ => {
                let mut places = vec![0; count];
                for (&key, &length) in keys.iter().zip(lengths) {
                    let indices = match key {
                        Key::One(index) => Some(vec![index; count]),
                        Key::From(first) => Some((first..).take(count).collect()),
                        Key::Node(id) => self.model.graph.whole_numbers(id, &open.rows, context.budget()),
                    };
                    let indices = indices.filter(|all| all.iter().all(|index| (1..=length as i64).contains(index)));
                    for (place, index) in places.iter_mut().zip(indices.ok_or_else(|| not_a_loop(span))?) {
                        *place = *place * length + index as usize - 1;
                    }
                }
                places.iter().map(|&place| data.entry(place)).collect()
            }
        };
        let id = self.model.graph.source(&mut open.rows, Source::Data(cells));
        open.cells.insert((name, keys), id);
        Ok(Value::Node(id))
    }

    /// While a term is expanded for all rows, it may meet no new variable.
    pub(super) fn check_known(&self, name: &Name, indices: &Indices, span: Span) -> Result<(), Error> {
        let is_known = || self.variables.families.get(name).is_some_and(|family| family.members.contains_key(indices));
        if self.is_over_an_index() && !is_known() { Err(not_a_loop(span)) } else { Ok(()) }
    }
}
