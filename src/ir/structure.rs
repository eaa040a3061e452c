//! Reads the additive structure of a formula.

use super::{Constant, Id, Node, Tape};
use crate::budget::{NODE_WORK, checkpoint};
use std::collections::BTreeMap;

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
        // Taking the latest node first visits a shared node once, with its weights added up.
        let mut pending = BTreeMap::from([(root, (Constant::exact(1.0), false))]);
        while let Some((id, (weight, summand))) = pending.pop_last() {
            checkpoint(NODE_WORK);
            let mut open = |id: Id, weight: Constant, summand: bool| {
                pending.entry(id).and_modify(|(sum, _)| *sum = *sum + weight).or_insert((weight, summand));
            };
            match tape[id] {
                Node::Const(c) => found.offset = found.offset + weight * tape.constants[c as usize],
                _ if !weight.is_ordinary() || (id != root && is_term(id, summand)) => found.terms.push((weight, id)),
                Node::Neg(a) => open(a, -weight, summand),
                Node::Sum(a, b) => [a, b].into_iter().for_each(|part| open(part, weight, true)),
                Node::Add(a, b) => [a, b].into_iter().for_each(|part| open(part, weight, summand)),
                Node::Sub(a, b) => [(a, weight), (b, -weight)].into_iter().for_each(|(part, w)| open(part, w, summand)),
                Node::Mul(c, a) if let Some(c) = ordinary(c) => open(a, weight * c, summand),
                Node::Div(a, c) if let Some(c) = ordinary(c) => open(a, weight.divide(c), summand),
                _ => found.terms.push((weight, id)),
            }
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
