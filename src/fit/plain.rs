//! Chooses among fits that are the same curve: positive widths, frequencies and amplitudes, and phases near zero.

use super::projection::{Projection, Trial};
use super::separation::Separation;
use crate::budget::Budget;
use std::f64::consts::{PI, TAU};

/// The most symmetries that are tried, which is all pairs of signs of about 60 parameters.
const MOST_SYMMETRIES: usize = 2000;
/// Up to so many parameters, every change of sign is tried, since one may also turn a linear parameter.
const FEW: usize = 6;
/// Distances from the start, as sums of relative differences, count in these steps.
const SAME_DISTANCE: f64 = 1e-4;
/// A second round finds the changes that only help after another.
const ROUNDS: usize = 2;

/// A change of the nonlinear parameters that may leave the curve as it is.
#[derive(Clone, Copy)]
struct Symmetry {
    negated: [Option<usize>; 2],
    /// The phase that is turned by a half.
    turned: Option<usize>,
}

impl Symmetry {
    fn all(is_phase: &[bool]) -> Vec<Self> {
        let n = is_phase.len();
        let from = |first: usize| (first..n).map(Some).chain([None]);
        let pairs = (0..n).flat_map(|a| from(a + 1).map(move |b| [Some(a), b])).chain([[None; 2]]);
        let turns = || from(0).filter(|turned| turned.is_none_or(|k| is_phase[k]));
        pairs.flat_map(|negated| turns().map(move |turned| Self { negated, turned })).take(MOST_SYMMETRIES).collect()
    }

    /// Phases end within half a turn of zero.
    fn apply(self, x: &[f64], is_phase: &[bool]) -> Vec<f64> {
        let changed = |k: usize| {
            let signed = if self.negated.contains(&Some(k)) { -x[k] } else { x[k] };
            let moved = signed + if self.turned == Some(k) { PI } else { 0.0 };
            if is_phase[k] { moved - TAU * (moved / TAU).round() } else { moved }
        };
        (0..x.len()).map(changed).collect()
    }
}

/// In order of importance: negative nonlinear parameters, negative linear ones, and phases past half a turn.
fn oddities(trial: &Trial, separation: &Separation, phases: &[usize]) -> [usize; 3] {
    let negatives =
        |which: &[usize]| which.iter().filter(|&i| !phases.contains(i) && trial.parameters[*i] < 0.0).count();
    let wound = phases.iter().filter(|&&i| trial.parameters[i].abs() > PI).count();
    [negatives(&separation.nonlinear), negatives(&separation.linear().collect::<Vec<_>>()), wound]
}

/// Among equal fits, the least is reported: the nearest to the start, which has NaN where none is given, and then the
/// plainest.
pub fn rank(trial: &Trial, separation: &Separation, phases: &[usize], start: &[f64]) -> (u64, [usize; 3]) {
    let apart = |(x, given): (&f64, &f64)| ((x - given).abs() / (x.abs() + given.abs())).max(0.0);
    let distance: f64 = trial.parameters.iter().zip(start).map(apart).sum();
    ((distance / SAME_DISTANCE) as u64, oddities(trial, separation, phases))
}

/// The nonlinear parameters of the fit of least [`rank`] that is the same curve as this one.
pub fn plainest(
    projection: &mut Projection,
    phases: &[usize],
    from: &[f64],
    start: &[f64],
    budget: &Budget,
) -> Vec<f64> {
    let separation = projection.separation;
    let is_phase: Vec<bool> = separation.nonlinear.iter().map(|i| phases.contains(i)).collect();
    let mut x = from.to_vec();
    let given = separation.nonlinear_part(start);
    let Some(first) = projection.project(from) else { return x };
    let mut least = rank(&first, separation, phases, start);
    // A change of sign is tried only if it could help.
    let may_help =
        |x: &[f64], k: usize| is_phase[k] || if given[k].is_nan() { x[k] < 0.0 } else { x[k] * given[k] < 0.0 };
    for symmetry in Symmetry::all(&is_phase).repeat(ROUNDS) {
        if least == (0, [0; 3]) || budget.is_over() {
            break;
        } else if x.len() > FEW && !symmetry.negated.iter().flatten().all(|&k| may_help(&x, k)) {
            continue;
        }
        let mut other = symmetry.apply(&x, &is_phase);
        (0..x.len())
            .filter(|&k| is_phase[k] && !given[k].is_nan())
            .for_each(|k| other[k] += TAU * ((given[k] - other[k]) / TAU).round());
        let is_allowed = separation.nonlinear.iter().zip(&other).all(|(&i, &x)| separation.range(i).contains(x));
        if is_allowed
            && let Some(trial) = projection.project(&other)
            && projection.is_as_good(trial.rss, first.rss)
            && rank(&trial, separation, phases, start) < least
        {
            (least, x) = (rank(&trial, separation, phases, start), other);
        }
    }
    x
}
