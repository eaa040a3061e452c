//! Solves a sum of pieces that share no variable.
//!
//! Each piece is first searched by the usual rule. If there is time to fill or a gap to close, the pieces that are still
//! open then take further rounds together.

use super::outcome::Findings;
use super::task::{Budgets, Request, Scope, Task};
use crate::bound::Bounds;
use crate::budget::Budget;
use crate::error::{Error, unless_stopped};
use crate::model::Piece;
use crate::nlp::Nlp;
use crate::outcome::Stop;
use crate::search::SearchOptions;

/// How far one piece has got. One that is done keeps only its findings, since there may be very many.
enum Progress {
    /// `work` is the piece's share of the budget's.
    Open {
        task: Box<Task>,
        work: u64,
    },
    Done(Findings),
}

impl Progress {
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

/// Searches one piece by the usual rule, or for `prove` takes its first round.
fn begin(piece: Piece, request: Request, Budgets { searching, concluding }: &Budgets) -> Result<Progress, Error> {
    let unsearched = || Progress::Done(Findings::unsearched(&piece.model, searching.halt().unwrap_or(Stop::Time)));
    if concluding.is_over() {
        return Ok(unsearched());
    }
    let is_for_proof = request.is_for_proof();
    // The size of the sum is not known yet, so only a gap of rounding error is sure to be small enough.
    let scope = Scope::Piece { gap: 0.0 };
    let compiled = searching.prepare(|| Nlp::new(piece.model.clone()));
    let task = compiled.and_then(|nlp| Task::new(nlp.into(), request, scope, searching));
    let Some(mut task) = unless_stopped(task)? else { return Ok(unsearched()) };
    if is_for_proof {
        task.round(searching)?;
    } else {
        task.settle(searching)?;
    }
    if task.can_go_on(searching) && !searching.is_over() {
        return Ok(Progress::Open { task: task.into(), work: searching.work() });
    }
    let halt = searching.halt().filter(|_| !task.is_closed());
    Ok(Progress::Done(task.conclude(halt, concluding)))
}

/// Gives each open piece one more round, and an equal share of the allowed gap. Returns whether there was any.
fn round_of_all(pieces: &mut [Progress], request: &Request, budget: &Budget) -> Result<bool, Error> {
    let bounds = pieces.iter().map(Progress::bounds).reduce(Bounds::plus).unwrap_or(Bounds::NONE);
    budget.note_best(bounds.upper());
    budget.note_gap(bounds.upper() - bounds.lower());
    let whole_gap = request.standard.allowed_gap(bounds.upper(), pieces.iter().map(Progress::spread).sum());
    let scope = Scope::Piece { gap: whole_gap / pieces.len() as f64 };
    let mut open = Vec::new();
    for piece in pieces {
        if let Progress::Open { task, work } = piece {
            task.scope = scope;
            if task.can_go_on(budget) {
                open.push((task, *work));
            }
        }
    }
    if open.is_empty() || bounds.is_empty() {
        return Ok(false);
    }
    let for_each = budget.with_threads(budget.threads() / open.len()).unwatched();
    for result in budget.map_each(open, |(task, work)| task.round(&for_each.with_work(work))) {
        result?;
    }
    Ok(true)
}

pub fn solve(pieces: Vec<Piece>, request: &Request, budgets: &Budgets) -> Result<Findings, Error> {
    let Budgets { searching, concluding } = budgets;
    let count = pieces.len();
    let places: Vec<Vec<usize>> = pieces.iter().map(|piece| piece.places.clone()).collect();
    let size: usize = pieces.iter().map(|piece| piece.model.formula.size()).sum();
    let begun = searching.map_each(pieces.into_iter().zip(0..).collect(), |(piece, stream): (Piece, u64)| {
        let work = (searching.work() as f64 * piece.model.formula.size() as f64 / size as f64) as u64;
        let searching = searching.for_one_of(count).with_work(work);
        let start = request.search.start.as_deref().map(|x| piece.select(x));
        let search = SearchOptions { fills_time: request.search.fills_time, target: None, start, stream };
        begin(piece, Request { search, ..*request }, &Budgets { searching, concluding: concluding.for_one_of(count) })
    });
    let mut pieces = begun.into_iter().collect::<Result<Vec<Progress>, Error>>()?;

    let meets_target = |value: f64| request.search.target.is_some_and(|target| value <= target);
    while !meets_target(pieces.iter().map(Progress::value).sum()) && !searching.is_over() {
        if !round_of_all(&mut pieces, request, searching)? {
            break;
        }
    }
    let halt = searching.halt();
    let findings = concluding.map_each(pieces, |piece| match piece {
        Progress::Open { mut task, .. } => task.conclude(halt, &concluding.for_one_of(count)),
        Progress::Done(findings) => findings,
    });
    let mut whole = Findings::join(&places, &findings);
    if meets_target(whole.value()) {
        whole.effort.stop = Stop::Target;
    }
    Ok(whole)
}
