//! Finds every critical point by interval bisection: in the interior, and on each face of the bounds.

use super::points::Points;
use super::seek::Aim;
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::verify::{Frame, bisect, krawczyk};

/// Variables past which bisection is hopeless.
const MOST_VARIABLES: usize = 5;
/// Cells are cut off centre, since critical points favour round numbers.
const CUT: f64 = 0.4863;
/// In units. A cell this small that is still undecided holds a degenerate point, a kink or a pole.
const SMALLEST: f64 = 1e-9;

/// Each choice of free, at the lower bound or at the upper bound, for each variable.
fn faces(inner: &[Interval], ranges: &[Interval]) -> Vec<Vec<Interval>> {
    inner.iter().zip(ranges).fold(vec![Vec::new()], |faces, (&side, range)| {
        let ends = [range.lo, range.hi].into_iter().filter(|&end| !side.is_point() && side.contains(end));
        let choices: Vec<Interval> = ends.map(Interval::point).chain([side]).collect();
        faces.iter().flat_map(|face| choices.iter().map(move |&choice| [&face[..], &[choice]].concat())).collect()
    })
}

fn is_inside(inner: &[Interval], outer: &[Interval], free: &[usize]) -> bool {
    free.iter().all(|&i| outer[i].lo < inner[i].lo && inner[i].hi < outer[i].hi)
}

/// Adds what it finds to `points`, and returns whether they are proved to be all. `effort` counts interval operations.
pub fn isolate(points: &mut Points, frame: &Frame, effort: u64, budget: &Budget) -> bool {
    let nlp = points.nlp;
    let (gradient, n) = (nlp.gradient_tape(), nlp.len());
    let cost = ((n + 1) * gradient.nodes.len() + 100) as u64;
    if n > MOST_VARIABLES || effort / cost < 50 {
        return false;
    }
    let is_sloped = |slope: Interval| !slope.contains(0.0) && slope.decoration > Decoration::Partial;
    let bounds_all = |frame: &Frame| {
        frame.holds_outside((effort / cost / 100).clamp(4, 400) as usize, |cone| {
            let values = gradient.values(cone);
            // A variable with a bound may rest on it, whatever the slope.
            let is_free = |i: usize| {
                let (range, slope) = (nlp.variables[i].range(), values[i + 1].range);
                is_sloped(slope)
                    && if slope.lo > 0.0 { cone[i].range.lo > range.lo } else { cone[i].range.hi < range.hi }
            };
            values[0].range.decoration == Decoration::Smooth && (0..n).any(is_free)
        })
    };
    let proved = frame.candidates(&nlp.region.origin()).find(bounds_all);
    let mut complete = proved.is_some();
    let ranges: Vec<Interval> = nlp.variables.iter().map(|variable| variable.range()).collect();
    let units = nlp.region.units();
    let mut cells = faces(&proved.unwrap_or_else(|| frame.scaled(3.0)).inner(), &ranges);
    let (mut tries, mut undecided) = (effort / cost, 0);
    while let Some(cell) = cells.pop() {
        if tries == 0 || undecided > 200 || (tries.is_multiple_of(256) && budget.is_over()) {
            return false;
        }
        tries -= 1;
        let free: Vec<usize> = (0..n).filter(|&i| !cell[i].is_point()).collect();
        // A little overlap lets a point on the line between two cells be trapped in either.
        let wide: Vec<Interval> =
            cell.iter().map(|&side| side + Interval::UNIT * Interval::point(0.03 * side.width())).collect();
        let values = gradient.values(&wide);
        let pushes_off = |i: usize| !nlp.region.is_blocked(i, cell[i].lo, values[i + 1].mid());
        let is_clear = (0..n).any(|i| is_sloped(values[i + 1]) && (free.contains(&i) || pushes_off(i)));
        if values[0].is_empty() || (is_clear && values[0].decoration >= Decoration::Continuous) {
            continue;
        }
        let is_smooth = values[0].decoration == Decoration::Smooth;
        let image = is_smooth.then(|| krawczyk(nlp, &wide, &nlp.hessian_tape().values(&wide), &free)).flatten();
        let middle = |cell: &[Interval]| cell.iter().map(|side| side.mid()).collect::<Vec<f64>>();
        if let Some(mut image) = image {
            if free.iter().any(|&i| image[i].meet(cell[i]).is_empty()) {
                continue;
            } else if is_inside(&image, &wide, &free) {
                // The operator now contracts onto the one zero.
                for _ in 0..60 {
                    let Some(next) = krawczyk(nlp, &image, &nlp.hessian_tape().values(&image), &free) else {
                        break;
                    };
                    let shrinks = free.iter().any(|&i| next[i].width() < 0.99 * image[i].width());
                    free.iter().for_each(|&i| image[i] = image[i].meet(next[i]));
                    if !shrinks {
                        break;
                    }
                }
                let slopes = gradient.values(&image);
                let is_elsewhere = free.iter().any(|&i| image[i].meet(cell[i]).is_empty());
                let is_held = |i: usize| nlp.region.is_blocked(i, cell[i].lo, slopes[i + 1].mid());
                let fixed = || (0..n).filter(|i| !free.contains(i) && !ranges[*i].is_point());
                if !is_elsewhere && !fixed().any(|i| is_sloped(slopes[i + 1]) && !is_held(i)) {
                    let mut x = middle(&image);
                    nlp.region.clamp(&mut x);
                    let listed = points.admit(x).map(|k| &points.list[k]);
                    let is_this = |enclosure: &[Interval]| is_inside(enclosure, &wide, &free);
                    complete &= listed.is_some_and(|point| point.class.enclosure().is_some_and(is_this))
                        && is_inside(&image, &ranges, &free)
                        && fixed().all(|i| is_sloped(slopes[i + 1]));
                }
                continue;
            }
        }
        match bisect(&cell, &units, CUT, SMALLEST) {
            Some(halves) => cells.extend(halves),
            None => {
                (complete, undecided) = (false, undecided + 1);
                let is_kink = values[0].decoration == Decoration::Continuous && n == 1;
                let sought = if is_smooth { points.seek(middle(&cell), Aim::Any, 1e-4, &mut 0) } else { None };
                sought.or(is_kink.then(|| middle(&cell))).and_then(|x| points.admit(x));
            }
        }
    }
    complete
}
