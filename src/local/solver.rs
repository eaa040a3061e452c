//! One interface to the local solvers, for a problem with rows or without.

use super::kkt;
use super::lagrangian::{AugmentedLagrangian, STEPS_PER_UPDATE};
use super::starts::Listed;
use super::{Bfgs, Descent, Goal, Starts, Stationary, polish};
use crate::budget::Budget;
use crate::codegen::Evaluator;
use crate::error::Error;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::verify::{Classification, classify, classify_constrained};
use std::sync::Arc;

/// The most numbers in the memory of the descents that run together, which keeps them in the second-level cache.
const DESCENT_NUMBERS: usize = 400_000;
/// How near its constraints a descent must end. The error in its value is about the square of this.
const ROUGHLY_FEASIBLE: f64 = 1e-6;
/// A descent holds about this many vectors: twelve for limited-memory BFGS, and the rest for its line search.
const VECTORS_PER_DESCENT: usize = 20;
/// What a step costs beside its evaluation, in compiled operations: for each variable, and in all, without rows and
/// with them. The augmented Lagrangian's evaluations count several times over. These are rough, and chosen by trial.
const COST_PER_VARIABLE: u64 = 70;
const COST_PER_STEP: u64 = 500;
const COST_PER_CONSTRAINED_STEP: u64 = 700;
const AUGMENTED_COST_FACTOR: u64 = 3;
/// The relative errors in the values at which descents end, without rows and with them. Chosen by trial.
const PRECISION: f64 = 1e-11;
const CONSTRAINED_PRECISION: f64 = 1e-9;

pub struct Solver {
    pub nlp: Arc<Nlp>,
    lagrangian: Option<AugmentedLagrangian>,
}

impl Solver {
    pub fn new(nlp: Arc<Nlp>) -> Result<Self, Error> {
        let lagrangian = if nlp.rows.is_empty() { None } else { Some(AugmentedLagrangian::new(nlp.clone())?) };
        Ok(Self { nlp, lagrangian })
    }

    /// Rough operations for one step of a descent.
    pub fn step_cost(&self) -> u64 {
        let update = COST_PER_VARIABLE * self.nlp.len() as u64;
        match &self.lagrangian {
            None => self.nlp.compiled.cost() + update + COST_PER_STEP,
            Some(lagrangian) => {
                AUGMENTED_COST_FACTOR * lagrangian.augmented.compiled.cost() + update + COST_PER_CONSTRAINED_STEP
            }
        }
    }

    /// The relative error in the values at which descents end.
    pub fn precision(&self) -> f64 {
        if self.lagrangian.is_some() { CONSTRAINED_PRECISION } else { PRECISION }
    }

    /// Descends from each start in turn, many at once. One that finds no feasible point ends at an infinite value.
    pub fn descend(&self, region: &Region, starts: &mut dyn Starts) {
        let Some(lagrangian) = &self.lagrangian else {
            let lanes = (DESCENT_NUMBERS / (VECTORS_PER_DESCENT * region.len()).max(1)).clamp(2, Evaluator::LANES);
            return Bfgs::new(&self.nlp, region, lanes).run(starts);
        };
        let (mut bfgs, mut x) = (lagrangian.bfgs(region), vec![0.0; region.len()]);
        while !starts.is_over() {
            let begun = (0..Evaluator::LANES)
                .map_while(|_| starts.next(&mut x).map(|goal| lagrangian.attempt(x.clone(), goal)));
            let (glances, mut attempts): (Vec<_>, Vec<_>) = begun.partition(|attempt| attempt.goal.most_steps == 1);
            if glances.is_empty() && attempts.is_empty() {
                return;
            }
            for glance in glances {
                starts.finished(&glance.x, lagrangian.merit(&glance), &glance.goal, STEPS_PER_UPDATE);
            }
            lagrangian.solve(&mut bfgs, &mut attempts, ROUGHLY_FEASIBLE, &mut || starts.is_over());
            attempts.iter().for_each(|end| starts.finished(&end.x, end.value, &end.goal, end.steps));
        }
    }

    /// The end of a descent from each start. One that the budget did not reach has an infinite value.
    pub fn minimise_each(&self, region: &Region, starts: Vec<Vec<f64>>, goal: Goal, budget: &Budget) -> Vec<Found> {
        let is_over = || budget.is_over();
        let mut listed = Listed::new(starts, goal, &is_over);
        self.descend(region, &mut listed);
        listed.points
    }

    /// The minimum near `x`, to machine precision, if a feasible point with a value is reached.
    pub fn polish(&self, region: &Region, x: &[f64], budget: &Budget) -> Option<Stationary> {
        match &self.lagrangian {
            Some(lagrangian) => kkt::finish(lagrangian, region, x, budget),
            None => {
                let at = polish(&self.nlp, region, x, budget);
                (at.value < f64::INFINITY).then(|| Stationary { at, multipliers: Vec::new() })
            }
        }
    }

    /// The Hessian's verdict, on the directions that the bounds and the active rows leave free.
    pub fn classify(&self, point: &Stationary, budget: &Budget) -> Classification {
        match &self.lagrangian {
            Some(_) => classify_constrained(&self.nlp, &point.at.x, &point.multipliers, budget),
            None => classify(&self.nlp, &point.at.x, &mut self.nlp.compiled.evaluator(), budget),
        }
    }
}
