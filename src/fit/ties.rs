//! Chooses which of several equally good fits to report, and finds those that differ by more than their labels.

use super::problem::{EVALUATIONS, LeastSquares};
use super::symmetry::Preference;
use crate::budget::Budget;
use crate::least_squares::{Projection, Separation, Symmetries, Trial};
use crate::local::Goal;
use crate::local::levenberg_marquardt::SumOfSquares;
use crate::sorting::SortByValue;

/// A fit that was only relabelled is at the bottom already. It needs no descent at all if its sum of squares has changed
/// by less than this share.
const EXACT_IMAGE: f64 = 1e-14;
const EVALUATIONS_AFTER_RELABELLING: usize = 20;
/// Each pair of up to so many nonlinear parameters is swapped, as two rates can be, with so many evaluations after it.
const MOST_SWAPPED: usize = 8;
const EVALUATIONS_AFTER_A_SWAP: usize = 15;
const EVALUATIONS_OF_THE_OTHERS: usize = 40;
/// A descent from there is finished if it comes within this share of the best.
const PROMISING: f64 = 1e-2;
/// An exact fit leaves only rounding, so this many rounding errors are allowed as well.
const ROUNDING_ERRORS: f64 = 100.0;
/// That descent ignores gains below this share of what it must reach.
const RESOLUTION: f64 = 1e-4;
/// It has come back to the best fit if each parameter is within this share of its old value.
const RETURNED: f64 = 1e-2;
/// Parameters are the same within this share of their size.
const SAME: f64 = 1e-3;
const MOST_ALTERNATIVES: usize = 3;

fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() <= SAME * a.abs().max(b.abs())
}

/// Whether two fits have the same values of these parameters.
pub fn agree_in(a: &Trial, b: &Trial, parameters: &[usize]) -> bool {
    parameters.iter().all(|&i| is_same(a.parameters[i], b.parameters[i]))
}

/// Whether two fits have the same numbers, but for their order, their signs and their phases.
fn is_relabelling(a: &Trial, b: &Trial, preference: &Preference) -> bool {
    let [a, b] = [a, b].map(|trial| {
        let sizes = preference.free().filter(|i| !preference.is_phase(*i));
        let mut sizes: Vec<f64> = sizes.map(|i| trial.parameters[i].abs()).collect();
        sizes.sort_by(f64::total_cmp);
        sizes
    });
    // An exact fit leaves rounding error where a parameter is zero.
    let noise = f64::EPSILON.sqrt() * a.last().unwrap_or(&0.0).min(1.0);
    a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= SAME * a.max(*b) + noise)
}

/// How many pairs of nonlinear parameters are exchanged between a fit and one of the `others`, and ascend in that fit.
///
/// The fit with the fewest is reported, so that `ka` is above `ke` and `k1` above `k2` whatever the data.
fn ascending_pairs(fit: &Trial, others: &[Trial], nonlinear: &[usize]) -> usize {
    let x = &fit.parameters;
    let is_exchanged = |a: usize, b: usize| {
        others.iter().any(|other| is_same(x[a], other.parameters[b]) && is_same(x[b], other.parameters[a]))
    };
    let pairs = (0..nonlinear.len()).flat_map(|b| (0..b).map(move |a| (nonlinear[a], nonlinear[b])));
    pairs.filter(|&(a, b)| x[a] < x[b] && is_exchanged(a, b)).count()
}

/// The fits in order of preference, without those that only relabel an earlier one.
fn distinct(mut fits: Vec<Trial>, preference: &Preference) -> Vec<Trial> {
    if fits.len() > 1 {
        let all = fits.clone();
        fits.sort_by_cached_key(|fit| {
            (preference.rank(fit), ascending_pairs(fit, &all, &preference.separation.nonlinear))
        });
    }
    let mut kept: Vec<Trial> = Vec::new();
    for fit in fits {
        if !kept.iter().any(|known| is_relabelling(known, &fit, preference)) {
            kept.push(fit);
        }
    }
    kept
}

/// Swaps each pair of the best fit's nonlinear parameters and descends. Returns the other good fits that this reaches.
fn swapped(problem: &LeastSquares, best: &Trial, budget: &Budget) -> Vec<Trial> {
    let separation = &problem.separation;
    let size = problem.sample.size;
    let x = separation.nonlinear_part(&best.parameters);
    let mut projection = problem.on_sample();
    let mut ends = Vec::new();
    let Some(level) = projection.project(&x).filter(|_| x.len() <= MOST_SWAPPED) else { return ends };
    // A sample has a best fit of its own, to which descents return.
    let is_sampled = level.rows < best.rows;
    let on_sample = is_sampled.then(|| projection.bottom(&x, EVALUATIONS_AFTER_A_SWAP, budget)).flatten();
    let home = on_sample.map_or_else(|| x.clone(), |fit| separation.nonlinear_part(&fit.parameters));
    // A goal's values are shares of the data's own sum of squares.
    let worth = (level.rss * (1.0 + PROMISING) + ROUNDING_ERRORS * projection.rounding_error(level.rss)) / size;
    let goal = Goal { worth, resolution: RESOLUTION * worth, ..Goal::bottom(EVALUATIONS_AFTER_A_SWAP) };
    let is_whole = |k: usize| separation.variables[separation.nonlinear[k]].integer;
    for (a, b) in (0..x.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let mut start = x.clone();
        start.swap(a, b);
        if is_whole(a) || is_whole(b) || !separation.admits(&start) || budget.is_over() {
            continue;
        }
        // The others follow first, as a volume does when two rates change places.
        let mut swapped = level.parameters.clone();
        let pair = [a, b].map(|k| separation.nonlinear[k]);
        swapped.swap(pair[0], pair[1]);
        let others =
            Separation { is_geometric: true, ..problem.holding(&problem.sample.data, &pair, &swapped, budget) };
        let following = Goal { most_steps: EVALUATIONS_OF_THE_OTHERS, ..goal };
        let followed =
            Projection::new(&problem.sample, &others).descend(&others.nonlinear_part(&swapped), &following, budget).end;
        if let Some(followed) = followed.filter(|followed| followed.rss / size <= worth) {
            start = separation.nonlinear_part(&followed.parameters);
        }
        let Some(rough) = projection.descend(&start, &goal, budget).end else { continue };
        let reached = separation.nonlinear_part(&rough.parameters);
        // Other signs are tried later, with no descent.
        let has_returned = reached.iter().zip(&home).all(|(a, b)| (a.abs() - b.abs()).abs() <= RETURNED * b.abs());
        if rough.rss / size <= worth && !has_returned {
            ends.extend(problem.on_all_rows().bottom(&reached, EVALUATIONS, budget));
        }
    }
    ends
}

/// The fit at the nonlinear parameters `x` if it is as good as `fit`, and otherwise that.
fn replaced(problem: &LeastSquares, fit: Trial, x: &[f64], budget: &Budget) -> Trial {
    let separation = &problem.separation;
    if !separation.admits(x) || x == separation.nonlinear_part(&fit.parameters) || budget.is_over() {
        return fit;
    }
    let mut projection = problem.on_all_rows();
    let is_exact = |image: &Trial| (image.rss - fit.rss).abs() <= EXACT_IMAGE * fit.rss;
    let end =
        projection.project(x).filter(is_exact).or_else(|| projection.bottom(x, EVALUATIONS_AFTER_RELABELLING, budget));
    end.filter(|end| projection.is_as_good(end.rss, fit.rss)).unwrap_or(fit)
}

/// The preferred one of the fits that differ from this only in their signs, their phases and the order of like terms.
pub fn plainest(problem: &LeastSquares, symmetries: &Symmetries, fit: Trial, start: &[f64], budget: &Budget) -> Trial {
    let separation = &problem.separation;
    let preference = Preference { separation, phases: &symmetries.phases, start };
    let image = preference.best_image(&mut problem.on_sample(), &separation.nonlinear_part(&fit.parameters), budget);
    let fit = replaced(problem, fit, &image, budget);
    let Some(like) = &symmetries.like_terms else { return fit };
    let in_order = separation.nonlinear_part(&like.relabelled(&fit.parameters, start));
    replaced(problem, fit, &in_order, budget)
}

/// The fit to report, and then the alternatives to it. `fits` has the best first.
pub fn resolve(
    problem: &LeastSquares,
    symmetries: &Symmetries,
    mut fits: Vec<Trial>,
    start: &[f64],
    budget: &Budget,
) -> Vec<Trial> {
    let separation = &problem.separation;
    if separation.nonlinear.is_empty() || budget.is_over() {
        fits.truncate(1);
        return fits;
    }
    if symmetries.like_terms.is_none() {
        fits.extend(swapped(problem, &fits[0], budget));
    }
    let least = fits.iter().map(|fit| fit.rss).fold(f64::INFINITY, f64::min);
    let projection = problem.on_all_rows();
    fits.retain(|fit| projection.is_as_good(fit.rss, least));
    fits.sort_ascending(|fit| fit.rss);

    let preference = Preference { separation, phases: &symmetries.phases, start };
    let tidy =
        distinct(fits, &preference).into_iter().map(|fit| plainest(problem, symmetries, fit, start, budget)).collect();
    distinct(tidy, &preference).into_iter().take(1 + MOST_ALTERNATIVES).collect()
}
