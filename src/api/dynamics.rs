//! From options to a named dynamics and its schedule, and from its run to a record.

use super::solution::{Annealing, Control};
use super::{Options, Problem, Run, text};
use crate::budget::Budget;
use crate::error::Error;
use crate::global::annealing::Choices;
use crate::langevin::survey::Survey;
use crate::langevin::{Cooling, Course, Schedule, Variant};
use crate::outcome::Method;
use crate::phrase::OptionName;
use crate::theory::{Terrain, control};
use std::sync::Arc;

/// The hottest rung or copy, as a multiple of the scheduled temperature.
const RATIO: f64 = 8.0;

/// All that is settled before the chains move.
pub(super) struct Setting {
    pub variant: Variant,
    pub schedule: Schedule,
    /// The schedule's text, unless it is the paper's.
    pub formula: Option<String>,
}

impl Options {
    fn schedule_formula(&self) -> Option<String> {
        self.schedule.clone().or(self.power.map(|power| format!("E/(1 + t)^{}", 2.0 * power)))
    }

    /// The method that was named, or that the other options imply. An option that it would ignore is refused.
    fn chosen_method(&self) -> Result<Method, Error> {
        use Method::{Auto, Control, Exchange, InfiniteSwapping, Langevin, Levy, StateDependent};
        let tunes_chains = [self.e, self.eta0, self.theta].iter().any(Option::is_some)
            || self.e_auto
            || self.chains.is_some()
            || self.steps.is_some();
        let has_schedule = self.schedule_formula().is_some();
        let method = self.method.unwrap_or(if tunes_chains || has_schedule || self.trace { Langevin } else { Auto });
        let refuse = |message: &str, help: &str| Err(Error::new(message).with_help(help));
        let takers: [(&str, bool, &[Method]); 5] = [
            ("ratio", self.ratio.is_some(), &[Exchange, InfiniteSwapping, Control]),
            ("level", self.level.is_some(), &[Levy, StateDependent]),
            ("alpha", self.alphas.is_some(), &[Levy]),
            ("entropy", self.entropy.is_some(), &[Control]),
            ("discount", self.discount.is_some(), &[Control]),
        ];
        if let Some((name, _, methods)) =
            takers.iter().find(|(_, is_given, takers)| *is_given && !takers.contains(&method))
        {
            let methods: Vec<String> = methods.iter().map(Method::to_string).collect();
            return refuse(
                &format!("the method {method} takes no `{name}`"),
                &format!("it is for {}", methods.join(", ")),
            );
        }
        let another = "leave them out, or name another method";
        match method {
            _ if self.schedule.is_some() && self.power.is_some() => {
                refuse("`schedule` and `power` each set the cooling", "give one of them")
            }
            Auto if tunes_chains => refuse("the automatic search takes no E, eta0, theta, chains or steps", another),
            Auto if has_schedule || self.trace => {
                refuse("the automatic search takes no schedule, power or trace", another)
            }
            Control if has_schedule => {
                refuse("control sets its own temperature, and takes no schedule or power", another)
            }
            _ => Ok(method),
        }
    }
}

/// A formula of `t` and perhaps `E`. Without `E`, its first temperature stands for the depth.
fn given_cooling(formula: &str, options: &Options) -> Result<(Cooling, Option<f64>), Error> {
    let help = "write the temperature as a formula of t, such as \"2/(1 + t)\"; it may also read E";
    let problem =
        Problem::builder(formula).build_for_points(options).map_err(|why| why.prefixed("in the schedule, "))?;
    if let Some(name) = problem.names.iter().find(|name| !["t", "E"].contains(&name.as_str())) {
        return Err(Error::new(format!("the schedule reads `{name}`, which has no value")).with_help(help));
    }
    let has_bounds = problem.bounds().iter().any(|(lo, hi)| lo.is_finite() || hi.is_finite());
    if problem.model.maximize || problem.model.is_constrained() || has_bounds {
        return Err(Error::new("a schedule has no bounds, constraints or `maximize`").with_help(help));
    }
    let reads_e = problem.names.iter().any(|name| name == "E");
    if !reads_e && (options.e.is_some() || options.e_auto) {
        return Err(Error::new("`E` is given, but the schedule does not read it").with_help(help));
    }
    let temperature = move |depth: f64, time: f64| {
        let inputs: Vec<f64> = problem.names.iter().map(|name| if name == "t" { time } else { depth }).collect();
        problem.model.formula.value(&inputs)
    };
    let first =
        [0.0, 1.0].map(|time| temperature(f64::NAN, time)).into_iter().find(|&tau| tau > 0.0 && tau.is_finite());
    Ok((Cooling::Given(Arc::new(temperature)), if reads_e { options.e } else { first }))
}

impl Problem {
    pub(super) fn choices(&self, options: &Options) -> Result<Choices, Error> {
        let method = options.chosen_method()?;
        if method == Method::Control && self.names.len() > 2 {
            let option = options.spell(OptionName::Method.with(method));
            let message = format!("`{option}` needs one or two variables, and this has {}", self.names.len());
            return Err(
                Error::new(message).with_help("it solves an equation on a grid; infinite-swapping takes any number")
            );
        }
        let (cooling, depth) = match options.schedule_formula() {
            Some(formula) => given_cooling(&formula, options)?,
            None if method == Method::Control => (Cooling::None, options.e),
            None => (Cooling::Logarithmic, options.e),
        };
        let copies = if method == Method::InfiniteSwapping { 2 } else { 1 };
        Ok(Choices {
            method,
            depth,
            cooling,
            eta0: options.eta0,
            theta: options.theta,
            chains: options.chains.map(|chains| chains.next_multiple_of(copies)),
            steps: options.steps,
            start: self.start(&options.start)?,
            target: options.target.map(|target| self.as_minimised(target)),
            is_traced: options.trace,
        })
    }

    /// Control needs the `terrain`. Any method takes its default E from one that is given.
    pub(super) fn setting(
        &self,
        options: &Options,
        choices: &Choices,
        terrain: Option<&Terrain>,
        survey: &Survey,
        budget: &Budget,
    ) -> Result<Setting, Error> {
        let nlp = self.nlp()?;
        let for_control = terrain.filter(|_| choices.method == Method::Control);
        let depth = match for_control {
            // At this temperature every well is left in a few of its relaxation times.
            Some(terrain) => terrain.highest_barrier().filter(|&barrier| barrier > 0.0),
            None => terrain.and_then(|terrain| terrain.best_e(options.delta)),
        };
        let schedule = Choices { depth: choices.depth.or(depth), ..choices.clone() }.schedule(nlp, survey);
        let ratio = options.ratio.unwrap_or(RATIO);
        let level = options.level.map(|level| self.as_minimised(level));
        let variant = match (choices.method, for_control) {
            (_, Some(terrain)) => {
                let &Options { ratio, entropy, discount, .. } = options;
                let request = control::Request { hottest: schedule.depth, ratio, entropy, discount };
                Variant::Control(control::policy(nlp, terrain, &request, budget)?.into())
            }
            (Method::Underdamped, _) => Variant::Underdamped,
            (Method::Exchange, _) => Variant::Exchange { ratio },
            (Method::InfiniteSwapping, _) => Variant::InfiniteSwapping { ratio },
            (Method::Levy, _) => Variant::Levy { alphas: options.alphas, level },
            (Method::StateDependent, _) => Variant::StateDependent { level },
            _ => Variant::Overdamped,
        };
        Ok(Setting { variant, schedule, formula: options.schedule_formula() })
    }

    /// Completes a run's record, and returns it with its warnings.
    pub(super) fn annealed(
        &self,
        run: Run,
        setting: &Setting,
        mut course: Course,
        in_best_well: Option<f64>,
    ) -> Result<(Run, Vec<String>), Error> {
        let Setting { variant, schedule, formula } = setting;
        let counts = course.counts;
        let broken = course.broke_at.map(no_temperature);
        if let Some(message) = broken.as_ref().filter(|_| counts.steps == 0) {
            return Err(Error::new(message).with_help("t starts at 0, so write ln(e + t) for ln(t), and 1 + t for t"));
        }
        let mut warnings = Vec::from_iter(broken.map(|message| message + ", so the run ended there"));
        let (ratio, control) = match variant {
            Variant::Exchange { ratio } | Variant::InfiniteSwapping { ratio } => (Some(*ratio), None),
            Variant::Control(policy) => {
                let unsolved = "the HJB equation was not solved to its tolerance, so the temperatures are not the best";
                warnings.extend((!policy.has_converged()).then(|| unsolved.into()));
                let terms = policy.parameters;
                let cells = policy.lattice.cells;
                let residual = policy.residual;
                let control = Control { entropy: terms.entropy, discount: terms.discount, cells, residual };
                (Some(terms.hottest / terms.coldest), Some(control))
            }
            _ => (None, None),
        };
        let share = |count: u64| count as f64 / counts.steps.max(1) as f64;
        let has_cap = matches!(variant, Variant::Underdamped | Variant::StateDependent { .. });
        let annealing = Annealing {
            e: schedule.depth,
            eta0: schedule.eta0,
            theta: schedule.theta,
            time: course.clock.time,
            tamed: share(counts.tamed),
            rejected: share(counts.rejected),
            in_best_well,
            schedule: formula.clone(),
            ratio,
            capped: has_cap.then(|| share(counts.capped)),
            control,
        };
        let value = Run::TRACE_COLUMNS.len() - 1;
        for row in &mut course.trace {
            row[value] = self.as_typed(row[value]);
        }
        let chains = course.chains;
        let chain_steps = counts.steps;
        let trace = course.trace;
        Ok((Run { chains, chain_steps, annealing: Some(annealing), trace, ..run }, warnings))
    }
}

fn no_temperature(time: f64) -> String {
    format!("the schedule is negative, infinite or undefined at t = {}", text::digits(time, 4))
}
