//! Basin hopping (Wales and Doye, 1997): simulated annealing over local minima.
//!
//! A run descends from a batch of random starts and takes the best. From then on it jumps, descends, and accepts the new
//! minimum by Metropolis' rule, cooling until it has gone too long without a gain.

use super::agreement::AGREEMENT_SLACK;
use super::evaluator::{Ability, Evaluator};
use super::method::{Method, RunPlan};
use super::moves::Moves;
use super::pool::SAME_PLACE;
use super::run::Run;
use crate::budget::Random;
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
/// The first looks move any group. The rest move the one that did best in them, which is one that was badly placed.
const GLANCES_AT_ANY_GROUP: usize = 48;
/// Values closer than this share of the typical gap between minima count as one.
const SAME_VALUE: f64 = 1e-7;
/// A climb this many times the typical one says nothing of the neighbouring minima.
const ABSURD_CLIMB: f64 = 1e3;
/// An end nearer than this many units to the current minimum is that minimum, roughly located, and so is no climb.
const OTHER_BASIN: f64 = 0.02;
/// The climbs from which the typical one is estimated anew.
const CLIMBS_IN_A_BATCH: usize = 16;
/// The runs take these temperatures in turn. The first is monotonic basin hopping (Leary, 2000).
const HEATS: [f64; 4] = [0.0, 0.5, 0.25, 0.7];
/// What a move is credited with for an accepted climb, as a share of what it gets for a gain.
const CREDIT_FOR_A_CLIMB: f64 = 0.1;
/// A run is taken to need so many steps for each unit of its patience.
const STEPS_PER_PATIENCE: u64 = 30;
/// Under constraints a descent takes so many times as many steps.
const CONSTRAINED_ROUNDS: u64 = 10;
/// Rounds of descent steps between looks at the clock, unless steps are costly.
const ROUNDS_BETWEEN_LOOKS: u64 = 32;
/// A descent ends at gains below this share of the tolerance on values.
const RESOLUTION: f64 = 0.01;
/// Making a start and filing its end cost about so many steps.
const STEPS_OF_BOOKKEEPING: u64 = 2;
/// The descents that are under way take about so many steps in a round: one for every other lane.
const STEPS_IN_A_ROUND: u64 = 8;
/// Where steps are costly, a run keeps only so much patience once so many random starts have gone down to its best
/// value, and none if all have. A descent of fewer steps than the last was only on a plateau.
const PATIENCE_WHEN_EASY: usize = 8;
const EASY_HITS: usize = 4;
const REAL_DESCENT: usize = 10;
/// In so many variables a descent from far away is long, so the first of such runs has only near starts.
const MANY_VARIABLES: usize = 200;

/// The descents without a gain after which a run ends. They grow with the number of variables and from run to run,
/// up to a ceiling that is high only in few variables.
fn patience(variables: usize, run: usize) -> usize {
    let first = 60 + 12 * variables.min(60);
    first * (1 + run / HEATS.len()).min(8 + 200 / (variables * variables).max(1))
}

/// The method, with its name in the statistics.
pub struct Hopping(pub &'static str);

impl Default for Hopping {
    fn default() -> Self {
        Self("basin hopping")
    }
}

/// A move that first looks at the values of many starts, and then descends from only the lowest.
struct Screening {
    choice: usize,
    /// The glances that were handed out, and those whose values have come back.
    asked: usize,
    seen: usize,
    from: Vec<f64>,
    /// The group that was moved in the lowest start of the first looks.
    group: Option<Range<usize>>,
    lowest: Found,
}

impl Screening {
    /// Writes the next start to look at into `x`.
    fn glance(&mut self, groups: &[Range<usize>], region: &Region, x: &mut [f64], random: &mut Random) {
        if self.group.is_none() && self.seen >= GLANCES_AT_ANY_GROUP {
            let was_moved = |group: &Range<usize>| self.lowest.x[group.clone()] != self.from[group.clone()];
            self.group = groups.iter().find(|group| was_moved(group)).cloned();
        }
        let group = self.group.clone().unwrap_or_else(|| groups[random.random_range(0..groups.len())].clone());
        x.copy_from_slice(&self.from);
        for i in group {
            x[i] = region.axes[i].sample(None, random);
        }
        self.asked += 1;
    }
}

/// A run that is under way. The local solver asks it for starts, and hands it their ends.
struct Hopper<'a> {
    evaluator: &'a dyn Evaluator,
    plan: &'a RunPlan<'a>,
    /// Descents without a gain, after which the run ends.
    patience: usize,
    /// The first temperature, as a share of the typical climb to a neighbouring minimum.
    heat: f64,
    random: Random,
    moves: Moves<'a>,
    seeds: Vec<Vec<f64>>,
    random_starts: usize,
    current: Option<Found>,
    /// A running estimate of the lower quartile of the climbs that were offered.
    climb: f64,
    /// The climbs since that estimate was last renewed.
    climbs: Vec<f64>,
    /// The rounding error of the best value.
    noise: f64,
    /// Descents since the last gain.
    idle: usize,
    /// The values at which the descents from random starts have ended, or infinity if one was only on a plateau.
    random_ends: Vec<f64>,
    screening: Option<Screening>,
    rounds: u64,
    run: Run,
}

impl Method for Hopping {
    fn name(&self) -> &'static str {
        self.0
    }

    fn sees_only_the_evaluator(&self) -> bool {
        true
    }

    fn expected_steps(&self, evaluator: &dyn Evaluator) -> u64 {
        let rounds = if evaluator.has(Ability::Values) { 1 } else { CONSTRAINED_ROUNDS };
        rounds * STEPS_PER_PATIENCE * patience(evaluator.region().len(), 0) as u64
    }

    fn run(&self, evaluator: &dyn Evaluator, plan: &RunPlan, mut random: Random) -> Run {
        let region = evaluator.region();
        let patience = patience(region.len(), plan.number);
        let heat = HEATS[plan.number % HEATS.len()];
        let (mut seeds, steps) = evaluator.seeds(patience, &mut random, plan.budget);
        seeds.extend(plan.filled_start(region, &mut random));
        let mut hopper = Hopper {
            evaluator,
            plan,
            patience,
            heat,
            random,
            moves: Moves::new(evaluator),
            seeds,
            random_starts: (patience / (1 + region.len())).max(FEWEST_STARTS),
            current: None,
            climb: 0.0,
            climbs: Vec::new(),
            noise: 0.0,
            idle: 0,
            random_ends: Vec::new(),
            screening: None,
            rounds: 0,
            run: Run { steps, ..Run::new(POOL) },
        };
        evaluator.descend(&mut hopper, plan.budget);
        Run { tolerance: hopper.tolerance(), temperature: heat * hopper.climb, ..hopper.run }
    }
}

impl Hopper<'_> {
    fn best(&self) -> f64 {
        self.run.pool.best_value()
    }

    /// Values closer than this to the best are the same minimum.
    fn tolerance(&self) -> f64 {
        let size = if self.best().is_finite() { self.best().abs() } else { 0.0 };
        // The first climbs may be from starts at absurd heights, so the runner-up limits the scale too.
        let gap = match self.run.pool.points().get(1) {
            Some(second) => self.climb.min(ABSURD_CLIMB * (second.value - self.best()).max(size)),
            None => 0.0,
        };
        self.noise + self.evaluator.precision() * size + if gap.is_finite() { SAME_VALUE * gap } else { 0.0 }
    }

    /// Writes a jump from `from` into `x`, and returns its tag: the move's number, or [`GLANCE`].
    fn jump(&mut self, from: &[f64], x: &mut [f64]) -> usize {
        if let Some(screened) = self.screening.take_if(|screening| screening.seen == GLANCES) {
            x.copy_from_slice(&screened.lowest.x);
            self.moves.credit(screened.choice, 0.0, GLANCES);
            return screened.choice;
        }
        if let Some(screening) = self.screening.as_mut().filter(|screening| screening.asked < GLANCES) {
            screening.glance(&self.moves.groups, self.evaluator.region(), x, &mut self.random);
            return GLANCE;
        }
        let choice = self.moves.choose(&mut self.random);
        self.moves.make(choice, from, self.run.pool.points(), x, &mut self.random);
        if !Moves::is_screened(choice) || self.screening.is_some() {
            return choice;
        }
        let lowest = Found { x: x.to_vec(), value: f64::INFINITY };
        self.screening = Some(Screening { choice, asked: 1, seen: 0, from: from.to_vec(), group: None, lowest });
        GLANCE
    }

    /// Takes the lower quartile of the latest climbs. One far below their median is the same minimum, roughly located.
    fn note_climb(&mut self, rise: f64) {
        self.climbs.push(rise);
        if self.climb > 0.0 && self.climbs.len() < CLIMBS_IN_A_BATCH {
            return;
        }
        self.climbs.sort_by(f64::total_cmp);
        let least = 0.01 * self.climbs[self.climbs.len() / 2];
        let real = &self.climbs[self.climbs.partition_point(|&climb| climb < least)..];
        let quartile = real[real.len() / 4];
        // The estimate moves smoothly, unless it was wrong by an order of magnitude.
        let is_near = (0.1..10.0).contains(&(quartile / self.climb));
        self.climb = if is_near { self.climb.powf(0.75) * quartile.powf(0.25) } else { quartile };
        self.climbs.clear();
    }

    /// How many descents from random starts have ended at the best value.
    fn hits(&self) -> usize {
        let level = self.best() + AGREEMENT_SLACK * self.tolerance();
        self.random_ends.iter().filter(|&&value| value <= level && value.is_finite()).count()
    }

    /// Cuts a costly run short if its random starts agree. If they all do, each counts as a search of its own.
    fn weigh_random_starts(&mut self) {
        if !self.evaluator.is_costly() {
            return;
        }
        let hits = self.hits();
        let ended = self.random_ends.len();
        if hits == ended && hits >= FEWEST_STARTS {
            self.idle = self.patience;
            self.run.searches = hits;
        } else if hits < ended && hits >= EASY_HITS {
            self.idle = self.idle.max(self.patience - PATIENCE_WHEN_EASY);
        }
    }

    /// Whether a new best point earns more patience. On the way to infinity there is always more to gain.
    fn is_progress(&self, x: &[f64]) -> bool {
        let region = self.evaluator.region();
        let has_moved = self.run.pool.best().is_none_or(|best| region.distance(&best.x, x) > SAME_PLACE);
        has_moved && region.is_within(x, Region::HORIZON)
    }
}

impl Starts for Hopper<'_> {
    fn next(&mut self, x: &mut [f64]) -> Option<Goal> {
        let descent = Goal::exploring(x.len());
        let goal = Goal { best: self.best(), resolution: RESOLUTION * self.tolerance(), tag: SEEDED, ..descent };
        if let Some(seed) = self.seeds.pop() {
            x.copy_from_slice(&seed);
            return Some(goal);
        }
        let Some(current) = self.current.take_if(|_| self.random_starts == 0) else {
            self.random_starts = self.random_starts.saturating_sub(1);
            let region = self.evaluator.region();
            if self.plan.number == 0 && x.len() >= MANY_VARIABLES && self.evaluator.is_costly() {
                x.copy_from_slice(&region.near_point(&mut self.random));
            } else {
                region.any_point(x, &mut self.random);
            }
            return Some(goal);
        };
        let tag = self.jump(&current.x, x);
        let level = current.value;
        self.current = Some(current);
        if tag == GLANCE {
            return Some(Goal { tag, most_steps: 1, ..goal });
        }
        // Metropolis' threshold is drawn before the descent, which can then give up early.
        let cooling = (1.0 - self.idle as f64 / self.patience as f64).max(0.0);
        let allowance = self.heat * self.climb * cooling * self.random.sample::<f64, _>(Exp1);
        Some(Goal { worth: level + allowance, allowance, tag, ..goal })
    }

    fn finished(&mut self, x: &[f64], mut value: f64, goal: &Goal, steps: usize) {
        self.run.steps += steps as u64 + STEPS_OF_BOOKKEEPING;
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
        let may_be_accepted = value < level || value <= goal.worth.min(level + ABSURD_CLIMB * self.climb);
        if may_be_accepted {
            value = self.evaluator.believed_value(x, value, value < self.best() - tolerance, &mut self.run.steps);
        }
        if goal.tag == SEEDED {
            self.random_ends.push(if steps >= REAL_DESCENT { value } else { f64::INFINITY });
        }
        if !(value < f64::INFINITY) || x.iter().any(|x| x.is_infinite()) {
            return;
        }
        if value < self.best() - tolerance && self.is_progress(x) {
            self.idle = 0;
            self.run.searches = 1;
            self.run.steps_to_best = self.run.steps;
            self.noise = self.evaluator.noise_near_zero(x, value);
        }
        let rise = value - level;
        let has_left = |current: &Found| self.evaluator.region().distance(&current.x, x) > OTHER_BASIN;
        if rise > tolerance && rise.is_finite() && self.current.as_ref().is_some_and(has_left) {
            self.note_climb(rise);
        }
        // Other lanes may have gained since this jump, and their gains must not be lost to it.
        let accepted = rise <= 0.0 || (value <= goal.worth && rise <= goal.allowance);
        if goal.tag != SEEDED {
            let credit_for_climb = if accepted && rise > tolerance { CREDIT_FOR_A_CLIMB } else { 0.0 };
            let credit = if rise < -tolerance { 1.0 } else { credit_for_climb };
            self.moves.credit(goal.tag, credit, steps);
        }
        if accepted {
            self.current = Some(Found { x: x.to_vec(), value });
        }
        self.run.pool.add(self.evaluator.region(), x, value, tolerance);
        if goal.tag == SEEDED {
            self.weigh_random_starts();
        }
    }

    fn is_over(&mut self) -> bool {
        self.rounds += 1;
        // The first round always runs, so that a run has a point to show.
        if self.rounds == 1 {
            return false;
        }
        // Steps are counted when a descent ends, so those under way are estimated from the rounds.
        let steps = self.run.steps.max(self.rounds * STEPS_IN_A_ROUND);
        let is_time_to_look = self.rounds.is_multiple_of(ROUNDS_BETWEEN_LOOKS) || self.evaluator.is_costly();
        self.idle >= self.patience
            || steps >= self.plan.most_steps
            || self.best() <= self.plan.target
            || (is_time_to_look && self.plan.budget.is_over())
    }
}
