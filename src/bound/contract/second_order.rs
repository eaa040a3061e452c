//! The contractor that uses an enclosure of the Hessian (Hansen and Walster 2004).

use super::Contractor;
use super::batch::{Context, Group, Lane, groups, midpoints};
use crate::interval::{Decoration, Interval};
use crate::ir::lanes::intervals::{LaneSet, Pack};
use crate::verify::lower_triangle;
use std::array::from_fn;

/// Variables past which the Hessian costs more than it saves.
pub const MOST_HESSIAN_VARIABLES: usize = 12;
/// A box counts as small once the mean-value form leaves less than this multiple of the gap that the natural
/// extension leaves. Only there does Newton's method contract.
const SMALL_BOX: f64 = 1.5;

/// In variables that are clear of their bounds, a minimum has no negative curvature (the concavity test) and no slope
/// (an interval Newton step, by Hansen and Sengupta 1981). The same Hessian gives the Taylor form of second order.
pub struct SecondOrder;

impl Contractor for SecondOrder {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let cutoff = context.cutoff;
        let is_wanted = |lane: &Lane| {
            let is_small = cutoff - lane.mean_value_bound < SMALL_BOX * (cutoff - lane.value.lo);
            is_small && lane.value.decoration == Decoration::Smooth && !lane.gradient.is_empty() && lane.rows_are_slack
        };
        for mut group in groups(batch, is_wanted) {
            contract(&mut group, context);
        }
    }
}

fn all_bounded(values: &[Pack]) -> LaneSet {
    values.iter().fold(LaneSet::MAX, |lanes, value| lanes & value.bounded())
}

fn weighted_sum(weights: &[Pack], term: impl Fn(usize) -> Pack) -> Pack {
    (1..weights.len()).fold(weights[0] * term(0), |sum, k| sum + weights[k] * term(k))
}

fn contract(group: &mut Group, context: &mut Context) {
    let nlp = context.nlp;
    let mut sides = group.sides();
    let n = sides.len();
    let hessian = context.enclose(nlp.hessian_tape(), &sides, group.live).to_vec();
    let mut usable = all_bounded(&hessian);

    // The concavity test. A variable is free if it is real and its side is clear of its bounds.
    let is_free = |i: usize, lane: &Lane| {
        let variable = &nlp.variables[i];
        let side = lane.sides[i];
        !variable.integer && variable.lower.at.range.hi < side.lo && side.hi < variable.upper.at.range.lo
    };
    let free: Vec<LaneSet> = (0..n).map(|i| group.lanes_where(|lane| is_free(i, lane))).collect();
    for i in 0..n {
        group.drop(usable & free[i] & !lower_triangle(&hessian, i, i).and_below().holding_zero());
    }
    if usable & group.live == 0 {
        return;
    }

    // The Taylor forms of the objective and of its gradient.
    let centre = midpoints(&sides);
    let at_centre = context.enclose(nlp.gradient_tape(), &centre, usable & group.live).to_vec();
    usable &= all_bounded(&at_centre);
    let offsets = sides.iter().zip(&centre).map(|(&side, &centre)| side - centre).collect();
    let mut expansion = Expansion { value: at_centre[0], gradient: &at_centre[1..], hessian: &hessian, offsets };
    context.charge(2 * n * n, usable & group.live);
    let (values, slopes) = expansion.ranges();
    (0..n).for_each(|i| group.drop(usable & free[i] & !slopes[i].holding_zero()));
    group.each(usable, |k, lane| lane.raise(values.get(k), context.cutoff));

    // The Newton step.
    usable &= hessian.iter().fold(group.live, |lanes, entry| lanes & entry.at_least(Decoration::Defined));
    if usable == 0 {
        return;
    }
    context.charge(3 * n.pow(3), usable);
    let free: Vec<LaneSet> = free.into_iter().map(|lanes| lanes & usable).collect();
    expansion.narrow_to_stationary(&free);
    (0..n).for_each(|i| sides[i].meet_in(free[i], &(centre[i] + expansion.offsets[i])));
    group.scatter(&sides);
}

/// Taylor's expansion about a box's centre, with the Hessian enclosed over the box.
struct Expansion<'a> {
    value: Pack,
    gradient: &'a [Pack],
    /// The lower triangle of the Hessian.
    hessian: &'a [Pack],
    /// The box less its centre.
    offsets: Vec<Pack>,
}

impl Expansion<'_> {
    /// Encloses the function and its gradient.
    fn ranges(&self) -> (Pack, Vec<Pack>) {
        let n = self.offsets.len();
        let half = Pack::splat(Interval::point(0.5));
        let mut value = self.value;
        let mut slopes = self.gradient.to_vec();
        // The variables leave the centre one by one.
        for (j, &offset) in self.offsets.iter().enumerate() {
            value = value + slopes[j] * offset + half * lower_triangle(self.hessian, j, j) * offset.square();
            (0..n).for_each(|i| slopes[i] = slopes[i] + lower_triangle(self.hessian, i, j) * offset);
        }
        (value, slopes)
    }

    /// One Gauss-Seidel sweep over `Y (gradient + hessian offsets) = 0`. `free` has the lanes in which each variable's
    /// slope must vanish.
    fn narrow_to_stationary(&mut self, free: &[LaneSet]) {
        let n = free.len();
        let preconditioner = self.preconditioner(free);
        for i in (0..n).filter(|&i| free[i] != 0) {
            let weights: Vec<Pack> = preconditioner[i].iter().map(|&weight| Pack::points(weight)).collect();
            let coefficient = |j: usize| weighted_sum(&weights, |k| lower_triangle(self.hessian, k, j));
            let pivot = coefficient(i);
            let solvable = free[i] & !pivot.holding_zero();
            if solvable != 0 {
                let mut rest = weighted_sum(&weights, |k| self.gradient[k]);
                for j in (0..n).filter(|&j| j != i) {
                    rest = rest + coefficient(j) * self.offsets[j];
                }
                self.offsets[i].meet_in(solvable, &(-rest / pivot));
            }
        }
    }

    /// `Y`: about the inverse of the Hessian's midpoint in the free variables, by Gauss-Jordan elimination. Any finite
    /// matrix is sound if it gives no weight to a variable that is not free, and near a minimum no pivoting is needed.
    fn preconditioner(&self, free: &[LaneSet]) -> Vec<Vec<[f64; Pack::LANES]>> {
        let n = free.len();
        let are_free = |i: usize, j: usize, k: usize| (free[i] & free[j]) >> k & 1 == 1;
        let middle = |i: usize, j: usize| -> [f64; Pack::LANES] {
            let entry = lower_triangle(self.hessian, i, j);
            let lo = entry.lo();
            let hi = entry.hi();
            from_fn(|k| if are_free(i, j, k) { 0.5 * lo[k] + 0.5 * hi[k] } else { f64::from(i == j) })
        };
        let mut rows: Vec<Vec<_>> = (0..n).map(|i| (0..n).map(|j| middle(i, j)).collect()).collect();
        for p in 0..n {
            let scale = std::mem::replace(&mut rows[p][p], [1.0; Pack::LANES]).map(f64::recip);
            rows[p].iter_mut().for_each(|entry| *entry = from_fn(|k| entry[k] * scale[k]));
            for i in (0..n).filter(|&i| i != p) {
                let factor = std::mem::take(&mut rows[i][p]);
                (0..n).for_each(|j| rows[i][j] = from_fn(|k| rows[i][j][k] - factor[k] * rows[p][j][k]));
            }
        }
        for (i, row) in rows.iter_mut().enumerate() {
            for (j, entry) in row.iter_mut().enumerate() {
                *entry = from_fn(|k| if are_free(i, j, k) && entry[k].is_finite() { entry[k] } else { 0.0 });
            }
        }
        rows
    }
}
