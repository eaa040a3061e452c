//! Reads the additive structure of a formula.

use super::{Constant, Id, Node, Tape};
use crate::budget::{NODE_WORK, checkpoint};
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

/// A node as a constant plus a weighted sum of other nodes.
pub struct WeightedSum {
    pub offset: Constant,
    pub terms: Vec<(Constant, Id)>,
}

impl WeightedSum {
    pub fn single(id: Id) -> Self {
        Self { offset: Constant::exact(0.0), terms: vec![(Constant::exact(1.0), id)] }
    }

    /// Opens additions and constant factors down to the nodes for which `is_term` holds or that are neither.
    ///
    /// `is_term` also learns whether the node is a summand of a [`Node::Sum`].
    pub fn of(tape: &Tape, root: Id, is_term: impl Fn(Id, bool) -> bool) -> Self {
        let ordinary = |id: Id| tape.constant(id).copied().filter(Constant::is_ordinary);
        let mut found = Self { offset: Constant::exact(0.0), terms: Vec::new() };
        // Most nodes only hand their weight on, so each weight is kept once and is known by its place.
        let mut weights = vec![Constant::exact(1.0)];
        // Taking the latest node first visits a shared node once, with its weights added up.
        let mut pending = BinaryHeap::from([(root, Reverse(0), false)]);
        while let Some((id, Reverse(mut place), summand)) = pending.pop() {
            checkpoint(NODE_WORK);
            while let Some(same) = pending.peek_mut().filter(|next| next.0 == id) {
                weights.push(weights[place] + weights[PeekMut::pop(same).1.0]);
                place = weights.len() - 1;
            }
            let weight = &weights[place];
            let (part, scaled) = match tape[id] {
                Node::Const(c) => {
                    found.offset = found.offset + *weight * tape.constants[c as usize];
                    continue;
                }
                _ if !weight.is_ordinary() || (id != root && is_term(id, summand)) => {
                    found.terms.push((*weight, id));
                    continue;
                }
                Node::Sum(a, b) | Node::Add(a, b) => {
                    let summand = summand || matches!(tape[id], Node::Sum(..));
                    pending.extend([(a, Reverse(place), summand), (b, Reverse(place), summand)]);
                    continue;
                }
                Node::Neg(a) => (a, -*weight),
                Node::Sub(a, b) => {
                    pending.push((a, Reverse(place), summand));
                    (b, -*weight)
                }
                Node::Mul(c, a) if let Some(c) = ordinary(c) => (a, *weight * c),
                Node::Div(a, c) if let Some(c) = ordinary(c) => (a, weight.divide(c)),
                _ => {
                    found.terms.push((*weight, id));
                    continue;
                }
            };
            pending.push((part, Reverse(weights.len()), summand));
            weights.push(scaled);
        }
        found.terms.reverse();
        found
    }
}

/// The highest of the outputs' [`degrees`] in all the inputs.
pub fn degree(tape: &Tape) -> u8 {
    tape.at_outputs(&degrees(tape, usize::MAX)).into_iter().max().unwrap_or(0)
}

/// Each node's degree as a polynomial in the first `inputs` inputs. 3 stands for all that are higher or have none.
pub fn degrees(tape: &Tape, inputs: usize) -> Vec<u8> {
    const HIGHER: u8 = 3;
    tape.scan(|_, node, degrees: &[u8]| {
        let of = |id: Id| degrees[id.index()];
        let highest = node.operands().into_iter().map(of).max().unwrap_or(0);
        let degree = match node {
            Node::Input(i) => u8::from((i as usize) < inputs),
            Node::Neg(_) | Node::Add(..) | Node::Sum(..) | Node::Sub(..) => highest,
            Node::Mul(a, b) => of(a) + of(b),
            Node::Div(a, b) if of(b) == 0 => of(a),
            Node::Powi(a, 2) => 2 * of(a),
            _ if highest == 0 => 0,
            _ => HIGHER,
        };
        degree.min(HIGHER)
    })
}
