//! The one way in, for a plain run and for `prove`, with constraints and without.

use super::linear::LinearProgram;
use super::outcome::{Findings, Outcome};
use super::task::{Budgets, Request};
use super::{logarithmic, pieces, rescale};
use crate::budget::{Budget, SEARCH_SHARE};
use crate::error::Error;
use crate::model::Model;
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
    logarithmic::solve(model, &request, as_typed, |logarithm, request| {
        let compile = || Ok(budget.prepare(|| Nlp::new(logarithm.clone()))?.into());
        findings(logarithm, compile, request, &budget.unwatched())
    })
}

fn findings(
    model: &Model,
    compile: impl FnOnce() -> Result<Arc<Nlp>, Error>,
    request: Request,
    budget: &Budget,
) -> Result<Findings, Error> {
    let budgets = Budgets { searching: budget.share_of_time(SEARCH_SHARE), concluding: budget.with_grace() };
    if let Some(pieces) = budget.prepare(|| Ok(model.split()))? {
        return pieces::solve(pieces, &request, &budgets);
    }
    match LinearProgram::of(model, &budgets) {
        Some(program) => program.solve(compile, request),
        None => rescale::solve(compile()?, request, &budgets),
    }
}
