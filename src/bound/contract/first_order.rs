//! Contractors that use an enclosure of the gradient (Hansen and Walster 2004).

use super::Contractor;
use super::batch::{Context, Dropped, Group, Lane, each_live, groups, keep_if, midpoints};
use crate::interval::{Decoration, Interval};
use crate::ir::lanes::intervals::{LaneSet, Pack};

/// Where rows matter, the weight of a side's length beside that of its smear, so that a variable which only inactive
/// rows read is cut as well.
const LENGTH_WEIGHT: f64 = 1.5;

/// Encloses the gradient, for the contractors that follow.
pub struct Gradient;

impl Contractor for Gradient {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let tape = context.nlp.gradient_tape();
        for mut group in groups(batch, |_| true) {
            let cutoff = context.cutoff;
            let values = context.enclose(tape, &group.sides(), group.live);
            let has_form = has_mean_value_form(values);
            group.each(group.live, |k, lane| {
                lane.value = values[0].get(k);
                lane.gradient.clear();
                if has_form >> k & 1 == 1 {
                    lane.gradient.extend(values[1..].iter().map(|slope| slope.get(k)));
                }
                lane.raise(lane.value, cutoff)
            });
        }
    }
}

/// The lanes in which the mean-value theorem holds, given enclosures of a function and then of its slopes. A slope is
/// undefined only at isolated points of a continuous function, where its enclosure still holds.
fn has_mean_value_form(values: &[Pack]) -> LaneSet {
    values[1..].iter().fold(values[0].at_least(Decoration::Continuous), |lanes, slope| lanes & !slope.empties())
}

/// The monotonicity test: where a slope has one sign the minimum is on one face, and not even there if the function
/// falls on beyond it.
pub struct Monotonicity;

impl Contractor for Monotonicity {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        each_live(batch, |lane| {
            if !lane.rows_are_slack {
                return Ok(());
            }
            for ((side, slope), variable) in lane.sides.iter_mut().zip(&lane.gradient).zip(&context.nlp.variables) {
                // A bound such as `pi` is itself an interval, and these are its inner ends.
                let least = variable.lower.at.range.hi;
                let most = variable.upper.at.range.lo;
                let falls_on = (slope.lo > 0.0 && side.lo > least) || (slope.hi < 0.0 && side.hi < most);
                if falls_on && lane.value.decoration == Decoration::Smooth && !variable.integer {
                    return Err(Dropped);
                } else if slope.lo > 0.0 {
                    side.hi = side.hi.min(side.lo.max(least));
                } else if slope.hi < 0.0 {
                    side.lo = side.lo.max(side.hi.min(most));
                }
            }
            Ok(())
        });
    }
}

/// Bounds the objective by its mean-value form. The form's centre is also tried as a better point.
pub struct MeanValue;

impl Contractor for MeanValue {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        for mut group in groups(batch, |lane| lane.gradient.is_empty()) {
            group.probe(&midpoints(&group.sides()), context);
        }
        for mut group in groups(batch, |lane| !lane.gradient.is_empty()) {
            let sides = group.sides();
            let gradient = group.gather(|lane| &lane.gradient);
            let centre = centre(&sides, &gradient);
            let form = MeanValueForm { centre: &centre, value: group.probe(&centre, context), gradient: &gradient };
            let bounds = form.contract(sides, group.live, &mut group, context.cutoff);
            group.each(group.live, |k, lane| {
                lane.mean_value_bound = bounds[k];
                lane.smear.clear();
                for (side, slope) in lane.sides.iter().zip(&lane.gradient) {
                    lane.smear.push(side.width() * slope.magnitude());
                }
                Ok(())
            });
        }
    }
}

/// Bounds the objective by the mean-value form of the Lagrangian. By weak duality that is at most the objective at
/// every feasible point, whatever the multipliers; with good ones it is flat near the minimum, so it bounds well.
pub struct Lagrangian;

impl Contractor for Lagrangian {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        for mut group in groups(batch, |lane| !lane.rows_are_slack && !lane.gradient.is_empty()) {
            let sides = group.sides();
            let mut gradient = group.gather(|lane| &lane.gradient);
            let mut smears = vec![[0.0; Pack::LANES]; sides.len()];
            let has_form = add_row_slopes(&mut gradient, &mut smears, &sides, group.live, context);
            group.each(group.live, |k, lane| {
                lane.smear.resize(sides.len(), 0.0);
                lane.smear.iter_mut().zip(&smears).for_each(|(smear, by_rows)| *smear += by_rows[k]);
                add_lengths_to_smear(lane, context);
                Ok(())
            });
            if has_form != 0 {
                let centre = centre(&sides, &gradient);
                let value = lagrangian_at(&centre, has_form, context);
                let form = MeanValueForm { centre: &centre, value, gradient: &gradient };
                form.contract(sides, has_form, &mut group, context.cutoff);
            }
        }
    }
}

/// Adds each row's slopes, times its multiplier, to `gradient`, and the doubt that they bring to `smears`. Returns the
/// lanes in which the Lagrangian has a mean-value form.
fn add_row_slopes(
    gradient: &mut [Pack],
    smears: &mut [[f64; Pack::LANES]],
    sides: &[Pack],
    lanes: LaneSet,
    context: &mut Context,
) -> LaneSet {
    let mut has_form = if context.multipliers.is_empty() { 0 } else { lanes };
    for &(j, multiplier) in context.multipliers {
        let row = &context.nlp.constraints.rows[j];
        let row_sides: Vec<Pack> = row.variables.iter().map(|&i| sides[i]).collect();
        let values = context.enclose(row.gradient(), &row_sides, lanes);
        has_form &= has_mean_value_form(values);
        for (&i, &slope) in row.variables.iter().zip(&values[1..]) {
            gradient[i] = gradient[i] + Pack::splat(Interval::point(multiplier)) * slope;
            for (k, smear) in smears[i].iter_mut().enumerate() {
                *smear += (multiplier * slope.get(k).magnitude() * sides[i].get(k).width()).abs();
            }
        }
    }
    has_form
}

/// Encloses the Lagrangian at `x`. The lower end, which alone is used, measures a row from its upper limit if the
/// multiplier is positive, and otherwise from its lower one. A missing limit gives minus infinity, and so no bound.
fn lagrangian_at(x: &[Pack], lanes: LaneSet, context: &mut Context) -> Pack {
    let nlp = context.nlp;
    let mut value = context.enclose(nlp.tape(), x, lanes)[0];
    let multipliers = context.multipliers;
    let rows = context.enclose(&nlp.row_values, x, lanes);
    for &(j, multiplier) in multipliers {
        value = value + Pack::splat(Interval::point(multiplier)) * (rows[j] - Pack::splat(nlp.rows[j].allowed));
    }
    value
}

/// Makes each smear a share of the greatest, and adds its side's length as a share of the longest.
fn add_lengths_to_smear(lane: &mut Lane, context: &Context) {
    let length = |i: usize| lane.sides[i].width() / context.nlp.region.axes[i].unit;
    let longest = (0..lane.sides.len()).map(length).fold(f64::MIN_POSITIVE, f64::max);
    let greatest = lane.smear.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    for (i, smear) in lane.smear.iter_mut().enumerate() {
        *smear = *smear / greatest + LENGTH_WEIGHT * length(i) / longest;
    }
}

/// The centre that gives a mean-value form its highest lower bound (Baumann 1988).
fn centre(sides: &[Pack], gradient: &[Pack]) -> Vec<Pack> {
    sides.iter().zip(gradient).map(|(side, slope)| side.baumann_centre(slope)).collect()
}

/// The mean-value form `value + gradient . (x - centre)`, which encloses a function on a box.
struct MeanValueForm<'a> {
    centre: &'a [Pack],
    value: Pack,
    gradient: &'a [Pack],
}

impl MeanValueForm<'_> {
    /// In the `chosen` lanes, raises the lower bound to the form's and cuts off what it puts above the cutoff. Returns
    /// the form's lower bounds.
    fn contract(&self, mut sides: Vec<Pack>, chosen: LaneSet, group: &mut Group, cutoff: f64) -> [f64; Pack::LANES] {
        let terms: Vec<Pack> = (0..sides.len()).map(|i| self.gradient[i] * (sides[i] - self.centre[i])).collect();
        let total = terms.iter().fold(self.value, |sum, &term| sum + term);
        let mut bounds = [f64::NEG_INFINITY; Pack::LANES];
        let mut bounded = 0;
        group.each(chosen & !total.empties(), |k, lane| {
            bounds[k] = total.lo()[k];
            bounded |= LaneSet::from(bounds[k].is_finite()) << k;
            lane.lower = lane.lower.max(bounds[k]);
            keep_if(bounds[k] <= cutoff)
        });
        if !cutoff.is_finite() {
            return bounds;
        }
        let slack = Pack::splat(Interval::point(cutoff)) - total;
        for (i, side) in sides.iter_mut().enumerate() {
            let monotone = bounded & group.live & !self.gradient[i].holding_zero();
            if monotone != 0 {
                // What this variable's term can be, with all the others at their least.
                let room = (slack + Pack::points(terms[i].lo())).and_below();
                side.meet_in(monotone, &(self.centre[i] + room / self.gradient[i]));
            }
        }
        group.scatter(&sides);
        bounds
    }
}
