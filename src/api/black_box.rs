//! Minimising a function that can only be called.

use super::record::{SCHEMA, finite};
use super::{Constraint, Hessian, Minimum, Options, Run, Seconds, Solution, Values};
use crate::error::Error;
use crate::outcome::{Basis, Method, Sense, Status, Stop, Verdict};
use crate::pointwise::{End, Function, Outcome, Point, Task, minimise_globally, minimise_locally};
use std::sync::Arc;
use std::time::Instant;

/// A constraint within this share of its limit, or of 1, is active.
const ACTIVE: f64 = 1e-7;

type Closure<'a> = Box<dyn Fn(&[f64]) -> f64 + Sync + 'a>;

/// A function that can only be called, such as a simulator. Nothing is proved of it.
///
/// ```
/// use sa_jit::{BlackBox, Options};
///
/// let wells = |x: &[f64]| x[0].powi(4) - 3.0 * x[0] * x[0] + 0.5 * x[0];
/// let solution = BlackBox::new(&[(-3.0, 3.0)], wells).minimize(&Options::new())?;
/// assert!((solution.value().unwrap() + 2.87245688).abs() < 1e-8);
/// # Ok::<(), sa_jit::Error>(())
/// ```
#[must_use]
pub struct BlackBox<'a> {
    task: Task,
    /// The objective, and then the constraints.
    outputs: Vec<Closure<'a>>,
    integrality: Option<Vec<bool>>,
}

impl Function for BlackBox<'_> {
    fn values(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
        points.iter().map(|x| self.outputs.iter().map(|output| output(x)).collect()).collect()
    }
}

impl<'a> BlackBox<'a> {
    /// The variables are called `x[0]`, `x[1]` and so on. A bound may be infinite. NaN marks a point outside the problem.
    pub fn new(bounds: &[(f64, f64)], objective: impl Fn(&[f64]) -> f64 + Sync + 'a) -> Self {
        let variables = bounds.iter().map(|&(lower, upper)| (lower, upper, false)).collect();
        Self { task: Task { variables, ..Task::default() }, outputs: vec![Box::new(objective)], integrality: None }
    }

    /// Requires `lower <= function(x) <= upper`.
    pub fn constraint(mut self, lower: f64, upper: f64, function: impl Fn(&[f64]) -> f64 + Sync + 'a) -> Self {
        self.task.rows.push((lower, upper));
        self.outputs.push(Box::new(function));
        self
    }

    /// For each variable, whether it is an integer.
    pub fn integrality(mut self, are_whole: &[bool]) -> Self {
        self.integrality = Some(are_whole.to_vec());
        self
    }

    /// A hard limit on the calls of the objective, which [`Run::chain_steps`] counts.
    pub fn most_calls(mut self, calls: u64) -> Self {
        self.task.most_calls = Some(calls);
        self
    }

    /// Searches for the global minimum, or with [`Options::local`] descends from the start. It also reads the options
    /// `start`, `target`, `time`, `seed` and `threads`, which is by default 1.
    pub fn minimize(&self, options: &Options) -> Result<Solution, Error> {
        let mut task = Task { target: options.target, ..self.task.clone() };
        if let Some(are_whole) = &self.integrality {
            if are_whole.len() != task.len() {
                let (given, wanted) = (are_whole.len(), task.len());
                return Err(Error::new(format!("the integrality is for {given} variables, but there are {wanted}")));
            }
            task.variables.iter_mut().zip(are_whole).for_each(|(variable, &is_whole)| variable.2 = is_whole);
        }
        task.check()?;
        let names = task.names();
        for (name, x) in &options.start {
            let place = names.iter().position(|known| known == name);
            let place = place.ok_or_else(|| Error::new(format!("the start names `{name}`, which is no variable")))?;
            let mut start = task.first_point();
            start[place] = *x;
            task.start = Some(start);
        }
        let began = Instant::now();
        let outcome = task.minimize(self, options)?;
        Ok(task.solution(&outcome, options, began.elapsed().as_secs_f64()))
    }
}

impl Task {
    fn names(&self) -> Arc<[String]> {
        (0..self.len()).map(|k| format!("x[{k}]")).collect()
    }

    pub fn minimize(&self, function: &dyn Function, options: &Options) -> Result<Outcome, Error> {
        self.check()?;
        let budget = options.clone().threads(options.threads.unwrap_or(1)).budget()?;
        Ok(if options.local {
            minimise_locally(function, self, &budget)
        } else {
            minimise_globally(function, self, &budget)
        })
    }

    fn constraints_at(&self, point: &Point) -> Vec<Constraint> {
        let values = &point.outputs[point.outputs.len() - self.rows.len()..];
        let constraint = |(k, (&value, &(lower, upper))): (usize, (&f64, &(f64, f64)))| {
            let excess = (lower - value).max(value - upper);
            let active = excess > -ACTIVE * value.abs().max(1.0);
            Constraint {
                label: format!("constraint {k}"),
                name: None,
                active,
                violation: finite(excess.max(0.0)),
                multiplier: None,
            }
        };
        values.iter().zip(&self.rows).enumerate().map(constraint).collect()
    }

    /// An outcome in the form of any other solution.
    pub fn solution(&self, outcome: &Outcome, options: &Options, seconds: f64) -> Solution {
        let names = self.names();
        let best = outcome.best.as_ref().filter(|best| best.value.is_finite());
        // A search that was cut short has a minimum once some descent has ended.
        let has_minimum = matches!(outcome.end, End::Settled | End::Target) || !outcome.minima.is_empty();
        let status = match best {
            _ if outcome.end == End::Unbounded => Status::Unbounded,
            Some(best) if best.is_feasible() && has_minimum => Status::Minimum,
            Some(_) if outcome.end == End::Settled => Status::Infeasible,
            None if outcome.end == End::Settled => Status::Undefined,
            _ => Status::NotFound,
        };
        let minimum = |point: &Point| Minimum {
            value: finite(point.value),
            point: Values::new(&names, point.x.iter().copied()),
            hessian: Hessian {
                verdict: Verdict::Unknown,
                basis: Basis::Estimate,
                eigenvalues: Vec::new(),
                index: 0,
                zero_modes: 0,
            },
            share: None,
        };
        let others = outcome.minima.iter().skip(1);
        let run = Run {
            method: Method::Auto,
            seed: options.seed.unwrap_or(0),
            chains: outcome.runs,
            agreeing: Some(outcome.agreeing),
            chain_steps: outcome.calls,
            stop: match outcome.end {
                End::Target => Stop::Target,
                End::Time => Stop::Time,
                End::Interrupted => Stop::Interrupted,
                _ => Stop::Work,
            },
            seconds: Seconds { compile: 0.0, search: seconds, total: seconds },
            annealing: None,
            history: Vec::new(),
            trace: Vec::new(),
        };
        Solution {
            schema: SCHEMA,
            variables: names.to_vec(),
            sense: Sense::Minimize,
            warnings: Vec::new(),
            reading: None,
            status,
            value: best.map(|best| best.value),
            log_value: None,
            point: best.map(|best| Values::new(&names, best.x.iter().copied())),
            hessian: None,
            minima: best.into_iter().chain(others).filter(|_| status == Status::Minimum).map(minimum).collect(),
            other_extrema: Vec::new(),
            more_ties: false,
            proved: false,
            attained: None,
            lower: None,
            upper: None,
            target_met: self.target.map(|_| outcome.end == End::Target),
            shown: Values::new(&Arc::from([]), []),
            constraints: best.map_or_else(Vec::new, |best| self.constraints_at(best)),
            bound_multipliers: Default::default(),
            digits: None,
            closed_form: None,
            std_errors: None,
            shown_errors: None,
            intervals: None,
            ci: None,
            theory: None,
            run,
            stats: Vec::new(),
        }
    }
}
