//! From the ends of descents to a short list of distinct, checked minima.

use super::check::{Check, Minimum};
use crate::interval::Interval;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::outcome::Verdict;
use crate::search::{MOST_TIES, SAME_PLACE};
use crate::sorting::SortByValue;

/// The most minima that are listed.
pub const MOST_MINIMA: usize = 10;
/// Polished minima count as one within so many units, or within the wider distance if they have one value. Both are far
/// above the error of a polish.
const SAME_POLISHED: f64 = 1e-9;
const SAME_POLISHED_TIE: f64 = 1e-7;
/// A point within so many widths of the box that isolates a minimum is a copy of that.
const NEAR_THE_ENCLOSURE: f64 = 4.0;
/// Where no test has isolated a minimum, copies of it can differ by these shares of the value and of each coordinate.
const UNVERIFIED_VALUE: f64 = 1e-6;
const UNVERIFIED_PLACE: f64 = 1e-3;
/// An unverified point this many times farther out than the best, or than `FAR`, is a descent that stalled.
const STRAY: f64 = 1e3;
/// Operations that all but the best minimum may take to polish and verify: about 20 ms.
const EFFORT: u64 = 60_000_000;
/// A polish takes about so many Newton or quasi-Newton steps for each variable at the worst.
const POLISH_STEPS: u64 = 100;
/// Candidates to try for a first minimum. Under constraints, a polish can fail to reach a feasible point.
const MOST_TRIES: usize = 40;

/// A minimum, and the rounding error of its value.
struct Listed {
    minimum: Minimum,
    noise: f64,
}

impl Listed {
    fn ties(&self, check: &Check, other: &Found) -> bool {
        let value = self.minimum.at.value;
        (value - other.value).abs() <= check.tie_margin(value, self.noise)
    }

    /// Whether `other`, which ties with this, is the same minimum or a point of the same valley floor.
    fn covers_tie(&self, nlp: &Nlp, other: &Found) -> bool {
        let Minimum { at, class, .. } = &self.minimum;
        if let Some(sides) = class.enclosure() {
            let is_near = |(side, x): (&Interval, &f64)| (x - side.mid()).abs() <= NEAR_THE_ENCLOSURE * side.width();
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

    /// Whether `other` is a descent to this minimum that stopped a little elsewhere.
    fn is_rough_copy(&self, other: &Found) -> bool {
        let Minimum { at, class, .. } = &self.minimum;
        let is_near = |a: f64, b: f64, share: f64| (a - b).abs() <= share * b.abs();
        !class.is_proved()
            && is_near(other.value, at.value, UNVERIFIED_VALUE)
            && other.x.iter().zip(&at.x).all(|(&a, &b)| is_near(a, b, UNVERIFIED_PLACE))
    }

    /// Whether it is only a tail that has underflowed.
    fn has_faded(&self, nlp: &Nlp) -> bool {
        !self.minimum.class.is_proved() && nlp.underflows(&self.minimum.at)
    }
}

/// Whether `other` is in the list already, itself or as a point of the same valley floor.
fn is_known(check: &Check, list: &[Listed], other: &Found, closeness: f64) -> bool {
    let nlp = &check.solver.nlp;
    let is_same =
        |known: &Listed| nlp.region.distance(&known.minimum.at.x, &other.x) <= closeness || known.is_rough_copy(other);
    list.iter().any(is_same) || list.iter().any(|known| known.ties(check, other) && known.covers_tie(nlp, other))
}

fn is_a_tie_too_many(check: &Check, list: &[Listed], other: &Found) -> bool {
    list.iter().filter(|known| known.ties(check, other)).count() >= MOST_TIES
}

/// Whether two polished values count as one in a report.
pub fn is_tie(best: f64, other: f64) -> bool {
    const RELATIVE: f64 = 1e-12;
    const ABSOLUTE: f64 = 1e-25;
    (best - other).abs() <= RELATIVE * best.abs() + ABSOLUTE
}

/// Polishes and checks the best candidates. The result is best first, and all but the best are local minima.
pub fn distinct_minima(check: &Check, mut candidates: Vec<Found>, most: usize) -> Vec<Minimum> {
    let Check { solver, budget, .. } = *check;
    let nlp = &solver.nlp;
    candidates.retain(|candidate| candidate.value < f64::INFINITY);
    candidates.sort_ascending(|candidate| candidate.value);
    // Where the formula has faded to nothing, one point speaks for all.
    let mut has_faded = false;
    candidates.retain(|at| !nlp.underflows(at) || !std::mem::replace(&mut has_faded, true));

    let n = nlp.len() as u64;
    let affordable = EFFORT / (POLISH_STEPS * (n + 1) * (solver.step_cost() + n * n));
    let allowance = (affordable as usize).min(2 * most) + 1;
    let mut list: Vec<Listed> = Vec::new();
    let mut tries: usize = 0;
    let mut left_out: Vec<Found> = Vec::new();
    for candidate in candidates {
        let is_enough = if list.is_empty() { tries >= MOST_TRIES } else { tries >= allowance || list.len() >= most };
        if is_enough || (tries > 0 && budget.is_over()) || is_a_tie_too_many(check, &list, &candidate) {
            left_out.push(candidate);
            continue;
        }
        if is_known(check, &list, &candidate, SAME_PLACE) {
            continue;
        }
        tries += 1;
        let Some(end) = check.polished(&candidate) else { continue };
        if is_a_tie_too_many(check, &list, &end.at) {
            left_out.push(end.at);
        } else if !is_known(check, &list, &end.at, SAME_POLISHED) {
            let noise = 2.0 * nlp.rounding_error(&end.at.x);
            list.push(Listed { minimum: check.judged(end), noise });
        }
    }
    list.sort_ascending(|found| found.minimum.at.value);
    if let Some(best) = list.first() {
        let is_new_tie = |other: &Found| best.ties(check, other) && !is_known(check, &list, other, SAME_PLACE);
        list[0].minimum.has_more_ties = left_out.iter().any(is_new_tie);
    }
    ranked(check, list)
}

/// The best of the list, and those of the others that are local minima in their own right.
fn ranked(check: &Check, mut list: Vec<Listed>) -> Vec<Minimum> {
    let nlp = &check.solver.nlp;
    // A true zero beats a tail that has only underflowed to one.
    if list.iter().any(|listed| !listed.has_faded(nlp) && listed.minimum.at.value <= listed.noise) {
        list.retain(|listed| !listed.has_faded(nlp));
    }
    let mut list = list.into_iter();
    let Some(Listed { minimum: best, .. }) = list.next() else { return Vec::new() };
    let reach = STRAY * nlp.region.distance_out(&best.at.x).max(Region::FAR);
    let others: Vec<Minimum> = list
        .filter(|other| !other.has_faded(nlp))
        .map(|other| other.minimum)
        .filter(|other| other.class.is_proved() || nlp.region.distance_out(&other.at.x) < reach)
        .filter(|other| check.is_local_minimum(other))
        .collect();
    [best].into_iter().chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Budget;
    use crate::local::Solver;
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
