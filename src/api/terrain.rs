//! The search and the map from which the commands about the theorems start.

use super::theory::{Theory, assumptions};
use super::{Problem, text};
use crate::budget::Budget;
use crate::error::Error;
use crate::global::Outcome;
use crate::landscape::{self, BRIEF, Map, Point};
use crate::langevin::Schedule;
use crate::nlp::Found;
use crate::outcome::{Basis, Status};

/// A search's outcome, and the landscape round it if that was affordable.
pub(super) struct Terrain {
    pub outcome: Outcome,
    pub map: Option<Map>,
}

impl Terrain {
    /// Half the height of the lowest trap above the minimum, so that the tail counts trapped chains.
    pub fn natural_delta(&self) -> Option<f64> {
        let (best, map) = (self.outcome.minima.first()?.at.value, self.map.as_ref()?);
        let heights = map.flood.traps.iter().map(|&(trap, _)| map.points[trap].at.value - best);
        heights.reduce(f64::min).map(|height| 0.5 * height).filter(|&delta| delta > 0.0)
    }

    /// The E with the greatest exponent.
    pub fn best_e(&self, delta: Option<f64>) -> Option<f64> {
        Some(self.map.as_ref()?.critical_depth? + 2.0 * delta.or(self.natural_delta())?)
    }

    /// `has_steps` is false for the continuous process.
    pub fn theory(&self, schedule: Schedule, delta: Option<f64>, has_steps: bool) -> Theory {
        let (e, map) = (schedule.depth, self.map.as_ref());
        let (delta, depth) =
            (delta.or(self.natural_delta()).unwrap_or(0.1 * e), map.and_then(|map| map.critical_depth));
        let steps_qualify = has_steps.then_some(schedule.theta > 0.5);
        Theory {
            e,
            delta,
            critical_depth: depth,
            critical_depth_basis: map.map_or(Basis::NotComputed, |map| map.basis),
            above_critical_depth: depth.map(|depth| e > depth),
            rate: depth
                .filter(|&depth| e > depth && steps_qualify != Some(false))
                .map(|depth| (delta / e).min(0.5 * (1.0 - depth / e))),
            best_e: self.best_e(Some(delta)),
            steps_qualify,
            assumptions: map.map(|map| assumptions(map.assumptions.clone())),
        }
    }
}

impl Problem {
    pub(super) fn map_round(&self, outcome: Outcome, effort: u64, budget: &Budget) -> Result<Terrain, Error> {
        let has_minimum = outcome.status == Status::Minimum;
        let minima: Vec<&[f64]> =
            outcome.minima.iter().skip(usize::from(!has_minimum)).map(|minimum| &minimum.at.x[..]).collect();
        let name = |point: &Point| format!("({})", text::point(&self.point(&point.at.x), 6, 4));
        let map = landscape::map(self.nlp()?, &minima, has_minimum, &name, effort, budget)?;
        Ok(Terrain { outcome, map })
    }

    /// Searches by the usual rule, and maps the landscape from the minima found.
    pub(super) fn terrain(&self, effort: u64, budget: &Budget) -> Result<Terrain, Error> {
        let outcome = self.search(effort.max(landscape::THOROUGH), budget)?;
        self.map_round(outcome, effort, budget)
    }

    /// The terrain of a formula that holds the process in, and its best point.
    pub(super) fn holding_terrain(&self, command: &str, budget: &Budget) -> Result<(Terrain, Found), Error> {
        self.refuse_constraints(command)?;
        let terrain = self.terrain(5 * BRIEF, budget)?;
        let is_open = terrain.map.as_ref().is_some_and(|map| map.basis == Basis::Undefined);
        match terrain.outcome.minima.first().map(|best| best.at.clone()) {
            Some(best) if terrain.outcome.status == Status::Minimum && !is_open && !best.x.is_empty() => {
                Ok((terrain, best))
            }
            _ => Err(Error::new(format!(
                "`{command}` needs a formula with variables that has a minimum and rises at infinity"
            ))
            .with_help("give the variables bounds, such as `x in [-5, 5]`")),
        }
    }
}
