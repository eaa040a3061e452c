//! Keeps a formula's value up to date while one variable changes at a time, at many points together.
//!
//! Every part of the formula keeps its value. A change recomputes the parts that read the variable, and a weighted sum
//! takes only the differences of the terms that changed, so a move costs as much as the terms that it touches.

use crate::ir::func::{Instruction, Lowering};
use crate::ir::lanes::routines::apply;
use crate::ir::lanes::simd::{Chosen, Line, VECTOR, Width};
use crate::ir::structure::WeightedSum;
use crate::ir::{Id, Node, Tape};
use fearless_simd::{Level, f64x8, mask64x8, prelude::*};
use std::ops::Range;

pub const LANES: usize = 16;
pub type Lanes = [f64; LANES];
type Lines = [Line; LANES / VECTOR];

/// The most steps and terms in the plans of all variables together, about 100 MB.
const MOST_ENTRIES: usize = 4_000_000;
/// What a function costs beside a single instruction. A rough estimate.
const CALL_COST: u64 = 12;

/// A part of the formula. Its operands are the numbers of earlier parts.
enum Part {
    Variable,
    Sum { offset: f64, terms: Vec<(f64, u32)> },
    Operation(Node),
}

/// One part's use of another. Only a sum's has a weight.
#[derive(Clone, Copy)]
struct Edge {
    reader: u32,
    operand: u32,
    weight: f64,
}

/// For each part, the edges to the parts that read it.
fn readers_of(parts: &[Part]) -> Vec<Vec<Edge>> {
    let mut readers = vec![Vec::new(); parts.len()];
    for (part, reader) in parts.iter().zip(0..) {
        let mut add = |weight: f64, operand: u32| readers[operand as usize].push(Edge { reader, operand, weight });
        match part {
            Part::Variable => {}
            Part::Sum { terms, .. } => terms.iter().for_each(|&(weight, term)| add(weight, term)),
            Part::Operation(node) => node.operands().into_iter().for_each(|id| add(0.0, id.0)),
        }
    }
    readers
}

/// The edges along which a variable's change spreads, in order. `reached_from` has the last variable to reach each part.
fn edges_from(variable: usize, readers: &[Vec<Edge>], reached_from: &mut [usize]) -> Vec<Edge> {
    let mut pending = vec![variable];
    let mut edges = Vec::new();
    while let Some(part) = pending.pop() {
        for &edge in &readers[part] {
            edges.push(edge);
            if std::mem::replace(&mut reached_from[edge.reader as usize], variable) != variable {
                pending.push(edge.reader as usize);
            }
        }
    }
    edges.sort_unstable_by_key(|edge| (edge.reader, edge.operand));
    edges
}

/// How a part is recomputed. The operations that models of whole variables are mostly made of need no call.
enum Update {
    /// A sum takes these of [`Increments::changes`].
    Differences(Range<u32>),
    Product(Id, Id),
    Abs(Id),
    Less(Id, Id),
    LessEqual(Id, Id),
    Equal(Id, Id),
    Select(Id, Id, Id),
    Other(Node),
}

impl Update {
    fn of(node: Node) -> Self {
        match node {
            Node::Mul(a, b) => Self::Product(a, b),
            Node::Powi(a, 2) => Self::Product(a, a),
            Node::Select(condition, a, b) => Self::Select(condition, a, b),
            Node::Call(function, a, b) => match function.lowering {
                Lowering::Instruction(Instruction::Abs) => Self::Abs(a),
                Lowering::Instruction(Instruction::Less) => Self::Less(a, b),
                Lowering::Instruction(Instruction::LessEqual) => Self::LessEqual(a, b),
                Lowering::Instruction(Instruction::Equal) => Self::Equal(a, b),
                _ => Self::Other(node),
            },
            _ => Self::Other(node),
        }
    }
}

struct Step {
    part: u32,
    update: Update,
}

pub struct Increments {
    /// The variables come first, and the whole formula last.
    parts: Vec<Part>,
    /// For each variable, the parts that depend on it, in order.
    plans: Vec<Vec<Step>>,
    /// The weights and the terms by which sums change.
    changes: Vec<(f64, u32)>,
}

fn parts_of(tape: &Tape) -> Vec<Part> {
    let uses = tape.use_counts();
    let root = tape.outputs[0];
    let mut sums: Vec<Option<WeightedSum>> = tape.nodes.iter().map(|_| None).collect();
    let mut is_needed = vec![false; tape.nodes.len()];
    is_needed[root.index()] = true;
    for (id, node) in tape.iter().rev() {
        if !is_needed[id.index()] {
            continue;
        }
        let sum = WeightedSum::of(tape, id, |term, _| uses[term.index()] > 1);
        if sum.terms.first().is_some_and(|&(_, term)| term == id) {
            node.operands().into_iter().for_each(|operand| is_needed[operand.index()] = true);
        } else {
            sum.terms.iter().for_each(|(_, term)| is_needed[term.index()] = true);
            sums[id.index()] = Some(sum);
        }
    }
    let mut parts: Vec<Part> = (0..tape.inputs).map(|_| Part::Variable).collect();
    let mut numbers = vec![0; tape.nodes.len()];
    for (id, node) in tape.iter().filter(|(id, _)| is_needed[id.index()]) {
        if let Node::Input(variable) = node {
            numbers[id.index()] = variable;
            continue;
        }
        numbers[id.index()] = parts.len() as u32;
        parts.push(match sums[id.index()].take() {
            Some(WeightedSum { offset, terms }) => {
                let terms = terms.iter().map(|(weight, term)| (weight.value, numbers[term.index()]));
                Part::Sum { offset: offset.value, terms: terms.collect() }
            }
            None => Part::Operation(node.map(|operand| Id(numbers[operand.index()]))),
        });
    }
    if matches!(tape[root], Node::Input(_)) {
        parts.push(Part::Sum { offset: 0.0, terms: vec![(1.0, numbers[root.index()])] });
    }
    parts
}

impl Increments {
    /// `None` if so much depends on each variable that the plans would be too large.
    pub fn new(tape: &Tape) -> Option<Self> {
        if !tape.loops.is_empty() {
            return None;
        }
        let parts = parts_of(tape);
        let readers = readers_of(&parts);
        let mut plans = Vec::new();
        let mut changes = Vec::new();
        let mut entries = 0;
        let mut reached_from = vec![usize::MAX; parts.len()];
        for variable in 0..tape.inputs {
            let edges = edges_from(variable, &readers, &mut reached_from);
            entries += edges.len();
            if entries > MOST_ENTRIES {
                return None;
            }
            let step = |edges: &[Edge]| {
                let part = edges[0].reader;
                let first = changes.len() as u32;
                if let Part::Operation(node) = parts[part as usize] {
                    return Step { part, update: Update::of(node) };
                }
                changes.extend(edges.iter().map(|edge| (edge.weight, edge.operand)));
                Step { part, update: Update::Differences(first..changes.len() as u32) }
            };
            plans.push(edges.chunk_by(|a, b| a.reader == b.reader).map(step).collect());
        }
        Some(Self { parts, plans, changes })
    }

    /// Rough operations in each lane for one change of every variable.
    pub fn sweep_cost(&self) -> u64 {
        let cost = |step: &Step| match &step.update {
            Update::Differences(changes) => 1 + changes.len() as u64 / 2,
            Update::Other(_) => CALL_COST,
            _ => 1,
        };
        self.plans.iter().flatten().map(cost).sum()
    }

    /// Every variable is zero, and the values mean nothing until [`Points::refresh`].
    pub fn points(&self) -> Points<'_> {
        let cells = vec![Cell { tried: [Line::ZERO; _], kept: [Line::ZERO; _] }; self.parts.len()];
        Points { increments: self, cells, level: Width::chosen_level() }
    }
}

/// A part's values after the change that is being tried, and before it. Between changes they are the same.
#[derive(Clone, Copy)]
struct Cell {
    tried: Lines,
    kept: Lines,
}

#[inline(always)]
fn lanes(lines: Lines) -> Lanes {
    bytemuck::cast(lines)
}

/// A point in each lane.
pub struct Points<'a> {
    increments: &'a Increments,
    cells: Vec<Cell>,
    level: Level,
}

impl Points<'_> {
    #[inline(always)]
    pub fn variable(&self, i: usize) -> Lanes {
        lanes(self.cells[i].kept)
    }

    #[inline(always)]
    pub fn values(&self) -> Lanes {
        lanes(self.cells[self.cells.len() - 1].kept)
    }

    /// Must be followed by [`Self::refresh`].
    pub fn place(&mut self, lane: usize, x: &[f64]) {
        self.cells.iter_mut().zip(x).for_each(|(cell, &x)| cell.tried[lane / VECTOR].0[lane % VECTOR] = x);
    }

    /// Computes every part afresh, which also clears the rounding that differences have gathered.
    pub fn refresh(&mut self) {
        for (k, part) in self.increments.parts.iter().enumerate() {
            let values = match part {
                Part::Variable => self.tried(k as u32),
                Part::Operation(node) => self.operate_slowly(*node),
                Part::Sum { offset, terms } => terms.iter().fold([*offset; LANES], |sum, &(weight, term)| {
                    let term = self.tried(term);
                    std::array::from_fn(|lane| sum[lane] + weight * term[lane])
                }),
            };
            self.cells[k] = Cell { tried: bytemuck::cast(values), kept: bytemuck::cast(values) };
        }
    }

    #[inline(always)]
    fn tried(&self, part: u32) -> Lanes {
        lanes(self.cells[part as usize].tried)
    }

    #[inline(never)]
    fn operate_slowly(&self, node: Node) -> Lanes {
        if let Node::Call(function, a, b) = node {
            let mut first = self.tried(a.0);
            let second = self.tried(b.0);
            apply(self.level, function, &mut first, (function.arity == 2).then_some(&second));
            return first;
        }
        std::array::from_fn(|lane| node.apply(|id| self.cells[id.index()].tried[lane / VECTOR].0[lane % VECTOR]))
    }

    /// Sets a variable to `to`, and keeps that in the lanes whose new value is at most `ceiling`. Returns the new values.
    #[inline(always)]
    pub fn try_change<S: Simd>(&mut self, simd: S, variable: usize, to: &Lanes, ceiling: &Lanes) -> Lanes {
        let plan = &self.increments.plans[variable];
        self.cells[variable].tried = bytemuck::cast(*to);
        for step in plan {
            self.recompute(simd, step);
        }
        let values = self.cells[self.cells.len() - 1].tried;
        let ceiling: Lines = bytemuck::cast(*ceiling);
        let kept = [
            Chosen::new(values[0].get(simd).simd_le(ceiling[0].get(simd))),
            Chosen::new(values[1].get(simd).simd_le(ceiling[1].get(simd))),
        ];
        self.cells[variable].settle(simd, kept);
        for step in plan {
            self.cells[step.part as usize].settle(simd, kept);
        }
        lanes(values)
    }

    #[inline(always)]
    fn recompute<S: Simd>(&mut self, simd: S, Step { part, update }: &Step) {
        // Closures would not be compiled for the wide instructions.
        macro_rules! each_vector {
            ($($operand:ident),+ => $result:expr) => {
                for k in 0..LANES / VECTOR {
                    $(let $operand = self.cells[$operand.index()].tried[k].get(simd);)+
                    self.cells[*part as usize].tried[k].set($result);
                }
            };
        }
        match update {
            Update::Differences(changes) => {
                let [low, high] = &self.cells[*part as usize].tried;
                let mut low = low.get(simd);
                let mut high = high.get(simd);
                for &(weight, term) in &self.increments.changes[changes.start as usize..changes.end as usize] {
                    let Cell { tried, kept } = &self.cells[term as usize];
                    low += (tried[0].get(simd) - kept[0].get(simd)) * weight;
                    high += (tried[1].get(simd) - kept[1].get(simd)) * weight;
                }
                let sum = &mut self.cells[*part as usize].tried;
                sum[0].set(low);
                sum[1].set(high);
            }
            Update::Product(a, b) => each_vector!(a, b => a * b),
            Update::Abs(a) => each_vector!(a => a.abs()),
            Update::Less(a, b) => each_vector!(a, b => truth(a.simd_lt(b), a, b)),
            Update::LessEqual(a, b) => each_vector!(a, b => truth(a.simd_le(b), a, b)),
            Update::Equal(a, b) => each_vector!(a, b => truth(a.simd_eq(b), a, b)),
            Update::Select(condition, a, b) => {
                each_vector!(condition, a, b => condition.simd_eq(0.0).select(b, condition * a))
            }
            Update::Other(node) => self.cells[*part as usize].tried = bytemuck::cast(self.operate_slowly(*node)),
        }
    }
}

/// 1 or 0, or undefined if `a` or `b` is.
#[inline(always)]
fn truth<S: Simd>(holds: mask64x8<S>, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    let zero = f64x8::splat(a.simd, 0.0);
    let is_defined = a.simd_le(b) | a.simd_gt(b);
    holds.select(zero + 1.0, is_defined.select(zero, zero + f64::NAN))
}

impl Cell {
    #[inline(always)]
    fn settle<S: Simd>(&mut self, simd: S, kept: [Chosen<S>; LANES / VECTOR]) {
        for k in 0..LANES / VECTOR {
            self.kept[k].set_where(kept[k], self.tried[k].get(simd));
        }
        self.tried = self.kept;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Random;
    use crate::ir::lanes::simd::dispatch;
    use crate::testing::{formula, tape};
    use rand::{RngExt, SeedableRng};

    #[test]
    fn changes_agree_with_the_interpreter_and_refused_ones_leave_no_trace() {
        let mut random = Random::seed_from_u64(1);
        let mut compared = 0;
        for _ in 0..300 {
            let text = formula(&mut random);
            let tape = tape(&text);
            let increments = Increments::new(&tape).unwrap();
            let mut points = increments.points();
            let mut x = vec![vec![0.625; tape.inputs]; LANES];
            (0..LANES).for_each(|lane| points.place(lane, &x[lane]));
            points.refresh();
            // A difference of large terms has their rounding error.
            let size = |x: &[f64]| tape.values_of_all(x).iter().fold(1.0, |most, value: &f64| value.abs().max(most));
            if tape.values_of_all(&x[0]).iter().any(|value: &f64| !(value.abs() < 1e4)) {
                continue;
            }
            for i in (0..tape.inputs).cycle().take(6) {
                let to: Lanes = std::array::from_fn(|_| random.random_range(-3.0..3.0));
                let moved = |lane: usize| [&x[lane][..i], &[to[lane]], &x[lane][i + 1..]].concat();
                let tried: Vec<Vec<f64>> = (0..LANES).map(moved).collect();
                let is_tame =
                    |lane: usize| tape.values_of_all(&tried[lane]).iter().all(|value: &f64| value.abs() < 1e4);
                let ceiling: Lanes =
                    std::array::from_fn(|lane| if is_tame(lane) { points.values()[lane] } else { f64::NAN });
                let offered = dispatch!(Width::chosen_level(), simd => points.try_change(simd, i, &to, &ceiling));
                for lane in 0..LANES {
                    let truth: f64 = tape.value(&tried[lane]);
                    assert!(!truth.is_nan() || !offered[lane].is_finite(), "{text} at {:?}", tried[lane]);
                    if offered[lane] <= ceiling[lane] {
                        x[lane].clone_from(&tried[lane]);
                    }
                    let error = (points.values()[lane] - tape.value(&x[lane])).abs();
                    assert!(error <= 1e-7 * size(&x[lane]), "{text} at {:?}", x[lane]);
                    assert_eq!(points.variable(i)[lane], x[lane][i], "{text}");
                    compared += usize::from(x[lane] == tried[lane]);
                }
            }
        }
        assert!(compared > 2000, "{compared}");
    }

    #[test]
    fn a_change_costs_only_the_terms_that_it_touches() {
        let cost = |n: usize| Increments::new(&tape(&format!("sum(x[i] x[i+1], i = 1..{n})"))).unwrap().sweep_cost();
        assert!(cost(1000) <= 11 * cost(100));
    }
}
