//! Finds the variables that are angles: a whole turn of one changes no formula.

use crate::ir::func::Trait;
use crate::ir::{Id, Node, Tape};
use std::f64::consts::TAU;

/// Frequencies have a common period if the lower is at most this many times their greatest common divisor.
const MOST_TURNS: u8 = 24;
/// A ratio of frequencies that is this near a whole number is one.
const WHOLE: f64 = 1e-12;

/// How the formulas depend on a node's value.
#[derive(Clone, Copy)]
enum Dependence {
    None,
    /// Only through sines and the like of whole multiples of this frequency times it.
    Periodic(f64),
    Any,
}

impl Dependence {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            (Self::Periodic(a), Self::Periodic(b)) => {
                let low = a.min(b);
                let high = a.max(b);
                let mut divisors = (1..=MOST_TURNS).map(|turns| low / f64::from(turns));
                let divides =
                    |divisor: &f64| (high / divisor - (high / divisor).round()).abs() <= WHOLE * high / divisor;
                divisors.find(divides).map_or(Self::Any, Self::Periodic)
            }
            _ => Self::Any,
        }
    }

    /// On a node that this one is a constant multiple of.
    fn times(self, factor: Option<f64>) -> Self {
        match (self, factor) {
            (Self::Periodic(frequency), Some(factor)) if factor.is_normal() => Self::Periodic(frequency * factor.abs()),
            _ => Self::Any,
        }
    }
}

/// The period of each variable that has one in all these formulas.
pub fn of(tapes: &[&Tape], variables: usize) -> Vec<Option<f64>> {
    let mut on_variables = vec![Dependence::None; variables];
    if !tapes.iter().any(|tape| tape.calls(|f| f.has(Trait::Periodic))) {
        return vec![None; variables];
    }
    for tape in tapes {
        let mut on_nodes = vec![Dependence::None; tape.nodes.len()];
        tape.outputs.iter().for_each(|output| on_nodes[output.index()] = Dependence::Any);
        let number = |id: Id| tape.constant(id).map(|constant| constant.value);
        for (id, node) in tape.iter().rev() {
            let on_node = on_nodes[id.index()];
            let passed = match node {
                _ if matches!(on_node, Dependence::None) => continue,
                Node::Input(i) => {
                    on_variables.get_mut(i as usize).into_iter().for_each(|known| *known = known.and(on_node));
                    continue;
                }
                Node::Call(f, ..) if f.has(Trait::Periodic) => Dependence::Periodic(1.0),
                Node::Neg(_) | Node::Add(..) | Node::Sum(..) | Node::Sub(..) => on_node,
                Node::Mul(a, b) => on_node.times(number(a).or(number(b))),
                Node::Div(_, b) => on_node.times(number(b).map(f64::recip)),
                _ => Dependence::Any,
            };
            node.operands()
                .iter()
                .for_each(|operand| on_nodes[operand.index()] = on_nodes[operand.index()].and(passed));
        }
    }
    let period =
        |dependence| if let Dependence::Periodic(frequency) = dependence { Some(TAU / frequency) } else { None };
    on_variables.into_iter().map(period).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::model;

    #[test]
    fn a_period_is_common_to_every_use() {
        for (text, turns) in [
            ("sin(x) + cos(1.5x)^2", [Some(2.0), None]),
            ("cos(x/4 - y) + y^2", [Some(4.0), None]),
            ("sin(x) + sin(sqrt(2) x) + tan(2y + 1)", [None, Some(0.5)]),
            ("sin(x y)", [None, None]),
            ("sin(x) + sin(y); subject to x + cos(y) <= 1", [None, Some(1.0)]),
        ] {
            let model = model(text);
            let periods = of(&[&model.formula, &model.row_values], 2);
            let found: Vec<_> = periods.iter().map(|period| period.map(|p| (p / TAU * 1e9).round() / 1e9)).collect();
            assert_eq!(found, turns, "{text}");
        }
    }
}
