//! Writes a syntax tree out as a graph: definitions and functions are substituted, and all but the longest
//! sums unrolled.

mod arithmetic;
mod binding;
mod calculus;
mod complex;
mod condition;
mod constant;
mod extents;
mod flow;
mod forecast;
mod inputs;
mod interpolation;
mod labels;
mod lookup;
mod loops;
mod matrix;
mod odd_roots;
mod permutation;
mod quota;
mod recurrence;
mod rehearsal;
mod slice;
#[cfg(test)]
mod tests;
mod value;

pub use constant::{Purpose, UNDECIDED_HELP};
pub use flow::states;
pub use inputs::Placeholder;
pub use slice::Indexing;
pub use value::Value;

use super::ast::{Bounds, Expr, Form, Range, Reduction, Statement};
use super::context::Context;
use super::stack::with_stack;
use super::token::Name;
use super::variables::{Indices, Variables};
use crate::calculus::Calculus;
use crate::error::{Error, Span};
use crate::ir::func::{MAX, POW};
use crate::ir::{Constant, Id, Node};
use crate::model::Builder;
use binding::{Binding, Declared, Global};
use quota::Quota;
use rehearsal::Rehearsal;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use value::Array;

/// A sum that is typed out with this many terms is compiled like `sum(...)`.
const LONG_SUM: usize = 8;
pub struct Expander<'a> {
    pub model: Builder,
    pub variables: Variables,
    pub context: &'a Context,
    /// The names from `context.set` that the problem turned out to have.
    pub set_used: FxHashSet<&'a str>,
    /// Names that the problem declares or bounds, which hides the constants `pi` and `e`.
    pub declared: FxHashSet<&'a str>,
    pub inputs: inputs::Inputs,
    pub columns_indexed: std::collections::BTreeSet<usize>,
    /// Parts that need a value throughout the bounds, which are known only later.
    pub must_be_defined: Vec<(Id, Span)>,
    pub indexings: Vec<Indexing>,
    odd_roots: odd_roots::Met,
    pub calculus: Calculus,
    /// The inputs that are bound by what is being written out, such as the `t` of an integral.
    bound_inputs: usize,
    flow: flow::Equations,
    pub recurrences: recurrence::Recurrences<'a>,
    tables: permutation::Tables<'a>,
    /// The lengths of the tables that are typed out, once they have been counted.
    lengths: FxHashMap<&'a str, Vec<usize>>,
    globals: FxHashMap<&'a str, Global<'a>>,
    /// The variables whose indices have declared ranges.
    ranged: FxHashMap<&'a str, Declared<'a>>,
    arrays: Vec<Rc<Array>>,
    locals: Vec<(&'a Name, Binding<'a>)>,
    /// Where the innermost function's locals begin.
    frame: usize,
    quota: Quota<'a>,
    open_loops: usize,
    /// The sums that are being expanded as loops, innermost last.
    open: Vec<loops::Open<'a>>,
    /// The values of some calls whose arguments were whole numbers.
    recent_calls: FxHashMap<(&'a Name, Indices), Value>,
    /// The constants that have served as bounds or indices, which many variables may share.
    settled: FxHashMap<Id, Constant>,
    rehearsal: Rehearsal,
    /// Whether `inf` may be used.
    pub in_bound: bool,
}

impl<'a> Expander<'a> {
    fn new(statements: &'a [Statement], context: &'a Context) -> Result<Self, Error> {
        let bounds: Vec<&Bounds> =
            statements.iter().filter_map(|s| if let Statement::Bounds(b) = s { Some(b) } else { None }).collect();
        Ok(Self {
            model: Builder::default(),
            variables: Variables::default(),
            context,
            set_used: FxHashSet::default(),
            declared: bounds.iter().flat_map(|bounds| &bounds.targets).map(|target| &*target.name).collect(),
            inputs: Default::default(),
            columns_indexed: Default::default(),
            must_be_defined: Vec::new(),
            indexings: Vec::new(),
            odd_roots: Default::default(),
            calculus: Calculus::default(),
            bound_inputs: 0,
            flow: Default::default(),
            recurrences: Default::default(),
            tables: Default::default(),
            lengths: FxHashMap::default(),
            globals: lookup::globals(statements, context)?,
            ranged: binding::ranged(&bounds),
            arrays: Vec::new(),
            locals: Vec::new(),
            frame: 0,
            quota: Quota::new(context),
            open_loops: 0,
            open: Vec::new(),
            recent_calls: FxHashMap::default(),
            settled: FxHashMap::default(),
            rehearsal: Rehearsal::Off,
            in_bound: false,
        })
    }

    fn literal(&mut self, constant: Constant) -> Value {
        constant.whole().map_or_else(|| Value::Node(self.model.graph.literal(constant)), Value::Whole)
    }

    pub fn node(&mut self, expr: &'a Expr) -> Result<Id, Error> {
        self.value(expr).and_then(|value| self.real(value, expr.span))
    }

    pub fn value(&mut self, expr: &'a Expr) -> Result<Value, Error> {
        self.quota.enter(expr.span)?;
        let value = match &expr.form {
            Form::Number(_, number) => Ok(self.literal(**number)),
            Form::Name(name) if let Some(Binding::Value(value)) = self.local(name) => Ok(value),
            _ => with_stack(|| self.compound(expr)),
        };
        self.quota.leave();
        value
    }

    fn values(&mut self, exprs: &'a [Expr]) -> Result<smallvec::SmallVec<[Value; 2]>, Error> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn compound(&mut self, expr: &'a Expr) -> Result<Value, Error> {
        let span = expr.span;
        match &expr.form {
            Form::Number(_, number) => Ok(self.literal(**number)),
            Form::Name(name) => self.look_up(name, &[], span),
            Form::Text(_) => Err(labels::stray_text(span)),
            Form::Indexed(name, indices) => match self.grouped(name, indices, span)? {
                Some(value) => Ok(value),
                None => self.look_up(name, indices, span),
            },
            Form::Call(name, arguments) => self.call(name, arguments, span),
            Form::Length(name) => self.length(name, span),
            Form::Negated(inner) => self.value(inner).and_then(|value| self.negated(value, span)),
            Form::Transposed(inner) => self.value(inner).and_then(|value| self.transposed(value, span)),
            Form::Sum(terms) => self.sum(terms),
            Form::Product(factors) => self.product_of_all(factors),
            Form::Tower(storeys) => self.tower(storeys),
            Form::BuiltIn(function, arguments) if *function == &POW => {
                let values = self.values(arguments)?;
                self.typed_power((&arguments[0], values[0]), (&arguments[1], values[1]), span)
            }
            Form::BuiltIn(function, arguments) => {
                self.values(arguments).and_then(|x| self.function(function, &x, span))
            }
            Form::Word(word, arguments) => self.word(word, arguments, span),
            Form::If(parts) => self.choice(parts, span),
            Form::Primed(name, order, argument) => self.primed(name, *order, argument, span),
            Form::Integral(integrand, ranges) => self.integral(integrand, ranges, span),
            Form::Reduce(Reduction::Extreme(function), body, ranges)
                if ranges.iter().any(|range| range.is_continuous) =>
            {
                self.extreme(*function == &MAX, ranges, &mut |expander| expander.value(body), span)
            }
            Form::Reduce(reduction, body, ranges) => self.reduce(*reduction, body, ranges, span),
            Form::Fold(reduction, array) => self.fold(*reduction, array, span),
            Form::Total(inner) => {
                let value = self.value(inner)?;
                for element in self.items(value) {
                    let id = self.real(element, span)?;
                    if !self.model.graph.defined_everywhere(id) {
                        self.must_be_defined.push((id, span));
                    }
                }
                Ok(value)
            }
            Form::List(entries) => self.values(entries).and_then(|entries| self.stacked(&entries, span)),
            Form::Slice(_) => unreachable!("the parser makes a slice only as an index"),
        }
    }

    fn sum(&mut self, terms: &'a [(bool, Expr)]) -> Result<Value, Error> {
        terms[1..].iter().try_fold(self.value(&terms[0].1)?, |sum, (subtract, term)| {
            let value = self.value(term)?;
            let span = terms[0].1.span.to(term.span);
            match (terms.len() >= LONG_SUM, subtract) {
                (true, true) => {
                    self.negated(value, span).and_then(|value| self.arithmetic(Node::Sum, sum, value, span))
                }
                (true, false) => self.arithmetic(Node::Sum, sum, value, span),
                (false, true) => self.arithmetic(Node::Sub, sum, value, span),
                (false, false) => self.arithmetic(Node::Add, sum, value, span),
            }
        })
    }

    fn tower(&mut self, storeys: &'a [(bool, Expr)]) -> Result<Value, Error> {
        // `A^T` is the transpose, unless `A` is a number or `T` has a meaning.
        if let [(_, base), (false, exponent @ Expr { form: Form::Name(name), span })] = storeys
            && &**name == "T"
            && self.is_free(name)
        {
            let base = self.value(base)?;
            return match base {
                Value::Array(_) => self.transposed(base, *span),
                _ if self.is_over_vectors() => Err(loops::not_a_loop(*span)),
                _ => self.value(exponent).and_then(|exponent| self.power(base, exponent, *span)),
            };
        }
        let mut above = None;
        for (negate, storey) in storeys.iter().rev() {
            let base = self.value(storey)?;
            let span = storey.span.to(storeys[storeys.len() - 1].1.span);
            let power = above.map_or(Ok(base), |exponent| self.typed_power((storey, base), exponent, span))?;
            above = Some((storey, if *negate { self.negated(power, span)? } else { power }));
        }
        Ok(above.expect("a tower has storeys").1)
    }

    fn reduce(
        &mut self,
        reduction: Reduction,
        body: &'a Expr,
        ranges: &'a [Range],
        span: Span,
    ) -> Result<Value, Error> {
        if matches!(reduction, Reduction::Sum)
            && let Some(total) = self.loop_over(body, ranges, span)?
        {
            return Ok(total);
        }
        self.forecast(ranges, Some(body))?;
        let mut terms = Vec::new();
        self.each(ranges, &mut |expander| expander.value(body).map(|term| terms.push(term)))?;
        self.reduced(reduction, &terms, span)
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
        let repeat = self.quota.begin_loop((to - from + 1).max(0) as u64, range.from.span.to(range.to.span))?;
        self.open_loops += 1;
        for index in from..=to {
            self.locals.push((&range.index, Binding::Value(Value::Whole(index))));
            if self.admits(range)? {
                with_stack(|| self.each(inner, body))?;
            }
            self.locals.pop();
            self.quota.check_pace(&repeat, (index - from + 1) as u64)?;
        }
        self.open_loops -= 1;
        Ok(())
    }

    fn ends(&mut self, range: &'a Range) -> Result<(i64, i64), Error> {
        if range.is_continuous {
            let error = range.from.span.to(range.to.span).error("only an inequality can hold all over an interval");
            return Err(error.with_help("put the interval after any ranges of whole numbers, and use `<=` or `>=`"));
        }
        Ok((self.whole(&range.from, Purpose::RangeStart)?, self.whole(&range.to, Purpose::RangeEnd)?))
    }

    /// The indices in scope, with their values.
    pub fn indices_now(&self) -> Vec<(&'a Name, i64)> {
        let whole = |&(name, binding): &(&'a Name, Binding)| {
            if let Binding::Value(Value::Whole(n)) = binding { Some((name, n)) } else { None }
        };
        self.locals.iter().filter_map(whole).collect()
    }

    pub fn spend_terms(&mut self, count: u64, span: Span) -> Result<(), Error> {
        self.quota.begin_loop(count, span).map(drop)
    }
}
