//! Contractors that need no derivatives: HC4-revise (Benhamou, Goualard, Granvilliers and Puget 1999), and rounding.

use super::Contractor;
use super::batch::{Context, Lane, each_live, groups, keep_if};
use crate::interval::{Decoration, Interval};
use crate::verify::{Feasible, midpoint, true_value};

/// A whole number below this has at most 15 digits, and so prints as itself.
const EXACTLY_PRINTED: f64 = 1e15;
/// What a true value is charged, in interval operations for each node. Most need only one enclosure.
const EXACT_COST: u64 = 4;

/// Cuts off what breaks a row, and finds out whether the rows matter on what is left.
pub struct ReviseRows;

impl Contractor for ReviseRows {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let nlp = context.nlp;
        let allowed = nlp.constraints.allowed();
        let is_slack = |value: Interval, allowed: &Interval| {
            let clears_lower = allowed.lo == f64::NEG_INFINITY || allowed.lo < value.lo;
            let clears_upper = allowed.hi == f64::INFINITY || value.hi < allowed.hi;
            clears_lower && clears_upper && value.decoration == Decoration::Smooth
        };
        for mut group in groups(batch, |_| true) {
            let sides = group.sides();
            let rows = context.enclose(&nlp.row_values, &sides, group.live);
            group.each(group.live, |k, lane| {
                lane.rows_are_slack = rows.iter().zip(&allowed).all(|(row, allowed)| is_slack(row.get(k), allowed));
                Ok(())
            });
            context.revise(&nlp.row_values, &allowed, sides, &mut group);
        }
    }
}

/// Bounds the objective by its natural extension, and cuts off what is above the cutoff.
pub struct ReviseCutoff;

impl Contractor for ReviseCutoff {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let tape = context.nlp.tape();
        let allowed = [Interval::new(f64::NEG_INFINITY, context.cutoff)];
        for mut group in groups(batch, |_| true) {
            let sides = group.sides();
            let values = context.enclose(tape, &sides, group.live)[0];
            group.each(group.live, |k, lane| lane.raise(values.get(k), context.cutoff));
            context.revise(tape, &allowed, sides, &mut group);
        }
    }
}

/// Bounds the objective near its removable singularities, where all other forms fail.
pub struct RemovableSingularities;

impl Contractor for RemovableSingularities {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let nlp = context.nlp;
        each_live(batch, |lane| {
            context.work += EXACT_COST * nlp.tape().size() as u64;
            lane.raise(nlp.removable().enclose(nlp.tape(), &lane.sides), context.cutoff)
        });
    }
}

/// Rounds the sides of integer variables inward.
pub struct Integrality;

impl Contractor for Integrality {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        each_live(batch, |lane| {
            for (side, variable) in lane.sides.iter_mut().zip(&context.nlp.variables) {
                if variable.integer {
                    *side = Interval::new(side.lo.ceil(), side.hi.floor());
                }
            }
            keep_if(lane.sides.iter().all(|side| !side.is_empty()))
        });
    }
}

/// Decides a box of one whole point exactly. In doubles `floor(0.1k)` is in doubt at every multiple of ten.
pub struct WholePoint;

impl Contractor for WholePoint {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let nlp = context.nlp;
        each_live(batch, |lane| {
            if !lane.sides.iter().all(|side| side.is_point() && side.magnitude() < EXACTLY_PRINTED) {
                return Ok(());
            }
            let x = midpoint(&lane.sides);
            let value = true_value(nlp.tape(), &nlp.variables, &x);
            context.work += EXACT_COST * nlp.tape().size() as u64;
            if value.decoration > Decoration::Partial
                && value.hi < lane.best_value
                && Feasible::as_printed(nlp, &x).is_some()
            {
                lane.best_value = value.hi;
                lane.best_point = Some(x);
            }
            lane.raise(value, context.cutoff)
        });
    }
}
