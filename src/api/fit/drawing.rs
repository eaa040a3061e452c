//! What a figure of a fit shows: its rows and curves, thinned, for each response and group.

use super::curves::Curves;
use super::fitted::{Fitted, Measurement};
use crate::api::columns::position;
use crate::api::text;
use crate::fit::{self, Signals, split};
use crate::model::regression::Input;

/// The most rows, and the points of the curves, that are kept for a plot: a few for each pixel of its width.
const DRAWN: usize = 2000;
/// However many series share those, each has so many.
const FEWEST_DRAWN: usize = 60;
/// Positive data that span this ratio may be drawn on a logarithmic axis, and get points that are even on that too.
const LOGARITHMIC_SPAN: f64 = 100.0;
const MOST_COMPONENTS: usize = 30;

/// A fit's data and curves, thinned to a few thousand points.
pub struct Drawing {
    /// The header of the column along the horizontal axis, or `row` if the right side does not read exactly one.
    pub x_title: String,
    /// Whether the first half of the series are real parts, and the second half their imaginary parts.
    pub is_complex: bool,
    /// One for each response and group.
    pub series: Vec<Series>,
}

/// One response of a fit, in one group of rows.
pub struct Series {
    /// The header of the response, with its unit.
    pub title: String,
    /// The group's labels, or nothing.
    pub group: String,
    pub dots: Vec<Dot>,
    pub curve: Vec<CurvePoint>,
    /// If the model is a sum, each term's parameters, and its values along the curve.
    pub components: Vec<(String, Vec<f64>)>,
}

/// One row of the data.
pub struct Dot {
    pub x: f64,
    pub observed: f64,
    pub fitted: f64,
    /// NaN if the fit has no uncertainties.
    pub sigma: f64,
}

/// A point of the fitted curve, with the ends of its 95% confidence band.
pub struct CurvePoint {
    pub x: f64,
    pub y: f64,
    pub lower: f64,
    pub upper: f64,
}

/// Where the model is evaluated: in a row of the data, with `x` in the column along the horizontal axis.
#[derive(Clone, Copy)]
struct Probe {
    row: u32,
    x: f64,
}

/// Ascending places that cover those of the rows.
fn places(cells: impl Iterator<Item = f64> + Clone, count: usize) -> Vec<f64> {
    let from = cells.clone().fold(f64::MAX, f64::min);
    let to = cells.clone().fold(f64::MIN, f64::max);
    let shares = (0..=count).map(|k| k as f64 / count as f64);
    let mut places: Vec<f64> = shares.clone().map(|share| from + (to - from) * share).collect();
    let least =
        cells.filter(|&x| x > 0.0).fold(f64::MAX, f64::min) / if from == 0.0 { LOGARITHMIC_SPAN.sqrt() } else { 1.0 };
    if from >= 0.0 && to > LOGARITHMIC_SPAN * least {
        places.extend(shares.map(|share| least * (to / least).powf(share)));
    }
    places.sort_by(f64::total_cmp);
    places
}

impl Fitted {
    fn title(&self, name: &str) -> String {
        position(&self.table, name).map_or(name.into(), |at| self.table.columns[at].title())
    }

    /// The columns that tell a response's curves apart: those that make groups, and those that are compared with text.
    fn distinguishing(&self, response: usize) -> Vec<usize> {
        let formulas = &self.data.formulas;
        let grouping = formulas.grouping_columns(response);
        let mut columns = formulas.columns_of(self.predictor.inputs(response));
        columns.retain(|k| grouping.contains(k) || formulas.regression.columns[*k].labels.is_some());
        columns
    }

    /// The one column that varies within the series of all responses, if there is one.
    fn along(&self) -> Option<usize> {
        let formulas = &self.data.formulas;
        let mut varying = Vec::new();
        for response in 0..formulas.regression.responses.len() {
            let grouping = self.distinguishing(response);
            for i in self.predictor.inputs(response) {
                if let Some(Input::Column(k)) = formulas.input(i)
                    && !grouping.contains(k)
                {
                    varying.push(*k);
                }
            }
        }
        varying.dedup();
        if let [only] = varying[..] { Some(only) } else { None }
    }

    fn frame_of(&self, probes: &[Probe], along: Option<usize>) -> Vec<fit::Series> {
        let cell = |k: usize, probe: &Probe| if along == Some(k) { probe.x } else { self.frame[k][probe.row as usize] };
        (0..self.frame.len()).map(|k| probes.iter().map(|probe| cell(k, probe)).collect()).collect()
    }

    /// The rows of each group of a response, thinned, and the number of points that each group may have.
    fn groups(&self, response: usize, signals: &Signals) -> (Vec<Vec<Measurement>>, usize) {
        let measured = self.measured(response);
        let grouping = self.distinguishing(response);
        let labels = |k: u32| {
            let row = measured[k as usize].row as usize;
            let signal = signals.get(row).map(|held| std::sync::Arc::as_ptr(held) as u64);
            grouping.iter().map(move |&column| self.frame[column][row].to_bits()).chain(signal)
        };
        let groups = split(&(0..measured.len() as u32).collect::<Vec<_>>(), labels);
        let count = (DRAWN / groups.len()).max(FEWEST_DRAWN);
        let thinned = |group: &Vec<u32>| {
            group.iter().step_by(group.len().div_ceil(count)).map(|&k| measured[k as usize]).collect()
        };
        (groups.iter().map(thinned).collect(), count)
    }

    /// The labels of the group that a row is in.
    fn group_name(&self, response: usize, row: u32) -> String {
        let formulas = &self.data.formulas;
        let label = |&k: &usize| {
            let cell = self.cell(k, row);
            if cell.parse::<f64>().is_ok() { format!("{} = {cell}", formulas.regression.columns[k].name) } else { cell }
        };
        self.distinguishing(response).iter().map(label).collect::<Vec<_>>().join(", ")
    }

    /// The terms of a response's sum, each named by its parameters.
    fn components(&self, response: usize, frame: &[fit::Series]) -> Vec<(String, Vec<f64>)> {
        let variables = &self.data.formulas.model.variables;
        let named = |(parameters, values): (Vec<usize>, Vec<f64>)| {
            (text::shortened(parameters.iter().map(|&i| variables[i].name.clone()), 4), values)
        };
        self.predictor.components(response, frame).into_iter().take(MOST_COMPONENTS).map(named).collect()
    }

    fn series(&self, response: usize, along: Option<usize>) -> Option<Vec<Series>> {
        let responses = &self.data.formulas.regression.responses;
        let signals = self.data.formulas.signals(&self.frame).ok()?;
        let (groups, count) = self.groups(response, &signals);
        let at_row = |&Measurement { row, .. }: &Measurement| Probe {
            row,
            x: along.map_or(f64::from(row + 1), |k| self.frame[k][row as usize]),
        };
        let curve_of = |group: &Vec<Measurement>| -> Vec<Probe> {
            let probes = group.iter().map(at_row);
            if along.is_none() {
                return probes.collect();
            }
            places(probes.map(|probe| probe.x), count / 2).into_iter().map(|x| Probe { row: group[0].row, x }).collect()
        };
        let curves: Vec<Vec<Probe>> = groups.iter().map(curve_of).collect();

        // All rows and then all curves go through the model as one frame.
        let mut probes: Vec<Probe> = groups.iter().flatten().map(at_row).collect();
        let rows = probes.len();
        probes.extend(curves.iter().flatten());
        let signals: Vec<_> = probes.iter().filter_map(|probe| signals.get(probe.row as usize).cloned()).collect();
        let predicted = self.predictor.under(&signals, response, &self.frame_of(&probes, along)).ok()?;
        let mut at_rows = predicted[..rows].iter();
        let mut at_curves = predicted[rows..].iter();

        let dot = |(measurement, &[fitted, _]): (&Measurement, &[f64; 2])| Dot {
            x: at_row(measurement).x,
            observed: measurement.observed,
            fitted,
            sigma: measurement.sigma,
        };
        let point = |(probe, &[y, error]): (&Probe, &[f64; 2])| CurvePoint {
            x: probe.x,
            y,
            lower: y - self.reach * error,
            upper: y + self.reach * error,
        };
        let has_components = groups.len() == 1 && responses.len() == 1 && along.is_some();
        let mut series = Vec::new();
        for (group, curve) in groups.iter().zip(&curves) {
            series.push(Series {
                title: self.title(&responses[response].label),
                group: self.group_name(response, group[0].row),
                dots: group.iter().zip(&mut at_rows).map(dot).collect(),
                curve: curve.iter().zip(&mut at_curves).map(point).collect(),
                components: if has_components {
                    self.components(response, &self.frame_of(curve, along))
                } else {
                    Vec::new()
                },
            });
        }
        Some(series)
    }
}

impl Curves {
    /// `None` if the model cannot be evaluated along its curves.
    pub(crate) fn drawing(&self) -> Option<Drawing> {
        let fitted = &self.0;
        let regression = &fitted.data.formulas.regression;
        let along = fitted.along();
        let mut series = Vec::new();
        for response in 0..regression.responses.len() {
            series.extend(fitted.series(response, along)?);
        }
        Some(Drawing {
            x_title: fitted.title(along.map_or("row", |k| &regression.columns[k].name)),
            is_complex: regression.responses.len() == 2 && regression.statements() == 1,
            series,
        })
    }
}
