//! A box with the solution of its linear relaxation, and the steps that narrow and bound it.

use super::candidates::{Candidate, Splitter};
use crate::bound::tree::Subproblem;
use crate::budget::{Activity, Budget, INTERVAL_COST, Meter};
use crate::interval::Interval;
use crate::relax::{Effort, Program, Relaxation, Side, WarmStart};

/// Roughly the interval operations for each column in reading a solution and finding its candidates.
const COLUMN_COST: u64 = 4;

pub struct Node {
    pub lower: f64,
    /// A side for each column of the lifted form.
    pub sides: Vec<Interval>,
    warm_start: WarmStart,
    /// The variables of the relaxation's solution.
    pub x: Vec<f64>,
    /// The splits that would cut that solution off. Empty if it seems feasible.
    pub candidates: Vec<Candidate>,
}

impl Subproblem for Node {
    fn lower(&self) -> f64 {
        self.lower
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.sides[..]) + size_of_val(&self.candidates[..]) + 8 * (self.x.len() + self.warm_start.size())
    }
}

impl Node {
    pub fn root(relaxation: &Relaxation) -> Self {
        let sides = relaxation.lifted.ranges();
        let warm_start = relaxation.first_cuts(&sides);
        let x = relaxation.centre[..relaxation.lifted.variables].to_vec();
        Self { lower: f64::NEG_INFINITY, sides, warm_start, x, candidates: Vec::new() }
    }

    /// The part in which a column is within a range, not yet narrowed or solved.
    pub fn part(&self, column: usize, range: Interval) -> Self {
        let mut sides = self.sides.clone();
        sides[column] = sides[column].meet(range);
        Self { lower: self.lower, sides, warm_start: self.warm_start.clone(), x: Vec::new(), candidates: Vec::new() }
    }
}

/// Works on nodes under one cutoff, and counts what that takes.
pub struct NodeSolver<'a> {
    pub cutoff: f64,
    pub meter: Meter<'a>,
    /// The relaxations that have been solved.
    pub nodes: u64,
}

impl<'a> NodeSolver<'a> {
    pub fn new(cutoff: f64, budget: &'a Budget) -> Self {
        Self { cutoff, meter: Meter::new(budget), nodes: 0 }
    }

    /// Interval operations so far.
    pub fn work(&self) -> u64 {
        self.meter.spent() / INTERVAL_COST
    }

    /// Meters a step, which returns whether anything is left of the node, and its interval operations. In the
    /// statistics it gains if it drops the node, narrows it or raises its bound.
    fn run(&mut self, name: &'static str, node: &mut Node, step: impl FnOnce(&mut Node) -> (bool, u64)) -> bool {
        let budget = self.meter.budget;
        let before = budget.keeps_ledger().then(|| (node.lower, node.sides.clone()));
        budget.account(Activity::Contractor(name), |tally| {
            let (is_left, work) = step(node);
            self.meter.spend_on_intervals(work);
            let has_gained = before.is_some_and(|(lower, sides)| node.lower > lower || node.sides != sides);
            tally.work = work * INTERVAL_COST;
            tally.gains = u64::from(has_gained || !is_left);
            is_left
        })
    }

    /// Cuts off what is above the cutoff, and propagates from the sides that have `changed`. Returns whether anything
    /// is left.
    pub fn narrow(&mut self, splitter: &Splitter, node: &mut Node, changed: impl IntoIterator<Item = usize>) -> bool {
        let lifted = &splitter.relaxation.lifted;
        let cutoff = self.cutoff;
        self.run("propagation", node, |node| {
            let objective = &mut node.sides[lifted.objective];
            let has_fallen = cutoff < objective.hi;
            *objective = objective.meet(Interval::new(f64::NEG_INFINITY, cutoff));
            let changed = changed.into_iter().chain(has_fallen.then_some(lifted.objective));
            let mut work = 0;
            let has_points = lifted.narrow(&mut node.sides, changed, &mut work);
            (has_points && node.lower <= node.sides[lifted.objective].hi, work)
        })
    }

    /// Solves the node's relaxation, and finds its candidates. `None` if nothing below the cutoff is left.
    pub fn solve(&mut self, splitter: &Splitter, mut node: Node, effort: Effort) -> Option<Node> {
        let lifted = &splitter.relaxation.lifted;
        self.nodes += 1;
        let is_left = self.run("linear relaxation", &mut node, |node| {
            let mut program = Program::new(&splitter.relaxation, &node.sides, &node.warm_start);
            let bound = program.bound(&mut node.sides, effort);
            let work = program.work() + COLUMN_COST * node.sides.len() as u64;
            let Some((lower, weights)) = bound else { return (false, work) };
            let objective = node.sides[lifted.objective];
            let lower = if lifted.columns[lifted.objective].is_whole { lower.ceil() } else { lower };
            node.lower = node.lower.max(lower).max(objective.lo);
            let point = program.point(&node.sides);
            node.candidates = splitter.fractional(&point);
            node.candidates.extend(splitter.spatial(&point, &node.sides, &weights, program.scales()));
            node.warm_start = program.warm_start();
            node.x = point[..lifted.variables].to_vec();
            (node.lower <= objective.hi, work)
        });
        is_left.then_some(node)
    }

    /// Moves in as many of the `ends` as the effort allows, and takes them off the list. Returns whether anything is
    /// left.
    pub fn tighten(
        &mut self,
        splitter: &Splitter,
        node: &mut Node,
        ends: &mut Vec<(usize, Side)>,
        effort: Effort,
    ) -> bool {
        self.run("bound tightening", node, |node| {
            let mut program = Program::new(&splitter.relaxation, &node.sides, &node.warm_start);
            (program.tighten(&mut node.sides, ends, effort), program.work())
        })
    }
}
