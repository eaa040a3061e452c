//! Makes every call of the function, counts it against the limit, and keeps the best point.

use super::task::{End, Function, Outcome, Point, Task};
use crate::budget::{Budget, lock};
use crate::linalg::Matrix;
use crate::outcome::Stop;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

/// A best point so many times its variable's size, and past that number, is on its way to infinity.
const RUNAWAY: f64 = 1e30;

#[derive(Default)]
struct Tally {
    /// With those that are under way.
    calls: u64,
    calls_for_slopes: u64,
    best: Option<Point>,
    improvements: u64,
    unreported: Vec<Point>,
    end: Option<End>,
    /// The run has settled after so many calls, unless it has a value below this by then.
    patience: Option<(u64, f64)>,
}

pub struct Caller<'a> {
    pub function: &'a dyn Function,
    pub task: &'a Task,
    pub budget: &'a Budget,
    /// Each variable's size at the start.
    pub sizes: Vec<f64>,
    /// The variables that a descent moves.
    pub continuous: Vec<usize>,
    most_calls: u64,
    /// The thread that tells the function of improvements, if it is to be told.
    reporter: Option<ThreadId>,
    tally: Mutex<Tally>,
}

impl<'a> Caller<'a> {
    pub fn new(function: &'a dyn Function, task: &'a Task, budget: &'a Budget) -> Self {
        Self {
            function,
            task,
            budget,
            sizes: task.sizes(),
            continuous: task.continuous(),
            most_calls: task.most_calls.unwrap_or(u64::MAX),
            reporter: Some(thread::current().id()),
            tally: Mutex::default(),
        }
    }

    /// A caller for up to so many of the calls that are left, whose points are no part of this one's result.
    pub fn aside<'b>(&'b self, calls: u64, budget: &'b Budget) -> Caller<'b> {
        let most_calls = calls.min(self.most_calls - self.calls());
        Caller { most_calls, reporter: None, ..Caller::new(self.function, self.task, budget) }
    }

    /// Counts the calls that were made aside.
    pub fn charge(&self, aside: &Caller) {
        let (mut tally, other) = (lock(&self.tally), lock(&aside.tally));
        tally.calls += other.calls;
        tally.calls_for_slopes += other.calls_for_slopes;
    }

    pub fn calls(&self) -> u64 {
        lock(&self.tally).calls
    }

    pub fn best(&self) -> Option<Point> {
        lock(&self.tally).best.clone()
    }

    /// Ends the run after so many calls in all, unless it has a value below `to_beat` by then.
    pub fn settle_after(&self, calls: u64, to_beat: f64) {
        lock(&self.tally).patience = Some((calls, to_beat));
    }

    /// Makes a point the best one if it ties with that.
    pub fn prefer(&self, point: Point) -> Point {
        if let Some(best) = lock(&self.tally).best.as_mut().filter(|best| !best.beats(&point)) {
            *best = point.clone();
        }
        point
    }

    /// Ends the run for all its threads. The first reason stands.
    pub fn stop(&self, end: End) -> End {
        *lock(&self.tally).end.get_or_insert(end)
    }

    /// How many of the calls that are wanted may be made.
    pub fn reserve(&self, wanted: usize) -> Result<usize, End> {
        if let Some(stop) = self.budget.halt() {
            self.stop(if stop == Stop::Time { End::Time } else { End::Interrupted });
        }
        let mut tally = lock(&self.tally);
        if let Some(((calls, to_beat), best)) = tally.patience.zip(tally.best.as_ref())
            && tally.calls > calls
            && best.value >= to_beat
        {
            tally.end.get_or_insert(End::Settled);
        }
        // However short the time, there is a first point.
        if let Some(end) = tally.end.filter(|&end| end != End::Time || tally.calls > 0) {
            return Err(end);
        }
        let allowed = (wanted as u64).min(self.most_calls - tally.calls);
        tally.calls += allowed;
        Ok(allowed as usize)
    }

    fn record(&self, point: &Point, tally: &mut Tally) {
        if tally.best.as_ref().is_some_and(|best| !point.beats(best)) {
            return;
        }
        tally.best = Some(point.clone());
        tally.improvements += 1;
        if self.reporter.is_some() {
            tally.unreported.push(point.clone());
        }
        if point.is_feasible() && self.task.target.is_some_and(|target| point.value <= target) {
            tally.end.get_or_insert(End::Target);
        } else if point.x.iter().zip(&self.sizes).any(|(x, size)| x.abs() > RUNAWAY * size.max(1.0)) {
            tally.end.get_or_insert(End::Unbounded);
        }
    }

    /// Tells the function of the improvements so far, if this is the thread for that.
    pub fn report(&self) {
        if self.reporter == Some(thread::current().id()) {
            let unreported = std::mem::take(&mut lock(&self.tally).unreported);
            if !unreported.iter().all(|point| self.function.improved(point)) {
                self.stop(End::Interrupted);
            }
        }
    }

    /// Calls at all the points, which workers may take at once. What was finished counts, even if the run ends.
    fn at_once(&self, mut points: Vec<Vec<f64>>) -> Result<Vec<Point>, End> {
        let wanted = points.len();
        let allowed = self.reserve(wanted)?;
        points.truncate(allowed);
        let outputs = if allowed > 0 { self.function.values(&points) } else { Vec::new() };
        let finished = points.into_iter().zip(outputs).filter(|(_, outputs)| !outputs.is_empty());
        let points: Vec<Point> = finished.map(|(x, outputs)| self.task.point(x, outputs)).collect();
        {
            let mut tally = lock(&self.tally);
            tally.calls -= (allowed - points.len()) as u64;
            points.iter().for_each(|point| self.record(point, &mut tally));
        }
        self.report();
        if points.len() < wanted {
            return Err(self.stop(if points.len() < allowed { End::Interrupted } else { End::Calls }));
        }
        lock(&self.tally).end.map_or(Ok(points), Err)
    }

    pub fn at_each(&self, points: Vec<Vec<f64>>) -> Result<Vec<Point>, End> {
        let mut called = Vec::with_capacity(points.len());
        let mut left = points.into_iter();
        while left.len() > 0 {
            called.extend(self.at_once(left.by_ref().take(self.function.batch().max(1)).collect())?);
        }
        Ok(called)
    }

    pub fn at(&self, x: Vec<f64>) -> Result<Point, End> {
        Ok(self.at_once(vec![x])?.swap_remove(0))
    }

    /// The function's own slopes, with a column for each variable.
    pub fn given_slopes(&self, at: &Point) -> Option<Matrix> {
        let slopes = self.function.slopes(&at.x)?;
        lock(&self.tally).calls_for_slopes += 1;
        let is_sound = slopes.len() == at.outputs.len() * at.x.len() && slopes.iter().all(|slope| slope.is_finite());
        is_sound.then(|| Matrix::from_vec(at.outputs.len(), at.x.len(), slopes))
    }

    pub fn outcome(&self, end: End) -> Outcome {
        let tally = lock(&self.tally);
        Outcome {
            end,
            best: tally.best.clone(),
            calls: tally.calls,
            calls_for_slopes: tally.calls_for_slopes,
            improvements: tally.improvements,
            minima: Vec::new(),
            runs: 1,
            agreeing: 1,
            slopes: None,
            inverse: None,
            multipliers: Vec::new(),
            elsewhere: None,
        }
    }
}

/// Where a descent ended.
pub struct Bottom {
    pub at: Point,
    /// False if it stalled at a kink, a wall or noise, or ran out of steps.
    pub is_converged: bool,
    /// If it did not converge, the length in units on which there may be more to gain.
    pub reach: f64,
    pub multipliers: Vec<f64>,
}

impl Bottom {
    /// How far from a point at which a method stalled there may be more to gain, if that is not known.
    const USUAL_REACH: f64 = 1e-2;

    pub fn new(at: Point, is_converged: bool) -> Self {
        Self { at, is_converged, reach: Self::USUAL_REACH, multipliers: Vec::new() }
    }
}
