//! Isolates the solutions of a system of equations by branch and prune (Moore and Jones 1977; Hansen and Sengupta 1981).

mod cluster;
mod prune;
mod refine;
mod trap;
mod zero;

pub use zero::Zero;

use super::exterior::Frame;
use super::feasible::Feasible;
use super::ray::Ray;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::Tape;
use crate::nlp::Nlp;
use prune::{Pruned, Pruner};
use refine::Refiner;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use trap::{Arithmetic, Trap};
use zero::Standing;

/// A list ends at this length. `docs/equations.md` states both.
const MOST_ROOTS: usize = 10_000;
/// Where a variable has no bound and none can be shown, the roots may never end, and the nearest so many are listed.
const MOST_ROOTS_WITHOUT_END: usize = 100;

// Efforts, all chosen by trial.
/// More undecided boxes than this lie along a curve of solutions.
const MOST_UNDECIDED: usize = 2000;
/// The cones at infinity that are tried on each frame.
const CONES: usize = 200;
/// A frame is enlarged by this factor so many times, for a polynomial whose coefficients differ vastly.
const ENLARGEMENT: f64 = 1e7;
const ENLARGEMENTS: i32 = 6;
/// What an operation on a cone costs, in interval operations.
const RAY_COST: u64 = 20;
/// Where the unknowns have no bounds, only this part of the work is spent, since it seldom ends.
const ENDLESS_DIVISOR: u64 = 8;

/// The solutions that are known, and whether they are all.
pub struct Zeros<'a> {
    nlp: &'a Nlp,
    list: Vec<Zero>,
    /// Each place where at most one solution lies, whether or not it is in the list.
    traps: Vec<Trap>,
    is_exhaustive: bool,
    /// Whether a trap's solution was withheld, or two traps may or may not hold the same one.
    is_in_doubt: bool,
    refiner: Refiner<'a>,
    /// The length at which the list ends.
    most: usize,
}

impl<'a> Zeros<'a> {
    /// The model's strict bounds count as closed.
    pub fn new(nlp: &'a Nlp) -> Self {
        let list = Vec::new();
        let traps = Vec::new();
        let refiner = Refiner::new(nlp);
        Self { nlp, list, traps, is_exhaustive: false, is_in_doubt: false, refiner, most: MOST_ROOTS }
    }

    pub fn list(&self) -> &[Zero] {
        &self.list
    }

    /// Whether every solution is in the list.
    pub fn is_exhaustive(&self) -> bool {
        self.is_exhaustive && !self.is_in_doubt
    }

    pub fn is_full(&self) -> bool {
        self.list.len() >= self.most
    }

    fn record(&mut self, mut trap: Trap, budget: &Budget) {
        let mut touching = self.traps.iter().filter(|known| known.may_be(&trap)).peekable();
        if touching.peek().is_some() {
            self.is_in_doubt |= !touching.any(|known| known.surely_is(&trap));
            return;
        }
        let finishing = budget.with_grace();
        let is_sharp = zero::sharpen(self.nlp, &mut trap, &finishing);
        if let Some(zero) = Zero::in_trap(self.nlp, &trap) {
            // The trap may leave open whether the other equations, the inequalities or the bounds hold.
            let is_root = is_sharp && (zero.is_verified() || self.refiner.root_from(zero.x(), &finishing).is_some());
            self.is_in_doubt |= !is_root;
            self.list.extend(is_root.then_some(zero));
        }
        self.traps.push(trap);
    }

    fn isolate_in(&mut self, sides: &[Interval], arithmetic: Arithmetic, budget: &Budget) -> bool {
        self.traps.iter().any(|trap| trap.covers(sides))
            || Trap::around(self.nlp, sides, arithmetic).map(|trap| self.record(trap, budget)).is_some()
    }

    /// Lists a point that a heuristic has found, if intervals isolate a solution next to it. Returns whether they do.
    pub fn isolate_at(&mut self, x: &[f64], budget: &Budget) -> bool {
        self.isolate_in(&Interval::points(x), Arithmetic::Doubles, budget)
    }

    /// Lists the root that Newton's method reaches in many digits. Returns whether there is one that cannot be isolated.
    fn refine_from(&mut self, x: &[f64], budget: &Budget) -> bool {
        let finishing = budget.with_grace();
        let Some(root) = self.refiner.root_from(x, &finishing) else { return false };
        if self.isolate_in(&root.sides, Arithmetic::ManyDigits, budget) {
            return false;
        }
        if !self.lists_one_in(&root.sides) {
            self.list.extend(Zero::refined(self.nlp, &root));
        }
        true
    }

    fn lists_one_in(&self, sides: &[Interval]) -> bool {
        self.list.iter().any(|zero| zero.x().iter().zip(sides).all(|(&x, side)| side.contains(x)))
    }

    /// Lists the solution next to a point that intervals do not isolate, if there is one and none like it is listed.
    pub fn suggest(&mut self, x: &[f64], budget: &Budget) {
        let nlp = self.nlp;
        if self.list.iter().any(|zero| cluster::is_alike(nlp, zero.x(), x)) {
            return;
        } else if let Some(zero) = cluster::exactly(nlp, &cluster::neighbourhood(nlp, x)) {
            return self.list.push(zero);
        } else if !cluster::may_be_root(nlp, x) {
            return;
        }
        // On a curve, Newton's interval test shows a solution, though not that it is alone.
        match Feasible::near(nlp, x).filter(|feasible| feasible.sides().iter().all(zero::is_sharp)) {
            Some(feasible) => {
                self.list.push(Zero::unverified(zero::simplest(nlp, feasible.sides()), feasible.sides(), false))
            }
            None => drop(self.refine_from(x, budget)),
        }
    }

    /// Lists what roots it finds in a hull of undecided boxes. Returns whether there surely is no other.
    fn decide(&mut self, hull: &[Interval], budget: &Budget) -> bool {
        if self.lists_one_in(hull) || self.is_full() || budget.with_grace().is_over() {
            return false;
        }
        if let Some(zero) = Zero::alone(self.nlp, hull).or_else(|| cluster::exactly(self.nlp, hull)) {
            let is_alone = zero.is_verified();
            self.list.push(zero);
            return is_alone;
        }
        // A simple root that doubles could not isolate may have a neighbour, which another start finds.
        for start in cluster::starts(self.nlp, hull) {
            if self.refine_from(&start, budget) {
                break;
            }
        }
        false
    }

    /// A box that holds every solution, and whether it is bounded.
    fn confined(&self, pruner: &mut Pruner, budget: &Budget) -> Option<(Vec<Interval>, bool)> {
        let mut sides = self.nlp.outer();
        if !pruner.propagate(&mut sides) {
            return None;
        }
        let is_bounded = |sides: &[Interval]| sides.iter().all(|side| side.magnitude() < f64::MAX);
        if is_bounded(&sides) {
            return Some((sides, true));
        }
        let origin = self.nlp.region.origin();
        let points = self.list.iter().map(Zero::x).chain([&origin[..]]);
        let frame = Frame::around(sides.clone(), &self.nlp.region.units(), points);
        let mut is_affordable = || {
            pruner.work += RAY_COST * self.nlp.row_values.size() as u64;
            pruner.work < budget.interval_work() / ENDLESS_DIVISOR / 2
        };
        let mut has_no_solution = |cone: &[Ray]| {
            let misses = |(value, row): (Ray, _)| value.range.meet(row).is_empty();
            is_affordable()
                && self.nlp.row_values.values(cone).into_iter().zip(self.nlp.constraints.allowed()).any(misses)
        };
        let vast = (1..=ENLARGEMENTS).map(|k| frame.scaled(ENLARGEMENT.powi(k)));
        let proved = frame
            .candidates(&origin)
            .chain(vast)
            .find(|frame| frame.holds_outside(CONES, budget, &mut has_no_solution));
        Some(proved.map_or((sides, false), |frame| (frame.inner(), true)))
    }

    /// Looks at all of the region, outward from the origin where it has no end. Returns whether it got through.
    pub fn isolate_all(&mut self, budget: &Budget) -> bool {
        let mut pruner = Pruner::new(self.nlp);
        let Some((whole, is_bounded)) = self.confined(&mut pruner, budget) else {
            self.is_exhaustive = true;
            return true;
        };
        pruner.resolve(&whole);
        let work = budget.interval_work() / if is_bounded { 1 } else { ENDLESS_DIVISOR };
        self.most = if is_bounded { MOST_ROOTS } else { MOST_ROOTS_WITHOUT_END };
        // Among equally far boxes the latest comes first, which keeps the queue short.
        let remoteness = |sides: &[Interval]| {
            let open = sides.iter().zip(&whole).filter(|(_, all)| !is_bounded && !all.is_bounded());
            Reverse(open.map(|(side, _)| side.distance_from_zero()).fold(0.0, f64::max).to_bits() >> 50)
        };
        let packed =
            |sides: &[Interval]| sides.iter().map(|side| [side.lo, side.hi].map(f64::to_bits)).collect::<Vec<_>>();
        let mut queue = BinaryHeap::from([(remoteness(&whole), 0, packed(&whole))]);
        let mut undecided = Vec::new();
        let mut is_blind = false;
        for serial in 1u64.. {
            if pruner.work > work || self.is_full() || undecided.len() > MOST_UNDECIDED || budget.is_over() {
                break;
            }
            let Some((.., ends)) = queue.pop() else { break };
            let sides = ends.iter().map(|&[lo, hi]| Interval::new(f64::from_bits(lo), f64::from_bits(hi))).collect();
            match pruner.prune(sides) {
                Pruned::Empty => {}
                Pruned::Trapped(trap) => self.record(trap, budget),
                Pruned::Halves(halves) => queue.extend(halves.map(|half| (remoteness(&half), serial, packed(&half)))),
                Pruned::Undecided(sides) => undecided.push(sides),
                Pruned::OutOfRange => is_blind = true,
            }
        }
        self.is_exhaustive = queue.is_empty() && !is_blind;
        for hull in cluster::hulls(undecided) {
            self.is_exhaustive &= self.decide(&hull, budget);
        }
        queue.is_empty()
    }

    /// Keeps the solutions at which each output of `margins` is below zero, and puts them in the order of their
    /// coordinates.
    pub fn finish(&mut self, margins: &Tape) {
        let mut extract = margins.extractor();
        for &margin in &margins.outputs {
            let margin = extract(&[margin]);
            self.list.retain(|zero| {
                let standing = zero.standing(self.nlp, &margin);
                self.is_exhaustive &= standing != Standing::Unknown;
                standing == Standing::Inside
            });
        }
        zero::sort(&mut self.list);
    }
}
