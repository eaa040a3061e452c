//! Chooses the units to search in. Penalties on constraints work only in units that suit the variables.
//!
//! The formula's own units are tried first, then those that the constraints suggest, and then logarithms.

use super::outcome::Findings;
use super::search::Brief;
use super::task::{Request, Scope, Task};
use crate::budget::Budget;
use crate::claims::optimum::Standard;
use crate::error::{Error, unless_stopped};

use crate::nlp::constraints::FEASIBLE;
use crate::nlp::region::Region;
use crate::nlp::{Nlp, scales};
use crate::outcome::Status;
use std::sync::Arc;

/// Values within this share of each other are the same minimum, found in two sets of units.
const SAME_VALUE: f64 = 1e-8;
/// A violation below this is only rounding.
const EXACTLY_MET: f64 = 1e-14;
/// The searches in logarithms and after them each get one part in this many of the work.
const RETRY_SHARE: u64 = 8;
/// A variable that ends below this in logarithms was on its way to zero, which tells nothing of its length.
const VANISHED: f64 = 1e-60;
/// If another then ends above this, the two were on their way to infinity together.
const FLED: f64 = 1e30;

/// A task whose search has ended, and what it found.
struct Settled {
    task: Task,
    findings: Findings,
}

impl Settled {
    fn new(nlp: Arc<Nlp>, request: Request, searching: &Budget, concluding: &Budget) -> Result<Self, Error> {
        let mut task = Task::new(nlp, request, Scope::Whole, searching)?;
        task.settle(searching)?;
        Ok(Self { findings: task.conclude(searching.halt(), concluding), task })
    }

    /// That of the best point, in each set of units within whose reach it is.
    fn violation(&self, scales: [&Nlp; 2]) -> f64 {
        let Some(best) = self.findings.minima.first() else { return f64::INFINITY };
        let reaching = scales.iter().filter(|scale| scale.region.is_within(&best.at.x, Region::REACH));
        reaching.map(|scale| scale.constraints.violation(&best.at.x, &scale.region)).fold(0.0, f64::max)
    }

    fn worth(&self, scales: [&Nlp; 2]) -> f64 {
        if self.violation(scales) <= FEASIBLE { self.findings.value() } else { f64::INFINITY }
    }

    /// The better of two searches. Of two that are about as good, one that alone has a proof wins, and then the one
    /// that owes less to the tolerance on constraints.
    fn or_later(self, later: Self) -> Self {
        let scales = [&**self.task.nlp(), &**later.task.nlp()];
        let one = self.worth(scales);
        let two = later.worth(scales);
        let is_level = one == two || (one - two).abs() <= SAME_VALUE * one.abs().min(two.abs());
        let closed = [self.task.is_closed(), later.task.is_closed()];
        let [mine, theirs] = [&self, &later].map(|each| each.violation(scales).max(EXACTLY_MET));
        let stays = if is_level && closed[0] != closed[1] {
            closed[0]
        } else if is_level && mine != theirs {
            mine < theirs
        } else {
            one <= two
        };
        if stays { self } else { later }
    }

    /// Whether the search stalled, ended beyond the reach of its units, or found nothing.
    fn is_in_doubt(&self) -> bool {
        let best = self.findings.minima.first();
        let is_far = best.is_some_and(|best| !self.task.nlp().region.is_within(&best.at.x, Region::REACH));
        let is_doubtful = match self.findings.evidence.status() {
            Status::Minimum => is_far || best.is_some_and(|best| best.class.index > 0),
            Status::NotAttained => is_far,
            status => status == Status::Infeasible,
        };
        // A closed proof settles the value, but only better units can place a far point to full precision.
        is_doubtful && (is_far || !self.task.is_closed())
    }
}

/// Searches by the usual rule. Returns the task that did best, and its findings if they had to be drawn to tell.
pub fn settle(
    nlp: Arc<Nlp>,
    request: Request,
    searching: &Budget,
    concluding: &Budget,
) -> Result<(Task, Option<Findings>), Error> {
    if nlp.rows.is_empty() {
        let mut task = Task::new(nlp, request, Scope::Whole, searching)?;
        task.settle(searching)?;
        return Ok((task, None));
    }
    let other = searching.attempt(|| in_units(&nlp, &scales::lengths_from_rows(&nlp)));
    let mut best = match other.transpose()?.flatten() {
        None => Settled::new(nlp.clone(), request.clone(), searching, concluding)?,
        Some(other) => {
            let first = Settled::new(nlp.clone(), request.clone(), &searching.share_of_time(0.5), concluding)?;
            let second = unless_stopped(Settled::new(other, request.clone(), searching, concluding))?;
            second.into_iter().fold(first, Settled::or_later)
        }
    };
    if best.is_in_doubt() && !searching.is_over() {
        let briefly = searching.with_work(searching.work() / RETRY_SHARE).share_of_time(0.5);
        if let Some(retry) = unless_stopped(by_way_of_logarithms(&nlp, request, &briefly, concluding))?.flatten() {
            best = best.or_later(retry);
        }
    }
    Ok((best.task, Some(best.findings)))
}

/// The problem with these lengths for units, if any is far from the unit that it has.
fn in_units(nlp: &Nlp, lengths: &[f64]) -> Result<Option<Arc<Nlp>>, Error> {
    let lengths = scales::unlike_units(&nlp.region, lengths);
    if lengths.iter().all(Option::is_none) {
        return Ok(None);
    }
    Ok(Some(Nlp::new(nlp.scaled(&lengths))?.into()))
}

/// Products and powers of positive variables, as in `r p >= 1e-34`, are straight in their logarithms at any scale.
/// The best point there gives the start and the units for another search of the problem itself.
fn by_way_of_logarithms(
    nlp: &Arc<Nlp>,
    request: Request,
    searching: &Budget,
    concluding: &Budget,
) -> Result<Option<Settled>, Error> {
    let is_positive = |i: usize| {
        let axis = &nlp.region.axes[i];
        nlp.variables[i].range().lo >= 0.0 && !axis.boxed && !axis.integer
    };
    let marked: Vec<bool> = (0..nlp.len()).map(is_positive).collect();
    if !marked.contains(&true) {
        return Ok(None);
    }
    let brief = Brief { start: None, ..request.brief.clone() };
    let own = Request { standard: Standard::plain(request.standard.offset), brief };
    let logarithmic = searching.prepare(|| Nlp::new(nlp.in_logarithms(&marked)))?;
    let findings = Settled::new(logarithmic.into(), own, searching, concluding)?.findings;
    let (Some(best), Some(_)) = (findings.minima.first(), findings.evidence.value) else { return Ok(None) };

    let mut x: Vec<f64> = best.at.x.iter().zip(&marked).map(|(&u, &marked)| if marked { u.exp() } else { u }).collect();
    nlp.region.clamp(&mut x);
    let lengths: Vec<f64> =
        x.iter().zip(&marked).map(|(&x, &marked)| if marked && x > VANISHED { x } else { f64::NAN }).collect();
    // A point at the end of the logarithms' reach has no scale of its own. In the first units it shows as far out.
    let has_fled = x.iter().any(|&x| x > FLED) && x.iter().any(|&x| x > 1.0 / VANISHED || (x > 0.0 && x < VANISHED));
    let other = if has_fled { None } else { searching.prepare(|| in_units(nlp, &lengths))? };
    let other = other.unwrap_or_else(|| nlp.clone());
    let brief = Brief { start: Some(x), ..request.brief };
    Settled::new(other, Request { brief, standard: request.standard }, searching, concluding).map(Some)
}
