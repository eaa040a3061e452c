//! Turns a condition into one number that is at most zero just where it holds.
//!
//! `a <= b` becomes `a - b`, `a == b` becomes `abs(a - b)`, `and` becomes `max` and `or` becomes `min`. So the row means the
//! same to whatever does not know logic, and [`Disjunctive`](super::Disjunctive) can read the tree back from it.

use super::variable::Variable;
use crate::interval::Interval;
use crate::ir::func::{ABS, CEIL, EQUAL, FLOOR, LESS, LESS_EQUAL, MAX, MIN};
use crate::ir::{Graph, Id, Node, Spacing, Tape};
use rustc_hash::FxHashMap;

/// The stack that must be left before a step into a condition, and what is added if it is not.
const LEAST_STACK: usize = 64 << 10;
const MORE_STACK: usize = 2 << 20;

/// A comparison of real numbers that leaves out its edge, so that the best point may not exist.
#[derive(Clone, Copy, Debug)]
pub enum OpenEdge {
    Strict,
    /// `<=` is to fail.
    Negated,
    Unequal,
}

struct Lowering {
    g: Graph,
    spacings: Vec<Spacing>,
    /// Whether each node is 1 or 0 wherever it has a value.
    is_truth: Vec<bool>,
    done: FxHashMap<(Id, bool), Id>,
}

impl Lowering {
    fn constant(&mut self, holds: bool) -> Id {
        self.g.number(if holds { -1.0 } else { 1.0 })
    }

    fn both(&mut self, a: Id, b: Id) -> Id {
        self.g.call2(&MAX, a, b)
    }

    /// An alternative that is undefined merely fails. A chain product is zero if either factor is, whatever the other.
    fn either(&mut self, a: Id, b: Id) -> Id {
        if self.g.defined_everywhere(a) && self.g.defined_everywhere(b) {
            return self.g.call2(&MIN, a, b);
        }
        let zero = self.g.number(0.0);
        let [a, b] = [a, b].map(|side| self.g.call2(&MAX, side, zero));
        self.g.intern(Node::Chain(a, b))
    }

    /// Whole numbers are less than one another by at least 1.
    fn less(&mut self, a: Id, b: Id, edge: OpenEdge) -> Result<Id, OpenEdge> {
        let is_whole = |id: Id| self.spacings[id.index()] == Spacing::Whole;
        let (a, b) = match (is_whole(a), is_whole(b)) {
            (true, true) => (a, b),
            (true, false) if self.g.constant(b).is_some() => (a, self.g.call(&CEIL, b)),
            (false, true) if self.g.constant(a).is_some() => (self.g.call(&FLOOR, a), b),
            _ => return Err(edge),
        };
        let next = self.g.shift(a, 1.0);
        Ok(self.g.sub(next, b))
    }

    /// For `if(condition, then, otherwise)`, whose branches are truths.
    fn choice(&mut self, condition: Id, branches: [Id; 2], holds: bool) -> Result<Id, OpenEdge> {
        for (k, taken) in [true, false].into_iter().enumerate() {
            if self.g.is(branches[k], f64::from(holds)) || self.g.is(branches[k], f64::from(!holds)) {
                let suffices = self.g.is(branches[k], f64::from(holds));
                let first = self.violation(condition, taken == suffices)?;
                if self.g.is(branches[1 - k], f64::from(holds != suffices)) {
                    return Ok(first);
                }
                let second = self.violation(branches[1 - k], holds)?;
                return Ok(if suffices { self.either(first, second) } else { self.both(first, second) });
            }
        }
        self.by_cases(condition, [(branches[0], holds), (branches[1], holds)])
    }

    /// The first demand where the condition holds, and the second where it fails.
    fn by_cases(&mut self, condition: Id, demands: [(Id, bool); 2]) -> Result<Id, OpenEdge> {
        let mut case = |taken: bool, (truth, holds): (Id, bool)| {
            let (first, second) = (self.violation(condition, taken)?, self.violation(truth, holds)?);
            Ok(self.both(first, second))
        };
        let (first, second) = (case(true, demands[0])?, case(false, demands[1])?);
        Ok(self.either(first, second))
    }

    fn lowered(&mut self, truth: Id, holds: bool) -> Result<Id, OpenEdge> {
        let is_truth = |id: Id| self.is_truth[id.index()];
        match self.g[truth] {
            Node::Const(_) if self.g.is(truth, 0.0) || self.g.is(truth, 1.0) => {
                Ok(self.constant(self.g.is(truth, f64::from(holds))))
            }
            Node::Call(f, a, b) if f == &LESS_EQUAL && holds => Ok(self.g.sub(a, b)),
            Node::Call(f, a, b) if f == &LESS_EQUAL => self.less(b, a, OpenEdge::Negated),
            Node::Call(f, a, b) if f == &LESS && holds => self.less(a, b, OpenEdge::Strict),
            Node::Call(f, a, b) if f == &LESS => Ok(self.g.sub(b, a)),
            Node::Call(f, a, b) if f == &EQUAL && is_truth(a) && self.g.is(b, 0.0) => self.violation(a, !holds),
            Node::Call(f, a, b)
                if f == &EQUAL && is_truth(a) && is_truth(b) && self.g.constant(a).or(self.g.constant(b)).is_none() =>
            {
                self.by_cases(a, [(b, holds), (b, !holds)])
            }
            Node::Call(f, a, b) if f == &EQUAL && holds => {
                let difference = self.g.sub(a, b);
                Ok(self.g.call(&ABS, difference))
            }
            Node::Call(f, a, b) if f == &EQUAL => {
                let (below, above) = (self.less(a, b, OpenEdge::Unequal)?, self.less(b, a, OpenEdge::Unequal)?);
                Ok(self.either(below, above))
            }
            Node::Sub(one, inner) if self.g.is(one, 1.0) && is_truth(inner) => self.violation(inner, !holds),
            Node::Select(condition, then, otherwise) if is_truth(then) && is_truth(otherwise) => {
                self.choice(condition, [then, otherwise], holds)
            }
            _ if holds => Ok(self.g.one_minus(truth)),
            _ => Ok(truth),
        }
    }

    /// At most zero just where `truth` is 1, if it `holds`, or else 0.
    fn violation(&mut self, truth: Id, holds: bool) -> Result<Id, OpenEdge> {
        if let Some(&known) = self.done.get(&(truth, holds)) {
            return Ok(known);
        }
        let violation = stacker::maybe_grow(LEAST_STACK, MORE_STACK, || self.lowered(truth, holds))?;
        self.done.insert((truth, holds), violation);
        Ok(violation)
    }
}

/// An output for each of the `truths`, or the place of the first that has an open edge.
pub(super) fn violations(truths: &Tape, variables: &[Variable]) -> Result<Tape, (usize, OpenEdge)> {
    let (g, outputs) = Graph::of(truths);
    let spacing = |variable: &Variable| if variable.integer { Spacing::Whole } else { Spacing::Continuous };
    let spacings = g.spacings(&variables.iter().map(spacing).collect::<Vec<_>>());
    let ranges = g.values_of_all(&vec![Interval::ALL; variables.len()]);
    let is_truth = |(range, &spacing): (&Interval, &Spacing)| {
        range.is_empty() || (spacing == Spacing::Whole && range.lo >= 0.0 && range.hi <= 1.0)
    };
    let is_truth = ranges.iter().zip(&spacings).map(is_truth).collect();
    let mut lowering = Lowering { g, spacings, is_truth, done: FxHashMap::default() };
    let lowered =
        outputs.iter().enumerate().map(|(k, &truth)| lowering.violation(truth, true).map_err(|edge| (k, edge)));
    let violations: Vec<Id> = lowered.collect::<Result<_, _>>()?;
    Ok(lowering.g.extract(&violations))
}
