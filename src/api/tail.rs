//! The chance of being far above the minimum, over time: from chains, or from the Fokker-Planck equation.

use super::record::{answer, record, result};
use super::{Options, Problem, Run, Theory, Values, text};
use crate::budget::Budget;
use crate::error::Error;
use crate::langevin::fokker_planck::{self, Question};
use crate::langevin::survey::Survey;
use crate::langevin::{A_SECOND, Ensemble, Plan, step_cost};
use crate::limits;
use crate::outcome::{Method, Stop};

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
    let pairs = fokker_planck::tail(question, budget)
        .filter(|pairs| pairs.iter().all(|(fine, _)| fine.is_finite()))
        .ok_or_else(|| Error::new("no grid could hold this process").with_help("give the variables bounds"))?;
    let doubt = pairs.iter().map(|(fine, coarse)| (fine - coarse).abs() / fine.max(1e-9)).fold(0.0, f64::max);
    let warning = (doubt > 0.03)
        .then(|| format!("a coarser grid differs by {}, so the tail is about that uncertain", text::percent(doubt)));
    let point =
        |(&t, (fine, _)): (&f64, (f64, f64))| TailPoint { t, probability: fine.clamp(0.0, 1.0), standard_error: None };
    Ok(Measured { tail: question.times.iter().zip(pairs).map(point).collect(), warning, run: None })
}

/// One and three times each power of ten, as far as `is_affordable` allows.
fn round_times(eta0: f64, is_affordable: impl Fn(f64) -> bool) -> Vec<f64> {
    let first = (0.1 * eta0).log10().ceil() as i32;
    // Parsing gives the double that prints as the round number, which a power of ten may not.
    let times =
        (first..first + 14).flat_map(|decade| [1, 3].map(|digit| format!("{digit}e{decade}").parse().unwrap_or(1.0)));
    times.enumerate().take_while(|&(k, t)| k == 0 || is_affordable(t)).map(|(_, t)| t).collect()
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
        let ((terrain, best), nlp) = (self.holding_terrain("tail", &budget)?, self.nlp()?);
        let mut choices = self.choices(&options.clone().method(Method::Langevin))?;
        choices.depth = choices.depth.or(terrain.best_e(options.delta));
        let schedule = choices.schedule(nlp, &Survey::of(nlp, &budget));
        let theory = terrain.theory(schedule, options.delta, !options.exact);
        let (level, map) = (best.value + theory.delta, terrain.map.as_ref());
        let trap = map.and_then(|map| Some(&map.points[map.flood.traps.first()?.0].at)).unwrap_or(&best);
        let start: Vec<f64> =
            choices.start.iter().zip(&trap.x).map(|(&x, &other)| if x.is_nan() { other } else { x }).collect();
        let (chains, mut times) = (options.chains.unwrap_or(4096), options.times.clone());
        times.sort_by(f64::total_cmp);
        if times.is_empty() && options.exact {
            times.extend((0..=12).map(|decade| 10f64.powi(decade)));
        } else if times.is_empty() {
            let cost = chains as f64 * step_cost(nlp) as f64;
            times = round_times(schedule.eta0, |t| schedule.steps_to(t) * cost < 3.0 * A_SECOND);
        }
        let passes = map.iter().flat_map(|map| &map.points).filter(|point| point.is_minimum || point.joins.is_some());
        let landmarks = passes.map(|point| &point.at).chain([&best]).map(|at| at.x.clone()).collect();
        let question = Question { nlp, schedule, start: &start, level, landmarks, times: &times };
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
        let &Question { nlp, schedule, start, level, times, .. } = question;
        let steps = schedule.steps_to(times[times.len() - 1]);
        if !(steps * chains as f64 <= limits::TAIL_STEPS) && !budget.has_deadline() {
            let (steps, all) = (text::digits(steps, 2), text::digits(steps * chains as f64, 2));
            let message = format!("reaching that time would take {steps} steps of each chain, and {all} in all");
            let help = "use --exact, earlier times, fewer chains or a smaller --theta; or allow it with --time SECONDS";
            return Err(Error::new(message).with_help(help));
        }
        let plan = Plan {
            method: Method::Langevin,
            schedule,
            hottest: 1.0,
            chains,
            steps: 1 << 20,
            starts: &[start.to_vec()],
        };
        let (mut ensemble, began) = (Ensemble::new(nlp, &plan, budget)?, budget.seconds());
        let (mut tail, mut stop) = (Vec::new(), None);
        for &t in times {
            stop = ensemble.advance(u64::MAX, t);
            if stop.is_some() {
                break;
            }
            let mut above = 0;
            ensemble.each_cold(|_, _, value| above += usize::from(!(value <= level)));
            let share = above as f64 / chains as f64;
            let standard_error = Some((share * (1.0 - share) / chains as f64).sqrt());
            tail.push(TailPoint { t, probability: share, standard_error });
        }
        let [chain_steps, tamed, _] = ensemble.step_counts();
        let tamed = tamed as f64 / chain_steps.max(1) as f64;
        let warning = (tamed > 1e-3)
            .then(|| format!("{} of steps were tamed, which Theorem 2 does not cover", text::percent(tamed)));
        let run = self.run(Method::Langevin, stop.unwrap_or(Stop::Work), began, budget);
        Ok(Measured { tail, warning, run: Some(Run { chains, chain_steps, ..run }) })
    }
}
