//! The pool of minima: the best few ends of descents, each kept once.

use crate::nlp::Found;
use crate::nlp::region::Region;
use crate::sorting::SortByValue;

/// The most minima of one value that a report lists.
pub const MOST_TIES: usize = 4;
/// Descents that were given up early end within this many units of their minimum.
pub const SAME_BASIN: f64 = 1e-3;
/// Descents that were taken to the bottom end within this many units of it.
pub const SAME_PLACE: f64 = 1e-5;
/// A descent that loses is given up once its value is known to about this share of its distance from the best.
const LOSER_PRECISION: f64 = 2e-3;

/// The ends of descents, best first.
#[derive(Clone)]
pub struct Pool {
    points: Vec<Found>,
    capacity: usize,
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
        self.points.sort_ascending(|point| point.value);
        self.points.truncate(self.capacity);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::nlp;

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
}
