//! Adaptive quadrature. Panels are halved until their errors are small. A singular point or an infinite end is approached by
//! panels in geometric progression, whose sum is extrapolated by Wynn's epsilon algorithm where it converges too slowly.

use super::panel::{POINTS, Row, Sum, points};
use super::sampler::Sampler;
use crate::interval::{Decoration, Interval};
use crate::ir::Tape;

/// The error that is aimed at, as a share of the integral of the integrand's size. The estimates are far above the errors.
const TOLERANCE: f64 = 1e-12;
/// A panel that is this small a share of that ends a progression.
const NEGLIGIBLE: f64 = 1e-15;
/// Whatever is smaller is zero.
const TINY: f64 = 1e-290;
/// The panels of a whole integral, and of a step in a progression that has an answer already.
const MOST_PANELS: usize = 3000;
const MOST_IN_A_STEP: usize = 40;
const MOST_SINGULAR_POINTS: usize = 32;
/// A panel is halved in a round if its error is at least this share of the worst.
const NEARLY_WORST: f64 = 0.1;
/// An error that halving does not lessen is rounding, if it is below this share of the panel's size.
const NOISE: f64 = 1e-9;
/// Each panel of a progression is so many times as far from a finite end, or as near to an infinite one.
const RATIO: f64 = 4.0;
const MOST_STEPS: i32 = 480;
/// Past its last panel, a progression is searched for peaks up to this step, which is 1e30 times its first.
const LAST_SEARCHED: i32 = 50;
/// The partial sums that are extrapolated, and the share of a panel's size that the next must stay below.
const WINDOW: usize = 9;
const FALLING: f64 = 0.9999;
/// A progression ends so many doubles from a finite end.
const CLOSEST: f64 = 1024.0 * f64::EPSILON;

/// Why a stretch has no sums.
enum Obstacle {
    Undefined,
    Singular(f64),
}

struct Panel {
    from: f64,
    to: f64,
    sums: Vec<Sum>,
    is_final: bool,
}

/// The tape's first output is the integrand whose shape is watched, and its other outputs are integrated.
pub struct Quadrature<'a> {
    sampler: Sampler<'a>,
    outputs: usize,
    /// The relative error that states of differential equations may have.
    error_of_states: f64,
    pub panels: usize,
}

fn add(totals: &mut [Sum], sums: &[Sum]) {
    totals.iter_mut().zip(sums).for_each(|(total, &sum)| *total += sum);
}

/// The limit of some partial sums, by Wynn's epsilon algorithm.
fn extrapolated(sums: &[f64]) -> f64 {
    let (mut before, mut column) = (vec![0.0; sums.len() + 1], sums.to_vec());
    let mut limit = sums[sums.len() - 1];
    for order in 1..sums.len() {
        let next: Vec<f64> = (1..column.len()).map(|k| before[k] + 1.0 / (column[k] - column[k - 1])).collect();
        let last = &column[column.len() - 2..];
        let is_settled = order % 2 == 1 && (last[1] - last[0]).abs() <= 16.0 * f64::EPSILON * last[1].abs();
        if is_settled || !next.iter().all(|x| x.is_finite()) {
            break;
        }
        limit = if order % 2 == 0 { next[next.len() - 1] } else { limit };
        (before, column) = (column, next);
    }
    limit
}

/// One output's sum over a progression.
#[derive(Clone, Default)]
struct Series {
    total: Sum,
    partial_sums: Vec<f64>,
    limits: Vec<f64>,
    /// The last panel's size, and for how many in a row that has fallen.
    last_size: f64,
    falls: usize,
    /// The extrapolation with the least error, of those that later panels have not contradicted.
    best: Option<Sum>,
}

impl Series {
    fn push(&mut self, term: Sum) {
        self.total += term;
        self.falls = if term.size < FALLING * self.last_size { self.falls + 1 } else { 0 };
        self.last_size = term.size;
        self.partial_sums.push(self.total.value);
        self.limits.push(extrapolated(&self.partial_sums[self.partial_sums.len().saturating_sub(WINDOW)..]));
        let [.., a, b, limit] = self.limits[..] else { return };
        let error = self.total.error + (limit - a).abs() + (limit - b).abs();
        let is_contradicted = |best: &Sum| {
            self.falls == 0 && term.error < best.error || (best.value - limit).abs() > 4.0 * (best.error + error)
        };
        self.best.take_if(|best| is_contradicted(best));
        if self.falls >= 3 && self.best.is_none_or(|best| error <= best.error) {
            self.best = Some(Sum { value: limit, size: self.total.size + (limit - self.total.value).abs(), error });
        }
    }

    fn has_died_away(&self) -> bool {
        self.last_size <= NEGLIGIBLE * self.total.size
    }

    /// Whether the panels have become so noisy that more would only spoil the answer.
    fn is_spoilt(&self) -> bool {
        self.best.is_some_and(|best| self.total.error > 100.0 * best.error)
    }

    /// One that never falls diverges.
    fn sum(&self) -> Sum {
        match self.best {
            _ if self.has_died_away() && !self.is_spoilt() => self.total,
            Some(best) => best,
            None if self.falls > 0 || self.total.error > self.last_size * NOISE => {
                Sum { error: self.total.error + self.last_size, ..self.total }
            }
            None => Sum { value: f64::NAN, ..Sum::default() },
        }
    }
}

impl<'a> Quadrature<'a> {
    pub fn new(tape: &'a Tape, arguments: &'a [f64], error_of_states: f64) -> Self {
        Self { sampler: Sampler::new(tape, arguments), outputs: tape.outputs.len(), error_of_states, panels: 0 }
    }

    fn panel(&mut self, from: f64, to: f64) -> Result<Panel, Obstacle> {
        let times = points(from, to);
        self.sampler.run(&times);
        self.panels += 1;
        let mut sums: Vec<Sum> = (0..self.outputs).map(|k| Sum::of(self.sampler.output(k), to - from)).collect();
        if let Some(k) = sums.iter().position(|sum| !(sum.size + sum.error).is_finite()) {
            let places: Vec<f64> =
                (0..POINTS).filter(|&j| !self.sampler.output(k)[j].is_finite()).map(|j| times[j]).collect();
            let mut inner = places.iter().filter(|&&t| t != from && t != to);
            let first = inner.next();
            return Err(match places.first() {
                Some(&place) if inner.all(|other| Some(other) == first) => Obstacle::Singular(place),
                _ => Obstacle::Undefined,
            });
        }
        let sight = self.sampler.sight(Interval::new(from, to));
        if sight.hides || sight.range.decoration < Decoration::Smooth {
            sums[0].error = sums[0].error.max(sight.range.width() * (to - from));
        }
        Ok(Panel { from, to, sums, is_final: false })
    }

    fn halves(&mut self, panel: &Panel) -> Result<[Panel; 2], Obstacle> {
        let (from, to) = (panel.from, panel.to);
        // Doubles are too dense near zero to find a singular point there by halving.
        let middle = if from < 0.0 && 0.0 < to { 0.0 } else { 0.5 * from + 0.5 * to };
        if !(from < middle && middle < to) || to - from < TINY {
            return Err(Obstacle::Singular(if from.abs() < TINY { 0.0 } else { from }));
        }
        let mut halves = [self.panel(from, middle)?, self.panel(middle, to)?];
        let is_noise = |(k, sum): (usize, &Sum)| {
            let error = halves[0].sums[k].error + halves[1].sums[k].error;
            error <= TOLERANCE * sum.size || (error <= NOISE * sum.size && error > 0.7 * sum.error)
        };
        let is_final = panel.sums.iter().enumerate().all(is_noise);
        halves.iter_mut().for_each(|half| half.is_final = is_final);
        Ok(halves)
    }

    /// The sums over a stretch with finite ends, ascending. `beside` are those of the rest, beside which an error may be small.
    fn regular(&mut self, from: f64, to: f64, beside: &[Sum], most_panels: usize) -> Result<Vec<Sum>, Obstacle> {
        let stretches = self.sampler.survey([from, to], self.error_of_states);
        let until = MOST_PANELS.min(self.panels + most_panels + stretches.len() - 1);
        let mut panels = stretches.into_iter().map(|[from, to]| self.panel(from, to)).collect::<Result<Vec<_>, _>>()?;
        loop {
            let mut totals = vec![Sum::default(); self.outputs];
            panels.iter().for_each(|panel| add(&mut totals, &panel.sums));
            let allowed: Vec<f64> = totals
                .iter()
                .zip(beside)
                .map(|(total, beside)| TOLERANCE * (total.size + 0.1 * beside.size) + TINY)
                .collect();
            let excess =
                |sums: &[Sum]| sums.iter().zip(&allowed).map(|(sum, allowed)| sum.error / allowed).fold(0.0, f64::max);
            let open = || panels.iter().filter(|panel| !panel.is_final).map(|panel| excess(&panel.sums));
            if open().sum::<f64>() <= 1.0 || self.panels >= until {
                return Ok(totals);
            }
            let threshold = NEARLY_WORST * open().fold(0.0, f64::max);
            for k in 0..panels.len() {
                if !panels[k].is_final && excess(&panels[k].sums) >= threshold && self.panels < until {
                    let [left, right] = self.halves(&panels[k])?;
                    panels[k] = left;
                    panels.push(right);
                }
            }
        }
    }

    /// The first step of a progression from which on nothing is hidden, if that is after `first`.
    fn last_hiding_place(&mut self, place: impl Fn(f64) -> f64, first: i32, last: i32, size: f64) -> Option<i32> {
        let mut from = first;
        while from < last {
            let to = last.min(from + 2.max(2 * (from - first)));
            let times: Row =
                std::array::from_fn(|j| place(f64::from(from) + f64::from(to - from) * j as f64 / (POINTS - 1) as f64));
            self.sampler.run(&times);
            self.panels += 1;
            let stretch = Interval::point(times[0]).hull(Interval::point(times[POINTS - 1]));
            let sight = self.sampler.sight(stretch);
            let matters = |area: f64| area > TOLERANCE * size + TINY;
            let has_kinks = matches!(sight.range.decoration, Decoration::Defined | Decoration::Continuous);
            let samples = self.sampler.output(0);
            let is_seen = (1..POINTS).any(|j| matters((samples[j] * (times[j] - times[j - 1])).abs()));
            if is_seen || ((sight.hides || has_kinks) && matters(sight.range.magnitude() * stretch.width())) {
                return Some(from + 1.max((to - from) / 2));
            }
            from = to;
        }
        None
    }

    /// The sums between a regular point and a singular or infinite end, on either side of it.
    fn improper(&mut self, start: f64, end: f64) -> Result<Vec<Sum>, Obstacle> {
        let unit = start.abs().max(1.0).copysign(end);
        let place = |k: f64| match k {
            0.0 => start,
            _ if end.is_finite() => end + (start - end) * RATIO.powf(-k),
            _ => start + unit * (RATIO.powf(k) - 1.0),
        };
        let is_within_reach = |k: &i32| {
            let t = place(f64::from(*k));
            t.is_finite() && (end.is_infinite() || (t - end).abs() > CLOSEST * end.abs() + TINY)
        };
        let mut all = vec![Series::default(); self.outputs];
        let mut searched_until = 0;
        for k in (1..=MOST_STEPS).take_while(is_within_reach) {
            let (a, b) = (place(f64::from(k - 1)), place(f64::from(k)));
            let beside: Vec<Sum> = all.iter().map(|series| series.total).collect();
            let has_answer = all.iter().all(|series| series.best.is_some_and(|best| best.error <= NOISE * best.size));
            let terms = match self.regular(
                a.min(b),
                a.max(b),
                &beside,
                if has_answer { MOST_IN_A_STEP } else { MOST_PANELS },
            ) {
                // So far out, parts of the integrand overflow.
                Err(Obstacle::Undefined) if has_answer || all.iter().all(|series| k > 1 && series.has_died_away()) => {
                    break;
                }
                terms => terms?,
            };
            all.iter_mut().zip(terms).for_each(|(series, term)| series.push(term));
            if self.panels >= MOST_PANELS {
                // Without an extrapolation, nothing is known of what lies beyond.
                let unknown = Sum { error: f64::INFINITY, ..Sum::default() };
                return Ok(all.iter().map(|series| series.best.unwrap_or(unknown)).collect());
            }
            if all.iter().any(Series::is_spoilt) {
                break;
            }
            if k >= searched_until && all.iter().all(Series::has_died_away) {
                let last = (k..=LAST_SEARCHED).take_while(is_within_reach).last().unwrap_or(k);
                let Some(step) = self.last_hiding_place(place, k, last, all[0].total.size) else { break };
                searched_until = step;
            }
        }
        Ok(all.iter().map(Series::sum).collect())
    }

    /// The sums between two points, of which those in `singular` cannot be sampled.
    fn between(&mut self, from: f64, to: f64, singular: &[f64]) -> Result<Vec<Sum>, Obstacle> {
        let is_singular = |end: f64| end.is_infinite() || singular.contains(&end);
        match (is_singular(from), is_singular(to)) {
            (false, false) => self.regular(from, to, &vec![Sum::default(); self.outputs], MOST_PANELS),
            (false, true) => self.improper(from, to),
            (true, false) => self.improper(to, from),
            (true, true) => {
                let middle = match (from.is_finite(), to.is_finite()) {
                    (true, true) => 0.5 * from + 0.5 * to,
                    (true, false) => from + from.abs().max(1.0),
                    (false, true) => to - to.abs().max(1.0),
                    (false, false) => 0.0,
                };
                let mut sums = self.improper(middle, from)?;
                add(&mut sums, &self.improper(middle, to)?);
                Ok(sums)
            }
        }
    }

    /// The sums from one end to the other, ascending. `None` if an integrand is undefined on some stretch.
    pub fn integrate(&mut self, from: f64, to: f64) -> Option<Vec<Sum>> {
        let mut totals = vec![Sum::default(); self.outputs];
        let mut singular = Vec::new();
        let mut pending = vec![(from, to)];
        while let Some((from, to)) = pending.pop() {
            match self.between(from, to, &singular) {
                _ if from == to => {}
                Ok(sums) => add(&mut totals, &sums),
                Err(Obstacle::Singular(place))
                    if singular.len() < MOST_SINGULAR_POINTS && !singular.contains(&place) =>
                {
                    singular.push(place);
                    pending.extend([(from, place), (place, to)].into_iter().filter(|(from, to)| from < to));
                }
                Err(_) => return None,
            }
        }
        Some(totals)
    }
}
