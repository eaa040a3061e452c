//! A model with logic, as plain models: one for each choice of alternatives, or one with a binary variable for each.

use super::nonlinear_program::{Model, Row};
use super::propagate::Propagator;
use super::variable::{Bound, Variable};
use crate::interval::{Decoration, Interval};
use crate::ir::func::{ABS, MAX, MIN};
use crate::ir::structure::degrees;
use crate::ir::{Constant, Graph, Id, Node, Tape};
use crate::sorting::SortByValue;

/// Logic that is nested deeper stays one comparison of a kinked function.
const DEEPEST: usize = 40;
/// A tree may have so many clauses for each node of the graph, in which they may be shared.
const CLAUSES_PER_NODE: usize = 8;
/// With a greater bound on a comparison, a binary variable that is whole only to rounding would switch it off.
const LARGEST_SLACK: f64 = 1e7;

enum Clause {
    /// That an output is at most zero, or is zero.
    Compare {
        output: usize,
        is_equality: bool,
    },
    All(Vec<usize>),
    Any(Vec<usize>),
}

/// What must hold in a part of the problem.
#[derive(Clone, Default)]
pub struct Case {
    comparisons: Vec<usize>,
    /// The clauses of which some alternative must hold.
    open: Vec<usize>,
}

impl Case {
    pub fn is_plain(&self) -> bool {
        self.open.is_empty()
    }
}

pub struct Disjunctive {
    /// Its rows of logic always hold, and only keep their places.
    model: Model,
    /// The objective, the rows, and the comparisons.
    tape: Tape,
    is_linear: Vec<bool>,
    clauses: Vec<Clause>,
    pub whole: Case,
}

/// Reads clauses from a graph.
struct Reader<'a> {
    g: &'a Graph,
    outputs: Vec<Id>,
    clauses: Vec<Clause>,
    room: usize,
}

impl Reader<'_> {
    /// The two parts of a node, and whether either is enough.
    fn parts(&self, id: Id) -> Option<([Id; 2], bool)> {
        let is_excess = |id: Id| {
            self.g.never_negative(id) || matches!(self.g[id], Node::Call(f, _, b) if f == &MAX && self.g.is(b, 0.0))
        };
        match self.g[id] {
            Node::Call(f, a, b) if f == &MAX => Some(([a, b], false)),
            Node::Call(f, a, b) if f == &MIN && self.g.defined_everywhere(id) => Some(([a, b], true)),
            Node::Chain(a, b) if is_excess(a) && is_excess(b) => Some(([a, b], true)),
            _ => None,
        }
    }

    fn clause(&mut self, id: Id, depth: usize) -> usize {
        let clause = match self.parts(id).filter(|_| depth < DEEPEST && self.room > 0) {
            Some((_, is_any)) => {
                let mut members = Vec::new();
                let mut pending = vec![id];
                while let Some(next) = pending.pop() {
                    self.room = self.room.saturating_sub(1);
                    match self.parts(next).filter(|_| self.room > 0 || next == id) {
                        Some(([a, b], false)) if self.g.is(b, 0.0) => pending.push(a),
                        Some(([a, b], kind)) if kind == is_any => pending.extend([b, a]),
                        _ => members.push(self.clause(next, depth + 1)),
                    }
                }
                if is_any { Clause::Any(members) } else { Clause::All(members) }
            }
            None => {
                let inside = if let Node::Call(f, a, _) = self.g[id] { (f == &ABS).then_some(a) } else { None };
                self.outputs.push(inside.unwrap_or(id));
                Clause::Compare { output: self.outputs.len() - 1, is_equality: inside.is_some() }
            }
        };
        self.clauses.push(clause);
        self.clauses.len() - 1
    }
}

fn allowed(is_equality: bool) -> Interval {
    if is_equality { Interval::ZERO } else { -Interval::NON_NEGATIVE }
}

/// A model that is gaining binary variables, and the rows that they switch.
struct Switched {
    model: Model,
    g: Graph,
    /// The node of each output of the tape.
    ids: Vec<Id>,
    outputs: Vec<Id>,
    /// The range of each output of the tape.
    ranges: Vec<Interval>,
}

impl Switched {
    fn row(&mut self, value: Id, allowed: Interval) {
        self.outputs.push(value);
        self.model.rows.push(Row::new(String::new(), allowed));
    }

    fn binary(&mut self) -> Id {
        let (lower, upper) = (Bound::closed(0.0), Bound::closed(1.0));
        self.model.variables.push(Variable { lower, upper, integer: true, ..Variable::free(String::new()) });
        self.g.input(self.model.variables.len() - 1)
    }
}

impl Disjunctive {
    pub fn new(model: &Model) -> Self {
        let (mut g, outputs) = Graph::of(&model.joined());
        let always = g.number(-1.0);
        let mut reader = Reader { g: &g, outputs, clauses: Vec::new(), room: CLAUSES_PER_NODE * g.nodes.len() };
        let mut model = model.clone();
        let mut roots = Vec::new();
        for (row, output) in model.rows.iter_mut().zip(1..).filter(|(row, _)| row.is_logic) {
            let value = std::mem::replace(&mut reader.outputs[output], always);
            roots.push(reader.clause(value, 0));
            row.is_logic = false;
        }
        let tape = Tape { inputs: model.variables.len(), ..g.extract(&reader.outputs) };
        let is_linear = tape.at_outputs(&degrees(&tape, usize::MAX)).into_iter().map(|degree| degree <= 1).collect();
        let mut disjunctive = Self { model, tape, is_linear, clauses: reader.clauses, whole: Case::default() };
        disjunctive.whole = disjunctive.with(Case::default(), roots);
        disjunctive
    }

    /// Whether its points are a finite union of polyhedra, on which a linear objective that is bounded has a minimum.
    pub fn is_polyhedral(&self) -> bool {
        let is_closed = |variable: &Variable| !variable.lower.strict && !variable.upper.strict;
        self.is_linear.iter().all(|&is_linear| is_linear) && self.model.variables.iter().all(is_closed)
    }

    fn with(&self, mut case: Case, mut pending: Vec<usize>) -> Case {
        pending.reverse();
        while let Some(k) = pending.pop() {
            match &self.clauses[k] {
                Clause::Compare { .. } => case.comparisons.push(k),
                Clause::All(parts) => pending.extend(parts.iter().rev()),
                Clause::Any(_) => case.open.push(k),
            }
        }
        case
    }

    /// The case's rows beside the model's own, with the place of each among the outputs.
    fn rows(&self, case: &Case) -> (Model, Vec<usize>) {
        let mut model = self.model.clone();
        let mut places: Vec<usize> = (0..=model.rows.len()).collect();
        for &k in &case.comparisons {
            let Clause::Compare { output, is_equality } = self.clauses[k] else { continue };
            places.push(output);
            model.rows.push(Row::new(String::new(), allowed(is_equality)));
        }
        (model, places)
    }

    /// The case without the clauses that are still open.
    pub fn relaxed(&self, case: &Case) -> Model {
        let (model, places) = self.rows(case);
        let outputs: Vec<Id> = places.iter().map(|&k| self.tape.outputs[k]).collect();
        Model {
            formula: self.tape.extract(&outputs[..1]).into(),
            row_values: self.tape.extract(&outputs[1..]).into(),
            ..model
        }
    }

    /// A box round the case's points whose value is at most `cutoff`. `None` if there is no such point.
    pub fn sides(&self, case: &Case, cutoff: f64) -> Option<Vec<Interval>> {
        let mut model = self.relaxed(case);
        let mut values = model.joined();
        values.outputs.rotate_left(1);
        model.rows.push(Row::new(String::new(), Interval::new(f64::NEG_INFINITY, cutoff)));
        model.row_values = values.into();
        let mut sides: Vec<Interval> = model.variables.iter().map(Variable::outer).collect();
        Propagator::new(&model).narrow(&mut sides, 0..model.variables.len(), &mut 0).then_some(sides)
    }

    fn may_hold(&self, k: usize, ranges: &[Interval]) -> bool {
        match &self.clauses[k] {
            &Clause::Compare { output, is_equality } => !ranges[output].meet(allowed(is_equality)).is_empty(),
            Clause::All(parts) => parts.iter().all(|&part| self.may_hold(part, ranges)),
            Clause::Any(parts) => parts.iter().any(|&part| self.may_hold(part, ranges)),
        }
    }

    /// Adds the rows that make a clause hold where `is_on` is 1. `None` if the box gives no bound for one of them.
    fn switch(&self, k: usize, is_on: Id, into: &mut Switched) -> Option<()> {
        match &self.clauses[k] {
            &Clause::Compare { output, is_equality } if into.g.is(is_on, 1.0) => {
                into.row(into.ids[output], allowed(is_equality))
            }
            &Clause::Compare { output, is_equality } => {
                let range = into.ranges[output];
                // Two curved inequalities that meet leave a local solver no room.
                if range.decoration == Decoration::Partial || (is_equality && !self.is_linear[output]) {
                    return None;
                }
                let is_off = into.g.one_minus(is_on);
                let sides = [(range.hi.max(0.0), -Interval::NON_NEGATIVE), (range.lo.min(0.0), Interval::NON_NEGATIVE)];
                for &(end, allowed) in &sides[..1 + usize::from(is_equality)] {
                    let slack =
                        into.g.scale(Constant::exact(Some(end).filter(|end| end.abs() <= LARGEST_SLACK)?), is_off);
                    let value = into.g.sub(into.ids[output], slack);
                    into.row(value, allowed);
                }
            }
            Clause::All(parts) => parts.iter().try_for_each(|&part| self.switch(part, is_on, into))?,
            Clause::Any(parts) => {
                let live: Vec<usize> =
                    parts.iter().copied().filter(|&part| self.may_hold(part, &into.ranges)).collect();
                let Some((&last, others)) = live.split_last() else {
                    into.row(is_on, -Interval::NON_NEGATIVE);
                    return Some(());
                };
                let mut left = is_on;
                for &part in others {
                    let chosen = into.binary();
                    left = into.g.sub(left, chosen);
                    self.switch(part, chosen, into)?;
                }
                if others.len() > usize::from(into.g.is(is_on, 1.0)) {
                    into.row(left, Interval::NON_NEGATIVE);
                }
                self.switch(last, left, into)?;
            }
        }
        Some(())
    }

    /// A model with binary variables after its own. All its points are the case's, and it has all of those within `sides`.
    pub fn switched(&self, case: &Case, sides: &[Interval]) -> Option<Model> {
        let (model, places) = self.rows(case);
        let (mut g, ids) = Graph::of(&self.tape);
        let always = g.number(1.0);
        let outputs = places.iter().map(|&k| ids[k]).collect();
        let mut switched = Switched { model, g, ids, outputs, ranges: self.tape.values(sides) };
        case.open.iter().try_for_each(|&k| self.switch(k, always, &mut switched))?;
        Some(switched.model.with_outputs(&switched.g, &switched.outputs))
    }

    fn violation(&self, k: usize, values: &[f64]) -> f64 {
        match &self.clauses[k] {
            &Clause::Compare { output, .. } if values[output].is_nan() => f64::INFINITY,
            &Clause::Compare { output, is_equality } => {
                if is_equality {
                    values[output].abs()
                } else {
                    values[output]
                }
            }
            Clause::All(parts) => {
                parts.iter().map(|&part| self.violation(part, values)).fold(f64::NEG_INFINITY, f64::max)
            }
            Clause::Any(parts) => parts.iter().map(|&part| self.violation(part, values)).fold(f64::INFINITY, f64::min),
        }
    }

    /// The alternatives of an open clause, the least violated first.
    fn alternatives(&self, k: usize, values: &[f64]) -> Vec<usize> {
        let Clause::Any(parts) = &self.clauses[k] else { unreachable!("only alternatives are left open") };
        let mut parts = parts.clone();
        parts.sort_ascending(|&k| self.violation(k, values));
        parts
    }

    /// By how much `x` breaks the worst of the open clauses, and a case for each alternative of that, the nearest first.
    pub fn branches(&self, case: &Case, x: Option<&[f64]>) -> (f64, Vec<Case>) {
        let values = x.map_or_else(|| vec![f64::NAN; self.tape.outputs.len()], |x| self.tape.values(x));
        let violations = case.open.iter().map(|&k| self.violation(k, &values)).enumerate();
        let (worst, violation) = violations.min_by(|a, b| b.1.total_cmp(&a.1)).expect("a clause is open");
        let mut rest = case.clone();
        let alternatives = self.alternatives(rest.open.remove(worst), &values);
        (violation, alternatives.into_iter().map(|part| self.with(rest.clone(), vec![part])).collect())
    }

    /// The plain model of the alternatives that are nearest to holding at `x`, with the integers fixed there.
    pub fn nearest(&self, case: &Case, x: &[f64]) -> Model {
        let values = self.tape.values(x);
        let mut case = case.clone();
        while let Some(k) = case.open.pop() {
            case = self.with(case, self.alternatives(k, &values)[..1].to_vec());
        }
        let mut model = self.relaxed(&case);
        for (variable, &x) in model.variables.iter_mut().zip(x).filter(|(variable, _)| variable.integer) {
            [variable.lower, variable.upper] = [Bound::closed(x.round()); 2];
        }
        model
    }
}
