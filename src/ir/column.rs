//! The numbers that differ between the rows of a loop.

use super::Constant;
use crate::interval::Interval;
use std::sync::Arc;

/// A constant without its definition, in a quarter of the room. It is surely a number, or surely undefined.
#[derive(Clone, Copy, Debug)]
pub struct Datum {
    pub value: f64,
    lo: f64,
    hi: f64,
}

pub type Column = Arc<[Datum]>;

impl Datum {
    pub fn new(value: f64, range: Interval) -> Self {
        Self { value, lo: range.lo, hi: range.hi }
    }

    #[inline]
    pub fn range(self) -> Interval {
        if self.lo > self.hi { Interval::EMPTY } else { Interval::new(self.lo, self.hi) }
    }

    pub fn constant(self) -> Constant {
        Constant::from_range(self.value, self.range(), || None)
    }
}
