//! Turns the search's best candidates into one fit, on all the rows.

use super::levenberg_marquardt::descend;
use super::plain::plainest;
use super::projection::{Projection, Separation, Trial};
use super::residuals::Rows;
use crate::budget::Budget;
use crate::local::Goal;
use crate::nlp::Found;

// All of these were chosen by trial.
/// A candidate within this factor of the best on a sample of the rows may be the best on all of them.
const CONTENDER: f64 = 1.2;
const MOST_CONTENDERS: usize = 8;
const EVALUATIONS: usize = 1000;
/// With more rows than this, only the best candidate is finished, in fewer evaluations.
const MANY_ROWS: usize = 120_000;
const EVALUATIONS_ON_MANY_ROWS: usize = 60;
/// A fit that was only relabelled is at the bottom already.
const EVALUATIONS_AFTER_RELABELLING: usize = 20;

/// The candidates come best first. `None` if none of them has a value on `all` the rows. If there is no time for those,
/// it is the best fit on the sample.
pub fn finish(
    candidates: &[Found],
    sample: &Rows,
    all: &Rows,
    separation: &Separation,
    phases: &[usize],
    budget: &Budget,
) -> Option<Trial> {
    let mut projection = Projection::new(all, separation);
    let on_sample = |x: &[f64]| if budget.is_over() { Projection::new(sample, separation).project(x) } else { None };
    if separation.nonlinear.is_empty() {
        return projection.project(&[]).or_else(|| on_sample(&[]));
    }
    let (most, evaluations) =
        if all.data.rows() > MANY_ROWS { (1, EVALUATIONS_ON_MANY_ROWS) } else { (MOST_CONTENDERS, EVALUATIONS) };
    let limit = CONTENDER * candidates.first()?.value;
    let contenders = candidates.iter().take_while(|candidate| candidate.value <= limit).take(most);
    let mut ends = Vec::new();
    for start in contenders {
        ends.extend(descend(&mut projection, &start.x, &Goal::bottom(evaluations), budget).end);
        if !ends.is_empty() && budget.is_over() {
            break;
        }
    }
    let Some(best) = ends.into_iter().min_by(|a, b| a.rss.total_cmp(&b.rss)) else {
        return on_sample(&candidates[0].x);
    };
    if budget.is_over() {
        return Some(best);
    }

    let x = separation.nonlinear_part(&best.parameters);
    let plain = plainest(&mut Projection::new(sample, separation), phases, &x, budget);
    match descend(&mut projection, &plain, &Goal::bottom(EVALUATIONS_AFTER_RELABELLING), budget).end {
        Some(plain) if projection.is_as_good(plain.rss, best.rss) => Some(plain),
        _ => Some(best),
    }
}
