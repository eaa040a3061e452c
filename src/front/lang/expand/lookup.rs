//! Finds what a name stands for: a parameter, a definition, a table, a data column, a constant or a variable.

use super::binding::{Binding, Global, State};
use super::constant::Purpose;
use super::{Expander, Value};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Definition, Expr, Form, Statement, Target};
use crate::front::lang::context::Context;
use crate::front::lang::stack::with_stack;
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::ir::Constant;
use crate::model::label;
use crate::phrase::{OptionName, phrase};
use rustc_hash::FxHashMap;

/// So many calls are remembered, which stays within the processor's cache.
const RECENT_CALLS: usize = 4096;

pub fn globals<'a>(statements: &'a [Statement], context: &'a Context) -> Result<FxHashMap<&'a str, Global<'a>>, Error> {
    let mut globals: FxHashMap<&str, Global> =
        context.columns.iter().enumerate().map(|(k, (name, _))| (&**name, Global::Column(k))).collect();
    let mut states = 0..;
    for statement in statements {
        let definition = match statement {
            Statement::State(name, span) => {
                globals.entry("t").or_insert(Global::Time);
                let hidden = globals.insert(name, Global::State(states.next().unwrap_or_default()));
                if hidden.is_some_and(|hidden| &**name == "t" || !matches!(hidden, Global::Column(_))) {
                    let error =
                        span.error(format!("`{name}` has a differential equation, but is the time or is defined"));
                    return Err(error.with_help("give it another name"));
                }
                continue;
            }
            Statement::Elements(elements) => {
                let Target { name, span, .. } = &elements.target;
                if globals.insert(name, Global::Recurrence).is_some_and(|known| !matches!(known, Global::Recurrence)) {
                    return Err(span.error(format!("`{name}` is defined twice")));
                }
                continue;
            }
            Statement::Definition(definition) => definition,
            Statement::Imaginary(name) if globals.insert(name, Global::ImaginaryUnit).is_some() => {
                return Err(Error::new(format!("`{name}` is both the imaginary unit and a column of the data")));
            }
            _ => continue,
        };
        let name = &*definition.name;
        match globals.insert(name, Global::Defined(definition, State::Unused)) {
            None => {}
            Some(Global::Column(_)) => {
                return Err(definition
                    .span
                    .error(format!("`{name}` is both defined and a column of the data"))
                    .with_help("rename the definition; a model is written with `~`, as in `y ~ a x + b`"));
            }
            Some(Global::State(_) | Global::Time) => {
                let error = definition
                    .span
                    .error(format!("`{name}` belongs to the differential equations, and cannot be defined"));
                return Err(error.with_help("an initial value is written as in `x(0) = 1`"));
            }
            Some(_) => {
                return Err(definition.span.error(format!("`{name}` is defined twice")).with_help(phrase![
                    "keep one, or use ",
                    OptionName::Set.alone(),
                    " to override it"
                ]));
            }
        }
    }
    for (k, (name, _)) in context.matrices.iter().enumerate() {
        if let Some(Global::Column(_)) = globals.insert(name, Global::Matrix(k, false)) {
            return Err(Error::new(format!("`{name}` is the name of both a column and an array of the data")));
        }
    }
    Ok(globals)
}

fn table_index(index: i64, length: usize, name: &str, span: Span) -> Result<usize, Error> {
    usize::try_from(index - 1).ok().filter(|&at| at < length).ok_or_else(|| {
        span.error(format!("`{name}` has no entry {index}"))
            .with_help(format!("its entries are counted from 1 to {length}"))
    })
}

/// The place of an element among all, row by row.
fn flat_index(indices: &[i64], lengths: &[usize], name: &str, span: Span) -> Result<usize, Error> {
    if indices.len() != lengths.len() {
        return Err(not_a_table(name, span));
    }
    indices
        .iter()
        .zip(lengths)
        .try_fold(0, |place, (&index, &length)| Ok(place * length + table_index(index, length, name, span)?))
}

/// The lengths of a table, and of the tables in it.
pub(super) fn lengths_of(table: &Expr) -> Result<Vec<usize>, Error> {
    let Form::List(entries) = &table.form else { return Ok(Vec::new()) };
    let inner = entries.iter().map(|entry| with_stack(|| lengths_of(entry))).collect::<Result<Vec<_>, _>>()?;
    if inner.windows(2).any(|pair| pair[0] != pair[1]) {
        return Err(table.span.error("the entries of this table differ in their lengths"));
    }
    Ok([entries.len()].into_iter().chain(inner.into_iter().next().unwrap_or_default()).collect())
}

impl<'a> Expander<'a> {
    pub(super) fn local(&self, name: &Name) -> Option<Binding<'a>> {
        self.locals[self.frame..]
            .iter()
            .rev()
            .find(|(local, _)| local.len() == name.len() && local.bytes().eq(name.bytes()))
            .map(|&(_, binding)| binding)
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.globals.contains_key(name)
    }

    pub fn is_unused(&self, name: &str) -> bool {
        matches!(self.globals.get(name), Some(Global::Defined(_, State::Unused) | Global::Matrix(_, false)))
    }

    /// Whether the problem says nothing of a name, which is then a free variable.
    pub(super) fn is_free(&self, name: &Name) -> bool {
        self.local(name).is_none() && !self.is_defined(name) && !self.declared.contains(&**name) && !self.is_set(name)
    }

    pub(super) fn set_state(&mut self, definition: &'a Definition, state: State) {
        self.globals.insert(&definition.name, Global::Defined(definition, state));
    }

    /// The value that is set for this name, the last one if there are several.
    pub(super) fn overridden(&mut self, name: &str, indices: &[i64]) -> Option<Value> {
        let mut set = self.context.set.iter().rev().filter(|(given, _)| given.starts_with(name));
        let (given, value) = set.find(|(given, _)| *given == label(name, indices))?;
        self.set_used.insert(given);
        Some(self.literal(Constant::typed(*value)))
    }

    /// Expands a definition's body where it can see only `bindings`.
    pub(super) fn inside<T>(
        &mut self,
        bindings: Vec<(&'a Name, Binding<'a>)>,
        expand: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let outer = std::mem::replace(&mut self.frame, self.locals.len());
        self.locals.extend(bindings);
        let value = expand(self)?;
        self.locals.truncate(self.frame);
        self.frame = outer;
        Ok(value)
    }

    pub(super) fn binding(&self, name: &'a Name) -> Binding<'a> {
        self.local(name).unwrap_or(Binding::Alias(name))
    }

    /// With no indices, all that the name stands for.
    pub(super) fn element(
        &mut self,
        name: &Name,
        binding: Binding<'a>,
        indices: Indices,
        span: Span,
    ) -> Result<Value, Error> {
        match binding {
            Binding::Value(value) => self.element_of(value, name, &indices, span),
            Binding::Alias(name) => self.global(name, indices, span),
            Binding::Variable(name) => self.variable(name, indices, span),
        }
    }

    fn element_of(&self, value: Value, name: &str, indices: &[i64], span: Span) -> Result<Value, Error> {
        match value {
            _ if indices.is_empty() => Ok(value),
            Value::Array(place) => {
                Ok(self.arrays[place].items[flat_index(indices, &self.arrays[place].shape.lengths, name, span)?])
            }
            _ => Err(not_a_table(name, span)),
        }
    }

    fn variable(&mut self, name: &'a Name, indices: Indices, span: Span) -> Result<Value, Error> {
        if indices.is_empty()
            && let Some(whole) = self.all_of(name, Binding::Variable(name), span)?
        {
            return Ok(whole);
        }
        if let Some(value) = self.overridden(name, &indices) {
            return Ok(value);
        }
        self.check_known(name, &indices, span)?;
        self.check_declared(name, &indices, span)?;
        let number = self.variables.number(&mut self.model, name, indices, span)?;
        Ok(Value::Node(self.model.graph.input(number)))
    }

    pub(super) fn global(&mut self, name: &'a Name, indices: Indices, span: Span) -> Result<Value, Error> {
        match self.globals.get(&**name).copied() {
            Some(Global::Defined(definition, state)) => self.defined(definition, state, &indices, span),
            Some(Global::Column(column)) => self.column(name, column, &indices, span),
            Some(Global::Matrix(k, _)) => self.matrix(name, k, &indices, span),
            Some(Global::State(_) | Global::Time) if !indices.is_empty() => Err(not_a_table(name, span)),
            Some(Global::State(_)) if let Some(column) = self.measured_column(name) => Ok(self.cell_in_row(column)),
            Some(Global::Recurrence) => self.recurrent(name, indices, span),
            Some(Global::State(state)) if !self.context.fit => self.solved_state(state, None, span),
            Some(Global::Time) if !self.context.fit => self.present(span),
            Some(Global::State(state)) => self.state(state, None),
            Some(Global::Time) => Ok(Value::Node(self.time())),
            Some(Global::ImaginaryUnit) if !indices.is_empty() => Err(not_a_table(name, span)),
            Some(Global::ImaginaryUnit) => {
                Ok(Value::Complex(self.model.graph.number(0.0), self.model.graph.number(1.0)))
            }
            None => self.constant_or_variable(name, indices, span),
        }
    }

    /// A name that the problem does not define. Declaring or setting a constant's name makes it a variable.
    fn constant_or_variable(&mut self, name: &'a Name, indices: Indices, span: Span) -> Result<Value, Error> {
        let constant = match &**name {
            name if !indices.is_empty() || self.declared.contains(name) => None,
            "pi" => Some(Constant::PI),
            "e" => Some(Constant::e()),
            "inf" if self.in_bound => Some(Constant::exact(f64::INFINITY)),
            "inf" => {
                let error = span.error("`inf` is not a number, and may only end a range");
                return Err(error.with_help("leave the bound out, or use `subject to`"));
            }
            _ => None,
        };
        match constant {
            Some(constant) if !self.is_set(name) => Ok(self.literal(constant)),
            _ => self.variable(name, indices, span),
        }
    }

    fn is_set(&self, name: &str) -> bool {
        self.context.set.iter().any(|(given, _)| given == name)
    }

    fn column(&mut self, name: &'a Name, column: usize, indices: &[i64], span: Span) -> Result<Value, Error> {
        let values = &self.context.columns[column].1;
        match indices {
            [index] => {
                self.columns_indexed.insert(column);
                Ok(self.literal(Constant::typed(values[table_index(*index, values.len(), name, span)?])))
            }
            [] if self.context.fit => Ok(self.cell_in_row(column)),
            [] if let Some(whole) = self.all_of(name, Binding::Alias(name), span)? => Ok(whole),
            _ => Err(span
                .error(format!("the column `{name}` takes one index"))
                .with_help(format!("for example `sum({name}[i], i = 1..len({name}))`"))),
        }
    }

    fn matrix(&mut self, name: &'a Name, k: usize, indices: &[i64], span: Span) -> Result<Value, Error> {
        self.globals.insert(name, Global::Matrix(k, true));
        if indices.is_empty()
            && let Some(whole) = self.all_of(name, Binding::Alias(name), span)?
        {
            return Ok(whole);
        }
        let matrix = &self.context.matrices[k].1;
        let entry = matrix.entry(flat_index(indices, &matrix.lengths, name, span)?);
        Ok(self.overridden(name, indices).unwrap_or_else(|| self.literal(Constant::typed(entry))))
    }

    fn defined(
        &mut self,
        definition: &'a Definition,
        state: State,
        indices: &[i64],
        span: Span,
    ) -> Result<Value, Error> {
        let name = &definition.name;
        if let Some(parameters) = &definition.parameters {
            let help = format!("call it, as in `{name}({})`", parameters.join(", "));
            return Err(span.error(format!("`{name}` is a function")).with_help(help));
        }
        let is_table = matches!(definition.body.form, Form::List(_));
        match state {
            State::Open => return Err(circular(name, span)),
            State::Known(value) => return self.element_of(value, name, indices, span),
            _ if !is_table && !indices.is_empty() => {
                let value = self.defined(definition, state, &[], span)?;
                return self.element_of(value, name, indices, span);
            }
            _ => {}
        }
        let mut entry = &definition.body;
        for &index in indices {
            let Form::List(entries) = &entry.form else { return Err(not_a_table(name, span)) };
            entry = &entries[table_index(index, entries.len(), name, span)?];
        }
        if let Form::List(entries) = &entry.form {
            entry = match &entries[..] {
                // Square brackets may only group.
                [only] if !matches!(only.form, Form::List(_)) => only,
                _ if indices.is_empty()
                    && let Some(whole) = self.all_of(name, Binding::Alias(name), span)? =>
                {
                    return Ok(whole);
                }
                _ => {
                    return Err(span
                        .error(format!("`{name}` takes more indices"))
                        .with_help("write `:` for all of one, as in `A[1, :]`"));
                }
            };
        }
        self.set_state(definition, State::Open);
        let vectors_read = self.vectors_read();
        let value = match self.overridden(name, indices) {
            Some(value) => value,
            None if indices.is_empty() => self.inside(Vec::new(), |expander| expander.value(entry))?,
            None => self.inside(Vec::new(), |expander| expander.table_entry(entry))?,
        };
        // A vector's element in one loop means nothing in another.
        let is_passing = is_table || self.vectors_read() > vectors_read;
        self.set_state(definition, if is_passing { State::Used(1) } else { State::Known(value) });
        Ok(value)
    }

    /// One number. A constant must be one that can be decided.
    fn table_entry(&mut self, entry: &'a Expr) -> Result<Value, Error> {
        let value = self.value(entry)?;
        if matches!(value, Value::Whole(_) | Value::Complex(..)) {
            return Ok(value);
        }
        let id = self.real(value, entry.span)?;
        if self.model.graph.constant(id).is_none() {
            return Ok(Value::Node(id));
        }
        self.settled_constant(id, entry, Purpose::TableEntry).map(|constant| self.literal(constant))
    }

    /// The least size that a call expands to. Functions that each call the last twice would otherwise run to the limit.
    fn size_of_call(&mut self, name: &str, span: Span) -> Result<u64, Error> {
        match self.globals.get(name).copied() {
            Some(Global::Defined(_, State::Used(size))) => Ok(size),
            Some(Global::Defined(_, State::Open)) => Err(circular(name, span)),
            Some(Global::Defined(definition, _)) => {
                self.set_state(definition, State::Open);
                let size = self.least_size(&definition.body)?;
                self.set_state(definition, State::Used(size));
                Ok(size)
            }
            _ => Ok(1),
        }
    }

    fn least_size(&mut self, expr: &'a Expr) -> Result<u64, Error> {
        self.quota.enter(expr.span)?;
        let (root_size, parts): (u64, Vec<&Expr>) = match &expr.form {
            Form::Reduce(_, inner, _) | Form::Integral(inner, _) => (1, vec![inner]),
            Form::Primed(name, _, argument) => (with_stack(|| self.size_of_call(name, expr.span))?, vec![argument]),
            Form::If(parts) => (1, vec![&parts.1, &parts.2]),
            Form::Call(name, arguments) => {
                (with_stack(|| self.size_of_call(name, expr.span))?, arguments.iter().collect())
            }
            other => (1, other.operands()),
        };
        let size = parts
            .into_iter()
            .try_fold(root_size, |sum, part| Ok(sum.saturating_add(with_stack(|| self.least_size(part))?)));
        self.quota.leave();
        size
    }

    pub(super) fn call(&mut self, name: &'a Name, arguments: &'a [Expr], span: Span) -> Result<Value, Error> {
        if let (Some(&Global::State(state)), [time]) = (self.globals.get(&**name), arguments) {
            return if self.context.fit {
                self.state(state, Some(time))
            } else {
                self.solved_state(state, Some(time), span)
            };
        }
        let (parameters, body) = self.function_named(name, arguments.len(), span)?;
        let bindings = parameters.iter().zip(arguments).map(|(parameter, argument)| match &argument.form {
            Form::Name(passed) => Ok((parameter, self.local(passed).unwrap_or(Binding::Alias(passed)))),
            _ => self.value(argument).map(|value| (parameter, Binding::Value(value))),
        });
        let bindings: Vec<(&Name, Binding)> = bindings.collect::<Result<_, _>>()?;
        self.applied(name, body, bindings)
    }

    /// The parameters and the body of a function that is about to be given so many arguments.
    pub(super) fn function_named(
        &mut self,
        name: &Name,
        arguments: usize,
        span: Span,
    ) -> Result<(&'a [Name], &'a Expr), Error> {
        let Some(&Global::Defined(Definition { parameters: Some(parameters), body, .. }, _)) =
            self.globals.get(&**name)
        else {
            return Err(span.error(format!("`{name}` is not a function")));
        };
        if parameters.len() != arguments {
            let error = span.error(format!("`{name}` takes {} argument(s), not {}", parameters.len(), arguments));
            return Err(error.with_help(format!("it is defined as `{name}({})`", parameters.join(", "))));
        }
        let size = self.size_of_call(name, span)?;
        self.quota.expect(size, span).map(|()| (&parameters[..], body))
    }

    fn applied(
        &mut self,
        name: &'a Name,
        body: &'a Expr,
        bindings: Vec<(&'a Name, Binding<'a>)>,
    ) -> Result<Value, Error> {
        // Such calls recur, as in `r2(i,j)^-6 - r2(i,j)^-3` or in `size(i) size(j)`.
        let whole = |(_, binding): &(&Name, Binding)| {
            if let Binding::Value(Value::Whole(n)) = binding { Some(*n) } else { None }
        };
        let key = bindings.iter().map(whole).collect::<Option<Indices>>().map(|indices| (name, indices));
        if let Some(value) = key.as_ref().and_then(|key| self.recent_calls.get(key)) {
            return Ok(*value);
        }
        let vectors_read = self.vectors_read();
        let value = self.inside(bindings, |expander| expander.value(body))?;
        // A vector's element belongs to the open loop, and `inf` to the bound.
        if self.vectors_read() > vectors_read || self.in_bound {
            return Ok(value);
        }
        if self.recent_calls.len() == RECENT_CALLS {
            self.recent_calls.clear();
        }
        self.recent_calls.extend(key.map(|key| (key, value)));
        Ok(value)
    }

    /// The value of a definition that serves as the objective, or is to be shown. Its parameters are variables.
    pub fn whole_definition(&mut self, definition: &'a Definition) -> Result<crate::ir::Id, Error> {
        let Some(parameters) = &definition.parameters else {
            return self
                .global(&definition.name, Indices::new(), definition.span)
                .and_then(|value| self.real(value, definition.span));
        };
        self.size_of_call(&definition.name, definition.span)?;
        let value = self
            .inside(parameters.iter().map(|name| (name, Binding::Variable(name))).collect(), |expander| {
                expander.node(&definition.body)
            })?;
        for unread in parameters.iter().filter(|name| !self.variables.families.contains_key(*name)).collect::<Vec<_>>()
        {
            if !self.context.set.iter().any(|(given, _)| given.starts_with(&format!("{unread}["))) {
                self.variable(unread, Indices::new(), definition.span)?;
            }
        }
        Ok(value)
    }
}

fn circular(name: &str, span: Span) -> Error {
    span.error(format!("`{name}` is defined in terms of itself"))
        .with_help("a name is defined once; a recurrence is written `s[1] = 1; s[k] = 2s[k-1], k = 2..9`")
}

fn not_a_table(name: &str, span: Span) -> Error {
    span.error(format!("`{name}` does not take this many indices"))
        .with_help(format!("for a product, write `{name}*(...)`"))
}
