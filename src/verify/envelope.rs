//! Oscillations whose troughs keep getting lower, as in `sin(x) + 1/x` and `ln(x) sin(x)`.
//!
//! Each trough is a true local minimum, so no descent leaves it. But a wave whose phase grows without bound takes the
//! same value again and again. With such waves frozen as they are at the best point, the formula is an envelope of its
//! own troughs, and if that falls all the way then no trough is the lowest.

use super::escape::{Escape, STRIDE, Witnessed};
use super::limit::limit;
use crate::interval::Interval;
use crate::ir::func::{Func, WHOLE_POW};
use crate::ir::{Id, Node, Tape, ad};
use crate::nlp::region::Region;
use crate::nlp::{Found, Nlp};

/// Each way costs a few whole evaluations, so only the variables that are farthest out are followed.
const MOST_FOLLOWED: usize = 4;
/// A phase that has moved by this many radians has gone round many times.
const MANY_TURNS: f64 = 60.0;
/// A frozen wave is taken to be known this well, so that one at a zero cannot lend the envelope a slope.
const BLUR: f64 = 1e-4;
/// A way to infinity begins within so many units and ends here. One to an edge ends this near to it.
const FARTHEST_START: f64 = 1e30;
const OUTERMOST: f64 = 1e300;
const INNERMOST: f64 = 1e-300;
/// After so many strides, each is the square of the last.
const EVEN_STRIDES: usize = 40;
/// A fall of this share of the value, or of 1, is one that the search would have noticed.
const NOTICEABLE: f64 = 1e-8;

/// The variables that move, each with the edge or the infinity that it goes to.
type Ends = Vec<(usize, f64)>;

fn is_periodic(function: Func) -> bool {
    ["sin", "cos", "tan"].contains(&function.name)
}

/// The argument in which a node is periodic, if it is a wave or `(-1)^k`.
fn phase(tape: &Tape, node: Node) -> Option<Id> {
    match node {
        Node::Call(f, phase, _) if is_periodic(f) => Some(phase),
        Node::Call(f, base, phase) if f == &WHOLE_POW && tape.constant(base)?.is(-1.0) => Some(phase),
        _ => None,
    }
}

/// Whether the troughs get lower without end on some way from the best point.
pub fn beyond_troughs(nlp: &Nlp, best: &Found) -> Option<Witnessed> {
    let tape = nlp.tape();
    let axes = &nlp.region.axes;
    if !tape.calls(|f| is_periodic(f) || f == &WHOLE_POW)
        || endless_waves(tape, &tape.values_of_all(&nlp.outer())).is_empty()
    {
        return None;
    }
    let out = |i: usize| axes[i].distance_out(best.x[i]);
    let mut followed: Vec<usize> = (0..nlp.len()).collect();
    followed.sort_by(|&a, &b| out(b).total_cmp(&out(a)));
    followed.truncate(MOST_FOLLOWED);

    let mut ways: Vec<Ends> = Vec::new();
    for &i in &followed {
        let range = axes[i].range;
        let inner = Some(0.0).filter(|&zero| range.lo < zero && zero < range.hi);
        let ends = [range.lo, range.hi].into_iter().chain(inner);
        ways.extend(ends.filter(|&end| end.is_infinite() || !axes[i].integer).map(|end| vec![(i, end)]));
    }
    let far = followed.iter().filter(|&&i| out(i) > 1.0);
    let together: Ends = far.map(|&i| (i, f64::INFINITY.copysign(best.x[i] - axes[i].centre()))).collect();
    ways.extend(Some(together).filter(|ends| ends.len() > 1));
    ways.iter().find_map(|ends| Troughs { nlp, best, ends }.escape()).map(|escape| (escape, best.clone()))
}

/// Each wave whose phase has no bound, given every node's range, with that phase.
fn endless_waves(tape: &Tape, ranges: &[Interval]) -> Vec<(Id, Id)> {
    let waves = tape.iter().filter_map(|(id, node)| Some((id, phase(tape, node)?)));
    waves.filter(|(_, phase)| !ranges[phase.index()].is_empty() && !ranges[phase.index()].is_bounded()).collect()
}

struct Troughs<'a> {
    nlp: &'a Nlp,
    best: &'a Found,
    ends: &'a [(usize, f64)],
}

/// The formula with its waves for further inputs.
struct Envelope {
    tape: Tape,
    gradient: Tape,
    frozen: Vec<f64>,
}

impl Envelope {
    fn new(formula: &Tape, variables: usize, waves: &[(Id, Id)], values: &[f64]) -> Self {
        let mut cut = Tape { inputs: variables + waves.len(), ..formula.clone() };
        for (k, (wave, _)) in waves.iter().enumerate() {
            cut.nodes[wave.index()] = Node::Input((variables + k) as u32);
        }
        let tape = cut.extract(&cut.outputs);
        let frozen = waves.iter().map(|(wave, _)| values[wave.index()]).collect();
        Self { gradient: ad::gradient(&tape, variables), tape, frozen }
    }

    fn value(&self, x: &[f64]) -> f64 {
        self.tape.value(&[x, &self.frozen].concat())
    }

    fn blurred(&self, sides: &[Interval]) -> Vec<Interval> {
        let waves = self.frozen.iter().map(|wave| Interval::new(wave - BLUR, wave + BLUR));
        sides.iter().copied().chain(waves).collect()
    }
}

impl Troughs<'_> {
    /// A box that holds the rest of the way from `x`.
    fn tail(&self, x: &[f64]) -> Vec<Interval> {
        let mut sides = Interval::points(x);
        for &(i, end) in self.ends {
            sides[i] = sides[i].hull(Interval::around(end));
        }
        sides
    }

    /// The points of the way from `start`, as far as doubles go.
    fn places(&self, start: &[f64]) -> Vec<Vec<f64>> {
        let axes = &self.nlp.region.axes;
        let at = |factor: f64| {
            let mut x = start.to_vec();
            for &(i, end) in self.ends {
                let step = (factor - 1.0) * axes[self.ends[0].0].unit;
                x[i] = if end.is_finite() {
                    end + (x[i] - end) / factor
                } else {
                    axes[i].admit(x[i] + step.copysign(end))
                };
                (x[i].abs() < OUTERMOST && (x[i] - end).abs() > INNERMOST).then_some(())?;
            }
            Some(x)
        };
        let factors = (0..).scan(1.0, |factor: &mut f64, k| {
            let next = *factor * if k < EVEN_STRIDES { STRIDE } else { factor.sqrt() };
            Some(std::mem::replace(factor, next))
        });
        factors.map_while(at).collect()
    }

    /// The envelope's value, and its slope along the way.
    fn enclose(&self, envelope: &Envelope, x: &[f64]) -> (Interval, Interval) {
        let all = envelope.gradient.values(&envelope.blurred(&Interval::points(x)));
        (all[0], self.ends.iter().map(|&(i, end)| if end > x[i] { all[i + 1] } else { -all[i + 1] }).sum())
    }

    /// The best point, or one on the same line nearer in, where the envelope's slope is not lost in underflow.
    fn start(&self, envelope: &Envelope) -> Vec<f64> {
        let mut x = self.best.x.clone();
        let axes = &self.nlp.region.axes;
        let is_leaving = |x: &[f64], (i, end): (usize, f64)| {
            end.is_infinite() && (x[i] - axes[i].centre()) * end.signum() > axes[i].unit
        };
        while self.ends.iter().all(|&end| is_leaving(&x, end)) {
            let out = self.nlp.region.distance_out(&x);
            if out <= FARTHEST_START && !self.enclose(envelope, &x).1.has_underflowed() {
                break;
            }
            let share = (FARTHEST_START / out).min(0.5);
            self.ends.iter().for_each(|&(i, _)| x[i] = axes[i].centre() + share * (x[i] - axes[i].centre()));
        }
        x
    }

    fn escape(&self) -> Option<Escape> {
        let nlp = self.nlp;
        let tape = self.nlp.tape();
        let best = self.best;
        let mut end = best.x.clone();
        self.ends.iter().for_each(|&(i, own)| end[i] = own.clamp(-OUTERMOST, OUTERMOST));
        let ranges = tape.values_of_all(&self.tail(&end));
        let waves = endless_waves(tape, &ranges);
        if waves.is_empty() || ranges[tape.outputs[0].index()].lo > best.value + NOTICEABLE * best.value.abs() {
            return None;
        }
        let values = tape.values_of_all(&best.x);
        let envelope = Envelope::new(tape, nlp.len(), &waves, &values);
        let places = self.places(&self.start(&envelope));
        let [first, .., last] = &places[..] else { return None };

        // A wide enclosure may overstate how far a phase goes.
        let before = tape.values_of_all(first);
        let after = tape.values_of_all(last);
        let stays = |(_, phase): &(Id, Id)| (after[phase.index()] - before[phase.index()]).abs() < MANY_TURNS;
        let (top, slope) = self.enclose(&envelope, first);
        if waves.iter().any(stays) || slope.is_empty() || slope.hi >= 0.0 {
            return None;
        }
        let falls = |x: &Vec<f64>| {
            let (value, slope) = self.enclose(&envelope, x);
            value.lo <= top.hi && slope.lo <= 0.0 && nlp.is_feasible(x)
        };
        // Waves that keep step with each other cannot be frozen apart. Then the search has not followed the envelope.
        let height = envelope.value(first);
        let fall = envelope.value(first) - envelope.value(last);
        let has_followed = nlp.region.distance_out(&best.x) > Region::FAR
            || waves.iter().all(|(_, phase)| values[phase.index()].abs() > MANY_TURNS);
        if !places.iter().all(falls) || (fall > NOTICEABLE * height.abs().max(1.0) && !has_followed) {
            return None;
        }
        let near = [&first[..], &envelope.frozen].concat();
        let limit = limit(&envelope.tape, &envelope.blurred(&self.tail(last)), &near);
        let is_unbounded = limit == f64::NEG_INFINITY || (limit.is_nan() && fall > height.abs());
        Some(if is_unbounded { Escape::UNBOUNDED } else { Escape::TO_A_LIMIT })
    }
}
