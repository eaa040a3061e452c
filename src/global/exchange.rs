//! Solves a model with worst cases by the exchange method: it solves for some points of each interval, and adds those that
//! are worse, until none is. Each round bounds the minimum from below, and a point whose worst cases are enclosed from above.

use super::cases::{Cases, Solve};
use super::check::Minimum;
use super::outcome::{Effort, Findings};
use super::task::{Budgets, Request};
use crate::bound::Bounds;
use crate::calculus::Notes;
use crate::error::Error;
use crate::model::{FEASIBLE, Model, SemiInfinite};
use crate::nlp::Found;
use crate::outcome::{Stop, Verdict};
use crate::search::SearchOptions;
use crate::verify::{Classification, enclose_meaning};

const MOST_ROUNDS: usize = 80;
/// A round gets one part in so many of the run's work, and this share of the time that is left.
const SHARES_OF_WORK: u64 = 16;
const SHARE_OF_TIME: f64 = 0.5;
/// A worst case is settled when no point is worse by more than this share of its terms.
const SETTLED: f64 = 1e-11;
/// The rounds that then keep a margin, to reach a point that surely meets the rows.
const ROUNDS_WITH_MARGIN: usize = 4;
/// After so many rounds in a row without a minimum, a feasible point that is far out is believed.
const ROUNDS_OF_ESCAPE: usize = 4;

/// The findings of a round, as findings for the model itself.
fn own(model: &Model, findings: Findings) -> Findings {
    let mut findings = findings.moved(|x| x[..model.variables.len()].to_vec());
    let best = findings.minima.remove(0);
    let at = Found { value: model.formula.value(&best.at.x), x: best.at.x };
    findings.evidence.bounds = Bounds::at_point(model, &enclose_meaning(&model.variables, &at.x));
    findings.evidence.value = Some(at.value).filter(|value| !value.is_nan());
    findings.verified = Some(at.x.clone());
    let mut multipliers = best.multipliers;
    multipliers.iter_mut().for_each(|known| known.values.truncate(model.rows.len()));
    findings.minima = vec![Minimum { multipliers, ..Minimum::new(at, Classification::of(Verdict::Nonsmooth)) }];
    findings
}

pub fn solve(
    model: &Model,
    mut problem: SemiInfinite,
    solve: Solve,
    request: &Request,
    budgets: &Budgets,
) -> Result<Findings, Error> {
    let budget = &budgets.searching;
    let mut cases = Cases::new(solve, request);
    cases.cover.close(Bounds::NONE, false);
    let mut margins = vec![0.0; problem.count()];
    let mut start = request.search.start.clone().map(|start| [start, vec![f64::NAN; margins.len()]].concat());
    let mut effort = Effort::none(Stop::Work);
    // The last point that meets the rows only to their tolerance.
    let mut nearly = None;
    let (mut with_margin, mut escapes) = (0, 0);
    for _ in 0..MOST_ROUNDS {
        let Some(relaxed) = budget.attempt(|| problem.at_points(&margins)) else { break };
        let brief = budget.with_work(budget.work() / SHARES_OF_WORK).share_of_time(SHARE_OF_TIME);
        let Some(findings) =
            cases.solve(&relaxed, SearchOptions { start: start.take(), ..SearchOptions::default() }, &brief)?
        else {
            break;
        };
        if with_margin == 0 && findings.evidence.bounds.lower() > cases.cover.bounds().lower() {
            cases.cover.reopen();
            cases.cover.close(findings.evidence.bounds, false);
        }
        effort = Effort { boxes: 0, history: Vec::new(), ..findings.effort.clone() };
        let Some(x) = findings.point().map(<[f64]>::to_vec) else { break };
        let (excesses, is_any_new) = problem.exchange(&x, &Notes::default());
        escapes = if findings.evidence.escape.is_some() { escapes + 1 } else { 0 };
        start = (escapes == 0).then_some(x);
        let is_within = |share: f64| excesses.iter().all(|&(excess, size)| excess <= share * size);
        let findings = own(model, findings);
        if escapes == 0 || escapes >= ROUNDS_OF_ESCAPE || !is_any_new {
            if findings.evidence.bounds.upper() < f64::INFINITY || model.rows.is_empty() {
                cases.offer(findings);
            } else if is_within(FEASIBLE) {
                nearly = Some(findings);
            }
        }
        let is_settled = is_within(SETTLED) || !is_any_new;
        let needs_margin = !model.rows.is_empty() && nearly.is_some() && escapes == 0;
        let is_over =
            cases.is_closed(&cases.cover) || cases.ending(budget).is_some() || with_margin == ROUNDS_WITH_MARGIN;
        if is_over || (is_settled && !needs_margin) {
            break;
        } else if is_settled || with_margin > 0 {
            with_margin += 1;
            margins.iter_mut().zip(&excesses).for_each(|(margin, &(excess, size))| {
                *margin = (2.0 * (*margin + excess)).max(SETTLED * size).min(FEASIBLE * size)
            });
        }
    }
    if let Some(nearly) = nearly.filter(|nearly| nearly.value() < cases.cutoff() || cases.value() == f64::INFINITY) {
        cases.offer(nearly);
    }
    let stop = cases.ending(budget).unwrap_or(if effort.stop == Stop::Proved { Stop::Work } else { effort.stop });
    Ok(cases.conclude(!model.rows.is_empty(), Effort { stop, ..effort }))
}
