//! Interprets tapes that have operators.

use super::{Id, Node, Operator, Tape};
use rustc_hash::FxHashMap;
use std::sync::Arc;

impl Tape {
    /// The operator whose number a node is, with that number's place and the node of its arguments.
    pub fn application(&self, node: Node) -> Option<(&Arc<dyn Operator>, usize, Id)> {
        let Node::Total(k, list) = node else { return None };
        let repeated = &self.loops[k as usize];
        Some((repeated.operator.as_ref()?, repeated.place, list))
    }

    pub fn has_operators(&self) -> bool {
        self.loops.iter().any(|repeated| repeated.operator.is_some())
    }

    /// The part of [`Self::size`] that operators take. One may be applied to many lists of arguments.
    pub fn size_of_operators(&self) -> usize {
        if !self.has_operators() {
            return 0;
        }
        let applications = self.nodes.iter().filter_map(|&node| self.application(node));
        let sizes: FxHashMap<_, _> =
            applications.map(|(operator, _, list)| ((Arc::as_ptr(operator).addr(), list), operator.size())).collect();
        sizes.into_values().sum()
    }

    /// Every node's value at each of some points. An operator gets all the arguments that are ready for it at once.
    pub fn values_of_all_at_each(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let depths = self.scan(|_, node, depths: &[usize]| {
            let below = node.operands().iter().map(|id| depths[id.index()]).max().unwrap_or(0);
            below + usize::from(self.application(node).is_some())
        });
        let mut values = vec![vec![0.0; self.nodes.len()]; points.len()];
        for depth in 0..=depths.iter().copied().max().unwrap_or(0) {
            let level = self.iter().filter(|(id, _)| depths[id.index()] == depth);
            let (mut applied, plain): (Vec<_>, Vec<_>) = level.partition(|&(_, node)| self.application(node).is_some());
            while let Some((operator, ..)) = applied.first().and_then(|&(_, node)| self.application(node)) {
                let is_its = |&mut (_, node): &mut (Id, Node)| {
                    self.application(node).is_some_and(|(other, ..)| Arc::ptr_eq(operator, other))
                };
                self.apply(&**operator, applied.extract_if(.., is_its).collect(), &mut values);
            }
            for (point, values) in points.iter().zip(&mut values) {
                crate::budget::checkpoint(plain.len());
                plain.iter().for_each(|&(id, node)| values[id.index()] = self.result(node, point, values));
            }
        }
        values
    }

    /// Fills in some nodes of one operator, at each point.
    fn apply(&self, operator: &dyn Operator, nodes: Vec<(Id, Node)>, values: &mut [Vec<f64>]) {
        let uses: Vec<_> = nodes
            .into_iter()
            .filter_map(|(id, node)| self.application(node).map(|(_, place, list)| (id, place, list)))
            .collect();
        let mut lists: Vec<Id> = uses.iter().map(|&(.., list)| list).collect();
        lists.sort_unstable();
        lists.dedup();
        let arguments: Vec<Vec<f64>> =
            values.iter().flat_map(|values| lists.iter().map(|&list| self.argument_values(list, values))).collect();
        for (values, results) in values.iter_mut().zip(operator.at_each(&arguments).chunks(lists.len())) {
            for &(id, place, list) in &uses {
                values[id.index()] = results[lists.partition_point(|&other| other < list)][place];
            }
        }
    }
}
