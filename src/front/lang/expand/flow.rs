//! Differential equations outside a fit, whose states can be read at any time.

use super::binding::{Binding, Global, State};
use super::constant::Purpose;
use super::{Expander, Value};
use crate::calculus::{self, Flow};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Expr, Statement};
use crate::front::lang::token::Name;
use crate::front::lang::variables::Indices;
use crate::ir::Id;
use crate::limits;
use std::rc::Rc;

#[derive(Default)]
pub enum Equations {
    /// There are none, or their initial values are being written out.
    #[default]
    None,
    /// Their rates are being written out, with these inputs for the time and the states.
    Open(Vec<Id>),
    /// With the name `t`.
    Solved(Rc<Flow>, Name),
}

/// The states of a problem, each with where it is introduced.
pub fn states(statements: &[Statement]) -> Result<Vec<(&Name, Span)>, Error> {
    let states: Vec<_> = statements
        .iter()
        .filter_map(|s| if let Statement::State(name, span) = s { Some((name, *span)) } else { None })
        .collect();
    if states.len() > limits::STATES {
        return Err(Error::new(format!("the differential equations have more than {} states", limits::STATES)));
    }
    Ok(states)
}

impl<'a> Expander<'a> {
    /// The time at which all initial values are given, and each one's formula.
    pub fn initial_values(&mut self, statements: &'a [Statement]) -> Result<(Option<f64>, Vec<&'a Expr>), Error> {
        let (mut start, mut values) = (None, Vec::new());
        for (name, span) in states(statements)? {
            let mut given = statements.iter().filter_map(|statement| match statement {
                Statement::Initial { state, time, value } if state == name => Some((time, value)),
                _ => None,
            });
            let (Some((at, value)), None) = (given.next(), given.next()) else {
                let help = format!(
                    "write `{name}(0) = 1`, or a name in place of the 1 if it is unknown; a condition at another time takes `==`"
                );
                return Err(span.error(format!("`{name}` needs one initial value")).with_help(help));
            };
            let when = self.constant(at, Purpose::InitialTime)?.value;
            if *start.get_or_insert(when) != when {
                return Err(at.span.error("the initial values must all be given at one time"));
            }
            values.push(value);
        }
        Ok((start, values))
    }

    /// The derivative of a state that its own definition gives. Otherwise that is the next state.
    pub fn defined_rate(&mut self, name: &str) -> Result<Option<Id>, Error> {
        match self.globals.get(&*format!("{name}'")).copied() {
            Some(Global::Defined(definition, _)) => self.whole_definition(definition).map(Some),
            _ => Ok(None),
        }
    }

    /// Makes each definition be written out again, since `t` and the states are about to mean something else.
    fn forget_definitions(&mut self) {
        self.recent_calls.clear();
        for global in self.globals.values_mut() {
            if let Global::Defined(_, state @ State::Known(_)) = global {
                *state = State::Used(1);
            }
        }
    }

    /// Writes out the differential equations, before any formula that reads them.
    pub fn solve_equations(&mut self, statements: &'a [Statement]) -> Result<(), Error> {
        let states = states(statements)?;
        let (Some(start), initial) = self.initial_values(statements)? else { return Ok(()) };
        let initial: Vec<Id> = initial.into_iter().map(|value| self.node(value)).collect::<Result<_, _>>()?;
        let flow = self.with_bound(1 + states.len(), states[0].1, |expander, bound| {
            expander.forget_definitions();
            expander.flow = Equations::Open(bound.to_vec());
            let mut rates = Vec::new();
            for (k, (name, _)) in states.iter().enumerate() {
                rates.push(expander.defined_rate(name)?.unwrap_or_else(|| bound[k + 2]));
            }
            expander.forget_definitions();
            let equations = calculus::Equations { bound: bound.to_vec(), rates, initial, start };
            expander.calculus.flow(&mut expander.model.graph, equations, expander.context.budget())
        })?;
        self.flow = Equations::Solved(flow.into(), "t".into());
        Ok(())
    }

    /// What `t` means: in the rates the time, and elsewhere an index or a variable like any other.
    pub(super) fn present(&mut self, span: Span) -> Result<Value, Error> {
        match &self.flow {
            Equations::None => Err(span.error("an initial value cannot read a state or the time")),
            Equations::Open(bound) => Ok(Value::Node(bound[0])),
            Equations::Solved(_, t) => match self.local(t) {
                Some(Binding::Value(value)) => Ok(value),
                Some(Binding::Alias(name)) if name != t => self.global(name, Indices::new(), span),
                _ => match self.overridden("t", &[]) {
                    Some(value) => Ok(value),
                    None => {
                        let number = self.variables.number(&mut self.model, &"t".into(), Indices::new(), span)?;
                        Ok(Value::Node(self.model.graph.input(number)))
                    }
                },
            },
        }
    }

    /// With no time, at `t`.
    pub(super) fn solved_state(&mut self, state: usize, time: Option<&'a Expr>, span: Span) -> Result<Value, Error> {
        let is_meant = time.is_some()
            || self.declared.contains("t")
            || !matches!(&self.flow, Equations::Solved(_, t) if self.local(t).is_none());
        if !is_meant {
            return Err(span
                .error("a state needs a time here")
                .with_help("give it in brackets, as in `x(T)`, also in a function such as `v(t) = k x(t)`"));
        }
        let time = match time {
            Some(time) => self.value(time),
            None => self.present(span),
        }?;
        match &self.flow {
            Equations::Solved(flow, _) if self.open.is_empty() => {
                let flow = flow.clone();
                self.real_elementwise(&[time], span, &|g, time| flow.state(g, state, time[0]))
            }
            Equations::Open(bound) if matches!(time, Value::Node(time) if time == bound[0]) => {
                Ok(Value::Node(bound[1 + state]))
            }
            Equations::None => Err(span.error("an initial value cannot read a state or the time")),
            _ => Err(span
                .error("the right side of this equation reads a state at another time than `t`")
                .with_help("delays are not supported; for a product, put `*` before the bracket")),
        }
    }
}
