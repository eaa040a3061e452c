//! One run of basin hopping (Wales and Doye, 1997): simulated annealing over local minima.
//!
//! It descends from a batch of random starts and takes the best. From then on it jumps, descends, and accepts the new
//! minimum by Metropolis' rule, cooling until it has gone too long without a gain.
//!
//! The constants here were chosen by trial on the problems in `benches/cases`.

use super::moves::Moves;
use super::pool::{Pool, SAME_PLACE};
use crate::budget::{Budget, Random};
use crate::local::{Goal, Starts};
use crate::nlp::Found;
use crate::nlp::region::Region;
use rand::RngExt;
use rand_distr::Exp1;
use std::ops::Range;

/// The minima that a run remembers, from which some moves are made.
const POOL: usize = 24;
/// The fewest random starts: one for each lane.
const FEWEST_STARTS: usize = 16;
/// The tag of a start that no move made.
const SEEDED: usize = usize::MAX;
/// The tag of a look at one candidate for a screened move, and how many such looks the move takes.
const GLANCE: usize = usize::MAX - 1;
const GLANCES: usize = 128;
/// The longest first step of a descent, in units. A longer one would leap out of a narrow basin.
const FIRST_STEP: f64 = 0.02;
/// Values closer than this share of the typical gap between minima count as one.
const SAME_VALUE: f64 = 1e-7;
/// A climb this many times the typical one says nothing of the neighbouring minima.
const ABSURD_CLIMB: f64 = 1e3;
/// A value below this gets its tolerance from its rounding error. Others get it from their size.
const NEARLY_ZERO: f64 = 1e-9;
/// What a move is credited with for an accepted climb, as a share of what it gets for a gain.
const CREDIT_FOR_A_CLIMB: f64 = 0.1;
/// Rounds of descent steps between looks at the clock, unless one step costs more than `SLOW_STEP` operations.
const ROUNDS_BETWEEN_LOOKS: u64 = 32;
const SLOW_STEP: u64 = 20_000;

/// The function that basin hopping explores, and the means to go down it.
pub trait Surface: Sync {
    fn region(&self) -> &Region;
    /// Runs of variables that belong together.
    fn groups(&self) -> &[Range<usize>];
    /// Rough operations for one step of a descent.
    fn cost(&self) -> u64;
    fn descend(&self, starts: &mut dyn Starts);

    /// Starts that are better than random, from the formula's structure, and the steps that they cost.
    fn seeds(&self, _patience: usize, _random: &mut Random, _budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        (Vec::new(), 0)
    }

    /// The relative error in the values at which descents end.
    fn precision(&self) -> f64;

    /// How far rounding may have moved the value at `x`.
    fn noise(&self, x: &[f64]) -> f64;

    /// The value to believe for a point that is about to be accepted, since a low one may be only rounding.
    fn confirm(&self, _x: &[f64], value: f64, _is_record: bool) -> f64 {
        value
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// Descents without a gain, after which the run ends.
    pub patience: usize,
    /// The first temperature, as a share of the typical climb to a neighbouring minimum.
    pub heat: f64,
    pub most_steps: u64,
    pub target: f64,
}

/// What one run found.
pub struct Run {
    pub pool: Pool,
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

struct Hopper<'a> {
    surface: &'a dyn Surface,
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
    /// Descents since the last gain.
    idle: usize,
    screening: Option<Screening>,
    rounds: u64,
    run: Run,
}

/// `start` is NaN in the variables that were not given.
pub fn hop(
    surface: &dyn Surface,
    settings: Settings,
    start: Option<&[f64]>,
    mut random: Random,
    budget: &Budget,
    is_cancelled: &dyn Fn() -> bool,
) -> Run {
    let region = surface.region();
    let (mut seeds, steps) = surface.seeds(settings.patience, &mut random, budget);
    if let Some(given) = start {
        let filled = given.iter().zip(region.near_point(&mut random));
        seeds.push(filled.map(|(&x, other)| if x.is_nan() { other } else { x }).collect());
    }
    let mut hopper = Hopper {
        surface,
        settings,
        is_cancelled,
        random,
        moves: Moves::new(region, surface.groups()),
        seeds,
        random_starts: (settings.patience / (1 + region.len())).max(FEWEST_STARTS),
        current: None,
        climb: 0.0,
        noise: 0.0,
        idle: 0,
        screening: None,
        rounds: 0,
        run: Run { pool: Pool::new(POOL), steps, steps_to_best: 0, tolerance: 0.0, temperature: 0.0 },
    };
    surface.descend(&mut hopper);
    Run { tolerance: hopper.tolerance(), temperature: settings.heat * hopper.climb, ..hopper.run }
}

impl Hopper<'_> {
    fn best(&self) -> f64 {
        self.run.pool.best_value()
    }

    fn tolerance(&self) -> f64 {
        let size = if self.best().is_finite() { self.best().abs() } else { 0.0 };
        // The first climbs may be from starts at absurd heights, so the runner-up limits the scale too.
        let gap = match self.run.pool.points().get(1) {
            Some(second) => self.climb.min(ABSURD_CLIMB * (second.value - self.best()).max(size)),
            None => 0.0,
        };
        self.noise + self.surface.precision() * size + if gap.is_finite() { SAME_VALUE * gap } else { 0.0 }
    }

    /// Writes a jump from `from` into `x`, and returns its tag: the move's number, or [`GLANCE`].
    fn jump(&mut self, from: &[f64], x: &mut [f64]) -> usize {
        if let Some(screened) = self.screening.take_if(|screening| screening.seen == GLANCES) {
            x.copy_from_slice(&screened.lowest.x);
            self.moves.credit(screened.choice, 0.0, GLANCES);
            return screened.choice;
        }
        let is_awaited = self.screening.as_ref().is_some_and(|screening| screening.asked == GLANCES);
        let choice = match &self.screening {
            Some(screening) if !is_awaited => screening.choice,
            _ => self.moves.choose(&mut self.random),
        };
        self.moves.make(choice, from, self.run.pool.points(), x, &mut self.random);
        if !Moves::is_screened(choice) || is_awaited {
            return choice;
        }
        let lowest = Found { x: x.to_vec(), value: f64::INFINITY };
        self.screening.get_or_insert(Screening { choice, asked: 0, seen: 0, lowest }).asked += 1;
        GLANCE
    }

    /// Tracks the lower quartile: the estimate falls three times as fast on a lesser climb as it rises on a greater.
    fn note_climb(&mut self, rise: f64) {
        self.climb = if self.climb == 0.0 || rise < 0.01 * self.climb {
            rise.max(0.3 * self.climb)
        } else if rise < self.climb {
            0.94 * self.climb
        } else {
            1.02 * self.climb
        };
    }

    /// Whether a new best point earns more patience. On the way to infinity there is always more to gain.
    fn is_progress(&self, x: &[f64]) -> bool {
        let region = self.surface.region();
        let has_moved = self.run.pool.best().is_none_or(|best| region.distance(&best.x, x) > SAME_PLACE);
        has_moved && region.is_within(x, Region::HORIZON)
    }
}

impl Starts for Hopper<'_> {
    fn next(&mut self, x: &mut [f64]) -> Option<Goal> {
        // BFGS needs a few steps for each variable, and many more in a curved valley.
        let descent = Goal::bottom(300 + 40 * x.len());
        let goal =
            Goal { best: self.best(), resolution: 0.01 * self.tolerance(), reach: FIRST_STEP, tag: SEEDED, ..descent };
        if let Some(seed) = self.seeds.pop() {
            x.copy_from_slice(&seed);
            return Some(goal);
        }
        let Some(current) = self.current.take_if(|_| self.random_starts == 0) else {
            self.random_starts = self.random_starts.saturating_sub(1);
            self.surface.region().any_point(x, &mut self.random);
            return Some(goal);
        };
        let (tag, level) = (self.jump(&current.x, x), current.value);
        self.current = Some(current);
        if tag == GLANCE {
            return Some(Goal { tag, most_steps: 1, ..goal });
        }
        // Metropolis' threshold is drawn before the descent, which can then give up early.
        let cooling = (1.0 - self.idle as f64 / self.settings.patience as f64).max(0.0);
        let temperature = self.settings.heat * self.climb * cooling;
        Some(Goal { worth: level + temperature * self.random.sample::<f64, _>(Exp1), tag, ..goal })
    }

    fn finished(&mut self, x: &[f64], mut value: f64, goal: &Goal, steps: usize) {
        // Making a start and filing its end cost about two steps.
        self.run.steps += steps as u64 + 2;
        if goal.tag == GLANCE
            && let Some(screening) = &mut self.screening
        {
            screening.seen += 1;
            if value < screening.lowest.value {
                screening.lowest = Found { x: x.to_vec(), value };
            }
            return;
        }
        self.idle += 1;
        let tolerance = self.tolerance();
        let level = self.current.as_ref().map_or(f64::INFINITY, |current| current.value);
        if value < level || value <= goal.worth.min(level + ABSURD_CLIMB * self.climb) {
            value = self.surface.confirm(x, value, value < self.best() - tolerance);
        }
        if !(value < f64::INFINITY) || x.iter().any(|x| x.is_infinite()) {
            return;
        }
        if value < self.best() - tolerance && self.is_progress(x) {
            self.idle = 0;
            self.run.steps_to_best = self.run.steps;
            self.noise = if value.abs() < NEARLY_ZERO { self.surface.noise(x).min(NEARLY_ZERO) } else { 0.0 };
        }
        let rise = value - level;
        if rise > tolerance && rise.is_finite() {
            self.note_climb(rise);
        }
        let accepted = rise <= 0.0 || (goal.tag != SEEDED && value <= goal.worth);
        if goal.tag != SEEDED {
            let climbed = if accepted && rise > tolerance { CREDIT_FOR_A_CLIMB } else { 0.0 };
            self.moves.credit(goal.tag, if rise < -tolerance { 1.0 } else { climbed }, steps);
        }
        if accepted {
            self.current = Some(Found { x: x.to_vec(), value });
        }
        self.run.pool.add(self.surface.region(), x, value, tolerance);
    }

    fn is_over(&mut self) -> bool {
        self.rounds += 1;
        let is_time_to_look = self.rounds.is_multiple_of(ROUNDS_BETWEEN_LOOKS) || self.surface.cost() > SLOW_STEP;
        // Steps are counted when a descent ends, so those under way are estimated from the rounds: half the lanes each.
        let steps = self.run.steps.max(self.rounds * 8);
        // The first round always runs, so that a run has a point to show.
        self.rounds > 1
            && (self.idle >= self.settings.patience
                || steps >= self.settings.most_steps
                || self.best() <= self.settings.target
                || (is_time_to_look && (self.is_cancelled)()))
    }
}
