//! Which parameters enter a model linearly, and which belong to one group of rows alone.

use super::data::{Data, Segment};
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::parts::Sets;
use crate::ir::{Id, Node, Tape};
use crate::linalg::gather;
use crate::model::Variable;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// A shorter residual is separated within milliseconds, so that is done even if time is up.
const LONG_TAPE: usize = 10_000;
/// Up to so many parameters are treated as one block, whatever their groups.
const FEW: usize = 16;

/// Some segments, and the parameters that no other segments read.
#[derive(Clone, Default)]
pub struct Block {
    pub segments: Vec<usize>,
    pub linear: Vec<usize>,
    /// The nonlinear ones, as places in [`Separation::nonlinear`].
    pub private: Vec<usize>,
}

#[derive(Clone)]
pub struct Separation {
    pub nonlinear: Vec<usize>,
    pub blocks: Vec<Block>,
    /// The parameters that several blocks may read, as places in `nonlinear`. None of them counts as linear.
    pub shared: Vec<usize>,
    /// For all the parameters, the value at which each is held if it is neither linear nor nonlinear.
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

/// Takes each candidate in turn that keeps all residuals affine in all that were taken. A family counts as one.
fn linear_set(
    data: &Data,
    family: impl Fn(usize) -> usize,
    candidates: impl Iterator<Item = usize>,
    budget: &Budget,
) -> FxHashSet<usize> {
    let mut seen = FxHashSet::default();
    let one_of_each_formula: Vec<&Segment> =
        data.segments.iter().filter(|segment| seen.insert(Arc::as_ptr(&segment.formula))).collect();
    let is_short = one_of_each_formula.iter().all(|segment| segment.formula.residual.nodes.len() < LONG_TAPE);
    let mut set = FxHashSet::default();
    for candidate in candidates.take_while(|_| is_short || !budget.is_over()) {
        set.insert(candidate);
        let stays_affine = |segment: &&Segment| {
            let slots = (0..segment.parameters.len()).filter(|&slot| set.contains(&family(segment.parameters[slot])));
            is_affine(&segment.formula.residual, &slots.collect::<Vec<_>>())
        };
        if !one_of_each_formula.iter().all(stays_affine) {
            set.remove(&candidate);
        }
    }
    set
}

/// The families of the `free` parameters that are to be solved for. Whole ones and those of differential equations never are.
fn linear_families(
    data: &Data,
    variables: &[Variable],
    free: &[usize],
    family: impl Fn(usize) -> usize + Copy,
    budget: &Budget,
) -> FxHashSet<usize> {
    let experiments = data.segments.iter().flat_map(|segment| &segment.experiment);
    let in_equations = experiments.flat_map(|experiment| &experiment.parameters);
    let whole = free.iter().filter(|&&i| variables[i].integer);
    let mut passed_over: FxHashSet<usize> = in_equations.chain(whole).map(|&i| family(i)).collect();
    let mut candidates: Vec<usize> = free.iter().map(|&i| family(i)).filter(|&i| passed_over.insert(i)).collect();
    // In `k (a + b x)` either side could be the linear one, so the set is grown from each end, and the larger wins.
    candidates.sort_by_cached_key(|&i| variables[i].range().is_bounded());
    let forward = linear_set(data, family, candidates.iter().copied(), budget);
    let backward = linear_set(data, family, candidates.iter().rev().copied(), budget);
    if backward.len() > forward.len() { backward } else { forward }
}

/// For each segment, the first that is joined to it by parameters of groups.
pub fn joined(data: &Data, is_of_a_group: impl Fn(&usize) -> bool) -> Vec<usize> {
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
    /// Holds only the parameters that their bounds fix, and those that no row reads, as for a label with no complete row.
    pub fn of(data: &Data, budget: &Budget) -> Self {
        let variables = &data.formulas.model.variables;
        let mut held: Vec<f64> =
            variables.iter().map(|variable| 0f64.clamp(variable.range().lo, variable.range().hi)).collect();
        for i in data.parameters_read().into_iter().filter(|&i| !variables[i].range().is_point()) {
            held[i] = f64::NAN;
        }
        Self::new(data, variables[..].into(), held, budget)
    }

    /// `held` has NaN for each parameter that is free. One that there was no time to examine counts as nonlinear, which
    /// is never wrong.
    pub fn new(data: &Data, variables: Arc<[Variable]>, held: Vec<f64>, budget: &Budget) -> Self {
        let families = &data.formulas.families;
        let family = |i: usize| families[i].unwrap_or(i);
        let mut free = data.parameters_read();
        free.retain(|&i| held[i].is_nan());
        let linear = linear_families(data, &variables, &free, family, budget);

        let roots = joined(data, |&i| families[i].is_some() && held[i].is_nan());
        let has_groups = free.iter().any(|&i| families[i].is_some());
        let is_one_block = free.len() <= FEW || !has_groups || roots.iter().all(|&root| root == 0);
        let mut blocks: Vec<Block> = Vec::new();
        let mut block_of_root = FxHashMap::default();
        let mut block_of_parameter = FxHashMap::default();
        for (k, segment) in data.segments.iter().enumerate() {
            let block = *block_of_root.entry(if is_one_block { 0 } else { roots[k] }).or_insert(blocks.len());
            blocks.resize(block_of_root.len(), Block::default());
            blocks[block].segments.push(k);
            let private = segment.reads().filter(|&i| is_one_block || families[i].is_some());
            block_of_parameter.extend(private.map(|i| (i, block)));
        }
        let mut nonlinear = Vec::new();
        let mut shared = Vec::new();
        for i in free {
            match block_of_parameter.get(&i) {
                Some(&block) if linear.contains(&family(i)) => {
                    blocks[block].linear.push(i);
                    continue;
                }
                Some(&block) => blocks[block].private.push(nonlinear.len()),
                None => shared.push(nonlinear.len()),
            }
            nonlinear.push(i);
        }
        Self { nonlinear, blocks, shared, held, variables, is_geometric: false }
    }

    /// For a problem of one block: with only those parameters free that `is_free` takes, and the others held at `values`.
    pub fn restricted(&self, values: &[f64], is_free: impl Fn(&usize) -> bool) -> Self {
        let nonlinear: Vec<usize> = self.nonlinear.iter().copied().filter(&is_free).collect();
        let block = Block {
            segments: self.blocks[0].segments.clone(),
            linear: self.linear().filter(&is_free).collect(),
            private: (0..nonlinear.len()).collect(),
        };
        Self { nonlinear, blocks: vec![block], held: values.to_vec(), ..self.clone() }
    }

    /// Whether these nonlinear parameters are within their bounds.
    pub fn admits(&self, nonlinear: &[f64]) -> bool {
        self.nonlinear.iter().zip(nonlinear).all(|(&i, &x)| self.range(i).contains(x))
    }

    pub fn linear(&self) -> impl Iterator<Item = usize> {
        self.blocks.iter().flat_map(|block| &block.linear).copied()
    }

    pub fn range(&self, i: usize) -> Interval {
        self.variables[i].range()
    }

    /// The nonlinear ones among all the parameters.
    pub fn nonlinear_part(&self, parameters: &[f64]) -> Vec<f64> {
        gather(parameters, &self.nonlinear)
    }

    /// All the parameters, with these for the nonlinear ones, and zero for the linear.
    pub fn filled(&self, nonlinear: &[f64]) -> Vec<f64> {
        let mut parameters = self.held.clone();
        self.linear().for_each(|i| parameters[i] = 0.0);
        self.nonlinear.iter().zip(nonlinear).for_each(|(&i, &x)| parameters[i] = x);
        parameters
    }
}
