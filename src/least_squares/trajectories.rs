//! The solutions of a model's differential equations that its segments read, and their derivatives by the parameters.

use super::data::{Data, Experiment};
use super::nudges::measured_state;
use crate::budget::Budget;
use crate::ode::{Case, Course, Effort, LANES, Nudge, System, Trajectory};
use std::sync::Arc;

/// One experiment, with the times at which some row looks at it.
struct Schedule {
    experiment: Arc<Experiment>,
    course: Course,
}

pub struct Trajectories {
    schedules: Vec<Schedule>,
    /// For each segment that reads states, its schedule, and for each state and row the place of its time.
    places: Vec<Option<(usize, Vec<Vec<u32>>)>>,
    pub effort: Effort,
}

struct Solved {
    inputs: Vec<f64>,
    /// One for each parameter, or if `has_slopes` is false, just one. `None` if the solution failed.
    trajectories: Option<Vec<Trajectory>>,
    has_slopes: bool,
}

/// One thread's latest solutions, for each schedule.
#[derive(Default)]
pub struct Solutions {
    solved: Vec<Vec<Solved>>,
    /// Operations so far.
    pub work: u64,
}

/// One segment's view of its solution.
pub struct View<'a> {
    trajectories: &'a [Trajectory],
    places: &'a [Vec<u32>],
    times: usize,
    states: usize,
}

impl View<'_> {
    /// The values of a state, which is the `k`th that the segment reads, from a row on; or its derivatives by the system's
    /// parameter `by`.
    pub fn column(&self, k: usize, state: usize, by: Option<usize>, first: usize) -> impl Iterator<Item = f64> {
        let by_time = match by {
            Some(by) => &self.trajectories[by][(self.states + state) * self.times..],
            None => &self.trajectories[0][state * self.times..],
        };
        self.places[k][first..].iter().map(|&place| by_time[place as usize])
    }
}

impl Schedule {
    fn places_of(&self, times: &[f64]) -> Vec<u32> {
        times.iter().map(|time| self.course.times.partition_point(|other| other < time) as u32).collect()
    }

    /// The inputs of the differential equations at these parameters.
    fn inputs(&self, at: &[f64]) -> Vec<f64> {
        self.experiment.parameters.iter().map(|&i| at[i]).chain(self.experiment.constants.iter().copied()).collect()
    }
}

impl Trajectories {
    pub fn new(data: &Data, effort: Effort) -> Self {
        let mut schedules = Vec::<Schedule>::new();
        let mut numbers = rustc_hash::FxHashMap::default();
        let mut schedule_of_segment = vec![None; data.segments.len()];
        for (k, segment) in data.segments.iter().enumerate() {
            let Some(experiment) = &segment.experiment else { continue };
            let constants: Vec<u64> = experiment.constants.iter().map(|x| x.to_bits()).collect();
            let held = (!experiment.held.inputs.is_empty()).then_some(Arc::as_ptr(&experiment.held));
            let number = *numbers.entry((&experiment.parameters, constants, held)).or_insert(schedules.len());
            if number == schedules.len() {
                let course = Course { held: experiment.held.clone(), ..Course::default() };
                schedules.push(Schedule { experiment: experiment.clone(), course });
            }
            schedules[number].course.times.extend(segment.states.iter().flat_map(|(_, times)| times.iter()));
            schedule_of_segment[k] = Some(number);
        }
        for Schedule { course: Course { times, .. }, .. } in &mut schedules {
            times.sort_unstable_by(f64::total_cmp);
            times.dedup();
        }
        let places = data.segments.iter().zip(schedule_of_segment).map(|(segment, number)| {
            let schedule = &schedules[number?];
            Some((number?, segment.states.iter().map(|(_, times)| schedule.places_of(times)).collect()))
        });
        Self { places: places.collect(), schedules, effort }
    }

    /// Has each solution move this share of the way to every measured value of a state. Returns whether there are any.
    pub fn follow(&mut self, data: &Data, share: f64) -> bool {
        for (segment, places) in data.segments.iter().zip(&self.places) {
            let (Some((k, places)), Some((state, values))) = (places, measured_state(segment)) else { continue };
            let nudges = places[0].iter().zip(values).map(|(&place, value)| Nudge {
                place: place as usize,
                state,
                value,
                share,
            });
            self.schedules[*k].course.nudges.extend(nudges.filter(|nudge| nudge.value.is_finite()));
        }
        self.schedules.iter_mut().for_each(|schedule| schedule.course.nudges.sort_by_cached_key(|nudge| nudge.place));
        self.schedules.iter().any(|schedule| !schedule.course.nudges.is_empty())
    }

    /// How many times are asked for in all.
    pub fn times(&self) -> usize {
        self.schedules.iter().map(|schedule| schedule.course.times.len()).sum()
    }

    fn solve(
        &self,
        system: &System,
        k: usize,
        cases: &[Case],
        solutions: &mut Solutions,
        budget: &Budget,
    ) -> Vec<Option<Trajectory>> {
        let (trajectories, evaluations) = system.solve(cases, &self.schedules[k].course, self.effort, budget);
        solutions.work += evaluations * system.cost;
        trajectories
    }

    /// Solves for up to [`LANES`] sets of parameters at once, without derivatives, before they are asked for.
    pub fn solve_ahead(&self, system: &System, sets: &[Vec<f64>], solutions: &mut Solutions, budget: &Budget) {
        solutions.solved.resize_with(self.schedules.len(), Vec::new);
        for (k, schedule) in self.schedules.iter().enumerate() {
            let inputs: Vec<Vec<f64>> = sets.iter().map(|at| schedule.inputs(at)).collect();
            let cases: Vec<Case> = inputs.iter().map(|inputs| Case { inputs, by: None }).collect();
            let trajectories = self.solve(system, k, &cases, solutions, budget);
            let solved = inputs.into_iter().zip(trajectories).map(|(inputs, trajectory)| Solved {
                inputs,
                trajectories: trajectory.map(|trajectory| vec![trajectory]),
                has_slopes: false,
            });
            solutions.solved[k] = solved.collect();
        }
    }

    /// A segment's solution at these parameters, unless it fails. A new one has its derivatives, since they take only lanes that would be idle.
    pub fn view<'a>(
        &'a self,
        system: &System,
        segment: usize,
        at: &[f64],
        needs_slopes: bool,
        solutions: &'a mut Solutions,
        budget: &Budget,
    ) -> Option<View<'a>> {
        let (k, places) = self.places[segment].as_ref()?;
        let inputs = self.schedules[*k].inputs(at);
        solutions.solved.resize_with(self.schedules.len(), Vec::new);
        let known = solutions.solved[*k]
            .iter()
            .position(|solved| solved.inputs == inputs && (solved.has_slopes || !needs_slopes));
        if known.is_none() {
            let each = (0..system.parameters.max(1))
                .map(|by| Case { inputs: &inputs, by: (by < system.parameters).then_some(by) });
            let cases: Vec<Case> = each.collect();
            let trajectories =
                cases.chunks(LANES).flat_map(|batch| self.solve(system, *k, batch, solutions, budget)).collect();
            solutions.solved[*k] = vec![Solved { inputs, trajectories, has_slopes: true }];
        }
        let trajectories = solutions.solved[*k][known.unwrap_or(0)].trajectories.as_deref()?;
        Some(View { trajectories, places, times: self.schedules[*k].course.times.len(), states: system.states })
    }
}
