//! A variable, with its bounds and its place in an array.

use crate::error::Error;
use crate::interval::Interval;
use crate::ir::Constant;
use smallvec::SmallVec;
use std::cmp::Ordering;
use std::ops::{Neg, Range};

#[derive(Clone, Copy, Debug)]
pub struct Bound {
    pub at: Constant,
    /// A strict bound excludes its end.
    pub strict: bool,
}

/// Two constants that a bound depends on are too close to be put in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Undecided;

impl Bound {
    /// A bound at a double, which it includes.
    pub fn closed(at: f64) -> Self {
        Self { at: Constant::exact(at), strict: false }
    }

    /// The tighter of two lower bounds.
    fn higher(self, other: Self) -> Result<Self, Undecided> {
        let are_infinite = self.at.value.is_infinite() && self.at.value == other.at.value;
        let order = if are_infinite { Ordering::Equal } else { other.at.compare(&self.at).ok_or(Undecided)? };
        Ok(if order.is_gt() || (order.is_eq() && other.strict) { other } else { self })
    }

    /// The greatest whole number that this upper bound allows.
    fn whole_below(self) -> Result<Self, Undecided> {
        if self.at.value.is_infinite() {
            return Ok(self);
        }
        let at = if self.strict {
            let ceiling = -(-self.at).floor().ok_or(Undecided)?;
            (ceiling - Constant::exact(1.0)).settled()
        } else {
            self.at.floor().ok_or(Undecided)?
        };
        Ok(Self { at, strict: false })
    }
}

impl Neg for Bound {
    type Output = Self;
    fn neg(self) -> Self {
        Self { at: -self.at, ..self }
    }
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
    /// The only values that it may take, in ascending order. Only [`Model::by_places`](super::Model::by_places) heeds them.
    pub choices: Option<std::sync::Arc<[Constant]>>,
    /// If it is in a permutation: a number that it shares with the others, and the least of the whole numbers that they take.
    /// Only [`Sequencing`](super::Sequencing) heeds that.
    pub permutation: Option<(usize, i64)>,
    /// Where a search should begin, if the model says.
    pub start: Option<f64>,
    /// Where it stands in an array, if it does.
    pub element: Option<Element>,
    /// A length on which the problem varies with it, if something other than the formula has shown one.
    pub length: Option<f64>,
}

impl Variable {
    pub fn free(name: String) -> Self {
        Self {
            name,
            lower: Bound::closed(f64::NEG_INFINITY),
            upper: Bound::closed(f64::INFINITY),
            integer: false,
            choices: None,
            permutation: None,
            start: None,
            element: None,
            length: None,
        }
    }

    /// Intersects its bounds with these. An integer's bounds are then moved inward to whole numbers.
    pub fn narrow(&mut self, lower: Option<Bound>, upper: Option<Bound>, integer: bool) -> Result<(), Undecided> {
        self.integer |= integer;
        if let Some(lower) = lower {
            self.lower = self.lower.higher(lower)?;
        }
        if let Some(upper) = upper {
            self.upper = -(-self.upper).higher(-upper)?;
        }
        if self.integer {
            self.lower = -(-self.lower).whole_below()?;
            self.upper = self.upper.whole_below()?;
        }
        Ok(())
    }

    /// Intersects its bounds with the decimals that two doubles print as. Fails if no value is left.
    pub fn narrow_to(&mut self, lower: f64, upper: f64, integer: bool) -> Result<(), Error> {
        let [low, high] = [lower, upper].map(|end| Some(Bound { at: Constant::typed(end), strict: false }));
        if lower <= upper
            && self.narrow(low, high, integer).is_ok()
            && self.is_impossible() == Ok(false)
            && self.settle_choices() == Ok(true)
        {
            return Ok(());
        }
        Err(Error::new(format!("the bounds [{lower}, {upper}] leave `{}` no value", self.name)))
    }

    /// Whether its bounds leave it no value.
    pub fn is_impossible(&self) -> Result<bool, Undecided> {
        if self.lower.at.value == f64::INFINITY || self.upper.at.value == f64::NEG_INFINITY {
            return Ok(true);
        }
        let order = self.lower.at.compare(&self.upper.at).ok_or(Undecided)?;
        Ok(order.is_gt() || (order.is_eq() && (self.lower.strict || self.upper.strict)))
    }

    /// Whether `x` is an end that a strict bound leaves out.
    pub fn excludes(&self, x: f64) -> bool {
        [self.lower, self.upper].iter().any(|bound| bound.strict && bound.at.value == x)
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
        let lower = self.lower.at.range;
        let upper = self.upper.at.range;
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
    let mut groups = Vec::new();
    let mut first = 0;
    for run in variables.chunk_by(|a, b| row(a).is_some() && row(a) == row(b)) {
        groups.push(first..(first + run.len().max(2)).min(variables.len()));
        first += run.len();
    }
    groups
}
