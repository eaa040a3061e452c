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
    /// Where a search should begin, if the model says.
    pub start: Option<f64>,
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
            start: None,
            element: None,
            length: None,
        }
    }

    /// Intersects its bounds with these. An integer's bounds are then moved inward to whole numbers.
    pub fn narrow(&mut self, lower: Option<Bound>, upper: Option<Bound>, integer: bool) {
        self.integer |= integer;
        for (own, new, inward) in [(&mut self.lower, lower, 1.0), (&mut self.upper, upper, -1.0)] {
            if let Some(new) = new {
                let gain = inward * (new.at.value - own.at.value);
                if gain > 0.0 || (gain == 0.0 && new.strict) {
                    *own = new;
                }
            }
            if self.integer && own.at.value.is_finite() {
                let at = inward * own.at.value;
                let whole = if own.strict { at.floor() + 1.0 } else { at.ceil() };
                *own = Bound { at: Constant::exact(inward * whole + 0.0), strict: false };
            }
        }
    }

    /// Whether its bounds leave it no value.
    pub fn is_impossible(&self) -> bool {
        let (range, strict) = (self.range(), self.lower.strict || self.upper.strict);
        range.is_empty() || (range.is_point() && (strict || !range.is_bounded()))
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

/// How an element is written: `p[1,2]`, or with no indices just `p`.
pub fn label(name: &str, indices: &[i64]) -> String {
    let indices: Vec<String> = indices.iter().map(i64::to_string).collect();
    if indices.is_empty() { name.to_string() } else { format!("{name}[{}]", indices.join(",")) }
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
