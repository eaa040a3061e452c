//! Scouts for a least-squares problem: a short descent from the best of some random parameters.
//!
//! Most of them keep each parameter positive and multiply it, as suits physical quantities. That also finds fits which
//! basin hopping misses, where a wrong sign has a wide basin.

use super::data::{Data, Segment};
use super::evaluator::{NOISE, Projected, SAME_FIT, brief_descent, run_ending_at};
use super::projection::Projection;
use super::separation::Separation;
use super::units::{self, Predictor, ScalingLaw};
use crate::budget::Random;
use crate::local::Goal;
use crate::nlp::Found;
use crate::nlp::region::{Axis, normal};
use crate::search::{Evaluator, Method, Run, RunPlan};
use rand::RngExt;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// Where a run draws its parameters.
#[derive(Clone, Copy, PartialEq)]
enum Draw {
    /// Positive, at the sizes of dimensional analysis.
    ByUnits,
    /// Positive, at the landmarks.
    Positive,
    /// At the landmarks, with either sign.
    Signed,
}

/// The runs take these in turn.
const DRAWS: [Draw; 4] = [Draw::Positive, Draw::ByUnits, Draw::Signed, Draw::ByUnits];
/// A run draws all parameters at once so many times, and then each alone so many.
const JOINT_DRAWS: usize = 40;
const SINGLE_DRAWS: usize = 8;
/// The powers of ten by which a draw's spread about a landmark varies.
const SPREAD_DECADES: Range<f64> = -1.5..1.0;
/// The standard deviation of the logarithm of a parameter about its likely size.
const LOG_SPREAD: f64 = 0.6;
/// A predictor is offset if it is so many of its widths from zero.
const OFFSET: f64 = 3.0;
/// A length along an offset predictor is at least this share of its width.
const SHORTEST: f64 = 0.02;
/// A landmark so many widths from zero is a place, and no size.
const FAR_FROM_ZERO: f64 = 12.0;
/// A descent's evaluations, and the share of its value at which it ends.
const EVALUATIONS: usize = 70;
const RESOLUTION: f64 = 1e-3 * SAME_FIT;
/// A second descent is abandoned unless it heads below this share of where the first ended.
const WORTH_GOING_ON: f64 = 0.9;

/// The parameters' likely sizes, as they depend on a length along the predictor.
struct LikelySizes {
    laws: FxHashMap<usize, ScalingLaw>,
    /// The logarithms of the shortest and the longest such length.
    log_lengths: [f64; 2],
}

impl LikelySizes {
    fn of(data: &Data) -> Self {
        let longest = data.measured().max_by_key(|segment| segment.rows());
        let Some((input, cells)) = longest.and_then(Segment::predictor) else {
            return Self { laws: units::scaling_laws(data, None), log_lengths: [0.0; 2] };
        };
        let sizes = || cells.iter().map(|x| x.abs());
        let greatest = sizes().fold(0.0, f64::max);
        let least = sizes().filter(|&x| x > 0.0).fold(greatest, f64::min);
        let width = cells.iter().map(|x| (x - cells[0]).abs()).fold(0.0, f64::max);
        let is_offset = greatest > OFFSET * width;
        let lengths = if is_offset { [SHORTEST * width, width] } else { [least, greatest] };
        Self {
            laws: units::scaling_laws(data, Some(Predictor { input, is_offset })),
            log_lengths: lengths.map(f64::ln),
        }
    }

    /// A value of a parameter, at the length that is the share `place` of the way from the shortest to the longest.
    fn draw(&self, parameter: usize, axis: &Axis, place: f64, random: &mut Random) -> Option<f64> {
        let mark = axis.landmarks[0];
        if mark.centre.abs() > FAR_FROM_ZERO * mark.width {
            return Some(mark.centre + mark.width * normal(random));
        }
        let [shortest, longest] = self.log_lengths;
        let log_size = self.laws.get(&parameter)?.log_size(shortest + place * (longest - shortest));
        Some((log_size + LOG_SPREAD * normal(random)).exp())
    }
}

pub struct Probes {
    projected: Arc<Projected>,
    /// The problem with its parameters kept positive.
    positive: Separation,
    sizes: LikelySizes,
}

impl Probes {
    pub fn new(projected: Arc<Projected>) -> Self {
        let positive = projected.scales.positive(&projected.separation, |_| true);
        Self { positive, sizes: LikelySizes::of(&projected.residuals.data), projected }
    }

    fn separation(&self, draw: Draw) -> &Separation {
        if draw == Draw::Signed { &self.projected.separation } else { &self.positive }
    }

    /// A value for the `k`th nonlinear parameter. `place` picks the length for a draw by units.
    fn draw(&self, draw: Draw, k: usize, place: f64, random: &mut Random) -> f64 {
        let scales = &self.projected.scales;
        let parameter = self.positive.nonlinear[k];
        let axis = &scales.axes[k];
        let mut by_units = None;
        if draw == Draw::ByUnits && !scales.waves.phases.contains(&parameter) {
            by_units = self.sizes.draw(parameter, axis, place, random).filter(|&x| axis.range.contains(x));
        }
        let spread = random.random_bool(0.5).then(|| 10f64.powf(random.random_range(SPREAD_DECADES)));
        let x = axis.admit(by_units.unwrap_or_else(|| axis.sample(spread, random)));
        let range = self.separation(draw).range(parameter);
        if range.contains(x) { x } else { axis.admit(-x).max(range.lo) }
    }

    /// The best of some draws of the parameters that are NaN in `given`, and the number of evaluations.
    fn best_draw(&self, draw: Draw, given: &[f64], plan: &RunPlan, random: &mut Random) -> (Found, usize) {
        let n = given.len();
        let residuals = &self.projected.residuals;
        let mut projection = Projection::new(residuals, self.separation(draw));
        let mut best = Found { x: given.to_vec(), value: f64::INFINITY };
        let mut evaluations = 0;
        for (scanned, count) in std::iter::once((0..n, JOINT_DRAWS)).chain((0..n).map(|k| (k..k + 1, SINGLE_DRAWS))) {
            for _ in 0..count {
                let mut x = best.x.clone();
                let place = random.random();
                // Until some point has a value, there is nothing to keep.
                let redrawn = if best.value.is_finite() { scanned.clone() } else { 0..n };
                for k in redrawn.filter(|&k| given[k].is_nan()) {
                    x[k] = self.draw(draw, k, place, random);
                }
                let value = projection.project(&x).map_or(f64::INFINITY, |trial| trial.rss / residuals.size);
                if value < best.value {
                    best = Found { x, value };
                }
            }
            evaluations += count;
            if plan.budget.is_over() {
                break;
            }
        }
        (best, evaluations)
    }
}

impl Method for Probes {
    fn name(&self) -> &'static str {
        "probes"
    }

    fn is_scout(&self) -> bool {
        true
    }

    fn expected_steps(&self, _: &dyn Evaluator) -> u64 {
        (JOINT_DRAWS + EVALUATIONS) as u64
    }

    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, mut random: Random) -> Run {
        let Projected { residuals, separation, .. } = &*self.projected;
        let nothing_given = vec![f64::NAN; evaluator.region().len()];
        let draw = if plan.start.is_some() { Draw::Signed } else { DRAWS[plan.number % DRAWS.len()] };
        let (start, mut evaluations) = self.best_draw(draw, plan.start.unwrap_or(&nothing_given), plan, &mut random);

        // The second descent frees the signs that the first held.
        let mut end = start.value.is_finite().then_some(start);
        for (separation, share) in [(self.separation(draw), f64::INFINITY), (separation, WORTH_GOING_ON)] {
            let Some(from) = end else { break };
            let goal = Goal { worth: share * from.value, ..brief_descent(EVALUATIONS, RESOLUTION, from.value) };
            let descent = Projection::new(residuals, separation).descend(&from.x, &goal, plan.budget);
            evaluations += descent.evaluations;
            end = self.projected.end_of(&descent);
            if plan.budget.is_over() {
                break;
            }
        }
        let is_conclusive = !plan.budget.is_over() && end.as_ref().is_some_and(|end| self.projected.leaves_noise(end));
        Run { is_conclusive, ..run_ending_at(end, evaluations as u64, |value| SAME_FIT * value + NOISE) }
    }
}
