//! The slopes and the curvature where a descent ended.

use super::caller::Caller;
use super::differences::{Differences, slopes};
use super::task::{End, Point};
use crate::linalg::{Matrix, Vector, balance, is_finite, restrict, spectrum};

/// The most variables for a Hessian: of a cheap function, and of any other.
const MOST_IF_CHEAP: usize = 200;
const MOST_VARIABLES: usize = 30;
/// Steps as shares of a coordinate or its unit: the cube root of rounding for slopes, and the fourth root for values.
const STEP_FOR_SLOPES: f64 = 6e-6;
const STEP_FOR_VALUES: f64 = 2e-4;
const LEAST_SIZE: f64 = 0.1;
/// With a diagonal of about 1, an eigenvalue of this size is zero. One below minus the next is negative beyond doubt.
const FLAT: f64 = 1e-11;
const NEGATIVE: f64 = 1e-5;
/// A column of residuals' slopes of which less than this share is its own depends on the others: for exact slopes,
/// and for differences.
const DEPENDENT: f64 = 1e-13;
const DEPENDENT_IN_DIFFERENCES: f64 = 1e-9;

pub struct Curvature {
    pub slopes: Matrix,
    pub hessian: Option<Matrix>,
}

fn moved(caller: &Caller, at: &Point, steps: &[(usize, f64)]) -> Vec<f64> {
    let mut x = at.x.clone();
    steps.iter().for_each(|&(k, step)| x[k] = caller.task.nearest(k, x[k] + step));
    x
}

fn step(caller: &Caller, at: &Point, k: usize, share: f64) -> f64 {
    share * at.x[k].abs().max(LEAST_SIZE * caller.sizes[k])
}

fn by_slopes(caller: &Caller, at: &Point) -> Option<Matrix> {
    let mut hessian = Matrix::zeros(at.x.len(), at.x.len());
    for &k in &caller.continuous {
        caller.reserve(0).ok()?;
        let step = step(caller, at, k, STEP_FOR_SLOPES);
        let [ahead, behind] = [step, -step].map(|step| Point { x: moved(caller, at, &[(k, step)]), ..at.clone() });
        let change = caller.given_slopes(&ahead)?.row(0) - caller.given_slopes(&behind)?.row(0);
        hessian.set_row(k, &(change / (ahead.x[k] - behind.x[k])));
    }
    Some((hessian.transpose() + hessian) * 0.5)
}

/// The quadratic through two points along each axis, and one in each plane.
fn by_values(caller: &Caller, at: &Point) -> Result<Curvature, End> {
    let n = at.x.len();
    let mut steps = Vec::new();
    for &k in &caller.continuous {
        let (lower, upper) = caller.task.limits(k);
        let (below, above) = (lower - at.x[k], upper - at.x[k]);
        let length = step(caller, at, k, STEP_FOR_VALUES);
        let first = if above >= -below { length.min(above) } else { below.max(-length) };
        steps.push((k, first, if (below..=above).contains(&-first) { -first } else { 0.5 * first }));
    }
    let axes = steps.iter().flat_map(|&(k, a, b)| [a, b].map(|step| moved(caller, at, &[(k, step)])));
    let pairs: Vec<(usize, usize)> = (0..steps.len()).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
    let planes = pairs.iter().map(|&(i, j)| moved(caller, at, &[i, j].map(|i| (steps[i].0, steps[i].1))));
    let rises: Vec<f64> = caller.at_each(axes.chain(planes).collect())?.iter().map(|p| p.value - at.value).collect();
    let (mut slopes, mut hessian) = (Matrix::zeros(1, n), Matrix::zeros(n, n));
    for (i, &(k, a, b)) in steps.iter().enumerate() {
        hessian[(k, k)] = 2.0 * (rises[2 * i] / a - rises[2 * i + 1] / b) / (a - b);
        slopes[k] = rises[2 * i] / a - 0.5 * a * hessian[(k, k)];
    }
    for (&(i, j), rise) in pairs.iter().zip(&rises[2 * steps.len()..]) {
        let mixed = (rise - rises[2 * i] - rises[2 * j]) / (steps[i].1 * steps[j].1);
        (hessian[(steps[i].0, steps[j].0)], hessian[(steps[j].0, steps[i].0)]) = (mixed, mixed);
    }
    Ok(Curvature { slopes, hessian: Some(hessian) })
}

impl Curvature {
    pub fn at(caller: &Caller, at: &Point) -> Result<Self, End> {
        let Caller { function, task, .. } = caller;
        let is_wanted =
            !task.is_squares && task.len() <= if function.is_cheap() { MOST_IF_CHEAP } else { MOST_VARIABLES };
        if is_wanted && !function.has_slopes() && task.rows.is_empty() {
            return by_values(caller, at);
        }
        let slopes = slopes(caller, at, &caller.sizes, Differences::Central)?;
        Ok(Self { slopes, hessian: is_wanted.then(|| by_slopes(caller, at)).flatten() })
    }

    /// The continuous variables that are at no bound, and their Hessian.
    fn inside(&self, caller: &Caller, at: &Point) -> Option<(Vec<usize>, Matrix)> {
        let is_inside = |&k: &usize| caller.task.limits(k).0 < at.x[k] && at.x[k] < caller.task.limits(k).1;
        let inside: Vec<usize> = caller.continuous.iter().copied().filter(is_inside).collect();
        let hessian = restrict(self.hessian.as_ref().filter(|hessian| is_finite(hessian))?, &inside);
        (!inside.is_empty() && caller.task.rows.is_empty()).then_some((inside, hessian))
    }

    /// Where Newton's method goes, which gains the digits that a flat bottom hides from a line search.
    pub fn newton(&self, caller: &Caller, at: &Point) -> Option<Vec<f64>> {
        let (inside, hessian) = self.inside(caller, at)?;
        let step =
            hessian.cholesky()?.solve(&Vector::from_iterator(inside.len(), inside.iter().map(|&k| -self.slopes[k])));
        Some(moved(caller, at, &inside.into_iter().zip(step.iter().copied()).collect::<Vec<_>>()))
    }

    pub fn is_saddle(&self, caller: &Caller, at: &Point) -> bool {
        let indefinite = self.inside(caller, at).filter(|(_, hessian)| hessian.clone().cholesky().is_none());
        indefinite
            .and_then(|(_, hessian)| spectrum(&balance(&hessian).0))
            .is_some_and(|found| found.values[0] < -NEGATIVE)
    }

    /// The Hessian's pseudo-inverse, at a diagonal of about 1, so that units do not decide what counts as singular.
    fn inverse_hessian(&self) -> Option<Matrix> {
        let (balanced, scale) = balance(self.hessian.as_ref()?);
        let found = spectrum(&balanced)?;
        let inverses = found.values.iter().map(|&value| if value.abs() > FLAT { 1.0 / value } else { 0.0 });
        let inverse = &found.vectors
            * Matrix::from_diagonal(&Vector::from_iterator(scale.len(), inverses))
            * found.vectors.transpose();
        Some(inverse.map_with_location(|i, j, entry| entry * scale[i] * scale[j]))
    }

    /// The inverse of the Hessian, or for residuals that of `J'J` unless it is singular.
    pub fn inverse(&self, caller: &Caller) -> Option<Matrix> {
        if !caller.task.is_squares {
            return self.inverse_hessian();
        }
        let n = self.slopes.ncols();
        let lengths: Vec<f64> = self.slopes.column_iter().map(|column| column.norm()).collect();
        let triangle = self.slopes.map_with_location(|_, k, slope| slope / lengths[k]).qr().unpack_r();
        let dependent = if caller.function.has_slopes() { DEPENDENT } else { DEPENDENT_IN_DIFFERENCES };
        (triangle.nrows() == n && (0..n).all(|k| triangle[(k, k)].abs() > dependent)).then_some(())?;
        let root = triangle.solve_upper_triangular(&Matrix::identity(n, n))?;
        Some((&root * root.transpose()).map_with_location(|i, j, entry| entry / lengths[i] / lengths[j]))
    }
}
