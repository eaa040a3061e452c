//! Minimises by one named dynamics: runs the chains, and polishes the best point of each.
//!
//! The result has only what the chains found, so that someone who studies a schedule sees it fail when it does.

use super::check::{Check, Minimum};
use super::diagnosis;
use super::minima::{MOST_MINIMA, distinct_minima};
use super::outcome::{Effort, Findings, Outcome};
use crate::bound::Bounds;
use crate::budget::{Activity, Budget, SEARCH_SHARE};
use crate::claims::optimum::Evidence;
use crate::error::Error;
use crate::langevin::survey::{Survey, affordable_steps};
use crate::langevin::{Cooling, Course, Ensemble, Plan, Schedule, Variant, step_cost};
use crate::local::{Goal, Solver, minimise_each};
use crate::nlp::{Found, Nlp};
use crate::outcome::{Method, Stop, Verdict};
use crate::search::Moment;
use std::sync::Arc;

// The defaults make a run on a small formula take a few milliseconds.
const CHAINS: usize = 256;
const STEPS: u64 = 2000;
/// Operations for a run whose length was not given.
const EFFORT: u64 = 10_000_000_000;
/// The most chains whose best points are followed down to their wells.
const MOST_FOLLOWED: usize = 256;
/// So many of the chains' ends are followed too, or as many more as `WELL_EFFORT` pays for at `STEPS_TO_A_WELL` each.
const WELL_EFFORT: u64 = 200_000_000;
const STEPS_TO_A_WELL: u64 = 30;
/// The chains that are followed down after an interruption, and at each look for a target.
const FEW_FOLLOWED: usize = 16;
/// The seconds that the last descents may take after Ctrl-C.
const DESCENTS_AFTER_CTRL_C: f64 = 0.2;
/// Where a step costs more operations than this, there are only `FEW_CHAINS`.
const COSTLY_STEP: u64 = 100_000;
const FEW_CHAINS: usize = 32;
/// The default exponent of the step size: just inside the range of Theorem 2, where the clock runs fastest.
pub const THETA: f64 = 0.6;
/// A constant step is this share of the longest stable one, which keeps a well's variance right to a quarter.
const CONSTANT_STEP: f64 = 0.4;
/// The first step of a descent from a chain, in units: so short that it stays in the chain's well.
const FIRST_STEP: f64 = 1e-3;
/// The fewest steps between two entries of the history.
const SHORTEST_STRETCH: u64 = 64;
/// A descent has reached a minimum if it is within this share of its value and of E, and within so many units.
const SAME_VALUE: f64 = 1e-7;
const SAME_WELL: f64 = 1e-2;

/// What the user chose. The rest is derived from the function.
#[derive(Clone)]
pub struct Choices {
    pub method: Method,
    pub depth: Option<f64>,
    pub cooling: Cooling,
    pub eta0: Option<f64>,
    pub theta: Option<f64>,
    pub chains: Option<usize>,
    pub steps: Option<u64>,
    /// NaN in the variables that were not given.
    pub start: Vec<f64>,
    pub target: Option<f64>,
    pub is_traced: bool,
}

/// How the chains fared.
pub struct Annealed {
    pub course: Course,
    /// The share of chains that ended in the well of a best minimum.
    pub in_best_well: Option<f64>,
}

impl Choices {
    pub fn schedule(&self, nlp: &Nlp, survey: &Survey) -> Schedule {
        let depth = self.depth.unwrap_or_else(|| survey.temperature(nlp));
        // The paper's theorem needs falling steps. The other dynamics have no theorem to meet, and mix faster without.
        // A theta that is given puts them all on one clock.
        let theta = self.theta.or((self.method == Method::Langevin).then_some(THETA));
        let share = if theta.is_some() { 1.0 } else { CONSTANT_STEP };
        let eta0 = self.eta0.unwrap_or_else(|| share * survey.step_size(nlp, depth));
        Schedule { depth, eta0, theta: theta.unwrap_or(0.0), cooling: self.cooling.clone() }
    }
}

/// Runs the chains in stretches, and descends from their best points and from their ends.
pub fn run(
    nlp: &Arc<Nlp>,
    choices: &Choices,
    variant: &Variant,
    schedule: &Schedule,
    budget: &Budget,
) -> Result<(Findings, Annealed), Error> {
    let cost = step_cost(nlp);
    let chains = choices.chains.unwrap_or(if cost > COSTLY_STEP { FEW_CHAINS } else { CHAINS });
    let affordable = (EFFORT / (cost * chains as u64).max(1)).max(10);
    let steps = choices.steps.unwrap_or(match (budget.has_deadline(), choices.target) {
        (true, _) => u64::MAX,
        (_, Some(_)) => affordable,
        _ => affordable.min(STEPS),
    });
    let plan = Plan {
        variant: variant.clone(),
        schedule: schedule.clone(),
        is_traced: choices.is_traced,
        chains,
        steps,
        starts: std::slice::from_ref(&choices.start),
    };
    let running = budget.share_of_time(SEARCH_SHARE);
    let mut ensemble = Ensemble::new(nlp, &plan, &running)?;
    let goal = Goal { reach: FIRST_STEP, ..Goal::bottom(affordable_steps(nlp, MOST_FOLLOWED.min(chains))) };
    let lingering = budget.lingering(DESCENTS_AFTER_CTRL_C);
    let descend = |starts: Vec<Vec<f64>>| minimise_each(nlp, &nlp.region, starts, goal, &lingering);
    let positions = |points: Vec<Found>| points.into_iter().map(|point| point.x).collect();

    let mut history = Vec::new();
    let mut stop = None;
    let mut candidates = Vec::new();
    while stop.is_none() && ensemble.clock.steps < steps {
        let stretch = (ensemble.clock.steps / 2)
            .clamp(SHORTEST_STRETCH, affordable.max(SHORTEST_STRETCH))
            .min(steps - ensemble.clock.steps);
        stop = budget.account(Activity::Phase("annealing"), |tally| {
            let best = ensemble.best_value();
            let stop = ensemble.advance(stretch, f64::INFINITY);
            tally.work = stretch.saturating_mul(cost * chains as u64);
            tally.gains = u64::from(ensemble.best_value() < best);
            stop
        });
        let temperature = schedule.temperature(ensemble.clock.time).unwrap_or(f64::NAN);
        history.push(Moment { steps: ensemble.counts().steps, best: ensemble.best_value(), temperature });
        if let Some(target) = choices.target.filter(|_| stop.is_none()) {
            let reached =
                descend(positions(ensemble.best_points(FEW_FOLLOWED))).into_iter().find(|end| end.value <= target);
            stop = reached.is_some().then_some(Stop::Target);
            candidates.extend(reached);
        }
    }
    let followed = if stop == Some(Stop::Interrupted) { FEW_FOLLOWED } else { MOST_FOLLOWED };
    let best_points = ensemble.best_points(followed);
    candidates.extend(best_points.first().cloned());
    candidates.extend(descend(positions(best_points)));
    let solver = Solver::new(nlp.clone())?;
    let affordable_wells = (WELL_EFFORT / (STEPS_TO_A_WELL * solver.step_cost())) as usize;
    let counted = if stop.is_some() { followed } else { followed.max(affordable_wells) };
    let mut last_points = Vec::new();
    ensemble.each_cold(|_, x, _| last_points.extend((last_points.len() < counted).then(|| x.to_vec())));
    let wells: Vec<Found> = descend(last_points).into_iter().filter(|end| end.value < f64::INFINITY).collect();
    candidates.extend(wells.iter().cloned());

    let course = ensemble.finish();
    let effort = Effort {
        stop: stop.unwrap_or(Stop::Work),
        chains: course.chains,
        agreeing: None,
        boxes: 0,
        chain_steps: course.counts.steps,
        history,
    };
    let mut findings = conclude(&solver, candidates, effort, budget);
    let in_best_well = count_shares(nlp, &mut findings.minima, &wells, schedule.depth);
    Ok((findings, Annealed { course, in_best_well }))
}

/// Checks the candidates, and asks whether the best is a minimum. Nothing is proved but the bound of one enclosure.
fn conclude(solver: &Solver, candidates: Vec<Found>, effort: Effort, budget: &Budget) -> Findings {
    let concluding = budget.with_grace();
    let mut minima = distinct_minima(&Check::new(solver, &concluding), candidates, MOST_MINIMA);
    let escape = diagnosis::settle(solver, &mut minima, &concluding);
    let value = minima.first().map(|best| best.at.value);
    let evidence = Evidence::without_proof(value, escape, Bounds::natural(&solver.nlp), effort.stop != Stop::Work);
    Findings { minima, verified: None, evidence, effort }
}

/// What the chains and the survey found together. The theorems speak of the function, wherever the chains went.
pub fn with_survey(nlp: &Arc<Nlp>, chains: &Outcome, survey: Survey, budget: &Budget) -> Result<Findings, Error> {
    let candidates = chains.minima.iter().map(|minimum| minimum.at.clone()).chain(survey.ends).collect();
    Ok(conclude(&Solver::new(nlp.clone())?, candidates, chains.effort.clone(), budget))
}

/// Gives each minimum the share of the `wells` that are its own. Returns the share that are as low as the best.
fn count_shares(nlp: &Nlp, minima: &mut [Minimum], wells: &[Found], depth: f64) -> Option<f64> {
    if wells.is_empty() {
        return None;
    }
    let slack = |at: &Found| SAME_VALUE * (at.value.abs() + depth) + nlp.rounding_error(&at.x);
    let slacks: Vec<f64> = minima.iter().map(|minimum| slack(&minimum.at)).collect();
    let mut counts = vec![0usize; minima.len()];
    for well in wells {
        let distance = |k: usize| nlp.region.distance(&minima[k].at.x, &well.x);
        // A minimum that is not isolated stands for its whole valley floor.
        let is_its_minimum = |&k: &usize| {
            let is_isolated = minima[k].class.verdict == Verdict::Nondegenerate;
            (well.value - minima[k].at.value).abs() <= slacks[k] && (!is_isolated || distance(k) < SAME_WELL)
        };
        if let Some(k) = (0..minima.len()).filter(is_its_minimum).min_by(|&a, &b| distance(a).total_cmp(&distance(b))) {
            counts[k] += 1;
        }
    }
    for (minimum, count) in minima.iter_mut().zip(counts) {
        minimum.share = Some(count as f64 / wells.len() as f64);
    }
    let level = minima.first()?.at.value + slacks[0];
    Some(wells.iter().filter(|end| end.value <= level).count() as f64 / wells.len() as f64)
}
