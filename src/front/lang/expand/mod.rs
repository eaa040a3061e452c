//! Writes a syntax tree out as a graph: definitions and functions are substituted, and sums unrolled.

mod budget;
mod forecast;
mod lookup;

use super::ast::{Comparison, Comparisons, Condition, Definition, Expr, Form, Range, Reduction};
use super::context::Context;
use super::stack::with_stack;
use super::token::Name;
use super::variables::{Indices, Variables};
use crate::error::{Error, Span};
use crate::ir::func::{EQUAL, LESS, LESS_EQUAL, POW};
use crate::ir::{Constant, Graph, Id, Node};
use crate::model::Builder;
use budget::Budget;
use lookup::{Binding, Global};
use rustc_hash::{FxHashMap, FxHashSet};

/// A sum that is typed out with this many terms is compiled like `sum(...)`.
const LONG_SUM: usize = 8;
/// Whole numbers up to this size are added and multiplied directly; most arithmetic here is on indices.
const SMALL: i64 = 1 << 26;
/// A bound or an index must be known to this part of its size, or of 1: the accuracy of reported values.
const LOOSEST: f64 = 1e-9;
pub const UNDECIDED_HELP: &str = "write the number in a simpler form, or as a decimal";

#[derive(Clone, Copy)]
pub enum Value {
    Whole(i64),
    Node(Id),
}

pub struct Expander<'a> {
    pub model: Builder,
    pub variables: Variables,
    pub context: &'a Context,
    /// The names from `context.set` that the problem turned out to have.
    pub set_used: FxHashSet<&'a str>,
    /// Names that the problem declares or bounds, which hides the constants `pi` and `e`.
    pub declared: FxHashSet<&'a str>,
    /// The data columns that a fit reads, each with the variable that stands for it.
    pub columns_read: Vec<(usize, usize)>,
    pub columns_indexed: std::collections::BTreeSet<usize>,
    pub warnings: Vec<String>,
    /// Parts that need a value throughout the bounds, which are known only later.
    pub must_be_defined: Vec<(Id, Span)>,
    globals: FxHashMap<&'a str, Global<'a>>,
    locals: Vec<(&'a Name, Binding<'a>)>,
    /// Where the innermost function's locals begin.
    frame: usize,
    budget: Budget<'a>,
    open_loops: usize,
    last_call: Option<((&'a Name, Indices), Value)>,
    /// The constants that have served as bounds or indices, which many variables may share.
    settled: FxHashMap<Id, Constant>,
    /// Whether `inf` may be used.
    pub in_bound: bool,
}

impl<'a> Expander<'a> {
    pub fn new(definitions: &[&'a Definition], context: &'a Context) -> Result<Self, Error> {
        Ok(Self {
            model: Builder::default(),
            variables: Variables::default(),
            context,
            set_used: FxHashSet::default(),
            declared: FxHashSet::default(),
            columns_read: Vec::new(),
            columns_indexed: Default::default(),
            warnings: Vec::new(),
            must_be_defined: Vec::new(),
            globals: lookup::globals(definitions, context)?,
            locals: Vec::new(),
            frame: 0,
            budget: Budget::new(context),
            open_loops: 0,
            last_call: None,
            settled: FxHashMap::default(),
            in_bound: false,
        })
    }

    fn id(&mut self, value: Value) -> Id {
        match value {
            Value::Whole(n) => self.model.graph.number(n as f64),
            Value::Node(id) => id,
        }
    }

    fn literal(&mut self, constant: Constant) -> Value {
        constant.whole().map_or_else(|| Value::Node(self.model.graph.literal(constant)), Value::Whole)
    }

    pub fn node(&mut self, expr: &'a Expr) -> Result<Id, Error> {
        self.value(expr).map(|value| self.id(value))
    }

    /// `what` says what the expression is for, in a message.
    pub fn constant(&mut self, expr: &'a Expr, what: &str) -> Result<Constant, Error> {
        let id = self.node(expr)?;
        match self.model.graph.constant(id) {
            Some(&constant) => {
                let constant = *self.settled.entry(id).or_insert_with(|| constant.settled());
                let range = constant.range;
                if range.is_empty() || constant.value.is_nan() {
                    return Err(expr.span.error(format!("{what} is undefined")));
                }
                if !constant.is_defined() || range.width() > LOOSEST * constant.value.abs().max(1.0) {
                    let message = format!(
                        "the value of {what} cannot be decided: it is too close to a jump or to being undefined"
                    );
                    return Err(expr.span.error(message).with_help(UNDECIDED_HELP));
                }
                Ok(constant)
            }
            None => {
                let read = self.model.graph.extract(&[id]).inputs_read();
                let name = read.first().map_or("it", |&variable| &self.model.variables[variable].name);
                let help = format!("give `{name}` a value, as in `{name} = 10`, or with --set {name}=10");
                Err(expr.span.error(format!("{what} must be a constant, but it depends on `{name}`")).with_help(help))
            }
        }
    }

    pub fn whole(&mut self, expr: &'a Expr, what: &str) -> Result<i64, Error> {
        if let Value::Whole(n) = self.value(expr)? {
            return Ok(n);
        }
        let constant = self.constant(expr, what)?;
        let value = constant.value;
        let (found, help) = match constant.is_whole() {
            Some(true) if value.abs() <= 1e15 => return Ok(value as i64),
            _ if value.abs() > 1e15 || value.fract() != 0.0 => (format!("not {value:?}"), None),
            Some(_) => (format!("and this is only close to {value}"), Some("use `round`")),
            None => (format!("and it cannot be decided whether this is exactly {value}"), Some("use `round`")),
        };
        let error = expr.span.error(format!("{what} must be a whole number of at most 15 digits, {found}"));
        Err(if let Some(help) = help { error.with_help(help) } else { error })
    }

    /// A negative base has only whole powers, so it must be known whether a constant exponent is whole.
    fn power(&mut self, base: Value, exponent: Value, span: Span) -> Result<Value, Error> {
        let (a, b) = (self.id(base), self.id(exponent));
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
        Ok(self.arithmetic(|a, b| Node::Call(&POW, a, b), base, exponent))
    }

    fn value(&mut self, expr: &'a Expr) -> Result<Value, Error> {
        self.budget.enter(expr.span)?;
        let value = match &expr.form {
            Form::Number(_, number) => Ok(self.literal(**number)),
            Form::Name(name) if let Some(Binding::Value(value)) = self.local(name) => Ok(value),
            _ => with_stack(|| self.compound(expr)),
        };
        self.budget.leave();
        value
    }

    fn negated(&mut self, value: Value) -> Value {
        match value {
            Value::Whole(n) => Value::Whole(-n),
            Value::Node(id) => Value::Node(self.model.graph.neg(id)),
        }
    }

    fn arithmetic(&mut self, operation: fn(Id, Id) -> Node, a: Value, b: Value) -> Value {
        if let (Value::Whole(a), Value::Whole(b)) = (a, b)
            && a.abs().max(b.abs()) < SMALL
        {
            match operation(Id(0), Id(0)) {
                Node::Add(..) | Node::Sum(..) => return Value::Whole(a + b),
                Node::Sub(..) => return Value::Whole(a - b),
                Node::Mul(..) => return Value::Whole(a * b),
                _ => {}
            }
        }
        let node = operation(self.id(a), self.id(b));
        let id = self.model.graph.build(node);
        self.model.graph.constant(id).and_then(Constant::whole).map_or(Value::Node(id), Value::Whole)
    }

    fn compound(&mut self, expr: &'a Expr) -> Result<Value, Error> {
        Ok(match &expr.form {
            Form::Number(_, number) => self.literal(**number),
            Form::Name(name) => self.look_up(name, &[], expr.span)?,
            Form::Indexed(name, indices) => self.look_up(name, indices, expr.span)?,
            Form::Call(name, arguments) => self.call(name, arguments, expr.span)?,
            Form::Length(name) => self.length(name, expr.span)?,
            Form::Negated(inner) => self.value(inner).map(|value| self.negated(value))?,
            Form::Sum(terms) => terms[1..].iter().try_fold(self.value(&terms[0].1)?, |sum, (subtract, term)| {
                let term = self.value(term)?;
                Ok(match (terms.len() >= LONG_SUM, subtract) {
                    (true, true) => (self.negated(term), Node::Sum as fn(_, _) -> _),
                    (true, false) => (term, Node::Sum as _),
                    (false, true) => (term, Node::Sub as _),
                    (false, false) => (term, Node::Add as _),
                })
                .map(|(term, operation)| self.arithmetic(operation, sum, term))
            })?,
            Form::Product(factors) => {
                factors[1..].iter().try_fold(self.value(&factors[0].1)?, |product, (divide, factor)| {
                    self.value(factor)
                        .map(|factor| self.arithmetic(if *divide { Node::Div } else { Node::Mul }, product, factor))
                })?
            }
            Form::Tower(storeys) => self.tower(storeys)?,
            Form::BuiltIn(function, arguments) if *function == &POW && arguments.len() == 2 => {
                let (base, exponent) = (self.value(&arguments[0])?, self.value(&arguments[1])?);
                self.power(base, exponent, arguments[1].span)?
            }
            Form::BuiltIn(function, arguments) => {
                let ids = arguments.iter().map(|argument| self.node(argument)).collect::<Result<Vec<Id>, _>>()?;
                let call = if function.arity == 1 {
                    Some(self.model.graph.call(function, ids[0]))
                } else {
                    self.model.graph.tree(ids, |g, a, b| g.call2(function, a, b))
                };
                Value::Node(call.expect("the parser counted the arguments"))
            }
            Form::If(parts) => {
                let condition = self.condition(&parts.0)?;
                match [1.0, 0.0].map(|truth| self.model.graph.is(condition, truth)) {
                    [true, _] => self.value(&parts.1)?,
                    [_, true] => self.value(&parts.2)?,
                    _ => {
                        let (then, otherwise) = (self.node(&parts.1)?, self.node(&parts.2)?);
                        Value::Node(self.model.graph.select(condition, then, otherwise))
                    }
                }
            }
            Form::Reduce(reduction, body, ranges) => Value::Node(self.reduce(*reduction, body, ranges, expr.span)?),
            Form::Total(inner) => {
                let id = self.node(inner)?;
                if !self.model.graph.defined_everywhere(id) {
                    self.must_be_defined.push((id, expr.span));
                }
                Value::Node(id)
            }
            Form::List(_) => return Err(expr.span.error("a table is not a number")),
        })
    }

    fn tower(&mut self, storeys: &'a [(bool, Expr)]) -> Result<Value, Error> {
        let mut above = None;
        for (negate, storey) in storeys.iter().rev() {
            let base = self.value(storey)?;
            let power = match above {
                None => base,
                Some(Value::Whole(n)) => {
                    let base = self.id(base);
                    Value::Node(self.model.graph.powi(base, n))
                }
                Some(exponent) => self.power(base, exponent, storey.span.to(storeys[storeys.len() - 1].1.span))?,
            };
            above = Some(if *negate { self.negated(power) } else { power });
        }
        Ok(above.expect("a tower has storeys"))
    }

    fn reduce(&mut self, reduction: Reduction, body: &'a Expr, ranges: &'a [Range], span: Span) -> Result<Id, Error> {
        self.forecast(ranges, Some(body))?;
        let mut terms = Vec::new();
        self.each(ranges, &mut |this| this.node(body).map(|term| terms.push(term)))?;
        match reduction {
            Reduction::Sum => Ok(self.model.graph.sum(&terms)),
            Reduction::Product => {
                Ok(self.model.graph.tree(terms, Graph::mul).unwrap_or_else(|| self.model.graph.number(1.0)))
            }
            Reduction::Extreme(function) => (self.model.graph.tree(terms, |g, a, b| g.call2(function, a, b)))
                .ok_or_else(|| span.error(format!("`{}` of an empty range has no value", function.name))),
        }
    }

    /// Calls `body` with the indices set to each of their values in turn.
    pub fn each(
        &mut self,
        ranges: &'a [Range],
        body: &mut dyn FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some((range, inner)) = ranges.split_first() else { return body(self) };
        self.forecast(ranges, None)?;
        let (from, to) = self.ends(range)?;
        let repeat = self.budget.begin_loop((to - from + 1).max(0) as u64, range.from.span.to(range.to.span))?;
        self.open_loops += 1;
        for index in from..=to {
            self.locals.push((&range.index, Binding::Value(Value::Whole(index))));
            with_stack(|| self.each(inner, body))?;
            self.locals.pop();
            self.budget.check_pace(&repeat, (index - from + 1) as u64)?;
        }
        self.open_loops -= 1;
        Ok(())
    }

    fn ends(&mut self, range: &'a Range) -> Result<(i64, i64), Error> {
        Ok((self.whole(&range.from, "the start of a range")?, self.whole(&range.to, "the end of a range")?))
    }

    /// The values of the indices in scope, as in `i = 1, j = 2`.
    pub fn indices_now(&self) -> Vec<String> {
        let whole = |(name, binding): &(&Name, Binding)| {
            if let Binding::Value(Value::Whole(n)) = binding { Some(format!("{name} = {n}")) } else { None }
        };
        self.locals.iter().filter_map(whole).collect()
    }

    pub fn spend_terms(&mut self, count: u64, span: Span) -> Result<(), Error> {
        self.budget.begin_loop(count, span).map(drop)
    }

    /// Each pair of neighbours in `a < b <= c`.
    pub fn pairs(&mut self, chain: &'a Comparisons) -> Result<Vec<(Id, Comparison, Id)>, Error> {
        let mut left = self.node(&chain.first)?;
        let pairs = chain.rest.iter().map(|(comparison, right)| {
            self.node(right).map(|right| (std::mem::replace(&mut left, right), *comparison, right))
        });
        pairs.collect()
    }

    /// 1 where the condition holds and 0 where it does not. Later parts count only where earlier ones leave it open.
    fn condition(&mut self, condition: &'a Condition) -> Result<Id, Error> {
        let (no, yes) = (self.model.graph.number(0.0), self.model.graph.number(1.0));
        match condition {
            Condition::Compare(chain) => Ok(self.pairs(chain)?.into_iter().fold(yes, |so_far, (a, comparison, b)| {
                let g = &mut self.model.graph;
                let holds = match comparison {
                    Comparison::Less => g.call2(&LESS, a, b),
                    Comparison::LessEqual => g.call2(&LESS_EQUAL, a, b),
                    Comparison::Greater => g.call2(&LESS, b, a),
                    Comparison::GreaterEqual => g.call2(&LESS_EQUAL, b, a),
                    Comparison::Equal | Comparison::NotEqual => g.call2(&EQUAL, a, b),
                };
                let holds = if comparison == Comparison::NotEqual { g.select(holds, no, yes) } else { holds };
                g.select(so_far, holds, no)
            })),
            Condition::Not(inner) => {
                with_stack(|| self.condition(inner)).map(|inner| self.model.graph.select(inner, no, yes))
            }
            Condition::All(parts) | Condition::Any(parts) => {
                let all = matches!(condition, Condition::All(_));
                let (open, settled) = if all { (yes, no) } else { (no, yes) };
                parts.iter().try_fold(open, |so_far, part| {
                    let part = if so_far == settled { settled } else { with_stack(|| self.condition(part))? };
                    Ok(if all {
                        self.model.graph.select(so_far, part, no)
                    } else {
                        self.model.graph.select(so_far, yes, part)
                    })
                })
            }
        }
    }
}
