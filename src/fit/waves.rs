//! The sines and cosines in a model: their phases, and the frequencies that the data can resolve.

use super::data::Data;
use super::sizes::Size;
use crate::ir::func::{COS, SIN};
use crate::ir::structure::Terms;
use crate::ir::{Id, Node, Tape};
use crate::linalg::median;
use std::f64::consts::PI;

/// Keeps a wave at just the Nyquist frequency from being ruled out by rounding.
const NYQUIST_MARGIN: f64 = 1.001;

/// The waves along one column.
struct Along {
    arguments: Tape,
    /// Two rows that differ only in this column, where it is least and greatest.
    ends: [Vec<f64>; 2],
    /// The most that an argument can change between them and still be resolved: pi for each median spacing.
    nyquist: f64,
}

impl Along {
    fn new(tape: &Tape, arguments: &[Id], column: usize, data: &Data) -> Option<Self> {
        let mut sorted = data.columns[column].to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let spacing = median(sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0))?;
        let ends = [sorted[0], sorted[sorted.len() - 1]];
        let row = |end: f64| {
            let mut row: Vec<f64> = data.row(0).collect();
            row[column] = end;
            row
        };
        let nyquist = NYQUIST_MARGIN * PI * (ends[1] - ends[0]) / spacing;
        Some(Self { arguments: tape.extract(arguments), ends: ends.map(row), nyquist })
    }
}

pub struct Waves {
    /// The parameters that are added to the argument of a wave.
    pub phases: Vec<usize>,
    columns: Vec<Along>,
}

/// The argument of a sine or cosine, if it has a parameter.
pub fn wave_argument(node: Node, sizes: &[Size]) -> Option<Id> {
    match node {
        Node::Call(f, a, _) if (f == &SIN || f == &COS) && sizes[a.index()].known.is_none() => Some(a),
        _ => None,
    }
}

impl Waves {
    pub fn new(tape: &Tape, parameters: usize, sizes: &[Size], data: &Data) -> Self {
        let arguments: Vec<Id> = tape.nodes.iter().filter_map(|&node| wave_argument(node, sizes)).collect();
        let mut columns = Vec::new();
        for column in 0..data.columns.len() {
            let own: Vec<Id> =
                arguments.iter().copied().filter(|id| sizes[id.index()].column == Some(column)).collect();
            if !own.is_empty() {
                columns.extend(Along::new(tape, &own, column, data));
            }
        }
        let mut is_phase = vec![false; parameters];
        for (weight, term) in arguments.iter().flat_map(|&argument| Terms::of(tape, argument, |_, _| false).terms) {
            if let Node::Input(i) = tape[term]
                && (i as usize) < parameters
                && weight.value.abs() == 1.0
            {
                is_phase[i as usize] = true;
            }
        }
        Self { phases: (0..parameters).filter(|&i| is_phase[i]).collect(), columns }
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The greatest change of an argument across the data that they can resolve, in radians.
    pub fn nyquist(&self) -> f64 {
        self.columns.iter().map(|along| along.nyquist).fold(0.0, f64::max)
    }

    /// The same, in cycles.
    pub fn cycles(&self) -> f64 {
        self.nyquist() / (2.0 * PI)
    }

    /// Whether these parameters make some wave faster than that.
    pub fn is_aliased(&self, parameters: &[f64]) -> bool {
        self.columns.iter().any(|along| {
            let [from, to] = along.ends.each_ref().map(|row| along.arguments.values(&[parameters, row].concat()));
            from.iter().zip(to).any(|(from, to)| (to - from).abs() > along.nyquist)
        })
    }
}
