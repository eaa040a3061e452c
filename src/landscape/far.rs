//! Samples how the function behaves far away, for the assumptions that could not be proved or refuted.

use crate::budget::{Budget, Stream};
use crate::claims::critical::Judgement;
use crate::interval::Interval;
use crate::linalg::spectrum;
use crate::local::{Goal, minimise_each};
use crate::nlp::Nlp;
use crate::verify::Frame;
use rand::RngExt;
use std::cell::OnceCell;

/// The distances at which points are sampled, as multiples of the frame's.
const SHELLS: [f64; 3] = [1e2, 1e3, 1e4];
/// About so many of a shell's faces are sampled, each with this many random points over the square of the dimension,
/// out to this multiple of its distance, and with descents of so many steps.
const MOST_FACES: usize = 12;
const RANDOM_POINTS: usize = 100;
const THICKNESS: f64 = 1.5;
const DESCENT_STEPS: usize = 200;
/// An eigenvalue below this share of the largest may be negative by rounding alone.
const NEGLIGIBLE_CURVATURE: f64 = 1e-12;
/// The function still rises if it gains this share of what it gained between the two nearer shells.
const STILL_RISING: f64 = 0.5;
/// The growth condition holds if its quotient keeps this share from the nearest shell to the farthest.
const STILL_GROWING: f64 = 0.05;
/// An eigenvalue is unbounded if it grows by this factor from each shell to the next.
const UNBOUNDED_GROWTH: f64 = 2.0;
/// The coordinates of a witness that a message shows.
const SHOWN: usize = 6;
const OUT_OF_TIME: &str = "the run ended before far points were tried";

/// An extreme of some quantity, and the point that gave it.
#[derive(Default)]
struct Extreme {
    amount: f64,
    x: Vec<f64>,
}

/// What was seen on one shell.
struct Shell {
    least_value: f64,
    /// The least `(|grad f|^2 - laplacian f) / |x|^2`.
    least_growth: Extreme,
    least_curvature: Extreme,
    /// The greatest size of an eigenvalue.
    most_curvature: Extreme,
}

pub struct FarField<'a> {
    nlp: &'a Nlp,
    frame: &'a Frame,
    budget: &'a Budget,
    shells: OnceCell<Option<[Shell; 3]>>,
}

impl<'a> FarField<'a> {
    pub fn new(nlp: &'a Nlp, frame: &'a Frame, budget: &'a Budget) -> Self {
        Self { nlp, frame, budget, shells: OnceCell::new() }
    }

    /// On a frame's faces: the axes, the floors of valleys, which is where the gradient is least, and random points.
    fn points_on(&self, frame: &Frame) -> Vec<Vec<f64>> {
        let nlp = self.nlp;
        let mut random = self.budget.random(Stream::FarShells);
        let inner = frame.inner();
        let faces = frame.open_sides();
        let mut points = Vec::new();
        // An odd stride meets both signs.
        for &(i, sign) in faces.iter().step_by(faces.len().div_ceil(MOST_FACES) | 1) {
            if self.budget.is_over() && !points.is_empty() {
                break;
            }
            let mut face = nlp.region.clone();
            for (axis, &side) in face.axes.iter_mut().zip(&inner) {
                axis.range = side;
            }
            face.axes[i].range = Interval::point(frame.centre[i] + sign * frame.radii[i]);
            let mut starts = vec![frame.centre.clone(), nlp.region.near_point(&mut random)];
            starts.iter_mut().for_each(|x| face.clamp(x));
            points.push(starts[0].clone());
            let floors = minimise_each(nlp, &face, starts, Goal::bottom(DESCENT_STEPS), self.budget);
            points.extend(floors.into_iter().map(|floor| floor.x));
            for _ in 0..(RANDOM_POINTS / nlp.len().pow(2)).max(1) {
                let mut x: Vec<f64> =
                    inner.iter().map(|side| side.lo + side.width() * random.random::<f64>()).collect();
                x[i] = frame.centre[i] + sign * frame.radii[i] * random.random_range(1.0..THICKNESS);
                points.push(x);
            }
        }
        points
    }

    fn shell(&self, factor: f64) -> Option<Shell> {
        let frame = self.frame.scaled(factor);
        let mut shell = Shell {
            least_value: f64::INFINITY,
            least_growth: Extreme { amount: f64::INFINITY, x: Vec::new() },
            least_curvature: Extreme::default(),
            most_curvature: Extreme::default(),
        };
        let mut evaluator = self.nlp.compiled.evaluator();
        let mut gradient = vec![0.0; self.nlp.len()];
        for x in self.points_on(&frame) {
            if self.budget.is_over() {
                return None;
            }
            let value = evaluator.gradient(&x, &mut gradient);
            shell.least_value = shell.least_value.min(value);
            let here = |amount: f64| Extreme { amount, x: x.clone() };
            let Some(spectrum) = evaluator.hessian(&x).ok().and_then(|hessian| spectrum(&hessian)) else {
                if value.is_infinite() && shell.most_curvature.amount.is_finite() {
                    shell.most_curvature = here(f64::INFINITY);
                }
                continue;
            };
            let curvatures = spectrum.values;
            let most = curvatures.iter().fold(0.0, |most, value| value.abs().max(most));
            if most > shell.most_curvature.amount {
                shell.most_curvature = here(most);
            }
            if curvatures[0] < shell.least_curvature.amount.min(-NEGLIGIBLE_CURVATURE * most) {
                shell.least_curvature = here(curvatures[0]);
            }
            let squared_distance: f64 = x.iter().zip(&frame.centre).map(|(x, centre)| (x - centre).powi(2)).sum();
            let squared_gradient: f64 = gradient.iter().map(|slope| slope * slope).sum();
            let growth = (squared_gradient - curvatures.iter().sum::<f64>()) / squared_distance;
            if growth < shell.least_growth.amount {
                shell.least_growth = here(growth);
            }
        }
        Some(shell)
    }

    /// `None` if the budget ended first.
    fn shells(&self) -> Option<[&Shell; 3]> {
        let sample = || {
            let [near, middle, far] = SHELLS;
            Some([self.shell(near)?, self.shell(middle)?, self.shell(far)?])
        };
        Some(self.shells.get_or_init(sample).as_ref()?.each_ref())
    }

    fn witness(&self, what: &str, extreme: &Extreme) -> String {
        let coordinates = self.nlp.variables.iter().zip(&extreme.x).take(SHOWN);
        let place: Vec<String> = coordinates.map(|(variable, x)| format!("{} = {x:.4e}", variable.name)).collect();
        format!("{what} {:.3e} at {}", extreme.amount, place.join(", "))
    }

    /// Whether the function seems to climb without limit, as it must for the critical depth to exist.
    pub fn rises_above(&self, top: f64) -> Option<bool> {
        let [near, middle, far] = self.shells()?.map(|shell| shell.least_value);
        Some(far == f64::INFINITY || (far > top && middle > near && far - middle > STILL_RISING * (middle - near)))
    }

    pub fn growth(&self) -> Judgement {
        let Some(shells) = self.shells() else { return Judgement::unknown(OUT_OF_TIME) };
        let [near, _, far] = shells.map(|shell| &shell.least_growth);
        if far.amount == f64::INFINITY {
            return Judgement::sampled(true, "the gradient overflows at every far point that was tried");
        }
        let holds = far.amount > 0.0 && far.amount >= STILL_GROWING * near.amount;
        Judgement::sampled(holds, self.witness("far out, the least (|grad f|^2 - laplacian f)/|x|^2 seen is", far))
    }

    pub fn curvature(&self) -> Judgement {
        self.stays_bounded(|shell| &shell.least_curvature, "an eigenvalue is")
    }

    pub fn lipschitz(&self) -> Judgement {
        self.stays_bounded(|shell| &shell.most_curvature, "an eigenvalue has the size")
    }

    fn stays_bounded(&self, extreme: fn(&Shell) -> &Extreme, what: &str) -> Judgement {
        if self.frame.open_sides().is_empty() {
            return Judgement::unknown("the formula was not shown to be smooth within its bounds");
        }
        let Some(shells) = self.shells() else { return Judgement::unknown(OUT_OF_TIME) };
        let extremes = shells.map(extreme);
        let [near, middle, far] = extremes.map(|extreme| extreme.amount.abs());
        if far.is_infinite() || (far > UNBOUNDED_GROWTH * middle && middle > UNBOUNDED_GROWTH * near) {
            return Judgement::sampled(false, self.witness(what, extremes[2]) + ", and it grows with the distance");
        }
        Judgement::sampled(true, "the extreme eigenvalue does not grow from one far shell of points to the next")
    }
}
