//! Splits a node, and then its better half, for a while.

use super::candidates::{Candidate, Splitter};
use super::node::{Node, NodeSolver};
use super::pseudocost::{Pseudocosts, Trial, score};
use crate::bound::tree::Explored;
use crate::budget::Activity;
use crate::interval::Interval;
use crate::relax::Effort;

/// The effort for a node that has nonconvex terms to split on.
pub const SPATIAL: Effort = Effort { rounds: 5, stall: 0.03, work: 3_000_000 };
/// The effort for a node that has only integers to split on.
const DISCRETE: Effort = Effort { rounds: 12, stall: 0.01, ..SPATIAL };
/// The effort for a node that seems to lack nothing but more tangents.
pub const CONVERGING: Effort = Effort { rounds: 40, stall: 1e-4, ..SPATIAL };
/// The candidates whose halves may be solved before one is chosen.
const MOST_TRIALS: usize = 4;
/// A gain below this share of the gap is no gain.
const LEAST_GAIN: f64 = 1e-5;
/// A node without candidates is solved again, rather than split, while that closes this share of its gap.
const STILL_RISING: f64 = 0.1;

pub struct Dive<'a> {
    splitter: &'a Splitter,
    /// A copy, so that what one dive learns cannot steer another of the same round.
    pseudocosts: Pseudocosts,
    solver: NodeSolver<'a>,
    explored: Explored<Node>,
    trials: Vec<Trial>,
}

/// The solved halves of a node that stay open, and the score of what they gained.
struct Split {
    halves: Vec<Node>,
    score: f64,
}

impl Split {
    fn drops_a_half(&self) -> bool {
        self.halves.len() < 2
    }
}

impl<'a> Dive<'a> {
    pub fn new(splitter: &'a Splitter, pseudocosts: Pseudocosts, solver: NodeSolver<'a>, root: Node) -> Self {
        Self { splitter, pseudocosts, solver, explored: Explored::new(vec![root]), trials: Vec::new() }
    }

    /// Visits up to so many nodes, and at least one. Also returns the splits that it tried, for the tree to learn from.
    pub fn run(mut self, visits: usize) -> (Explored<Node>, Vec<Trial>) {
        for _ in 0..visits {
            let Some(node) = self.explored.open.pop() else { break };
            self.visit(node);
            if self.solver.meter.is_exhausted() {
                break;
            }
        }
        self.explored.nodes = self.solver.nodes;
        self.explored.work = self.solver.work();
        (self.explored, self.trials)
    }

    /// Solves a node, and proposes its solution if that seems feasible. `None` if the node is dropped.
    fn solve(&mut self, node: Node, effort: Effort) -> Option<Node> {
        let node = self.solver.solve(self.splitter, node, effort)?;
        if node.candidates.is_empty() {
            self.explored.propose(node.lower, &node.x);
        }
        Some(node)
    }

    /// What is left to close, or something of its order if either bound is infinite.
    fn gap(&self, node: &Node) -> f64 {
        [self.solver.cutoff - node.lower, node.lower.abs()].into_iter().find(|gap| gap.is_normal()).unwrap_or(1.0)
    }

    /// Drops a node, raises its bound by more cuts, or stacks its halves with the lower one on top.
    fn visit(&mut self, mut node: Node) {
        if !self.solver.narrow(self.splitter, &mut node, []) {
            return;
        }
        if node.candidates.is_empty() {
            let worthwhile_bound = node.lower + STILL_RISING * self.gap(&node);
            let Some(solved) = self.solve(node, CONVERGING) else { return };
            if solved.lower <= worthwhile_bound {
                node = solved;
            } else {
                return self.explored.open.push(solved);
            }
        }
        match self.best_split(&node) {
            Some(Split { mut halves, .. }) => {
                halves.sort_by(|a, b| b.lower.total_cmp(&a.lower));
                self.explored.open.extend(halves);
            }
            None => self.explored.remnant = self.explored.remnant.min(node.lower),
        }
    }

    /// Solves both halves of a candidate, and learns from what they gain. A half that is dropped gains the whole gap.
    fn split(&mut self, node: &Node, candidate: Candidate) -> Split {
        let effort = if node.candidates.iter().all(|other| other.is_fractional) { DISCRETE } else { SPATIAL };
        let gap = self.gap(node);
        let [below, above] = candidate.ends;
        let ranges = [Interval::new(f64::NEG_INFINITY, below), Interval::new(above, f64::INFINITY)];
        let mut halves = Vec::new();
        let mut gains = [gap; 2];
        for (range, gain) in ranges.into_iter().zip(&mut gains) {
            let mut half = node.part(candidate.column, range);
            if self.solver.narrow(self.splitter, &mut half, [candidate.column])
                && let Some(half) = self.solve(half, effort)
            {
                *gain = if half.lower > node.lower { (half.lower - node.lower).min(gap) } else { 0.0 };
                halves.push(half);
            }
        }
        let trial = Trial { candidate, gains };
        self.pseudocosts.learn(&trial);
        self.trials.push(trial);
        Split { halves, score: score(gains, LEAST_GAIN * gap) }
    }

    /// Reliability branching: tries the candidate with the best pseudocosts, and then the next few whose pseudocosts
    /// cannot be trusted yet. `None` if no side can be cut.
    fn best_split(&mut self, node: &Node) -> Option<Split> {
        let mut ranked = self.pseudocosts.ranked(&node.candidates);
        let first = if ranked.is_empty() { self.splitter.widest(&node.x, &node.sides)? } else { ranked.remove(0) };
        let mut best = self.split(node, first);
        ranked.retain(|candidate| !self.pseudocosts.is_reliable(candidate));
        for candidate in ranked.into_iter().take(MOST_TRIALS - 1) {
            if best.drops_a_half() || self.solver.meter.is_exhausted() {
                break;
            }
            self.solver.meter.budget.account(Activity::Contractor("strong branching"), |tally| {
                let spent_before = self.solver.meter.spent();
                let split = self.split(node, candidate);
                tally.work = self.solver.meter.spent() - spent_before;
                if split.score > best.score || split.drops_a_half() {
                    best = split;
                    tally.gains = 1;
                }
            });
        }
        Some(best)
    }
}
