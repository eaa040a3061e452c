//! Ways that end nearby: at a pole, an open bound or a jump.

use super::{Lowest, STRIDE, trend};
use crate::budget::Budget;
use crate::interval::{Decoration, Interval};
use crate::ir::Node;
use crate::ir::func::Trait;
use crate::nlp::{Found, Nlp};
use crate::outcome::Status;

/// How near, in units, a free descent gets to a pole.
pub const NEXT_DOOR: f64 = 1e-19;

/// The best point is within so many `units` of one where the formula has no value, and the formula falls towards it.
pub fn at_singularity(nlp: &Nlp, best: &Found, units: f64) -> Option<(Status, Found)> {
    let radii: Vec<f64> =
        best.x.iter().zip(&nlp.region.axes).map(|(x, axis)| 1e-13 * x.abs() + units * axis.unit).collect();
    let widened =
        |i: usize| (Interval::point(best.x[i]) + Interval::new(-radii[i], radii[i])).meet(nlp.variables[i].range());
    let nearby = nlp.tape().value(&(0..radii.len()).map(widened).collect::<Vec<_>>());
    if nearby.decoration > Decoration::Partial {
        return None;
    }
    let ways = (0..radii.len().min(50)).flat_map(|i| [(i, 1.0), (i, -1.0)]);
    ways.into_iter().find_map(|(i, side)| {
        let at = |offset: f64| {
            let mut x = best.x.clone();
            x[i] += side * offset;
            nlp.found(x)
        };
        let is_inside = |point: &Found| nlp.variables[i].range().contains(point.x[i]);
        let way: Vec<f64> =
            (4..8).rev().map(|k| at(radii[i] * STRIDE.powi(k))).filter(is_inside).map(|point| point.value).collect();
        let status = trend(&way).filter(|_| way[0].is_finite())?;
        // A well that is tiny beside the variable's unit looks from afar like the pole next to it.
        let beyond = at(-0.5 * best.x[i].abs()).value;
        (radii[i] < 1e-3 * best.x[i].abs() || !(beyond.is_finite() && beyond > best.value)).then_some(())?;
        // A domain such as that of `sqrt` includes its edge; one such as that of `ln` does not.
        let mut edge = Interval::points(&best.x);
        edge[i] = widened(i);
        let is_open = nlp.tape().values_of_all(&edge).iter().any(|value| !value.is_empty() && !value.is_bounded());
        is_open.then(|| (status, best.clone()))
    })
}

/// A logarithm falls so slowly that no double may show it beating an honest minimum, so each edge is tried as well.
pub fn edge_of_domain(nlp: &Nlp, best: &Found, budget: &Budget) -> Option<(Status, Found)> {
    let edges = nlp
        .region
        .axes
        .iter()
        .enumerate()
        .take(20)
        .flat_map(|(i, axis)| [(i, axis.range.lo, 1.0), (i, axis.range.hi, -1.0)]);
    edges.filter(|&(_, edge, _)| edge.is_finite() && !budget.is_over()).find_map(|(i, edge, inward)| {
        let mut x = best.x.clone();
        x[i] = edge;
        nlp.tape().value::<f64>(&x).is_nan().then_some(())?;
        let nearest = (2e-15 * edge.abs()).max(1e-300);
        let mut at = |distance: f64| {
            x[i] = edge + inward * distance;
            nlp.found(x.clone())
        };
        let (status, _) = at_singularity(nlp, &at(nearest), NEXT_DOOR)?;
        // A fall can be the outer wall of a well that is far smaller than the variable's unit, so it must go all the way.
        let distances = std::iter::successors(Some(1e-15 * nlp.region.axes[i].unit), |far| Some(far / 1e3));
        let way: Vec<Found> = distances.take_while(|&distance| distance > nearest).chain([nearest]).map(at).collect();
        let way: Vec<&Found> = way.iter().filter(|point| point.value < f64::INFINITY).collect();
        let never_rises = way.windows(2).all(|pair| !(pair[1].value > pair[0].value + 1e-9 * pair[0].value.abs()));
        let witness = (*way.iter().rfind(|point| point.value.is_finite())?).clone();
        (never_rises && (status == Status::Unbounded || witness.value < best.value)).then_some((status, witness))
    })
}

/// The formula has underflowed to nothing, and stays so up to a bound or a zero at which it has no value.
pub fn fades_towards_edge(nlp: &Nlp, best: &Found) -> Option<(Status, Found)> {
    nlp.underflows(best).then_some(())?;
    let fades = |(i, variable): (usize, &crate::model::Variable)| {
        let at = |place: f64| nlp.found([&best.x[..i], &[place], &best.x[i + 1..]].concat());
        let edges = [
            (variable.lower.at.value, variable.lower.strict),
            (variable.upper.at.value, variable.upper.strict),
            (0.0, false),
        ];
        edges.into_iter().filter(|&(edge, _)| edge.is_finite() && variable.range().contains(edge)).any(
            |(edge, is_strict)| {
                (is_strict || at(edge).value == f64::INFINITY) && nlp.underflows(&at(edge + 1e-9 * (best.x[i] - edge)))
            },
        )
    };
    nlp.variables.iter().enumerate().take(20).any(fades).then(|| (Status::NotAttained, best.clone()))
}

/// The best point is on a bound that excludes its end, and no point a little inside is as good.
pub fn at_open_bound(nlp: &Nlp, best: &Found, lowest: Lowest) -> Option<Status> {
    let (mut inside, mut region) = (best.x.clone(), nlp.region.clone());
    for ((x, variable), axis) in inside.iter_mut().zip(&nlp.variables).zip(&mut region.axes) {
        for (bound, inward) in [(variable.lower, 1.0), (variable.upper, -1.0)] {
            if bound.strict && (*x - bound.at.value).abs() <= 1e-15 * x.abs() {
                *x += inward * 1e-6 * axis.unit;
                axis.range = Interval::point(*x);
            }
        }
    }
    (inside != best.x && lowest(&region, &inside).is_none_or(|end| end.value > best.value))
        .then_some(Status::NotAttained)
}

/// The best point presses against a jump whose own edge belongs to the worse side, as in `if(x > 0, x, 1)`.
pub fn at_jump(nlp: &Nlp, best: &Found) -> Option<Status> {
    let values = nlp.tape().values_of_all(&best.x);
    let is_at_open_edge = nlp.tape().iter().any(|(id, node)| {
        let Node::Call(f, a, b) = node else { return false };
        let (a, b) = (values[a.index()], values[b.index()]);
        // Functions jump at halves and whole numbers, or at multiples of their second argument.
        [0.5 * (2.0 * a).round(), b * (a / b).round()].into_iter().any(|edge| {
            let (distance, jump) = ((a - edge).abs(), (f.at(edge, b) - values[id.index()]).abs());
            f.has(Trait::Piecewise) && distance <= 1e-13 * a.abs() + 1e-17 && jump > 1e3 * distance
        })
    });
    is_at_open_edge.then_some(())?;
    let slopes = nlp.gradient_tape().values(&best.x);
    let beyond = best
        .x
        .iter()
        .zip(&slopes[1..])
        .zip(&nlp.region.axes)
        .map(|((x, slope), axis)| x - slope.signum() * 1e-11 * (x.abs() + axis.unit));
    let mut beyond: Vec<f64> = beyond.collect();
    nlp.region.clamp(&mut beyond);
    let fall: f64 = slopes[1..].iter().zip(&best.x).zip(&beyond).map(|((slope, x), to)| slope * (x - to)).sum();
    (fall > 0.0 && nlp.found(beyond).value > best.value + 1e4 * fall).then_some(Status::NotAttained)
}
