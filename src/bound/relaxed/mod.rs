//! Branch and bound on linear relaxations, for problems with rows, integers or many variables.
//!
//! The root is tightened first, end by end. Then each round dives into the lowest few nodes. The dives share nothing, so
//! the thread count changes nothing.

mod dive;
mod node;
mod pseudocost;

use super::confine::feasible_box;
use super::queue::Queue;
use crate::budget::Budget;
use crate::nlp::Nlp;
use crate::relax::{Effort, Relaxation, Side, liftings};
use dive::Dive;
use node::{Node, Setting};
use pseudocost::Pseudocosts;

/// The most bytes in the queue.
const MOST_BYTES: usize = 400_000_000;
/// A relaxation with more entries takes too long to solve once.
const LARGEST: u64 = 300_000;

// Efforts, all chosen by trial.
/// Interval operations for lifting a node of a formula.
const LIFTING_COST: u64 = 30;
/// Rounds of cuts at the root, and for each of its ends.
const ROOT_ROUNDS: usize = 40;
const END_ROUNDS: usize = 2;
/// The most interval operations for one step at the root, between looks at the clock.
const ROOT_STEP: u64 = 3_000_000;
/// The root's ends are passed over again, up to so many times, while they lose this share of their widths on average.
const MOST_PASSES: usize = 12;
const STILL_SHRINKING: f64 = 0.05;
/// The dives of a round, once the queue has as many nodes for each.
const MOST_DIVES: usize = 4;
const QUEUED_FOR_A_DIVE: usize = 8;
/// A dive splits this many nodes, and one more for so many in the queue, which therefore grows ever more slowly.
const FEWEST_VISITS: u64 = 2;
const QUEUED_FOR_A_VISIT: u64 = 500;

/// The root, while it is being tightened.
struct Root {
    node: Node,
    /// What is left of this pass.
    ends: Vec<(usize, Side)>,
    passes: usize,
}

pub struct RelaxedTree {
    setting: Setting,
    root: Option<Root>,
    queue: Queue<Node>,
    pseudocosts: Pseudocosts,
    /// A lower bound on all that has left the queue.
    floor: f64,
    /// Interval operations so far.
    work: u64,
    nodes: u64,
}

impl RelaxedTree {
    /// On the lifted form whose root has the highest bound. `best` is the best point known, if there is one.
    pub fn new(nlp: &Nlp, best: Option<&[f64]>, cutoff: f64, budget: &Budget) -> Option<Self> {
        let mut forms = liftings(nlp, &feasible_box(nlp));
        forms.retain(|lifted| lifted.size() <= LARGEST);
        let effort = Effort { rounds: ROOT_ROUNDS, work: ROOT_STEP.min(budget.interval_work() / 2) };
        let mut work = 0;
        let mut trees = Vec::new();
        for lifted in forms {
            work += LIFTING_COST * (nlp.tape().nodes.len() + nlp.row_values.nodes.len()) as u64;
            let (columns, setting) = (lifted.columns.len(), Setting::new(Relaxation::new(lifted, best)));
            let mut node = Node::root(&setting);
            let is_left = node.narrow(&setting, 0..columns, cutoff, &mut work);
            let node = is_left.then(|| node.solved(&setting, effort, &mut work)).flatten();
            let root = node.map(|node| Root { node, ends: Vec::new(), passes: 0 });
            let pseudocosts = Pseudocosts::new(columns);
            trees.push(Self { setting, root, queue: Queue::default(), pseudocosts, floor: cutoff, work: 0, nodes: 1 });
        }
        let best = trees.into_iter().reduce(|first, other| if other.lower() > first.lower() { other } else { first });
        best.map(|tree| Self { work, ..tree })
    }

    fn lowest(&self) -> Option<&Node> {
        self.root.as_ref().map(|root| &root.node).or(self.queue.lowest())
    }

    pub fn lower(&self) -> f64 {
        self.lowest().map_or(self.floor, |lowest| lowest.lower.min(self.floor))
    }

    pub fn work(&self) -> u64 {
        self.work
    }

    pub fn nodes(&self) -> u64 {
        self.nodes
    }

    /// The solutions of the open nodes' relaxations, the more promising ones first.
    pub fn solutions(&self) -> impl Iterator<Item = &[f64]> {
        self.root.iter().map(|root| &root.node).chain(self.queue.iter()).map(|node| &node.x[..])
    }

    /// Whether more work would change nothing, or take too much memory.
    pub fn is_done(&self) -> bool {
        let Some(lowest) = self.lowest() else { return true };
        lowest.lower > self.floor || self.floor == f64::NEG_INFINITY || self.queue.len() * lowest.size() > MOST_BYTES
    }

    /// Drops what lies above `cutoff`. Returns a point that may be below it, if it met one.
    pub fn round(&mut self, cutoff: f64, budget: &Budget) -> Option<Vec<f64>> {
        self.floor = self.floor.min(cutoff);
        if let Some(root) = self.root.take() {
            self.root = self.tightened(root, budget);
            return None;
        }
        let count = (self.queue.len() / QUEUED_FOR_A_DIVE).clamp(1, MOST_DIVES);
        let roots: Vec<Node> = (0..count).map_while(|_| self.queue.pop()).collect();
        let quota = FEWEST_VISITS + self.queue.len() as u64 / QUEUED_FOR_A_VISIT;
        let own = budget.with_work(budget.work() / count as u64);
        let dives = budget.map_each(roots, |root| {
            let mut dive = Dive::new(&self.setting, self.pseudocosts.clone(), self.floor, root);
            dive.run(quota, &own);
            dive
        });
        let mut feasible = Vec::new();
        for dive in dives {
            (self.work, self.nodes) = (self.work + dive.work, self.nodes + dive.nodes);
            self.floor = self.floor.min(dive.floor);
            dive.trials.iter().for_each(|trial| self.pseudocosts.learn(trial));
            dive.stack.into_iter().for_each(|node| self.queue.push(node.lower, node));
            feasible.extend(dive.feasible);
        }
        feasible.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, x)| x)
    }

    /// One step at the root. `None` once it is dropped, or has gone to the queue.
    fn tightened(&mut self, Root { mut node, mut ends, mut passes }: Root, budget: &Budget) -> Option<Root> {
        let work = ROOT_STEP.min(budget.interval_work());
        node.narrow(&self.setting, [].into_iter(), self.floor, &mut self.work).then_some(())?;
        if ends.is_empty() {
            ends = self.setting.ends_to_tighten(&node.sides);
            let kept = |&(j, _): &(usize, Side)| (node.sides[j].width() / self.setting.widths[j]).min(1.0);
            let is_shrinking = ends.iter().map(kept).sum::<f64>() < (1.0 - STILL_SHRINKING) * ends.len() as f64;
            self.setting.widths = node.sides.iter().map(|side| side.width()).collect();
            if ends.is_empty() || passes == MOST_PASSES || (passes > 0 && !is_shrinking) {
                self.queue.push(node.lower, node);
                return None;
            }
            passes += 1;
        }
        node.tighten(&self.setting, &mut ends, Effort { rounds: END_ROUNDS, work }, &mut self.work).then_some(())?;
        let node = node.solved(&self.setting, Effort { rounds: ROOT_ROUNDS, work }, &mut self.work)?;
        Some(Root { node, ends, passes })
    }
}
