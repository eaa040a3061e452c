//! Conditions, which are 1 where they hold and 0 where they do not, and the choice that they make.

use super::Expander;
use super::loops::not_a_loop;
use super::value::Value;
use crate::error::{Error, Span};
use crate::front::lang::ast::{Comparison, Comparisons, Condition, Expr, Range};
use crate::front::lang::stack::with_stack;
use crate::ir::func::{EQUAL, LESS, LESS_EQUAL};

const NO: Value = Value::Whole(0);
const YES: Value = Value::Whole(1);

impl<'a> Expander<'a> {
    /// Each pair of neighbours in `a < b <= c`.
    pub fn pairs(&mut self, chain: &'a Comparisons) -> Result<Vec<(Value, Comparison, Value)>, Error> {
        if let Some(pair) = self.compared_with_text(chain)? {
            return Ok(vec![pair]);
        }
        let mut left = self.value(&chain.first)?;
        let pairs = chain.rest.iter().map(|(comparison, right)| {
            self.value(right).map(|right| (std::mem::replace(&mut left, right), *comparison, right))
        });
        pairs.collect()
    }

    /// Whether a condition holds, if that is the same everywhere.
    fn settled_truth(&self, condition: Value) -> Option<bool> {
        match condition {
            Value::Whole(truth) => Some(truth == 1),
            Value::Node(id) => [false, true].into_iter().find(|&truth| self.model.graph.is(id, f64::from(truth))),
            _ => None,
        }
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value, span: Span) -> Result<Value, Error> {
        self.elementwise(&[condition, then, otherwise], span, &|expander, operands| {
            let condition = expander.real(operands[0], span)?;
            let a = expander.parts(operands[1], span)?;
            let b = expander.parts(operands[2], span)?;
            let re = expander.model.graph.select(condition, a.0, b.0);
            let is_complex = operands.iter().any(|operand| matches!(operand, Value::Complex(..)));
            Ok(if is_complex {
                Value::Complex(re, expander.model.graph.select(condition, a.1, b.1))
            } else {
                Value::Node(re)
            })
        })
    }

    pub(super) fn choice(
        &mut self,
        (condition, then, otherwise): &'a (Condition, Expr, Expr),
        span: Span,
    ) -> Result<Value, Error> {
        let condition = self.condition(condition, span)?;
        match self.settled_truth(condition) {
            Some(holds) => self.value(if holds { then } else { otherwise }),
            None => {
                let then = self.value(then)?;
                let otherwise = self.value(otherwise)?;
                self.select(condition, then, otherwise, span)
            }
        }
    }

    pub fn compared(&mut self, a: Value, comparison: Comparison, b: Value, span: Span) -> Result<Value, Error> {
        let holds = match comparison {
            Comparison::Less => self.function(&LESS, &[a, b], span),
            Comparison::LessEqual => self.function(&LESS_EQUAL, &[a, b], span),
            Comparison::Greater => self.function(&LESS, &[b, a], span),
            Comparison::GreaterEqual => self.function(&LESS_EQUAL, &[b, a], span),
            Comparison::Equal | Comparison::NotEqual => self.function(&EQUAL, &[a, b], span),
        }?;
        if comparison == Comparison::NotEqual { self.select(holds, NO, YES, span) } else { Ok(holds) }
    }

    /// Whether the indices in scope meet the conditions of a range.
    pub(super) fn admits(&mut self, range: &'a Range) -> Result<bool, Error> {
        for (condition, span) in &range.conditions {
            let truth = self.condition(condition, *span)?;
            match self.settled_truth(truth) {
                Some(true) => {}
                Some(false) => return Ok(false),
                None => {
                    let error = span.error("a condition after a range must be true or false by constants alone");
                    return Err(
                        error.with_help("use `if` in a term, `=>` in a constraint, or `;` before another statement")
                    );
                }
            }
        }
        Ok(true)
    }

    /// In a loop, a term that is zero in the rows that the conditions of its ranges leave out.
    pub(super) fn where_admitted(&mut self, ranges: &'a [Range], mut term: Value) -> Result<Value, Error> {
        for (condition, span) in ranges.iter().flat_map(|range| &range.conditions).rev() {
            let truth = self.condition(condition, *span)?;
            if self.settled_truth(truth).is_none() && !matches!(truth, Value::Node(id) if self.is_constant_by_row(id)) {
                return Err(not_a_loop(*span));
            }
            term = self.select(truth, term, NO, *span)?;
        }
        Ok(term)
    }

    /// Later parts count only where earlier ones leave it open.
    pub fn condition(&mut self, condition: &'a Condition, span: Span) -> Result<Value, Error> {
        match condition {
            Condition::Compare(chain) => self.pairs(chain)?.into_iter().try_fold(YES, |so_far, (a, comparison, b)| {
                let holds = self.compared(a, comparison, b, span)?;
                self.select(so_far, holds, NO, span)
            }),
            Condition::Not(inner) => {
                with_stack(|| self.condition(inner, span)).and_then(|inner| self.select(inner, NO, YES, span))
            }
            Condition::Implies(parts) => {
                let premise = with_stack(|| self.condition(&parts[0], span))?;
                if self.settled_truth(premise) == Some(false) {
                    return Ok(YES);
                }
                let conclusion = with_stack(|| self.condition(&parts[1], span))?;
                self.select(premise, conclusion, YES, span)
            }
            Condition::All(parts) | Condition::Any(parts) => {
                let all = matches!(condition, Condition::All(_));
                parts.iter().try_fold(if all { YES } else { NO }, |so_far, part| {
                    if self.settled_truth(so_far) == Some(!all) {
                        return Ok(so_far);
                    }
                    let part = with_stack(|| self.condition(part, span))?;
                    if all { self.select(so_far, part, NO, span) } else { self.select(so_far, YES, part, span) }
                })
            }
        }
    }
}
