//! A problem's minima and barriers, and the rate at which the theorems then bound the tail.

use crate::global::Outcome;
use crate::landscape::Map;
use crate::langevin::Schedule;
use crate::nlp::Found;
use crate::outcome::{Basis, Status};

/// With no trap to go by, delta is this share of E. It is only a convention.
const DELTA_WITHOUT_A_TRAP: f64 = 0.1;
/// Steps `eta0 k^-theta` meet the paper's conditions (6) and (7) if theta is above this.
const LEAST_THETA: f64 = 0.5;

/// A search's outcome, and the landscape round it if that was affordable.
pub struct Terrain {
    pub outcome: Outcome,
    pub map: Option<Map>,
}

/// What the theorems say of one schedule. The fields are those of [`crate::Theory`].
pub struct Prediction {
    pub delta: f64,
    pub above_critical_depth: Option<bool>,
    pub steps_qualify: Option<bool>,
    pub rate: Option<f64>,
}

impl Terrain {
    pub fn critical_depth(&self) -> Option<f64> {
        self.map.as_ref()?.critical_depth
    }

    /// The minimum, if the formula has variables and holds the process in, as far as is known.
    pub fn confining_minimum(&self) -> Option<&Found> {
        let best = &self.outcome.minima.first()?.at;
        let is_open = self.map.as_ref().is_some_and(|map| map.basis == Basis::Undefined);
        if self.outcome.status() == Status::Minimum && !is_open && !best.x.is_empty() { Some(best) } else { None }
    }

    pub fn deepest_trap(&self) -> Option<&Found> {
        let map = self.map.as_ref()?;
        let &(trap, _) = map.flood.traps.first()?;
        Some(&map.points[trap].at)
    }

    /// The greatest climb out of any well.
    pub fn highest_barrier(&self) -> Option<f64> {
        self.map.as_ref()?.flood.exits.iter().flatten().map(|exit| exit.depth).reduce(f64::max)
    }

    /// The points that a grid must hold: the minima, and the saddles that join them.
    pub fn landmarks(&self) -> Vec<Vec<f64>> {
        let points = self.map.iter().flat_map(|map| &map.points);
        let mapped = points.filter(|point| point.is_minimum || point.is_pass()).map(|point| &point.at);
        mapped.chain(self.outcome.minima.first().map(|best| &best.at)).map(|at| at.x.clone()).collect()
    }

    /// Half the height of the lowest trap above the minimum, so that the tail counts trapped chains.
    pub fn natural_delta(&self) -> Option<f64> {
        let best = self.outcome.minima.first()?.at.value;
        let map = self.map.as_ref()?;
        let lowest = map.flood.traps.iter().map(|&(trap, _)| map.points[trap].at.value - best).reduce(f64::min)?;
        let delta = 0.5 * lowest;
        if delta > 0.0 { Some(delta) } else { None }
    }

    /// The E with the greatest exponent, at which the two terms of the rate are equal.
    pub fn best_e(&self, delta: Option<f64>) -> Option<f64> {
        Some(self.critical_depth()? + 2.0 * delta.or(self.natural_delta())?)
    }

    /// `has_steps` is false for the continuous process.
    pub fn predict(&self, schedule: &Schedule, delta: Option<f64>, has_steps: bool) -> Prediction {
        let e = schedule.depth;
        let delta = delta.or(self.natural_delta()).unwrap_or(DELTA_WITHOUT_A_TRAP * e);
        let steps_qualify = has_steps.then_some(schedule.theta > LEAST_THETA);
        let rate = match self.critical_depth() {
            Some(depth) if e > depth && steps_qualify != Some(false) => Some((delta / e).min(0.5 * (1.0 - depth / e))),
            _ => None,
        };
        Prediction { delta, above_critical_depth: self.critical_depth().map(|depth| e > depth), steps_qualify, rate }
    }
}

/// The coordinates that were given, and those of `default` where they are NaN.
pub fn completed(given: &[f64], default: &[f64]) -> Vec<f64> {
    given.iter().zip(default).map(|(&given, &default)| if given.is_nan() { default } else { given }).collect()
}
