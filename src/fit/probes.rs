//! A short search that goes before basin hopping: descents from the best of some random parameters.
//!
//! Most of them keep each parameter positive and multiply it, as suits physical quantities. That also finds fits which
//! basin hopping misses, where a wrong sign has a wide basin. The numbers here were chosen by trial.

use super::data::{Data, Segment};
use super::levenberg_marquardt::descend;
use super::projection::Projection;
use super::residuals::Rows;
use super::restarts::{self, Attempt, SAME, Searched};
use super::scales::Scales;
use super::separation::Separation;
use super::units::{self, Along};
use crate::budget::{Budget, Random};
use crate::linalg::dot;
use crate::local::Goal;
use crate::nlp::Found;
use crate::nlp::region::{Axis, normal};
use rand::RngExt;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A landmark so many widths from zero is a place, and no size.
const FAR_FROM_ZERO: f64 = 4.0 * OFFSET;

/// Where an attempt draws its parameters.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// At the sizes of dimensional analysis.
    Units,
    /// At the landmarks, and positive; or there with either sign.
    Positive,
    Free,
}

const KINDS: [Kind; 4] = [Kind::Positive, Kind::Units, Kind::Free, Kind::Units];
/// The draws of all parameters at once, and then of each alone.
const DRAWS: [usize; 2] = [40, 8];
/// The powers of ten by which a draw's spread about a landmark varies, and the spread of the logarithm of a size.
const SPREAD_DECADES: Range<f64> = -1.5..1.0;
const SPREAD: f64 = 0.6;
/// A predictor or a landmark is offset if it is so many of its widths from zero. A length along such a predictor is at
/// least this share of its width.
const OFFSET: f64 = 3.0;
const SHORTEST: f64 = 0.02;
/// A descent's evaluations, and the share of its value at which it ends.
const DESCENT: (usize, f64) = (70, 1e-3 * SAME);
/// The whole search's evaluations.
const MOST_EVALUATIONS: u64 = 30_000;
/// Fewer residuals cannot show that they are noise. Nor can those of a fit that leaves this share of the variation.
const FEWEST_RESIDUALS: usize = 60;
const POOR_FIT: f64 = 0.05;
/// The correlation of neighbours in noise, in standard deviations.
const CHANCE: f64 = 2.5;

struct Sizes {
    sizes: FxHashMap<usize, [f64; 2]>,
    /// The logarithms of the shortest and the longest length along the predictor.
    lengths: [f64; 2],
}

impl Sizes {
    fn of(data: &Data) -> Self {
        let longest = data.measured().max_by_key(|segment| segment.rows());
        let Some((input, cells)) = longest.and_then(Segment::predictor) else {
            return Self { sizes: units::sizes(data, None), lengths: [0.0; 2] };
        };
        let sizes = || cells.iter().map(|x| x.abs());
        let most = sizes().fold(0.0, f64::max);
        let width = cells.iter().fold(0.0, |far: f64, x| far.max((x - cells[0]).abs()));
        let is_offset = most > OFFSET * width;
        let lengths = if is_offset {
            [SHORTEST * width, width]
        } else {
            [sizes().filter(|&x| x > 0.0).fold(most, f64::min), most]
        };
        Self { sizes: units::sizes(data, Some(Along { input, is_offset })), lengths: lengths.map(f64::ln) }
    }

    /// `place` is from 0 to 1, between those lengths.
    fn draw(&self, i: usize, axis: &Axis, place: f64, random: &mut Random) -> Option<f64> {
        if let Some(mark) = axis.landmarks.first().filter(|mark| mark.centre.abs() > FAR_FROM_ZERO * mark.width) {
            return Some(mark.centre + mark.width * normal(random));
        }
        let [a, b] = self.sizes.get(&i)?;
        let [from, to] = self.lengths;
        Some((a + b * (from + place * (to - from)) + SPREAD * normal(random)).exp())
    }
}

/// `start` has the nonlinear parameters, with NaN for those that are not given. The first attempt keeps the others.
pub fn run(rows: &Rows, separation: &Separation, scales: &Scales, start: &[f64], budget: &Budget) -> Searched {
    let positive = scales.positive(separation, |_| true);
    let sizes = Sizes::of(&rows.data);
    let n = scales.axes.len();
    let attempt = |number: usize, random: &mut Random| {
        let is_given = |k: usize| number == 0 && !start[k].is_nan();
        let kind = if (0..n).any(is_given) { Kind::Free } else { KINDS[number % KINDS.len()] };
        let own = if kind == Kind::Free { separation } else { &positive };
        let mut projection = Projection::new(rows, own);
        let mut evaluations = 0;
        let draw = |k: usize, place: f64, random: &mut Random| {
            let i = own.nonlinear[k];
            let axis = &scales.axes[k];
            let by_units = kind == Kind::Units && !scales.waves.phases.contains(&i);
            let x = by_units.then(|| sizes.draw(i, axis, place, random)).flatten().filter(|&x| axis.range.contains(x));
            let spread = random.random_bool(0.5).then(|| 10f64.powf(random.random_range(SPREAD_DECADES)));
            let x = axis.admit(x.unwrap_or_else(|| axis.sample(spread, random)));
            if own.range(i).contains(x) { x } else { axis.admit(-x).max(own.range(i).lo) }
        };
        let mut best = Found { x: start.to_vec(), value: f64::INFINITY };
        for (which, draws) in [(0..n, DRAWS[0])].into_iter().chain((0..n).map(|k| (k..k + 1, DRAWS[1]))) {
            for _ in 0..draws {
                let mut x = best.x.clone();
                let place = random.random();
                let drawn = (0..n).filter(|&k| !is_given(k) && (which.contains(&k) || !best.value.is_finite()));
                drawn.for_each(|k| x[k] = draw(k, place, random));
                let value = projection.project(&x).map_or(f64::INFINITY, |trial| trial.rss / rows.size);
                if value < best.value {
                    best = Found { x, value };
                }
            }
            evaluations += draws;
            if budget.is_over() {
                break;
            }
        }
        let mut end = best.value.is_finite().then_some(best);
        for separation in [own, separation] {
            end = end.and_then(|from| {
                let goal = Goal { resolution: restarts::least_gain(DESCENT.1, from.value), ..Goal::bottom(DESCENT.0) };
                let descent = descend(&mut Projection::new(rows, separation), &from.x, &goal, budget);
                evaluations += descent.evaluations;
                let end = descent.end.filter(|end| !scales.waves.is_aliased(&end.parameters))?;
                Some(Found { x: separation.nonlinear_part(&end.parameters), value: end.rss / rows.size })
            });
        }
        Attempt { end, evaluations, work: evaluations as u64 * rows.cost }
    };
    let work = budget.work().min(MOST_EVALUATIONS.saturating_mul(rows.cost));
    restarts::run(attempt, restarts::within_noise, &budget.with_work(work))
}

/// A segment's weighted residuals in the order of its one column.
fn along_column(segment: &Segment, residuals: &[f64]) -> Option<Vec<f64>> {
    let (_, column) = segment.predictor()?;
    let mut order: Vec<usize> = (0..residuals.len()).collect();
    order.sort_by(|&a, &b| column[a].total_cmp(&column[b]));
    Some(order.into_iter().map(|row| residuals[row] * segment.weight(row)).collect())
}

/// Whether a good fit leaves residuals whose neighbours are not correlated, so that no smooth curve can fit much better.
pub fn leaves_noise(rows: &Rows, separation: &Separation, x: &[f64]) -> bool {
    let mut projection = Projection::new(rows, separation);
    let Some(trial) = projection.project(x) else { return false };
    let mut products = 0.0;
    for (k, segment) in rows.data.segments.iter().enumerate() {
        let own = rows.residuals(k, &trial.parameters, &mut projection.scratch);
        let Some(own) = own.and_then(|own| along_column(segment, &own)) else { return false };
        products += dot(&own[1..], &own[..own.len() - 1]);
    }
    trial.rows >= FEWEST_RESIDUALS
        && trial.rss < POOR_FIT * rows.data.variation()
        && products.abs() * (trial.rows as f64).sqrt() < CHANCE * trial.rss
}
