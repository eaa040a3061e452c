//! Swaps, reversals and moves of a segment. Each cuts a run of slots into pieces, and lays those down in another order.
//!
//! Most trials end at once, so a branch that cannot be predicted would be most of their cost. A draw that is no move
//! therefore gives one that is marked as void.

use super::tables::{Links, NEIGHBOURS};
use std::hint::select_unpredictable as select;

/// Most segments that move are no longer than this.
const SHORT_SEGMENT: usize = 3;

/// The slots from `head` to `tail`, which run backwards if it is reversed. They are counted within the permutation.
#[derive(Clone, Copy)]
pub struct Piece {
    pub head: usize,
    pub tail: usize,
}

/// The slots from `first` to `last` get the values of the pieces, in turn.
#[derive(Clone, Copy)]
pub struct Move<const PIECES: usize> {
    pub first: usize,
    pub last: usize,
    pub pieces: [Piece; PIECES],
    pub is_void: bool,
}

/// Random bits, from which several small numbers are cut.
pub struct Draw(pub u64);

impl Draw {
    /// Below `count`. What is left of the bits is as good as new, while their counts multiply to far less than 2^64.
    #[inline(always)]
    pub fn below(&mut self, count: usize) -> usize {
        let product = u128::from(self.0) * count as u128;
        self.0 = product as u64;
        (product >> 64) as usize
    }

    #[inline(always)]
    fn coin(&mut self) -> bool {
        self.below(2) == 1
    }

    /// Two different slots, in ascending order.
    #[inline(always)]
    pub fn two_of(&mut self, count: usize) -> (usize, usize) {
        let i = self.below(count);
        let j = self.below(count - 1);
        let j = j + usize::from(j >= i);
        (i.min(j), i.max(j))
    }
}

impl Piece {
    #[inline(always)]
    fn new(from: usize, to: usize, is_reversed: bool) -> Self {
        Self { head: select(is_reversed, to, from), tail: select(is_reversed, from, to) }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.head.abs_diff(self.tail) + 1
    }

    /// Its slot that is so many from the head.
    #[inline(always)]
    pub fn slot(self, offset: usize) -> usize {
        if self.head <= self.tail { self.head + offset } else { self.head - offset }
    }
}

#[inline(always)]
fn reversal(first: usize, last: usize) -> Move<1> {
    Move { first, last, pieces: [Piece::new(first, last, true)], is_void: first == last }
}

#[inline(always)]
pub fn any_reversal(count: usize, draw: &mut Draw) -> Move<1> {
    let (first, last) = draw.two_of(count);
    reversal(first, last)
}

/// Between neighbours, the middle piece is empty, and has its head past its tail.
#[inline(always)]
pub fn any_swap(count: usize, draw: &mut Draw) -> Move<3> {
    let (first, last) = draw.two_of(count);
    let pieces =
        [Piece::new(last, last, false), Piece::new(first + 1, last - 1, false), Piece::new(first, first, false)];
    Move { first, last, pieces, is_void: false }
}

/// Puts the segment `from..=to` just before the slot `gap`. It is void if that changes nothing, or if there is no such
/// segment among `count` slots.
#[inline(always)]
fn shift(from: usize, to: usize, gap: usize, is_reversed: bool, count: usize) -> Move<2> {
    let is_void = (from > to) | (to >= count) | ((from <= gap) & (gap <= to.wrapping_add(1)));
    let (from, to, gap) = (select(is_void, 1, from), select(is_void, 1, to), select(is_void, 0, gap));
    let is_leftward = gap < from;
    let segment = Piece::new(from, to, is_reversed);
    let passed = Piece { head: select(is_leftward, gap, to + 1), tail: select(is_leftward, from, gap) - 1 };
    let either = |a: Piece, b: Piece| Piece {
        head: select(is_leftward, a.head, b.head),
        tail: select(is_leftward, a.tail, b.tail),
    };
    Move {
        first: gap.min(from),
        last: to.max(passed.tail),
        pieces: [either(segment, passed), either(passed, segment)],
        is_void,
    }
}

/// A segment, mostly a short one, to any place.
#[inline(always)]
pub fn any_shift(count: usize, draw: &mut Draw) -> Move<2> {
    let from = draw.below(count);
    let longest = select(draw.below(4) == 0, count, SHORT_SEGMENT);
    let to = from + draw.below(longest.min(count - from));
    shift(from, to, draw.below(count + 1), draw.below(4) == 0, count)
}

/// A permutation as it stands, for the moves that put a value next to one that it is cheap beside.
pub struct Chain<'a> {
    pub links: &'a Links,
    pub order: &'a [u32],
    /// The slot of each value.
    pub slots: &'a [u32],
}

impl Chain<'_> {
    /// The slot of a neighbour of this slot's value.
    #[inline(always)]
    fn near(&self, slot: usize, draw: &mut Draw) -> usize {
        self.slots[self.links.neighbours[self.order[slot] as usize][draw.below(NEIGHBOURS)] as usize] as usize
    }

    #[inline(always)]
    pub fn reversal(&self, draw: &mut Draw) -> Move<1> {
        let slot = draw.below(self.order.len());
        let near = self.near(slot, draw);
        let inward = draw.below(2);
        reversal(slot.min(near) + inward, slot.max(near) - 1 + inward)
    }

    /// A short segment that begins or ends with the neighbour, to either side of the slot.
    #[inline(always)]
    pub fn shift(&self, draw: &mut Draw) -> Move<2> {
        let slot = draw.below(self.order.len());
        let near = self.near(slot, draw);
        let more = draw.below(SHORT_SEGMENT);
        let begins = draw.coin() | !self.links.is_symmetric;
        let follows = draw.coin() | !self.links.is_symmetric;
        let (from, to) = (select(begins, near, near.wrapping_sub(more)), select(begins, near + more, near));
        shift(from, to, slot + usize::from(follows), begins != follows, self.order.len())
    }

    /// A segment of any length, chosen so that the gap that it leaves closes cheaply too.
    #[inline(always)]
    pub fn exchange(&self, draw: &mut Draw) -> Move<2> {
        let slot = draw.below(self.order.len());
        let near = self.near(slot, draw);
        let after = self.near(near.saturating_sub(1), draw);
        // The three cuts give one tour, whichever of them comes first.
        let [a, b, c] = [slot + 1, near, after];
        let is_cyclic = u8::from(a < b) + u8::from(b < c) + u8::from(c < a) == 2;
        let (first, last) = (a.min(b).min(c), a.max(b).max(c));
        let step = shift(a + b + c - first - last, last.wrapping_sub(1), first, false, self.order.len());
        Move { is_void: step.is_void | !is_cyclic, ..step }
    }
}

impl<const PIECES: usize> Move<PIECES> {
    /// The change in the links, and how many links were read beside those at the cuts. It must leave some slot alone.
    #[inline(always)]
    pub fn change_in(&self, costs: &[f64], is_symmetric: bool, order: &[u32], width: usize) -> (f64, usize) {
        let cost = |from: usize, to: usize| costs[order[from] as usize * width + order[to] as usize];
        let next = |slot: usize| if slot + 1 == order.len() { 0 } else { slot + 1 };
        if PIECES == 3 && self.last == self.first + 1 {
            return reversal(self.first, self.last).change_in(costs, is_symmetric, order, width);
        }
        let mut end = if self.first == 0 { order.len() - 1 } else { self.first - 1 };
        let mut change = -cost(end, self.first);
        let mut turned = 0;
        for Piece { head, tail } in self.pieces {
            let high = head.max(tail);
            change += cost(end, head) - cost(high, next(high));
            if !is_symmetric && tail < head {
                change += (tail..head).map(|slot| cost(slot + 1, slot) - cost(slot, slot + 1)).sum::<f64>();
                turned += head - tail;
            }
            end = tail;
        }
        (change + cost(end, next(self.last)), turned)
    }

    pub fn apply(&self, order: &mut [u32]) {
        if PIECES == 3 {
            return order.swap(self.first, self.last);
        }
        for piece in self.pieces.iter().filter(|piece| piece.tail < piece.head) {
            order[piece.tail..=piece.head].reverse();
        }
        if PIECES == 2 {
            order[self.first..=self.last].rotate_right(self.pieces[0].len());
        }
    }

    /// The first piece and the last, with the slots that their heads go to. A swap's middle piece stays where it is.
    #[inline(always)]
    pub fn displaced(&self) -> impl Iterator<Item = (usize, Piece)> {
        let last = self.pieces[PIECES - 1];
        [(self.first, self.pieces[0]), (self.last + 1 - last.len(), last)].into_iter().take(PIECES)
    }
}
