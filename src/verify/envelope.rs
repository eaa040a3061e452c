//! Oscillations whose troughs keep getting lower, as in `sin(x) + 1/x` and `ln(x) sin(x)`.
//!
//! Each trough is a true local minimum, so no descent leaves it. But a wave whose phase grows without bound takes the
//! same value again and again. With such waves frozen as they are at the best point, the formula is an envelope of its
//! own troughs, and if that falls all the way then no trough is the lowest.

use super::escape::{Escape, STRIDE, Witnessed};
use super::limit::limit;
use crate::interval::Interval;
use crate::ir::func::{Trait, WHOLE_POW};
use crate::ir::{Id, Node, Tape, ad};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};
use crate::sorting::SortByValue;

/// Each path costs a few whole evaluations, so only the variables that are farthest out are followed.
const MOST_FOLLOWED: usize = 4;
/// A phase that has moved by this many radians has gone round many times.
const MANY_TURNS: f64 = 60.0;
/// A frozen wave is taken to be known this well, so that one at a zero cannot lend the envelope a slope.
const BLUR: f64 = 1e-4;
/// A path to infinity begins within so many units.
const FARTHEST_START: f64 = 1e30;
/// Where a path to infinity ends, and how near to an edge a path ends.
const OUTERMOST: f64 = 1e300;
const INNERMOST: f64 = 1e-300;
/// After so many even strides, each multiplies the distance by its square root.
const EVEN_STRIDES: usize = 40;
/// A fall of this share of the value, or of 1, is one that the search would have noticed.
const NOTICEABLE: f64 = 1e-8;

/// A variable that moves, and the edge or the infinity that it goes to.
#[derive(Clone, Copy)]
struct Heading {
    variable: usize,
    end: f64,
}

/// A periodic node, and the node in which it is periodic.
struct Wave {
    node: Id,
    phase: Id,
}

/// The argument in which a node is periodic, if it is a wave or `(-1)^k`.
fn phase(tape: &Tape, node: Node) -> Option<Id> {
    match node {
        Node::Call(f, phase, _) if f.has(Trait::Periodic) => Some(phase),
        Node::Call(f, base, phase) if f == &WHOLE_POW && tape.constant(base)?.is(-1.0) => Some(phase),
        _ => None,
    }
}

/// An escape, if the troughs get lower without end on some path from the best point.
pub fn beyond_troughs(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let tape = nlp.tape();
    let has_waves = tape.calls(|f| f.has(Trait::Periodic) || f == &WHOLE_POW);
    if !has_waves || endless_waves(tape, &tape.values_of_all(&nlp.outer())).is_empty() {
        return None;
    }
    let escape = headings_to_try(nlp, best).iter().find_map(|headings| Path { nlp, best, headings }.escape())?;
    Some((escape, best.clone()))
}

/// Each of the farthest variables alone, towards its bounds and zero, and then all of them outward together.
fn headings_to_try(nlp: &Nlp, best: &Found) -> Vec<Vec<Heading>> {
    let axes = &nlp.region.axes;
    let distance_out = |i: usize| axes[i].distance_out(best.x[i]);
    let mut farthest: Vec<usize> = (0..nlp.len()).collect();
    farthest.sort_descending(|&k| distance_out(k));
    let mut choices = Vec::new();
    let mut together = Vec::new();
    for variable in farthest.into_iter().take(MOST_FOLLOWED) {
        let axis = &axes[variable];
        let mut ends = vec![axis.range.lo, axis.range.hi];
        if axis.range.lo < 0.0 && 0.0 < axis.range.hi {
            ends.push(0.0);
        }
        ends.retain(|end| end.is_infinite() || !axis.integer);
        choices.extend(ends.into_iter().map(|end| vec![Heading { variable, end }]));
        if distance_out(variable) > 1.0 {
            together.push(Heading { variable, end: f64::INFINITY.copysign(best.x[variable] - axis.centre()) });
        }
    }
    if together.len() > 1 {
        choices.push(together);
    }
    choices
}

/// Each wave whose phase has no bound, given every node's range.
fn endless_waves(tape: &Tape, ranges: &[Interval]) -> Vec<Wave> {
    let waves = tape.iter().filter_map(|(id, node)| Some(Wave { node: id, phase: phase(tape, node)? }));
    waves.filter(|wave| !ranges[wave.phase.index()].is_empty() && !ranges[wave.phase.index()].is_bounded()).collect()
}

/// A straight path from the best point, on which some variables head for their ends and the rest stay.
struct Path<'a> {
    nlp: &'a Nlp,
    best: &'a Found,
    headings: &'a [Heading],
}

/// The formula with each wave replaced by a further input.
struct Envelope {
    tape: Tape,
    gradient: Tape,
    /// The values of the waves at the best point.
    frozen: Vec<f64>,
}

impl Envelope {
    fn new(formula: &Tape, variables: usize, waves: &[Wave], values: &[f64]) -> Self {
        let mut cut = Tape { inputs: variables + waves.len(), ..formula.clone() };
        for (k, wave) in waves.iter().enumerate() {
            cut.nodes[wave.node.index()] = Node::Input((variables + k) as u32);
        }
        let tape = cut.extract(&cut.outputs);
        let frozen = waves.iter().map(|wave| values[wave.node.index()]).collect();
        Self { gradient: ad::gradient(&tape, variables), tape, frozen }
    }

    fn value(&self, x: &[f64]) -> f64 {
        self.tape.value(&[x, &self.frozen].concat())
    }

    /// The inputs for a box of the variables.
    fn blurred(&self, sides: &[Interval]) -> Vec<Interval> {
        let waves = self.frozen.iter().map(|wave| Interval::new(wave - BLUR, wave + BLUR));
        sides.iter().copied().chain(waves).collect()
    }
}

impl Path<'_> {
    /// A box that holds the rest of the path from `x`.
    fn tail(&self, x: &[f64]) -> Vec<Interval> {
        let mut sides = Interval::points(x);
        for &Heading { variable: i, end } in self.headings {
            sides[i] = sides[i].hull(Interval::around(end));
        }
        sides
    }

    /// The point that is `factor` times nearer than `start` to an edge, or about so many units farther out. `None` past
    /// the range of doubles.
    fn advanced(&self, start: &[f64], factor: f64) -> Option<Vec<f64>> {
        let axes = &self.nlp.region.axes;
        let step = (factor - 1.0) * axes[self.headings[0].variable].unit;
        let mut x = start.to_vec();
        for &Heading { variable: i, end } in self.headings {
            x[i] = if end.is_finite() { end + (x[i] - end) / factor } else { axes[i].admit(x[i] + step.copysign(end)) };
            if !(x[i].abs() < OUTERMOST && (x[i] - end).abs() > INNERMOST) {
                return None;
            }
        }
        Some(x)
    }

    /// The points of the path from `start`, as far as doubles go.
    fn places(&self, start: &[f64]) -> Vec<Vec<f64>> {
        let mut places = Vec::new();
        let mut factor: f64 = 1.0;
        while let Some(x) = self.advanced(start, factor) {
            factor *= if places.len() < EVEN_STRIDES { STRIDE } else { factor.sqrt() };
            places.push(x);
        }
        places
    }

    /// The envelope's value, and its slope along the path.
    fn enclose(&self, envelope: &Envelope, x: &[f64]) -> (Interval, Interval) {
        let gradient = envelope.gradient.values(&envelope.blurred(&Interval::points(x)));
        let onward = |&Heading { variable: i, end }| if end > x[i] { gradient[i + 1] } else { -gradient[i + 1] };
        (gradient[0], self.headings.iter().map(onward).sum())
    }

    /// The best point, or one on the same line nearer in, where the envelope's slope is not lost in underflow.
    fn start(&self, envelope: &Envelope) -> Vec<f64> {
        let mut x = self.best.x.clone();
        let axes = &self.nlp.region.axes;
        let is_leaving = |x: &[f64], &Heading { variable: i, end }| {
            end.is_infinite() && (x[i] - axes[i].centre()) * end.signum() > axes[i].unit
        };
        while self.headings.iter().all(|heading| is_leaving(&x, heading)) {
            let distance = self.nlp.region.distance_out(&x);
            let (_, slope) = self.enclose(envelope, &x);
            if distance <= FARTHEST_START && !slope.has_underflowed() {
                break;
            }
            let share = (FARTHEST_START / distance).min(0.5);
            for &Heading { variable: i, .. } in self.headings {
                x[i] = axes[i].centre() + share * (x[i] - axes[i].centre());
            }
        }
        x
    }

    /// The waves that go on for ever along the path. None count if the formula ends above the best value.
    fn waves_at_the_end(&self) -> Vec<Wave> {
        let tape = self.nlp.tape();
        let mut last = self.best.x.clone();
        for heading in self.headings {
            last[heading.variable] = heading.end.clamp(-OUTERMOST, OUTERMOST);
        }
        let ranges = tape.values_of_all(&self.tail(&last));
        let ends_higher = ranges[tape.outputs[0].index()].lo > self.best.value + NOTICEABLE * self.best.value.abs();
        if ends_higher { Vec::new() } else { endless_waves(tape, &ranges) }
    }

    /// Whether the envelope surely falls at the first of the places, and may do so at every one.
    fn falls_throughout(&self, envelope: &Envelope, places: &[Vec<f64>]) -> bool {
        let (top, first_slope) = self.enclose(envelope, &places[0]);
        let may_fall = |x: &Vec<f64>| {
            let (value, slope) = self.enclose(envelope, x);
            value.lo <= top.hi && slope.lo <= 0.0 && self.nlp.is_feasible(x)
        };
        !first_slope.is_empty() && first_slope.hi < 0.0 && places.iter().all(may_fall)
    }

    fn escape(&self) -> Option<Escape> {
        let tape = self.nlp.tape();
        let waves = self.waves_at_the_end();
        if waves.is_empty() {
            return None;
        }
        let at_best = tape.values_of_all(&self.best.x);
        let envelope = Envelope::new(tape, self.nlp.len(), &waves, &at_best);
        let places = self.places(&self.start(&envelope));
        let [first, .., last] = &places[..] else { return None };

        // A wide enclosure may overstate how far a phase goes.
        let at_first = tape.values_of_all(first);
        let at_last = tape.values_of_all(last);
        let stays = |wave: &Wave| (at_last[wave.phase.index()] - at_first[wave.phase.index()]).abs() < MANY_TURNS;
        if waves.iter().any(stays) || !self.falls_throughout(&envelope, &places) {
            return None;
        }
        // Waves that keep step with each other cannot be frozen apart. Then the search has not followed the envelope.
        let height = envelope.value(first);
        let fall = height - envelope.value(last);
        let search_has_followed = self.nlp.region.distance_out(&self.best.x) > Region::FAR
            || waves.iter().all(|wave| at_best[wave.phase.index()].abs() > MANY_TURNS);
        if fall > NOTICEABLE * height.abs().max(1.0) && !search_has_followed {
            return None;
        }
        let near = [&first[..], &envelope.frozen].concat();
        let limit = limit(&envelope.tape, &envelope.blurred(&self.tail(last)), &near);
        let is_unbounded = limit == f64::NEG_INFINITY || (limit.is_nan() && fall > height.abs());
        Some(if is_unbounded { Escape::UNBOUNDED } else { Escape::TO_A_LIMIT })
    }
}
