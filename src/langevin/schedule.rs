//! Step sizes and temperatures.

use std::f64::consts::E;
use std::sync::Arc;

/// Stands for a temperature of zero, so that a height can still be divided by it.
const LEAST_TEMPERATURE: f64 = 1e-150;
/// A schedule is looked over at so many times in a geometric series, and as many in an arithmetic one.
const LOOKS: u32 = 1000;

/// Steps of `eta_k = eta0 k^-theta`, and a temperature at `t = eta_1 + ... + eta_k`.
#[derive(Clone)]
pub struct Schedule {
    pub depth: f64,
    pub eta0: f64,
    pub theta: f64,
    pub cooling: Cooling,
}

#[derive(Clone)]
pub enum Cooling {
    /// The paper's `depth/ln(e + t)`.
    Logarithmic,
    /// The temperature stays at `depth`.
    None,
    /// Any function of `depth` and `t`.
    Given(Arc<dyn Fn(f64, f64) -> f64 + Send + Sync>),
}

/// Steps taken, and the time that they add up to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    pub steps: u64,
    pub time: f64,
}

impl Schedule {
    /// `None` where a given one is negative, infinite or undefined.
    pub fn temperature(&self, time: f64) -> Option<f64> {
        match &self.cooling {
            Cooling::Logarithmic => Some(self.depth / (E + time).ln()),
            Cooling::None => Some(self.depth),
            Cooling::Given(formula) => {
                let tau = formula(self.depth, time);
                (0.0..f64::INFINITY).contains(&tau).then(|| tau.max(LEAST_TEMPERATURE))
            }
        }
    }

    /// The highest temperature that is seen from `first` to `last`, or `depth` if that is higher.
    pub fn hottest(&self, first: f64, last: f64) -> f64 {
        let shares = (0..=LOOKS).map(|k| f64::from(k) / f64::from(LOOKS));
        let times = shares.flat_map(|share| [first * (last / first).powf(share), first + share * (last - first)]);
        times.filter_map(|time| self.temperature(time)).fold(self.depth, f64::max)
    }

    /// Advances the clock, and returns the step size.
    pub fn tick(&self, clock: &mut Clock) -> f64 {
        clock.steps += 1;
        let eta = if self.theta == 0.0 { self.eta0 } else { self.eta0 * (clock.steps as f64).powf(-self.theta) };
        // An infinite time would count as the end of a run that goes by steps.
        clock.time = (clock.time + eta).min(f64::MAX);
        eta
    }

    /// About how many steps it takes to reach `time`.
    pub fn steps_to(&self, time: f64) -> f64 {
        let rest = 1.0 - self.theta;
        if rest == 0.0 { (time / self.eta0).exp() } else { (1.0 + rest * time / self.eta0).powf(1.0 / rest) }
    }
}
