//! Local minimisation by BFGS within the bounds. Many descents run at once and share each evaluation, one to a lane.

use super::lane::{Lane, Walls};
use super::starts::{Descent, Goal, Listed, Starts};
use crate::codegen::Evaluator;
use crate::codegen::simd::Width;
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use fearless_simd::dispatch;

pub struct Bfgs<'a> {
    evaluator: Evaluator<'a>,
    walls: Walls<'a>,
    lanes: Vec<Lane>,
}

impl<'a> Bfgs<'a> {
    pub fn new(nlp: &'a Nlp, region: &'a Region, lanes: usize) -> Self {
        let lanes = (0..lanes.min(Evaluator::LANES)).map(|_| Lane::new(region)).collect();
        Self { evaluator: nlp.compiled.evaluator(), walls: Walls::new(region), lanes }
    }

    #[inline(always)]
    fn run_inline(&mut self, starts: &mut dyn Starts) {
        let mut active = self.lanes.iter_mut().map(|lane| lane.begin(starts)).take_while(|&begun| begun).count();
        let has_parameters = self.evaluator.compiled.tape.inputs > self.evaluator.compiled.variables;
        while active > 0 && !starts.is_over() {
            for (k, lane) in self.lanes[..active].iter().enumerate() {
                self.evaluator.load(k, &lane.trial);
                if has_parameters {
                    self.evaluator.load_parameters(k, starts.parameters(&lane.goal));
                }
            }
            self.evaluator.run(active);
            // Going backwards lets a lane that has run dry swap with one that has had its turn.
            for k in (0..active).rev() {
                let lane = &mut self.lanes[k];
                self.evaluator.read_gradient(k, &mut lane.trial_gradient);
                if !lane.advance(&self.walls, self.evaluator.value(k)) {
                    starts.finished(&lane.x, lane.value, &lane.goal, lane.steps);
                    if !lane.begin(starts) {
                        active -= 1;
                        self.lanes.swap(k, active);
                    }
                }
            }
        }
        for lane in self.lanes[..active].iter().filter(|lane| lane.steps > 0) {
            starts.finished(&lane.x, lane.value, &lane.goal, lane.steps);
        }
    }
}

impl Descent for Bfgs<'_> {
    fn run(&mut self, starts: &mut dyn Starts) {
        dispatch!(Width::chosen().level(), _ => self.run_inline(starts));
    }
}

/// Descends from each start, until `is_over` says to stop. A start that was not reached has an infinite value.
pub fn minimise_each(
    nlp: &Nlp,
    region: &Region,
    starts: Vec<Vec<f64>>,
    goal: Goal,
    is_over: &dyn Fn() -> bool,
) -> Vec<Found> {
    let mut bfgs = Bfgs::new(nlp, region, starts.len());
    let mut listed = Listed::new(starts, goal, is_over);
    bfgs.run(&mut listed);
    listed.points
}
