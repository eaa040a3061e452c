//! The integration of all lanes in one direction from the start, with the control of their steps.
//!
//! The control follows Hairer, Nørsett and Wanner, "Solving Ordinary Differential Equations I", II.4.

use super::course::Course;
use super::explicit::DormandPrince;
use super::sizes::Sizes;
use super::stiff::Extrapolation;
use super::switches::{Span, Switch};
use super::system::{Case, LANES, Line, Method, Rates, Step, System, lanes};
use crate::budget::Budget;
use crate::ir::lanes::simd::{Width, dispatch};
use crate::sorting::SortByValue;

const SAFETY: f64 = 0.85;
const MOST_GROWTH: f64 = 6.0;
const MOST_SHRINKING: f64 = 0.1;
/// The first step, as a share of the way to the first time.
const FIRST_STEP: f64 = 0.1;
/// A step of this share of the time that has passed is taken whatever its error, which gets past a jump. A solution
/// whose steps go on shrinking for so many of them has blown up.
const SHORTEST_STEP: f64 = 1e-13;
const MOST_SHORTEST_STEPS: usize = 30;
/// Steps that each switch, each change of an input, and each time that is reached add to a solution's allowance.
const STEPS_FOR_A_STOP: usize = 20;
/// The forcing may be cut into so many stretches for each step that is allowed, up to a limit that `docs/fitting.md` states.
const STRETCHES_FOR_A_STEP: usize = 10;
const MOST_STRETCHES: usize = 200_000;
/// Operations in one of interval arithmetic, roughly.
const INTERVAL_COST: u64 = 20;
/// A lane is stiff once so many more steps were near the edge of stability than were not.
const STIFF_STEPS: i32 = 15;
/// The clock is read after about so many operations of one stage of a step.
const WORK_BETWEEN_LOOKS: u64 = 250_000;
/// At a tolerance of 1e-8, so many steps follow about one period of an oscillation.
const STEPS_BETWEEN_LANDMARKS: usize = 64;
/// A stiff step, or one near the edge of stability, goes about as far as so many of them.
const WORTH_OF_A_LONG_STEP: usize = 8;

#[derive(Clone, Copy)]
pub struct Effort {
    /// The relative error that each step may make.
    pub tolerance: f64,
    /// The steps allowed, beside some for each place where a solution must stop.
    pub most_steps: usize,
}

/// For each state, and then each state's derivative by the parameter if there is one, its value at each time.
pub type Trajectory = Vec<f64>;

/// The part of a course that lies on one side of the start.
pub struct Way<'a> {
    pub system: &'a System,
    pub course: &'a Course,
    /// 1 forwards in time, and -1 backwards.
    pub direction: f64,
    /// Its times as ascending distances from the start, with their places among all. There is at least one.
    pub times: Vec<(f64, usize)>,
    pub effort: Effort,
    pub budget: &'a Budget,
}

impl Way<'_> {
    fn time(&self, distance: f64) -> f64 {
        self.system.start + self.direction * distance
    }
}

struct Lane {
    /// The index of the next time that is asked for.
    next: usize,
    /// The switches ahead, as distances from the start, the nearest last.
    switches: Vec<Switch>,
    steps_left: usize,
    shortest_steps: usize,
    stiffness: i32,
    trajectory: Option<Trajectory>,
}

/// The times of each switch, and of one in so many steps.
#[derive(Default)]
pub struct Landmarks {
    pub times: Vec<f64>,
    steps_since: usize,
}

impl Landmarks {
    fn step_to(&mut self, time: f64, is_long: bool, is_switch: bool) {
        self.steps_since += if is_long { WORTH_OF_A_LONG_STEP } else { 1 };
        if is_switch || self.steps_since >= STEPS_BETWEEN_LANDMARKS {
            self.times.push(time);
            self.steps_since = 0;
        }
    }
}

pub struct Pass<'a> {
    way: &'a Way<'a>,
    cases: &'a [Case<'a>],
    rates: Rates<'a>,
    pub sizes: Sizes,
    /// From the start to the nearest other time that is asked for.
    first_gap: f64,
    /// The distance at which a held input next changes, or the way ends.
    leg_end: f64,
    elapsed: Line,
    step: Line,
    y: Vec<Line>,
    /// Whether a state has been changed since the last step.
    is_disturbed: bool,
    lanes: Vec<Lane>,
    /// Those of a pass with one lane, if they are wanted.
    pub landmarks: Option<Landmarks>,
}

impl<'a> Pass<'a> {
    /// It fills in its part of each case's trajectory, and passes over a case that has none.
    pub fn new(way: &'a Way, cases: &'a [Case], trajectories: Vec<Option<Trajectory>>) -> Self {
        let system = way.system;
        let initial = system.initial_values(cases, |inputs| way.course.held.at(system.start, inputs));
        let first_gap = way.times.iter().map(|&(time, _)| time).find(|&time| time > 0.0).unwrap_or(1.0);
        let steps_left = way.effort.most_steps;
        let lane = |trajectory| Lane {
            next: 0,
            switches: Vec::new(),
            steps_left,
            shortest_steps: 0,
            stiffness: 0,
            trajectory,
        };
        Self {
            way,
            cases,
            rates: system.rates_of(cases),
            sizes: Sizes::new(&initial, system.states),
            first_gap,
            leg_end: 0.0,
            elapsed: [0.0; LANES],
            step: [FIRST_STEP * first_gap; LANES],
            y: initial,
            is_disturbed: false,
            lanes: trajectories.into_iter().map(lane).collect(),
            landmarks: None,
        }
    }

    fn is_running<M: Method>(&self, k: usize) -> bool {
        let Some(lane) = self.lanes.get(k) else { return false };
        lane.trajectory.is_some()
            && self.elapsed[k] < self.leg_end
            && (lane.stiffness >= STIFF_STEPS) == M::IS_FOR_STIFF
    }

    /// Records the times that a lane has reached, and then nudges it.
    fn record(&mut self, k: usize) {
        let Way { course, times, system, .. } = self.way;
        let lane = &mut self.lanes[k];
        while let Some(&(_, place)) = times.get(lane.next).filter(|(time, _)| *time <= self.elapsed[k]) {
            if let Some(trajectory) = &mut lane.trajectory {
                self.y.iter().enumerate().for_each(|(i, y)| trajectory[i * course.times.len() + place] = y[k]);
            }
            for nudge in course.nudges_at(place) {
                self.y[nudge.state][k] += nudge.share * (nudge.value - self.y[nudge.state][k]);
                if let Some(slope) = self.y.get_mut(system.states + nudge.state) {
                    slope[k] *= 1.0 - nudge.share;
                }
                self.is_disturbed = true;
            }
            lane.next += 1;
            lane.steps_left += STEPS_FOR_A_STOP;
        }
    }

    /// Where a lane's next step must end at the latest.
    fn goal(&self, k: usize) -> f64 {
        let lane = &self.lanes[k];
        let side = lane.switches.last().map(|next| next.between[usize::from(self.elapsed[k] >= next.between[0])]);
        self.way.times[lane.next].0.min(self.leg_end).min(side.unwrap_or(f64::INFINITY))
    }

    /// Drops the switches that a lane has passed. At one whose time moves with the parameter, the states' derivatives jump by
    /// the jump in their rates times that shift.
    fn meet_switches(&mut self, k: usize) {
        let switches = &mut self.lanes[k].switches;
        while switches.pop_if(|switch| self.elapsed[k] >= switch.between[1]).is_some() {}
        if let Some(&Switch { between, shift }) = switches.last()
            && self.elapsed[k] == between[0]
            && shift != 0.0
        {
            let [before, after] = between.map(|distance| {
                let mut rates = self.y.clone();
                self.rates.at(&[self.way.time(distance); LANES], &self.y, &mut rates);
                rates
            });
            let states = self.rates.states();
            (0..states).for_each(|i| self.y[states + i][k] += (before[i][k] - after[i][k]) * shift);
        }
    }

    /// Whether a lane's step is taken, given the norm of its error. Chooses the next step, or gives the lane up.
    #[inline(always)]
    fn control_step<M: Method>(&mut self, k: usize, length: f64, norm: f64) -> bool {
        let is_shortest = length <= SHORTEST_STEP * self.elapsed[k].max(self.first_gap);
        let is_taken = norm <= 1.0 || (is_shortest && norm.is_finite());
        let change = if norm.is_nan() { 0.0 } else { SAFETY * f64::from((norm as f32).powf(-1.0 / M::ORDER as f32)) };
        let wanted = length * change.clamp(MOST_SHRINKING, MOST_GROWTH);
        // A step that was cut short at one of the times says little of the next.
        self.step[k] = if is_taken && length < self.step[k] { wanted.max(self.step[k]) } else { wanted };
        let lane = &mut self.lanes[k];
        lane.shortest_steps = if is_shortest { lane.shortest_steps + usize::from(wanted < length) } else { 0 };
        if lane.steps_left == 0 || lane.shortest_steps > MOST_SHORTEST_STEPS {
            lane.trajectory = None;
            return false;
        }
        lane.steps_left -= 1;
        is_taken
    }

    /// Moves a lane to its part of `next`, which lies `length` on the way to its goal.
    #[inline(always)]
    fn take_step(&mut self, k: usize, length: f64, goal: f64, next: &[Line]) {
        self.elapsed[k] = if length < goal - self.elapsed[k] { self.elapsed[k] + length } else { goal };
        for i in 0..next.len() {
            self.y[i][k] = next[i][k];
            self.sizes.reach(i, k, next[i][k]);
        }
        if let Some(landmarks) = &mut self.landmarks {
            let is_switch = self.lanes[k].switches.last().is_some_and(|next| self.elapsed[k] >= next.between[0]);
            landmarks.step_to(self.way.time(self.elapsed[k]), self.lanes[k].stiffness > 0, is_switch);
        }
        self.record(k);
        self.meet_switches(k);
    }

    /// Runs the lanes that are for this method, until each is at the end of the leg or is for the other.
    #[inline(always)]
    fn advance<M: Method>(&mut self, method: &mut M) {
        let Way { direction, effort, budget, .. } = *self.way;
        let mut next = self.y.clone();
        let mut errors = self.y.clone();
        let mut has_moved = [false; LANES];
        let look_every = (WORK_BETWEEN_LOOKS / (self.rates.cost() + method.cost())).max(1);
        self.is_disturbed = true;
        for round in 1u64.. {
            let goals = lanes(|k| if self.is_running::<M>(k) { self.goal(k) } else { f64::NAN });
            if goals.iter().all(|goal| goal.is_nan()) {
                break;
            }
            let lengths = lanes(|k| if goals[k].is_nan() { 0.0 } else { self.step[k].min(goals[k] - self.elapsed[k]) });
            let t = &lanes(|k| self.way.time(self.elapsed[k]));
            let h = &lanes(|k| direction * lengths[k]);
            let is_fresh = std::mem::take(&mut self.is_disturbed);
            let step = Step { t, y: &self.y, h, has_moved: &has_moved, is_fresh };
            method.step(&mut self.rates, step, &mut next, &mut errors);
            let norms = self.sizes.norms(&self.y, &next, &errors, effort.tolerance);
            let is_late = round % look_every == 0 && budget.is_over();
            has_moved = [false; LANES];
            for k in (0..self.lanes.len()).filter(|&k| !goals[k].is_nan()) {
                if is_late {
                    self.lanes[k].trajectory = None;
                } else if self.control_step::<M>(k, lengths[k], norms[k]) {
                    has_moved[k] = true;
                    if !M::IS_FOR_STIFF {
                        let size = |i: usize| self.sizes.of_state(i, k, next[i][k]);
                        let vote = if method.was_at_edge(k, lengths[k], size) { 1 } else { -1 };
                        self.lanes[k].stiffness = (self.lanes[k].stiffness + vote).max(0);
                    }
                    self.take_step(k, lengths[k], goals[k], &next);
                }
            }
        }
    }

    /// Gives each lane its switches between two distances, where its inputs are these.
    fn look_ahead(&mut self, inputs: &[Vec<f64>], [from, to]: [f64; 2]) {
        let Way { system, direction, effort, budget, .. } = *self.way;
        let Some(forcing) = &system.switches else { return };
        let [a, b] = [from, to].map(|distance| self.way.time(distance));
        let span = Span {
            ends: [a.min(b), a.max(b)],
            start: system.start,
            first_gap: self.first_gap,
            most_stretches: (STRETCHES_FOR_A_STEP * effort.most_steps).min(MOST_STRETCHES),
            budget,
        };
        let as_distances = |switch: Switch| {
            let [a, b] = switch.between.map(|time| direction * (time - system.start));
            Switch { between: [a.min(b), a.max(b)], ..switch }
        };
        let mut work = 0;
        let mut found = Default::default();
        for k in 0..self.lanes.len() {
            if k == 0 || inputs[k] != inputs[k - 1] {
                found = forcing.find(&inputs[k], span, &mut work);
            }
            let shifted = forcing.with_shifts(&found, &inputs[k], self.cases[k].by, span, &mut work);
            let lane = &mut self.lanes[k];
            lane.switches = shifted.into_iter().map(as_distances).collect();
            lane.switches.sort_descending(|switch| switch.between[0]);
            lane.steps_left += STEPS_FOR_A_STOP * lane.switches.len();
            self.meet_switches(k);
        }
        self.rates.evaluations += work * INTERVAL_COST / system.cost;
        self.expect_forcing([from, to]);
    }

    /// Samples the rates at the switches, so that the far tail of a pulse is not taken for all that there is.
    fn expect_forcing(&mut self, [from, to]: [f64; 2]) {
        let mut rates = self.y.clone();
        let mut before = [from; LANES];
        for j in 0..=self.lanes.iter().map(|lane| lane.switches.len()).max().unwrap_or(0) {
            let place = |lane: &Lane| Some(lane.switches.iter().nth_back(j)?.between[0]);
            let places = lanes(|k| self.lanes.get(k).and_then(place).unwrap_or(to));
            self.rates.at(&places.map(|distance| self.way.time(distance)), &self.y, &mut rates);
            self.sizes.expect(&rates, &lanes(|k| places[k] - before[k]));
            before = places;
        }
    }

    /// Sets out for the distance `end`, with the held inputs as they are until there.
    fn begin_leg(&mut self, end: f64) {
        let from = std::mem::replace(&mut self.leg_end, end);
        let middle = self.way.time(0.5 * from + 0.5 * end);
        let inputs: Vec<Vec<f64>> =
            self.cases.iter().map(|case| self.way.course.held.at(middle, case.inputs)).collect();
        self.rates.set_inputs(&inputs);
        self.lanes.iter_mut().for_each(|lane| lane.steps_left += STEPS_FOR_A_STOP);
        self.look_ahead(&inputs, [from, end]);
    }

    /// Takes every lane through all the times, by the explicit method and, once it is stiff, by the other. Returns the
    /// trajectories, and the evaluations that they took.
    pub fn run(&mut self) -> (Vec<Option<Trajectory>>, u64) {
        let Way { system, course, direction, times, budget, .. } = self.way;
        // Times at the start itself need no step.
        (0..self.lanes.len()).for_each(|k| self.record(k));
        let mut explicit = DormandPrince::new(self.y.len(), system.states);
        let mut stiff = None;
        let legs = course.held.legs(system.start, *direction, times[times.len() - 1].0);
        for (k, end) in legs.into_iter().filter(|&end| end > 0.0).enumerate() {
            if k > 0 && budget.is_over() {
                self.lanes.iter_mut().for_each(|lane| lane.trajectory = None);
                break;
            }
            self.begin_leg(end);
            dispatch!(Width::chosen().level(), _ => {
                self.advance(&mut explicit);
                if (0..LANES).any(|k| self.is_running::<Extrapolation>(k)) {
                    let size = self.y.len();
                    self.advance(stiff.get_or_insert_with(|| Extrapolation::new(size, &system.couplings())));
                }
            });
        }
        (self.lanes.iter_mut().map(|lane| lane.trajectory.take()).collect(), self.rates.evaluations)
    }
}
