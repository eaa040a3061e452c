//! Descends on residuals, by Levenberg and Marquardt's trust region for the Gauss-Newton model.

use super::caller::{Bottom, Caller};
use super::differences::{Differences, slopes};
use super::task::{End, Point, ROUNDING};
use crate::interval::Interval;
use crate::linalg::Vector;
use crate::local::Goal;
use crate::local::levenberg_marquardt::{self, Linearised, SumOfSquares, Unknown};

/// Evaluations and linearisations, in all and for each variable.
const STEPS: usize = 400;
const STEPS_PER_VARIABLE: usize = 200;
/// Slopes by differences cannot gain less than this share of the sum.
const BLUR: f64 = 1e-11;
/// A variable near zero is resolved as finely as one of this many units.
const LEAST_SIZE: f64 = 1e-3;

struct Residuals<'a> {
    caller: &'a Caller<'a>,
    units: &'a [f64],
    from: &'a Point,
    /// What each residual is multiplied by, if they are not taken as they are.
    weights: Option<&'a Vector>,
    end: Option<End>,
    /// The sum of squares that rounding the variables would leave.
    floor: f64,
}

impl Residuals<'_> {
    fn unless_ended<T>(&mut self, result: Result<T, End>) -> Option<T> {
        result.map_err(|end| self.end = Some(end)).ok()
    }
}

impl SumOfSquares for Residuals<'_> {
    type Point = Point;

    fn unknown(&self, k: usize) -> Unknown {
        let (lower, upper, is_whole) = self.caller.task.variables[k];
        Unknown { range: Interval::new(lower, upper), is_whole, is_geometric: false }
    }

    fn shared_unknowns(&self) -> &[usize] {
        &[]
    }

    fn evaluate(&mut self, x: &[f64]) -> Option<(f64, Point)> {
        x.iter().all(|x| x.is_finite()).then_some(())?;
        let point = if x == self.from.x { self.from.clone() } else { self.unless_ended(self.caller.at(x.to_vec()))? };
        let weighted = |weights: &Vector| weights.iter().zip(&*point.outputs).map(|(w, r)| (w * r).powi(2)).sum();
        let sum = self.weights.map_or(point.value, weighted);
        point.value.is_finite().then_some((sum, point))
    }

    fn linearise(&mut self, at: &Point) -> Option<Vec<Linearised>> {
        let mut jacobian = self.unless_ended(slopes(self.caller, at, self.units, Differences::Coarse))?;
        let mut residual = Vector::from_column_slice(&at.outputs);
        if let Some(weights) = self.weights {
            jacobian.column_iter_mut().for_each(|mut column| column.component_mul_assign(weights));
            residual.component_mul_assign(weights);
        }
        let size = |k: usize| f64::EPSILON * (at.x[k].abs() + LEAST_SIZE * self.units[k]);
        self.floor =
            jacobian.column_iter().enumerate().map(|(k, column)| column.norm_squared() * size(k).powi(2)).sum();
        Some(vec![Linearised { unknowns: (0..at.x.len()).collect(), jacobian, residual }])
    }

    fn vanishes(&self) -> bool {
        self.caller.task.is_system
    }

    fn rounding_error(&self, sum: f64) -> f64 {
        let share = if self.caller.function.has_slopes() { ROUNDING } else { BLUR };
        share * sum + self.floor
    }
}

pub fn descend(caller: &Caller, from: &Point, units: &[f64], weights: Option<&Vector>) -> Result<Bottom, End> {
    let mut residuals = Residuals { caller, units, from, weights, end: None, floor: 0.0 };
    let goal = Goal::bottom(STEPS + STEPS_PER_VARIABLE * from.x.len());
    let (at, steps) = levenberg_marquardt::descend(&mut residuals, &from.x, &goal, caller.budget);
    // The method may also have ended because the time ran out.
    residuals.end.map_or_else(|| caller.reserve(0), Err)?;
    Ok(Bottom::new(at.unwrap_or_else(|| from.clone()), steps < goal.most_steps))
}
