//! Runs a search and words its outcome for the formula as it was typed.

use super::record::{answer, finite};
use super::solution::{Hessian, Minimum, Moment, Run, Seconds, Solution};
use super::{Options, Problem};
use crate::budget::Budget;
use crate::claims::optimum::Standard;
use crate::error::{Error, unless_stopped};
use crate::global::annealing::{self, Annealed};
use crate::global::{Outcome, Request, driver};
use crate::landscape::{BRIEF, Point};
use crate::langevin::survey::Survey;
use crate::outcome::{Method, Status, Stop, Verdict};
use crate::phrase::OptionName;
use crate::search::SearchOptions;
use crate::sorting::SortByValue;
use crate::verify::{Classification, checked_value};

/// The part of a time limit that the search gets if standard errors are to follow.
const SEARCH_SHARE_BEFORE_ERRORS: f64 = 0.7;
/// A formula with no minimum gets its local extrema if it has at most this many variables, and so many of each kind.
const FEW_VARIABLES: usize = 4;
const MOST_EXTREMA: usize = 10;
/// A value whose logarithm is below this is about to lose digits to underflow.
const TINY_LOGARITHM: f64 = -700.0;

impl Problem {
    /// Finds the global minimum, or after `maximize` the global maximum.
    pub fn minimize(&self, options: &Options) -> Result<Solution, Error> {
        self.minimizing(options).map(|(solution, _)| solution)
    }

    pub(super) fn minimizing(&self, options: &Options) -> Result<(Solution, Outcome), Error> {
        self.refuse_inequality()?;
        self.check_likelihood(options)?;
        options.check_digits()?;
        let budget = self.budget(options)?.showing(self.sign(), self.offset.value);
        let is_likelihood = options.std_errors || options.ci.is_some();
        let share = if is_likelihood { SEARCH_SHARE_BEFORE_ERRORS } else { 1.0 };
        let (mut solution, outcome) = self.solve(options, budget.share_of_time(share))?;
        solution.withhold_if_stalled();
        let value = solution.value.filter(|_| !matches!(solution.status, Status::Infeasible | Status::NotFound));
        solution.target_met =
            options.target.map(|target| value.is_some_and(|value| self.sign() * (value - target) <= 0.0));
        if is_likelihood && solution.status == Status::Minimum {
            self.add_uncertainty(&mut solution, options, &budget.with_grace())?;
        }
        if solution.status == Status::Minimum {
            self.add_digits(&mut solution, &outcome, options.digits, &budget.with_grace());
        }
        let answer = solution.point.as_ref().map(|point| point.as_slice());
        solution.warnings.extend(self.failures(answer).filter(|_| !solution.proved));
        solution.stats = super::stats::stats(&budget);
        Ok((solution, outcome))
    }

    fn solve(&self, options: &Options, budget: Budget) -> Result<(Solution, Outcome), Error> {
        let choices = self.choices(options)?;
        let standard = Standard::plain(self.offset);
        if choices.method == Method::Auto {
            let compiled = std::cell::Cell::new(0.0);
            let compile = || self.nlp_within(&budget).cloned().inspect(|_| compiled.set(budget.seconds()));
            let start = choices.start.iter().any(|x| !x.is_nan()).then(|| self.model.places(&choices.start));
            let search = SearchOptions { fills_time: true, target: choices.target, start, stream: 0 };
            let outcome = driver::solve(&self.minimised, compile, Request { standard, search }, &budget)?;
            let outcome = self.without_doubt(self.candid(outcome), &budget).map(|outcome| self.candid(outcome))?;
            let extrema = self.local_extrema(&outcome, &budget)?;
            let mut solution =
                self.solution(&outcome, self.run(Method::Auto, outcome.effort.stop, compiled.get(), &budget));
            if let Some([minima, maxima]) = extrema {
                solution.minima = if minima.len() > solution.minima.len() { minima } else { solution.minima };
                solution.other_extrema = maxima;
            }
            let (constraints, bound_multipliers) = self.constraints_of(&outcome, &budget.with_grace())?;
            return Ok((Solution { constraints, bound_multipliers, ..solution }, outcome));
        }
        let method_option = options.spell(OptionName::Method.with(choices.method));
        self.refuse_constraints(&method_option)?;
        let nlp = self.nlp_within(&budget)?;
        let compiled = budget.seconds();

        let known = match choices.method {
            Method::Control => Some(self.holding_terrain(&method_option, &budget)?.0),
            _ => options.e_auto.then(|| self.terrain(BRIEF, &budget)).transpose()?,
        };
        let survey = Survey::of(nlp, &budget);
        let setting = self.setting(options, &choices, known.as_ref(), &survey, &budget)?;
        let (findings, Annealed { course, in_best_well }) =
            annealing::run(nlp, &choices, &setting.variant, &setting.schedule, &budget)?;
        let outcome = self.without_doubt(findings.judged(&standard), &budget)?;
        let run = self.run(choices.method, outcome.effort.stop, compiled, &budget);
        let (run, warnings) = self.annealed(run, &setting, course, in_best_well)?;
        let mut solution = self.solution(&outcome, run);
        solution.warnings.extend(warnings);
        if choices.method == Method::Langevin && setting.formula.is_none() {
            let terrain = match known {
                Some(terrain) => terrain,
                None => self.map_round(
                    annealing::with_survey(nlp, &outcome, survey, &budget)?.judged(&standard),
                    BRIEF,
                    &budget,
                )?,
            };
            solution.theory = Some(terrain.theory(&setting, options.delta, true));
            solution.run.seconds.total = self.reading_seconds + budget.seconds();
        }
        Ok((solution, outcome))
    }

    /// Where a small formula has no minimum, its local minima and maxima are what its author was after.
    fn local_extrema(&self, outcome: &Outcome, budget: &Budget) -> Result<Option<[Vec<Minimum>; 2]>, Error> {
        let has_none = matches!(outcome.status(), Status::Unbounded | Status::NotAttained);
        let is_plain =
            !self.model.is_constrained() && !self.model.formula.has_operators() && !self.model.notes.has_estimated();
        if !has_none || !is_plain || self.names.len() > FEW_VARIABLES || budget.is_over() {
            return Ok(None);
        }
        let Some(mut map) = unless_stopped(self.map_of(outcome, BRIEF, budget))?.flatten() else { return Ok(None) };
        // The kind of a degenerate point comes from descents, which an unfinished hunt may not have made.
        let doubtful = if map.exhausted { &[Verdict::Unknown][..] } else { &[Verdict::Unknown, Verdict::Degenerate] };
        map.points.retain(|point| !doubtful.contains(&point.class.verdict));
        map.points.sort_ascending(|point| point.at.value);
        let listed = |point: &Point| self.extremum(&point.at.x, &point.class, None);
        let minima = map.points.iter().filter(|point| point.is_minimum).take(MOST_EXTREMA);
        let maxima = map.points.iter().rev().filter(|point| point.is_maximum).take(MOST_EXTREMA);
        Ok(Some([minima.map(listed).collect(), maxima.map(listed).collect()]))
    }

    /// The automatic search in the service of another command.
    pub(super) fn search(&self, work: u64, budget: &Budget) -> Result<Outcome, Error> {
        let request = Request { standard: Standard::plain(self.offset), search: SearchOptions::default() };
        driver::solve(&self.minimised, || self.nlp_within(budget).cloned(), request, &budget.with_work(work))
    }

    /// The record of a run that began its search at `began` and ends now.
    pub(super) fn run(&self, method: Method, stop: Stop, began: f64, budget: &Budget) -> Run {
        let read = self.reading_seconds;
        let now = budget.seconds();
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
            trace: Vec::new(),
        }
    }

    fn solution(&self, outcome: &Outcome, run: Run) -> Solution {
        let best = outcome.minima.first().map(|best| self.minimum(best));
        let has_minimum = outcome.status() == Status::Minimum;
        let moment = |m: &crate::search::Moment| Moment {
            chain_steps: m.steps,
            best: finite(self.as_typed(m.best)),
            temperature: finite(m.temperature),
        };
        let chains = outcome.effort.chains;
        let agreeing = outcome.effort.agreeing;
        let chain_steps = outcome.effort.chain_steps;
        let history = outcome.effort.history.iter().map(moment).collect();

        let (lower, upper) = self.bounds_as_typed(outcome.claim.bounds());
        let others = outcome.minima.iter().skip(usize::from(!has_minimum));
        answer!(Solution, self.model, self.near_miss(outcome), {
            status: outcome.status(),
            value: best.as_ref().and_then(|best| best.value),
            log_value: outcome.logarithm.filter(|&size| has_minimum && size < TINY_LOGARITHM && self.offset.is(0.0)),
            point: best.as_ref().map(|best| best.point.clone()),
            hessian: best.filter(|_| has_minimum).map(|best| best.hessian),
            minima: others.map(|minimum| self.minimum(minimum)).collect(),
            other_extrema: Vec::new(),
            more_ties: has_minimum && outcome.minima.first().is_some_and(|best| best.has_more_ties),
            proved: outcome.claim.is_proved(),
            attained: outcome.claim.attained(),
            lower,
            upper,
            target_met: None,
            shown: self.shown(&outcome.minima.first().map_or(Vec::new(), |best| self.model.chosen(&best.at.x))),
            constraints: Vec::new(),
            bound_multipliers: Default::default(),
            digits: None,
            closed_form: None,
            std_errors: None,
            shown_errors: None,
            intervals: None,
            ci: None,
            theory: None,
            run: Run { chains, agreeing, chain_steps, history, ..run },
        })
    }

    fn minimum(&self, minimum: &crate::global::Minimum) -> Minimum {
        self.extremum(&self.model.chosen(&minimum.at.x), &minimum.class, minimum.share)
    }

    fn extremum(&self, x: &[f64], class: &Classification, share: Option<f64>) -> Minimum {
        Minimum {
            value: finite(checked_value(&self.model.formula, &self.model.variables, x)),
            share,
            point: self.point(x),
            hessian: self.hessian_as_typed(class),
        }
    }

    pub(crate) fn hessian_as_typed(&self, class: &Classification) -> Hessian {
        let mut eigenvalues = class.eigenvalues.clone();
        let mut index = class.index;
        if self.model.maximize {
            eigenvalues = eigenvalues.into_iter().rev().map(|value| 0.0 - value).collect();
            index = if matches!(class.verdict, Verdict::Nonsmooth | Verdict::Unknown) {
                0
            } else {
                class.free.saturating_sub(class.index + class.zero_modes)
            };
        }
        let basis = crate::claims::critical::verdict_basis(class);
        Hessian { verdict: class.verdict, basis, eigenvalues, index, zero_modes: class.zero_modes }
    }
}
