//! The automatic search: splits the formula into independent parts, searches each, and puts the answers together.

use super::bounded::Bounded;
use super::certify::Certifier;
use super::episodes::{Brief, EFFORT, search};
use super::join::combine;
use super::overlooked::{lower_far_away, seek_true_zero};
use super::{MOST_MINIMA, Outcome, fate};
use crate::budget::{Budget, lock};
use crate::error::Error;

use crate::global::distinct_minima;
use crate::ir::parts::parts_of;
use crate::model::Model;
use crate::nlp::Nlp;
use crate::outcome::{Status, Stop};
use std::sync::Mutex;

/// `offset` is that of the whole formula. A part has none, and its proof must close to rounding error.
fn search_part(nlp: &Nlp, brief: Brief, offset: Option<f64>, budget: &Budget) -> Outcome {
    let certifier = Mutex::new(Certifier::new(nlp, offset, brief.effort));
    let searching = budget.share_of_time(0.93);
    let mut tally = search(&Bounded::new(nlp), brief, &searching, &|tally| {
        if brief.target.is_none() && lock(&certifier).after_walk(tally, budget) {
            return Some(Stop::Proved);
        }
        // Walks towards infinity never agree, so it is worth asking early whether that is what they are doing.
        let best = tally
            .candidates
            .first()
            .filter(|_| tally.walks >= 2 && tally.walks.is_power_of_two() && (tally.agreeing < 3 || tally.walks >= 16));
        best.filter(|best| {
            fate::judge(nlp, best, budget).is_some_and(|(status, _)| status == Status::Unbounded || tally.walks >= 16)
        })
        .map(|_| Stop::Agreement)
    });
    if matches!(tally.stop, Some(Stop::Agreement | Stop::Work)) && lock(&certifier).at_end(&mut tally, budget) {
        tally.stop = Some(Stop::Proved);
    }
    seek_true_zero(nlp, &mut tally.candidates, budget);
    if tally.stop != Some(Stop::Proved) {
        tally.candidates.extend(lower_far_away(nlp, tally.best()));
    }
    let most = if offset.is_some() { MOST_MINIMA } else { 3 };
    let mut minima = distinct_minima(nlp, std::mem::take(&mut tally.candidates), most, budget);
    let status = fate::settle(nlp, &mut minima, budget);
    let is_refuted = status != Status::Minimum || !lock(&certifier).covers(minima.first());
    let stop =
        tally.stop.map_or(Stop::Work, |stop| if stop == Stop::Proved && is_refuted { Stop::Agreement } else { stop });
    tally.into_outcome(status, minima, stop)
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Operations to spend at the most, unless there is a deadline.
    pub effort: u64,
    pub fills_time: bool,
    /// NaN in the variables that were not given.
    pub start: Option<&'a [f64]>,
    pub target: Option<f64>,
    /// The formula's additive constant, which bears on how tight a proof must be.
    pub offset: f64,
}

impl Default for Request<'_> {
    fn default() -> Self {
        Self { effort: EFFORT, fills_time: false, start: None, target: None, offset: 0.0 }
    }
}

/// `whole` compiles the whole formula, which is needed only if it does not split.
pub fn run<'a>(
    model: &Model,
    whole: impl FnOnce() -> Result<&'a Nlp, Error>,
    Request { effort, fills_time, start, target, offset }: Request,
    budget: &Budget,
) -> Result<Outcome, Error> {
    let brief =
        Brief { effort, fills_time, target, start: start.filter(|start| start.iter().any(|x| !x.is_nan())), stream: 0 };
    let (parts, variables) = (parts_of(&model.formula), &model.variables);
    if parts.len() == 1 {
        return Ok(search_part(whole()?, brief, Some(offset), budget));
    }
    let size: usize = parts.iter().map(|part| part.tape.nodes.len()).sum();
    let once = |round: u64, seconds: Option<f64>| {
        let outcomes = budget.map(parts.len(), |k| {
            let part = &parts[k];
            let share = part.tape.nodes.len() as f64 / size as f64;
            let nlp = Nlp::new(Model {
                variables: part.variables.iter().map(|&i| variables[i].clone()).collect(),
                formula: part.tape.clone().into(),
                ..Model::default()
            })?;
            let start: Option<Vec<f64>> = brief.start.map(|start| part.variables.iter().map(|&i| start[i]).collect());
            let brief = Brief {
                effort: (effort as f64 * share) as u64,
                fills_time: seconds.is_some(),
                target: None,
                start: start.as_deref(),
                stream: round << 20 | k as u64,
            };
            let own = budget.for_one_of(parts.len()).share_of_time(seconds.map_or(1.0, |_| share));
            Ok(search_part(&nlp, brief, None, &own))
        });
        outcomes.into_iter().collect::<Result<Vec<Outcome>, Error>>()
    };
    // With a time limit, a first round by the usual rule may meet the target; then each part gets its share of the rest.
    let mut outcomes = once(0, None)?;
    let value = |outcome: &Outcome| outcome.minima.first().map_or(f64::INFINITY, |best| best.at.value);
    let is_met = |outcomes: &[Outcome]| target.is_some_and(|target| outcomes.iter().map(value).sum::<f64>() <= target);
    if let Some(left) = Some(1.0).filter(|_| {
        budget.has_deadline()
            && !budget.is_over()
            && fills_time
            && !is_met(&outcomes)
            && outcomes.iter().any(|part| part.stop != Stop::Proved)
    }) {
        for (old, new) in outcomes.iter_mut().zip(once(1, Some(0.9 * left))?) {
            if old.stop == Stop::Proved {
                continue;
            }
            (old.stop, old.chain_steps) = (new.stop, old.chain_steps + new.chain_steps);
            if value(&new) < value(old) || new.stop == Stop::Proved {
                *old = Outcome { chain_steps: old.chain_steps, ..new };
            }
        }
    }
    let outcome = combine(&parts, &outcomes, variables.len());
    Ok(Outcome { stop: if is_met(&outcomes) { Stop::Target } else { outcome.stop }, ..outcome })
}
