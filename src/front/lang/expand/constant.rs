//! The expressions that must be constant, such as bounds and indices.

use super::{Expander, Value};
use crate::error::Error;
use crate::front::lang::ast::Expr;
use crate::ir::{Constant, Id};
use crate::limits::LARGEST_WHOLE;
use crate::phrase::{OptionName, phrase};

/// A bound or an index must be known to this part of its size, or of 1: the accuracy of reported values.
const LOOSEST: f64 = 1e-9;
pub const UNDECIDED_HELP: &str = "write the number in a simpler form, or as a decimal";

/// What a constant is needed for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Bound,
    Choice,
    Index,
    RangeStart,
    RangeEnd,
    BesselOrder,
    NormOrder,
    TableEntry,
    InitialTime,
    Abscissa,
    DerivativeOrder,
}

impl std::fmt::Display for Purpose {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Bound => "a bound",
            Self::Choice => "a choice",
            Self::Index => "an index",
            Self::RangeStart => "the start of a range",
            Self::RangeEnd => "the end of a range",
            Self::BesselOrder | Self::DerivativeOrder => "the order",
            Self::NormOrder => "a norm's order",
            Self::TableEntry => "a table's entry",
            Self::Abscissa => "a place to interpolate between",
            Self::InitialTime => "the time of an initial value",
        })
    }
}

impl<'a> Expander<'a> {
    pub fn constant(&mut self, expr: &'a Expr, purpose: Purpose) -> Result<Constant, Error> {
        let id = self.node(expr)?;
        self.settled_constant(id, expr, purpose)
    }

    /// Each number of a constant array, or the one constant.
    pub fn constants(&mut self, expr: &'a Expr, purpose: Purpose) -> Result<Vec<Constant>, Error> {
        let value = self.value(expr)?;
        let mut constants = Vec::new();
        for element in self.items(value) {
            let id = self.real(element, expr.span)?;
            constants.push(self.settled_constant(id, expr, purpose)?);
        }
        Ok(constants)
    }

    pub(super) fn settled_constant(&mut self, id: Id, expr: &Expr, purpose: Purpose) -> Result<Constant, Error> {
        let Some(&constant) = self.model.graph.constant(id) else { return Err(self.not_constant(id, expr, purpose)) };
        let constant = *self.settled.entry(id).or_insert_with(|| constant.settled());
        if constant.range.is_empty() || constant.value.is_nan() {
            return Err(expr.span.error(format!("{purpose} is undefined")));
        }
        if !constant.is_defined() || constant.range.width() > LOOSEST * constant.value.abs().max(1.0) {
            let message =
                format!("the value of {purpose} cannot be decided: it is too close to a jump or to being undefined");
            return Err(expr.span.error(message).with_help(UNDECIDED_HELP));
        }
        Ok(constant)
    }

    fn not_constant(&self, id: Id, expr: &Expr, purpose: Purpose) -> Error {
        let read = self.model.graph.extract(&[id]).inputs_read();
        let variable = read.first().and_then(|&number| self.model.variables.get(number));
        let name = variable.map_or("it", |variable| &variable.name);
        let help = match purpose {
            Purpose::Bound => "to compare variables, start the statement with `subject to`".into(),
            Purpose::Index if self.context.fit => {
                phrase![format!("the table has no column `{name}`: "), self.context.table.listing()]
            }
            _ => phrase![
                format!("give `{name}` a value, as in `{name} = 10`, or with "),
                OptionName::Set.naming(name, 10)
            ],
        };
        expr.span.error(format!("{purpose} must be a constant, but it depends on `{name}`")).with_help(help)
    }

    pub fn whole(&mut self, expr: &'a Expr, purpose: Purpose) -> Result<i64, Error> {
        if let Value::Whole(n) = self.value(expr)? {
            return Ok(n);
        }
        let constant = self.constant(expr, purpose)?;
        let value = constant.value;
        let refusal =
            |found| expr.span.error(format!("{purpose} must be a whole number of at most 15 digits, {found}"));
        match constant.is_whole() {
            Some(true) if value.abs() <= LARGEST_WHOLE => Ok(value as i64),
            _ if value.abs() > LARGEST_WHOLE || value.fract() != 0.0 => Err(refusal(format!("not {value:?}"))),
            Some(_) => Err(refusal(format!("and this is only close to {value}")).with_help("use `round`")),
            None => {
                Err(refusal(format!("and it cannot be decided whether this is exactly {value}"))
                    .with_help("use `round`"))
            }
        }
    }

    /// The first and the last index of `from..to`, or twice the one index.
    pub fn index_range(&mut self, from: &'a Expr, to: Option<&'a Expr>) -> Result<(i64, i64), Error> {
        let first = self.whole(from, Purpose::Index)?;
        Ok((first, to.map_or(Ok(first), |to| self.whole(to, Purpose::Index))?))
    }
}
