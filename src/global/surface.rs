//! The surface that the search explores for a formula, with constraints or without.

use super::chain;
use super::run::Surface;
use crate::budget::{Budget, Random, Stream};
use crate::codegen::incremental::Increments;

use crate::interval::{Decoration, Interval};
use crate::ir::parts::Chain;
use crate::local::{Goal, Preference, Solver, Starts};
use crate::model::{Propagator, groups};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp, scales};
use crate::verify::true_value;
use rand::RngExt;
use std::ops::Range;
use std::sync::Arc;

/// The interpreter takes about this many times as long as compiled code.
const INTERPRETER_COST: u64 = 20;
/// Compiled operations in a microsecond, roughly.
const WORK_PER_MICROSECOND: u64 = 3000;
/// A chain's seed may cost this many descent steps for each unit of the run's patience, and at most one part in
/// `CHAIN_SHARE` of the search's work. Both were chosen by trial.
const CHAIN_STEPS: u64 = 100;
const CHAIN_SHARE: u64 = 20;
/// The fewest and the most values that a chain's seed tries for each variable.
const CHAIN_VALUES: (u64, u64) = (3, 200);
/// Minima of the continuous relaxation that a run rounds, the steps for each, and the roundings of them all.
const RELAXATIONS: usize = 4;
const RELAXATION_STEPS: usize = 200;
const ROUNDINGS: usize = 32;
/// Within this many units of the landmarks, cancellation is rare, so only records are checked.
const TRUSTED_REACH: f64 = 100.0;
/// An enclosure that ends within this share of a value, or of the formula's spread, confirms it.
const CONFIRMED: f64 = 1e-12;
/// Rounding error of this share of the value, and of the spread, hides the formula's shape. Chosen by trial.
const SWAMPED: f64 = 0.01;

pub struct Formula {
    pub solver: Arc<Solver>,
    propagator: Option<Propagator>,
    groups: Vec<Range<usize>>,
    chain: Option<Chain>,
    increments: Option<Increments>,
    /// How much the formula varies near its landmarks.
    spread: f64,
}

impl Formula {
    pub fn new(solver: Arc<Solver>, budget: &Budget) -> Self {
        let nlp = &solver.nlp;
        let chain = if nlp.rows.is_empty() { Chain::of(nlp.tape()) } else { None };
        let spread = scales::spread(nlp, &nlp.region.near_point(&mut budget.random(Stream::Sizes)), budget);
        let is_discrete = nlp.rows.is_empty() && nlp.region.axes.iter().all(|axis| axis.integer);
        let increments = is_discrete.then(|| Increments::new(nlp.tape())).flatten();
        let is_mixed = solver.preference != Preference::OnlyLanes && nlp.region.axes.iter().any(|axis| axis.integer);
        let propagator = is_mixed.then(|| Propagator::new(nlp));
        Self { spread, increments, propagator, groups: groups(&nlp.variables), chain, solver }
    }

    /// The best of all combinations of a few values for each variable, by dynamic programming.
    fn chain_seed(&self, links: &Chain, patience: usize, random: &mut Random, budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        let per_pair = INTERPRETER_COST * chain::ROUNDS as u64 * self.solver.nlp.compiled.cost();
        let work = (patience as u64 * CHAIN_STEPS * self.cost()).min(budget.work() / CHAIN_SHARE);
        let count = (work / per_pair).isqrt().clamp(CHAIN_VALUES.0, CHAIN_VALUES.1);
        let seed = chain::seed(links, self.region(), count as usize, random, budget);
        (seed.into_iter().collect(), count * count * per_pair / self.cost())
    }

    /// Minima of the problem with its integers made continuous, rounded at random.
    fn rounded_relaxations(&self, random: &mut Random, budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        let mut relaxed = self.region().clone();
        relaxed.axes.iter_mut().for_each(|axis| axis.integer = false);
        let starts = (0..RELAXATIONS).map(|_| relaxed.near_point(random)).collect();
        let ends = self.solver.minimise_each(&relaxed, starts, Goal::bottom(RELAXATION_STEPS), budget);
        let mut rounded = |x: &[f64]| {
            let each = x.iter().zip(&self.region().axes);
            each.map(|(x, axis)| axis.admit(x + f64::from(axis.integer) * random.random_range(-0.499..0.499))).collect()
        };
        let seeds = ends.iter().cycle().take(ROUNDINGS).map(|end| rounded(&end.x)).collect();
        (seeds, (RELAXATIONS * RELAXATION_STEPS) as u64)
    }
}

impl Surface for Formula {
    fn region(&self) -> &Region {
        &self.solver.nlp.region
    }

    fn groups(&self) -> &[Range<usize>] {
        &self.groups
    }

    fn cost(&self) -> u64 {
        self.solver.step_cost()
    }

    fn descend(&self, starts: &mut dyn Starts) {
        self.solver.descend(self.region(), starts);
    }

    fn seeds(&self, patience: usize, random: &mut Random, budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        if let Some(links) = &self.chain {
            self.chain_seed(links, patience, random, budget)
        } else if self.region().axes.iter().any(|axis| axis.integer) {
            self.rounded_relaxations(random, budget)
        } else {
            (Vec::new(), 0)
        }
    }

    fn unconstrained(&self) -> Option<&Nlp> {
        Some(&*self.solver.nlp).filter(|nlp| nlp.rows.is_empty())
    }

    fn increments(&self) -> Option<&Increments> {
        self.increments.as_ref()
    }

    fn interior(&self) -> Option<(&Solver, Option<&Propagator>)> {
        (self.solver.preference != Preference::OnlyLanes).then_some((&self.solver, self.propagator.as_ref()))
    }

    fn precision(&self) -> f64 {
        self.solver.precision()
    }

    fn noise(&self, x: &[f64]) -> f64 {
        let nlp = &self.solver.nlp;
        let rounding = 4.0 * nlp.rounding_error(x);
        if nlp.rows.is_empty() {
            return rounding;
        }
        // A descent ends a little off its constraints, which is worth as much as the slope across them.
        let mut gradient = vec![0.0; x.len()];
        nlp.compiled.evaluator().gradient(x, &mut gradient);
        let slope: f64 = gradient.iter().zip(&nlp.region.axes).map(|(slope, axis)| slope.abs() * axis.unit).sum();
        rounding + 1e-3 * self.precision() * slope.min(1.0)
    }

    fn is_swamped(&self, at: &Found) -> bool {
        self.solver.nlp.rounding_error(&at.x) > SWAMPED * at.value.abs().max(self.spread)
    }

    fn confirm(&self, x: &[f64], value: f64, is_record: bool, steps: &mut u64) -> f64 {
        // Under constraints the value is an estimate for the feasible point nearby, which `x` cannot confirm.
        let nlp = &self.solver.nlp;
        let is_near = self.region().is_within(x, TRUSTED_REACH);
        if !nlp.rows.is_empty() || (is_near && !is_record) {
            return value;
        }
        // Far out the spread is no measure: a tail that has underflowed must not pass for a true zero.
        let size = value.abs().max(if is_near { self.spread } else { 0.0 });
        let confirms = |enclosure: Interval| enclosure.hi - value <= CONFIRMED * size;
        let mut enclosure = nlp.enclose(x);
        // Far out, doubles are too coarse to place a minimum, so more digits would be wasted there.
        if is_near && !confirms(enclosure) {
            enclosure = true_value(nlp.tape(), &nlp.variables, x);
            *steps += WORK_PER_MICROSECOND * nlp.tape().precise_costs()[0] as u64 / self.cost();
        }
        if enclosure.is_empty() {
            f64::INFINITY
        } else if confirms(enclosure) || (is_near && enclosure.decoration == Decoration::Partial) {
            value
        } else {
            enclosure.hi
        }
    }
}

#[cfg(test)]
pub mod testing {
    use super::Formula;
    use crate::budget::Budget;
    use crate::global::run::Terms;

    pub fn unlimited() -> Terms<'static> {
        Terms { start: None, most_steps: 1 << 40, target: f64::MIN, budget: Budget::endless() }
    }

    pub fn surface(text: &str) -> Formula {
        Formula::new(crate::local::Solver::new(crate::testing::nlp(text).into()).unwrap().into(), &Budget::plain())
    }
}
