//! Shows that a truly feasible point lies next to one that is feasible only to rounding error.

use super::incumbent::anchored;
use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, Vector, is_finite, least_squares};
use crate::nlp::Nlp;
use crate::nlp::constraints::Row;

/// Variables and constraints past which no dense system is solved.
const LARGEST: usize = 400;

pub fn surely_meets(row: &Row, value: Interval) -> bool {
    value.decoration > Decoration::Partial && if row.equality { value.is_zero() } else { value.hi <= 0.0 }
}

/// The constraints that `x` is on or past, the variables that can move, and the slopes of those by these, in units.
fn edges(nlp: &Nlp, x: &[f64]) -> Option<(Vec<usize>, Vec<usize>, Matrix)> {
    let (rows, region) = (&nlp.constraints.rows, &nlp.region);
    let is_inside =
        |&i: &usize| !region.axes[i].integer && region.axes[i].range.lo < x[i] && x[i] < region.axes[i].range.hi;
    let free: Vec<usize> = (0..x.len()).filter(is_inside).collect();
    let is_active = |&j: &usize| {
        let (value, scale) = rows[j].measure(x, region);
        (rows[j].equality || value > -1e-7 * scale) && rows[j].variables.iter().any(|i| free.binary_search(i).is_ok())
    };
    let active: Vec<usize> = (0..rows.len()).filter(is_active).collect();
    (free.len() + active.len() <= LARGEST).then_some(())?;
    let jacobian =
        nlp.constraints.jacobian(x, &active, &free).map_with_location(|_, k, slope| slope * region.axes[free[k]].unit);
    is_finite(&jacobian).then_some((active, free, jacobian))
}

/// The multipliers that best cancel the gradient. Any would do for a bound, if those of inequalities are not negative.
pub fn multipliers(nlp: &Nlp, x: &[f64]) -> Vec<(usize, f64)> {
    let estimate = || {
        let ((active, free, mut jacobian), slopes) = (edges(nlp, x)?, nlp.gradient_tape().values(x));
        let lengths = normalise(&mut jacobian);
        let pull = Vector::from_fn(free.len(), |k, _| -slopes[free[k] + 1] * nlp.region.axes[free[k]].unit);
        let solved = least_squares(jacobian.transpose(), &pull)?.component_div(&lengths);
        Some(
            active
                .into_iter()
                .zip(solved.iter().copied())
                .filter(|&(j, m)| m.is_finite() && (m > 0.0 || nlp.constraints.rows[j].equality))
                .collect(),
        )
    };
    estimate().unwrap_or_default()
}

fn normalise(jacobian: &mut Matrix) -> Vector {
    let lengths = Vector::from_iterator(jacobian.nrows(), jacobian.row_iter().map(|row| row.norm().max(1e-300)));
    jacobian.row_iter_mut().zip(&lengths).for_each(|(mut row, length)| row /= *length);
    lengths
}

/// A point near `x`, and a tiny box round it that surely holds a point that meets every constraint.
pub fn holder(nlp: &Nlp, x: &[f64]) -> Option<(Vec<f64>, Vec<Interval>)> {
    let (rows, region, exact) = (&nlp.constraints.rows, &nlp.region, anchored(nlp, x)?);
    let all_but = |holder: &[Interval], solved: &[usize]| {
        let values = nlp.constraints.tape.values(holder);
        (0..rows.len()).all(|j| solved.contains(&j) || surely_meets(&rows[j], values[j]))
    };
    if all_but(&exact, &[]) {
        return Some((x.to_vec(), exact));
    }
    let (active, free, mut jacobian) = edges(nlp, x)?;
    let lengths = normalise(&mut jacobian);
    [2e-15, 1e-13, 1e-11].into_iter().find_map(|margin| {
        // Newton steps onto the equalities, and to a little inside the inequalities.
        let mut x = x.to_vec();
        for _ in 0..3 {
            let miss = |k: usize| {
                let (row, (value, scale)) = (&rows[active[k]], rows[active[k]].measure(&x, region));
                -(value + if row.equality { 0.0 } else { margin * scale }) / lengths[k]
            };
            let step = least_squares(jacobian.clone(), &Vector::from_fn(active.len(), |k, _| miss(k)))?;
            free.iter().zip(&step).for_each(|(&i, step)| x[i] += step * region.axes[i].unit);
        }
        let equalities: Vec<usize> = active.iter().copied().filter(|&j| rows[j].equality).collect();
        let holder = trap_zero(nlp, &x, &equalities, &free)?;
        all_but(&holder, &equalities).then_some((x, holder))
    })
}

/// Krawczyk's test on as many of the `free` variables as there are `equalities`.
fn trap_zero(nlp: &Nlp, x: &[f64], equalities: &[usize], free: &[usize]) -> Option<Vec<Interval>> {
    let (constraints, count, point) = (&nlp.constraints, equalities.len(), anchored(nlp, x)?);
    let (mut rest, mut basis) = (constraints.jacobian(x, equalities, free), Vec::new());
    for row in 0..count {
        let pivot = (0..free.len()).max_by(|&a, &b| rest[(row, a)].abs().total_cmp(&rest[(row, b)].abs()))?;
        rest -= rest.column(pivot) * (rest.row(row) / rest[(row, pivot)]);
        basis.push(free[pivot]);
    }
    basis.sort_unstable();
    let inverse = if count == 0 {
        return Some(point);
    } else {
        constraints.jacobian(x, equalities, &basis).try_inverse().filter(is_finite)?
    };
    let times = |k: usize, column: &dyn Fn(usize) -> Interval| {
        (0..count).map(|j| Interval::point(inverse[(k, j)]) * column(j)).sum::<Interval>()
    };
    let values: Vec<Interval> = equalities.iter().map(|&j| constraints.rows[j].at(&point)[0]).collect();
    let (steps, mut holder) = ((0..count).map(|k| times(k, &|j| values[j])).collect::<Vec<_>>(), point.clone());
    for (&i, step) in basis.iter().zip(&steps) {
        holder[i] = point[i]
            + Interval::UNIT
                * Interval::point(2.0 * step.magnitude() + 1e-15 * x[i].abs() + 1e-25 * nlp.region.axes[i].unit);
    }
    let slopes: Vec<Vec<Interval>> = equalities.iter().map(|&j| constraints.rows[j].at(&holder)).collect();
    let slope = |j: usize, i: usize| {
        constraints.rows[equalities[j]].variables.binary_search(&i).map_or(Interval::ZERO, |at| slopes[j][at + 1])
    };
    let is_trapped = |(k, &i): (usize, &usize)| {
        let spread = basis.iter().map(|&other| {
            (Interval::point(f64::from(other == i)) - times(k, &|j| slope(j, other))) * (holder[other] - point[other])
        });
        let (image, variable) = (point[i] + (spread.sum::<Interval>() - steps[k]), &nlp.variables[i]);
        let is_within = variable.lower.at.range.hi < holder[i].lo && holder[i].hi < variable.upper.at.range.lo;
        is_within && point[i].is_point() && !image.is_empty() && holder[i].lo < image.lo && image.hi < holder[i].hi
    };
    (slopes.iter().all(|values| values[0].decoration == Decoration::Smooth) && basis.iter().enumerate().all(is_trapped))
        .then_some(holder)
}
