//! What contractors work on: a batch of lanes, each with one box and what has been learnt of it.

use crate::interval::{Decoration, Interval};
use crate::ir::Tape;
use crate::ir::lanes::intervals::{Encloser, LaneSet, Pack, first_lanes};
use crate::ir::lanes::simd::{Width, lanes_of};
use crate::nlp::Nlp;
use crate::verify::Feasible;
use smallvec::SmallVec;

/// What starting on a tape costs, in interval operations.
const CALL_COST: usize = 10;

/// A part of the search space, and a lower bound on the minima in it.
#[derive(Clone)]
pub struct SearchBox {
    pub lower: f64,
    pub sides: Vec<Interval>,
}

/// Says that a box holds no point worth keeping.
pub struct Dropped;

/// Whether a box survives a contractor.
pub type Kept = Result<(), Dropped>;

/// The place of one dive in a batch: its current box, and what the contractors have learnt of that.
pub struct Lane {
    /// False once its box is dropped, and while it has none.
    pub is_live: bool,
    pub sides: Vec<Interval>,
    pub lower: f64,
    /// Whether every row holds with room to spare, so that a minimum in the box is an unconstrained one.
    pub(super) rows_are_slack: bool,
    /// Encloses the objective.
    pub(super) value: Interval,
    /// Encloses the objective's gradient. Empty unless the mean-value theorem holds on the box.
    pub(super) gradient: Vec<Interval>,
    /// The lower bound from the objective's mean-value form alone.
    pub(super) mean_value_bound: f64,
    /// How much each side adds to the doubt in the bound, for the bisector. Empty if that is not known.
    pub smear: Vec<f64>,
    /// The best feasible point that was met in any of this lane's boxes, and an upper bound on its value.
    pub best_point: Option<Vec<f64>>,
    pub best_value: f64,
}

impl Lane {
    /// A lane with no box yet. It will note points that are better than `upper`.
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

    /// Raises the lower bound to that of an enclosure, and drops the box if that is empty or above the cutoff.
    pub(super) fn raise(&mut self, value: Interval, cutoff: f64) -> Kept {
        self.lower = self.lower.max(value.lo);
        keep_if(!value.is_empty() && self.lower <= cutoff)
    }
}

pub fn keep_if(condition: bool) -> Kept {
    if condition { Ok(()) } else { Err(Dropped) }
}

/// Runs a contractor of one box on each live lane.
pub fn each_live(batch: &mut [Lane], mut contract: impl FnMut(&mut Lane) -> Kept) {
    for lane in batch.iter_mut().filter(|lane| lane.is_live) {
        lane.is_live = contract(lane).is_ok();
    }
}

/// The live lanes that pass a test, in groups that fill a vector.
pub fn groups(batch: &mut [Lane], is_wanted: impl Fn(&Lane) -> bool) -> impl Iterator<Item = Group<'_>> {
    let mut chosen = batch.iter_mut().filter(move |lane| lane.is_live && is_wanted(lane));
    std::iter::from_fn(move || {
        let lanes: SmallVec<_> = chosen.by_ref().take(Pack::LANES).collect();
        if lanes.is_empty() { None } else { Some(Group { live: first_lanes(lanes.len()), lanes }) }
    })
}

/// Lanes whose intervals are computed together.
pub struct Group<'a> {
    lanes: SmallVec<[&'a mut Lane; Pack::LANES]>,
    /// The lanes whose boxes have not been dropped.
    pub live: LaneSet,
}

impl Group<'_> {
    /// Packs a list that each lane has. The first lane fills the spare places.
    pub fn gather(&self, list: impl Fn(&Lane) -> &[Interval]) -> Vec<Pack> {
        let lists: [&[Interval]; Pack::LANES] =
            std::array::from_fn(|k| list(self.lanes.get(k).unwrap_or(&self.lanes[0])));
        (0..lists[0].len()).map(|i| Pack::from_fn(|k| lists[k][i])).collect()
    }

    pub fn sides(&self) -> Vec<Pack> {
        self.gather(|lane| &lane.sides)
    }

    /// The live lanes that pass a test.
    pub fn lanes_where(&self, test: impl Fn(&Lane) -> bool) -> LaneSet {
        lanes_of(self.live.into()).fold(0, |set, k| set | LaneSet::from(test(self.lanes[k])) << k)
    }

    /// Works on each chosen lane that is live, given its place.
    pub fn each(&mut self, chosen: LaneSet, mut work: impl FnMut(usize, &mut Lane) -> Kept) {
        for k in lanes_of((chosen & self.live).into()) {
            if work(k, self.lanes[k]).is_err() {
                self.drop(1 << k);
            }
        }
    }

    /// Drops the boxes of the chosen lanes.
    pub fn drop(&mut self, chosen: LaneSet) {
        lanes_of((chosen & self.live).into()).for_each(|k| self.lanes[k].is_live = false);
        self.live &= !chosen;
    }

    /// Gives the lanes their contracted sides, and drops the boxes that have an empty one.
    pub fn scatter(&mut self, sides: &[Pack]) {
        self.drop(sides.iter().fold(0, |empty, side| empty | side.empties()));
        for k in lanes_of(self.live.into()) {
            self.lanes[k].sides.iter_mut().zip(sides).for_each(|(side, pack)| *side = pack.get(k));
        }
    }

    /// Encloses the objective at a point for each lane, and notes a point if it is feasible and its lane's best yet.
    pub fn probe(&mut self, points: &[Pack], context: &mut Context) -> Pack {
        let nlp = context.nlp;
        let values = context.enclose(nlp.tape(), points, self.live)[0];
        for k in lanes_of((self.live & values.at_least(Decoration::Defined)).into()) {
            let lane = &mut self.lanes[k];
            let upper = values.hi()[k];
            if upper < lane.best_value {
                let x: Vec<f64> = points.iter().map(|x| x.hi()[k]).collect();
                if Feasible::at(nlp, &x).is_some() {
                    lane.best_value = upper;
                    lane.best_point = Some(x);
                }
            }
        }
        values
    }
}

pub fn midpoints(sides: &[Pack]) -> Vec<Pack> {
    sides.iter().map(|side| Pack::points(std::array::from_fn(|k| side.get(k).mid()))).collect()
}

/// What the lanes of a batch share: the problem, and one thread's working memory.
pub struct Context<'a> {
    pub nlp: &'a Nlp,
    /// Points whose value is above this need not be kept.
    pub cutoff: f64,
    /// Estimates of the Lagrange multipliers, each after its row's number.
    pub multipliers: &'a [(usize, f64)],
    /// Interval operations so far, counted lane by lane so that grouping changes nothing.
    pub work: u64,
    encloser: Encloser,
}

impl<'a> Context<'a> {
    pub fn new(nlp: &'a Nlp, cutoff: f64, multipliers: &'a [(usize, f64)]) -> Self {
        Self { nlp, cutoff, multipliers, work: 0, encloser: Encloser::new(Width::chosen()) }
    }

    /// Counts so many operations for each of the `lanes`.
    pub(super) fn charge(&mut self, operations: usize, lanes: LaneSet) {
        self.work += operations as u64 * u64::from(lanes.count_ones());
    }

    /// Encloses a tape's outputs.
    pub(super) fn enclose(&mut self, tape: &Tape, sides: &[Pack], lanes: LaneSet) -> &[Pack] {
        self.charge(tape.size() + CALL_COST, lanes);
        self.encloser.enclose(tape, sides, lanes)
    }

    /// Narrows the boxes on which the tape was just enclosed, to where its outputs can be as `allowed`.
    pub(super) fn revise(&mut self, tape: &Tape, allowed: &[Interval], mut sides: Vec<Pack>, group: &mut Group) {
        self.charge(2 * tape.size(), group.live);
        let kept = self.encloser.revise(tape, allowed, &mut sides, group.live);
        group.drop(!kept);
        group.scatter(&sides);
    }
}
