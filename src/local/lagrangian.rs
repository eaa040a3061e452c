//! The method of multipliers, for many starts at once.
//!
//! It minimises `f + sum w (c + s)^2`, where an inequality's term counts only while `c + s > 0`, and then moves each
//! shift `s` by `c`. The weights and shifts are parameters of one compiled function, so each lane has its own.

use crate::error::Error;
use crate::ir::func::MAX;
use crate::ir::{Graph, Id};
use crate::local::{Bfgs, Descent, Goal, Starts};
use crate::nlp::Nlp;
use crate::nlp::constraints::Row;
use crate::nlp::region::Region;
use std::sync::Arc;

const MOST_ROUNDS: usize = 30;

pub struct Lagrangian {
    pub nlp: Arc<Nlp>,
    pub augmented: Nlp,
}

/// One descent under way.
#[derive(Clone)]
pub struct Attempt {
    pub x: Vec<f64>,
    /// A shift and a weight for each constraint.
    pub parameters: Vec<f64>,
    /// The value that the minimum is expected to have, or infinity while none is in sight.
    pub value: f64,
    pub goal: Goal,
    pub steps: usize,
    stiffness: f64,
    error: f64,
    rounds: usize,
    stalls: usize,
    is_over: bool,
}

/// What is left of a constraint's value once the part that does not break it is taken away.
fn excess(g: &mut Graph, row: &Row, value: Id) -> Id {
    let zero = g.number(0.0);
    if row.equality { value } else { g.call2(&MAX, zero, value) }
}

impl Lagrangian {
    pub fn new(nlp: Arc<Nlp>) -> Result<Self, Error> {
        let ((mut g, value), constraints) = (Graph::of(nlp.tape()), &nlp.constraints);
        let values = g.import(&constraints.tape, Graph::input);
        let terms = constraints.rows.iter().zip(values).enumerate().map(|(j, (row, value))| {
            let [shift, weight] = [0, 1].map(|k| g.input(nlp.len() + 2 * j + k));
            let shifted = g.add(value, shift);
            let excess = excess(&mut g, row, shifted);
            let square = g.powi(excess, 2);
            g.mul(weight, square)
        });
        let terms: Vec<Id> = terms.collect();
        let penalty = g.sum(&terms);
        let sum = g.add(value[0], penalty);
        Ok(Self { augmented: Nlp::new(nlp.with_only(g.extract(&[sum])))?, nlp })
    }

    pub fn attempt(&self, x: Vec<f64>, goal: Goal) -> Attempt {
        let parameters = vec![0.0; 2 * self.nlp.constraints.rows.len()];
        let mut attempt = Attempt {
            x,
            parameters,
            value: f64::INFINITY,
            goal,
            steps: 0,
            stiffness: 10.0,
            error: f64::INFINITY,
            rounds: 0,
            stalls: 0,
            is_over: false,
        };
        self.weigh(&mut attempt);
        attempt
    }

    /// Sets each weight so that its penalty's slope, one unit from the edge, is `stiffness` times the function's.
    fn weigh(&self, attempt: &mut Attempt) {
        let (axes, x) = (&self.nlp.region.axes, &attempt.x);
        let steepness = |slopes: &mut dyn Iterator<Item = (usize, f64)>| {
            let scaled =
                slopes.map(|(i, slope)| slope * axes[i].unit.max(1e-3 * x[i].abs())).filter(|slope| slope.is_finite());
            Some(scaled.map(|slope| slope * slope).sum::<f64>().sqrt()).filter(|steepness| steepness.is_normal())
        };
        let slopes = self.nlp.gradient_tape().values(x);
        let own = steepness(&mut slopes[1..].iter().copied().enumerate()).unwrap_or(1.0).max(1e-6 * slopes[0].abs());
        for (row, pair) in self.nlp.constraints.rows.iter().zip(attempt.parameters.chunks_mut(2)) {
            let values = row.at(x);
            let steepness =
                steepness(&mut row.variables.iter().copied().zip(values[1..].iter().copied())).unwrap_or(1.0);
            let weight =
                (attempt.stiffness * own / steepness.max(0.1 * row.excess(values[0])).powi(2)).clamp(1e-200, 1e200);
            // A multiplier is twice the weight times the shift. It stays as it is, and no weight falls by much.
            let weight = weight.max(0.3 * pair[1]);
            (pair[0], pair[1]) = (pair[0] * pair[1] / weight, weight);
        }
    }

    /// Takes the end of one inner descent, and prepares the next.
    fn update(&self, attempt: &mut Attempt, x: &[f64], value: f64, tolerance: f64) {
        let (region, mut error, mut idle_penalty) = (&self.nlp.region, 0.0f64, 0.0);
        let mut parameters = attempt.parameters.clone();
        for (row, pair) in self.nlp.constraints.rows.iter().zip(parameters.chunks_mut(2)) {
            let (value, scale) = row.measure(x, region);
            let step = if row.equality { value } else { value.max(-pair[0]) };
            error = error.max(if step == 0.0 {
                0.0
            } else {
                Some(step.abs() / scale).filter(|error| !error.is_nan()).unwrap_or(f64::INFINITY)
            });
            idle_penalty += pair[1] * pair[0] * pair[0];
            pair[0] += step;
        }
        attempt.rounds += 1;
        let has_fled = !value.is_finite() || region.distance(&attempt.x, x) > 1e5;
        if error <= tolerance && value < f64::INFINITY {
            (attempt.x, attempt.parameters, attempt.value, attempt.is_over) =
                (x.to_vec(), parameters, value - idle_penalty, true);
            return;
        }
        // The augmented value is a lower bound on the minimum nearby.
        let is_hopeless = attempt.rounds > 1 && value - idle_penalty > attempt.goal.worth.max(attempt.goal.best);
        let is_stalled = !(error < 0.9 * attempt.error);
        attempt.stalls += usize::from(is_stalled);
        attempt.stiffness *= if has_fled {
            100.0
        } else if error > 0.1 * attempt.error {
            10.0
        } else {
            1.0
        };
        attempt.is_over = is_hopeless || value == f64::INFINITY || attempt.stalls > 4 || attempt.rounds >= MOST_ROUNDS;
        if is_hopeless && error < 0.01 {
            attempt.value = value - idle_penalty;
        }
        if !has_fled {
            (attempt.x, attempt.parameters, attempt.error) = (x.to_vec(), parameters, error);
        }
        self.weigh(attempt);
    }

    /// Carries the attempts on until each is within `tolerance` of its constraints, or has failed.
    pub fn solve(&self, bfgs: &mut Bfgs, attempts: &mut [Attempt], tolerance: f64, is_over: &mut dyn FnMut() -> bool) {
        while attempts.iter().any(|attempt| !attempt.is_over) && !is_over() {
            bfgs.run(&mut Round { lagrangian: self, attempts, next: 0, tolerance, is_over });
        }
    }

    pub fn bfgs<'b>(&'b self, region: &'b Region) -> Bfgs<'b> {
        Bfgs::new(&self.augmented, region, 16)
    }
}

/// One inner descent for each attempt that is still open.
struct Round<'a> {
    lagrangian: &'a Lagrangian,
    attempts: &'a mut [Attempt],
    next: usize,
    tolerance: f64,
    is_over: &'a mut dyn FnMut() -> bool,
}

impl Starts for Round<'_> {
    fn next(&mut self, x: &mut [f64]) -> Option<Goal> {
        let tag = (self.next..self.attempts.len()).find(|&k| !self.attempts[k].is_over)?;
        self.next = tag + 1;
        let attempt = &self.attempts[tag];
        x.copy_from_slice(&attempt.x);
        let reach = if attempt.rounds == 0 { attempt.goal.reach } else { (0.1 * attempt.error).clamp(1e-9, 0.01) };
        Some(Goal { tag, reach, ..Goal::bottom(attempt.goal.most_steps) })
    }

    fn parameters(&self, goal: &Goal) -> &[f64] {
        &self.attempts[goal.tag].parameters
    }

    fn finished(&mut self, x: &[f64], value: f64, goal: &Goal, steps: usize) {
        self.attempts[goal.tag].steps += steps + 10;
        self.lagrangian.update(&mut self.attempts[goal.tag], x, value, self.tolerance);
    }

    fn is_over(&mut self) -> bool {
        (self.is_over)()
    }
}
