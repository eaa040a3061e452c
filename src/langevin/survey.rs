//! A first look at a function, from which the dynamics take their default temperature and step: a short multistart.

use crate::budget::{Budget, Stream};
use crate::linalg::median;
use crate::local::{Goal, minimise_each};
use crate::nlp::{Found, Nlp};
use crate::sorting::SortByValue;
use crate::verify::Extremes;

const STARTS: usize = 32;
/// Operations for all the descents together.
const EFFORT: u64 = 4_000_000_000;
/// The draws in search of defined starts get one part in so many of that effort, within these limits.
const DRAWING_PARTS: u64 = 16;
const FEWEST_DRAWS: u64 = 8;
const MOST_DRAWS: u64 = 4000;
/// Rough operations for each variable in one step of a descent, beside the gradient; and limits on its steps.
const SOLVER_COST: u64 = 30;
const FEWEST_STEPS: u64 = 10;
const MOST_STEPS: u64 = 2000;
/// Ends whose values differ by less than this share count as the same minimum.
const SAME_VALUE: f64 = 1e-6;
/// Ends that are this near, in the region's units, count as the same minimum.
const SAME_PLACE: f64 = 1e-4;
/// Barriers are guessed to be this many times the typical gap between minima.
const BARRIER_OVER_GAP: f64 = 4.0;
/// The curvature is measured at so many minima; with more variables than that, only at the best.
const MINIMA_MEASURED: usize = 4;
const MANY_VARIABLES: usize = 100;
/// Keeps the square of a unit finite, and a step finite and positive.
const LONGEST_UNIT: f64 = 1e150;
const SHORTEST_STEP: f64 = 1e-300;
const LONGEST_STEP: f64 = 1e300;

pub struct Survey {
    /// Where the descents ended, best first.
    pub ends: Vec<Found>,
    /// How far a typical start lay above the best end.
    relief: f64,
    budget: Budget,
}

fn descent_step_cost(nlp: &Nlp) -> u64 {
    nlp.compiled.cost() + SOLVER_COST * nlp.len() as u64 + 1
}

/// The steps that each of `count` descents may take.
pub fn affordable_steps(nlp: &Nlp, count: usize) -> usize {
    (EFFORT / (count.max(1) as u64 * descent_step_cost(nlp))).clamp(FEWEST_STEPS, MOST_STEPS) as usize
}

impl Survey {
    pub fn of(nlp: &Nlp, budget: &Budget) -> Self {
        let region = &nlp.region;
        let mut random = budget.random(Stream::Survey);
        let mut probe = nlp.compiled.evaluator();
        let tries = (EFFORT / DRAWING_PARTS / descent_step_cost(nlp)).clamp(FEWEST_DRAWS, MOST_DRAWS) as usize;
        let candidates = (0..tries).take_while(|&attempt| attempt == 0 || !budget.is_over()).map(|attempt| {
            let mut x = region.near_point(&mut random);
            if attempt >= 2 * STARTS {
                region.any_point(&mut x, &mut random);
            }
            Found { value: probe.value_at(&x), x }
        });
        let starts: Vec<Found> = candidates.filter(|start| start.value.is_finite()).take(STARTS).collect();
        let typical = median(starts.iter().map(|start| start.value));
        let goal = Goal::bottom(affordable_steps(nlp, STARTS));
        let mut ends = minimise_each(nlp, region, starts.into_iter().map(|start| start.x).collect(), goal, budget);
        ends.retain(|end| end.value < f64::INFINITY);
        ends.sort_ascending(|end| end.value);
        let relief = typical.zip(ends.first()).map(|(typical, best)| typical - best.value);
        Self { relief: relief.filter(|relief| relief.is_normal()).unwrap_or(1.0), ends, budget: budget.with_grace() }
    }

    /// A temperature at which chains can be expected to leave the minima that were seen.
    pub fn temperature(&self, nlp: &Nlp) -> f64 {
        let best = self.ends.first().map_or(0.0, |best| best.value);
        let resolution = SAME_VALUE * self.relief.min(best.abs()).max(SAME_VALUE * self.relief);
        let gaps = self.ends.iter().map(|end| end.value - best).filter(|&gap| gap > resolution);
        median(gaps).map_or(self.relief, |gap| (BARRIER_OVER_GAP * gap).min(self.relief))
            / (nlp.len().max(1) as f64).sqrt()
    }

    /// One over the greatest curvature at the best few minima. Where they are flat, the noise must not leap the region.
    pub fn step_size(&self, nlp: &Nlp, temperature: f64) -> f64 {
        let all: Vec<usize> = (0..nlp.len()).collect();
        let extremes = |x: &[f64]| Extremes::of_hessian(&mut nlp.compiled.evaluator(), x, &all, &self.budget);
        let mut distinct: Vec<&Found> = self.ends.iter().filter(|end| end.value.is_finite()).collect();
        distinct.dedup_by(|a, b| nlp.region.distance(&a.x, &b.x) < SAME_PLACE);
        distinct.truncate(if nlp.len() > MANY_VARIABLES { 1 } else { MINIMA_MEASURED });
        let curvatures = distinct.iter().filter_map(|end| self.budget.attempt(|| extremes(&end.x))?);
        let stiffest = curvatures.map(|ends| ends.most.max(-ends.least)).fold(0.0, f64::max);
        let shortest = nlp.region.axes.iter().map(|axis| axis.unit).fold(f64::INFINITY, f64::min).min(LONGEST_UNIT);
        // At this step the noise's standard deviation, `sqrt(2 tau eta)`, is half the shortest unit.
        let leap = shortest * shortest / (8.0 * temperature);
        (1.0 / stiffest).min(leap).clamp(SHORTEST_STEP, LONGEST_STEP)
    }
}
