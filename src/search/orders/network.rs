//! Keeps a weighted sum of terms up to date as some inputs change, by recomputing only the nodes that follow from those.

use crate::ir::func::{MAX, MIN};
use crate::ir::{Column, Node, Tape};

/// In compiled operations, for a node that is recomputed in a sweep, and for one that is sought out.
const SWEPT_COST: u64 = 14;
const SOUGHT_COST: u64 = 56;
/// The inputs whose reach is counted, to choose between those ways.
const SAMPLED_INPUTS: usize = 5;

/// A tape whose commonest nodes need no call.
pub struct Steps {
    pub tape: Tape,
    /// The entries of each loop that is a table.
    tables: Vec<Option<Column>>,
}

impl Steps {
    pub fn new(tape: Tape) -> Self {
        Self { tables: tape.loops.iter().map(|repeated| repeated.entries().cloned()).collect(), tape }
    }

    #[inline(always)]
    fn result(&self, node: Node, inputs: &[f64], values: &[f64]) -> f64 {
        let choose = |a: f64, b: f64, is_first: bool| std::hint::select_unpredictable(is_first | a.is_nan(), a, b);
        match node {
            Node::Total(k, place) if let Some(table) = &self.tables[k as usize] => table.entry(values[place.index()]),
            Node::Call(f, a, b) if f == &MAX => {
                choose(values[a.index()], values[b.index()], values[a.index()] > values[b.index()])
            }
            Node::Call(f, a, b) if f == &MIN => {
                choose(values[a.index()], values[b.index()], values[a.index()] < values[b.index()])
            }
            _ => self.tape.result(node, inputs, values),
        }
    }

    /// Every node's value.
    pub fn run(&self, inputs: &[f64], values: &mut Vec<f64>) {
        values.clear();
        for &node in &self.tape.nodes {
            values.push(self.result(node, inputs, values));
        }
    }
}

pub struct Network {
    steps: Steps,
    /// Each node's weight in the sum.
    weights: Vec<f64>,
    terms: Vec<usize>,
    /// The readers of node `k` are at `starts[k]..starts[k + 1]`.
    readers: Vec<u32>,
    starts: Vec<u32>,
    /// The node of each input that is read.
    inputs: Vec<Option<usize>>,
    /// What a term counts for where it has no finite value.
    undefined: f64,
    /// Whether an input reaches so many nodes, as a job reaches all later ones, that seeking them out does not pay.
    is_swept: bool,
    /// The operations in sums over data, which any change is taken to touch.
    data_work: u64,
}

/// The values at one point, and the way back from a trial.
#[derive(Default)]
pub struct Values {
    inputs: Vec<f64>,
    nodes: Vec<f64>,
    /// A bit for each node that must be recomputed, and the words that may have one.
    stale: Vec<u64>,
    stale_words: std::ops::Range<usize>,
    /// The inputs that a trial has set, and then the nodes that it has sought out, with their old values.
    set: Vec<(usize, f64)>,
    trail: Vec<(usize, f64)>,
    /// The old values of the last nodes, after a sweep over those.
    swept: Vec<f64>,
}

impl Network {
    /// The tape has an output for each weight.
    pub fn new(tape: Tape, term_weights: &[f64], undefined: f64) -> Self {
        let count = tape.nodes.len();
        let mut weights = vec![0.0; count];
        tape.outputs.iter().zip(term_weights).for_each(|(output, weight)| weights[output.index()] += weight);
        let mut inputs = vec![None; tape.inputs];
        let mut edges = Vec::new();
        for (id, node) in tape.iter() {
            edges.extend(node.operands().into_iter().map(|operand| (operand.0, id.0)));
            if let Node::Input(i) = node {
                inputs[i as usize] = Some(id.index());
            }
        }
        edges.sort_unstable();
        let reach = |&input: &usize| {
            let follows = tape.scan(|id, node, follows: &[bool]| {
                id.index() == input || node.operands().iter().any(|a| follows[a.index()])
            });
            follows.into_iter().filter(|&follows| follows).count() as u64
        };
        let read: Vec<usize> = inputs.iter().flatten().copied().collect();
        let reaches: Vec<u64> = read.iter().step_by(read.len() / SAMPLED_INPUTS + 1).map(reach).collect();
        // A move changes two inputs at least.
        let is_swept = 2 * SOUGHT_COST * reaches.iter().sum::<u64>() > SWEPT_COST * (count * reaches.len()) as u64;
        Self {
            terms: (0..count).filter(|&k| weights[k] != 0.0).collect(),
            weights,
            starts: (0..=count as u32).map(|k| edges.partition_point(|edge| edge.0 < k) as u32).collect(),
            readers: edges.into_iter().map(|edge| edge.1).collect(),
            inputs,
            undefined,
            is_swept,
            data_work: (tape.size() - count) as u64,
            steps: Steps::new(tape),
        }
    }

    pub fn reads(&self, input: usize) -> bool {
        self.inputs[input].is_some()
    }

    pub fn values_at(&self, inputs: Vec<f64>) -> Values {
        let mut values = Values { inputs, stale: vec![0; self.weights.len().div_ceil(64)], ..Values::default() };
        self.steps.run(&values.inputs, &mut values.nodes);
        values
    }

    #[inline(always)]
    fn term_change(&self, k: usize, before: f64, after: f64) -> f64 {
        let term = |value: f64| if value.is_finite() { self.weights[k] * value } else { self.undefined };
        term(after) - term(before)
    }

    #[inline]
    pub fn set(&self, input: usize, value: f64, values: &mut Values) {
        let Some(k) = self.inputs[input] else { return };
        let words = if values.set.is_empty() { k / 64..k / 64 } else { values.stale_words.clone() };
        values.stale_words = words.start.min(k / 64)..words.end.max(k / 64 + 1);
        values.stale[k / 64] |= 1 << (k % 64);
        values.set.push((input, std::mem::replace(&mut values.inputs[input], value)));
    }

    fn sweep(&self, values: &mut Values, work: &mut u64) -> f64 {
        let Values { inputs, nodes, stale, stale_words, swept, .. } = values;
        let first = 64 * stale_words.start + stale[stale_words.start].trailing_zeros() as usize;
        stale[stale_words.clone()].fill(0);
        swept.extend_from_slice(&nodes[first..]);
        for (k, &node) in self.steps.tape.nodes.iter().enumerate().skip(first) {
            nodes[k] = self.steps.result(node, inputs, nodes);
        }
        *work += SWEPT_COST * swept.len() as u64;
        self.terms
            .iter()
            .rev()
            .take_while(|&&k| k >= first)
            .map(|&k| self.term_change(k, swept[k - first], nodes[k]))
            .sum()
    }

    fn seek(&self, values: &mut Values, work: &mut u64) -> f64 {
        let Values { inputs, nodes, stale, stale_words: words, trail, .. } = values;
        let mut change = 0.0;
        while words.start < words.end {
            let bits = stale[words.start];
            if bits == 0 {
                words.start += 1;
                continue;
            }
            stale[words.start] = bits & (bits - 1);
            let k = 64 * words.start + bits.trailing_zeros() as usize;
            let node = self.steps.tape.nodes[k];
            let (before, value) = (nodes[k], self.steps.result(node, inputs, nodes));
            *work += SOUGHT_COST;
            // A list of arguments has no value that could show its change.
            if value.to_bits() == before.to_bits() && !matches!(node, Node::Arguments(..)) {
                continue;
            }
            nodes[k] = value;
            trail.push((k, before));
            if self.weights[k] != 0.0 {
                change += self.term_change(k, before, value);
            }
            for &reader in &self.readers[self.starts[k] as usize..self.starts[k + 1] as usize] {
                stale[reader as usize / 64] |= 1 << (reader % 64);
                words.end = words.end.max(reader as usize / 64 + 1);
            }
        }
        change
    }

    /// The change in the sum by the inputs that have been set.
    #[inline]
    pub fn change(&self, values: &mut Values, work: &mut u64) -> f64 {
        if values.set.is_empty() {
            return 0.0;
        }
        *work += self.data_work;
        if self.is_swept { self.sweep(values, work) } else { self.seek(values, work) }
    }
}

impl Values {
    /// Ends a trial.
    #[inline]
    pub fn finish(&mut self, is_kept: bool) {
        if !is_kept && !self.set.is_empty() {
            self.set.iter().for_each(|&(input, before)| self.inputs[input] = before);
            self.trail.iter().for_each(|&(k, before)| self.nodes[k] = before);
            let first = self.nodes.len() - self.swept.len();
            self.nodes[first..].copy_from_slice(&self.swept);
        }
        self.set.clear();
        self.trail.clear();
        self.swept.clear();
    }
}
