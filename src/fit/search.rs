//! The ground that the walks cover in a fit: the nonlinear parameters, and the share of the data left unexplained.

use super::descent::{Projection, Shape, Trial};
use super::residuals::Rows;
use super::scales::Reading;
use crate::budget::{Budget, Random};
use crate::global::Surface;
use crate::local::Starts;
use crate::nlp::region::Region;
use rand::RngExt;
use std::ops::Range;

pub struct Ground<'a> {
    rows: &'a Rows<'a>,
    shape: &'a Shape,
    reading: &'a Reading,
    /// Whether waves that the data cannot resolve are ruled out.
    is_limited: bool,
    region: Region,
    groups: Vec<Range<usize>>,
}

impl<'a> Ground<'a> {
    pub fn new(rows: &'a Rows<'a>, shape: &'a Shape, reading: &'a Reading, is_limited: bool) -> Self {
        let mut region = Region { axes: shape.nonlinear.iter().map(|&i| reading.axes[i].clone()).collect() };
        if !is_limited {
            for axis in &mut region.axes {
                let wider: Vec<_> = axis
                    .landmarks
                    .iter()
                    .flat_map(|&mark| {
                        [5.0, 0.2].map(|by| crate::nlp::region::Landmark { width: by * mark.width, ..mark })
                    })
                    .collect();
                axis.landmarks.extend(wider);
            }
        }
        Self { rows, shape, reading, is_limited, groups: (0..region.len()).map(|i| i..i + 1).collect(), region }
    }

    fn value(&self, trial: Option<&Trial>) -> f64 {
        let allowed = trial.filter(|trial| !(self.is_limited && self.reading.is_aliased(&trial.parameters)));
        allowed.map_or(f64::INFINITY, |trial| trial.rss / self.rows.size)
    }
}

impl Surface for Ground<'_> {
    fn region(&self) -> &Region {
        &self.region
    }

    fn groups(&self) -> &[Range<usize>] {
        &self.groups
    }

    fn cost(&self) -> u64 {
        self.rows.cost
    }

    fn descend(&self, starts: &mut dyn Starts) {
        let (mut projection, mut x) = (Projection::new(self.rows, self.shape), vec![0.0; self.region.len()]);
        while !starts.is_over()
            && let Some(goal) = starts.next(&mut x)
        {
            let (end, steps) =
                projection.descend(&x, &crate::local::Goal { most_steps: goal.most_steps.min(200), ..goal });
            end.iter()
                .for_each(|end| x.iter_mut().zip(&self.shape.nonlinear).for_each(|(x, &i)| *x = end.parameters[i]));
            starts.finished(&x, self.value(end.as_ref()), &goal, steps);
        }
    }

    /// A frequency or the place of a peak has a basin too narrow to fall into, so each parameter in turn is scanned.
    fn seeds(&self, effort: usize, random: &mut Random, _: &Budget) -> (Vec<Vec<f64>>, u64) {
        let (mut projection, n) = (Projection::new(self.rows, self.shape), self.region.len());
        let looks = effort / 2 + (8.0 * self.reading.cycles()).min(6000.0) as usize;
        let (mut best, mut lowest, mut seeds) = (self.region.near_point(random), f64::INFINITY, Vec::new());
        // The first scan, numbered `n`, draws all parameters afresh.
        for scanned in std::iter::once(n).chain((0..n).cycle().take(if n == 1 { 1 } else { 2 * n })) {
            for _ in 0..looks {
                let mut x = best.clone();
                for i in (0..n).filter(|&i| scanned == n || i == scanned) {
                    let spread = random.random_ratio(1, 4).then(|| 10f64.powf(random.random_range(-2.0..1.5)));
                    x[i] = self.region.axes[i].sample(spread, random);
                }
                let value = self.value(projection.project(&x).as_ref());
                if value < lowest {
                    (best, lowest) = (x, value);
                }
            }
            seeds.push(best.clone());
        }
        let steps = (seeds.len() * looks) as u64;
        seeds.dedup();
        (seeds, steps)
    }

    fn precision(&self) -> f64 {
        1e-11
    }

    fn noise(&self, _: &[f64]) -> f64 {
        1e-22
    }
}
