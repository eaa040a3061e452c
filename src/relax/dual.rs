//! The dual bound at a point, which closes a convex problem of any size.
//!
//! By weak duality the Lagrangian is at most the objective wherever the rows hold. Going backwards through the columns,
//! each term is replaced by its supporting plane at the point, until a linear function is left. The bound is always true.
//! It is tight if the point and its multipliers are optimal and every plane is a tangent, which is what the composition
//! rules for convex functions demand.

use super::confine::TrialBox;
use super::form::{Form, LinearRow, Side, sum_over};
use super::lifted::{Definition, Lifted};
use crate::interval::Interval;

/// A weight that has cancelled to this share of its parts is rounding error, and is not passed on.
const CANCELLED: f64 = 1e-10;
/// The planes are no tangents if together they miss by this share of the terms' sizes.
const TOUCHING: f64 = 1e-6;
/// Rounds of bounding and narrowing. The first finds a box, and the second a small one.
const ROUNDS: usize = 3;
/// The distance at which a curve has left its tangent by some height is sought in so many steps of this ratio.
const GROWTH_STEPS: usize = 16;
const GROWTH_RATIO: f64 = 6.0;

pub struct DualBound {
    pub lower: f64,
    /// Holds every feasible point whose value is at most the cutoff.
    pub sides: Vec<Interval>,
}

/// A term's supporting plane, and the least weight that it has in the Lagrangian.
struct Plane {
    column: usize,
    side: Side,
    form: Form,
    weight: f64,
}

/// The objective is `linear`, plus the slack of each row times its multiplier, and of each plane times its weight.
struct Certificate<'a> {
    lifted: &'a Lifted,
    point: Vec<f64>,
    multipliers: &'a [(usize, f64)],
    planes: Vec<Plane>,
    linear: Form,
    /// The sum of the sizes of the Lagrangian's terms at the point.
    size: f64,
}

impl<'a> Certificate<'a> {
    fn new(lifted: &'a Lifted, x: &[f64], multipliers: &'a [(usize, f64)], sides: &[Interval]) -> Self {
        let point = lifted.point(x, sides);
        let mut planes = Vec::new();
        let mut linear = Form { entries: Vec::new(), offset: Interval::ZERO };
        let mut size = 0.0;
        // Each column's weight, and the sum of the sizes of its parts.
        let mut weights = vec![(Interval::ZERO, 0.0); sides.len()];
        let pass = |weights: &mut [(Interval, f64)], weight: Interval, entries: &[(usize, Interval)]| {
            for &(j, coefficient) in entries {
                let part = weight * coefficient;
                weights[j] = (weights[j].0 + part, weights[j].1 + part.magnitude());
            }
        };
        weights[lifted.objective] = (Interval::ONE, 1.0);
        for &(i, multiplier) in multipliers {
            let row = &lifted.rows[i];
            let multiplier = Interval::point(multiplier);
            pass(&mut weights, multiplier, &row.entries);
            linear.offset = linear.offset - Interval::point((multiplier * row.allowed).hi);
        }
        for (j, column) in lifted.columns.iter().enumerate().rev() {
            let (weight, parts) = weights[j];
            size += parts * point[j].abs();
            let side = if weight.lo > 0.0 { Side::Below } else { Side::Above };
            let is_clear = weight.distance_from_zero() > CANCELLED * parts;
            if is_clear && let Some(form) = lifted.support(j, side, sides, &point) {
                pass(&mut weights, weight, &form.entries);
                linear.offset = linear.offset + weight * form.offset;
                planes.push(Plane { column: j, side, form, weight: weight.distance_from_zero() });
            } else if let Definition::Sum(form) = &column.definition {
                pass(&mut weights, weight, &form.entries);
                linear.offset = linear.offset + weight * form.offset;
            } else if !weight.is_zero() {
                linear.entries.push((j, weight));
            }
        }
        Self { lifted, point, multipliers, planes, linear, size }
    }

    /// Whether the planes meet their terms at the point, as tangents do.
    fn touches(&self) -> bool {
        let miss =
            |plane: &Plane| plane.weight * plane.side.sign() * (self.point[plane.column] - plane.form.at(&self.point));
        // A term that has no plane is bounded by its range.
        let unbounded = self.linear.entries.iter().filter(|entry| entry.0 >= self.lifted.variables);
        let unbounded = unbounded.map(|&(j, weight)| weight.magnitude() * self.point[j].abs());
        self.planes.iter().map(miss).chain(unbounded).sum::<f64>() <= TOUCHING * self.size
    }

    /// A box for the points below the cutoff. No slack there can exceed the gap, so every row and plane that has a weight
    /// holds almost with equality, and no curve strays far from its tangent.
    ///
    /// Beyond the trial box the gap grows no faster than the distance, and a slack no slower, so [`TrialBox`] applies.
    fn pinned(&self, sides: &[Interval], lengths: &[f64], cutoff: f64) -> Option<Vec<Interval>> {
        let trial = TrialBox::new(&self.point, lengths, sides, self.linear.entries.iter().map(|entry| entry.0));
        let at_point = |j: usize| Interval::point(self.point[j]);
        let offsets = sum_over(&self.linear.entries, |j| trial.assumed[j] - at_point(j));
        let gap = Interval::new(0.0, (Interval::point(cutoff) - self.linear.over(at_point)).hi.max(0.0)) - offsets;
        let most_slack = |weight: f64| Interval::new(0.0, (gap / Interval::point(weight)).hi);
        // Its slack at the point is the least that is admitted, and the gap's share comes on top of that.
        let pin = |row: LinearRow, side: Side, weight: f64| {
            let end = if side == Side::Below { row.allowed.lo } else { row.allowed.hi };
            let tight = trial.admitting_centre(LinearRow { allowed: Interval::point(end), ..row });
            LinearRow { allowed: tight.allowed + side.signed(most_slack(weight)), ..tight }
        };
        if !gap.is_bounded() {
            return None;
        }

        let mut rows: Vec<LinearRow> = self.lifted.rows.iter().map(|row| trial.admitting_centre(row.clone())).collect();
        for &(i, multiplier) in self.multipliers {
            let side = if multiplier < 0.0 { Side::Below } else { Side::Above };
            rows[i].allowed = rows[i].allowed.meet(pin(self.lifted.rows[i].clone(), side, multiplier.abs()).allowed);
        }
        for plane in &self.planes {
            // The true offset may be anywhere in its enclosure.
            let row = pin(plane.form.bounding(plane.column, plane.side), Side::Below, plane.weight);
            let offsets = Interval::new(0.0, plane.form.offset.width().next_up());
            rows.push(LinearRow { allowed: row.allowed + offsets, ..row });
            rows.extend(self.near_tangent(plane, most_slack(plane.weight), sides, lengths));
        }
        for &(j, weight) in self.linear.entries.iter().filter(|entry| !entry.1.contains(0.0)) {
            let slack = most_slack(weight.distance_from_zero());
            let allowed = if weight.lo > 0.0 {
                Interval::new(f64::NEG_INFINITY, (at_point(j) + slack).hi)
            } else {
                Interval::new((at_point(j) - slack).lo, f64::INFINITY)
            };
            rows.push(LinearRow { entries: vec![(j, Interval::ONE)], allowed });
        }
        trial.confirm(&rows).ok()
    }

    /// The range of a convex curve's argument in which it is within `slack` of its plane, beyond its slack at the point.
    fn near_tangent(&self, plane: &Plane, slack: Interval, sides: &[Interval], lengths: &[f64]) -> Option<LinearRow> {
        let column = &self.lifted.columns[plane.column];
        let Definition::Curve(ref curve, a) = column.definition else { return None };
        let at = self.point[a];
        let is_tangent = curve.tangent_side(sides[a]) == Some(plane.side) && !self.lifted.columns[a].is_whole;
        if column.shape.is_some() || !is_tangent || !curve.at(at).is_finite() {
            return None;
        }
        let height = |x: Interval| plane.side.signed(curve.over(x) - plane.form.over(|_| x));
        let level = (height(Interval::point(at)).hull(Interval::ZERO) + slack).hi;
        // The first step is a little past where the osculating parabola reaches that level.
        let parabola = (4.0 * level / curve.bend(Interval::point(at)).magnitude()).sqrt();
        let first = if parabola.is_normal() { parabola.min(lengths[a]) } else { TOUCHING * lengths[a] };
        let end = |sign: f64| {
            let steps = std::iter::successors(Some(first), |step| Some(GROWTH_RATIO * step)).take(GROWTH_STEPS);
            let mut inside = steps.map(|step| at + sign * step).take_while(|&x| sides[a].contains(x));
            let is_high = |height: Interval| height.is_bounded() && height.lo > level;
            inside.find(|&x| is_high(height(Interval::point(x)))).unwrap_or(sign * f64::INFINITY)
        };
        Some(LinearRow { entries: vec![(a, Interval::ONE)], allowed: Interval::new(end(-1.0), end(1.0)) })
    }
}

/// The dual bound at `x`, which is at most the cutoff. `units` are lengths for the variables, and each multiplier comes
/// after its row's number and is positive at an upper end. `None` if the planes at `x` are no tangents.
pub fn dual_bound(
    lifted: &Lifted,
    x: &[f64],
    units: &[f64],
    multipliers: &[(usize, f64)],
    cutoff: f64,
) -> Option<DualBound> {
    let has_its_end = |&(i, multiplier): &(usize, f64)| {
        multiplier.is_normal() && (Interval::point(multiplier) * lifted.rows[i].allowed).hi.is_finite()
    };
    let multipliers: Vec<(usize, f64)> = multipliers.iter().copied().filter(has_its_end).collect();
    let mut sides = lifted.ranges();
    sides[lifted.objective].hi = sides[lifted.objective].hi.min(cutoff);
    let mut lower = f64::NEG_INFINITY;
    for round in 0..ROUNDS {
        if !lifted.narrow(&mut sides, 0..lifted.columns.len(), &mut 0) {
            return None;
        }
        let certificate = Certificate::new(lifted, x, &multipliers, &sides);
        lower = lower.max(certificate.linear.over(|j| sides[j]).lo).max(sides[lifted.objective].lo);
        if !certificate.touches() {
            return (round > 0).then_some(DualBound { lower: lower.min(cutoff), sides });
        }
        if round + 1 == ROUNDS {
            break;
        }
        let length = |(j, x): (usize, &f64)| x.abs().max(units.get(j).map_or(1.0, |unit| unit.min(1.0)));
        let lengths: Vec<f64> = certificate.point.iter().enumerate().map(length).collect();
        let Some(pinned) = certificate.pinned(&sides, &lengths, cutoff) else { break };
        sides = pinned;
    }
    Some(DualBound { lower: lower.min(cutoff), sides })
}
