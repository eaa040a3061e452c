//! The dual simplex method (Lemke 1954), with the steepest edge (Forrest and Goldfarb 1992). In each step a basic
//! variable that is outside its bounds leaves, and another enters.

use super::basis::WRONG_SIGN;
use super::lu::TINY;
use super::pivot::Leaving;
use super::program::{PRIMAL_TOLERANCE, Rest, Simplex};
use std::mem::take;

/// After so many steps in a row that gain nothing, the costs are perturbed by about this much.
const MOST_IDLE_STEPS: usize = 30;
const PERTURBATION: f64 = 1e-7;
/// Within a solve, rounding may leave a reduced cost wrong by this much. That is mended at the end.
const DRIFT: f64 = 1e-7;
/// The times that a solve goes on after its costs were put back.
const MOST_CLEANUPS: usize = 3;
/// After so many steps, the point is computed anew before it is believed.
const TRUSTED_STEPS: usize = 25;
/// An excess of up to so many tolerances that nothing can mend is rounding error.
const UNMENDABLE: f64 = 100.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Optimal,
    /// With the weights of some rows whose sum cannot be met within the bounds.
    Infeasible(Vec<(usize, f64)>),
    /// The least cost is above the cutoff.
    CutOff,
    /// The work ran out. The multipliers still give a bound.
    Unfinished,
}

impl Simplex {
    /// Goes on from the present basis, for about `most_work`.
    pub fn solve(&mut self, cutoff: f64, most_work: u64) -> Status {
        let end = self.work.saturating_add(most_work);
        self.settle(WRONG_SIGN);
        let mut cleanups = 0;
        loop {
            let was_coarse = self.scratch.tolerance > PRIMAL_TOLERANCE;
            let (status, steps) = self.iterate(cutoff / self.cost_scale, end);
            let has_shifts = !take(&mut self.scratch.shifts).is_empty();
            self.state.are_prices_current &= !has_shifts;
            let is_in_doubt = has_shifts || steps > TRUSTED_STEPS || (was_coarse && steps > 0);
            if !is_in_doubt || cleanups == MOST_CLEANUPS || !matches!(status, Status::Optimal | Status::CutOff) {
                return status;
            }
            self.settle(WRONG_SIGN);
            cleanups += 1;
        }
    }

    /// Also returns the number of steps.
    fn iterate(&mut self, cutoff: f64, end: u64) -> (Status, usize) {
        let mut idle_steps = 0;
        let mut steps = 0;
        while let Some((leaving, excess)) = self.steepest_edge() {
            if self.state.objective > cutoff {
                return (Status::CutOff, steps);
            } else if self.work > end {
                return (Status::Unfinished, steps);
            }
            self.compute_tableau_row(leaving);
            let Some((entering, flips)) = self.ratio_test(leaving.sign, excess) else {
                if excess > UNMENDABLE * self.scratch.tolerance {
                    return (Status::Infeasible(self.farkas_weights(leaving.variable, leaving.sign)), steps);
                }
                self.scratch.excesses.remove(leaving.place);
                continue;
            };
            let before = self.state.objective;
            let has_pivoted = self.step(leaving, entering, flips);
            if !has_pivoted || self.inverse().is_stale() {
                self.factor();
                self.settle(DRIFT);
            }
            steps += 1;
            idle_steps = if self.state.objective > before + WRONG_SIGN { 0 } else { idle_steps + 1 };
            if idle_steps == MOST_IDLE_STEPS {
                self.perturb();
                idle_steps = 0;
            }
        }
        (Status::Optimal, steps)
    }

    /// Moves apart the reduced costs that tie at zero.
    fn perturb(&mut self) {
        for j in 0..self.lower.len() {
            let sign = match self.state.rests[j] {
                Rest::Lower => 1.0,
                Rest::Upper => -1.0,
                Rest::Basic | Rest::Between => continue,
            };
            if sign * self.state.prices[j] < PERTURBATION && self.lower[j] < self.upper[j] {
                // The multiples of the golden ratio are spread evenly, and no two are alike.
                let shift = sign * PERTURBATION * (1.0 + (j as f64 * 0.618_033_988_749_895).fract());
                self.shift_cost(j, shift);
                self.state.objective += shift * self.state.values[j];
            }
        }
        self.work += self.lower.len() as u64;
    }

    /// The variable that is to leave, and by how much it is outside its bounds.
    fn steepest_edge(&mut self) -> Option<(Leaving, f64)> {
        let mut steepest = None;
        let mut greatest = 0.0;
        for (place, excess) in self.scratch.excesses.entries() {
            let weight = self.state.weights[self.state.basic[place] as usize];
            if excess * excess > greatest * weight || steepest.is_none() {
                greatest = excess * excess / weight;
                steepest = Some((place, excess));
            }
            self.work += 1;
        }
        self.work += 50 + self.lower.len() as u64 / 8;
        let (place, excess) = steepest?;
        let variable = self.state.basic[place] as usize;
        let sign = if self.state.values[variable] < self.lower[variable] { 1.0 } else { -1.0 };
        Some((Leaving { place, variable, sign }, excess))
    }

    /// Moves the first `count` eligible variables to their other bounds.
    fn flip(&mut self, count: usize) {
        let mut sum = take(&mut self.scratch.spare);
        sum.reset(self.rows.len());
        for k in 0..count {
            let j = self.scratch.eligible[k].0;
            let (rest, value) = if self.state.rests[j] == Rest::Lower {
                (Rest::Upper, self.upper[j])
            } else {
                (Rest::Lower, self.lower[j])
            };
            let change = value - std::mem::replace(&mut self.state.values[j], value);
            self.state.rests[j] = rest;
            self.state.objective += self.state.prices[j] * change;
            self.work += self.scatter(j, change, &mut sum);
        }
        self.work += self.inverse().solve(&mut sum, None);
        self.move_basic(&sum, 1.0);
        self.scratch.spare = sum;
    }

    /// One step. Returns false, and changes nothing, if updated factors have become too inexact for it.
    fn step(&mut self, leaving: Leaving, entering: usize, flips: usize) -> bool {
        self.compute_column(entering);
        if !self.reconcile(leaving, entering) {
            return false;
        }
        if flips > 0 {
            self.flip(flips);
        }
        // Harris's test may choose a reduced cost that is slightly wrong, which would be a step back.
        if leaving.sign * self.state.prices[entering] / self.scratch.tableau_row.values[entering] > 0.0 {
            let price = take(&mut self.state.prices[entering]);
            self.scratch.shifts.extend((price.abs() > TINY).then_some((entering, -price)));
        }
        self.exchange(leaving, entering);
        true
    }
}
