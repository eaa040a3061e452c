//! The descent from a user's start, the tests of its end, and a look elsewhere.

use super::caller::{Bottom, Caller};
use super::curvature::Curvature;
use super::descent::Descent;
use super::differences::{Differences, slopes};
use super::gauss_newton;
use super::task::{End, Function, Outcome, Point, ROUNDING, Task};
use crate::budget::{Budget, Random, Stream};
use crate::linalg::Vector;
use crate::nlp::region::{Axis, normal};

/// The first step, as a share of each variable's size. A longer one could leave the start's basin.
const REACH: f64 = 0.1;
/// A start that a descent did not leave is tested at this share of each size.
const PROBE: f64 = 1e-3;
const MOST_PROBED: usize = 100;
/// A descent that changed the value by no more than this share has not moved.
const NO_GAIN: f64 = 1e-9;
/// A residual is zero if moving the variables by this share of their sizes could make it so.
const ROOT: f64 = 1e-8;
/// A look takes one call for so many of the descent's: the first on a function, and a later one. The first on a cheap
/// function takes so many more. None takes longer than half the descent's time, or than so many seconds.
const CALLS_PER_FIRST_LOOK: u64 = 2;
const CALLS_PER_LOOK: u64 = 8;
const FIRST_LOOK: u64 = 400;
const LOOK_SECONDS: f64 = 0.015;
/// Each descent of a look begins at the best of so many points.
const DRAWS: usize = 4;
/// The standard deviation of the logarithm of a draw that keeps its start's sign.
const LOG_SPREAD: f64 = 0.7;
/// A point is clearly better by this share of the value, and the next of what the descent gained.
const CLEARLY: f64 = 1e-3;
const OF_THE_GAIN: f64 = 1e-6;

/// Whether the function rises from a point along some axis, and falls along none.
fn is_in_a_hollow(caller: &Caller, at: &Point) -> Result<bool, End> {
    let moved = |k: usize, sign: f64| {
        let mut x = at.x.clone();
        x[k] = caller.task.nearest(k, x[k] + sign * PROBE * caller.sizes[k]);
        x
    };
    let probed = caller.continuous.iter().take(MOST_PROBED);
    let probes = caller.at_each(probed.flat_map(|&k| [moved(k, 1.0), moved(k, -1.0)]).collect())?;
    let margin = ROUNDING * at.value.abs();
    let rises = probes.is_empty() || probes.iter().any(|probe| at.beats_by(margin, probe));
    Ok(rises && !probes.iter().any(|probe| probe.beats_by(margin, at)))
}

/// Whether the function is no different as far again beyond the end of a descent, as where it only levels off.
fn is_on_a_plain(caller: &Caller, from: &Point, at: &Point) -> Result<bool, End> {
    let beyond: Vec<f64> = (0..at.x.len()).map(|k| 2.0 * at.x[k] - from.x[k]).collect();
    if beyond.iter().enumerate().any(|(k, &x)| caller.task.nearest(k, x) != x) {
        return Ok(false);
    }
    let beyond = caller.at(beyond)?;
    Ok(beyond.is_feasible() && (beyond.value - at.value).abs() <= NO_GAIN * (from.value - at.value).abs())
}

/// For each residual, what moving the variables by their sizes would add to it.
fn reaches(caller: &Caller, at: &Point) -> Result<Vector, End> {
    let sizes = Vector::from_iterator(at.x.len(), at.x.iter().zip(&caller.sizes).map(|(x, size)| x.abs() + size));
    Ok(slopes(caller, at, &caller.sizes, Differences::Coarse)?.abs() * sizes)
}

fn is_root(caller: &Caller, at: &Point) -> Result<bool, End> {
    if at.value == 0.0 || !at.value.is_finite() {
        return Ok(at.value == 0.0);
    }
    Ok(at.outputs.iter().zip(&reaches(caller, at)?).all(|(residual, reach)| residual.abs() <= ROOT * reach))
}

/// Goes on from where a descent on a system ended. It has converged only at a root.
fn to_root(caller: &Caller, mut at: Point) -> Result<Bottom, End> {
    if is_root(caller, &at)? {
        return Ok(Bottom::new(at, true));
    }
    // Large residuals may have hidden small ones, so now each counts by its own reach.
    if at.value.is_finite() {
        let weights = reaches(caller, &at)?.map(|reach| if reach.is_normal() { reach.recip() } else { 1.0 });
        at = gauss_newton::descend(caller, &at, &caller.sizes, Some(&weights))?.at;
    }
    let is_converged = is_root(caller, &at)?;
    Ok(Bottom::new(at, is_converged))
}

/// Whether the end of a descent passes for a minimum.
fn is_minimum(caller: &Caller, from: &Point, bottom: &Bottom) -> Result<bool, End> {
    let at = &bottom.at;
    if !bottom.is_converged || !at.is_feasible() {
        Ok(false)
    } else if caller.task.is_system || (caller.task.is_squares && at.value == 0.0) {
        Ok(true)
    } else if !at.beats_by(NO_GAIN * at.value.abs(), from) {
        is_in_a_hollow(caller, at)
    } else {
        Ok(!caller.function.is_cheap() || caller.task.is_squares || !is_on_a_plain(caller, from, at)?)
    }
}

/// Descends from the best of a few random points, again and again, until the caller ends it.
fn look(caller: &Caller, worth: f64, random: &mut Random) -> Result<(), End> {
    let region = caller.task.region();
    // A simulator may take any time on a parameter of the wrong sign.
    let keeps_signs = !caller.function.is_cheap();
    let draw = |axis: &Axis, random: &mut Random| match axis.centre() {
        start if keeps_signs && !axis.boxed && start != 0.0 => axis.admit(start * (LOG_SPREAD * normal(random)).exp()),
        _ => axis.sample(None, random),
    };
    loop {
        let points = (0..DRAWS).map(|_| region.axes.iter().map(|axis| draw(axis, random)).collect());
        let draws = caller.at_each(points.collect())?;
        if let Some(lowest) = draws.iter().min_by(|a, b| a.order(b)) {
            Descent { units: &caller.sizes, reach: REACH, worth }.smoothly(caller, lowest)?;
        }
    }
}

fn better_elsewhere(caller: &Caller, from: &Point, at: &Point, random: &mut Random) -> Option<Point> {
    let gain = if from.value.is_finite() { (from.value - at.value).abs() } else { 0.0 };
    let margin = CLEARLY * at.value.abs() + OF_THE_GAIN * gain;
    if caller.task.is_squares && at.value <= margin {
        return None;
    }
    let calls = match caller.task.is_first {
        true => caller.calls() / CALLS_PER_FIRST_LOOK + if caller.function.is_cheap() { FIRST_LOOK } else { 0 },
        false => caller.calls() / CALLS_PER_LOOK,
    };
    let budget = caller.budget.ending_in((caller.budget.seconds() / 2.0).max(LOOK_SECONDS));
    let aside = caller.aside(calls, &budget);
    look(&aside, at.value, random).ok();
    caller.charge(&aside);
    aside.best().filter(|best| best.beats_by(margin, at))
}

fn descend(caller: &Caller, random: &mut Random) -> Result<(Point, Bottom), End> {
    let from = caller.at(caller.task.first_point())?;
    let descent = Descent { units: &caller.sizes, reach: REACH, worth: f64::INFINITY };
    let mut bottom = descent.smoothly(caller, &from)?;
    if caller.task.is_system {
        return Ok((from, to_root(caller, bottom.at)?));
    }
    if !caller.task.is_squares {
        bottom = descent.roughly(caller, bottom, random)?;
        bottom.at = descent.tidied(caller, bottom.at)?;
    }
    // At a flat bottom the method's last point has more right digits than the one with the lowest rounding error.
    if let Some(best) = caller.best().filter(|best| best.beats_by(NO_GAIN * best.value.abs(), &bottom.at)) {
        bottom.at = best;
    }
    Ok((from, bottom))
}

/// The curvature at a minimum, which one step of Newton's method may sharpen.
fn curvature(caller: &Caller, at: &mut Point) -> Option<Curvature> {
    let mut curvature = Curvature::at(caller, at).ok()?;
    if caller.function.is_cheap()
        && let Some(x) = curvature.newton(caller, at)
        && let Ok(next) = caller.at(x)
        && next.value <= at.value + ROUNDING * at.value.abs()
        && let Some(slopes) = caller.given_slopes(&next)
    {
        (*at, curvature.slopes) = (next, slopes);
    }
    Some(curvature)
}

pub fn minimise_locally(function: &dyn Function, task: &Task, budget: &Budget) -> Outcome {
    let caller = Caller::new(function, task, budget);
    let mut random = budget.random(Stream::Calls(0));
    let (from, mut bottom) = match descend(&caller, &mut random) {
        Ok(ends) => ends,
        Err(end) => return caller.outcome(end),
    };
    let aside = caller.aside(u64::MAX, budget);
    let mut end = match is_minimum(&aside, &from, &bottom) {
        Ok(true) => End::Settled,
        Ok(false) => End::Stuck,
        Err(end) => end,
    };
    let is_wanted = task.wants_curvature && bottom.at.value.is_finite();
    let curvature = is_wanted.then(|| curvature(&aside, &mut bottom.at)).flatten();
    if function.is_cheap() && curvature.as_ref().is_some_and(|curvature| curvature.is_saddle(&aside, &bottom.at)) {
        end = End::Stuck;
    }
    caller.charge(&aside);
    let may_look = task.looks_elsewhere && end == End::Settled;
    let elsewhere = may_look.then(|| better_elsewhere(&caller, &from, &bottom.at, &mut random)).flatten();
    Outcome {
        best: Some(bottom.at),
        inverse: curvature.as_ref().and_then(|curvature| curvature.inverse(&caller)),
        slopes: curvature.map(|curvature| curvature.slopes),
        multipliers: bottom.multipliers,
        elsewhere,
        ..caller.outcome(end)
    }
}
