//! Best-first branch and bound, whatever a node is and however it is bounded.
//!
//! Each round takes some of the lowest nodes from the queue, and a [`Brancher`] makes a depth-first dive into each. The
//! dives share nothing, so the thread count changes no result. The search can pause after any round.

use super::incumbent::Incumbent;
use super::queue::Queue;
use crate::budget::{Activity, Budget, INTERVAL_COST};
use crate::local::Solver;
use crate::nlp::Nlp;

/// The search stops when its open nodes hold this many bytes.
const MOST_BYTES: usize = 400_000_000;

/// A part of the search space.
pub trait Subproblem {
    /// A lower bound on the minima in it.
    fn lower(&self) -> f64;
    /// Roughly the memory that it holds.
    fn bytes(&self) -> usize;
}

/// A way to bound and split nodes.
pub trait Brancher {
    type Node: Subproblem;
    /// What the statistics call its tree.
    const NAME: &'static str;

    /// How many dives the next round should make, if so many nodes are `queued`.
    fn dive_count(&self, queued: usize, budget: &Budget) -> usize;
    /// Dives into each of the `roots`, which come lowest first. So many other nodes are still `queued`.
    fn dive(&mut self, roots: Vec<Self::Node>, queued: usize, round: Round) -> Explored<Self::Node>;
}

/// What a round is given.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub nlp: &'a Nlp,
    /// For local solves, if they are wanted.
    pub solver: Option<&'a Solver>,
    pub best: &'a Incumbent,
    /// Whatever lies above this value may be dropped.
    pub cutoff: f64,
    pub budget: &'a Budget,
}

/// What one or more dives found and spent.
pub struct Explored<N> {
    /// The nodes that are still to be searched. A dive uses this as its stack.
    pub open: Vec<N>,
    /// Whether those hold all that is left, so that the queue is to be emptied.
    pub replaces_queue: bool,
    /// The lowest bound of a node that could be neither dropped nor split, or infinity if there was none.
    pub remnant: f64,
    /// The most promising point that was met, after an estimate of its value.
    proposal: Option<(f64, Vec<f64>)>,
    /// The nodes that were bounded.
    pub nodes: u64,
    /// In interval operations.
    pub work: u64,
}

impl<N> Explored<N> {
    pub fn new(open: Vec<N>) -> Self {
        Self { open, replaces_queue: false, remnant: f64::INFINITY, proposal: None, nodes: 0, work: 0 }
    }

    /// Notes a point, unless one with a value as low is known.
    pub fn propose(&mut self, value: f64, x: &[f64]) {
        if self.proposal.as_ref().is_none_or(|(lowest, _)| value < *lowest) {
            self.proposal = Some((value, x.to_vec()));
        }
    }

    pub fn has_proposal(&self) -> bool {
        self.proposal.is_some()
    }

    pub fn absorb(&mut self, other: Self) {
        self.open.extend(other.open);
        self.remnant = self.remnant.min(other.remnant);
        if let Some((value, x)) = other.proposal {
            self.propose(value, &x);
        }
        self.nodes += other.nodes;
        self.work += other.work;
    }
}

pub struct Tree<B: Brancher> {
    pub brancher: B,
    pub queue: Queue<B::Node>,
    /// A lower bound on all that has left the queue: the lowest cutoff or remnant so far.
    floor: f64,
    /// Whether some node could be neither dropped nor split.
    pub has_remnant: bool,
    /// The nodes that have been bounded.
    pub nodes: u64,
    /// Interval operations so far.
    pub work: u64,
}

impl<B: Brancher> Tree<B> {
    /// `root` holds every feasible point at or below the cutoff, and is `None` if there is no such point.
    pub fn new(brancher: B, root: Option<B::Node>, cutoff: f64) -> Self {
        let mut queue = Queue::default();
        if let Some(root) = root {
            queue.push(root.lower(), root);
        }
        Self { brancher, queue, floor: cutoff, has_remnant: false, nodes: 0, work: 0 }
    }

    /// A lower bound on the whole problem.
    pub fn lower(&self) -> f64 {
        self.queue.lowest().map_or(self.floor, |lowest| lowest.lower().min(self.floor))
    }

    /// Whether more work would change nothing, or take too much memory.
    pub fn is_done(&self) -> bool {
        let Some(lowest) = self.queue.lowest() else { return true };
        lowest.lower() > self.floor || self.floor == f64::NEG_INFINITY || self.queue.len() * lowest.bytes() > MOST_BYTES
    }

    /// Dives into the lowest nodes. Returns a point that may beat the best, if it met one.
    pub fn round(&mut self, round: Round) -> Option<Vec<f64>> {
        round.budget.account(Activity::Contractor(B::NAME), |tally| {
            let lower_before = self.lower();
            let work_before = self.work;
            let proposal = self.explore(round);
            tally.work = (self.work - work_before) * INTERVAL_COST;
            tally.gains = u64::from(self.lower() > lower_before);
            proposal
        })
    }

    /// A round that the statistics do not count.
    pub fn explore(&mut self, round: Round) -> Option<Vec<f64>> {
        self.floor = self.floor.min(round.cutoff);
        let count = self.brancher.dive_count(self.queue.len(), round.budget);
        let roots = (0..count).map_while(|_| self.queue.pop()).collect();
        let explored = self.brancher.dive(roots, self.queue.len(), Round { cutoff: self.floor, ..round });

        if explored.replaces_queue {
            self.queue = Queue::default();
        }
        for node in explored.open {
            self.queue.push(node.lower(), node);
        }
        self.floor = self.floor.min(explored.remnant);
        self.has_remnant |= explored.remnant < f64::INFINITY;
        self.nodes += explored.nodes;
        self.work += explored.work;
        explored.proposal.map(|(_, x)| x)
    }
}
