//! The last step for every point that is reported: it is polished, evaluated truly, and held against what else is known.
//!
//! A point that fails is repaired or withheld, and so are its multipliers.

use crate::budget::{Budget, Stream};
use crate::interval::Interval;
use crate::local::{Solver, Stationary};
use crate::model::Propagator;
use crate::nlp::Found;
use crate::nlp::region::normal;
use crate::outcome::Verdict;
use crate::verify::{
    Classification, Feasible, Multipliers, around, checked, checked_nearby, neighbourhood, neighbours,
};

/// Rounding error up to this size is noise. A greater one is cancellation, which says nothing of equality.
pub const MOST_NOISE: f64 = 1e-9;
/// Polished minima of one value differ by less than this share of the precision of a descent.
const POLISHED_PRECISION: f64 = 0.1;
/// A violation below this share of a row's size is the rounding of the point itself.
const ROUNDING: f64 = 1e-14;
/// Models are written out to about 15 digits, which leaves rows that should agree apart by this share of their terms.
const ROUNDED_DATA: f64 = 1e-13;
/// A feasible point is next to another within this share of each coordinate and its unit.
const NEXT_TO: f64 = 1e-6;
/// A point that is not verified as a minimum is tested in so many directions, at these distances in units.
const PROBES: usize = 64;
const PROBE_DISTANCES: [f64; 2] = [1e-7, 1e-4];
/// The points nearby that are tried in place of one whose value is in doubt. Each may take many digits.
const MOST_SUBSTITUTES: usize = 12;
/// A substitute may be higher by this share of the value, or of 1. A root is that steep at the edge of its domain.
const NEARLY_AS_LOW: f64 = 1e-6;

#[derive(Clone, Copy)]
pub struct Check<'a> {
    pub solver: &'a Solver,
    /// No feasible point has a value below this.
    pub floor: f64,
    pub budget: &'a Budget,
}

/// A point that is reported.
#[derive(Clone, Debug)]
pub struct Minimum {
    pub at: Found,
    pub class: Classification,
    /// Present if the point meets the first-order conditions.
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

impl<'a> Check<'a> {
    pub fn new(solver: &'a Solver, budget: &'a Budget) -> Self {
        Self { solver, floor: f64::NEG_INFINITY, budget }
    }

    /// How far another polished value may be from `value`, whose rounding error is `noise`, and still tie with it.
    pub fn tie_margin(&self, value: f64, noise: f64) -> f64 {
        noise.min(MOST_NOISE) + POLISHED_PRECISION * self.solver.precision() * value.abs()
    }

    /// The minimum below a candidate, with its true value. `None` if no feasible point is there.
    pub fn polished(&self, candidate: &Found) -> Option<Stationary> {
        let nlp = &self.solver.nlp;
        let end = self.solver.polish(&nlp.region, &candidate.x, self.budget)?;
        let at = self.with_true_value(&end.at, candidate)?;
        let at = self.budget.attempt(|| self.feasible(at.clone())).unwrap_or(Some(at))?;
        let is_possible = at.value >= self.floor || at.value + nlp.rounding_error(&at.x) >= self.floor;
        is_possible.then_some(Stationary { at, ..end })
    }

    /// The polished point with its true value, or the candidate if the polish only followed rounding error.
    fn with_true_value(&self, polished: &Found, candidate: &Found) -> Option<Found> {
        let nlp = &self.solver.nlp;
        let end = checked_nearby(nlp, polished);
        let is_as_computed = end
            .as_ref()
            .is_some_and(|end| end.value <= polished.value + nlp.rounding_error(&polished.x).min(MOST_NOISE));
        if is_as_computed && (polished.value <= candidate.value || !nlp.rows.is_empty()) {
            return end;
        }
        let margin = |value: f64| self.solver.precision() * value.abs();
        match (end, checked(nlp, &candidate.x)) {
            (Some(end), Some(start)) if end.value > start.value + margin(start.value) => Some(start),
            (end, start) => end.or(start),
        }
    }

    /// A point that misses its rows by more than rounding gives way to the verified one next to it. Rows that depend on
    /// one another may leave none verified, and then the point stands unless intervals rule out all that are near it.
    fn feasible(&self, at: Found) -> Option<Found> {
        let nlp = &self.solver.nlp;
        if nlp.constraints.violation(&at.x, &nlp.region) <= ROUNDING || self.budget.is_over() {
            return Some(at);
        }
        if let Some(verified) = Feasible::near(nlp, &at.x).and_then(|feasible| checked(nlp, feasible.x())) {
            return Some(verified);
        }
        let near = neighbourhood(&nlp.region, &at.x, NEXT_TO);
        let mut sides: Vec<Interval> =
            near.into_iter().zip(nlp.outer()).map(|(side, bounds)| side.meet(bounds)).collect();
        let linear = nlp.constraints.at(&at.x);
        let mut loosened = nlp.model.clone();
        for (j, row) in loosened.rows.iter_mut().enumerate() {
            let terms = linear.slopes(j).map(|(i, slope)| (slope * at.x[i]).abs()).filter(|term| term.is_finite());
            row.allowed = row.allowed + around(0.0, ROUNDED_DATA * terms.sum::<f64>());
        }
        Propagator::new(&loosened).narrow(&mut sides, 0..nlp.len(), &mut 0).then_some(at)
    }

    /// The point that the proof verified, if it beats the best value that came through the polish.
    pub fn better_than(&self, best: Option<&Found>, verified: &[f64]) -> Option<Minimum> {
        let nlp = &self.solver.nlp;
        let at = checked(nlp, verified)?;
        let margin =
            |best: &Found| self.solver.precision() * best.value.abs() + nlp.rounding_error(&best.x).min(MOST_NOISE);
        let is_better = best.is_none_or(|best| at.value < best.value && at.value < best.value - margin(best));
        is_better.then(|| self.judged(Stationary::new(at, vec![0.0; nlp.rows.len()])))
    }

    /// The lowest point next to `best` whose value `is_sure`, for a minimum whose value rounding leaves in doubt.
    pub fn sure_neighbour(
        &self,
        best: &Minimum,
        verified: Option<Vec<f64>>,
        is_sure: impl Fn(&[f64]) -> bool,
    ) -> Option<Minimum> {
        let nlp = &self.solver.nlp;
        let highest = best.at.value + NEARLY_AS_LOW * best.at.value.abs().max(1.0);
        let nearby = neighbours(nlp, &best.at.x).take(MOST_SUBSTITUTES).chain(verified);
        let sure = nearby.filter_map(|x| checked(nlp, &x)).filter(|at| at.value <= highest && is_sure(&at.x));
        let lowest = sure.min_by(|a, b| a.value.total_cmp(&b.value))?;
        let multipliers = best.multipliers.as_ref().map_or(vec![0.0; nlp.rows.len()], |known| known.values.clone());
        let judged = self.judged(Stationary::new(lowest, multipliers));
        Some(Minimum { share: best.share, has_more_ties: best.has_more_ties, ..judged })
    }

    /// Adds the multipliers and the verdict to a point.
    pub fn judged(&self, mut point: Stationary) -> Minimum {
        let is_wanted = !self.solver.nlp.rows.is_empty() && !self.budget.is_over();
        let multipliers = if is_wanted { self.budget.attempt(|| self.multipliers(&point)).flatten() } else { None };
        if let Some(known) = &multipliers {
            point.multipliers.clone_from(&known.values);
        }
        let class = self.solver.classify(&point, self.budget);
        Minimum { multipliers, ..Minimum::new(point.at, class) }
    }

    /// The multipliers of the rows. At a kink they are those of the smooth form.
    fn multipliers(&self, point: &Stationary) -> Option<Multipliers> {
        let nlp = &self.solver.nlp;
        Multipliers::at(nlp, &point.at.x, &point.multipliers).or_else(|| {
            let (smooth, x) = self.solver.smooth_form(&point.at.x)?;
            let proposed = [&point.multipliers[..], &point.kink_multipliers].concat();
            Some(Multipliers::at(smooth, &x, &proposed)?.of_first(nlp.rows.len()))
        })
    }

    /// Whether a point may be listed as a local minimum, and is not just where a descent stalled.
    pub fn is_local_minimum(&self, minimum: &Minimum) -> bool {
        let Minimum { at, class, multipliers, .. } = minimum;
        let nlp = &self.solver.nlp;
        let is_discrete = nlp.variables.iter().all(|variable| variable.integer);
        if class.index > 0 || self.has_lower_step(at) {
            false
        } else if class.is_proved() || is_discrete {
            true
        } else if nlp.rows.is_empty() {
            class.verdict == Verdict::Nondegenerate || !self.has_lower_neighbour(at)
        } else {
            multipliers.as_ref().is_some_and(|multipliers| multipliers.is_stationary)
        }
    }

    /// Whether a step of one in a single integer leads to a better feasible point.
    fn has_lower_step(&self, at: &Found) -> bool {
        let nlp = &self.solver.nlp;
        let mut evaluator = nlp.compiled.evaluator();
        let level = at.value - self.solver.precision() * at.value.abs();
        let integers = (0..nlp.len()).filter(|&i| nlp.variables[i].integer).take(PROBES);
        integers.flat_map(|i| [(i, -1.0), (i, 1.0)]).any(|(i, step)| {
            let mut probe = at.x.clone();
            probe[i] += step;
            nlp.region.axes[i].range.contains(probe[i]) && evaluator.value_at(&probe) < level && nlp.is_feasible(&probe)
        })
    }

    /// Whether some random point close by is truly lower.
    fn has_lower_neighbour(&self, at: &Found) -> bool {
        let nlp = &self.solver.nlp;
        let mut random = self.budget.random(Stream::Probes);
        let mut evaluator = nlp.compiled.evaluator();
        let mut probe = at.x.clone();
        let level = at.value - 2.0 * nlp.rounding_error(&at.x) - self.solver.precision() * at.value.abs();
        for distance in PROBE_DISTANCES.repeat(PROBES) {
            for ((moved, &x), axis) in probe.iter_mut().zip(&at.x).zip(&nlp.region.axes) {
                *moved = axis.admit(x + if axis.integer { 0.0 } else { distance * axis.unit * normal(&mut random) });
            }
            if evaluator.value_at(&probe) < level && nlp.enclose(&probe).hi < level {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nlp;

    #[test]
    fn a_point_may_miss_its_rows_only_by_the_rounding_of_the_data() {
        let stands = |text: &str, x: f64| {
            let solver = Solver::new(nlp(text).into()).unwrap();
            Check::new(&solver, &Budget::plain()).feasible(solver.nlp.found(vec![x])).is_some()
        };
        assert!(stands("x in [0.333333333333333, 0.333333333333333]; x; subject to 3x == 1", 0.333333333333333));
        assert!(!stands("x in [0, 0.3333333333]; x; subject to 3x == 1", 0.3333333333));
    }
}
