//! Finishes a tape once the domain of its inputs is known, which a front end learns only after it has read the formulas.
//!
//! A negative base has a power only at a whole exponent. An exponent that runs through a continuum would add no more
//! than isolated lines, so `POW` leaves negative bases out. One that takes isolated values gets them back here.

use super::Graph;
use crate::interval::{Decoration, Interval};
use crate::ir::column::Column;
use crate::ir::func::{EQUAL, LESS, POW, ROUND, Trait, WHOLE_POW};
use crate::ir::tape::Loop;
use crate::ir::{Datum, Id, Node, Tape};
use std::sync::Arc;

/// How the values of an expression lie. Each kind says more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spacing {
    Continuous,
    /// Isolated values, at least in one branch.
    Discrete,
    Whole,
}

/// The values that a tape's inputs can take.
pub struct Domain {
    pub ranges: Vec<Interval>,
    pub spacings: Vec<Spacing>,
    /// Whether a negative base has its whole powers even where the exponent is continuous, as it has in C and NumPy.
    pub has_all_whole_powers: bool,
}

impl Spacing {
    fn of_number(range: Interval) -> Self {
        if range.is_point() && range.lo.fract() == 0.0 { Self::Whole } else { Self::Discrete }
    }
}

/// The spacing of every node.
pub(super) fn spacings(tape: &Tape, inputs: &[Spacing]) -> Vec<Spacing> {
    let is_whole = |repeated: &Arc<Loop>| {
        repeated
            .entries()
            .is_some_and(|entries| entries.iter().all(|datum| Spacing::of_number(datum.range()) == Spacing::Whole))
    };
    let whole_tables: Vec<bool> = tape.loops.iter().map(is_whole).collect();
    tape.scan(|_, node, all: &[Spacing]| {
        let least = node.operands().iter().map(|operand| all[operand.index()]).min().unwrap_or(Spacing::Whole);
        match node {
            Node::Input(i) => inputs[i as usize],
            Node::Const(c) => Spacing::of_number(tape.constants[c as usize].range),
            Node::Select(_, a, b) if all[a.index()] == all[b.index()] => all[a.index()],
            Node::Select(..) if let Some((_, value)) = as_guarded(tape, node) => all[value.index()],
            Node::Select(..) => Spacing::Discrete,
            Node::Total(k, _) if whole_tables[k as usize] => Spacing::Whole,
            Node::Call(f, ..) if f.has(Trait::Whole) => Spacing::Whole,
            Node::Call(f, ..) if f.has(Trait::Piecewise) => least,
            Node::Neg(_) | Node::Add(..) | Node::Sum(..) | Node::Sub(..) | Node::Mul(..) | Node::Powi(_, 0..) => least,
            _ => least.min(Spacing::Discrete),
        }
    })
}

/// The base and the exponent of a power whose exponent varies.
fn as_varying_power(tape: &Tape, node: Node) -> Option<(Id, Id)> {
    let Node::Call(f, base, exponent) = node else { return None };
    (f == &POW && tape.constant(exponent).is_none()).then_some((base, exponent))
}

/// The condition and the value of a node that [`Graph::only_where`] made.
fn as_guarded(tape: &Tape, node: Node) -> Option<(Id, Id)> {
    let Node::Select(condition, value, otherwise) = node else { return None };
    tape.constant(otherwise)?.range.is_empty().then_some((condition, value))
}

fn depends_on_domain(tape: &Tape) -> bool {
    tape.nodes.iter().any(|&node| as_varying_power(tape, node).or(as_guarded(tape, node)).is_some())
}

impl Graph {
    /// The power that a negative base has too, wherever the exponent is a whole number.
    fn real_power(&mut self, base: Id, exponent: Id) -> Id {
        let zero = self.number(0.0);
        let is_negative = self.call2(&LESS, base, zero);
        let nearest = self.call(&ROUND, exponent);
        let is_whole = self.call2(&EQUAL, exponent, nearest);
        let is_special = self.select(is_negative, is_whole, zero);
        let [whole, general] = [&WHOLE_POW, &POW].map(|power| self.call2(power, base, exponent));
        self.select(is_special, whole, general)
    }
}

/// A column that is 1 in the rows where an exponent, written out, would be discrete, as `1 + (i - 1) y` is at `i = 1`.
/// `None` if there is no such row.
fn discrete_rows(repeated: &Loop, exponent: Id, inputs: &[Spacing]) -> Option<Column> {
    let tape = repeated.term.extract(&[exponent]);
    let arguments = tape.inputs - repeated.columns.len();
    if tape.inputs_read().iter().all(|&i| i < arguments) {
        return None;
    }
    let flag = |row: usize| {
        let mut scratch = Graph::default();
        let written_out = scratch.import_row(&tape, repeated, row, Graph::input);
        let truth = f64::from(spacings(&scratch, inputs)[written_out.index()] > Spacing::Continuous);
        Datum::new(truth, Interval::point(truth))
    };
    let flags: Column = (0..repeated.rows).map(flag).collect();
    flags.values.contains(&1.0).then_some(flags)
}

impl Domain {
    /// The domain of the term of a loop at these `arguments`, given the range and the spacing of each node of its tape.
    pub(super) fn of_term(&self, repeated: &Loop, arguments: &[Id], ranges: &[Interval], spacings: &[Spacing]) -> Self {
        let spacing = |column: &Column| column.iter().map(|datum| Spacing::of_number(datum.range())).min();
        let of_columns = repeated.columns.iter().map(|column| spacing(column).unwrap_or(Spacing::Whole));
        Self {
            ranges: arguments
                .iter()
                .map(|id| ranges[id.index()])
                .chain(repeated.columns.iter().map(Column::hull))
                .collect(),
            spacings: arguments.iter().map(|id| spacings[id.index()]).chain(of_columns).collect(),
            ..*self
        }
    }
}

/// The loop within the `domain` of its term. `None` if nothing changes.
fn finished_loop(repeated: &Loop, domain: Domain) -> Option<Arc<Loop>> {
    let mut columns = repeated.columns.clone();
    let term = finished(&repeated.term, &domain, |exponent| {
        columns.push(discrete_rows(repeated, exponent, &domain.spacings)?);
        Some(repeated.term.inputs + columns.len() - repeated.columns.len() - 1)
    })?;
    Some(Loop::new(term, columns, repeated.rows))
}

/// For a continuous exponent, `switch` may give an input that is 1 where it is discrete after all. `None` if nothing
/// changes.
fn finished(tape: &Tape, domain: &Domain, mut switch: impl FnMut(Id) -> Option<usize>) -> Option<Tape> {
    let ranges = tape.values_of_all(&domain.ranges);
    let spacings = spacings(tape, &domain.spacings);
    let always_holds = |id: Id| ranges[id.index()].lo == 1.0 && ranges[id.index()].decoration > Decoration::Partial;
    let mut is_changed = false;
    let rewritten = tape.rewritten(|g, id, ids| {
        let new = |id: Id| ids[id.index()];
        let replacement = if let Some((base, exponent)) = as_varying_power(tape, tape[id])
            && ranges[base.index()].lo < 0.0
        {
            match spacings[exponent.index()] {
                Spacing::Whole => g.call2(&WHOLE_POW, new(base), new(exponent)),
                Spacing::Continuous if !domain.has_all_whole_powers => {
                    let is_discrete = g.input(switch(exponent)?);
                    let real = g.real_power(new(base), new(exponent));
                    let general = g.call2(&POW, new(base), new(exponent));
                    g.select(is_discrete, real, general)
                }
                _ => g.real_power(new(base), new(exponent)),
            }
        } else if let Node::Total(k, list) = tape[id] {
            let arguments = tape.arguments(list);
            let repeated = Some(&tape.loops[k as usize]).filter(|repeated| depends_on_domain(&repeated.term))?;
            let repeated = finished_loop(repeated, domain.of_term(repeated, &arguments, &ranges, &spacings))?;
            g.total(&repeated, &arguments.into_iter().map(new).collect::<Vec<_>>())
        } else {
            let (_, value) = as_guarded(tape, tape[id]).filter(|&(condition, _)| always_holds(condition))?;
            new(value)
        };
        is_changed = true;
        Some(replacement)
    });
    is_changed.then_some(rewritten)
}

impl Tape {
    /// The spacing of every node, from those of the inputs.
    pub fn spacings(&self, inputs: &[Spacing]) -> Vec<Spacing> {
        spacings(self, inputs)
    }

    /// The tape with the whole powers of negative bases, and without the guards that hold all over the domain. `None` if
    /// that is the tape as it stands.
    pub fn within(&self, domain: &Domain) -> Option<Tape> {
        if self.with_terms().any(depends_on_domain) { finished(self, domain, |_| None) } else { None }
    }
}
