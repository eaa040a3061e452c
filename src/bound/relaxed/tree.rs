//! The tree on one lifted form.
//!
//! The root is tightened first, end by end. Then each round dives into the lowest few nodes. The dives share nothing, so
//! the thread count changes nothing.

use super::dive::{CONVERGING, Dive, SPATIAL};
use super::node::{Node, Setting};
use super::pseudocost::Pseudocosts;
use crate::bound::queue::Queue;
use crate::budget::Budget;
use crate::relax::{Effort, Lifted, Relaxation, Side};

/// The most bytes in the queue.
const MOST_BYTES: usize = 400_000_000;

// Efforts, all chosen by trial.
/// Rounds of cuts for each end of the root.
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
    /// What is left of this pass, once the relaxation has been solved.
    ends: Option<Vec<(usize, Side)>>,
    passes: usize,
}

pub struct Tree {
    setting: Setting,
    root: Option<Root>,
    queue: Queue<Node>,
    pseudocosts: Pseudocosts,
    /// A lower bound on all that has left the queue.
    floor: f64,
    /// Interval operations so far.
    pub work: u64,
    pub nodes: u64,
}

impl Tree {
    pub fn new(lifted: Lifted, best: Option<&[f64]>, cutoff: f64) -> Self {
        let columns = lifted.columns.len();
        let setting = Setting::new(Relaxation::new(lifted, best));
        let mut work = 0;
        let mut node = Node::root(&setting);
        let is_left = node.narrow(&setting, 0..columns, cutoff, &mut work);
        let root = is_left.then_some(Root { node, ends: None, passes: 0 });
        Self {
            setting,
            root,
            queue: Queue::default(),
            pseudocosts: Pseudocosts::new(columns),
            floor: cutoff,
            work,
            nodes: 0,
        }
    }

    fn lowest(&self) -> Option<&Node> {
        self.root.as_ref().map(|root| &root.node).or(self.queue.lowest())
    }

    pub fn lower(&self) -> f64 {
        self.lowest().map_or(self.floor, |lowest| lowest.lower.min(self.floor))
    }

    pub fn open_nodes(&self) -> usize {
        self.queue.len()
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
        if let Some(ends) = &mut ends {
            if ends.is_empty() {
                *ends = self.setting.ends_to_tighten(&node.sides);
                let kept = |&(j, _): &(usize, Side)| (node.sides[j].width() / self.setting.widths[j]).min(1.0);
                let is_shrinking = ends.iter().map(kept).sum::<f64>() < (1.0 - STILL_SHRINKING) * ends.len() as f64;
                self.setting.widths = node.sides.iter().map(|side| side.width()).collect();
                if ends.is_empty() || passes == MOST_PASSES || (passes > 0 && !is_shrinking) {
                    self.queue.push(node.lower, node);
                    return None;
                }
                passes += 1;
            }
            node.tighten(&self.setting, ends, Effort { rounds: END_ROUNDS, work, ..SPATIAL }, &mut self.work)
                .then_some(())?;
        }
        self.nodes += 1;
        let node = node.solved(&self.setting, Effort { work, ..CONVERGING }, &mut self.work)?;
        Some(Root { node, ends: Some(ends.unwrap_or_default()), passes })
    }
}
