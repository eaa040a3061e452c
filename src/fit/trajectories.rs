//! The solutions of a model's differential equations that its segments read, and their derivatives by the parameters.

use super::data::{Data, Experiment};
use crate::budget::Budget;
use crate::ode::{Case, Effort, LANES, System, Trajectory};
use std::sync::Arc;

/// One experiment, with the ascending times at which some row looks at it.
struct Schedule {
    experiment: Arc<Experiment>,
    times: Vec<f64>,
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
pub struct Memory {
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
        let own = by.map_or(&self.trajectories[0][state * self.times..], |by| {
            &self.trajectories[by][(self.states + state) * self.times..]
        });
        self.places[k][first..].iter().map(|&place| own[place as usize])
    }
}

impl Schedule {
    fn inputs(&self, at: &[f64]) -> Vec<f64> {
        self.experiment.parameters.iter().map(|&i| at[i]).chain(self.experiment.constants.iter().copied()).collect()
    }
}

impl Trajectories {
    pub fn new(data: &Data, effort: Effort) -> Self {
        let mut schedules = Vec::<Schedule>::new();
        let mut numbers = rustc_hash::FxHashMap::default();
        let mut number = |experiment: &Arc<Experiment>| {
            let key =
                (experiment.parameters.clone(), experiment.constants.iter().map(|x| x.to_bits()).collect::<Vec<_>>());
            *numbers.entry(key).or_insert_with(|| {
                schedules.push(Schedule { experiment: experiment.clone(), times: Vec::new() });
                schedules.len() - 1
            })
        };
        let own: Vec<Option<usize>> =
            data.segments.iter().map(|segment| segment.experiment.as_ref().map(&mut number)).collect();
        for (segment, k) in data.segments.iter().zip(&own).filter_map(|(segment, k)| Some((segment, (*k)?))) {
            schedules[k].times.extend(segment.states.iter().flat_map(|(_, times)| times.iter()));
        }
        for Schedule { times, .. } in &mut schedules {
            times.sort_unstable_by(f64::total_cmp);
            times.dedup();
        }
        let places = data.segments.iter().zip(own).map(|(segment, k)| {
            let all = &schedules[k?].times;
            let places = segment
                .states
                .iter()
                .map(|(_, times)| times.iter().map(|time| all.partition_point(|other| other < time) as u32).collect());
            Some((k?, places.collect()))
        });
        Self { places: places.collect(), schedules, effort }
    }

    /// How many times are asked for in all.
    pub fn times(&self) -> usize {
        self.schedules.iter().map(|schedule| schedule.times.len()).sum()
    }

    fn solve(
        &self,
        system: &System,
        k: usize,
        cases: &[Case],
        memory: &mut Memory,
        budget: &Budget,
    ) -> Vec<Option<Trajectory>> {
        let (trajectories, evaluations) = system.solve(cases, &self.schedules[k].times, self.effort, budget);
        memory.work += evaluations * system.cost;
        trajectories
    }

    /// Solves for up to [`LANES`] sets of parameters at once, without derivatives, before they are asked for.
    pub fn prepare(&self, system: &System, sets: &[Vec<f64>], memory: &mut Memory, budget: &Budget) {
        memory.solved.resize_with(self.schedules.len(), Vec::new);
        for (k, schedule) in self.schedules.iter().enumerate() {
            let inputs: Vec<Vec<f64>> = sets.iter().map(|at| schedule.inputs(at)).collect();
            let cases: Vec<Case> = inputs.iter().map(|inputs| Case { inputs, by: None }).collect();
            let trajectories = self
                .solve(system, k, &cases, memory, budget)
                .into_iter()
                .map(|trajectory| trajectory.map(|own| vec![own]));
            memory.solved[k] = inputs
                .into_iter()
                .zip(trajectories)
                .map(|(inputs, trajectories)| Solved { inputs, trajectories, has_slopes: false })
                .collect();
        }
    }

    /// `None` if the solution fails. A new one has its derivatives, since they take only lanes that would be idle.
    pub fn view<'a>(
        &'a self,
        system: &System,
        segment: usize,
        at: &[f64],
        needs_slopes: bool,
        memory: &'a mut Memory,
        budget: &Budget,
    ) -> Option<View<'a>> {
        let (k, places) = self.places[segment].as_ref()?;
        let inputs = self.schedules[*k].inputs(at);
        memory.solved.resize_with(self.schedules.len(), Vec::new);
        let known = memory.solved[*k].iter().position(|own| own.inputs == inputs && (own.has_slopes || !needs_slopes));
        if known.is_none() {
            let each = (0..system.parameters.max(1))
                .map(|by| Case { inputs: &inputs, by: (by < system.parameters).then_some(by) });
            let cases: Vec<Case> = each.collect();
            let trajectories =
                cases.chunks(LANES).flat_map(|batch| self.solve(system, *k, batch, memory, budget)).collect();
            memory.solved[*k] = vec![Solved { inputs, trajectories, has_slopes: true }];
        }
        let trajectories = memory.solved[*k][known.unwrap_or(0)].trajectories.as_deref()?;
        Some(View { trajectories, places, times: self.schedules[*k].times.len(), states: system.states })
    }
}
