//! The two sweeps over a tape: forwards for every node's enclosure, and backwards for HC4-revise.

use super::arithmetic::{Intervals, lanes};
use super::elementary;
use super::marks::LaneSet;
use super::pack::Pack;
use crate::interval::Interval;
use crate::ir::func::{EXP, Func, Instruction, LN, Lowering, Routine, Trait};
use crate::ir::hc4::{Branch, branch_taken, root};
use crate::ir::lanes::simd::lanes_of;
use crate::ir::{Id, Node, Tape};
use fearless_simd::prelude::*;

/// Has the interpreter compute the chosen lanes of the last node.
#[inline(never)]
fn interpret(node: Node, nodes: &mut [Pack], chosen: LaneSet) {
    let (result, operands) = nodes.split_last_mut().expect("the node was pushed");
    for lane in lanes_of(chosen.into()) {
        result.set(lane, node.apply(|id| operands[id.index()].get(lane)));
    }
}

/// Encloses a function's values. It is not inlined, since both sweeps use it and it is long.
#[inline(never)]
fn call<S: Simd>(simd: S, function: Func, a: &Pack, b: &Pack, live: LaneSet) -> Pack {
    let (mut range, left) = simd.vectorize(
        #[inline(always)]
        || {
            let (range, left) = elementary::call(function, a.load(simd), b.load(simd));
            (Pack::from(range), left)
        },
    );
    for lane in lanes_of((left & live).into()) {
        range.set(lane, function.over(a.get(lane), b.get(lane)));
    }
    range
}

/// Leaves each node's enclosure in `nodes`, for the `live` lanes.
#[inline(always)]
pub fn forwards<S: Simd>(simd: S, tape: &Tape, inputs: &[Pack], live: LaneSet, nodes: &mut Vec<Pack>) {
    nodes.clear();
    nodes.reserve(tape.nodes.len());
    for &node in &tape.nodes {
        macro_rules! at {
            ($id:expr) => {
                nodes[$id.index()].load(simd)
            };
        }
        let mut left = 0;
        let value = match node {
            Node::Input(i) => inputs[i as usize].load(simd),
            Node::Const(c) => Pack::splat(tape.constants[c as usize].range).load(simd),
            Node::Neg(a) => -at!(a),
            Node::Add(a, b) | Node::Sum(a, b) => at!(a) + at!(b),
            Node::Sub(a, b) => at!(a) - at!(b),
            Node::Mul(c, a) if let Some(c) = tape.constant(c).filter(|c| c.is_ordinary()) => at!(a).scaled(c.range),
            Node::Mul(a, b) | Node::Chain(a, b) => {
                let product = at!(a) * at!(b);
                // The chain rule's product may be zero though a factor is undefined.
                left = product.marks.empties();
                product
            }
            Node::Div(a, b) => at!(a) / at!(b),
            Node::Powi(a, n) if n > 0 => at!(a).power(n as u64),
            Node::Powi(a, n) if n < 0 => (Pack::splat(Interval::ONE).load(simd) / at!(a)).power(n.unsigned_abs()),
            Node::Call(function, a, b) => call(simd, function, &nodes[a.index()], &nodes[b.index()], live).load(simd),
            Node::Total(..) | Node::Arguments(..) => unreachable!("a tape with loops is interpreted"),
            Node::Powi(a, _) | Node::Select(a, ..) => {
                left = live;
                at!(a)
            }
        };
        nodes.push(value.into());
        if left & live != 0 {
            interpret(node, nodes, left & live);
        }
    }
}

/// What the backward sweep knows of one node, as in [`crate::ir::hc4_revise`].
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// The lanes in which the node must be defined.
    needed: LaneSet,
    /// The lanes in which its enclosure has been cut.
    narrowed: LaneSet,
}

pub struct Backwards<'a, S> {
    pub simd: S,
    pub nodes: &'a mut [Pack],
    /// One for each node, all clear at the start.
    pub demands: &'a mut [Demand],
}

/// The `x` for which `x * factor` can be in `product`.
#[inline(always)]
fn other_factor<S: Simd>(product: Intervals<S>, factor: Intervals<S>) -> Intervals<S> {
    let quotient = product / factor;
    let is_free = product.holds_zero() & factor.holds_zero();
    Intervals { marks: quotient.marks.only(!lanes(is_free)), ..quotient.unbounded_where(is_free) }
}

impl<S: Simd> Backwards<'_, S> {
    /// Narrows the inputs to where the outputs can be as `allowed`. Returns the lanes in which some point is left.
    #[inline(always)]
    pub fn run(&mut self, tape: &Tape, allowed: &[Interval], inputs: &mut [Pack], mut live: LaneSet) -> LaneSet {
        for (&output, &allowed) in tape.outputs.iter().zip(allowed) {
            self.narrow(output, live, Pack::splat(allowed).load(self.simd));
            self.demands[output.index()] = Demand { needed: live, narrowed: live };
        }
        for (id, node) in tape.iter().rev() {
            let Demand { needed, narrowed } = self.demands[id.index()];
            let y = self.at(id);
            live &= !(needed & y.marks.empties());
            let needed = needed & live;
            match node {
                _ if live == 0 => break,
                Node::Const(_) | Node::Chain(..) => {}
                Node::Input(i) => {
                    let side = inputs[i as usize].load(self.simd).meet_in(needed, y);
                    inputs[i as usize] = side.into();
                    live &= !side.marks.empties();
                }
                Node::Select(condition, then, otherwise) => {
                    live &= !self.select(id, [condition, then, otherwise], needed)
                }
                _ => {
                    node.operands().iter().for_each(|operand| self.demands[operand.index()].needed |= needed);
                    let has_domain = matches!(node, Node::Call(function, ..) if function.has(Trait::Partial));
                    let informative = if has_domain { needed } else { needed & narrowed };
                    if informative != 0 {
                        self.project(id, node, informative);
                    }
                }
            }
        }
        live
    }

    #[inline(always)]
    fn at(&self, id: Id) -> Intervals<S> {
        self.nodes[id.index()].load(self.simd)
    }

    #[inline(always)]
    fn narrow(&mut self, target: Id, chosen: LaneSet, to: Intervals<S>) {
        let before = self.at(target);
        let after = before.meet_in(chosen, to);
        self.demands[target.index()].narrowed |=
            lanes(after.minus_lo.simd_lt(before.minus_lo) | after.hi.simd_lt(before.hi));
        self.nodes[target.index()] = after.into();
    }

    /// Narrows the operands of node `id` to what can give its enclosure.
    #[inline(always)]
    fn project(&mut self, id: Id, node: Node, chosen: LaneSet) {
        let y = self.at(id);
        match node {
            Node::Neg(a) => self.narrow(a, chosen, -y),
            Node::Add(a, b) | Node::Sum(a, b) => {
                for (target, other) in [(a, b), (b, a)] {
                    self.narrow(target, chosen, y - self.at(other));
                }
            }
            Node::Sub(a, b) => {
                self.narrow(a, chosen, y + self.at(b));
                self.narrow(b, chosen, self.at(a) - y);
            }
            Node::Mul(a, b) => {
                for (target, other) in [(a, b), (b, a)] {
                    self.narrow(target, chosen, other_factor(y, self.at(other)));
                }
            }
            Node::Div(a, b) => {
                self.narrow(a, chosen, y * self.at(b));
                self.narrow(b, chosen, other_factor(self.at(a), y));
            }
            Node::Powi(a, 2) => self.narrow(a, chosen, self.at(a).with_magnitude(y.sqrt())),
            Node::Powi(a, n) if n != 0 => self.narrow_each(id, a, a, chosen, &|y, a, _| root(y, a, n)),
            Node::Call(function, a, b) => match function.lowering {
                Lowering::Instruction(Instruction::Sqrt) => self.narrow(a, chosen, y.power(2)),
                Lowering::Instruction(Instruction::Abs) => self.narrow(a, chosen, self.at(a).with_magnitude(y)),
                Lowering::Vector(Routine::Sin | Routine::Cos) => {}
                Lowering::Vector(routine @ (Routine::Exp | Routine::Ln)) => {
                    let inverse = if routine == Routine::Exp { &LN } else { &EXP };
                    let y = &self.nodes[id.index()];
                    let preimage = call(self.simd, inverse, y, y, chosen);
                    self.narrow(a, chosen, preimage.load(self.simd));
                }
                _ => {
                    self.narrow_each(id, a, b, chosen, &function.preimage);
                    if function.has(Trait::Symmetric) {
                        self.narrow_each(id, b, a, chosen, &function.preimage);
                    }
                }
            },
            _ => {}
        }
    }

    /// Narrows `target` lane by lane, to a function of the enclosures of `result`, `target` and `other`.
    #[inline(never)]
    fn narrow_each(
        &mut self,
        result: Id,
        target: Id,
        other: Id,
        chosen: LaneSet,
        to: &dyn Fn(Interval, Interval, Interval) -> Interval,
    ) {
        for lane in lanes_of(chosen.into()) {
            let [y, before, other] = [result, target, other].map(|id| self.nodes[id.index()].get(lane));
            let after = before.meet(to(y, before, other));
            self.nodes[target.index()].set(lane, after);
            self.demands[target.index()].narrowed |= LaneSet::from(after != before) << lane;
        }
    }

    /// Follows the branch that is taken, where only one can be. Returns the lanes in which neither can.
    #[inline(never)]
    fn select(&mut self, result: Id, operands: [Id; 3], chosen: LaneSet) -> LaneSet {
        let mut impossible = 0;
        self.demands[operands[0].index()].needed |= chosen;
        for lane in lanes_of(chosen.into()) {
            let y = self.nodes[result.index()].get(lane);
            match branch_taken(y, operands, |id| self.nodes[id.index()].get(lane)) {
                Branch::Either => {}
                Branch::Neither => impossible |= 1 << lane,
                Branch::One(demanded) => {
                    for (target, range) in demanded {
                        let pack = &mut self.nodes[target.index()];
                        let demand = &mut self.demands[target.index()];
                        pack.set(lane, pack.get(lane).meet(range));
                        *demand = Demand { needed: demand.needed | 1 << lane, narrowed: demand.narrowed | 1 << lane };
                    }
                }
            }
        }
        impossible
    }
}
