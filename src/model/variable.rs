//! A variable, with its bounds and its place in an array.

use crate::interval::Interval;
use crate::ir::Constant;
use smallvec::SmallVec;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub at: Constant,
    /// A strict bound excludes its end.
    pub strict: bool,
}

/// A place in one of the model's arrays.
#[derive(Clone, Debug)]
pub struct Element {
    pub array: usize,
    pub indices: SmallVec<[i64; 3]>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub lower: Bound,
    pub upper: Bound,
    pub integer: bool,
    /// Where it stands in an array, if it does.
    pub element: Option<Element>,
    /// A length on which the problem varies with it, if something other than the formula has shown one.
    pub length: Option<f64>,
}

impl Variable {
    pub fn free(name: String) -> Self {
        let bound = |at: f64| Bound { at: Constant::exact(at), strict: false };
        Self {
            name,
            lower: bound(f64::NEG_INFINITY),
            upper: bound(f64::INFINITY),
            integer: false,
            element: None,
            length: None,
        }
    }

    /// The doubles that a search may use.
    pub fn range(&self) -> Interval {
        Interval::new(self.lower.at.value, self.upper.at.value)
    }

    /// Holds every real number that the bounds allow, though a bound such as `pi` is not a double.
    pub fn outer(&self) -> Interval {
        Interval::new(self.lower.at.range.lo, self.upper.at.range.hi)
    }

    /// A tiny interval at `x` that surely meets the true range.
    pub fn anchor(&self, x: f64) -> Interval {
        let (lower, upper) = (self.lower.at.range, self.upper.at.range);
        Interval::new(x.min(upper.lo), x.max(lower.hi))
    }
}

/// Runs of variables that a search may move together: each row of a matrix, such as a point's coordinates, and
/// otherwise each variable with the next.
pub fn groups(variables: &[Variable]) -> Vec<Range<usize>> {
    fn row(variable: &Variable) -> Option<(usize, &[i64])> {
        let element = variable.element.as_ref()?;
        let (_, leading) = element.indices.split_last()?;
        if leading.is_empty() { None } else { Some((element.array, leading)) }
    }
    let (mut groups, mut first) = (Vec::new(), 0);
    for run in variables.chunk_by(|a, b| row(a).is_some() && row(a) == row(b)) {
        groups.push(first..(first + run.len().max(2)).min(variables.len()));
        first += run.len();
    }
    groups
}
