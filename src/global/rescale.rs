//! Solves a problem that does not split, in the units that suit it. Penalties on constraints work only in units that suit the variables.
//!
//! The formula's own units are tried first, then those that the constraints suggest, and then logarithms.

use super::outcome::Findings;
use super::task::{Budgets, Request, Scope, Task};
use crate::claims::optimum::Standard;
use crate::error::{Error, unless_stopped};
use crate::model::FEASIBLE;
use crate::nlp::region::Region;
use crate::nlp::{Nlp, scales};
use crate::outcome::{Status, Stop};
use crate::search::SearchOptions;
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
    fn new(nlp: Arc<Nlp>, request: Request, budgets: &Budgets) -> Result<Self, Error> {
        let Budgets { searching, concluding } = budgets;
        let mut task = Task::new(nlp, request, Scope::Whole, searching)?;
        task.settle(searching)?;
        Ok(Self { findings: task.conclude(searching.halt(), concluding), task })
    }

    /// The best point's worst violation, over the sets of units within whose reach it is.
    fn violation(&self, scales: [&Nlp; 2]) -> f64 {
        let Some(best) = self.findings.minima.first() else { return f64::INFINITY };
        let reaching = scales.iter().filter(|scale| scale.region.is_within(&best.at.x, Region::REACH));
        reaching.map(|scale| scale.constraints.violation(&best.at.x, &scale.region)).fold(0.0, f64::max)
    }

    /// The best value, if its point is feasible in both sets of units.
    fn worth(&self, scales: [&Nlp; 2]) -> f64 {
        if self.violation(scales) <= FEASIBLE { self.findings.value() } else { f64::INFINITY }
    }

    /// The better of two searches. Of two that are about as good, one that alone has a proof wins, and then the one
    /// that owes less to the tolerance on constraints.
    fn or_later(self, later: Self) -> Self {
        let scales = [&**self.task.nlp(), &**later.task.nlp()];
        let [earlier_value, later_value] = [&self, &later].map(|search| search.worth(scales));
        let [earlier_violation, later_violation] =
            [&self, &later].map(|search| search.violation(scales).max(EXACTLY_MET));
        let margin = SAME_VALUE * earlier_value.abs().min(later_value.abs());
        let is_level = earlier_value == later_value || (earlier_value - later_value).abs() <= margin;
        let stays = if is_level && self.task.is_closed() != later.task.is_closed() {
            self.task.is_closed()
        } else if is_level && earlier_violation != later_violation {
            earlier_violation < later_violation
        } else {
            earlier_value <= later_value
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

/// Searches by the usual rule, and then for as long as there is time to fill or a gap to close.
pub fn solve(nlp: Arc<Nlp>, request: Request, budgets: &Budgets) -> Result<Findings, Error> {
    let Budgets { searching, concluding } = budgets;
    let goes_on = |task: &Task| task.can_go_on(searching) && !searching.is_over();
    let mut task = if nlp.rows.is_empty() {
        let mut task = Task::new(nlp, request, Scope::Whole, searching)?;
        task.settle(searching)?;
        task
    } else {
        let Settled { task, findings } = in_best_units(nlp.clone(), request.clone(), budgets)?;
        // The search takes a point that is roughly feasible for reaching the target, and the check may then refuse it.
        if findings.effort.stop == Stop::Target && findings.value() == f64::INFINITY {
            let search = SearchOptions { target: None, ..request.search };
            return solve(nlp, Request { search, ..request }, budgets);
        }
        if !goes_on(&task) {
            return Ok(findings);
        }
        task
    };
    while goes_on(&task) {
        task.round(searching)?;
    }
    Ok(task.conclude(searching.halt(), concluding))
}

/// Searches in each set of units that may suit the rows, and returns the search that did best.
fn in_best_units(nlp: Arc<Nlp>, request: Request, budgets: &Budgets) -> Result<Settled, Error> {
    let searching = &budgets.searching;
    let in_half_the_time = |work: u64| Budgets {
        searching: searching.with_work(work).share_of_time(0.5),
        concluding: budgets.concluding.clone(),
    };
    let in_units_of_rows = searching.attempt(|| in_units(&nlp, &scales::lengths_from_rows(&nlp)));
    let mut best = match in_units_of_rows.transpose()?.flatten() {
        None => Settled::new(nlp.clone(), request.clone(), budgets)?,
        Some(rescaled) => {
            let first = Settled::new(nlp.clone(), request.clone(), &in_half_the_time(searching.work()))?;
            let second = unless_stopped(Settled::new(rescaled, request.clone(), budgets))?;
            second.into_iter().fold(first, Settled::or_later)
        }
    };
    if best.is_in_doubt() && !searching.is_over() {
        let briefly = in_half_the_time(searching.work() / RETRY_SHARE);
        if let Some(retry) = unless_stopped(by_way_of_logarithms(&nlp, request, &briefly))?.flatten() {
            best = best.or_later(retry);
        }
    }
    Ok(best)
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
fn by_way_of_logarithms(nlp: &Arc<Nlp>, mut request: Request, budgets: &Budgets) -> Result<Option<Settled>, Error> {
    let searching = &budgets.searching;
    let is_positive = |i: usize| {
        let axis = &nlp.region.axes[i];
        nlp.variables[i].range().lo >= 0.0 && !axis.boxed && !axis.integer
    };
    let is_logged: Vec<bool> = (0..nlp.len()).map(is_positive).collect();
    if !is_logged.contains(&true) {
        return Ok(None);
    }
    let search = SearchOptions { start: None, ..request.search.clone() };
    let plain = Request { standard: Standard::plain(request.standard.offset), search };
    let logarithmic = searching.prepare(|| Nlp::new(nlp.in_logarithms(&is_logged)))?;
    let findings = Settled::new(logarithmic.into(), plain, budgets)?.findings;
    let (Some(best), Some(_)) = (findings.minima.first(), findings.evidence.value) else { return Ok(None) };

    let mut x: Vec<f64> =
        best.at.x.iter().zip(&is_logged).map(|(&u, &is_logged)| if is_logged { u.exp() } else { u }).collect();
    nlp.region.clamp(&mut x);
    let lengths: Vec<f64> =
        x.iter().zip(&is_logged).map(|(&x, &is_logged)| if is_logged && x > VANISHED { x } else { f64::NAN }).collect();
    // A point at the end of the logarithms' reach has no scale of its own. In the first units it shows as far out.
    let has_fled = x.iter().any(|&x| x > FLED) && x.iter().any(|&x| x > 1.0 / VANISHED || (x > 0.0 && x < VANISHED));
    let rescaled = if has_fled { None } else { searching.prepare(|| in_units(nlp, &lengths))? };
    request.search.start = Some(x);
    Settled::new(rescaled.unwrap_or_else(|| nlp.clone()), request, budgets).map(Some)
}
