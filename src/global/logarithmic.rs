//! Solves a problem whose objective is one product in its logarithm, where the product leaves the range of doubles.

use super::outcome::{Findings, Outcome};
use super::task::Request;
use crate::claims::optimum::Claim;
use crate::error::Error;
use crate::interval::Interval;
use crate::model::{Logarithmic, Model};
use crate::outcome::{Status, Stop};
use crate::search::SearchOptions;

/// Solves the model itself by `as_typed`, or its logarithm by `solve`, or both if only the first shows which is needed.
pub fn solve(
    model: &Model,
    request: &Request,
    as_typed: impl FnOnce() -> Result<Outcome, Error>,
    solve: impl Fn(&Model, Request) -> Result<Findings, Error>,
) -> Result<Outcome, Error> {
    let Some(logarithmic) = model.formula.is_steep_product().then(|| model.logarithmic()).flatten() else {
        return as_typed();
    };
    let in_logarithms = || {
        let target = request.search.target.map(|target| logarithmic.level(target));
        let search = SearchOptions { target, ..request.search.clone() };
        let standard = request.standard.for_logarithm(logarithmic.offset);
        let outcome = solve(&logarithmic.model, Request { standard, search })?.judged(&standard);
        // With no negative value, the product may still have a zero or a positive one.
        let has_point = matches!(outcome.status(), Status::Minimum | Status::Unbounded | Status::NotAttained);
        Ok::<_, Error>(has_point.then(|| of_product(outcome, &logarithmic, request)))
    };
    if !logarithmic.has_signed_factor && logarithmic.is_extreme() {
        return in_logarithms()?.map_or_else(as_typed, Ok);
    }
    let plain = as_typed()?;
    if !is_out_of_range(&plain, model, &logarithmic) {
        return Ok(plain);
    }
    let overrules = |other: &Outcome| other.status() == Status::Minimum || plain.status() == Status::Minimum;
    Ok(in_logarithms()?.filter(overrules).unwrap_or(plain))
}

/// Whether an overflow or an underflow may be why the search ended as it did.
fn is_out_of_range(plain: &Outcome, model: &Model, logarithmic: &Logarithmic) -> bool {
    let Some(best) = plain.minima.first() else {
        return plain.status() == Status::Undefined && !plain.claim.is_proved();
    };
    let value = model.formula.value(&Interval::points(&best.at.x));
    match plain.status() {
        Status::Unbounded => !logarithmic.has_signed_factor,
        Status::Minimum | Status::NotAttained => {
            let is_extreme = value.has_underflowed() || !value.is_bounded();
            (is_extreme && (value.lo < 0.0 || !logarithmic.is_negative))
                || (value.is_zero() && logarithmic.is_negative && !logarithmic.has_signed_factor)
        }
        _ => false,
    }
}

/// The outcome for the product, from that for its logarithm.
fn of_product(mut outcome: Outcome, logarithmic: &Logarithmic, request: &Request) -> Outcome {
    outcome.logarithm = outcome.minima.first().map(|best| logarithmic.size(best.at.value));
    for minimum in &mut outcome.minima {
        minimum.at.value = logarithmic.product(minimum.at.value);
        // The slope vanishes along the free directions, so the product's Hessian there is a multiple of the logarithm's.
        let size = minimum.at.value.abs();
        if !size.is_normal() {
            minimum.multipliers = None;
        }
        let multipliers = minimum.multipliers.iter_mut().flat_map(|known| &mut known.values);
        minimum.class.eigenvalues.iter_mut().chain(multipliers).for_each(|value| *value *= size);
    }
    // Other minima that have underflowed would all seem to tie.
    let has_digits = |value: f64| value != 0.0 && !Interval::point(value).has_underflowed();
    let others = outcome.minima.split_off(outcome.minima.len().min(1));
    outcome.minima.extend(others.into_iter().filter(|other| has_digits(other.at.value)));
    outcome.effort.history.iter_mut().for_each(|moment| moment.best = logarithmic.product(moment.best));
    outcome.claim = Claim::of_product(outcome.claim, logarithmic.is_negative, &request.standard);
    if outcome.effort.stop == Stop::Proved && !outcome.claim.is_proved() {
        outcome.effort.stop = Stop::Work;
    }
    outcome
}
