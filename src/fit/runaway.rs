//! Finds the parameters whose best value is infinite, so that the search only stopped somewhere along the way.
//!
//! Such a parameter can grow at no cost, but cannot shrink. One that does not matter can do both.

use super::problem::LeastSquares;
use super::statistics::Uncertainty;
use crate::budget::Budget;
use crate::least_squares::rounding::doubt;
use crate::least_squares::{Projection, Separation, Trial};
use std::collections::BTreeSet;

/// A runaway can grow by these factors. They are not whole, so that a wave does not meet its alias, and small, so that an
/// exponential does not overflow.
const OUTWARD: [f64; 2] = [1.37, 2.09];
/// A runaway cannot shrink by all of these factors.
const INWARD: [f64; 7] = [1e-1, 1e-2, 1e-4, 1e-8, 1e-16, 1e-32, 1e-64];
/// Parameters may run off together if correlation inflates their variances so many times.
const COLLINEAR: f64 = 1e4;
/// This much inflation is enough if doubling a parameter moves the sum of squares by less than `NO_EFFECT` of the data.
const CORRELATED: f64 = 2.0;
const NO_EFFECT: f64 = 1e-10;
/// Beside a parameter beyond this size or its reciprocal, it may be overflow that ends a valley.
const EXTREME: f64 = 1e100;
/// Going back by twice the share `BACK` raises the sum four times as much as by once from a minimum, and twice as much
/// on a slope. `ON_A_SLOPE` lies between.
const BACK: f64 = 0.05;
const ON_A_SLOPE: f64 = 3.0;
/// The search for runaways ends after so many suspects have turned out to be none.
const MOST_CLEARED: usize = 8;
/// The evaluations of each refit.
const EVALUATIONS: usize = 200;
/// Far along a valley, differential equations can take a thousand times the steps. So a valley gets the work of so many
/// solutions at the best fit.
const SOLUTIONS: u64 = 1000;
/// While the fit improves, a suspect grows by the first of [`OUTWARD`] up to so many times.
const MOST_STRIDES: usize = 30;
/// On the way in, a suspect shrinks by this factor a refit, so many times, before it takes the leaps of [`INWARD`].
const SHRINKING: f64 = 0.5;
const SHORT_STEPS: i32 = 3;
/// A refit is clearly worse by this share.
const CLEARLY_WORSE: f64 = 1e-6;
/// Another parameter goes along with a runaway if it shrinks below this share of itself on the way in.
const GONE_ALONG: f64 = 0.75;
/// A short step towards a cancellation multiplies the rounding error by more than this.
const MORE_CANCELLED: f64 = 1.5;

#[derive(Default)]
pub struct Runaways {
    /// The parameters whose best value is infinite, ascending.
    pub parameters: Vec<usize>,
    /// The runaways, and the parameters that drift with them.
    pub unfixed: Vec<usize>,
    /// A better fit, if the search had only stopped short of a finite one.
    pub better: Option<Trial>,
}

/// Whether a parameter at `x` may grow in size without bound.
fn is_open(separation: &Separation, i: usize, x: f64) -> bool {
    x != 0.0 && separation.range(i).contains(f64::INFINITY.copysign(x))
}

/// The least that the true sum of squares may be.
fn least_rss(projection: &Projection, trial: &Trial) -> f64 {
    trial.rss - doubt(projection.residuals, &trial.parameters, trial.rss)
}

/// The best fit that was found, and what is known there.
struct Best<'a> {
    problem: &'a LeastSquares,
    trial: &'a Trial,
    uncertainty: &'a Uncertainty,
    /// The parameters that may go along with one another.
    suspects: Vec<usize>,
}

impl Best<'_> {
    /// Whether the model cancels more at a fit nearer to zero, so that the others run off as the parameter vanishes.
    fn cancels_more_at(&self, inner: &Trial) -> bool {
        let [inner, best] = [inner, self.trial].map(|at| doubt(&self.problem.all, &at.parameters, self.trial.rss));
        inner > MORE_CANCELLED * best
    }

    /// Whether the data fix parameter `i` at a worse fit nearer to zero. They never fix a redundant one.
    fn is_fixed_at(&self, i: usize, inner: &Trial) -> bool {
        let there = Uncertainty::at(&self.problem.all, &self.problem.separation, &inner.parameters);
        let best = self.uncertainty;
        there.is_known[i] && (there.rank > best.rank || (there.rank == best.rank && best.is_known[i]))
    }

    /// Whether the `k`th nonlinear parameter runs to infinity with only the linear ones following it.
    fn runs_alone(&self, k: usize) -> bool {
        let separation = &self.problem.separation;
        let i = separation.nonlinear[k];
        let mut projection = self.problem.on_all_rows();
        // The fit with the parameter multiplied by a factor, and whether that is as good as the best.
        let mut scaled = |factor: f64| {
            let mut x = separation.nonlinear_part(&self.trial.parameters);
            x[k] *= factor;
            let fit = projection.project(&x)?;
            Some((projection.is_as_good(least_rss(&projection, &fit), self.trial.rss), fit))
        };
        let can_grow = is_open(separation, i, self.trial.parameters[i])
            && OUTWARD.into_iter().all(|factor| scaled(factor).is_some_and(|(is_as_good, _)| is_as_good));
        let mut inner_fits =
            INWARD.into_iter().filter_map(scaled).take_while(|(_, inner)| !self.cancels_more_at(inner));
        can_grow && inner_fits.any(|(is_as_good, inner)| !is_as_good && self.is_fixed_at(i, &inner))
    }
}

/// The best fits as one parameter is held at other values.
struct Valley<'a> {
    best: &'a Best<'a>,
    /// The problem with that parameter held.
    separation: Separation,
    parameter: usize,
    /// What may still go to differential equations.
    work: u64,
    budget: &'a Budget,
}

enum Outward {
    /// The valley never rose, and this is the farthest fit that was tried.
    Endless(Trial),
    /// The valley rises again after this fit.
    Ends(Trial),
}

impl Valley<'_> {
    /// The best fit with the parameter at `x`. The other suspects start where they are, or scaled like it if that is better.
    fn refit(&mut self, from: &Trial, x: f64) -> Option<Trial> {
        if self.work == 0 || !self.separation.range(self.parameter).contains(x) {
            return None;
        }
        self.separation.held[self.parameter] = x;
        let separation = &self.separation;
        let mut scaled = from.parameters.clone();
        for &j in &self.best.suspects {
            let range = separation.range(j);
            scaled[j] = (scaled[j] * (x / from.parameters[self.parameter])).clamp(range.lo, range.hi);
        }
        let mut projection = Projection::new(&self.best.problem.all, separation);
        let starts = [&from.parameters, &scaled].map(|start| projection.project(&separation.nonlinear_part(start)));
        let affordable = self.work / projection.scratch.solutions.work.max(1);
        let evaluations = EVALUATIONS.min(affordable as usize);
        let start = starts.into_iter().flatten().min_by(|a, b| a.rss.total_cmp(&b.rss));
        let from = start.map(|start| separation.nonlinear_part(&start.parameters));
        let end = from.and_then(|from| projection.bottom(&from, evaluations, self.budget));
        self.work = self.work.saturating_sub(projection.scratch.solutions.work);
        // A refit that was cut short says nothing of the valley.
        end.filter(|_| self.work > 0)
    }

    /// Whether the valley still falls at a fit, as seen from the side of zero.
    fn falls_at(&mut self, at: &Trial) -> bool {
        let x = at.parameters[self.parameter];
        let [near, far] =
            [1.0, 2.0].map(|k| self.refit(at, (1.0 - k * BACK) * x).map_or(f64::NAN, |fit| fit.rss - at.rss));
        near > CLEARLY_WORSE * at.rss && near < far && far < ON_A_SLOPE * near
    }

    /// Follows the valley away from zero.
    fn outward(&mut self) -> Outward {
        let Best { problem, trial: best, .. } = *self.best;
        let projection = problem.on_all_rows();
        // A descent charges a fit for its rounding error, and the true sum may be lower by as much again.
        let least = |fit: &Trial| fit.rss - 2.0 * doubt(projection.residuals, &fit.parameters, fit.rss);
        let mut last = best.clone();
        let mut level_strides = 0;
        for _ in 0..MOST_STRIDES {
            let next = self.refit(&last, OUTWARD[0] * last.parameters[self.parameter]);
            let Some(next) = next.filter(|next| projection.is_as_good(least(next), last.rss) && !self.budget.is_over())
            else {
                let is_extreme = |&j: &usize| !(1.0 / EXTREME..EXTREME).contains(&last.parameters[j].abs());
                let overflows =
                    self.best.suspects.iter().any(is_extreme) && (level_strides > 0 || self.falls_at(&last));
                return if overflows { Outward::Endless(last) } else { Outward::Ends(last) };
            };
            level_strides = if projection.is_as_good(last.rss, next.rss) { level_strides + 1 } else { 0 };
            last = next;
            if level_strides == OUTWARD.len() {
                break;
            }
        }
        Outward::Endless(last)
    }

    /// A clearly worse fit nearer to zero, at which the data do fix the parameter.
    fn inward(&mut self) -> Option<Trial> {
        let Best { problem, trial: best, .. } = *self.best;
        let projection = problem.on_all_rows();
        let i = self.parameter;
        let mut last = best.clone();
        for factor in (1..=SHORT_STEPS).map(|k| SHRINKING.powi(k)).chain(INWARD) {
            let Some(next) = self.refit(&last, factor * best.parameters[i]) else { continue };
            let is_worse = !projection.is_as_good((1.0 - CLEARLY_WORSE) * least_rss(&projection, &next), best.rss);
            if self.budget.is_over() || self.best.cancels_more_at(&next) {
                break;
            } else if is_worse && self.best.is_fixed_at(i, &next) {
                return Some(next);
            }
            last = next;
        }
        None
    }
}

/// The parameters that others can stand in for, and that are no larger than their standard errors.
fn suspects(problem: &LeastSquares, best: &Trial, uncertainty: &Uncertainty) -> Vec<usize> {
    let LeastSquares { all, separation, .. } = problem;
    let variance = best.rss / all.data.rows().saturating_sub(uncertainty.rank).max(1) as f64;
    let is_suspect = |i: usize, is_linear: bool| {
        let x = best.parameters[i];
        // What doubling the parameter adds to the sum of squares, with the others refitted.
        let rise = x * x / uncertainty.covariance.at(i, i);
        let inflation = uncertainty.inflation[i];
        let is_loose = (inflation > COLLINEAR && rise < variance.max(NO_EFFECT * all.size))
            || (inflation > CORRELATED && !is_linear && rise < NO_EFFECT * all.size);
        is_open(separation, i, x) && (is_loose || uncertainty.non_identifiable.binary_search(&i).is_ok())
    };
    let nonlinear = separation.nonlinear.iter().copied().filter(|&i| is_suspect(i, false));
    nonlinear.chain(separation.linear().filter(|&i| is_suspect(i, true))).collect()
}

/// The runaways of a fit. `uncertainty` is that at `best`. The parameters of each group are followed on its rows alone.
pub fn runaways(problem: &LeastSquares, best: &Trial, uncertainty: &Uncertainty, budget: &Budget) -> Runaways {
    let groups = problem.nonlinear_groups();
    if groups.len() < 2 {
        return among(problem, best, uncertainty, |_| true, budget);
    }
    let mut all = among(problem, best, uncertainty, |i| !problem.is_of_a_group(i), budget);
    let in_groups = problem.each_alone(&groups, &best.parameters, budget, |group, alone| {
        let fit = alone.fit_at(&best.parameters)?;
        let uncertainty = Uncertainty::at(&alone.all, &alone.separation, &fit.parameters);
        let mut own = among(alone, &fit, &uncertainty, |_| true, budget);
        Some((own.better.take().map(|better| group.values(&better.parameters)), own))
    });
    let mut improved = best.parameters.clone();
    for (group, (better, own)) in groups.iter().zip(in_groups).filter_map(|(group, found)| Some((group, found?))) {
        group.set(&better.unwrap_or_default(), &mut improved);
        all.parameters.extend(own.parameters);
        all.unfixed.extend(own.unfixed);
    }
    all.parameters.sort_unstable();
    all.parameters.dedup();
    if all.better.is_none() && improved != best.parameters {
        all.better = problem.fit_at(&improved);
    }
    all
}

/// Follows each suspect that `is_followed` along its valley, outwards and inwards.
fn among(
    problem: &LeastSquares,
    best: &Trial,
    uncertainty: &Uncertainty,
    is_followed: impl Fn(usize) -> bool,
    budget: &Budget,
) -> Runaways {
    let LeastSquares { all, separation, .. } = problem;
    if separation.nonlinear.is_empty() {
        return Runaways::default();
    }
    let known = Best { problem, trial: best, uncertainty, suspects: suspects(problem, best, uncertainty) };
    let mut projection = Projection::new(all, separation);
    let suspects = &known.suspects;
    if !suspects.is_empty() && all.data.formulas.dynamics.is_some() {
        projection.project(&separation.nonlinear_part(&best.parameters));
    }
    let work = (SOLUTIONS * projection.scratch.solutions.work).max(EVALUATIONS as u64);
    let mut runaways = BTreeSet::new();
    let mut better = best.clone();
    let mut cleared = 0;
    for &i in suspects {
        if !is_followed(i) || runaways.contains(&i) || cleared == MOST_CLEARED || budget.is_over() {
            continue;
        }
        let with_one_held = problem.holding(&all.data, &[i], &best.parameters, budget);
        let mut valley = Valley { best: &known, separation: with_one_held, parameter: i, work, budget };
        match valley.outward() {
            Outward::Endless(outer) => {
                if let Some(inner) = valley.inward() {
                    let goes_along = |&&j: &&usize| {
                        let [inner, best, outer] = [&inner, best, &outer].map(|fit| fit.parameters[j].abs());
                        inner < GONE_ALONG * best && best < outer
                    };
                    runaways.extend(suspects.iter().filter(goes_along).chain([&i]));
                    continue;
                }
            }
            Outward::Ends(end) if !projection.is_as_good(better.rss, end.rss) => better = end,
            Outward::Ends(_) => {}
        }
        cleared += 1;
    }
    let places = (0..separation.nonlinear.len())
        .filter(|&k| is_followed(separation.nonlinear[k]))
        .take_while(|_| !budget.is_over());
    runaways.extend(places.filter(|&k| known.runs_alone(k)).map(|k| separation.nonlinear[k]));
    if runaways.is_empty() {
        return Runaways { better: (better.rss < best.rss).then_some(better), ..Runaways::default() };
    }
    let parameters: Vec<usize> = runaways.into_iter().collect();
    Runaways { unfixed: [&suspects[..], &parameters].concat(), parameters, better: None }
}
