//! Keeps a weighted sum of terms up to date as some inputs change, by recomputing only the nodes whose operands did.

use crate::ir::{Node, Tape};

/// In compiled operations, for each node that is recomputed.
const NODE_COST: u64 = 30;

/// A node's value, with a table's entry read in place.
#[inline(always)]
pub fn result(tape: &Tape, node: Node, inputs: &[f64], values: &[f64]) -> f64 {
    match node {
        Node::Total(k, place) if let Some(entries) = tape.loops[k as usize].entries() => {
            entries.entry(values[place.index()])
        }
        _ => tape.result(node, inputs, values),
    }
}

/// Every node's value.
pub fn run(tape: &Tape, inputs: &[f64], values: &mut Vec<f64>) {
    values.clear();
    for &node in &tape.nodes {
        values.push(result(tape, node, inputs, values));
    }
}

pub struct Network {
    tape: Tape,
    /// Each node's weight in the sum.
    weights: Vec<f64>,
    /// The readers of node `k` are at `starts[k]..starts[k + 1]`.
    readers: Vec<u32>,
    starts: Vec<u32>,
    /// The node of each input that is read.
    inputs: Vec<Option<u32>>,
    /// What a term counts for where it has no finite value.
    undefined: f64,
}

/// The values at one point, and the way back from a trial.
#[derive(Default)]
pub struct Values {
    nodes: Vec<f64>,
    /// A bit for each node that must be recomputed, and the words that may have one.
    stale: Vec<u64>,
    stale_words: std::ops::Range<usize>,
    trail: Vec<(u32, f64)>,
    change: f64,
}

impl Network {
    /// The tape has an output for each weight.
    pub fn new(tape: Tape, term_weights: &[f64], undefined: f64) -> Self {
        let mut weights = vec![0.0; tape.nodes.len()];
        tape.outputs.iter().zip(term_weights).for_each(|(output, weight)| weights[output.index()] += weight);
        let mut inputs = vec![None; tape.inputs];
        let mut edges = Vec::new();
        for (id, node) in tape.iter() {
            edges.extend(node.operands().into_iter().map(|operand| (operand.0, id.0)));
            if let Node::Input(i) = node {
                inputs[i as usize] = Some(id.0);
            }
        }
        edges.sort_unstable();
        let starts = (0..=tape.nodes.len() as u32).map(|k| edges.partition_point(|edge| edge.0 < k) as u32).collect();
        Self { tape, weights, readers: edges.into_iter().map(|edge| edge.1).collect(), starts, inputs, undefined }
    }

    pub fn reads(&self, input: usize) -> bool {
        self.inputs[input].is_some()
    }

    #[inline(always)]
    fn term(&self, k: usize, value: f64) -> f64 {
        if value.is_finite() { self.weights[k] * value } else { self.undefined }
    }

    /// Computes everything, and returns the sum.
    pub fn reset(&self, inputs: &[f64], values: &mut Values, work: &mut u64) -> f64 {
        run(&self.tape, inputs, &mut values.nodes);
        values.stale.resize(self.tape.nodes.len().div_ceil(64), 0);
        *work += NODE_COST * self.tape.size() as u64;
        (0..self.weights.len()).filter(|&k| self.weights[k] != 0.0).map(|k| self.term(k, values.nodes[k])).sum()
    }

    #[inline(always)]
    fn store(&self, k: usize, value: f64, values: &mut Values) {
        let before = std::mem::replace(&mut values.nodes[k], value);
        values.trail.push((k as u32, before));
        if self.weights[k] != 0.0 {
            values.change += self.term(k, value) - self.term(k, before);
        }
        let readers = &self.readers[self.starts[k] as usize..self.starts[k + 1] as usize];
        for &reader in readers {
            values.stale[reader as usize / 64] |= 1 << (reader % 64);
        }
        if let Some(&last) = readers.last() {
            values.stale_words.end = values.stale_words.end.max(last as usize / 64 + 1);
        }
    }

    #[inline]
    pub fn set(&self, input: usize, value: f64, values: &mut Values) {
        let Some(k) = self.inputs[input] else { return };
        let word = k as usize / 64;
        values.stale_words.start = if values.trail.is_empty() { word } else { values.stale_words.start.min(word) };
        self.store(k as usize, value, values);
    }

    /// The change in the sum by the inputs that have been set.
    #[inline]
    pub fn change(&self, values: &mut Values, work: &mut u64) -> f64 {
        let mut word = values.stale_words.start;
        while word < values.stale_words.end {
            let bits = values.stale[word];
            if bits == 0 {
                word += 1;
                continue;
            }
            values.stale[word] = bits & (bits - 1);
            let k = 64 * word + bits.trailing_zeros() as usize;
            let node = self.tape.nodes[k];
            let value = result(&self.tape, node, &[], &values.nodes);
            *work += NODE_COST;
            if let Node::Total(repeated, _) = node
                && self.tape.loops[repeated as usize].entries().is_none()
            {
                *work += (self.tape.loops[repeated as usize].rows * self.tape.loops[repeated as usize].term.nodes.len())
                    as u64;
            }
            // A list of arguments has no value that could show its change.
            if value.to_bits() != values.nodes[k].to_bits() || matches!(node, Node::Arguments(..)) {
                self.store(k, value, values);
            }
        }
        values.stale_words = 0..0;
        std::mem::take(&mut values.change)
    }
}

impl Values {
    /// Ends a trial.
    #[inline]
    pub fn finish(&mut self, is_kept: bool) {
        if !is_kept {
            self.trail.iter().for_each(|&(k, before)| self.nodes[k as usize] = before);
        }
        self.trail.clear();
    }
}
