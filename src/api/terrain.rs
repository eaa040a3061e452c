//! The search and the map from which the commands about the theorems start.

use super::dynamics::Setting;
use super::theory::{Theory, assumptions};
use super::{Problem, text};
use crate::budget::{Activity, Budget};
use crate::error::Error;
use crate::global::Outcome;
use crate::landscape::{self, BRIEF, Map, Point};
use crate::langevin::Variant;
use crate::nlp::Found;
use crate::outcome::{Basis, Status};

pub(super) use crate::theory::Terrain;

/// Operations for the map from which an experiment is planned: more than a comment on a run gets.
const PLANNING_EFFORT: u64 = 5 * BRIEF;
/// The most of a time limit that such planning may take, so that the experiment has some.
const PLANNING_SHARE: f64 = 0.5;

impl Terrain {
    /// `has_steps` is false for the continuous process.
    pub(super) fn theory(&self, setting: &Setting, delta: Option<f64>, has_steps: bool) -> Theory {
        let schedule = &setting.schedule;
        let is_logarithmic = setting.formula.is_none();
        let prediction = self.predict(schedule, delta, has_steps);
        let applies = is_logarithmic && matches!(setting.variant, Variant::Overdamped);
        let has_depth = is_logarithmic && !matches!(setting.variant, Variant::Control(_));
        Theory {
            e: schedule.depth,
            delta: prediction.delta,
            critical_depth: self.critical_depth(),
            critical_depth_basis: self.map.as_ref().map_or(Basis::NotComputed, |map| map.basis),
            applies: Some(applies),
            above_critical_depth: prediction.above_critical_depth.filter(|_| has_depth),
            rate: prediction.rate.filter(|_| applies),
            best_e: self.best_e(Some(prediction.delta)).filter(|_| applies),
            steps_qualify: prediction.steps_qualify.filter(|_| applies),
            assumptions: self.map.as_ref().map(|map| assumptions(map.assumptions.clone())),
        }
    }
}

impl Problem {
    pub(super) fn map_round(&self, outcome: Outcome, effort: u64, budget: &Budget) -> Result<Terrain, Error> {
        Ok(Terrain { map: self.map_of(&outcome, effort, budget)?, outcome })
    }

    pub(super) fn map_of(&self, outcome: &Outcome, effort: u64, budget: &Budget) -> Result<Option<Map>, Error> {
        if outcome.status() == Status::NotFound || budget.with_grace().is_over() {
            return Ok(None);
        }
        let has_minimum = outcome.status() == Status::Minimum;
        let minima: Vec<&[f64]> =
            outcome.minima.iter().skip(usize::from(!has_minimum)).map(|minimum| &minimum.at.x[..]).collect();
        let name = |point: &Point| format!("({})", text::point(&self.point(&point.at.x), 6, 4));
        let nlp = self.nlp_within(budget)?;
        budget.account(Activity::Phase("map"), |_| {
            landscape::map(nlp, &minima, has_minimum, &name, &budget.with_work(effort))
        })
    }

    /// Searches by the usual rule, and maps the landscape from the minima found.
    pub(super) fn terrain(&self, effort: u64, budget: &Budget) -> Result<Terrain, Error> {
        let outcome = self.search(effort.max(landscape::THOROUGH), budget)?;
        self.map_round(outcome, effort, budget)
    }

    /// The terrain of a formula that holds the process in, and its best point.
    pub(super) fn holding_terrain(&self, command: &str, budget: &Budget) -> Result<(Terrain, Found), Error> {
        self.refuse_constraints(command)?;
        let terrain = self.terrain(PLANNING_EFFORT, &budget.share_of_time(PLANNING_SHARE))?;
        if terrain.outcome.status() == Status::NotFound {
            return Err(Error::stopped("the run ended before any point with a value was found"));
        }
        let Some(best) = terrain.confining_minimum().cloned() else {
            let message =
                format!("`{command}` needs a formula with variables that has a minimum and rises at infinity");
            return Err(Error::new(message).with_help("give the variables bounds, such as `x in [-5, 5]`"));
        };
        Ok((terrain, best))
    }
}
