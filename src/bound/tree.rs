//! Branch and bound: a queue, contractors and a bisector.
//!
//! Each round takes some of the lowest boxes and makes a depth-first dive into each. The dives share nothing,
//! so the thread count changes nothing. They grow with the queue, which therefore grows only as the square root of
//! the work.

use super::bisect::split_off;
use super::confine::{Confined, confine};
use super::contract::{self, Context, Contractor, Lane, SearchBox, Sequence};
use super::incumbent::Incumbent;
use super::queue::Queue;
use crate::budget::{Budget, LANE_SPEED_UP};
use crate::interval::Interval;
use crate::nlp::Nlp;
use crate::verify::is_subset;

/// The most sides in the queue, about 500 MB.
const MOST_SIDES: usize = 16_000_000;
/// Interval operations between looks at the clock, about a millisecond.
const WORK_BETWEEN_LOOKS: u64 = 500_000;

// Efforts, all chosen by trial.
/// A round dives into this share of the queue, within these limits.
const QUEUED_FOR_A_DIVE: u64 = 4;
const FEWEST_DIVES: u64 = 32;
const MOST_DIVES: u64 = 512;
/// A dive visits this many boxes, and all dives together so many more for each box in the queue.
const FEWEST_VISITS: u64 = 4;
const VISITS_FOR_A_QUEUED: u64 = 4;
/// The dives that go in step: enough to fill vectors with the boxes that reach the later contractors.
const WIDEST_BATCH: usize = 64;
/// Interval operations below which a round is not worth a thread.
const SHARED_WORK: u64 = 20_000;
/// A box is first taken to cost so many evaluations of the objective, and so many interval operations to handle.
const EVALUATIONS_FOR_A_BOX: u64 = 4;
const BOX_OVERHEAD: u64 = 20;
/// A box whose every side was contracted below this share is contracted again rather than cut.
const WELL_CONTRACTED: f64 = 0.5;

pub struct Tree {
    queue: Queue<SearchBox>,
    contractor: Sequence,
    /// A lower bound on all that has left the queue.
    floor: f64,
    /// Boxes inside this one are dropped.
    excluded: Option<Vec<Interval>>,
    /// Whether some box could be neither dropped nor cut.
    has_remnant: bool,
    /// Interval operations so far.
    work: u64,
    /// Those for one box, in the last round.
    box_work: u64,
    /// The boxes that have been visited.
    boxes: u64,
}

/// The depth-first search of one box.
struct Dive {
    stack: Vec<SearchBox>,
    /// The lowest bound of a box that could be neither dropped nor cut.
    floor: f64,
    visits: u64,
}

/// A batch of dives, each with its lane, after their search.
struct Searched {
    dives: Vec<Dive>,
    lanes: Vec<Lane>,
    work: u64,
}

impl Tree {
    /// `None` if the variables cannot be confined to a box within the budget.
    pub fn new(nlp: &Nlp, best: &Incumbent, cutoff: f64, budget: &Budget) -> Option<Self> {
        let mut queue = Queue::default();
        match confine(nlp, best.point(), cutoff, budget) {
            Confined::Within(sides) => queue.push(f64::NEG_INFINITY, SearchBox { lower: f64::NEG_INFINITY, sides }),
            Confined::Nowhere => {}
            Confined::Unknown => return None,
        }
        let contractor = contract::standard(nlp);
        let box_work = EVALUATIONS_FOR_A_BOX * nlp.tape().size() as u64;
        Some(Self { queue, contractor, floor: cutoff, excluded: None, has_remnant: false, work: 0, box_work, boxes: 0 })
    }

    /// Leaves a box out of the search.
    pub fn without(self, excluded: Vec<Interval>) -> Self {
        Self { excluded: Some(excluded), ..self }
    }

    pub fn lower(&self) -> f64 {
        self.queue.lowest().map_or(self.floor, |lowest| lowest.lower.min(self.floor))
    }

    /// The boxes that are still open, the more promising ones first.
    pub fn open_boxes(&self) -> impl Iterator<Item = &[Interval]> {
        self.queue.iter().map(|open| &open.sides[..])
    }

    pub fn work(&self) -> u64 {
        self.work
    }

    pub fn boxes(&self) -> u64 {
        self.boxes
    }

    /// Whether more work would change nothing, or take too much memory.
    pub fn is_done(&self) -> bool {
        let Some(lowest) = self.queue.lowest() else { return true };
        lowest.lower > self.floor
            || self.floor == f64::NEG_INFINITY
            || self.queue.len() * lowest.sides.len() > MOST_SIDES
    }

    /// Whether some box can never be dropped.
    pub fn has_remnant(&self) -> bool {
        self.has_remnant
    }

    /// Whether every box was dropped.
    pub fn is_cleared(&self) -> bool {
        self.queue.lowest().is_none() && !self.has_remnant
    }

    /// Drops boxes that lie above `cutoff`. Returns a point that beats `best`, if it met one.
    pub fn round(&mut self, nlp: &Nlp, cutoff: f64, best: &Incumbent, budget: &Budget) -> Option<Vec<f64>> {
        self.floor = self.floor.min(cutoff);
        let box_work = self.box_work.max(1);
        let affordable = budget.interval_work() / box_work;
        let dives = (self.queue.len() as u64 / QUEUED_FOR_A_DIVE).clamp(FEWEST_DIVES, MOST_DIVES);
        let mut roots: Vec<SearchBox> = (0..dives.min(affordable + 1)).map_while(|_| self.queue.pop()).collect();
        // The lowest goes last, so that its boxes come first among equals.
        roots.reverse();
        let dives = roots.len().max(1) as u64;
        let quota =
            (FEWEST_VISITS + VISITS_FOR_A_QUEUED * self.queue.len() as u64 / dives).min(affordable / dives).max(1);

        let budget = budget.with_threads(if quota * dives * box_work > SHARED_WORK { usize::MAX } else { 1 });
        let width = roots.len().div_ceil(budget.threads()).clamp(1, WIDEST_BATCH);
        let batches: Vec<&[SearchBox]> = roots.chunks(width).collect();
        let searched = budget.map(batches.len(), |k| self.search(nlp, batches[k], best, quota, &budget));

        let mut work = 0;
        let mut visits = 0;
        let mut steps = 1;
        let mut best_value = best.upper;
        let mut best_point = None;
        for batch in searched {
            work += batch.work;
            for (dive, lane) in batch.dives.into_iter().zip(batch.lanes) {
                visits += dive.visits;
                steps = steps.max(dive.visits);
                self.floor = self.floor.min(dive.floor);
                self.has_remnant |= dive.floor < f64::INFINITY;
                dive.stack.into_iter().for_each(|left| self.queue.push(left.lower, left));
                if lane.best_value < best_value {
                    best_value = lane.best_value;
                    best_point = lane.best_point;
                }
            }
        }
        // Few dives leave the vectors half empty.
        let work = work / (visits / steps / 2).clamp(1, LANE_SPEED_UP);
        self.work += work;
        self.boxes += visits;
        self.box_work = work / visits.max(1);
        best_point
    }

    /// Dives into each root for `quota` boxes. The dives go in step, so that each contractor gets a batch.
    fn search(&self, nlp: &Nlp, roots: &[SearchBox], best: &Incumbent, quota: u64, budget: &Budget) -> Searched {
        let mut context = Context::new(nlp, self.floor, &best.multipliers);
        let mut dives: Vec<Dive> =
            roots.iter().map(|root| Dive { stack: vec![root.clone()], floor: f64::INFINITY, visits: 0 }).collect();
        let mut lanes: Vec<Lane> = roots.iter().map(|_| Lane::new(best.upper)).collect();
        let mut next_look = 0;
        for _ in 0..quota {
            if context.work >= next_look {
                next_look = context.work + WORK_BETWEEN_LOOKS;
                if budget.is_over() {
                    break;
                }
            }
            for (dive, lane) in dives.iter_mut().zip(&mut lanes) {
                lane.is_live = false;
                if let Some(top) = dive.stack.last() {
                    lane.load(nlp, top);
                    dive.visits += 1;
                    context.work += BOX_OVERHEAD;
                }
            }
            if !lanes.iter().any(|lane| lane.is_live) {
                break;
            }
            self.contractor.contract(&mut lanes, &mut context);
            for (dive, lane) in dives.iter_mut().zip(&lanes) {
                let Some(top) = dive.stack.pop() else { continue };
                if lane.is_live && !self.excluded.as_ref().is_some_and(|excluded| is_subset(&lane.sides, excluded)) {
                    dive.branch(nlp, top, lane);
                }
            }
        }
        Searched { dives, lanes, work: context.work }
    }
}

impl Dive {
    /// Stacks what is left of a box, which `lane` holds contracted.
    fn branch(&mut self, nlp: &Nlp, mut current: SearchBox, lane: &Lane) {
        let has_changed = current.sides != lane.sides;
        let has_shrunk =
            |(old, new): (&Interval, &Interval)| old.is_point() || new.width() < WELL_CONTRACTED * old.width();
        let is_well_contracted = has_changed && current.sides.iter().zip(&lane.sides).all(has_shrunk);
        current.sides.copy_from_slice(&lane.sides);
        current.lower = lane.lower;
        if !is_well_contracted && let Some(upper) = split_off(&mut current, &lane.smear, &nlp.region) {
            self.stack.extend([current, upper]);
        } else if has_changed {
            self.stack.push(current);
        } else {
            // Doubles can say no more of this box.
            self.floor = self.floor.min(current.lower);
        }
    }
}
