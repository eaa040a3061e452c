//! Branch and cut on linear relaxations, for problems with rows, integers or many variables.
//!
//! A problem may have two lifted forms, and nothing short of trying shows which is tighter. So each gets a tree, and after
//! some nodes only the one with the higher bound, or else with fewer open nodes, goes on.

mod brancher;
mod branching;
mod candidates;
mod completion;
mod diving;
mod neighbourhood;
mod node;
mod plunge;
mod pseudocost;
mod root;
mod solver;

pub use completion::tidied;

use super::confine::feasible_box;
use super::tree::{Round, Tree};
use crate::relax::{Lifted, liftings};
use brancher::{RelaxedBrancher, relaxed_tree};
use std::cmp::Reverse;

/// A relaxation with more entries takes too long to solve once.
const MOST_ENTRIES: u64 = 3_000_000;
/// Roughly the interval operations for lifting a node of a formula.
const LIFTING_COST: u64 = 30;
/// The nodes, or the interval operations, after which the trees are compared. More make the choice surer, and waste more on the loser.
const TRIAL_NODES: u64 = 300;
const TRIAL_WORK: u64 = 10_000_000;

pub struct Relaxed {
    trees: Vec<Tree<RelaxedBrancher>>,
    /// Interval operations so far, with those of a tree that was given up.
    pub work: u64,
    /// The nodes that have been solved.
    pub nodes: u64,
}

impl Relaxed {
    pub fn new(round: Round) -> Self {
        Self::of(liftings(round.nlp, &feasible_box(round.nlp, round.cutoff)), round)
    }

    pub fn of(forms: Vec<Lifted>, round: Round) -> Self {
        let nlp = round.nlp;
        let work = LIFTING_COST * (forms.len() * (nlp.tape().size() + nlp.row_values.size())) as u64;
        let solvable = forms.into_iter().filter(|lifted| lifted.size() <= MOST_ENTRIES);
        Self { trees: solvable.map(|lifted| relaxed_tree(lifted, round)).collect(), work, nodes: 0 }
    }

    pub fn lower(&self) -> f64 {
        self.trees.iter().map(Tree::lower).fold(f64::NEG_INFINITY, f64::max)
    }

    /// Whether some tree has only integers to split on.
    pub fn has_exact_planes(&self) -> bool {
        self.trees.iter().any(|tree| tree.brancher.has_exact_planes())
    }

    /// Whether more work would change nothing, or take too much memory.
    pub fn is_done(&self) -> bool {
        self.trees.iter().all(Tree::is_done)
    }

    /// Gives a round to the tree that has had less work. Returns a point that may beat the best, if it met one.
    pub fn round(&mut self, round: Round) -> Option<Vec<f64>> {
        if let [first, second] = &self.trees[..]
            && (first.nodes.min(second.nodes) >= TRIAL_NODES || first.work.min(second.work) >= TRIAL_WORK)
        {
            let merit = |tree: &Tree<_>| (tree.lower(), Reverse(tree.queue.len()));
            let loser = if merit(first) >= merit(second) { 1 } else { 0 };
            self.trees.remove(loser);
        }
        let tree = self.trees.iter_mut().filter(|tree| !tree.is_done()).min_by_key(|tree| tree.work)?;
        let work_before = tree.work;
        let nodes_before = tree.nodes;
        let proposal = tree.round(round);
        // Every round counts for something, so that the prover's loop ends.
        self.work += tree.work - work_before + 1;
        self.nodes += tree.nodes - nodes_before;
        proposal
    }
}
