//! A first look at a function, from which the dynamics take their default temperature and step.

use crate::budget::{Budget, Stream};
use crate::linalg::median;
use crate::local::{Goal, minimise_each};
use crate::nlp::{Found, Nlp};
use crate::verify::extreme_curvatures;

const STARTS: usize = 32;
/// Operations for all the descents together.
const EFFORT: u64 = 4_000_000_000;

pub struct Survey {
    /// Where the descents ended, best first.
    pub ends: Vec<Found>,
    /// How far a typical start lay above the best end.
    relief: f64,
}

/// The steps that each of `count` descents may take.
pub fn affordable_steps(nlp: &Nlp, count: usize) -> usize {
    (EFFORT / (count.max(1) as u64 * (nlp.compiled.cost() + 30 * nlp.len() as u64 + 1))).clamp(10, 2000) as usize
}

impl Survey {
    pub fn of(nlp: &Nlp, budget: &Budget) -> Self {
        let (region, mut random, mut probe) = (&nlp.region, budget.random(Stream::Survey), nlp.compiled.evaluator());
        let tries = (EFFORT / 16 / (nlp.compiled.cost() + 30 * nlp.len() as u64 + 1)).clamp(8, 4000) as usize;
        let candidates = (0..tries).map(|attempt| {
            let mut x = region.near_point(&mut random);
            if attempt >= 2 * STARTS {
                region.any_point(&mut x, &mut random);
            }
            Found { value: probe.value_at(&x), x }
        });
        let starts: Vec<Found> = candidates.filter(|start| start.value.is_finite()).take(STARTS).collect();
        let typical = median(starts.iter().map(|start| start.value));
        let goal = Goal::bottom(affordable_steps(nlp, STARTS));
        let mut ends =
            minimise_each(nlp, region, starts.into_iter().map(|start| start.x).collect(), goal, &|| budget.is_over());
        ends.retain(|end| end.value < f64::INFINITY);
        ends.sort_by(|a, b| a.value.total_cmp(&b.value));
        let relief = typical.zip(ends.first()).map(|(typical, best)| typical - best.value);
        Self { relief: relief.filter(|relief| relief.is_normal()).unwrap_or(1.0), ends }
    }

    /// A temperature at which chains can be expected to leave the minima that were seen.
    pub fn temperature(&self, nlp: &Nlp) -> f64 {
        let best = self.ends.first().map_or(0.0, |best| best.value);
        let gaps = self
            .ends
            .iter()
            .map(|end| end.value - best)
            .filter(|&gap| gap > 1e-6 * self.relief.min(best.abs()).max(1e-6 * self.relief));
        median(gaps).map_or(self.relief, |gap| (4.0 * gap).min(self.relief)) / (nlp.len().max(1) as f64).sqrt()
    }

    /// One over the greatest curvature at the best few minima. Where they are flat, the noise must not leap the region.
    pub fn step_size(&self, nlp: &Nlp, temperature: f64) -> f64 {
        let (all, mut probe) = ((0..nlp.len()).collect::<Vec<usize>>(), nlp.compiled.evaluator());
        let mut distinct: Vec<&Found> = self.ends.iter().filter(|end| end.value.is_finite()).collect();
        distinct.dedup_by(|a, b| nlp.region.distance(&a.x, &b.x) < 1e-4);
        let curvatures = distinct
            .iter()
            .take(if nlp.len() > 100 { 1 } else { 4 })
            .filter_map(|end| extreme_curvatures(&mut probe, &end.x, &all));
        let stiffest = curvatures.map(|(least, most)| most.max(-least)).fold(0.0, f64::max);
        let shortest = nlp.region.axes.iter().map(|axis| axis.unit).fold(f64::INFINITY, f64::min).min(1e150);
        (1.0 / stiffest).min(shortest * shortest / (8.0 * temperature)).clamp(1e-300, 1e300)
    }
}
