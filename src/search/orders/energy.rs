//! What is annealed: the objective, and a penalty for each row.

use super::network::Network;
use super::tables::{Tables, Tabulator};
use crate::budget::Random;
use crate::interval::Interval;
use crate::ir::func::{LESS, MAX};
use crate::ir::structure::WeightedSum;
use crate::ir::{Constant, Graph, Id, Node};
use crate::model::{FEASIBLE, Sequencing, Support};
use rand::RngExt;
use rand::seq::SliceRandom;

/// The random orders from which the outputs' usual changes are learnt.
const SAMPLES: usize = 24;
/// A row that is broken at all costs this share of what one usual change of it does.
const FINE: f64 = 0.2;
/// A term with no value costs so many usual penalties.
const UNDEFINED: f64 = 1e3;

/// The share of a usual change that rounding may make.
const NOISE: f64 = 1e-10;

pub struct Energy<'a> {
    pub(super) problem: &'a Sequencing,
    pub(super) tables: Tables,
    pub(super) network: Network,
    /// For each slot, and for the end, the first slot from there on that more than links and matrices read.
    pub(super) next_read: Vec<usize>,
    /// How much each output usually changes in a swap.
    steps: Vec<f64>,
}

pub(super) fn random_order(problem: &Sequencing, random: &mut Random) -> Vec<u32> {
    let mut order: Vec<u32> =
        problem.permutations.iter().flat_map(|permutation| 0..permutation.slots.len() as u32).collect();
    problem.permutations.iter().for_each(|permutation| order[permutation.slots.clone()].shuffle(random));
    order
}

/// Where the other variables begin: anywhere in a range with two ends, and otherwise near zero or the one end.
pub(super) fn random_others(problem: &Sequencing, random: &mut Random) -> Vec<f64> {
    let start = |variable: &crate::model::Variable| {
        let range = variable.range();
        let share: f64 = random.random();
        let x = match (range.lo.is_finite(), range.hi.is_finite()) {
            (true, true) => range.lo * (1.0 - share) + range.hi * share,
            (true, false) => range.lo + share,
            (false, true) => range.hi - share,
            (false, false) => 2.0 * share - 1.0,
        };
        if variable.integer { x.round() } else { x }
    };
    problem.others.iter().map(start).collect()
}

pub(super) fn inputs(problem: &Sequencing, order: &[u32], others: &[f64]) -> Vec<f64> {
    order.iter().enumerate().map(|(slot, &value)| problem.number(slot, value)).chain(others.iter().copied()).collect()
}

fn outputs(problem: &Sequencing, order: &[u32], others: &[f64]) -> Vec<f64> {
    problem.tape.values(&inputs(problem, order, others))
}

/// How much a swap changes the objective, and a new order each row, on average where they do.
fn usual_steps(problem: &Sequencing, random: &mut Random) -> Vec<f64> {
    let mut sums = vec![(0.0, 0.0); problem.tape.outputs.len()];
    let mut note = |k: usize, change: f64| {
        if change.is_normal() {
            sums[k] = (sums[k].0 + change.abs(), sums[k].1 + 1.0);
        }
    };
    let mut last: Option<Vec<f64>> = None;
    for _ in 0..SAMPLES {
        crate::budget::checkpoint(problem.tape.size());
        let (mut order, others) = (random_order(problem, random), random_others(problem, random));
        let before = outputs(problem, &order, &others);
        let slot = random.random_range(0..order.len());
        order.swap(slot, random.random_range(problem.permutation_of(slot).slots.clone()));
        let after = outputs(problem, &order, &others);
        note(0, after[0] - before[0]);
        for k in 1..before.len() {
            // A swap seldom touches a row of few slots, so a new order stands in for one that does.
            let by_swap = after[k] - before[k];
            note(k, if by_swap != 0.0 { by_swap } else { last.as_ref().map_or(0.0, |last| before[k] - last[k]) });
        }
        last = Some(before);
    }
    sums.into_iter().map(|(sum, count)| if count > 0.0 { sum / count } else { 1.0 }).collect()
}

/// A row's excess in its usual steps, with a fine if no continuous variable could mend it by degrees.
fn penalty(g: &mut Graph, value: Id, allowed: Interval, step: f64, has_fine: bool) -> Id {
    let zero = g.number(0.0);
    let mut excess = zero;
    for (end, sign) in [(allowed.hi, 1.0), (allowed.lo, -1.0)].into_iter().filter(|(end, _)| end.is_finite()) {
        let beyond = g.shift(value, -end);
        let beyond = g.scale(Constant::exact(sign / step), beyond);
        excess = g.call2(&MAX, excess, beyond);
    }
    if !has_fine {
        return excess;
    }
    let tolerance = g.number(FEASIBLE);
    let is_broken = g.call2(&LESS, tolerance, excess);
    let fined = g.shift(excess, FINE);
    g.select(is_broken, fined, zero)
}

/// A term without the constant factors of its factors, so that it has the shape of its fellows. The weight is positive.
fn normalised(g: &mut Graph, mut weight: f64, mut term: Id) -> (f64, Id) {
    if let Node::Mul(a, b) = g[term] {
        let [(first, a), (second, b)] = [a, b].map(|factor| g.factor_of(factor));
        (weight, term) = (weight * first.value * second.value, g.mul(a, b));
    }
    if weight < 0.0 { (-weight, g.neg(term)) } else { (weight, term) }
}

impl<'a> Energy<'a> {
    /// A row that is broken by its usual step costs `severity` usual steps of the objective.
    pub fn new(problem: &'a Sequencing, severity: f64, random: &mut Random) -> Self {
        let steps = usual_steps(problem, random);
        let (mut g, outputs) = Graph::of(&problem.tape);
        let sum = WeightedSum::of(&g, outputs[0], |_, _| false);
        let mut terms: Vec<(f64, Id)> =
            sum.terms.iter().map(|&(weight, term)| normalised(&mut g, weight.value, term)).collect();
        let has_fine = problem.others.iter().all(|variable| variable.integer);
        for (k, &allowed) in (1..).zip(&problem.allowed) {
            terms.push((severity * steps[0], penalty(&mut g, outputs[k], allowed, rounded_step(steps[k]), has_fine)));
        }
        let supports = problem.supports(&g);
        let mut tabulator = Tabulator::new(problem, severity);
        let mut extract = g.extractor();
        terms.retain(|&(weight, term)| match supports[term.index()] {
            Support::Nothing => false,
            Support::More => true,
            _ => !tabulator.add(extract(&[term]), weight),
        });
        let (weights, terms): (Vec<f64>, Vec<Id>) = terms.into_iter().unzip();
        let tape = crate::ir::Tape { inputs: problem.tape.inputs, ..extract(&terms) };
        let network = Network::new(tape, &weights, UNDEFINED * severity * steps[0]);
        let tables = tabulator.finish();
        let mut next_read = vec![problem.slots(); problem.slots() + 1];
        for slot in (0..problem.slots()).rev() {
            let is_tabulated = !tables.singles[slot].is_empty() || !tables.pairs[slot].is_empty();
            let is_read = is_tabulated || network.reads(slot);
            next_read[slot] = if is_read { slot } else { next_read[slot + 1] };
        }
        Self { problem, tables, network, next_read, steps }
    }

    /// How much a swap usually changes the objective.
    pub(super) fn usual_step(&self) -> f64 {
        self.steps[0]
    }

    /// A smaller change may be only rounding.
    pub fn noise(&self) -> f64 {
        NOISE * self.usual_step()
    }

    /// The objective at a point, or infinity if it has none there or a row is broken.
    pub fn value(&self, order: &[u32], others: &[f64]) -> f64 {
        let outputs = outputs(self.problem, order, others);
        let holds = |(k, allowed): (usize, &Interval)| {
            let slack = FEASIBLE * self.steps[k];
            allowed.lo - slack <= outputs[k] && outputs[k] <= allowed.hi + slack
        };
        if outputs[0].is_nan() || !(1..).zip(&self.problem.allowed).all(holds) { f64::INFINITY } else { outputs[0] }
    }
}

/// A power of two, so that rows of one shape mostly get one step, and share a table.
fn rounded_step(step: f64) -> f64 {
    step.log2().round().exp2()
}
