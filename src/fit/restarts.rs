//! Independent attempts at a fit, until enough of them agree.

use crate::budget::{Budget, Random, Stream};
use crate::global::agreement::asked;
use crate::nlp::Found;
use crate::outcome::Stop;

/// Tells these random streams from those of basin hopping.
const STREAM: u64 = 2;
/// The distinct ends that are kept, and the share by which a parameter differs in two that are distinct.
const KEPT: usize = 4;
const DISTINCT: f64 = 0.03;
/// Two fits of a formula are the same within this share of their value, or this much of the data.
pub const SAME: f64 = 1e-6;
pub const NOISE: f64 = 1e-20;

/// The least gain that keeps a descent going: a `share` of what is left of the data, or of a hundredth of them.
pub fn least_gain(share: f64, left: f64) -> f64 {
    share * left.min(0.01)
}

pub fn within_noise(best: f64) -> f64 {
    SAME * best + NOISE
}

/// What a search found. Its values are the share of the data that is left unexplained.
#[derive(Default)]
pub struct Searched {
    /// Of the nonlinear parameters, best first.
    pub candidates: Vec<Found>,
    pub runs: usize,
    /// The runs that reached the best value.
    pub agreeing: usize,
    pub steps: u64,
    pub stop: Option<Stop>,
}

impl Searched {
    pub fn best(&self) -> f64 {
        self.candidates.first().map_or(f64::INFINITY, |best| best.value)
    }

    fn keep(&mut self, end: Found) {
        let is_alike =
            |own: &Found| own.x.iter().zip(&end.x).all(|(a, b)| (a - b).abs() <= DISTINCT * a.abs().max(b.abs()));
        if !self.candidates.iter().any(|own| own.value <= end.value && is_alike(own)) {
            self.candidates.retain(|own| !is_alike(own));
            self.candidates.insert(self.candidates.partition_point(|own| own.value <= end.value), end);
            self.candidates.truncate(KEPT);
        }
    }
}

pub struct Attempt {
    pub end: Option<Found>,
    pub evaluations: usize,
    /// In operations.
    pub work: u64,
}

/// Two values agree if they differ by less than `tolerance` of the lower. Attempts are weighed in their order, so the
/// number of threads changes nothing.
pub fn run(
    attempt: impl Fn(usize, &mut Random) -> Attempt + Sync,
    tolerance: impl Fn(f64) -> f64,
    budget: &Budget,
) -> Searched {
    let mut searched = Searched::default();
    let mut values = Vec::new();
    let mut work = 0u64;
    loop {
        let first = searched.runs;
        let make =
            |k: usize| attempt(first + k, &mut budget.random(Stream::Run { search: STREAM, arm: 0, run: first + k }));
        for Attempt { end, evaluations, work: own } in budget.map(budget.threads(), make) {
            (searched.runs, searched.steps, work) =
                (searched.runs + 1, searched.steps + evaluations as u64, work + own.max(1));
            values.extend(end.as_ref().map(|end| end.value));
            end.into_iter().for_each(|end| searched.keep(end));
            let best = searched.best();
            searched.agreeing = values.iter().filter(|&&value| value <= best + tolerance(best)).count();
            budget.note_best(best);
            searched.stop = match () {
                _ if budget.has_deadline() => None,
                _ if searched.agreeing >= asked(searched.runs - searched.agreeing) => Some(Stop::Agreement),
                _ => (work >= budget.work()).then_some(Stop::Work),
            };
            if searched.stop.is_some() {
                return searched;
            }
        }
        if budget.is_over() {
            return Searched { stop: budget.halt(), ..searched };
        }
    }
}
