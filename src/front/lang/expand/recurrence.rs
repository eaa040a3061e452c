//! Arrays whose elements are defined from one another, and running sums.

use super::binding::{Binding, Extents, State};
use super::constant::Purpose;
use super::loops::not_a_loop;
use super::{Expander, Value};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Elements, Expr, Statement};
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::ir::Node;
use crate::model::label;
use rustc_hash::FxHashMap;

/// From so many elements on, intervals may grow apart by more than some further digits can make up for.
const LONG: usize = 100;

struct Element<'a> {
    statement: &'a Elements,
    /// The values of the statement's indices.
    scope: Indices,
    state: State,
}

#[derive(Default)]
pub struct Recurrences<'a> {
    /// In the order in which they are defined.
    elements: Vec<Element<'a>>,
    places: FxHashMap<(&'a str, Indices), usize>,
    extents: FxHashMap<&'a str, Extents>,
}

impl Recurrences<'_> {
    pub fn is_long(&self) -> bool {
        self.elements.len() >= LONG
    }

    pub fn extents(&self, name: &str) -> Option<Extents> {
        self.extents.get(name).cloned()
    }
}

impl<'a> Expander<'a> {
    /// Lists the elements that the statements define.
    pub fn list_recurrences(&mut self, statements: &'a [Statement]) -> Result<(), Error> {
        for statement in statements {
            let Statement::Elements(statement @ Elements { target, ranges, .. }) = statement else { continue };
            self.each(ranges, &mut |expander| {
                if target.indices.iter().any(|(_, to)| to.is_some()) {
                    return Err(target
                        .span
                        .error("a recurrence defines one element at a time")
                        .with_help("give it an index, and that a range"));
                }
                let indices: Indices = target
                    .indices
                    .iter()
                    .map(|(index, _)| expander.whole(index, Purpose::Index))
                    .collect::<Result<_, _>>()?;
                let scope = expander.indices_now().into_iter().map(|(_, value)| value).collect();
                let Recurrences { elements, places, extents } = &mut expander.recurrences;
                let hull = extents
                    .entry(&target.name)
                    .or_insert_with(|| indices.iter().map(|&index| (index, index)).collect());
                hull.iter_mut().zip(&indices).for_each(|(ends, &index)| *ends = (ends.0.min(index), ends.1.max(index)));
                if hull.len() != indices.len()
                    || places.insert((&target.name, indices.clone()), elements.len()).is_some()
                {
                    let error = target.span.error(format!(
                        "`{}` is defined twice, or with another number of indices",
                        label(&target.name, &indices)
                    ));
                    return Err(error.with_help("narrow a range; a condition on an element is written with `==`"));
                }
                elements.push(Element { statement, scope, state: State::Unused });
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Writes them all out in their order, in which each mostly needs only those before it.
    pub fn expand_recurrences(&mut self) -> Result<(), Error> {
        (0..self.recurrences.elements.len()).try_for_each(|place| self.listed_element(place).map(drop))
    }

    fn listed_element(&mut self, place: usize) -> Result<Value, Error> {
        let Element { statement, ref scope, state } = self.recurrences.elements[place];
        let span = statement.target.span;
        match state {
            State::Known(value) => return Ok(value),
            _ if !self.open.is_empty() => return Err(not_a_loop(span)),
            State::Open => {
                let error =
                    span.error(format!("an element of `{}` is defined in terms of itself", statement.target.name));
                return Err(error.with_help(
                    "a recurrence reads only elements that are known by then; equations are written with `==`",
                ));
            }
            _ => {}
        }
        let bindings = statement
            .ranges
            .iter()
            .zip(scope)
            .map(|(range, &index)| (&range.index, Binding::Value(Value::Whole(index))))
            .collect();
        self.recurrences.elements[place].state = State::Open;
        self.open_loops += 1;
        let value = self.inside(bindings, |expander| expander.value(&statement.body));
        self.open_loops -= 1;
        self.recurrences.elements[place].state = value.as_ref().map_or(State::Unused, |&value| State::Known(value));
        match value? {
            Value::Array(_) => Err(statement
                .body
                .span
                .error("an element of a recurrence is one number")
                .with_help("give it a second index")),
            number => Ok(number),
        }
    }

    /// With no indices, the whole array.
    pub(super) fn recurrent(&mut self, name: &'a Name, indices: Indices, span: Span) -> Result<Value, Error> {
        if indices.is_empty()
            && let Some(whole) = self.all_of(name, Binding::Alias(name), span)?
        {
            return Ok(whole);
        }
        let Some(&place) = self.recurrences.places.get(&(&**name, indices.clone())) else {
            let element = label(name, &indices);
            let help = format!("write `{element} = 0`, or a name in place of the 0 if it is unknown");
            return Err(span.error(format!("`{element}` is not defined")).with_help(help));
        };
        self.listed_element(place)
    }

    pub(super) fn cumulative_sum(&mut self, vector: &'a Expr, span: Span) -> Result<Value, Error> {
        let value = self.value(vector)?;
        let Some(array) = self.array(value).filter(|array| array.shape.lengths.len() == 1) else {
            return Err(vector
                .span
                .error("`cumsum` takes a vector")
                .with_help("declare its range, as in `x[1..10] in [0, 1]`"));
        };
        self.quota.spend(array.items.len() as u64, span)?;
        let mut sums: Vec<Value> = Vec::new();
        for &item in &array.items {
            sums.push(sums.last().map_or(Ok(item), |&sum| self.arithmetic(Node::Add, sum, item, span))?);
        }
        Ok(self.new_array(array.shape.clone(), sums))
    }
}
