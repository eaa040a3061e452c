//! Reads from a formula which variables interact: independent groups, and chains.

use crate::budget::checkpoint;
use crate::ir::structure::WeightedSum;
use crate::ir::{Constant, Graph, Id, Node, Tape};
use std::sync::Arc;

/// The terms of a sum, each summand of a `sum(...)` kept whole. Its offset is surely a number: a sum whose constant
/// may be undefined is one term.
fn terms_of(tape: &Tape, root: Id) -> WeightedSum {
    let WeightedSum { offset, terms } =
        WeightedSum::of(tape, root, |id, summand| summand && !matches!(tape[id], Node::Sum(..)));
    let offset = offset.without_doubt();
    if offset.is_defined() && !offset.value.is_nan() {
        WeightedSum { offset, terms }
    } else {
        WeightedSum::single(root)
    }
}

/// Some of a formula's terms, as a function of just the variables in them.
#[derive(Clone)]
pub struct Part {
    pub variables: Vec<usize>,
    pub tape: Tape,
}

/// Disjoint sets of small numbers.
pub struct Sets(Vec<usize>);

impl Sets {
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    pub fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// The set of `b` joins that of `a`, whose representative stays.
    pub fn join(&mut self, a: usize, b: usize) -> usize {
        let a = self.find(a);
        let b = self.find(b);
        self.0[b] = a;
        a
    }
}

/// A tape for each list of terms, over all of `tape`'s inputs.
fn sums(tape: &Tape, lists: &[Vec<(Constant, Id)>]) -> Vec<Tape> {
    let mut extract = tape.extractor();
    let sum = |terms: &Vec<(Constant, Id)>| {
        let mut sum = extract(&terms.iter().map(|&(_, id)| id).collect::<Vec<Id>>());
        let outputs = std::mem::take(&mut sum.outputs);
        let mut total = None;
        for (&(weight, _), mut term) in terms.iter().zip(outputs) {
            if !weight.is(1.0) {
                let weight = sum.push_constant(weight);
                term = sum.push(Node::Mul(weight, term));
            }
            total = Some(total.map_or(term, |total| sum.push(Node::Sum(total, term))));
        }
        sum.outputs = vec![total.unwrap_or_else(|| sum.push_constant(Constant::exact(0.0)))];
        sum
    };
    lists.iter().map(sum).collect()
}

/// The terms of the sum at `root`, in lists that share no variable, and its constant.
fn independent_terms(tape: &Tape, root: Id) -> (Vec<Vec<(Constant, Id)>>, Constant) {
    let WeightedSum { offset, terms } = terms_of(tape, root);
    let mut in_term = vec![false; tape.nodes.len()];
    terms.iter().for_each(|(_, term)| in_term[term.index()] = true);
    let mut sets = Sets::new(tape.nodes.len());
    for (id, node) in tape.iter().rev() {
        checkpoint(1);
        if !in_term[id.index()] {
            continue;
        }
        for operand in node.operands().into_iter().filter(|&operand| tape.constant(operand).is_none()) {
            in_term[operand.index()] = true;
            sets.join(id.index(), operand.index());
        }
    }
    let mut lists = Vec::<Vec<(Constant, Id)>>::new();
    let mut list_of = rustc_hash::FxHashMap::default();
    for (weight, term) in terms {
        let list = *list_of.entry(sets.find(term.index())).or_insert(lists.len());
        lists.resize(lists.len().max(list + 1), Vec::new());
        lists[list].push((weight, term));
    }
    (lists, offset)
}

/// Whether the sum at `root` has independent parts, or leaves a variable unused. It copies no tape.
pub fn splits(tape: &Tape, root: Id) -> bool {
    independent_terms(tape, root).0.len() > 1 || tape.inputs_read().len() < tape.inputs
}

/// Splits a sum into parts that share no variable. Its constant goes to the first, and unused variables are in none.
fn independent(tape: &Tape) -> Vec<Part> {
    let (lists, offset) = independent_terms(tape, tape.outputs[0]);
    let mut sums = sums(tape, &lists);
    if !offset.is(0.0) {
        let Some(first) = sums.first_mut() else { return vec![Part { variables: Vec::new(), tape: tape.clone() }] };
        let constant = first.push_constant(offset);
        first.outputs[0] = first.push(Node::Add(constant, first.outputs[0]));
    }
    sums.into_iter().map(|mut tape| Part { variables: tape.compact_inputs(), tape }).collect()
}

/// A sum in which each variable meets only its two neighbours.
pub struct Chain {
    /// The variables, from one end to the other.
    pub order: Vec<usize>,
    /// For each two neighbours, their terms as a function of the first and the second.
    pub links: Vec<Tape>,
    pub offset: Constant,
}

/// Stands for three variables or more.
const MANY: [usize; 2] = [usize::MAX; 2];

/// For each node, the first and the last variable that it reads, or [`MANY`]. A constant has `None`.
fn pairs_read(tape: &Tape) -> Vec<Option<[usize; 2]>> {
    let merge = |[a, b]: [usize; 2], [c, d]: [usize; 2]| {
        let ends = [a.min(c), b.max(d)];
        if [a, b, c, d].iter().all(|x| ends.contains(x)) && ends[1] != usize::MAX { ends } else { MANY }
    };
    tape.scan(|_, node, pairs: &[Option<[usize; 2]>]| match node {
        Node::Input(i) => Some([i as usize; 2]),
        _ => node.operands().into_iter().filter_map(|operand| pairs[operand.index()]).reduce(merge),
    })
}

/// The path from a vertex that has one neighbour, in a graph where none has more than two.
fn path(neighbours: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut last = neighbours.iter().position(|others| others.len() == 1)?;
    let mut before = last;
    let mut path = vec![last];
    while let Some(&next) = neighbours[last].iter().find(|&&next| next != before) {
        path.push(next);
        (before, last) = (last, next);
    }
    Some(path)
}

impl Chain {
    /// Two variables are left to the general methods, so a chain has at least three.
    pub fn of(tape: &Tape) -> Option<Self> {
        let reads = pairs_read(tape);
        let WeightedSum { offset, terms } = terms_of(tape, tape.outputs[0]);
        let mut neighbours: Vec<Vec<usize>> = vec![Vec::new(); tape.inputs];
        for &(_, term) in &terms {
            let [a, b] = reads[term.index()].filter(|&pair| pair != MANY)?;
            if a != b && !neighbours[a].contains(&b) {
                neighbours[a].push(b);
                neighbours[b].push(a);
            }
            if neighbours[a].len().max(neighbours[b].len()) > 2 {
                return None;
            }
        }
        let order = path(&neighbours).filter(|order| order.len() == tape.inputs && order.len() > 2)?;
        let mut place = vec![0; order.len()];
        order.iter().enumerate().for_each(|(at, &variable)| place[variable] = at);
        let mut lists = vec![Vec::new(); order.len() - 1];
        for (weight, term) in terms {
            let [a, b] = reads[term.index()]?;
            lists[place[a].min(place[b]).min(order.len() - 2)].push((weight, term));
        }
        let links = sums(tape, &lists).into_iter().enumerate().map(|(at, mut link)| {
            link.renumber_inputs(2, |variable| place[variable] - at);
            link
        });
        Some(Self { links: links.collect(), order, offset })
    }
}

/// The weighted sum of some of `tape`'s nodes.
pub fn sum_of(tape: &Tape, terms: Vec<(Constant, Id)>) -> Tape {
    let (graph, sum) = Graph::of(&sums(tape, &[terms]).remove(0));
    graph.extract(&sum)
}

/// Whether some constant is a term of the sum. Telling takes far less than opening the sum.
fn may_have_offset(tape: &Tape) -> bool {
    let all = tape.scan(|_, node, has: &[bool]| match node {
        Node::Const(_) => true,
        Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b) => has[a.index()] || has[b.index()],
        Node::Mul(a, b) | Node::Div(a, b) => has[a.index()] && has[b.index()],
        Node::Neg(a) => has[a.index()],
        _ => false,
    });
    all[tape.outputs[0].index()]
}

/// The function to minimise, without its additive constant, and that constant. `1e18 + (x - 2)^2` needs the split.
pub fn minimised(formula: &Arc<Tape>, maximize: bool) -> (Arc<Tape>, Constant) {
    if !maximize && !may_have_offset(formula) {
        return (formula.clone(), Constant::exact(0.0));
    }
    let WeightedSum { offset, mut terms } = terms_of(formula, formula.outputs[0]);
    if !maximize && offset.is(0.0) {
        return (formula.clone(), offset);
    }
    if maximize {
        terms.iter_mut().for_each(|(weight, _)| *weight = -*weight);
    }
    (sum_of(formula, terms).into(), if maximize { -offset } else { offset })
}

/// Parts that add up to the formula, with one of no terms for each variable that it does not use.
pub fn parts_of(tape: &Tape) -> Vec<Part> {
    let mut parts = independent(tape);
    if parts.iter().any(|part| part.variables.is_empty()) {
        return vec![Part { variables: (0..tape.inputs).collect(), tape: tape.clone() }];
    }
    let mut used = vec![false; tape.inputs];
    parts.iter().flat_map(|part| &part.variables).for_each(|&variable| used[variable] = true);
    let zero = Tape { inputs: 1, ..sum_of(tape, Vec::new()) };
    for variable in (0..tape.inputs).filter(|&variable| !used[variable]) {
        parts.push(Part { variables: vec![variable], tape: zero.clone() });
    }
    parts
}
