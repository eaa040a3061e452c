//! Among equal minima, as with angles, prefers the one nearest the start, or else the origin.

use super::check::{Check, MOST_NOISE, Minimum};
use crate::ir::func::Trait;
use crate::local::Goal;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::search::SAME_PLACE;
use std::f64::consts::PI;

/// Descents begin at these shares of the way from home to a far minimum, and take so many steps.
const SHARES_OF_THE_WAY: [f64; 8] = [0.0, 1e-12, 1e-8, 1e-4, 0.01, 0.1, 0.25, 0.5];
const STEPS: usize = 100;
/// Descents from home are made for at most this many variables.
const MOST_VARIABLES: usize = 200;
/// A minimum is preferred only if it is nearer by this share, so that mirror images keep their order.
const NEARER: f64 = 0.999;
/// The share of itself by which rounding may leave a coordinate off its rows.
const OFF_THE_ROWS: f64 = 4.0 * f64::EPSILON;

/// The start, with zero for the variables that it leaves open.
struct Home<'a> {
    nlp: &'a Nlp,
    x: Vec<f64>,
}

impl Home<'_> {
    /// The distance of `x` from home, in the lengths of the formula's features.
    fn distance(&self, x: &[f64]) -> f64 {
        let each = x.iter().zip(&self.x).zip(&self.nlp.region.axes);
        each.map(|((x, home), axis)| (x - home) / axis.landmarks[0].width).fold(0.0, f64::hypot)
    }

    /// A point nearer home whose value is no more than `highest`. Rows can tie the periods of several variables together,
    /// and a valley has none, so those take descents.
    fn nearer_copy(&self, check: &Check, best: &Found, highest: f64) -> Found {
        let nlp = self.nlp;
        let axes = &self.nlp.region.axes;
        let x = (0..nlp.len()).map(|i| axes[i].turned_towards(best.x[i], self.x[i])).collect();
        let copy = Found { x, value: best.value };
        let may_repeat = !nlp.rows.is_empty() && nlp.tape().calls(|f| f.has(Trait::Periodic));
        let is_far = nlp.region.distance_out(&copy.x) > Region::FAR || (may_repeat && self.distance(&copy.x) > PI);
        if !is_far || nlp.len() > MOST_VARIABLES || check.solver.is_large() {
            return copy;
        }
        let on_the_way =
            |share: f64| (0..nlp.len()).map(|i| axes[i].admit(self.x[i] + share * (copy.x[i] - self.x[i]))).collect();
        let starts = SHARES_OF_THE_WAY.map(on_the_way).into();
        let ends = check.solver.minimise_each(&nlp.region, starts, Goal::bottom(STEPS), check.budget);
        let equal = ends.into_iter().filter(|end| end.value <= highest);
        equal.fold(copy, |kept, end| if self.distance(&end.x) < self.distance(&kept.x) { end } else { kept })
    }
}

/// How much of a value may be owed to rounding: in the formula, and in the point's place on its rows.
fn noise(nlp: &Nlp, at: &Found) -> f64 {
    let in_formula = 2.0 * nlp.rounding_error(&at.x).min(MOST_NOISE);
    if nlp.rows.is_empty() {
        return in_formula;
    }
    let mut gradient = vec![0.0; nlp.len()];
    nlp.compiled.evaluator().gradient(&at.x, &mut gradient);
    let real = (0..nlp.len()).filter(|&i| !nlp.variables[i].integer && gradient[i].is_finite());
    in_formula + OFF_THE_ROWS * real.map(|i| (gradient[i] * at.x[i]).abs()).sum::<f64>()
}

/// Puts first the best minimum that is nearest home. `minima` are best first. No value above `ceiling` takes the first place, however small the difference.
pub fn put_first(check: &Check, minima: &mut Vec<Minimum>, start: Option<&[f64]>, ceiling: f64) {
    let nlp = &*check.solver.nlp;
    let Some(best) = minima.first().map(|best| best.at.clone()) else { return };
    let mut x: Vec<f64> = (0..nlp.len()).map(|i| start.map(|x| x[i]).filter(|x| !x.is_nan()).unwrap_or(0.0)).collect();
    nlp.region.clamp(&mut x);
    let home = Home { nlp, x };
    if !best.value.is_finite() || check.budget.is_over() {
        return;
    }
    let noise = noise(nlp, &best);
    let precision = check.solver.precision() * best.value.abs();
    let highest_tie = (best.value + noise + check.tie_margin(best.value, 0.0)).min(ceiling.max(best.value));
    let is_tie = |other: &Found| other.value <= highest_tie;
    let is_nearer = |one: &Found, other: &Found| home.distance(&one.x) < NEARER * home.distance(&other.x);

    let copy = home.nearer_copy(check, &best, best.value + noise + precision);
    let is_listed = |at: &Found| minima.iter().any(|known| nlp.region.distance(&known.at.x, &at.x) < SAME_PLACE);
    if is_nearer(&copy, &best)
        && !is_listed(&copy)
        && let Some(end) = check.polished(&copy)
        && is_tie(&end.at)
        && is_nearer(&end.at, &best)
        && !is_listed(&end.at)
    {
        minima[0] = Minimum { has_more_ties: true, ..check.judged(end) };
    }
    for k in 1..minima.len() {
        if is_tie(&minima[k].at) && is_nearer(&minima[k].at, &minima[0].at) {
            minima[k].has_more_ties = minima[0].has_more_ties;
            minima.swap(0, k);
        }
    }
    // Far copies that only rounding made look better are no minima in their own right.
    let lowest = minima[0].at.value - MOST_NOISE.min(noise) - precision;
    minima.retain(|other| !(other.at.value < lowest));
}
