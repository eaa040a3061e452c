//! Splits a node, and then its better half, for a while.

use super::node::{Candidate, Node, Setting};
use super::pseudocost::{Pseudocosts, Trial, score};
use crate::budget::Budget;
use crate::relax::Effort;

// Efforts, all chosen by trial.
/// For a node's linear program: if it has nonconvex terms to split on, if it has only integers, and if it seems to lack
/// nothing but more tangents.
pub const SPATIAL: Effort = Effort { rounds: 5, stall: 0.03, work: 3_000_000 };
const DISCRETE: Effort = Effort { rounds: 12, stall: 0.01, ..SPATIAL };
pub const CONVERGING: Effort = Effort { rounds: 40, stall: 1e-4, ..SPATIAL };
/// The candidates whose halves may be solved before one is chosen.
const MOST_TRIALS: usize = 4;
/// A gain below this share of the gap is no gain.
const LEAST_GAIN: f64 = 1e-5;
/// A node without candidates is solved again, rather than split, while that closes this share of its gap.
const STILL_RISING: f64 = 0.1;

pub struct Dive<'a> {
    setting: &'a Setting,
    pseudocosts: Pseudocosts,
    cutoff: f64,
    /// The nodes that are still open.
    pub stack: Vec<Node>,
    /// The lowest bound of a node that could be neither dropped nor split.
    pub floor: f64,
    pub trials: Vec<Trial>,
    /// The lowest node whose solution seemed feasible: its bound, and that solution.
    pub feasible: Option<(f64, Vec<f64>)>,
    pub nodes: u64,
    pub work: u64,
}

impl<'a> Dive<'a> {
    pub fn new(setting: &'a Setting, pseudocosts: Pseudocosts, cutoff: f64, root: Node) -> Self {
        let stack = vec![root];
        let floor = f64::INFINITY;
        Self { setting, pseudocosts, cutoff, stack, floor, trials: Vec::new(), feasible: None, nodes: 0, work: 0 }
    }

    /// Splits up to `quota` nodes, and at least one.
    pub fn run(&mut self, quota: u64, budget: &Budget) {
        for _ in 0..quota {
            let Some(node) = self.stack.pop() else { break };
            self.visit(node, budget);
            if self.work >= budget.interval_work() || budget.is_over() {
                break;
            }
        }
    }

    fn solve(&mut self, node: Node, effort: Effort) -> Option<Node> {
        self.nodes += 1;
        let node = node.solved(self.setting, effort, &mut self.work)?;
        if node.candidates.is_empty() && self.feasible.as_ref().is_none_or(|(lower, _)| node.lower < *lower) {
            self.feasible = Some((node.lower, node.x.clone()));
        }
        Some(node)
    }

    /// What is left to close, or something of its order if either bound is infinite.
    fn gap(&self, node: &Node) -> f64 {
        [self.cutoff - node.lower, node.lower.abs()].into_iter().find(|gap| gap.is_normal()).unwrap_or(1.0)
    }

    fn visit(&mut self, mut node: Node, budget: &Budget) {
        if !node.narrow(self.setting, [].into_iter(), self.cutoff, &mut self.work) {
            return;
        }
        if node.candidates.is_empty() {
            let wanted = node.lower + STILL_RISING * self.gap(&node);
            match self.solve(node, CONVERGING) {
                Some(again) if again.lower <= wanted => node = again,
                risen => return self.stack.extend(risen),
            }
        }
        match self.best_split(&node, budget) {
            Some(mut halves) => {
                halves.sort_by(|a, b| b.lower.total_cmp(&a.lower));
                self.stack.extend(halves);
            }
            None => self.floor = self.floor.min(node.lower),
        }
    }

    /// The halves that are left open, and their score.
    fn split(&mut self, node: &Node, candidate: &Candidate) -> (Vec<Node>, f64) {
        let effort = if node.candidates.iter().all(|other| other.is_fractional) { DISCRETE } else { SPATIAL };
        let halves = [0, 1].map(|which| {
            let mut half = node.half(candidate, which);
            let is_left = half.narrow(self.setting, [candidate.column].into_iter(), self.cutoff, &mut self.work);
            is_left.then(|| self.solve(half, effort)).flatten()
        });
        let gap = self.gap(node);
        let gain = |half: &Node| if half.lower > node.lower { (half.lower - node.lower).min(gap) } else { 0.0 };
        let trial = (*candidate, halves.each_ref().map(|half| half.as_ref().map_or(gap, gain)));
        self.pseudocosts.learn(&trial);
        self.trials.push(trial);
        (halves.into_iter().flatten().collect(), score(trial.1, LEAST_GAIN * gap))
    }

    /// Takes the candidates in the order of their promise, and tries each until one's promise can be trusted.
    fn best_split(&mut self, node: &Node, budget: &Budget) -> Option<Vec<Node>> {
        let promise = |candidate: &Candidate| score(self.pseudocosts.gains(candidate), f64::MIN_POSITIVE);
        let mut candidates: Vec<(f64, Candidate)> = node.candidates.iter().map(|own| (promise(own), *own)).collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let first = candidates.first().map(|first| first.1).or_else(|| self.setting.widest(node))?;
        let (mut best, mut best_score) = self.split(node, &first);
        let untried: Vec<Candidate> = candidates
            .iter()
            .skip(1)
            .map(|other| other.1)
            .filter(|other| !self.pseudocosts.is_reliable(other))
            .collect();
        for candidate in untried.iter().take(MOST_TRIALS - 1) {
            if best.len() < 2 || self.work >= budget.interval_work() || budget.is_over() {
                break;
            }
            let (halves, score) = self.split(node, candidate);
            if score > best_score || halves.len() < 2 {
                (best, best_score) = (halves, score);
            }
        }
        Some(best)
    }
}
