//! Eliminates the continuous variables whose best values follow from the others, as a job's end follows from the order.
//!
//! A variable is *defined* by an equality that is linear in it. It is *pressed* if the objective and all rows are as well
//! off with it lower, but for linear rows that hold it up; it may then be the greatest of what holds it up. So it is the
//! other way round. Neither step changes the minimum, in real arithmetic.

use super::nonlinear_program::Model;
use super::presolve::slopes;
use super::variable::Variable;
use crate::interval::Interval;
use crate::ir::func::{EXP, MAX, MIN};
use crate::ir::structure::WeightedSum;
use crate::ir::{Graph, Id, Node, Tape};
use std::collections::VecDeque;

/// The ways in which a change may harm: a set of these two bits.
type Harm = u8;
const BY_RISING: Harm = 1;
const BY_FALLING: Harm = 2;
const EITHER_WAY: Harm = BY_RISING | BY_FALLING;

fn opposite(harm: Harm) -> Harm {
    (harm & BY_RISING) << 1 | (harm & BY_FALLING) >> 1
}

/// The harm by a factor, from that by its product with a number in this range.
fn scaled(harm: Harm, by: Interval) -> Harm {
    (if by.hi > 0.0 { harm } else { 0 }) | (if by.lo < 0.0 { opposite(harm) } else { 0 })
}

fn harm_of_row(allowed: Interval) -> Harm {
    (Harm::from(allowed.hi.is_finite()) * BY_RISING) | (Harm::from(allowed.lo.is_finite()) * BY_FALLING)
}

/// The harm by each node, given that by some nodes. Only operations that are defined everywhere pass a direction on.
fn harms(tape: &Tape, ranges: &[Interval], mut harms: Vec<Harm>) -> Vec<Harm> {
    for (id, node) in tape.iter().rev() {
        let harm = harms[id.index()];
        let range = |id: Id| ranges[id.index()];
        let each = match node {
            _ if harm == 0 => continue,
            Node::Add(..) | Node::Sum(..) => [harm; 3],
            Node::Call(f, ..) if [&MAX, &MIN, &EXP].contains(&f) => [harm; 3],
            Node::Neg(_) => [opposite(harm); 3],
            Node::Sub(..) => [harm, opposite(harm), 0],
            Node::Mul(a, b) => [scaled(harm, range(b)), scaled(harm, range(a)), 0],
            Node::Div(_, b) => [scaled(harm, range(b)), EITHER_WAY, 0],
            Node::Powi(a, n @ 1..) => [if n % 2 == 0 { scaled(harm, range(a)) } else { harm }; 3],
            Node::Select(..) => [EITHER_WAY, harm, harm],
            _ => [EITHER_WAY; 3],
        };
        node.operands().into_iter().zip(each).for_each(|(operand, harm)| harms[operand.index()] |= harm);
    }
    harms
}

/// Whether nothing is worse off if one of these nodes of [`Model::joined`] falls within its range.
pub fn may_fall(model: &Model, joined: &Tape, ranges: &[Interval], nodes: &[Id]) -> bool {
    let mut seeds = vec![0; joined.nodes.len()];
    let of_outputs = [BY_RISING].into_iter().chain(model.rows.iter().map(|row| harm_of_row(row.allowed)));
    joined.outputs.iter().zip(of_outputs).for_each(|(output, harm)| seeds[output.index()] |= harm);
    let harms = harms(joined, ranges, seeds);
    nodes.iter().all(|id| harms[id.index()] & BY_FALLING == 0)
}

/// For each variable that is pressed, the one way in which the objective and curved terms may be harmed by it.
fn pressed(model: &Model, tape: &Tape) -> Vec<Option<Harm>> {
    let ranges = tape.values_of_all(&model.variables.iter().map(Variable::outer).collect::<Vec<_>>());
    let mut seeds = vec![0; tape.nodes.len()];
    seeds[tape.outputs[0].index()] = BY_RISING;
    for (row, &output) in model.rows.iter().zip(&tape.outputs[1..]) {
        for (weight, term) in WeightedSum::of(tape, output, |_, _| false).terms {
            let is_linear = matches!(tape[term], Node::Input(_)) && weight.is_ordinary();
            let harm = if weight.is_ordinary() { scaled(harm_of_row(row.allowed), weight.range) } else { EITHER_WAY };
            if !is_linear || harm == EITHER_WAY {
                seeds[term.index()] |= harm;
            }
        }
    }
    let direction = |(variable, harm): (&Variable, Harm)| {
        let is_closed = !variable.integer && !variable.lower.strict && !variable.upper.strict;
        (is_closed && harm != EITHER_WAY).then_some(if harm == 0 { BY_RISING } else { harm })
    };
    let mut by_input = vec![0; model.variables.len()];
    for (node, harm) in tape.nodes.iter().zip(harms(tape, &ranges, seeds)) {
        if let Node::Input(i) = *node {
            by_input[i as usize] |= harm;
        }
    }
    model.variables.iter().zip(by_input).map(direction).collect()
}

struct Elimination<'a> {
    model: &'a Model,
    /// Each row on a tape of its own.
    rows: Vec<Tape>,
    slopes: Vec<Vec<(usize, Option<f64>)>>,
    g: Graph,
    /// What stands for each variable, once that is decided.
    nodes: Vec<Option<Id>>,
    is_spent: Vec<bool>,
    /// The bounds of the variables that are gone.
    limits: Vec<(Id, Interval)>,
}

impl Elimination<'_> {
    /// The value of variable `i` at which row `j` is at its end. The row's other variables are decided.
    fn solved(&mut self, j: usize, i: usize) -> Id {
        let (tape, allowed) = (&self.rows[j], self.model.rows[j].allowed);
        let terms = WeightedSum::of(tape, tape.outputs[0], |_, _| false).terms;
        let (slope, _) =
            *terms.iter().find(|(_, term)| tape[*term] == Node::Input(i as u32)).expect("the row is linear in it");
        let rest = self.g.import(tape, |g, k| self.nodes[k].unwrap_or_else(|| g.number(0.0)))[0];
        let end = self.g.number(if allowed.hi.is_finite() { allowed.hi } else { allowed.lo });
        let [room, slope] = [self.g.sub(end, rest), self.g.literal(slope)];
        self.is_spent[j] = true;
        self.g.div(room, slope)
    }

    /// Keeps one bound of a variable that is gone: the upper one if rising harms.
    fn limit(&mut self, i: usize, value: Id, harm: Harm) {
        let variable = &self.model.variables[i];
        let (bound, allowed) = if harm == BY_RISING {
            (variable.upper, -Interval::NON_NEGATIVE)
        } else {
            (variable.lower, Interval::NON_NEGATIVE)
        };
        if bound.at.value.is_finite() {
            let end = self.g.literal(bound.at);
            self.limits.push((self.g.sub(value, end), allowed));
        }
    }

    fn is_ready(&self, j: usize, i: usize) -> bool {
        let is_decided =
            |&(k, slope): &(usize, Option<f64>)| if k == i { slope.is_some() } else { self.nodes[k].is_some() };
        !self.is_spent[j] && self.slopes[j].iter().all(is_decided)
    }

    /// What may stand for a variable, given those that are decided. `readers` are the rows that read it.
    fn replacement(&mut self, i: usize, readers: &[usize], pressed: Option<Harm>) -> Option<Id> {
        let variable = &self.model.variables[i];
        let defines = |&&j: &&usize| self.model.rows[j].allowed.is_point() && self.is_ready(j, i);
        if let Some(&j) = readers.iter().find(defines).filter(|_| !variable.lower.strict && !variable.upper.strict) {
            let value = self.solved(j, i);
            [BY_RISING, BY_FALLING].into_iter().for_each(|harm| self.limit(i, value, harm));
            return Some(value);
        }
        let harm = pressed?;
        let mut holding = Vec::new();
        for &j in readers {
            let &(_, slope) = self.slopes[j].iter().find(|&&(k, _)| k == i)?;
            // Where it is both in a linear and in a curved term, the two may pull apart.
            let terms = || WeightedSum::of(&self.rows[j], self.rows[j].outputs[0], |_, _| false).terms;
            match slope {
                None if terms().iter().any(|(_, term)| self.rows[j][*term] == Node::Input(i as u32)) => return None,
                Some(slope)
                    if scaled(harm_of_row(self.model.rows[j].allowed), Interval::point(slope)) == opposite(harm) =>
                {
                    holding.push(Some(j).filter(|&j| self.is_ready(j, i))?)
                }
                _ => {}
            }
        }
        let (bound, extreme) = if harm == BY_RISING { (variable.lower.at, &MAX) } else { (variable.upper.at, &MIN) };
        let mut ends: Vec<Id> = holding.into_iter().map(|j| self.solved(j, i)).collect();
        ends.extend(bound.value.is_finite().then(|| self.g.literal(bound)));
        let value = self.g.tree(ends, |g, a, b| g.call2(extreme, a, b))?;
        self.limit(i, value, harm);
        Some(value)
    }
}

/// The objective and the rows that are left, with their ranges, as functions of the variables that are left.
pub fn eliminated(model: &Model) -> (Tape, Vec<Interval>) {
    let joined = model.joined();
    if model.variables.iter().all(|variable| variable.integer) {
        return (joined, model.rows.iter().map(|row| row.allowed).collect());
    }
    let pressed = pressed(model, &joined);
    let mut extract = model.row_values.extractor();
    let rows = model.row_values.outputs.iter().map(|&output| extract(&[output])).collect();
    let slopes = slopes(&model.row_values);
    let mut readers = vec![Vec::new(); model.variables.len()];
    slopes.iter().enumerate().for_each(|(j, row)| row.iter().for_each(|&(i, _)| readers[i].push(j)));
    let mut g = Graph::default();
    let nodes = model.variables.iter().enumerate().map(|(i, variable)| variable.integer.then(|| g.input(i))).collect();
    let mut state =
        Elimination { model, rows, slopes, g, nodes, is_spent: vec![false; model.rows.len()], limits: Vec::new() };

    let count = model.variables.len();
    let mut pending: VecDeque<usize> = (0..count).collect();
    // When nothing more follows, one variable stays. Those that could never follow go first.
    let mut staying: Vec<usize> = (0..count).collect();
    staying.sort_by_key(|&i| (pressed[i].is_some(), readers[i].iter().any(|&j| model.rows[j].allowed.is_point())));
    let mut staying = staying.into_iter();
    let mut undecided: Vec<usize> =
        state.slopes.iter().map(|row| row.iter().filter(|&&(i, _)| state.nodes[i].is_none()).count()).collect();
    while let Some((i, stays)) = pending.pop_front().map(|i| (i, false)).or_else(|| Some((staying.next()?, true))) {
        if state.nodes[i].is_some() {
            continue;
        }
        state.nodes[i] = if stays { Some(state.g.input(i)) } else { state.replacement(i, &readers[i], pressed[i]) };
        for &j in readers[i].iter().filter(|_| state.nodes[i].is_some()) {
            undecided[j] -= 1;
            if undecided[j] == 1 {
                pending.extend(state.slopes[j].iter().map(|&(k, _)| k).filter(|&k| state.nodes[k].is_none()));
            }
        }
    }
    let Elimination { mut g, nodes, is_spent, limits, .. } = state;
    let all = g.import(&joined, |_, i| nodes[i].expect("every variable is decided"));
    let kept = (0..model.rows.len()).filter(|&j| !is_spent[j]).map(|j| (all[j + 1], model.rows[j].allowed));
    let (values, allowed): (Vec<Id>, _) = kept.chain(limits).unzip();
    (Tape { inputs: count, ..g.extract(&[&all[..1], &values].concat()) }, allowed)
}
