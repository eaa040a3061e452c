//! The automatic search under constraints, whose penalties work only in units that suit the variables.
//!
//! The formula's own units are tried first, then those that the constraints suggest, and then logarithms.

use super::Outcome;
use super::auto::Request;
use super::subject_to::at_one_scale;
use crate::budget::Budget;
use crate::error::Error;
use crate::global::Minimum;
use crate::ir::func::EXP;
use crate::ir::{Constant, Graph, Tape};
use crate::model::Bound;
use crate::nlp::Nlp;
use crate::nlp::constraints::{Constraints, FEASIBLE};
use crate::nlp::region::{Axis, Landmark};
use crate::outcome::{Status, Stop};

/// An outcome, and its best point's multipliers.
type Searched = (Outcome, Vec<f64>);

/// The problem with these lengths for units, if any is far from the unit that it has.
fn in_units(nlp: &Nlp, lengths: &[f64]) -> Result<Option<Nlp>, Error> {
    let differing = nlp.region.axes.iter().zip(lengths).map(|(axis, &width)| {
        Some(width).filter(|_| {
            width.is_normal() && !axis.integer && (width < 1e-4 * axis.unit || (width > 1e5 * axis.unit && !axis.boxed))
        })
    });
    let lengths: Vec<Option<f64>> = differing.collect();
    lengths.iter().any(Option::is_some).then(|| Nlp::new(nlp.scaled(&lengths))).transpose()
}

/// The constant of `x + y <= 1e-18` gives the problem's scale. That of `x - y^2 >= 1e-12` is only a margin, but there
/// is no telling which it is without a search.
fn lengths_from_constraints(nlp: &Nlp) -> Vec<f64> {
    let mut lengths = vec![f64::INFINITY; nlp.len()];
    for row in nlp.constraints.rows.iter().take(200) {
        let length = row.natural_length().unwrap_or(f64::INFINITY);
        row.variables.iter().for_each(|&i| lengths[i] = lengths[i].min(length));
    }
    lengths
}

/// The best value, if its point meets the finer tolerance of the units within whose reach it is.
fn worth((outcome, _): &Searched, scales: [&Nlp; 2]) -> f64 {
    let is_feasible = |x: &[f64]| {
        let mut reaching = scales.iter().filter(|scale| scale.region.is_within(x, 1e4));
        reaching.all(|scale| scale.constraints.violation(x, &scale.region) <= FEASIBLE)
    };
    let best = outcome.minima.first().filter(|best| outcome.status != Status::Infeasible && is_feasible(&best.at.x));
    best.map_or(f64::INFINITY, |best| best.at.value)
}

/// The later search's result, unless the earlier one's is better, or as good and alone in having a proof.
fn better(earlier: Searched, later: Searched, scales: [&Nlp; 2]) -> Searched {
    let (one, two) = (worth(&earlier, scales), worth(&later, scales));
    let is_level = one == two || (one - two).abs() <= 1e-8 * one.abs().min(two.abs());
    let keeps_earlier =
        if is_level { earlier.0.stop == Stop::Proved && later.0.stop != Stop::Proved } else { one < two };
    if keeps_earlier { earlier } else { later }
}

/// Products and powers of positive variables, as in `r p >= 1e-34`, are straight in their logarithms at any scale.
fn retry_in_logarithms(nlp: &Nlp, earlier: Searched, request: Request, budget: &Budget) -> Result<Searched, Error> {
    let (region, outcome) = (&nlp.region, &earlier.0);
    let marked: Vec<bool> = nlp
        .variables
        .iter()
        .zip(&region.axes)
        .map(|(own, axis)| own.range().lo >= 0.0 && !axis.boxed && !axis.integer)
        .collect();
    let is_doubtful = |best: &Minimum| best.class.index > 0 || !region.is_within(&best.at.x, 1e4);
    let is_open = match outcome.status {
        Status::Minimum => outcome.minima.first().is_some_and(is_doubtful),
        Status::NotAttained => !region.is_within(&outcome.minima[0].at.x, 1e4),
        status => status == Status::Infeasible,
    };
    if !is_open || outcome.stop == Stop::Proved || !marked.contains(&true) || budget.is_over() {
        return Ok(earlier);
    }
    let brief = Request { start: None, effort: request.effort / 8, ..request };
    let (found, _) = at_one_scale(&Nlp::new(nlp.in_logarithms(&marked))?, brief, budget)?;
    let Some(best) = found.minima.first().filter(|_| found.status != Status::Infeasible) else { return Ok(earlier) };
    let mut x: Vec<f64> = best.at.x.iter().zip(&marked).map(|(&u, &marked)| if marked { u.exp() } else { u }).collect();
    region.clamp(&mut x);
    let size = |x: &[f64]| x.iter().fold(0.0, |size: f64, x| size.max(x.abs()));
    if outcome.status == Status::NotAttained && size(&x) > 2.0 * size(&outcome.minima[0].at.x) {
        return Ok(earlier);
    } else if size(&x) > 1e95 || (size(&x) > 1e30 && x.iter().any(|&x| x > 0.0 && x < 1e-95)) {
        let at = nlp.found(x);
        let status = if at.value < -1e50 { Status::Unbounded } else { Status::NotAttained };
        let is_lower = at.value < worth(&earlier, [nlp; 2]);
        let minima = vec![Minimum { at, class: best.class.clone() }];
        return Ok(if is_lower {
            (Outcome { status, minima, stop: Stop::Work, ..found }, Vec::new())
        } else {
            earlier
        });
    }
    let lengths: Vec<f64> =
        x.iter().zip(&marked).map(|(&x, &marked)| if marked && x > 1e-60 { x } else { f64::NAN }).collect();
    let other = in_units(nlp, &lengths)?;
    let other = other.as_ref().unwrap_or(nlp);
    Ok(better(earlier, at_one_scale(other, Request { start: Some(&x), ..brief }, budget)?, [nlp, other]))
}

pub fn run(nlp: &Nlp, request: Request, budget: &Budget) -> Result<Searched, Error> {
    let best = match in_units(nlp, &lengths_from_constraints(nlp))? {
        None => at_one_scale(nlp, request, budget)?,
        Some(other) => {
            let half = budget.share_of_time(0.5);
            let first = at_one_scale(nlp, request, &half)?;
            better(first, at_one_scale(&other, request, budget)?, [nlp, &other])
        }
    };
    retry_in_logarithms(nlp, best, request, budget)
}
