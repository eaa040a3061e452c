//! Indexing: one element, a slice, the whole of an array, or the element at an integer variable.

use super::Expander;
use super::binding::Binding;
use super::constant::Purpose;
use super::loops::{Key, not_a_loop};
use super::value::{Shape, Value};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Expr, Form};
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::ir::func::LESS_EQUAL;
use crate::ir::{Graph, Id, Node};
use smallvec::SmallVec;

/// A variable that indexes a table, and the values that keep it within the table.
pub struct Indexing {
    pub variable: usize,
    pub range: (i64, i64),
    /// The condition that it has one of them. The entry is undefined where it does not.
    pub is_within: Id,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub(super) enum Pick {
    One(i64),
    Range(i64, i64),
    /// An index that varies, and its range.
    Varying(Id, i64, i64),
    /// An index that differs between the rows of a loop.
    ByRow(Id),
}

/// `Foo[1, x]` reads as an index, but was meant as a call.
fn as_unknown_function(error: Error, name: &str) -> Error {
    let looks_like_one = name.len() > 3 && name.starts_with(char::is_uppercase) && error.help().is_some();
    if looks_like_one {
        error.with_help(format!("there is no function `{name}`, so this is read as an index"))
    } else {
        error
    }
}

impl<'a> Expander<'a> {
    pub(super) fn look_up(&mut self, name: &'a Name, indices: &'a [Expr], span: Span) -> Result<Value, Error> {
        let binding = self.binding(name);
        let mut picks = SmallVec::<[Pick; 3]>::new();
        for (k, index) in indices.iter().enumerate() {
            // In a fit, the likelier slip is in the name of a column of groups.
            let explain = |error, is_fit: bool| if is_fit { error } else { as_unknown_function(error, name) };
            picks.push(self.pick(name, k, index).map_err(|error| explain(error, self.context.fit))?);
        }
        self.picked(name, binding, &picks, span)
    }

    /// `None` if the name stands for no array.
    pub(super) fn whole_array(&mut self, name: &'a Name, span: Span) -> Result<Option<Value>, Error> {
        self.all_of(name, self.binding(name), span)
    }

    pub(super) fn all_of(&mut self, name: &'a Name, binding: Binding<'a>, span: Span) -> Result<Option<Value>, Error> {
        let Some(extents) = self.extents(binding, span)? else { return Ok(None) };
        let picks: Vec<Pick> = extents.into_iter().map(|(from, to)| Pick::Range(from, to)).collect();
        self.picked(name, binding, &picks, span).map(Some)
    }

    pub(super) fn length(&mut self, name: &'a Name, span: Span) -> Result<Value, Error> {
        let length = self.first_length(self.binding(name), span)?;
        length.map(Value::Whole).ok_or_else(|| {
            span.error(format!("`{name}` is not a table, so its length is not known"))
                .with_help("write the length as a number, or define `n = 10`")
        })
    }

    /// A variable's number and a whole number, if the node is their sum.
    fn as_shifted_variable(&self, id: Id) -> Option<(usize, i64)> {
        let graph = &self.model.graph;
        let whole = |id: Id| graph.constant(id)?.whole();
        let (variable, shift) = match graph[id] {
            Node::Add(a, b) => whole(b).map(|shift| (a, shift)).or_else(|| Some((b, whole(a)?)))?,
            Node::Sub(a, b) => (a, -whole(b)?),
            _ => (id, 0),
        };
        if let Node::Input(number) = graph[variable] { Some((number as usize, shift)) } else { None }
    }

    /// The condition that an index is in a range.
    pub(super) fn is_within(&mut self, index: Id, from: i64, to: i64) -> Id {
        let g = &mut self.model.graph;
        let [first, last] = [from, to].map(|end| g.number(end as f64));
        let [above, below] = [(first, index), (index, last)].map(|(low, high)| g.call2(&LESS_EQUAL, low, high));
        g.mul(above, below)
    }

    /// Makes the items undefined where an index that varies is outside its table.
    fn guard(&mut self, items: &mut [Value], picks: &[Pick], span: Span) -> Result<(), Error> {
        let mut conditions = Vec::new();
        for &pick in picks {
            if let Pick::Varying(index, from, to) = pick
                && !self.permuted_values(index).is_some_and(|values| from as f64 <= values.lo && values.hi <= to as f64)
            {
                conditions.push(self.is_within(index, from, to));
            }
        }
        let Some(condition) = self.model.graph.tree(conditions, Graph::mul) else { return Ok(()) };
        for element in items {
            let entry = self.real(*element, span)?;
            *element = Value::Node(self.model.graph.only_where(condition, entry));
        }
        Ok(())
    }

    fn pick(&mut self, name: &'a Name, k: usize, index: &'a Expr) -> Result<Pick, Error> {
        let extent = |expander: &mut Self| {
            Ok::<_, Error>(expander.extents(expander.binding(name), index.span)?.and_then(|all| all.get(k).copied()))
        };
        match &index.form {
            Form::Slice(Some(ends)) => {
                Ok(Pick::Range(self.whole(&ends.0, Purpose::Index)?, self.whole(&ends.1, Purpose::Index)?))
            }
            Form::Slice(None) => extent(self)?.map(|(from, to)| Pick::Range(from, to)).ok_or_else(|| {
                (index.span.error(format!("the range of this index of `{name}` is not known")))
                    .with_help(format!("declare it, as in `var {name}[1..3, 1..2]`, or give it here, as in `1..2`"))
            }),
            _ => match self.value(index)? {
                Value::Whole(n) => Ok(Pick::One(n)),
                Value::Node(id) if self.is_over_an_index() && self.model.graph.constant(id).is_none() => {
                    Ok(Pick::ByRow(id))
                }
                Value::Node(id)
                    if let Some(values) = self.permuted_values(id)
                        && let Some((from, to)) = extent(self)?.filter(|(from, to)| from <= to) =>
                {
                    if matches!(self.model.graph[id], Node::Input(_))
                        && (values.lo < from as f64 || values.hi > to as f64)
                    {
                        let message =
                            format!("this runs from 1 to {}, but `{name}` has the entries {from} to {to}", values.hi);
                        return Err(index
                            .span
                            .error(message)
                            .with_help("give the table and the permutation one length"));
                    }
                    Ok(Pick::Varying(id, from, to))
                }
                Value::Node(id)
                    if let Some((variable, shift)) = self.as_shifted_variable(id)
                        && variable < self.model.variables.len()
                        && let Some((from, to)) = extent(self)?.filter(|(from, to)| from <= to) =>
                {
                    let is_within = self.is_within(id, from, to);
                    let range = (from - shift, to - shift);
                    self.indexings.push(Indexing { variable, range, is_within, span: index.span });
                    Ok(Pick::Varying(id, from, to))
                }
                _ => self.whole(index, Purpose::Index).map(Pick::One),
            },
        }
    }

    fn picked(&mut self, name: &'a Name, binding: Binding<'a>, picks: &[Pick], span: Span) -> Result<Value, Error> {
        let one = |pick: &Pick| if let Pick::One(index) = pick { Some(*index) } else { None };
        if let Some(indices) = picks.iter().map(one).collect::<Option<Indices>>() {
            return self.element(name, binding, indices, span);
        }
        let length = |pick: &Pick| match *pick {
            Pick::One(_) | Pick::ByRow(_) => 1,
            Pick::Range(from, to) | Pick::Varying(_, from, to) => (to - from + 1).max(0) as usize,
        };
        if self.is_over_vectors() || picks.iter().any(|pick| matches!(pick, Pick::ByRow(_))) {
            let mut slice = None;
            let key = |pick: &Pick| match *pick {
                Pick::One(index) => Ok(Key::One(index)),
                Pick::ByRow(id) => Ok(Key::Node(id)),
                Pick::Range(from, _) if self.is_over_vectors() && slice.replace(length(pick)).is_none() => {
                    Ok(Key::From(from))
                }
                _ => Err(not_a_loop(span)),
            };
            let keys = picks.iter().map(key).collect::<Result<_, _>>()?;
            return self.cell(binding, keys, slice, span);
        }
        // Even an empty slice has its other indices counted through.
        let count = picks.iter().fold(1u64, |count, pick| count.saturating_mul(length(pick).max(1) as u64));
        let mut items = Vec::new();
        if !self.look_up_permuted(name, binding, picks, count, &mut items, span)? {
            self.quota.spend(count, span)?;
            self.gather(name, binding, picks, &mut Indices::new(), &mut items, span)?;
        }
        self.guard(&mut items, picks, span)?;
        let lengths: Vec<usize> = picks.iter().filter(|pick| matches!(pick, Pick::Range(..))).map(length).collect();
        Ok(if lengths.is_empty() { items[0] } else { self.new_array(Shape::of(&lengths), items) })
    }

    /// Adds the elements whose leading indices are those `fixed`, row by row.
    pub(super) fn gather(
        &mut self,
        name: &'a Name,
        binding: Binding<'a>,
        picks: &[Pick],
        fixed: &mut Indices,
        items: &mut Vec<Value>,
        span: Span,
    ) -> Result<(), Error> {
        let Some(&pick) = picks.get(fixed.len()) else {
            self.quota.spend(1, span)?;
            return self.element(name, binding, fixed.clone(), span).map(|element| items.push(element));
        };
        let first = items.len();
        let (Pick::One(from @ to) | Pick::Range(from, to) | Pick::Varying(_, from, to)) = pick else {
            unreachable!("a loop's cells are not gathered")
        };
        for index in from..=to {
            fixed.push(index);
            crate::front::lang::stack::with_stack(|| self.gather(name, binding, picks, fixed, items, span))?;
            fixed.pop();
        }
        if let Pick::Varying(index, ..) = pick {
            let options = items.split_off(first);
            let place = self.model.graph.shift(index, -from as f64);
            let stride = options.len() / (to - from + 1) as usize;
            for k in 0..stride {
                let entries: Vec<Value> = options.iter().skip(k).step_by(stride).copied().collect();
                items.push(self.real_elementwise(&entries, span, &|g, entries| g.entry(entries, place))?);
            }
        }
        Ok(())
    }
}
