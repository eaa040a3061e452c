//! The proof for a linear program, with integers or without. It needs no search: the tree finds its points too.

use super::attain::is_compact_below;
use super::evidence::{Attained, Bounds};
use super::incumbent::Incumbent;
use super::prover::GAP_SHARE;
use super::relaxed::{Relaxed, tidied};
use super::tree::Round;
use crate::budget::{Activity, Budget, INTERVAL_COST};
use crate::interval::Interval;
use crate::model::Variable;
use crate::nlp::Nlp;
use crate::relax::{Domain, Effort, Lifted, Program, Relaxation, liftings};

/// The interval operations between two looks at the clock.
const TURN: u64 = 3_000_000;

pub struct LinearProof<'a> {
    nlp: &'a Nlp,
    lifted: Lifted,
    best: Incumbent,
    lower: f64,
    tree: Option<Relaxed>,
    /// Estimates of the rows' multipliers at the best point, positive at an upper end.
    pub multipliers: Vec<f64>,
    /// Interval operations so far.
    pub work: u64,
}

impl<'a> LinearProof<'a> {
    /// `None` unless the problem is linear.
    pub fn new(nlp: &'a Nlp) -> Option<Self> {
        let lifted = liftings(nlp, &nlp.outer()).into_iter().find(Lifted::is_linear)?;
        let multipliers = vec![0.0; nlp.rows.len()];
        Some(Self { nlp, lifted, best: Incumbent::NONE, lower: f64::NEG_INFINITY, tree: None, multipliers, work: 0 })
    }

    pub fn has_integers(&self) -> bool {
        self.nlp.variables.iter().any(|variable| variable.integer)
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::new(self.lower, self.best.upper, self.best.rounding)
    }

    pub fn best_point(&self) -> Option<&[f64]> {
        self.best.point()
    }

    /// The nodes that have been solved.
    pub fn nodes(&self) -> u64 {
        self.tree.as_ref().map_or(1, |tree| tree.nodes)
    }

    /// Solves the program as it was given, with its integers fixed as in the best point, for a vertex and its multipliers.
    pub fn solve_for_a_vertex(&mut self, budget: &Budget) {
        let mut sides = self.lifted.ranges();
        for (j, _) in self.nlp.variables.iter().enumerate().filter(|(_, variable)| variable.integer) {
            let Some(best) = self.best.point() else { return };
            sides[j] = Interval::point(best[j]);
        }
        let relaxation = Relaxation::new(self.lifted.clone(), self.best.point());
        // Bounds that the rows imply serve the proof, but in the program they would take the rows' multipliers.
        let mut implied = Domain::new(sides.clone());
        let is_possible = implied.propagate(&self.lifted, (0..sides.len()).collect());
        let mut program = Program::default();
        program.restart(&relaxation, &sides);
        let bound = budget.account(Activity::Method("simplex"), |tally| {
            let effort = Effort { rounds: 0, stall: 0.0, work: TURN };
            let mut bound = is_possible.then(|| program.bound(&relaxation, &implied.sides, effort))?;
            while !bound.as_ref()?.is_finished && !budget.is_over() && program.work() < budget.interval_work() {
                bound = program.bound(&relaxation, &implied.sides, effort);
            }
            tally.work = program.work() * INTERVAL_COST;
            bound
        });
        self.work += program.work();
        if !self.has_integers() {
            self.lower = self.lower.max(bound.as_ref().map_or(f64::INFINITY, |bound| bound.lower));
        }
        let Some(bound) = bound.filter(|bound| bound.is_finished && bound.lower.is_finite()) else { return };
        let rows = self.multipliers.len();
        bound.multipliers.iter().filter(|entry| entry.0 < rows).for_each(|&(i, weight)| self.multipliers[i] = -weight);
        self.offer(tidied(&program, &program.point()[..self.nlp.len()]), budget);
    }

    fn offer(&mut self, mut x: Vec<f64>, budget: &Budget) {
        self.nlp.region.clamp(&mut x);
        self.best.offer_without_multipliers(self.nlp, &x, budget);
        budget.note_best(self.best.upper);
    }

    /// One round of branch and cut, towards a gap. Returns whether another could help.
    pub fn branch(&mut self, gap: f64, budget: &Budget) -> bool {
        let cutoff = self.best.upper - GAP_SHARE * gap.max(self.best.rounding);
        let round =
            Round { nlp: self.nlp, solver: None, best: &self.best, cutoff, budget: &budget.with_interval_work(TURN) };
        let tree = self.tree.get_or_insert_with(|| Relaxed::of(vec![self.lifted.clone()], round));
        let before = tree.work;
        let proposal = tree.round(round);
        self.work += tree.work - before;
        self.lower = self.lower.max(tree.lower());
        let can_go_on = !tree.is_done();
        proposal.into_iter().for_each(|x| self.offer(x, budget));
        budget.note_gap(self.best.upper - self.lower);
        can_go_on
    }

    /// A linear program that has a point and a lower bound has a minimum, and so has the best of finitely many.
    pub fn prove_attained(&self, budget: &Budget) -> Option<Attained> {
        let is_plain = |variable: &Variable| {
            !variable.lower.strict && !variable.upper.strict && (!variable.integer || variable.outer().is_bounded())
        };
        let best = self.best.point()?;
        let is_compact = || is_compact_below(self.nlp, self.nlp.outer(), Some(best), self.best.upper, budget);
        let is_attained = self.best.upper <= self.lower
            || (self.lower.is_finite() && self.nlp.variables.iter().all(is_plain))
            || budget.attempt(is_compact)?;
        is_attained.then_some(Attained(()))
    }
}
