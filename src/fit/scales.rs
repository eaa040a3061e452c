//! Where to look for each parameter, read off the model and the data.
//!
//! An exponential or a sine does something while its argument is of order one, and a sum while its terms are alike.
//! Passing those wishes down the formula gives each parameter places and sizes in the data's own units.

use super::residuals::Data;
use crate::interval::Interval;
use crate::ir::func::{COS, LN, POW, SIN, SQRT, Trait};
use crate::ir::{Id, Node, Tape};
use crate::linalg::median;
use crate::model::Variable;
use crate::nlp::region::{Axis, Landmark};
use std::f64::consts::PI;

const MOST_WISHES: usize = 10;

/// The arguments of the model's waves along one column.
struct Waves {
    arguments: Tape,
    /// The rows at which the column is least and greatest.
    ends: [Vec<f64>; 2],
    /// The most that an argument can change between them and still be resolved by the usual spacing.
    nyquist: f64,
}

pub struct Reading {
    pub axes: Vec<Axis>,
    /// The parameters that are added to the argument of a wave.
    pub phases: Vec<usize>,
    waves: Vec<Waves>,
}

impl Reading {
    pub fn has_waves(&self) -> bool {
        !self.waves.is_empty()
    }

    /// The most cycles that the data can resolve.
    pub fn cycles(&self) -> f64 {
        self.waves.iter().map(|waves| waves.nyquist / (2.0 * PI)).fold(0.0, f64::max)
    }

    pub fn is_aliased(&self, parameters: &[f64]) -> bool {
        self.waves.iter().any(|waves| {
            let [from, to] = waves.ends.each_ref().map(|row| waves.arguments.values(&[parameters, row].concat()));
            from.iter().zip(to).any(|(from, to)| (to - from).abs() > waves.nyquist)
        })
    }
}

/// What is known of a node before any parameter is.
#[derive(Clone, Copy, Default)]
struct Size {
    /// Its values, if it has no parameter.
    known: Option<Interval>,
    /// Guesses at how much it varies, and at how large it is.
    guess: Option<[f64; 2]>,
    /// A column that it reads.
    column: Option<usize>,
}

fn sizes(tape: &Tape, parameters: usize, data: &Data) -> Vec<Size> {
    let (mut ranges, mut values) = (vec![Interval::EMPTY; tape.nodes.len()], Vec::new());
    for row in 0..data.rows() {
        tape.run(
            &(0..parameters).map(|_| 1.0).chain(data.columns.iter().map(|column| column[row])).collect::<Vec<f64>>(),
            &mut values,
        );
        ranges
            .iter_mut()
            .zip(&values)
            .filter(|(_, x)| x.is_finite())
            .for_each(|(range, &x)| *range = range.hull(Interval::point(x)));
    }
    let mut sizes: Vec<Size> = Vec::new();
    for (id, node) in tape.iter() {
        let own = if let Node::Input(i) = node { Some((i as usize).checked_sub(parameters)) } else { None };
        let operands = || node.operands().into_iter().map(|operand| sizes[operand.index()]);
        let known =
            Some(ranges[id.index()]).filter(|_| own != Some(None) && operands().all(|operand| operand.known.is_some()));
        let guess = |id: Id| sizes[id.index()].guess;
        let both = |a: Id, b: Id, combine: fn(f64, f64) -> f64| {
            guess(a).zip(guess(b)).map(|(a, b)| [combine(a[0], b[0]), combine(a[1], b[1])])
        };
        let guess = match (known, node) {
            (Some(range), _) => {
                Some([if range.is_point() { range.magnitude() } else { range.width() }, range.magnitude()])
            }
            (_, Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b) | Node::Select(_, a, b)) => {
                both(a, b, f64::max).or(guess(a)).or(guess(b))
            }
            (_, Node::Mul(a, b)) => both(a, b, |a, b| a * b),
            (_, Node::Div(a, b)) => both(a, b, |a, b| a / b),
            (_, Node::Neg(a)) => guess(a),
            (_, Node::Powi(a, n)) => guess(a).map(|sizes| sizes.map(|size| size.powf(n as f64))),
            (_, Node::Call(f, a, _)) if f == &SQRT => guess(a).map(|sizes| sizes.map(f64::sqrt)),
            (_, Node::Call(f, a, b)) if f.has(Trait::Piecewise) => guess(a).or(guess(b)),
            (_, Node::Call(..)) => Some([1.0; 2]),
            _ => None,
        };
        let column = own.flatten().or(operands().find_map(|operand| operand.column));
        sizes.push(Size { known, guess: guess.filter(|sizes| sizes.iter().all(|size| size.is_normal())), column });
    }
    sizes
}

fn waves_along(tape: &Tape, arguments: &[Id], column: usize, all: &Data) -> Option<Waves> {
    let values = &all.columns[column];
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let spacing = median(sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0))?;
    let ends = [sorted[0], sorted[sorted.len() - 1]];
    // Only this column differs between the two rows.
    let row = |end: f64| {
        (0..all.columns.len()).map(|other| if other == column { end } else { all.columns[other][0] }).collect()
    };
    Some(Waves {
        arguments: tape.extract(arguments),
        ends: ends.map(row),
        nyquist: 1.001 * PI * (ends[1] - ends[0]) / spacing,
    })
}

/// `data` is a sample of `all`.
pub fn read(tape: &Tape, variables: &[Variable], data: &Data, all: &Data) -> Reading {
    let sizes = sizes(tape, variables.len(), data);
    let is_wave = |node: Node| matches!(node, Node::Call(f, a, _) if (f == &SIN || f == &COS) && sizes[a.index()].known.is_none());
    let arguments: Vec<Id> =
        tape.nodes.iter().filter(|&&node| is_wave(node)).map(|node| node.operands().iter().as_slice()[0]).collect();
    let along = |column: usize| {
        let own: Vec<Id> = arguments.iter().copied().filter(|id| sizes[id.index()].column == Some(column)).collect();
        (!own.is_empty()).then(|| waves_along(tape, &own, column, all)).flatten()
    };
    let waves: Vec<Waves> = (0..all.columns.len()).filter_map(along).collect();
    let fastest = waves.iter().map(|waves| waves.nyquist).fold(PI, f64::max);
    let (mut wishes, mut found) = (vec![Vec::<Landmark>::new(); tape.nodes.len()], vec![Vec::new(); variables.len()]);
    let about = |width: f64| Landmark { centre: 0.0, width };
    for (id, node) in tape.iter().rev() {
        let own =
            Some(std::mem::take(&mut wishes[id.index()])).filter(|own| !own.is_empty()).unwrap_or(vec![about(1.0)]);
        let (size, mut wish) = (
            |id: Id| sizes[id.index()],
            |of: Id, marks: &mut dyn Iterator<Item = Landmark>| {
                for mark in marks.filter(|mark| mark.width.is_normal() && mark.centre.is_finite()) {
                    let is_like = |other: &Landmark| {
                        (0.4..2.5).contains(&(other.width / mark.width))
                            && (other.centre - mark.centre).abs() < 0.3 * mark.width
                    };
                    let list = &mut wishes[of.index()];
                    if list.len() < MOST_WISHES && !list.iter().any(is_like) {
                        list.push(mark);
                    }
                }
            },
        );
        let scaled =
            |by: f64| own.iter().map(move |mark| Landmark { centre: mark.centre * by, width: (mark.width * by).abs() });
        let extents = |id: Id| {
            size(id)
                .known
                .filter(|range| range.is_point())
                .map_or(size(id).guess.unwrap_or([1.0; 2]), |range| [range.lo; 2])
        };
        let reach = |mark: &Landmark| mark.centre.abs().max(mark.width);
        match node {
            Node::Input(i) if (i as usize) < variables.len() => found[i as usize] = own,
            Node::Neg(a) => wish(a, &mut scaled(-1.0)),
            Node::Add(a, b) | Node::Sum(a, b) | Node::Sub(a, b) => {
                let sign = if matches!(node, Node::Sub(..)) { 1.0 } else { -1.0 };
                for (term, other) in [(a, b), (b, a)] {
                    let place = size(other)
                        .known
                        .filter(|range| !range.is_point())
                        .map(|range| Landmark { centre: sign * range.mid(), width: 0.25 * range.width() });
                    wish(term, &mut place.into_iter().chain(size(other).guess.into_iter().flatten().map(about)));
                    // Beside `b x` with x in calendar years, an intercept is a hundred times what the sum is.
                    let lever = size(other).column.and_then(|column| {
                        let range = data.columns[column]
                            .iter()
                            .fold(Interval::EMPTY, |range, &x| range.hull(Interval::point(x)));
                        Some(range.magnitude() / range.width())
                            .filter(|&lever| lever > 3.0 && size(term).column.is_none())
                    });
                    let is_settled = place.is_some() || (size(other).guess.is_some() && id == tape.outputs[0]);
                    wish(term, &mut scaled(1.0).chain(lever.into_iter().flat_map(&scaled)).filter(|_| !is_settled));
                }
            }
            Node::Mul(a, b) => [(a, b), (b, a)].into_iter().for_each(|(factor, other)| {
                wish(factor, &mut extents(other).into_iter().flat_map(|by| scaled(1.0 / by)))
            }),
            Node::Div(a, b) => {
                wish(a, &mut extents(b).into_iter().flat_map(&scaled));
                wish(
                    b,
                    &mut extents(a)
                        .into_iter()
                        .flat_map(|top| own.iter().map(move |mark| about(top.abs() / reach(mark)))),
                );
            }
            Node::Powi(a, n) => wish(a, &mut own.iter().map(|mark| about(reach(mark).powf(1.0 / n as f64)))),
            Node::Select(_, a, b) => [a, b].into_iter().for_each(|branch| wish(branch, &mut scaled(1.0))),
            Node::Call(_, a, _) if is_wave(node) => wish(
                a,
                &mut std::iter::successors(Some(3.0), |width| Some(width * 5.0))
                    .take_while(|&width| width < 0.4 * fastest)
                    .chain([0.4 * fastest])
                    .map(about),
            ),
            Node::Call(f, a, _) if f == &SQRT => wish(a, &mut own.iter().map(|mark| about(reach(mark).powi(2)))),
            Node::Call(f, a, b) if f == &POW || f == &LN => {
                [a, b].into_iter().for_each(|operand| wish(operand, &mut [about(1.0)].into_iter()))
            }
            Node::Call(f, a, b) if f.has(Trait::Piecewise) || f.arity == 2 => {
                for (operand, other) in [(a, b), (b, a)] {
                    let place =
                        size(other).known.map(|range| Landmark { centre: range.mid(), width: 0.25 * range.width() });
                    wish(operand, &mut place.into_iter().chain(scaled(1.0)));
                }
            }
            Node::Call(_, a, _) => wish(a, &mut [2.0, 15.0, 200.0].map(about).into_iter()),
            _ => {}
        }
    }
    let is_phase = |&i: &usize| {
        let unit_terms = |&argument: &Id| crate::ir::structure::Terms::of(tape, argument, |_, _| false).terms;
        arguments
            .iter()
            .flat_map(unit_terms)
            .any(|(weight, term)| weight.value.abs() == 1.0 && tape[term] == Node::Input(i as u32))
    };
    let phases: Vec<usize> = (0..variables.len()).filter(is_phase).collect();
    phases.iter().for_each(|&i| found[i] = vec![about(2.0)]);
    let axes = variables.iter().zip(found).map(|(variable, marks)| {
        let mut axis = Axis::new(variable.range(), variable.integer, marks);
        // The widest landmark would make every move too long for the others.
        axis.unit = if axis.boxed {
            axis.unit
        } else {
            2.0 * median(axis.landmarks.iter().map(|mark| mark.width)).unwrap_or(1.0)
        };
        axis
    });
    Reading { axes: axes.collect(), phases, waves }
}
