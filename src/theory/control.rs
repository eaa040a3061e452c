//! Takes the constants of the HJB equation from the landscape, and solves it.

use super::terrain::Terrain;
use crate::budget::Budget;
use crate::error::Error;
use crate::langevin::hjb::{Lattice, Parameters, Policy};
use crate::nlp::Nlp;
use crate::phrase::{OptionName, phrase};

/// The best well is held at a temperature of about `2 lambda`, which must be small beside the highest temperature, and
/// beside delta, or cooling there would cost more entropy than it saves in height.
const ENTROPY_OVER_HOTTEST: f64 = 0.01;
const ENTROPY_OVER_DELTA: f64 = 0.05;
const COLDEST_OVER_ENTROPY: f64 = 0.1;
/// The horizon `1/rho`, in the times that the hottest chain takes to diffuse across the grid. A short one would never
/// repay the climb out of a trap.
const HORIZON: f64 = 1000.0;
/// The most of the time left that the equation may take, so that the chains have some.
const SHARE_OF_TIME: f64 = 0.5;

/// What the user chose. The rest is derived from the function.
pub struct Request {
    pub hottest: f64,
    /// The hottest temperature over the coldest.
    pub ratio: Option<f64>,
    pub entropy: Option<f64>,
    pub discount: Option<f64>,
}

/// The terrain must have a minimum, in one or two variables.
pub fn policy(nlp: &Nlp, terrain: &Terrain, request: &Request, budget: &Budget) -> Result<Policy, Error> {
    let hottest = request.hottest;
    let budget = &budget.share_of_time(SHARE_OF_TIME);
    let failure = || {
        if budget.is_over() {
            Error::stopped("the run ended before the HJB equation was solved").with_help("allow it more time")
        } else {
            Error::new("no grid could hold the HJB equation")
                .with_help(phrase!["give the variables bounds, or a lower ", OptionName::E.alone()])
        }
    };
    let lattice = Lattice::round(nlp, &terrain.landmarks(), hottest, budget).ok_or_else(failure)?;
    let below_traps = terrain.natural_delta().map_or(f64::INFINITY, |delta| ENTROPY_OVER_DELTA * delta);
    let entropy = request.entropy.unwrap_or((ENTROPY_OVER_HOTTEST * hottest).min(below_traps));
    let coldest = request.ratio.map_or(COLDEST_OVER_ENTROPY * entropy.min(hottest), |ratio| hottest / ratio);
    let crossing = lattice.window.iter().map(|side| side.width().powi(2)).sum::<f64>() / hottest;
    let discount = request.discount.unwrap_or(1.0 / (HORIZON * crossing));
    Policy::solve(nlp, lattice, Parameters { coldest, hottest, entropy, discount }, budget).ok_or_else(failure)
}
