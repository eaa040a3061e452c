//! The work on the root, before it is split: presolve, planes, bound tightening and cuts. It goes in short steps.

use super::solver::{NodeSolver, OLDEST_CUT, SPATIAL, Solved};
use crate::bound::tree::Round;
use crate::budget::Activity;
use crate::relax::{Bound, Effort, Side, WarmStart};

/// Probing gets so many interval operations for each entry of the relaxation, up to a limit.
const PROBING_PER_ENTRY: u64 = 150;
const MOST_PROBING: u64 = 4_000_000;
/// Of more planes than this, a program begins with only those that its columns need for a bound.
const MANY_PLANES: usize = 500;
/// Rounds of planes in one solve, and for each end that is tightened.
const ROUNDS_OF_PLANES: usize = 3;
const END_ROUNDS: usize = 2;
/// The ends are passed over again, up to so many times, while they lose this share of their widths on average.
const MOST_PASSES: usize = 12;
const STILL_SHRINKING: f64 = 0.05;
/// The most interval operations for all that, without integers and with them.
const MOST_TIGHTENING: [u64; 2] = [20_000_000, 4_000_000];
/// Planes or cuts are added until so many rounds have gained less than this share of the gap. With no cutoff, it is
/// that share of all the gains before, or this share of the value.
const PATIENCE: usize = 3;
const STALL: f64 = 0.02;
const LEAST_RISE: f64 = 3e-4;
const MOST_ROUNDS: u64 = 60;
const MOST_CUTTING: u64 = 20_000_000;
/// Cuts that gain less than this share of the gap in all only slow the nodes, and are taken back.
const USELESS: f64 = 1e-3;
/// A tree that only looks for points gets one part in so many of these rounds and of this work.
const BRIEF_SHARE: u64 = 8;

enum Stage {
    Presolve,
    Planes,
    /// With the ends that are left in this pass, their widths before it, and the passes that have been begun.
    Tightening(Vec<(usize, Side)>, Vec<f64>, usize),
    /// With the program as it was before any cut.
    Cuts(WarmStart),
    Finished,
}

pub struct Root {
    stage: Stage,
    /// Whether no cut has been derived for the relaxation yet.
    is_fresh: bool,
    /// Whether the tree only looks for points.
    is_brief: bool,
    /// The relaxation's value after each round of this stage, and the solver's work when that began.
    values: Vec<f64>,
    work_before: u64,
    pub solved: Option<Solved>,
}

impl Root {
    pub fn new(is_fresh: bool, is_brief: bool) -> Self {
        Self { stage: Stage::Presolve, is_fresh, is_brief, values: Vec::new(), work_before: 0, solved: None }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.stage, Stage::Finished)
    }

    pub fn bound(&self) -> Option<&Bound> {
        Some(&self.solved.as_ref()?.bound)
    }

    fn share(&self, amount: u64) -> u64 {
        if self.is_brief { amount / BRIEF_SHARE } else { amount }
    }

    fn begin(&mut self, stage: Stage, solver: &NodeSolver) {
        self.stage = stage;
        self.values = self.solved.iter().map(|solved| solved.value).collect();
        self.work_before = solver.work();
    }

    /// Takes one step. Returns `None` if nothing below the cutoff is left.
    pub fn step(&mut self, solver: &mut NodeSolver, round: Round) -> Option<()> {
        match self.stage {
            Stage::Presolve => self.presolve(solver, round),
            Stage::Planes => self.add_planes(solver, round),
            Stage::Tightening(..) => self.tighten(solver, round),
            Stage::Cuts(_) => self.add_cuts(solver, round),
            Stage::Finished => Some(()),
        }?;
        solver.adopt_as_root();
        Some(())
    }

    fn presolve(&mut self, solver: &mut NodeSolver, round: Round) -> Option<()> {
        let probing = self.share((PROBING_PER_ENTRY * solver.relaxation.lifted.size()).min(MOST_PROBING));
        let is_left = solver.account(Activity::Contractor("presolve"), round.budget, |solver| {
            let size = solver.relaxation.lifted.size();
            let is_left = solver.relaxation.presolve(&mut solver.domain, probing, self.is_fresh || self.is_brief);
            (is_left, solver.relaxation.lifted.size() < size)
        });
        is_left.then_some(())?;
        let NodeSolver { relaxation, domain, program, .. } = solver;
        if let Some(best) = round.best.guide() {
            relaxation.centre = relaxation.lifted.point(best, &domain.sides);
        }
        program.restart(relaxation, &domain.sides);
        let mut planes = relaxation.planes_at(round.best.guide(), &domain.sides);
        if planes.len() > MANY_PLANES {
            planes.retain(|plane| plane.column.is_some_and(|j| !domain.sides[j].is_bounded()));
        }
        planes.into_iter().for_each(|plane| program.add_cut(plane));
        self.begin(Stage::Planes, solver);
        Some(())
    }

    /// Solves the root once more. Returns whether the simplex method got to its end.
    fn solve(&mut self, solver: &mut NodeSolver, round: Round) -> Option<bool> {
        let NodeSolver { relaxation, domain, program, .. } = solver;
        program.rescale(relaxation, &domain.sides, |_| !relaxation.is_linear());
        program.load(relaxation, &domain.sides, |_| true);
        let effort =
            Effort { rounds: ROUNDS_OF_PLANES, stall: 0.0, work: SPATIAL.work.min(round.budget.interval_work()) };
        let solved = self.solved.insert(solver.solve(effort, round.budget)?);
        if solved.bound.is_finished {
            self.values.push(solved.value);
            solver.program.age_cuts();
            solver.program.drop_cuts(OLDEST_CUT, 0);
        }
        Some(solved.bound.is_finished)
    }

    /// Whether the rounds of this stage have stopped gaining, or have had their work.
    fn has_stalled(&self, solver: &NodeSolver) -> bool {
        let [first, .., last] = self.values[..] else { return false };
        let earlier = self.values.len().checked_sub(PATIENCE + 1).map(|k| self.values[k]);
        let worthwhile = match solver.has_cutoff {
            true => STALL * solver.gap(last),
            false => (STALL * (last - first)).max(LEAST_RISE * last.abs()),
        };
        let is_slow = earlier.is_some_and(|earlier| last - earlier <= worthwhile);
        is_slow
            || self.values.len() as u64 > self.share(MOST_ROUNDS)
            || solver.work() - self.work_before > self.share(MOST_CUTTING)
    }

    fn add_planes(&mut self, solver: &mut NodeSolver, round: Round) -> Option<()> {
        let is_finished = self.solve(solver, round)?;
        let has_settled =
            solver.relaxation.is_linear() || matches!(self.values[..], [.., before, last] if last == before);
        if is_finished && (has_settled || self.has_stalled(solver)) {
            if let Some(solved) =
                self.solved.as_ref().filter(|solved| round.best.guide().is_none() && solved.bound.lower.is_finite())
            {
                solver.relaxation.centre.clone_from(&solved.point);
            }
            self.begin(Stage::Tightening(Vec::new(), Vec::new(), 0), solver);
        }
        Some(())
    }

    /// Optimisation-based bound tightening: moves in some ends, and solves again.
    fn tighten(&mut self, solver: &mut NodeSolver, round: Round) -> Option<()> {
        let has_integers = !solver.relaxation.integers.is_empty();
        let most = self.share(MOST_TIGHTENING[usize::from(has_integers)]);
        let has_bound = self.bound().is_some_and(|bound| bound.lower.is_finite());
        let is_enough = solver.work() - self.work_before > most || (solver.relaxation.is_linear() && has_bound);
        let Stage::Tightening(ends, widths, passes) = &mut self.stage else { return Some(()) };
        if ends.is_empty() {
            let all = solver.splitter().ends_to_tighten();
            let share_left = |j: usize| widths.get(j).map_or(0.0, |width| (solver.root[j].width() / width).min(1.0));
            let is_shrinking =
                all.iter().map(|&(j, _)| share_left(j)).sum::<f64>() < (1.0 - STILL_SHRINKING) * all.len() as f64;
            *widths = solver.root.iter().map(|side| side.width()).collect();
            *ends = if is_shrinking && *passes < MOST_PASSES { all } else { Vec::new() };
            *passes += 1;
        }
        if ends.is_empty() || is_enough {
            self.begin(Stage::Cuts(solver.program.warm_start(u8::MAX)), solver);
            return Some(());
        }
        let effort =
            Effort { rounds: END_ROUNDS, work: SPATIAL.work.min(most).min(round.budget.interval_work()), ..SPATIAL };
        let is_left = solver.account(Activity::Contractor("bound tightening"), round.budget, |solver| {
            let is_left = solver.program.tighten(&solver.relaxation, &mut solver.domain, ends, effort);
            (is_left, solver.domain.mark() > 0)
        });
        is_left.then_some(())?;
        self.solve(solver, round).map(drop)
    }

    fn add_cuts(&mut self, solver: &mut NodeSolver, round: Round) -> Option<()> {
        let is_fractional =
            self.solved.as_ref().is_some_and(|solved| !solver.splitter().fractional(&solved.point).is_empty());
        if is_fractional && !self.has_stalled(solver) {
            // The tableau is that of the rows that are left.
            solver.estimate(Effort { rounds: 0, ..SPATIAL });
            if solver.pool.separate(&solver.relaxation, &mut solver.program, &solver.domain.sides, true, round.budget) {
                let is_finished = self.solve(solver, round)?;
                self.values.extend(self.solved.iter().filter(|_| !is_finished).map(|solved| solved.value));
                return Some(());
            }
        }
        let Stage::Cuts(without_cuts) = std::mem::replace(&mut self.stage, Stage::Finished) else { return Some(()) };
        match self.values[..] {
            [first, .., last] if last - first <= USELESS * solver.gap(first).min(last.abs()) && is_fractional => {
                solver.program.resume(&without_cuts)
            }
            _ => solver.program.drop_cuts(0, 0),
        }
        Some(())
    }
}
