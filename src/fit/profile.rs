//! Confidence intervals by the profile of the sum of squares (Venzon and Moolgavkar 1988; Bates and Watts 1988).

use super::criterion::{Assessment, Criterion};
use crate::budget::Budget;
use crate::least_squares::Separation;

/// An end is found to this share of the rise that it must have, in its root.
const TOLERANCE: f64 = 1e-6;
const MOST_REFINEMENTS: usize = 40;
/// The distance from the best value grows by at most this factor a step, so that each refit begins near its end.
const GROWTH: f64 = 2.0;
/// An end is open if so many steps do not reach it, or if the profile has risen by less than the tolerance in so many.
const MOST_STEPS: usize = 50;
const LEVEL_STEPS: usize = 8;

/// The best fits as one parameter is held at other values.
struct Profile<'a> {
    criterion: &'a Criterion<'a>,
    separation: Separation,
    parameter: usize,
    /// The best fit's value, and how far that must rise at an end of the interval.
    least: f64,
    rise: f64,
    budget: &'a Budget,
}

/// A refit with the parameter held, and the root of its rise as a share of that at an end.
struct Point {
    x: f64,
    height: f64,
    fit: Assessment,
}

fn height_of(point: Option<Point>) -> f64 {
    point.map_or(f64::INFINITY, |point| point.height)
}

impl Profile<'_> {
    /// Refits with the parameter at `x`. `None` where the model has no value or the constraints cannot be met.
    fn at(&mut self, x: f64, from: &Point) -> Option<Point> {
        self.separation.held[self.parameter] = x;
        let (fit, _) =
            self.criterion.settle(&from.fit, &self.separation, self.budget).filter(|(fit, _)| fit.is_feasible)?;
        Some(Point { x, height: ((fit.value - self.least).max(0.0) / self.rise).sqrt(), fit })
    }

    /// Where the height is 1, between a point `inside` the interval and a place `outside` it that has this height. It is
    /// found by the Illinois form of false position, and by halving where there is no value.
    fn crossing(&mut self, mut inside: Point, mut outside: f64, height: f64) -> f64 {
        let mut below = 1.0 - inside.height;
        let mut above = height - 1.0;
        for _ in 0..MOST_REFINEMENTS {
            let share = if above.is_finite() { below / (below + above) } else { 0.5 };
            let x = inside.x + (outside - inside.x) * share;
            match self.at(x, &inside) {
                Some(point) if (point.height - 1.0).abs() < TOLERANCE => return x,
                Some(point) if point.height < 1.0 => {
                    below = 1.0 - point.height;
                    above /= 2.0;
                    inside = point;
                }
                other => {
                    below /= 2.0;
                    above = height_of(other) - 1.0;
                    outside = x;
                }
            }
        }
        inside.x
    }

    /// The end of the interval in the direction of `distance`, the first step. `None` if it is open. A bound that is reached first is the end.
    fn end(&mut self, best: &Assessment, mut distance: f64) -> Option<f64> {
        let centre = best.parameters[self.parameter];
        let range = self.separation.range(self.parameter);
        let mut inside = Point { x: centre, height: 0.0, fit: best.clone() };
        let mut level_steps = 0;
        for _ in 0..MOST_STEPS {
            let x = (centre + distance).clamp(range.lo, range.hi);
            if x == inside.x || self.budget.is_over() {
                return Some(x);
            }
            match self.at(x, &inside) {
                Some(point) if point.height < 1.0 => {
                    level_steps = if (point.height - inside.height).abs() < TOLERANCE { level_steps + 1 } else { 0 };
                    inside = point;
                }
                other => return Some(self.crossing(inside, x, height_of(other))),
            }
            distance *= GROWTH;
            if level_steps >= LEVEL_STEPS && range.contains(f64::INFINITY.copysign(distance)) {
                break;
            }
        }
        None
    }
}

/// For each parameter, where the refitted sum of squares has grown by `rise`. `reaches` are guesses at how far that is.
/// `None` if the budget ends first.
pub fn intervals(
    criterion: &Criterion,
    best: &Assessment,
    reaches: &[f64],
    rise: f64,
    budget: &Budget,
) -> Option<Vec<[Option<f64>; 2]>> {
    let data = criterion.weighted(best, None);
    let variables = std::sync::Arc::<[_]>::from(&criterion.residuals.data.formulas.model.variables[..]);
    let interval = |parameter: usize| {
        let x = best.parameters[parameter];
        let variable = &variables[parameter];
        if variable.integer || !(rise > 0.0) || budget.is_over() {
            return [Some(x).filter(|_| rise == 0.0); 2];
        }
        let held = (0..variables.len()).map(|i| if i == parameter { x } else { f64::NAN }).collect();
        let separation = Separation::new(&data, variables.clone(), held, budget);
        let mut profile = Profile { criterion, separation, parameter, least: best.value, rise, budget };
        // Half the way first, for a profile that is far from a parabola.
        let reach =
            [reaches[parameter], x.abs() / 10.0, 1.0].into_iter().find(|reach| reach.is_normal()).unwrap_or(1.0);
        [-0.5, 0.5].map(|side| profile.end(best, side * reach))
    };
    let all = budget.map(variables.len(), interval);
    (!budget.is_over()).then_some(all)
}
