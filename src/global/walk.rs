//! One independent search: simulated annealing over local minima.
//!
//! It descends from a batch of random starts and takes the best. From then on it jumps, descends, and accepts the new
//! minimum by Metropolis' rule, cooling until it has gone too long without a gain.

use super::moves::Moves;
use crate::budget::Random;
use crate::local::{Goal, Starts};
use crate::nlp::Found;
use crate::nlp::region::Region;
use rand::RngExt;
use rand_distr::Exp1;

const ARCHIVE: usize = 24;
/// The tag of a start that no move made.
const SEEDED: usize = usize::MAX;
/// The tag of a look at one candidate for a screened move, and how many such looks the move takes.
const GLANCE: usize = usize::MAX - 1;
const GLANCES: usize = 128;
/// Values closer than this share of the typical gap between minima count as one.
const SAME: f64 = 1e-7;

/// Minima this close, in units, count as one.
pub const SAME_PLACE: f64 = 1e-5;

/// The ground that walks cover, and the means to go down it.
pub trait Terrain: Sync {
    fn region(&self) -> &Region;
    /// Runs of variables that belong together.
    fn groups(&self) -> &[std::ops::Range<usize>];
    /// Rough operations for one step of a descent.
    fn cost(&self) -> u64;
    fn descend(&self, starts: &mut dyn Starts);
    /// Starts that are better than random, from the formula's structure, and the steps that they cost.
    fn seeds(&self, _effort: usize, _random: &mut Random) -> (Vec<Vec<f64>>, u64) {
        (Vec::new(), 0)
    }
    /// The relative error in the values at which descents end.
    fn precision(&self) -> f64 {
        1e-11
    }
    /// How far rounding may have moved the value at `x`.
    fn noise(&self, x: &[f64]) -> f64;
    /// The value with which to believe a record: far from the origin, a low value may be only rounding.
    fn confirm(&self, _x: &[f64], value: f64) -> f64 {
        value
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// Descents without a gain, after which the walk ends.
    pub patience: usize,
    /// The first temperature, as a share of the typical climb to a neighbouring minimum.
    pub heat: f64,
    pub most_steps: u64,
    pub target: f64,
}

pub struct Walked {
    /// The best distinct minima, best first.
    pub archive: Vec<Found>,
    pub steps: u64,
    /// The steps that had been taken when the best was found.
    pub steps_to_best: u64,
    /// Values closer than this are the same minimum.
    pub tolerance: f64,
    pub temperature: f64,
}

/// A move that first looks at the values of many starts, and then descends from only the lowest.
struct Screening {
    choice: usize,
    asked: usize,
    seen: usize,
    lowest: Found,
}

pub struct Walk<'a> {
    terrain: &'a dyn Terrain,
    settings: Settings,
    is_cancelled: &'a dyn Fn() -> bool,
    random: Random,
    moves: Moves<'a>,
    seeds: Vec<Vec<f64>>,
    random_starts: usize,
    current: Option<Found>,
    /// A running estimate of the lower quartile of the climbs that were offered.
    climb: f64,
    /// The rounding error of the best value.
    noise: f64,
    idle: usize,
    screening: Option<Screening>,
    rounds: u64,
    result: Walked,
}

impl<'a> Walk<'a> {
    pub fn run(
        terrain: &'a dyn Terrain,
        settings: Settings,
        start: Option<&[f64]>,
        mut random: Random,
        is_cancelled: &'a dyn Fn() -> bool,
    ) -> Walked {
        let (mut seeds, steps) = terrain.seeds(settings.patience, &mut random);
        let region = terrain.region();
        seeds.extend(start.map(|given| {
            given
                .iter()
                .zip(region.near_point(&mut random))
                .map(|(&x, other)| if x.is_nan() { other } else { x })
                .collect()
        }));
        let mut walk = Walk {
            terrain,
            settings,
            is_cancelled,
            random,
            moves: Moves::new(region, terrain.groups()),
            seeds,
            random_starts: (settings.patience / (1 + region.len())).max(16),
            current: None,
            climb: 0.0,
            noise: 0.0,
            idle: 0,
            screening: None,
            rounds: 0,
            result: Walked { archive: Vec::new(), steps, steps_to_best: 0, tolerance: 0.0, temperature: 0.0 },
        };
        terrain.descend(&mut walk);
        Walked { tolerance: walk.tolerance(), temperature: settings.heat * walk.climb, ..walk.result }
    }

    fn best(&self) -> f64 {
        self.result.archive.first().map_or(f64::INFINITY, |best| best.value)
    }

    fn tolerance(&self) -> f64 {
        let size = if self.best().is_finite() { self.best().abs() } else { 0.0 };
        // The first climbs may be from starts at absurd heights, so the runner-up limits the scale too.
        let gap = self
            .result
            .archive
            .get(1)
            .map_or(0.0, |second| self.climb.min(1e3 * (second.value - self.best()).max(size)));
        self.noise + self.terrain.precision() * size + if gap.is_finite() { SAME * gap } else { 0.0 }
    }

    fn file(&mut self, x: &[f64], value: f64, tolerance: f64) {
        let (archive, region) = (&mut self.result.archive, self.terrain.region());
        if archive.len() == ARCHIVE && value >= archive[ARCHIVE - 1].value {
            return;
        }
        // Minima that lost are known only roughly, so their values must agree only as well as their distance from the best.
        let slack = tolerance + archive.first().map_or(0.0, |best| 2e-3 * (value - best.value).max(0.0));
        let level = |other: &&mut Found| (other.value - value).abs() <= slack;
        let ties = archive.iter_mut().filter(level).count();
        match archive.iter_mut().filter(level).find(|other| ties > 3 || region.distance(&other.x, x) < 1e-3) {
            Some(same) if same.value <= value => return,
            Some(same) => *same = Found { x: x.to_vec(), value },
            None => archive.push(Found { x: x.to_vec(), value }),
        }
        archive.sort_by(|a, b| a.value.total_cmp(&b.value));
        archive.truncate(ARCHIVE);
    }
}

impl Starts for Walk<'_> {
    fn next(&mut self, x: &mut [f64]) -> Option<Goal> {
        let goal = Goal {
            best: self.best(),
            resolution: 0.01 * self.tolerance(),
            reach: 0.02,
            tag: SEEDED,
            ..Goal::bottom(300 + 40 * x.len())
        };
        if let Some(seed) = self.seeds.pop() {
            x.copy_from_slice(&seed);
            return Some(goal);
        }
        let Some(current) = self.current.as_ref().filter(|_| self.random_starts == 0) else {
            self.random_starts = self.random_starts.saturating_sub(1);
            self.terrain.region().any_point(x, &mut self.random);
            return Some(goal);
        };
        let tag = match self.screening.take_if(|screening| screening.seen == GLANCES) {
            Some(screening) => {
                x.copy_from_slice(&screening.lowest.x);
                self.moves.credit(screening.choice, 0.0, GLANCES);
                screening.choice
            }
            None => {
                let unfinished = self.screening.as_ref().filter(|screening| screening.asked < GLANCES);
                let choice =
                    unfinished.map_or_else(|| self.moves.choose(&mut self.random), |screening| screening.choice);
                self.moves.make(choice, &current.x, &self.result.archive, x, &mut self.random);
                if Moves::is_screened(choice) && !(self.screening.is_some() && unfinished.is_none()) {
                    let lowest = Found { x: x.to_vec(), value: f64::INFINITY };
                    self.screening.get_or_insert(Screening { choice, asked: 0, seen: 0, lowest }).asked += 1;
                    return Some(Goal { tag: GLANCE, most_steps: 1, ..goal });
                }
                choice
            }
        };
        // Metropolis' threshold is drawn before the descent, which can then give up early.
        let temperature =
            self.settings.heat * self.climb * (1.0 - self.idle as f64 / self.settings.patience as f64).max(0.0);
        let worth = current.value + temperature * self.random.sample::<f64, _>(Exp1);
        Some(Goal { worth, tag, ..goal })
    }

    fn finished(&mut self, x: &[f64], mut value: f64, goal: &Goal, steps: usize) {
        self.result.steps += steps as u64 + 2;
        if let Some(screening) = self.screening.as_mut().filter(|_| goal.tag == GLANCE) {
            screening.seen += 1;
            if value < screening.lowest.value {
                screening.lowest = Found { x: x.to_vec(), value };
            }
            return;
        }
        self.idle += 1;
        let (tolerance, level) =
            (self.tolerance(), self.current.as_ref().map_or(f64::INFINITY, |current| current.value));
        if value < level || value <= goal.worth.min(level + 1e3 * self.climb) {
            value = self.terrain.confirm(x, value);
        }
        if !(value < f64::INFINITY) || x.iter().any(|x| x.is_infinite()) {
            return;
        }
        let has_moved =
            || self.result.archive.first().is_none_or(|best| self.terrain.region().distance(&best.x, x) > SAME_PLACE);
        // On the way to infinity there is always more to gain, so that earns no more patience.
        if value < self.best() - tolerance && has_moved() && self.terrain.region().is_within(x, 1e15) {
            (self.idle, self.result.steps_to_best) = (0, self.result.steps);
            // Values that are not next to zero get their tolerance from their size.
            self.noise = if value.abs() < 1e-9 { self.terrain.noise(x).min(1e-9) } else { 0.0 };
        }
        let rise = value - level;
        if rise > tolerance && rise.is_finite() {
            self.climb = if self.climb == 0.0 || rise < 0.01 * self.climb {
                rise.max(0.3 * self.climb)
            } else {
                self.climb * if rise < self.climb { 0.94 } else { 1.02 }
            };
        }
        let accepted = rise <= 0.0 || (goal.tag != SEEDED && value <= goal.worth);
        if goal.tag != SEEDED {
            let gain = if rise < -tolerance {
                1.0
            } else if accepted && rise > tolerance {
                0.1
            } else {
                0.0
            };
            self.moves.credit(goal.tag, gain, steps);
        }
        if accepted {
            self.current = Some(Found { x: x.to_vec(), value });
        }
        self.file(x, value, tolerance);
    }

    fn is_over(&mut self) -> bool {
        self.rounds += 1;
        let look = self.rounds.is_multiple_of(32) || self.terrain.cost() > 20_000;
        self.idle >= self.settings.patience
            || self.result.steps.max(self.rounds * 8) >= self.settings.most_steps
            || self.best() <= self.settings.target
            || (look && (self.is_cancelled)())
    }
}
