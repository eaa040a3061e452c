//! The law of the continuous process, from the Fokker-Planck equation in one or two variables.
//!
//! Finite volumes with the fluxes of Scharfetter and Gummel keep the Gibbs measure stationary at every temperature.
//! Time advances by the two-step backward difference, in steps that grow with it.

use super::grid::{Edges, Layout};
use super::markov::Jumps;
use crate::budget::Budget;
use crate::langevin::Schedule;
use crate::nlp::Nlp;

pub struct Question<'a> {
    pub nlp: &'a Nlp,
    pub schedule: Schedule,
    pub start: &'a [f64],
    /// The tail is the chance of a value above this.
    pub level: f64,
    /// The minima and passes.
    pub landmarks: Vec<Vec<f64>>,
    /// Ascending.
    pub times: &'a [f64],
}

struct Cells<'a> {
    question: &'a Question<'a>,
    edges: [Edges; 2],
    values: Vec<f64>,
}

impl Cells<'_> {
    /// Each cell's place along the two variables. The first variable's changes slowest.
    fn places(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let [rows, columns] = self.edges.each_ref().map(Edges::cells);
        (0..rows * columns).map(move |cell| [cell / columns, cell % columns])
    }

    fn set_rates(&self, jumps: &mut Jumps, tau: f64) {
        let bernoulli = |rise: f64| {
            if rise.abs() < 1e-9 { 1.0 } else { Some(rise / rise.exp_m1()).filter(|b| *b > 1e-150).unwrap_or(0.0) }
        };
        for (cell, place) in self.places().enumerate() {
            for (axis, stride) in [self.edges[1].cells(), 1].into_iter().enumerate() {
                let (edges, k) = (&self.edges[axis], place[axis]);
                if k + 1 < edges.cells() && (self.values[cell + stride] - self.values[cell]).is_finite() {
                    let (rise, flow) = (
                        (self.values[cell + stride] - self.values[cell]) / tau,
                        tau / (edges.centre(k + 1) - edges.centre(k)),
                    );
                    jumps.set(cell, cell + stride, flow * bernoulli(rise) / edges.width(k));
                    jumps.set(cell + stride, cell, flow * bernoulli(-rise) / edges.width(k + 1));
                }
            }
        }
    }

    /// The level cuts through cells, within which the density is taken to follow the Gibbs measure.
    fn tail(&self, mass: &[f64], tau: f64) -> f64 {
        const FINE: usize = 12;
        let (nlp, level) = (self.question.nlp, self.question.level);
        let (mut evaluator, n) = (nlp.compiled.evaluator(), nlp.len());
        let (mut above, mut total, mut gradient) = (0.0, 0.0, [0.0; 2]);
        for ((place, &mass), &centre) in
            self.places().zip(mass).zip(&self.values).filter(|((_, mass), _)| **mass > 1e-40)
        {
            let steps = [0, 1].map(|axis| self.edges[axis].width(place[axis]) / FINE as f64);
            for fine in 0..FINE.pow(n as u32) {
                let offsets = [fine % FINE, fine / FINE];
                let x = [0, 1].map(|axis| self.edges[axis].0[place[axis]] + steps[axis] * (offsets[axis] as f64 + 0.5));
                let value = evaluator.gradient(&x[..n], &mut gradient[..n]);
                if value.is_finite() {
                    let weight = mass * ((centre - value) / tau).min(8.0).exp();
                    let across = (gradient[0] * steps[0]).hypot(gradient[1] * steps[1]).max(f64::MIN_POSITIVE);
                    (above, total) =
                        (above + weight * (0.5 + (value - level) / across).clamp(0.0, 1.0), total + weight);
                }
            }
        }
        above / total
    }
}

/// The tail at as many of the times as are reached before `budget` says to stop.
fn evolve(question: &Question, layout: &Layout, cells: usize, steps_a_decade: f64, budget: &Budget) -> Vec<f64> {
    let (nlp, edges) = (question.nlp, [0, 1].map(|axis| layout.edges(axis, cells)));
    let mut cells = Cells { question, edges, values: Vec::new() };
    let centre = |place: [usize; 2]| (0..nlp.len()).map(|axis| cells.edges[axis].centre(place[axis])).collect();
    cells.values = cells.places().map(|place| nlp.found(centre(place)).value).collect();
    let (columns, mut mass) = (cells.edges[1].cells(), vec![0.0; cells.values.len()]);
    let [rows, across] = [0, 1].map(|axis| cells.edges[axis].share(question.start.get(axis).copied().unwrap_or(0.5)));
    rows.iter().for_each(|(row, a)| across.iter().for_each(|(column, b)| mass[row * columns + column] += a * b));
    let (mut jumps, mut earlier, mut tails) = (Jumps::new(mass.len(), columns), mass.clone(), Vec::new());
    let (mut time, mut last_step) = (0.0, f64::INFINITY);
    // Steps are even until the process has felt the curvature, and then in proportion to the time.
    let onset = 0.3 * question.schedule.eta0.min(question.times[0]);
    for &goal in question.times {
        while time < goal {
            if budget.is_over() {
                return tails;
            }
            let wanted = ((time + onset) * (10f64.powf(1.0 / steps_a_decade) - 1.0)).min(2.0 * last_step);
            let step = (goal - time) / ((goal - time) / wanted).ceil();
            let ratio = step / last_step;
            (time, last_step) = (if time + 1.5 * step > goal { goal } else { time + step }, step);
            let mix =
                |(now, earlier): (&f64, &f64)| ((1.0 + ratio) * now - ratio * ratio / (1.0 + ratio) * earlier) / step;
            let mut next: Vec<f64> = mass.iter().zip(&earlier).map(mix).collect();
            cells.set_rates(&mut jumps, question.schedule.temperature(time));
            jumps.solve((1.0 + 2.0 * ratio) / (1.0 + ratio) / step, &mut next);
            earlier = std::mem::replace(&mut mass, next);
        }
        tails.push(cells.tail(&mass, question.schedule.temperature(time)));
    }
    tails
}

/// The tail at each time on a fine grid, and on a coarser one to judge it by. `None` if no window holds the mass.
pub fn tail(question: &Question, budget: &Budget) -> Option<Vec<(f64, f64)>> {
    let (nlp, mut landmarks) = (question.nlp, question.landmarks.clone());
    landmarks.push(question.start.to_vec());
    let top = landmarks.iter().map(|x| nlp.found(x.clone()).value).fold(question.level, f64::max);
    let layout = Layout::new(nlp, &landmarks, top, question.schedule.depth)?;
    let sizes = if nlp.len() == 1 { [(3000, 50.0), (1500, 25.0)] } else { [(96, 14.0), (68, 10.0)] };
    let runs = budget.map(2, |k| evolve(question, &layout, sizes[k].0, sizes[k].1, budget));
    Some(runs[0].iter().copied().zip(runs[1].iter().copied()).collect())
}
