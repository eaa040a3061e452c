//! Rewrites `max`, `min` and `abs` as smooth rows, where that is exact.
//!
//! If nothing gains from a greater `max(a, b)`, a new variable `t` with the rows `a <= t` and `b <= t` can stand for it.

use super::nonlinear_program::Row;
use super::{Bound, Model, Variable};
use crate::interval::Interval;
use crate::ir::func::{ABS, Func, MAX, MIN, POW, Trait};
use crate::ir::{Graph, Id, Node, Tape};

/// The first variables and rows are those of the original, so points and multipliers map back by truncation.
pub struct Smoothed {
    pub model: Model,
    /// The values of the new variables, as functions of a point of the original.
    pub lifts: Tape,
    /// Whether the new variables enter only linearly, which keeps a convex problem convex.
    pub is_linear: bool,
}

/// The directions in which a change in a node's value can help the objective or a row.
#[derive(Clone, Copy, Default)]
struct Preference {
    down: bool,
    up: bool,
    /// Whether that holds only while each part keeps to its range, as a factor must keep its sign.
    needs_range: bool,
}

const DOWN: Preference = Preference { down: true, up: false, needs_range: false };
const EITHER: Preference = Preference { down: true, up: true, needs_range: false };

impl Preference {
    fn opposite(self) -> Self {
        Self { down: self.up, up: self.down, ..self }
    }

    /// The preference for an operand, by which the node's slope has the sign of this range.
    fn by_slope(self, slope: Interval, is_constant: bool) -> Self {
        let passed = Self { needs_range: self.needs_range || !is_constant, ..self };
        if slope.lo >= 0.0 {
            return passed;
        }
        if slope.hi <= 0.0 { passed.opposite() } else { EITHER }
    }
}

/// Whether a new variable cannot take a function's argument into its domain from outside it.
fn keeps_domain(function: Func, preference: Preference) -> bool {
    let inward = if preference.up { f64::MAX } else { f64::MIN };
    !function.has(Trait::Partial) || !function.at(inward, inward).is_nan()
}

/// Each node's preference, passed down from those of the outputs. `ranges` enclose the nodes within the bounds.
fn preferences(tape: &Tape, ranges: &[Interval], of_outputs: impl Iterator<Item = Preference>) -> Vec<Preference> {
    let mut preferences = vec![Preference::default(); tape.nodes.len()];
    let add = |preferences: &mut [Preference], id: Id, preference: Preference| {
        preferences[id.index()].down |= preference.down;
        preferences[id.index()].up |= preference.up;
        preferences[id.index()].needs_range |= preference.needs_range;
    };
    tape.outputs.iter().zip(of_outputs).for_each(|(&id, preference)| add(&mut preferences, id, preference));
    for (id, node) in tape.iter().rev() {
        let same = preferences[id.index()];
        let range = |id: Id| ranges[id.index()];
        let times = |factor: Id| same.by_slope(range(factor), tape.constant(factor).is_some());
        let power = |base: Id, exponent: f64| {
            // A penalty such as `max(0, g)^2` has no kink to begin with.
            let is_penalty = exponent > 1.0 && same.down;
            if range(base).lo >= 0.0 && !is_penalty { same.by_slope(Interval::point(exponent), false) } else { EITHER }
        };
        let passed = match node {
            Node::Add(..) | Node::Sum(..) => [same; 3],
            Node::Call(f, ..) if f == &MAX || f == &MIN => [same; 3],
            Node::Call(f, ..) if f.has(Trait::Increasing) && !f.has(Trait::Piecewise) && keeps_domain(f, same) => {
                [same.by_slope(Interval::NON_NEGATIVE, false); 3]
            }
            Node::Call(f, a, b)
                if f == &POW
                    && let Some(exponent) = tape.constant(b) =>
            {
                [power(a, exponent.value); 3]
            }
            Node::Powi(a, n) => [power(a, n as f64); 3],
            Node::Neg(_) => [same.opposite(); 3],
            Node::Sub(..) => [same, same.opposite(), EITHER],
            Node::Mul(a, b) => [times(b), times(a), EITHER],
            Node::Div(a, b) if range(b).lo >= 0.0 => [times(b), same.by_slope(-range(a), false), EITHER],
            Node::Div(_, b) => [times(b), EITHER, EITHER],
            _ => [EITHER; 3],
        };
        node.operands()
            .into_iter()
            .zip(passed)
            .for_each(|(operand, preference)| add(&mut preferences, operand, preference));
    }
    preferences
}

/// The variable that stands for a kink.
fn lifted_variable(preference: Preference, range: Interval) -> Variable {
    let free = Variable::free(String::new());
    if !preference.needs_range || range.is_empty() {
        return free;
    }
    // Its rows hold it on one side, and a bound there would only repeat them.
    if preference.up {
        Variable { lower: Bound::closed(range.lo), ..free }
    } else {
        Variable { upper: Bound::closed(range.hi), ..free }
    }
}

/// The arguments of the kink `id`, with those of the nested calls that can share its variable.
/// Those calls are marked as merged. An absolute value has two arguments, of which one is added to `tape`.
fn kink_arguments(id: Id, tape: &mut Tape, can_merge: impl Fn(Id) -> bool, is_merged: &mut [bool]) -> Vec<Id> {
    let mut pending = vec![id];
    let mut arguments = Vec::new();
    while let Some(part) = pending.pop() {
        match tape[part] {
            Node::Call(f, a, b) if part == id || can_merge(part) => {
                is_merged[part.index()] = true;
                if f == &ABS { arguments.extend([a, tape.push(Node::Neg(a))]) } else { pending.extend([a, b]) }
            }
            _ => arguments.push(part),
        }
    }
    arguments
}

impl Model {
    /// Rewrites the kinks of a model that minimises. `None` if there is nothing to rewrite.
    pub fn smoothed(&self) -> Option<Smoothed> {
        if ![&self.formula, &self.row_values].iter().any(|tape| tape.calls(|f| f.has(Trait::Piecewise))) {
            return None;
        }
        let whole = self.joined();
        let of_rows = self.rows.iter().map(|row| Preference {
            down: row.allowed.hi.is_finite(),
            up: row.allowed.lo.is_finite(),
            ..DOWN
        });
        let mut bounds: Vec<Interval> = self.variables.iter().map(Variable::outer).collect();
        bounds.resize(whole.inputs.max(bounds.len()), Interval::ALL);
        let ranges = whole.values_of_all(&bounds);
        let preferences = preferences(&whole, &ranges, [DOWN].into_iter().chain(of_rows));
        let uses = whole.use_counts();
        // The function of a node that can be rewritten. An absolute value is a maximum.
        let kind = |id: Id| match (whole[id], preferences[id.index()]) {
            (Node::Call(f, ..), Preference { down: true, up: false, .. }) if f == &MAX || f == &ABS => Some(&MAX),
            (Node::Call(f, ..), Preference { down: false, up: true, .. }) if f == &MIN => Some(&MIN),
            _ => None,
        };
        let mut tape = whole.clone();
        let mut model = self.clone();
        let mut lifted = Vec::new();
        let mut is_merged = vec![false; whole.nodes.len()];
        let mut new_rows: Vec<(Id, Id)> = Vec::new();
        for (id, _) in whole.iter().rev() {
            let Some(function) = kind(id).filter(|_| !is_merged[id.index()]) else { continue };
            let can_merge = |part: Id| kind(part) == Some(function) && uses[part.index()] == 1;
            let arguments = kink_arguments(id, &mut tape, can_merge, &mut is_merged);
            new_rows.extend(arguments.into_iter().map(|a| if function == &MAX { (id, a) } else { (a, id) }));
            tape.nodes[id.index()] = Node::Input(model.variables.len() as u32);
            model.variables.push(lifted_variable(preferences[id.index()], ranges[id.index()]));
            lifted.push(id);
        }
        if lifted.is_empty() {
            return None;
        }
        for (greater, less) in new_rows {
            let difference = tape.push(Node::Sub(greater, less));
            tape.outputs.push(difference);
            model.rows.push(Row::new(String::new(), Interval::NON_NEGATIVE));
        }
        let is_linear = !lifted.iter().any(|id| preferences[id.index()].needs_range);
        let (graph, outputs) = Graph::of(&tape.extract(&tape.outputs));
        Some(Smoothed { model: model.with_outputs(&graph, &outputs), lifts: whole.extract(&lifted), is_linear })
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
            ("exp(max(x, y)) - sqrt(min(x, y))", Some((2, 4))),
            ("sqrt(max(x, y))", None),
            ("-max(x, y)", None),
            ("x; subject to max(x, y) >= 1", None),
            ("x; subject to max(x, y) == 1", None),
            ("x abs(y)", None),
            ("x abs(y); x >= 0", Some((1, 2))),
            ("-min(x, y)^2", None),
            ("-min(x, y)^2; x, y >= 0", Some((1, 2))),
            ("1/min(x, y); x, y >= 0", Some((1, 2))),
            ("abs(x - y); subject to abs(x - y) >= 1", None),
        ] {
            let given = model(text);
            let size = |m: &super::Model| (m.variables.len() - given.variables.len(), m.rows.len() - given.rows.len());
            assert_eq!(given.smoothed().map(|smoothed| size(&smoothed.model)), added, "{text}");
        }
    }
}
