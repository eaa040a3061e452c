//! Rewrites `max`, `min` and `abs` as smooth rows, where that is exact.
//!
//! If nothing gains from a greater `max(a, b)`, a new variable `t` with the rows `a <= t` and `b <= t` can stand for it.

use super::nonlinear_program::Row;
use super::{Model, Variable};
use crate::interval::Interval;
use crate::ir::func::{ABS, MAX, MIN, Trait};
use crate::ir::{Graph, Id, Node, Tape};

/// The first variables and rows are those of the original, so points and multipliers map back by truncation.
pub struct Smoothed {
    pub model: Model,
    /// From a point of the original to the values of the new variables.
    pub lifts: Tape,
}

/// Which way the problem would like a node's value to go.
#[derive(Clone, Copy, Default, PartialEq)]
struct Wish {
    down: bool,
    up: bool,
}

const DOWN: Wish = Wish { down: true, up: false };
const UP: Wish = Wish { down: false, up: true };
const EITHER: Wish = Wish { down: true, up: true };

fn wishes(tape: &Tape, of_outputs: impl Iterator<Item = Wish>) -> Vec<Wish> {
    let mut wishes = vec![Wish::default(); tape.nodes.len()];
    let grant = |wishes: &mut [Wish], id: Id, wish: Wish| {
        wishes[id.index()].down |= wish.down;
        wishes[id.index()].up |= wish.up;
    };
    tape.outputs.iter().zip(of_outputs).for_each(|(&id, wish)| grant(&mut wishes, id, wish));
    for (id, node) in tape.iter().rev() {
        let same = wishes[id.index()];
        let opposite = Wish { down: same.up, up: same.down };
        let times = |factor: Id| match tape.constant(factor) {
            Some(constant) if constant.value > 0.0 => same,
            Some(constant) if constant.value < 0.0 => opposite,
            _ => EITHER,
        };
        let passed = match node {
            Node::Add(..) | Node::Sum(..) => [same; 3],
            Node::Call(f, ..) if f == &MAX || f == &MIN => [same; 3],
            Node::Neg(_) => [opposite; 3],
            Node::Sub(..) => [same, opposite, EITHER],
            Node::Mul(a, b) => [times(b), times(a), EITHER],
            Node::Div(_, b) => [times(b), EITHER, EITHER],
            _ => [EITHER; 3],
        };
        node.operands().into_iter().zip(passed).for_each(|(operand, wish)| grant(&mut wishes, operand, wish));
    }
    wishes
}

impl Model {
    /// `None` if there is nothing to rewrite. The model minimises.
    pub fn smoothed(&self) -> Option<Smoothed> {
        if ![&self.formula, &self.row_values].iter().any(|tape| tape.calls(|f| f.has(Trait::Piecewise))) {
            return None;
        }
        let whole = self.joined();
        let of_rows =
            self.rows.iter().map(|row| Wish { down: row.allowed.hi.is_finite(), up: row.allowed.lo.is_finite() });
        let (wishes, uses) = (wishes(&whole, [DOWN].into_iter().chain(of_rows)), whole.use_counts());
        // The function of a node that can be rewritten. An absolute value is a maximum.
        let kind = |id: Id| match whole[id] {
            Node::Call(f, ..) if (f == &MAX || f == &ABS) && wishes[id.index()] == DOWN => Some(&MAX),
            Node::Call(f, ..) if f == &MIN && wishes[id.index()] == UP => Some(&MIN),
            _ => None,
        };
        let (mut tape, mut model, mut lifted) = (whole.clone(), self.clone(), Vec::new());
        let mut is_merged = vec![false; whole.nodes.len()];
        let mut new_rows: Vec<(Id, Id)> = Vec::new();
        for (id, _) in whole.iter().rev() {
            let Some(function) = kind(id).filter(|_| !is_merged[id.index()]) else { continue };
            // Nested calls of one function share a variable.
            let (mut pending, mut arguments) = (vec![id], Vec::new());
            while let Some(part) = pending.pop() {
                match whole[part] {
                    Node::Call(f, a, b) if part == id || (kind(part) == Some(function) && uses[part.index()] == 1) => {
                        is_merged[part.index()] = true;
                        if f == &ABS { arguments.extend([a, tape.push(Node::Neg(a))]) } else { pending.extend([a, b]) }
                    }
                    _ => arguments.push(part),
                }
            }
            new_rows.extend(arguments.into_iter().map(|a| if function == &MAX { (id, a) } else { (a, id) }));
            tape.nodes[id.index()] = Node::Input(model.variables.len() as u32);
            model.variables.push(Variable::free(String::new()));
            lifted.push(id);
        }
        if lifted.is_empty() {
            return None;
        }
        for (greater, less) in new_rows {
            let difference = tape.push(Node::Sub(greater, less));
            tape.outputs.push(difference);
            model.rows.push(Row { label: String::new(), allowed: Interval::NON_NEGATIVE });
        }
        let (graph, outputs) = Graph::of(&tape.extract(&tape.outputs));
        Some(Smoothed { model: model.with_outputs(&graph, &outputs), lifts: whole.extract(&lifted) })
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::model;

    #[test]
    fn only_what_is_exact_is_rewritten() {
        for (text, added) in [
            ("max(x, max(y, -x - y))", Some((1, 3))),
            ("2 abs(x) - min(x, y)", Some((2, 4))),
            ("x; subject to min(x, y) >= 1", Some((1, 2))),
            ("-max(x, y)", None),
            ("x; subject to max(x, y) >= 1", None),
            ("x; subject to max(x, y) == 1", None),
            ("x abs(y)", None),
            ("abs(x - y); subject to abs(x - y) >= 1", None),
        ] {
            let own = model(text);
            let size = |m: &super::Model| (m.variables.len() - own.variables.len(), m.rows.len() - own.rows.len());
            assert_eq!(own.smoothed().map(|smoothed| size(&smoothed.model)), added, "{text}");
        }
    }
}
