//! Counts what ranges will cost before they are written out, so that an oversized one is refused at once.
//!
//! The count is a lower bound: it does not look into definitions or the branches of an `if`, past a range's
//! condition, or into a sum that may stay a loop.

use super::binding::Binding;
use super::quota::Cost;
use super::{Expander, Value};
use crate::error::Error;
use crate::front::lang::ast::{Expr, Form, Range, Reduction};
use crate::front::lang::stack::with_stack;

impl<'a> Expander<'a> {
    /// Refuses `body`, repeated over `ranges`, if it cannot fit. Inside a loop, that was seen to before it began.
    pub fn forecast(&mut self, ranges: &'a [Range], body: Option<&'a Expr>) -> Result<(), Error> {
        if self.open_loops > 0 {
            return Ok(());
        }
        // Finding the ranges' ends is charged when they are written out, and not here too.
        let spent = self.quota.spent;
        self.open_loops += 1;
        self.count_ranges(ranges, body, &mut { spent })?;
        self.open_loops -= 1;
        self.quota.spent = spent;
        Ok(())
    }

    /// How many combinations of values the indices of `ranges` take.
    pub fn combinations(&mut self, ranges: &'a [Range]) -> Result<usize, Error> {
        self.forecast(ranges, None)?;
        let Some((last, outer)) = ranges.split_last() else { return Ok(1) };
        let spent = self.quota.spent;
        let mut count = 0;
        if last.conditions.is_empty() {
            self.each(outer, &mut |expander| {
                expander.ends(last).map(|(from, to)| count += (to - from + 1).max(0) as usize)
            })?;
        } else {
            self.each(ranges, &mut |_| {
                count += 1;
                Ok(())
            })?;
        }
        self.quota.spent = spent;
        Ok(count)
    }

    /// Adds to `cost`, and returns whether a range was met, in which case the cost may depend on the indices in scope.
    fn count(&mut self, expr: &'a Expr, cost: &mut Cost) -> Result<bool, Error> {
        cost.size += 1;
        with_stack(|| match &expr.form {
            Form::Reduce(Reduction::Sum, _, ranges) if self.rectangle(ranges)?.is_some() => {
                self.count_ranges(ranges, None, cost)
            }
            Form::Reduce(_, body, ranges) => self.count_ranges(ranges, Some(body), cost),
            other => other
                .operands()
                .into_iter()
                .try_fold(false, |has_range, operand| Ok(self.count(operand, cost)? || has_range)),
        })
    }

    fn count_ranges(&mut self, ranges: &'a [Range], body: Option<&'a Expr>, cost: &mut Cost) -> Result<bool, Error> {
        let Some((range, inner)) = ranges.split_first() else {
            return body.map_or(Ok(false), |body| self.count(body, cost));
        };
        if range.is_continuous {
            return Ok(true);
        }
        let (from, to) = self.ends(range)?;
        let span = range.from.span.to(range.to.span);
        cost.terms += (to - from + 1).max(0) as u64;
        cost.check(span)?;
        if !range.conditions.is_empty() {
            return Ok(true);
        }
        for index in from..=to {
            let size_before = cost.size;
            self.locals.push((&range.index, Binding::Value(Value::Whole(index))));
            let may_vary = self.count_ranges(inner, body, cost)?;
            self.locals.pop();
            if !may_vary {
                cost.size += (cost.size - size_before) * (to - index) as u64;
                break;
            }
        }
        cost.check(span)?;
        Ok(true)
    }
}
