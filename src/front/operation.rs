//! Operations by name, for the front ends that have no formula to parse.

use super::lang;
use crate::error::Error;
use crate::ir::func::{self, BESSEL_I, BESSEL_J, HIGHEST_ORDER};
use crate::ir::{Constant, Graph, Id};

/// A comparison gives 1 or 0, and `select` takes that as its first operand.
pub fn apply(g: &mut Graph, name: &str, operands: &[Id]) -> Result<Id, Error> {
    Ok(match (name, operands) {
        ("add", &[a, b]) => g.add(a, b),
        ("sub", &[a, b]) => g.sub(a, b),
        ("mul", &[a, b]) => g.mul(a, b),
        ("div", &[a, b]) => g.div(a, b),
        ("neg", &[a]) => g.neg(a),
        ("select", &[condition, a, b]) => g.select(condition, a, b),
        ("sum", _) => g.sum(operands),
        _ => match func::all().find(|function| function.name == name && function.arity == operands.len()) {
            Some(function) if function == &BESSEL_J || function == &BESSEL_I => {
                let order = g.constant(operands[0]).and_then(Constant::whole).filter(|n| n.abs() <= HIGHEST_ORDER);
                order.ok_or_else(|| {
                    Error::new(format!("a Bessel function's order must be a whole constant up to {HIGHEST_ORDER}"))
                })?;
                g.call2(function, operands[0], operands[1])
            }
            Some(function) => g.call2(function, operands[0], operands[operands.len() - 1]),
            None => lang::formula_of(g, name, operands)
                .ok_or_else(|| Error::new(format!("there is no operation `{name}` of {} operands", operands.len())))?,
        },
    })
}
