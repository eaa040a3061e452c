//! The critical points of a sum of independent parts: each takes one critical point of every part.

use super::points::Point;
use crate::ir::parts::Part;
use crate::nlp::Found;
use crate::verify::Classification;
use rustc_hash::FxHashMap;

/// The most coordinates in a list of all combinations.
const MOST_NUMBERS: usize = 100_000;

/// The points, and whether they are all combinations. If those are too many, only one part at a time leaves its best
/// minimum, which is enough for the critical depth.
pub fn combine(parts: &[Part], lists: &[Vec<Point>], variables: usize) -> (Vec<Point>, bool) {
    let count = lists.iter().fold(variables, |count, list| count.saturating_mul(list.len()));
    let choices: Vec<Vec<usize>> = if count <= MOST_NUMBERS {
        lists.iter().fold(vec![Vec::new()], |choices, list| {
            choices.iter().flat_map(|choice| (0..list.len()).map(move |k| [&choice[..], &[k]].concat())).collect()
        })
    } else {
        let lowest = |list: &Vec<Point>| (0..list.len()).min_by(|&a, &b| list[a].at.value.total_cmp(&list[b].at.value));
        let best: Vec<usize> = lists.iter().filter_map(lowest).collect();
        let swaps = lists.iter().enumerate().flat_map(|(part, list)| (0..list.len()).map(move |k| (part, k)));
        let others = swaps.filter(|&(part, k)| k != best[part]).map(|(part, k)| swapped(&best, part, k));
        others.chain([best.clone()]).collect()
    };
    let places: FxHashMap<&[usize], usize> = choices.iter().map(Vec::as_slice).zip(0..).collect();
    let point = |choice: &Vec<usize>| {
        let own: Vec<&Point> = lists.iter().zip(choice).map(|(list, &k)| &list[k]).collect();
        let mut at = Found { x: vec![0.0; variables], value: own.iter().map(|point| point.at.value).sum() };
        for (part, point) in parts.iter().zip(&own) {
            part.variables.iter().zip(&point.at.x).for_each(|(&i, &x)| at.x[i] = x);
        }
        let raised: Vec<usize> = (0..own.len()).filter(|&part| !own[part].is_minimum).collect();
        let joins = || {
            let &[part] = &raised[..] else { return None };
            let [a, b] = own[part].joins?.map(|end| places.get(&swapped(choice, part, end)[..]).copied());
            Some([a?, b?])
        };
        Point {
            class: Classification::of_sum(own.iter().map(|point| &point.class)),
            noise: own.iter().map(|point| point.noise + own.len() as f64 * f64::EPSILON * point.at.value.abs()).sum(),
            is_minimum: raised.is_empty(),
            has_copies: own.iter().any(|point| point.has_copies),
            joins: joins(),
            at,
        }
    };
    (choices.iter().map(point).collect(), count <= MOST_NUMBERS)
}

fn swapped(choice: &[usize], part: usize, k: usize) -> Vec<usize> {
    let mut choice = choice.to_vec();
    choice[part] = k;
    choice
}
