//! Puts the outcomes of a formula's independent parts together.

use super::{MOST_MINIMA, Outcome};
use crate::global::Minimum;
use crate::ir::parts::Part;
use crate::nlp::Found;
use crate::outcome::{Status, Stop};
use crate::verify::Classification;

/// The minimum of the whole that takes the minimum `pick(k)` of each part `k`.
fn assemble(parts: &[Part], outcomes: &[Outcome], count: usize, pick: impl Fn(usize) -> usize) -> Option<Minimum> {
    let mut at = Found { x: vec![0.0; count], value: 0.0 };
    let picked: Vec<&Minimum> =
        outcomes.iter().enumerate().map(|(k, outcome)| outcome.minima.get(pick(k))).collect::<Option<_>>()?;
    for (part, own) in parts.iter().zip(&picked) {
        part.variables.iter().zip(&own.at.x).for_each(|(&i, &x)| at.x[i] = x);
        at.value += own.at.value;
    }
    Some(Minimum { at, class: Classification::of_sum(picked.iter().map(|own| &own.class)) })
}

/// The evidence for the whole is that for its weakest part.
pub fn combine(parts: &[Part], outcomes: &[Outcome], count: usize) -> Outcome {
    let worst = [Status::Undefined, Status::Unbounded, Status::NotAttained]
        .into_iter()
        .find(|&status| outcomes.iter().any(|part| part.status == status));
    let stop = [Stop::Interrupted, Stop::Time, Stop::Work, Stop::Agreement]
        .into_iter()
        .find(|&stop| outcomes.iter().any(|part| part.stop == stop));
    let mut swaps: Vec<(f64, usize, usize)> = Vec::new();
    for (k, outcome) in outcomes.iter().enumerate().filter(|_| worst.is_none()) {
        swaps.extend(
            (1..outcome.minima.len()).map(|rank| (outcome.minima[rank].at.value - outcome.minima[0].at.value, k, rank)),
        );
    }
    swaps.sort_by(|a, b| a.0.total_cmp(&b.0));
    let picks = std::iter::once((0.0, 0, 0)).chain(swaps).take(if count > 1000 { 2 } else { MOST_MINIMA });
    let minima: Vec<Minimum> = picks
        .filter_map(|(_, swapped, rank)| assemble(parts, outcomes, count, |k| if k == swapped { rank } else { 0 }))
        .collect();
    let weakest =
        outcomes.iter().min_by_key(|part| (part.stop == Stop::Proved, part.stop == Stop::Agreement, part.agreeing));
    let chain_steps = outcomes.iter().map(|part| part.chain_steps).sum();
    let history =
        minima.first().map(|best| super::Moment { steps: chain_steps, best: best.at.value, temperature: f64::NAN });
    Outcome {
        status: worst.unwrap_or(Status::Minimum),
        minima,
        stop: stop.unwrap_or(Stop::Proved),
        chains: weakest.map_or(0, |part| part.chains),
        agreeing: weakest.and_then(|part| part.agreeing),
        chain_steps,
        history: history.into_iter().collect(),
    }
}
