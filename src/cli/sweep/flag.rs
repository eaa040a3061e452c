//! The flags that a sweep can vary.

use crate::cli::args::Job;
use crate::cli::failure::Failure;
use crate::cli::values::{Axis, Setting};
use crate::global::annealing::THETA;
use crate::{Method, Options};

/// Up to here a double holds every whole number.
const LARGEST_SEED: f64 = (1u64 << 53) as f64;

#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    Seed,
    Method,
    E,
    Eta0,
    Theta,
    Tau,
    Delta,
}

impl Flag {
    /// The job's flag of this name, if it has one.
    pub fn named(name: &str, job: &Job) -> Option<Self> {
        let anneals = matches!(job, Job::Minimize(_) | Job::Tail { .. });
        let samples = matches!(job, Job::Sample { .. });
        let has_steps = samples || (anneals && !matches!(job, Job::Tail { exact: true, .. }));
        match name {
            "seed" if !matches!(job, Job::Eval { .. }) => Some(Self::Seed),
            "method" if anneals => Some(Self::Method),
            "E" if anneals => Some(Self::E),
            "eta0" if has_steps => Some(Self::Eta0),
            "theta" if anneals && has_steps => Some(Self::Theta),
            "tau" if samples || matches!(job, Job::Landscape { .. }) => Some(Self::Tau),
            "delta" if anneals => Some(Self::Delta),
            _ => None,
        }
    }

    pub fn check(self, axis: &Axis) -> Result<(), Failure> {
        let is_wrong = |value: &&Setting| match (self, **value) {
            (Self::Seed, Setting::Number(seed)) => seed.fract() != 0.0 || !(0.0..=LARGEST_SEED).contains(&seed),
            (Self::Method, Setting::Number(_)) => true,
            _ => false,
        };
        let help = "write, for example, --sweep seed=1:10:10 or --sweep method=langevin,levy";
        let wrong = axis.values.iter().find(is_wrong);
        wrong.map_or(Ok(()), |value| Err(Failure::new(format!("{value} is not a {}", axis.name)).with_help(help)))
    }

    pub fn apply(self, options: Options, value: Setting) -> Options {
        match (self, value) {
            (_, Setting::Method(Method::Auto)) => options.method(Method::Auto),
            // Every method takes the steps of langevin by default, so that all have one clock.
            (_, Setting::Method(method)) => {
                let theta = options.theta.unwrap_or(THETA);
                options.method(method).theta(theta)
            }
            (Self::Seed, Setting::Number(seed)) => options.seed(seed as u64),
            (Self::E, Setting::Number(e)) => options.e(e),
            (Self::Eta0, Setting::Number(eta0)) => options.eta0(eta0),
            (Self::Theta, Setting::Number(theta)) => options.theta(theta),
            (Self::Tau, Setting::Number(tau)) => options.tau(tau),
            (Self::Delta, Setting::Number(delta)) => options.delta(delta),
            (Self::Method, Setting::Number(_)) => options,
        }
    }
}
