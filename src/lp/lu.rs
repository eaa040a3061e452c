//! The sparse LU factors of a basis.
//!
//! Most of a basis is triangular once its rows and columns are in the right order. What is left, the *nucleus*, is
//! eliminated column by column (Gilbert and Peierls 1988), with the pivot that is in the sparsest row.

use super::storage::{Entry, Lines, Scattered};
use std::ops::Range;

/// A column with no pivot this large depends on the others.
const SMALLEST_PIVOT: f64 = 1e-10;
/// A pivot of the nucleus is at least this share of the largest that could be taken.
const PIVOT_SHARE: f64 = 0.1;
/// A smaller number is what rounding has left of a zero.
pub const TINY: f64 = 1e-15;
const UNPLACED: u32 = u32::MAX;

/// Rows and columns are numbered by their pivots' *places*.
pub struct Lu {
    pub place_of_row: Vec<u32>,
    pub row_at: Vec<u32>,
    /// The reciprocals of the pivots.
    pub inverse_pivots: Vec<f64>,
    pub lower_columns: Triangle,
    pub lower_rows: Triangle,
    pub upper_columns: Triangle,
    pub upper_rows: Triangle,
}

struct Elimination<'a> {
    columns: &'a [&'a [Entry]],
    place_of_row: Vec<u32>,
    row_at: Vec<u32>,
    column_at: Vec<Option<usize>>,
    inverse_pivots: Vec<f64>,
    /// Its entries are by row, until all rows have places.
    lower: Lines,
    upper: Lines,
    work: u64,
}

impl Elimination<'_> {
    fn is_open(&self, row: u32) -> bool {
        self.place_of_row[row as usize] == UNPLACED
    }

    /// Gives the next place to a pivot, whose columns of `L` and `U` have been pushed.
    fn place(&mut self, column: Option<usize>, (row, pivot): Entry) {
        self.place_of_row[row as usize] = self.row_at.len() as u32;
        self.row_at.push(row);
        self.column_at.push(column);
        self.inverse_pivots.push(1.0 / pivot);
        self.lower.end_line();
        self.upper.end_line();
    }

    /// Places a column that no earlier pivot changes.
    fn place_as_it_stands(&mut self, column: usize, pivot: Entry) {
        for &(row, entry) in self.columns[column].iter().filter(|entry| entry.0 != pivot.0) {
            match self.place_of_row[row as usize] {
                UNPLACED => self.lower.entries.push((row, entry / pivot.1)),
                place => self.upper.entries.push((place, entry)),
            }
        }
        self.place(Some(column), pivot);
    }

    /// Places the columns with one entry in open rows, and then those that are alone in a row. Returns the nucleus's
    /// columns, shortest first, and how many of them each row has.
    fn peel(&mut self) -> (Vec<usize>, Vec<u32>) {
        let mut rest = Vec::new();
        for (column, entries) in self.columns.iter().enumerate() {
            match **entries {
                [pivot] if self.is_open(pivot.0) && pivot.1.abs() > SMALLEST_PIVOT => self.place(Some(column), pivot),
                _ => rest.push(column),
            }
        }
        let mut open = Lines::default();
        for &column in &rest {
            open.entries.extend(self.columns[column].iter().filter(|entry| self.is_open(entry.0)));
            open.end_line();
            self.work += self.columns[column].len() as u64;
        }
        let rows = open.transposed(self.place_of_row.len());
        let mut lengths: Vec<u32> = (0..open.len()).map(|k| open.line(k).len() as u32).collect();
        let mut is_placed = vec![false; rest.len()];

        let mut singletons: Vec<usize> = (0..rest.len()).filter(|&k| lengths[k] == 1).collect();
        while let Some(k) = singletons.pop() {
            let pivot = open.line(k).iter().find(|entry| self.is_open(entry.0) && entry.1.abs() > SMALLEST_PIVOT);
            let Some(&pivot) = pivot else { continue };
            self.place_as_it_stands(rest[k], pivot);
            is_placed[k] = true;
            for &(other, _) in rows.line(pivot.0 as usize) {
                lengths[other as usize] -= 1;
                singletons.extend((lengths[other as usize] == 1).then_some(other as usize));
            }
        }

        // A column that was placed above has no entry in a row that is still open.
        let mut counts: Vec<u32> = (0..rows.len()).map(|row| rows.line(row).len() as u32).collect();
        singletons.extend((0..rows.len()).filter(|&row| counts[row] == 1 && self.is_open(row as u32)));
        while let Some(row) = singletons.pop() {
            let pivot = rows.line(row).iter().find(|entry| !is_placed[entry.0 as usize]);
            let Some(&(k, pivot)) = pivot.filter(|entry| entry.1.abs() > SMALLEST_PIVOT) else { continue };
            self.place_as_it_stands(rest[k as usize], (row as u32, pivot));
            is_placed[k as usize] = true;
            for &(other, _) in open.line(k as usize).iter().filter(|entry| self.is_open(entry.0)) {
                counts[other as usize] -= 1;
                singletons.extend((counts[other as usize] == 1).then_some(other as usize));
            }
        }
        let mut nucleus: Vec<usize> = (0..rest.len()).filter(|&k| !is_placed[k]).collect();
        nucleus.sort_by_key(|&k| lengths[k]);
        (nucleus.into_iter().map(|k| rest[k]).collect(), counts)
    }

    /// Places the columns of the nucleus, but for those that depend on earlier ones.
    fn eliminate(&mut self, nucleus: &[usize], mut counts: Vec<u32>) {
        let size = self.place_of_row.len();
        // A column's entries in open rows come after those at all the places.
        let mut x = Scattered::default();
        let mut slots: Vec<u32> = self.place_of_row.clone();
        (0..size).filter(|&row| self.is_open(row as u32)).for_each(|row| slots[row] = (size + row) as u32);
        for &column in nucleus {
            x.reset(2 * size);
            for &(row, entry) in self.columns[column] {
                x.add(slots[row as usize] as usize, entry);
                counts[row as usize] = counts[row as usize].saturating_sub(1);
            }
            let mut next = 0;
            while let Some(place) = x.first_from(next).filter(|&place| place < size) {
                let value = x.values[place];
                if value.abs() > TINY {
                    let line = self.lower.line(place);
                    line.iter().for_each(|&(row, entry)| x.add(slots[row as usize] as usize, -value * entry));
                    self.work += 1 + line.len() as u64;
                }
                next = place + 1;
            }
            let below = || x.entries().filter(|&(slot, value)| slot >= size && value.abs() > TINY);
            let largest = below().fold(0.0, |most, (_, value)| value.abs().max(most));
            let eligible = below().filter(|(_, value)| value.abs() >= (PIVOT_SHARE * largest).max(SMALLEST_PIVOT));
            let sparsest = eligible.min_by_key(|&(slot, value)| (counts[slot - size], (largest / value.abs()) as u32));
            let Some((pivot_slot, pivot)) = sparsest else { continue };
            for (slot, value) in x.entries().filter(|&(slot, value)| slot != pivot_slot && value.abs() > TINY) {
                match slot.checked_sub(size) {
                    Some(row) => self.lower.entries.push((row as u32, value / pivot)),
                    None => self.upper.entries.push((slot as u32, value)),
                }
            }
            slots[pivot_slot - size] = self.row_at.len() as u32;
            self.place(Some(column), ((pivot_slot - size) as u32, pivot));
        }
    }
}

/// A triangular matrix, whose lines each reach only later places, or else only earlier ones.
pub struct Triangle {
    lines: Lines,
    ascends: bool,
    /// The places outside this range are those of the identity. In most bases those are most.
    span: Range<usize>,
}

impl Triangle {
    /// Its pivots are given at each solve. From `first_pivot` on they may be other than 1.
    fn new(lines: Lines, ascends: bool, first_pivot: usize) -> Self {
        let matters = |&place: &usize| place >= first_pivot || !lines.line(place).is_empty();
        let start = (0..lines.len()).find(matters).unwrap_or(0);
        let end = (0..lines.len()).rfind(matters).map_or(0, |last| last + 1);
        Self { lines, ascends, span: start..end }
    }

    /// Multiplies by its inverse, and returns the work. Without `MARKS` it looks at every place, and leaves the marks
    /// out of date.
    #[inline(always)]
    pub fn solve<const MARKS: bool>(&self, x: &mut Scattered, inverse_pivots: Option<&[f64]>) -> u64 {
        let Range { start, end } = self.span;
        let after = |x: &Scattered, place: usize| {
            let next = match (MARKS, self.ascends) {
                (true, true) => x.first_from(place.wrapping_add(1)),
                (true, false) => x.last_before(place),
                (false, true) => Some(place.wrapping_add(1)),
                (false, false) => place.checked_sub(1),
            };
            next.filter(|next| (start..end).contains(next))
        };
        let mut work = if MARKS { 0 } else { (end - start) / 2 };
        let mut next = after(x, if self.ascends { start.wrapping_sub(1) } else { end });
        while let Some(place) = next {
            let value = x.values[place] * inverse_pivots.map_or(1.0, |inverses| inverses[place]);
            if value.abs() > TINY {
                let line = self.lines.line(place);
                x.values[place] = value;
                x.add_multiple::<MARKS>(-value, line);
                work += 5 + line.len();
            } else if MARKS {
                x.remove(place);
            } else {
                x.values[place] = 0.0;
            }
            next = after(x, place);
        }
        work as u64
    }
}

impl Lu {
    /// Factors as many of the columns as are independent. Also returns which is at each place. Where none is, the unit
    /// column of that place's row stands in.
    pub fn of(size: usize, columns: &[&[Entry]], work: &mut u64) -> (Self, Vec<Option<usize>>) {
        let entries = columns.iter().map(|column| column.len()).sum();
        let mut elimination = Elimination {
            columns,
            place_of_row: vec![UNPLACED; size],
            row_at: Vec::with_capacity(size),
            column_at: Vec::with_capacity(size),
            inverse_pivots: Vec::with_capacity(size),
            lower: Lines::with_capacity(size, 0),
            upper: Lines::with_capacity(size, entries),
            work: 0,
        };
        let (nucleus, counts) = elimination.peel();
        elimination.eliminate(&nucleus, counts);
        for row in 0..size as u32 {
            if elimination.is_open(row) {
                elimination.place(None, (row, 1.0));
            }
        }
        let Elimination { place_of_row, row_at, column_at, inverse_pivots, mut lower, upper, .. } = elimination;
        lower.entries.iter_mut().for_each(|entry| entry.0 = place_of_row[entry.0 as usize]);
        *work += elimination.work + (10 * size + 6 * (lower.entries.len() + upper.entries.len())) as u64;
        let first_pivot = inverse_pivots.iter().position(|&pivot| pivot != 1.0).unwrap_or(size);
        let lu = Self {
            place_of_row,
            row_at,
            inverse_pivots,
            lower_rows: Triangle::new(lower.transposed(size), false, size),
            lower_columns: Triangle::new(lower, true, size),
            upper_rows: Triangle::new(upper.transposed(size), true, 0),
            upper_columns: Triangle::new(upper, false, first_pivot),
        };
        (lu, column_at)
    }

    /// The numbers in the factors.
    pub fn size(&self) -> usize {
        self.row_at.len() + self.lower_columns.lines.entries.len() + self.upper_columns.lines.entries.len()
    }
}
