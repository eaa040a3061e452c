//! The chance of being far above the minimum, over time: from chains, or from the Fokker-Planck equation.

use super::record::{answer, record, result};
use super::{Options, Problem, Run, Theory, Values, text};
use crate::budget::Budget;
use crate::error::Error;
use crate::langevin::fokker_planck::Question;
use crate::langevin::survey::Survey;
use crate::limits;
use crate::outcome::{Method, Stop};
use crate::theory::tail;

/// Warnings are given if two grids differ by more than this share, or more than that share of the steps were tamed.
/// Both were chosen by trial.
const GRID_ERROR_TO_MENTION: f64 = 0.03;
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
    }
}

record! {
    /// The tail at one time.
    TailPoint {
        /// The time.
        t: f64 => f64,
        /// The chance.
        probability: f64 => f64,
        /// Its standard error, where it is a share of chains.
        standard_error: Option<f64> => Option<f64>,
    }
}

struct Measured {
    tail: Vec<TailPoint>,
    warning: Option<String>,
    run: Option<Run>,
}

fn of_continuous_process(question: &Question, budget: &Budget) -> Result<Measured, Error> {
    let tail::Continuous { probabilities, grid_error } = tail::of_continuous_process(question, budget)
        .ok_or_else(|| Error::new("no grid could hold this process").with_help("give the variables bounds"))?;
    let warning = (grid_error > GRID_ERROR_TO_MENTION).then(|| {
        format!("a coarser grid differs by {}, so the tail is about that uncertain", text::percent(grid_error))
    });
    let point = |(&t, probability)| TailPoint { t, probability, standard_error: None };
    Ok(Measured { tail: question.times.iter().zip(probabilities).map(point).collect(), warning, run: None })
}

impl Problem {
    /// The chance of being more than `delta` above the minimum, at each of the `times`.
    ///
    /// The process starts in the deepest trap, in the variables that `start` does not give. With `exact` it is the
    /// continuous one; otherwise it is the discrete scheme, under the options `eta0`, `theta` and `chains`.
    pub fn tail(&self, options: &Options) -> Result<Tail, Error> {
        let budget = options.budget()?;
        if options.exact && self.names.len() > 2 {
            return Err(Error::new("the exact tail is computed only in one or two variables")
                .with_help("leave out --exact to run chains"));
        }
        let (terrain, best) = self.holding_terrain("tail", &budget)?;
        let nlp = self.nlp()?;
        let mut choices = self.choices(&options.clone().method(Method::Langevin))?;
        choices.depth = choices.depth.or(terrain.best_e(options.delta));
        let schedule = choices.schedule(nlp, &Survey::of(nlp, &budget));
        let theory = terrain.theory(schedule, options.delta, !options.exact);
        let start = tail::start(&terrain, &best, &choices.start);
        let chains = options.chains.unwrap_or(tail::CHAINS);
        let mut times = options.times.clone();
        times.sort_by(f64::total_cmp);
        if times.is_empty() {
            times = if options.exact {
                tail::times_of_continuous_process()
            } else {
                tail::times_of_chains(nlp, schedule, chains)
            };
        }
        let landmarks = tail::landmarks(&terrain, &best);
        let question =
            Question { nlp, schedule, start: &start, level: best.value + theory.delta, landmarks, times: &times };
        let Measured { tail, warning, run } = if options.exact {
            of_continuous_process(&question, &budget)?
        } else {
            self.tail_of_chains(&question, chains, &budget)?
        };
        let cut_short = (tail.len() < times.len()).then(|| "the run ended before the last time".to_string());
        let warnings = warning.into_iter().chain(cut_short);
        Ok(answer!(Tail, self.model, warnings, {
            minimum: self.as_typed(best.value),
            start: self.point(&start),
            tail,
            theory,
            run,
        }))
    }

    fn tail_of_chains(&self, question: &Question, chains: usize, budget: &Budget) -> Result<Measured, Error> {
        let &Question { schedule, times, .. } = question;
        let steps = schedule.steps_to(times.last().copied().unwrap_or(f64::INFINITY));
        if !(steps * chains as f64 <= limits::TAIL_STEPS) && !budget.has_deadline() {
            let (steps, all) = (text::digits(steps, 2), text::digits(steps * chains as f64, 2));
            let message = format!("reaching that time would take {steps} steps of each chain, and {all} in all");
            let help = "use --exact, earlier times, fewer chains or a smaller --theta; or allow it with --time SECONDS";
            return Err(Error::new(message).with_help(help));
        }
        let tail::Counted { shares, chains, chain_steps, tamed, began, stop } =
            tail::of_chains(question, chains, budget)?;
        let point = |(&t, (probability, error))| TailPoint { t, probability, standard_error: Some(error) };
        let tail = times.iter().zip(shares).map(point).collect();
        let warning = (tamed > TAMING_TO_MENTION)
            .then(|| format!("{} of steps were tamed, which Theorem 2 does not cover", text::percent(tamed)));
        let run = self.run(Method::Langevin, stop.unwrap_or(Stop::Work), began, budget);
        Ok(Measured { tail, warning, run: Some(Run { chains, chain_steps, ..run }) })
    }
}
