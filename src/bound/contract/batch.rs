//! What contractors work on: a batch of lanes, each with one box and what has been learnt of it.

use crate::interval::{Decoration, Interval};
use crate::ir::Tape;
use crate::nlp::Nlp;
use crate::verify::Feasible;

/// What starting the interpreter costs, in interval operations. A rough estimate.
const CALL_COST: u64 = 10;

/// A part of the search space, and a lower bound on the minima in it.
#[derive(Clone)]
pub struct SearchBox {
    pub lower: f64,
    pub sides: Vec<Interval>,
}

/// That a box holds no point worth keeping.
pub struct Dropped;

pub type Outcome = Result<(), Dropped>;

pub struct Lane {
    /// False once its box is dropped, and while it has none.
    pub is_live: bool,
    pub sides: Vec<Interval>,
    pub lower: f64,
    /// Whether every row holds with room to spare, so that a minimum in the box is an unconstrained one.
    pub(super) rows_are_slack: bool,
    /// Encloses the objective.
    pub(super) value: Interval,
    /// Encloses its gradient. Empty unless the mean-value theorem holds on the box.
    pub(super) gradient: Vec<Interval>,
    pub(super) mean_value_bound: f64,
    /// How much each side adds to the doubt in the bound, for the bisector. Empty if that is not known.
    pub smear: Vec<f64>,
    /// The best feasible point that was met in any of this lane's boxes, and an upper bound on its value.
    pub best_point: Option<Vec<f64>>,
    pub best_value: f64,
}

impl Lane {
    /// Without a box. It will note points that are better than `upper`.
    pub fn new(upper: f64) -> Self {
        Self {
            is_live: false,
            sides: Vec::new(),
            lower: f64::NEG_INFINITY,
            rows_are_slack: false,
            value: Interval::ALL,
            gradient: Vec::new(),
            mean_value_bound: f64::NEG_INFINITY,
            smear: Vec::new(),
            best_point: None,
            best_value: upper,
        }
    }

    /// Takes a box, and forgets what was known of the last.
    pub fn load(&mut self, nlp: &Nlp, next: &SearchBox) {
        self.is_live = true;
        self.sides.clone_from(&next.sides);
        self.lower = next.lower;
        self.rows_are_slack = nlp.rows.is_empty();
        self.value = Interval::ALL;
        self.gradient.clear();
        self.mean_value_bound = f64::NEG_INFINITY;
        self.smear.clear();
    }

    /// Raises the lower bound to that of an enclosure.
    pub(super) fn raise(&mut self, value: Interval, cutoff: f64) -> Outcome {
        self.lower = self.lower.max(value.lo);
        keep_if(!value.is_empty() && self.lower <= cutoff)
    }

    pub(super) fn keep_if_not_empty(&self) -> Outcome {
        keep_if(self.sides.iter().all(|side| !side.is_empty()))
    }

    /// Encloses the objective at a point, and notes the point if it is feasible and the best yet.
    pub(super) fn probe(&mut self, x: &[f64], context: &mut Context) -> Interval {
        let nlp = context.nlp;
        let value = context.value(nlp.tape(), &Interval::points(x));
        if value.hi < self.best_value && value.decoration > Decoration::Partial && Feasible::at(nlp, x).is_some() {
            self.best_value = value.hi;
            self.best_point = Some(x.to_vec());
        }
        value
    }
}

pub fn keep_if(condition: bool) -> Outcome {
    if condition { Ok(()) } else { Err(Dropped) }
}

/// Runs a contractor of one box on each live lane.
pub fn each_live(batch: &mut [Lane], mut contract: impl FnMut(&mut Lane) -> Outcome) {
    for lane in batch.iter_mut().filter(|lane| lane.is_live) {
        lane.is_live = contract(lane).is_ok();
    }
}

/// What the lanes of a batch share: the problem, and one thread's interpreter.
pub struct Context<'a> {
    pub nlp: &'a Nlp,
    /// Points whose value is above this need not be kept.
    pub cutoff: f64,
    /// Estimates, by row.
    pub multipliers: &'a [(usize, f64)],
    /// Interval operations so far.
    pub work: u64,
    /// Each node's enclosure, for the tape that was run last.
    pub(super) nodes: Vec<Interval>,
}

impl<'a> Context<'a> {
    pub fn new(nlp: &'a Nlp, cutoff: f64, multipliers: &'a [(usize, f64)]) -> Self {
        Self { nlp, cutoff, multipliers, work: 0, nodes: Vec::new() }
    }

    /// Encloses a tape's first output.
    pub(super) fn value(&mut self, tape: &Tape, sides: &[Interval]) -> Interval {
        self.work += tape.nodes.len() as u64 + CALL_COST;
        tape.value_in(sides, &mut self.nodes)
    }

    /// Encloses all its outputs.
    pub(super) fn values(&mut self, tape: &Tape, sides: &[Interval]) -> Vec<Interval> {
        self.value(tape, sides);
        tape.outputs.iter().map(|id| self.nodes[id.index()]).collect()
    }
}
