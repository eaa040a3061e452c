//! One problem that does not split: rounds of `searching` and `proving` in turn, and then the `conclusion`.
//!
//! The search gives the proof its upper bound. The proof ends the search when it closes, and hands back any better
//! point that it meets. A plain run and `prove` differ only in the `effort` that the proof gets.

mod conclusion;
mod effort;
mod proving;
mod searching;

use super::presolved::PresolvedSearch;
use crate::bound::{Bounds, Proof};
use crate::budget::{Activity, Budget};
use crate::claims::optimum::Standard;
use crate::error::Error;
use crate::local::Solver;
use crate::nlp::{Found, Nlp};
use crate::outcome::Stop;
use crate::search::SearchOptions;
use effort::{INFEASIBILITY_EFFORT, PlainEffort, ProveEffort, TreeEffort};
use std::sync::Arc;

/// A proof aims a little inside the allowed gap, so that rounding and a later polish cannot reopen it.
pub const GAP_MARGIN: f64 = 0.9;
/// A value within this share of the lower bound, or of 1, is worth a polish however large the problem is.
const NEAR_THE_BOUND: f64 = 1e-4;
/// A point is another minimum than the best so far if it is lower by this share, and by `LEAST_GAIN`.
const OTHER_MINIMUM: f64 = 1e-6;
const LEAST_GAIN: f64 = 1e-12;
/// Runs that find no feasible point, after which the feasibility problem is solved.
const RUNS_BEFORE_RESTORATION: usize = 2;

fn is_another_minimum(value: f64, best: f64) -> bool {
    value + OTHER_MINIMUM * value.abs() + LEAST_GAIN < best
}

/// What is asked of a task.
#[derive(Clone)]
pub struct Request {
    pub standard: Standard,
    pub search: SearchOptions,
}

impl Request {
    pub fn is_for_proof(&self) -> bool {
        self.standard.tolerance.is_some()
    }
}

/// A task's time is in two parts, so that there is always some left to conclude.
pub struct Budgets {
    pub searching: Budget,
    pub concluding: Budget,
}

/// Whose tolerance a task's proof must meet.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The task is the whole formula.
    Whole,
    /// The task is a piece of a sum, which may leave this gap.
    Piece { gap: f64 },
}

/// How far a task's search has got.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The runs do not agree yet, and there is work left.
    Searching,
    /// It has ended by the usual rule, and goes on only to fill a time limit or to serve `prove`.
    Persisting(Stop),
    /// More search is known to be useless.
    Exhausted(Stop),
}

pub struct Task {
    solver: Arc<Solver>,
    request: Request,
    pub scope: Scope,
    phase: Phase,
    search: PresolvedSearch,
    /// Whether the search spent its usual effort before any time limit.
    has_had_full_effort: bool,
    proof: Proof,
    plain_effort: PlainEffort,
    /// It takes the place of that in a plain run with rows and integers.
    tree_effort: Option<TreeEffort>,
    /// `None` in a plain run, and once `prove` has given up.
    prove_effort: Option<ProveEffort>,
    /// The search's best value when the proof was last shown a point.
    value_shown: f64,
    /// How much the formula varies near its best point.
    spread: f64,
    has_descended_inside: bool,
    /// The point of least violation, once the feasibility problem has been solved.
    least_violation: Option<Found>,
}

impl Task {
    pub fn new(nlp: Arc<Nlp>, request: Request, scope: Scope, budget: &Budget) -> Result<Self, Error> {
        budget.account(Activity::Phase("prepare"), |_| {
            let solver = Arc::new(Solver::within(&nlp, budget)?);
            Ok(Self {
                proof: budget.prepare(|| Proof::new(&solver.nlp))?.with_solver(&solver),
                search: budget.prepare(|| PresolvedSearch::new(&solver, request.search.clone(), budget))?,
                solver,
                plain_effort: PlainEffort::default(),
                tree_effort: (!request.is_for_proof() && nlp.is_mixed_integer()).then_some(TreeEffort::FIRST),
                prove_effort: request.is_for_proof().then_some(ProveEffort::FIRST),
                request,
                scope,
                phase: Phase::Searching,
                has_had_full_effort: false,
                value_shown: f64::INFINITY,
                spread: 0.0,
                has_descended_inside: false,
                least_violation: None,
            })
        })
    }

    pub fn nlp(&self) -> &Arc<Nlp> {
        &self.solver.nlp
    }

    pub fn bounds(&self) -> Bounds {
        self.proof.bounds()
    }

    pub fn spread(&self) -> f64 {
        self.spread
    }

    pub fn best_value(&self) -> f64 {
        self.search.best()
    }

    /// Why the search ended by the usual rule, once it has.
    fn stop(&self) -> Option<Stop> {
        match self.phase {
            Phase::Searching => None,
            Phase::Persisting(stop) | Phase::Exhausted(stop) => Some(stop),
        }
    }

    fn is_searching(&self) -> bool {
        self.phase == Phase::Searching
    }

    fn is_exhausted(&self) -> bool {
        matches!(self.phase, Phase::Exhausted(_))
    }

    /// The gap at which the proof aims, as it depends on the upper bound.
    fn gap_below(&self) -> impl Fn(f64) -> f64 + Sync + use<> {
        let Self { scope, spread, request: Request { standard, .. }, .. } = *self;
        move |upper| match scope {
            Scope::Whole => GAP_MARGIN * standard.allowed_gap(upper, spread),
            Scope::Piece { gap } => GAP_MARGIN * gap,
        }
    }

    fn gap(&self) -> f64 {
        self.gap_below()(self.bounds().upper())
    }

    /// Whether the proof leaves the search nothing to find.
    pub fn is_closed(&self) -> bool {
        let bounds = self.bounds();
        if bounds.is_empty() {
            return true;
        }
        // Where the formula has faded to nothing, only a longer search can tell whether a true zero exists.
        let has_faded = || self.search.minima().next().is_some_and(|best| self.nlp().underflows(&best));
        // A gap that is small only beside the formula's spread leaves room for a much better point.
        let is_loose =
            || self.scope == Scope::Whole && !bounds.are_within(self.request.standard.allowed_gap(bounds.upper(), 0.0));
        bounds.are_within(self.gap()) && !(self.is_searching() && (has_faded() || is_loose()))
    }

    /// Whether the search goes on until the deadline, whatever its runs say.
    fn fills_time(&self, budget: &Budget) -> bool {
        self.request.search.fills_time && budget.has_deadline() && !self.is_exhausted()
    }

    /// Whether another round could change the result.
    pub fn can_go_on(&self, budget: &Budget) -> bool {
        let fills_time = self.fills_time(budget);
        let is_sure_to_close = self.proof.has_exact_planes() || !self.bounds().upper().is_finite();
        let has_tree_to_go = self.stop() != Some(Stop::Target)
            && self.tree_effort.as_ref().is_some_and(|effort| effort.goes_on(is_sure_to_close, budget));
        !self.is_closed() && (self.is_searching() || fills_time || has_tree_to_go || self.prove_effort.is_some())
    }

    /// Takes rounds until the search ends by the usual rule, or the proof closes.
    pub fn settle(&mut self, budget: &Budget) -> Result<(), Error> {
        self.round(budget)?;
        while self.is_searching() && !self.is_closed() && !budget.is_over() {
            self.round(budget)?;
        }
        Ok(())
    }

    /// One turn of the search, and one of the proof.
    pub fn round(&mut self, budget: &Budget) -> Result<(), Error> {
        match self.prove_effort {
            Some(effort) => self.round_of_prove(effort, budget),
            None if let Some(effort) = self.tree_effort.take() => self.round_with_tree(effort, budget),
            None => self.plain_round(budget),
        }
    }

    fn round_with_tree(&mut self, mut effort: TreeEffort, budget: &Budget) -> Result<(), Error> {
        let first = self.bounds();
        let fills_time = self.fills_time(budget);
        if (self.is_searching() || fills_time) && !(effort.is_new() && self.solver.is_large()) {
            self.search_more(budget)?;
        }
        if self.stop() != Some(Stop::Target) {
            let work = effort.next(self.search.work());
            self.share_best_point(work, budget);
            let between = self.bounds();
            let can_gain = self.prove_more(work, &budget.unwatched());
            effort.learn([first, between, self.bounds()], can_gain);
        }
        if self.request.search.target.is_some_and(|target| self.search.best() <= target) {
            self.phase = Phase::Exhausted(Stop::Target);
        }
        self.tree_effort = Some(effort);
        Ok(())
    }

    fn plain_round(&mut self, budget: &Budget) -> Result<(), Error> {
        let was_searching = self.is_searching();
        self.search_more(budget)?;
        let is_last = was_searching && !self.is_searching();
        if is_last && self.search.candidates().is_empty() {
            self.prove_more(INFEASIBILITY_EFFORT, &budget.unwatched());
            return Ok(());
        }
        // Someone who gives a target wants the time spent on reaching it, until the work runs out.
        if self.request.search.target.is_none() || (is_last && self.stop() == Some(Stop::Work)) {
            let effort = self.plain_effort.next(self.search.work(), is_last, !self.nlp().rows.is_empty(), budget);
            let before = self.bounds();
            self.prove_more(effort, &budget.unwatched());
            // The gap of a large problem seldom closes, however well it begins.
            if !self.nlp().rows.is_empty() && !self.solver.is_large() {
                self.plain_effort.learn(before, self.bounds());
            }
        }
        Ok(())
    }

    fn round_of_prove(&mut self, effort: ProveEffort, budget: &Budget) -> Result<(), Error> {
        // The search has its first turn even if time is up, so that there is a point to show.
        // With integers, the tree of a large problem finds a point sooner.
        let waits =
            self.solver.is_large() && self.nlp().is_mixed_integer() && effort.is_head_start() && !budget.is_over();
        while !self.is_exhausted()
            && !waits
            && (self.search.work() == 0 || !budget.is_over())
            && self.search.work() < effort.search_work(!self.is_searching())
            && !self.has_new_point_near_the_bound()
        {
            self.search_more(budget)?;
        }
        let can_gain = self.prove_more(effort.0, budget);
        let has_escaped =
            self.is_exhausted() && self.search.best() < f64::INFINITY && self.bounds().lower() == f64::NEG_INFINITY;
        self.prove_effort = effort.next(can_gain && !has_escaped, budget);
        Ok(())
    }

    /// The value below which a point may close the proof as it stands.
    fn near_the_bound(&self) -> f64 {
        let lower = self.bounds().lower();
        if lower.is_finite() { lower + NEAR_THE_BOUND * (lower.abs() + 1.0) } else { f64::NEG_INFINITY }
    }

    fn has_new_point_near_the_bound(&self) -> bool {
        self.search.best() < self.value_shown && self.search.best() <= self.near_the_bound()
    }
}
