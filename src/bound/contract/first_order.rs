//! Contractors that use an enclosure of the gradient (Hansen and Walster 2004).

use super::Contractor;
use super::batch::{Context, Dropped, Group, Lane, each_group, each_live, keep_if, midpoints};
use crate::codegen::intervals::{LaneSet, Pack};
use crate::interval::{Decoration, Interval};

/// Where rows matter, the weight of a side's length beside that of its smear, so that a variable which only inactive
/// rows read is cut as well. Chosen by trial.
const LENGTH_WEIGHT: f64 = 1.5;

/// Encloses the gradient, for the contractors that follow.
pub struct Gradient;

impl Contractor for Gradient {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let tape = context.nlp.gradient_tape();
        each_group(
            batch,
            |_| true,
            |group| {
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
            },
        );
    }
}

/// Given a value and its slopes. A slope is undefined only at isolated points of a continuous function, where its
/// enclosure still holds.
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
        each_group(
            batch,
            |lane| lane.gradient.is_empty(),
            |group| {
                group.probe(&midpoints(&group.sides()), context);
            },
        );
        each_group(
            batch,
            |lane| !lane.gradient.is_empty(),
            |group| {
                let sides = group.sides();
                let gradient = group.gather(|lane| &lane.gradient);
                let centre = centre(&sides, &gradient);
                let form = Form { centre: &centre, value: group.probe(&centre, context), gradient: &gradient };
                let bounds = form.contract(sides, group.live, group, context.cutoff);
                group.each(group.live, |k, lane| {
                    lane.mean_value_bound = bounds[k];
                    lane.smear.clear();
                    lane.smear.extend(
                        lane.sides.iter().zip(&lane.gradient).map(|(side, slope)| side.width() * slope.magnitude()),
                    );
                    Ok(())
                });
            },
        );
    }
}

/// Bounds the objective by the mean-value form of the Lagrangian. By weak duality that is at most the objective at
/// every feasible point, whatever the multipliers; with good ones it is flat near the minimum, so it bounds well.
pub struct Lagrangian;

impl Contractor for Lagrangian {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let nlp = context.nlp;
        let multipliers = context.multipliers;
        each_group(
            batch,
            |lane| !lane.rows_are_slack && !lane.gradient.is_empty(),
            |group| {
                let sides = group.sides();
                let mut gradient = group.gather(|lane| &lane.gradient);
                let mut has_form = if multipliers.is_empty() { 0 } else { group.live };
                let mut smears = vec![[0.0; Pack::LANES]; sides.len()];
                for &(j, multiplier) in multipliers {
                    let row = &nlp.constraints.rows[j];
                    let own_sides: Vec<Pack> = row.variables.iter().map(|&i| sides[i]).collect();
                    let values = context.enclose(row.gradient(), &own_sides, group.live);
                    has_form &= has_mean_value_form(values);
                    for (&i, &slope) in row.variables.iter().zip(&values[1..]) {
                        gradient[i] = gradient[i] + Pack::splat(Interval::point(multiplier)) * slope;
                        for (k, smear) in smears[i].iter_mut().enumerate() {
                            *smear += (multiplier * slope.get(k).magnitude() * sides[i].get(k).width()).abs();
                        }
                    }
                }
                group.each(group.live, |k, lane| {
                    lane.smear.resize(sides.len(), 0.0);
                    lane.smear.iter_mut().zip(&smears).for_each(|(smear, by_rows)| *smear += by_rows[k]);
                    add_lengths_to_smear(lane, context);
                    Ok(())
                });
                if has_form != 0 {
                    let centre = centre(&sides, &gradient);
                    let form =
                        Form { centre: &centre, value: lagrangian_at(&centre, has_form, context), gradient: &gradient };
                    form.contract(sides, has_form, group, context.cutoff);
                }
            },
        );
    }
}

/// Its lower end, which alone is used, measures a row from the upper limit if the multiplier is positive, and from the
/// lower limit if it is negative. A sign that points at a missing limit gives minus infinity, and so no bound.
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

fn add_lengths_to_smear(lane: &mut Lane, context: &Context) {
    let length = |i: usize| lane.sides[i].width() / context.nlp.region.axes[i].unit;
    let longest = (0..lane.sides.len()).map(length).fold(f64::MIN_POSITIVE, f64::max);
    let greatest = lane.smear.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    for (i, smear) in lane.smear.iter_mut().enumerate() {
        *smear = *smear / greatest + LENGTH_WEIGHT * length(i) / longest;
    }
}

fn centre(sides: &[Pack], gradient: &[Pack]) -> Vec<Pack> {
    sides.iter().zip(gradient).map(|(side, slope)| side.baumann_centre(slope)).collect()
}

/// The mean-value form `value + gradient . (x - centre)`, which encloses a function on a box.
struct Form<'a> {
    centre: &'a [Pack],
    value: Pack,
    gradient: &'a [Pack],
}

impl Form<'_> {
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
