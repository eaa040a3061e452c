//! The states of differential equations at one time.

use super::binding::Body;
use super::procedure::{Calculus, Notes, Operation, Own, Procedure, procedure_behind};
use crate::budget::Budget;
use crate::error::Error;
use crate::ir::{FIRST_BOUND, Graph, Id, Tape};
use crate::ode::{Case, Course, Effort, LANES, System};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::sync::Arc;

const FINE: Effort = Effort { tolerance: 1e-11, most_steps: 20_000 };
/// A solution's error is estimated by another of this effort.
const COARSE: Effort = Effort { tolerance: 1e-10, ..FINE };
/// Slopes at many points only guide a search.
const GUIDING: Effort = Effort { tolerance: 1e-8, ..FINE };
/// The least error that is assumed, as a share of the greatest state.
const LEAST_ERROR: f64 = 1e-12;
/// A solution that has used up its steps has evaluated the rates at least so often in each.
const LEAST_STAGES: usize = 6;
/// In compiled operations, what each state costs the method beside an evaluation of the rates.
const STAGE_COST: u64 = 300;
/// The evaluations of the rates that a solution usually takes.
const USUAL_EVALUATIONS: usize = 1000;

/// Its arguments are the parameters and then the time.
struct Solution {
    system: Arc<System>,
    /// Whether its numbers are the states' derivatives by the arguments, and not the states.
    is_jacobian: bool,
}

/// The lanes of a solution share their times. A lane is asked for some of the points, which have the same parameters.
type Lane<'a> = (&'a [usize], Option<usize>);

impl Solution {
    /// Fills in the `values` at the points of some lanes. Returns the lanes that failed, and the evaluations of the rates.
    fn run<'a>(
        &self,
        points: &[&[f64]],
        lanes: &[Lane<'a>],
        effort: Effort,
        values: &mut [Vec<f64>],
    ) -> (Vec<Lane<'a>>, u64) {
        let System { states, parameters, .. } = *self.system;
        let mut times: Vec<f64> =
            lanes.iter().flat_map(|(asked, _)| asked.iter().map(|&p| points[p][parameters])).collect();
        times.sort_by(f64::total_cmp);
        times.dedup();
        let course = Course { times, ..Course::default() };
        let cases: Vec<Case> =
            lanes.iter().map(|&(asked, by)| Case { inputs: &points[asked[0]][..parameters], by }).collect();
        let (trajectories, evaluations) = self.system.solve(&cases, &course, effort, Budget::endless());
        let mut failed = Vec::new();
        for (&(asked, by), trajectory) in lanes.iter().zip(trajectories) {
            let Some(trajectory) = trajectory else {
                failed.push((asked, by));
                continue;
            };
            for &p in asked {
                let place = course.times.partition_point(|&time| time < points[p][parameters]);
                let line = |j: usize| trajectory[j * course.times.len() + place];
                match by {
                    None => (0..states).for_each(|j| values[p][j] = line(j)),
                    Some(k) => (0..states).for_each(|j| values[p][j * (parameters + 1) + k] = line(states + j)),
                }
            }
        }
        (failed, evaluations)
    }

    fn spend(&self, evaluations: u64, notes: &Notes) {
        notes.spend((evaluations * (self.system.cost + STAGE_COST * self.system.states as u64)) as usize);
    }

    fn solve(&self, points: &[&[f64]], effort: Effort, notes: &Notes) -> Vec<Vec<f64>> {
        let System { states, parameters, .. } = *self.system;
        // The slopes by the time have a formula.
        let unknown = if self.is_jacobian { [vec![f64::NAN; parameters], vec![0.0]].concat() } else { vec![f64::NAN] };
        let mut values = vec![unknown.repeat(states); points.len()];
        let mut order: Vec<usize> = (0..points.len()).filter(|&p| points[p].iter().all(|x| x.is_finite())).collect();
        order.sort_by(|&p, &q| points[p].partial_cmp(points[q]).expect("they are finite"));
        let wanted: Vec<Option<usize>> =
            if self.is_jacobian { (0..parameters).map(Some).collect() } else { vec![None] };
        let alike = order.chunk_by(|&p, &q| points[p][..parameters] == points[q][..parameters]);
        let lanes: Vec<Lane> = alike.flat_map(|asked| wanted.iter().map(move |&by| (asked, by))).collect();
        let mut batches: Vec<Vec<Lane>> = lanes.chunks(LANES).map(<[Lane]>::to_vec).collect();
        // The last lane that failed at a time of its own after the start. Its solution reaches no later time either.
        let mut dead_end: Option<Lane> = None;
        while let Some(batch) = batches.pop() {
            let is_beyond = |(end, own_by): Lane| {
                let is_later = |&(asked, by): &Lane| {
                    let (x, end) = (points[asked[0]], points[end[0]]);
                    by == own_by && x[..parameters] == end[..parameters] && x[parameters] > end[parameters]
                };
                batch.iter().all(is_later)
            };
            if dead_end.is_some_and(is_beyond) {
                continue;
            }
            let (failed, evaluations) = self.run(points, &batch, effort, &mut values);
            self.spend(evaluations, notes);
            let time = |p: &usize| points[*p][parameters];
            let has_one_time = batch.iter().flat_map(|(asked, _)| *asked).all(|p| time(p) == time(&batch[0].0[0]));
            if has_one_time && evaluations as usize > LEAST_STAGES * effort.most_steps {
                failed.iter().for_each(|(asked, _)| notes.fail(points[asked[0]]));
            }
            if has_one_time && time(&batch[0].0[0]) > self.system.start {
                dead_end = failed.first().copied().or(dead_end);
            }
            // A solution may have blown up only after the time at which it was wanted. The earlier times are tried first.
            for (asked, by) in failed.into_iter().filter(|_| !has_one_time) {
                let parts = asked.chunks(if batch.len() == 1 { asked.len().div_ceil(2) } else { asked.len() });
                batches.extend(parts.rev().map(|part| vec![(part, by)]));
            }
        }
        values
    }
}

impl Procedure for Solution {
    fn arguments(&self) -> usize {
        self.system.parameters + 1
    }

    fn size(&self) -> usize {
        let lanes = if self.is_jacobian { self.system.parameters } else { 1 };
        lanes * USUAL_EVALUATIONS * (self.system.cost as usize + STAGE_COST as usize * self.system.states)
            / (LANES * LANES)
    }

    fn values(&self, x: &[f64], notes: &Notes) -> Vec<f64> {
        self.solve(&[x], FINE, notes).remove(0)
    }

    fn values_at_each(&self, points: &[&[f64]], notes: &Notes) -> Vec<Vec<f64>> {
        let is_search = points.iter().any(|x| x[..self.system.parameters] != points[0][..self.system.parameters]);
        self.solve(points, if self.is_jacobian && is_search { GUIDING } else { FINE }, notes)
    }

    fn errors(&self, x: &[f64], values: &[f64], notes: &Notes) -> Vec<f64> {
        let least = LEAST_ERROR * values.iter().fold(0.0, |most, value| value.abs().max(most));
        self.solve(&[x], COARSE, notes)[0]
            .iter()
            .zip(values)
            .map(|(coarse, fine)| 0.5 * (coarse - fine).abs() + least)
            .collect()
    }

    fn landmarks(&self, from: &[f64], to: &[f64], notes: &Notes) -> Option<Vec<f64>> {
        let ((first, parameters), (last, others)) = (from.split_last()?, to.split_last()?);
        if parameters != others || !from.iter().chain(to).all(|x| x.is_finite()) {
            return None;
        }
        // Derivatives change where their states do, which a formula reads too.
        if self.is_jacobian || first == last {
            return Some(Vec::new());
        }
        let (times, evaluations) = self.system.landmarks(parameters, [*first, *last], GUIDING);
        self.spend(evaluations, notes);
        Some(times?.into_iter().map(|time| (time - first) / (last - first)).collect())
    }

    fn slope(&self, g: &mut Graph, own: Own, place: usize, k: usize) -> Option<Id> {
        let System { rates, parameters, .. } = &*self.system;
        let rate = (!self.is_jacobian && k == *parameters).then(|| rates.extract(&rates.outputs[place..=place]))?;
        Some(g.import(&rate, |g, i| if i <= *parameters { g.input(i) } else { own(g, i - parameters - 1) })[0])
    }

    fn jacobian(&self) -> Option<Arc<dyn Procedure>> {
        (!self.is_jacobian).then(|| Arc::new(Self { system: self.system.clone(), is_jacobian: true }) as _)
    }
}

/// Whether a tape reads the derivatives of states by their parameters.
pub(super) fn reads_slopes_of_states(tape: &Tape) -> bool {
    tape.loops
        .iter()
        .any(|repeated| procedure_behind::<Solution>(repeated).is_some_and(|solution| solution.is_jacobian))
}

/// The differential equations of a problem.
pub struct Flow {
    operation: Arc<Operation>,
    parameters: Vec<Id>,
    equations: Equations,
    /// For each integrand, the equations with its integral as one more state.
    extensions: RefCell<FxHashMap<Id, Flow>>,
}

/// Differential equations as nodes of a graph.
pub struct Equations {
    /// The inputs that stand for the time and the states in the rates.
    pub bound: Vec<Id>,
    pub rates: Vec<Id>,
    /// The states at the time `start`.
    pub initial: Vec<Id>,
    pub start: f64,
}

impl Flow {
    pub fn state(&self, g: &mut Graph, state: usize, time: Id) -> Id {
        self.operation.node(g, state, &[&self.parameters[..], &[time]].concat())
    }
}

impl Calculus {
    pub fn flow(&self, g: &mut Graph, equations: Equations, budget: &Budget) -> Result<Flow, Error> {
        let Equations { bound, rates, initial, start } = &equations;
        let Body { tape, parameters } = Body::cut(g, &[&rates[..], initial].concat(), bound, 0);
        let (rates, initial) = tape.outputs.split_at(rates.len());
        let initial = Tape { inputs: parameters.len(), ..tape.extract(initial) };
        let system = Arc::new(System::new(tape.extract(rates), initial, parameters.len(), *start, budget)?);
        Ok(Flow {
            operation: Operation::new(Arc::new(Solution { system, is_jacobian: false }), rates.len(), &self.notes),
            parameters,
            equations,
            extensions: RefCell::default(),
        })
    }

    /// The integral from the initial time of a smooth formula of the states, as one more state, which is many times faster
    /// than quadrature. `None` for any other integral.
    pub fn integral_along(
        &self,
        g: &mut Graph,
        flow: &Flow,
        integrand: Id,
        t: Id,
        [from, to]: [Id; 2],
        budget: &Budget,
    ) -> Option<Id> {
        let Equations { bound, rates, initial, start } = &flow.equations;
        let is_from_start = g.constant(from).is_some_and(|from| from.value == *start);
        let is_finite = g.constant(to).is_none_or(|to| to.value.abs() < f64::MAX);
        if t != bound[0] || !is_from_start || !is_finite {
            return None;
        }
        let states: Vec<(Id, Id)> = (0..rates.len()).map(|k| (flow.state(g, k, t), bound[1 + k])).collect();
        let rate = g.with_replaced(integrand, &states);
        if rate == integrand {
            return None;
        }
        let mut extensions = flow.extensions.borrow_mut();
        if let Entry::Vacant(place) = extensions.entry(rate) {
            let body = Body::cut(g, &[rate], bound, 0);
            // Quadrature is made for kinks, singular points and narrow peaks, and the solver's control of errors is not.
            if body.tape.has_operators() || !body.is_smooth() || body.may_hide_peak(body.parameters.len() + 1) {
                return None;
            }
            let extended = Equations {
                bound: [&bound[..], &[g.input(FIRST_BOUND + bound.len())]].concat(),
                rates: [&rates[..], &[rate]].concat(),
                initial: [&initial[..], &[g.number(0.0)]].concat(),
                start: *start,
            };
            place.insert(self.flow(g, extended, budget).ok()?);
        }
        Some(extensions[&rate].state(g, rates.len(), to))
    }
}
