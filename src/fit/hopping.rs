//! Basin hopping over a fit's nonlinear parameters. Its values are the share of the data that is left unexplained.
//!
//! The numbers here were chosen by trial, unless they give a reason.

use super::levenberg_marquardt::{self, WORK_BETWEEN_LOOKS};
use super::projection::{Projection, Trial};
use super::residuals::Rows;
use super::restarts::Searched;
use super::rounding::doubt;
use super::scales::Scales;
use super::separation::Separation;
use crate::budget::{Budget, Random};
use crate::global::{Brief, Limits, Search, Surface};
use crate::local::{Goal, Starts};
use crate::nlp::region::{Landmark, Region};
use rand::RngExt;
use std::ops::Range;

/// The search gives up after so many runs that met no parameters at which the model has a value.
const FRUITLESS_RUNS: usize = 8;
/// The most evaluations in one descent.
const MOST_EVALUATIONS: usize = 200;
/// The relative precision of a value at the end of a descent.
const PRECISION: f64 = 1e-11;
/// A value below this is a perfect fit: its residuals are 1e-11 of the data.
const PERFECT: f64 = 1e-22;
/// Waves past the Nyquist limit are tried if the best fit leaves more than this share of the variation, with one part
/// in so many of the work. They are believed only if they leave less than that share of what it left.
const POOR_FIT: f64 = 0.1;
const PARTS_FOR_FAST_WAVES: u64 = 20;
const FAR_BETTER: f64 = 0.5;
/// That search also has each landmark at these multiples of its width.
const OTHER_WIDTHS: [f64; 2] = [5.0, 0.2];
/// That search's periodogram goes to this multiple of the limit.
const FAST_REACH: f64 = 8.0;
/// Where no periodogram can give a wave's frequency, a scan takes so many more draws for each cycle that the data
/// resolve, up to a limit, since a frequency's basin is about one cycle wide.
const DRAWS_A_CYCLE: f64 = 8.0;
const MOST_DRAWS_FOR_CYCLES: f64 = 6000.0;
/// One draw in so many is spread over a number of widths that is a power of ten in this range.
const ODD_SPREAD_EVERY: u32 = 4;
const SPREAD_DECADES: Range<f64> = -2.0..1.5;
/// How often each parameter is scanned, if there are several.
const SWEEPS: usize = 2;

/// The bits of a value that count where the model cancels: about five digits.
const BITS_WHERE_CANCELLED: u32 = 17;

/// Rounds a value up, so that descents which rounding error stopped at different places can agree.
fn blurred(value: f64) -> f64 {
    let last_bits = (1 << (f64::MANTISSA_DIGITS - 1 - BITS_WHERE_CANCELLED)) - 1;
    if value.is_finite() { f64::from_bits(value.to_bits() | last_bits) } else { value }
}

/// Which frequencies a search may use.
#[derive(Clone, Copy, PartialEq)]
enum Band {
    BelowNyquist,
    Any,
}

struct Ground<'a> {
    rows: &'a Rows,
    separation: &'a Separation,
    scales: &'a Scales,
    band: Band,
    region: Region,
    groups: Vec<Range<usize>>,
    budget: &'a Budget,
}

impl<'a> Ground<'a> {
    fn new(rows: &'a Rows, separation: &'a Separation, scales: &'a Scales, band: Band, budget: &'a Budget) -> Self {
        let mut region = Region { axes: scales.axes.clone() };
        if band == Band::Any {
            for axis in &mut region.axes {
                for mark in axis.landmarks.clone() {
                    axis.landmarks.extend(OTHER_WIDTHS.map(|by| Landmark { width: by * mark.width, ..mark }));
                }
            }
        }
        let groups = (0..region.len()).map(|i| i..i + 1).collect();
        Self { rows, separation, scales, band, region, groups, budget }
    }

    fn value(&self, trial: Option<&Trial>) -> f64 {
        match trial {
            Some(trial) if self.band == Band::Any || !self.scales.waves.is_aliased(&trial.parameters) => {
                trial.rss / self.rows.size
            }
            _ => f64::INFINITY,
        }
    }

    /// `x` with a parameter at each frequency that a periodogram suggests for it.
    fn tuned(&self, projection: &mut Projection, x: &[f64], k: usize) -> Vec<Vec<f64>> {
        let at = projection.project(x).map_or_else(|| self.separation.filled(x), |trial| trial.parameters);
        let reach = if self.band == Band::Any { FAST_REACH } else { 1.0 };
        let frequencies =
            self.scales.waves.frequencies(self.separation.nonlinear[k], &at, reach, self.rows, &mut projection.scratch);
        let with = |value: f64| [&x[..k], &[value], &x[k + 1..]].concat();
        frequencies
            .into_iter()
            .filter(|&value| self.region.axes[k].range.contains(value))
            .map(|value| with(self.region.axes[k].admit(value)))
            .collect()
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
}

impl Surface for Ground<'_> {
    fn region(&self) -> &Region {
        &self.region
    }

    fn groups(&self) -> &[Range<usize>] {
        &self.groups
    }

    fn cost(&self) -> u64 {
        self.rows.cost
    }

    fn descend(&self, starts: &mut dyn Starts) {
        let mut projection = Projection::new(self.rows, self.separation);
        let mut x = vec![0.0; self.region.len()];
        while !starts.is_over()
            && let Some(goal) = starts.next(&mut x)
        {
            let brief = Goal { most_steps: goal.most_steps.min(MOST_EVALUATIONS), ..goal };
            let descent = levenberg_marquardt::descend(&mut projection, &x, &brief, self.budget);
            if let Some(end) = &descent.end {
                x = self.separation.nonlinear_part(&end.parameters);
            }
            let value = self.value(descent.end.as_ref());
            starts.finished(&x, if descent.cancels { blurred(value) } else { value }, &goal, descent.evaluations);
        }
    }

    /// A frequency or the place of a peak has a basin too narrow to fall into. So all the parameters are drawn at
    /// random, and then each in turn is scanned with the others at their best. The best point after each scan is a seed.
    fn seeds(&self, effort: usize, random: &mut Random, budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        let mut projection = Projection::new(self.rows, self.separation);
        let n = self.region.len();
        let singly = self.groups.iter().cloned().cycle().take(if n == 1 { 1 } else { SWEEPS * n });
        let mut best = self.region.near_point(random);
        let waves = &self.scales.waves;
        let probe = self.separation.filled(&best);
        let has_frequency = self.separation.nonlinear.iter().any(|&i| waves.is_frequency(i, &probe));
        let draws = effort / 2
            + if has_frequency { 0 } else { (DRAWS_A_CYCLE * waves.cycles()).min(MOST_DRAWS_FOR_CYCLES) as usize };
        let mut lowest = f64::INFINITY;
        let draws_between_looks = (WORK_BETWEEN_LOOKS / self.rows.cost).max(1) as usize;
        let mut seeds = Vec::new();
        let mut evaluations = 0;
        for scanned in std::iter::once(0..n).chain(singly) {
            let mut proposed = if has_frequency && scanned.len() == 1 {
                let tuned = || self.tuned(&mut Projection::new(self.rows, self.separation), &best, scanned.start);
                budget.attempt(tuned).unwrap_or_default()
            } else {
                Vec::new()
            };
            for draw in 0..draws + proposed.len() {
                if draw.is_multiple_of(draws_between_looks) && budget.is_over() {
                    break;
                }
                let x = proposed.pop().unwrap_or_else(|| self.redrawn(&best, scanned.clone(), random));
                let mut trial = projection.project(&x);
                if let Some(trial) = &mut trial
                    && trial.rss / self.rows.size < lowest
                {
                    trial.rss += doubt(self.rows, &trial.parameters, trial.rss);
                }
                let value = self.value(trial.as_ref());
                evaluations += 1;
                if value < lowest {
                    best = x;
                    lowest = value;
                }
            }
            seeds.push(best.clone());
        }
        seeds.dedup();
        (seeds, evaluations)
    }

    fn precision(&self) -> f64 {
        PRECISION
    }

    fn noise(&self, _: &[f64]) -> f64 {
        PERFECT
    }
}

fn hop(ground: &Ground, start: &[f64], budget: &Budget) -> Searched {
    let mut search = Search::new(Brief {
        fills_time: true,
        target: None,
        start: start.iter().any(|x| !x.is_nan()).then(|| start.to_vec()),
        stream: u64::from(ground.band == Band::BelowNyquist),
    });
    let limits = Limits { persists: budget.has_deadline(), ..Limits::NONE };
    let mut stop = search.run(ground, Limits { runs: FRUITLESS_RUNS, ..limits }, budget);
    if stop.is_none() && !search.candidates().is_empty() {
        stop = search.run(ground, limits, budget);
    }
    Searched {
        candidates: search.candidates().to_vec(),
        runs: search.runs(),
        agreeing: search.agreeing(),
        steps: search.steps(),
        stop,
    }
}

/// `start` has the nonlinear parameters, with NaN for those that are not given.
pub fn run(rows: &Rows, separation: &Separation, scales: &Scales, start: &[f64], budget: &Budget) -> Searched {
    let ground = |band: Band| Ground::new(rows, separation, scales, band, budget);
    let resolved = hop(&ground(Band::BelowNyquist), start, budget);
    // Unevenly spaced data can show waves that are faster than their spacing.
    let is_poor = resolved.best() * rows.size > POOR_FIT * rows.data.variation();
    if is_poor && !scales.waves.is_empty() && !budget.is_over() {
        let faster = hop(&ground(Band::Any), start, &budget.with_work(budget.work() / PARTS_FOR_FAST_WAVES));
        if faster.best() < FAR_BETTER * resolved.best() {
            return faster;
        }
    }
    resolved
}
