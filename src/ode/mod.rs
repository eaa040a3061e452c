//! Solves initial value problems on compiled code, with a set of parameters in each vector lane.
//!
//! Each lane has its own time and step, and steps onto every time that is asked for and onto both sides of the `switches`.
//! It may carry its solution's derivative by one parameter along. All begin with the `explicit` method, and one that
//! turns out to be stiff goes on with the `stiff` one.

mod explicit;
mod stiff;
mod switches;
mod system;
#[cfg(test)]
mod tests;

pub use system::{Case, LANES, System};

use crate::budget::Budget;
use crate::ir::lanes::simd::{Width, dispatch};
use switches::{Span, Switch};
use system::{Line, Method, Rates, Step, lanes};

// The control of steps follows Hairer, Nørsett and Wanner, "Solving Ordinary Differential Equations I", II.4.
const SAFETY: f64 = 0.85;
const MOST_GROWTH: f64 = 6.0;
const MOST_SHRINKING: f64 = 0.1;
/// The first step, as a share of the way to the first time.
const FIRST_STEP: f64 = 0.1;
/// A state's error is measured against its size, and against this share of its greatest size so far.
const SHARE_OF_PEAK: f64 = 1e-3;
/// Derivatives by a parameter only steer a descent, and may be so many times less accurate.
const SLACK_OF_SLOPES: f64 = 100.0;
/// A step of this share of the time that has passed is taken whatever its error, which gets past a jump. A solution
/// whose steps go on shrinking for so many of them has blown up.
const SHORTEST_STEP: f64 = 1e-13;
const MOST_SHORTEST_STEPS: usize = 30;
/// Steps that each switch adds to a solution's allowance.
const STEPS_FOR_A_SWITCH: usize = 20;
/// Operations in one of interval arithmetic, roughly.
const INTERVAL_COST: u64 = 20;
/// A lane is stiff once so many more steps were near the edge of stability than were not.
const STIFF_STEPS: i32 = 15;
/// The clock is read after about so many operations of one stage of a step.
const WORK_BETWEEN_LOOKS: u64 = 250_000;

#[derive(Clone, Copy)]
pub struct Effort {
    /// The relative error that each step may make.
    pub tolerance: f64,
    /// The steps allowed, beside one for each time that is asked for.
    pub most_steps: usize,
}

/// For each state, and then each state's derivative by the parameter if there is one, its value at each time.
pub type Trajectory = Vec<f64>;

struct Lane {
    /// The index of the next time that is asked for.
    next: usize,
    /// The switches ahead, as distances from the start, the nearest last.
    switches: Vec<Switch>,
    steps: usize,
    /// The steps allowed, beside one for each time that it has reached.
    most_steps: usize,
    shortest_steps: usize,
    stiffness: i32,
    trajectory: Option<Trajectory>,
}

/// The integration of all lanes in one direction from the start.
struct Pass<'a> {
    rates: Rates<'a>,
    effort: Effort,
    start: f64,
    /// 1 forwards in time, and -1 backwards.
    direction: f64,
    /// The times of this pass, as distances from the start, with their places among all.
    times: Vec<(f64, usize)>,
    all_times: usize,
    elapsed: Line,
    step: Line,
    y: Vec<Line>,
    peaks: Vec<Line>,
    lanes: Vec<Lane>,
}

impl Pass<'_> {
    fn is_running<M: Method>(&self, lane: &Lane) -> bool {
        lane.trajectory.is_some() && lane.next < self.times.len() && (lane.stiffness >= STIFF_STEPS) == M::IS_FOR_STIFF
    }

    #[inline(always)]
    fn error_norms(&self, next: &[Line], errors: &[Line]) -> Line {
        let mut norms = [0.0; LANES];
        let states = self.rates.states();
        for i in 0..self.y.len() {
            let tolerance = self.effort.tolerance * if i < states { 1.0 } else { SLACK_OF_SLOPES };
            // A derivative begins at zero, and has no size until it has grown.
            let floor = if i < states { SHARE_OF_PEAK } else { 1.0 };
            for k in 0..LANES {
                let size = self.y[i][k].abs().max(next[i][k].abs()) + floor * self.peaks[i][k];
                norms[k] += (errors[i][k] / (tolerance * size + f64::MIN_POSITIVE)).powi(2);
            }
        }
        norms.map(f64::sqrt)
    }

    /// Records the times that a lane has reached.
    fn record(&mut self, k: usize) {
        let lane = &mut self.lanes[k];
        while let Some(&(_, place)) = self.times.get(lane.next).filter(|(time, _)| *time <= self.elapsed[k]) {
            if let Some(trajectory) = &mut lane.trajectory {
                self.y.iter().enumerate().for_each(|(i, y)| trajectory[i * self.all_times + place] = y[k]);
            }
            lane.next += 1;
        }
    }

    /// Where a lane's next step must end at the latest.
    fn goal(&self, k: usize) -> f64 {
        let lane = &self.lanes[k];
        let side = lane.switches.last().map(|next| next.between[usize::from(self.elapsed[k] >= next.between[0])]);
        self.times[lane.next].0.min(side.unwrap_or(f64::INFINITY))
    }

    /// Drops a switch that a lane has passed. At one whose time moves with the parameter, the states' derivatives jump by
    /// the jump in their rates times that shift.
    fn meet_switch(&mut self, k: usize) {
        let Some(&Switch { between, shift }) = self.lanes[k].switches.last() else { return };
        if self.elapsed[k] >= between[1] {
            self.lanes[k].switches.pop();
        } else if self.elapsed[k] == between[0] && shift != 0.0 {
            let [before, after] = between.map(|distance| {
                let mut rates = self.y.clone();
                self.rates.at(&[self.start + self.direction * distance; LANES], &self.y, &mut rates);
                rates
            });
            let states = self.rates.states();
            (0..states).for_each(|i| self.y[states + i][k] += (before[i][k] - after[i][k]) * shift);
        }
    }

    /// Whether a lane's step is taken, given the norm of its error. Chooses the next step, or gives the lane up.
    #[inline(always)]
    fn control_step<M: Method>(&mut self, k: usize, length: f64, norm: f64) -> bool {
        let is_shortest = length <= SHORTEST_STEP * self.elapsed[k].max(self.times[0].0);
        let is_taken = norm <= 1.0 || (is_shortest && norm.is_finite());
        let change = if norm.is_nan() { 0.0 } else { SAFETY * f64::from((norm as f32).powf(-1.0 / M::ORDER as f32)) };
        let wanted = length * change.clamp(MOST_SHRINKING, MOST_GROWTH);
        // A step that was cut short at one of the times says little of the next.
        self.step[k] = if is_taken && length < self.step[k] { wanted.max(self.step[k]) } else { wanted };
        let lane = &mut self.lanes[k];
        lane.steps += 1;
        lane.shortest_steps = if is_shortest { lane.shortest_steps + usize::from(wanted < length) } else { 0 };
        if lane.steps > lane.most_steps + lane.next || lane.shortest_steps > MOST_SHORTEST_STEPS {
            lane.trajectory = None;
            return false;
        }
        is_taken
    }

    /// Moves a lane to its part of `next`, which lies `length` on the way to its goal.
    #[inline(always)]
    fn take_step(&mut self, k: usize, length: f64, goal: f64, next: &[Line]) {
        self.elapsed[k] = if length < goal - self.elapsed[k] { self.elapsed[k] + length } else { goal };
        for i in 0..next.len() {
            self.y[i][k] = next[i][k];
            self.peaks[i][k] = self.peaks[i][k].max(next[i][k].abs());
        }
        self.record(k);
        self.meet_switch(k);
    }

    /// Runs the lanes that are for this method, until each has ended or is for the other.
    #[inline(always)]
    fn advance<M: Method>(&mut self, mut method: M, budget: &Budget) {
        let mut next = self.y.clone();
        let mut errors = self.y.clone();
        let mut has_moved = [false; LANES];
        let factorising = if M::IS_FOR_STIFF { (self.rates.states() as u64).pow(3) } else { 0 };
        let look_every = (WORK_BETWEEN_LOOKS / (self.rates.cost() + factorising)).max(1);
        for round in 1u64.. {
            let is_running = |k: usize| k < self.lanes.len() && self.is_running::<M>(&self.lanes[k]);
            let goals = lanes(|k| if is_running(k) { self.goal(k) } else { f64::NAN });
            if goals.iter().all(|goal| goal.is_nan()) {
                break;
            }
            let lengths = lanes(|k| if goals[k].is_nan() { 0.0 } else { self.step[k].min(goals[k] - self.elapsed[k]) });
            let t = &lanes(|k| self.start + self.direction * self.elapsed[k]);
            let h = &lanes(|k| self.direction * lengths[k]);
            method.step(&mut self.rates, Step { t, y: &self.y, h, has_moved: &has_moved }, &mut next, &mut errors);
            let norms = self.error_norms(&next, &errors);
            let is_late = round % look_every == 0 && budget.is_over();
            has_moved = [false; LANES];
            for k in (0..self.lanes.len()).filter(|&k| !goals[k].is_nan()) {
                if is_late {
                    self.lanes[k].trajectory = None;
                } else if self.control_step::<M>(k, lengths[k], norms[k]) {
                    has_moved[k] = true;
                    if !M::IS_FOR_STIFF {
                        let vote = if method.was_at_edge(k, lengths[k]) { 1 } else { -1 };
                        self.lanes[k].stiffness = (self.lanes[k].stiffness + vote).max(0);
                    }
                    self.take_step(k, lengths[k], goals[k], &next);
                }
            }
        }
    }

    /// Takes every lane through all the times, by the explicit method and then, if any is stiff, by the other.
    fn run(&mut self, budget: &Budget) {
        // Times at the start itself need no step.
        (0..self.lanes.len()).for_each(|k| self.record(k));
        self.times.drain(..self.lanes[0].next);
        self.lanes.iter_mut().for_each(|lane| lane.next = 0);
        dispatch!(Width::chosen().level(), _ => {
            self.advance(explicit::DormandPrince::new(self.y.len(), self.rates.states()), budget);
            if self.lanes.iter().any(|lane| self.is_running::<stiff::Extrapolation>(lane)) {
                self.advance(stiff::Extrapolation::new(self.y.len(), self.rates.states()), budget);
            }
        });
    }
}

impl System {
    /// Each case's switches in the form of [`Lane::switches`], given the distances to the first time and the last.
    fn switches_ahead(
        &self,
        cases: &[Case],
        direction: f64,
        [first, last]: [f64; 2],
        budget: &Budget,
        work: &mut u64,
    ) -> Vec<Vec<Switch>> {
        let Some(switches) = self.switches.as_ref().filter(|_| last > 0.0) else {
            return vec![Vec::new(); cases.len()];
        };
        let end = self.start + direction * last;
        let span =
            Span { ends: [self.start.min(end), self.start.max(end)], start: self.start, first_gap: first, budget };
        let of_case = |case: &Case| {
            let found = switches.find(case.inputs, case.by, span, work);
            let as_distances = |switch: &Switch| {
                let [a, b] = switch.between.map(|time| direction * (time - self.start));
                Switch { between: [a.min(b), a.max(b)], ..*switch }
            };
            let mut ahead: Vec<Switch> = found.iter().map(as_distances).collect();
            ahead.sort_by(|a, b| b.between[0].total_cmp(&a.between[0]));
            ahead
        };
        cases.iter().map(of_case).collect()
    }

    /// The trajectory of each of up to [`LANES`] cases at these ascending times, or `None` where it blows up or takes too
    /// many steps; and the evaluations that took.
    pub fn solve(
        &self,
        cases: &[Case],
        times: &[f64],
        effort: Effort,
        budget: &Budget,
    ) -> (Vec<Option<Trajectory>>, u64) {
        let (mut rates, initial) = self.begin(cases);
        let mut trajectories = vec![Some(vec![0.0; initial.len() * times.len()]); cases.len()];
        let before = times.partition_point(|&time| time < self.start);
        let backwards: Vec<usize> = (0..before).rev().collect();
        let forwards: Vec<usize> = (before..times.len()).collect();
        for (direction, places) in [(-1.0, backwards), (1.0, forwards)] {
            let distances: Vec<(f64, usize)> = places.into_iter().map(|k| ((times[k] - self.start).abs(), k)).collect();
            let first = distances.iter().map(|&(time, _)| time).find(|&time| time > 0.0).unwrap_or(1.0);
            let last = distances.last().map_or(0.0, |&(time, _)| time);
            let mut work = 0;
            let switches = self.switches_ahead(cases, direction, [first, last], budget, &mut work);
            rates.evaluations += work * INTERVAL_COST / self.cost;
            let lane = |(trajectory, switches): (_, Vec<Switch>)| {
                let most_steps = effort.most_steps + STEPS_FOR_A_SWITCH * switches.len();
                Lane { next: 0, switches, steps: 0, most_steps, shortest_steps: 0, stiffness: 0, trajectory }
            };
            let mut pass = Pass {
                rates,
                effort,
                start: self.start,
                direction,
                times: distances,
                all_times: times.len(),
                elapsed: [0.0; LANES],
                step: [FIRST_STEP * first; LANES],
                y: initial.clone(),
                peaks: initial.iter().map(|y| y.map(f64::abs)).collect(),
                lanes: trajectories.into_iter().zip(switches).map(lane).collect(),
            };
            pass.run(budget);
            rates = pass.rates;
            trajectories = pass.lanes.into_iter().map(|lane| lane.trajectory).collect();
        }
        (trajectories, rates.evaluations)
    }
}
