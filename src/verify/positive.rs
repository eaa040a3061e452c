//! Shows by the signs of its parts that a formula is positive, though it may come as near to zero as `exp(x)` does.

use crate::interval::Interval;
use crate::ir::func::{POW, SQRT, Trait};
use crate::ir::{Id, Node, Tape};
use crate::model::Variable;
use std::cmp::Ordering::{self, Greater, Less};

/// Evidence that a formula is positive wherever it has a value within the bounds.
pub struct Positive(());

/// The sign of a node wherever it has a value, if it is surely never zero.
type Sign = Option<Ordering>;

fn sign_of_variable(variable: &Variable) -> Sign {
    let range = variable.outer();
    if variable.lower.strict && range.lo >= 0.0 {
        Some(Greater)
    } else {
        (variable.upper.strict && range.hi <= 0.0).then_some(Less)
    }
}

fn sign_of_range(range: Interval) -> Sign {
    if range.lo > 0.0 { Some(Greater) } else { (range.hi < 0.0).then_some(Less) }
}

/// One term gives the sign, and the other must not oppose it.
fn sign_of_sum(first: (Sign, Interval), second: (Sign, Interval)) -> Sign {
    let agrees = |sign: Ordering, (other, range): (Sign, Interval)| {
        other == Some(sign) || if sign == Greater { range.lo >= 0.0 } else { range.hi <= 0.0 }
    };
    first.0.filter(|&sign| agrees(sign, second)).or(second.0.filter(|&sign| agrees(sign, first)))
}

impl Positive {
    pub fn of(formula: &Tape, variables: &[Variable]) -> Option<Self> {
        let ranges = formula.values_of_all(&variables.iter().map(Variable::outer).collect::<Vec<_>>());
        let signs = formula.scan(|id, node, signs: &[Sign]| {
            let sign = |id: Id| signs[id.index()];
            let term = |id: Id| (sign(id), ranges[id.index()]);
            let negated = |id: Id| (sign(id).map(Ordering::reverse), -ranges[id.index()]);
            let by_parts = match node {
                Node::Input(i) => sign_of_variable(&variables[i as usize]),
                Node::Neg(a) => negated(a).0,
                Node::Add(a, b) | Node::Sum(a, b) => sign_of_sum(term(a), term(b)),
                Node::Sub(a, b) => sign_of_sum(term(a), negated(b)),
                Node::Mul(a, b) | Node::Div(a, b) => {
                    sign(a).zip(sign(b)).map(|(a, b)| if a == b { Greater } else { Less })
                }
                Node::Powi(a, n) => sign(a).map(|sign| if n % 2 == 0 { Greater } else { sign }),
                Node::Call(f, ..) if f.has(Trait::Exponential) && f.has(Trait::NeverNegative) => Some(Greater),
                Node::Call(f, base, _) if f == &SQRT || f == &POW => sign(base).filter(|&sign| sign == Greater),
                _ => None,
            };
            by_parts.or(sign_of_range(ranges[id.index()]))
        });
        (signs[formula.outputs[0].index()] == Some(Greater)).then_some(Self(()))
    }
}
