//! Branch and bound on boxes, which are contracted in interval arithmetic and then bisected.
//!
//! The dives of a round go in step, one in each lane, so that a contractor gets a batch of boxes for its vectors. They
//! grow with the queue, which therefore grows only as the square root of the work.

use super::bisect::split_off;
use super::confine::{Confined, confine};
use super::contract::{self, Context, Lane, SearchBox, Sequence};
use super::tree::{Brancher, Explored, Round, Subproblem, Tree};
use crate::budget::{Budget, LANE_SPEED_UP};
use crate::interval::Interval;
use crate::nlp::Nlp;
use crate::verify::is_subset;

/// Interval operations between looks at the clock, about a millisecond.
const WORK_BETWEEN_LOOKS: u64 = 500_000;
/// A round makes one dive for so many queued boxes, within these limits. More dives fill the vectors and the threads,
/// and fewer keep closer to best-first order.
const QUEUED_FOR_A_DIVE: usize = 4;
const FEWEST_DIVES: usize = 32;
const MOST_DIVES: usize = 512;
/// A dive visits this many boxes, and all dives together so many more for each box in the queue.
const FEWEST_VISITS: u64 = 4;
const VISITS_FOR_A_QUEUED: u64 = 4;
/// The dives that go in step: enough to fill vectors with the boxes that reach the later contractors.
const WIDEST_BATCH: usize = 64;
/// Interval operations below which a round is not worth a thread.
const SHARED_WORK: u64 = 20_000;
/// Until a round has measured it, a box is taken to cost so many evaluations of the objective.
const EVALUATIONS_FOR_A_BOX: u64 = 4;
/// What handling a box costs beside its contractors, in interval operations.
const BOX_OVERHEAD: u64 = 20;
/// A box whose every side was contracted below this share is contracted again rather than cut.
const WELL_CONTRACTED: f64 = 0.5;

impl Subproblem for SearchBox {
    fn lower(&self) -> f64 {
        self.lower
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.sides[..])
    }
}

pub struct BoxBrancher {
    contractors: Sequence,
    /// Boxes inside this one are dropped.
    excluded: Option<Vec<Interval>>,
    /// The interval operations that one box took in the last round. It is at least 1.
    box_work: u64,
}

/// The tree for all of a problem but an `excluded` box. `None` if the variables cannot be confined within the budget.
pub fn box_tree(round: Round, excluded: Option<Vec<Interval>>) -> Option<Tree<BoxBrancher>> {
    let Round { nlp, best, cutoff, budget, .. } = round;
    let root = match confine(nlp, best.point(), cutoff, budget) {
        Confined::Within(sides) => Some(SearchBox { lower: f64::NEG_INFINITY, sides }),
        Confined::Nowhere => None,
        Confined::Unknown => return None,
    };
    let box_work = (EVALUATIONS_FOR_A_BOX * nlp.tape().size() as u64).max(1);
    Some(Tree::new(BoxBrancher { contractors: contract::standard(nlp), excluded, box_work }, root, cutoff))
}

impl Brancher for BoxBrancher {
    type Node = SearchBox;
    const NAME: &'static str = "interval tree";

    fn dive_count(&self, queued: usize, budget: &Budget) -> usize {
        let affordable_boxes = (budget.interval_work() / self.box_work) as usize;
        (queued / QUEUED_FOR_A_DIVE).clamp(FEWEST_DIVES, MOST_DIVES).min(affordable_boxes + 1)
    }

    fn dive(&mut self, mut roots: Vec<SearchBox>, queued: usize, round: Round) -> Explored<SearchBox> {
        // The lowest goes last, so that its boxes come first among equals.
        roots.reverse();
        let dives = roots.len().max(1) as u64;
        let affordable_visits = round.budget.interval_work() / self.box_work / dives;
        let visits = (FEWEST_VISITS + VISITS_FOR_A_QUEUED * queued as u64 / dives).min(affordable_visits).max(1);

        let is_worth_threads = visits * dives * self.box_work > SHARED_WORK;
        let budget = round.budget.with_threads(if is_worth_threads { usize::MAX } else { 1 });
        let batch_width = roots.len().div_ceil(budget.threads()).clamp(1, WIDEST_BATCH);
        let batches: Vec<&[SearchBox]> = roots.chunks(batch_width).collect();

        let mut explored = Explored::new(Vec::new());
        let mut longest_dive = 1;
        for (dives, work) in budget.map(batches.len(), |k| self.dive_in_step(batches[k], visits, round)) {
            explored.work += work;
            for dive in dives {
                longest_dive = longest_dive.max(dive.nodes);
                explored.absorb(dive);
            }
        }
        // The work was counted lane by lane. Vectors make it cheaper, but only as far as the dives filled them.
        // A loop's lanes run over its rows, and were counted so.
        let busy_lanes = if round.nlp.tape().loops.is_empty() { explored.nodes / longest_dive } else { 1 };
        explored.work /= (busy_lanes / 2).clamp(1, LANE_SPEED_UP);
        self.box_work = (explored.work / explored.nodes.max(1)).max(1);
        explored
    }
}

impl BoxBrancher {
    /// Dives into each root for so many `visits`. Returns the dives, and their work in interval operations.
    fn dive_in_step(&self, roots: &[SearchBox], visits: u64, round: Round) -> (Vec<Explored<SearchBox>>, u64) {
        let Round { nlp, best, cutoff, budget, .. } = round;
        let mut context = Context::new(nlp, cutoff, &best.multipliers);
        let mut dives: Vec<_> = roots.iter().map(|root| Explored::new(vec![root.clone()])).collect();
        let mut lanes: Vec<Lane> = roots.iter().map(|_| Lane::new(best.upper)).collect();
        let mut next_look = 0;
        for _ in 0..visits {
            if context.work >= next_look {
                next_look = context.work + WORK_BETWEEN_LOOKS;
                if budget.is_over() {
                    break;
                }
            }
            for (dive, lane) in dives.iter_mut().zip(&mut lanes) {
                lane.is_live = false;
                if let Some(top) = dive.open.last() {
                    lane.load(nlp, top);
                    dive.nodes += 1;
                    context.work += BOX_OVERHEAD;
                }
            }
            if !lanes.iter().any(|lane| lane.is_live) {
                break;
            }
            self.contractors.contract(&mut lanes, &mut context, budget);
            for (dive, lane) in dives.iter_mut().zip(&lanes) {
                let Some(top) = dive.open.pop() else { continue };
                if lane.is_live && !self.excluded.as_ref().is_some_and(|excluded| is_subset(&lane.sides, excluded)) {
                    branch(dive, nlp, top, lane);
                }
            }
        }
        for (dive, lane) in dives.iter_mut().zip(&lanes) {
            if let Some(x) = &lane.best_point {
                dive.propose(lane.best_value, x);
            }
        }
        (dives, context.work)
    }
}

/// Stacks what is left of the `current` box, which `lane` holds contracted: as two halves, or whole if it is shrinking
/// fast or cannot be cut.
fn branch(dive: &mut Explored<SearchBox>, nlp: &Nlp, mut current: SearchBox, lane: &Lane) {
    let has_changed = current.sides != lane.sides;
    let has_shrunk = |(old, new): (&Interval, &Interval)| old.is_point() || new.width() < WELL_CONTRACTED * old.width();
    let is_well_contracted = has_changed && current.sides.iter().zip(&lane.sides).all(has_shrunk);
    current.sides.copy_from_slice(&lane.sides);
    current.lower = lane.lower;
    if !is_well_contracted && let Some(upper) = split_off(&mut current, &lane.smear, &nlp.region) {
        dive.open.extend([current, upper]);
    } else if has_changed {
        dive.open.push(current);
    } else {
        // Doubles can say no more of this box.
        dive.remnant = dive.remnant.min(current.lower);
    }
}
