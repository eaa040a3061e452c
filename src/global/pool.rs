//! The pool of minima: the best few ends of descents, each kept once, and from them a short list of verified minima.

use super::check::{Check, Checked, MOST_NOISE};
use crate::interval::Interval;
use crate::local::Solver;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::outcome::Verdict;
use crate::verify::{Classification, Multipliers};

/// The most minima that are listed, and the most of them that may have one value.
pub const MOST_MINIMA: usize = 10;
const MOST_TIES: usize = 4;

// How near, in units, two points must be to count as one. Each is far above the error of the method that placed them.
/// The ends of descents that were given up early, which must also agree in value.
pub const SAME_BASIN: f64 = 1e-3;
/// The ends of descents that were taken to the bottom.
pub const SAME_PLACE: f64 = 1e-5;
/// Polished minima of one value.
const SAME_POLISHED_TIE: f64 = 1e-7;
/// Any polished minima.
const SAME_POLISHED: f64 = 1e-9;

/// A descent that loses is given up once its value is known to about this share of its distance from the best.
const LOSER_PRECISION: f64 = 2e-3;
/// Where no test has isolated a minimum, copies of it can differ by these shares of the value and of each coordinate.
const UNVERIFIED_VALUE: f64 = 1e-6;
const UNVERIFIED_PLACE: f64 = 1e-3;
/// An unverified point this many times farther out than the best, or than `FAR`, is a descent that stalled.
const STRAY: f64 = 1e3;
/// Operations that all but the best minimum may take to polish and verify: about 20 ms.
const EFFORT: u64 = 60_000_000;
/// Candidates to try for a first minimum. Under constraints, a polish can fail to reach a feasible point.
const MOST_TRIES: usize = 40;

/// The ends of descents, best first.
#[derive(Clone)]
pub struct Pool {
    points: Vec<Found>,
    capacity: usize,
}

#[derive(Clone, Debug)]
pub struct Minimum {
    pub at: Found,
    pub class: Classification,
    pub multipliers: Option<Multipliers>,
    /// After annealing, the part of the chains that ended in its well.
    pub share: Option<f64>,
    /// Whether points of the same value were found that are not listed. Only the best is asked.
    pub has_more_ties: bool,
}

impl Minimum {
    pub fn new(at: Found, class: Classification) -> Self {
        Self { at, class, multipliers: None, share: None, has_more_ties: false }
    }

    /// A point that stands in the list to show why there is no minimum.
    pub fn witness(at: Found) -> Self {
        Self::new(at, Classification::of(Verdict::Unknown))
    }
}

impl From<Checked> for Minimum {
    fn from(Checked { at, class, multipliers }: Checked) -> Self {
        Self { multipliers, ..Self::new(at, class) }
    }
}

impl Pool {
    pub fn new(capacity: usize) -> Self {
        Self { points: Vec::new(), capacity }
    }

    pub fn points(&self) -> &[Found] {
        &self.points
    }

    pub fn best(&self) -> Option<&Found> {
        self.points.first()
    }

    pub fn best_value(&self) -> f64 {
        self.best().map_or(f64::INFINITY, |best| best.value)
    }

    /// Adds a point, or improves the copy that the pool has of it. Values within `tolerance` count as equal.
    pub fn add(&mut self, region: &Region, x: &[f64], value: f64, tolerance: f64) {
        if self.points.len() == self.capacity && value >= self.points[self.capacity - 1].value {
            return;
        }
        let slack = tolerance + LOSER_PRECISION * (value - self.best_value()).max(0.0);
        let is_level = |other: &&mut Found| (other.value - value).abs() <= slack;
        // One more is kept than is listed, to show that the list is not whole.
        let is_crowded = self.points.iter_mut().filter(is_level).count() > MOST_TIES;
        let is_copy = |other: &&mut Found| is_crowded || region.distance(&other.x, x) < SAME_BASIN;
        match self.points.iter_mut().filter(is_level).find(is_copy) {
            Some(copy) if copy.value <= value => return,
            Some(copy) => *copy = Found { x: x.to_vec(), value },
            None => self.points.push(Found { x: x.to_vec(), value }),
        }
        self.points.sort_by(|a, b| a.value.total_cmp(&b.value));
        self.points.truncate(self.capacity);
    }
}

/// A minimum, and the rounding error of its value.
struct Listed {
    minimum: Minimum,
    noise: f64,
}

impl Listed {
    fn ties(&self, solver: &Solver, other: &Found) -> bool {
        let value = self.minimum.at.value;
        (value - other.value).abs() <= self.noise.min(MOST_NOISE) + 0.1 * solver.precision() * value.abs()
    }

    /// Whether `other`, which ties with this, is the same minimum or a point of the same valley floor.
    fn covers_tie(&self, nlp: &Nlp, other: &Found) -> bool {
        let Minimum { at, class, .. } = &self.minimum;
        if let Some(sides) = class.enclosure() {
            let is_near = |(side, x): (&Interval, &f64)| (x - side.mid()).abs() <= 4.0 * side.width();
            return nlp.region.distance(&at.x, &other.x) <= SAME_POLISHED_TIE
                || sides.iter().zip(&other.x).all(is_near);
        }
        // Isolated ties are worth listing. Those of a degenerate minimum are mostly one shape, shifted or turned.
        if matches!(class.verdict, Verdict::Degenerate | Verdict::Unknown) && nlp.len() > 1 {
            return true;
        }
        // The golden section, since a point halfway between two copies is often a third.
        let between: Vec<f64> = at.x.iter().zip(&other.x).map(|(a, b)| 0.382 * a + 0.618 * b).collect();
        let is_allowed =
            between.iter().zip(&nlp.region.axes).all(|(&x, axis)| axis.admit(x) == x) && nlp.is_feasible(&between);
        nlp.region.distance(&at.x, &other.x) <= SAME_POLISHED_TIE
            || (is_allowed && nlp.found(between).value <= other.value.max(at.value) + self.noise)
    }

    fn is_rough_copy(&self, other: &Found) -> bool {
        let Minimum { at, class, .. } = &self.minimum;
        let is_near = |a: f64, b: f64, share: f64| (a - b).abs() <= share * b.abs();
        !class.is_proved()
            && is_near(other.value, at.value, UNVERIFIED_VALUE)
            && other.x.iter().zip(&at.x).all(|(&a, &b)| is_near(a, b, UNVERIFIED_PLACE))
    }

    fn has_faded(&self, nlp: &Nlp) -> bool {
        !self.minimum.class.is_proved() && nlp.underflows(&self.minimum.at)
    }
}

/// Whether `other` is in the list already, itself or as a point of the same valley floor.
fn is_known(solver: &Solver, list: &[Listed], other: &Found, closeness: f64) -> bool {
    let nlp = &solver.nlp;
    let is_same =
        |known: &Listed| nlp.region.distance(&known.minimum.at.x, &other.x) <= closeness || known.is_rough_copy(other);
    list.iter().any(is_same) || list.iter().any(|known| known.ties(solver, other) && known.covers_tie(nlp, other))
}

fn is_a_tie_too_many(solver: &Solver, list: &[Listed], other: &Found) -> bool {
    list.iter().filter(|known| known.ties(solver, other)).count() >= MOST_TIES
}

/// Whether two polished values count as one in a report.
pub fn is_tie(best: f64, other: f64) -> bool {
    (best - other).abs() <= 1e-12 * best.abs() + 1e-25
}

/// Polishes and checks the best candidates. The result is best first, and all but the best are local minima.
pub fn distinct_minima(check: &Check, mut candidates: Vec<Found>, most: usize) -> Vec<Minimum> {
    let Check { solver, budget, .. } = *check;
    let nlp = &solver.nlp;
    candidates.retain(|candidate| candidate.value < f64::INFINITY);
    candidates.sort_by(|a, b| a.value.total_cmp(&b.value));
    // Where the formula has faded to nothing, one point speaks for all.
    let mut has_faded = false;
    candidates.retain(|at| !nlp.underflows(at) || !std::mem::replace(&mut has_faded, true));

    // A polish takes about a hundred Newton or quasi-Newton steps for each variable at the worst.
    let n = nlp.len() as u64;
    let affordable = EFFORT / (100 * (n + 1) * (solver.step_cost() + n * n));
    let allowance = (affordable as usize).min(2 * most) + 1;
    let mut list: Vec<Listed> = Vec::new();
    let mut tries: usize = 0;
    let mut left_out: Vec<Found> = Vec::new();
    for candidate in candidates {
        let is_enough = if list.is_empty() { tries >= MOST_TRIES } else { tries >= allowance || list.len() >= most };
        if is_enough || (tries > 0 && budget.is_over()) || is_a_tie_too_many(solver, &list, &candidate) {
            left_out.push(candidate);
            continue;
        }
        if is_known(solver, &list, &candidate, SAME_PLACE) {
            continue;
        }
        tries += 1;
        let Some(end) = check.polished(&candidate) else { continue };
        if is_a_tie_too_many(solver, &list, &end.at) {
            left_out.push(end.at);
        } else if !is_known(solver, &list, &end.at, SAME_POLISHED) {
            let noise = 2.0 * nlp.rounding_error(&end.at.x);
            list.push(Listed { minimum: check.judged(end).into(), noise });
        }
    }
    list.sort_by(|a, b| a.minimum.at.value.total_cmp(&b.minimum.at.value));
    if let Some(best) = list.first() {
        let is_new_tie = |other: &Found| best.ties(solver, other) && !is_known(solver, &list, other, SAME_PLACE);
        list[0].minimum.has_more_ties = left_out.iter().any(is_new_tie);
    }
    ranked(check, list)
}

fn ranked(check: &Check, mut list: Vec<Listed>) -> Vec<Minimum> {
    let nlp = &check.solver.nlp;
    // A true zero beats a tail that has only underflowed to one.
    if list.iter().any(|each| !each.has_faded(nlp) && each.minimum.at.value <= each.noise) {
        list.retain(|each| !each.has_faded(nlp));
    }
    let mut list = list.into_iter();
    let Some(Listed { minimum: best, .. }) = list.next() else { return Vec::new() };
    let reach = STRAY * nlp.region.distance_out(&best.at.x).max(Region::FAR);
    let others: Vec<Minimum> = list
        .filter(|other| !other.has_faded(nlp))
        .map(|other| other.minimum)
        .filter(|other| other.class.is_proved() || nlp.region.distance_out(&other.at.x) < reach)
        .filter(|other| check.is_local_minimum(&other.at, &other.class, other.multipliers.as_ref()))
        .collect();
    [best].into_iter().chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Budget;
    use crate::testing::nlp;

    fn listed(text: &str, starts: &[&[f64]]) -> Vec<Vec<f64>> {
        let solver = Solver::new(nlp(text).into()).unwrap();
        let candidates = starts.iter().map(|x| solver.nlp.found(x.to_vec())).collect();
        distinct_minima(&Check::new(&solver, &Budget::plain()), candidates, MOST_MINIMA)
            .into_iter()
            .map(|end| end.at.x)
            .collect()
    }

    #[test]
    fn a_pool_keeps_the_best_copy_of_each_of_the_best_points() {
        let nlp = nlp("x in [-9, 9]; sin(x)");
        let mut pool = Pool::new(3);
        for (x, value) in [(1.0, 5.0), (2.0, 3.0), (2.000001, 2.9999), (2.000002, 3.0), (4.0, 9.0), (6.0, 4.0)] {
            pool.add(&nlp.region, &[x], value, 1e-3);
        }
        let kept: Vec<(f64, f64)> = pool.points().iter().map(|point| (point.x[0], point.value)).collect();
        assert_eq!(kept, [(2.000001, 2.9999), (6.0, 4.0), (1.0, 5.0)]);
    }

    #[test]
    fn ties_do_not_crowd_a_pool() {
        let nlp = nlp("x in [-90, 90]; sin(x)");
        let mut pool = Pool::new(24);
        (0..20).for_each(|k| pool.add(&nlp.region, &[f64::from(k)], -1.0, 0.0));
        assert_eq!(pool.points().len(), MOST_TIES + 1);
    }

    #[test]
    fn each_minimum_is_listed_once_and_best_first() {
        assert_eq!(listed("3x^4 + 4x^3 - 12x^2", &[&[0.9], &[1.1], &[-1.8], &[-2.2]]), [[-2.0], [1.0]]);
        assert_eq!(listed("(x^2 - 1)^2", &[&[0.9], &[1.2], &[-1.3]]), [[1.0], [-1.0]]);
        assert_eq!(listed("(x^2 + y^2 - 1)^2", &[&[0.9, 0.1], &[0.1, 1.2], &[-1.1, 0.0]]).len(), 1);
    }

    #[test]
    fn the_same_holds_under_constraints() {
        let ends = listed("-(x - 0.5)^2; subject to x^2 <= 4", &[&[1.99], &[1.995], &[-1.99], &[-1.98]]);
        assert!(ends.len() == 2 && (ends[0][0] + 2.0).abs() < 1e-9 && (ends[1][0] - 2.0).abs() < 1e-9, "{ends:?}");
    }
}
