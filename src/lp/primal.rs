//! The primal simplex method, which is the quicker one after a change of the costs. It only brings the basis near the
//! optimum, and leaves the rest, and every difficulty, to the dual method.

use super::basis::{WRONG_SIGN, lesser};
use super::pivot::Leaving;
use super::program::{Rest, Simplex};
use std::mem::take;

/// Smaller pivots are passed over.
const SMALLEST_PIVOT: f64 = 1e-7;
/// It gives up after so many steps in a row that gain nothing.
const MOST_IDLE_STEPS: usize = 40;

impl Simplex {
    /// Goes on from a basis whose point is feasible, or nearly so, for about `most_work`.
    pub fn descend(&mut self, most_work: u64) {
        let end = self.work.saturating_add(most_work);
        self.settle(f64::INFINITY);
        let mut idle_steps = 0;
        while idle_steps < MOST_IDLE_STEPS
            && self.work < end
            && let Some(entering) = self.most_gaining()
        {
            let before = self.state.objective;
            let Some(is_sound) = self.primal_step(entering) else { return };
            idle_steps = if self.state.objective < before - WRONG_SIGN { 0 } else { idle_steps + 1 };
            if !is_sound || self.inverse().is_stale() {
                self.factor();
                self.settle(f64::INFINITY);
            }
        }
    }

    fn most_gaining(&mut self) -> Option<usize> {
        let mut best = None;
        let mut greatest = WRONG_SIGN;
        for (j, (rest, &price)) in self.state.rests.iter().zip(&self.state.prices).enumerate() {
            if price.abs() > greatest {
                let is_held = *rest == if price > 0.0 { Rest::Lower } else { Rest::Upper };
                if !is_held && *rest != Rest::Basic && self.lower[j] < self.upper[j] {
                    (best, greatest) = (Some(j), price.abs());
                }
            }
        }
        self.work += self.lower.len() as u64;
        best
    }

    /// The basic variable that stops the entering one as that moves in the direction `sign`, and the step there.
    fn blocking(&self, sign: f64) -> Option<(Leaving, f64)> {
        // A variable's room is at least zero, since it may be a little outside its bounds already.
        let room = |place: usize, fall: f64| {
            let j = self.state.basic[place] as usize;
            let value = self.state.values[j];
            if sign * fall > 0.0 { value - self.lower[j] } else { self.upper[j] - value }.max(0.0)
        };
        let moving = || self.scratch.column.entries().filter(|(_, fall)| fall.abs() > SMALLEST_PIVOT);
        let limits = moving().map(|(place, fall)| (room(place, fall) + self.scratch.tolerance) / fall.abs());
        let longest = Some(limits.fold(f64::INFINITY, lesser)).filter(|longest| longest.is_finite())?;
        let first = moving().filter(|&(place, fall)| room(place, fall) <= longest * fall.abs());
        let (place, fall) = first.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
        let leaving = Leaving { place, variable: self.state.basic[place] as usize, sign: (sign * fall).signum() };
        Some((leaving, room(place, fall) / fall.abs()))
    }

    /// Returns whether the factors were exact enough, or `None` if nothing stops the entering variable within reach.
    fn primal_step(&mut self, entering: usize) -> Option<bool> {
        let price = self.state.prices[entering];
        let (rest, bound) =
            if price > 0.0 { (Rest::Lower, self.lower[entering]) } else { (Rest::Upper, self.upper[entering]) };
        let way = bound - self.state.values[entering];
        self.compute_column(entering);
        self.work += 4 * self.scratch.column.count() as u64;
        if let Some((leaving, _)) = self.blocking(-price.signum()).filter(|&(_, step)| step < way.abs().min(self.reach))
        {
            self.compute_tableau_row(leaving);
            let is_sound = self.reconcile(leaving, entering);
            if is_sound {
                self.exchange(leaving, entering);
            }
            return Some(is_sound);
        } else if way.abs() > self.reach {
            return None;
        }
        let column = take(&mut self.scratch.column);
        self.move_basic(&column, way);
        self.scratch.column = column;
        self.state.rests[entering] = rest;
        self.state.values[entering] = bound;
        self.state.objective += price * way;
        Some(true)
    }
}
