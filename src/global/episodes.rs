//! Runs ever longer walks until enough of them agree, or the work allowed is spent.
//!
//! Threads run walks ahead of need, but the results are weighed strictly in order, so their number changes nothing.

use super::walk::{SAME_PLACE, Settings, Walk, Walked};
use super::{Moment, Outcome};
use crate::budget::{Budget, Stream, lock};
use crate::global::Minimum;
use crate::nlp::Found;
use crate::nlp::region::Region;
use crate::outcome::{Status, Stop};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

pub use super::walk::Terrain;

/// Operations that a search may spend by default: five to ten seconds of one core.
pub const EFFORT: u64 = 22_000_000_000;
/// Walks that must agree when all do. Each one that disagrees asks for more.
const UNANIMOUS: usize = 4;
const MOST_ASKED: usize = 10;
/// The search goes on until it has done this many times the work that led to the best value.
const CONFIRMATION: u64 = 6;
const HEATS: [f64; 4] = [0.0, 0.5, 0.25, 0.7];

#[derive(Clone, Copy)]
pub struct Brief<'a> {
    /// Operations to spend at the most. With a deadline, neither this nor agreement ends the search.
    pub effort: u64,
    /// Whether a search with a deadline goes on until then.
    pub fills_time: bool,
    /// Agreement ends the search only if there is no target.
    pub target: Option<f64>,
    /// Where the first walk begins, in the variables that are not NaN.
    pub start: Option<&'a [f64]>,
    /// Tells this search's random streams from those of others in the same run.
    pub stream: u64,
}

#[derive(Default)]
pub struct Tally {
    /// The good minima of all walks.
    pub candidates: Vec<Found>,
    pub walks: usize,
    pub agreeing: usize,
    pub steps: u64,
    pub history: Vec<Moment>,
    pub stop: Option<Stop>,
    steps_to_best: u64,
    /// The best values of the walks that agree, each with its tolerance.
    bests: Vec<(f64, f64)>,
    waiting: BTreeMap<usize, Walked>,
}

impl Tally {
    pub fn best(&self) -> f64 {
        self.candidates.first().map_or(f64::INFINITY, |best| best.value)
    }

    pub fn into_outcome(self, status: Status, minima: Vec<Minimum>, stop: Stop) -> Outcome {
        let Self { walks: chains, agreeing, steps: chain_steps, history, .. } = self;
        Outcome { status, minima, stop, chains, agreeing: Some(agreeing), chain_steps, history }
    }

    fn count(&mut self, mut walked: Walked, region: &Region) {
        let own = walked.archive.first().map_or(f64::INFINITY, |best| best.value);
        // At a kink or a flat minimum of value zero, descents end at the same place but not at the same value.
        if walked
            .archive
            .first()
            .zip(self.candidates.first())
            .is_some_and(|(a, b)| region.distance(&a.x, &b.x) < SAME_PLACE)
        {
            walked.tolerance = walked.tolerance.max((own - self.best()).abs());
        } else if own < self.best() - walked.tolerance {
            self.steps_to_best = self.steps + walked.steps_to_best;
        }
        (self.walks, self.steps) = (self.walks + 1, self.steps + walked.steps);
        let is_news = own < self.best() || self.history.len() < 64 || self.walks.is_power_of_two();
        self.bests.extend((own < f64::INFINITY).then_some((own, walked.tolerance)));
        self.candidates.extend(walked.archive);
        self.candidates.sort_by(|a, b| a.value.total_cmp(&b.value));
        self.candidates.dedup_by(|a, b| a.value == b.value && a.x == b.x);
        self.candidates.truncate(200);
        let best = self.best();
        self.bests.retain(|&(own, tolerance)| own <= best + 10.0 * tolerance.max(walked.tolerance));
        self.bests.iter_mut().for_each(|(own, _)| *own = best);
        self.agreeing = self.bests.len();
        self.history.extend(is_news.then_some(Moment { steps: self.steps, best, temperature: walked.temperature }));
    }

    fn agree(&self) -> bool {
        let asked = (UNANIMOUS + self.walks - self.agreeing).min(MOST_ASKED);
        self.agreeing >= asked && self.steps >= CONFIRMATION * self.steps_to_best
    }
}

/// Patience grows with the number of variables and from walk to walk, up to a ceiling.
fn patience(variables: usize, walk: usize) -> usize {
    let first = 60 + 12 * variables.min(60);
    first * (1 + walk / 4).min(8 + 200 / (variables * variables).max(1))
}

/// `enough` is asked after each walk, in order, and may end the search for a reason of its own.
pub fn search(
    terrain: &dyn Terrain,
    brief: Brief,
    budget: &Budget,
    enough: &(dyn Fn(&mut Tally) -> Option<Stop> + Sync),
) -> Tally {
    let (tally, next, over) = (Mutex::new(Tally::default()), AtomicUsize::new(0), AtomicBool::new(false));
    let is_open_ended = budget.has_deadline() && brief.fills_time;
    let most_steps = if is_open_ended { u64::MAX } else { brief.effort / terrain.cost() + 1 };
    let target = brief.target.unwrap_or(f64::MIN);
    let walk_once = || {
        let index = next.fetch_add(1, Relaxed);
        let settings = Settings {
            patience: patience(terrain.region().len(), index),
            heat: HEATS[index % HEATS.len()],
            most_steps: most_steps / 3 + 1,
            target,
        };
        let is_cancelled = || over.load(Relaxed) || budget.is_over();
        let walked = Walk::run(
            terrain,
            settings,
            brief.start.filter(|_| index == 0),
            budget.random(Stream::Hopping { search: brief.stream, run: index }),
            &is_cancelled,
        );
        let tally = &mut *lock(&tally);
        tally.waiting.insert(index, walked);
        while tally.stop.is_none()
            && let Some(walked) = tally.waiting.remove(&tally.walks)
        {
            tally.count(walked, terrain.region());
            budget.note_best(tally.best());
            tally.stop = match () {
                _ if tally.best() <= target => {
                    Some(if brief.target.is_some() { Stop::Target } else { Stop::Agreement })
                }
                _ if let Some(stop) = enough(tally) => Some(stop),
                _ if !is_open_ended && brief.target.is_none() && tally.agree() => Some(Stop::Agreement),
                _ => (tally.steps >= most_steps).then_some(Stop::Work),
            };
        }
        over.fetch_or(tally.stop.is_some() || budget.is_over(), Relaxed);
    };
    // Starting a thread takes as long as a whole walk on a small problem.
    let started = budget.seconds();
    while !over.load(Relaxed) && terrain.cost() < 2_000 && budget.seconds() < started + 0.001 {
        walk_once();
    }
    if !over.load(Relaxed) {
        budget.on_threads(usize::MAX, || {
            walk_once();
            while !over.load(Relaxed) {
                walk_once();
            }
        });
    }
    let mut tally = tally.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
    if tally.stop.is_none() {
        std::mem::take(&mut tally.waiting).into_values().for_each(|walked| tally.count(walked, terrain.region()));
        tally.stop = budget.halt();
    }
    tally
}
