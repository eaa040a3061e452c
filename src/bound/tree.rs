//! Branch and bound.
//!
//! Each round takes a fixed number of the lowest cells and searches each depth-first, so the thread count changes
//! nothing. Those searches grow with the queue, which therefore grows only as the square root of the work.

use super::bound::{Bounder, Cell};
use super::incumbent::Incumbent;
use crate::budget::Budget;
use crate::interval::Interval;
use crate::ir::hc4_revise;
use crate::nlp::Nlp;
use crate::verify::{Frame, Ray};

const BATCH: usize = 32;
/// The most sides in the queue, about 500 MB.
const MOST_SIDES: usize = 16_000_000;
/// Interval operations below which a round is not worth a thread.
const SHARED_WORK: u64 = 20_000;

pub struct Tree {
    /// Highest bound first.
    queue: Vec<Cell>,
    /// A lower bound on all that has left the queue.
    floor: f64,
    /// Cells inside this one are dropped unseen.
    pub excluded: Option<Vec<Interval>>,
    /// Whether some cell could be neither dropped nor cut.
    pub has_remnant: bool,
    pub work: u64,
    cell_work: u64,
}

/// What the search of one cell left.
struct Leavings {
    cells: Vec<Cell>,
    floor: f64,
    lowest: (f64, Vec<f64>),
    work: u64,
    visited: u64,
}

/// A bounded box outside which the function is above `cutoff`, if one can be shown.
fn confine(nlp: &Nlp, best: &Incumbent, cutoff: f64, tries: usize) -> Option<Vec<Interval>> {
    let (tape, constraints, mut sides) = (nlp.tape(), &nlp.constraints, nlp.outer());
    let is_bounded = |sides: &[Interval]| sides.iter().all(|side| side.magnitude() < 1e300);
    for _ in 0..3 {
        let allowed = [Interval::new(f64::NEG_INFINITY, cutoff)];
        if is_bounded(&sides) {
            return Some(sides);
        } else if !hc4_revise(tape, &mut tape.values_of_all(&sides), &allowed, &mut sides)
            || !hc4_revise(
                &constraints.tape,
                &mut constraints.tape.values_of_all(&sides),
                &constraints.allowed(),
                &mut sides,
            )
        {
            return Some(Vec::new());
        }
    }
    let units = nlp.region.units();
    let frame = Frame::around(sides, &units, Some(&best.x[..]).filter(|x| !x.is_empty()).into_iter());
    let is_barred = |cone: &[Ray]| {
        constraints
            .tape
            .values(cone)
            .iter()
            .zip(constraints.allowed())
            .any(|(value, allowed)| value.range.meet(allowed).is_empty())
    };
    let is_above =
        |frame: &Frame| frame.holds_outside(tries, |cone| tape.value(cone).range.lo > cutoff || is_barred(cone));
    frame.candidates(&nlp.region.origin()).find(is_above).map(|frame| frame.inner())
}

impl Tree {
    /// `None` if the variables cannot be confined to a box within the `effort`.
    pub fn plant(nlp: &Nlp, best: &Incumbent, cutoff: f64, effort: u64) -> Option<Self> {
        let tries = (effort / (30 * nlp.tape().nodes.len() as u64)).min(2000) as usize;
        let sides = confine(nlp, best, cutoff, tries)?;
        let queue = Vec::from_iter((!sides.is_empty()).then_some(Cell { lower: f64::NEG_INFINITY, sides }));
        Some(Self { queue, floor: cutoff, excluded: None, has_remnant: false, work: 0, cell_work: 0 })
    }

    pub fn lower(&self) -> f64 {
        self.queue.last().map_or(self.floor, |cell| cell.lower.min(self.floor))
    }

    /// Whether more work would change nothing.
    pub fn is_done(&self) -> bool {
        self.queue.last().is_none_or(|cell| {
            cell.lower > self.floor
                || self.floor == f64::NEG_INFINITY
                || self.queue.len() * cell.sides.len() > MOST_SIDES
        })
    }

    pub fn is_cleared(&self) -> bool {
        self.queue.is_empty() && !self.has_remnant
    }

    /// Drops what lies above `cutoff`, with about `effort` at the most. Returns a point that beats `best`, if it met one.
    pub fn round(
        &mut self,
        nlp: &Nlp,
        cutoff: f64,
        best: &Incumbent,
        effort: u64,
        budget: &Budget,
    ) -> Option<Vec<f64>> {
        self.floor = self.floor.min(cutoff);
        let cell_work = self.cell_work.max(4 * nlp.tape().nodes.len() as u64);
        let batch = self.queue.split_off(self.queue.len().saturating_sub(BATCH.min(1 + (effort / cell_work) as usize)));
        let quota = (self.queue.len() as u64 / 8 + 4).min(effort / cell_work / batch.len().max(1) as u64).max(1);
        let is_heavy = quota * batch.len() as u64 * cell_work > SHARED_WORK;
        let budget = budget.with_threads(if is_heavy { usize::MAX } else { 1 });
        let searched = budget
            .map(batch.len(), |k| self.search(Bounder::new(nlp, self.floor, best), batch[k].clone(), quota, &budget));
        let (mut lowest, mut visited, before) = ((best.upper, Vec::new()), 0, self.work);
        for leavings in searched {
            (self.floor, self.work, visited) =
                (self.floor.min(leavings.floor), self.work + leavings.work, visited + leavings.visited);
            self.queue.extend(leavings.cells);
            self.has_remnant |= leavings.floor < f64::INFINITY;
            lowest = if leavings.lowest.0 < lowest.0 { leavings.lowest } else { lowest };
        }
        self.cell_work = (self.work - before) / visited.max(1);
        self.queue.sort_by(|a, b| b.lower.total_cmp(&a.lower));
        Some(lowest.1).filter(|x| !x.is_empty())
    }

    fn search(&self, mut bounder: Bounder, root: Cell, quota: u64, budget: &Budget) -> Leavings {
        let (mut cells, mut floor, mut visited, mut next_look) = (vec![root], f64::INFINITY, 0, 0);
        while visited < quota
            && let Some(mut cell) = cells.pop()
        {
            if bounder.work >= next_look {
                next_look = bounder.work + 100_000;
                if budget.is_over() {
                    cells.push(cell);
                    break;
                }
            }
            (visited, bounder.work) = (visited + 1, bounder.work + 20);
            let is_inside = |outer: &Vec<Interval>, sides: &[Interval]| {
                outer.iter().zip(sides).all(|(a, b)| a.lo <= b.lo && b.hi <= a.hi)
            };
            let before = cell.sides.clone();
            if bounder.narrow(&mut cell).is_none()
                || self.excluded.as_ref().is_some_and(|outer| is_inside(outer, &cell.sides))
            {
                continue;
            }
            let has_shrunk =
                before.iter().zip(&cell.sides).all(|(old, new)| old.is_point() || new.width() < 0.5 * old.width());
            match halves(&bounder, &cell) {
                _ if has_shrunk && before != cell.sides => cells.push(cell),
                Some(halves) => cells.extend(halves),
                None if before != cell.sides => cells.push(cell),
                // Doubles can say no more of this cell.
                None => floor = floor.min(cell.lower),
            }
        }
        Leavings { cells, floor, lowest: bounder.lowest, work: bounder.work, visited }
    }
}

/// Cuts the side that adds most doubt, or where the slopes do not tell, the longest.
fn halves(bounder: &Bounder, cell: &Cell) -> Option<[Cell; 2]> {
    let axes = &bounder.nlp.region.axes;
    let cut = |i: usize| {
        let side = cell.sides[i];
        // A side that spans many orders of magnitude is cut among them.
        let (near, far) = (side.distance_from_zero().max(axes[i].unit), side.magnitude());
        let at = if far > 1e6 * near { (near.sqrt() * far.sqrt()).copysign(side.hi + side.lo) } else { side.mid() };
        let (below, above) = if axes[i].integer { (at.floor(), at.floor() + 1.0) } else { (at, at) };
        (below < side.hi && above > side.lo && (side.width() > 1e-40 * axes[i].unit || axes[i].integer))
            .then_some((below, above))
    };
    let is_informed = !bounder.smear.is_empty() && bounder.smear.iter().all(|smear| smear.is_finite());
    let length = |i: usize| cell.sides[i].width() / axes[i].unit;
    let weight = |i: usize| if is_informed { (bounder.smear[i], length(i)) } else { (0.0, length(i)) };
    let cuts = (0..axes.len()).filter_map(|i| Some((i, cut(i)?)));
    let (i, (below, above)) =
        cuts.max_by(|a, b| weight(a.0).partial_cmp(&weight(b.0)).unwrap_or(std::cmp::Ordering::Equal))?;
    let mut halves = [cell.clone(), cell.clone()];
    (halves[0].sides[i].hi, halves[1].sides[i].lo) = (below, above);
    Some(halves)
}
