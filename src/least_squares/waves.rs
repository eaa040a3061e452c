//! The sines and cosines in a model: their phases, and the frequencies that the data can resolve.

use super::data::{Data, Segment};
use super::residuals::{Residuals, Scratch};
use super::sizes::Size;
use crate::budget::checkpoint;
use crate::ir::func::Trait;
use crate::ir::structure::WeightedSum;
use crate::ir::{Id, Node, Tape};
use crate::linalg::{dot, median};
use crate::sorting::SortByValue;
use std::f64::consts::PI;

/// Keeps a wave at just the Nyquist frequency from being ruled out by rounding.
const NYQUIST_MARGIN: f64 = 1.001;
/// The share of a spacing by which the rounding of the data may move a row off its grid.
const OFF_THE_GRID: f64 = 1e-3;
/// Exponents that differ by less are the same.
const SAME_POWER: f64 = 1e-3;
/// The periodogram's frequencies are a quarter of a cycle across the data apart, and there are at most so many.
const SPACING: f64 = PI / 2.0;
const MOST_FREQUENCIES: f64 = 24_000.0;
/// So many of the periodogram's highest peaks are proposed.
const PEAKS: usize = 6;

/// The multiples of `angles` at which Schuster's periodogram of `values` peaks, highest first.
fn peaks(angles: &[f64], values: &[f64], greatest_change: f64) -> Vec<f64> {
    let (low, high) = angles.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    let step = SPACING / (high - low);
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let (sines, cosines): (Vec<f64>, Vec<f64>) = angles.iter().map(|angle| (step * (angle - low)).sin_cos()).unzip();
    // Each value is turned in the complex plane by one more step for each frequency, which saves computing sines.
    let mut real: Vec<f64> = values.iter().map(|value| value - mean).collect();
    let mut imaginary = vec![0.0; values.len()];
    let ones = vec![1.0; values.len()];
    let mut powers = vec![0.0];
    for _ in 0..(greatest_change / SPACING).min(MOST_FREQUENCIES) as usize {
        for (((x, y), sine), cosine) in real.iter_mut().zip(&mut imaginary).zip(&sines).zip(&cosines) {
            (*x, *y) = (*x * cosine - *y * sine, *x * sine + *y * cosine);
        }
        checkpoint(values.len());
        powers.push(dot(&real, &ones).powi(2) + dot(&imaginary, &ones).powi(2));
    }
    let mut tops: Vec<usize> = (1..powers.len())
        .filter(|&k| powers[k] > powers[k - 1] && powers.get(k + 1).is_none_or(|next| powers[k] >= *next))
        .collect();
    tops.sort_descending(|&k| powers[k]);
    tops.into_iter().take(PEAKS).map(|k| k as f64 * step).collect()
}

/// The waves along one column.
#[derive(Clone)]
struct ColumnWaves {
    segment: usize,
    /// The parameter in each slot.
    parameters: Vec<usize>,
    /// Outputs the argument of each wave.
    arguments: Tape,
    /// Two rows that differ only in this column, where it is least and greatest.
    ends: [Vec<f64>; 2],
    /// The most that an argument can change between them and still be resolved: pi for each median spacing.
    nyquist: f64,
    /// Whether every gap is a whole number of median spacings. A faster wave then looks just like a slower one.
    is_on_a_grid: bool,
}

impl ColumnWaves {
    fn new(segment: usize, arguments: &[Id], column: usize, data: &Segment) -> Option<Self> {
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
        let mut gaps = sorted.windows(2).map(|pair| (pair[1] - pair[0]) / spacing);
        let is_on_a_grid = gaps.all(|gap| (gap - gap.round()).abs() < OFF_THE_GRID);
        let parameters = data.parameters.clone();
        let arguments = data.formula.residual.extract(arguments);
        Some(Self { segment, parameters, arguments, ends: ends.map(row), nyquist, is_on_a_grid })
    }

    fn inputs(&self, parameters: &[f64], row: impl IntoIterator<Item = f64>) -> Vec<f64> {
        self.parameters.iter().map(|&i| parameters[i]).chain(row).collect()
    }

    /// How much each argument changes across the data.
    fn changes(&self, parameters: &[f64]) -> Vec<f64> {
        let [from, to] =
            self.ends.each_ref().map(|row| self.arguments.values(&self.inputs(parameters, row.iter().copied())));
        from.iter().zip(to).map(|(from, to)| to - from).collect()
    }

    /// An argument whose change is in proportion to a power of this parameter, and that power.
    fn driven_by(&self, i: usize, parameters: &[f64]) -> Option<(usize, f64)> {
        let [once, twice, fourfold] = [1.0, 2.0, 4.0].map(|by| {
            let mut scaled = parameters.to_vec();
            scaled[i] *= by;
            self.changes(&scaled)
        });
        let powers = (0..once.len()).map(|k| (k, (twice[k] / once[k]).log2()));
        powers.into_iter().find(|&(k, power)| {
            power.abs() > SAME_POWER && ((fourfold[k] / twice[k]).log2() - power).abs() < SAME_POWER
        })
    }
}

#[derive(Clone, Default)]
pub struct Waves {
    /// The parameters that are added to the argument of a wave.
    pub phases: Vec<usize>,
    columns: Vec<ColumnWaves>,
}

/// The argument of a sine or cosine, if it has a parameter.
pub fn wave_argument(node: Node, sizes: &[Size]) -> Option<Id> {
    match node {
        Node::Call(f, a, _) if f.has(Trait::Sinusoid) && sizes[a.index()].known.is_none() => Some(a),
        _ => None,
    }
}

/// The parameters that are added to the argument of a wave.
pub fn phases(data: &Data) -> Vec<usize> {
    let mut phases = Vec::new();
    for segment in data.measured() {
        let tape = &segment.formula.residual;
        for &node in &tape.nodes {
            let Node::Call(f, argument, _) = node else { continue };
            let terms = f.has(Trait::Sinusoid).then(|| WeightedSum::of(tape, argument, |_, _| false).terms);
            for (_, term) in terms.into_iter().flatten().filter(|(weight, _)| weight.value.abs() == 1.0) {
                if let Node::Input(i) = tape[term] {
                    phases.extend(segment.parameters.get(i as usize));
                }
            }
        }
    }
    phases.sort_unstable();
    phases.dedup();
    phases
}

impl Waves {
    pub fn of(data: &Data) -> Self {
        Self { phases: phases(data), columns: Vec::new() }
    }

    /// Takes the waves of one segment, whose nodes have these sizes.
    pub fn add(&mut self, segment: usize, sizes: &[Size], data: &Segment) {
        let tape = &data.formula.residual;
        let arguments: Vec<Id> = tape.nodes.iter().filter_map(|&node| wave_argument(node, sizes)).collect();
        for column in 0..data.columns.len() {
            let along: Vec<Id> =
                arguments.iter().copied().filter(|id| sizes[id.index()].column == Some(column)).collect();
            if !along.is_empty() {
                self.columns.extend(ColumnWaves::new(segment, &along, column, data));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Whether the rows are spaced unevenly enough to tell a wave past the Nyquist limit from its alias.
    pub fn may_be_faster(&self) -> bool {
        self.columns.iter().any(|along| !along.is_on_a_grid)
    }

    /// The greatest change of an argument across the data that they can resolve, in radians.
    pub fn nyquist(&self) -> f64 {
        self.columns.iter().map(|along| along.nyquist).fold(0.0, f64::max)
    }

    /// The most cycles across the data that they can resolve.
    pub fn cycles(&self) -> f64 {
        self.nyquist() / (2.0 * PI)
    }

    /// Whether these parameters make some wave faster than the data can resolve.
    pub fn is_aliased(&self, parameters: &[f64]) -> bool {
        self.columns.iter().any(|along| along.changes(parameters).iter().any(|change| change.abs() > along.nyquist))
    }

    /// Whether a parameter sets the frequency of some wave.
    pub fn is_frequency(&self, i: usize, parameters: &[f64]) -> bool {
        self.columns.iter().any(|along| along.driven_by(i, parameters).is_some())
    }

    /// The values of a parameter at which its wave matches what the fit at `parameters` leaves of the data, or the data
    /// themselves. They go up to `reach` times the Nyquist limit.
    pub fn frequencies(
        &self,
        i: usize,
        parameters: &[f64],
        reach: f64,
        residuals: &Residuals,
        scratch: &mut Scratch,
    ) -> Vec<f64> {
        let Some((along, (k, power))) =
            self.columns.iter().find_map(|along| Some((along, along.driven_by(i, parameters)?)))
        else {
            return Vec::new();
        };
        let segment = &residuals.data.segments[along.segment];
        let argument = along.arguments.extract(&along.arguments.outputs[k..=k]);
        let angles: Vec<f64> =
            (0..segment.rows()).map(|row| argument.value(&along.inputs(parameters, segment.row(row)))).collect();
        let signals =
            residuals.unweighted(along.segment, parameters, scratch).into_iter().chain([segment.observed.to_vec()]);
        let multiples = signals.flat_map(|values| peaks(&angles, &values, reach * along.nyquist));
        multiples.map(|multiple| parameters[i] * multiple.powf(1.0 / power)).filter(|x| x.is_finite()).collect()
    }
}
