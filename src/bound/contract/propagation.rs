//! Contractors that need no derivatives: HC4-revise (Benhamou, Goualard, Granvilliers and Puget 1999), and rounding.

use super::Contractor;
use super::batch::{Context, Lane, each_live, keep_if};
use crate::interval::{Decoration, Interval};
use crate::ir::hc4_revise;

/// Cuts off what breaks a row, and finds out whether the rows matter on what is left.
pub struct ReviseRows;

impl Contractor for ReviseRows {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let nlp = context.nlp;
        let allowed = nlp.constraints.allowed();
        let is_slack = |(value, allowed): (&Interval, &Interval)| {
            let clears_lower = allowed.lo == f64::NEG_INFINITY || allowed.lo < value.lo;
            let clears_upper = allowed.hi == f64::INFINITY || value.hi < allowed.hi;
            clears_lower && clears_upper && value.decoration == Decoration::Smooth
        };
        each_live(batch, |lane| {
            lane.rows_are_slack = context.values(&nlp.row_values, &lane.sides).iter().zip(&allowed).all(is_slack);
            context.work += 2 * nlp.row_values.nodes.len() as u64;
            keep_if(hc4_revise(&nlp.row_values, &mut context.nodes, &allowed, &mut lane.sides))
        });
    }
}

/// Bounds the objective by its natural extension, and cuts off what is above the cutoff.
pub struct ReviseCutoff;

impl Contractor for ReviseCutoff {
    fn contract(&self, batch: &mut [Lane], context: &mut Context) {
        let tape = context.nlp.tape();
        let allowed = [Interval::new(f64::NEG_INFINITY, context.cutoff)];
        each_live(batch, |lane| {
            let value = context.value(tape, &lane.sides);
            lane.raise(value, context.cutoff)?;
            context.work += tape.nodes.len() as u64;
            keep_if(hc4_revise(tape, &mut context.nodes, &allowed, &mut lane.sides))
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
            lane.keep_if_not_empty()
        });
    }
}
