//! One search under constraints: finds feasible minima, or else the least violation, and tries a proof.

use super::auto::{self, Request};
use super::episodes::{Brief, Tally, search};
use super::feasible::Feasible;
use super::{MOST_MINIMA, Outcome, fate};
use crate::bound::{PLAIN_TOLERANCE, Prover, size};
use crate::budget::{Budget, Stream};
use crate::error::Error;
use crate::global::{MOST_TIES, Minimum};
use crate::local::{Lagrangian, Stationary};
use crate::nlp::{Found, Nlp};
use crate::outcome::{Status, Stop, Verdict};
use crate::verify::Classification;

/// Interval operations for a proof of the best point, or that there is none.
const PROOF_EFFORT: u64 = 400_000;

/// The point that breaks the constraints least, each measured against its typical size.
fn least_violation(nlp: &Nlp, effort: u64, budget: &Budget) -> Result<Option<Found>, Error> {
    let (constraints, mut random) = (&nlp.constraints, budget.random(Stream::Sizes));
    let samples: Vec<Vec<f64>> = (0..9).map(|_| constraints.tape.values(&nlp.region.near_point(&mut random))).collect();
    let typical = |j: usize| {
        crate::linalg::median(samples.iter().map(|values| values[j].abs()))
            .filter(|size| size.is_normal())
            .unwrap_or(1.0)
    };
    let mut violation = Nlp::new(nlp.least_violation(&(0..constraints.rows.len()).map(typical).collect::<Vec<_>>()))?;
    violation.region = nlp.region.clone();
    let quietly = budget.unwatched();
    let outcome = auto::run(&violation.model, || Ok(&violation), Request { effort, ..Request::default() }, &quietly)?;
    Ok(outcome.minima.into_iter().next().map(|least| nlp.found(least.at.x)))
}

/// In units that do not suit the problem, descents end a little apart from one another.
fn is_rough_copy(other: &Found, best: &Found) -> bool {
    let is_near = |a: f64, b: f64, share: f64| (a - b).abs() <= share * b.abs();
    is_near(other.value, best.value, 1e-6) && other.x.iter().zip(&best.x).all(|(&a, &b)| is_near(a, b, 1e-3))
}

/// Distinct feasible minima, best first.
fn finish(lagrangian: &Lagrangian, candidates: &[Found], budget: &Budget) -> Vec<Stationary> {
    let (region, mut minima) = (&lagrangian.nlp.region, Vec::<Stationary>::new());
    let mut allowance = if region.len() > 30 { 2 } else { MOST_MINIMA };
    for candidate in candidates.iter().take(40) {
        let is_known = |at: &Found, closeness: f64| {
            let ties = minima
                .iter()
                .filter(|known| (known.at.value - at.value).abs() <= 1e-7 * at.value.abs() + 1e-12)
                .count();
            ties >= if region.len() > 6 { 1 } else { MOST_TIES }
                || minima.iter().any(|known| region.distance(&known.at.x, &at.x) < closeness)
        };
        if !minima.is_empty() && (allowance == 0 || budget.is_over()) {
            break;
        } else if !is_known(candidate, 1e-3) {
            allowance = allowance.saturating_sub(1);
            let end = lagrangian.polish(region, &candidate.x, budget).filter(|end| !is_known(&end.at, 1e-6));
            minima.extend(end);
        }
    }
    minima.sort_by(|a, b| a.at.value.total_cmp(&b.at.value));
    minima
}

/// Also returns the best point's multipliers.
pub fn at_one_scale(nlp: &Nlp, request: Request, budget: &Budget) -> Result<(Outcome, Vec<f64>), Error> {
    let lagrangian = Lagrangian::new(Nlp::new(nlp.model.clone())?.into())?;
    let terrain = Feasible::new(&lagrangian);
    let searching = budget.share_of_time(0.9);
    let walk = |start: Option<&[f64]>, stream: u64| {
        let brief =
            Brief { effort: request.effort, fills_time: request.fills_time, target: request.target, start, stream };
        let is_lost = |tally: &mut Tally| (tally.walks >= 2 && tally.candidates.is_empty()) || tally.best() < -1e100;
        let has_fled = |tally: &mut Tally| {
            tally.walks == 8
                && tally.agreeing < 3
                && fate::under_constraints(&lagrangian, &tally.candidates[0], budget) != Status::Minimum
        };
        let tally = if nlp.len() == 0 {
            Tally::default()
        } else {
            search(&terrain, brief, &searching, &|tally| (is_lost(tally) || has_fled(tally)).then_some(Stop::Work))
        };
        // A walk's soft penalties can lose a start that is already a minimum.
        let given = start.filter(|x| !x.iter().any(|x| x.is_nan())).map(|x| nlp.found(x.to_vec()));
        let candidates: Vec<Found> = given.into_iter().chain(tally.candidates.iter().cloned()).collect();
        (finish(&lagrangian, &candidates, budget), tally)
    };
    let (mut found, mut tally) = walk(request.start, 0);
    let mut nearest = None;
    if found.is_empty() {
        nearest = least_violation(nlp, request.effort / 4, budget)?;
        if let Some(feasible) = nearest.as_ref().and_then(|nearest| lagrangian.polish(&nlp.region, &nearest.x, budget))
        {
            (found, tally) = walk(Some(&feasible.at.x), 1);
            found.extend(found.is_empty().then_some(feasible));
        }
    }
    let (mut prover, alone) = (Prover::new(nlp), budget.unwatched());
    let gap = found.first().map_or(0.0, |best| 0.9 * PLAIN_TOLERANCE * size(best.at.value, request.offset));
    found.first().inspect(|best| prover.best.offer(nlp, &best.at.x, budget));
    prover.advance(
        nlp,
        gap,
        &alone.with_interval_work(if found.is_empty() { 20 * PROOF_EFFORT } else { PROOF_EFFORT + tally.steps * 10 }),
    );
    if prover.best.upper < found.first().map_or(f64::INFINITY, |best| best.at.value - gap) {
        found.splice(0..0, lagrangian.polish(&nlp.region, &prover.best.x, budget));
    }
    let status =
        found.first().map_or(Status::Infeasible, |best| fate::under_constraints(&lagrangian, &best.at, budget));
    let is_proved = match found.first() {
        Some(best) => status == Status::Minimum && prover.confirms(best.at.value, gap),
        None => prover.lower == f64::INFINITY,
    };
    let judged = found.iter().map(|point| Minimum { at: point.at.clone(), class: lagrangian.classify(point) });
    // A descent that stalls on its way to infinity has not found another minimum.
    let distance = |at: &Found| fate::farthest_out(&nlp.region, &at.x).map_or(30.0, |(_, out)| out);
    let is_other_minimum = |other: &Minimum| {
        other.class.index == 0
            && !is_rough_copy(&other.at, &found[0].at)
            && distance(&other.at) < 1e3 * distance(&found[0].at)
    };
    let mut minima: Vec<Minimum> = judged
        .enumerate()
        .filter(|(rank, minimum)| *rank == 0 || (status == Status::Minimum && is_other_minimum(minimum)))
        .map(|(_, minimum)| minimum)
        .collect();
    minima.extend(
        nearest.filter(|_| found.is_empty()).map(|at| Minimum { at, class: Classification::of(Verdict::Nonsmooth) }),
    );
    let stop = if is_proved { Stop::Proved } else { tally.stop.unwrap_or(Stop::Work) };
    let outcome = tally.into_outcome(status, minima, stop);
    Ok((outcome, found.into_iter().next().map(|best| best.multipliers).unwrap_or_default()))
}
