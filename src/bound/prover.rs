//! The proof for one group of coupled variables, which can be taken up again with more work.
//!
//! Plain intervals go first, since they close small problems at once. Then comes the dual bound, and after it intervals
//! and linear relaxations take turns. Whichever has the higher bound gets most of the work.

use super::boxes::{BoxBrancher, box_tree};
use super::chain::ChainBound;
use super::convex::Convex;
use super::incumbent::Incumbent;
use super::relaxed::Relaxed;
use super::tree::{Round, Tree};
use super::unique::sole_minimiser;
use crate::budget::{Activity, Budget, INTERVAL_COST};
use crate::local::{self, Solver, minimise_each, polish};
use crate::model::Variable;
use crate::nlp::Nlp;
use std::sync::Arc;

/// The cutoff is this share of the gap below the best value, so that rounding cannot leave the gap just open.
pub const GAP_SHARE: f64 = 0.9;

// Amounts of work are in interval operations.
/// With work for fewer evaluations of the objective than this, nothing is tried.
const FEWEST_EVALUATIONS: u64 = 40;
/// A box of a long sum takes so many times what its count of operations says, since each is on a vector of rows.
const LOOP_COST: usize = 8;
/// A local minimisation is charged as so many evaluations, and so much more.
const DESCENT_EVALUATIONS: u64 = 20;
const DESCENT_OVERHEAD: u64 = 2000;
/// With less work than this, descents from the points that a chain suggests would take most of it.
const WORTH_CHAIN_DESCENTS: u64 = 1_000_000;
/// With rows, a linear program confines the variables better than cones do, so cones get one part in so many of the
/// work.
const CONFINING_SHARE: u64 = 8;
/// If the variables cannot be confined to a box with this much work, more will not help.
const ENOUGH_TO_CONFINE: u64 = 10_000_000;
/// What intervals get before anything else is tried: about a millisecond.
const HEAD_START: u64 = 60_000;
/// The relaxations' work for each unit of the intervals', while their bound is behind and while it is ahead. Intervals
/// do best on a box alone.
const SHARES_WITH_CONSTRAINTS: [f64; 2] = [0.25, 12.0];
const SHARES_IF_LARGE: [f64; 2] = [0.25, 40.0];
const SHARES_ON_A_BOX: [f64; 2] = [0.04, 0.5];
/// A lead of this many times the gap that is left.
const CLEAR_LEAD: f64 = 1.0;
/// Without rows, relaxations that have found no finite bound get one part in so many of the work.
const ADRIFT_SHARE: u64 = 8;
/// The most work in one turn of the relaxations, so that the shares are kept.
const LONGEST_TURN: u64 = 3_000_000;
/// Uniqueness may take this much, plus twice what the proof took, up to a limit.
const LEAST_FOR_UNIQUENESS: u64 = 100_000;
const MOST_FOR_UNIQUENESS: u64 = 20_000_000;

/// The bound from plain intervals: by dynamic programming while the problem is a chain that gains by it, and then by a
/// tree of boxes.
#[derive(Default)]
struct Intervals {
    chain: Option<Box<ChainBound>>,
    tree: Option<Tree<BoxBrancher>>,
    lower: f64,
    /// Interval operations so far, with those of all descents.
    work: u64,
    /// Whether they can do no more with the present budget.
    is_paused: bool,
    /// Whether no budget would help, unless a better point turns up.
    is_stuck: bool,
}

impl Intervals {
    /// One round, of about `turn_work` out of the round's budget. Returns a point that may beat the best.
    fn round(&mut self, round: Round, turn_work: u64) -> Option<Vec<f64>> {
        let budget = round.budget;
        let Some(chain) = self.chain.as_mut().filter(|chain| !chain.is_done()) else {
            return self.tree_round(round, turn_work);
        };
        let work_before = chain.work;
        let proposal = budget.account(Activity::Contractor("chain"), |tally| {
            let proposal = chain.round(round.best.point(), round.cutoff, budget);
            tally.work = (chain.work - work_before) * INTERVAL_COST;
            tally.gains = u64::from(chain.lower > self.lower);
            proposal
        });
        self.lower = self.lower.max(chain.lower);
        self.work += chain.work - work_before + 1;
        if budget.interval_work() > WORTH_CHAIN_DESCENTS { proposal } else { None }
    }

    fn tree_round(&mut self, round: Round, turn_work: u64) -> Option<Vec<f64>> {
        let budget = round.budget;
        self.is_paused = true;
        if self.tree.is_none() && !(self.is_stuck && round.solver.is_some_and(Solver::is_large)) {
            let parts = if round.nlp.rows.is_empty() { 1 } else { CONFINING_SHARE };
            let confining = budget.with_work(budget.work() / parts);
            self.tree = budget.attempt(|| box_tree(Round { budget: &confining, ..round }, None))?;
        }
        let Some(tree) = &mut self.tree else {
            self.is_stuck = budget.interval_work() > ENOUGH_TO_CONFINE || round.solver.is_some_and(Solver::is_large);
            return None;
        };
        self.is_stuck = tree.is_done();
        self.is_paused = self.is_stuck;
        let work_before = tree.work;
        let turn = budget.with_interval_work(turn_work);
        let proposal = if self.is_stuck { None } else { tree.round(Round { budget: &turn, ..round }) };
        self.lower = self.lower.max(tree.lower());
        // Every round counts for something, so that the prover's loop ends.
        self.work += tree.work - work_before + 1;
        proposal
    }
}

/// When a proof is finished.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// The gap that may be left below an upper bound.
    pub gap: &'a dyn Fn(f64) -> f64,
    /// A point at this value ends the work too.
    pub target: Option<f64>,
}

pub struct Prover {
    pub best: Incumbent,
    /// The highest lower bound that any method has given.
    pub lower: f64,
    pub convex: Convex,
    /// The local solver, with which the tree completes its points.
    pub solver: Option<Arc<Solver>>,
    intervals: Intervals,
    /// The trees of linear relaxations, once they have had a turn.
    relaxed: Option<Relaxed>,
    boxes_for_uniqueness: u64,
}

impl Prover {
    pub fn new(nlp: &Nlp) -> Self {
        let lower = nlp.tape().value(&nlp.outer()).lo;
        Self {
            best: Incumbent::NONE,
            lower,
            convex: Convex::default(),
            solver: None,
            intervals: Intervals { lower, ..Intervals::default() },
            relaxed: None,
            boxes_for_uniqueness: 0,
        }
    }

    /// The boxes that have been bounded, with a chain's pairs of cells.
    pub fn boxes(&self) -> u64 {
        self.intervals.chain.as_ref().map_or(0, |chain| chain.boxes)
            + self.intervals.tree.as_ref().map_or(0, |tree| tree.nodes)
            + self.relaxed.as_ref().map_or(0, |relaxed| relaxed.nodes)
            + self.boxes_for_uniqueness
    }

    /// Whether the bounds are `gap` apart, or as near as rounding allows.
    pub fn is_closed(&self, gap: f64) -> bool {
        self.best.upper - self.lower <= gap.max(self.best.rounding)
    }

    /// Works until the gap is closed or the budget is spent. Returns whether more work could help.
    pub fn advance(&mut self, nlp: &Nlp, goal: Goal, budget: &Budget) -> bool {
        let mut gap = (goal.gap)(self.best.upper);
        let end = self.work().saturating_add(budget.interval_work());
        let can_afford = |size: usize| FEWEST_EVALUATIONS * size as u64 <= budget.interval_work();
        // A relaxation sees a loop only through its enclosure, as intervals do at less cost.
        let has_loops = !nlp.tape().loops.is_empty() || !nlp.row_values.loops.is_empty();
        let can_afford_relaxing = !has_loops && can_afford(nlp.tape().size() + nlp.row_values.size());
        self.intervals.is_paused =
            !can_afford(nlp.tape().size() * if nlp.compiled.runs_over_rows() { LOOP_COST } else { 1 });
        if self.intervals.work == 0 && !self.intervals.is_paused && !self.is_closed(gap) {
            self.intervals.chain = budget.attempt(|| ChainBound::new(nlp)).flatten().map(Box::new);
        }
        while !self.is_closed(gap) && !budget.is_over() {
            let work_before = self.work();
            let work_left = end.saturating_sub(work_before);
            let is_head_start = !self.intervals.is_paused && self.intervals.work < HEAD_START && work_left > 0;
            if !is_head_start && let Some(lower) = self.convex.lower(nlp, &self.best, budget) {
                self.lower = self.lower.max(lower);
                continue;
            }
            let is_relaxed_turn = can_afford_relaxing && self.is_relaxed_turn(nlp) && !self.is_adrift(nlp, budget);
            if work_left == 0 || (self.intervals.is_paused && !is_relaxed_turn) {
                break;
            }
            let cutoff = self.best.upper - GAP_SHARE * gap.max(self.best.rounding);
            let proposal = if is_relaxed_turn {
                let parts = if nlp.is_plain() && self.lower == f64::NEG_INFINITY { ADRIFT_SHARE } else { 1 };
                let cutoff = cutoff.min(self.best.hopeful_cutoff(goal.gap));
                self.relaxed_round(nlp, cutoff, &budget.with_interval_work((work_left / parts + 1).min(LONGEST_TURN)))
            } else {
                // A turn at most doubles the intervals' work.
                let turn_work = work_left.min(if is_head_start { HEAD_START } else { self.intervals.work });
                self.intervals
                    .round(Round { nlp, solver: self.solver.as_deref(), best: &self.best, cutoff, budget }, turn_work)
            };
            if let Some(x) = proposal {
                self.descend_from(nlp, x, budget);
            }
            // A round that met the deadline has done most of its work before it.
            #[cfg(test)]
            crate::budget::counted::advance(if budget.is_over() { 0 } else { (self.work() - work_before) as usize });
            self.lower = self.lower.max(self.intervals.lower);
            budget.note_best(self.best.upper);
            budget.note_gap(self.best.upper - self.lower);
            gap = (goal.gap)(self.best.upper);
            if !nlp.rows.is_empty() && goal.target.is_some_and(|target| self.best.lowest() <= target) {
                break;
            }
        }
        !self.is_closed(gap) && (!self.intervals.is_stuck || (!has_loops && self.can_relax()))
    }

    fn work(&self) -> u64 {
        self.intervals.work + self.relaxed_work()
    }

    fn relaxed_work(&self) -> u64 {
        self.relaxed.as_ref().map_or(0, |relaxed| relaxed.work)
    }

    pub fn has_exact_planes(&self) -> bool {
        self.relaxed.as_ref().is_some_and(Relaxed::has_exact_planes)
    }

    fn can_relax(&self) -> bool {
        self.relaxed.as_ref().is_none_or(|relaxed| !relaxed.is_done())
    }

    /// Whether the relaxations go next: because the intervals cannot, or because they have had less than their share.
    fn is_relaxed_turn(&self, nlp: &Nlp) -> bool {
        let is_large = self.solver.as_ref().is_some_and(|solver| solver.is_large());
        let [behind, ahead] = match (nlp.is_plain(), is_large) {
            (true, _) => SHARES_ON_A_BOX,
            (false, false) => SHARES_WITH_CONSTRAINTS,
            (false, true) => SHARES_IF_LARGE,
        };
        // The tree of a large problem finds points too, so there intervals must be well ahead to get most of the work.
        let lead = if is_large { CLEAR_LEAD * (self.best.lowest() - self.intervals.lower) } else { 0.0 };
        let is_ahead = self.relaxed.as_ref().is_some_and(|relaxed| !(self.intervals.lower - relaxed.lower() > lead));
        let share = if is_ahead { ahead } else { behind };
        let is_owed_work = self.relaxed_work() as f64 <= share * self.intervals.work as f64;
        self.can_relax() && (self.intervals.is_paused || (self.intervals.work >= HEAD_START && is_owed_work))
    }

    /// Whether the relaxations of a problem on an open box have had their part of the work, and found no bound at all.
    fn is_adrift(&self, nlp: &Nlp, budget: &Budget) -> bool {
        let has_no_bound = self.relaxed.as_ref().is_some_and(|relaxed| relaxed.lower() == f64::NEG_INFINITY);
        nlp.is_plain() && has_no_bound && self.relaxed_work() > budget.interval_work() / ADRIFT_SHARE
    }

    /// One round of the relaxations. Returns a point that may beat the best, with its integers rounded.
    fn relaxed_round(&mut self, nlp: &Nlp, cutoff: f64, budget: &Budget) -> Option<Vec<f64>> {
        let round = Round { nlp, solver: self.solver.as_deref(), best: &self.best, cutoff, budget };
        if self.relaxed.is_none() {
            self.relaxed = budget.attempt(|| Relaxed::new(round));
        }
        let relaxed = self.relaxed.as_mut()?;
        let proposal = relaxed.round(round);
        self.lower = self.lower.max(relaxed.lower());
        // Adding zero turns -0 into 0.
        let rounded = |(x, variable): (f64, &Variable)| if variable.integer { x.round() + 0.0 } else { x };
        Some(proposal?.into_iter().zip(&nlp.variables).map(rounded).collect())
    }

    /// Offers a proposed point, and without rows the local minimum below it, as the best point.
    fn descend_from(&mut self, nlp: &Nlp, mut x: Vec<f64>, budget: &Budget) {
        let work = DESCENT_EVALUATIONS * nlp.tape().size() as u64 + DESCENT_OVERHEAD;
        self.intervals.work += work;
        nlp.region.clamp(&mut x);
        budget.account(Activity::Method("points from the proof"), |tally| {
            let upper_before = self.best.upper;
            self.best.offer(nlp, &x, budget);
            if nlp.rows.is_empty() {
                let end = minimise_each(nlp, &nlp.region, vec![x], local::Goal::exploring(nlp.len()), budget).remove(0);
                // Most descents only come back to the best point, or stay above it.
                if end.value < self.best.upper - self.best.rounding || self.best.point().is_none() {
                    self.best.offer(nlp, &polish(nlp, &nlp.region, &end.x, budget).x, budget);
                }
            }
            tally.work = work * INTERVAL_COST;
            tally.gains = u64::from(self.best.upper < upper_before);
        });
    }

    /// Tries to show that only one point attains the minimum. Success also closes the gap to rounding error.
    pub fn prove_unique(&mut self, nlp: &Nlp, budget: &Budget) -> bool {
        let budget =
            budget.with_interval_work(LEAST_FOR_UNIQUENESS + (2 * self.intervals.work).min(MOST_FOR_UNIQUENESS));
        let Some(minimiser) = sole_minimiser(nlp, &self.best, &mut self.boxes_for_uniqueness, &budget) else {
            return false;
        };
        self.lower = self.lower.max(nlp.tape().value(&minimiser).lo);
        true
    }
}
