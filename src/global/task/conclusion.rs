//! How a task ends: its best points are checked, and the evidence for and against a minimum is gathered.

use super::searching::RESTORATION_SHARE;
use super::{Scope, Task, is_another_minimum};
use crate::bound::Attained;
use crate::budget::{Activity, Budget};
use crate::claims::optimum::Evidence;
use crate::global::check::{Check, Minimum};
use crate::global::minima::{MOST_MINIMA, distinct_minima};
use crate::global::outcome::{Effort, Findings};
use crate::global::{diagnosis, nearest, overlooked};
use crate::interval::Decoration;
use crate::local::onto_rows;
use crate::nlp::{Found, scales};
use crate::outcome::Stop;
use crate::search::SAME_BASIN;
use crate::verify::{Escape, Feasible};

/// The share by which a point on a degenerate row, such as `(x - 1)^2 <= 0` multiplied out, may beat the lower bound.
const BELOW_THE_BOUND: f64 = 1e-6;
/// For showing that the minimum is attained: about a millisecond, and so many evaluations of a large formula.
const ATTAINMENT_EFFORT: u64 = 60_000;
const ATTAINMENT_EVALUATIONS: u64 = 12;
/// Minima to list for one piece of a sum, whose own list takes them one at a time.
const MINIMA_OF_A_PIECE: usize = 3;

impl Task {
    /// Evidence that there is a minimum, or else that there is none. A proof of the first overrules the diagnosis.
    fn existence(
        &self,
        minima: &mut Vec<Minimum>,
        is_closed: bool,
        is_unique: bool,
        budget: &Budget,
    ) -> (Option<Attained>, Option<Escape>) {
        let nodes = (self.nlp().tape().size() + self.nlp().row_values.size()) as u64;
        let thorough = budget.with_interval_work(ATTAINMENT_EFFORT + ATTAINMENT_EVALUATIONS * nodes);
        let at_no_cost = budget.with_work(0);
        let attained = self.proof.prove_attained(if is_closed { &thorough } else { &at_no_cost });
        if attained.is_some() || is_unique {
            return (attained, None);
        }
        let mut witnessed = minima.clone();
        let Some(escape) = diagnosis::settle(&self.solver, &mut witnessed, budget) else { return (None, None) };
        if !is_closed && let Some(attained) = self.proof.prove_attained(&thorough) {
            return (Some(attained), None);
        }
        *minima = witnessed;
        (None, Some(escape))
    }

    /// The point of least violation, where none passed for feasible.
    fn nearest_miss(&mut self, budget: &Budget) -> Option<Found> {
        let is_lost = !self.nlp().rows.is_empty() && self.least_violation.is_none();
        if is_lost && !self.solver.is_large() && !budget.is_over() {
            self.restore_feasibility(&budget.with_work(budget.work() / RESTORATION_SHARE)).ok()?;
        }
        let least = self.least_violation.clone()?;
        Some(onto_rows(self.nlp(), &self.nlp().region, least, budget))
    }

    /// A value below this contradicts the proof's lower bound. A proof that nothing is feasible leaves near misses be.
    fn floor(&self) -> f64 {
        let lower = self.bounds().lower();
        if lower.is_finite() { lower - BELOW_THE_BOUND * (lower.abs() + self.spread) } else { f64::NEG_INFINITY }
    }

    /// The best points that the search and the proof have met, as far as they pass the check.
    fn checked_minima(&self, check: &Check) -> Vec<Minimum> {
        let nlp = self.nlp();
        let budget = check.budget;
        let mut candidates: Vec<Found> = self.search.minima().collect();
        overlooked::improve_best(nlp, &mut candidates, budget);
        overlooked::seek_true_zero(&self.solver, &mut candidates, budget);
        if !self.is_closed() {
            candidates.extend(budget.attempt(|| overlooked::lower_far_away(nlp, self.search.best())).flatten());
        }
        // A descent's soft penalties can lose a start that is already a minimum.
        let start = self.request.search.start.as_deref().filter(|x| !x.iter().any(|x| x.is_nan()));
        candidates.extend(start.map(|x| nlp.found(x.to_vec())));
        candidates.extend(self.proof.best_point().map(|x| Found { x: x.to_vec(), value: self.bounds().upper() }));
        let most = if self.scope == Scope::Whole { MOST_MINIMA } else { MINIMA_OF_A_PIECE };
        let mut minima = distinct_minima(check, candidates, most);
        let Some(verified) = self.proof.best_point() else { return minima };
        if let Some(better) = check.better_than(minima.first().map(|best| &best.at), verified) {
            minima.retain(|other| check.is_local_minimum(other));
            minima.insert(0, better);
        }
        // The proof's point is known to be feasible, even if there was no time to polish it.
        if minima.is_empty() {
            minima.push(Minimum::witness(nlp.found(verified.to_vec())));
        }
        minima
    }

    /// The minima to report, with the one to show first. `is_closed` is whether the proof had closed before they were checked.
    fn ranked_minima(&mut self, is_closed: bool, budget: &Budget) -> Vec<Minimum> {
        let solver = self.solver.clone();
        let check = Check { floor: self.floor(), ..Check::new(&solver, budget) };
        let mut minima = self.checked_minima(&check);
        if let Some(best) = minima.first().filter(|_| !budget.is_over()) {
            self.proof.offer(&best.at.x, budget);
            // Equal minima can differ in their spreads, and the gap was closed by that of the first.
            let first = if is_another_minimum(best.at.value, self.value_shown) { 0.0 } else { self.spread };
            self.spread = scales::spread(&solver.nlp, &best.at.x, budget).max(first);
        }
        let ceiling =
            if is_closed { self.request.standard.highest_confirmed(self.bounds(), self.spread) } else { f64::INFINITY };
        nearest::put_first(&check, &mut minima, self.request.search.start.as_deref(), ceiling);
        minima
    }

    /// What was done to find the `best` minimum. `halt` is why the budget ended, if it did.
    fn effort(&self, best: Option<&Minimum>, halt: Option<Stop>) -> Effort {
        let stop = match self.stop() {
            Some(Stop::Target) => Stop::Target,
            _ if self.request.is_for_proof() => halt.unwrap_or(Stop::Work),
            stop => halt.or(stop).unwrap_or(Stop::Work),
        };
        // A polish that walks on to another minimum shows that the searches had all stopped short.
        let has_walked_on = self.search.minima().next().zip(best).is_some_and(|(found, best)| {
            is_another_minimum(best.at.value, found.value)
                && self.nlp().region.distance(&best.at.x, &found.x) > SAME_BASIN
        });
        let witnesses = self.search.witnesses();
        Effort {
            stop,
            chains: witnesses.runs,
            agreeing: Some(if has_walked_on { 1 } else { witnesses.hits.len() }),
            chain_steps: self.search.steps(),
            boxes: self.proof.boxes(),
            history: self.search.history().to_vec(),
        }
    }

    /// Whether a point is verified as feasible, with a value within the proof's upper bound.
    fn bears_out_upper_bound(&self, x: &[f64]) -> bool {
        let Some(feasible) = Feasible::near(self.nlp(), x).filter(|feasible| feasible.x() == x) else { return false };
        let value = feasible.value(self.nlp());
        value.decoration > Decoration::Partial && value.hi <= self.bounds().upper()
    }

    /// Polishes and judges the best points, and asks whether the best is a minimum at all.
    pub fn conclude(&mut self, halt: Option<Stop>, budget: &Budget) -> Findings {
        let is_closed = self.is_closed();
        let is_for_proof = self.request.is_for_proof();
        let mut minima = budget.account(Activity::Phase("check"), |_| self.ranked_minima(is_closed, budget));
        let unique = if is_for_proof && is_closed { self.proof.prove_unique(budget) } else { None };
        let (attained, escape) = budget.account(Activity::Phase("diagnosis"), |_| {
            self.existence(&mut minima, is_closed, unique.is_some(), budget)
        });
        let best = minima.first().map(|best| best.at.clone());
        if best.is_none() || self.bounds().is_empty() {
            let witness = best.clone().or_else(|| self.nearest_miss(budget));
            minima = witness.map(Minimum::witness).into_iter().collect();
        }
        let evidence = Evidence {
            bounds: self.bounds(),
            escape,
            unique,
            attained,
            is_cut_short: !self.has_had_full_effort,
            value: best.as_ref().map(|best| best.value),
            underflows: best.is_some_and(|best| self.nlp().underflows(&best)),
            spread: self.spread,
            has_rows: !self.nlp().rows.is_empty(),
        };
        // Of equal minima the proof may have come upon any, so the one that ranks first is shown if it can be.
        let mut verified = self.proof.best_point().map(<[f64]>::to_vec);
        if let (Some(verified), Some(first)) = (&mut verified, minima.first())
            && is_for_proof
            && escape.is_none()
            && self.bears_out_upper_bound(&first.at.x)
        {
            verified.clone_from(&first.at.x);
        }
        Findings { effort: self.effort(minima.first(), halt), minima, verified, evidence }
    }
}
