//! Eight intervals in memory, with operators, for code that does not know the processor's vector width.

use super::arithmetic::{Intervals, lanes, put};
use super::marks::{LaneSet, Marks};
use crate::interval::{Decoration, Interval};
use crate::ir::column::Column;
use crate::ir::constant::PRINTED_EXACTLY;
use crate::ir::lanes::simd::{Line, VECTOR, Width, dispatch};
use fearless_simd::{f64x8, prelude::*};
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub struct Pack {
    minus_lo: Line,
    hi: Line,
    pub(super) marks: Marks,
}

/// Evaluates `$result` with each named pack in registers.
macro_rules! in_registers {
    ($($name:ident = $pack:expr),+ => $result:expr) => {
        dispatch!(Width::chosen_level(), simd => {
            $(let $name = $pack.load(simd);)+
            $result
        })
    };
}

impl Pack {
    pub const LANES: usize = VECTOR;

    #[inline(always)]
    pub fn splat(x: Interval) -> Self {
        Self { minus_lo: Line([-x.lo; VECTOR]), hi: Line([x.hi; VECTOR]), marks: Marks::of(x, LaneSet::MAX) }
    }

    /// A lane whose number is not finite must be left out of whatever follows.
    #[inline(always)]
    pub fn points(x: [f64; VECTOR]) -> Self {
        Self { minus_lo: Line(x.map(|x| -x)), hi: Line(x), marks: Marks::default() }
    }

    #[inline(always)]
    pub fn from_fn(mut interval: impl FnMut(usize) -> Interval) -> Self {
        let mut pack = Self::splat(Interval::ZERO);
        for lane in 0..VECTOR {
            let x = interval(lane);
            (pack.minus_lo.0[lane], pack.hi.0[lane]) = (-x.lo, x.hi);
            pack.marks = pack.marks | Marks::of(x, 1 << lane);
        }
        pack
    }

    /// The enclosures of a column's numbers, from the row `first` on.
    pub fn of_rows(column: &Column, first: usize) -> Self {
        if !column.is_decimal() {
            return Self::from_fn(|lane| column.at(first + lane).range());
        }
        dispatch!(Width::chosen_level(), simd => {
            let x = f64x8::from_slice(simd, &column.values[first..][..VECTOR]);
            let is_exact = x.floor().simd_eq(x) & x.abs().simd_lt(PRINTED_EXACTLY);
            // This is at least the distance to the next double, so no rounding can undo it.
            let radius = put(is_exact, 0.0, (x.abs() * f64::EPSILON).max(f64::MIN_POSITIVE));
            Self::from(Intervals { minus_lo: radius - x, hi: x + radius, marks: Marks::default() })
        })
    }

    /// The midpoints and the radii are finite.
    pub fn of_balls(midpoints: &[f64], radii: [f64; VECTOR]) -> Self {
        dispatch!(Width::chosen_level(), simd => {
            let midpoint = f64x8::from_slice(simd, midpoints);
            let radius = f64x8::from_slice(simd, &radii);
            let marks = Marks::default();
            Self::from(Intervals { minus_lo: -midpoint, hi: midpoint, marks } + Intervals { minus_lo: radius, hi: radius, marks })
        })
    }

    pub fn sum(packs: &[Self]) -> Self {
        dispatch!(Width::chosen_level(), simd => {
            let mut sum = Self::splat(Interval::ZERO).load(simd);
            for pack in packs {
                sum = sum + pack.load(simd);
            }
            Self::from(sum)
        })
    }

    /// Writes midpoints and radii that cover the packs, and returns the worst decoration. The midpoint of an unbounded
    /// interval is not finite.
    pub fn as_balls(packs: &[Self], midpoints: &mut [f64], radii: &mut [f64]) -> Decoration {
        let mut marks = Marks::default();
        dispatch!(Width::chosen_level(), simd => {
            for (k, pack) in packs.iter().enumerate() {
                let x = pack.load(simd);
                let midpoint = (x.hi - x.minus_lo) * 0.5;
                let radius = (x.hi - midpoint).max(midpoint + x.minus_lo) * (1.0 + 2.0 * f64::EPSILON);
                midpoints[k * VECTOR..][..VECTOR].copy_from_slice(&midpoint.to_array());
                radii[k * VECTOR..][..VECTOR].copy_from_slice(&radius.to_array());
                marks = marks | x.marks;
            }
        });
        let worst = (0..VECTOR).map(|lane| marks.decoration(lane)).min();
        worst.filter(|_| marks.empties() == 0).unwrap_or(Decoration::Partial)
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Interval {
        if self.empties() >> lane & 1 == 1 {
            return Interval::EMPTY;
        }
        Interval { lo: -self.minus_lo.0[lane], hi: self.hi.0[lane], decoration: self.marks.decoration(lane) }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, x: Interval) {
        (self.minus_lo.0[lane], self.hi.0[lane]) = (-x.lo, x.hi);
        self.marks = self.marks.only(!(1 << lane)) | Marks::of(x, 1 << lane);
    }

    /// Like all that reads ends, this means nothing in an empty lane.
    #[inline(always)]
    pub fn lo(&self) -> [f64; VECTOR] {
        self.minus_lo.0.map(|x| -x)
    }

    #[inline(always)]
    pub fn hi(&self) -> [f64; VECTOR] {
        self.hi.0
    }

    #[inline(always)]
    pub fn empties(&self) -> LaneSet {
        self.marks.empties()
    }

    /// The lanes whose decoration is `decoration` or better.
    #[inline(always)]
    pub fn at_least(&self, decoration: Decoration) -> LaneSet {
        self.marks.at_least(decoration)
    }

    /// The lanes that are bounded and not empty.
    pub fn bounded(&self) -> LaneSet {
        in_registers!(x = self => lanes(x.minus_lo.max(x.hi).simd_lt(f64::INFINITY))) & !self.empties()
    }

    pub fn holding_zero(&self) -> LaneSet {
        in_registers!(x = self => lanes(x.holds_zero())) & !self.empties()
    }

    /// All that is not above these intervals.
    pub fn and_below(&self) -> Self {
        Self { minus_lo: Line([f64::INFINITY; VECTOR]), ..*self }
    }

    /// Cuts the chosen lanes to what is also in `other`.
    pub fn meet_in(&mut self, chosen: LaneSet, other: &Self) {
        *self = in_registers!(x = self, y = other => Self::from(x.meet_in(chosen, y)));
    }

    pub fn square(&self) -> Self {
        in_registers!(x = self => Self::from(x.power(2)))
    }

    /// The point of each bounded side about which the mean-value form gives the highest lower bound (Baumann 1988).
    pub fn baumann_centre(&self, slopes: &Self) -> Self {
        in_registers!(side = self, slope = slopes => {
            let share = slope.minus_lo / (slope.minus_lo + slope.hi);
            let share = put(share.is_nan(), 0.5, share);
            let share = put(slope.minus_lo.simd_le(0.0), 0.0, put(slope.hi.simd_le(0.0), 1.0, share));
            let x = (side.minus_lo * (share - 1.0) + side.hi * share).max_precise(side.lo()).min(side.hi);
            Self::from(Intervals { minus_lo: -x, hi: x, marks: Marks::default() })
        })
    }

    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> Intervals<S> {
        Intervals { minus_lo: self.minus_lo.get(simd), hi: self.hi.get(simd), marks: self.marks }
    }
}

impl<S: Simd> From<Intervals<S>> for Pack {
    #[inline(always)]
    fn from(x: Intervals<S>) -> Self {
        Self { minus_lo: Line(x.minus_lo.to_array()), hi: Line(x.hi.to_array()), marks: x.marks }
    }
}

impl Neg for Pack {
    type Output = Self;
    fn neg(self) -> Self {
        Self { minus_lo: self.hi, hi: self.minus_lo, ..self }
    }
}

macro_rules! operator {
    ($($kind:ident $name:ident),*) => {$(
        impl $kind for Pack {
            type Output = Self;
            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                // A call by value would copy both.
                #[inline(never)]
                fn by_reference(a: &Pack, b: &Pack) -> Pack {
                    in_registers!(a = a, b = b => Pack::from($kind::$name(a, b)))
                }
                by_reference(&self, &other)
            }
        }
    )*};
}

operator!(Add add, Sub sub, Mul mul, Div div);
