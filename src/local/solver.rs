//! One interface to the local solvers, for a problem with rows or without.

use super::interior::{Aim, End, InteriorPoint, ROUGHLY_FEASIBLE, Solves, WARM};
use super::kkt;
use super::lagrangian::{AugmentedLagrangian, STEPS_PER_UPDATE};
use super::starts::Listed;
use super::{Bfgs, Descent, Goal, Starts, Stationary, onto_rows, polish};
use crate::budget::Budget;
use crate::codegen::{Evaluator, cost_of};
use crate::error::Error;
use crate::interval::{Decoration, Interval};
use crate::ir::func::Trait;
use crate::model::Smoothed;
use crate::nlp::region::{Axis, Region};
use crate::nlp::{Found, Nlp};
use crate::outcome::Verdict;
use crate::verify::{Classification, classify, classify_constrained, estimated_multipliers, neighbourhood};
use std::sync::{Arc, OnceLock};

/// The most numbers in the memory of the descents that run together, which keeps them in the second-level cache.
const DESCENT_NUMBERS: usize = 400_000;
/// A descent holds about this many vectors: twelve for limited-memory BFGS, and the rest for its line search.
const VECTORS_PER_DESCENT: usize = 20;
/// What a step costs beside its evaluation, in compiled operations: for each variable, and in all, without rows and
/// with them. The augmented Lagrangian's evaluations count several times over. These are rough.
const COST_PER_VARIABLE: u64 = 70;
const COST_PER_STEP: u64 = 500;
const COST_PER_CONSTRAINED_STEP: u64 = 700;
const AUGMENTED_COST_FACTOR: u64 = 3;
/// The relative errors in the values at which descents end, without rows and with them.
const PRECISION: f64 = 1e-11;
const CONSTRAINED_PRECISION: f64 = 1e-9;

/// A step of so many operations takes longer than all the bookkeeping round it.
pub const COSTLY_STEP: u64 = 20_000;

/// In up to this many variables, many descents in lanes beat one Newton's method at a time.
const FEW_VARIABLES: usize = 12;
const FEW_VARIABLES_WITH_KINKS: usize = 30;
/// What the augmented Lagrangian adds to the formulas for each row, in operations.
const COST_PER_ROW: u64 = 8;

/// With more variables, the augmented Lagrangian takes seconds, and is tried only if nothing else gives a point.
const MOST_IN_LANES: usize = 100;

/// A descent may stall this far from a kink, as a share of a coordinate and its unit.
const NEAR_A_KINK: f64 = 1e-5;

/// The most variables of a smooth form that serves only to finish a minimum.
const MOST_FINISHED: usize = 100;

/// Which local method suits a problem.
#[derive(Clone, Copy, PartialEq)]
pub enum Preference {
    /// It has no rows, and no kinks that can be made rows.
    OnlyLanes,
    Lanes,
    InteriorPoint,
}

pub struct Solver {
    pub nlp: Arc<Nlp>,
    pub preference: Preference,
    smoothed: Option<Smoothed>,
    step_cost: u64,
    /// What may cut short the compiling of the methods.
    budget: Option<Budget>,
    // Each is compiled when it is first needed.
    lagrangian: OnceLock<Option<AugmentedLagrangian>>,
    interior: OnceLock<Option<InteriorPoint>>,
}

/// Rough operations for one step of a descent in lanes.
fn step_cost(nlp: &Nlp) -> u64 {
    let updates = COST_PER_VARIABLE * nlp.len() as u64;
    if nlp.rows.is_empty() {
        return updates + nlp.compiled.cost() + COST_PER_STEP;
    }
    let rows = cost_of(&nlp.row_values) + COST_PER_ROW * nlp.rows.len() as u64;
    updates + AUGMENTED_COST_FACTOR * (nlp.compiled.cost() + rows) + COST_PER_CONSTRAINED_STEP
}

impl Solver {
    pub fn new(nlp: Arc<Nlp>) -> Result<Self, Error> {
        // A search along one free variable finds a kink by itself.
        let is_a_line = nlp.len() <= 1 && nlp.rows.is_empty();
        let smoothed = if is_a_line { None } else { nlp.smoothed() };
        if !nlp.rows.is_empty() {
            nlp.constraints.compile()?;
        }
        let model = smoothed.as_ref().map_or(&nlp.model, |smoothed| &smoothed.model);
        let keeps_kinks =
            [&model.formula, &model.row_values].iter().any(|tape| tape.calls(|f| f.has(Trait::Piecewise)));
        let has_kinks = keeps_kinks || smoothed.as_ref().is_some_and(|smoothed| !smoothed.is_linear);
        let is_discrete = nlp.rows.is_empty() && nlp.variables.iter().all(|variable| variable.integer);
        let preference = if model.rows.is_empty() || is_discrete || (has_kinks && nlp.rows.is_empty()) {
            Preference::OnlyLanes
        } else if nlp.len() <= if has_kinks { FEW_VARIABLES_WITH_KINKS } else { FEW_VARIABLES } {
            Preference::Lanes
        } else {
            Preference::InteriorPoint
        };
        // A smooth form that is of no use to the search may still finish a minimum.
        let is_worth_it = !keeps_kinks && !is_discrete && model.variables.len() <= MOST_FINISHED;
        let smoothed = smoothed.filter(|_| preference != Preference::OnlyLanes || is_worth_it);
        Ok(Self {
            step_cost: step_cost(&nlp),
            nlp,
            preference,
            smoothed,
            budget: None,
            lagrangian: OnceLock::new(),
            interior: OnceLock::new(),
        })
    }

    /// A solver whose methods find nothing if they cannot be compiled before the run ends.
    pub fn within(nlp: &Arc<Nlp>, budget: &Budget) -> Result<Self, Error> {
        Ok(Self { budget: Some(budget.whole_run()), ..budget.prepare(|| Self::new(nlp.clone()))? })
    }

    fn in_time<T>(&self, compile: impl Fn() -> Option<T>) -> Option<T> {
        let Some(budget) = &self.budget else { return compile() };
        budget.attempt(compile)?
    }

    fn lagrangian(&self) -> Option<&AugmentedLagrangian> {
        self.in_time(|| self.lagrangian.get_or_init(|| AugmentedLagrangian::new(self.nlp.clone()).ok()).as_ref())
    }

    /// The interior-point method, unless it does not apply or the problem is too dense for it.
    pub fn interior(&self) -> Option<Solves<'_>> {
        if self.preference == Preference::OnlyLanes {
            return None;
        }
        self.in_time(|| self.interior_point()?.solves())
    }

    fn interior_point(&self) -> Option<&InteriorPoint> {
        self.interior.get_or_init(|| InteriorPoint::new(self.nlp.clone(), self.smoothed.as_ref()).ok()).as_ref()
    }

    /// Rough operations for one step of a descent in lanes.
    pub fn step_cost(&self) -> u64 {
        self.step_cost
    }

    pub fn is_costly(&self) -> bool {
        self.step_cost >= COSTLY_STEP || self.nlp.compiled.runs_over_rows()
    }

    /// The relative error in the values at which descents end.
    pub fn precision(&self) -> f64 {
        if self.nlp.rows.is_empty() { PRECISION } else { CONSTRAINED_PRECISION }
    }

    /// Descends from each start in turn, many at once. One that finds no feasible point ends at an infinite value.
    pub fn descend(&self, region: &Region, starts: &mut dyn Starts) {
        if self.nlp.rows.is_empty() {
            let lanes = (DESCENT_NUMBERS / (VECTORS_PER_DESCENT * region.len()).max(1)).clamp(2, Evaluator::LANES);
            return Bfgs::new(&self.nlp, region, lanes).run(starts);
        }
        let Some(lagrangian) = self.lagrangian() else { return };
        let mut bfgs = lagrangian.bfgs(region);
        while !starts.is_over() {
            let begun = lagrangian.attempts(starts);
            if begun.is_empty() {
                return;
            }
            // A goal of one step asks only for the value at the start.
            let (glances, mut attempts): (Vec<_>, Vec<_>) =
                begun.into_iter().partition(|attempt| attempt.goal.most_steps == 1);
            for glance in glances {
                starts.finished(&glance.x, lagrangian.merit(&glance), &glance.goal, STEPS_PER_UPDATE);
            }
            lagrangian.solve(&mut bfgs, &mut attempts, ROUGHLY_FEASIBLE, starts);
            for end in attempts {
                starts.finished(&end.x, end.value, &end.goal, end.steps);
            }
        }
    }

    /// The end of a descent from each start. One that the budget did not reach has an infinite value.
    pub fn minimise_each(&self, region: &Region, starts: Vec<Vec<f64>>, goal: Goal, budget: &Budget) -> Vec<Found> {
        let mut listed = Listed::new(starts, goal, budget);
        self.descend(region, &mut listed);
        listed.points
    }

    /// The minimum near `x`, to machine precision, if a feasible point with a value is reached.
    pub fn polish(&self, region: &Region, x: &[f64], budget: &Budget) -> Option<Stationary> {
        let in_lanes = || self.polish_in_lanes(region, x, budget);
        let inside = || self.polish_inside(region, x, budget);
        let finished = |end: Stationary| self.on_kinks(region, &end.at, budget).unwrap_or(end);
        match self.preference {
            Preference::OnlyLanes => in_lanes().map(finished),
            Preference::Lanes if !self.nlp.is_long_and_smooth() => in_lanes().map(finished).or_else(inside),
            Preference::InteriorPoint if self.nlp.len() > MOST_IN_LANES && self.interior().is_some() => {
                inside().or_else(|| self.as_it_stands(region, x, budget)).or_else(in_lanes)
            }
            Preference::Lanes | Preference::InteriorPoint => inside().or_else(in_lanes),
        }
    }

    /// A feasible point that cannot be polished, with the multipliers that come nearest to explaining it.
    fn as_it_stands(&self, region: &Region, x: &[f64], budget: &Budget) -> Option<Stationary> {
        let given = self.nlp.found(x.to_vec());
        let at = if self.nlp.is_feasible(x) { given } else { onto_rows(&self.nlp, region, given, budget) };
        (at.value < f64::INFINITY && self.nlp.is_feasible(&at.x)).then_some(())?;
        let mut multipliers = vec![0.0; self.nlp.rows.len()];
        for (row, value) in estimated_multipliers(&self.nlp, &at.x).into_iter().flatten() {
            multipliers[row] = value;
        }
        Some(Stationary::new(at, multipliers))
    }

    fn polish_in_lanes(&self, region: &Region, x: &[f64], budget: &Budget) -> Option<Stationary> {
        if !self.nlp.rows.is_empty() {
            return kkt::finish(self.lagrangian()?, region, x, budget);
        }
        let at = polish(&self.nlp, region, x, budget);
        (at.value < f64::INFINITY).then(|| Stationary::new(at, Vec::new()))
    }

    /// A descent in lanes stalls at a kink. The smooth form takes it on from there, if that gains anything.
    fn on_kinks(&self, region: &Region, stalled: &Found, budget: &Budget) -> Option<Stationary> {
        self.smoothed.as_ref()?;
        let nearby = neighbourhood(region, &stalled.x, NEAR_A_KINK);
        let mut values = self.nlp.row_values.values(&nearby).into_iter().chain([self.nlp.tape().value(&nearby)]);
        if values.all(|value| value.decoration == Decoration::Smooth) {
            return None;
        }
        let end = self.polish_inside(region, &stalled.x, budget)?;
        // Under rows, a lower value may only be owed to the tolerance on them.
        (end.at.value < stalled.value || !self.nlp.rows.is_empty()).then_some(end)
    }

    /// The problem with its kinks as rows, and what `x` is there.
    pub fn smooth_form(&self, x: &[f64]) -> Option<(&Nlp, Vec<f64>)> {
        let lifts = &self.smoothed.as_ref()?.lifts;
        Some((&self.in_time(|| self.interior_point())?.nlp, [x, &lifts.values(x)].concat()))
    }

    /// One descent by the interior-point method, in which whole variables stay as they are.
    pub fn descend_inside(&self, region: &Region, x: &[f64], barrier: f64, budget: &Budget) -> Option<End> {
        let side = |(axis, &x): (&Axis, &f64)| if axis.integer { Interval::point(x) } else { axis.range };
        let sides: Vec<Interval> = region.axes.iter().zip(x).map(side).collect();
        let end = self.in_time(|| self.interior_point()?.solves())?.solve(x, &sides, Aim::exact(barrier), budget)?;
        let at = onto_rows(&self.nlp, region, self.nlp.found(end.at.x), budget);
        (end.has_converged && self.nlp.is_feasible(&at.x)).then_some(End { at, ..end })
    }

    /// Polishes by the interior-point method, which fails if it ends above a start that was feasible.
    pub fn polish_inside(&self, region: &Region, x: &[f64], budget: &Budget) -> Option<Stationary> {
        let given = if self.nlp.is_feasible(x) { self.nlp.found(x.to_vec()).value } else { f64::INFINITY };
        let End { at, multipliers, kink_multipliers, is_exact, error, .. } =
            self.descend_inside(region, x, WARM, budget)?;
        let allowance = CONSTRAINED_PRECISION * given.abs() + if is_exact { error } else { 0.0 };
        (at.value <= given + allowance).then_some(Stationary { at, multipliers, kink_multipliers })
    }

    /// Whether descents in lanes are too slow for the problem, so that what relies on them must wait or be left out.
    pub fn is_large(&self) -> bool {
        self.preference == Preference::InteriorPoint && !self.nlp.rows.is_empty()
    }

    /// The Hessian's verdict, on the directions that the bounds and the active rows leave free.
    pub fn classify(&self, point: &Stationary, budget: &Budget) -> Classification {
        let classified = budget.attempt(|| {
            if self.nlp.rows.is_empty() {
                classify(&self.nlp, &point.at.x, &mut self.nlp.compiled.evaluator(), budget)
            } else {
                classify_constrained(&self.nlp, &point.at.x, &point.multipliers, budget)
            }
        });
        classified.unwrap_or_else(|| Classification::of(Verdict::Unknown))
    }
}
