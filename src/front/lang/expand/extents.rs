//! The ranges of an array's indices: those of a table or a column, or those that a variable is declared with.

use super::Expander;
use super::binding::{Binding, Declared, Extents, Global, State};
use super::lookup::lengths_of;
use crate::error::{Error, Span};
use crate::front::lang::ast::{Definition, Expr, Form, Target};
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::model::label;

impl<'a> Expander<'a> {
    /// The ranges of the indices, if a name stands for an array.
    pub(super) fn extents(&mut self, binding: Binding<'a>, span: Span) -> Result<Option<Extents>, Error> {
        let lengths = match binding {
            Binding::Value(value) => self.array(value).map(|array| array.shape.lengths.to_vec()),
            Binding::Variable(name) => return self.declared_extents(name),
            Binding::Alias(name) => match self.globals.get(&**name).copied() {
                _ if let Some(lengths) = self.lengths.get(&**name) => Some(lengths.clone()),
                Some(Global::Defined(Definition { body: table @ Expr { form: Form::List(_), .. }, .. }, _)) => {
                    let lengths = lengths_of(table)?;
                    self.quota.spend(lengths.iter().product::<usize>() as u64, span)?;
                    self.lengths.insert(name, lengths.clone());
                    Some(lengths)
                }
                Some(Global::Defined(..)) => {
                    let value = self.global(name, Indices::new(), span)?;
                    return self.extents(Binding::Value(value), span);
                }
                Some(Global::Column(column)) => Some(vec![self.column_length(name, column, span)?]),
                Some(Global::Matrix(k, _)) => Some(self.context.matrices[k].1.lengths.clone()),
                Some(Global::Recurrence) => return Ok(self.recurrences.extents(name)),
                Some(Global::ImaginaryUnit | Global::State(_) | Global::Time) => None,
                None => return self.declared_extents(name),
            },
        };
        Ok(lengths.map(|lengths| lengths.into_iter().map(|length| (1, length as i64)).collect()))
    }

    /// The number of values of the first index. The rows of a table need not be alike for that.
    pub(super) fn first_length(&mut self, binding: Binding<'a>, span: Span) -> Result<Option<i64>, Error> {
        if let Binding::Alias(name) = binding
            && let Some(Global::Defined(definition, state)) = self.globals.get(&**name).copied()
            && let Form::List(entries) = &definition.body.form
        {
            self.set_state(definition, if let State::Unused = state { State::Used(1) } else { state });
            return Ok(Some(entries.len() as i64));
        }
        Ok(self.extents(binding, span)?.map(|extents| (extents[0].1 - extents[0].0 + 1).max(0)))
    }

    pub(super) fn column_length(&self, name: &str, column: usize, span: Span) -> Result<usize, Error> {
        let length = self.context.columns[column].1.len();
        if self.context.columns.iter().any(|(other, values)| values.len() != length && **other == *name) {
            return Err(span.error(format!("more than one table has a column `{name}`")));
        }
        Ok(length)
    }

    pub fn target_extents(&mut self, target: &'a Target) -> Result<Extents, Error> {
        target.indices.iter().map(|(from, to)| self.index_range(from, to.as_ref())).collect()
    }

    /// The least ranges that hold all those in a variable's bounds and declarations.
    fn declared_extents(&mut self, name: &'a str) -> Result<Option<Extents>, Error> {
        // While they are being found they count as unknown, so that `x[1..len(x)]` ends.
        let statements = match self.ranged.get_mut(name) {
            None => return Ok(None),
            Some(Declared::As(known)) => return Ok(known.clone()),
            Some(pending) => std::mem::replace(pending, Declared::As(None)),
        };
        let mut hull: Option<Extents> = None;
        for (bounds, target) in if let Declared::In(statements) = statements { statements } else { Vec::new() } {
            self.inside(Vec::new(), |expander| {
                expander.each(&bounds.ranges, &mut |expander| {
                    let extents = expander.target_extents(target)?;
                    for (widest, (from, to)) in hull.get_or_insert_with(|| extents.clone()).iter_mut().zip(extents) {
                        *widest = (widest.0.min(from), widest.1.max(to));
                    }
                    Ok(())
                })
            })?;
        }
        self.ranged.insert(name, Declared::As(hull.clone()));
        Ok(hull)
    }

    /// Refuses an element that lies outside the ranges that its array is declared with.
    pub(super) fn check_declared(&mut self, name: &'a Name, indices: &[i64], span: Span) -> Result<(), Error> {
        // In a fit, a bound may name some of the groups.
        if indices.is_empty() || self.is_grouped(name) {
            return Ok(());
        }
        let Some(extents) = self.declared_extents(name)?.filter(|extents| extents.len() == indices.len()) else {
            return Ok(());
        };
        if indices.iter().zip(&extents).all(|(index, &(from, to))| (from..=to).contains(index)) {
            return Ok(());
        }
        let element = label(name, indices);
        let ranges: Vec<String> = extents.iter().map(|(from, to)| format!("{from}..{to}")).collect();
        let error = span.error(format!("`{element}` is outside `{name}[{}]`, as that is declared", ranges.join(", ")));
        Err(error.with_help(format!(
            "narrow the range that reaches it, guard it with `if`, or declare `var {element}` if it is one more variable"
        )))
    }
}
