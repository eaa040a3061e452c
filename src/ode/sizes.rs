//! The sizes against which a step's errors are measured. None depends on the units of a state or a parameter.
//!
//! A state that begins at zero may grow as a high power of time, which no step follows to a relative error. So it
//! borrows a size from the largest state. If it never gets as large as that, the solution is made again.

use super::system::{LANES, Line, lanes};

/// A state's error is measured against its size, and against this share of its greatest size so far.
const SHARE_OF_PEAK: f64 = 1e-3;
/// What a state that begins at zero borrows, as a share of the largest.
const BORROWED: f64 = 1e-8;
/// Derivatives by a parameter only steer a descent, and may be so many times less accurate.
const SLACK_OF_SLOPES: f64 = 100.0;
/// Stands for the size of states that are all zero. Quotients by it do not overflow.
const TRIFLE: f64 = 1e-150;

/// Each vector has the states, and then their derivatives by the parameter if there is one.
pub struct Sizes {
    states: usize,
    /// The greatest so far.
    peaks: Vec<Line>,
    /// What the forcing is likely to bring.
    expected: Vec<Line>,
    /// For each state, the most that it may borrow.
    pub credit: Vec<Line>,
}

fn greater(a: &Line, b: &Line) -> Line {
    lanes(|k| a[k].abs().max(b[k].abs()))
}

impl Sizes {
    pub fn new(initial: &[Line], states: usize) -> Self {
        let credit = initial[..states].iter().map(|y| y.map(|y| if y == 0.0 { f64::INFINITY } else { 0.0 })).collect();
        let peaks: Vec<Line> = initial.iter().map(|y| y.map(f64::abs)).collect();
        Self { states, expected: peaks.clone(), peaks, credit }
    }

    #[inline(always)]
    pub fn reach(&mut self, i: usize, lane: usize, value: f64) {
        self.peaks[i][lane] = self.peaks[i][lane].max(value.abs());
    }

    /// What the error of a state that has this value is measured against, but for what it borrows.
    #[inline(always)]
    pub fn of_state(&self, i: usize, lane: usize, value: f64) -> f64 {
        value.abs() + SHARE_OF_PEAK * self.peaks[i][lane] + TRIFLE
    }

    /// Allows for what these rates would add in this time.
    pub fn expect(&mut self, rates: &[Line], duration: &Line) {
        for (expected, rate) in self.expected.iter_mut().zip(rates) {
            let gains = lanes(|k| rate[k] * duration[k]).map(|gain| if gain.is_finite() { gain } else { 0.0 });
            *expected = greater(expected, &gains);
        }
    }

    #[inline(always)]
    fn extent(&self, i: usize, next: &[Line]) -> Line {
        greater(&greater(&self.peaks[i], &self.expected[i]), &next[i])
    }

    #[inline(always)]
    fn largest_state(&self, next: &[Line]) -> Line {
        (0..self.states).fold([0.0; LANES], |largest, i| greater(&largest, &self.extent(i, next)))
    }

    #[inline(always)]
    fn borrowed(&self, i: usize, largest: &Line) -> Line {
        lanes(|k| (BORROWED * largest[k]).min(self.credit[i][k]) + TRIFLE)
    }

    /// The length of the errors of a step from `y` to `next`, in units of what the tolerance allows.
    #[inline(always)]
    pub fn norms(&self, y: &[Line], next: &[Line], errors: &[Line], tolerance: f64) -> Line {
        let n = self.states;
        let largest = self.largest_state(next);
        let mut squares = [0.0; LANES];
        let mut add = |i: usize, floor: Line, tolerance: f64| {
            let size = greater(&y[i], &next[i]);
            squares = lanes(|k| squares[k] + (errors[i][k] / (tolerance * (size[k] + floor[k]))).powi(2));
        };
        for i in 0..n {
            let borrowed = self.borrowed(i, &largest);
            add(i, lanes(|k| SHARE_OF_PEAK * self.peaks[i][k] + borrowed[k]), tolerance);
        }
        if y.len() > n {
            let scale = |i: usize| greater(&self.extent(i, next), &self.borrowed(i, &largest));
            // All derivatives begin at zero. Each is measured by the greatest relative one, times its state's size.
            let mut relative = [0.0; LANES];
            for i in 0..n {
                let slope = self.extent(n + i, next);
                let scale = scale(i);
                relative = greater(&relative, &lanes(|k| slope[k] / scale[k]));
            }
            for i in 0..n {
                let scale = scale(i);
                let floor = lanes(|k| self.peaks[n + i][k] + SHARE_OF_PEAK * relative[k] * scale[k] + TRIFLE);
                add(n + i, floor, SLACK_OF_SLOPES * tolerance);
            }
        }
        squares.map(f64::sqrt)
    }

    /// Once a solution is complete: the credit that its states deserved in a lane, if one of them borrowed too much.
    pub fn deserved(&self, lane: usize) -> Option<Vec<f64>> {
        let largest = self.largest_state(&self.peaks);
        let peak = |i: usize| self.peaks[i][lane];
        let is_swamped = |i: usize| TRIFLE < peak(i) && peak(i) < self.borrowed(i, &largest)[lane];
        let deserved = |i: usize| self.credit[i][lane].min(SHARE_OF_PEAK * peak(i));
        (0..self.states).any(is_swamped).then(|| (0..self.states).map(deserved).collect())
    }
}
