//! Fits differential equations through a row of easier problems, each of which begins where the last one ended.
//!
//! Over a long span an oscillator's fit has a minimum for each way to slip by a cycle, and a growth that is a little
//! too fast misses by decades. Two kinds of problem have few minima. One has only the first part of the data. In the
//! other, each measured state is put back on the data at every row, so that only the change from row to row is fitted.
//! That is multiple shooting with the data as nodes, or gradient matching in integral form, and hidden states go along.

use super::data::Data;
use super::evaluator::{Projected, brief_descent, run_ending_at};
use super::projection::Projection;
use super::residuals::Residuals;
use super::scales::Scales;
use super::separation::Separation;
use super::units::{self, ScalingLaw};
use crate::budget::Random;
use crate::model::Variable;
use crate::nlp::Found;
use crate::nlp::region::normal;
use crate::ode::LANES;
use crate::search::{Evaluator, Method, Run, RunPlan};
use rand::RngExt;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The share of the times that each span has.
const SHARES: [f64; 3] = [0.125, 0.25, 0.5];
/// The shares of the way to the data by which the states are moved, in turn.
const NUDGES: [f64; 3] = [1.0, 0.3, 0.08];
/// The runs take these routes in turn.
const ROUTES: [Route; 6] =
    [Route::Nudged(3), Route::Spans(0), Route::Nudged(2), Route::Spans(2), Route::Spans(3), Route::Spans(1)];
/// The prior can be wrong by decades, as where a term is far smaller than its state allows. So the parameters of the
/// best draw are also tried at these multiples, all together and then one by one.
const DECADES: [f64; LANES] = [1e-5, 3e-4, 1e-2, 0.1, 10.0, 1e2, 3e3, 1e5];
/// A run begins at the best of so many batches of random parameters.
const BATCHES: usize = 6;
/// A draw replaces the best if it leaves less than this share. A smaller gain would lead out onto a plateau.
const CLEAR_GAIN: f64 = 0.8;
/// A descent's evaluations, and the share of its value at which it ends: on an easier problem, and on the whole.
const EVALUATIONS_ON_THE_WAY: usize = 10;
const RESOLUTION_ON_THE_WAY: f64 = 1e-2;
const EVALUATIONS: usize = 60;
const RESOLUTION: f64 = 1e-6;
/// The quickest change that is looked for takes this share of the whole span, or the time to this share of the times.
const QUICKEST_SHARE_OF_SPAN: f64 = 1.0 / 30.0;
const QUICKEST_SHARE_OF_TIMES: f64 = 0.15;
/// The chance that a draw is negative, where its bounds allow either sign.
const SURPRISE: f64 = 0.15;
/// Two fits are the same within this share of their value, or so many times the solver's error.
const SAME_FIT: f64 = 1e-3;
const SOLVERS_ERRORS: f64 = 200.0;

/// The easier problems that come before the whole one: the last so many of a kind.
#[derive(Clone, Copy)]
enum Route {
    Spans(usize),
    Nudged(usize),
}

/// What the data and the equations suggest of the parameters, before any is fitted.
pub struct Prior {
    laws: FxHashMap<usize, ScalingLaw>,
    /// When the initial values hold.
    origin: f64,
    /// How far the rows' times are from the origin, ascending.
    times: Vec<f64>,
}

impl Prior {
    pub fn of(data: &Data) -> Self {
        let origin = data.formulas.dynamics.as_ref().map_or(0.0, |dynamics| dynamics.system.start);
        let times = data.segments.iter().flat_map(|segment| &segment.states).flat_map(|(_, times)| times.iter());
        let mut times: Vec<f64> = times.map(|time| (time - origin).abs()).filter(|&time| time > 0.0).collect();
        times.sort_by(f64::total_cmp);
        Self { laws: units::scaling_laws(data, None), origin, times }
    }

    /// The time within which this share of the rows' times lie.
    fn time_at(&self, share: f64) -> f64 {
        let rank = share * self.times.len().saturating_sub(1) as f64;
        self.times.get(rank as usize).copied().unwrap_or(1.0)
    }

    fn law(&self, parameter: usize) -> ScalingLaw {
        self.laws.get(&parameter).copied().unwrap_or_default()
    }

    /// The parameters' sizes if the states change over the whole span.
    pub fn scales(&self, separation: &Separation) -> Scales {
        Scales::of_sizes(separation, |parameter| self.law(parameter).log_size(self.time_at(1.0).ln()).exp())
    }

    /// The logarithm of a time in which a state may change.
    fn draw_log_time(&self, random: &mut Random) -> f64 {
        let slowest = self.time_at(1.0);
        let quickest = (QUICKEST_SHARE_OF_SPAN * slowest).min(self.time_at(QUICKEST_SHARE_OF_TIMES));
        quickest.ln() + (slowest.ln() - quickest.ln()) * random.random::<f64>()
    }

    fn draw_one(&self, parameter: usize, variable: &Variable, log_time: f64, random: &mut Random) -> f64 {
        let range = variable.range();
        let size = (self.law(parameter).log_size(log_time) + normal(random)).exp();
        let is_negative = range.hi <= 0.0 || (range.lo < 0.0 && random.random_bool(SURPRISE));
        let likely = if is_negative { -size } else { size };
        let x = if range.contains(likely) {
            likely
        } else if range.is_bounded() {
            range.lo + range.width() * random.random::<f64>()
        } else if range.lo.is_finite() {
            range.lo + size
        } else {
            range.hi - size
        };
        if variable.integer { x.round().clamp(range.lo, range.hi) } else { x }
    }

    /// The nonlinear parameters, of which those that `start` gives are kept. In half the draws, all share one time.
    fn draw(&self, separation: &Separation, start: Option<&[f64]>, random: &mut Random) -> Vec<f64> {
        let common_time = random.random_bool(0.5).then(|| self.draw_log_time(random));
        let mut x = start.map_or_else(|| vec![f64::NAN; separation.nonlinear.len()], <[f64]>::to_vec);
        for (x, &parameter) in x.iter_mut().zip(&separation.nonlinear).filter(|(x, _)| x.is_nan()) {
            let log_time = common_time.unwrap_or_else(|| self.draw_log_time(random));
            *x = self.draw_one(parameter, &separation.variables[parameter], log_time, random);
        }
        x
    }

    /// The data without the rows that look past this share of the times.
    fn early_part(&self, data: &Data, share: f64) -> Data {
        let end = self.time_at(share);
        data.with_segments(data.segments.iter().map(|segment| {
            let is_early = |row: usize| segment.states.iter().all(|(_, times)| (times[row] - self.origin).abs() <= end);
            let early: Vec<u32> = (0..segment.rows() as u32).filter(|&row| is_early(row as usize)).collect();
            segment.with_rows(&early)
        }))
    }
}

pub struct Spans {
    projected: Arc<Projected>,
    prior: Prior,
    /// Shortest first.
    spans: Vec<Residuals>,
    /// Most firmly first. There are none if no state is measured.
    nudged: Vec<Residuals>,
}

/// Makes the lowest of some points the best, if it is lower.
fn offer(points: Vec<Vec<f64>>, problem: &mut Projection, best: &mut Option<Found>) {
    for (trial, x) in problem.project_each(&points).into_iter().zip(points) {
        let value = trial.map_or(f64::INFINITY, |trial| trial.rss / problem.residuals.size);
        if value < best.as_ref().map_or(f64::INFINITY, |best| CLEAR_GAIN * best.value) {
            *best = Some(Found { x, value });
        }
    }
}

impl Spans {
    pub fn new(projected: Arc<Projected>, prior: Prior) -> Self {
        let Projected { residuals, separation, .. } = &*projected;
        let parameters = separation.nonlinear.len() + separation.linear().count();
        let mut parts = SHARES.map(|share| prior.early_part(&residuals.data, share)).to_vec();
        parts.retain(|part| part.rows() > parameters);
        let spans = parts.into_iter().map(|part| residuals.on(part)).collect();
        let nudged = NUDGES.into_iter().map_while(|share| residuals.nudged(share)).collect();
        Self { spans, nudged, prior, projected }
    }

    /// The problems of the run that has this number. The last is the whole one.
    fn route(&self, number: usize) -> Vec<&Residuals> {
        let (easier, count) = match ROUTES[number % ROUTES.len()] {
            Route::Nudged(count) if !self.nudged.is_empty() => (&self.nudged, count),
            Route::Nudged(count) | Route::Spans(count) => (&self.spans, count),
        };
        easier[easier.len().saturating_sub(count)..].iter().chain([&*self.projected.residuals]).collect()
    }

    /// The best of some draws from the prior, and then of each parameter's decades. What `start` gives is kept.
    fn best_draw(&self, problem: &mut Projection, start: Option<&[f64]>, random: &mut Random) -> Option<Found> {
        let separation = problem.separation;
        let mut best = None;
        for _ in 0..BATCHES {
            offer((0..LANES).map(|_| self.prior.draw(separation, start, random)).collect(), problem, &mut best);
        }
        let n = separation.nonlinear.len();
        let is_open = |&k: &usize| {
            start.is_none_or(|start| start[k].is_nan()) && !separation.variables[separation.nonlinear[k]].integer
        };
        for scanned in std::iter::once(0..n).chain((0..n).map(|k| k..k + 1)) {
            let open: Vec<usize> = scanned.filter(is_open).collect();
            let mut points = vec![best.as_ref()?.x.clone(); if open.is_empty() { 0 } else { LANES }];
            for (x, by) in points.iter_mut().zip(DECADES) {
                open.iter().for_each(|&k| x[k] *= by);
            }
            points.retain(|x| separation.admits(x));
            offer(points, problem, &mut best);
        }
        best
    }
}

impl Method for Spans {
    fn name(&self) -> &'static str {
        "spans and nudges"
    }

    fn expected_steps(&self, _: &dyn Evaluator) -> u64 {
        (BATCHES + EVALUATIONS) as u64
    }

    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, mut random: Random) -> Run {
        let Projected { residuals, separation, .. } = &*self.projected;
        let mut spans: Vec<Projection> =
            self.route(plan.number).into_iter().map(|problem| Projection::new(problem, separation)).collect();
        let last = spans.len() - 1;

        let mut best = self.best_draw(&mut spans[0], plan.start, &mut random);
        for (k, span) in spans.iter_mut().enumerate() {
            let Some(from) = best else { break };
            let goal = if k < last {
                brief_descent(EVALUATIONS_ON_THE_WAY, RESOLUTION_ON_THE_WAY, from.value)
            } else {
                brief_descent(EVALUATIONS, RESOLUTION, from.value)
            };
            let end = span.descend(&from.x, &goal, plan.budget).end;
            best = end.map(|end| Found {
                x: separation.nonlinear_part(&end.parameters),
                value: end.rss / span.residuals.size,
            });
        }
        let work: u64 = spans.iter().map(|span| span.scratch.solutions.work).sum();
        let error = SOLVERS_ERRORS * residuals.precision;
        run_ending_at(best, work / evaluator.step_cost() + 1, |value| SAME_FIT * value + error * (value.sqrt() + error))
    }
}
