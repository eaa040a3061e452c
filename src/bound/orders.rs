//! Branch and bound over permutations, which fills the slots one after another.
//!
//! Terms and rows that read one slot or two are tabulated, rounded down to a grid on which all their sums are exact.
//! What the filled slots add to each value of an empty
//! one is a matrix of costs, whose row and column minima bound any assignment. The other terms are enclosed as they stand.

use super::cover::Cover;
use super::evidence::Bounds;
use crate::budget::{Budget, INTERVAL_COST};
use crate::interval::Interval;
use crate::interval::round::add_down;
use crate::ir::structure::WeightedSum;
use crate::ir::{Graph, Id, Tape};
use crate::model::{Sequencing, Support, Variable};
use std::collections::BTreeMap;

/// The most costs in a matrix, of which there is one for each slot.
const LARGEST_MATRIX: usize = 20_000;
/// In compiled operations: a node of the tree, a row of its costs, one cost, and a node of the other terms.
const NODE_COST: u64 = 600;
const ROW_COST: u64 = 80;
const CELL_COST: u64 = 6;
const REST_COST: u64 = 3 * INTERVAL_COST;
/// The clock is read once in so many nodes.
const CLOCK_EVERY: u64 = 256;

/// Whoever solves the problem that is left once all slots are filled.
pub trait Leaves {
    /// Orders whose values are at least this are of no interest.
    fn cutoff(&self) -> f64;
    /// That problem's bounds, whether it attains its minimum, and the work that it took.
    fn solve(&mut self, order: &[u32]) -> (Bounds, bool, u64);
}

/// The first and the last slot that a part reads.
type Slots = (usize, usize);

/// A sum and some rows, as the first output and the others.
struct Part {
    tape: Tape,
    allowed: Vec<Interval>,
}

impl Part {
    fn outputs(g: &mut Graph, terms: &[Id], rows: &[(Id, Interval)]) -> (Vec<Id>, Vec<Interval>) {
        (
            [g.sum(terms)].into_iter().chain(rows.iter().map(|row| row.0)).collect(),
            rows.iter().map(|row| row.1).collect(),
        )
    }

    /// Infinite if no point of the box has a value and meets the rows.
    fn lower(&self, sides: &[Interval], values: &mut Vec<Interval>) -> f64 {
        self.tape.run(sides, values);
        let output = |k: usize| values[self.tape.outputs[k].index()];
        let is_broken = self.allowed.iter().zip(1..).any(|(&allowed, k)| output(k).meet(allowed).is_empty());
        if is_broken || output(0).is_empty() { f64::INFINITY } else { output(0).lo }
    }
}

/// Rounds all these down to multiples of one power of two, so that no sum of one from each list, nor a few such sums, rounds.
/// Infinity means that there is no point. `None` if some number is too large for that.
fn round_to_grid(lists: &mut [&mut [f64]]) -> Option<()> {
    const EXACT_BITS: f64 = 49.0;
    let largest =
        |list: &&mut [f64]| list.iter().filter(|x| **x < f64::INFINITY).fold(0.0, |most, x| x.abs().max(most));
    let total = Some(lists.iter().map(largest).sum::<f64>().max(f64::MIN_POSITIVE.sqrt()))
        .filter(|total| *total < f64::MAX.sqrt())?;
    let step = (total.log2().ceil() - EXACT_BITS).exp2();
    // The quotient of a tiny negative number could round to zero.
    let rounded = |x: f64| if x < 0.0 { (x / step).floor().min(-1.0) } else { (x / step).floor() } * step;
    lists.iter_mut().flat_map(|list| list.iter_mut()).for_each(|x| *x = rounded(*x));
    Some(())
}

#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// A node whose children fill the next slot.
#[derive(Clone, Default)]
struct Level {
    /// The terms that read only filled slots.
    filled: f64,
    /// For each slot and value, its terms with the filled slots.
    costs: Vec<f64>,
    bound: f64,
    /// The values that are still to be tried, each with its own bound, the most promising last.
    choices: Vec<(u32, f64)>,
    /// The part of the whole tree that each child is.
    share: f64,
}

pub struct OrderTree<'a> {
    problem: &'a Sequencing,
    width: usize,
    /// For each slot, the later ones that it shares terms with, and their table by its value and theirs.
    pairs: Vec<Vec<(usize, Vec<f64>)>>,
    /// For each slot and value, the least of its terms with later slots.
    ahead: Vec<f64>,
    rest: Part,
    sides: Vec<Interval>,
    values: Vec<Interval>,
    levels: Vec<Level>,
    order: Vec<u32>,
    /// For each value of each permutation, counted from its first slot: infinity if it is in a filled slot, or else zero.
    taken: Vec<f64>,
    /// The least that each value adds to a row's minimum, and the row that is being read.
    column_minima: Vec<f64>,
    row: Vec<f64>,
    closed: Cover,
    pub nodes: u64,
    pub work: u64,
    /// The part of the tree that is closed, if all children of a node were alike.
    pub progress: f64,
}

impl<'a> OrderTree<'a> {
    /// The bound from the objective's enclosure alone, for a problem that is too large for a tree.
    pub fn natural(problem: &Sequencing, cover: &mut Cover) {
        cover.close_at(problem.tape.value(&Self::box_of(problem)).lo, problem.others.is_empty());
    }

    fn box_of(problem: &Sequencing) -> Vec<Interval> {
        let side = |slot: usize| {
            Interval::new(
                problem.number(slot, 0),
                problem.number(slot, problem.permutation_of(slot).slots.len() as u32 - 1),
            )
        };
        (0..problem.slots()).map(side).chain(problem.others.iter().map(Variable::outer)).collect()
    }

    /// The terms and rows by the slots that they read, and those that read more.
    fn parts(problem: &Sequencing) -> (Vec<(Slots, Part)>, Part) {
        type Members = (Vec<Id>, Vec<(Id, Interval)>);
        let (mut g, outputs) = Graph::of(&problem.tape);
        let supports = problem.supports(&g);
        let key = |id: Id| match supports[id.index()] {
            Support::One(slot) => Some((slot, slot)),
            Support::Two(first, second) => Some((first, second)),
            _ => None,
        };
        let sum = WeightedSum::of(&g, outputs[0], |_, _| false);
        let mut groups = BTreeMap::<_, Members>::from([(None, (vec![g.literal(sum.offset)], Vec::new()))]);
        for (weight, term) in sum.terms {
            groups.entry(key(term)).or_default().0.push(g.scale(weight, term));
        }
        for (&value, &allowed) in outputs[1..].iter().zip(&problem.allowed) {
            groups.entry(key(value)).or_default().1.push((value, allowed));
        }
        let groups: Vec<_> =
            groups.into_iter().map(|(key, (terms, rows))| (key, Part::outputs(&mut g, &terms, &rows))).collect();
        let mut extract = g.extractor();
        let mut parts =
            groups.into_iter().map(|(key, (outputs, allowed))| (key, Part { tape: extract(&outputs), allowed }));
        let (_, rest) = parts.next().expect("the constant comes first");
        (parts.filter_map(|(key, part)| Some((key?, part))).collect(), rest)
    }

    /// `None` if its tables would take more than `most_work`.
    pub fn new(problem: &'a Sequencing, most_work: u64) -> Option<Self> {
        let (slots, width) = (problem.slots(), problem.width());
        if slots * width > LARGEST_MATRIX {
            return None;
        }
        let (parts, rest) = Self::parts(problem);
        let cells = |(first, second): (usize, usize)| if first == second { width } else { width * width };
        let work = INTERVAL_COST * parts.iter().map(|(key, part)| (cells(*key) * part.tape.size()) as u64).sum::<u64>();
        if work > most_work {
            return None;
        }
        let mut sides = Self::box_of(problem);
        let mut values = Vec::new();
        let length = |slot: usize| problem.permutation_of(slot).slots.len();
        let mut costs: Vec<f64> =
            (0..slots * width).map(|k| if k % width < length(k / width) { 0.0 } else { f64::INFINITY }).collect();
        let mut ahead = vec![0.0; slots * width];
        let mut pairs = vec![Vec::new(); slots];
        for ((first, second), part) in parts {
            let mut lower = |a: usize, b: usize| {
                sides[second] = Interval::point(problem.number(second, b as u32));
                sides[first] = Interval::point(problem.number(first, a as u32));
                part.lower(&sides, &mut values)
            };
            if first == second {
                (0..length(first)).for_each(|a| costs[first * width + a] = lower(a, a));
                continue;
            }
            let mut table = vec![f64::INFINITY; width * width];
            for (a, row) in table.chunks_mut(width).enumerate().take(length(first)) {
                let others = (0..length(second)).filter(|&b| b != a || problem.owners[first] != problem.owners[second]);
                others.for_each(|b| row[b] = lower(a, b));
            }
            pairs[first].push((second, table));
        }
        let tables = pairs.iter_mut().flatten().map(|(_, table)| &mut table[..]);
        round_to_grid(&mut costs.chunks_mut(width).chain(tables).collect::<Vec<_>>())?;
        for (ahead, pairs) in ahead.chunks_mut(width).zip(&pairs) {
            for (value, row) in pairs.iter().flat_map(|(_, table)| table.chunks(width).enumerate()) {
                ahead[value] += row.iter().copied().fold(f64::INFINITY, least);
            }
        }
        let mut tree = Self {
            problem,
            width,
            pairs,
            ahead,
            rest,
            sides,
            values,
            levels: vec![Level { costs, ..Level::default() }; slots + 1],
            order: Vec::new(),
            taken: vec![0.0; slots],
            row: Vec::new(),
            column_minima: vec![0.0; width],
            closed: Cover::default(),
            nodes: 0,
            work,
            progress: 0.0,
        };
        tree.open(f64::NEG_INFINITY, 1.0);
        Some(tree)
    }

    /// Reads a slot's costs into `row`, less their minimum, which it returns.
    #[inline]
    fn reduce(&mut self, slot: usize) -> f64 {
        let taken = &self.taken[self.problem.permutation_of(slot).slots.clone()];
        let costs =
            self.levels[self.order.len()].costs[slot * self.width..].iter().zip(&self.ahead[slot * self.width..]);
        self.row.clear();
        self.row.extend(costs.zip(taken).map(|((cost, ahead), taken)| cost + ahead + taken));
        let minimum = self.row.iter().copied().fold(f64::INFINITY, least);
        self.row.iter_mut().for_each(|cost| *cost -= minimum);
        self.work += ROW_COST + CELL_COST * self.row.len() as u64;
        minimum
    }

    /// The bound from the tables alone. It leaves the column minima of the next slot's permutation.
    fn tabulated_bound(&mut self) -> f64 {
        let depth = self.order.len();
        let mut bound = self.levels[depth].filled;
        for permutation in
            self.problem.permutations.iter().rev().take_while(|permutation| permutation.slots.end > depth)
        {
            self.column_minima.fill(f64::INFINITY);
            for slot in permutation.slots.start.max(depth)..permutation.slots.end {
                bound += self.reduce(slot);
                if bound == f64::INFINITY {
                    return bound;
                }
                self.column_minima
                    .iter_mut()
                    .zip(&self.row)
                    .for_each(|(minimum, &cost)| *minimum = least(*minimum, cost));
                if self.rest.tape.nodes.len() > 1 {
                    let is_open = |cost: &f64| *cost < f64::INFINITY;
                    let ends = [self.row.iter().position(is_open), self.row.iter().rposition(is_open)];
                    let [lo, hi] = ends.map(|end| permutation.least + end.unwrap_or(0) as f64);
                    self.sides[slot] = Interval::new(lo, hi);
                }
            }
            let free = self
                .column_minima
                .iter()
                .zip(&self.taken[permutation.slots.clone()])
                .filter(|(_, taken)| **taken == 0.0);
            bound += free.map(|(minimum, _)| minimum).sum::<f64>();
        }
        bound
    }

    /// Bounds the node whose slots are filled, which is this share of the tree, and lists its children. `known` is a
    /// bound for it already.
    fn open(&mut self, known: f64, share: f64) {
        let slot = self.order.len();
        let tabulated = self.tabulated_bound();
        self.levels[slot].choices.clear();
        self.levels[slot].bound = tabulated;
        if tabulated == f64::INFINITY {
            return;
        }
        self.work += REST_COST * self.rest.tape.size() as u64;
        let rest = self.rest.lower(&self.sides, &mut self.values);
        let with_rest = |tabulated: f64| {
            known.max(if tabulated.max(rest) == f64::INFINITY { f64::INFINITY } else { add_down(tabulated, rest) })
        };
        self.levels[slot].bound = with_rest(tabulated);
        if slot == self.problem.slots() {
            return;
        }
        self.reduce(slot);
        let level = &mut self.levels[slot];
        let open = (0..).zip(self.row.iter().zip(&self.column_minima)).filter(|(_, (cost, _))| **cost < f64::INFINITY);
        level.choices.extend(open.map(|(value, (cost, minimum))| (value, with_rest(tabulated + (cost - minimum)))));
        level.choices.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        level.share = share / level.choices.len() as f64;
    }

    fn fill(&mut self, value: u32) {
        let (slot, width) = (self.order.len(), self.width);
        let [parent, child] = self.levels.get_disjoint_mut([slot, slot + 1]).expect("there is a level for each slot");
        child.filled = parent.filled + parent.costs[slot * width + value as usize];
        child.costs[slot * width..].copy_from_slice(&parent.costs[slot * width..]);
        for (later, table) in &self.pairs[slot] {
            let added = &table[value as usize * width..][..width];
            child.costs[later * width..].iter_mut().zip(added).for_each(|(cost, &added)| *cost += added);
        }
        self.sides[slot] = Interval::point(self.problem.number(slot, value));
        self.taken[self.problem.permutation_of(slot).slots.start + value as usize] = f64::INFINITY;
        self.order.push(value);
        self.nodes += 1;
        self.work += NODE_COST;
    }

    fn empty(&mut self) {
        let value = self.order.pop().expect("a slot is filled");
        self.taken[self.problem.permutation_of(self.order.len()).slots.start + value as usize] = 0.0;
    }

    /// Goes on until its work is `until`, or the time is over. Returns whether the whole tree is closed.
    pub fn advance(&mut self, until: u64, leaves: &mut dyn Leaves, budget: &Budget) -> bool {
        // Among finitely many points, some is best.
        let is_finite = self.problem.others.is_empty();
        let mut cutoff = leaves.cutoff();
        loop {
            let depth = self.order.len();
            if self.levels[depth].choices.is_empty() {
                if depth == 0 {
                    return true;
                }
                self.empty();
                continue;
            }
            if self.work >= until || (self.nodes.is_multiple_of(CLOCK_EVERY) && budget.is_over()) {
                return false;
            }
            let level = &mut self.levels[depth];
            let ((value, known), share) = (level.choices.pop().expect("one is left"), level.share);
            if known >= cutoff {
                self.closed.close_at(known, is_finite);
                self.progress += share;
                continue;
            }
            self.fill(value);
            self.open(known, share);
            let mut bound = self.levels[depth + 1].bound;
            if bound < cutoff && depth + 1 < self.problem.slots() {
                continue;
            }
            let mut is_attained = is_finite;
            if bound < cutoff {
                let (bounds, has_minimum, work) = leaves.solve(&self.order);
                bound = bound.max(bounds.lower());
                is_attained |= has_minimum;
                self.work += work;
                cutoff = leaves.cutoff();
            }
            self.closed.close_at(bound, is_attained);
            self.progress += share;
            self.empty();
            if bound < cutoff && budget.is_over() {
                return false;
            }
        }
    }

    /// Closes every order in `cover`, as tightly as is known by now.
    pub fn close(&self, cover: &mut Cover) {
        cover.merge(&self.closed);
        for &(_, bound) in self.levels[..=self.order.len()].iter().flat_map(|level| &level.choices) {
            cover.close_at(bound, self.problem.others.is_empty());
        }
    }
}
