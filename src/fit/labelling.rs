//! Chooses among equal fits group by group, by one rule, so that all groups get the same labelling.

use super::problem::LeastSquares;
use super::ties;
use crate::budget::Budget;
use crate::least_squares::{Symmetries, Trial};

/// Up to so many nonlinear parameters, those that are shared are also tried with other signs and places.
const FEW: usize = 16;

/// The fit to report, and then the alternatives to it. `fits` has the best first.
pub fn resolve(
    problem: &LeastSquares,
    symmetries: &Symmetries,
    mut fits: Vec<Trial>,
    start: &[f64],
    budget: &Budget,
) -> Vec<Trial> {
    let groups = problem.nonlinear_groups();
    if groups.len() < 2 {
        return ties::resolve(problem, symmetries, fits, start, budget);
    }
    if problem.separation.nonlinear.len() <= FEW && !problem.shared().is_empty() {
        fits = ties::resolve(problem, symmetries, fits, start, budget);
    }
    let best = fits.remove(0);
    let choices = problem.each_alone(&groups, &best.parameters, budget, |group, alone| {
        let Some(fit) = alone.fit_at(&best.parameters) else { return Vec::new() };
        let symmetries = Symmetries::of(&alone.sample.data, &alone.separation);
        let equal = ties::resolve(alone, &symmetries, vec![fit], start, budget);
        equal.iter().map(|fit| group.values(&fit.parameters)).collect()
    });
    // Every group takes its choice of this rank, or else its first.
    let with_choice = |rank: usize| {
        let mut parameters = best.parameters.clone();
        for (group, choices) in groups.iter().zip(&choices) {
            if let Some(values) = choices.get(rank).or(choices.first()) {
                group.set(values, &mut parameters);
            }
        }
        problem.fit_at(&parameters)
    };
    let ranks = choices.iter().map(Vec::len).max().unwrap_or(0);
    let mut labelled: Vec<Trial> = (0..ranks).map_while(with_choice).collect();
    // The other fits that are known may only be other labellings of single groups.
    let shared = problem.shared();
    fits.retain(|fit| !ties::agree_in(fit, &best, &shared));
    if labelled.is_empty() {
        labelled.push(best);
    }
    labelled.extend(fits);
    labelled
}
