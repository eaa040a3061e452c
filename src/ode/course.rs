//! What all lanes of one solution share: the times that are asked for, measured inputs, and data to be drawn towards.

use std::sync::Arc;

/// Inputs of the equations that keep each of their values until the next one's time. The first also holds before it.
#[derive(Default)]
pub struct Held {
    /// Their places among the system's inputs.
    pub inputs: Vec<usize>,
    /// Ascending.
    pub times: Vec<f64>,
    /// For each time, a value for each input.
    pub values: Vec<f64>,
}

impl Held {
    /// `inputs` with the held ones as they are at this time.
    pub(super) fn at(&self, time: f64, inputs: &[f64]) -> Vec<f64> {
        let row = self.times.partition_point(|&change| change <= time).saturating_sub(1);
        let mut inputs = inputs.to_vec();
        for (&i, &value) in self.inputs.iter().zip(&self.values[row * self.inputs.len()..]) {
            inputs[i] = value;
        }
        inputs
    }

    /// The greatest size of the system's input `i`, if it is held.
    pub fn greatest(&self, i: usize) -> Option<f64> {
        let place = self.inputs.iter().position(|&input| input == i)?;
        self.values.iter().skip(place).step_by(self.inputs.len()).map(|value| value.abs()).reduce(f64::max)
    }

    /// The ends of the stretches in which no input changes, as distances from `start`, up to the distance `last`.
    pub(super) fn legs(&self, start: f64, direction: f64, last: f64) -> Vec<f64> {
        let distances = self.times.iter().skip(1).map(|time| direction * (time - start));
        let mut ends: Vec<f64> = distances.filter(|&distance| 0.0 < distance && distance < last).collect();
        ends.sort_by(f64::total_cmp);
        ends.push(last);
        ends
    }
}

/// A measured value of a state. Once the solution has been read at its time, the state moves a share of the way to it.
#[derive(Clone, Copy)]
pub struct Nudge {
    /// The place of its time.
    pub place: usize,
    pub state: usize,
    pub value: f64,
    pub share: f64,
}

#[derive(Default)]
pub struct Course {
    /// Ascending.
    pub times: Vec<f64>,
    pub held: Arc<Held>,
    /// By ascending place.
    pub nudges: Vec<Nudge>,
}

impl Course {
    pub(super) fn nudges_at(&self, place: usize) -> impl Iterator<Item = &Nudge> {
        let first = self.nudges.partition_point(|nudge| nudge.place < place);
        self.nudges[first..].iter().take_while(move |nudge| nudge.place == place)
    }
}
