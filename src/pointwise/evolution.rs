//! Runs CMA-ES on calls. It reads only their order, so it follows kinks, walls, steps and noise.

use super::caller::Caller;
use super::task::{End, Point};
use crate::budget::Random;
use crate::nlp::region::Region;
use crate::search::cma::{Distribution, Generation, Rates};

/// Past so many variables, learning a covariance takes more calls than a search has.
pub const MOST_VARIABLES: usize = 64;
const LEAST_STEP: f64 = 1e-12;
/// A run has converged once a generation's values agree to this share.
const SAME_VALUE: f64 = 1e-10;
/// Generations without a new low of the median, in all and for each variable per point, after which a run ends.
const PATIENCE: usize = 15;
const PATIENCE_PER_VARIABLE: usize = 30;
/// A run is abandoned once its best is above what is worth having by so many times the spread of its values.
const HOPELESS: f64 = 20.0;

pub struct Evolution<'a> {
    pub region: &'a Region,
    pub mean: Vec<f64>,
    /// In units.
    pub step: f64,
    /// The population is the usual one, doubled so many times.
    pub doublings: u32,
    pub worth: f64,
}

impl Evolution<'_> {
    /// The best point of one run.
    pub fn run(self, caller: &Caller, random: &mut Random) -> Result<Point, End> {
        let n = self.region.len();
        let population = (4 + (3.0 * (n as f64).ln()) as usize) << self.doublings;
        let mut distribution = Distribution::new(self.mean, self.step);
        let rates = Rates::new(n, population);
        let mut generation = Generation::new(n, population);
        let mut lows: Option<[Point; 2]> = None;
        let (mut idle, mut hopeless) = (0, 0);
        loop {
            distribution.draw(self.region, &mut generation, random);
            let points = caller.at_each(generation.points.row_iter().map(|x| x.iter().copied().collect()).collect())?;
            let mut order: Vec<usize> = (0..population).collect();
            order.sort_by(|&a, &b| points[a].order(&points[b]));
            generation.ranking = order.iter().map(|&row| (points[row].value, row)).collect();
            let [least, median, worst] = [0, population / 2, population - 1].map(|rank| &points[order[rank]]);
            let [best, lowest_median] = lows.get_or_insert_with(|| [least.clone(), median.clone()]);
            if least.beats(best) {
                *best = least.clone();
            }
            idle += 1;
            if median.beats(lowest_median) {
                (*lowest_median, idle) = (median.clone(), 0);
            }
            let spread = if worst.is_feasible() { worst.value - least.value } else { f64::INFINITY };
            hopeless = if best.value - HOPELESS * spread > self.worth { hopeless + 1 } else { 0 };
            if idle > PATIENCE + PATIENCE_PER_VARIABLE * n / population
                || hopeless > n
                || spread <= SAME_VALUE * least.value.abs() && spread.is_finite()
                || distribution.learn(self.region, &rates, &generation).is_none()
                || distribution.longest_step() < LEAST_STEP
            {
                return Ok(best.clone());
            }
        }
    }
}
