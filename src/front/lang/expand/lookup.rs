//! Finds what a name stands for: a parameter, a definition, a table, a data column, a constant or a variable.

use super::{Expander, Value};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Definition, Expr, Form};
use crate::front::lang::context::Context;
use crate::front::lang::stack::with_stack;
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::ir::Constant;
use crate::model::label;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Value(Value),
    /// A name passed as it stands, so that a function can index a table or a family of variables.
    Alias(&'a Name),
    /// A parameter of the function that is the objective.
    Variable(&'a Name),
}

#[derive(Clone, Copy)]
pub enum State {
    Unused,
    /// Being expanded, so meeting it again is a circle.
    Open,
    Known(Value),
    /// A table or function that has been used, with the least size that one use expands to.
    Used(u64),
}

#[derive(Clone, Copy)]
pub enum Global<'a> {
    Defined(&'a Definition, State),
    Column(usize),
}

pub fn globals<'a>(
    definitions: &[&'a Definition],
    context: &'a Context,
) -> Result<FxHashMap<&'a str, Global<'a>>, Error> {
    let mut globals: FxHashMap<&str, Global> =
        context.columns.iter().enumerate().map(|(k, (name, _))| (&**name, Global::Column(k))).collect();
    for &definition in definitions {
        let name = &*definition.name;
        match globals.insert(name, Global::Defined(definition, State::Unused)) {
            None => {}
            Some(Global::Column(_)) => {
                return Err(definition
                    .span
                    .error(format!("`{name}` is both defined and a column of the data"))
                    .with_help("rename the definition; a model is written with `~`, as in `y ~ a x + b`"));
            }
            Some(_) => {
                return Err(definition
                    .span
                    .error(format!("`{name}` is defined twice"))
                    .with_help("keep one, or use --set to override it"));
            }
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
        matches!(self.globals.get(name), Some(Global::Defined(_, State::Unused)))
    }

    fn set_state(&mut self, definition: &'a Definition, state: State) {
        self.globals.insert(&definition.name, Global::Defined(definition, state));
    }

    /// The value that `--set` gives this name, the last one if there are several.
    fn overridden(&mut self, name: &str, indices: &[i64]) -> Option<Value> {
        let mut set = self.context.set.iter().rev().filter(|(given, _)| given.starts_with(name));
        let (given, value) = set.find(|(given, _)| *given == label(name, indices))?;
        self.set_used.insert(given);
        Some(self.literal(Constant::typed(*value)))
    }

    /// Expands a definition's body where it can see only `bindings`.
    fn inside<T>(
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

    pub(super) fn look_up(&mut self, name: &'a Name, indices: &'a [Expr], span: Span) -> Result<Value, Error> {
        let binding = self.local(name).unwrap_or(Binding::Alias(name));
        let (expressions, mut indices) = (indices, Indices::new());
        for index in expressions {
            indices.push(self.whole(index, "an index").map_err(|error| as_unknown_function(error, name))?);
        }
        match binding {
            Binding::Value(value) if indices.is_empty() => Ok(value),
            Binding::Value(_) => Err(not_a_table(name, span)),
            Binding::Alias(name) => self.global(name, indices, span),
            Binding::Variable(name) => self.variable(name, indices, span),
        }
    }

    fn variable(&mut self, name: &Name, indices: Indices, span: Span) -> Result<Value, Error> {
        match self.overridden(name, &indices) {
            Some(value) => Ok(value),
            None => self
                .variables
                .number(&mut self.model, name, indices, span)
                .map(|number| Value::Node(self.model.graph.input(number))),
        }
    }

    fn global(&mut self, name: &'a Name, indices: Indices, span: Span) -> Result<Value, Error> {
        match self.globals.get(&**name).copied() {
            Some(Global::Defined(definition, state)) => self.defined(definition, state, &indices, span),
            Some(Global::Column(column)) => self.column(name, column, &indices, span),
            None => match &**name {
                name if !indices.is_empty() || self.declared.contains(name) => None,
                "pi" => Some(Constant::PI),
                "e" => Some(Constant::e()),
                "inf" if self.in_bound => Some(Constant::exact(f64::INFINITY)),
                "inf" => {
                    return Err(span
                        .error("`inf` is not a number, and may only end a range")
                        .with_help("leave the bound out, or use `subject to`"));
                }
                _ => None,
            }
            .filter(|_| !self.context.set.iter().any(|(given, _)| **given == **name))
            .map(|constant| Ok(self.literal(constant)))
            .unwrap_or_else(|| self.variable(name, indices, span)),
        }
    }

    fn column(&mut self, name: &Name, column: usize, indices: &[i64], span: Span) -> Result<Value, Error> {
        let values = &self.context.columns[column].1;
        match indices {
            [index] => {
                self.columns_indexed.insert(column);
                Ok(self.literal(Constant::typed(values[table_index(*index, values.len(), name, span)?])))
            }
            [] if self.context.fit => {
                let number = self.variables.number(&mut self.model, name, Indices::new(), span)?;
                if !self.columns_read.contains(&(column, number)) {
                    self.columns_read.push((column, number));
                }
                Ok(Value::Node(self.model.graph.input(number)))
            }
            _ => Err(span
                .error(format!("the column `{name}` takes one index"))
                .with_help(format!("for example `sum({name}[i], i = 1..len({name}))`"))),
        }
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
            State::Known(value) if indices.is_empty() => return Ok(value),
            _ => {}
        }
        let mut entry = &definition.body;
        for &index in indices {
            let Form::List(entries) = &entry.form else { return Err(not_a_table(name, span)) };
            entry = &entries[table_index(index, entries.len(), name, span)?];
        }
        if let Form::List(entries) = &entry.form {
            let help = format!("pick one entry, as in `{}`", label(name, &vec![1; indices.len() + 1]));
            let [only] = &entries[..] else { return Err(span.error(format!("`{name}` is a table")).with_help(help)) };
            entry = only;
        }
        self.set_state(definition, State::Open);
        let value = match self.overridden(name, indices) {
            Some(value) => value,
            None if indices.is_empty() => self.inside(Vec::new(), |this| this.value(entry))?,
            None => self
                .inside(Vec::new(), |this| this.constant(entry, "a table's entry"))
                .map(|entry| self.literal(entry))?,
        };
        self.set_state(definition, if is_table { State::Used(1) } else { State::Known(value) });
        Ok(value)
    }

    pub(super) fn length(&mut self, name: &'a Name, span: Span) -> Result<Value, Error> {
        let name = if let Some(Binding::Alias(passed)) = self.local(name) { passed } else { name };
        match self.globals.get(&**name).copied() {
            Some(Global::Column(column)) => {
                let length = self.context.columns[column].1.len();
                if self.context.columns.iter().any(|(other, values)| values.len() != length && **other == **name) {
                    return Err(span.error(format!("more than one table has a column `{name}`")));
                }
                Ok(Value::Whole(length as i64))
            }
            Some(Global::Defined(
                definition @ Definition { body: Expr { form: Form::List(entries), .. }, .. },
                state,
            )) => {
                self.set_state(definition, if let State::Unused = state { State::Used(1) } else { state });
                Ok(Value::Whole(entries.len() as i64))
            }
            _ => Err(span
                .error(format!("`{name}` is not a table, so its length is not known"))
                .with_help("write the length as a number, or define `n = 10`")),
        }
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
        self.budget.enter(expr.span)?;
        let (own, parts): (u64, Vec<&Expr>) = match &expr.form {
            Form::Sum(items) | Form::Product(items) | Form::Tower(items) => {
                (1, items.iter().map(|(_, item)| item).collect())
            }
            Form::Negated(inner) | Form::Total(inner) | Form::Reduce(_, inner, _) => (1, vec![inner]),
            Form::BuiltIn(_, arguments) => (1, arguments.iter().collect()),
            Form::If(parts) => (1, vec![&parts.1, &parts.2]),
            Form::Call(name, arguments) => {
                (with_stack(|| self.size_of_call(name, expr.span))?, arguments.iter().collect())
            }
            _ => (1, Vec::new()),
        };
        let size =
            parts.into_iter().try_fold(own, |sum, part| Ok(sum.saturating_add(with_stack(|| self.least_size(part))?)));
        self.budget.leave();
        size
    }

    pub(super) fn call(&mut self, name: &'a Name, arguments: &'a [Expr], span: Span) -> Result<Value, Error> {
        let Some(&Global::Defined(Definition { parameters: Some(parameters), body, .. }, _)) =
            self.globals.get(&**name)
        else {
            return Err(span.error(format!("`{name}` is not a function")));
        };
        if parameters.len() != arguments.len() {
            let error = span.error(format!("`{name}` takes {} argument(s), not {}", parameters.len(), arguments.len()));
            return Err(error.with_help(format!("it is defined as `{name}({})`", parameters.join(", "))));
        }
        let size = self.size_of_call(name, span)?;
        self.budget.expect(size, span)?;
        let bindings = parameters.iter().zip(arguments).map(|(parameter, argument)| match &argument.form {
            Form::Name(passed) => Ok((parameter, self.local(passed).unwrap_or(Binding::Alias(passed)))),
            _ => self.value(argument).map(|value| (parameter, Binding::Value(value))),
        });
        let bindings: Vec<(&Name, Binding)> = bindings.collect::<Result<_, _>>()?;
        // A pair's distance is usually wanted twice in a row, as in `r2(i,j)^-6 - r2(i,j)^-3`.
        let whole = |(_, binding): &(&Name, Binding)| {
            if let Binding::Value(Value::Whole(n)) = binding { Some(*n) } else { None }
        };
        let key = bindings.iter().map(whole).collect::<Option<Indices>>().map(|indices| (name, indices));
        if let Some((_, value)) = self.last_call.as_ref().filter(|(last, _)| Some(last) == key.as_ref()) {
            return Ok(*value);
        }
        let value = self.inside(bindings, |this| this.value(body))?;
        self.last_call = key.map(|key| (key, value));
        Ok(value)
    }

    /// The value of a definition that serves as the objective, or is to be shown. Its parameters are variables.
    pub fn whole_definition(&mut self, definition: &'a Definition) -> Result<crate::ir::Id, Error> {
        let Some(parameters) = &definition.parameters else {
            return self.global(&definition.name, Indices::new(), definition.span).map(|value| self.id(value));
        };
        self.size_of_call(&definition.name, definition.span)?;
        let value = self.inside(parameters.iter().map(|name| (name, Binding::Variable(name))).collect(), |this| {
            this.node(&definition.body)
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
        .with_help("a name is defined once; for a repeated step, use `sum` or `prod`")
}

fn not_a_table(name: &str, span: Span) -> Error {
    span.error(format!("`{name}` does not take this many indices"))
        .with_help(format!("for a product, write `{name}*(...)`"))
}

/// `BesselJ[1, x]` reads as an index, but was meant as a call.
fn as_unknown_function(error: Error, name: &str) -> Error {
    let looks_like_one = name.len() > 3 && name.starts_with(char::is_uppercase) && error.help().is_some();
    if looks_like_one {
        error.with_help(format!("there is no function `{name}`, so this is read as an index"))
    } else {
        error
    }
}
