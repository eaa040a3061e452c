//! The chance of being far above the minimum, over time: from chains, or from the Fokker-Planck equation.

use super::dynamics::Setting;
use super::record::{answer, record, result};
use super::stats::stats;
use super::terrain::Terrain;
use super::{Options, Problem, Run, Theory, Values, text};
use crate::budget::{Activity, Budget};
use crate::error::Error;
use crate::global::annealing::THETA;
use crate::langevin::fokker_planck::Question;
use crate::langevin::survey::Survey;
use crate::limits;
use crate::nlp::Found;
use crate::outcome::{Method, Stop};
use crate::phrase::{OptionName, phrase};
use crate::theory::tail;

/// A warning is given if two grids differ by more than this share.
const GRID_ERROR_TO_MENTION: f64 = 0.03;
/// A warning is given if more than this share of the steps were tamed.
const TAMING_TO_MENTION: f64 = 1e-3;

result! {
    /// The chance of being more than `delta` above the minimum, over time.
    Tail {
        /// The best value found, from which `delta` is counted.
        minimum: f64 => f64,
        /// Where the process starts.
        start: Values => &Values,
        /// The chance at each time.
        tail: Vec<TailPoint> => &[TailPoint],
        /// What the theorems say.
        theory: Theory => &Theory,
        /// The chains' work; absent for the continuous process.
        run: Option<Run> => Option<&Run>,
        /// The temperature's formula, unless it is the paper's.
        schedule: Option<String> => Option<&str>,
    }
}

record! {
    /// The tail at one time.
    TailPoint {
        /// The time.
        t: f64 => f64,
        /// The chance.
        probability: f64 => f64,
        /// The chance's standard error, where it is a share of chains.
        standard_error: Option<f64> => Option<f64>,
    }
}

struct Prepared {
    method: Method,
    terrain: Terrain,
    best: Found,
    setting: Setting,
    start: Vec<f64>,
    times: Vec<f64>,
}

struct Measured {
    tail: Vec<TailPoint>,
    warnings: Vec<String>,
    run: Option<Run>,
}

fn of_continuous_process(question: &Question, budget: &Budget) -> Result<Measured, Error> {
    let tail::Continuous { probabilities, grid_error } = tail::of_continuous_process(question, budget)
        .ok_or_else(|| Error::new("no grid could hold this process").with_help("give the variables bounds"))?;
    let warning = (grid_error > GRID_ERROR_TO_MENTION).then(|| {
        format!("a coarser grid differs by {}, so the tail is about that uncertain", text::percent(grid_error))
    });
    let point = |(&t, probability)| TailPoint { t, probability, standard_error: None };
    Ok(Measured {
        tail: question.times.iter().zip(probabilities).map(point).collect(),
        warnings: Vec::from_iter(warning),
        run: None,
    })
}

impl Problem {
    /// The chance of being more than `delta` above the minimum, at each of the `times`.
    ///
    /// The process starts in the deepest trap, in the variables that `start` does not give. With `exact` it is the
    /// continuous one; otherwise it is that of chains, under the options `method`, `eta0`, `theta` and `chains`. Every
    /// method takes the same steps by default. Of a ladder only the coldest rung counts, and of a pair the lower copy.
    pub fn tail(&self, options: &Options) -> Result<Tail, Error> {
        let budget = self.budget(options)?;
        let Prepared { method, terrain, best, setting, start, times } = self.prepare_tail(options, &budget)?;
        let nlp = self.nlp()?;
        let schedule = &setting.schedule;
        let theory = terrain.theory(&setting, options.delta, !options.exact);
        let chains = options.chains.unwrap_or(tail::CHAINS);
        let landmarks = terrain.landmarks();
        let question =
            Question { nlp, schedule, start: &start, level: best.value + theory.delta, landmarks, times: &times };
        let Measured { tail, mut warnings, run } = budget.account(Activity::Phase("measure"), |_| {
            if options.exact {
                of_continuous_process(&question, &budget)
            } else {
                self.tail_of_chains(&question, &setting, method, chains, options.trace, &budget)
            }
        })?;
        if tail.len() < times.len() {
            let is_broken = options.exact && setting.formula.is_some() && !budget.is_over();
            let why = if is_broken { ", where the schedule is negative, infinite or undefined" } else { "" };
            warnings.push(format!("the run ended before the last time{why}"));
        }
        let tail = answer!(Tail, self.model, warnings, {
            minimum: self.as_typed(best.value),
            start: self.point(&start),
            tail,
            theory,
            run,
            schedule: setting.formula.clone(),
        });
        Ok(Tail { stats: stats(&budget), ..tail })
    }

    fn prepare_tail(&self, options: &Options, budget: &Budget) -> Result<Prepared, Error> {
        let method = self.method_of_tail(options)?;
        let choices = self.choices(&options.clone().method(method).theta(options.theta.unwrap_or(THETA)))?;
        let (terrain, best) = self.holding_terrain("tail", budget)?;
        let nlp = self.nlp()?;
        let setting = self.setting(options, &choices, Some(&terrain), &Survey::of(nlp, budget), budget)?;
        let start = tail::start(&terrain, &best, &choices.start);
        let mut times = match () {
            _ if !options.times.is_empty() => options.times.clone(),
            _ if options.exact => tail::times_of_continuous_process(),
            _ => tail::times_of_chains(nlp, &setting.schedule, options.chains.unwrap_or(tail::CHAINS)),
        };
        times.sort_by(f64::total_cmp);
        Ok(Prepared { method, terrain, best, setting, start, times })
    }

    /// The times at which [`Self::tail`] would measure.
    #[cfg(feature = "cli")]
    pub(crate) fn times_of_tail(&self, options: &Options) -> Result<Vec<f64>, Error> {
        self.prepare_tail(options, &self.budget(options)?).map(|prepared| prepared.times)
    }

    /// The method that the options name, if this problem has such a tail.
    fn method_of_tail(&self, options: &Options) -> Result<Method, Error> {
        let method = options.method.unwrap_or(Method::Langevin);
        let run_chains = phrase!["leave out ", OptionName::Exact.alone(), " to run chains"];
        if options.exact && self.names.len() > 2 {
            return Err(Error::new("the exact tail is computed only in one or two variables").with_help(run_chains));
        }
        if method == Method::Auto {
            return Err(Error::new("the automatic search has no tail").with_help("name a dynamics, such as langevin"));
        }
        if options.exact && (method != Method::Langevin || options.trace) {
            return Err(
                Error::new("the exact tail is that of langevin, and has no chains to trace").with_help(run_chains)
            );
        }
        Ok(method)
    }

    fn tail_of_chains(
        &self,
        question: &Question,
        setting: &Setting,
        method: Method,
        chains: usize,
        is_traced: bool,
        budget: &Budget,
    ) -> Result<Measured, Error> {
        let &Question { schedule, times, .. } = question;
        let steps = schedule.steps_to(times.last().copied().unwrap_or(f64::INFINITY));
        if !(steps * chains as f64 <= limits::TAIL_STEPS) && !budget.has_deadline() {
            let all = text::digits(steps * chains as f64, 2);
            let steps = text::digits(steps, 2);
            let message = format!("reaching that time would take {steps} steps of each chain, and {all} in all");
            let shorten = phrase![
                OptionName::Exact.alone(),
                ", earlier times, fewer chains or a smaller ",
                OptionName::Theta.alone()
            ];
            let help = phrase!["use ", shorten, "; or allow it with ", OptionName::Time.with("SECONDS")];
            return Err(Error::new(message).with_help(help));
        }
        let tail::Counted { shares, course, began, stop } =
            tail::of_chains(question, &setting.variant, chains, is_traced, budget)?;
        let point = |(&t, (probability, error))| TailPoint { t, probability, standard_error: Some(error) };
        let tail = times.iter().zip(shares).map(point).collect();
        let tamed = course.counts.tamed as f64 / course.counts.steps.max(1) as f64;
        let run = self.run(method, stop.unwrap_or(Stop::Work), began, budget);
        let (run, mut warnings) = self.annealed(run, setting, course, None)?;
        if tamed > TAMING_TO_MENTION && method == Method::Langevin && setting.formula.is_none() {
            warnings.push(format!("{} of steps were tamed, which Theorem 2 does not cover", text::percent(tamed)));
        }
        Ok(Measured { tail, warnings, run: Some(run) })
    }
}
