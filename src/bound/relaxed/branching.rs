//! Reliability branching (Achterberg, Koch and Martin 2005): pseudocosts choose the split, but the halves of a column
//! are solved first while its pseudocosts cannot be trusted.

use super::candidates::Candidate;
use super::pseudocost::{Pseudocosts, score};
use super::solver::NodeSolver;
use crate::budget::{Activity, Budget};
use crate::interval::Interval;
use crate::lp::Status;
use crate::relax::Effort;

/// The trials end after so many in a row that do not beat the best. Spatial ones cost more, and say less.
const LOOKAHEAD: usize = 8;
const SPATIAL_LOOKAHEAD: usize = 3;
/// A gain below this share of the gap is no gain.
const LEAST_GAIN: f64 = 1e-5;
/// Trials get so many interval operations, and this share of all others.
const FIRST_WORK: f64 = 1e6;
const SHARE: f64 = 0.5;
/// With no cutoff, a half that is dropped counts as gaining so many times what was expected.
const DROP_FACTOR: f64 = 3.0;

pub enum Choice {
    /// With the gains that are expected of its halves.
    Split(Candidate, [f64; 2]),
    /// It is proved that the rest of this column's side has no point below the cutoff.
    Narrow(usize, Interval),
}

#[derive(Clone)]
pub struct Branching {
    pub pseudocosts: Pseudocosts,
    /// The interval operations of all trials.
    pub work: u64,
}

/// The relaxation's value on one half. `None` if that is proved to have no point below the cutoff.
fn value_of_half(solver: &mut NodeSolver, candidate: &Candidate, half: usize, effort: Effort) -> Option<f64> {
    solver.trial(|solver| {
        if !solver.restrict(candidate.column, candidate.range(half)) {
            return None;
        }
        let status = solver.estimate(effort);
        let value = if let Status::Infeasible(_) = status { f64::INFINITY } else { solver.value() };
        (!solver.is_refuted(&status)).then_some(value)
    })
}

impl Branching {
    /// Solves both halves, and learns from what they gain. A half that is dropped gains the whole gap.
    fn tried(&mut self, solver: &mut NodeSolver, candidate: Candidate, value: f64, effort: Effort) -> Choice {
        let gap = solver.gap(value);
        let mut gains = [gap; 2];
        for half in [1, 0] {
            let reached = value_of_half(solver, &candidate, half, effort);
            gains[half] = reached.map_or(gap, |reached| (reached - value).max(0.0).min(gap));
            self.learn(solver, &candidate, half, reached.map(|_| gains[half]), value);
            if reached.is_none() {
                return Choice::Narrow(candidate.column, candidate.range(1 - half));
            }
        }
        Choice::Split(candidate, gains)
    }

    /// Notes what a half gained over its parent's value, or that it was dropped.
    pub fn learn(&mut self, solver: &NodeSolver, candidate: &Candidate, half: usize, gain: Option<f64>, value: f64) {
        let gap = solver.gap(value);
        let for_a_drop = if solver.has_cutoff {
            gap
        } else {
            gap.min(DROP_FACTOR * self.pseudocosts.expected_gains(candidate)[half])
        };
        self.pseudocosts.learn(candidate, half, gain.map_or(for_a_drop, |gain| gain.max(0.0).min(gap)));
    }

    /// Chooses among some candidates for the node in hand, whose relaxation has this value. `effort` is that of an
    /// ordinary node.
    pub fn choose(
        &mut self,
        solver: &mut NodeSolver,
        candidates: &[Candidate],
        value: f64,
        effort: Effort,
        budget: &Budget,
    ) -> Choice {
        let least = LEAST_GAIN * solver.gap(value);
        let ranked = self.pseudocosts.ranked(candidates);
        solver.domain.work += 3 * ranked.len() as u64;
        let trusted = ranked.iter().find(|candidate| self.pseudocosts.is_reliable(candidate));
        let mut best = trusted.map(|&candidate| (candidate, self.pseudocosts.expected_gains(&candidate)));
        let mut failures = 0;
        for &candidate in ranked.iter().filter(|_| ranked.len() > 1) {
            let lookahead = if candidate.is_fractional { LOOKAHEAD } else { SPATIAL_LOOKAHEAD };
            let is_affordable = self.work as f64 <= FIRST_WORK + SHARE * (solver.work() - self.work) as f64;
            if failures >= lookahead || !is_affordable || budget.is_over() {
                break;
            }
            failures += 1;
            if self.pseudocosts.is_reliable(&candidate) {
                continue;
            }
            let before = solver.work();
            let is_better = |gains: [f64; 2]| best.is_none_or(|(_, best)| score(gains, least) > score(best, least));
            let choice = solver.account(Activity::Contractor("strong branching"), budget, |solver| {
                let choice = self.tried(solver, candidate, value, effort);
                let choice =
                    Some(choice).filter(|choice| !matches!(*choice, Choice::Split(_, gains) if !is_better(gains)));
                let has_gained = choice.is_some();
                (choice, has_gained)
            });
            self.work += solver.work() - before;
            match choice {
                Some(Choice::Split(candidate, gains)) => (best, failures) = (Some((candidate, gains)), 0),
                Some(narrowing) => return narrowing,
                None => {}
            }
        }
        let (candidate, gains) = best.unwrap_or_else(|| (ranked[0], self.pseudocosts.expected_gains(&ranked[0])));
        Choice::Split(candidate, gains)
    }
}
