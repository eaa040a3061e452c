//! The terms that read one slot or two, as tables over their values. Terms of one shape share a table.

use super::network::Steps;
use crate::budget::checkpoint;
use crate::ir::{Node, Tape};
use crate::model::Sequencing;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The tables may have so many cells, or as many as a few of the widest.
const MOST_CELLS: usize = 4_000_000;
const WIDEST_TABLES: usize = 4;
/// A cell with no value counts as so many times the table's range, or its size, above its highest.
const UNDEFINED: f64 = 1e3;
/// Shorter permutations gain nothing from links or from a matrix of weights.
const SHORTEST: usize = 6;
/// Terms between at least one pair of slots in so many are kept as a matrix.
const SPARSEST_MATRIX: usize = 4;
/// The values that each is cheapest next to.
pub const NEIGHBOURS: usize = 8;

/// A term of a slot with another. The table's rows are by the first slot's value.
#[derive(Clone, Copy)]
pub struct Pair {
    pub other: usize,
    pub table: usize,
    pub weight: f64,
}

/// The terms of one table between most slots of a permutation.
pub struct Matrix {
    pub table: usize,
    pub weights: Vec<f64>,
}

/// What is alike between each slot and the next, and between the last and the first. A move of many slots changes it only
/// where the pieces are cut.
pub struct Links {
    pub costs: Vec<f64>,
    pub is_symmetric: bool,
    pub neighbours: Vec<[u32; NEIGHBOURS]>,
}

/// A shape's nodes, constants and tables, and the permutations of its inputs.
type Shape = (Vec<Node>, Vec<u64>, Vec<usize>, [usize; 2]);

pub struct Tabulator<'a> {
    problem: &'a Sequencing,
    /// How much more than usual an undefined cell costs.
    severity: f64,
    known: FxHashMap<Shape, [usize; 2]>,
    room: usize,
    tables: Vec<Vec<f64>>,
    singles: Vec<Vec<f64>>,
    /// By slot, other slot and table. Each term is there from both its sides.
    weights: BTreeMap<(usize, usize, usize), f64>,
    /// Each table's transpose.
    transposes: Vec<usize>,
}

pub struct Tables {
    /// The length of a table's rows.
    pub width: usize,
    pub tables: Vec<Vec<f64>>,
    /// For each slot, the cost of each value. It is empty if there is none.
    pub singles: Vec<Vec<f64>>,
    pub pairs: Vec<Vec<Pair>>,
    /// For each permutation.
    pub matrices: Vec<Vec<Matrix>>,
    pub links: Vec<Option<Links>>,
}

impl<'a> Tabulator<'a> {
    pub fn new(problem: &'a Sequencing, severity: f64) -> Self {
        let room = MOST_CELLS.max(WIDEST_TABLES * problem.width().pow(2));
        let singles = vec![Vec::new(); problem.slots()];
        Self {
            problem,
            severity,
            known: FxHashMap::default(),
            room,
            tables: Vec::new(),
            singles,
            weights: BTreeMap::new(),
            transposes: Vec::new(),
        }
    }

    /// The values of a tape of two slots, with `columns` for the second.
    fn cells(&self, tape: Tape, slots: [usize; 2], columns: usize) -> Vec<f64> {
        let [rows, length] = slots.map(|slot| self.problem.permutation_of(slot).slots.len());
        let mut cells = vec![0.0; self.problem.width() * columns];
        let (mut values, output) = (Vec::new(), tape.outputs[0].index());
        let steps = Steps::new(tape);
        for (a, row) in cells.chunks_mut(columns).enumerate().take(rows) {
            checkpoint(columns * steps.tape.nodes.len());
            for (b, cell) in row.iter_mut().enumerate().take(length) {
                steps.run(
                    &[self.problem.number(slots[0], a as u32), self.problem.number(slots[1], b as u32)],
                    &mut values,
                );
                *cell = values[output];
            }
        }
        let finite = || cells.iter().copied().filter(|cell| cell.is_finite());
        let (least, most) = (finite().fold(0.0, f64::min), finite().fold(0.0, f64::max));
        let undefined = most + UNDEFINED * self.severity * if most > least { most - least } else { 1.0 };
        cells.iter_mut().filter(|cell| !cell.is_finite()).for_each(|cell| *cell = undefined);
        cells
    }

    /// Takes in a term of one slot or two, with a positive weight. Returns false if there is no room for its table.
    pub fn add(&mut self, mut term: Tape, weight: f64) -> bool {
        let read: Vec<usize> = term
            .nodes
            .iter()
            .filter_map(|node| if let Node::Input(i) = *node { Some(i as usize) } else { None })
            .collect();
        term.renumber_inputs(2, |slot| usize::from(slot != read[0]));
        let width = self.problem.width();
        let &[first, second] = &read[..] else {
            let cells = self.cells(term, [read[0]; 2], 1);
            self.singles[read[0]].resize(width, 0.0);
            self.singles[read[0]].iter_mut().zip(cells).for_each(|(sum, cell)| *sum += weight * cell);
            return true;
        };
        let constants = term.constants.iter().map(|constant| constant.value.to_bits()).collect();
        let loops = term.loops.iter().map(|repeated| std::sync::Arc::as_ptr(repeated).addr()).collect();
        let shape = (term.nodes.clone(), constants, loops, [first, second].map(|slot| self.problem.owners[slot]));
        if !self.known.contains_key(&shape) {
            let Some(room) = self.room.checked_sub(2 * width * width) else { return false };
            self.room = room;
            let cells = self.cells(term, [first, second], width);
            let transposed: Vec<f64> = (0..width * width).map(|k| cells[k % width * width + k / width]).collect();
            let places = [self.tables.len(), self.tables.len() + usize::from(transposed != cells)];
            self.tables.extend([cells, transposed].into_iter().take(places[1] - places[0] + 1));
            self.transposes.extend(places.iter().rev().take(places[1] - places[0] + 1));
            self.known.insert(shape.clone(), places);
        }
        self.add_weight(first, second, self.known[&shape][0], weight);
        true
    }

    fn add_weight(&mut self, first: usize, second: usize, table: usize, weight: f64) {
        for key in [(first, second, table), (second, first, self.transposes[table])] {
            *self.weights.entry(key).or_default() += weight;
        }
    }

    /// Takes out the terms that most neighbours have alike. A pair that lacks one gets its negative instead.
    fn links(&mut self, slots: std::ops::Range<usize>) -> Option<Links> {
        let (length, width) = (slots.len(), self.problem.width());
        let next = |slot: usize| if slot + 1 == slots.end { slots.start } else { slot + 1 };
        let mut counts = BTreeMap::<(usize, u64), usize>::new();
        for slot in slots.clone().filter(|_| length >= SHORTEST) {
            for (&(.., table), weight) in self.weights.range((slot, next(slot), 0)..=(slot, next(slot), usize::MAX)) {
                *counts.entry((table, weight.to_bits())).or_default() += 1;
            }
        }
        counts.retain(|_, count| 2 * *count > length);
        let mut costs = vec![0.0; counts.first_key_value().map(|_| width * width)?];
        for (table, weight) in counts.into_keys().map(|(table, bits)| (table, f64::from_bits(bits))) {
            costs.iter_mut().zip(&self.tables[table]).for_each(|(cost, cell)| *cost += weight * cell);
            slots.clone().for_each(|slot| self.add_weight(slot, next(slot), table, -weight));
        }
        let nearest = |a: usize| {
            checkpoint(length);
            let by_cost = |b: &u32, c: &u32| costs[a * width + *b as usize].total_cmp(&costs[a * width + *c as usize]);
            let mut others: Vec<u32> = (0..length as u32).filter(|&b| b as usize != a).collect();
            let count = others.len().min(NEIGHBOURS);
            others.select_nth_unstable_by(count - 1, by_cost);
            std::array::from_fn(|k| others[k % count])
        };
        let neighbours = (0..length).map(nearest).collect();
        let is_symmetric = (0..length).all(|a| (0..a).all(|b| costs[a * width + b] == costs[b * width + a]));
        Some(Links { costs, is_symmetric, neighbours })
    }

    pub fn finish(mut self) -> Tables {
        let problem = self.problem;
        let links = problem.permutations.iter().map(|permutation| self.links(permutation.slots.clone())).collect();
        self.weights.retain(|_, weight| *weight != 0.0);
        let mut counts = FxHashMap::<(usize, usize), usize>::default();
        for &(slot, _, table) in self.weights.keys().filter(|key| problem.owners[key.0] == problem.owners[key.1]) {
            *counts.entry((problem.owners[slot], table)).or_default() += 1;
        }
        let mut pairs = vec![Vec::new(); problem.slots()];
        let mut matrices: Vec<Vec<Matrix>> = problem.permutations.iter().map(|_| Vec::new()).collect();
        for (&(slot, other, table), &weight) in &self.weights {
            let (owner, slots) = (problem.owners[slot], &problem.permutation_of(slot).slots);
            let length = slots.len();
            if !slots.contains(&other)
                || length < SHORTEST
                || counts[&(owner, table)] * SPARSEST_MATRIX < length * length
            {
                pairs[slot].push(Pair { other, table, weight });
                continue;
            }
            let known = matrices[owner].iter().position(|matrix| matrix.table == table);
            let place = known.unwrap_or(matrices[owner].len());
            matrices[owner].extend(known.is_none().then(|| Matrix { table, weights: vec![0.0; length * length] }));
            matrices[owner][place].weights[(slot - slots.start) * length + other - slots.start] = weight;
        }
        Tables { width: problem.width(), tables: self.tables, singles: self.singles, pairs, matrices, links }
    }
}

impl Tables {
    #[inline(always)]
    fn row(&self, table: usize, value: u32) -> &[f64] {
        &self.tables[table][value as usize * self.width..][..self.width]
    }

    /// The change in a slot's own terms and its pairs, if it alone took another value.
    #[inline]
    pub fn sparse_change(&self, slot: usize, value: u32, order: &[u32]) -> f64 {
        let single = &self.singles[slot];
        let own = if single.is_empty() { 0.0 } else { single[value as usize] - single[order[slot] as usize] };
        self.pairs[slot].iter().fold(own, |sum, pair| {
            let other = order[pair.other] as usize;
            sum + pair.weight * (self.row(pair.table, value)[other] - self.row(pair.table, order[slot])[other])
        })
    }

    /// The change in a matrix's terms, if one slot alone took another value. Slots are counted, and `order` begins, with its permutation.
    pub fn matrix_change(&self, matrix: &Matrix, slot: usize, value: u32, order: &[u32]) -> f64 {
        let (new, old) = (self.row(matrix.table, value), self.row(matrix.table, order[slot]));
        let weights = &matrix.weights[slot * order.len()..];
        weights.iter().zip(order).map(|(weight, &other)| weight * (new[other as usize] - old[other as usize])).sum()
    }

    /// The change in a matrix's terms if two slots traded values, in one pass.
    #[inline(always)]
    pub fn matrix_swap(&self, matrix: &Matrix, i: usize, j: usize, order: &[u32]) -> f64 {
        let (a, b) = (order[i] as usize, order[j] as usize);
        let (of_a, of_b) = (self.row(matrix.table, order[i]), self.row(matrix.table, order[j]));
        let weights = |slot: usize| &matrix.weights[slot * order.len()..][..order.len()];
        let (at_i, at_j) = (weights(i), weights(j));
        let term = |k: usize| (at_i[k] - at_j[k]) * (of_b[order[k] as usize] - of_a[order[k] as usize]);
        // Two sums, so that an addition need not wait for the last.
        let mut sums = [0.0; 2];
        let mut k = 1;
        while k < order.len() {
            sums = [sums[0] + term(k - 1), sums[1] + term(k)];
            k += 2;
        }
        let last = if k == order.len() { term(k - 1) } else { 0.0 };
        sums[0] + sums[1] + last + at_j[i] * ((of_b[a] - of_a[a]) - (of_b[b] - of_a[b]))
    }
}
