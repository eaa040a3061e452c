//! Turns a relaxation's solution whose integers are whole into a point of the problem, by solving for the other variables.

use super::solver::{NodeSolver, SPATIAL};
use crate::bound::tree::Round;
use crate::budget::{Activity, INTERVAL_COST};
use crate::interval::Interval;
use crate::local::interior::Aim;
use crate::lp::Status;
use crate::nlp::region::Axis;
use crate::relax::Program;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

/// A value within this share of its scale from a whole number is taken for it.
const WHOLE: f64 = 1e-11;
/// Local solves get this share of the tree's work, with integers and without.
const SHARE: f64 = 0.4;
const SHARE_WITHOUT_INTEGERS: f64 = 0.1;
/// So many compiled operations at a single point take as long as one on intervals.
const EVALUATIONS_PER_OPERATION: u64 = 4;
/// The barrier parameter for a start that meets the rows only as far as their planes do.
const BARRIER: f64 = 1e-2;

#[derive(Default)]
pub struct Completion {
    /// Hashes of the integers' values that have had a local solve.
    tried: FxHashSet<u64>,
    /// The interval operations that those have taken as long as.
    pub work: u64,
}

/// Fixes the integers of the box in hand to their values at a point. Returns whether any point is left.
fn fix_integers(solver: &mut NodeSolver, point: &[f64]) -> bool {
    let values = solver.relaxation.integers.iter().map(|&j| (j, Interval::point(point[j].round())));
    solver.domain.restrict(&solver.relaxation.lifted, values)
}

/// The leading columns of a program's solution, without the rounding errors of those that are whole.
pub fn tidied(program: &Program, x: &[f64]) -> Vec<f64> {
    let tidied =
        |(j, &x): (usize, &f64)| if (x - x.round()).abs() <= WHOLE * program.scale(j) { x.round() + 0.0 } else { x };
    x.iter().enumerate().map(tidied).collect()
}

fn variables(solver: &NodeSolver, point: &[f64]) -> Vec<f64> {
    tidied(&solver.program, &point[..solver.relaxation.lifted.variables])
}

/// A large coefficient makes much of an integer that is only nearly whole, so then the rest are solved for again.
fn linear_point(solver: &mut NodeSolver, point: &[f64]) -> Option<Vec<f64>> {
    let x = variables(solver, point);
    if solver.relaxation.integers.iter().all(|&j| x[j].fract() == 0.0) {
        return Some(x);
    }
    solver.trial(|solver| {
        let is_solved = fix_integers(solver, point) && solver.estimate(SPATIAL) == Status::Optimal;
        is_solved.then(|| variables(solver, &solver.program.point()))
    })
}

/// A solution's variables, if they meet the rows and beat the cutoff as they are. The relaxation may be far from exact there.
pub fn better_as_it_is(solver: &mut NodeSolver, point: &[f64], round: Round) -> Option<Vec<f64>> {
    let nlp = round.nlp;
    solver.domain.work += (nlp.tape().size() + nlp.row_values.size()) as u64 / EVALUATIONS_PER_OPERATION;
    let at = nlp.found(variables(solver, point));
    (at.value < round.cutoff && nlp.is_feasible(&at.x)).then_some(at.x)
}

impl Completion {
    /// A point that may beat the best. The solution `seems_feasible` if it breaks no term.
    pub fn point(
        &mut self,
        solver: &mut NodeSolver,
        point: &[f64],
        seems_feasible: bool,
        round: Round,
    ) -> Option<Vec<f64>> {
        if solver.relaxation.is_linear() {
            return linear_point(solver, point);
        }
        let solved = self.local_minimum(solver, point, round);
        solved.or_else(|| {
            if seems_feasible { Some(variables(solver, point)) } else { better_as_it_is(solver, point, round) }
        })
    }

    fn local_minimum(&mut self, solver: &mut NodeSolver, point: &[f64], round: Round) -> Option<Vec<f64>> {
        let integers = &solver.relaxation.integers;
        let count = solver.relaxation.lifted.variables;
        let local =
            round.solver.filter(|local| integers.len() < count && (!integers.is_empty() || local.is_large()))?;
        let share = if integers.is_empty() { SHARE_WITHOUT_INTEGERS } else { SHARE };
        if self.work as f64 > share * solver.work() as f64 {
            return None;
        }
        let values: Vec<i64> = integers.iter().map(|&j| point[j].round() as i64).collect();
        if !values.is_empty() && !self.tried.insert(FxBuildHasher.hash_one(values)) {
            return None;
        }
        // What the integers leave no room is fixed too, or the problem would have no inside.
        let narrowed =
            solver.trial(|solver| fix_integers(solver, point).then(|| solver.domain.sides[..count].to_vec()))?;
        let side = |(side, axis): (Interval, &Axis)| {
            if side.is_point() { Interval::point(axis.admit(side.lo)) } else { axis.range }
        };
        let sides: Vec<Interval> = narrowed.into_iter().zip(&round.nlp.region.axes).map(side).collect();
        round.budget.account(Activity::Method("local solves in the tree"), |tally| {
            let mut solves = local.interior()?;
            let aim = Aim { cutoff: round.cutoff, ..Aim::exact(BARRIER) };
            let end =
                solves.solve(&point[..count], &sides, aim, round.budget).filter(|end| end.at.value < round.cutoff);
            self.work += solves.work() / INTERVAL_COST;
            tally.work = solves.work();
            tally.gains = u64::from(end.is_some());
            Some(end?.at.x)
        })
    }
}
