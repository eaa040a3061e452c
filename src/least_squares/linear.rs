//! Linear least squares within bounds, by the active-set method of Stark and Parker (1995).
//!
//! The problem is given as the triangle of a QR factorisation: it minimises `|R x + r|`, where `r` is the last column.

use super::residuals::orthogonalise;
use crate::interval::Interval;
use crate::linalg::{Matrix, Vector};

/// The method ends after about one change of the active set for each unknown. This guards against cycling by rounding.
const MOST_CHANGES_EACH: usize = 4;
/// An unknown leaves its bound if the cosine between its column and the residual is more than this.
const LEAST_PULL: f64 = 1e-10;

pub struct Solution {
    pub x: Vec<f64>,
    /// The unknowns that no bound holds.
    pub free: Vec<usize>,
    pub rss: f64,
}

/// The solution with no bounds. A dependent unknown is left at zero.
fn back_substitute(triangle: &Matrix) -> Option<Vec<f64>> {
    let count = triangle.ncols() - 1;
    let mut x = vec![0.0; count];
    for k in (0..count).rev().filter(|&k| triangle[(k, k)] != 0.0) {
        let known: f64 = (k + 1..count).map(|j| triangle[(k, j)] * x[j]).sum();
        x[k] = -(triangle[(k, count)] + known) / triangle[(k, k)];
    }
    x.iter().all(|x| x.is_finite()).then_some(x)
}

fn residual(triangle: &Matrix, x: &[f64]) -> Vector {
    triangle * Vector::from_iterator(x.len() + 1, x.iter().copied().chain([1.0]))
}

/// The step from `x` to the best point that differs from it only in the `free` unknowns.
fn step(triangle: &Matrix, x: &[f64], free: &[usize]) -> Option<Vec<f64>> {
    let mut stack: Vec<f64> = triangle.select_columns(free).iter().chain(&residual(triangle, x)).copied().collect();
    let mut reduced = Matrix::zeros(free.len() + 1, free.len() + 1);
    orthogonalise(&mut stack, triangle.nrows(), &mut reduced)?;
    back_substitute(&reduced)
}

/// The best point at which each unknown is within its `range`. `None` if it overflows.
pub fn least_squares(triangle: &Matrix, range: impl Fn(usize) -> Interval) -> Option<Solution> {
    let unbounded = back_substitute(triangle)?;
    let count = triangle.ncols() - 1;
    let mut free: Vec<usize> = (0..count).filter(|&k| range(k).contains(unbounded[k])).collect();
    if free.len() == count {
        return Some(Solution { x: unbounded, free, rss: triangle[(count, count)].powi(2) });
    }
    let within = |k: usize, x: f64| x.clamp(range(k).lo, range(k).hi);
    let mut x: Vec<f64> = (0..count).map(|k| within(k, unbounded[k])).collect();
    for _ in 0..=MOST_CHANGES_EACH * count {
        let step = step(triangle, &x, &free)?;
        // An unknown that the step takes past a bound, that bound, and the share of the step that reaches it.
        let stopped = |(&k, by): (&usize, &f64)| {
            let end = within(k, x[k] + by);
            (end != x[k] + by).then(|| (k, end, (end - x[k]) / by))
        };
        let first = free.iter().zip(&step).filter_map(stopped).min_by(|a, b| a.2.total_cmp(&b.2));
        let share = first.map_or(1.0, |(.., share)| share);
        free.iter().zip(&step).for_each(|(&k, by)| x[k] = within(k, x[k] + share * by));
        if let Some((k, end, _)) = first {
            x[k] = end;
            free.retain(|&other| other != k);
            continue;
        }
        // The step was whole, so the unknown that pulls hardest away from its bound is freed.
        let residual = residual(triangle, &x);
        let pull = |k: usize| {
            let slope = triangle.column(k).dot(&residual) / triangle.column(k).norm();
            (k, if x[k] == range(k).lo { -slope } else { slope })
        };
        let held = (0..count).filter(|k| free.binary_search(k).is_err());
        let pulled = held.map(pull).filter(|&(_, pull)| pull > LEAST_PULL * residual.norm());
        let Some((k, _)) = pulled.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        free.insert(free.partition_point(|&other| other < k), k);
    }
    Some(Solution { rss: residual(triangle, &x).norm_squared(), x, free })
}
