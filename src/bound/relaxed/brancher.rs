//! The rounds of the tree on one lifted form. The first ones tighten the root, end by end, and the rest dive.

use super::candidates::Splitter;
use super::dive::{CONVERGING, Dive, SPATIAL};
use super::node::{Node, NodeSolver};
use super::pseudocost::Pseudocosts;
use crate::bound::tree::{Brancher, Explored, Round, Tree};
use crate::budget::Budget;
use crate::relax::{Effort, Lifted, Relaxation, Side};

/// Rounds of cuts for each end of the root.
const END_ROUNDS: usize = 2;
/// The most interval operations for one step at the root, between looks at the clock.
const ROOT_STEP: u64 = 3_000_000;
/// The root's ends are passed over again, up to so many times, while they lose this share of their widths on average.
const MOST_PASSES: usize = 12;
const STILL_SHRINKING: f64 = 0.05;
/// A round makes one dive for so many queued nodes, up to a limit.
const QUEUED_FOR_A_DIVE: usize = 8;
const MOST_DIVES: usize = 4;
/// A dive splits this many nodes, and one more for so many in the queue, which therefore grows ever more slowly.
const FEWEST_VISITS: usize = 2;
const QUEUED_FOR_A_VISIT: usize = 500;

/// How far optimisation-based bound tightening has come at the root.
#[derive(Default)]
struct RootTightening {
    is_solved: bool,
    /// The passes that have been begun.
    passes: usize,
    /// The ends that are left in this pass.
    ends: Vec<(usize, Side)>,
    is_finished: bool,
}

pub struct RelaxedBrancher {
    splitter: Splitter,
    pseudocosts: Pseudocosts,
    root: RootTightening,
}

pub fn relaxed_tree(lifted: Lifted, round: Round) -> Tree<RelaxedBrancher> {
    let columns = lifted.columns.len();
    let splitter = Splitter::new(Relaxation::new(lifted, round.best.point()));
    let mut root = Node::root(&splitter.relaxation);
    let mut solver = NodeSolver::new(round.cutoff, round.budget);
    let is_left = solver.narrow(&splitter, &mut root, 0..columns);
    let brancher = RelaxedBrancher { splitter, pseudocosts: Pseudocosts::new(columns), root: Default::default() };
    let mut tree = Tree::new(brancher, is_left.then_some(root), round.cutoff);
    tree.work = solver.work();
    tree
}

impl Brancher for RelaxedBrancher {
    type Node = Node;
    const NAME: &'static str = "relaxation tree";

    fn dive_count(&self, queued: usize, _: &Budget) -> usize {
        (queued / QUEUED_FOR_A_DIVE).clamp(1, MOST_DIVES)
    }

    fn dive(&mut self, mut roots: Vec<Node>, queued: usize, round: Round) -> Explored<Node> {
        let mut explored = Explored::new(Vec::new());
        if !self.root.is_finished
            && let Some(root) = roots.pop()
        {
            let mut solver = NodeSolver::new(round.cutoff, round.budget);
            explored.open.extend(self.tighten_root(root, &mut solver));
            explored.nodes = solver.nodes;
            explored.work = solver.work();
            return explored;
        }
        let visits = FEWEST_VISITS + queued / QUEUED_FOR_A_VISIT;
        let share = round.budget.with_work(round.budget.work() / roots.len().max(1) as u64);
        let dives = round.budget.map_each(roots, |root| {
            let solver = NodeSolver::new(round.cutoff, &share);
            Dive::new(&self.splitter, self.pseudocosts.clone(), solver, root).run(visits)
        });
        for (dive, trials) in dives {
            trials.iter().for_each(|trial| self.pseudocosts.learn(trial));
            explored.absorb(dive);
        }
        explored
    }
}

impl RelaxedBrancher {
    /// Moves in some of the root's ends, and solves it again. `None` if nothing below the cutoff is left.
    fn tighten_root(&mut self, mut root: Node, solver: &mut NodeSolver) -> Option<Node> {
        if !solver.narrow(&self.splitter, &mut root, []) {
            return None;
        }
        let work = ROOT_STEP.min(solver.meter.budget.interval_work());
        if self.root.is_solved {
            if self.root.ends.is_empty() && !self.begin_pass(&root) {
                self.root.is_finished = true;
                return Some(root);
            }
            let effort = Effort { rounds: END_ROUNDS, work, ..SPATIAL };
            if !solver.tighten(&self.splitter, &mut root, &mut self.root.ends, effort) {
                return None;
            }
        }
        self.root.is_solved = true;
        solver.solve(&self.splitter, root, Effort { work, ..CONVERGING })
    }

    /// Lists the ends for another pass over the root. Returns whether that pass is worth making.
    fn begin_pass(&mut self, root: &Node) -> bool {
        let ends = self.splitter.ends_to_tighten(&root.sides);
        let shares_left: f64 = ends.iter().map(|&(j, _)| self.splitter.share_left(j, &root.sides)).sum();
        let is_shrinking = shares_left < (1.0 - STILL_SHRINKING) * ends.len() as f64;
        self.splitter.root_widths = root.sides.iter().map(|side| side.width()).collect();
        self.root.ends = ends;
        self.root.passes += 1;
        !self.root.ends.is_empty() && self.root.passes <= MOST_PASSES && (self.root.passes == 1 || is_shrinking)
    }
}
