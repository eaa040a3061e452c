//! Solves initial value problems on compiled code, with a set of parameters in each vector lane.
//!
//! Each lane of a `pass` has its own time and step. It steps onto every time of its `course`, onto both sides of the
//! `switches`, and into the `pulses`. It may carry its solution's derivative by one parameter along. All begin with the
//! `explicit` method, and one that turns out to be stiff goes on with the `stiff` one.

mod course;
mod explicit;
mod pass;
mod pulses;
mod sizes;
mod stiff;
mod switches;
mod system;
#[cfg(test)]
mod tests;

pub use course::{Course, Held, Nudge};
pub use pass::{Effort, Trajectory};
pub use system::{Case, LANES, System};

use crate::budget::Budget;
use pass::{Landmarks, Pass, Way};

/// The most times that a solution is made again for a state that stayed tiny. Each gains about ten digits.
const MOST_REPEATS: usize = 2;

impl Way<'_> {
    /// Fills in its part of the trajectories, and returns the evaluations that took.
    fn travel(&self, cases: &[Case], trajectories: &mut Vec<Option<Trajectory>>) -> u64 {
        let mut pass = Pass::new(self, cases, std::mem::take(trajectories));
        let (first, mut evaluations) = pass.run();
        *trajectories = first;
        let mut is_open: Vec<bool> = trajectories.iter().map(Option::is_some).collect();
        for _ in 0..MOST_REPEATS {
            let credits: Vec<_> = (0..cases.len()).map(|k| pass.sizes.deserved(k).filter(|_| is_open[k])).collect();
            if credits.iter().all(Option::is_none) {
                break;
            }
            let repeated = credits.iter().zip(&*trajectories).map(|(credit, known)| credit.as_ref().and(known.clone()));
            pass = Pass::new(self, cases, repeated.collect());
            for (k, credit) in credits.iter().enumerate() {
                pass.sizes.credit.iter_mut().zip(credit.iter().flatten()).for_each(|(line, &most)| line[k] = most);
            }
            let (finer, spent) = pass.run();
            evaluations += spent;
            // A state that is only rounding error cannot be followed more finely, and the coarser solution stands.
            for (k, finer) in finer.into_iter().enumerate() {
                is_open[k] = finer.is_some();
                trajectories[k] = finer.or(trajectories[k].take());
            }
        }
        evaluations
    }
}

impl System {
    /// The trajectory of each of up to [`LANES`] cases, or `None` where it blows up or takes too many steps; and the
    /// evaluations that took.
    pub fn solve(
        &self,
        cases: &[Case],
        course: &Course,
        effort: Effort,
        budget: &Budget,
    ) -> (Vec<Option<Trajectory>>, u64) {
        let size = if cases[0].by.is_some() { 2 * self.states } else { self.states };
        let mut trajectories = vec![Some(vec![0.0; size * course.times.len()]); cases.len()];
        let mut evaluations = 0;
        for way in self.ways(course, effort, budget) {
            evaluations += way.travel(cases, &mut trajectories);
        }
        (trajectories, evaluations)
    }

    /// Times on the way to two others, which lie closer where the solution changes faster; and the evaluations they took.
    /// There are none if it does not get there.
    pub fn landmarks(&self, inputs: &[f64], [a, b]: [f64; 2], effort: Effort) -> (Option<Vec<f64>>, u64) {
        let course = Course { times: vec![a.min(b), a.max(b)], ..Course::default() };
        let cases = [Case { inputs, by: None }];
        let (mut times, mut evaluations) = (Vec::new(), 0);
        for way in self.ways(&course, effort, Budget::endless()) {
            let mut pass = Pass::new(&way, &cases, vec![Some(vec![0.0; 2 * self.states])]);
            pass.landmarks = Some(Landmarks::default());
            let (trajectories, spent) = pass.run();
            evaluations += spent;
            if trajectories[0].is_none() {
                return (None, evaluations);
            }
            times.extend(pass.landmarks.into_iter().flat_map(|landmarks| landmarks.times));
        }
        (Some(times), evaluations)
    }

    /// The parts of a course before and after the start.
    fn ways<'a>(&'a self, course: &'a Course, effort: Effort, budget: &'a Budget) -> impl Iterator<Item = Way<'a>> {
        let times = &course.times;
        let before = times.partition_point(|&time| time < self.start);
        let backwards: Vec<usize> = (0..before).rev().collect();
        let forwards: Vec<usize> = (before..times.len()).collect();
        let way = move |(direction, places): (f64, Vec<usize>)| {
            let times: Vec<(f64, usize)> = places.into_iter().map(|k| ((times[k] - self.start).abs(), k)).collect();
            (!times.is_empty()).then_some(Way { system: self, course, direction, times, effort, budget })
        };
        [(-1.0, backwards), (1.0, forwards)].into_iter().filter_map(way)
    }
}
