//! From a point to the minimum below it, by the method that suits the task.

use super::caller::{Bottom, Caller};
use super::evolution::{self, Evolution};
use super::task::{End, Point};
use super::{gauss_newton, quasi_newton, sqp, trust_region};
use crate::budget::Random;

/// Sequential quadratic programming is dense. Past so many variables, a step of it takes seconds.
const MOST_UNDER_ROWS: usize = 1000;
/// The longest first step of CMA-ES at a kink, in units.
const MOST_REACH: f64 = 0.1;
/// A coordinate of less than so many units may be zero but for the method's last digits.
const NEARLY_ZERO: f64 = 1e-7;

#[derive(Clone, Copy)]
pub struct Descent<'a> {
    pub units: &'a [f64],
    /// The first step, in units.
    pub reach: f64,
    /// A descent that will clearly end above this may be abandoned.
    pub worth: f64,
}

impl Descent<'_> {
    /// By a method for smooth functions.
    pub fn smoothly(self, caller: &Caller, from: &Point) -> Result<Bottom, End> {
        let Self { units, reach, worth } = self;
        let n = caller.continuous.len();
        if n == 0 || !from.value.is_finite() || (n > MOST_UNDER_ROWS && !caller.task.rows.is_empty()) {
            Ok(Bottom::new(from.clone(), n == 0))
        } else if caller.task.is_squares {
            gauss_newton::descend(caller, from, units, None)
        } else if !caller.task.rows.is_empty() {
            sqp::descend(caller, from, units, reach)
        } else if caller.function.has_slopes() || n > trust_region::MOST_VARIABLES {
            quasi_newton::descend(caller, from, units, reach)
        } else {
            trust_region::descend(caller, from, units, reach, worth)
        }
    }

    /// The point with its tiny coordinates at zero, if that is no worse.
    pub fn tidied(self, caller: &Caller, at: Point) -> Result<Point, End> {
        let mut x = at.x.clone();
        for &k in caller.continuous.iter().filter(|&&k| at.x[k].abs() < NEARLY_ZERO * self.units[k]) {
            x[k] = caller.task.nearest(k, 0.0);
        }
        if x == at.x {
            return Ok(at);
        }
        let tidy = caller.at(x)?;
        Ok(if at.beats(&tidy) { at } else { caller.prefer(tidy) })
    }

    /// Goes on with CMA-ES where a smooth method stalled.
    pub fn roughly(self, caller: &Caller, stalled: Bottom, random: &mut Random) -> Result<Bottom, End> {
        if stalled.is_converged || !stalled.at.value.is_finite() || self.units.len() > evolution::MOST_VARIABLES {
            return Ok(stalled);
        }
        let mut region = caller.task.region();
        region.axes.iter_mut().zip(self.units).for_each(|(axis, &unit)| axis.unit = unit);
        let step = stalled.reach.min(MOST_REACH);
        let evolution =
            Evolution { region: &region, mean: stalled.at.x.clone(), step, doublings: 0, worth: self.worth };
        let end = evolution.run(caller, random)?;
        let at = if end.beats(&stalled.at) { end } else { stalled.at };
        Ok(Bottom { is_converged: at.is_feasible(), at, ..stalled })
    }
}
