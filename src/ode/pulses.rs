//! Cuts time into stretches on which no smooth function of it can hide a pulse from a step's samples.
//!
//! Every curved function of time in the rates is watched, the inner ones too: `tanh(u) - tanh(v)` is flat on both sides
//! of its pulse, but each term shows where it rises. A stretch is halved until the enclosure of each function's slope
//! keeps it near a straight line there, beside all that the function varies.

use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::ad::{self, Rule};
use crate::ir::{Graph, Id, Tape};

/// On a stretch, a function's slope may vary by so many times its whole variation over the stretch's length.
const BEND: f64 = 2.0;
/// It is also calm where it varies by less than this share of its whole variation, or by its rounding, or underflows.
const NEGLIGIBLE: f64 = 1e-9;
const ROUNDING: f64 = 1e-13;
const UNDERFLOW: f64 = 1e-300;

pub struct Pulses {
    /// The watched functions.
    values: Tape,
    /// The watched functions, and then their slopes by the time.
    with_slopes: Tape,
    /// The input that is the time. It is the last that they read.
    time: usize,
}

fn is_calm(value: Interval, slope: Interval, length: f64, seen: Interval) -> bool {
    let variation = if seen.is_empty() { 0.0 } else { seen.hi - seen.lo };
    let is_flat =
        value.is_bounded() && value.width() <= NEGLIGIBLE * variation + ROUNDING * value.magnitude() + UNDERFLOW;
    // A function that overflows is of use only inside another, which is watched too.
    value.is_empty()
        || !variation.is_finite()
        || is_flat
        || (!slope.is_empty() && slope.width() * length <= BEND * variation)
}

impl Pulses {
    pub fn of(rates: &Tape, curved: &[Id], time: usize) -> Self {
        let values = rates.extract(curved);
        let (mut graph, outputs) = Graph::of(&values);
        let mut direction = vec![None; values.inputs];
        direction[time] = Some(graph.number(1.0));
        let slopes = ad::tangent(&mut graph, &outputs, &direction, Rule::Guarded);
        let slopes = ad::or_zero(&mut graph, slopes);
        Self { with_slopes: graph.extract(&[outputs, slopes].concat()), values, time }
    }

    /// Widens what has been `seen` of each function by its value where the inputs are these.
    fn sample(&self, inputs: &[f64], seen: &mut [Interval]) {
        for (seen, value) in seen.iter_mut().zip(self.values.values(inputs)).filter(|(_, value)| !value.is_nan()) {
            *seen = Interval::new(seen.lo.min(value), seen.hi.max(value));
        }
    }

    /// The times between the `ends` at which a solution must stop, in no order. No stretch is cut below the `resolution`
    /// at its time, and the cutting ends at `most` stops. `work` gains the operations that took.
    pub fn stops(
        &self,
        inputs: &[f64],
        ends: [f64; 2],
        resolution: impl Fn(f64) -> f64,
        most: usize,
        budget: &Budget,
        work: &mut u64,
    ) -> Vec<f64> {
        let count = self.values.outputs.len();
        let mut point = [&inputs[..self.time], &[0.0]].concat();
        let mut sides = Interval::points(&point);
        // Samples give a variation that is too small, which only leads to more cuts.
        let mut seen = vec![Interval::EMPTY; count];
        let mut unsampled = ends.to_vec();
        let mut stops = Vec::new();
        let mut open = vec![ends];
        while !open.is_empty() && stops.len() + open.len() <= most && !budget.is_over() {
            for time in unsampled.drain(..) {
                point[self.time] = time;
                self.sample(&point, &mut seen);
            }
            for [from, to] in std::mem::take(&mut open) {
                sides[self.time] = Interval::new(from, to);
                let enclosed = self.with_slopes.values(&sides);
                *work += self.with_slopes.size() as u64;
                let middle = 0.5 * from + 0.5 * to;
                let are_calm = (0..count).all(|k| is_calm(enclosed[k], enclosed[count + k], to - from, seen[k]));
                if !are_calm && to - from > resolution(middle) {
                    open.extend([[from, middle], [middle, to]]);
                    unsampled.push(middle);
                    stops.push(middle);
                }
            }
        }
        stops
    }
}
