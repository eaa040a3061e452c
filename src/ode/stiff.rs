//! The linearly implicit Euler method, extrapolated (Deuflhard 1985).
//!
//! It keeps its order with any matrix in place of the Jacobian. So the states' own serves for their derivatives by a
//! parameter too, and no second derivative is needed. But a stiff component trails whatever drives it, so that only tiny
//! steps are accurate, unless the step also allows for the drift of the rates.

use super::system::{LANES, Line, Method, Rates, Step, lanes};

/// A step is taken in 1, 2, ... parts, up to so many.
const COLUMNS: usize = 6;
/// The drift is a difference over this share of the step.
const DRIFT_SPAN: f64 = 1e-3;

/// Where one row of the factors has entries, on each side of the diagonal.
struct Fill {
    before: Vec<usize>,
    after: Vec<usize>,
}

/// The rows of the factors of a matrix that has a diagonal and these entries, when its rows are eliminated in order.
fn filled(couplings: &[Vec<usize>]) -> Vec<Fill> {
    let mut rows: Vec<Fill> = Vec::new();
    for (i, read) in couplings.iter().enumerate() {
        let mut has_entry = vec![false; couplings.len()];
        read.iter().for_each(|&j| has_entry[j] = true);
        for (p, earlier) in rows.iter().enumerate() {
            if has_entry[p] {
                earlier.after.iter().for_each(|&j| has_entry[j] = true);
            }
        }
        let (before, after) = (0..couplings.len()).filter(|&j| has_entry[j] && j != i).partition(|&j| j < i);
        rows.push(Fill { before, after });
    }
    rows
}

pub struct Extrapolation {
    states: usize,
    /// The place in `factors` of each entry of the Jacobian.
    places: Vec<usize>,
    fill: Vec<Fill>,
    jacobian: Vec<Line>,
    /// A square matrix, row by row, of which only the diagonal and the `fill` are used.
    factors: Vec<Line>,
    first: Vec<Line>,
    /// How fast the rates change by causes that the Jacobian leaves out.
    drift: Vec<Line>,
    change: Vec<Line>,
    /// The last row of Aitken and Neville's table.
    table: [Vec<Line>; COLUMNS],
}

impl Extrapolation {
    pub fn new(size: usize, couplings: &[Vec<usize>]) -> Self {
        let zeros = |count: usize| vec![[0.0; LANES]; count];
        let states = couplings.len();
        let places: Vec<usize> = (0..states).flat_map(|i| couplings[i].iter().map(move |j| i * states + j)).collect();
        Self {
            states,
            jacobian: zeros(places.len()),
            places,
            fill: filled(couplings),
            factors: zeros(states * states),
            first: zeros(size),
            drift: zeros(size),
            change: zeros(size),
            table: std::array::from_fn(|_| zeros(size)),
        }
    }

    /// Time drives the states. Their derivatives by a parameter are driven by time and by the states. `moved` is scratch.
    #[inline(always)]
    fn measure_drift(&mut self, rates: &mut Rates, Step { t, y, h, .. }: Step, moved: &mut [Line]) {
        let n = self.states;
        let span = h.map(|h| DRIFT_SPAN * h);
        let later = lanes(|k| t[k] + span[k]);
        rates.at(&later, y, &mut self.drift);
        if y.len() > n {
            moved.copy_from_slice(y);
            (0..n).for_each(|i| moved[i] = lanes(|k| y[i][k] + span[k] * self.first[i][k]));
            rates.at(&later, moved, &mut self.change);
            self.drift[n..].copy_from_slice(&self.change[n..]);
        }
        for (drift, first) in self.drift.iter_mut().zip(&self.first) {
            *drift = lanes(|k| (drift[k] - first[k]) / span[k]).map(|rate| if rate.is_finite() { rate } else { 0.0 });
        }
    }

    /// Factors `I - h J`, with each pivot inverted. Lanes cannot swap rows apart, and a poor pivot only shortens the step.
    #[inline(always)]
    fn factorise(&mut self, h: &Line) {
        let n = self.states;
        let a = &mut self.factors;
        for (i, row) in self.fill.iter().enumerate() {
            row.before.iter().chain(&row.after).for_each(|j| a[i * n + j] = [0.0; LANES]);
            a[i * n + i] = [1.0; LANES];
        }
        for (&at, slope) in self.places.iter().zip(&self.jacobian) {
            a[at] = lanes(|k| a[at][k] - h[k] * slope[k]);
        }
        for (i, row) in self.fill.iter().enumerate() {
            for &p in &row.before {
                let factor = lanes(|k| a[i * n + p][k] * a[p * n + p][k]);
                a[i * n + p] = factor;
                for &j in &self.fill[p].after {
                    a[i * n + j] = lanes(|k| a[i * n + j][k] - factor[k] * a[p * n + j][k]);
                }
            }
            a[i * n + i] = a[i * n + i].map(f64::recip);
        }
    }

    /// Divides `change` by the factored matrix: the states, and then their derivatives.
    #[inline(always)]
    fn solve(&mut self) {
        let n = self.states;
        let a = &self.factors;
        for x in self.change.chunks_exact_mut(n) {
            for (i, row) in self.fill.iter().enumerate() {
                x[i] = row.before.iter().fold(x[i], |rest, &j| lanes(|k| rest[k] - a[i * n + j][k] * x[j][k]));
            }
            for (i, row) in self.fill.iter().enumerate().rev() {
                let rest = row.after.iter().fold(x[i], |rest, &j| lanes(|k| rest[k] - a[i * n + j][k] * x[j][k]));
                x[i] = lanes(|k| rest[k] * a[i * n + i][k]);
            }
        }
    }
}

impl Method for Extrapolation {
    const ORDER: i32 = COLUMNS as i32;
    const IS_FOR_STIFF: bool = true;

    fn cost(&self) -> u64 {
        self.fill.iter().map(|row| (LANES * row.before.len() * row.after.len()) as u64).sum()
    }

    #[inline(always)]
    fn step(&mut self, rates: &mut Rates, step: Step, next: &mut [Line], errors: &mut [Line]) {
        let Step { t, y, h, .. } = step;
        rates.at(t, y, &mut self.first);
        rates.jacobian(&mut self.jacobian);
        self.measure_drift(rates, step, next);
        for parts in 1..=COLUMNS {
            let part = h.map(|h| h / parts as f64);
            self.factorise(&part);
            next.copy_from_slice(y);
            for done in 0..parts {
                match done {
                    0 => self.change.copy_from_slice(&self.first),
                    _ => rates.at(&lanes(|k| t[k] + done as f64 * part[k]), next, &mut self.change),
                }
                for (change, drift) in self.change.iter_mut().zip(&self.drift) {
                    *change = lanes(|k| change[k] + part[k] * drift[k]);
                }
                self.solve();
                next.iter_mut().zip(&self.change).for_each(|(y, change)| *y = lanes(|k| y[k] + part[k] * change[k]));
            }
            for column in 1..parts {
                let weight = (parts - column) as f64 / column as f64;
                for i in 0..y.len() {
                    let above = std::mem::replace(&mut self.table[column - 1][i], next[i]);
                    errors[i] = lanes(|k| weight * (next[i][k] - above[k]));
                    next[i] = lanes(|k| next[i][k] + errors[i][k]);
                }
            }
            self.table[parts - 1].copy_from_slice(next);
        }
    }
}
