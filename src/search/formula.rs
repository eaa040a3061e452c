//! A compiled formula as the search sees it, with constraints or without, and the methods that suit it.

use super::chain;
use super::diving::Diving;
use super::evaluator::{Ability, Batch, Enclosures, Evaluator};
use super::evolution::Evolution;
use super::hopping::Hopping;
use super::interior::InteriorPoint;
use super::scheduler::Arm;
use super::tempering::Tempering;
use crate::budget::{Budget, Random, Stream};
use crate::codegen::incremental::Increments;
use crate::codegen::{self, Port};
use crate::interval::{Decoration, Interval};
use crate::ir::parts::Chain;
use crate::linalg::Matrix;
use crate::local::{Preference, Solver, Starts};
use crate::model::{Propagator, groups};
use crate::nlp::region::Region;
use crate::nlp::{Found, scales};
use crate::verify::true_value;
use std::ops::Range;
use std::sync::Arc;

/// The least shares of methods that are not the first choice for a problem.
const EVOLUTION_SHARE: f64 = 0.4;
const SECOND_HOPPING_SHARE: f64 = 0.3;
/// The interpreter takes about this many times as long as compiled code.
const INTERPRETER_COST: u64 = 20;
/// Compiled operations in a microsecond, roughly.
const WORK_PER_MICROSECOND: u64 = 3000;
/// A chain's seed may cost this many steps for each descent of a run's effort, and at most one part in `CHAIN_SHARE` of
/// the search's work.
const CHAIN_STEPS: u64 = 100;
const CHAIN_SHARE: u64 = 20;
/// The fewest and the most values that a chain's seed tries for each variable.
const FEWEST_CHAIN_VALUES: u64 = 3;
const MOST_CHAIN_VALUES: u64 = 200;
/// Newton's method from near a minimum costs about so many steps of a descent.
const STEPS_OF_A_POLISH: u64 = 20;
/// A descent ends off its constraints by about this share of its precision.
const OFF_THE_ROWS: f64 = 1e-3;
/// Within this many units of the landmarks, cancellation is rare, so only records are checked.
const TRUSTED_REACH: f64 = 100.0;
/// An enclosure that ends within this share of a value, or of the formula's spread, confirms it.
const CONFIRMED: f64 = 1e-12;
/// Rounding error of this share of the value, and of the spread, hides the formula's shape.
const SWAMPED: f64 = 0.01;

pub struct Formula {
    solver: Arc<Solver>,
    groups: Vec<Range<usize>>,
    chain: Option<Chain>,
    /// How much the formula varies near its landmarks.
    spread: f64,
}

impl Formula {
    pub fn new(solver: Arc<Solver>, budget: &Budget) -> Self {
        let nlp = &solver.nlp;
        let chain = if nlp.rows.is_empty() { Chain::of(nlp.tape()) } else { None };
        let spread = scales::spread(nlp, &nlp.region.near_point(&mut budget.random(Stream::Sizes)), budget);
        Self { spread, groups: groups(&nlp.variables), chain, solver }
    }

    #[cfg(test)]
    pub fn read(text: &str) -> Self {
        Self::new(Solver::new(crate::testing::nlp(text).into()).unwrap().into(), &Budget::plain())
    }

    /// The methods that suit the formula, best first.
    pub fn arms(&self) -> Vec<Arm> {
        let mut arms: Vec<Arm> = self.temperings().into_iter().map(|method| Arm::new(method, 1.0)).collect();
        if self.solver.preference == Preference::InteriorPoint {
            arms.push(self.interior_arm());
        }
        let hopping_share = if arms.is_empty() { 1.0 } else { SECOND_HOPPING_SHARE };
        arms.push(Arm::new(Hopping::default(), hopping_share));
        if self.solver.preference == Preference::Lanes {
            arms.push(self.interior_arm());
        }
        let evolutions = Evolution::sizes_for(self.region().len());
        arms.extend(evolutions.into_iter().map(|method| Arm::new(method, EVOLUTION_SHARE)));
        arms
    }

    /// Parallel tempering at each length, if all variables are whole and there are no rows.
    pub(super) fn temperings(&self) -> Vec<Tempering> {
        let nlp = &self.solver.nlp;
        if !nlp.rows.is_empty() || !nlp.region.axes.iter().all(|axis| axis.integer) {
            return Vec::new();
        }
        Increments::new(nlp.tape()).map_or(Vec::new(), Tempering::lengths)
    }

    fn interior_arm(&self) -> Arm {
        let solver = self.solver.clone();
        if self.has_integers() {
            Arm::new(Diving { propagator: Propagator::new(&solver.nlp), solver }, 1.0)
        } else {
            Arm::new(InteriorPoint { solver }, 1.0)
        }
    }

    fn has_integers(&self) -> bool {
        self.region().axes.iter().any(|axis| axis.integer)
    }

    /// The best of all combinations of a few values for each variable, by dynamic programming.
    fn chain_seed(&self, links: &Chain, effort: usize, random: &mut Random, budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        let work_per_pair = INTERPRETER_COST * chain::ROUNDS as u64 * self.solver.nlp.compiled.cost();
        let work = (effort as u64 * CHAIN_STEPS * self.step_cost()).min(budget.work() / CHAIN_SHARE);
        let values = (work / work_per_pair).isqrt().clamp(FEWEST_CHAIN_VALUES, MOST_CHAIN_VALUES);
        let seed = chain::seed(links, self.region(), values as usize, random, budget);
        (seed.into_iter().collect(), values * values * work_per_pair / self.step_cost())
    }
}

impl Evaluator for Formula {
    fn region(&self) -> &Region {
        &self.solver.nlp.region
    }

    fn has(&self, ability: Ability) -> bool {
        ability == Ability::Derivatives || self.solver.nlp.rows.is_empty()
    }

    fn batch(&self) -> Batch<'_> {
        const LANES: usize = codegen::Evaluator::LANES;
        let Some(kernel) = self.solver.nlp.compiled.values() else {
            return Box::new(|points| vec![f64::INFINITY; points.nrows()]);
        };
        let mut workspace = kernel.workspace();
        Box::new(move |points: &Matrix| {
            let count = points.nrows();
            let mut values = Vec::with_capacity(count);
            for first in (0..count).step_by(LANES) {
                let lanes = LANES.min(count - first);
                for (i, column) in points.as_slice().chunks(count).enumerate() {
                    workspace.row_mut(i)[..lanes].copy_from_slice(&column[first..][..lanes]);
                }
                kernel.run(&mut workspace, lanes);
                let computed = &workspace.row(kernel.cell(Port::Values))[..lanes];
                values.extend(computed.iter().map(|&value| if value.is_nan() { f64::INFINITY } else { value }));
            }
            values
        })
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
        rounding + OFF_THE_ROWS * self.precision() * slope.min(1.0)
    }

    fn step_cost(&self) -> u64 {
        self.solver.step_cost()
    }

    fn is_costly(&self) -> bool {
        self.solver.is_costly()
    }

    fn value_cost(&self) -> u64 {
        self.solver.nlp.compiled.cost() / 2
    }

    fn descend(&self, starts: &mut dyn Starts, _: &Budget) {
        self.solver.descend(self.region(), starts);
    }

    fn finish(&self, x: &[f64], budget: &Budget) -> Option<(Found, u64)> {
        let end = self.solver.nlp.is_long_and_smooth().then(|| self.solver.polish(self.region(), x, budget))??;
        Some((end.at, STEPS_OF_A_POLISH))
    }

    fn groups(&self) -> Vec<Range<usize>> {
        self.groups.clone()
    }

    fn seeds(&self, effort: usize, random: &mut Random, budget: &Budget) -> (Vec<Vec<f64>>, u64) {
        self.chain.as_ref().map_or((Vec::new(), 0), |links| self.chain_seed(links, effort, random, budget))
    }

    fn enclosures(&self) -> Option<&dyn Enclosures> {
        Some(self)
    }
}

impl Enclosures for Formula {
    fn confirm(&self, x: &[f64], value: f64, is_record: bool, steps: &mut u64) -> f64 {
        let nlp = &self.solver.nlp;
        let is_near = self.region().is_within(x, TRUSTED_REACH);
        // Under constraints the value is an estimate for the feasible point nearby, which `x` cannot confirm.
        // An operator controls its own error, and its enclosure costs as much as many descents.
        if !nlp.rows.is_empty() || (is_near && !is_record) || nlp.tape().has_operators() {
            return value;
        }
        // Far out the spread is no measure: a tail that has underflowed must not pass for a true zero.
        let size = value.abs().max(if is_near { self.spread } else { 0.0 });
        let confirms = |enclosure: Interval| enclosure.hi - value <= CONFIRMED * size;
        let mut enclosure = nlp.enclose(x);
        // Far out, doubles are too coarse to place a minimum, so more digits would be wasted there.
        if is_near && !confirms(enclosure) {
            enclosure = true_value(nlp.tape(), &nlp.variables, x);
            *steps += WORK_PER_MICROSECOND * nlp.tape().precise_costs()[0] as u64 / self.step_cost();
        }
        if enclosure.is_empty() {
            f64::INFINITY
        } else if confirms(enclosure) || (is_near && enclosure.decoration == Decoration::Partial) {
            value
        } else {
            enclosure.hi
        }
    }

    fn is_swamped(&self, at: &Found) -> bool {
        self.solver.nlp.rounding_error(&at.x) > SWAMPED * at.value.abs().max(self.spread)
    }
}
