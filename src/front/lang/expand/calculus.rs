//! Derivatives, integrals and worst cases. Each writes a formula out with a bound input in place of its variable.

use super::binding::Binding;
use super::constant::Purpose;
use super::flow::Equations;
use super::loops::not_a_loop;
use super::{Expander, Value};
use crate::calculus::{derivative, substituted};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Expr, Form, Range};
use crate::front::lang::stack::with_stack;
use crate::front::lang::token::Name;
use crate::ir::func::{MAX, MIN};
use crate::ir::{FIRST_BOUND, Graph, Id, Node};
use crate::limits;

/// Writes out a formula, in the scope of the moment.
pub type Body<'b, 'a> = &'b mut dyn FnMut(&mut Expander<'a>) -> Result<Value, Error>;

impl<'a> Expander<'a> {
    /// Calls `expand` with so many new bound inputs. What it builds must not read them when it ends.
    pub(super) fn with_bound<T>(
        &mut self,
        count: usize,
        span: Span,
        expand: impl FnOnce(&mut Self, &[Id]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !self.open.is_empty() {
            return Err(not_a_loop(span));
        }
        let (roots, demands) = (self.odd_roots.count(), self.must_be_defined.len());
        let inputs: Vec<Id> = (0..count).map(|k| self.model.graph.input(FIRST_BOUND + self.bound_inputs + k)).collect();
        self.bound_inputs += count;
        let result = with_stack(|| expand(self, &inputs));
        self.bound_inputs -= count;
        self.odd_roots.forget(roots);
        match self.must_be_defined.get(demands) {
            Some((_, span)) => Err(span.error("`fmax` and `fmin` cannot stand here").with_help("write `max` or `min`")),
            None => result,
        }
    }

    /// `body`, with a name that stands for a node.
    fn where_named(&mut self, name: &'a Name, node: Id, body: Body<'_, 'a>) -> Result<Value, Error> {
        self.locals.push((name, Binding::Value(Value::Node(node))));
        let value = body(self)?;
        self.locals.pop();
        Ok(value)
    }

    /// Applies what is linear to each element, and to both parts of a complex one.
    fn linearly(
        &mut self,
        value: Value,
        span: Span,
        apply: &dyn Fn(&mut Self, Id) -> Result<Id, Error>,
    ) -> Result<Value, Error> {
        self.elementwise(&[value], span, &|expander, element| match element[0] {
            Value::Complex(re, im) => Ok(Value::Complex(apply(expander, re)?, apply(expander, im)?)),
            real => expander.real(real, span).and_then(|id| apply(expander, id)).map(Value::Node),
        })
    }

    /// Charges a copy of a formula.
    fn spend_on(&mut self, formula: Id, span: Span) -> Result<(), Error> {
        self.quota.spend(8 * self.model.graph.extract(&[formula]).nodes.len() as u64, span)
    }

    /// The derivative by an input, with `at` in place of that.
    fn derivative_at(&mut self, value: Value, input: Id, order: usize, at: Value, span: Span) -> Result<Value, Error> {
        if order > limits::DERIVATIVE_ORDER {
            return Err(span.error(format!("a derivative's order can be at most {}", limits::DERIVATIVE_ORDER)));
        }
        let derivatives = self.linearly(value, span, &|expander, formula| {
            (0..order).try_fold(formula, |formula, _| {
                expander.spend_on(formula, span).map(|()| derivative(&mut expander.model.graph, formula, input))
            })
        })?;
        self.elementwise(&[derivatives, at], span, &|expander, pair| {
            let at = expander.real(pair[1], span)?;
            expander.linearly(pair[0], span, &|expander, formula| {
                Ok(substituted(&mut expander.model.graph, formula, input, at))
            })
        })
    }

    /// `diff(f, x)` and `diff(f, x, 2)`.
    pub(super) fn differentiated(&mut self, arguments: &'a [Expr], span: Span) -> Result<Value, Error> {
        let order = arguments.get(2).map_or(Ok(1), |order| self.whole(order, Purpose::DerivativeOrder))?;
        let order = usize::try_from(order).map_err(|_| arguments[2].span.error("the order cannot be negative"))?;
        let at = self.value(&arguments[1])?;
        if let Form::Name(name) = &arguments[1].form
            && matches!(self.local(name), Some(Binding::Value(_) | Binding::Alias(_)))
        {
            return self.with_bound(1, span, |expander, input| {
                let value = expander.where_named(name, input[0], &mut |expander| expander.value(&arguments[0]))?;
                expander.derivative_at(value, input[0], order, at, span)
            });
        }
        let is_named = matches!(arguments[1].form, Form::Name(_) | Form::Indexed(..));
        match at {
            Value::Node(input)
                if is_named && matches!(self.model.graph[input], Node::Input(_)) && self.open.is_empty() =>
            {
                let value = self.value(&arguments[0])?;
                self.derivative_at(value, input, order, at, span)
            }
            _ => {
                let error = arguments[1].span.error("a derivative is taken by one variable, and this is none");
                Err(error.with_help("for the slope at a given place, define a function, as in `f(x) = x^3; f'(2)`"))
            }
        }
    }

    /// `f'(x)`.
    pub(super) fn primed(
        &mut self,
        name: &'a Name,
        order: usize,
        argument: &'a Expr,
        span: Span,
    ) -> Result<Value, Error> {
        let (parameters, body) = self
            .function_named(name, 1, span)
            .map_err(|error| error.with_help("for a partial derivative, use `diff`"))?;
        let at = self.value(argument)?;
        self.with_bound(1, span, |expander, input| {
            let value = expander.inside(vec![(&parameters[0], Binding::Value(Value::Node(input[0])))], |expander| {
                expander.value(body)
            })?;
            expander.derivative_at(value, input[0], order, at, span)
        })
    }

    /// The ends of an interval, and a check of how deep it lies in others.
    fn interval(&mut self, range: &'a Range, may_be_infinite: bool) -> Result<[Id; 2], Error> {
        if let Some((_, span)) = range.conditions.first() {
            return Err(span.error("an interval takes no condition").with_help("use `if` in the formula"));
        }
        let in_bound = std::mem::replace(&mut self.in_bound, may_be_infinite);
        let ends = self.node(&range.from).and_then(|from| Ok([from, self.node(&range.to)?]));
        self.in_bound = in_bound;
        ends
    }

    /// Refuses procedures that are nested so deep that one value would take minutes.
    fn check_cost(&mut self, formula: Id, span: Span) -> Result<(), Error> {
        self.spend_on(formula, span)?;
        if self.model.graph.extract(&[formula]).size_of_operators() > limits::NESTED_OPERATIONS {
            return Err(span
                .error("integrals, worst cases or differential equations are nested too deep here")
                .with_help("do the innermost on paper"));
        }
        Ok(())
    }

    pub(super) fn integral(&mut self, integrand: &'a Expr, ranges: &'a [Range], span: Span) -> Result<Value, Error> {
        let Some((range, inner)) = ranges.split_first() else { return self.value(integrand) };
        let ends = self.interval(range, true)?;
        self.with_bound(1, span, |expander, t| {
            let value =
                expander.where_named(&range.index, t[0], &mut |expander| expander.integral(integrand, inner, span))?;
            expander.linearly(value, span, &|expander, formula| {
                expander.check_cost(formula, span)?;
                let (g, budget) = (&mut expander.model.graph, expander.context.budget());
                if let Equations::Solved(flow, _) = &expander.flow
                    && let Some(state) = expander.calculus.integral_along(g, flow, formula, t[0], ends, budget)
                {
                    return Ok(state);
                }
                Ok(expander.calculus.integral(g, formula, t[0], ends))
            })
        })
    }

    /// The greatest or the least of each element of `body` over some ranges, which may be intervals.
    pub fn extreme(
        &mut self,
        is_greatest: bool,
        ranges: &'a [Range],
        body: Body<'_, 'a>,
        span: Span,
    ) -> Result<Value, Error> {
        let Some((range, inner)) = ranges.split_first() else { return body(self) };
        if !range.is_continuous {
            let mut values = Vec::new();
            self.each(&ranges[..1], &mut |expander| {
                expander.extreme(is_greatest, inner, body, span).map(|value| values.push(value))
            })?;
            let is_empty = values.is_empty().then(|| span.error("this range is empty, so it has no extreme"));
            return is_empty.map_or_else(|| self.function(if is_greatest { &MAX } else { &MIN }, &values, span), Err);
        }
        let ends = self
            .interval(range, false)
            .map_err(|error| error.with_help("a worst case needs an interval with two finite ends"))?;
        self.with_bound(1, span, |expander, t| {
            let value = expander
                .where_named(&range.index, t[0], &mut |expander| expander.extreme(is_greatest, inner, body, span))?;
            expander.elementwise(&[value], span, &|expander, element| {
                let signed = |g: &mut Graph, id: Id| if is_greatest { id } else { g.neg(id) };
                let formula = expander.real(element[0], span)?;
                expander.check_cost(formula, span)?;
                let g = &mut expander.model.graph;
                let formula = signed(g, formula);
                let greatest = expander.calculus.greatest(g, formula, t[0], ends);
                Ok(Value::Node(signed(g, greatest)))
            })
        })
    }
}
