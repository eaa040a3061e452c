//! Swaps, reversals and moves of a segment. Each cuts a run of slots into pieces, and lays those down in another order.

use super::tables::{Links, NEIGHBOURS};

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
        if is_reversed { Self { head: to, tail: from } } else { Self { head: from, tail: to } }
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
pub fn reversal(first: usize, last: usize) -> Move<1> {
    Move { first, last, pieces: [Piece::new(first, last, true)] }
}

/// Of two slots with others between them.
#[inline(always)]
pub fn swap(first: usize, last: usize) -> Move<3> {
    Move {
        first,
        last,
        pieces: [(last, last), (first + 1, last - 1), (first, first)].map(|(from, to)| Piece::new(from, to, false)),
    }
}

/// Puts the segment `from..=to` just before the slot `gap`. `None` if that is no move.
#[inline(always)]
fn shift(from: usize, to: usize, gap: usize, is_reversed: bool) -> Option<Move<2>> {
    let segment = Piece::new(from, to, is_reversed);
    if gap < from {
        return Some(Move { first: gap, last: to, pieces: [segment, Piece::new(gap, from - 1, false)] });
    }
    (gap > to + 1).then(|| Move { first: from, last: gap - 1, pieces: [Piece::new(to + 1, gap - 1, false), segment] })
}

/// A segment, mostly a short one, to any place.
#[inline(always)]
pub fn any_shift(count: usize, draw: &mut Draw) -> Option<Move<2>> {
    let from = draw.below(count);
    let longest = if draw.below(4) == 0 { count } else { SHORT_SEGMENT };
    let to = from + draw.below(longest.min(count - from));
    shift(from, to, draw.below(count + 1), draw.below(4) == 0)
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
    pub fn reversal(&self, draw: &mut Draw) -> Option<Move<1>> {
        let slot = draw.below(self.order.len());
        let near = self.near(slot, draw);
        let (low, high) = (slot.min(near), slot.max(near));
        let inward = draw.below(2);
        (high > low + 1).then(|| reversal(low + inward, high - 1 + inward))
    }

    /// A short segment that begins or ends with the neighbour, to either side of the slot.
    #[inline(always)]
    pub fn shift(&self, draw: &mut Draw) -> Option<Move<2>> {
        let slot = draw.below(self.order.len());
        let near = self.near(slot, draw);
        let (more, begins, follows) = (draw.below(SHORT_SEGMENT), draw.coin(), draw.coin() || !self.links.is_symmetric);
        let (from, to) = if begins { (near, near + more) } else { (near.checked_sub(more)?, near) };
        if to >= self.order.len() {
            return None;
        }
        shift(from, to, slot + usize::from(follows), begins != follows)
    }

    /// A segment of any length, chosen so that the gap that it leaves closes cheaply too.
    #[inline(always)]
    pub fn exchange(&self, draw: &mut Draw) -> Option<Move<2>> {
        let slot = draw.below(self.order.len());
        let from = self.near(slot, draw);
        let after = self.near(from.checked_sub(1)?, draw);
        if after <= from {
            return None;
        }
        shift(from, after - 1, slot + 1, false)
    }
}

impl<const PIECES: usize> Move<PIECES> {
    /// The change in the links, and how many links were read beside those at the cuts. It must leave some slot alone.
    #[inline(always)]
    pub fn change_in(&self, links: &Links, order: &[u32], width: usize) -> (f64, usize) {
        let cost = |from: usize, to: usize| links.costs[order[from] as usize * width + order[to] as usize];
        let next = |slot: usize| if slot + 1 == order.len() { 0 } else { slot + 1 };
        let mut end = if self.first == 0 { order.len() - 1 } else { self.first - 1 };
        let mut change = -cost(end, self.first);
        let mut turned = 0;
        for Piece { head, tail } in self.pieces {
            let high = head.max(tail);
            change += cost(end, head) - cost(high, next(high));
            if !links.is_symmetric && tail < head {
                change += (tail..head).map(|slot| cost(slot + 1, slot) - cost(slot, slot + 1)).sum::<f64>();
                turned += head - tail;
            }
            end = tail;
        }
        (change + cost(end, next(self.last)), turned)
    }

    /// Each piece that does not stay where it is, with the slot that its head goes to.
    #[inline(always)]
    pub fn displaced(&self) -> impl Iterator<Item = (usize, Piece)> {
        let placed = self
            .pieces
            .into_iter()
            .scan(self.first, |slot, piece| Some((std::mem::replace(slot, *slot + piece.len()), piece)));
        placed.filter(|&(slot, piece)| piece.head != slot || piece.tail < piece.head)
    }
}
