//! Finds the parameters whose best value is infinite, so that the search only stopped somewhere along the way.
//!
//! Such a parameter can grow at no cost, but cannot shrink. One that does not matter can do both.

use super::levenberg_marquardt::descend;
use super::projection::{Projection, Trial};
use super::rounding::doubt;
use super::separation::Separation;
use super::stage::Stage;
use super::statistics::Uncertainty;
use crate::budget::Budget;
use crate::local::Goal;
use std::collections::BTreeSet;

/// It grows by these factors. They are not whole, so that a wave does not meet its alias, and small, so that an
/// exponential does not overflow.
const OUTWARD: [f64; 2] = [1.37, 2.09];

// The rest were chosen by trial.
/// It cannot shrink by all of these.
const INWARD: [f64; 7] = [1e-1, 1e-2, 1e-4, 1e-8, 1e-16, 1e-32, 1e-64];
/// Parameters may run off together if correlation inflates their variances so many times.
const COLLINEAR: f64 = 1e4;
/// Or so many times, if doubling one moves the sum of squares by less than this share of the data.
const CORRELATED: f64 = 2.0;
const NO_EFFECT: f64 = 1e-10;
/// Beside a parameter beyond this size or its reciprocal, it may be overflow that ends a valley.
const EXTREME: f64 = 1e100;
/// Back from there by this share, and by twice that, the sum rises fourfold from a minimum and twofold on a slope.
const BACK: f64 = 0.05;
const ON_A_SLOPE: f64 = 3.0;
/// So many of those that do not run off are tried, with so many evaluations for each refit.
const MOST_SUSPECTS: usize = 8;
const EVALUATIONS: usize = 200;
/// While the fit improves, a suspect grows by the first of [`OUTWARD`] up to so many times.
const MOST_STRIDES: usize = 30;
/// On the way in it shrinks by this factor a refit, so many times, before it takes the leaps of [`INWARD`].
const SHRINKING: f64 = 0.5;
const SHORT_STEPS: i32 = 3;
/// A refit is clearly worse by this share, and another parameter goes along if it has shrunk below the next.
const CLEARLY_WORSE: f64 = 1e-6;
const GONE_ALONG: f64 = 0.75;
/// A short step towards a cancellation multiplies the rounding error by more than this.
const MORE_CANCELLED: f64 = 1.5;

#[derive(Default)]
pub struct Runaways {
    /// In ascending order.
    pub parameters: Vec<usize>,
    /// Those and the others that drift with them.
    pub unfixed: Vec<usize>,
    /// A better fit, if the search had only stopped short of a finite one.
    pub better: Option<Trial>,
}

fn is_open(separation: &Separation, i: usize, x: f64) -> bool {
    x != 0.0 && separation.range(i).contains(f64::INFINITY.copysign(x))
}

/// The least that the true sum of squares may be.
fn least_rss(projection: &Projection, trial: &Trial) -> f64 {
    trial.rss - doubt(projection.rows, &trial.parameters, trial.rss)
}

/// The best fit that was found, and what is known there.
struct Best<'a> {
    stage: &'a Stage,
    trial: &'a Trial,
    uncertainty: &'a Uncertainty,
    /// The parameters that may go along with one another.
    suspects: Vec<usize>,
}

impl Best<'_> {
    /// Whether the model cancels more at a fit nearer to zero, so that the others run off as the parameter vanishes.
    fn cancels_more_at(&self, inner: &Trial) -> bool {
        let [inner, best] = [inner, self.trial].map(|at| doubt(&self.stage.all, &at.parameters, self.trial.rss));
        inner > MORE_CANCELLED * best
    }

    /// Whether the data fix parameter `i` at a worse fit nearer to zero. They never fix a redundant one.
    fn is_fixed_at(&self, i: usize, inner: &Trial) -> bool {
        let own = Uncertainty::at(&self.stage.all, &self.stage.separation, &inner.parameters);
        let best = self.uncertainty;
        own.is_known[i] && (own.rank > best.rank || (own.rank == best.rank && best.is_known[i]))
    }

    /// The nonlinear parameters that run to infinity with only the linear ones following them.
    fn alone(&self, budget: &Budget) -> Vec<usize> {
        let Stage { all, separation, .. } = self.stage;
        let best = self.trial;
        let mut projection = Projection::new(all, separation);
        let mut scaled = |k: usize, factor: f64| {
            let mut x = separation.nonlinear_part(&best.parameters);
            x[k] *= factor;
            let trial = projection.project(&x)?;
            Some((projection.is_as_good(least_rss(&projection, &trial), best.rss), trial))
        };
        let mut found = Vec::new();
        for (k, &i) in separation.nonlinear.iter().enumerate().take_while(|_| !budget.is_over()) {
            if is_open(separation, i, best.parameters[i])
                && OUTWARD.into_iter().all(|factor| scaled(k, factor).is_some_and(|(is_as_good, _)| is_as_good))
                && (INWARD.into_iter().filter_map(|factor| scaled(k, factor)))
                    .take_while(|(_, inner)| !self.cancels_more_at(inner))
                    .any(|(is_as_good, inner)| !is_as_good && self.is_fixed_at(i, &inner))
            {
                found.push(i);
            }
        }
        found
    }
}

/// The best fits as one parameter is held at other values.
struct Valley<'a> {
    best: &'a Best<'a>,
    /// With that parameter held.
    separation: Separation,
    parameter: usize,
    budget: &'a Budget,
}

enum Outward {
    /// This is the farthest fit that was tried.
    Endless(Trial),
    /// The valley rises again after this fit.
    Ends(Trial),
}

impl Valley<'_> {
    /// The others start where they are, or scaled like the parameter if that is better.
    fn refit(&mut self, from: &Trial, x: f64) -> Option<Trial> {
        self.separation.range(self.parameter).contains(x).then_some(())?;
        self.separation.held[self.parameter] = x;
        let separation = &self.separation;
        let mut scaled = from.parameters.clone();
        for &j in &self.best.suspects {
            let range = separation.range(j);
            scaled[j] = (scaled[j] * (x / from.parameters[self.parameter])).clamp(range.lo, range.hi);
        }
        let mut projection = Projection::new(&self.best.stage.all, separation);
        let starts = [&from.parameters, &scaled].map(|own| projection.project(&separation.nonlinear_part(own)));
        let start = starts.into_iter().flatten().min_by(|a, b| a.rss.total_cmp(&b.rss))?;
        descend(&mut projection, &separation.nonlinear_part(&start.parameters), &Goal::bottom(EVALUATIONS), self.budget)
            .end
    }

    /// Whether the valley still falls at a fit, as seen from the side of zero.
    fn falls_at(&mut self, at: &Trial) -> bool {
        let x = at.parameters[self.parameter];
        let [near, far] =
            [1.0, 2.0].map(|k| self.refit(at, (1.0 - k * BACK) * x).map_or(f64::NAN, |own| own.rss - at.rss));
        near > CLEARLY_WORSE * at.rss && near < far && far < ON_A_SLOPE * near
    }

    fn outward(&mut self) -> Outward {
        let Best { stage, trial: best, .. } = *self.best;
        let projection = Projection::new(&stage.all, &stage.separation);
        // A descent charges a fit for its rounding error, and the true sum may be lower by as much again.
        let least = |own: &Trial| own.rss - 2.0 * doubt(projection.rows, &own.parameters, own.rss);
        let mut last = best.clone();
        let mut level = 0;
        for _ in 0..MOST_STRIDES {
            let next = self.refit(&last, OUTWARD[0] * last.parameters[self.parameter]);
            let Some(next) = next.filter(|next| projection.is_as_good(least(next), last.rss) && !self.budget.is_over())
            else {
                let is_extreme = |&j: &usize| !(1.0 / EXTREME..EXTREME).contains(&last.parameters[j].abs());
                let overflows = self.best.suspects.iter().any(is_extreme) && (level > 0 || self.falls_at(&last));
                return if overflows { Outward::Endless(last) } else { Outward::Ends(last) };
            };
            level = if projection.is_as_good(last.rss, next.rss) { level + 1 } else { 0 };
            last = next;
            if level == OUTWARD.len() {
                break;
            }
        }
        Outward::Endless(last)
    }

    /// A clearly worse fit nearer to zero, at which the data do fix the parameter.
    fn inward(&mut self) -> Option<Trial> {
        let Best { stage, trial: best, .. } = *self.best;
        let projection = Projection::new(&stage.all, &stage.separation);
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
fn suspects(stage: &Stage, best: &Trial, uncertainty: &Uncertainty) -> Vec<usize> {
    let Stage { all, separation, .. } = stage;
    let variance = best.rss / all.data.rows().saturating_sub(uncertainty.rank).max(1) as f64;
    let is_suspect = |i: usize, is_linear: bool| {
        let x = best.parameters[i];
        let rise = x * x / uncertainty.covariance[(i, i)];
        let inflation = uncertainty.inflation[i];
        let is_loose = (inflation > COLLINEAR && rise < variance.max(NO_EFFECT * all.size))
            || (inflation > CORRELATED && !is_linear && rise < NO_EFFECT * all.size);
        is_open(separation, i, x) && (is_loose || uncertainty.non_identifiable.contains(&i))
    };
    let nonlinear = separation.nonlinear.iter().copied().filter(|&i| is_suspect(i, false));
    nonlinear.chain(separation.linear().filter(|&i| is_suspect(i, true))).collect()
}

/// `uncertainty` is that at `best`.
pub fn runaways(stage: &Stage, best: &Trial, uncertainty: &Uncertainty, budget: &Budget) -> Runaways {
    let Stage { all, separation, .. } = stage;
    if separation.nonlinear.is_empty() {
        return Runaways::default();
    }
    let known = Best { stage, trial: best, uncertainty, suspects: suspects(stage, best, uncertainty) };
    let projection = Projection::new(all, separation);
    let suspects = &known.suspects;
    let mut together = BTreeSet::new();
    let mut better = best.clone();
    let mut cleared = 0;
    for &i in suspects {
        if together.contains(&i) || cleared == MOST_SUSPECTS || budget.is_over() {
            continue;
        }
        let mut held = separation.held.clone();
        held[i] = best.parameters[i];
        let own = Separation::new(&all.data, separation.variables.clone(), held, budget);
        let mut valley = Valley { best: &known, separation: own, parameter: i, budget };
        match valley.outward() {
            Outward::Endless(outer) => {
                if let Some(inner) = valley.inward() {
                    let goes_along = |&&j: &&usize| {
                        let [inner, best, outer] = [&inner, best, &outer].map(|own| own.parameters[j].abs());
                        inner < GONE_ALONG * best && best < outer
                    };
                    together.extend(suspects.iter().filter(goes_along).chain([&i]));
                    continue;
                }
            }
            Outward::Ends(end) if !projection.is_as_good(better.rss, end.rss) => better = end,
            Outward::Ends(_) => {}
        }
        cleared += 1;
    }
    together.extend(known.alone(budget));
    if together.is_empty() {
        return Runaways { better: (better.rss < best.rss).then_some(better), ..Runaways::default() };
    }
    let parameters: Vec<usize> = together.into_iter().collect();
    Runaways { unfixed: [&suspects[..], &parameters].concat(), parameters, better: None }
}
