//! Step sizes and temperatures.

use std::f64::consts::E;

/// `eta_k = eta0 k^-theta`, and `tau(t) = depth/ln(e + t)` at `t = eta_1 + ... + eta_k`.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub depth: f64,
    pub eta0: f64,
    pub theta: f64,
    /// If not, the temperature stays at `depth`.
    pub cools: bool,
}

/// Steps taken, and the time that they add up to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    pub steps: u64,
    pub time: f64,
}

impl Schedule {
    pub fn temperature(&self, time: f64) -> f64 {
        if self.cools { self.depth / (E + time).ln() } else { self.depth }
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
