//! The small, counted effort that a plain search spends on proving its best point.

use super::episodes::{EFFORT, Tally};
use crate::bound::{PLAIN_TOLERANCE, Prover, size};
use crate::budget::Budget;
use crate::global::Minimum;
use crate::nlp::Nlp;

/// Interval operations after the first walk, about half a millisecond.
const FIRST_EFFORT: u64 = 30_000;
/// Those at the end: this many, and one for each `SEARCH_SHARE` operations of the search.
const LAST_EFFORT: u64 = 60_000;
const SEARCH_SHARE: u64 = 400;

pub struct Certifier<'a> {
    nlp: &'a Nlp,
    offset: Option<f64>,
    prover: Prover,
    /// The best value of the search that the prover has been shown.
    shown: f64,
    /// The part's share of the whole formula's effort.
    share: f64,
}

impl<'a> Certifier<'a> {
    pub fn new(nlp: &'a Nlp, offset: Option<f64>, effort: u64) -> Self {
        let share = if offset.is_some() { 1.0 } else { (100.0 * effort as f64 / EFFORT as f64).clamp(0.2, 1.0) };
        Self { nlp, offset, prover: Prover::new(nlp), shown: f64::INFINITY, share }
    }

    fn gap(&self) -> f64 {
        let upper = self.prover.best.upper;
        self.offset.filter(|_| upper.is_finite()).map_or(0.0, |offset| 0.9 * PLAIN_TOLERANCE * size(upper, offset))
    }

    /// Returns whether the proof is closed. A better point that it finds joins the search's candidates.
    fn attempt(&mut self, tally: &mut Tally, effort: u64, budget: &Budget) -> bool {
        let Some(best) = tally.candidates.first().filter(|best| best.value.is_finite()) else { return false };
        // A large problem is polished here only if its plain lower bound shows that this may end the search.
        let is_small = 200 * (self.nlp.tape().nodes.len() * self.nlp.len()) as u64 <= 40 * effort;
        if !is_small && !(best.value - self.prover.lower <= 1e-4 * (self.prover.lower.abs() + 1.0)) {
            return false;
        }
        if best.value < self.shown - 1e-9 * best.value.abs() {
            self.shown = best.value;
            self.prover.best.descend_from(self.nlp, &best.x, budget);
        }
        let (gap, alone) = (self.gap(), budget.with_threads(1).unwatched());
        self.prover.advance(self.nlp, gap, &alone.with_interval_work((effort as f64 * self.share) as u64));
        let found =
            Some(self.prover.best.x.clone()).filter(|_| self.prover.best.upper.is_finite()).map(|x| self.nlp.found(x));
        let is_closed = self.prover.is_closed(self.gap());
        if let Some(found) =
            found.filter(|found| is_closed || found.value < best.value - 1e-6 * best.value.abs() - 1e-12)
        {
            tally.candidates.insert(0, found);
        }
        is_closed
    }

    pub fn after_walk(&mut self, tally: &mut Tally, budget: &Budget) -> bool {
        // A search that is to fill a time limit never reaches `at_end`, so its proof grows as it goes.
        let is_due = budget.has_deadline() && tally.walks >= 4 && tally.walks.is_power_of_two();
        let is_closed = if is_due {
            self.at_end(tally, budget)
        } else {
            self.attempt(tally, if tally.walks == 1 { FIRST_EFFORT } else { 0 }, budget)
        };
        // Where the formula has faded to nothing, only a longer search can tell whether a true zero exists.
        is_closed && (is_due || !self.nlp.underflows(&tally.candidates[0]))
    }

    pub fn at_end(&mut self, tally: &mut Tally, budget: &Budget) -> bool {
        let searched = tally.steps * (self.nlp.compiled.cost() + 500);
        self.attempt(tally, LAST_EFFORT + searched / SEARCH_SHARE, budget)
    }

    /// Whether the proof speaks of the minimum that will be reported, which has been polished again since.
    pub fn covers(&self, best: Option<&Minimum>) -> bool {
        best.is_some_and(|best| self.prover.confirms(best.at.value, self.gap()) && !self.nlp.underflows(&best.at))
    }
}
