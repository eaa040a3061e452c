//! The states of differential equations at one time.

use super::binding::Body;
use super::procedure::{Calculus, Notes, Operation, Own, Procedure};
use crate::budget::Budget;
use crate::error::Error;
use crate::ir::{Graph, Id, Tape};
use crate::ode::{Case, Course, Effort, LANES, System};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

const FINE: Effort = Effort { tolerance: 1e-11, most_steps: 20_000 };
/// A solution's error is estimated by another of this effort.
const COARSE: Effort = Effort { tolerance: 1e-10, ..FINE };
/// The least error that is assumed, as a share of the greatest state.
const LEAST_ERROR: f64 = 1e-12;
/// The evaluations of the rates that a solution usually takes.
const USUAL_EVALUATIONS: usize = 1000;

/// Its arguments are the parameters and then the time.
struct Solution {
    system: Arc<AssertUnwindSafe<System>>,
    /// Whether its numbers are the states' derivatives by the arguments, and not the states.
    is_jacobian: bool,
}

impl Solution {
    fn solve(&self, x: &[f64], effort: Effort, notes: &Notes) -> Vec<f64> {
        let System { states, parameters, cost, .. } = self.system.0;
        let course = Course { times: vec![x[parameters]], ..Course::default() };
        let wanted: Vec<Option<usize>> =
            if self.is_jacobian { (0..parameters).map(Some).collect() } else { vec![None] };
        let mut values = vec![f64::NAN; if self.is_jacobian { states * x.len() } else { states }];
        for batch in wanted.chunks(LANES).filter(|_| x.iter().all(|x| x.is_finite())) {
            let cases: Vec<Case> = batch.iter().map(|&by| Case { inputs: &x[..parameters], by }).collect();
            let (trajectories, evaluations) = self.system.solve(&cases, &course, effort, Budget::endless());
            notes.spend((evaluations * cost) as usize);
            for (by, trajectory) in batch.iter().zip(trajectories) {
                match (by, trajectory) {
                    (None, Some(trajectory)) => values = trajectory,
                    (Some(k), Some(trajectory)) => {
                        (0..states).for_each(|j| values[j * x.len() + k] = trajectory[states + j])
                    }
                    (_, None) if evaluations as usize > effort.most_steps => notes.fail(),
                    (_, None) => {}
                }
            }
        }
        if self.is_jacobian {
            // The slopes by the time have a formula.
            (0..states).for_each(|j| values[j * x.len() + parameters] = 0.0);
        }
        values
    }
}

impl Procedure for Solution {
    fn arguments(&self) -> usize {
        self.system.parameters + 1
    }

    fn size(&self) -> usize {
        let batches = if self.is_jacobian { self.system.parameters.div_ceil(LANES) } else { 1 };
        batches * USUAL_EVALUATIONS * self.system.cost as usize / LANES
    }

    fn values(&self, x: &[f64], notes: &Notes) -> Vec<f64> {
        self.solve(x, FINE, notes)
    }

    fn errors(&self, x: &[f64], values: &[f64], notes: &Notes) -> Vec<f64> {
        let least = LEAST_ERROR * values.iter().fold(0.0, |most, value| value.abs().max(most));
        self.solve(x, COARSE, notes)
            .iter()
            .zip(values)
            .map(|(coarse, fine)| 0.5 * (coarse - fine).abs() + least)
            .collect()
    }

    fn slope(&self, g: &mut Graph, own: Own, place: usize, k: usize) -> Option<Id> {
        let System { rates, parameters, .. } = &self.system.0;
        let rate = (!self.is_jacobian && k == *parameters).then(|| rates.extract(&rates.outputs[place..=place]))?;
        Some(g.import(&rate, |g, i| if i <= *parameters { g.input(i) } else { own(g, i - parameters - 1) })[0])
    }

    fn jacobian(&self) -> Option<Arc<dyn Procedure>> {
        (!self.is_jacobian).then(|| Arc::new(Self { system: self.system.clone(), is_jacobian: true }) as _)
    }
}

/// The differential equations of a problem.
#[derive(Clone)]
pub struct Flow {
    operation: Arc<Operation>,
    parameters: Vec<Id>,
}

impl Flow {
    pub fn state(&self, g: &mut Graph, state: usize, time: Id) -> Id {
        self.operation.node(g, state, &[&self.parameters[..], &[time]].concat())
    }
}

impl Calculus {
    /// `bound` are the inputs that stand for the time and the states in the `rates`. The `initial` values hold at `start`.
    pub fn flow(
        &self,
        g: &mut Graph,
        bound: &[Id],
        rates: &[Id],
        initial: &[Id],
        start: f64,
        budget: &Budget,
    ) -> Result<Flow, Error> {
        let Body { tape, parameters } = Body::cut(g, &[rates, initial].concat(), bound, 0);
        let (rates, initial) = tape.outputs.split_at(rates.len());
        let initial = Tape { inputs: parameters.len(), ..tape.extract(initial) };
        let system =
            Arc::new(AssertUnwindSafe(System::new(tape.extract(rates), initial, parameters.len(), start, budget)?));
        Ok(Flow {
            operation: Operation::new(Arc::new(Solution { system, is_jacobian: false }), rates.len(), &self.notes),
            parameters,
        })
    }
}
