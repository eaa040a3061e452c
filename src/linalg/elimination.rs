//! Sparse Gaussian elimination of any shape and rank, on doubles, intervals or fractions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A pivot is at least this share of its row's largest entry. Among those, the one in the fewest rows is taken.
const PIVOT_SHARE: f64 = 0.25;

pub trait Entry: Clone {
    /// A row of which less than this share is left depends on the others.
    const DEPENDENT: f64;
    fn zero() -> Self;
    fn is_zero(&self) -> bool;
    /// How good a pivot it is. Zero forbids it.
    fn size(&self) -> f64;
    /// `self - a * b`.
    fn less_product(&self, a: &Self, b: &Self) -> Self;
    fn over(&self, pivot: &Self) -> Self;
    /// What an operation on it costs, beside one on a double.
    fn cost(&self) -> u64;
}

impl Entry for f64 {
    /// Ten million roundings, which is room for the growth of errors.
    const DEPENDENT: f64 = 1e-9;

    fn zero() -> f64 {
        0.0
    }

    fn is_zero(&self) -> bool {
        *self == 0.0
    }

    fn size(&self) -> f64 {
        self.abs()
    }

    fn less_product(&self, a: &f64, b: &f64) -> f64 {
        self - a * b
    }

    fn over(&self, pivot: &f64) -> f64 {
        self / pivot
    }

    fn cost(&self) -> u64 {
        1
    }
}

/// A matrix row's entries, each after its column, by ascending column.
pub type SparseRow<T> = Vec<(usize, T)>;

pub struct Echelon<T> {
    /// Each row as it was left. One that has no pivot is free of all the pivots' columns.
    pub rows: Vec<SparseRow<T>>,
    /// Row and column, in the order in which they were taken.
    pub pivots: Vec<(usize, usize)>,
    /// Each subtraction of a multiple of one row from another: the target, the source and the factor.
    steps: Vec<(usize, usize, T)>,
}

pub fn entry<T>(row: &SparseRow<T>, column: usize) -> Option<&T> {
    row.binary_search_by_key(&column, |entry| entry.0).ok().map(|place| &row[place].1)
}

/// `target - factor * source`, without `column`.
fn reduced<T: Entry>(target: SparseRow<T>, factor: &T, source: &SparseRow<T>, column: usize) -> SparseRow<T> {
    let mut result = Vec::with_capacity(target.len() + source.len());
    let mut target = target.into_iter().peekable();
    for (j, by) in source {
        while let Some(earlier) = target.next_if(|entry| entry.0 < *j) {
            result.push(earlier);
        }
        let before = target.next_if(|entry| entry.0 == *j).map_or_else(T::zero, |entry| entry.1);
        if *j == column {
            continue;
        }
        let after = before.less_product(factor, by);
        if !after.is_zero() {
            result.push((*j, after));
        }
    }
    result.extend(target);
    result
}

impl<T: Entry> Echelon<T> {
    /// Rows with a lower `turn` get their pivots first, and those with none get none. An entry's size counts times its
    /// column's weight. `None` if it takes more than `most_work` operations.
    pub fn of(
        rows: Vec<SparseRow<T>>,
        turn: impl Fn(usize) -> Option<u8>,
        weights: &[f64],
        mut most_work: u64,
    ) -> Option<Self> {
        let size = |(j, entry): &(usize, T)| entry.size() * weights[*j];
        let largest = |row: &SparseRow<T>| row.iter().map(size).fold(0.0, f64::max);
        let first_sizes: Vec<f64> = rows.iter().map(largest).collect();
        // For each column, the rows that have had an entry in it. Rows wait by turn, and then the shortest first.
        let mut readers = vec![Vec::new(); weights.len()];
        let mut waiting = BinaryHeap::new();
        for (i, row) in rows.iter().enumerate() {
            row.iter().for_each(|entry| readers[entry.0].push(i));
            waiting.extend(turn(i).map(|turn| Reverse((turn, row.len(), i))));
        }
        let mut has_pivot = vec![false; rows.len()];
        let mut echelon = Self { rows, pivots: Vec::new(), steps: Vec::new() };
        while let Some(Reverse((_, length, i))) = waiting.pop() {
            let row = &echelon.rows[i];
            let is_stale = has_pivot[i] || length != row.len();
            if is_stale || !(largest(row) > T::DEPENDENT * first_sizes[i]) {
                continue;
            }
            let least = PIVOT_SHARE * largest(row);
            let row = row.clone();
            let (column, pivot) =
                row.iter().filter(|&entry| size(entry) >= least).min_by_key(|entry| readers[entry.0].len())?;
            has_pivot[i] = true;
            echelon.pivots.push((i, *column));
            for target in std::mem::take(&mut readers[*column]).into_iter().filter(|&target| !has_pivot[target]) {
                let Some(leading) = entry(&echelon.rows[target], *column) else { continue };
                let factor = leading.over(pivot);
                let before = std::mem::take(&mut echelon.rows[target]);
                most_work = most_work.checked_sub((before.len() + row.len()) as u64 * factor.cost())?;
                for (filled, _) in row.iter().filter(|(j, _)| entry(&before, *j).is_none()) {
                    readers[*filled].push(target);
                }
                echelon.rows[target] = reduced(before, &factor, &row, *column);
                waiting.extend(turn(target).map(|turn| Reverse((turn, echelon.rows[target].len(), target))));
                echelon.steps.push((target, i, factor));
            }
        }
        Some(echelon)
    }

    /// Solves the rows that have pivots, with zero in each of the `columns` that has none.
    pub fn solve(&self, mut right: Vec<T>, columns: usize) -> Vec<T> {
        for (target, source, factor) in &self.steps {
            right[*target] = right[*target].less_product(factor, &right[*source]);
        }
        let mut x = vec![T::zero(); columns];
        for &(i, column) in self.pivots.iter().rev() {
            let others = self.rows[i].iter().filter(|entry| entry.0 != column);
            let rest = others.fold(right[i].clone(), |rest, (j, entry)| rest.less_product(entry, &x[*j]));
            x[column] = rest.over(entry(&self.rows[i], column).expect("a pivot stays in its row"));
        }
        x
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependent_row_gets_no_pivot_and_the_rest_are_solved() {
        let rows = vec![vec![(0, 1.0), (1, 2.0), (2, 1.0)], vec![(0, 1.0), (1, 1.0)], vec![(1, 1.0), (2, 1.0)]];
        let echelon = Echelon::of(rows, |i| Some(u8::from(i == 0)), &[1.0, 1.0, 0.0], 100).unwrap();
        assert!(echelon.rows[0].is_empty() && echelon.pivots.len() == 2);
        assert_eq!(echelon.solve(vec![8.0, 5.0, 3.0], 3), [2.0, 3.0, 0.0]);
    }
}
