//! A task's turns of search, and what it does when the search finds nothing feasible or runs off to infinity.

use super::{Phase, RUNS_BEFORE_RESTORATION, Request, Scope, Task};
use crate::budget::{Activity, Budget, Stream};
use crate::claims::optimum::Standard;
use crate::error::{Error, unless_stopped};
use crate::global::check::Check;
use crate::global::diagnosis;
use crate::global::minima::distinct_minima;
use crate::ir::Constant;
use crate::nlp::region::Region;
use crate::nlp::{Nlp, scales};
use crate::outcome::Stop;
use crate::search::{Pause, SearchOptions};

/// The feasibility problem gets one part in so many of the work.
pub const RESTORATION_SHARE: u64 = 4;
/// Runs towards a limit that is not attained, after which the search stops. A true minimum may yet equal the limit.
const RUNS_TOWARDS_A_LIMIT: usize = 16;
/// Before that, a search is suspected of running off if it has so many runs, of which no more than so many agree, and not all.
const FEW_RUNS: usize = 2;

impl Task {
    /// Searches until the number of runs has doubled, or a point comes near the lower bound. Then it restores
    /// feasibility if no point is feasible, or ends the search if the runs head for infinity.
    pub(super) fn search_more(&mut self, budget: &Budget) -> Result<(), Error> {
        if self.nlp().len() == 0 {
            if let Some(only) = self.solver.polish(&self.nlp().region, &[], budget) {
                self.search.offer(&only.at);
            }
            self.give_up();
            return Ok(());
        }
        let runs = (self.search.runs() + 1).next_power_of_two();
        let pause = Pause { runs, value: self.near_the_bound(), persists: !self.is_searching() };
        if let Some(stop) = self.search.run(pause, budget) {
            let has_nothing_to_gain = stop == Stop::Target || self.search.best() == f64::NEG_INFINITY;
            self.phase = if has_nothing_to_gain { Phase::Exhausted(stop) } else { Phase::Persisting(stop) };
            self.has_had_full_effort |= matches!(stop, Stop::Work | Stop::Agreement);
        }
        let is_lost = self.search.candidates().is_empty() && !self.nlp().rows.is_empty();
        // The feasibility problem of a large model is slow, and waits for the end of the search.
        let has_tried = self.search.runs() >= RUNS_BEFORE_RESTORATION && !self.solver.is_large();
        if is_lost && (has_tried || !self.is_searching()) {
            self.restore_feasibility(budget)?;
        } else if self.is_searching() && self.search.runs() == runs && self.is_escaping(budget) {
            self.give_up();
        }
        Ok(())
    }

    /// Ends the search because more would not help. With no earlier reason to stop, that counts as having spent its
    /// work, so that the result is not taken for one that was cut short.
    fn give_up(&mut self) {
        let stop = self.stop().unwrap_or(Stop::Work);
        self.has_had_full_effort |= stop == Stop::Work;
        self.phase = Phase::Exhausted(stop);
    }

    /// Runs towards infinity never agree, so it is worth asking early whether that is what they are doing.
    fn is_escaping(&self, budget: &Budget) -> bool {
        let Some(best) = self.search.minima().next() else { return false };
        if self.solver.is_large() && self.nlp().region.distance_out(&best.x) < Region::REACH {
            return false;
        }
        let is_late = self.search.runs() >= RUNS_TOWARDS_A_LIMIT;
        let witnesses = self.search.witnesses();
        let is_suspect = self.search.runs() >= FEW_RUNS && witnesses.hits.len() <= FEW_RUNS.min(witnesses.runs - 1);
        if !is_late && !is_suspect {
            return false;
        }
        let Some((escape, _)) = diagnosis::escape_from(&self.solver, &best, budget) else { return false };
        // A finite lower bound shows that the fall must end, perhaps at a large but true minimum.
        is_late || (escape.is_unbounded() && !self.bounds().lower().is_finite())
    }

    /// A task that minimises the violation of the rows.
    fn feasibility_task(&self, budget: &Budget) -> Result<Self, Error> {
        let nlp = self.nlp();
        let sizes = scales::row_sizes(nlp, &mut budget.random(Stream::Sizes));
        let mut violation = Nlp::new(nlp.least_violation(&sizes))?;
        violation.region = nlp.region.clone();
        let request = Request { standard: Standard::plain(Constant::exact(0.0)), search: SearchOptions::default() };
        Self::new(violation.into(), request, Scope::Whole, budget)
    }

    /// Minimises the violation of the rows. The search begins again from there if that is feasible, and otherwise ends.
    pub(super) fn restore_feasibility(&mut self, budget: &Budget) -> Result<(), Error> {
        let nlp = self.nlp().clone();
        let share = budget.unwatched().with_work(budget.work() / RESTORATION_SHARE);
        let begun = budget.attempt(|| self.feasibility_task(&share));
        let Some(mut task) = unless_stopped(begun.transpose())?.flatten() else { return Ok(()) };
        budget.account(Activity::Phase("restore feasibility"), |_| task.settle(&share))?;
        let ends = distinct_minima(&Check::new(&task.solver, &share), task.search.minima().collect(), 1);
        self.least_violation = ends.into_iter().next().map(|least| nlp.found(least.at.x));
        match self.least_violation.as_ref().and_then(|least| self.solver.polish(&nlp.region, &least.x, budget)) {
            Some(feasible) => {
                self.search.offer(&feasible.at);
                self.search.restart_at(&feasible.at.x);
            }
            None if budget.is_over() => {}
            None => self.give_up(),
        }
        Ok(())
    }
}
