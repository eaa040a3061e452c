//! The critical points of a sum of independent parts: each takes one critical point of every part.

use super::points::Point;
use crate::ir::parts::Part;
use crate::nlp::Found;
use crate::verify::Classification;
use rustc_hash::FxHashMap;

/// The most coordinates in a list of all combinations, which keeps a report to a few megabytes.
const MOST_NUMBERS: usize = 100_000;
/// The most coordinates in the shorter list, which keeps its memory to some hundreds of megabytes.
const MOST_NUMBERS_NEXT_TO_BEST: usize = 5_000_000;

/// For each part, the place of one point in its list.
type Choice = Vec<usize>;

/// The points, and whether they are all combinations. If those are too many, only one part at a time leaves its best
/// minimum, which is enough for the critical depth. `None` if even those are too many.
pub fn combine(parts: &[Part], lists: &[&[Point]], variables: usize) -> Option<(Vec<Point>, bool)> {
    if lists.iter().any(|list| list.is_empty()) {
        return Some((Vec::new(), true));
    }
    if variables * lists.iter().map(|list| list.len() - 1).sum::<usize>() > MOST_NUMBERS_NEXT_TO_BEST {
        return None;
    }
    let numbers = lists.iter().fold(variables, |count, list| count.saturating_mul(list.len()));
    let lists_all = numbers <= MOST_NUMBERS;
    let choices = if lists_all { every_choice(lists) } else { choices_next_to_best(lists) };
    let places: FxHashMap<&[usize], usize> = choices.iter().map(Vec::as_slice).zip(0..).collect();
    let mut points = Vec::with_capacity(choices.len());
    for choice in &choices {
        let chosen: Vec<&Point> = lists.iter().zip(choice).map(|(list, &k)| &list[k]).collect();
        let joins = joins(choice, &chosen, &places).unwrap_or_default();
        points.push(sum_of(parts, &chosen, variables, joins));
    }
    Some((points, lists_all))
}

/// The places of the minima that a choice joins, if all are listed. A pass of the sum is a pass of one part, with every
/// other part at a minimum.
fn joins(choice: &[usize], chosen: &[&Point], places: &FxHashMap<&[usize], usize>) -> Option<Vec<usize>> {
    let raised: Vec<usize> = (0..chosen.len()).filter(|&part| !chosen[part].is_minimum).collect();
    let [part] = raised[..] else { return None };
    chosen[part].joins.iter().map(|&end| places.get(&swapped(choice, part, end)[..]).copied()).collect()
}

/// The point of the sum at which each part is at its `chosen` point.
fn sum_of(parts: &[Part], chosen: &[&Point], variables: usize, joins: Vec<usize>) -> Point {
    let mut x = vec![0.0; variables];
    for (part, point) in parts.iter().zip(chosen) {
        for (&i, &coordinate) in part.variables.iter().zip(&point.at.x) {
            x[i] = coordinate;
        }
    }
    let summation_error = chosen.len() as f64 * f64::EPSILON;
    Point {
        at: Found { x, value: chosen.iter().map(|point| point.at.value).sum() },
        class: Classification::of_sum(chosen.iter().map(|point| &point.class)),
        noise: chosen.iter().map(|point| point.noise + summation_error * point.at.value.abs()).sum(),
        is_minimum: chosen.iter().all(|point| point.is_minimum),
        is_maximum: chosen.iter().all(|point| point.is_maximum),
        has_copies: chosen.iter().any(|point| point.has_copies),
        joins,
    }
}

fn every_choice(lists: &[&[Point]]) -> Vec<Choice> {
    let mut choices = vec![Vec::new()];
    for list in lists {
        choices = choices.iter().flat_map(|choice| (0..list.len()).map(|k| [&choice[..], &[k]].concat())).collect();
    }
    choices
}

/// The lowest point of each part, and each choice that differs from that in one part.
fn choices_next_to_best(lists: &[&[Point]]) -> Vec<Choice> {
    let lowest = |list: &&[Point]| (0..list.len()).min_by(|&a, &b| list[a].at.value.total_cmp(&list[b].at.value));
    let best: Choice = lists.iter().filter_map(lowest).collect();
    let mut choices = Vec::new();
    for (part, list) in lists.iter().enumerate() {
        choices.extend((0..list.len()).filter(|&k| k != best[part]).map(|k| swapped(&best, part, k)));
    }
    choices.push(best);
    choices
}

fn swapped(choice: &[usize], part: usize, k: usize) -> Vec<usize> {
    let mut choice = choice.to_vec();
    choice[part] = k;
    choice
}
