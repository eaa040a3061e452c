//! Chooses among fits that are the same curve: positive widths, frequencies and amplitudes, and phases near zero.

use crate::budget::Budget;
use crate::least_squares::{Projection, Separation, Trial};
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
    /// The parameters whose sign is changed.
    negated: [Option<usize>; 2],
    /// The phase that is turned by a half.
    turned: Option<usize>,
}

impl Symmetry {
    /// Each change of up to two signs, with each phase turned or none.
    fn all(is_phase: &[bool]) -> Vec<Self> {
        let n = is_phase.len();
        let from = |first: usize| (first..n).map(Some).chain([None]);
        let pairs = (0..n).flat_map(|a| from(a + 1).map(move |b| [Some(a), b])).chain([[None; 2]]);
        let turns = || from(0).filter(|turned| turned.is_none_or(|k| is_phase[k]));
        pairs.flat_map(|negated| turns().map(move |turned| Self { negated, turned })).take(MOST_SYMMETRIES).collect()
    }

    /// The image of `x`, with its phases within half a turn of zero.
    fn apply(self, x: &[f64], is_phase: &[bool]) -> Vec<f64> {
        let changed = |k: usize| {
            let signed = if self.negated.contains(&Some(k)) { -x[k] } else { x[k] };
            let moved = signed + if self.turned == Some(k) { PI } else { 0.0 };
            if is_phase[k] { moved - TAU * (moved / TAU).round() } else { moved }
        };
        (0..x.len()).map(changed).collect()
    }
}

/// Which of several equal fits is reported: the nearest to the start, and then the plainest.
pub struct Preference<'a> {
    pub separation: &'a Separation,
    /// Ascending.
    pub phases: &'a [usize],
    /// All the parameters, with NaN for those that are not given.
    pub start: &'a [f64],
}

impl Preference<'_> {
    /// The parameters that are fitted.
    pub fn free(&self) -> impl Iterator<Item = usize> {
        self.separation.nonlinear.iter().copied().chain(self.separation.linear())
    }

    pub fn is_phase(&self, parameter: usize) -> bool {
        self.phases.binary_search(&parameter).is_ok()
    }

    /// The least is preferred. It has the distance from the start, and then the numbers of negative nonlinear parameters,
    /// of negative linear ones, and of phases past half a turn.
    pub fn rank(&self, fit: &Trial) -> [usize; 4] {
        let apart = |x: f64, given: f64| ((x - given).abs() / (x.abs() + given.abs())).max(0.0);
        let distance: f64 = self.free().map(|i| apart(fit.parameters[i], self.start[i])).sum();
        let is_negative = |i: &usize| !self.is_phase(*i) && fit.parameters[*i] < 0.0;
        [
            (distance / SAME_DISTANCE) as usize,
            self.separation.nonlinear.iter().copied().filter(is_negative).count(),
            self.separation.linear().filter(is_negative).count(),
            self.phases.iter().filter(|&&i| fit.parameters[i].abs() > PI).count(),
        ]
    }

    /// The nonlinear parameters of the preferred fit among those that are the same curve as the one at `from`.
    pub fn best_image(&self, projection: &mut Projection, from: &[f64], budget: &Budget) -> Vec<f64> {
        let is_phase: Vec<bool> = self.separation.nonlinear.iter().map(|&i| self.is_phase(i)).collect();
        let given = self.separation.nonlinear_part(self.start);
        let mut x = from.to_vec();
        let Some(first) = projection.project(from) else { return x };
        let mut least = self.rank(&first);
        for symmetry in Symmetry::all(&is_phase).repeat(ROUNDS) {
            if least == [0; 4] || budget.is_over() {
                break;
            }
            let may_help =
                |&k: &usize| is_phase[k] || if given[k].is_nan() { x[k] < 0.0 } else { x[k] * given[k] < 0.0 };
            if x.len() > FEW && !symmetry.negated.iter().flatten().all(may_help) {
                continue;
            }
            let mut image = symmetry.apply(&x, &is_phase);
            for k in (0..x.len()).filter(|&k| is_phase[k] && !given[k].is_nan()) {
                image[k] += TAU * ((given[k] - image[k]) / TAU).round();
            }
            if self.separation.admits(&image)
                && let Some(fit) = projection.project(&image)
                && projection.is_as_good(fit.rss, first.rss)
                && self.rank(&fit) < least
            {
                least = self.rank(&fit);
                x = image;
            }
        }
        x
    }
}
