//! Krawczyk's operator, which traps the zeros of a gradient.

use crate::interval::{Decoration, Interval};
use crate::linalg::{Matrix, symmetric_inverse};
use crate::nlp::Nlp;

/// The entry of a symmetric matrix that is stored as its lower triangle, row by row.
pub fn lower_triangle<T: Copy>(entries: &[T], i: usize, j: usize) -> T {
    entries[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)]
}

/// A box that holds every point of `cell` where the gradient vanishes in the `free` variables.
///
/// If it lies strictly inside `cell`, there is exactly one such point, and it is not degenerate. The function must be
/// smooth on `cell`, where `hessian` encloses its lower triangle.
pub fn krawczyk(nlp: &Nlp, cell: &[Interval], hessian: &[Interval], free: &[usize]) -> Option<Vec<Interval>> {
    let entry = |i: usize, j: usize| lower_triangle(hessian, free[i], free[j]);
    hessian.iter().all(|entry| entry.is_bounded() && entry.decoration > Decoration::Partial).then_some(())?;
    let inverse = symmetric_inverse(&Matrix::from_fn(free.len(), free.len(), |i, j| entry(i, j).mid()))?;
    let mut middle = cell.to_vec();
    free.iter().for_each(|&i| middle[i] = Interval::point(cell[i].mid()));
    let gradient = nlp.gradient_tape().values(&middle);
    gradient.iter().all(|slope| slope.is_bounded()).then_some(())?;
    let mut image = cell.to_vec();
    for (row, &i) in free.iter().enumerate() {
        let times = |column: &dyn Fn(usize) -> Interval| -> Interval {
            (0..free.len()).map(|k| Interval::point(inverse[(row, k)]) * column(k)).sum()
        };
        let spread = free.iter().enumerate().map(|(column, &j)| {
            (Interval::point(f64::from(row == column)) - times(&|k| entry(k, column))) * (cell[j] - middle[j])
        });
        image[i] = middle[i] + (spread.sum::<Interval>() - times(&|k| gradient[free[k] + 1]));
    }
    Some(image)
}

/// Cuts the side that is longest in `units` at `share` of its length, unless it is shorter than `least` of them.
pub fn bisect(cell: &[Interval], units: &[f64], share: f64, least: f64) -> Option<[Vec<Interval>; 2]> {
    let cut = |i: usize| cell[i].lo * (1.0 - share) + cell[i].hi * share;
    let splittable = (0..cell.len()).filter(|&i| cell[i].lo < cut(i) && cut(i) < cell[i].hi);
    let (length, i) = splittable.map(|i| (cell[i].width() / units[i], i)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let mut halves = [cell.to_vec(), cell.to_vec()];
    (halves[0][i].hi, halves[1][i].lo) = (cut(i), cut(i));
    (length >= least).then_some(halves)
}
