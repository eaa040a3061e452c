//! The law of the continuous process, from the Fokker-Planck equation in one or two variables.
//!
//! Finite volumes with the fluxes of Scharfetter and Gummel (1969) keep the Gibbs measure stationary at every
//! temperature. Time advances by the two-step backward differentiation formula (BDF2), in steps that grow with it.

use super::grid::{Edges, Layout};
use super::markov::Jumps;
use super::schedule::Schedule;
use crate::budget::Budget;
use crate::nlp::Nlp;

#[derive(Clone, Copy)]
struct Resolution {
    /// The cells along each variable.
    cells: usize,
    steps_a_decade: f64,
}

/// The fine grid and the coarse one, in one variable and in two, where a step costs `cells^4`.
const ON_A_LINE: [Resolution; 2] =
    [Resolution { cells: 3000, steps_a_decade: 50.0 }, Resolution { cells: 1500, steps_a_decade: 25.0 }];
const ON_A_PLANE: [Resolution; 2] =
    [Resolution { cells: 96, steps_a_decade: 14.0 }, Resolution { cells: 68, steps_a_decade: 10.0 }];
/// Steps are even until about this share of the stiffest relaxation time, and then grow with time.
const ONSET: f64 = 0.3;
/// The most that a step may be over the last. BDF2 is zero-stable for ratios below `1 + sqrt(2)`.
const STEP_RATIO: f64 = 2.0;
/// Below this rise, Bernoulli's function is 1 to nine digits. Below that value, its products could be subnormal.
const FLAT_RISE: f64 = 1e-9;
const NEGLIGIBLE_RATE: f64 = 1e-150;
/// To measure the tail, a cell is cut into so many parts each way, unless its mass is negligible.
const PARTS: usize = 12;
const NEGLIGIBLE_MASS: f64 = 1e-40;
/// A part counts as at most this many temperatures below its cell's centre, or a steep cell would outweigh the rest.
const DEEPEST_PART: f64 = 8.0;

/// Bernoulli's function `z/(exp(z) - 1)`, which weights the flux up a rise of `z` temperatures.
fn bernoulli(rise: f64) -> f64 {
    if rise.abs() < FLAT_RISE {
        return 1.0;
    }
    let weight = rise / rise.exp_m1();
    if weight > NEGLIGIBLE_RATE { weight } else { 0.0 }
}

pub struct Question<'a> {
    pub nlp: &'a Nlp,
    pub schedule: &'a Schedule,
    pub start: &'a [f64],
    /// The tail is the chance of a value above this.
    pub level: f64,
    /// The minima and saddles.
    pub landmarks: Vec<Vec<f64>>,
    /// The times at which the tail is wanted, in ascending order.
    pub times: &'a [f64],
}

struct Cells<'a> {
    question: &'a Question<'a>,
    edges: [Edges; 2],
    values: Vec<f64>,
}

impl<'a> Cells<'a> {
    /// Each cell's place along the two variables. The first variable's changes slowest.
    fn places(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let [rows, columns] = self.edges.each_ref().map(Edges::cells);
        (0..rows * columns).map(move |cell| [cell / columns, cell % columns])
    }

    fn set_rates(&self, jumps: &mut Jumps, tau: f64) {
        for (cell, place) in self.places().enumerate() {
            for (axis, stride) in [self.edges[1].cells(), 1].into_iter().enumerate() {
                let edges = &self.edges[axis];
                let k = place[axis];
                if k + 1 < edges.cells() && (self.values[cell + stride] - self.values[cell]).is_finite() {
                    let rise = (self.values[cell + stride] - self.values[cell]) / tau;
                    let flow = tau / (edges.centre(k + 1) - edges.centre(k));
                    jumps.set(cell, cell + stride, flow * bernoulli(rise) / edges.width(k));
                    jumps.set(cell + stride, cell, flow * bernoulli(-rise) / edges.width(k + 1));
                }
            }
        }
    }

    /// The level cuts through cells, within which the density is taken to follow the Gibbs measure.
    /// `None` if the budget ends first.
    fn tail(&self, mass: &[f64], tau: f64, budget: &Budget) -> Option<f64> {
        let nlp = self.question.nlp;
        let level = self.question.level;
        let mut evaluator = nlp.compiled.evaluator();
        let n = nlp.len();
        let mut above = 0.0;
        let mut total = 0.0;
        let mut gradient = [0.0; 2];
        for ((place, &mass), &centre) in self.places().zip(mass).zip(&self.values) {
            if !(mass > NEGLIGIBLE_MASS) {
                continue;
            } else if budget.is_over() {
                return None;
            }
            let steps = [0, 1].map(|axis| self.edges[axis].width(place[axis]) / PARTS as f64);
            for fine in 0..PARTS.pow(n as u32) {
                let offsets = [fine % PARTS, fine / PARTS];
                let x = [0, 1].map(|axis| self.edges[axis].0[place[axis]] + steps[axis] * (offsets[axis] as f64 + 0.5));
                let value = evaluator.gradient(&x[..n], &mut gradient[..n]);
                if value.is_finite() {
                    let weight = mass * ((centre - value) / tau).min(DEEPEST_PART).exp();
                    let across = (gradient[0] * steps[0]).hypot(gradient[1] * steps[1]).max(f64::MIN_POSITIVE);
                    // The share of this part that is above the level, with the function taken as linear across it.
                    above += weight * (0.5 + (value - level) / across).clamp(0.0, 1.0);
                    total += weight;
                }
            }
        }
        Some(above / total)
    }

    /// `None` if the budget ends first.
    fn new(question: &'a Question<'a>, layout: &Layout, count: usize, budget: &Budget) -> Option<Self> {
        let nlp = question.nlp;
        let mut cells = Self { question, edges: [0, 1].map(|axis| layout.edges(axis, count)), values: Vec::new() };
        let centre = |place: [usize; 2]| (0..nlp.len()).map(|axis| cells.edges[axis].centre(place[axis])).collect();
        let value = |place: [usize; 2]| (!budget.is_over()).then(|| nlp.found(centre(place)).value);
        cells.values = cells.places().map(value).collect::<Option<_>>()?;
        Some(cells)
    }

    /// A unit of mass, shared among the cells round the start.
    fn first_mass(&self) -> Vec<f64> {
        let mut mass = vec![0.0; self.values.len()];
        let start = |axis: usize| self.question.start.get(axis).copied().unwrap_or(self.edges[axis].centre(0));
        for (row, along) in self.edges[0].share(start(0)) {
            for (column, across) in self.edges[1].share(start(1)) {
                mass[row * self.edges[1].cells() + column] += along * across;
            }
        }
        mass
    }
}

/// The tail at as many of the times as are reached before `budget` says to stop.
fn evolve(question: &Question, layout: &Layout, resolution: Resolution, budget: &Budget) -> Vec<f64> {
    let Some(cells) = Cells::new(question, layout, resolution.cells, budget) else { return Vec::new() };
    let mut mass = cells.first_mass();
    let mut earlier = mass.clone();
    let mut jumps = Jumps::new(mass.len(), cells.edges[1].cells());
    let onset = ONSET * question.schedule.eta0.min(question.times[0]);
    let growth = 10f64.powf(1.0 / resolution.steps_a_decade) - 1.0;
    let mut time = 0.0;
    // With a ratio of zero, the first step is backward Euler's.
    let mut last_step = f64::INFINITY;
    let mut tails = Vec::new();
    for &goal in question.times {
        while time < goal {
            if budget.is_over() {
                return tails;
            }
            // A whole number of steps is left, so the one with less than one and a half to go is the last.
            let wanted = ((time + onset) * growth).max(f64::MIN_POSITIVE).min(STEP_RATIO * last_step);
            let step = (goal - time) / ((goal - time) / wanted).ceil();
            let ratio = step / last_step;
            time = if time + 1.5 * step > goal { goal } else { time + step };
            last_step = step;
            let Some(tau) = question.schedule.temperature(time) else { return tails };
            let history =
                |(now, earlier): (&f64, &f64)| ((1.0 + ratio) * now - ratio * ratio / (1.0 + ratio) * earlier) / step;
            let mut next: Vec<f64> = mass.iter().zip(&earlier).map(history).collect();
            cells.set_rates(&mut jumps, tau);
            jumps.solve((1.0 + 2.0 * ratio) / (1.0 + ratio) / step, &mut next);
            earlier = std::mem::replace(&mut mass, next);
        }
        let tail = question.schedule.temperature(time).and_then(|tau| cells.tail(&mass, tau, budget));
        let Some(tail) = tail else { break };
        tails.push(tail);
    }
    tails
}

/// The tail at each time that was reached, on a fine grid and on a coarser one to judge it by.
/// `None` if no window holds the mass.
pub fn tail(question: &Question, budget: &Budget) -> Option<Vec<(f64, f64)>> {
    let nlp = question.nlp;
    let mut landmarks = question.landmarks.clone();
    landmarks.push(question.start.to_vec());
    let top = landmarks.iter().map(|x| nlp.found(x.clone()).value).fold(question.level, f64::max);
    let hottest = question.schedule.hottest(question.times[0].min(1.0), question.times[question.times.len() - 1]);
    let Some(layout) = Layout::new(nlp, &landmarks, top, hottest, budget) else {
        // Running out of time is no fault of the problem's.
        return if budget.is_over() { Some(Vec::new()) } else { None };
    };
    let resolutions = if nlp.len() == 1 { ON_A_LINE } else { ON_A_PLANE };
    let runs = budget.map(2, |k| evolve(question, &layout, resolutions[k], budget));
    Some(runs[0].iter().copied().zip(runs[1].iter().copied()).collect())
}
