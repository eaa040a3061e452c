//! Merges the ends of many descents into a short list of distinct, verified minima.

use crate::budget::Budget;
use crate::interval::Interval;
use crate::local::polish;
use crate::nlp::{Found, Nlp};
use crate::outcome::Verdict;
use crate::verify::{Classification, classify};

/// The most minima of one value that are listed.
pub const MOST_TIES: usize = 4;
/// Operations that all but the best minimum may take to polish and verify.
const EFFORT: u64 = 30_000_000;

#[derive(Clone, Debug)]
pub struct Minimum {
    pub at: Found,
    pub class: Classification,
}

fn is_tie(a: &Found, b: &Found, noise: f64) -> bool {
    (a.value - b.value).abs() <= noise.min(1e-9) + 1e-12 * a.value.abs()
}

/// Whether `other` is no farther from a verified minimum than rounding leaves that minimum's own place in doubt.
fn is_within_doubt(minimum: &Minimum, other: &Found) -> bool {
    let is_near = |(side, x): (&Interval, &f64)| (x - side.mid()).abs() <= 4.0 * side.width();
    minimum.class.enclosure().is_some_and(|sides| sides.iter().zip(&other.x).all(is_near))
}

/// Whether `other` adds nothing to the list: the same point, a point of the same valley floor, or one tie too many.
fn is_known(nlp: &Nlp, minima: &[(Minimum, f64)], other: &Found, closeness: f64) -> bool {
    let same_place = |minimum: &Minimum| nlp.region.distance(&minimum.at.x, &other.x) <= closeness;
    let ties: Vec<&Minimum> = minima
        .iter()
        .filter(|(minimum, noise)| is_tie(&minimum.at, other, *noise))
        .map(|(minimum, _)| minimum)
        .collect();
    // Isolated ties are worth listing. Those of a degenerate minimum are mostly one shape, shifted or turned.
    let is_copy = |tie: &&Minimum| match tie.class.verdict {
        Verdict::Nondegenerate => nlp.region.distance(&tie.at.x, &other.x) <= 1e-7 || is_within_doubt(tie, other),
        Verdict::Degenerate if nlp.len() > 1 => true,
        _ => {
            nlp.found(tie.at.x.iter().zip(&other.x).map(|(a, b)| 0.382 * a + 0.618 * b).collect()).value
                <= other.value.max(tie.at.value)
        }
    };
    minima.iter().any(|(minimum, _)| same_place(minimum)) || ties.len() >= MOST_TIES || ties.iter().any(is_copy)
}

/// Best first. Saddles are left out, unless there is nothing else.
pub fn distinct_minima(nlp: &Nlp, mut candidates: Vec<Found>, most: usize, budget: &Budget) -> Vec<Minimum> {
    candidates.retain(|candidate| candidate.value < f64::INFINITY);
    candidates.sort_by(|a, b| a.value.total_cmp(&b.value));
    // Where the formula has faded to nothing, one point speaks for all.
    let (faded, mut candidates): (Vec<Found>, Vec<Found>) = candidates.into_iter().partition(|at| nlp.underflows(at));
    if let Some(first) = faded.into_iter().next() {
        candidates.insert(candidates.partition_point(|other| other.value <= first.value), first);
    }
    let n = nlp.len() as u64;
    let mut allowance = (EFFORT / (100 * (n + 1) * (nlp.compiled.cost() + n * n) + 1)).min(2 * most as u64) + 1;
    let mut minima: Vec<(Minimum, f64)> = Vec::new();
    for candidate in candidates {
        if !minima.is_empty() && (allowance == 0 || minima.len() >= most || budget.is_over()) {
            break;
        }
        if is_known(nlp, &minima, &candidate, 1e-5) {
            continue;
        }
        allowance = allowance.saturating_sub(1);
        let at = polish(nlp, &nlp.region, &candidate.x, budget);
        if at.value < f64::INFINITY && !is_known(nlp, &minima, &at, 1e-9) {
            let (class, noise) = (classify(nlp, &nlp.region, &at.x), 2.0 * nlp.rounding_error(&at.x));
            minima.push((Minimum { at, class }, noise));
        }
    }
    let is_faded = |minimum: &Minimum| !minimum.class.is_proved() && nlp.underflows(&minimum.at);
    if minima.iter().any(|(minimum, noise)| !is_faded(minimum) && minimum.at.value <= *noise) {
        minima.retain(|(minimum, _)| !is_faded(minimum));
    }
    // Far out, cancellation can make a value look lower than it is, so the order goes by what is sure.
    let mut minima: Vec<(f64, Minimum)> =
        minima.into_iter().map(|(minimum, noise)| (minimum.at.value + surplus(&minimum.at, noise), minimum)).collect();
    minima.sort_by(|a, b| a.0.total_cmp(&b.0));
    let best = minima.first().map_or(0.0, |(_, best)| best.at.value);
    let is_minimum = |(rank, (_, minimum)): &(usize, (f64, Minimum))| {
        *rank == 0 || (minimum.class.index == 0 && minimum.at.value >= best && !is_faded(minimum))
    };
    minima.into_iter().enumerate().filter(is_minimum).map(|(_, (_, minimum))| minimum).collect()
}

/// The rounding error, if it is more than that of a well-behaved formula.
fn surplus(at: &Found, noise: f64) -> f64 {
    if noise > 1e-12 * at.value.abs().max(1e-3) && noise.is_finite() { noise } else { 0.0 }
}
