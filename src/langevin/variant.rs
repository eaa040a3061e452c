//! The named dynamics, each with its own constants.

use super::chains::Potential;
use super::control::Control;
use super::dynamics::{Dynamics, Overdamped};
use super::exchange::{Exchange, RUNGS};
use super::hjb::Policy;
use super::infinite_swapping::InfiniteSwapping;
use super::levy::Levy;
use super::schedule::Schedule;
use super::state_dependent::StateDependent;
use super::underdamped::Underdamped;
use crate::budget::Random;
use std::sync::Arc;

/// A `ratio` is the hottest temperature over the scheduled one. With no `level`, the running minimum serves.
#[derive(Clone)]
pub enum Variant {
    Overdamped,
    Underdamped,
    Exchange { ratio: f64 },
    InfiniteSwapping { ratio: f64 },
    Levy { alphas: Option<[f64; 2]>, level: Option<f64> },
    StateDependent { level: Option<f64> },
    Control(Arc<Policy>),
}

impl Variant {
    /// Whether each step reads the formula's value.
    pub(super) fn needs_value(&self) -> bool {
        !matches!(self, Self::Overdamped | Self::Underdamped | Self::Control(_))
    }

    /// The chains that move together, of which one counts as cold.
    pub fn copies(&self) -> usize {
        match self {
            Self::Exchange { .. } => RUNGS,
            Self::InfiniteSwapping { .. } => 2,
            _ => 1,
        }
    }

    pub(super) fn dynamics(&self, potential: &Potential, schedule: &Schedule, random: Random) -> Box<dyn Dynamics> {
        match *self {
            Self::Overdamped => Box::new(Overdamped),
            Self::Underdamped => Box::new(Underdamped::new(potential, schedule.eta0)),
            Self::Exchange { ratio } => Box::new(Exchange::new(potential, ratio, random)),
            Self::InfiniteSwapping { ratio } => Box::new(InfiniteSwapping::new(potential, ratio)),
            Self::Levy { alphas, level } => Box::new(Levy::new(potential, alphas, level, schedule.eta0, random)),
            Self::StateDependent { level } => Box::new(StateDependent::new(potential, level, schedule.depth)),
            Self::Control(ref policy) => Box::new(Control::new(potential, policy.clone())),
        }
    }
}
