//! Chooses which of several equally good fits to report, and finds those that differ by more than their labels.

use super::levenberg_marquardt::descend;
use super::plain::{plainest, rank};
use super::projection::{Projection, Trial};
use super::stage::{EVALUATIONS, Stage, Traits};
use crate::budget::Budget;
use crate::local::Goal;

// All of these were chosen by trial.
/// A fit that was only relabelled is at the bottom already.
const EVALUATIONS_AFTER_RELABELLING: usize = 20;
/// Each pair of up to so many nonlinear parameters is swapped, as two rates can be, with so many evaluations after it.
const MOST_SWAPPED: usize = 8;
const EVALUATIONS_AFTER_A_SWAP: usize = 15;
/// A descent from there is finished if it comes within this share of the best.
const PROMISING: f64 = 1e-2;
/// Parameters are the same within this share of their size.
const SAME: f64 = 1e-3;
const MOST_ALTERNATIVES: usize = 3;

/// Whether two fits have the same numbers, but for their order, their signs and their phases.
fn is_relabelling(a: &Trial, b: &Trial, phases: &[usize]) -> bool {
    let [a, b] = [a, b].map(|trial| {
        let sizes = trial.parameters.iter().enumerate().filter(|(i, _)| !phases.contains(i));
        let mut sizes: Vec<f64> = sizes.map(|(_, x)| x.abs()).collect();
        sizes.sort_by(f64::total_cmp);
        sizes
    });
    // An exact fit leaves rounding error where a parameter is zero.
    let noise = f64::EPSILON.sqrt() * a.last().unwrap_or(&0.0).min(1.0);
    a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= SAME * a.max(*b) + noise)
}

fn swapped(stage: &Stage, best: &Trial, budget: &Budget) -> Vec<Trial> {
    let Stage { few, all, separation } = stage;
    let x = separation.nonlinear_part(&best.parameters);
    let mut projection = Projection::new(few, separation);
    let Some(level) = projection.project(&x).filter(|_| x.len() <= MOST_SWAPPED).map(|own| own.rss) else {
        return Vec::new();
    };
    let worth = (level * (1.0 + PROMISING) + projection.rounding_error(level) / PROMISING) / few.size;
    let goal = Goal { worth, resolution: PROMISING * PROMISING * worth, ..Goal::bottom(EVALUATIONS_AFTER_A_SWAP) };
    let pairs = (0..x.len()).flat_map(|a| (0..a).map(move |b| (a, b))).take_while(|_| !budget.is_over());
    let end = |(a, b): (usize, usize)| {
        let mut other = x.clone();
        other.swap(a, b);
        let is_allowed = |k: usize| {
            separation.range(separation.nonlinear[k]).contains(other[k])
                && !separation.variables[separation.nonlinear[k]].integer
        };
        let rough = (is_allowed(a) && is_allowed(b)).then(|| descend(&mut projection, &other, &goal, budget).end)??;
        let ends = separation.nonlinear_part(&rough.parameters);
        let has_returned = ends.iter().zip(&x).all(|(a, b)| (a - b).abs() <= PROMISING * b.abs());
        (rough.rss / few.size <= worth && !has_returned)
            .then(|| descend(&mut Projection::new(all, separation), &ends, &Goal::bottom(EVALUATIONS), budget).end)?
    };
    pairs.filter_map(end).collect()
}

/// The same curve with plain signs, and with its like terms in order.
fn tidied(stage: &Stage, traits: &Traits, trial: Trial, start: &[f64], budget: &Budget) -> Trial {
    let separation = &stage.separation;
    let mut projection = Projection::new(&stage.all, &stage.separation);
    let mut taken = |from: Trial, x: Vec<f64>| {
        let is_allowed = separation.nonlinear.iter().zip(&x).all(|(&i, &x)| separation.range(i).contains(x));
        if !is_allowed || x == separation.nonlinear_part(&from.parameters) || budget.is_over() {
            return from;
        }
        let end = descend(&mut projection, &x, &Goal::bottom(EVALUATIONS_AFTER_RELABELLING), budget).end;
        end.filter(|end| projection.is_as_good(end.rss, from.rss)).unwrap_or(from)
    };
    let plain = |trial: &Trial, start: &[f64]| {
        plainest(
            &mut Projection::new(&stage.few, separation),
            &traits.phases,
            &separation.nonlinear_part(&trial.parameters),
            start,
            budget,
        )
    };
    let x = plain(&trial, start);
    let trial = taken(trial, x);
    match &traits.like {
        Some(like) => {
            let x = separation.nonlinear_part(&like.relabelled(&trial.parameters, start));
            taken(trial, x)
        }
        None => trial,
    }
}

/// The fit to report, and then the alternatives to it. `ends` has the best first.
pub fn resolve(stage: &Stage, traits: &Traits, mut ends: Vec<Trial>, start: &[f64], budget: &Budget) -> Vec<Trial> {
    if stage.separation.nonlinear.is_empty() || budget.is_over() {
        return ends.into_iter().take(1).collect();
    }
    if traits.like.is_none() {
        ends.extend(swapped(stage, &ends[0], budget));
        ends.sort_by(|a, b| a.rss.total_cmp(&b.rss));
    }
    let projection = Projection::new(&stage.all, &stage.separation);
    let least = ends[0].rss;
    ends.retain(|end| projection.is_as_good(end.rss, least));
    let mut distinct: Vec<Trial> = Vec::new();
    let keep_new = |distinct: &mut Vec<Trial>, end: Trial| {
        if !distinct.iter().any(|known| is_relabelling(known, &end, &traits.phases)) {
            distinct.push(end);
        }
    };
    // Which labels are nearest to a start must be seen before any are dropped.
    ends.sort_by_key(|end| rank(end, &stage.separation, &traits.phases, start));
    ends.into_iter().for_each(|end| keep_new(&mut distinct, end));
    let mut tidy: Vec<Trial> = distinct.into_iter().map(|end| tidied(stage, traits, end, start, budget)).collect();
    tidy.sort_by_key(|end| rank(end, &stage.separation, &traits.phases, start));
    let mut all = Vec::new();
    tidy.into_iter().for_each(|end| keep_new(&mut all, end));
    all.truncate(1 + MOST_ALTERNATIVES);
    all
}
