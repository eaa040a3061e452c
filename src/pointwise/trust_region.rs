//! Descends without slopes, by a trust region on quadratics through the points that were called.
//!
//! As in Powell's methods, the radius has a floor, the *resolution*, which falls only once the model is known to be good
//! on that scale. Places are in units, and have an entry for each continuous variable.

use super::caller::{Bottom, Caller};
use super::interpolation::{Model, Sample};
use super::quadratic::in_ball_and_box;
use super::task::{End, Point};
use crate::linalg::{Matrix, Vector};

/// Past so many variables, a model saves no calls over differences.
pub const MOST_VARIABLES: usize = 12;
/// Enough for a whole quadratic in ten variables.
const MOST_SAMPLES: usize = 66;
const STEPS_PER_VARIABLE: usize = 500;
const FINEST: f64 = 1e-9;
const REFINEMENT: f64 = 0.1;
/// The shares of the predicted gain below which a step is poor, and above which it is good.
const POOR: f64 = 0.1;
const GOOD: f64 = 0.7;
/// A sample is far from so many radii on, and from so many resolutions.
const FAR: f64 = 2.0;
const FAR_IN_RESOLUTIONS: f64 = 8.0;
/// A sample joins the set if at least this share of it is new.
const NOVEL: f64 = 1e-4;
/// The model is good if its last so many errors were below this share of what its curvature does within the resolution.
const ERRORS: usize = 3;
const ACCURATE: f64 = 0.125;
/// Differences of this share of the value do not matter.
const NEGLIGIBLE: f64 = 1e-12;
/// Noise or a kink that moves the value by less than this share is not worth another method.
const SLIGHT: f64 = 1e-7;
/// At a kink the curvature grows as the resolution falls. It is taken for one if it grows so many times, so often in a row.
const SHARPENING: f64 = 3.0;
const MOST_SHARPENINGS: usize = 2;
/// A descent is abandoned once so many times its last gain would not make it worth having.
const OPTIMISM: f64 = 3.0;

struct Walk<'a> {
    caller: &'a Caller<'a>,
    units: &'a [f64],
    origin: &'a [f64],
    best: Point,
    samples: Vec<Sample>,
    hessian: Matrix,
    radius: f64,
    resolution: f64,
    /// The latest last.
    errors: [f64; ERRORS],
}

impl Walk<'_> {
    fn place(&self, x: &[f64]) -> Vector {
        let moved = &self.caller.continuous;
        Vector::from_iterator(moved.len(), moved.iter().map(|&k| (x[k] - self.origin[k]) / self.units[k]))
    }

    /// How far each variable can go either way from the best point.
    fn room(&self) -> Vec<(f64, f64)> {
        let room = |&k: &usize| {
            let (lower, upper) = self.caller.task.limits(k);
            ((lower - self.best.x[k]) / self.units[k], (upper - self.best.x[k]) / self.units[k])
        };
        self.caller.continuous.iter().map(room).collect()
    }

    fn moved(&self, step: &Vector) -> Vec<f64> {
        let mut x = self.best.x.clone();
        for ((&k, &entry), (below, above)) in self.caller.continuous.iter().zip(step).zip(self.room()) {
            // A step to a bound must not miss it by rounding.
            let entry = if entry != 0.0 && (entry == below || entry == above) { 2.0 * entry } else { entry };
            x[k] = self.caller.task.nearest(k, x[k] + entry * self.units[k]);
        }
        x
    }

    fn lowest(&self) -> usize {
        (0..self.samples.len()).min_by(|&a, &b| self.samples[a].value.total_cmp(&self.samples[b].value)).unwrap_or(0)
    }

    fn spread(&self) -> f64 {
        self.samples.iter().map(|sample| sample.value - self.best.value).fold(0.0, f64::max)
    }

    /// A point outside the problem stands as a high one.
    fn sample(&mut self, point: Point) -> Sample {
        let value = if point.value.is_finite() { point.value } else { self.best.value + self.spread() };
        let sample = Sample { place: self.place(&point.x), value };
        if point.beats(&self.best) {
            self.best = point;
        }
        sample
    }

    /// Begins the set anew, with two points along each axis.
    fn surround(&mut self) -> Result<(), End> {
        let room = self.room();
        let mut points = Vec::new();
        for (i, &(below, above)) in room.iter().enumerate() {
            let first = if above >= -below { self.radius.min(above) } else { below.max(-self.radius) };
            let second = if (below..=above).contains(&-first) { -first } else { 0.5 * first };
            points.extend(
                [first, second].map(|entry| self.moved(&Vector::from_fn(room.len(), |j, _| f64::from(i == j) * entry))),
            );
        }
        let mut points = self.caller.at_each(points)?;
        points.sort_by(Point::order);
        points.insert(0, self.best.clone());
        self.samples.clear();
        for point in points {
            let sample = self.sample(point);
            self.samples.push(sample);
        }
        self.hessian.fill(0.0);
        self.errors = [f64::INFINITY; ERRORS];
        Ok(())
    }

    /// Calls one step away. The point takes the place of the sample `replaced`, or else joins the set or replaces the one
    /// that is of least use. Returns the change of value.
    fn try_step(&mut self, model: &Model, step: &Vector, replaced: Option<usize>) -> Result<f64, End> {
        let point = self.caller.at(self.moved(step))?;
        let change = point.value - self.best.value;
        if !change.is_finite() && replaced.is_none() {
            return Ok(change);
        }
        self.errors.rotate_left(1);
        self.errors[ERRORS - 1] = (change - model.change(step)).abs();
        let lowest = self.lowest();
        let sample = self.sample(point);
        let n = step.len();
        let effect = model.effect(step);
        let has_room = self.samples.len() < ((n + 1) * (n + 2) / 2).min(MOST_SAMPLES);
        if replaced.is_none() && has_room && effect.novelty > NOVEL {
            self.samples.push(sample);
            return Ok(change);
        }
        let centre = self.place(&self.best.x);
        let merit = |j: usize| {
            let distance = (&self.samples[j].place - &centre).norm() / self.radius;
            effect.replacing[j] * distance.max(1.0).powi(6)
        };
        let spare = (0..self.samples.len()).filter(|&j| j != lowest || change < 0.0);
        if let Some(j) = replaced.or_else(|| spare.max_by(|&a, &b| merit(a).total_cmp(&merit(b)))) {
            self.samples[j] = sample;
        }
        Ok(change)
    }

    fn model(&mut self) -> Option<Model> {
        let model = Model::through(&self.samples, self.lowest(), &self.hessian)?;
        self.hessian = model.hessian.clone();
        Some(model)
    }

    /// Replaces the farthest sample, if it is far. Returns whether it was.
    fn draw_in(&mut self) -> Result<bool, End> {
        let centre = self.place(&self.best.x);
        let distances = self.samples.iter().map(|sample| (&sample.place - &centre).norm()).enumerate();
        let far = (FAR * self.radius).max(FAR_IN_RESOLUTIONS * self.resolution);
        let Some((j, _)) = distances.filter(|(_, distance)| *distance > far).max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return Ok(false);
        };
        let room = self.room();
        let confined = |step: Vector| step.map_with_location(|i, _, entry| entry.clamp(room[i].0, room[i].1));
        let Some(model) = self.model() else { return Ok(true) };
        let Some(step) = model.replacement(j, self.radius, confined) else { return Ok(false) };
        self.try_step(&model, &step, Some(j))?;
        Ok(true)
    }

    /// One step on the model. Returns whether there is more to do at this resolution.
    fn advance(&mut self) -> Result<bool, End> {
        let Some(model) = self.model() else {
            self.radius = self.resolution;
            return self.surround().map(|()| self.model().is_some());
        };
        let room = self.room();
        let step = in_ball_and_box(&model.hessian, &model.gradient, self.radius, &room);
        let (length, gain) = (step.norm(), -model.change(&step));
        let was_finest = self.radius <= self.resolution;
        if length < 0.5 * self.resolution || gain <= NEGLIGIBLE * self.best.value.abs() {
            self.radius = (REFINEMENT * self.radius).max(self.resolution);
            let rise = |i: usize| match room[i] {
                (below, above) if below < 0.0 && above > 0.0 => model.hessian[(i, i)] * self.resolution.powi(2),
                _ => model.gradient[i].abs() * self.resolution,
            };
            let least_rise = (0..room.len()).map(rise).fold(f64::INFINITY, f64::min);
            let tolerance = ACCURATE * least_rise + NEGLIGIBLE * self.best.value.abs();
            return Ok(self.errors.iter().any(|&error| error > tolerance) && self.draw_in()?);
        }
        let ratio = -self.try_step(&model, &step, None)? / gain;
        let wanted = match ratio {
            _ if ratio > GOOD => (0.5 * self.radius).max(2.0 * length),
            _ if ratio > POOR => (0.5 * self.radius).max(length),
            _ => 0.5 * length,
        };
        self.radius = if wanted > 1.5 * self.resolution { wanted } else { self.resolution };
        Ok(ratio > POOR || self.draw_in()? || ratio > 0.0 || !was_finest)
    }
}

/// The first samples are `reach` units away. A descent that will clearly end above `worth` is abandoned.
pub fn descend(caller: &Caller, from: &Point, units: &[f64], reach: f64, worth: f64) -> Result<Bottom, End> {
    let n = caller.continuous.len();
    let mut walk = Walk {
        caller,
        units,
        origin: &from.x,
        best: from.clone(),
        samples: Vec::new(),
        hessian: Matrix::zeros(n, n),
        radius: reach,
        resolution: reach,
        errors: [f64::INFINITY; ERRORS],
    };
    walk.surround()?;
    let (mut last_value, mut last_curvature, mut sharpenings) = (f64::INFINITY, f64::INFINITY, 0);
    for _ in 0..STEPS_PER_VARIABLE * n {
        if walk.advance()? {
            continue;
        }
        let (value, curvature) = (walk.best.value, walk.hessian.norm());
        let detail = curvature * walk.resolution.powi(2);
        sharpenings = if curvature > SHARPENING * last_curvature { sharpenings + 1 } else { 0 };
        let is_rough = sharpenings >= MOST_SHARPENINGS || (sharpenings > 0 && walk.resolution <= FINEST);
        let is_lost = value - OPTIMISM * (last_value - value) - detail > worth;
        let is_resolved = walk.resolution <= FINEST || walk.spread() <= NEGLIGIBLE * value.abs();
        if is_rough || is_lost || is_resolved {
            let is_converged = !is_rough || detail <= SLIGHT * value.abs();
            return Ok(Bottom { reach: walk.resolution / REFINEMENT.powi(2), ..Bottom::new(walk.best, is_converged) });
        }
        (last_value, last_curvature) = (value, curvature);
        walk.radius = 0.5 * walk.resolution;
        walk.resolution *= REFINEMENT;
    }
    Ok(Bottom::new(walk.best, false))
}
