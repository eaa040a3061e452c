//! A least-squares problem as the search sees it: a function of the nonlinear parameters alone, whose value is the
//! share of the data that is left unexplained.

use super::projection::{Descent, Projection, Trial};
use super::residuals::Residuals;
use super::rounding::doubt;
use super::scales::Scales;
use super::separation::Separation;
use crate::budget::{Budget, Random};
use crate::linalg::{Matrix, dot};
use crate::local::{Goal, Starts};
use crate::nlp::Found;
use crate::nlp::region::{Landmark, Region};
use crate::search::agreement::AGREEMENT_SLACK;
use crate::search::{Ability, Batch, Evaluator, Run};
use crate::sorting::SortByValue;
use rand::RngExt;
use std::ops::Range;
use std::sync::Arc;

/// The most evaluations in one descent.
const MOST_EVALUATIONS: usize = 200;
/// The relative precision of a value at the end of a descent.
const PRECISION: f64 = 1e-11;
/// A value below this is a perfect fit: its residuals are 1e-11 of the data.
const PERFECT: f64 = 1e-22;
/// The short runs of scouts reach the same fit if they are within this share of its value, or this much of the data.
pub const SAME_FIT: f64 = 1e-6;
pub const NOISE: f64 = 1e-20;

/// A search past the Nyquist limit has its periodogram go to this multiple of it, and has each landmark also at these
/// multiples of its width.
const FAST_REACH: f64 = 8.0;
const OTHER_WIDTHS: [f64; 2] = [5.0, 0.2];
/// Where no periodogram can give a wave's frequency, a scan takes so many more draws for each cycle that the data
/// resolve, up to a limit, since a frequency's basin is about one cycle wide.
const DRAWS_A_CYCLE: f64 = 8.0;
const MOST_DRAWS_FOR_CYCLES: f64 = 6000.0;
/// One draw in so many is spread over a number of widths that is a power of ten in this range.
const ODD_SPREAD_EVERY: u32 = 4;
const SPREAD_DECADES: Range<f64> = -2.0..1.5;
/// How often each parameter is scanned, if there are several.
const SWEEPS: usize = 2;

/// Fewer residuals cannot show that they are noise. Nor can those of a fit that leaves this share of the variation.
const FEWEST_RESIDUALS: usize = 60;
const POOR_FIT: f64 = 0.05;
/// The correlation of neighbours in noise, in standard deviations.
const CHANCE: f64 = 2.5;

/// Which frequencies a search may use.
#[derive(Clone, Copy, PartialEq)]
pub enum Band {
    BelowNyquist,
    Any,
}

pub struct Projected {
    pub residuals: Arc<Residuals>,
    pub separation: Separation,
    pub scales: Scales,
    band: Band,
    region: Region,
}

/// A descent of so many evaluations from the value `from`. It ends at gains below the share `resolution` of that value.
pub fn brief_descent(evaluations: usize, resolution: f64, from: f64) -> Goal {
    // A start that explains almost nothing lies on a plateau, whose small gains may lead somewhere.
    const PLATEAU: f64 = 0.01;
    Goal { resolution: resolution * from.min(PLATEAU), ..Goal::bottom(evaluations) }
}

/// A run of so many steps that ended at one fit. Other runs agree with it within `same` of its value.
pub fn run_ending_at(end: Option<Found>, steps: u64, same: impl Fn(f64) -> f64) -> Run {
    let tolerance = end.as_ref().map_or(0.0, |end| same(end.value) / AGREEMENT_SLACK);
    Run { proposals: end.into_iter().collect(), steps: steps.max(1), tolerance, ..Run::new(1) }
}

impl Projected {
    pub fn new(residuals: Arc<Residuals>, separation: Separation, scales: Scales, band: Band) -> Self {
        let mut region = Region { axes: scales.axes.clone() };
        if band == Band::Any {
            for axis in &mut region.axes {
                for mark in axis.landmarks.clone() {
                    axis.landmarks.extend(OTHER_WIDTHS.map(|by| Landmark { width: by * mark.width, ..mark }));
                }
            }
        }
        Self { residuals, separation, scales, band, region }
    }

    pub fn projection(&self) -> Projection<'_> {
        Projection::new(&self.residuals, &self.separation)
    }

    /// The share of the data that a fit leaves, or infinity if it is outside the band.
    fn value(&self, trial: &Trial) -> f64 {
        let is_aliased = self.band == Band::BelowNyquist && self.scales.waves.is_aliased(&trial.parameters);
        if is_aliased { f64::INFINITY } else { trial.rss / self.residuals.size }
    }

    /// Where a descent ended, unless that has no value.
    pub fn end_of(&self, descent: &Descent) -> Option<Found> {
        let end = descent.end.as_ref()?;
        let value = self.value(end);
        (value < f64::INFINITY).then(|| Found { x: self.separation.nonlinear_part(&end.parameters), value })
    }

    /// Whether a good fit leaves residuals whose neighbours are not correlated, so that no smooth curve can fit much better.
    pub fn leaves_noise(&self, at: &Found) -> bool {
        let Residuals { data, size, .. } = &*self.residuals;
        if data.rows() < FEWEST_RESIDUALS || !(at.value * size < POOR_FIT * data.variation()) {
            return false;
        }
        let mut projection = self.projection();
        let Some(trial) = projection.project(&at.x) else { return false };
        let mut products_of_neighbours = 0.0;
        for (k, segment) in data.segments.iter().enumerate() {
            let Some((_, predictor)) = segment.predictor() else { return false };
            let Some(residuals) = self.residuals.weighted(k, &trial.parameters, &mut projection.scratch) else {
                return false;
            };
            let mut order: Vec<usize> = (0..residuals.len()).collect();
            order.sort_ascending(|&k| predictor[k]);
            let in_order: Vec<f64> = order.into_iter().map(|row| residuals[row]).collect();
            products_of_neighbours += dot(&in_order[1..], &in_order[..in_order.len() - 1]);
        }
        products_of_neighbours.abs() * (trial.rows as f64).sqrt() < CHANCE * trial.rss
    }

    /// Copies of `x` with its `k`th parameter at each frequency that a periodogram suggests for it.
    fn tuned(&self, x: &[f64], k: usize) -> Vec<Vec<f64>> {
        let mut projection = self.projection();
        let at = projection.project(x).map_or_else(|| self.separation.filled(x), |trial| trial.parameters);
        let reach = if self.band == Band::Any { FAST_REACH } else { 1.0 };
        let parameter = self.separation.nonlinear[k];
        let frequencies =
            self.scales.waves.frequencies(parameter, &at, reach, &self.residuals, &mut projection.scratch);
        let axis = &self.region.axes[k];
        let allowed = frequencies.into_iter().filter(|&frequency| axis.range.contains(frequency));
        allowed.map(|frequency| [&x[..k], &[axis.admit(frequency)], &x[k + 1..]].concat()).collect()
    }

    /// `x` with these parameters drawn afresh.
    fn redrawn(&self, x: &[f64], which: Range<usize>, random: &mut Random) -> Vec<f64> {
        let mut x = x.to_vec();
        for i in which {
            let is_odd = random.random_ratio(1, ODD_SPREAD_EVERY);
            let spread = is_odd.then(|| 10f64.powf(random.random_range(SPREAD_DECADES)));
            x[i] = self.region.axes[i].sample(spread, random);
        }
        x
    }

    /// Makes `x` the best point if it is lower, even when it is charged for its rounding error.
    fn offer(&self, projection: &mut Projection, x: Vec<f64>, best: &mut Found) {
        let Some(mut trial) = projection.project(&x) else { return };
        if trial.rss / self.residuals.size < best.value {
            trial.rss += doubt(&self.residuals, &trial.parameters, trial.rss);
            let value = self.value(&trial);
            if value < best.value {
                *best = Found { x, value };
            }
        }
    }
}

impl Evaluator for Projected {
    fn region(&self) -> &Region {
        &self.region
    }

    fn has(&self, _: Ability) -> bool {
        true
    }

    fn batch(&self) -> Batch<'_> {
        let mut projection = self.projection();
        Box::new(move |points: &Matrix| {
            let points: Vec<Vec<f64>> = points.row_iter().map(|row| row.iter().copied().collect()).collect();
            let trials = projection.project_each(&points);
            trials.iter().map(|trial| trial.as_ref().map_or(f64::INFINITY, |trial| self.value(trial))).collect()
        })
    }

    fn precision(&self) -> f64 {
        PRECISION
    }

    fn noise(&self, _: &[f64]) -> f64 {
        PERFECT
    }

    fn step_cost(&self) -> u64 {
        self.residuals.cost
    }

    fn descend(&self, starts: &mut dyn Starts, budget: &Budget) {
        let mut projection = self.projection();
        let mut x = vec![0.0; self.region.len()];
        while !starts.is_over()
            && let Some(goal) = starts.next(&mut x)
        {
            let limited = Goal { most_steps: goal.most_steps.min(MOST_EVALUATIONS), ..goal };
            let descent = projection.descend(&x, &limited, budget);
            match self.end_of(&descent) {
                Some(end) => starts.finished(&end.x, end.value, &goal, descent.evaluations),
                None => starts.finished(&x, f64::INFINITY, &goal, descent.evaluations),
            }
        }
    }

    /// A frequency or the place of a peak has a basin too narrow to fall into. So all the parameters are drawn at
    /// random, and then each in turn is scanned with the others at their best. The best point after each scan is a seed.
    fn seeds(&self, effort: usize, random: &mut Random, budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        let n = self.region.len();
        let waves = &self.scales.waves;
        let mut projection = self.projection();
        let mut best = Found { x: self.region.near_point(random), value: f64::INFINITY };
        let anywhere = self.separation.filled(&best.x);
        let has_frequency = self.separation.nonlinear.iter().any(|&i| waves.is_frequency(i, &anywhere));
        let draws_for_cycles = (DRAWS_A_CYCLE * waves.cycles()).min(MOST_DRAWS_FOR_CYCLES) as usize;
        let draws = effort / 2 + if has_frequency { 0 } else { draws_for_cycles };
        let single_scans = self.groups().into_iter().cycle().take(if n == 1 { 1 } else { SWEEPS * n });

        let mut seeds = Vec::new();
        let mut evaluations = 0;
        for scanned in std::iter::once(0..n).chain(single_scans) {
            let mut tuned = Vec::new();
            if has_frequency && scanned.len() == 1 {
                tuned = budget.attempt(|| self.tuned(&best.x, scanned.start)).unwrap_or_default();
            }
            for _ in (0..draws + tuned.len()).take_while(|_| !budget.is_over()) {
                let x = tuned.pop().unwrap_or_else(|| self.redrawn(&best.x, scanned.clone(), random));
                self.offer(&mut projection, x, &mut best);
                evaluations += 1;
            }
            seeds.push(best.x.clone());
        }
        seeds.dedup();
        (seeds, evaluations)
    }
}
