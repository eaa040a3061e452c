//! Builds a tape, sharing equal subexpressions and simplifying as it goes.
//!
//! Every simplification is an identity over the reals that keeps the domain: `0*ln(x)` is not 0.

mod branches;
mod domain;
mod factors;
mod logarithms;
mod loops;
mod rewrite;
mod table;
mod whole;

pub use domain::{Domain, Spacing};
pub use loops::{FEWEST_ROWS, LONG_LOOP, Rows, Source};

use super::func::{Algebra, Func, POW, Trait};
use super::tape::Loop;
use super::{Constant, Id, Node, Tape};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::ops::Deref;

/// After this many constants have needed many digits, which takes some hundredths of a second, the rest keep their
/// enclosures in doubles. Their definitions are still there for whoever needs more.
const MOST_RECOMPUTED: usize = 1000;

/// The inputs from this one on are no variables, but are bound by what is being built, as an integral binds its `t`.
pub const FIRST_BOUND: usize = 1 << 30;

#[derive(Clone, Copy)]
struct Facts {
    defined_everywhere: bool,
    never_negative: bool,
}

#[derive(Default)]
pub struct Graph {
    tape: Tape,
    facts: Vec<Facts>,
    /// Each node, with its hash, so that neither a search nor the table's growth has to read other nodes.
    shared: HashTable<(Id, Hash)>,
    /// How many constants have needed many digits.
    recomputed: usize,
}

impl Deref for Graph {
    type Target = Tape;
    fn deref(&self) -> &Tape {
        &self.tape
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Hash(u32);

impl Hash {
    fn of(key: impl std::hash::Hash) -> Self {
        Self(FxBuildHasher.hash_one(key) as u32)
    }

    /// The table reads both ends of 64 bits.
    fn wide(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

impl Graph {
    /// A graph that holds `tape`, with the new ids of its outputs.
    pub fn of(tape: &Tape) -> (Self, Vec<Id>) {
        let mut graph = Self::default();
        graph.tape.inputs = tape.inputs;
        let outputs = graph.import(tape, Self::input);
        (graph, outputs)
    }

    /// Copies a tape in, with `input` saying what takes the place of each of its inputs.
    pub fn import(&mut self, tape: &Tape, input: impl FnMut(&mut Self, usize) -> Id) -> Vec<Id> {
        tape.at_outputs(&self.import_nodes(tape, input, |_, _, _| None))
    }

    /// A formula with the second node of each pair in place of the first.
    pub fn with_replaced(&mut self, formula: Id, pairs: &[(Id, Id)]) -> Id {
        let tape = self.extract(&[formula].into_iter().chain(pairs.iter().map(|&(old, _)| old)).collect::<Vec<_>>());
        let replacement = |old: Id| tape.outputs[1..].iter().position(|&id| id == old).map(|k| pairs[k].1);
        self.import_nodes(&tape, Self::input, |_, old, _| replacement(old))[tape.outputs[0].index()]
    }

    /// Writes out one row of a loop's `term`, or of a part of it. `argument` gives each of the loop's arguments.
    fn import_row(
        &mut self,
        term: &Tape,
        repeated: &Loop,
        row: usize,
        argument: impl Fn(&mut Self, usize) -> Id,
    ) -> Id {
        let arguments = repeated.arguments();
        self.import(term, |g, i| match i.checked_sub(arguments) {
            Some(column) => g.literal(repeated.columns[column].constant(row)),
            None => argument(g, i),
        })[0]
    }

    /// Copies a tape in, and returns every node's new id. `replace` may give another, from the ids of those before it.
    fn import_nodes(
        &mut self,
        tape: &Tape,
        mut input: impl FnMut(&mut Self, usize) -> Id,
        mut replace: impl FnMut(&mut Self, Id, &[Id]) -> Option<Id>,
    ) -> Vec<Id> {
        self.shared.reserve(tape.nodes.len(), |(_, hash)| hash.wide());
        tape.scan(|old, node, ids| {
            replace(self, old, ids).unwrap_or_else(|| match node {
                Node::Input(i) => input(self, i as usize),
                Node::Const(c) => self.literal(tape.constants[c as usize]),
                Node::Total(k, list) => {
                    let arguments: Vec<Id> = tape.arguments(list).iter().map(|id| ids[id.index()]).collect();
                    self.total(&tape.loops[k as usize], &arguments)
                }
                Node::Arguments(before, _) => ids[before.index()],
                _ => self.build(node.map(|operand| ids[operand.index()])),
            })
        })
    }

    pub fn input(&mut self, index: usize) -> Id {
        if index < FIRST_BOUND {
            self.tape.inputs = self.tape.inputs.max(index + 1);
        }
        self.intern(Node::Input(index as u32))
    }

    pub fn literal(&mut self, constant: Constant) -> Id {
        let hash = Hash::of(constant.key());
        if let Some(id) = self.find(hash, |id| self.constant(id).is_some_and(|known| known.is_same(&constant))) {
            return id;
        }
        let id = self.tape.push_constant(constant);
        let defined_everywhere = constant.is_defined();
        self.register(hash, id, Facts { defined_everywhere, never_negative: constant.range.lo >= 0.0 })
    }

    /// A constant that is exactly this double.
    pub fn number(&mut self, value: f64) -> Id {
        self.literal(Constant::exact(value))
    }

    /// Adds a node as it stands, unless it is there already.
    pub fn intern(&mut self, node: Node) -> Id {
        let hash = Hash::of(node);
        if let Some(id) = self.find(hash, |id| self.tape[id] == node) {
            return id;
        }
        let facts = self.facts_of(node);
        let id = self.tape.push(node);
        self.register(hash, id, facts)
    }

    fn find(&self, hash: Hash, is_wanted: impl Fn(Id) -> bool) -> Option<Id> {
        self.shared.find(hash.wide(), |&(id, other)| other == hash && is_wanted(id)).map(|&(id, _)| id)
    }

    fn register(&mut self, hash: Hash, id: Id, facts: Facts) -> Id {
        self.facts.push(facts);
        self.shared.insert_unique(hash.wide(), (id, hash), |(_, hash)| hash.wide());
        id
    }

    fn facts_of(&self, node: Node) -> Facts {
        let positive = |id: Id| self.never_negative(id);
        let total = match node {
            Node::Div(_, b) => self.constant(b).is_some_and(Constant::is_ordinary),
            Node::Powi(_, n) => n >= 0,
            Node::Call(f, ..) => !f.has(Trait::Partial),
            Node::Total(k, _) => self.loops[k as usize].entries().is_some(),
            _ => true,
        };
        let never_negative = match node {
            Node::Add(a, b) | Node::Sum(a, b) | Node::Mul(a, b) | Node::Div(a, b) => positive(a) && positive(b),
            Node::Powi(a, n) => n % 2 == 0 || positive(a),
            // An exponent that varies may turn out to be a whole number: see `Tape::within`.
            Node::Call(f, a, b) if f == &POW => positive(a) || self.constant(b).is_some(),
            Node::Call(f, ..) => f.has(Trait::NeverNegative),
            _ => false,
        };
        let defined_everywhere = total && node.operands().iter().all(|&id| self.defined_everywhere(id));
        Facts { defined_everywhere, never_negative }
    }

    pub fn defined_everywhere(&self, id: Id) -> bool {
        self.facts[id.index()].defined_everywhere
    }

    pub fn never_negative(&self, id: Id) -> bool {
        self.facts[id.index()].never_negative
    }

    /// Whether the node is exactly this number.
    pub fn is(&self, id: Id, number: f64) -> bool {
        self.constant(id).is_some_and(|c| c.is(number))
    }

    /// Adds an operation, in its simplest form.
    pub fn build(&mut self, node: Node) -> Id {
        if let Some(id) = self.without_identities(node).or_else(|| rewrite::improve(self, node)) {
            return id;
        }
        if node.operands().iter().all(|&id| self.constant(id).is_some()) {
            let folded = self.fold(node);
            return self.literal(folded);
        }
        self.intern(node)
    }

    /// The result of an operation on constants.
    fn fold(&mut self, node: Node) -> Constant {
        let operand = |id: Id| self.constant(id).expect("every operand is a constant");
        let rounded: Constant = node.apply(|id| *operand(id));
        if !rounded.is_in_doubt() {
            return rounded;
        }
        let is_cheap = matches!(node, Node::Call(f, ..) if f.has(Trait::Piecewise))
            && node.operands().iter().all(|&id| operand(id).calls() == 0);
        if !is_cheap && self.recomputed >= MOST_RECOMPUTED {
            return rounded;
        }
        let precise = rounded.recomputed(node, &self.tape);
        self.recomputed += usize::from(!is_cheap && precise.whole().is_none());
        precise
    }

    fn without_identities(&mut self, node: Node) -> Option<Id> {
        use Node::*;
        let ordinary = |graph: &Self, id: Id| graph.constant(id).is_some_and(Constant::is_ordinary);
        let is_finite = |graph: &Self, id: Id| graph.constant(id).is_none_or(|c| c.value.is_finite());
        Some(match node {
            Add(a, b) | Sum(a, b) | Sub(a, b) if self.is(b, 0.0) => a,
            Add(a, b) | Sum(a, b) if self.is(a, 0.0) => b,
            Sub(a, b) if self.is(a, 0.0) => self.neg(b),
            Sub(a, b) if a == b && self.defined_everywhere(a) && is_finite(self, a) => self.number(0.0),
            Chain(a, b) if self.is(a, 0.0) || self.is(b, 0.0) => self.number(0.0),
            Chain(a, b) if ordinary(self, a) || ordinary(self, b) => self.mul(a, b),
            Mul(a, b) if self.constant(a).is_some() && self.constant(b).is_some() => return None,
            Mul(a, b) if self.constant(b).is_some() => self.mul(b, a),
            Mul(a, b) if self.is(a, 0.0) && self.defined_everywhere(b) => a,
            Mul(a, b) if self.is(a, 1.0) => b,
            Mul(a, b) if self.is(a, -1.0) => self.neg(b),
            Mul(a, b) if ordinary(self, a) => {
                if self.core_of(b) == b {
                    return None;
                }
                let (factor, core) = self.factor_of(b);
                let product = Some(factor * *self.constant(a)?).filter(Constant::is_ordinary)?;
                self.scale(product, core)
            }
            Neg(a) => match self.factor_of(a) {
                (_, core) if core == a => return None,
                (factor, core) => self.scale(-factor, core),
            },
            Div(a, b) if self.is(b, 1.0) => a,
            Powi(a, 1) => a,
            Powi(a, 0) if self.defined_everywhere(a) => self.number(1.0),
            Select(c, a, _) if self.is(c, 1.0) => a,
            Select(c, _, b) if self.is(c, 0.0) => b,
            _ => return None,
        })
    }

    /// A node without its constant factor.
    pub fn core_of(&self, id: Id) -> Id {
        match self[id] {
            Node::Neg(core) => core,
            Node::Mul(c, core) if self.constant(c).is_some_and(Constant::is_ordinary) => core,
            _ => id,
        }
    }

    /// Splits a node into a constant factor and the rest.
    pub fn factor_of(&self, id: Id) -> (Constant, Id) {
        let core = self.core_of(id);
        match self[id] {
            Node::Mul(c, _) if core != id => (*self.constant(c).expect("it has a factor"), core),
            _ => (Constant::exact(if core == id { 1.0 } else { -1.0 }), core),
        }
    }

    pub fn scale(&mut self, factor: Constant, id: Id) -> Id {
        if factor.is(1.0) {
            return id;
        }
        let factor = self.literal(factor);
        self.mul(factor, id)
    }

    /// `id + number`.
    pub fn shift(&mut self, id: Id, number: f64) -> Id {
        let number = self.number(number);
        self.add(id, number)
    }

    pub fn one_minus(&mut self, id: Id) -> Id {
        let one = self.number(1.0);
        self.sub(one, id)
    }

    pub fn neg(&mut self, a: Id) -> Id {
        self.build(Node::Neg(a))
    }

    pub fn add(&mut self, a: Id, b: Id) -> Id {
        self.build(Node::Add(a, b))
    }

    pub fn sub(&mut self, a: Id, b: Id) -> Id {
        self.build(Node::Sub(a, b))
    }

    pub fn mul(&mut self, a: Id, b: Id) -> Id {
        self.build(Node::Mul(a, b))
    }

    pub fn div(&mut self, a: Id, b: Id) -> Id {
        self.build(Node::Div(a, b))
    }

    pub fn powi(&mut self, a: Id, n: i64) -> Id {
        self.build(Node::Powi(a, n))
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.build(Node::Select(condition, then, otherwise))
    }

    pub fn call(&mut self, function: Func, a: Id) -> Id {
        self.call2(function, a, a)
    }

    pub fn call2(&mut self, function: Func, a: Id, b: Id) -> Id {
        self.build(Node::Call(function, a, b))
    }

    pub fn sum(&mut self, terms: &[Id]) -> Id {
        let zero = self.number(0.0);
        terms.iter().fold(zero, |sum, &term| self.build(Node::Sum(sum, term)))
    }

    /// Combines `parts` pairwise, so that the graph stays shallow and its halves look alike.
    pub fn tree(&mut self, mut parts: Vec<Id>, combine: impl Fn(&mut Self, Id, Id) -> Id) -> Option<Id> {
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&b| combine(self, pair[0], b))).collect();
        }
        parts.pop()
    }
}

impl Tape {
    /// A copy in which `replace` may give another form for each node, from the new ids of those before it.
    fn rewritten(&self, replace: impl FnMut(&mut Graph, Id, &[Id]) -> Option<Id>) -> Tape {
        let mut g = Graph::default();
        let ids = g.import_nodes(self, Graph::input, replace);
        Tape { inputs: self.inputs.max(g.inputs), ..g.extract(&self.at_outputs(&ids)) }
    }
}

impl Algebra for Graph {
    fn literal(&mut self, constant: Constant) -> Id {
        self.literal(constant)
    }

    fn neg(&mut self, a: Id) -> Id {
        self.neg(a)
    }

    fn add(&mut self, a: Id, b: Id) -> Id {
        self.add(a, b)
    }

    fn sub(&mut self, a: Id, b: Id) -> Id {
        self.sub(a, b)
    }

    fn mul(&mut self, a: Id, b: Id) -> Id {
        self.mul(a, b)
    }

    fn div(&mut self, a: Id, b: Id) -> Id {
        self.div(a, b)
    }

    fn powi(&mut self, a: Id, n: i64) -> Id {
        self.powi(a, n)
    }

    fn call2(&mut self, function: Func, a: Id, b: Id) -> Id {
        self.call2(function, a, b)
    }

    fn chain(&mut self, a: Id, b: Id) -> Id {
        self.build(Node::Chain(a, b))
    }
}
