//! Confidence intervals by the profile of a sum of squares or of a log-likelihood
//! (Venzon and Moolgavkar 1988; Bates and Watts 1988).

use super::criterion::{Assessment, Criterion};
use crate::budget::Budget;
use crate::interval::Interval;
use crate::least_squares::Separation;

/// An end is found to this share of the rise that it must have, in its root.
const TOLERANCE: f64 = 1e-6;
const MOST_REFINEMENTS: usize = 40;
/// The distance from the best value grows by at most this factor a step, so that each refit begins near its end.
const GROWTH: f64 = 2.0;
/// An end is open if so many steps do not reach it, or if the profile has risen by less than the tolerance in so many.
const MOST_STEPS: usize = 50;
const LEVEL_STEPS: usize = 8;

/// The least value with the parameter at some place, from a fit near it. `None` where there is no feasible one.
type Refit<'a, Fit> = dyn FnMut(f64, &Fit) -> Option<(f64, Fit)> + 'a;

/// The best fits as one parameter is held at other values. `Fit` is what a refit needs to begin from another.
pub struct Profile<'a, Fit> {
    pub refit: &'a mut Refit<'a, Fit>,
    /// The parameter's best value, and its bounds.
    pub centre: f64,
    pub range: Interval,
    /// The best fit's value, and how far that must rise at an end of the interval.
    pub least: f64,
    pub rise: f64,
    pub budget: &'a Budget,
}

/// A refit with the parameter held, and the root of its rise as a share of that at an end.
struct Point<Fit> {
    x: f64,
    height: f64,
    fit: Fit,
}

fn height_of<Fit>(point: Option<Point<Fit>>) -> f64 {
    point.map_or(f64::INFINITY, |point| point.height)
}

impl<Fit: Clone> Profile<'_, Fit> {
    fn at(&mut self, x: f64, from: &Point<Fit>) -> Option<Point<Fit>> {
        let (value, fit) = (self.refit)(x, &from.fit)?;
        Some(Point { x, height: ((value - self.least).max(0.0) / self.rise).sqrt(), fit })
    }

    /// Where the height is 1, between a point `inside` the interval and a place `outside` it that has this height. It is
    /// found by the Illinois form of false position, and by halving where there is no value.
    fn crossing(&mut self, mut inside: Point<Fit>, mut outside: f64, height: f64) -> f64 {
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
    fn end(&mut self, best: &Fit, mut distance: f64) -> Option<f64> {
        let Self { centre, range, .. } = *self;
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

    /// Both ends of the interval. `reach` is a guess at how far they are, or NaN.
    pub fn interval(mut self, best: &Fit, reach: f64) -> [Option<f64>; 2] {
        let reach = [reach, self.centre.abs() / 10.0].into_iter().find(|reach| reach.is_normal()).unwrap_or(1.0);
        // Half the way first, for a profile that is far from a parabola.
        [-0.5, 0.5].map(|side| self.end(best, side * reach))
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
        let mut separation = Separation::new(&data, variables.clone(), held, budget);
        let refit = &mut |x: f64, from: &Assessment| {
            separation.held[parameter] = x;
            let (fit, _) = criterion.settle(from, &separation, budget).filter(|(fit, _)| fit.is_feasible)?;
            Some((fit.value, fit))
        };
        Profile { refit, centre: x, range: variable.range(), least: best.value, rise, budget }
            .interval(best, reaches[parameter])
    };
    let all = budget.map(variables.len(), interval);
    (!budget.is_over()).then_some(all)
}
