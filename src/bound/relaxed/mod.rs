//! Branch and bound on linear relaxations, for problems with rows, integers or many variables.
//!
//! A problem may have two lifted forms, and nothing short of trying shows which is tighter. So each gets a tree, and after
//! some nodes only the one with the higher bound, or else with fewer open nodes, goes on.

mod dive;
mod node;
mod pseudocost;
mod tree;

use super::confine::feasible_box;
use crate::budget::Budget;
use crate::nlp::Nlp;
use crate::relax::liftings;
use std::cmp::Reverse;
use tree::Tree;

/// A relaxation with more entries takes too long to solve once.
const LARGEST: u64 = 300_000;
/// Interval operations for lifting a node of a formula. A rough estimate.
const LIFTING_COST: u64 = 30;
/// The nodes after which the trees are compared. Chosen by trial.
const TRIAL_NODES: u64 = 300;

pub struct Relaxed {
    trees: Vec<Tree>,
    /// Interval operations so far, and nodes solved.
    pub work: u64,
    pub nodes: u64,
}

impl Relaxed {
    /// `best` is the best point known, if there is one.
    pub fn new(nlp: &Nlp, best: Option<&[f64]>, cutoff: f64) -> Self {
        let forms = liftings(nlp, &feasible_box(nlp, cutoff));
        let work = LIFTING_COST * (forms.len() * (nlp.tape().size() + nlp.row_values.size())) as u64;
        let trees = forms.into_iter().filter(|lifted| lifted.size() <= LARGEST);
        Self { trees: trees.map(|lifted| Tree::new(lifted, best, cutoff)).collect(), work, nodes: 0 }
    }

    pub fn lower(&self) -> f64 {
        self.trees.iter().map(Tree::lower).fold(f64::NEG_INFINITY, f64::max)
    }

    /// The solutions of the open nodes' relaxations, the more promising ones first.
    pub fn solutions(&self) -> impl Iterator<Item = &[f64]> {
        self.trees.iter().flat_map(Tree::solutions)
    }

    /// Whether more work would change nothing, or take too much memory.
    pub fn is_done(&self) -> bool {
        self.trees.iter().all(Tree::is_done)
    }

    /// Drops what lies above `cutoff`. Returns a point that may be below it, if it met one.
    pub fn round(&mut self, cutoff: f64, budget: &Budget) -> Option<Vec<f64>> {
        if let [first, second] = &self.trees[..]
            && first.nodes.min(second.nodes) >= TRIAL_NODES
        {
            let merit = |tree: &Tree| (tree.lower(), Reverse(tree.open_nodes()));
            self.trees.remove(usize::from(merit(first) >= merit(second)));
        }
        let tree = self.trees.iter_mut().filter(|tree| !tree.is_done()).min_by_key(|tree| tree.work)?;
        let work = tree.work;
        let nodes = tree.nodes;
        let suggested = tree.round(cutoff, budget);
        (self.work, self.nodes) = (self.work + 1 + tree.work - work, self.nodes + tree.nodes - nodes);
        suggested
    }
}
