//! Lifted cover cuts for knapsack rows (Balas 1975).
//!
//! A *cover* is a set of binary parts that are too heavy together, so one of them must be 0. Any other part that weighs
//! as much as its `h` heaviest members counts as `h` of them.

use super::aggregate::Sum;
use super::base::{Base, Part};
use super::site::{AT_THE_LIMIT, Site};
use crate::interval::round::{add_down, add_up};
use crate::relax::form::LinearRow;
use crate::sorting::SortByValue;

fn is_binary(part: &Part) -> bool {
    part.is_whole && part.range() == 1.0
}

/// A cover that the point nearly fills, with its heaviest member first.
fn cover(parts: &[Part], limit: f64) -> Option<Vec<usize>> {
    let is_used = |part: &Part| is_binary(part) && part.weight() > 0.0 && part.distance() > AT_THE_LIMIT;
    let mut members: Vec<usize> = (0..parts.len()).filter(|&k| is_used(&parts[k])).collect();
    let price = |k: usize| (1.0 - parts[k].distance()) / parts[k].weight();
    members.sort_ascending(|&k| price(k));
    let mut weight = 0.0;
    let last = members.iter().position(|&k| {
        weight = add_down(weight, parts[k].weight());
        weight > limit
    })?;
    members.truncate(last + 1);
    // Members that it can spare go, the emptiest and then the lightest first.
    members.sort_by(|&a, &b| {
        parts[a].distance().total_cmp(&parts[b].distance()).then(parts[a].weight().total_cmp(&parts[b].weight()))
    });
    members.retain(|&k| {
        let without = add_down(weight, -parts[k].weight());
        weight = if without > limit { without } else { weight };
        without <= limit
    });
    members.sort_descending(|&k| parts[k].weight());
    Some(members)
}

pub fn cover_cut(mut base: Base, sum: &mut Sum, site: &Site) -> Option<LinearRow> {
    if !base.parts.iter().all(|part| part.weight() >= 0.0 || is_binary(part)) {
        return None;
    }
    base.parts.iter_mut().filter(|part| part.weight() < 0.0).for_each(Part::complement);
    if base.parts.iter().any(|part| part.weight() < 0.0) {
        return None;
    }
    site.spend(6 * base.parts.len());
    let members = cover(&base.parts, base.limit())?;
    let mut heaviest = Vec::with_capacity(members.len());
    for &k in &members {
        heaviest.push(add_up(heaviest.last().copied().unwrap_or(0.0), base.parts[k].weight()));
    }
    let count =
        |part: &Part| if part.is_whole { heaviest.partition_point(|&sum| sum <= part.weight()) as f64 } else { 0.0 };
    let mut factors: Vec<f64> = base.parts.iter().map(count).collect();
    members.iter().for_each(|&k| factors[k] = 1.0);
    let limit = members.len() as f64 - 1.0;
    let value: f64 = base.parts.iter().zip(&factors).map(|(part, factor)| factor * part.distance()).sum();
    (value > limit + AT_THE_LIMIT).then(|| base.cut(&factors, limit, sum, site))?
}
