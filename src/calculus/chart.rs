//! The states of differential equations that a formula reads, as Chebyshev series on pieces of an interval.
//!
//! Each solution begins at the initial time, so one for each panel of a quadrature would be slow. And samples alone miss a
//! pulse that lies between them, which the solver has not missed. So the pieces are cut at its landmarks.

use super::panel::{POINTS, Row, Series, points, tail};
use super::procedure::landmarks_of;
use crate::ir::{Id, Node, Tape};
use crate::sorting::SortByValue;

/// The error of a piece is measured against its own size, and against this share of the greatest anywhere.
const SHARE_OF_PEAK: f64 = 1e-3;
/// More landmarks are thinned out.
const MOST_LANDMARKS: usize = 1000;
/// How often a piece is halved at most, and how many halvings there may be in all.
const MOST_ROUNDS: usize = 20;
const MOST_HALVINGS: usize = 200;

struct Piece {
    from: f64,
    to: f64,
    /// One for each operator, if all are resolved.
    series: Option<Vec<Series>>,
}

pub struct Chart {
    /// The nodes of the operators, ascending.
    operators: Vec<Id>,
    /// Ascending.
    pieces: Vec<Piece>,
}

/// The ends, and between them the landmarks of all operators. `None` if one has none.
fn cuts(tape: &Tape, operators: &[Id], arguments: &[f64], [from, to]: [f64; 2]) -> Option<Vec<f64>> {
    let mut cuts = Vec::new();
    let mut seen = Vec::new();
    for &id in operators {
        let (operator, _, list) = tape.application(tape[id])?;
        let application = (std::sync::Arc::as_ptr(operator).addr(), list);
        if !seen.contains(&application) {
            seen.push(application);
            let own = tape.extract(&tape.arguments(list));
            let [first, last] = [from, to].map(|t| own.values(&[arguments, &[t]].concat()));
            cuts.extend(landmarks_of(operator, &first, &last)?.into_iter().map(|share| from + share * (to - from)));
        }
    }
    cuts.retain(|&cut| from < cut && cut < to);
    cuts.sort_ascending(|&cut| cut);
    cuts.dedup();
    let every = cuts.len().div_ceil(MOST_LANDMARKS).max(1);
    Some([from].into_iter().chain(cuts.into_iter().step_by(every)).chain([to]).collect())
}

fn greatest(row: &Row) -> f64 {
    row.iter().fold(0.0, |most, x| x.abs().max(most))
}

impl Chart {
    /// Charts a tape whose last input runs over the interval, to a relative `tolerance`. `None` unless it has operators, and
    /// all are states.
    pub fn of(tape: &Tape, arguments: &[f64], ends: [f64; 2], tolerance: f64) -> Option<Self> {
        let is_operator = |&(_, node): &(Id, Node)| tape.application(node).is_some();
        let operators: Vec<Id> = tape.iter().filter(is_operator).map(|(id, _)| id).collect();
        if operators.is_empty() || !(ends[0] < ends[1] && (ends[1] - ends[0]).is_finite()) {
            return None;
        }
        let mut open: Vec<[f64; 2]> = cuts(tape, &operators, arguments, ends)?.array_windows().copied().collect();
        let mut peaks = vec![0.0; operators.len()];
        let mut chart = Self { operators, pieces: Vec::new() };
        let mut halvings = 0;
        for round in 0..=MOST_ROUNDS {
            let sampled = chart.sampled(tape, arguments, &open);
            for rows in &sampled {
                peaks.iter_mut().zip(rows).for_each(|(peak, row)| *peak = greatest(row).max(*peak));
            }
            for ([from, to], rows) in std::mem::take(&mut open).into_iter().zip(sampled) {
                let is_finite = rows.as_flattened().iter().all(|x| x.is_finite());
                let is_within =
                    |(row, peak): (&Row, &f64)| tail(row) <= tolerance * (greatest(row) + SHARE_OF_PEAK * peak);
                let is_resolved = is_finite && rows.iter().zip(&peaks).all(is_within);
                let middle = 0.5 * from + 0.5 * to;
                let can_halve = round < MOST_ROUNDS && halvings < MOST_HALVINGS && from < middle && middle < to;
                if is_finite && !is_resolved && can_halve {
                    halvings += 1;
                    open.extend([[from, middle], [middle, to]]);
                } else {
                    let series = is_resolved.then(|| rows.iter().map(Series::through).collect());
                    chart.pieces.push(Piece { from, to, series });
                }
            }
            if open.is_empty() {
                break;
            }
        }
        chart.pieces.sort_ascending(|piece| piece.from);
        Some(chart)
    }

    /// For each stretch, a row for each operator. One solution gives them all.
    fn sampled(&self, tape: &Tape, arguments: &[f64], stretches: &[[f64; 2]]) -> Vec<Vec<Row>> {
        let times = stretches.iter().flat_map(|&[from, to]| points(from, to));
        let inputs: Vec<Vec<f64>> = times.map(|t| [arguments, &[t]].concat()).collect();
        let values = tape.extract(&self.operators);
        let at_each = values.values_of_all_at_each(&inputs);
        let row = |at: &[Vec<f64>], id: &Id| std::array::from_fn(|j| at[j][id.index()]);
        at_each.chunks(POINTS).map(|at| values.outputs.iter().map(|id| row(at, id)).collect()).collect()
    }

    /// The pieces, ascending.
    pub fn stretches(&self) -> Vec<[f64; 2]> {
        self.pieces.iter().map(|piece| [piece.from, piece.to]).collect()
    }

    /// Each operator with its values at some times, ascending, if one resolved piece holds them all.
    pub fn at<const N: usize>(&self, times: &[f64; N]) -> Option<impl Iterator<Item = (Id, [f64; N])>> {
        let piece = self.pieces.get(self.pieces.partition_point(|piece| piece.to < times[N - 1]))?;
        let series = piece.series.as_ref().filter(|_| piece.from <= times[0] && times[0] <= times[N - 1])?;
        let shares = times.map(|t| (t - piece.from) / (piece.to - piece.from));
        Some(self.operators.iter().zip(series).map(move |(&id, series)| (id, series.at(&shares))))
    }
}
