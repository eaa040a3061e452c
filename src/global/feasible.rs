//! The ground that the walks cover under constraints: descents by the method of multipliers.

use super::episodes::Terrain;

use crate::budget::Random;
use crate::local::Lagrangian;
use crate::local::{Goal, Starts};
use crate::nlp::region::{Axis, Region};
use std::ops::Range;

/// How near its constraints a walk's descent must end. The error in its value is about the square of this.
const ROUGHLY: f64 = 1e-6;

pub struct Feasible<'a> {
    lagrangian: &'a Lagrangian,
    groups: Vec<Range<usize>>,
}

impl<'a> Feasible<'a> {
    pub fn new(lagrangian: &'a Lagrangian) -> Self {
        Self { lagrangian, groups: crate::model::groups(&lagrangian.nlp.variables) }
    }
}

impl Terrain for Feasible<'_> {
    fn region(&self) -> &Region {
        &self.lagrangian.nlp.region
    }

    fn groups(&self) -> &[Range<usize>] {
        &self.groups
    }

    fn cost(&self) -> u64 {
        3 * self.lagrangian.augmented.compiled.cost() + 70 * self.region().len() as u64 + 700
    }

    fn descend(&self, starts: &mut dyn Starts) {
        let (mut bfgs, mut x) = (self.lagrangian.bfgs(self.region()), vec![0.0; self.region().len()]);
        while !starts.is_over() {
            let begun = (0..16).map_while(|_| starts.next(&mut x).map(|goal| self.lagrangian.attempt(x.clone(), goal)));
            let (glances, mut attempts): (Vec<_>, Vec<_>) = begun.partition(|attempt| attempt.goal.most_steps == 1);
            for glance in glances {
                let value = self.lagrangian.merit(&glance);
                starts.finished(&glance.x, value, &glance.goal, 10);
            }
            self.lagrangian.solve(&mut bfgs, &mut attempts, ROUGHLY, &mut || starts.is_over());
            attempts.iter().for_each(|end| starts.finished(&end.x, end.value, &end.goal, end.steps));
        }
    }

    /// With integers, the minima of the relaxed problem, rounded at random.
    fn seeds(&self, _: usize, random: &mut Random) -> (Vec<Vec<f64>>, u64) {
        let mut relaxed = self.region().clone();
        if !relaxed.axes.iter().any(|axis| axis.integer) {
            return (Vec::new(), 0);
        }
        relaxed.axes.iter_mut().for_each(|axis| axis.integer = false);
        let mut attempts: Vec<_> =
            (0..4).map(|_| self.lagrangian.attempt(relaxed.near_point(random), Goal::bottom(200))).collect();
        self.lagrangian.solve(&mut self.lagrangian.bfgs(&relaxed), &mut attempts, 1e-3, &mut || false);
        let rounded = attempts.iter().cycle().take(32).map(|end| {
            let jittered = |(x, axis): (&f64, &Axis)| {
                axis.admit(x + f64::from(axis.integer) * rand::RngExt::random_range(random, -0.499..0.499))
            };
            end.x.iter().zip(&self.region().axes).map(jittered).collect()
        });
        (rounded.collect(), attempts.iter().map(|end| end.steps as u64).sum())
    }

    fn precision(&self) -> f64 {
        1e-9
    }

    fn noise(&self, x: &[f64]) -> f64 {
        // A descent ends a little off its constraints, which is worth as much as the slope across them.
        let (nlp, axes) = (&self.lagrangian.nlp, &self.region().axes);
        let slope: f64 =
            nlp.gradient_tape().values(x)[1..].iter().zip(axes).map(|(slope, axis)| slope.abs() * axis.unit).sum();
        4.0 * nlp.rounding_error(x) + 1e-12 * slope.min(1.0)
    }
}
