//! The one box and the one linear program that are in hand, and the steps that narrow and bound them.

use super::candidates::Splitter;
use super::node::Saved;
use crate::budget::{Activity, Budget, INTERVAL_COST};
use crate::interval::Interval;
use crate::lp::Status;
use crate::relax::{Bound, Domain, Effort, Pool, Program, Relaxation};

/// The effort for a node that has nonconvex terms to split on.
pub const SPATIAL: Effort = Effort { rounds: 5, stall: 0.03, work: 3_000_000 };
/// The effort for a node that seems to lack nothing but more tangents.
pub const REFINEMENT: Effort = Effort { rounds: 4, stall: f64::NEG_INFINITY, ..SPATIAL };
/// A cut is dropped once it has been slack for more than so many nodes.
pub const OLDEST_CUT: u8 = 2;
/// The nodes over which the usual work is averaged.
const NODES_REMEMBERED: u64 = 20;
/// So many cuts are not worth new factors.
const FEWEST_DROPPED: usize = 8;

/// A relaxation's solution, and the bound that it proves.
pub struct Solved {
    pub bound: Bound,
    pub point: Vec<f64>,
    /// The objective at that point.
    pub value: f64,
}

pub struct NodeSolver {
    pub relaxation: Relaxation,
    /// Holds every point that the tree is to search, or one as good.
    pub root: Vec<Interval>,
    pub domain: Domain,
    pub program: Program,
    pub pool: Pool,
    /// The relaxations that have been bounded.
    pub nodes: u64,
    /// A running mean of the interval operations that those have taken.
    pub usual_work: u64,
    /// Whether the objective's side ends at a cutoff, and not just where the rows let it.
    pub has_cutoff: bool,
}

impl NodeSolver {
    pub fn new(relaxation: Relaxation, root: Vec<Interval>, pool: Pool) -> Self {
        Self {
            domain: Domain::new(root.clone()),
            relaxation,
            root,
            program: Program::default(),
            pool,
            nodes: 0,
            usual_work: 0,
            has_cutoff: false,
        }
    }

    /// Interval operations so far.
    pub fn work(&self) -> u64 {
        self.domain.work + self.program.work() + self.pool.work
    }

    /// Runs a step under a name in the statistics, where it gains if it returns true.
    pub fn account<T>(&mut self, activity: Activity, budget: &Budget, step: impl FnOnce(&mut Self) -> (T, bool)) -> T {
        budget.account(activity, |tally| {
            let before = self.work();
            let (result, has_gained) = step(self);
            tally.work = (self.work() - before) * INTERVAL_COST;
            tally.gains = u64::from(has_gained);
            result
        })
    }

    pub fn splitter(&self) -> Splitter<'_> {
        Splitter { relaxation: &self.relaxation, root: &self.root, sides: &self.domain.sides }
    }

    /// Whatever is above this is dropped.
    pub fn cutoff(&self) -> f64 {
        self.root[self.relaxation.lifted.objective].hi
    }

    /// What is left to close above a value, or something of its order if either is infinite.
    pub fn gap(&self, value: f64) -> f64 {
        let gaps = [if self.has_cutoff { self.cutoff() - value } else { 0.0 }, value.abs()];
        gaps.into_iter().find(|gap| gap.is_normal() && *gap > 0.0).unwrap_or(1.0)
    }

    /// Narrows one side of the box in hand, and all that follows. Returns whether any point is left.
    pub fn restrict(&mut self, column: usize, range: Interval) -> bool {
        self.domain.restrict(&self.relaxation.lifted, [(column, range)])
    }

    /// Makes the box in hand the root's.
    pub fn adopt_as_root(&mut self) {
        self.root.copy_from_slice(&self.domain.sides);
        self.domain.reset(&self.root);
    }

    /// Lowers the cutoff, and narrows the root by that and by the reduced costs of its bound. Returns whether any point is left.
    pub fn lower_cutoff(&mut self, cutoff: f64, root_bound: Option<&Bound>) -> bool {
        self.domain.reset(&self.root);
        let objective = self.relaxation.lifted.objective;
        let is_left = self.restrict(objective, Interval::new(f64::NEG_INFINITY, cutoff))
            && root_bound.is_none_or(|bound| {
                self.domain.impose(&self.relaxation.lifted, &bound.below(self.domain.sides[objective].hi))
            });
        self.adopt_as_root();
        self.has_cutoff = true;
        is_left
    }

    pub fn save(&mut self) -> Saved {
        self.domain.work += self.root.len() as u64 / 4;
        Saved { changes: self.domain.changes_since(0), warm_start: self.program.warm_start(OLDEST_CUT) }
    }

    /// Takes a saved node in hand. Returns false if the root has since left it no point.
    pub fn resume(&mut self, saved: &Saved) -> bool {
        self.domain.reset(&self.root);
        self.domain.work += (self.root.len() / 4 + saved.changes.len()) as u64;
        for &(column, side) in &saved.changes {
            self.domain.meet(&self.relaxation.lifted, column, side);
            if self.domain.sides[column].is_empty() {
                return false;
            }
        }
        self.program.resume(&saved.warm_start);
        let objective = self.relaxation.lifted.objective;
        self.relaxation.is_linear() || self.domain.propagate(&self.relaxation.lifted, vec![objective])
    }

    /// Counts a node against the slack cuts, and drops the old ones.
    pub fn age_cuts(&mut self) {
        self.program.age_cuts();
        self.program.drop_cuts(OLDEST_CUT, FEWEST_DROPPED);
    }

    /// Tells the program of the box in hand. In a linear problem, the real columns' sides follow from the rows.
    fn load(&mut self) {
        let Self { relaxation, domain, program, .. } = self;
        program.load(relaxation, &domain.sides, |j| !relaxation.is_linear() || relaxation.lifted.columns[j].is_whole);
    }

    /// Solves the relaxation of the box in hand, and checks nothing.
    pub fn estimate(&mut self, effort: Effort) -> Status {
        self.load();
        self.program.solve(&self.relaxation, &self.domain.sides, effort)
    }

    pub fn value(&self) -> f64 {
        self.program.value(&self.relaxation)
    }

    /// Whether the last estimate, which ended in this way, proves that the box has no point below the cutoff.
    pub fn is_refuted(&mut self, status: &Status) -> bool {
        let looks_so = matches!(status, Status::Infeasible(_)) || self.value() > self.cutoff();
        looks_so && self.program.check(&self.relaxation, status, &self.domain.sides).is_none()
    }

    /// Bounds the box in hand, and cuts off what the reduced costs put above the cutoff. `None` if nothing is left.
    pub fn solve(&mut self, effort: Effort, budget: &Budget) -> Option<Solved> {
        self.nodes += 1;
        self.account(Activity::Contractor("linear relaxation"), budget, |solver| {
            let before = solver.work();
            solver.load();
            let solved = solver.bounded(effort);
            let memory = solver.nodes.min(NODES_REMEMBERED);
            solver.usual_work = (solver.usual_work * (memory - 1) + solver.work() - before) / memory;
            let is_dropped = solved.is_none();
            (solved, is_dropped)
        })
    }

    fn bounded(&mut self, effort: Effort) -> Option<Solved> {
        let lifted = &self.relaxation.lifted;
        let mut bound = self.program.bound(&self.relaxation, &self.domain.sides, effort)?;
        let cutoff = self.cutoff();
        if cutoff.is_finite() && bound.lower.is_finite() && !self.domain.impose(lifted, &bound.below(cutoff)) {
            return None;
        }
        let rounded = if lifted.columns[lifted.objective].is_whole { bound.lower.ceil() } else { bound.lower };
        bound.lower = rounded.max(self.domain.sides[lifted.objective].lo);
        (bound.lower <= cutoff).then(|| Solved { bound, point: self.program.point(), value: self.value() })
    }

    /// Runs something that narrows the box and solves on it, and then undoes all that.
    pub fn trial<T>(&mut self, attempt: impl FnOnce(&mut Self) -> T) -> T {
        let program = self.program.mark();
        let domain = self.domain.mark();
        let result = attempt(self);
        self.program.rewind(&program);
        self.domain.undo(domain);
        result
    }
}
