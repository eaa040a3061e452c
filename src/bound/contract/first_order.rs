//! Contractors that use an enclosure of the gradient (Hansen and Walster 2004).

use super::Contractor;
use super::batch::{Context, Dropped, Lane, each_live};
use crate::interval::{Decoration, Interval};
use crate::verify::midpoint;

/// Where rows matter, the weight of a side's length beside that of its smear, so that a variable which only inactive
/// rows read is cut as well. Chosen by trial.
const LENGTH_WEIGHT: f64 = 1.5;

/// Encloses the gradient, for the contractors that follow.
pub struct Gradient;

impl Contractor for Gradient {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let tape = context.nlp.gradient_tape();
        each_live(batch, |lane| {
            lane.value = context.value(tape, &lane.sides);
            lane.raise(lane.value, context.cutoff)?;
            lane.gradient.clear();
            lane.gradient.extend(tape.outputs[1..].iter().map(|id| context.nodes[id.index()]));
            if !has_mean_value_form(lane.value, &lane.gradient) {
                lane.gradient.clear();
            }
            Ok(())
        });
    }
}

/// A slope is undefined only at isolated points of a continuous function, where its enclosure still holds.
fn has_mean_value_form(value: Interval, gradient: &[Interval]) -> bool {
    value.decoration >= Decoration::Continuous && gradient.iter().all(|slope| !slope.is_empty())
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
                let (least, most) = (variable.lower.at.range.hi, variable.upper.at.range.lo);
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
        each_live(batch, |lane| {
            if lane.gradient.is_empty() {
                lane.probe(&midpoint(&lane.sides), context);
                return Ok(());
            }
            let centre = centre(&lane.sides, &lane.gradient);
            let value = lane.probe(&centre, context);
            let form = Form { centre: &centre, value, gradient: &lane.gradient };
            lane.mean_value_bound = form.contract(&mut lane.sides, context.cutoff)?;
            lane.lower = lane.lower.max(lane.mean_value_bound);
            lane.smear.clear();
            lane.smear
                .extend(lane.sides.iter().zip(&lane.gradient).map(|(side, slope)| side.width() * slope.magnitude()));
            Ok(())
        });
    }
}

/// Bounds the objective by the mean-value form of the Lagrangian. By weak duality that is at most the objective at
/// every feasible point, whatever the multipliers; with good ones it is flat near the minimum, so it bounds well.
pub struct Lagrangian;

impl Contractor for Lagrangian {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let (nlp, multipliers) = (context.nlp, context.multipliers);
        each_live(batch, |lane| {
            if lane.rows_are_slack || lane.gradient.is_empty() {
                return Ok(());
            }
            let mut gradient = lane.gradient.clone();
            let mut has_form = !multipliers.is_empty();
            lane.smear.resize(lane.sides.len(), 0.0);
            for &(j, multiplier) in multipliers {
                let row = &nlp.constraints.rows[j];
                context.work += row.gradient().nodes.len() as u64;
                let values = row.enclose(&lane.sides);
                has_form &= has_mean_value_form(values[0], &values[1..]);
                for (&i, &slope) in row.variables.iter().zip(&values[1..]) {
                    gradient[i] = gradient[i] + Interval::point(multiplier) * slope;
                    lane.smear[i] += (multiplier * slope.magnitude() * lane.sides[i].width()).abs();
                }
            }
            add_lengths_to_smear(lane, context);
            if has_form {
                let centre = centre(&lane.sides, &gradient);
                let form = Form { centre: &centre, value: lagrangian_at(&centre, context), gradient: &gradient };
                lane.lower = lane.lower.max(form.contract(&mut lane.sides, context.cutoff)?);
            }
            Ok(())
        });
    }
}

/// Its lower end, which alone is used, measures a row from the upper limit if the multiplier is positive, and from the
/// lower limit if it is negative. A sign that points at a missing limit gives minus infinity, and so no bound.
fn lagrangian_at(x: &[f64], context: &mut Context) -> Interval {
    let nlp = context.nlp;
    let x = Interval::points(x);
    let rows = context.values(&nlp.row_values, &x);
    let mut value = context.value(nlp.tape(), &x);
    for &(j, multiplier) in context.multipliers {
        value = value + Interval::point(multiplier) * (rows[j] - nlp.rows[j].allowed);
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

/// The point of a side about which the mean-value form gives the highest lower bound (Baumann 1988).
pub fn baumann_centre(side: Interval, slope: Interval) -> f64 {
    let share = if slope.lo >= 0.0 {
        0.0
    } else if slope.hi <= 0.0 {
        1.0
    } else {
        -slope.lo / slope.width()
    };
    let share = if share.is_finite() { share } else { 0.5 };
    (side.lo * (1.0 - share) + side.hi * share).max(side.lo).min(side.hi)
}

fn centre(sides: &[Interval], gradient: &[Interval]) -> Vec<f64> {
    sides.iter().zip(gradient).map(|(&side, &slope)| baumann_centre(side, slope)).collect()
}

/// The mean-value form `value + gradient . (x - centre)`, which encloses a function on a box.
struct Form<'a> {
    centre: &'a [f64],
    value: Interval,
    gradient: &'a [Interval],
}

impl Form<'_> {
    /// Cuts off what the form puts above the cutoff, and returns its lower bound.
    fn contract(&self, sides: &mut [Interval], cutoff: f64) -> Result<f64, Dropped> {
        let fall = |i: usize, side: Interval| (self.gradient[i] * (side - Interval::point(self.centre[i]))).lo;
        let falls: Vec<f64> = sides.iter().enumerate().map(|(i, &side)| fall(i, side)).collect();
        if !self.value.lo.is_finite() || !falls.iter().all(|fall| fall.is_finite()) {
            return Ok(f64::NEG_INFINITY);
        }
        let least = falls.iter().map(|&fall| Interval::point(fall)).sum::<Interval>() + Interval::point(self.value.lo);
        if least.lo > cutoff {
            return Err(Dropped);
        }
        for (i, side) in sides.iter_mut().enumerate() {
            if cutoff.is_finite() && !self.gradient[i].contains(0.0) {
                // The most that this variable's term can be, with all the others at their least.
                let room = (Interval::point(cutoff) - least + Interval::point(falls[i])).hi;
                let offsets = Interval::new(f64::NEG_INFINITY, room) / self.gradient[i];
                *side = side.meet(Interval::point(self.centre[i]) + offsets);
            }
            if side.is_empty() {
                return Err(Dropped);
            }
        }
        Ok(least.lo)
    }
}
