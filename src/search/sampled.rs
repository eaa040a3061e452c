//! Explores a sum over long data on a sample of its rows.
//!
//! Each run draws its own sample and finishes on all rows, so runs that agree are as good evidence as any. While they
//! do not agree the samples grow, until the runs see everything.

use super::evaluator::{Ability, Evaluator};
use super::formula::Formula;
use super::method::{Method, RunPlan};
use super::run::Run;
use super::scheduler::Arm;
use super::stand_in::StandIn;
use crate::budget::{Budget, Random, Stream};
use crate::ir::{Loop, Node};
use crate::linalg::median;
use crate::local::Solver;
use crate::model::Model;
use crate::nlp::Nlp;
use std::sync::Arc;

/// The steps of the first runs, and the rows of their samples, in all and for each variable. All of these double after
/// every so many runs.
const FIRST_STEPS: u64 = 3000;
const FEWEST_ROWS: usize = 400;
const ROWS_PER_VARIABLE: usize = 40;
const RUNS_OF_ONE_SIZE: usize = 4;
const MOST_DOUBLINGS: usize = 30;
/// At so many points, a sample's error must vary by less than this share of what the sum does.
const TRIAL_POINTS: usize = 9;
const FAITHFUL: f64 = 0.3;

struct Sampled {
    method: Arc<dyn Method>,
    nlp: Arc<Nlp>,
}

fn sample_size(nlp: &Nlp, run: usize) -> usize {
    FEWEST_ROWS.max(ROWS_PER_VARIABLE * nlp.len()).saturating_mul(growth(run))
}

fn growth(run: usize) -> usize {
    1 << (run / RUNS_OF_ONE_SIZE).min(MOST_DOUBLINGS)
}

impl Sampled {
    /// The formula on a new sample. `None` if that would save too little, or the time is over.
    fn formula(&self, plan: &RunPlan, random: &Random) -> Option<Formula> {
        let size = sample_size(&self.nlp, plan.number);
        plan.budget.attempt(|| {
            let formula = self.nlp.formula.on_a_sample(size, random)?;
            let mut nlp = Nlp::new(Model { formula: formula.into(), ..self.nlp.model.clone() }).ok()?;
            nlp.region = self.nlp.region.clone();
            Some(Formula::new(Solver::within(&nlp.into(), plan.budget).ok()?.into(), plan.budget))
        })?
    }
}

impl Method for Sampled {
    fn name(&self) -> &'static str {
        self.method.name()
    }

    fn needs(&self) -> Ability {
        self.method.needs()
    }

    fn least_share_of_work(&self) -> f64 {
        self.method.least_share_of_work()
    }

    fn expected_steps(&self, objective: &dyn Evaluator) -> u64 {
        let longest = self.nlp.formula.loops.iter().map(|repeated| repeated.rows).max().unwrap_or(1);
        self.method.expected_steps(objective).min(FIRST_STEPS) * sample_size(&self.nlp, 0) as u64 / longest as u64 + 1
    }

    fn run(&self, objective: &dyn Evaluator, plan: &RunPlan, random: Random) -> Run {
        match self.formula(plan, &random) {
            Some(formula) => {
                let stand_in = StandIn { evaluator: &formula, objective };
                let most_steps = plan.most_steps.min(stand_in.charged(FIRST_STEPS * growth(plan.number) as u64));
                stand_in.run(&*self.method, &RunPlan { most_steps, ..*plan }, random, |x| Some(x.to_vec()))
            }
            None => self.method.run(objective, plan, random),
        }
    }
}

/// Whether samples of a loop tell much about its sum at these arguments. They do not if its terms cancel, or if a few of
/// them outweigh the rest, as in a series.
fn is_faithful(repeated: &Loop, size: usize, arguments: &[Vec<f64>], random: &mut Random) -> bool {
    let sample = repeated.sample(size, random);
    let totals: Vec<f64> = arguments.iter().map(|arguments| repeated.total(arguments)).collect();
    let errors: Vec<f64> =
        arguments.iter().zip(&totals).map(|(arguments, total)| sample.total(arguments) - total).collect();
    // An error that is the same everywhere moves no minimum.
    let variation = |values: &[f64]| {
        let centre = median(values.iter().copied())?;
        median(values.iter().map(|value| (value - centre).abs()))
    };
    variation(&errors).zip(variation(&totals)).is_some_and(|(error, variation)| error < FAITHFUL * variation)
}

/// Whether the objective has loops that are worth sampling, and samples are faithful to them all.
fn suits_sampling(nlp: &Nlp, budget: &Budget) -> bool {
    let tape = nlp.tape();
    let size = sample_size(nlp, 0);
    let long_total = |node: &Node| match *node {
        Node::Total(k, list) if tape.loops[k as usize].is_worth_sampling(size) => Some((k as usize, list)),
        _ => None,
    };
    let totals: Vec<_> = tape.nodes.iter().filter_map(long_total).collect();
    if totals.is_empty() {
        return false;
    }
    let random = &mut budget.random(Stream::Rows);
    let values: Vec<Vec<f64>> = (0..TRIAL_POINTS).map(|_| tape.values_of_all(&nlp.region.near_point(random))).collect();
    totals.into_iter().all(|(k, list)| {
        let ids = tape.arguments(list);
        let at_point = |values: &Vec<f64>| ids.iter().map(|id| values[id.index()]).collect();
        is_faithful(&tape.loops[k], size, &values.iter().map(at_point).collect::<Vec<_>>(), random)
    })
}

/// Puts the arms on samples, if those suit the objective. A method that holds the problem itself stays on all rows.
pub fn on_samples(arms: &mut [Arm], nlp: &Arc<Nlp>, budget: &Budget) {
    if suits_sampling(nlp, budget) {
        for arm in arms.iter_mut().filter(|arm| arm.method.sees_only_the_evaluator()) {
            arm.method = Arc::new(Sampled { method: arm.method.clone(), nlp: nlp.clone() });
        }
    }
}
