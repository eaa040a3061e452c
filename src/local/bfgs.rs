//! Local minimisation by BFGS within the bounds. Many descents run at once and share each evaluation, one to a lane.

use super::lanes::{Bounds, Descents};
use super::starts::{Descent, Goal, Listed, Starts};
use crate::budget::Budget;
use crate::codegen::Evaluator;
use crate::ir::lanes::simd::{VECTOR, Width, dispatch, lanes_of};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};

pub struct Bfgs<'a> {
    evaluator: Evaluator<'a>,
    bounds: Bounds,
    lanes: usize,
    vectors: Vec<Descents>,
    /// One lane's point, on its way in or out.
    x: Vec<f64>,
}

impl<'a> Bfgs<'a> {
    pub fn new(nlp: &'a Nlp, region: &'a Region, lanes: usize) -> Self {
        let evaluator = nlp.compiled.evaluator();
        let bounds = Bounds::new(region);
        Self { evaluator, bounds, lanes: lanes.min(Evaluator::LANES), vectors: Vec::new(), x: vec![0.0; region.len()] }
    }

    /// Takes the next start, if there is one.
    fn begin(&mut self, lane: usize, starts: &mut dyn Starts) -> bool {
        let Some(goal) = starts.next(&mut self.x) else { return false };
        if lane / VECTOR == self.vectors.len() {
            self.vectors.push(Descents::new(self.x.len()));
        }
        self.evaluator.load(lane, &self.x);
        self.evaluator.load_parameters(lane, starts.parameters(&goal));
        self.vectors[lane / VECTOR].begin(lane % VECTOR, goal);
        true
    }

    fn report(&mut self, lane: usize, starts: &mut dyn Starts) {
        let descents = &self.vectors[lane / VECTOR];
        let search = &descents.searches[lane % VECTOR];
        if search.steps > 0 {
            descents.read(lane % VECTOR, &mut self.x);
            starts.finished(&self.x, search.value, &search.goal, search.steps);
        }
    }

    /// One evaluation for each of the first lanes. Returns those whose descents are over.
    fn step(&mut self, active: usize) -> u64 {
        self.evaluator.run(active);
        let mut over = 0;
        for (k, descents) in self.vectors[..active.div_ceil(VECTOR)].iter_mut().enumerate() {
            let trial = self.evaluator.lines(k);
            let count = (active - k * VECTOR).min(VECTOR);
            over |= dispatch!(Width::chosen_level(), simd => descents.advance(simd, &self.bounds, trial, count))
                << (k * VECTOR);
        }
        over
    }
}

impl Descent for Bfgs<'_> {
    fn run(&mut self, starts: &mut dyn Starts) {
        let mut active = (0..self.lanes).take_while(|&lane| self.begin(lane, starts)).count();
        while active > 0 && !starts.is_over() {
            // Going from the last lane down lets one that has run dry take over one that has had its turn.
            for lane in lanes_of(self.step(active)) {
                self.report(lane, starts);
                if !self.begin(lane, starts) {
                    active -= 1;
                    if lane < active {
                        Descents::relocate(&mut self.vectors, active, lane);
                        self.evaluator.copy_inputs(active, lane);
                    }
                }
            }
        }
        (0..active).for_each(|lane| self.report(lane, starts));
    }
}

/// Descends from each start, until the budget says to stop. A start that was not reached has an infinite value.
pub fn minimise_each(nlp: &Nlp, region: &Region, starts: Vec<Vec<f64>>, goal: Goal, budget: &Budget) -> Vec<Found> {
    let mut bfgs = Bfgs::new(nlp, region, starts.len());
    let mut listed = Listed::new(starts, goal, budget);
    bfgs.run(&mut listed);
    listed.points
}
