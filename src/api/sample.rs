//! Draws from the Gibbs measure at a fixed temperature.

use super::record::{answer, finite, result};
use super::stats::stats;
use super::{Options, Problem, Run, Values, text};
use crate::budget::Activity;
use crate::error::Error;
use crate::langevin::gibbs;
use crate::outcome::{Method, Stop};
use crate::phrase::{OptionName, phrase};
use crate::theory::sample;

/// A warning is given if this share of a variance lies between the ladders.
const UNMIXED: f64 = 0.1;

result! {
    /// Draws from the Gibbs measure, whose density is proportional to `exp(-f/tau)`.
    Sample {
        /// The temperature.
        tau: f64 => f64,
        /// Each variable's mean.
        mean: Values => &Values,
        /// Each variable's variance.
        variance: Values => &Values,
        /// The formula's mean.
        mean_f: Option<f64> => Option<f64>,
        /// The work done.
        run: Run => &Run,
        /// Some of the draws, each in the order of the variables. They are not in the JSON.
        #[serde(skip)]
        draws: Vec<Vec<f64>> => &[Vec<f64>],
    }
}

impl Problem {
    /// Draws from the Gibbs measure at the temperature `tau`, which the options must give.
    pub fn sample(&self, options: &Options) -> Result<Sample, Error> {
        let budget = self.budget(options)?;
        let Some(tau) = options.tau else {
            let help = phrase!["give one, as in ", OptionName::Tau.with(0.5)];
            return Err(Error::new("sampling needs a temperature").with_help(help));
        };
        let (terrain, _) = self.holding_terrain("sample", &budget)?;
        let request = sample::Request {
            tau,
            eta0: options.eta0,
            chains: options.chains,
            steps: options.steps,
            seconds: options.time,
            start: self.start(&options.start)?,
        };
        let drawn =
            budget.account(Activity::Phase("draw"), |_| sample::draw(self.nlp()?, &terrain, &request, &budget))?;
        let (of_variables, of_value) = drawn.moments.split_at(self.names.len());
        let (worst, between) = drawn.disagreement;
        let run = self.run(Method::Exchange, drawn.stop.unwrap_or(Stop::Work), drawn.began, &budget);
        let unmixed = (!(between < UNMIXED)).then(|| {
            let share = text::percent(between);
            let name = &self.names[worst];
            let steps = options.spell(OptionName::Steps.alone());
            format!(
                "the chains have not mixed: {share} of the variance of {name} lies between them; more {steps} may help"
            )
        });
        let sample = answer!(Sample, self.model, unmixed, {
            tau,
            mean: self.point(&of_variables.iter().map(|moments| moments.mean).collect::<Vec<_>>()),
            variance: self.point(&of_variables.iter().map(gibbs::Moments::variance).collect::<Vec<_>>()),
            mean_f: finite(self.as_typed(of_value[0].mean)),
            run: Run { chains: drawn.chains, chain_steps: drawn.chain_steps, ..run },
            draws: drawn.draws,
        });
        Ok(Sample { stats: stats(&budget), ..sample })
    }
}
