//! What may be said of an inequality, whose margin is a model's objective. No tolerance applies.

use crate::bound::Bounds;
use crate::interval::Decoration;
use crate::interval::precise::{PRECISIONS, Real};
use crate::ir::{Constant, Tape};
use crate::model::{Model, Variable};
use crate::verify::{Contact, Positive, Squares};
use std::cmp::Ordering;

/// A reason why the margin is not negative on some part of the domain.
pub enum Reason<'a> {
    Positive(Positive),
    Squares(Squares),
    Bounds(Bounds),
    /// With whether the bounds leave the point of contact out.
    Contact(&'a Contact, bool),
}

pub enum Truth {
    Holds,
    /// With a point that shows it.
    Fails(Vec<f64>),
    Unknown,
}

impl Truth {
    pub fn by(reason: Reason, is_strict: bool) -> Self {
        let holds = match reason {
            Reason::Positive(_) => true,
            Reason::Squares(_) => !is_strict,
            Reason::Bounds(bounds) => bounds.lower() > 0.0 || (bounds.lower() == 0.0 && !is_strict),
            Reason::Contact(contact, is_left_out) => {
                !is_strict || !contact.touches || (contact.is_isolated && is_left_out)
            }
        };
        if holds { Self::Holds } else { Self::Unknown }
    }

    /// Whether one exact point refutes it: a point within the bounds, that surely meets the rows.
    pub fn at(model: &Model, point: &[Constant], is_strict: bool) -> Self {
        let is_below = |low: &Constant, high: &Constant, is_strict: bool| {
            low.value == f64::NEG_INFINITY
                || high.value == f64::INFINITY
                || low.compare(high).is_some_and(|order| order.is_lt() || (order.is_eq() && !is_strict))
        };
        let is_allowed = |(variable, x): (&Variable, &Constant)| {
            let is_inside = is_below(&variable.lower.at, x, variable.lower.strict)
                && is_below(x, &variable.upper.at, variable.upper.strict);
            is_inside && x.value.is_finite() && (!variable.integer || x.is_whole() == Some(true))
        };
        let fails = |bits: usize| {
            let inputs: Vec<Real> = point.iter().map(|x| x.real(bits)).collect();
            let outputs = |tape: &Tape| if tape.outputs.is_empty() { Vec::new() } else { tape.reals(&inputs, bits) };
            let clears = |value: &Real, end: f64, wrong: Ordering| {
                let is_defined = value.interval().decoration > Decoration::Partial;
                is_defined
                    && (end.is_infinite()
                        || value.compare(&Constant::exact(end).real(bits)).is_some_and(|order| order != wrong))
            };
            let is_feasible = (outputs(&model.row_values).iter().zip(&model.rows)).all(|(value, row)| {
                clears(value, row.allowed.lo, Ordering::Less) && clears(value, row.allowed.hi, Ordering::Greater)
            });
            is_feasible
                && outputs(&model.formula)[0].sign().is_some_and(|sign| sign.is_lt() || (sign.is_eq() && is_strict))
        };
        let is_refuted =
            model.variables.iter().zip(point).all(is_allowed) && PRECISIONS[..2].iter().any(|&bits| fails(bits));
        if is_refuted { Self::Fails(point.iter().map(|x| x.value).collect()) } else { Self::Unknown }
    }
}
