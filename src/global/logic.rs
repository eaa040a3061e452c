//! Solves a model with logic. Where the rows, the bounds and the best value so far confine its comparisons, binary
//! variables switch them. Where they do not, it branches on the alternatives, which needs no bound.

use super::cases::{Cases, Solve};
use super::outcome::{Effort, Findings};
use super::task::{Budgets, Request};
use crate::bound::Bounds;
use crate::budget::Budget;
use crate::error::Error;
use crate::model::{Case, Disjunctive, Model};
use crate::outcome::Stop;
use crate::search::SearchOptions;

/// A case that is one of many gets one part in so many of the run's work.
const SHARES_OF_WORK: u64 = 16;
/// The part of the time that is left which a switched model gets. The rest is for settling its best point.
const SWITCHED_SHARE: f64 = 0.9;
/// The points that are kept may be above the best value by this share of it, or of 1. The box round them is then not
/// as thin as a point.
const CUTOFF_MARGIN: f64 = 1e-6;
/// A relaxation's best point that breaks no clause by more than this is worth settling.
const NEARLY_MET: f64 = 1e-6;

struct Tree<'a> {
    logic: Disjunctive,
    model: &'a Model,
    cases: Cases<'a>,
    request: &'a Request,
    /// The cases that wait, each with the bounds of its parent.
    pending: Vec<(Case, Bounds)>,
    /// That of the last model that was solved whole.
    effort: Effort,
    budgets: &'a Budgets,
    /// For one case of many.
    brief: Budget,
}

impl Tree<'_> {
    /// The greatest value of a point that is still of interest.
    fn ceiling(&self) -> f64 {
        let value = self.cases.value();
        value + CUTOFF_MARGIN * value.abs().max(1.0)
    }

    fn offer(&mut self, mut findings: Findings) {
        let rows = self.model.rows.len();
        for multipliers in findings.minima.iter_mut().filter_map(|minimum| minimum.multipliers.as_mut()) {
            multipliers.values.truncate(rows);
            multipliers.is_unique =
                self.model.rows.iter().zip(&multipliers.is_unique).map(|(row, &is)| is && !row.is_logic).collect();
        }
        self.cases.offer(findings.moved(|x| x[..self.model.variables.len()].to_vec()));
        self.budgets.searching.note_best(self.cases.value());
    }

    /// Solves for the alternatives that are nearest at `x`. A point that is reported thus owes nothing to a switch.
    fn settle(&mut self, case: &Case, x: &[f64]) -> Result<(), Error> {
        let x = &x[..self.model.variables.len()];
        let search = SearchOptions { start: Some(x.to_vec()), ..SearchOptions::default() };
        let budget = self.budgets.concluding.with_work(self.brief.work());
        let findings = self.cases.solve(&self.logic.nearest(case, x), search, &budget)?;
        findings.into_iter().for_each(|findings| self.offer(findings));
        Ok(())
    }

    /// Closes a case by a model that has all its points of interest, and no others than the problem's.
    fn solve_whole(&mut self, case: &Case, model: &Model, known: Bounds) -> Result<(), Error> {
        let is_last = self.pending.is_empty();
        let budget = if is_last { &self.budgets.searching } else { &self.brief }.share_of_time(SWITCHED_SHARE);
        let mut search =
            SearchOptions { fills_time: is_last && self.request.search.fills_time, ..self.request.search.clone() };
        search.start.iter_mut().for_each(|start| start.resize(model.variables.len(), f64::NAN));
        let Some(findings) = self.cases.solve(model, search, &budget)? else {
            self.cases.cover.close(known, false);
            return Ok(());
        };
        let bounds = findings.evidence.bounds;
        self.cases
            .cover
            .close(if bounds.lower() < known.lower() { known } else { bounds }, findings.evidence.attained.is_some());
        self.effort = Effort { boxes: 0, history: Vec::new(), ..findings.effort.clone() };
        match findings.point().filter(|_| !case.is_plain() && findings.evidence.escape.is_none()) {
            Some(x) => {
                self.settle(case, x)?;
                // Settling may have had no time. A point that the prover has verified needs none.
                if findings.evidence.bounds.upper() < self.cases.cutoff() {
                    let minima = findings
                        .minima
                        .iter()
                        .map(|best| super::Minimum { multipliers: None, ..best.clone() })
                        .collect();
                    self.offer(Findings { minima, ..findings });
                }
            }
            None => self.offer(findings),
        }
        Ok(())
    }

    /// The case as one model, or `Err` if it has no point of interest.
    fn switched(&self, case: &Case) -> Result<Option<Model>, ()> {
        if case.is_plain() {
            return Ok(Some(self.logic.relaxed(case)));
        }
        Ok(self.logic.switched(case, &self.logic.sides(case, self.ceiling()).ok_or(())?))
    }

    fn visit(&mut self, case: Case, known: Bounds) -> Result<(), Error> {
        let is_polyhedral = self.logic.is_polyhedral();
        if known.lower() >= self.cases.cutoff() {
            self.cases.cover.close(known, is_polyhedral);
            return Ok(());
        }
        let ceiling = self.ceiling();
        match self.brief.attempt(|| self.switched(&case)) {
            None => self.cases.cover.close(known, false),
            Some(Err(())) => self.cases.cover.close_above(ceiling),
            Some(Ok(Some(model))) => {
                self.cases.cover.close_above(ceiling);
                self.solve_whole(&case, &model, known)?;
            }
            Some(Ok(None)) => self.branch(&case, known)?,
        }
        Ok(())
    }

    fn branch(&mut self, case: &Case, known: Bounds) -> Result<(), Error> {
        let relaxed = self.cases.solve(&self.logic.relaxed(case), SearchOptions::default(), &self.brief)?;
        let bounds =
            relaxed.as_ref().map(|findings| findings.evidence.bounds).filter(|bounds| bounds.lower() > known.lower());
        let x = relaxed.as_ref().and_then(Findings::point);
        let (violation, branches) = self.logic.branches(case, x);
        if let Some(x) = x.filter(|_| violation <= NEARLY_MET || self.cases.value() == f64::INFINITY) {
            self.settle(case, x)?;
        }
        self.pending.extend(branches.into_iter().rev().map(|branch| (branch, bounds.unwrap_or(known))));
        Ok(())
    }
}

pub fn solve(model: &Model, solve: Solve, request: &Request, budgets: &Budgets) -> Result<Findings, Error> {
    let budget = &budgets.searching;
    let logic = budget.prepare(|| Ok(Disjunctive::new(model)))?;
    let mut tree = Tree {
        pending: vec![(logic.whole.clone(), Bounds::NONE)],
        logic,
        model,
        cases: Cases::new(solve, request),
        request,
        effort: Effort::none(Stop::Work),
        budgets,
        brief: budget.with_work(budget.work() / SHARES_OF_WORK),
    };
    let mut ending = None;
    let mut may_restart = true;
    while ending.is_none()
        && let Some((case, known)) = tree.pending.pop()
    {
        let before = tree.cases.value();
        tree.visit(case, known)?;
        // A first value often confines all the comparisons, and one tree with switches is then much the quicker.
        if may_restart && tree.cases.value() < before && !tree.pending.is_empty() {
            let is_confined =
                budget.attempt(|| tree.switched(&tree.logic.whole)).is_some_and(|model| matches!(model, Ok(Some(_))));
            if is_confined {
                may_restart = false;
                tree.cases.cover.reopen();
                tree.pending = vec![(tree.logic.whole.clone(), Bounds::NONE)];
                ending = tree.cases.ending(budget);
                continue;
            }
        }
        let is_spent = !budget.has_deadline() && tree.cases.work > budget.work();
        ending = tree.cases.ending(budget).or(is_spent.then_some(Stop::Work));
    }
    tree.pending.iter().for_each(|&(_, known)| tree.cases.cover.close(known, false));
    let effort = Effort { stop: ending.unwrap_or(tree.effort.stop), ..tree.effort };
    Ok(tree.cases.conclude(true, effort))
}
