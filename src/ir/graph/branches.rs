//! Where a node counts, since a branch that is not taken does not.

use super::Graph;
use crate::ir::func::MAX;
use crate::ir::{Id, Node};

impl Graph {
    /// `value` where the condition holds. Elsewhere it is undefined.
    pub fn only_where(&mut self, condition: Id, value: Id) -> Id {
        let undefined = self.literal(crate::ir::Constant::UNDEFINED);
        self.select(condition, value, undefined)
    }

    /// For each node, whether one of the outputs surely reads it, whichever branches are taken.
    pub fn always_read(&self, outputs: &[Id]) -> Vec<bool> {
        let mut is_read = vec![false; self.nodes.len()];
        outputs.iter().for_each(|output| is_read[output.index()] = true);
        for (id, node) in self.iter().rev() {
            match node {
                // A loop's term may have branches of its own.
                _ if !is_read[id.index()] || node.is_of_loop() => {}
                Node::Select(condition, ..) => is_read[condition.index()] = true,
                _ => node.operands().iter().for_each(|operand| is_read[operand.index()] = true),
            }
        }
        is_read
    }

    /// For each part, a node that is 1 where the outputs read it and 0 elsewhere, or `None` if they never do. A loop
    /// counts as reading all its arguments.
    pub fn where_read(&mut self, outputs: &[Id], parts: &[Id]) -> Vec<Option<Id>> {
        let count = self.nodes.len();
        let mut has_part = vec![false; count];
        parts.iter().for_each(|part| has_part[part.index()] = true);
        for (id, node) in self.iter() {
            has_part[id.index()] |= node.operands().iter().any(|operand| has_part[operand.index()]);
        }

        let never = self.number(0.0);
        let always = self.number(1.0);
        let mut conditions = vec![None; count];
        outputs.iter().for_each(|output| conditions[output.index()] = Some(always));
        for id in (0..count as u32).rev().map(Id) {
            let Some(outer) = conditions[id.index()].filter(|_| has_part[id.index()]) else { continue };
            let node = self[id];
            for (k, operand) in node.operands().into_iter().enumerate().filter(|(_, id)| has_part[id.index()]) {
                let taken = match (node, k) {
                    (Node::Select(condition, ..), 1) => condition,
                    (Node::Select(condition, ..), 2) => self.one_minus(condition),
                    _ => always,
                };
                let here = if taken == always { outer } else { self.select(outer, taken, never) };
                conditions[operand.index()] = Some(match conditions[operand.index()] {
                    Some(known) if known == always || known == here => known,
                    Some(known) if here != always => self.call2(&MAX, known, here),
                    _ => here,
                });
            }
        }
        parts.iter().map(|part| conditions[part.index()]).collect()
    }
}
