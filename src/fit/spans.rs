//! Fits differential equations over growing spans of time.
//!
//! Over a long span an oscillator's fit has a minimum for each way to slip by a cycle. Over the first part of the data
//! it has few, and each longer span then begins near its best. The numbers here were chosen by trial.

use super::data::Data;
use super::levenberg_marquardt::descend;
use super::projection::Projection;
use super::residuals::Rows;
use super::restarts::{self, Attempt, Searched};
use super::separation::Separation;
use super::units;
use crate::budget::{Budget, Random};
use crate::ir::Node;
use crate::local::Goal;
use crate::nlp::Found;
use crate::nlp::region::normal;
use crate::ode::LANES;
use rand::RngExt;
use rustc_hash::FxHashMap;

/// The shares of the times in each span, and the span with which each attempt in turn begins.
const SHARES: [f64; 4] = [0.125, 0.25, 0.5, 1.0];
const FIRST_SPANS: [usize; 4] = [3, 1, 0, 2];
/// An attempt begins at the best of so many batches of random parameters.
const BATCHES: usize = 6;
/// Its evaluations on a shorter span and on the whole, and the gains at which each descent ends.
const ON_THE_WAY: (usize, f64) = (10, 1e-2);
const AT_THE_END: (usize, f64) = (60, 1e-6);
/// The quickest change that is looked for takes this share of the whole span, or the time to this share of the times.
const QUICKEST: [f64; 2] = [1.0 / 30.0, 0.15];
/// The standard deviation of the logarithm of a parameter about its likely size, and the chance of a negative one.
const SPREAD: f64 = 1.0;
const NEGATIVE: f64 = 0.15;
/// An initial value that is also measured is drawn within about this share of the first measurement.
const NEAR: f64 = 0.1;
/// Two fits are the same within this share of their value, or so many times the solver's error.
const SAME: f64 = 1e-3;
const SOLVERS_ERRORS: f64 = 200.0;

struct Prior<'a> {
    separation: &'a Separation,
    sizes: FxHashMap<usize, [f64; 2]>,
    measured: FxHashMap<usize, f64>,
    /// The logarithms of the times in which the states may change.
    times: [f64; 2],
}

/// The parameters that are the initial values of states which are measured as they are, with the first measurements.
fn measured_at_first(data: &Data, start: f64) -> FxHashMap<usize, f64> {
    let each = data.measured().filter_map(|segment| {
        let sides = &segment.formula.sides;
        let initial = &data.formulas.dynamics.as_ref()?.system.initial;
        let Node::Input(right) = sides[sides.outputs[2]] else { return None };
        let (state, times) = segment.states.get((right as usize).checked_sub(segment.formula.slots)?)?;
        let Node::Input(slot) = initial[initial.outputs[*state]] else { return None };
        let first = (0..times.len()).min_by(|&a, &b| (times[a] - start).abs().total_cmp(&(times[b] - start).abs()))?;
        Some((*segment.experiment.as_ref()?.parameters.get(slot as usize)?, segment.observed[first]))
    });
    each.collect()
}

impl Prior<'_> {
    fn draw(&self, given: Option<&[f64]>, random: &mut Random) -> Vec<f64> {
        let time = |random: &mut Random| self.times[0] + (self.times[1] - self.times[0]) * random.random::<f64>();
        let common = random.random_bool(0.5).then(|| time(random));
        let value = |&i: &usize| {
            let range = self.separation.range(i);
            let [a, b] = self.sizes.get(&i).copied().unwrap_or_default();
            let size = (a + b * common.unwrap_or_else(|| time(random)) + SPREAD * normal(random)).exp();
            let x = match self.measured.get(&i) {
                _ if let Some(given) = given.filter(|given| !given[i].is_nan()) => given[i],
                Some(first) if random.random_bool(1.0 - NEGATIVE) => first * (1.0 + NEAR * normal(random)),
                _ if range.hi <= 0.0 || (range.lo < 0.0 && random.random_bool(NEGATIVE)) => -size,
                _ => size,
            };
            let x = match () {
                _ if range.contains(x) => x,
                _ if range.is_bounded() => range.lo + range.width() * random.random::<f64>(),
                _ => {
                    if range.lo.is_finite() {
                        range.lo + size
                    } else {
                        range.hi - size
                    }
                }
            };
            if self.separation.variables[i].integer { x.round().clamp(range.lo, range.hi) } else { x }
        };
        self.separation.nonlinear.iter().map(value).collect()
    }
}

/// Without the rows that look at a later time.
fn until(data: &Data, start: f64, end: f64) -> Data {
    let early = data.segments.iter().map(|segment| {
        let is_early = |&row: &u32| segment.states.iter().all(|(_, times)| (times[row as usize] - start).abs() <= end);
        segment.with_rows(&(0..segment.rows() as u32).filter(is_early).collect::<Vec<_>>())
    });
    data.with_segments(early)
}

/// `start` has all the parameters, with NaN for those that are not given.
pub fn run(rows: &Rows, separation: &Separation, start: &[f64], budget: &Budget) -> Searched {
    let data = &rows.data;
    let separation = &Separation { is_geometric: true, ..separation.clone() };
    let origin = data.formulas.dynamics.as_ref().map_or(0.0, |own| own.system.start);
    let times = data.segments.iter().flat_map(|segment| &segment.states).flat_map(|(_, times)| times.iter());
    let mut times: Vec<f64> = times.map(|time| (time - origin).abs()).filter(|&time| time > 0.0).collect();
    times.sort_by(f64::total_cmp);
    let time_at =
        |share: f64| times.get((share * times.len().saturating_sub(1) as f64) as usize).copied().unwrap_or(1.0);
    let mut spans: Vec<Rows> = SHARES.iter().map(|&share| rows.on(until(data, origin, time_at(share)))).collect();
    let count = separation.nonlinear.len() + separation.linear().count();
    spans.retain(|span| span.data.rows() > count || span.data.rows() == data.rows());
    let quickest = (QUICKEST[0] * time_at(1.0)).min(time_at(QUICKEST[1]));
    let prior = Prior {
        separation,
        sizes: units::sizes(data, None),
        measured: measured_at_first(data, origin),
        times: [quickest.ln(), time_at(1.0).ln()],
    };

    let attempt = |number: usize, random: &mut Random| {
        let spans = &spans[(FIRST_SPANS[number % FIRST_SPANS.len()] + spans.len()).saturating_sub(SHARES.len())..];
        let mut projections = spans.iter().map(|span| Projection::new(span, separation)).collect::<Vec<_>>();
        let mut best = None::<Found>;
        for _ in 0..BATCHES {
            let drawn: Vec<Vec<f64>> = (0..LANES).map(|_| prior.draw((number == 0).then_some(start), random)).collect();
            spans[0]
                .prepare(&drawn.iter().map(|x| separation.filled(x)).collect::<Vec<_>>(), &mut projections[0].scratch);
            let tried = drawn
                .into_iter()
                .filter_map(|x| Some(Found { value: projections[0].project(&x)?.rss / spans[0].size, x }));
            best = best.into_iter().chain(tried).min_by(|a, b| a.value.total_cmp(&b.value));
        }
        let mut evaluations = BATCHES * LANES;
        for (k, projection) in projections.iter_mut().enumerate() {
            let (most, resolution) = if k + 1 < spans.len() { ON_THE_WAY } else { AT_THE_END };
            best = best.and_then(|from| {
                let goal = Goal { resolution: restarts::least_gain(resolution, from.value), ..Goal::bottom(most) };
                let descent = descend(projection, &from.x, &goal, budget);
                evaluations += descent.evaluations;
                descent
                    .end
                    .map(|end| Found { x: separation.nonlinear_part(&end.parameters), value: end.rss / spans[k].size })
            });
        }
        Attempt {
            end: best,
            evaluations,
            work: projections.iter().map(|own| own.scratch.memory.work).sum::<u64>() + rows.cost,
        }
    };
    let error = SOLVERS_ERRORS * rows.precision;
    restarts::run(attempt, |best| SAME * best + error * (best.sqrt() + error), budget)
}
