//! Which parameters enter a model linearly, and which belong to one group of rows alone.

use super::data::{Data, Segment};
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::parts::Sets;
use crate::ir::{Id, Node, Tape};
use crate::model::Variable;
use crate::model::regression::Input;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// A shorter residual is separated within milliseconds, so that is done even if time is up.
const LONG_TAPE: usize = 10_000;
/// Up to so many parameters are treated as one block, whatever their groups.
const FEW: usize = 16;

/// Segments whose own parameters no others read.
#[derive(Clone, Default)]
pub struct Block {
    pub segments: Vec<usize>,
    pub linear: Vec<usize>,
    /// As places in [`Separation::nonlinear`].
    pub own: Vec<usize>,
}

#[derive(Clone)]
pub struct Separation {
    pub nonlinear: Vec<usize>,
    pub blocks: Vec<Block>,
    /// The places of those that several blocks may read. They count as nonlinear.
    pub shared: Vec<usize>,
    /// All the parameters. Those that are neither linear nor nonlinear are held at these values.
    pub held: Vec<f64>,
    pub variables: Arc<[Variable]>,
    /// Whether steps multiply a positive parameter, as suits rates that are unknown by decades.
    pub is_geometric: bool,
}

/// Whether the tape is an affine function of these inputs together.
pub fn is_affine(tape: &Tape, inputs: &[usize]) -> bool {
    // Each node's degree in those inputs, where 2 stands for anything that is not affine.
    let mut degrees: Vec<u8> = Vec::with_capacity(tape.nodes.len());
    for &node in &tape.nodes {
        let degree = |id: Id| degrees[id.index()];
        let highest = node.operands().into_iter().map(degree).max().unwrap_or(0);
        degrees.push(match node {
            Node::Input(i) => u8::from(inputs.contains(&(i as usize))),
            Node::Neg(_) | Node::Add(..) | Node::Sum(..) | Node::Sub(..) => highest,
            Node::Mul(a, b) => (degree(a) + degree(b)).min(2),
            Node::Div(_, fixed) | Node::Select(fixed, ..) if degree(fixed) == 0 => highest,
            _ if highest == 0 => 0,
            _ => 2,
        });
    }
    degrees[tape.outputs[0].index()] <= 1
}

/// For each parameter that belongs to a group, the first of its family.
pub fn families(data: &Data) -> FxHashMap<usize, usize> {
    let grouped = data
        .formulas
        .regression
        .inputs
        .iter()
        .filter_map(|input| if let Input::Grouped { members, .. } = input { Some(members) } else { None });
    grouped.flat_map(|members| members.iter().map(|&i| (i, members[0]))).collect()
}

/// Takes each candidate in turn that keeps all residuals affine in all that were taken. A family counts as one.
fn linear_set(
    data: &Data,
    family: impl Fn(usize) -> usize,
    candidates: impl Iterator<Item = usize>,
    budget: &Budget,
) -> FxHashSet<usize> {
    let mut seen = FxHashSet::default();
    let mut set = FxHashSet::default();
    let kinds: Vec<&Segment> = data.segments.iter().filter(|own| seen.insert(Arc::as_ptr(&own.formula))).collect();
    let is_short = kinds.iter().all(|own| own.formula.residual.nodes.len() < LONG_TAPE);
    for i in candidates.take_while(|_| is_short || !budget.is_over()) {
        set.insert(i);
        let stays_affine = |own: &&Segment| {
            let slots: Vec<usize> =
                (0..own.parameters.len()).filter(|&slot| set.contains(&family(own.parameters[slot]))).collect();
            is_affine(&own.formula.residual, &slots)
        };
        if !kinds.iter().all(stays_affine) {
            set.remove(&i);
        }
    }
    set
}

/// For each segment, the first that is joined to it by parameters of groups.
fn joined(data: &Data, is_of_a_group: impl Fn(&usize) -> bool) -> Vec<usize> {
    let mut sets = Sets::new(data.segments.len());
    let mut readers = FxHashMap::default();
    for (k, segment) in data.segments.iter().enumerate() {
        for i in segment.reads().filter(&is_of_a_group) {
            let a = sets.find(k);
            let b = sets.find(*readers.entry(i).or_insert(k));
            sets.join(a.min(b), a.max(b));
        }
    }
    (0..data.segments.len()).map(|k| sets.find(k)).collect()
}

impl Separation {
    /// `held` has NaN for each parameter that is free. One that there was no time to examine counts as nonlinear, which
    /// is never wrong.
    pub fn new(data: &Data, variables: Arc<[Variable]>, held: Vec<f64>, budget: &Budget) -> Self {
        let families = families(data);
        let mut free = data.segments.iter().flat_map(Segment::reads).collect::<Vec<_>>();
        free.retain(|&i| held[i].is_nan());
        free.sort_unstable();
        free.dedup();
        let family = |i: usize| families.get(&i).copied().unwrap_or(i);
        let in_equations = data.segments.iter().flat_map(|own| &own.experiment).flat_map(|own| &own.parameters);
        let mut seen: FxHashSet<usize> =
            in_equations.chain(free.iter().filter(|&&i| variables[i].integer)).map(|&i| family(i)).collect();
        let mut candidates: Vec<usize> = free.iter().map(|&i| family(i)).filter(|&i| seen.insert(i)).collect();
        // In `k (a + b x)` either side could be the linear one, so the set is grown from each end, and the larger wins.
        candidates.sort_by_key(|&i| variables[i].range().is_bounded());
        let forward = linear_set(data, family, candidates.iter().copied(), budget);
        let backward = linear_set(data, family, candidates.iter().rev().copied(), budget);
        let linear = if backward.len() > forward.len() { backward } else { forward };

        let roots = joined(data, |i| families.contains_key(i));
        let is_whole = free.len() <= FEW || families.is_empty() || roots.iter().all(|&root| root == 0);
        let mut separation = Self {
            nonlinear: Vec::new(),
            blocks: Vec::new(),
            shared: Vec::new(),
            held,
            variables,
            is_geometric: false,
        };
        let mut numbers = FxHashMap::default();
        let mut homes = FxHashMap::default();
        for (k, segment) in data.segments.iter().enumerate() {
            let number = *numbers.entry(if is_whole { 0 } else { roots[k] }).or_insert(separation.blocks.len());
            separation.blocks.resize(numbers.len(), Block::default());
            separation.blocks[number].segments.push(k);
            homes.extend(segment.reads().filter(|i| is_whole || families.contains_key(i)).map(|i| (i, number)));
        }
        for i in free {
            let place = separation.nonlinear.len();
            match homes.get(&i).map(|&number| &mut separation.blocks[number]) {
                Some(block) if linear.contains(&family(i)) => {
                    block.linear.push(i);
                    continue;
                }
                Some(block) => block.own.push(place),
                None => separation.shared.push(place),
            }
            separation.nonlinear.push(i);
        }
        separation
    }

    /// Of one block: the same, with only those parameters free that `is_free` takes, and the others held at `values`.
    pub fn restricted(&self, values: &[f64], is_free: impl Fn(&usize) -> bool) -> Self {
        let nonlinear: Vec<usize> = self.nonlinear.iter().copied().filter(&is_free).collect();
        let block = Block {
            segments: self.blocks[0].segments.clone(),
            linear: self.linear().filter(&is_free).collect(),
            own: (0..nonlinear.len()).collect(),
        };
        Self { nonlinear, blocks: vec![block], held: values.to_vec(), ..self.clone() }
    }

    pub fn linear(&self) -> impl Iterator<Item = usize> {
        self.blocks.iter().flat_map(|block| &block.linear).copied()
    }

    pub fn range(&self, i: usize) -> Interval {
        self.variables[i].range()
    }

    /// The nonlinear ones among all the parameters.
    pub fn nonlinear_part(&self, parameters: &[f64]) -> Vec<f64> {
        self.nonlinear.iter().map(|&i| parameters[i]).collect()
    }

    /// All the parameters, with these for the nonlinear ones, and zero for the linear.
    pub fn filled(&self, nonlinear: &[f64]) -> Vec<f64> {
        let mut parameters = self.held.clone();
        self.linear().for_each(|i| parameters[i] = 0.0);
        self.nonlinear.iter().zip(nonlinear).for_each(|(&i, &x)| parameters[i] = x);
        parameters
    }
}
