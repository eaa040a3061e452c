//! Dynamic programming along a chain: the best of all combinations of a few values for each variable.

use crate::budget::{Budget, Random};
use crate::ir::parts::Chain;
use crate::nlp::region::Region;
use rand::RngExt;
use rand::distr::Open01;

/// Each round offers values closer to the best path so far, by this factor.
const NARROWING: f64 = 0.3;
pub const ROUNDS: usize = 3;

/// The cheapest path through one choice for each place, given the cost of each link between neighbouring choices.
fn cheapest_path(chain: &Chain, choices: &[Vec<f64>], budget: &Budget) -> Option<Vec<f64>> {
    let mut costs = vec![0.0; choices[0].len()];
    let mut values = Vec::new();
    let mut came_from: Vec<Vec<usize>> = Vec::new();
    let lowest = |costs: &mut dyn Iterator<Item = f64>| {
        costs.enumerate().fold((0, f64::INFINITY), |best, other| if other.1 < best.1 { other } else { best })
    };
    for (link, pair) in chain.links.iter().zip(choices.windows(2)) {
        if budget.is_over() {
            return None;
        }
        let arrivals = pair[1].iter().map(|&b| {
            lowest(&mut pair[0].iter().zip(&costs).map(|(&a, cost)| cost + link.value_in(&[a, b], &mut values)))
        });
        let (from, arrived) = arrivals.unzip();
        came_from.push(from);
        costs = arrived;
    }
    let mut choice = lowest(&mut costs.into_iter()).0;
    let mut path = vec![0.0; choices.len()];
    for at in (0..choices.len()).rev() {
        path[at] = choices[at][choice];
        choice = at.checked_sub(1).map_or(0, |link| came_from[link][choice]);
    }
    Some(path)
}

/// A good start, from `count` values of each variable in each round, unless the time runs out.
pub fn seed(chain: &Chain, region: &Region, count: usize, random: &mut Random, budget: &Budget) -> Option<Vec<f64>> {
    let mut path: Vec<f64> = Vec::new();
    for round in 0..ROUNDS {
        let offer = |(at, &variable): (usize, &usize)| -> Vec<f64> {
            let axis = &region.axes[variable];
            // Evenly spread values leave smaller gaps than random ones. The first round spreads them over a box. Later
            // ones keep the best value, spread the rest round it by the logistic law, and take a quarter afresh.
            let shift: f64 = random.sample(Open01);
            let value = |k: usize| match (path.get(at), (k as f64 + shift) / count as f64) {
                (Some(&best), _) if k == 0 => best,
                (Some(best), share) if k < count - count / 4 => {
                    let share = share * count as f64 / (count - count / 4) as f64;
                    axis.admit(best + 0.5 * axis.unit * NARROWING.powi(round as i32 + 1) * (share / (1.0 - share)).ln())
                }
                (None, share) if axis.boxed => axis.admit(axis.range.lo + axis.range.width() * share),
                _ => axis.sample(None, random),
            };
            (0..count).map(value).collect()
        };
        path = cheapest_path(chain, &chain.order.iter().enumerate().map(offer).collect::<Vec<_>>(), budget)?;
    }
    let mut x = vec![0.0; path.len()];
    chain.order.iter().zip(path).for_each(|(&variable, value)| x[variable] = value);
    Some(x)
}
