//! The list of the solutions of a model's equations, each kept once, and whether they are all.

mod confine;
mod growth;
mod prune;
mod refine;
mod regular;
mod trap;
mod undecided;
mod zero;

pub use zero::Zero;

use super::branch::{branch_and_prune, clusters};
use super::feasible::Feasible;
use crate::budget::{Activity, Budget, Meter};
use crate::interval::{Decoration, Interval};
use crate::ir::Tape;
use crate::model::Propagator;
use crate::nlp::Nlp;
use prune::Pruner;
use refine::Refiner;
use std::ops::ControlFlow;
use trap::{Arithmetic, Trap, is_sharp};
use zero::Membership;

/// The length at which a list ends. `docs/equations.md` states it.
const MOST_ROOTS: usize = 10_000;
/// Where a variable has no bound and none can be shown, the roots may never end, and the nearest so many are listed.
const MOST_ROOTS_WITHOUT_END: usize = 100;
/// The work is divided by this for such a search, which seldom finishes.
const ENDLESS_DIVISOR: u64 = 8;
/// The work is divided by this for the proof that no solution lies far out.
const CONFINEMENT_DIVISOR: u64 = 2 * ENDLESS_DIVISOR;

/// The solutions that are known, and whether they are all.
pub struct Zeros<'a> {
    nlp: &'a Nlp,
    list: Vec<Zero>,
    /// Each place where at most one solution lies, whether or not it is in the list.
    traps: Vec<Trap>,
    is_exhaustive: bool,
    /// Whether a trap's solution was withheld, or two traps may or may not hold the same one.
    is_in_doubt: bool,
    /// Whether intervals gave up a box as out of range.
    pub has_blind_spot: bool,
    refiner: Refiner<'a>,
    /// The length at which the list ends.
    capacity: usize,
}

impl<'a> Zeros<'a> {
    /// The model's strict bounds count as closed.
    pub fn new(nlp: &'a Nlp) -> Self {
        Self {
            nlp,
            list: Vec::new(),
            traps: Vec::new(),
            is_exhaustive: false,
            is_in_doubt: false,
            has_blind_spot: false,
            refiner: Refiner::new(nlp),
            capacity: MOST_ROOTS,
        }
    }

    pub fn list(&self) -> &[Zero] {
        &self.list
    }

    /// Whether every solution is in the list.
    pub fn is_exhaustive(&self) -> bool {
        self.is_exhaustive && !self.is_in_doubt
    }

    pub fn is_full(&self) -> bool {
        self.list.len() >= self.capacity
    }

    /// Whether the equations are as many as the unknowns, and their Jacobian allows one solution at most.
    pub fn has_one_at_most(&self) -> bool {
        let nlp = self.nlp;
        let whole = nlp.outer();
        let unknowns = trap::unknowns(nlp, &whole);
        let rows: Vec<usize> = (0..nlp.rows.len()).filter(|&j| nlp.rows[j].allowed.is_point()).collect();
        rows.len() == unknowns.len()
            && trap::jacobian(nlp, &rows, &unknowns, &whole, Decoration::Continuous)
                .is_some_and(|slopes| regular::is_regular(&slopes))
    }

    /// Tries to prove that the one solution that has been isolated is the only one. Returns whether it is.
    pub fn prove_alone(&mut self) -> bool {
        self.is_exhaustive = matches!(&self.traps[..], [trap] if trap.is_alone(self.nlp));
        self.is_exhaustive()
    }

    /// Whether the bounds, and what the rows imply of them, leave a finite box or none.
    pub fn is_bounded(&self) -> bool {
        let mut sides = self.nlp.outer();
        let variables = 0..sides.len();
        !Propagator::new(self.nlp).narrow(&mut sides, variables, &mut 0) || confine::is_confined(&sides)
    }

    /// Searches all of the region, outward from the origin where it has no end. Returns whether it got through. Unless it
    /// `persists`, it gives up once it is unlikely to.
    pub fn isolate_all(&mut self, persists: bool, budget: &Budget) -> bool {
        let Some(mut pruner) = Pruner::new(self.nlp, &budget.with_work(budget.work() / CONFINEMENT_DIVISOR)) else {
            self.is_exhaustive = true;
            return true;
        };
        pruner.persists = persists;
        let mut work = budget.work();
        if !confine::is_confined(&pruner.whole) {
            work /= ENDLESS_DIVISOR;
            self.capacity = MOST_ROOTS_WITHOUT_END;
        }
        let searching = budget.with_work(work);
        let mut meter = Meter::new(&searching);
        meter.spend(pruner.setup_work);
        let remainder = branch_and_prune(&pruner, vec![pruner.whole.clone()], &mut meter, |trap| {
            self.record(trap, budget);
            if self.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        self.is_exhaustive = remainder.accounts_for_all();
        self.has_blind_spot = remainder.has_blind_spot;
        for hull in clusters(remainder.undecided) {
            budget.account(Activity::Method("undecided boxes"), |tally| {
                let listed = self.list.len();
                self.is_exhaustive &= self.decide(&hull, budget);
                tally.gains = (self.list.len() - listed) as u64;
            });
        }
        !remainder.is_cut_short
    }

    /// Lists the solution in a trap, unless an earlier trap may hold the same one.
    fn record(&mut self, mut trap: Trap, budget: &Budget) {
        if self.traps.iter().any(|known| known.may_be(&trap)) {
            self.is_in_doubt |= !self.traps.iter().any(|known| known.may_be(&trap) && known.surely_is(&trap));
            return;
        }
        let finishing = budget.with_grace();
        let has_digits = zero::sharpen(self.nlp, &mut trap, &finishing);
        if let Some(zero) = Zero::in_trap(self.nlp, &trap) {
            // The trap may leave open whether the other equations, the inequalities or the bounds hold.
            if has_digits && (zero.is_verified() || self.refiner.root_from(zero.x(), &finishing).is_some()) {
                self.list.push(zero);
            } else {
                self.is_in_doubt = true;
            }
        }
        self.traps.push(trap);
    }

    /// Lists what roots it finds in a hull of undecided boxes. Returns whether there surely is no other.
    fn decide(&mut self, hull: &[Interval], budget: &Budget) -> bool {
        if self.lists_one_in(hull) || self.is_full() || budget.with_grace().is_over() {
            return false;
        }
        if let Some(mut zero) = Zero::at_simplest(self.nlp, hull) {
            zero.verify_if_alone(self.nlp);
            let is_alone = zero.is_verified();
            self.list.push(zero);
            return is_alone;
        }
        // A simple root that doubles could not isolate may have a neighbour, which another start finds.
        for start in undecided::starts(self.nlp, hull) {
            if self.refine_from(&start, budget) {
                break;
            }
        }
        false
    }

    fn lists_one_in(&self, sides: &[Interval]) -> bool {
        self.list.iter().any(|zero| zero.x().iter().zip(sides).all(|(&x, side)| side.contains(x)))
    }

    /// Lists a point that a heuristic has found, if intervals isolate a solution next to it. Returns whether they do.
    pub fn isolate_at(&mut self, x: &[f64], budget: &Budget) -> bool {
        self.isolate_in(&Interval::points(x), Arithmetic::Doubles, budget)
    }

    /// Returns whether a trap, old or new, covers the box.
    fn isolate_in(&mut self, sides: &[Interval], arithmetic: Arithmetic, budget: &Budget) -> bool {
        if self.traps.iter().any(|trap| trap.covers(sides)) {
            return true;
        }
        let Some(trap) = Trap::around(self.nlp, sides, arithmetic) else { return false };
        self.record(trap, budget);
        true
    }

    /// Lists the root that Newton's method reaches in many digits. Returns whether that cannot be isolated.
    fn refine_from(&mut self, x: &[f64], budget: &Budget) -> bool {
        let Some(root) = self.refiner.root_from(x, &budget.with_grace()) else { return false };
        if self.isolate_in(&root.sides, Arithmetic::ManyDigits, budget) {
            return false;
        }
        if !self.lists_one_in(&root.sides) {
            self.list.extend(Zero::refined(self.nlp, &root));
        }
        true
    }

    /// Lists the solution next to a point that intervals do not isolate, if there is one and none like it is listed.
    pub fn suggest(&mut self, x: &[f64], budget: &Budget) {
        let nlp = self.nlp;
        if self.list.iter().any(|zero| undecided::is_alike(nlp, zero.x(), x)) {
            return;
        }
        if let Some(zero) = Zero::at_simplest(nlp, &undecided::neighbourhood(nlp, x)) {
            self.list.push(zero);
        } else if undecided::may_be_root(nlp, x) {
            // On a curve, Newton's interval test shows a solution, though not that it is alone.
            if let Some(feasible) = Feasible::near(nlp, x)
                && feasible.sides().iter().all(is_sharp)
            {
                self.list.push(Zero::unverified(nlp, feasible.sides()));
            } else {
                self.refine_from(x, budget);
            }
        }
    }

    /// Keeps the solutions at which each output of `margins` is below zero, in the order of their coordinates.
    pub fn finish(&mut self, margins: &Tape) {
        let mut extract = margins.extractor();
        for &margin in &margins.outputs {
            let margin = extract(&[margin]);
            self.list.retain(|zero| {
                let membership = zero.membership_by_margin(self.nlp, &margin);
                self.is_exhaustive &= membership != Membership::Unknown;
                membership == Membership::Inside
            });
        }
        zero::sort(&mut self.list);
    }
}
