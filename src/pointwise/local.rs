//! The descent from a user's start, the tests of its end, and a look elsewhere.

use super::caller::{Bottom, Caller};
use super::curvature::Curvature;
use super::descent::Descent;
use super::differences::{Differences, slopes};
use super::task::{End, Function, Outcome, Point, ROUNDING, Task};
use crate::budget::{Budget, Random, Stream};

/// The first step, as a share of each variable's size. A longer one could leave the start's basin.
const REACH: f64 = 0.1;
/// A start that a descent did not leave is tested at this share of each size.
const PROBE: f64 = 1e-3;
const MOST_PROBED: usize = 100;
/// A descent that changed the value by no more than this share has not moved.
const NO_GAIN: f64 = 1e-9;
/// A residual is zero if moving the variables by this share of their sizes could make it so.
const ROOT: f64 = 1e-8;
/// A look takes one call for so many of the descent's. The first on a cheap function takes so many more, within
/// so many seconds.
const CALLS_PER_LOOK: u64 = 2;
const FIRST_LOOK: u64 = 400;
const FIRST_LOOK_SECONDS: f64 = 0.015;
/// Each descent of a look begins at the best of so many points.
const DRAWS: usize = 4;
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

fn is_root(caller: &Caller, at: &Point) -> Result<bool, End> {
    let slopes = slopes(caller, at, &caller.sizes, Differences::Coarse)?;
    let reach =
        |i: usize| (0..at.x.len()).map(|k| slopes[(i, k)].abs() * (at.x[k].abs() + caller.sizes[k])).sum::<f64>();
    Ok(at.outputs.iter().enumerate().all(|(i, residual)| residual.abs() <= ROOT * reach(i)))
}

/// Whether the end of a descent passes for a minimum.
fn is_minimum(caller: &Caller, from: &Point, bottom: &Bottom) -> Result<bool, End> {
    let at = &bottom.at;
    if !bottom.is_converged || !at.is_feasible() {
        Ok(false)
    } else if caller.task.is_squares && at.value == 0.0 {
        Ok(true)
    } else if caller.task.is_system {
        is_root(caller, at)
    } else if !at.beats_by(NO_GAIN * at.value.abs(), from) {
        is_in_a_hollow(caller, at)
    } else {
        Ok(!caller.function.is_cheap() || caller.task.is_squares || !is_on_a_plain(caller, from, at)?)
    }
}

/// Descends from the best of a few random points, again and again, until the caller ends it.
fn look(caller: &Caller, worth: f64, random: &mut Random) -> Result<(), End> {
    let region = caller.task.region();
    loop {
        let draws = caller.at_each((0..DRAWS).map(|_| region.near_point(random)).collect())?;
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
    let is_longer = caller.task.is_first && caller.function.is_cheap();
    let calls = caller.calls() / CALLS_PER_LOOK + if is_longer { FIRST_LOOK } else { 0 };
    let spent = caller.budget.seconds();
    let budget = caller.budget.ending_in(if is_longer { spent.max(FIRST_LOOK_SECONDS) } else { f64::INFINITY });
    let aside = caller.aside(calls, &budget);
    look(&aside, at.value, random).ok();
    caller.charge(&aside);
    aside.best().filter(|best| best.beats_by(margin, at))
}

fn descend(caller: &Caller, random: &mut Random) -> Result<(Point, Bottom), End> {
    let from = caller.at(caller.task.first_point())?;
    let descent = Descent { units: &caller.sizes, reach: REACH, worth: f64::INFINITY };
    let mut bottom = descent.smoothly(caller, &from)?;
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
