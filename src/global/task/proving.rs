//! A task's turns of proof, and the points that pass between it and the search.

use super::{RUNS_BEFORE_RESTORATION, Task, is_another_minimum};
use crate::bound::Goal;
use crate::budget::{Activity, Budget};
use crate::local::Preference;
use crate::nlp::{Found, scales};

/// A polish costs about so many interval operations for each node and variable.
const POLISH_COST: usize = 5;
/// A rise by this share of the value is no rounding error.
const RIDGE: f64 = 1e-3;

impl Task {
    /// Gives the proof the best point and `effort`. Returns whether more work could help it.
    pub(super) fn prove_more(&mut self, effort: u64, budget: &Budget) -> bool {
        budget.account(Activity::Phase("proof"), |tally| {
            let lower = self.bounds().lower();
            let can_gain = effort > 0 && self.share_best_point(effort, budget) && self.advance_proof(effort, budget);
            tally.gains = u64::from(self.bounds().lower() > lower);
            can_gain
        })
    }

    /// Shows the proof the search's best point, if its polish is worth the `effort`. Returns whether the proof should go on.
    pub(super) fn share_best_point(&mut self, effort: u64, budget: &Budget) -> bool {
        let is_for_proof = self.request.is_for_proof();
        let Some(best) = self.search.minima().next() else {
            // With no point the proof can only show that there is none, which is not worth trying at once.
            return is_for_proof
                || self.nlp().is_mixed_integer()
                || !self.is_searching()
                || self.search.runs() >= RUNS_BEFORE_RESTORATION;
        };
        let is_affordable = (POLISH_COST * self.nlp().tape().size() * self.nlp().len()) as u64 <= effort;
        if is_affordable
            || is_for_proof
            || self.nlp().is_mixed_integer()
            || self.has_new_point_near_the_bound()
            || (!self.has_met_a_ridge() && self.proof.may_be_convex(budget))
        {
            self.show_to_proof(&best, budget);
            return true;
        }
        self.value_shown < f64::INFINITY
    }

    /// Whether the objective is higher halfway between the search's two best minima than at either, and so is not convex.
    fn has_met_a_ridge(&self) -> bool {
        let [best, second] = &self.search.minima().take(2).collect::<Vec<_>>()[..] else { return false };
        let halfway = self.nlp().found(best.x.iter().zip(&second.x).map(|(a, b)| a.midpoint(*b)).collect());
        self.nlp().is_plain() && halfway.value > second.value + RIDGE * second.value.abs()
    }

    fn advance_proof(&mut self, effort: u64, budget: &Budget) -> bool {
        if self.solver.preference == Preference::Lanes {
            self.close_if_convex(budget);
        }
        let can_gain = self.is_closed()
            || self.proof.advance(
                Goal { gap: &self.gap_below(), target: self.request.search.target },
                &budget.with_interval_work(effort),
            );
        if let Some(at) = self.proof.unverified_point().filter(|at| is_another_minimum(at.value, self.search.best())) {
            self.search.offer(at);
        }
        let upper = self.bounds().upper();
        if let Some(x) = self.proof.best_point()
            && is_another_minimum(upper, self.search.best())
        {
            self.search.offer(&Found { x: x.to_vec(), value: upper });
        }
        can_gain
    }

    /// Descents in lanes leave rough multipliers, and none for kinks. If the problem still looks convex with those, one
    /// descent by the interior-point method gives exact ones.
    fn close_if_convex(&mut self, budget: &Budget) {
        if self.has_descended_inside || self.is_closed() || !self.proof.may_be_convex(budget) {
            return;
        }
        self.proof.advance(Goal { gap: &self.gap_below(), target: None }, &budget.with_work(0));
        let verified = self.proof.best_point().map(<[f64]>::to_vec);
        let Some(x) = verified.or_else(|| Some(self.search.minima().next()?.x)) else { return };
        if self.is_closed() || !self.proof.may_be_convex(budget) {
            return;
        }
        self.has_descended_inside = true;
        if let Some(minimum) = self.solver.polish_inside(&self.nlp().region, &x, budget) {
            self.proof.offer_minimum(&minimum, budget);
            self.search.offer(&minimum.at);
        }
    }

    /// Polishes a point and offers it to the proof as an upper bound, unless that has seen one as good.
    fn show_to_proof(&mut self, best: &Found, budget: &Budget) {
        if !(best.value.is_finite() && best.value < self.value_shown - self.solver.precision() * best.value.abs()) {
            return;
        }
        self.value_shown = best.value;
        let polished = self.solver.polish(&self.nlp().region, &best.x, budget);
        match &polished {
            Some(minimum) => self.proof.offer_minimum(minimum, budget),
            None => self.proof.offer(&best.x, budget),
        }
        let x = polished.as_ref().map_or(&best.x, |end| &end.at.x);
        self.spread = scales::spread(self.nlp(), x, budget);
    }
}
