//! Proves that no solution lies outside some box, where the unknowns have no bounds.

use crate::budget::Meter;
use crate::interval::Interval;
use crate::nlp::Nlp;
use crate::verify::exterior::Frame;
use crate::verify::ray::Ray;

/// The cones at infinity that are tried on each frame.
const CONES: usize = 200;
/// A frame is enlarged by this factor so many times, for a polynomial whose coefficients differ vastly.
const ENLARGEMENT: f64 = 1e7;
const ENLARGEMENTS: i32 = 6;
/// What an operation on a cone costs, in interval operations.
const RAY_COST: u64 = 20;

pub fn is_confined(sides: &[Interval]) -> bool {
    sides.iter().all(|side| side.magnitude() < f64::MAX)
}

/// A finite part of the box that holds all its solutions, if one can be proved to.
pub fn confined(nlp: &Nlp, sides: &[Interval], meter: &mut Meter) -> Option<Vec<Interval>> {
    let budget = meter.budget;
    let origin = nlp.region.origin();
    let least = Frame::around(sides.to_vec(), &nlp.region.units(), std::iter::once(&origin[..]));
    let vast = (1..=ENLARGEMENTS).map(|k| least.scaled(ENLARGEMENT.powi(k)));
    let mut frames = least.candidates(&origin).chain(vast);
    let proved = frames.find(|frame| frame.holds_outside(CONES, budget, |cone| has_no_solution(nlp, cone, meter)))?;
    Some(proved.inner())
}

/// Whether some row is broken all over the cone. False too once the meter has run out.
fn has_no_solution(nlp: &Nlp, cone: &[Ray], meter: &mut Meter) -> bool {
    meter.spend_on_intervals(RAY_COST * nlp.row_values.size() as u64);
    if meter.is_exhausted() {
        return false;
    }
    let values = nlp.row_values.values(cone);
    values.iter().zip(&nlp.rows).any(|(value, row)| value.range.meet(row.allowed).is_empty())
}
