//! What is asked of a function that is known only point by point, and what comes of it.

use crate::error::Error;
use crate::interval::Interval;
use crate::limits;
use crate::linalg::Matrix;
use crate::model::FEASIBLE;
use crate::nlp::region::{Axis, Landmark, Region};
use std::sync::Arc;

/// Two values that differ by this share may differ by rounding alone.
pub const ROUNDING: f64 = 1e-14;
/// A start nearer to zero than this share of its range says nothing of its variable's size.
const NEARLY_ZERO: f64 = 1e-12;

/// Its outputs are the objective or the residuals, and then the rows.
#[doc(hidden)]
pub trait Function: Sync {
    /// The outputs at each point. An entry that is empty or missing ends the run.
    fn values(&self, points: &[Vec<f64>]) -> Vec<Vec<f64>>;
    /// For each variable in turn, the slopes of all outputs, if they are known.
    fn slopes(&self, _x: &[f64]) -> Option<Vec<f64>> {
        None
    }
    fn has_slopes(&self) -> bool {
        false
    }
    /// Whether a call costs no more than the method that asks for it.
    fn is_cheap(&self) -> bool {
        false
    }
    /// How many points it is best given at once.
    fn batch(&self) -> usize {
        1
    }
    /// Hears of the first point and of each better one, on the thread that began the run. Returns whether to go on.
    fn improved(&self, _point: &Point) -> bool {
        true
    }
}

#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Task {
    /// Each one's bounds, and whether it is an integer.
    pub variables: Vec<(f64, f64, bool)>,
    pub start: Option<Vec<f64>>,
    /// Whether the outputs are residuals, whose sum of squares is the value.
    pub is_squares: bool,
    /// Whether only a point at which they all vanish will do.
    pub is_system: bool,
    /// The two limits of each row.
    pub rows: Vec<(f64, f64)>,
    pub most_calls: Option<u64>,
    pub target: Option<f64>,
    /// Whether a descent ends with the slopes and the inverse Hessian.
    pub wants_curvature: bool,
    /// Whether a descent takes a look elsewhere, and whether it is the first on its function, whose look may be longer.
    pub looks_elsewhere: bool,
    pub is_first: bool,
}

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Point {
    pub x: Vec<f64>,
    pub outputs: Arc<Vec<f64>>,
    /// Infinite outside the problem.
    pub value: f64,
    /// By how much the rows miss their limits in all, or 0 if each is met.
    pub violation: f64,
}

/// Why a run ended.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// A descent reached a minimum, or a search had long found nothing better.
    Settled,
    Target,
    Calls,
    Time,
    Interrupted,
    /// A descent could not move, or ended where it cannot tell that there is a minimum.
    Stuck,
    Unbounded,
}

#[doc(hidden)]
pub struct Outcome {
    pub end: End,
    /// It may be infeasible, or have no value. There is none only if no call was finished.
    pub best: Option<Point>,
    pub calls: u64,
    pub calls_for_slopes: u64,
    pub improvements: u64,
    /// The ends of a search's descents, best first.
    pub minima: Vec<Point>,
    /// A search's independent runs, and those that reached the best value.
    pub runs: usize,
    pub agreeing: usize,
    /// After a descent: a row for each output, and the inverse of the Hessian or of `J'J`.
    pub slopes: Option<Matrix>,
    pub inverse: Option<Matrix>,
    /// How fast the value rises with each row's limit.
    pub multipliers: Vec<f64>,
    /// A clearly better point than the descent's, if a look elsewhere met one.
    pub elsewhere: Option<Point>,
}

impl Point {
    pub fn is_feasible(&self) -> bool {
        self.value.is_finite() && self.violation == 0.0
    }

    /// Points compare by their violation, and then by their value.
    pub(super) fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.violation.total_cmp(&other.violation).then(self.value.total_cmp(&other.value))
    }

    pub(super) fn beats(&self, other: &Self) -> bool {
        self.order(other).is_lt()
    }

    pub(super) fn beats_by(&self, margin: f64, other: &Self) -> bool {
        self.beats(other) && (other.violation > 0.0 || self.value < other.value - margin)
    }
}

/// How far a row's value is outside its limits.
pub fn excess(value: f64, (lower, upper): (f64, f64)) -> f64 {
    (lower - value).max(value - upper).max(0.0)
}

impl Task {
    /// Refuses bounds and limits that leave no value, and a start that does not fit.
    pub fn check(&self) -> Result<(), Error> {
        if !(1..=limits::VARIABLES).contains(&self.len()) {
            return Err(Error::new(format!("a problem must have from 1 to {} variables", limits::VARIABLES)));
        }
        let is_empty =
            |(lower, upper): (f64, f64)| !(lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY);
        if let Some(k) = (0..self.len()).find(|&k| is_empty(self.limits(k))) {
            return Err(Error::new(format!("the bounds leave variable {k} no value")));
        }
        if let Some(k) = self.rows.iter().position(|&limits| is_empty(limits)) {
            return Err(Error::new(format!("the limits leave constraint {k} no value")));
        }
        if self.start.as_ref().is_some_and(|start| start.len() != self.len() || !start.iter().all(|x| x.is_finite())) {
            return Err(Error::new("the start must have a finite number for each variable"));
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.variables.len()
    }

    pub(super) fn limits(&self, k: usize) -> (f64, f64) {
        let (lower, upper, is_whole) = self.variables[k];
        if is_whole { (lower.ceil(), upper.floor()) } else { (lower, upper) }
    }

    /// The variables that a descent moves.
    pub(super) fn continuous(&self) -> Vec<usize> {
        (0..self.len()).filter(|&k| !self.variables[k].2 && self.variables[k].0 < self.variables[k].1).collect()
    }

    /// The value of variable `k` that is nearest to `x`.
    pub(super) fn nearest(&self, k: usize, x: f64) -> f64 {
        let (lower, upper) = self.limits(k);
        (if self.variables[k].2 { x.round() } else { x }).clamp(lower, upper) + 0.0
    }

    /// The start, or else the middle of the bounds. The task must pass [`Self::check`].
    pub fn first_point(&self) -> Vec<f64> {
        let middle = |(lower, upper): (f64, f64)| Some(0.5 * lower + 0.5 * upper).filter(|x| x.is_finite());
        let wanted = |k: usize| self.start.as_ref().map(|start| start[k]).or(middle(self.limits(k))).unwrap_or(0.0);
        (0..self.len()).map(|k| self.nearest(k, wanted(k))).collect()
    }

    /// Each variable's size, as the first point and the bounds suggest it.
    pub(super) fn sizes(&self) -> Vec<f64> {
        let size = |(k, x): (usize, f64)| {
            let (lower, upper) = self.limits(k);
            let width = if lower < upper { upper - lower } else { 1.0 };
            (if x.abs() > NEARLY_ZERO * width.min(1.0) || (x != 0.0 && width.is_infinite()) { x.abs() } else { 1.0 })
                .min(width)
        };
        self.first_point().into_iter().enumerate().map(size).collect()
    }

    /// Where a search looks: between the bounds, or else around the first point.
    pub(super) fn region(&self) -> Region {
        let axis = |(k, (centre, width)): (usize, (f64, f64))| {
            let (lower, upper) = self.limits(k);
            Axis::new(Interval::new(lower, upper), self.variables[k].2, vec![Landmark { centre, width }])
        };
        Region { axes: self.first_point().into_iter().zip(self.sizes()).enumerate().map(axis).collect() }
    }

    pub(super) fn point(&self, x: Vec<f64>, outputs: Vec<f64>) -> Point {
        let (own, rows) = outputs.split_at(outputs.len().saturating_sub(self.rows.len()));
        let value =
            if self.is_squares { own.iter().map(|r| r * r).sum() } else { own.first().map_or(f64::NAN, |&f| f) };
        let mut violation = 0.0;
        for (&row, &limits) in rows.iter().zip(&self.rows) {
            let excess = excess(row, limits);
            violation += if excess > FEASIBLE * row.abs().max(1.0) { excess } else { 0.0 };
        }
        let is_inside = value.is_finite() && rows.iter().all(|row| row.is_finite());
        let (value, violation) = if is_inside { (value, violation) } else { (f64::INFINITY, f64::INFINITY) };
        Point { x, outputs: Arc::new(outputs), value, violation }
    }
}
