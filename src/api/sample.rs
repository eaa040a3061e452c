//! Draws from the Gibbs measure at a fixed temperature.

use super::record::{answer, finite, result};
use super::{Options, Problem, Run, Values, text};
use crate::error::Error;
use crate::langevin::gibbs;
use crate::langevin::survey::Survey;
use crate::langevin::{A_SECOND, Plan, RUNGS, Schedule, step_cost};
use crate::outcome::{Method, Stop};

/// A well's variance is too great by the factor `1/(1 - eta L/2)`, so this step errs by 2%.
const SAMPLING_STEP: f64 = 0.04;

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
        let budget = options.budget()?;
        let tau = options
            .tau
            .ok_or_else(|| Error::new("sampling needs a temperature").with_help("give one, as in --tau 0.5"))?;
        let ((terrain, _), nlp) = (self.holding_terrain("sample", &budget)?, self.nlp()?);
        let (map, minima) = (terrain.map.as_ref(), &terrain.outcome.minima);
        let longest = Survey::of(nlp, &budget).step_size(nlp, tau);
        let eta0 =
            options.eta0.unwrap_or(SAMPLING_STEP * map.map_or(longest, |map| longest.min(1.0 / map.stiffness())));
        let barrier =
            map.iter().flat_map(|map| map.flood.exits.iter().flatten()).map(|exit| exit.depth).reduce(f64::max);
        let hottest =
            barrier.map_or(if minima.len() > 1 { 8.0 } else { 2.0 }, |barrier| (0.7 * barrier / tau).clamp(2.0, 1e3));
        let cost = step_cost(nlp) as f64;
        let chains = options.chains.unwrap_or(if cost < 300.0 { 2048 } else { 256 }).next_multiple_of(RUNGS);
        let softest = minima[0].class.eigenvalues.first().map_or(f64::INFINITY, |least| least.max(0.0));
        let wanted = (300.0 / (eta0 * softest))
            .max(40_000.0)
            .min(2.0 * A_SECOND * options.time.unwrap_or(1.0) / (cost * chains as f64));
        let given = self.start(&options.start)?;
        // Each ladder starts in one well, so that ladders which fail to mix disagree.
        let start = |x: &[f64]| {
            vec![given.iter().zip(x).map(|(&given, &x)| if given.is_nan() { x } else { given }).collect(); RUNGS]
        };
        let starts: Vec<Vec<f64>> = minima.iter().flat_map(|minimum| start(&minimum.at.x)).collect();
        let schedule = Schedule { depth: tau, eta0, theta: 0.0, cools: false };
        let plan = Plan {
            method: Method::Exchange,
            schedule,
            hottest,
            chains,
            steps: options.steps.unwrap_or(wanted as u64 + 10),
            starts: &starts,
        };
        let began = budget.seconds();
        let drawn = gibbs::sample(nlp, &plan, &budget)?;
        let ((worst, between), (of_variables, of_value)) = (drawn.disagreement, drawn.moments.split_at(nlp.len()));
        let unmixed = (!(between < 0.1)).then(|| {
            let (share, name) = (text::percent(between), &self.names[worst]);
            format!(
                "the chains have not mixed: {share} of the variance of {name} lies between them; more --steps may help"
            )
        });
        Ok(answer!(Sample, self.model, unmixed, {
            tau,
            mean: self.point(&of_variables.iter().map(|moments| moments.mean).collect::<Vec<_>>()),
            variance: self.point(&of_variables.iter().map(gibbs::Moments::variance).collect::<Vec<_>>()),
            mean_f: finite(self.as_typed(of_value[0].mean)),
            run: Run { chains, chain_steps: drawn.chain_steps, ..self.run(Method::Exchange, drawn.stop.unwrap_or(Stop::Work), began, &budget) },
            draws: drawn.draws,
        }))
    }
}
