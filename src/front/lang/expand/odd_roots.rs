//! Notes the powers such as `x^(1/3)`, whose base some people expect to be allowed below zero and others do not.

use super::binding::Global;
use super::loops::not_a_loop;
use super::{Expander, Value};
use crate::error::{Error, Span};
use crate::front::lang::ast::{Expr, Form, Operator};
use crate::ir::func::MIN;
use crate::ir::{Graph, Id};
use num_rational::Rational64;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How deep an exponent and its definitions are searched for a division.
const DEEPEST: usize = 5;
/// In bytes, of a base that a message repeats.
const LONGEST_BASE: usize = 40;

struct OddRoot {
    power: Id,
    base: Id,
    refusal: Arc<Error>,
}

/// The odd roots that expansion has met.
#[derive(Default)]
pub struct Met {
    roots: Vec<OddRoot>,
    /// By the place in the text, which many terms of a sum share.
    refusals: FxHashMap<usize, Arc<Error>>,
}

impl Met {
    pub fn count(&self) -> usize {
        self.roots.len()
    }

    /// Leaves the roots from `first` on without a check, so that a negative base is undefined.
    pub fn forget(&mut self, first: usize) {
        self.roots.truncate(first);
    }

    /// Removes the roots from `first` on. For each that the outputs read, it gives a node that is the base where they
    /// do and zero elsewhere.
    fn take(&mut self, first: usize, g: &mut Graph, outputs: &[Id]) -> Vec<(Id, Arc<Error>)> {
        let roots = self.roots.split_off(first);
        if roots.is_empty() {
            return Vec::new();
        }
        let conditions = g.where_read(outputs, &roots.iter().map(|root| root.power).collect::<Vec<_>>());
        let zero = g.number(0.0);
        let counted =
            |(root, condition): (OddRoot, Option<Id>)| Some((g.select(condition?, root.base, zero), root.refusal));
        roots.into_iter().zip(conditions).filter_map(counted).collect()
    }

    /// Turns the roots from `first` on, which are in the two parts of a loop's term, into roots of its totals. Such a
    /// root's base is the sum of the negative bases of all rows.
    pub fn sum(
        &mut self,
        first: usize,
        g: &mut Graph,
        terms: [Id; 2],
        totals: [Id; 2],
        sum_over_rows: impl Fn(&mut Graph, Id) -> Option<Id>,
    ) -> Option<()> {
        for (base, refusal) in self.take(first, g, &terms) {
            let zero = g.number(0.0);
            let negative_part = g.call2(&MIN, base, zero);
            let base = sum_over_rows(g, negative_part)?;
            let powers = totals.into_iter().filter(|&total| total != zero);
            self.roots.extend(powers.map(|power| OddRoot { power, base, refusal: refusal.clone() }));
        }
        Some(())
    }
}

fn refusal(base: &Expr, exponent: Rational64, span: Span) -> Error {
    let base = Some(base.to_string()).filter(|text| text.len() <= LONGEST_BASE).unwrap_or_else(|| "...".into());
    let real_root = match exponent.into_raw() {
        (1, 3) => format!("cbrt({base})"),
        (top, 3) => format!("cbrt({base})^{top}"),
        (top, _) if top % 2 == 0 => format!("abs({base})^({exponent})"),
        _ => format!("sign({base}) abs({base})^({exponent})"),
    };
    span.error("the base of this power may be negative, where it could have a real root or no value").with_help(
        format!("write `{real_root}` for the real root, or bound the variables so that `{base}` is not negative"),
    )
}

fn is_power_of_five(mut n: i64) -> bool {
    while n % 5 == 0 {
        n /= 5;
    }
    n == 1
}

impl<'a> Expander<'a> {
    /// For each odd root that these outputs read, a node that is negative where its base is, and what to say then.
    pub fn odd_roots(&mut self, outputs: &[Id]) -> Vec<(Id, Arc<Error>)> {
        self.odd_roots.take(0, &mut self.model.graph, outputs)
    }

    fn has_division(&self, expr: &Expr, depth: usize) -> bool {
        match &expr.form {
            _ if depth == 0 => false,
            Form::Product(factors) if factors.iter().any(|(operator, _)| operator.get() == Operator::Over) => true,
            Form::Name(name) | Form::Indexed(name, _) => match self.globals.get(&**name) {
                Some(Global::Defined(definition, _)) => self.has_division(&definition.body, depth - 1),
                _ => false,
            },
            other => other.operands().into_iter().any(|operand| self.has_division(operand, depth - 1)),
        }
    }

    /// An exponent's value, if that is a fraction with an odd denominator. Nobody reads the decimal 0.6 as a fifth root.
    fn odd_fraction(&self, exponent: Id, typed: &Expr) -> Option<Rational64> {
        let fraction = self.model.graph.constant(exponent)?.fraction()?;
        let is_odd = !fraction.is_integer() && fraction.denom() % 2 == 1;
        (is_odd && (!is_power_of_five(*fraction.denom()) || self.has_division(typed, DEEPEST))).then_some(fraction)
    }

    /// A power that stands in the text. Its base and its exponent each come as typed and as a value.
    pub(super) fn typed_power(
        &mut self,
        (typed_base, base): (&Expr, Value),
        (typed_exponent, exponent): (&Expr, Value),
        span: Span,
    ) -> Result<Value, Error> {
        if let Value::Whole(_) = exponent {
            return self.power(base, exponent, span);
        }
        self.elementwise(&[base, exponent], span, &|expander, pair| {
            let value = expander.power(pair[0], pair[1], span)?;
            let (Value::Node(power), Value::Node(exponent)) = (value, pair[1]) else { return Ok(value) };
            let base = expander.real(pair[0], span)?;
            if expander.model.graph.never_negative(base) {
                return Ok(value);
            }
            if expander.is_constant_by_row(exponent) && expander.has_division(typed_exponent, DEEPEST) {
                return Err(not_a_loop(span));
            }
            if let Some(fraction) = expander.odd_fraction(exponent, typed_exponent) {
                let Met { roots, refusals } = &mut expander.odd_roots;
                let refusal = refusals.entry(span.start).or_insert_with(|| refusal(typed_base, fraction, span).into());
                roots.push(OddRoot { power, base, refusal: refusal.clone() });
            }
            Ok(value)
        })
    }
}
