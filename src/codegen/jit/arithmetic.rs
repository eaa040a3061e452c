//! Spells a block's tape in the processor's own operations, with as few products as are easy to find.

use crate::ir::program::Block;
use crate::ir::{Graph, Id, Node, Tape};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// Builds each power of a base from those that it already has: a derivative's `x^7` is often one product away.
#[derive(Default)]
struct Powers(FxHashMap<Id, BTreeMap<u64, Id>>);

impl Powers {
    fn of(&mut self, graph: &mut Graph, base: Id, n: u64) -> Id {
        let known = self.0.entry(base).or_insert_with(|| [(1, base)].into());
        let (&nearest, &power) = known.range(..=n).next_back().expect("the first power is known");
        if nearest == n {
            return power;
        }
        let first = match n % 2 {
            0 if known.contains_key(&(n / 2)) || nearest < n / 2 => n / 2,
            _ if nearest >= n / 2 => nearest,
            _ => n - 1,
        };
        let product = Node::Mul(self.of(graph, base, first), self.of(graph, base, n - first));
        let power = graph.intern(product);
        self.0.entry(base).or_default().insert(n, power);
        power
    }
}

/// For `c (a b)`: the constant, and its two factors in both orders.
fn scaled_product(tape: &Tape, node: Node) -> Option<(f64, [(Id, Id); 2])> {
    let Node::Mul(c, product) = node else { return None };
    let Node::Mul(a, b) = tape[product] else { return None };
    Some((tape.constant(c)?.value, [(a, b), (b, a)]))
}

/// Finds each `c a` that several products `c (a b)` could share, as the coordinates of a distance do in a gradient.
fn shared_scalings(tape: &Tape) -> FxHashSet<(u64, Id)> {
    let mut partners: FxHashMap<(u64, Id), FxHashSet<Id>> = FxHashMap::default();
    for (c, orders) in tape.nodes.iter().filter_map(|&node| scaled_product(tape, node)) {
        for (a, b) in orders {
            partners.entry((c.abs().to_bits(), a)).or_default().insert(b);
        }
    }
    partners.into_iter().filter(|(_, partners)| partners.len() > 2).map(|(scaling, _)| scaling).collect()
}

/// A sum whose negated term is a difference instead, so that a product in it can still fuse.
fn add(graph: &mut Graph, a: Id, b: Id) -> Id {
    graph.intern(match (graph[a], graph[b]) {
        (Node::Neg(a), _) => Node::Sub(b, a),
        (_, Node::Neg(b)) => Node::Sub(a, b),
        _ => Node::Add(a, b),
    })
}

/// The block's tape with powers multiplied out and, unless it overwrites, each output added to what is there.
pub fn elementary(block: &Block, overwrite: bool) -> Tape {
    let mut graph = Graph::default();
    let mut powers = Powers::default();
    let scalings = shared_scalings(&block.tape);
    let ids = block.tape.scan(|_, node, ids: &[Id]| {
        let shared = scaled_product(&block.tape, node).and_then(|(c, orders)| {
            orders.into_iter().find(|&(a, _)| scalings.contains(&(c.abs().to_bits(), a))).map(|(a, b)| (c, a, b))
        });
        match node.map(|operand| ids[operand.index()]) {
            _ if let Some((c, a, b)) = shared => {
                let size = graph.number(c.abs());
                let scaled = graph.intern(Node::Mul(size, ids[a.index()]));
                let product = graph.intern(Node::Mul(scaled, ids[b.index()]));
                if c < 0.0 { graph.intern(Node::Neg(product)) } else { product }
            }
            Node::Const(c) => graph.literal(block.tape.constants[c as usize]),
            Node::Powi(base, 0) => {
                let zero = graph.number(0.0);
                let one = graph.number(1.0);
                let undefined_or_zero = graph.intern(Node::Mul(zero, base));
                graph.intern(Node::Add(undefined_or_zero, one))
            }
            Node::Powi(base, n) => {
                let one = graph.number(1.0);
                let base = if n < 0 { graph.intern(Node::Div(one, base)) } else { base };
                powers.of(&mut graph, base, n.unsigned_abs())
            }
            Node::Sum(a, b) | Node::Add(a, b) => add(&mut graph, a, b),
            node => graph.intern(node),
        }
    });
    let mut outputs = block.tape.at_outputs(&ids);
    if !overwrite {
        for (k, output) in outputs.iter_mut().enumerate() {
            let before = graph.input(block.reads.len() + block.numbers.len() + k);
            *output = add(&mut graph, *output, before);
        }
    }
    graph.extract(&outputs)
}
