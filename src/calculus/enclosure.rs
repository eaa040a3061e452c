//! Encloses integrals over a finite range, by Gauss's rule of three points and its remainder.

use super::procedure::are_nearly_points;
use crate::interval::{Decoration, Interval};
use crate::ir::{Tape, ad};

/// The rule's error is the length to the seventh, times the sixth derivative somewhere, over this.
const REMAINDER: f64 = 2_016_000.0;
const ORDER: usize = 6;
const LARGEST_DERIVATIVE: usize = 20_000;
/// The pieces of a range, where the parameters are nearly points, and where they are not.
const MOST_PIECES: [usize; 2] = [400, 12];
/// Pieces are cut until what that could gain is below this share of what it cannot gain.
const SHARE_OF_WIDTH: f64 = 0.2;
/// The most parts that a piece is cut into at once.
const MOST_PARTS: usize = 8;

/// The outputs' sixth derivatives by the last input, unless those are too large.
pub fn sixth_derivative(tape: &Tape) -> Option<Tape> {
    let next =
        |tape: Tape, _| Some(ad::by_input(&tape, tape.inputs - 1)).filter(|next| next.size() <= LARGEST_DERIVATIVE);
    (0..ORDER).try_fold(tape.clone(), next)
}

struct Piece {
    stretch: Interval,
    integrals: Vec<Interval>,
    /// The part of each one's width that cutting could remove.
    slack: Vec<f64>,
    decoration: Decoration,
}

pub struct Enclosure<'a> {
    pub tape: &'a Tape,
    pub sixth: Option<&'a Tape>,
    /// The two ends, and then the parameters.
    pub sides: &'a [Interval],
    /// The share of the integrals that is not worth gaining.
    pub tight: f64,
    /// The interval operations so far.
    pub work: usize,
}

impl Enclosure<'_> {
    fn at(&mut self, tape: &Tape, t: Interval) -> Vec<Interval> {
        self.work += tape.size();
        tape.values(&[self.sides, &[t]].concat())
    }

    fn piece(&mut self, stretch: Interval) -> Piece {
        let [from, to] = [stretch.lo, stretch.hi].map(Interval::point);
        let length = to - from;
        let heights = self.at(self.tape, stretch);
        let decoration = heights.iter().map(|height| height.decoration).min().unwrap_or(Decoration::Smooth);
        let mut integrals: Vec<Interval> = heights.iter().map(|&height| height * length).collect();
        let mut slack: Vec<f64> = integrals
            .iter()
            .map(|integral| if decoration == Decoration::Partial { f64::INFINITY } else { integral.width() })
            .collect();
        if let Some(sixth) = self.sixth.filter(|_| decoration == Decoration::Smooth) {
            let number = Interval::point;
            let (centre, offset) =
                ((from + to) * number(0.5), length * crate::ir::func::SQRT.of(number(3.0) / number(20.0)));
            let [left, middle, right] = [centre - offset, centre, centre + offset].map(|t| self.at(self.tape, t));
            for (k, derivative) in self
                .at(sixth, stretch)
                .into_iter()
                .enumerate()
                .filter(|(_, range)| range.decoration > Decoration::Partial)
            {
                let remainder = derivative * length.powi(ORDER as i64 + 1) / number(REMAINDER);
                let rule = length * (number(5.0) * (left[k] + right[k]) + number(8.0) * middle[k]) / number(18.0);
                integrals[k] = integrals[k].meet(rule + remainder);
                slack[k] = slack[k].min(remainder.width());
            }
        }
        Piece { stretch, integrals, slack, decoration }
    }

    /// Each output's integral. `None` unless the integrands are surely defined and the ends are finite.
    pub fn integrals(&mut self) -> Option<Vec<Interval>> {
        let ends = [self.sides[0], self.sides[1]];
        let [from, to] = ends.iter().all(|end| end.is_bounded()).then(|| ends.map(Interval::mid))?;
        let is_sharp = are_nearly_points(&self.sides[2..]);
        let mut pieces = vec![self.piece(Interval::new(from.min(to), from.max(to)))];
        while pieces.len() < MOST_PIECES[usize::from(!is_sharp)] {
            let allowed = |k: usize| {
                let parts = pieces.iter().filter(|piece| piece.slack[k].is_finite());
                let part = |piece: &Piece| {
                    self.tight * piece.integrals[k].magnitude()
                        + SHARE_OF_WIDTH * (piece.integrals[k].width() - piece.slack[k]).max(0.0)
                };
                parts.map(part).sum::<f64>() + f64::MIN_POSITIVE
            };
            let allowed: Vec<f64> = (0..self.tape.outputs.len()).map(allowed).collect();
            let excesses: Vec<f64> = pieces
                .iter()
                .map(|piece| {
                    piece.slack.iter().zip(&allowed).map(|(slack, allowed)| slack / allowed).fold(0.0, f64::max)
                })
                .collect();
            if excesses.iter().sum::<f64>() <= 1.0 {
                break;
            }
            let worst = excesses.iter().copied().fold(0.0, f64::max);
            for k in (0..excesses.len()).filter(|&k| excesses[k] >= 0.1 * worst) {
                let Interval { lo, hi, .. } = pieces[k].stretch;
                // A stretch that stays undefined when it is a millionth of the range has a singular point.
                if pieces[k].decoration == Decoration::Partial && hi - lo <= 1e-6 * (to - from).abs() {
                    return None;
                }
                // The remainders of so many parts add up to little enough, if the sixth derivative is as it seems.
                let wanted = (excesses[k] * excesses.len() as f64).powf(1.0 / ORDER as f64);
                let parts =
                    if is_sharp && wanted.is_finite() { (wanted.ceil() as usize).clamp(2, MOST_PARTS) } else { 2 };
                let end = |j: usize| if j == parts { hi } else { (lo + (hi - lo) * j as f64 / parts as f64).min(hi) };
                pieces[k] = self.piece(Interval::new(lo, end(1)));
                (1..parts).for_each(|j| pieces.push(self.piece(Interval::new(end(j), end(j + 1)))));
            }
        }
        let mut decoration = pieces.iter().map(|piece| piece.decoration).min()?;
        let sign = Interval::point(if from <= to { 1.0 } else { -1.0 });
        let sum = |k: usize| sign * pieces.iter().map(|piece| piece.integrals[k]).sum::<Interval>();
        let mut integrals: Vec<Interval> = (0..self.tape.outputs.len()).map(sum).collect();
        for (end, beyond) in [(ends[0], Interval::point(from) - ends[0]), (ends[1], ends[1] - Interval::point(to))] {
            for (integral, height) in integrals.iter_mut().zip(self.at(self.tape, end)) {
                *integral = *integral + beyond * height;
                decoration = decoration.min(height.decoration);
            }
        }
        let is_sure = decoration > Decoration::Partial && !integrals.iter().any(|integral| integral.is_empty());
        is_sure.then(|| integrals.into_iter().map(|integral| Interval { decoration, ..integral }).collect())
    }
}
