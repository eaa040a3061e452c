//! Operations on a box, which is an interval for each variable.

use crate::interval::Interval;

/// Holds every number within `radius` of `x`.
pub fn around(x: f64, radius: f64) -> Interval {
    Interval::point(x) + Interval::new(-radius, radius)
}

pub fn midpoint(sides: &[Interval]) -> Vec<f64> {
    sides.iter().map(|side| side.mid()).collect()
}

/// The box with each of the `unknowns` at its middle.
pub fn centred(sides: &[Interval], unknowns: &[usize]) -> Vec<Interval> {
    let mut centre = sides.to_vec();
    for &i in unknowns {
        centre[i] = Interval::point(sides[i].mid());
    }
    centre
}

pub fn overlap(a: &[Interval], b: &[Interval]) -> bool {
    a.iter().zip(b).all(|(a, &b)| !a.meet(b).is_empty())
}

pub fn is_subset(inner: &[Interval], outer: &[Interval]) -> bool {
    inner.iter().zip(outer).all(|(inner, outer)| outer.lo <= inner.lo && inner.hi <= outer.hi)
}

/// Whether `inner` is strictly inside `outer` in each of the `variables`.
pub fn is_interior(inner: &[Interval], outer: &[Interval], variables: &[usize]) -> bool {
    variables.iter().all(|&i| outer[i].lo < inner[i].lo && inner[i].hi < outer[i].hi)
}

/// Cuts the side that is longest in `units` at `share` of its length, unless it is shorter than `least` of them.
pub fn bisect(sides: &[Interval], units: &[f64], share: f64, least: f64) -> Option<[Vec<Interval>; 2]> {
    let cut = |i: usize| sides[i].lo * (1.0 - share) + sides[i].hi * share;
    let length = |i: usize| sides[i].width() / units[i];
    let splittable = (0..sides.len()).filter(|&i| sides[i].lo < cut(i) && cut(i) < sides[i].hi);
    let longest = splittable.max_by(|&a, &b| length(a).total_cmp(&length(b)))?;
    if !(length(longest) >= least) {
        return None;
    }
    let mut halves = [sides.to_vec(), sides.to_vec()];
    halves[0][longest].hi = cut(longest);
    halves[1][longest].lo = cut(longest);
    Some(halves)
}
