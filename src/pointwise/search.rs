//! The global search. Its arms share the calls, and one that gains gets more of them.
//!
//! Each worker has a thread here that runs one arm after another, so that none waits for another's calls.

use super::caller::Caller;
use super::descent::Descent;
use super::evolution::{self, Evolution};
use super::survey::Survey;
use super::task::{End, Function, Outcome, Point, Task};
use crate::budget::{Budget, Random, Stream, lock};
use crate::nlp::region::{Region, normal};
use crate::search::agreement;
use rand::RngExt;
use std::sync::Mutex;

/// The search ends after so many calls for each variable without a gain, or as many as the last gain took if that is more.
const PATIENCE: u64 = 900;
/// A function that drifts could gain for ever, so without a time limit no search has more calls for each variable.
const MOST_CALLS: u64 = 100_000;
/// Once so many minima are known, it is so many times as patient, unless enough independent runs agree.
const RUGGED: usize = 5;
const PATIENCE_IF_RUGGED: u64 = 4;
/// The chance that a coordinate of a survey's point is on a bound, where minima often are.
const ON_A_BOUND: f64 = 0.06;
/// Only a descent goes further out than so many units. A simulation may never return from parameters of 1e12.
const FARTHEST: f64 = 1e3;
/// A gain counts if it is this share of the value, and the next of what has been gained since the first point.
const GAIN: f64 = 1e-6;
const GAIN_OF_ALL: f64 = 1e-10;
/// First steps, in units: of the first descent, and of one in a well that may be narrow.
const WIDE: f64 = 0.3;
const NARROW: f64 = 0.02;
/// Ends that are nearer than so many units are one minimum.
const SAME_PLACE: f64 = 0.01;
const MOST_MINIMA: usize = 100;
/// Points for each variable in one run of a survey or of scans.
const SURVEYED: usize = 8;
/// A later survey adds one point for so many that there are.
const SURVEY_GROWTH: usize = 3;
const SCANNED: usize = 12;
const MOST_AT_ONCE: usize = 512;
/// A hop is from 1 unit down to so many decades less.
const HOP_DECADES: f64 = 1.5;
/// The first step of CMA-ES, and the most times that its population doubles.
const FIRST_STEP: f64 = 0.4;
const MOST_DOUBLINGS: u32 = 6;
/// A gain multiplies an arm's share by this, up to a limit. A run without one takes off a part of the excess.
const REWARD: f64 = 2.0;
const MOST_REWARD: f64 = 4.0;
const FADING: f64 = 0.7;
/// While only one minimum is known, there is no structure to follow, and surveys get so many times their share.
const WHILE_FEATURELESS: f64 = 5.0;

#[derive(Clone, Copy, PartialEq)]
enum Arm {
    /// Spreads points over the region, and descends from their trend or from a lonely low one.
    Survey,
    /// Redraws one variable of the best point at a time, and descends if that is better.
    Scans,
    /// Basin hopping: moves the best point, and descends whatever the value.
    Hops,
    Evolution,
}

/// Each arm's share of the calls, and the calls for each variable that it counts as having had at first.
const ARMS: [(Arm, f64, f64); 4] =
    [(Arm::Survey, 1.2, 0.0), (Arm::Scans, 0.6, 0.0), (Arm::Hops, 0.6, 20.0), (Arm::Evolution, 1.2, 60.0)];

#[derive(Clone, Copy)]
struct Account {
    /// Calls over the share at the time.
    debt: f64,
    reward: f64,
    runs: u32,
}

struct Shared {
    accounts: [Account; ARMS.len()],
    survey: Survey,
    /// Best first.
    minima: Vec<Point>,
    /// The ends of the runs that did not begin at the best point.
    independent: Vec<Point>,
    /// The best point at the last gain, and the calls until then.
    record: Option<(Point, u64)>,
    first_value: f64,
    turns: usize,
}

struct Search<'a> {
    caller: &'a Caller<'a>,
    region: Region,
    units: Vec<f64>,
    shared: Mutex<Shared>,
}

impl Shared {
    /// The independent runs that reached the value or the place of the best point.
    fn agreeing(&self, best: &Point, region: &Region) -> usize {
        let is_as_good = |end: &Point| !best.beats_by(self.margin(best.value), end);
        let agrees =
            |end: &&Point| end.is_feasible() && (is_as_good(end) || region.distance(&end.x, &best.x) < SAME_PLACE);
        self.independent.iter().filter(agrees).count()
    }

    fn margin(&self, value: f64) -> f64 {
        GAIN * value.abs()
            + GAIN_OF_ALL * if self.first_value.is_finite() { (self.first_value - value).abs() } else { 0.0 }
    }
}

impl Search<'_> {
    /// The value that a descent must reach to be of use.
    fn worth(&self) -> f64 {
        self.caller.best().filter(Point::is_feasible).map_or(f64::INFINITY, |best| best.value)
    }

    /// Descends, and keeps the end among the minima.
    fn descend(&self, from: &Point, reach: f64, random: &mut Random) -> Result<Point, End> {
        let descent = Descent { units: &self.units, reach, worth: self.worth() };
        let mut bottom = descent.smoothly(self.caller, from)?;
        if bottom.at.is_feasible() && bottom.at.value < descent.worth {
            bottom = descent.roughly(self.caller, bottom, random)?;
            bottom.at = descent.tidied(self.caller, bottom.at)?;
        }
        let minima = &mut lock(&self.shared).minima;
        let is_same = |other: &Point| self.region.distance(&other.x, &bottom.at.x) < SAME_PLACE;
        if bottom.at.is_feasible() && !minima.iter().any(|other| is_same(other) && !bottom.at.beats(other)) {
            minima.retain(|other| !is_same(other));
            minima.insert(minima.partition_point(|other| other.beats(&bottom.at)), bottom.at.clone());
            minima.truncate(MOST_MINIMA);
        }
        Ok(bottom.at)
    }

    fn survey(&self, number: u32, random: &mut Random) -> Result<Option<Point>, End> {
        let draw = |_| {
            let mut x = self.region.near_point(random);
            // Without bounds, some points must be far out.
            if random.random_bool(0.5) {
                let mut far = x.clone();
                self.region.any_point(&mut far, random);
                x = if self.region.is_within(&far, FARTHEST) { far } else { x };
            }
            for (x, axis) in x.iter_mut().zip(&self.region.axes).filter(|(_, axis)| axis.boxed) {
                if random.random_bool(ON_A_BOUND) {
                    *x = if random.random_bool(0.5) { axis.range.lo } else { axis.range.hi };
                }
            }
            x
        };
        let count =
            (SURVEYED * self.region.len()).max(lock(&self.shared).survey.size / SURVEY_GROWTH).min(MOST_AT_ONCE);
        let points = self.caller.at_each((0..count).map(draw).collect())?;
        let mut shared = lock(&self.shared);
        let Shared { survey, minima, .. } = &mut *shared;
        survey.add(&self.region, points);
        let trend = match number.is_multiple_of(2) {
            true => survey.bottom_of_trend(&self.region),
            false => survey.take_surprise(&self.region),
        };
        let start = trend.is_none().then(|| survey.take_start(&self.region, minima)).flatten();
        drop(shared);
        match (trend, start) {
            (Some(x), _) => self.descend(&self.caller.at(x)?, NARROW, random).map(Some),
            (_, Some((from, isolation))) => self.descend(&from, (0.2 * isolation).max(NARROW), random).map(Some),
            _ => Ok(None),
        }
    }

    fn scan(&self, mut best: Point, random: &mut Random) -> Result<(), End> {
        let before = best.clone();
        let n = self.region.len();
        for k in (0..(SCANNED * n).min(MOST_AT_ONCE)).map(|_| random.random_range(0..n)).collect::<Vec<_>>() {
            let axis = &self.region.axes[k];
            let mut x = best.x.clone();
            let jump = axis.unit * normal(random) / 10f64.powf(HOP_DECADES * random.random::<f64>());
            let jump = if axis.integer { jump + jump.signum() } else { jump };
            x[k] = if random.random_bool(0.5) { axis.sample(None, random) } else { axis.admit(x[k] + jump) };
            let point = self.caller.at(x)?;
            best = if point.beats(&best) { point } else { best };
        }
        let margin = lock(&self.shared).margin(before.value);
        if best.beats_by(margin, &before) {
            self.descend(&best, NARROW, random)?;
        }
        Ok(())
    }

    fn hop(&self, best: Point, random: &mut Random) -> Result<(), End> {
        let n = self.region.len();
        let length = 10f64.powf(-HOP_DECADES * random.random::<f64>());
        let lone = random.random_bool(0.5).then(|| random.random_range(0..n));
        let mut x = best.x;
        for (k, axis) in self.region.axes.iter().enumerate().filter(|(k, _)| lone.is_none_or(|lone| lone == *k)) {
            let jump = axis.unit * length * normal(random) / if lone.is_some() { 1.0 } else { (n as f64).sqrt() };
            x[k] = axis.admit(x[k] + jump + if axis.integer && lone.is_some() { jump.signum() } else { 0.0 });
        }
        self.descend(&self.caller.at(x)?, (0.2 * length).max(NARROW), random).map(drop)
    }

    fn evolve(&self, number: u32, random: &mut Random) -> Result<Point, End> {
        let mean = self.region.near_point(random);
        let doublings = (number + 1).min(MOST_DOUBLINGS);
        let evolution = Evolution { region: &self.region, mean, step: FIRST_STEP, doublings, worth: self.worth() };
        self.descend(&evolution.run(self.caller, random)?, NARROW, random)
    }

    /// The arm that is furthest behind its share, the number of its run, and the calls that it pays in advance, so
    /// that other workers take other arms.
    fn choose(&self) -> (usize, u32, f64) {
        let accounts = &mut lock(&self.shared).accounts;
        let is_open = |&k: &usize| ARMS[k].0 != Arm::Evolution || self.region.len() <= evolution::MOST_VARIABLES;
        let k =
            (0..ARMS.len()).filter(is_open).min_by(|&a, &b| accounts[a].debt.total_cmp(&accounts[b].debt)).unwrap_or(0);
        let doublings = if ARMS[k].0 == Arm::Evolution { (accounts[k].runs + 3).min(MOST_DOUBLINGS) } else { 0 };
        let advance = ((SCANNED * self.region.len()) << doublings) as f64;
        accounts[k].debt += advance;
        accounts[k].runs += 1;
        (k, accounts[k].runs - 1, advance)
    }

    /// Books the end of a run. Returns whether it gained.
    fn book(&self, independent: Option<Point>) -> Result<bool, End> {
        let (best, calls) = (self.caller.best(), self.caller.calls());
        let mut shared = lock(&self.shared);
        shared.independent.extend(independent);
        let is_gain = |best: &Point| {
            shared.record.as_ref().is_none_or(|(record, _)| best.beats_by(shared.margin(best.value), record))
        };
        let gain = best.filter(is_gain);
        let has_gained = gain.is_some();
        shared.record = gain.map(|best| (best, calls)).or(shared.record.take());
        let Some((record, since)) = shared.record.as_ref().filter(|_| !self.caller.budget.has_deadline()) else {
            return Ok(has_gained);
        };
        let agreeing = shared.agreeing(record, &self.region);
        let is_doubtful =
            shared.minima.len() >= RUGGED && agreeing < agreement::asked(shared.independent.len() - agreeing);
        let patience = PATIENCE * self.region.len() as u64 * if is_doubtful { PATIENCE_IF_RUGGED } else { 1 };
        let last_call = since + patience.max(*since);
        // One worker finishes its run. Many would take as many times the calls for that.
        if self.caller.budget.threads() > 1 && record.is_feasible() {
            self.caller.settle_after(last_call, record.value - shared.margin(record.value));
        }
        if calls > last_call { Err(self.caller.stop(End::Settled)) } else { Ok(has_gained) }
    }

    fn first_descent(&self, random: &mut Random) -> Result<(), End> {
        let first = self.caller.at(self.caller.task.first_point())?;
        lock(&self.shared).first_value = first.value;
        let end = self.descend(&first, if self.caller.task.start.is_some() { 2.0 * NARROW } else { WIDE }, random)?;
        self.book(Some(end)).map(drop)
    }

    /// One worker's runs, until the search ends.
    fn work(&self) -> Result<(), End> {
        loop {
            let turn = {
                let mut shared = lock(&self.shared);
                shared.turns += 1;
                shared.turns
            };
            let random = &mut self.caller.budget.random(Stream::Calls(turn));
            if turn == 1 {
                self.first_descent(random)?;
                continue;
            }
            let (k, number, advance) = self.choose();
            let before = self.caller.calls();
            let independent = match (ARMS[k].0, self.caller.best().filter(|best| best.value.is_finite())) {
                (Arm::Scans, Some(best)) => self.scan(best, random).map(|()| None)?,
                (Arm::Hops, Some(best)) => self.hop(best, random).map(|()| None)?,
                (Arm::Evolution, _) => Some(self.evolve(number, random)?),
                _ => self.survey(number, random)?,
            };
            // The other workers' calls meanwhile are about as many as this one's.
            let calls = (self.caller.calls() - before) as f64 / self.caller.budget.threads() as f64;
            let has_gained = self.book(independent)?;
            let mut shared = lock(&self.shared);
            let is_favoured = ARMS[k].0 == Arm::Survey && shared.minima.len() == 1;
            let account = &mut shared.accounts[k];
            let share = ARMS[k].1 * account.reward * if is_favoured { WHILE_FEATURELESS } else { 1.0 };
            account.debt += calls / share - advance;
            let faded = 1.0 + FADING * (account.reward - 1.0);
            account.reward = if has_gained { (REWARD * account.reward).min(MOST_REWARD) } else { faded };
        }
    }
}

/// Each of the budget's threads calls the function.
pub fn minimise_globally(function: &dyn Function, task: &Task, budget: &Budget) -> Outcome {
    let most_calls = task.most_calls.or((!budget.has_deadline()).then_some(MOST_CALLS * task.len() as u64));
    let task = &Task { most_calls, ..task.clone() };
    let caller = Caller::new(function, task, budget);
    let region = task.region();
    let shared = Shared {
        accounts: ARMS.map(|(_, _, head_start)| Account { debt: head_start * task.len() as f64, reward: 1.0, runs: 0 }),
        survey: Survey::default(),
        minima: Vec::new(),
        independent: Vec::new(),
        record: None,
        first_value: f64::NAN,
        turns: 0,
    };
    let search = Search { caller: &caller, units: region.units(), region, shared: Mutex::new(shared) };
    budget.on_threads(usize::MAX, || search.work().unwrap_or(()));
    caller.report();
    let mut outcome = caller.outcome(caller.stop(End::Settled));
    let mut shared = lock(&search.shared);
    if let Some(best) = &outcome.best {
        (outcome.runs, outcome.agreeing) = (shared.independent.len(), shared.agreeing(best, &search.region));
    }
    Outcome { minima: std::mem::take(&mut shared.minima), ..outcome }
}
