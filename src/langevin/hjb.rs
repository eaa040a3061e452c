//! The entropy-regularised Hamilton-Jacobi-Bellman equation of Gao, Xu and Zhou (2022), in one or two variables:
//!
//! `rho v + grad f . grad v = f - lambda ln(mean of exp(-u Lap v/lambda) over u in [a, b])`.
//!
//! The best temperature at a point is the mean of `u` under that weight. Upwind differences turn the equation into the
//! control of a Markov chain (Kushner and Dupuis, 2001), which Howard's policy iteration solves.

use super::grid;
use super::markov::Jumps;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::nlp::Nlp;

/// The cells along each variable, in one and in two, where a round costs `cells^4`.
const CELLS: [usize; 2] = [2000, 96];
/// The grid reaches this many of the highest temperature above the highest landmark.
const RIM: f64 = 4.0;
/// Policy iteration is Newton's method, and needs about ten rounds.
const MOST_ROUNDS: usize = 40;
/// The iteration has converged once the residual is below this share of `lambda`.
const TOLERANCE: f64 = 1e-3;
/// Below this the closed forms of a tilted law cancel, and two terms of their series are exact to nine digits.
const SLIGHT_TILT: f64 = 1e-3;

/// The constants of the equation: `a`, `b`, `lambda` and `rho`.
#[derive(Clone, Copy)]
pub struct Parameters {
    pub coldest: f64,
    pub hottest: f64,
    pub entropy: f64,
    pub discount: f64,
}

/// A law for the temperature: its mean, and what its want of entropy costs.
#[derive(Clone, Copy)]
struct Choice {
    temperature: f64,
    cost: f64,
}

impl Parameters {
    /// The truncated exponential law, which is best where `v` has this Laplacian.
    fn choice(&self, laplacian: f64) -> Choice {
        let range = self.hottest - self.coldest;
        let tilt = (range * laplacian / self.entropy).abs();
        // These are for the law on [0, 1] with the weight exp(-tilt u). The other sign mirrors it.
        let (mean, log_total) = if tilt < SLIGHT_TILT {
            (0.5 - tilt / 12.0, tilt * (tilt / 24.0 - 0.5))
        } else {
            (1.0 / tilt - 1.0 / tilt.exp_m1(), (-(-tilt).exp_m1() / tilt).ln())
        };
        let temperature = if laplacian > 0.0 { self.coldest + range * mean } else { self.hottest - range * mean };
        Choice { temperature, cost: -self.entropy * (log_total + tilt * mean) }
    }
}

/// A box of equal cells. The last variable's place changes fastest.
pub struct Lattice {
    pub window: Vec<Interval>,
    /// The cells along each variable.
    pub cells: usize,
}

impl Lattice {
    /// Reaches round the `landmarks` as far as a chain at the temperature `hottest` goes. `None` if no window holds it.
    pub fn round(nlp: &Nlp, landmarks: &[Vec<f64>], hottest: f64, budget: &Budget) -> Option<Self> {
        let top = landmarks.iter().map(|x| nlp.found(x.clone()).value).fold(f64::MIN, f64::max);
        Some(Self { window: grid::window(nlp, landmarks, top + RIM * hottest, budget)?, cells: CELLS[nlp.len() - 1] })
    }

    fn len(&self) -> usize {
        self.cells.pow(self.window.len() as u32)
    }

    /// For each variable: its side, the cell's place along it, and the distance in the list between neighbours.
    fn axes(&self, cell: usize) -> impl Iterator<Item = (Interval, usize, usize)> {
        let strides = (0..self.window.len() as u32).rev().map(|later| self.cells.pow(later));
        self.window.iter().zip(strides).map(move |(&side, stride)| (side, cell / stride % self.cells, stride))
    }

    pub fn centre(&self, cell: usize) -> Vec<f64> {
        self.axes(cell).map(|(side, k, _)| side.lo + side.width() * (k as f64 + 0.5) / self.cells as f64).collect()
    }

    /// A cell's neighbours, each with one over the square of its distance. The window's edges reflect.
    fn neighbours(&self, cell: usize) -> impl Iterator<Item = (usize, f64)> {
        self.axes(cell).flat_map(move |(side, k, stride)| {
            let both = [(k > 0).then(|| cell - stride), (k + 1 < self.cells).then_some(cell + stride)];
            both.into_iter().flatten().map(move |other| (other, (self.cells as f64 / side.width()).powi(2)))
        })
    }
}

/// The equation's solution.
pub struct Policy {
    pub parameters: Parameters,
    pub lattice: Lattice,
    /// The function `v` in each cell, for `f` less its least value.
    #[cfg(test)]
    pub costs: Vec<f64>,
    temperatures: Vec<f64>,
    /// The most by which the discrete equation fails in any cell.
    pub residual: f64,
}

impl Policy {
    /// `None` if the budget ends before the first round does, or the numbers overflow.
    pub fn solve(nlp: &Nlp, lattice: Lattice, parameters: Parameters, budget: &Budget) -> Option<Self> {
        let cells = lattice.len();
        let mut evaluator = nlp.compiled.evaluator();
        let value = |cell: usize| (!budget.is_over()).then(|| evaluator.value_at(&lattice.centre(cell)));
        let values: Vec<f64> = (0..cells).map(value).collect::<Option<_>>()?;
        let least = values.iter().copied().fold(f64::INFINITY, f64::min);
        // A cell in which the formula has no value is cut off from the rest.
        let links = |cell: usize| {
            let values = &values;
            lattice.neighbours(cell).filter(move |&(other, _)| (values[cell] - values[other]).is_finite())
        };
        let height = |cell: usize| if values[cell].is_finite() { values[cell] - least } else { 0.0 };
        let mut choices = vec![parameters.choice(0.0); cells];
        let mut costs = vec![0.0; cells];
        let mut jumps = Jumps::new(cells, cells / lattice.cells);
        let mut residual = f64::INFINITY;
        for _ in 0..MOST_ROUNDS {
            for (cell, choice) in choices.iter().enumerate() {
                for (other, weight) in links(cell) {
                    jumps.set(cell, other, weight * (choice.temperature + (values[cell] - values[other]).max(0.0)));
                }
                costs[cell] = height(cell) + choice.cost;
            }
            jumps.discounted_totals(parameters.discount, &mut costs);
            residual = 0.0;
            for (cell, choice) in choices.iter_mut().enumerate() {
                let laplacian: f64 = links(cell).map(|(other, weight)| weight * (costs[other] - costs[cell])).sum();
                let old = std::mem::replace(choice, parameters.choice(laplacian));
                let gain = (old.temperature - choice.temperature) * laplacian + old.cost - choice.cost;
                if !gain.is_finite() {
                    return None;
                }
                residual = residual.max(gain.abs());
            }
            if residual <= TOLERANCE * parameters.entropy || budget.is_over() {
                break;
            }
        }
        let temperatures = choices.iter().map(|choice| choice.temperature).collect();
        Some(Self {
            parameters,
            lattice,
            #[cfg(test)]
            costs,
            temperatures,
            residual,
        })
    }

    pub fn has_converged(&self) -> bool {
        self.residual <= TOLERANCE * self.parameters.entropy
    }

    /// The temperature in the nearest cell. Coordinates past the problem's own are ignored.
    #[inline]
    pub fn temperature(&self, x: &[f64]) -> f64 {
        let Lattice { window, cells } = &self.lattice;
        let place = |(side, x): (&Interval, &f64)| ((x - side.lo) / (side.hi - side.lo) * *cells as f64) as usize;
        self.temperatures[window.iter().zip(x).map(place).fold(0, |cell, k| cell * cells + k.min(cells - 1))]
    }
}
