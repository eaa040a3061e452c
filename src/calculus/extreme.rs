//! The greatest value of a formula over an interval, by branch and bound where it has enclosures, and by a grid beside.

use super::binding::Body;
use super::panel::{Row, points, tail};
use super::procedure::{Calculus, Notes, Own, Procedure, are_nearly_points};
use super::sampler::Sampler;
use crate::budget::INTERVAL_COST;
use crate::interval::{Decoration, Interval};
use crate::ir::func::EQUAL;
use crate::ir::{Graph, Id, Tape, ad};
use crate::sorting::SortByValue;
use std::collections::VecDeque;

/// Branching ends when the bounds are within this share of the greatest size that was seen, or after so many pieces: where
/// the parameters are nearly points, and where they are not.
const TIGHT: f64 = 1e-13;
const MOST_PIECES: [usize; 2] = [20_000, 24];
/// The steps of a golden-section search round a peak of the grid, which leave 1e-8 of its stretch.
const GOLDEN_STEPS: usize = 38;
const USUAL_PIECES: usize = 100;
/// The relative error that an operator in the formula may have.
const ERROR_OF_OPERATORS: f64 = 1e-10;
/// Without enclosures, a panel of the grid is halved while the tail of its series is above this share of its spread. That is
/// done at most so many times in a row, and in all.
const RESOLVED: f64 = 0.01;
const DEEPEST: usize = 12;
const MOST_HALVINGS: usize = 250;
/// Places within this share of the interval are one.
const SAME_PLACE: f64 = 1e-11;

/// Its arguments are the two ends and the parameters. Its numbers are the greatest value, and where that is taken.
pub struct Greatest {
    /// Its inputs are the arguments, and then the place in the interval.
    pub tape: Tape,
    slope: Tape,
}

/// What branching has shown.
struct Bracket {
    /// Holds the greatest value.
    range: Interval,
    place: f64,
}

fn is_rough(samples: &Row) -> bool {
    let range = samples.iter().fold(Interval::EMPTY, |range, &sample| range.hull(Interval::point(sample)));
    tail(samples) > RESOLVED * range.width() + ERROR_OF_OPERATORS * range.magnitude()
}

/// The top of a peak between two places, as its value and its place.
fn climbed(sampler: &Sampler, mut from: f64, mut to: f64) -> (f64, f64) {
    const GOLDEN: f64 = std::f64::consts::GOLDEN_RATIO - 1.0;
    let at = |t: f64| (sampler.at(t), t);
    let (mut left, mut right) = (at(to - GOLDEN * (to - from)), at(from + GOLDEN * (to - from)));
    for _ in 0..GOLDEN_STEPS {
        if left.0 > right.0 {
            to = right.1;
            (left, right) = (at(to - GOLDEN * (to - from)), left);
        } else {
            from = left.1;
            (left, right) = (right, at(from + GOLDEN * (to - from)));
        }
    }
    if left.0 > right.0 { left } else { right }
}

impl Greatest {
    /// Encloses the formula on a stretch, also by its mean-value form, and at a point of it where it may be highest.
    fn over(&self, sides: &[Interval], stretch: Interval) -> (Interval, f64, Interval) {
        let value = |tape: &Tape, t: Interval| tape.value(&[sides, &[t]].concat());
        let range = value(&self.tape, stretch);
        let slope =
            if range.decoration >= Decoration::Continuous { value(&self.slope, stretch) } else { Interval::ALL };
        let place = match () {
            _ if slope.is_empty() => stretch.mid(),
            _ if slope.lo >= 0.0 => stretch.hi,
            _ if slope.hi <= 0.0 => stretch.lo,
            _ => stretch.mid(),
        };
        let there = value(&self.tape, Interval::point(place));
        let by_slope = there + slope * (stretch - Interval::point(place));
        (
            if by_slope.is_empty() { range } else { Interval { decoration: range.decoration, ..range.meet(by_slope) } },
            place,
            there,
        )
    }

    fn bracket(&self, sides: &[Interval], notes: &Notes) -> Option<Bracket> {
        let whole = sides[0].hull(sides[1]);
        if self.tape.has_operators() || !whole.is_bounded() {
            return None;
        }
        // The places that are in the interval wherever its ends are.
        let inner = Interval::new(sides[0].hi.min(sides[1].hi), sides[0].lo.max(sides[1].lo));
        let is_sharp = are_nearly_points(sides);
        let at_ends = [sides[0], sides[1]].map(|end| (self.tape.value(&[sides, &[end]].concat()), end.mid()));
        let mut best = (f64::NEG_INFINITY, whole.mid());
        let (mut size, mut noise) = (0.0f64, 0.0f64);
        let mut note = |there: Interval, place: f64| {
            if there.is_number() {
                best = if there.lo > best.0 { (there.lo, place) } else { best };
                (size, noise) = (size.max(there.magnitude()), noise.max(there.width()));
            }
            best.0 + TIGHT * size + if is_sharp { 2.0 * noise } else { 0.0 }
        };
        let mut enough = at_ends.into_iter().fold(f64::NEG_INFINITY, |_, (there, place)| note(there, place));
        let (mut highest, mut decoration, mut pieces) = (f64::NEG_INFINITY, Decoration::Continuous, 0);
        let mut pending = VecDeque::from([whole]);
        while let Some(stretch) = pending.pop_front() {
            let (range, place, there) = self.over(sides, stretch);
            pieces += 1;
            if inner.contains(place) {
                enough = note(there, place);
            }
            let is_open = range.hi > enough || range.decoration == Decoration::Partial;
            let middle = stretch.mid();
            let can_split = pieces + pending.len() < MOST_PIECES[usize::from(!is_sharp)]
                && stretch.width() > TIGHT * whole.magnitude();
            if is_open && can_split && !range.is_empty() {
                pending.extend([Interval::new(stretch.lo, middle), Interval::new(middle, stretch.hi)]);
            } else {
                (highest, decoration) = (highest.max(range.hi), decoration.min(range.decoration));
            }
        }
        notes.spend(pieces * (2 * self.tape.size() + self.slope.size()) * INTERVAL_COST as usize);
        Some(Bracket { range: Interval { lo: best.0, hi: highest.max(best.0), decoration }, place: best.1 })
    }

    /// Samples of the formula, each as its value and its place, ascending. Branching finds what they miss, but it takes no
    /// operators, so then they are refined.
    fn grid(&self, sampler: &mut Sampler, ends: [f64; 2]) -> Vec<(f64, f64)> {
        let stretches = sampler.survey(ends, ERROR_OF_OPERATORS);
        let mut pending: VecDeque<([f64; 2], usize)> = stretches.into_iter().map(|stretch| (stretch, 0)).collect();
        let mut halvings_left = if self.tape.has_operators() { MOST_HALVINGS } else { 0 };
        let mut grid = Vec::new();
        while let Some(([from, to], depth)) = pending.pop_front() {
            let times = points(from, to);
            sampler.run(&times);
            let can_halve = halvings_left > 0 && depth < DEEPEST;
            if can_halve && (is_rough(sampler.output(0)) || sampler.sight(Interval::new(from, to)).hides) {
                let middle = 0.5 * from + 0.5 * to;
                pending.extend([([from, middle], depth + 1), ([middle, to], depth + 1)]);
                halvings_left -= 1;
            } else {
                grid.extend(sampler.output(0).iter().copied().zip(times));
            }
        }
        grid.sort_ascending(|sample| sample.1);
        // Between places that nearly coincide, rounding would make a peak.
        grid.dedup_by(|next, kept| next.1 - kept.1 <= SAME_PLACE * (ends[1] - ends[0]));
        grid
    }

    /// The local maxima, each as its value and its place, the greatest first. There is none if the formula is undefined
    /// on some stretch.
    pub fn peaks(&self, x: &[f64], notes: &Notes) -> Vec<(f64, f64)> {
        if !(x[1] - x[0]).is_finite() {
            return Vec::new();
        }
        let mut sampler = Sampler::new(&self.tape, x);
        let grid = self.grid(&mut sampler, [x[0].min(x[1]), x[0].max(x[1])]);
        let last = grid.len() - 1;
        if grid[..last].iter().skip(1).filter(|sample| sample.0.is_nan()).count() > 1 {
            return Vec::new();
        }
        // Operators count their work themselves.
        let own_size = self.tape.size() - self.tape.size_of_operators();
        let mut peaks = Vec::new();
        for (j, &sample) in grid.iter().enumerate() {
            let (before, after) = (grid[j.max(1) - 1], grid[(j + 1).min(last)]);
            let has_higher_neighbour = (j > 0 && before.0 >= sample.0) || after.0 > sample.0;
            if !has_higher_neighbour {
                let top = climbed(&sampler, before.1, after.1);
                peaks.push(if top.0 > sample.0 || sample.0.is_nan() { top } else { sample });
                notes.spend(GOLDEN_STEPS * own_size * INTERVAL_COST as usize / 4);
            }
        }
        if let Some(bracket) = self.bracket(&Interval::points(x), notes) {
            let value = sampler.at(bracket.place);
            peaks.extend(peaks.iter().all(|peak| !(peak.0 >= value)).then_some((value, bracket.place)));
        }
        peaks.retain(|peak| !peak.0.is_nan());
        peaks.sort_descending(|entry| entry.0);
        peaks
    }
}

impl Procedure for Greatest {
    fn arguments(&self) -> usize {
        self.tape.inputs - 1
    }

    fn size(&self) -> usize {
        USUAL_PIECES * (2 * self.tape.size() + self.slope.size()) * INTERVAL_COST as usize / 8
    }

    fn values(&self, x: &[f64], notes: &Notes) -> Vec<f64> {
        self.peaks(x, notes).first().map_or(vec![f64::NAN; 2], |&(value, place)| vec![value, place])
    }

    fn errors(&self, x: &[f64], values: &[f64], _: &Notes) -> Vec<f64> {
        vec![1e-10 * values[0].abs(), 1e-7 * (x[1] - x[0]).abs()]
    }

    fn enclose(&self, sides: &[Interval], notes: &Notes) -> Option<Vec<Interval>> {
        let range = self
            .bracket(sides, notes)
            .map(|bracket| bracket.range)
            .filter(|range| range.decoration > Decoration::Partial)?;
        Some(vec![range, sides[0].hull(sides[1]).at_most(Decoration::Defined)])
    }

    /// By Danskin's theorem, the place may be held fixed, unless it is at an end that moves.
    fn slope(&self, g: &mut Graph, own: Own, place: usize, k: usize) -> Option<Id> {
        let best = (place == 0).then(|| own(g, 1))?;
        let slope = if k < 2 { self.slope.clone() } else { ad::by_input(&self.tape, k) };
        let slope = g.import(&slope, |g, i| if i == self.arguments() { best } else { g.input(i) })[0];
        let (end, zero) = (g.input(k), g.number(0.0));
        let is_at_end = g.call2(&EQUAL, best, end);
        Some(if k < 2 { g.select(is_at_end, slope, zero) } else { slope })
    }
}

impl Calculus {
    /// The greatest value of a formula, as the bound input `t` runs between two ends.
    pub fn greatest(&mut self, g: &mut Graph, formula: Id, t: Id, ends: [Id; 2]) -> Id {
        let Body { tape, parameters } = Body::cut(g, &[formula], &[t], 2);
        let make = |tape: Tape| Greatest { slope: ad::by_input(&tape, tape.inputs - 1), tape };
        self.operation("greatest", tape, 2, make).node(g, 0, &[&ends[..], &parameters].concat())
    }
}
