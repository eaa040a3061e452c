//! Linear forms and rows with interval coefficients.
//!
//! To say that one holds at a point is to say that it does for some coefficients within those intervals. They need not be
//! the same at every point.

use crate::interval::Interval;

pub type Entries = Vec<(usize, Interval)>;

/// The side from which a term is bounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Below,
    Above,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Below, Self::Above];

    /// The sides from which a value must be bounded to show that it breaks these limits: below for an upper limit.
    pub fn needed_for(allowed: Interval) -> impl Iterator<Item = Self> {
        let limits = [(Self::Below, allowed.hi), (Self::Above, allowed.lo)];
        limits.into_iter().filter(|(_, limit)| limit.is_finite()).map(|(side, _)| side)
    }

    pub fn opposite(self) -> Self {
        if self == Self::Below { Self::Above } else { Self::Below }
    }

    /// The sign of a term less its bound from this side.
    pub fn sign(self) -> f64 {
        if self == Self::Below { 1.0 } else { -1.0 }
    }

    /// `x` times [`Self::sign`].
    pub fn signed(self, x: Interval) -> Interval {
        if self == Self::Below { x } else { -x }
    }
}

#[derive(Clone, Debug)]
pub struct Form {
    pub entries: Entries,
    pub offset: Interval,
}

#[derive(Clone, Debug)]
pub struct LinearRow {
    /// No column appears twice.
    pub entries: Entries,
    pub allowed: Interval,
}

/// A row that is added to a linear program for as long as it helps.
pub struct Cut {
    pub row: LinearRow,
    /// The column that it supports, if it is a plane.
    pub column: Option<usize>,
}

/// The entries in ascending order, with each column once and no zeros.
pub fn merged(mut entries: Entries) -> Entries {
    entries.sort_by_key(|entry| entry.0);
    entries.dedup_by(|next, kept| {
        kept.1 = if next.0 == kept.0 { kept.1 + next.1 } else { kept.1 };
        next.0 == kept.0
    });
    entries.retain(|entry| !entry.1.is_zero());
    entries
}

pub fn is_whole(number: Interval) -> bool {
    number.is_point() && number.lo.fract() == 0.0
}

pub fn sum_over(entries: &[(usize, Interval)], side: impl Fn(usize) -> Interval) -> Interval {
    entries.iter().map(|&(j, coefficient)| coefficient * side(j)).sum()
}

pub fn midpoints(entries: &[(usize, Interval)]) -> impl Iterator<Item = (usize, f64)> + Clone {
    entries.iter().map(|&(j, coefficient)| (j, 0.5 * coefficient.lo + 0.5 * coefficient.hi))
}

impl Form {
    pub fn over(&self, side: impl Fn(usize) -> Interval) -> Interval {
        self.offset + sum_over(&self.entries, side)
    }

    pub fn at(&self, point: &[f64]) -> f64 {
        midpoints(&self.entries).fold(self.offset.mid(), |sum, (j, coefficient)| sum + coefficient * point[j])
    }

    pub fn is_bounded(&self) -> bool {
        self.offset.is_bounded() && self.entries.iter().all(|entry| entry.1.is_bounded())
    }

    /// The row which says that the form's value is in `allowed`.
    pub fn within(self, allowed: Interval) -> LinearRow {
        LinearRow { entries: merged(self.entries), allowed: allowed - self.offset }
    }

    /// The row, with only a lower end, which says that the form bounds a column from one side.
    pub fn bounding(&self, column: usize, side: Side) -> LinearRow {
        let entries = self.entries.iter().map(|&(j, coefficient)| (j, -side.signed(coefficient)));
        let entries = entries.chain([(column, side.signed(Interval::ONE))]).collect();
        Form { entries, offset: -side.signed(self.offset) }.within(Interval::NON_NEGATIVE)
    }
}

impl LinearRow {
    pub fn at(&self, point: &[f64]) -> f64 {
        midpoints(&self.entries).map(|(j, coefficient)| coefficient * point[j]).sum()
    }

    /// How far its value at a point is outside what is allowed. It is negative inside.
    pub fn excess(&self, point: &[f64]) -> f64 {
        let value = self.at(point);
        (value - self.allowed.hi).max(self.allowed.lo - value)
    }

    pub fn coefficient(&self, column: usize) -> Interval {
        self.entries.iter().find(|entry| entry.0 == column).map_or(Interval::ZERO, |entry| entry.1)
    }

    /// Whether it might narrow a side, by a quick look in doubles.
    pub fn may_narrow(&self, sides: &[Interval]) -> bool {
        let mut least = 0.0;
        let mut most = 0.0;
        let mut widest = 0.0;
        for &(j, coefficient) in &self.entries {
            let [a, b] = [coefficient.lo * sides[j].lo, coefficient.lo * sides[j].hi];
            let [lo, hi] = if a < b { [a, b] } else { [b, a] };
            least += lo;
            most += hi;
            widest = if hi - lo > widest { hi - lo } else { widest };
        }
        let has_room = |limit: f64, room: f64| limit.is_infinite() || (room >= widest && widest < f64::INFINITY);
        !(has_room(self.allowed.hi, self.allowed.hi - least) && has_room(self.allowed.lo, most - self.allowed.lo))
    }

    /// Narrows the sides to where it can hold, and tells `note` what each changed one was. Returns whether any point is
    /// left.
    pub fn revise(&self, sides: &mut [Interval], mut note: impl FnMut(usize, Interval, &mut Interval)) -> bool {
        let mut total = Interval::ZERO;
        let mut widest = 0.0;
        for &(j, coefficient) in &self.entries {
            let term = coefficient * sides[j];
            total = total + term;
            widest = term.width().max(widest);
        }
        if total.meet(self.allowed).is_empty() {
            return false;
        }
        let room = (self.allowed.hi - total.lo).min(total.hi - self.allowed.lo);
        if room >= widest && widest.is_finite() {
            return true;
        }
        // Sums before and after each term, since an infinite term cannot be subtracted again.
        let mut after = vec![Interval::ZERO; self.entries.len() + 1];
        for (k, &(j, coefficient)) in self.entries.iter().enumerate().rev() {
            after[k] = after[k + 1] + coefficient * sides[j];
        }
        let mut left = self.allowed;
        for (k, &(j, coefficient)) in self.entries.iter().enumerate() {
            let before = sides[j];
            let term = coefficient * sides[j];
            let term_allowed = left - after[k + 1];
            if (term_allowed.lo > term.lo || term_allowed.hi < term.hi) && !coefficient.contains(0.0) {
                sides[j] = before.meet(term_allowed / coefficient);
                note(j, before, &mut sides[j]);
                if sides[j].is_empty() {
                    return false;
                }
            }
            left = left - term;
        }
        true
    }
}
