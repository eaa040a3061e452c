//! Branch and prune (Moore and Jones 1977): cuts boxes until each holds no zero or just one, or cannot be cut.
//!
//! It finds both the roots of equations and the critical points of a function, which are its gradient's zeros.

use crate::budget::{Activity, Meter};
use crate::interval::Interval;
use std::collections::BTreeMap;
use std::ops::ControlFlow;

/// The share of a side at which it is cut. It is off centre, since zeros favour round numbers.
pub const CUT: f64 = 0.4863;
/// Undecided boxes belong together if the gap between them is at most this many times their widths.
const GAP: f64 = 8.0;
/// A root of multiplicity six is lost in rounding error over about this share of its size, so no width counts for more.
const WIDEST_BLUR: f64 = 2e-2;
/// The pace of a search is taken at this share of its work, and then whenever that has doubled. It is unlikely to finish
/// if the rest of its work would, at that pace, get through less than the next share of what is left.
const FIRST_LOOK: f64 = 0.01;
const SLOWEST_PACE: f64 = 0.02;

/// A system of equations whose zeros are sought.
pub trait Equations {
    /// A box that Krawczyk's test shows to hold one zero at most.
    type Trap;

    /// More undecided boxes than this are taken to lie along a curve of zeros, which has no end.
    const MOST_UNDECIDED: usize;

    /// Decides a box or cuts it, and spends the work of that. No zero in the box may be lost.
    fn prune(&self, sides: Vec<Interval>, meter: &mut Meter) -> Pruned<Self::Trap>;

    /// Whether the search goes on even when it is unlikely to finish.
    fn persists(&self) -> bool {
        true
    }

    /// Boxes of a lower rank are pruned first.
    fn rank(&self, _sides: &[Interval]) -> u64 {
        0
    }
}

pub enum Pruned<Trap> {
    /// The box holds no zero.
    Empty,
    Trapped(Trap),
    /// The second half is searched first.
    Halves([Vec<Interval>; 2]),
    /// The box is too small to cut, or lost in rounding error.
    Undecided(Vec<Interval>),
    /// The values on the box overflow or underflow, so it is given up.
    OutOfRange,
}

/// Where the zeros that are in no trap may lie.
#[derive(Default)]
pub struct Remainder {
    pub undecided: Vec<Vec<Interval>>,
    /// Whether the search ended with boxes still waiting.
    pub is_cut_short: bool,
    /// Whether a box was given up as out of range.
    pub has_blind_spot: bool,
}

impl Remainder {
    /// Whether every zero is in a trap or in an undecided box.
    pub fn accounts_for_all(&self) -> bool {
        !self.is_cut_short && !self.has_blind_spot
    }
}

/// Searches the boxes and hands each trap to `keep`, until that asks for no more or the meter runs out.
pub fn branch_and_prune<E: Equations>(
    equations: &E,
    boxes: Vec<Vec<Interval>>,
    meter: &mut Meter,
    mut keep: impl FnMut(E::Trap) -> ControlFlow<()>,
) -> Remainder {
    // A stack for each rank. Going depth first within one keeps few boxes waiting.
    // Each box has its share of the tree, as if both halves of every cut were as hard (Knuth 1975).
    let share = 1.0 / boxes.len() as f64;
    let mut waiting = BTreeMap::from([(0, boxes.into_iter().map(|sides| (sides, share)).collect::<Vec<_>>())]);
    let mut next_look = FIRST_LOOK;
    let mut left_before = 1.0;
    let mut remainder = Remainder::default();
    let budget = meter.budget;
    let spent_before = meter.spent();
    budget.account(Activity::Phase("branch and prune"), |tally| {
        while remainder.undecided.len() <= E::MOST_UNDECIDED && !meter.is_exhausted() {
            let spent = meter.spent() as f64 / budget.work() as f64;
            if !equations.persists() && spent >= next_look {
                let left: f64 = waiting.values().flatten().map(|(_, share)| share).sum();
                if (left_before - left) / (0.5 * spent) < SLOWEST_PACE * left {
                    break;
                }
                next_look = 2.0 * spent;
                left_before = left;
            }
            let Some(mut stack) = waiting.first_entry() else { break };
            let Some((sides, share)) = stack.get_mut().pop() else {
                stack.remove();
                continue;
            };
            match equations.prune(sides, meter) {
                Pruned::Empty => {}
                Pruned::Trapped(trap) => {
                    tally.gains += 1;
                    if keep(trap).is_break() {
                        break;
                    }
                }
                Pruned::Halves(halves) => {
                    for half in halves {
                        waiting.entry(equations.rank(&half)).or_default().push((half, share / 2.0));
                    }
                }
                Pruned::Undecided(sides) => remainder.undecided.push(sides),
                Pruned::OutOfRange => remainder.has_blind_spot = true,
            }
        }
        tally.work = meter.spent() - spent_before;
    });
    remainder.is_cut_short = waiting.values().any(|stack| !stack.is_empty());
    remainder
}

/// The hull of each cluster of neighbouring boxes.
pub fn clusters(boxes: Vec<Vec<Interval>>) -> Vec<Vec<Interval>> {
    let mut hulls: Vec<Vec<Interval>> = Vec::new();
    for mut merged in boxes {
        while let Some(k) = hulls.iter().position(|hull| are_neighbours(hull, &merged)) {
            for (side, other) in merged.iter_mut().zip(hulls.swap_remove(k)) {
                *side = side.hull(other);
            }
        }
        hulls.push(merged);
    }
    hulls
}

fn are_neighbours(a: &[Interval], b: &[Interval]) -> bool {
    let size = |side: Interval| side.magnitude().max(1.0);
    let widest = a.iter().chain(b).map(|&side| side.width() / size(side)).fold(0.0, f64::max);
    let relative_gap = GAP * widest.min(WIDEST_BLUR);
    a.iter().zip(b).all(|(&a, &b)| (a - b).distance_from_zero() <= relative_gap * size(a))
}
