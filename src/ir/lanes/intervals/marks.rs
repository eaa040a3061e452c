//! The decorations of eight intervals, and which of them are empty, in one word.

use crate::interval::{Decoration, Interval};
use std::ops::BitOr;

/// A bit for each lane.
pub type LaneSet = u8;

pub fn first_lanes(count: usize) -> LaneSet {
    ((1u32 << count) - 1) as LaneSet
}

/// From the lowest byte up, the lanes that may not be smooth, may jump, may be undefined, and are empty. Each set
/// includes those above it, so that the worse of two marks is their union.
#[derive(Clone, Copy, Default)]
pub struct Marks(u32);

const EMPTY: u32 = 0x0101_0101;

fn pattern(decoration: Decoration) -> u32 {
    0x0001_0101 >> (8 * decoration as u32)
}

impl Marks {
    #[inline(always)]
    pub fn at_most(decoration: Decoration, lanes: LaneSet) -> Self {
        Self(pattern(decoration) * u32::from(lanes))
    }

    #[inline(always)]
    pub fn empty(lanes: LaneSet) -> Self {
        Self(EMPTY * u32::from(lanes))
    }

    #[inline(always)]
    pub fn of(x: Interval, lanes: LaneSet) -> Self {
        if x.is_empty() { Self::empty(lanes) } else { Self::at_most(x.decoration, lanes) }
    }

    #[inline(always)]
    pub fn only(self, lanes: LaneSet) -> Self {
        Self(self.0 & Self::empty(lanes).0)
    }

    #[inline(always)]
    pub fn empties(self) -> LaneSet {
        (self.0 >> 24) as LaneSet
    }

    /// The lanes whose decoration is `decoration` or better.
    #[inline(always)]
    pub fn at_least(self, decoration: Decoration) -> LaneSet {
        !self.0.to_le_bytes()[3 - decoration as usize]
    }

    #[inline(always)]
    pub fn decoration(self, lane: usize) -> Decoration {
        use Decoration::*;
        let faults = (self.0 >> lane & 1) + (self.0 >> (8 + lane) & 1) + (self.0 >> (16 + lane) & 1);
        [Smooth, Continuous, Defined, Partial][faults as usize]
    }
}

impl BitOr for Marks {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
