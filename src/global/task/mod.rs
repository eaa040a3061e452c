//! One problem that does not split: rounds of search and proof in turn, and then the conclusion.
//!
//! The search gives the proof its upper bound. The proof ends the search when it closes, and hands back any better
//! point that it meets. A plain run and `prove` differ only in how much work the proof gets.

mod conclusion;

use super::check::Check;
use super::diagnosis;
use super::pool::distinct_minima;
use super::presolved::PresolvedSearch;
use super::search::{Brief, Limits};

use crate::bound::{Bounds, Proof};
use crate::budget::{Budget, DEFAULT_WORK, Stream};
use crate::claims::optimum::Standard;
use crate::error::{Error, unless_stopped};
use crate::local::{Preference, Solver};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp, scales};
use crate::outcome::Stop;
use std::sync::Arc;

// Efforts are in interval operations, of which about 60 million take a second. They were chosen so that a plain run
// that cannot be proved loses about a millisecond and a seventh of its time.
/// For a plain run's proof after the first run of the search, and after the last.
const FIRST_EFFORT: u64 = 30_000;
const LAST_EFFORT: u64 = 60_000;
/// Under constraints these are so many times greater, since a search takes longer and a box does too.
const CONSTRAINED_FACTOR: u64 = 6;
/// For a proof that no point is feasible, when none was found.
const INFEASIBILITY_EFFORT: u64 = 8_000_000;
/// A plain run's proof also gets one operation for so many of the search's.
const SEARCH_PER_PLAIN_PROOF: u64 = 400;
/// For the first round of `prove`, which doubles from round to round; and for its last round, unless there is a time
/// limit, which makes about half a minute in all.
const FIRST_PROVE_EFFORT: u64 = 600_000;
const LAST_PROVE_EFFORT: u64 = 1_500_000_000;
/// Past this, `prove` gives up a proof that cannot gain from more work.
const PATIENT_EFFORT: u64 = 20 * FIRST_PROVE_EFFORT;
/// In `prove`, the search gets so many operations for each one of the proof's: a third of the time until its runs
/// agree, and an eighth afterwards.
const SEARCH_PER_PROOF: u64 = 30;
const SEARCH_PER_PROOF_AFTERWARDS: u64 = 8;
/// A proof aims a little inside the allowed gap, so that rounding and a later polish cannot reopen it.
const GAP_MARGIN: f64 = 0.9;
/// A value within this share of the lower bound, or of 1, is worth a polish however large the problem is.
const NEAR_THE_BOUND: f64 = 1e-4;
/// The proof's point counts as another minimum than the search's if it is lower by this share, and by `LEAST_GAIN`.
const OTHER_MINIMUM: f64 = 1e-6;
const LEAST_GAIN: f64 = 1e-12;
/// Runs that find no feasible point, after which the feasibility problem is solved, with this part of the work.
const RUNS_BEFORE_RESTORATION: usize = 2;
const RESTORATION_SHARE: u64 = 4;
/// Runs towards a limit that is not attained, after which the search stops. A true minimum may yet equal the limit.
const RUNS_TOWARDS_A_LIMIT: usize = 16;
/// The proof's lowest boxes from which to descend after each of its turns: one for each lane.
const LEADS: usize = 16;
/// The same where descents go one at a time, and their first barrier parameter. Chosen by trial.
const LARGE_LEADS: usize = 2;
const LEAD_BARRIER: f64 = 1e-3;

fn is_another_minimum(value: f64, best: f64) -> bool {
    value + OTHER_MINIMUM * value.abs() + LEAST_GAIN < best
}

/// What is asked of a search.
#[derive(Clone)]
pub struct Request {
    pub standard: Standard,
    pub brief: Brief,
}

impl Request {
    fn is_for_proof(&self) -> bool {
        self.standard.tolerance.is_some()
    }
}

/// Whose tolerance a task's proof must meet.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The task is the whole formula.
    Whole,
    /// It is a piece of a sum, which may leave this gap.
    Piece(f64),
}

pub struct Task {
    solver: Arc<Solver>,
    request: Request,
    pub scope: Scope,
    search: PresolvedSearch,
    /// Why the search ended by the usual rule, once it has.
    stop: Option<Stop>,
    /// Whether it spent its usual effort before any time limit.
    is_complete: bool,
    /// Whether more search is known to be useless.
    is_exhausted: bool,
    proof: Proof,
    /// The effort of `prove`'s next round, or zero once it has given up.
    prove_effort: u64,
    /// The search's work and best value when the proof last had its turn.
    work_seen: u64,
    value_seen: f64,
    spread: f64,
    has_descended_inside: bool,
    /// The point of least violation, once the feasibility problem has been solved.
    least_violation: Option<Found>,
}

impl Task {
    pub fn new(nlp: Arc<Nlp>, request: Request, scope: Scope, budget: &Budget) -> Result<Self, Error> {
        let solver = Arc::new(Solver::within(&nlp, budget)?);
        Ok(Self {
            proof: budget.prepare(|| Proof::new(&solver.nlp))?,
            search: budget.prepare(|| PresolvedSearch::new(&solver, request.brief.clone(), budget))?,
            solver,
            prove_effort: if request.is_for_proof() { FIRST_PROVE_EFFORT } else { 0 },
            request,
            scope,
            stop: None,
            is_complete: false,
            is_exhausted: false,
            work_seen: 0,
            value_seen: f64::INFINITY,
            spread: 0.0,
            has_descended_inside: false,
            least_violation: None,
        })
    }

    fn solver(&self) -> &Solver {
        &self.solver
    }

    pub fn nlp(&self) -> &Arc<Nlp> {
        &self.solver().nlp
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

    fn gap(&self) -> f64 {
        GAP_MARGIN
            * match self.scope {
                Scope::Whole => self.request.standard.allowed_gap(self.bounds().upper(), self.spread),
                Scope::Piece(gap) => gap,
            }
    }

    pub fn is_closed(&self) -> bool {
        let bounds = self.bounds();
        // Where the formula has faded to nothing, only a longer search can tell whether a true zero exists.
        let has_faded = self.stop.is_none() && self.search.minima().next().is_some_and(|at| self.nlp().underflows(&at));
        // A gap that is small only beside the formula's spread leaves room for a much better point.
        let is_loose = self.stop.is_none()
            && self.scope == Scope::Whole
            && !bounds.are_within(self.request.standard.allowed_gap(bounds.upper(), 0.0));
        bounds.is_empty() || (bounds.are_within(self.gap()) && !has_faded && !is_loose)
    }

    /// Whether another round could change the result, once the search has ended by the usual rule.
    pub fn can_go_on(&self, budget: &Budget) -> bool {
        let fills_time = self.request.brief.fills_time && budget.has_deadline() && !self.is_exhausted;
        !self.is_closed() && (self.stop.is_none() || fills_time || self.prove_effort > 0)
    }

    /// Takes rounds until the search ends by the usual rule, or the proof closes.
    pub fn settle(&mut self, budget: &Budget) -> Result<(), Error> {
        self.round(budget)?;
        while self.stop.is_none() && !self.is_closed() && !budget.is_over() {
            self.round(budget)?;
        }
        Ok(())
    }

    pub fn round(&mut self, budget: &Budget) -> Result<(), Error> {
        let was_running = self.stop.is_none();
        if self.prove_effort == 0 {
            self.search_more(budget)?;
            let effort = self.plain_effort(was_running, budget);
            self.prove_more(effort, &budget.unwatched());
            return Ok(());
        }
        let effort = self.prove_effort;
        while !self.is_exhausted && (self.search.runs() == 0 || !budget.is_over()) {
            let share = if self.stop.is_none() { SEARCH_PER_PROOF } else { SEARCH_PER_PROOF_AFTERWARDS };
            if self.search.work() >= share.saturating_mul(effort) || self.is_near_the_bound() {
                break;
            }
            self.search_more(budget)?;
        }
        let is_hopeful = self.prove_more(effort, budget) && !self.is_exhausted_by_escape();
        let gives_up =
            (!is_hopeful && effort > PATIENT_EFFORT) || (!budget.has_deadline() && effort > LAST_PROVE_EFFORT);
        self.prove_effort = if gives_up { 0 } else { (2 * effort).min(1 << 50) };
        Ok(())
    }

    fn is_exhausted_by_escape(&self) -> bool {
        self.is_exhausted && self.search.best() < f64::INFINITY && self.bounds().lower() == f64::NEG_INFINITY
    }

    /// The value below which a point may close the proof as it stands.
    fn near_the_bound(&self) -> f64 {
        let lower = self.bounds().lower();
        if lower.is_finite() { lower + NEAR_THE_BOUND * (lower.abs() + 1.0) } else { f64::NEG_INFINITY }
    }

    fn is_near_the_bound(&self) -> bool {
        self.search.best() < self.value_seen && self.search.best() <= self.near_the_bound()
    }

    /// Searches until the number of runs has doubled.
    fn search_more(&mut self, budget: &Budget) -> Result<(), Error> {
        if self.nlp().len() == 0 {
            if let Some(only) = self.solver().polish(&self.nlp().region, &[], budget) {
                self.search.offer(&only.at);
            }
            self.give_up();
            return Ok(());
        }
        let runs = (self.search.runs() + 1).next_power_of_two();
        let limits = Limits { runs, value: self.near_the_bound(), persists: self.stop.is_some() };
        if let Some(stop) = self.search.run(limits, budget) {
            self.stop = Some(stop);
            self.is_complete |= matches!(stop, Stop::Work | Stop::Agreement);
            self.is_exhausted = stop == Stop::Target || self.search.best() == f64::NEG_INFINITY;
        }
        let is_lost = self.search.candidates().is_empty() && !self.nlp().rows.is_empty();
        if is_lost
            && ((self.search.runs() >= RUNS_BEFORE_RESTORATION && !self.solver.is_large()) || self.stop.is_some())
        {
            self.restore_feasibility(budget)?;
        } else if self.stop.is_none() && self.search.runs() == runs && self.is_escaping(budget) {
            self.give_up();
        }
        Ok(())
    }

    fn give_up(&mut self) {
        self.stop = self.stop.or(Some(Stop::Work));
        self.is_complete |= self.stop == Some(Stop::Work);
        self.is_exhausted = true;
    }

    /// Runs towards infinity never agree, so it is worth asking early whether that is what they are doing.
    fn is_escaping(&self, budget: &Budget) -> bool {
        let (runs, Some(best)) = (self.search.runs(), self.search.minima().next()) else { return false };
        if self.solver.is_large() && self.nlp().region.distance_out(&best.x) < Region::REACH {
            return false;
        }
        let is_late = runs >= RUNS_TOWARDS_A_LIMIT;
        if !is_late && (runs < 2 || self.search.agreeing() > 2) {
            return false;
        }
        let escape = diagnosis::escape_from(self.solver(), &best, budget);
        // A finite lower bound shows that the fall must end, perhaps at a large but true minimum.
        escape.is_some_and(|(escape, _)| is_late || (escape.is_unbounded() && !self.bounds().lower().is_finite()))
    }

    /// Minimises the violation of the rows, and has the search begin again from there if that comes to nothing.
    fn restore_feasibility(&mut self, budget: &Budget) -> Result<(), Error> {
        let nlp = self.nlp().clone();
        let request = Request { standard: Standard::plain(crate::ir::Constant::exact(0.0)), brief: Brief::default() };
        let own = budget.unwatched().with_work(budget.work() / RESTORATION_SHARE);
        let begun = budget.attempt(|| {
            let sizes = scales::row_sizes(&nlp, &mut budget.random(Stream::Sizes));
            let mut violation = Nlp::new(nlp.least_violation(&sizes))?;
            violation.region = nlp.region.clone();
            Self::new(violation.into(), request.clone(), Scope::Whole, &own)
        });
        let Some(mut task) = unless_stopped(begun.transpose())?.flatten() else { return Ok(()) };
        task.settle(&own)?;
        let ends = distinct_minima(&Check::new(task.solver(), &own), task.search.minima().collect(), 1);
        self.least_violation = ends.into_iter().next().map(|least| nlp.found(least.at.x));
        match self.least_violation.as_ref().and_then(|least| self.solver().polish(&nlp.region, &least.x, budget)) {
            Some(feasible) => {
                self.search.offer(&feasible.at);
                self.search.restart_at(&feasible.at.x);
            }
            None if budget.is_over() => {}
            None => self.give_up(),
        }
        Ok(())
    }

    /// What a plain run's proof gets in this round, or zero.
    fn plain_effort(&mut self, was_running: bool, budget: &Budget) -> u64 {
        let is_last = was_running && self.stop.is_some();
        if is_last && self.search.candidates().is_empty() {
            return INFEASIBILITY_EFFORT;
        }
        // Someone who gives a target wants the time spent on reaching it.
        if self.request.brief.target.is_some() && !(is_last && self.stop == Some(Stop::Work)) {
            return 0;
        }
        let fixed = if self.work_seen == 0 { FIRST_EFFORT } else { 0 } + if is_last { LAST_EFFORT } else { 0 };
        let factor = if self.nlp().rows.is_empty() { 1 } else { CONSTRAINED_FACTOR };
        // The pieces of a sum share the work, but each of a hundred still gets the whole fixed effort.
        let share = (100.0 * budget.work() as f64 / DEFAULT_WORK as f64).clamp(0.2, 1.0);
        let searched = self.search.work().max(1);
        let earned = (searched - std::mem::replace(&mut self.work_seen, searched)) / SEARCH_PER_PLAIN_PROOF;
        (share * (factor * fixed) as f64) as u64 + earned
    }

    /// Gives the proof the best point and `effort`. Returns whether more work could help it.
    fn prove_more(&mut self, effort: u64, budget: &Budget) -> bool {
        if effort == 0 {
            return false;
        }
        let nlp = self.nlp().clone();
        let best = self.search.minima().next();
        if let Some(best) = best {
            // A polish costs about five interval operations for each node and variable.
            let is_affordable = 5 * (nlp.tape().size() * nlp.len()) as u64 <= effort;
            if is_affordable
                || self.is_near_the_bound()
                || self.request.is_for_proof()
                || self.proof.may_be_convex(budget)
            {
                self.show_to_proof(&best, budget);
            } else if self.value_seen == f64::INFINITY {
                return false;
            }
        } else if self.stop.is_none() && self.search.runs() < RUNS_BEFORE_RESTORATION && !self.request.is_for_proof() {
            return false;
        }
        if self.solver.preference == Preference::Lanes {
            self.close_if_convex(budget);
        }
        let is_hopeful = self.is_closed() || self.proof.advance(self.gap(), &budget.with_interval_work(effort));
        if !self.is_closed() && (!self.solver.is_large() || self.request.is_for_proof()) {
            self.follow_leads(budget);
        }
        let best = self.search.best();
        let upper = self.bounds().upper();
        if let Some(x) = self.proof.best_point()
            && is_another_minimum(upper, best)
        {
            self.search.offer(&Found { x: x.to_vec(), value: upper });
        }
        is_hopeful
    }

    /// Descents in lanes leave rough multipliers, and none for kinks. If the problem still looks convex with those, one
    /// descent by the interior-point method gives exact ones.
    fn close_if_convex(&mut self, budget: &Budget) {
        if self.has_descended_inside || self.is_closed() || !self.proof.may_be_convex(budget) {
            return;
        }
        self.proof.advance(self.gap(), &budget.with_work(0));
        let Some(x) = self.proof.best_point().map(<[f64]>::to_vec).or_else(|| Some(self.search.minima().next()?.x))
        else {
            return;
        };
        if !self.is_closed() && self.proof.may_be_convex(budget) {
            self.has_descended_inside = true;
            if let Some(minimum) = self.solver.polish_inside(&self.nlp().region, &x, budget) {
                self.proof.offer_minimum(&minimum, budget);
                self.search.offer(&minimum.at);
            }
        }
    }

    /// Descends from the proof's lowest boxes.
    fn follow_leads(&mut self, budget: &Budget) {
        let lowest = if self.solver.is_large() {
            let region = &self.nlp().region;
            let descend = |lead: Vec<f64>| {
                let x: Vec<f64> = lead.into_iter().zip(&region.axes).map(|(x, axis)| axis.admit(x)).collect();
                Some(self.solver.descend_inside(region, &x, LEAD_BARRIER, budget)?.at)
            };
            self.proof.leads(LARGE_LEADS).into_iter().filter_map(descend).min_by(|a, b| a.value.total_cmp(&b.value))
        } else {
            self.search.lowest_below(&self.proof.leads(LEADS), budget)
        };
        if let Some(lowest) = lowest.filter(|lowest| is_another_minimum(lowest.value, self.search.best())) {
            self.search.offer(&lowest);
            self.show_to_proof(&lowest, budget);
        }
    }

    fn show_to_proof(&mut self, best: &Found, budget: &Budget) {
        if !(best.value.is_finite() && best.value < self.value_seen - self.solver().precision() * best.value.abs()) {
            return;
        }
        self.value_seen = best.value;
        let polished = self.solver().polish(&self.nlp().region, &best.x, budget);
        match &polished {
            Some(minimum) => self.proof.offer_minimum(minimum, budget),
            None => self.proof.offer(&best.x, budget),
        }
        let x = polished.as_ref().map_or(&best.x, |end| &end.at.x);
        self.spread = scales::spread(self.nlp(), x, budget);
    }
}
