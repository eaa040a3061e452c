//! The ways to jump from a minimum to a new start, and the record of which of them pay (adaptive operator selection).

use super::evaluator::Evaluator;
use crate::budget::Random;
use crate::nlp::Found;
use crate::nlp::region::{Region, normal};
use rand::RngExt;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    /// Anywhere in the region.
    Fresh,
    /// Every variable, by Gaussian noise of about this many units.
    Shake(f64),
    /// One variable, by a heavy-tailed amount.
    Single,
    /// One group of variables, such as an atom's coordinates.
    Group,
    /// The lowest of many such moves, judged before any descent.
    ScreenedGroup,
    /// By the difference between two good minima, which repeats a lattice's own steps.
    Difference,
    /// To the mean of several good minima, which lies near the bottom of a funnel.
    Mean,
}

const MOVES: [Move; 12] = [
    Move::ScreenedGroup,
    Move::Fresh,
    Move::Single,
    Move::Group,
    Move::Difference,
    Move::Mean,
    Move::Shake(0.4),
    Move::Shake(0.15),
    Move::Shake(0.07),
    Move::Shake(0.03),
    Move::Shake(0.008),
    Move::Shake(0.001),
];

/// A long descent would undo a shake of fewer units.
const LEAST_LONG_SHAKE: f64 = 0.05;

/// Old results count for less by this factor with each new one.
const FADING: f64 = 0.995;
/// The share of the effort that is spread evenly, whatever has paid so far.
const EXPLORATION: f64 = 0.25;

/// Far from the landmarks, a variable's unit is this share of its distance from them.
const SHARE_OF_DISTANCE: f64 = 0.3;
/// A shake's size varies by these factors, so that the sizes in `MOVES` leave no gaps.
const JITTER: Range<f64> = 0.65..1.35;
/// A step in one variable is from a thousandth of a unit to two units long.
const SINGLE_DECADES: Range<f64> = -3.0..0.3;

pub struct Moves<'a> {
    region: &'a Region,
    pub groups: Vec<Range<usize>>,
    /// For each move, its recent gains and the steps that they cost.
    gains: [f64; MOVES.len()],
    costs: [f64; MOVES.len()],
}

impl<'a> Moves<'a> {
    pub fn new(evaluator: &'a dyn Evaluator) -> Self {
        let region = evaluator.region();
        let groups = evaluator.groups();
        Self { region, groups, gains: [0.0; MOVES.len()], costs: [0.0; MOVES.len()] }
    }

    /// Picks moves in proportion to their recent gain for each step spent.
    pub fn choose(&self, random: &mut Random) -> usize {
        let rates: [f64; MOVES.len()] = std::array::from_fn(|k| self.gains[k] / (self.costs[k] + 1.0));
        let mut left = rates.iter().sum::<f64>() * random.random::<f64>();
        if left > 0.0 && !random.random_bool(EXPLORATION) {
            for (choice, rate) in rates.iter().enumerate() {
                left -= rate;
                if left < 0.0 {
                    return choice;
                }
            }
        }
        random.random_range(0..MOVES.len())
    }

    /// Picks any move but a small shake, for a method whose descents are few and long.
    pub fn choose_long(&self, random: &mut Random) -> usize {
        let is_long = |&choice: &usize| !matches!(MOVES[choice], Move::Shake(..LEAST_LONG_SHAKE));
        std::iter::repeat_with(|| self.choose(random)).find(is_long).unwrap_or_default()
    }

    /// Records what a move gained, and the steps of the descent after it.
    pub fn credit(&mut self, choice: usize, gain: f64, steps: usize) {
        self.gains[choice] = FADING * self.gains[choice] + gain;
        self.costs[choice] = FADING * self.costs[choice] + steps as f64;
    }

    pub fn is_screened(choice: usize) -> bool {
        MOVES[choice] == Move::ScreenedGroup
    }

    /// Writes a start near `from` into `x`.
    pub fn make(&self, choice: usize, from: &[f64], pool: &[Found], x: &mut [f64], random: &mut Random) {
        let axes = &self.region.axes;
        x.copy_from_slice(from);
        // Far from every landmark, a variable's own size is the only scale there is.
        let unit = |i: usize| {
            if axes[i].boxed {
                axes[i].unit
            } else {
                axes[i].unit.max(SHARE_OF_DISTANCE * (from[i] - axes[i].centre()).abs())
            }
        };
        let any_minimum = |random: &mut Random| &pool[random.random_range(0..pool.len())].x;
        match MOVES[choice] {
            Move::Fresh => self.region.any_point(x, random),
            Move::Shake(size) => {
                let size = size * random.random_range(JITTER);
                for i in 0..x.len() {
                    let least = if axes[i].integer { 0.5 } else { 0.0 };
                    x[i] += normal(random) * (size * unit(i)).max(least);
                }
            }
            Move::Difference if pool.len() > 1 => {
                let a = any_minimum(random);
                let b = any_minimum(random);
                let weight = if random.random() { 1.0 } else { random.random() };
                (0..x.len()).for_each(|i| x[i] += weight * (a[i] - b[i]));
            }
            Move::Mean if pool.len() > 1 => {
                let count = random.random_range(2..=pool.len());
                x.fill(0.0);
                (0..count).for_each(|_| crate::linalg::add_scaled(x, 1.0 / count as f64, any_minimum(random)));
            }
            Move::Group | Move::ScreenedGroup => {
                for i in self.groups[random.random_range(0..self.groups.len())].clone() {
                    x[i] = axes[i].sample(None, random);
                }
            }
            Move::Single | Move::Difference | Move::Mean => {
                let i = random.random_range(0..x.len());
                let length = unit(i) * 10f64.powf(random.random_range(SINGLE_DECADES));
                let step = length.max(f64::from(axes[i].integer));
                x[i] = match random.random_range(0..4) {
                    0 | 1 => axes[i].sample(None, random),
                    2 => x[i] + step,
                    _ => x[i] - step,
                };
            }
        }
        x.iter_mut().zip(axes).for_each(|(x, axis)| *x = axis.admit(*x));
    }
}
