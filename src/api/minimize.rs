//! Runs a search and words its outcome for the formula as it was typed.

use super::record::{answer, finite};
use super::solution::{Annealing, Hessian, Minimum, Moment, Run, Seconds, Solution};
use super::{Options, Problem, Values};
use crate::budget::Budget;
use crate::error::Error;
use crate::landscape::BRIEF;
use crate::limits;
use crate::linalg::{restrict, symmetric_inverse};

use crate::global::scheme::{self, Annealed, Choices};
use crate::global::{Outcome, auto, rescale};
use crate::langevin::survey::Survey;
use crate::outcome::{Method, Status, Stop, Verdict};
use crate::verify::Classification;

impl Problem {
    /// Finds the global minimum, or after `maximize` the global maximum.
    pub fn minimize(&self, options: &Options) -> Result<Solution, Error> {
        if options.std_errors && !self.model.rows.is_empty() {
            return Err(Error::new("standard errors cannot honour constraints")
                .with_help("use bounds, or solve the constraint for a variable"));
        }
        let mut solution = self.solve(options)?;
        if let Some(point) =
            solution.point.as_ref().filter(|_| !solution.proved && solution.status != Status::Infeasible)
        {
            let warning = self.arithmetic_in_doubt(point.as_slice(), solution.status == Status::Minimum);
            solution.warnings.extend(warning);
        }
        let stalled =
            "the search stalled short of a local optimum; bounds on the variables, or units nearer 1, may help";
        solution.warnings.extend((solution.is_on_a_slope() && !solution.proved).then(|| stalled.into()));
        let value = solution.value.filter(|_| solution.status != Status::Infeasible);
        solution.target_met =
            options.target.map(|target| value.is_some_and(|value| self.sign() * (value - target) <= 0.0));
        if let Some(point) =
            solution.point.as_ref().filter(|_| options.std_errors && solution.status == Status::Minimum)
        {
            let is_regular = solution.hessian.as_ref().is_some_and(|hessian| hessian.verdict == Verdict::Nondegenerate);
            solution.std_errors = if is_regular { self.standard_errors(point.as_slice())? } else { None };
            let warning = "there are no standard errors, since the Hessian is singular, too large or not defined there";
            solution.warnings.extend(solution.std_errors.is_none().then(|| warning.into()));
        }
        Ok(solution)
    }

    fn standard_errors(&self, x: &[f64]) -> Result<Option<Values>, Error> {
        let nlp = self.nlp()?;
        let is_free = |&i: &usize| {
            !self.model.variables[i].integer
                && ![self.model.variables[i].range().lo, self.model.variables[i].range().hi].contains(&x[i])
        };
        let free: Vec<usize> = (0..x.len()).filter(is_free).collect();
        let hessian = (x.len() <= limits::DENSE_HESSIAN).then(|| nlp.compiled.evaluator().hessian(x)).transpose()?;
        Ok(hessian.and_then(|hessian| symmetric_inverse(&restrict(&hessian, &free))).map(|covariance| {
            self.point(
                &(0..x.len())
                    .map(|i| free.binary_search(&i).map_or(f64::NAN, |k| covariance[(k, k)].sqrt()))
                    .collect::<Vec<_>>(),
            )
        }))
    }

    fn solve(&self, options: &Options) -> Result<Solution, Error> {
        let budget = options.budget()?.showing(self.sign(), self.offset.value);
        let mut choices = self.choices(options)?;
        if choices.method == Method::Auto {
            let compiled = std::cell::Cell::new(0.0);
            let compile = || self.nlp().map(|nlp| &**nlp).inspect(|_| compiled.set(budget.seconds()));
            let request = auto::Request {
                start: Some(&choices.start),
                target: choices.target,
                offset: self.offset.value,
                fills_time: true,
                ..Default::default()
            };
            if self.model.rows.is_empty() {
                let outcome = auto::run(&self.minimised, compile, request, &budget)?;
                return Ok(self.solution(&outcome, self.run(Method::Auto, outcome.stop, compiled.get(), &budget)));
            }
            let nlp = compile()?;
            let (outcome, multipliers) = rescale::run(nlp, request, &budget)?;
            let constraints = outcome
                .minima
                .first()
                .map(|best| self.constraints_at(nlp, &best.at.x, &multipliers))
                .unwrap_or_default();
            return Ok(Solution {
                constraints,
                ..self.solution(&outcome, self.run(Method::Auto, outcome.stop, compiled.get(), &budget))
            });
        }
        self.refuse_constraints(&format!("--method {}", choices.method))?;
        let (nlp, compiled) = (self.nlp()?, budget.seconds());
        let briefly = budget.clone();
        let known = options.e_auto.then(|| self.terrain(BRIEF, &briefly)).transpose()?;
        choices.depth = choices.depth.or(known.as_ref().and_then(|terrain| terrain.best_e(options.delta)));
        let (outcome, annealed) = scheme::run(nlp, &choices, Survey::of(nlp, &budget), &budget)?;
        let run =
            Run { annealing: Some(annealing(&annealed)), ..self.run(choices.method, outcome.stop, compiled, &budget) };
        let mut solution = self.solution(&outcome, run);
        if choices.method == Method::Langevin {
            let terrain = known.map_or_else(|| self.map_round(outcome, BRIEF, &briefly), Ok)?;
            solution.theory = Some(terrain.theory(annealed.schedule, options.delta, true));
            solution.run.seconds.total = self.reading_seconds + budget.seconds();
        }
        Ok(solution)
    }

    /// The automatic search in the service of another command.
    pub(super) fn search(&self, effort: u64, budget: &Budget) -> Result<Outcome, Error> {
        let request = auto::Request { effort, offset: self.offset.value, ..Default::default() };
        if self.model.rows.is_empty() {
            return auto::run(&self.minimised, || self.nlp().map(|nlp| &**nlp), request, budget);
        }
        Ok(rescale::run(self.nlp()?, request, budget)?.0)
    }

    /// The record of a run that began its search at `began` and ends now.
    pub(super) fn run(&self, method: Method, stop: Stop, began: f64, budget: &Budget) -> Run {
        let (read, now) = (self.reading_seconds, budget.seconds());
        let seconds = Seconds { compile: read + began, search: now - began, total: read + now };
        Run {
            method,
            seed: budget.seed,
            chains: 0,
            agreeing: None,
            chain_steps: 0,
            stop,
            seconds,
            annealing: None,
            history: Vec::new(),
        }
    }

    fn solution(&self, outcome: &Outcome, run: Run) -> Solution {
        let (best, has_minimum) =
            (outcome.minima.first().map(|best| self.minimum(best)), outcome.status == Status::Minimum);
        let moment = |m: &crate::global::Moment| Moment {
            chain_steps: m.steps,
            best: finite(self.as_typed(m.best)),
            temperature: finite(m.temperature),
        };
        let Outcome { chains, agreeing, chain_steps, .. } = *outcome;
        let history = outcome.history.iter().map(moment).collect();
        // A constant that was not computed accurately leaves the value itself in doubt.
        let is_exact = self.offset.range.width() <= 1e-12 * self.offset.value.abs().max(1.0);
        let others = outcome.minima.iter().skip(usize::from(!has_minimum));
        answer!(Solution, self.model, [], {
            status: outcome.status,
            value: best.as_ref().and_then(|best| best.value),
            point: best.as_ref().map(|best| best.point.clone()),
            hessian: best.filter(|_| has_minimum).map(|best| best.hessian),
            minima: others.map(|minimum| self.minimum(minimum)).collect(),

            proved: outcome.stop == Stop::Proved && (outcome.status == Status::Infeasible || has_minimum && is_exact),
            target_met: None,
            shown: self.shown(outcome.minima.first().map_or(&[], |best| &best.at.x)),
            constraints: Vec::new(),
            std_errors: None,
            theory: None,
            run: Run { chains, agreeing, chain_steps, history, ..run },
        })
    }

    pub(crate) fn choices(&self, options: &Options) -> Result<Choices, Error> {
        let tunes_chains = [options.e, options.eta0, options.theta].iter().any(Option::is_some)
            || options.e_auto
            || options.chains.is_some()
            || options.steps.is_some();
        if tunes_chains && options.method == Some(Method::Auto) {
            return Err(Error::new("the automatic search takes no E, eta0, theta, chains or steps")
                .with_help("leave them out, or name another method"));
        }
        Ok(Choices {
            method: options.method.unwrap_or(if tunes_chains { Method::Langevin } else { Method::Auto }),
            depth: options.e,
            eta0: options.eta0,
            theta: options.theta,
            chains: options.chains,
            steps: options.steps,
            start: self.start(&options.start)?,
            target: options.target.map(|target| self.sign() * target - self.offset.value),
        })
    }

    fn minimum(&self, minimum: &crate::global::Minimum) -> Minimum {
        let x = &minimum.at.x;
        Minimum {
            value: finite(self.model.formula.value(x)),
            point: self.point(x),
            hessian: self.hessian_as_typed(&minimum.class),
        }
    }

    pub(crate) fn hessian_as_typed(&self, class: &Classification) -> Hessian {
        let (mut eigenvalues, mut index) = (class.eigenvalues.clone(), class.index);
        if self.model.maximize {
            eigenvalues = eigenvalues.into_iter().rev().map(|value| 0.0 - value).collect();
            index = if class.verdict == Verdict::Nonsmooth {
                0
            } else {
                class.free.saturating_sub(class.index + class.zero_modes)
            };
        }
        let basis = crate::claims::critical::verdict_basis(class);
        Hessian { verdict: class.verdict, basis, eigenvalues, index, zero_modes: class.zero_modes }
    }
}

fn annealing(annealed: &Annealed) -> Annealing {
    let Annealed { schedule, clock, tamed, rejected, in_best_well } = *annealed;
    Annealing {
        e: schedule.depth,
        eta0: schedule.eta0,
        theta: schedule.theta,
        time: clock.time.min(f64::MAX),
        tamed,
        rejected,
        in_best_well,
    }
}
