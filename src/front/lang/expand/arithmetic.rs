//! Operators and functions, on whole, real and complex numbers and on arrays of them.

use super::Expander;
use super::complex::{self, Complex};
use super::constant::Purpose;
use super::value::Value;
use crate::error::{Error, Span};
use crate::front::lang::ast::Expr;
use crate::front::lang::words::{Meaning, Part, Word};
use crate::ir::func::{ABS, Func, HIGHEST_ORDER, POW};
use crate::ir::{Constant, Id, Node};

/// Whole numbers up to this size are added and multiplied directly; most arithmetic here is on indices.
const SMALL: i64 = 1 << 26;

/// One of the four operations, or the addition of a summand.
pub type Arithmetic = fn(Id, Id) -> Node;

impl<'a> Expander<'a> {
    /// The real and the imaginary part of a number.
    pub fn parts(&mut self, value: Value, span: Span) -> Result<Complex, Error> {
        match value {
            Value::Complex(re, im) => Ok((re, im)),
            _ => Ok((self.real(value, span)?, self.model.graph.number(0.0))),
        }
    }

    fn built(&mut self, node: Node) -> Value {
        let id = self.model.graph.build(node);
        self.model.graph.constant(id).and_then(Constant::whole).map_or(Value::Node(id), Value::Whole)
    }

    pub fn arithmetic(&mut self, operation: Arithmetic, a: Value, b: Value, span: Span) -> Result<Value, Error> {
        let kind = operation(Id(0), Id(0));
        match (a, b) {
            (Value::Whole(a), Value::Whole(b)) if a.abs().max(b.abs()) < SMALL => match kind {
                Node::Add(..) | Node::Sum(..) => return Ok(Value::Whole(a + b)),
                Node::Sub(..) => return Ok(Value::Whole(a - b)),
                Node::Mul(..) => return Ok(Value::Whole(a * b)),
                _ => {}
            },
            (Value::Array(_), _) | (_, Value::Array(_)) => {
                return self.elementwise(&[a, b], span, &|expander, pair| {
                    expander.arithmetic(operation, pair[0], pair[1], span)
                });
            }
            (Value::Complex(..), _) | (_, Value::Complex(..)) => {
                let a = self.parts(a, span)?;
                let b = self.parts(b, span)?;
                let g = &mut self.model.graph;
                let (re, im) = match kind {
                    Node::Mul(..) => complex::product(g, a, b),
                    Node::Div(..) => complex::quotient(g, a, b),
                    _ => (g.build(operation(a.0, b.0)), g.build(operation(a.1, b.1))),
                };
                return Ok(Value::Complex(re, im));
            }
            _ => {}
        }
        let node = operation(self.real(a, span)?, self.real(b, span)?);
        Ok(self.built(node))
    }

    pub(super) fn negated(&mut self, value: Value, span: Span) -> Result<Value, Error> {
        let g = &mut self.model.graph;
        Ok(match value {
            Value::Whole(n) => Value::Whole(-n),
            Value::Node(id) => Value::Node(g.neg(id)),
            Value::Complex(re, im) => Value::Complex(g.neg(re), g.neg(im)),
            Value::Array(_) => {
                self.elementwise(&[value], span, &|expander, element| expander.negated(element[0], span))?
            }
        })
    }

    pub(super) fn power(&mut self, base: Value, exponent: Value, span: Span) -> Result<Value, Error> {
        match (base, exponent) {
            (Value::Array(_), _) | (_, Value::Array(_)) => {
                self.elementwise(&[base, exponent], span, &|expander, pair| expander.power(pair[0], pair[1], span))
            }
            (Value::Complex(..), _) | (_, Value::Complex(..)) => {
                let base = self.parts(base, span)?;
                let exponent = self.parts(exponent, span)?;
                let (re, im) = complex::power(&mut self.model.graph, base, exponent);
                Ok(Value::Complex(re, im))
            }
            (_, Value::Whole(n)) => self.real(base, span).map(|base| Value::Node(self.model.graph.powi(base, n))),
            _ => self.real_power(base, exponent, span),
        }
    }

    /// A negative base has only whole powers, so it must be known whether a constant exponent is whole.
    fn real_power(&mut self, base: Value, exponent: Value, span: Span) -> Result<Value, Error> {
        let a = self.real(base, span)?;
        let b = self.real(exponent, span)?;
        let graph = &self.model.graph;
        if let Some(exponent) = graph.constant(b)
            && exponent.is_defined()
            && !graph.never_negative(a)
            && exponent.is_whole().is_none()
        {
            let error = span.error("it cannot be decided whether this exponent is a whole number");
            return Err(
                error.with_help("use `round` if it is one, or take `abs` of the base if that is never negative")
            );
        }
        Ok(self.built(Node::Call(&POW, a, b)))
    }

    /// A function of two arguments may have more, as `max` does.
    pub(super) fn function(&mut self, function: Func, arguments: &[Value], span: Span) -> Result<Value, Error> {
        if function.arity == 2 {
            let call = |g: &mut crate::ir::Graph, a, b| g.call2(function, a, b);
            return self.real_elementwise(arguments, span, &|g, ids| g.tree(ids.to_vec(), call).unwrap_or(ids[0]));
        }
        self.elementwise(arguments, span, &|expander, argument| match argument[0] {
            Value::Complex(re, im) if function == &ABS => {
                Ok(Value::Node(complex::modulus(&mut expander.model.graph, (re, im))))
            }
            Value::Complex(re, im)
                if let Some((re, im)) = complex::call(&mut expander.model.graph, function, (re, im)) =>
            {
                Ok(Value::Complex(re, im))
            }
            real => expander.real(real, span).map(|x| Value::Node(expander.model.graph.call(function, x))),
        })
    }

    fn part(&mut self, part: Part, value: Value, span: Span) -> Result<Value, Error> {
        let z = self.parts(value, span)?;
        let g = &mut self.model.graph;
        Ok(match part {
            Part::Real => Value::Node(complex::part(g, z.0, z.1)),
            Part::Imaginary => Value::Node(complex::part(g, z.1, z.0)),
            Part::Argument => Value::Node(complex::argument(g, z)),
            Part::Conjugate if matches!(value, Value::Complex(..)) => Value::Complex(z.0, g.neg(z.1)),
            Part::Conjugate => value,
        })
    }

    pub(super) fn word(&mut self, word: &Word, arguments: &'a [Expr], span: Span) -> Result<Value, Error> {
        match word.meaning {
            Meaning::Interpolation => self.interpolated(arguments, span),
            Meaning::Derivative => self.differentiated(arguments, span),
            Meaning::CumulativeSum => self.cumulative_sum(&arguments[0], span),
            Meaning::Integral => unreachable!("an integral has a form of its own"),
            Meaning::Mean => self.mean(&arguments[0], span),
            Meaning::Dot => self.dot(&arguments[0], &arguments[1], span),
            Meaning::Norm => self.norm(&arguments[0], arguments.get(1), span),
            Meaning::Function(function) => self.values(arguments).and_then(|x| self.function(function, &x, span)),
            Meaning::Formula(_, formula) => {
                self.values(arguments).and_then(|x| self.real_elementwise(&x, span, &formula))
            }
            Meaning::Part(part) => self
                .values(arguments)
                .and_then(|z| self.elementwise(&z, span, &|expander, z| expander.part(part, z[0], span))),
            Meaning::Bessel(function) => {
                let order = self.whole(&arguments[0], Purpose::BesselOrder).map_err(|error| {
                    error.with_help(format!("the order comes first, as in `{}({})`", word.name, word.example))
                })?;
                if order.abs() > HIGHEST_ORDER {
                    return Err(arguments[0].span.error(format!("the order can be at most {HIGHEST_ORDER}")));
                }
                let x = self.value(&arguments[1])?;
                self.function(function, &[Value::Whole(order), x], span)
            }
        }
    }
}
