//! The one driver, for a plain run and for `prove`, with constraints and without.
//!
//! Each independent piece is first searched by the usual rule. If there is time to fill or a gap to close, the pieces
//! that are still open then take further rounds together.

use super::logarithmic;
use super::outcome::{Findings, Outcome};
use super::rescale;
use super::search::Brief;
use super::task::{Request, Scope, Task};
use crate::bound::{Bounds, Polyhedron};
use crate::budget::{Budget, SEARCH_SHARE};
use crate::claims::optimum::Claim;
use crate::error::{Error, unless_stopped};
use crate::model::{Model, Piece};
use crate::nlp::Nlp;
use crate::outcome::Stop;
use std::sync::Arc;

/// `model` minimises. `whole` compiles it, which is needed only if it does not split.
pub fn solve(
    model: &Model,
    whole: impl FnOnce() -> Result<Arc<Nlp>, Error>,
    request: Request,
    budget: &Budget,
) -> Result<Outcome, Error> {
    let as_typed = || Ok(findings(model, whole, request.clone(), budget)?.judged(&request.standard));
    logarithmic::solve(model, &request, as_typed, |other, request| {
        let compile = || Ok(budget.prepare(|| Nlp::new(other.clone()))?.into());
        findings(other, compile, request, &budget.unwatched())
    })
}

fn findings(
    model: &Model,
    whole: impl FnOnce() -> Result<Arc<Nlp>, Error>,
    request: Request,
    budget: &Budget,
) -> Result<Findings, Error> {
    let budgets = Budgets { searching: budget.share_of_time(SEARCH_SHARE), concluding: budget.with_grace() };
    if let Some(pieces) = budget.prepare(|| Ok(model.split()))? {
        return solve_pieces(pieces, &request, &budgets);
    }
    // Exact fractions are slow, so they come first only where doubles are known to fail.
    let linear = Polyhedron::of(model);
    let standard = request.standard;
    let exactly = |rows: &Polyhedron| Some(Findings::at_vertex(model, rows.optimum(model, &budgets.concluding)?));
    if let Some(rows) = linear.as_ref().filter(|rows| rows.has_nearly_parallel_rows()) {
        return exactly(rows).map_or_else(|| solve_in_wedge(model, rows, request, &budgets), Ok);
    }
    let tiny = linear.as_ref().filter(|rows| rows.is_tiny());
    if let Some(far) = tiny.and_then(|rows| exactly(rows).filter(|found| rows.is_far(&found.minima[0].at.x))) {
        return Ok(far);
    }
    let findings = solve_whole(whole()?, request, &budgets)?;
    let is_open = !Claim::of(&findings.evidence, &standard).is_proved() && findings.effort.stop != Stop::Target;
    Ok(linear.as_ref().filter(|_| is_open).and_then(exactly).unwrap_or(findings))
}

/// In doubles the wedge between nearly parallel rows has no tip, so the search is told how far out that is.
fn solve_in_wedge(model: &Model, rows: &Polyhedron, request: Request, budgets: &Budgets) -> Result<Findings, Error> {
    let (bounded, corner) = rows.bounded(model, &budgets.searching);
    let nlp = Nlp::new(bounded)?;
    let corner = corner.map(|x| x.iter().zip(&nlp.region.axes).map(|(&x, axis)| axis.admit(x)).collect());
    let brief = Brief { start: request.brief.start.or(corner), ..request.brief };
    let mut findings = solve_whole(nlp.into(), Request { brief, standard: request.standard }, budgets)?;
    // The bounds that were added may have taken the rows' share.
    findings.minima.iter_mut().for_each(|minimum| minimum.multipliers = None);
    Ok(findings)
}

struct Budgets {
    searching: Budget,
    concluding: Budget,
}

fn solve_whole(nlp: Arc<Nlp>, request: Request, budgets: &Budgets) -> Result<Findings, Error> {
    let Budgets { searching, concluding } = budgets;
    let (mut task, findings) = rescale::settle(nlp, request, searching, concluding)?;
    if let Some(findings) = findings
        && (!task.can_go_on(searching) || searching.is_over())
    {
        return Ok(findings);
    }
    while task.can_go_on(searching) && !searching.is_over() {
        task.round(searching)?;
    }
    Ok(task.conclude(searching.halt(), concluding))
}

/// A piece of a sum. One that is done keeps only its findings, since there may be very many.
enum State {
    Open { task: Box<Task>, work: u64 },
    Done(Findings),
}

impl State {
    fn bounds(&self) -> Bounds {
        match self {
            Self::Open { task, .. } => task.bounds(),
            Self::Done(findings) => findings.evidence.bounds,
        }
    }

    fn spread(&self) -> f64 {
        match self {
            Self::Open { task, .. } => task.spread(),
            Self::Done(findings) => findings.evidence.spread,
        }
    }

    fn value(&self) -> f64 {
        match self {
            Self::Open { task, .. } => task.best_value(),
            Self::Done(findings) => findings.value(),
        }
    }
}

fn solve_pieces(pieces: Vec<Piece>, request: &Request, budgets: &Budgets) -> Result<Findings, Error> {
    let Budgets { searching, concluding } = budgets;
    let count = pieces.len();
    let places = pieces.iter().map(|piece| piece.places.clone()).collect::<Vec<_>>();
    let size: usize = pieces.iter().map(|piece| piece.model.formula.size()).sum();
    let begun = searching.map_each(pieces.into_iter().enumerate().collect(), |(k, piece): (usize, Piece)| {
        let work = (searching.work() as f64 * piece.model.formula.size() as f64 / size as f64) as u64;
        let own = searching.for_one_of(count).with_work(work);
        let start = request.brief.start.as_deref().map(|x| piece.select(x));
        let unsearched = || Ok(State::Done(Findings::unsearched(&piece.model, own.halt().unwrap_or(Stop::Time))));
        if concluding.is_over() {
            return unsearched();
        }
        let brief = Brief { fills_time: request.brief.fills_time, target: None, start, stream: k as u64 };
        // The size of the sum is not known yet, so only a gap of rounding error is sure to be small enough.
        let task = own
            .prepare(|| Nlp::new(piece.model.clone()))
            .and_then(|nlp| Task::new(nlp.into(), Request { brief, ..*request }, Scope::Piece(0.0), &own));
        let Some(mut task) = unless_stopped(task)? else { return unsearched() };
        if request.standard.tolerance.is_some() { task.round(&own) } else { task.settle(&own) }?;
        if task.can_go_on(&own) && !own.is_over() {
            return Ok(State::Open { task: task.into(), work });
        }
        let halt = own.halt().filter(|_| !task.is_closed());
        Ok(State::Done(task.conclude(halt, &concluding.for_one_of(count))))
    });
    let mut states = begun.into_iter().collect::<Result<Vec<State>, Error>>()?;

    let is_met = |value: f64| request.brief.target.is_some_and(|target| value <= target);
    while !is_met(states.iter().map(State::value).sum()) && !searching.is_over() {
        let bounds = states.iter().map(State::bounds).reduce(Bounds::plus).unwrap_or(Bounds::NONE);
        searching.note_best(bounds.upper());
        searching.note_gap(bounds.upper() - bounds.lower());
        let gap = request.standard.allowed_gap(bounds.upper(), states.iter().map(State::spread).sum());
        let mut open = Vec::new();
        for state in &mut states {
            if let State::Open { task, work } = state {
                task.scope = Scope::Piece(gap / count as f64);
                open.extend(task.can_go_on(searching).then_some((task, *work)));
            }
        }
        if open.is_empty() || bounds.is_empty() {
            break;
        }
        let own = searching.with_threads(searching.threads() / open.len()).unwatched();
        searching
            .map_each(open, |(task, work)| task.round(&own.with_work(work)))
            .into_iter()
            .collect::<Result<(), _>>()?;
    }

    let halt = searching.halt();
    let findings = concluding.map_each(states, |state| match state {
        State::Open { mut task, .. } => task.conclude(halt, &concluding.for_one_of(count)),
        State::Done(findings) => findings,
    });
    let mut whole = Findings::join(&places, &findings);
    if is_met(whole.value()) {
        whole.effort.stop = Stop::Target;
    }
    Ok(whole)
}
