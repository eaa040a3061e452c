//! Visits a node, and then one of its halves, for as long as that stays promising. The program goes on from one to the next.

use super::branching::{Branching, Choice};
use super::candidates::Candidate;
use super::completion::Completion;
use super::diving::{Diver, Rule};
use super::node::{Half, Node};
use super::solver::{NodeSolver, REFINEMENT, SPATIAL, Solved};
use crate::bound::tree::{Explored, Round};
use crate::budget::{Activity, Random};
use crate::relax::Effort;
use std::sync::Arc;

/// The effort for a node that has only integers to split on.
const DISCRETE: Effort = Effort { rounds: 2, stall: 0.01, ..SPATIAL };
/// A plunge goes on while its bound is within this share of the gap from the lowest.
const PROMISING: f64 = 0.3;
/// It makes so many spatial splits, and one more for so many nodes in the queue, which therefore grows ever more slowly.
const FEWEST_SPATIAL: usize = 2;
const QUEUED_FOR_A_SPATIAL: usize = 500;
/// A node is solved again after it was narrowed, up to so many times.
const MOST_REPEATS: usize = 20;
/// The shares of all work that go to cuts from the pool, and to new ones. What a round takes that closes a worthwhile
/// share of its node's gap counts for one part in so many.
const CUTTING_SHARES: [f64; 2] = [0.05, 0.03];
const WORTHWHILE_CUTS: f64 = 0.05;
const SUCCESS_DISCOUNT: u64 = 10;
/// The shares that dives get, before a point is known and after.
const DIVING_SHARES: [f64; 2] = [0.4, 0.05];
/// A dive gets the work of so many nodes for each integer, within these limits in interval operations.
const NODES_PER_INTEGER: u64 = 1;
const LEAST_DIVE: u64 = 300_000;
const LONGEST_DIVE: u64 = 8_000_000;
/// A split cannot raise a bound that is within this share of the value of a whole solution.
const TIGHT: f64 = 1e-9;
/// Until a point is known, one attempt in so many is the pump's.
const PUMP_TURN: usize = 3;

/// All that plunges work with, and learn.
pub struct Plunger {
    pub solver: NodeSolver,
    pub branching: Branching,
    pub completion: Completion,
    pub random: Random,
    /// For each column, whether a nonconvex term is it or reads it.
    pub is_spatial: Vec<bool>,
    /// The solution of the relaxation at which the last plunge began.
    pub relaxed: Vec<f64>,
    dives: usize,
    diving_work: u64,
    /// What is counted against the shares of the pool and of new cuts.
    cutting_work: [u64; 2],
}

/// What became of a node.
enum Visit {
    Dropped,
    /// It can be neither dropped nor split.
    Remnant,
    /// It waits to hear whether its solution is the new best point.
    Proposed,
    /// With the half to take first.
    Split(Half),
}

impl Plunger {
    pub fn new(solver: NodeSolver, branching: Branching, random: Random) -> Self {
        let completion = Completion::default();
        Self {
            solver,
            branching,
            completion,
            random,
            is_spatial: Vec::new(),
            relaxed: Vec::new(),
            dives: 0,
            diving_work: 0,
            cutting_work: [0; 2],
        }
    }

    pub fn work(&self) -> u64 {
        self.solver.work() + self.completion.work
    }

    /// Plunges from the lowest node, beside which so many are `queued`.
    pub fn plunge(&mut self, mut node: Node, queued: usize, round: Round, explored: &mut Explored<Node>) {
        let highest = node.lower + PROMISING * (round.cutoff - node.lower);
        let end = self.work() + round.budget.interval_work();
        let mut spatial_splits = 0..FEWEST_SPATIAL + queued / QUEUED_FOR_A_SPATIAL;
        let mut is_in_hand = false;
        for depth in 0.. {
            let is_left = is_in_hand || node.saved.as_ref().is_none_or(|saved| self.solver.resume(saved));
            let visit = if is_left { self.visit(&mut node, depth == 0, round, explored) } else { Visit::Dropped };
            is_in_hand = matches!(visit, Visit::Split(_));
            match visit {
                Visit::Dropped => {}
                Visit::Remnant => explored.remnant = explored.remnant.min(node.lower),
                Visit::Proposed => {
                    explored.open.push(Node {
                        saved: Some(self.solver.save().into()),
                        half: None,
                        has_proposed: true,
                        ..node
                    });
                }
                Visit::Split(first) => {
                    let saved = Arc::new(self.solver.save());
                    let part = |which| Node {
                        saved: Some(saved.clone()),
                        half: Some(Half { which, ..first }),
                        ..Node::root(node.lower)
                    };
                    explored.open.extend([part(1 - first.which), part(first.which)]);
                    if !first.candidate.is_fractional && spatial_splits.next().is_none() {
                        return;
                    }
                }
            }
            let is_over = explored.has_proposal() || self.work() > end || round.budget.is_over();
            let Some(next) = explored.open.pop_if(|next| !is_over && !(next.lower > highest)) else { return };
            node = next;
        }
    }

    /// The effort for a node's relaxation.
    fn effort(&self) -> Effort {
        if self.is_spatial.contains(&true) { SPATIAL } else { DISCRETE }
    }

    /// The effort for a node, as if it took no more than the mean.
    fn mean_effort(&self) -> Effort {
        Effort { work: self.solver.usual_work, rounds: DISCRETE.rounds, ..self.effort() }
    }

    /// Applies the node's split, solves it, and learns from that.
    fn first_solution(&mut self, node: &Node, round: Round) -> Option<Solved> {
        let effort = self.effort();
        let solver = &mut self.solver;
        let is_left = node.half.is_none_or(|half| {
            solver.account(Activity::Contractor("propagation"), round.budget, |solver| {
                let is_left = solver.restrict(half.candidate.column, half.candidate.range(half.which));
                (is_left, !is_left)
            })
        });
        if is_left && !solver.relaxation.is_linear() {
            solver.program.rescale(&solver.relaxation, &solver.domain.sides, |j| self.is_spatial[j]);
        }
        let solved = is_left.then(|| solver.solve(effort, round.budget)).flatten();
        if let Some(Half { candidate, which, parent_value }) = node.half {
            let gain = solved.as_ref().map(|solved| solved.value - parent_value);
            self.branching.learn(solver, &candidate, which, gain, parent_value);
        }
        solved
    }

    fn candidates(&self, solved: &Solved) -> Vec<Candidate> {
        let solver = &self.solver;
        let mut candidates = solver.splitter().fractional(&solved.point);
        if self.is_spatial.contains(&true) {
            let weights = solver.program.weights(&solver.relaxation, &solved.bound);
            candidates.extend(solver.splitter().spatial(&solved.point, &weights, |j| solver.program.scale(j)));
        }
        candidates
    }

    /// Adds cuts from the pool, and then new ones, as far as each source has credit.
    fn with_cuts(&mut self, mut solved: Solved, round: Round) -> Option<Solved> {
        let effort = self.effort();
        let solver = &mut self.solver;
        for (is_new, spent) in [false, true].into_iter().zip(&mut self.cutting_work) {
            let share = CUTTING_SHARES[usize::from(is_new)];
            if *spent as f64 >= share * solver.work() as f64 || solver.splitter().fractional(&solved.point).is_empty() {
                continue;
            }
            let before = solver.work();
            let worthwhile = solved.value + WORTHWHILE_CUTS * solver.gap(solved.value);
            let NodeSolver { pool, relaxation, program, domain, .. } = solver;
            let has_cuts = if is_new {
                pool.separate(relaxation, program, &domain.sides, false, round.budget)
            } else {
                pool.recall(relaxation, program, &domain.sides)
            };
            let next = if has_cuts { solver.solve(effort, round.budget) } else { Some(solved) };
            let has_gained = next.as_ref().is_none_or(|next| next.value > worthwhile);
            *spent += (solver.work() - before) / if has_gained { SUCCESS_DISCOUNT } else { 1 };
            solved = next?;
        }
        Some(solved)
    }

    fn visit(&mut self, node: &mut Node, is_first: bool, round: Round, explored: &mut Explored<Node>) -> Visit {
        self.try_to_visit(node, is_first, round, explored).unwrap_or(Visit::Dropped)
    }

    /// `None` if the node is dropped.
    fn try_to_visit(
        &mut self,
        node: &mut Node,
        is_first: bool,
        round: Round,
        explored: &mut Explored<Node>,
    ) -> Option<Visit> {
        self.solver.age_cuts();
        let solved = self.first_solution(node, round)?;
        let mut solved = self.with_cuts(solved, round)?;
        for repeat in 0.. {
            node.lower = node.lower.max(solved.bound.lower);
            let may_repeat = repeat < MOST_REPEATS && !round.budget.is_over();
            let mut candidates = self.candidates(&solved);
            self.solver.domain.work += (solved.point.len() / 4 + 4 * self.solver.relaxation.terms.len()) as u64;
            let has_converged = self.solver.program.has_converged;
            let lacks_tangents = candidates.is_empty() && !has_converged;
            if may_repeat && (lacks_tangents || self.solver.splitter().has_lost(&solved.point)) {
                self.solver.age_cuts();
                solved = self.solver.solve(if lacks_tangents { REFINEMENT } else { self.effort() }, round.budget)?;
                continue;
            }
            if candidates.iter().all(|candidate| !candidate.is_fractional) {
                let is_exact = candidates.is_empty() && has_converged && solved.bound.is_optimal;
                if !node.has_proposed
                    && let Some(x) = self.completion.point(&mut self.solver, &solved.point, is_exact, round)
                {
                    explored.propose(solved.value, &x);
                    return Some(Visit::Proposed);
                }
            } else if is_first && repeat == 0 {
                self.relaxed.clone_from(&solved.point);
                self.dive(&solved, round, explored);
            }
            if candidates.is_empty() {
                let is_tight = self.solver.relaxation.is_linear()
                    && node.has_proposed
                    && solved.value - node.lower <= round.best.rounding.max(TIGHT * solved.value.abs());
                let Some(widest) = self.solver.splitter().widest(&solved.point).filter(|_| !is_tight) else {
                    return Some(Visit::Remnant);
                };
                candidates.push(widest);
            }
            candidates.truncate(if may_repeat { usize::MAX } else { 1 });
            let effort = self.mean_effort();
            match self.branching.choose(&mut self.solver, &candidates, solved.value, effort, round.budget) {
                Choice::Narrow(column, range) => self.solver.restrict(column, range).then_some(())?,
                Choice::Split(candidate, gains) => {
                    let which = usize::from(gains[1] <= gains[0]);
                    return Some(Visit::Split(Half { candidate, which, parent_value: solved.value }));
                }
            }
            solved = self.solver.solve(self.effort(), round.budget)?;
        }
        None
    }

    /// Dives or pumps from the node in hand, if those have not had their share of the work.
    fn dive(&mut self, solved: &Solved, round: Round, explored: &mut Explored<Node>) {
        let best = round.best.guide();
        let share = DIVING_SHARES[usize::from(best.is_some())];
        let allowance = (NODES_PER_INTEGER * self.solver.relaxation.integers.len() as u64 * self.mean_effort().work)
            .clamp(LEAST_DIVE, LONGEST_DIVE);
        while self.diving_work as f64 <= share * self.solver.work() as f64
            && !explored.has_proposal()
            && !round.budget.is_over()
        {
            let before = self.solver.work();
            let is_pump = best.is_none() && self.dives % PUMP_TURN == PUMP_TURN - 1;
            let rule = Rule::ALL[self.dives % Rule::ALL.len()];
            self.dives += 1;
            let activity = Activity::Method(if is_pump { "feasibility pump" } else { "diving in the tree" });
            self.solver.account(activity, round.budget, |solver| {
                let found = solver.trial(|solver| {
                    let mut diver =
                        Diver { solver, random: &mut self.random, budget: round.budget, end: before + allowance };
                    let start = solved.point.clone();
                    let whole = if is_pump {
                        diver.pump(start)
                    } else {
                        diver.dive(start, rule, &self.branching.pseudocosts, best)
                    }?;
                    let seems_feasible = solver.relaxation.integers.len() == solver.relaxation.lifted.variables;
                    Some((solver.value(), self.completion.point(solver, &whole, seems_feasible, round)?))
                });
                found.iter().for_each(|(value, x)| explored.propose(*value, x));
                ((), found.is_some())
            });
            self.diving_work += self.solver.work() - before + 1;
        }
    }
}
