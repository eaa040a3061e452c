//! The one way in, for a plain run and for `prove`, with constraints and without.

use super::fractions::LinearProgram;
use super::outcome::{Findings, Outcome};
use super::task::{Budgets, Request};
use super::{convex, exchange, kinked, linear, logarithmic, logic, orders, pieces, rescale};
use crate::budget::{Budget, SEARCH_SHARE};
use crate::error::Error;
use crate::ir::curvature::are_loops_simple;
use crate::ir::func::Trait;
use crate::ir::{LONG_LOOP, Loop};
use crate::model::{Model, SemiInfinite, Variable};
use crate::nlp::Nlp;
use std::sync::Arc;

/// Minimises `model`. `compile` makes its machine code, which is needed only if it does not split.
pub fn solve(
    model: &Model,
    compile: impl FnOnce() -> Result<Arc<Nlp>, Error>,
    request: Request,
    budget: &Budget,
) -> Result<Outcome, Error> {
    let as_typed = || Ok(findings(model, compile, request.clone(), budget)?.judged(&request.standard));
    logarithmic::solve(model, &request, as_typed, |logarithm, request| derived(logarithm, request, budget))
}

/// The findings for a model that was made from the one asked for.
fn derived(model: &Model, request: Request, budget: &Budget) -> Result<Findings, Error> {
    findings(model, || Ok(budget.prepare(|| Nlp::new(model.clone()))?.into()), request, &budget.unwatched())
}

fn findings(
    model: &Model,
    compile: impl FnOnce() -> Result<Arc<Nlp>, Error>,
    request: Request,
    budget: &Budget,
) -> Result<Findings, Error> {
    let budgets = Budgets { searching: budget.share_of_time(SEARCH_SHARE), concluding: budget.with_grace() };
    if model.has_permutations() {
        return orders::solve(model, derived, &request, &budgets);
    }
    if model.rows.iter().any(|row| row.is_logic) {
        return logic::solve(model, derived, &request, &budgets);
    }
    if let Some(problem) = budget.prepare(|| Ok(SemiInfinite::of(model)))? {
        return exchange::solve(model, problem, derived, &request, &budgets);
    }
    if linear::suits(model) {
        let nlp = compile()?;
        return linear::solve(&nlp, &request, &budgets).map_or_else(|| rescale::solve(nlp, request, &budgets), Ok);
    }
    if let Some(findings) =
        convex::solve(model, &request, &budgets).or_else(|| kinked::solve(model, &request, &budgets))
    {
        return Ok(findings);
    }
    match budget.prepare(|| Ok(for_the_prover(model, &request)))? {
        Some(model) => {
            search(&model, || Ok(budget.prepare(|| Nlp::new(model.clone()))?.into()), request, &budgets, budget)
        }
        None => search(model, compile, request, &budgets, budget),
    }
}

/// The model with its shorter loops written out, if they have kinks, or a proof is asked for or is likely. Smoothing and
/// relaxations need to see each term.
fn for_the_prover(model: &Model, request: &Request) -> Option<Model> {
    let is_short = |repeated: &Loop| repeated.rows < LONG_LOOP && repeated.operator.is_none();
    let tapes = [&model.formula, &model.row_values];
    if !tapes.iter().flat_map(|tape| &tape.loops).any(|repeated| is_short(repeated)) {
        return None;
    }
    let outer: Vec<_> = model.variables.iter().map(Variable::outer).collect();
    let has_kinks =
        tapes.iter().flat_map(|tape| &tape.loops).any(|repeated| repeated.term.calls(|f| f.has(Trait::Piecewise)));
    if !request.is_for_proof() && !has_kinks && !tapes.iter().all(|tape| are_loops_simple(tape, &outer)) {
        return None;
    }
    let [formula, row_values] = tapes.map(|tape| tape.written_out(is_short).into());
    Some(Model { formula, row_values, ..model.clone() })
}

fn search(
    model: &Model,
    compile: impl FnOnce() -> Result<Arc<Nlp>, Error>,
    request: Request,
    budgets: &Budgets,
    budget: &Budget,
) -> Result<Findings, Error> {
    if let Some(pieces) = budget.prepare(|| Ok(model.split()))? {
        return pieces::solve(pieces, &request, budgets);
    }
    match LinearProgram::of(model, budgets) {
        Some(program) => program.solve(compile, request),
        None => rescale::solve(compile()?, request, budgets),
    }
}
