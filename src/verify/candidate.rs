//! Checks a point that floating-point arithmetic has proposed against the formula's true values.

use super::value::true_value;
use crate::interval::{Decoration, Interval};
use crate::ir::Tape;
use crate::linalg::gather;
use crate::model::FEASIBLE;
use crate::model::Variable;
use crate::nlp::{Found, Nlp};
use crate::sorting::SortByValue;

/// A computed value stands if it is within this share of the true one, which is well inside the 1e-9 that is promised.
const ACCURATE: f64 = 1e-12;
/// The steps to points nearby, as shares of a coordinate: a few doubles, and a few hundred.
const NUDGES: [f64; 4] = [4e-16, -4e-16, 1e-13, -1e-13];
/// In a step to a point nearby, a coordinate counts as at least so many units.
const LEAST_NUDGED: f64 = 1e-9;
/// The variables that are nudged one at a time, before all are together. It caps the cost at 52 evaluations.
const MOST_NUDGED_ALONE: usize = 12;
/// The microseconds that the neighbours may take in many-digit arithmetic.
const NEIGHBOURS_WORK: usize = 20_000;

/// The double that stands for the first output's true value, or NaN if there surely is none.
///
/// Where even many digits cannot settle it, the computed value is kept if it is possible.
pub fn checked_value(tape: &Tape, variables: &[Variable], x: &[f64]) -> f64 {
    let computed: f64 = tape.value(x);
    let truth: Interval = true_value(tape, variables, x);
    if truth.is_empty() {
        return f64::NAN;
    }
    let is_accurate = (computed - truth.mid()).abs() <= ACCURATE * computed.abs();
    let is_settled = truth.is_number();
    if truth.contains(computed) || is_accurate || !is_settled { computed } else { truth.mid() }
}

/// Points a few doubles away, on which side of a jump or of the domain's edge rounding may have hidden.
pub fn neighbours<'a>(nlp: &'a Nlp, x: &'a [f64]) -> impl Iterator<Item = Vec<f64>> + 'a {
    let real: Vec<usize> = (0..x.len()).filter(|&i| !nlp.variables[i].integer).collect();
    let mut sets: Vec<Vec<usize>> = real.iter().take(MOST_NUDGED_ALONE).map(|&i| vec![i]).collect();
    if real.len() > 1 {
        sets.push(real);
    }
    sets.into_iter().flat_map(move |moved| {
        NUDGES.map(|share| {
            let mut nearby = x.to_vec();
            for &i in &moved {
                nearby[i] += share * x[i].abs().max(LEAST_NUDGED * nlp.region.axes[i].unit);
            }
            nlp.region.clamp(&mut nearby);
            nearby
        })
    })
}

/// Whether the rows' true values are within the tolerance. One that has only underflowed to its limit is not met.
fn meets_rows(nlp: &Nlp, x: &[f64]) -> bool {
    if nlp.rows.is_empty() {
        return true;
    }
    let linear = nlp.constraints.at(x);
    let enclosures = nlp.row_values.values(&Interval::points(x));
    nlp.constraints.rows.iter().zip(enclosures).enumerate().all(|(j, (row, enclosure))| {
        let slack = FEASIBLE * linear.size(j, &nlp.region);
        let is_within = |value: Interval, slack: f64| row.excess(value.lo).max(row.excess(value.hi)) <= slack;
        if enclosure.has_underflowed() {
            return is_within(enclosure, 0.0);
        }
        if enclosure.decoration > Decoration::Partial && is_within(enclosure, slack) {
            return true;
        }
        let variables = gather(&nlp.variables, &row.variables);
        row.excess(checked_value(&row.tape, &variables, &gather(x, &row.variables))) <= slack
    })
}

/// The point with its true value, if it has one and is feasible.
pub fn checked(nlp: &Nlp, x: &[f64]) -> Option<Found> {
    let value = checked_value(nlp.tape(), &nlp.variables, x);
    (value < f64::INFINITY && meets_rows(nlp, x)).then(|| Found { x: x.to_vec(), value })
}

/// The point with its true value or, where rounding misled the search about it, the truly lowest of its neighbours.
pub fn checked_nearby(nlp: &Nlp, at: &Found) -> Option<Found> {
    let here = checked(nlp, &at.x);
    if let Some(truth) = &here {
        let is_as_computed = truth.value <= at.value + ACCURATE * at.value.abs();
        if is_as_computed || nlp.enclose(&at.x).decoration >= Decoration::Continuous {
            return here;
        }
    }
    // Only some can be afforded in many digits, so those that doubles favour come first.
    let mut nearby: Vec<(Interval, Vec<f64>)> = neighbours(nlp, &at.x).map(|x| (nlp.enclose(&x), x)).collect();
    nearby.retain(|(value, _)| !value.is_empty());
    nearby.sort_ascending(|(value, _)| value.hi);
    let affordable = (NEIGHBOURS_WORK / nlp.tape().precise_costs()[0].max(1)).max(1);
    let nearby = nearby.iter().take(affordable).filter_map(|(_, x)| checked(nlp, x));
    here.into_iter().chain(nearby).min_by(|a, b| a.value.total_cmp(&b.value))
}
