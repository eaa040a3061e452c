//! Dynamic programming along a chain: the best of all combinations of a few values for each variable.

use crate::budget::{Budget, Random};
use crate::ir::parts::Chain;
use crate::nlp::region::{Axis, Region};
use rand::RngExt;
use rand::distr::Open01;

/// Each round offers values closer to the best path so far, by this factor.
const NARROWING: f64 = 0.3;
pub const ROUNDS: usize = 3;

/// The cheapest path through one choice for each place, given the cost of each link between neighbouring choices.
fn cheapest_path(chain: &Chain, choices: &[Vec<f64>], budget: &Budget) -> Option<Vec<f64>> {
    // For each choice at the current place, the cost of the cheapest path to it.
    let mut costs = vec![0.0; choices[0].len()];
    let mut came_from: Vec<Vec<usize>> = Vec::new();
    let mut scratch = Vec::new();
    for (link, pair) in chain.links.iter().zip(choices.windows(2)) {
        if budget.is_over() {
            return None;
        }
        let arrive = |&to: &f64| {
            lowest(pair[0].iter().zip(&costs).map(|(&from, cost)| cost + link.value_in(&[from, to], &mut scratch)))
        };
        let (origins, arrival_costs) = pair[1].iter().map(arrive).unzip();
        came_from.push(origins);
        costs = arrival_costs;
    }
    let mut choice = lowest(costs.into_iter()).0;
    let mut path = vec![0.0; choices.len()];
    for place in (0..choices.len()).rev() {
        path[place] = choices[place][choice];
        if place > 0 {
            choice = came_from[place - 1][choice];
        }
    }
    Some(path)
}

/// The index of the lowest cost, and that cost.
fn lowest(costs: impl Iterator<Item = f64>) -> (usize, f64) {
    costs.enumerate().fold((0, f64::INFINITY), |best, other| if other.1 < best.1 { other } else { best })
}

/// The `count` values that one variable may take in a round. They are evenly spread, which leaves smaller gaps than chance.
///
/// The first round spreads them over the box. Later ones keep the best value, spread others round it by the logistic
/// law, and take a quarter afresh.
fn choices(axis: &Axis, best: Option<f64>, round: usize, count: usize, random: &mut Random) -> Vec<f64> {
    let shift: f64 = random.sample(Open01);
    let near = count - count / 4;
    let width = 0.5 * axis.unit * NARROWING.powi(round as i32 + 1);
    let value = |k: usize| match best {
        Some(best) if k == 0 => best,
        Some(best) if k < near => {
            let share = (k as f64 + shift) / near as f64;
            axis.admit(best + width * (share / (1.0 - share)).ln())
        }
        None if axis.boxed => axis.admit(axis.range.lo + axis.range.width() * ((k as f64 + shift) / count as f64)),
        _ => axis.sample(None, random),
    };
    (0..count).map(value).collect()
}

/// A good start, from `count` values of each variable in each round, unless the time runs out.
pub fn seed(chain: &Chain, region: &Region, count: usize, random: &mut Random, budget: &Budget) -> Option<Vec<f64>> {
    let mut path: Vec<f64> = Vec::new();
    for round in 0..ROUNDS {
        let mut offered = Vec::new();
        for (place, &variable) in chain.order.iter().enumerate() {
            offered.push(choices(&region.axes[variable], path.get(place).copied(), round, count, random));
        }
        path = cheapest_path(chain, &offered, budget)?;
    }
    let mut x = vec![0.0; path.len()];
    chain.order.iter().zip(path).for_each(|(&variable, value)| x[variable] = value);
    Some(x)
}
