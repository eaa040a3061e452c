//! Encloses quotients such as `sin(u)/u`, whose parts vanish together, so that dividing their enclosures says nothing.
//!
//! If `a` and `b` and their first `n - 1` derivatives are zero at `c`, Taylor's theorem makes `a(u)/b(u)` the quotient of
//! their `n`th derivatives, each somewhere between `c` and `u`.

use super::{Graph, Id, Node, Tape, ad};
use crate::interval::{Decoration, Interval};
use std::collections::{BTreeMap, BTreeSet};

/// The nodes below a quotient that are searched for the one argument of both its parts.
const MOST_NODES: usize = 24;
const HIGHEST_ORDER: usize = 4;

struct Quotient {
    argument: Id,
    centre: f64,
    /// The function from the argument to the two parts, and then to their derivatives.
    parts: Tape,
}

/// The quotients of one tape.
pub struct Removable(BTreeMap<Id, Quotient>);

/// Two nodes as functions of a third, through which alone they read the inputs. `between` holds the nodes on the way.
fn in_terms_of(tape: &Tape, parts: [Id; 2], argument: Id, between: &BTreeSet<Id>) -> (Graph, [Id; 2]) {
    let mut graph = Graph::default();
    let mut copies = BTreeMap::from([(argument, graph.input(0))]);
    for &id in between {
        let copy = match tape.constant(id) {
            Some(&constant) => graph.literal(constant),
            None => graph.intern(tape[id].map(|operand| copies[&operand])),
        };
        copies.insert(id, copy);
    }
    (graph, parts.map(|part| copies[&part]))
}

/// The parts, and their first derivatives that are not both zero at `centre`, if the parts themselves are.
fn with_leading_derivatives(graph: &Graph, parts: [Id; 2], centre: f64) -> Option<Tape> {
    let vanish = |tapes: &[Tape; 2]| tapes.iter().all(|tape| tape.value(&[Interval::point(centre)]).is_zero());
    let given = parts.map(|part| Tape { inputs: 1, ..graph.extract(&[part]) });
    let mut leading = given.clone();
    let mut order = 0;
    while order < HIGHEST_ORDER && vanish(&leading) {
        leading = leading.map(|tape| ad::gradient(&tape, 1)).map(|both| both.extract(&both.outputs[1..]));
        order += 1;
    }
    if order == 0 {
        return None;
    }
    let mut whole = Graph::default();
    let outputs: Vec<Id> = given.iter().chain(&leading).flat_map(|tape| whole.import(tape, Graph::input)).collect();
    Some(whole.extract(&outputs))
}

fn quotient(tape: &Tape, parts: [Id; 2]) -> Option<Quotient> {
    let mut frontier = BTreeSet::from(parts);
    let mut between = BTreeSet::new();
    let mut centres = vec![0.0, 1.0];
    while between.len() < MOST_NODES {
        let id = frontier.pop_last()?;
        if frontier.is_empty() {
            let (graph, copies) = in_terms_of(tape, parts, id, &between);
            for &centre in &centres {
                if let Some(parts) = with_leading_derivatives(&graph, copies, centre) {
                    return Some(Quotient { argument: id, centre, parts });
                }
            }
        }
        if tape[id].is_leaf() || tape[id].is_of_loop() {
            return None;
        }
        between.insert(id);
        for operand in tape[id].operands() {
            match tape.constant(operand) {
                Some(constant) if between.insert(operand) => centres.extend([constant.value, -constant.value]),
                Some(_) => {}
                None => drop(frontier.insert(operand)),
            }
        }
        centres.retain(|centre| centre.is_finite());
    }
    None
}

impl Removable {
    pub fn of(tape: &Tape) -> Self {
        let found = tape.iter().filter_map(|(id, node)| match node {
            Node::Div(a, b) if tape.constant(a).is_none() && tape.constant(b).is_none() => {
                Some((id, quotient(tape, [a, b])?))
            }
            _ => None,
        });
        Self(found.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Encloses the first output of the tape that it was made of.
    pub fn enclose(&self, tape: &Tape, sides: &[Interval]) -> Interval {
        let values = tape.scan(|id, node, values: &[Interval]| {
            let value = tape.result(node, sides, values);
            let Some(Quotient { argument, centre, parts }) = self.0.get(&id) else { return value };
            let argument = values[argument.index()];
            let parts = parts.values(&[Interval::new(argument.lo.min(*centre), argument.hi.max(*centre))]);
            let is_smooth = parts.iter().all(|part| part.decoration == Decoration::Smooth);
            if is_smooth && !parts[3].contains(0.0) { value.meet(parts[2] / parts[3]) } else { value }
        });
        values[tape.outputs[0].index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tape;

    #[test]
    fn a_quotient_is_near_its_limit() {
        for (text, centre, limit) in [
            ("sin(2x)/x", 0.0, 2.0),
            ("x/(exp(x) - 1)", 0.0, 1.0),
            ("(1 - cos(x))/x^2", 0.0, 0.5),
            ("(sin(x) - x cos(x))/x^3", 0.0, 1.0 / 3.0),
            ("ln(x)/(x - 1)", 1.0, 1.0),
            ("sin(pi*(x - 2))/(pi*(x - 2))", 2.0, 1.0),
        ] {
            let tape = tape(text);
            let side = Interval::new(centre - 1e-3, centre + 1e-3);
            let value = Removable::of(&tape).enclose(&tape, &[side]);
            assert!(value.contains(limit) && value.width() < 3e-3, "{text}: {value:?}");
        }
    }

    #[test]
    fn a_pole_or_a_jump_is_not_removed() {
        for text in ["sin(x)/x^2", "abs(x)/x", "(x + 1e-300)/x"] {
            let tape = tape(text);
            assert!(Removable::of(&tape).enclose(&tape, &[Interval::new(-0.1, 0.1)]).lo <= -1.0, "{text}");
        }
    }
}
