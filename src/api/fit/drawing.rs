//! What a figure of a fit shows: its rows and curves, thinned, for each response and group.

use super::fitted::Fitted;
use super::rows::position;
use crate::api::record::record;
use crate::api::text;
use crate::fit::{self, split};
use crate::model::regression::Input;

/// The most rows, and the points of the curves, that are kept for a plot: a few for each pixel of its width.
const DRAWN: usize = 2000;
/// However many series share those, each has so many.
const FEWEST_DRAWN: usize = 60;
/// Positive data that span this ratio may be drawn on a logarithmic axis, and get points that are even on that too.
const LOGARITHMIC_SPAN: f64 = 100.0;
const MOST_COMPONENTS: usize = 30;

record! {
    /// A fit's data and curves, thinned to a few thousand points.
    Drawing {
        /// The column along the horizontal axis, or `row` if the right side does not read exactly one.
        x: String => &str,
        /// Each is that column, the model's left side and its right side.
        rows: Vec<[f64; 3]> => &[[f64; 3]],
        /// Of the first series. Each is that column and the model's right side, in ascending order.
        curve: Vec<[f64; 2]> => &[[f64; 2]],
        /// That column's header, with its unit.
        #[serde(default)]
        x_title: String => &str,
        /// Whether the first half of the series are real parts, and the second half their imaginary parts.
        #[serde(default)]
        complex: bool => bool,
        /// One for each response and group.
        #[serde(default)]
        series: Vec<Series> => &[Series],
    }
}

record! {
    /// One response of a fit, in one group of rows.
    Series {
        /// The header of the response, with its unit.
        title: String => &str,
        /// The group's labels, or nothing.
        group: String => &str,
        /// Each is the horizontal place, the left side, the right side, and the uncertainty or NaN.
        rows: Vec<[f64; 4]> => &[[f64; 4]],
        /// Each is the horizontal place, the right side, and the ends of its 95% confidence band.
        curve: Vec<[f64; 4]> => &[[f64; 4]],
        /// If the model is a sum, each term's parameters, and its values along the curve.
        components: Vec<(String, Vec<f64>)> => &[(String, Vec<f64>)],
    }
}

/// A row of the data, perhaps with another cell in one column.
type Probe = (u32, Option<(usize, f64)>);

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

    /// The one column that varies within the series of all responses, if there is one.
    fn along(&self) -> Option<usize> {
        let formulas = &self.data.formulas;
        let varying = (0..formulas.regression.responses.len()).flat_map(|response| {
            let grouping = formulas.grouping_columns(response);
            let inputs = self.predictor.inputs(response);
            let columns = inputs
                .into_iter()
                .filter_map(|i| if let Some(Input::Column(k)) = formulas.input(i) { Some(*k) } else { None });
            columns.filter(move |k| !grouping.contains(k))
        });
        let varying: Vec<usize> = varying.collect();
        varying.first().copied().filter(|first| varying.iter().all(|k| k == first))
    }

    fn frame_of(&self, rows: &[Probe]) -> Vec<fit::Series> {
        let cell = |k: usize, &(row, other): &Probe| {
            other.filter(|own| own.0 == k).map_or(self.frame[k][row as usize], |own| own.1)
        };
        (0..self.frame.len()).map(|k| rows.iter().map(|row| cell(k, row)).collect()).collect()
    }

    fn series(&self, response: usize, along: Option<usize>) -> Option<Vec<Series>> {
        let formulas = &self.data.formulas;
        let measured = self.measured(response);
        let grouping = formulas.grouping_columns(response);
        let columns = &formulas.regression.columns;
        let key = |k: u32| {
            grouping
                .iter()
                .map(|&column| self.frame[column][measured[k as usize].0 as usize].to_bits())
                .collect::<Vec<_>>()
                .into_iter()
        };
        let groups = split(&(0..measured.len() as u32).collect::<Vec<_>>(), key);
        let count = (DRAWN / groups.len()).max(FEWEST_DRAWN);
        let place = |row: u32| along.map_or(f64::from(row + 1), |k| self.frame[k][row as usize]);
        // All rows and then all curves go through the model as one frame.
        let thinned = |group: &Vec<u32>| {
            group.iter().step_by(group.len().div_ceil(count)).map(|&k| measured[k as usize]).collect::<Vec<_>>()
        };
        let groups: Vec<_> = groups.iter().map(thinned).collect();
        let curve_rows = |group: &Vec<(u32, f64, f64)>| match along {
            Some(k) => places(group.iter().map(|own| place(own.0)), count / 2)
                .into_iter()
                .map(|x| (group[0].0, Some((k, x))))
                .collect(),
            None => group.iter().map(|own| (own.0, None)).collect::<Vec<_>>(),
        };
        let curves: Vec<_> = groups.iter().map(curve_rows).collect();
        let all: Vec<_> =
            groups.iter().flatten().map(|own| (own.0, None)).chain(curves.iter().flatten().copied()).collect();
        let mut fitted = self.predictor.at(response, &self.frame_of(&all)).ok()?.into_iter();
        let rows: Vec<Vec<[f64; 4]>> = groups
            .iter()
            .map(|group| {
                group
                    .iter()
                    .zip(fitted.by_ref())
                    .map(|(&(row, y, sigma), [value, _])| [place(row), y, value, sigma])
                    .collect()
            })
            .collect();
        let series = rows.into_iter().zip(&curves).map(|(rows, curve)| {
            let point = |(&(row, other), [y, error]): (&Probe, [f64; 2])| {
                [other.map_or(place(row), |own| own.1), y, y - self.reach * error, y + self.reach * error]
            };
            let label = |&k: &usize| {
                let cell = self.cell(k, curve[0].0);
                if cell.parse::<f64>().is_ok() { format!("{} = {cell}", columns[k].name) } else { cell }
            };
            let named = |(own, values): (Vec<usize>, Vec<f64>)| {
                (text::shortened(own.iter().map(|&i| formulas.model.variables[i].name.clone()), 4), values)
            };
            let components = if curves.len() * formulas.regression.responses.len() == 1 && along.is_some() {
                self.predictor.components(response, &self.frame_of(curve))
            } else {
                Vec::new()
            };
            Series {
                title: self.title(&formulas.regression.responses[response].label),
                group: grouping.iter().map(label).collect::<Vec<_>>().join(", "),
                rows,
                curve: curve.iter().zip(fitted.by_ref()).map(point).collect(),
                components: components.into_iter().take(MOST_COMPONENTS).map(named).collect(),
            }
        });
        Some(series.collect())
    }

    pub fn draw(&self) -> Option<Drawing> {
        let regression = &self.data.formulas.regression;
        let along = self.along();
        let series = (0..regression.responses.len())
            .map(|response| self.series(response, along))
            .collect::<Option<Vec<_>>>()?
            .concat();
        let x = along.map_or("row".into(), |k| regression.columns[k].name.clone());
        Some(Drawing {
            rows: series.iter().flat_map(|own| &own.rows).map(|&[x, left, right, _]| [x, left, right]).collect(),
            curve: series.first()?.curve.iter().map(|&[x, y, ..]| [x, y]).collect(),
            x_title: self.title(&x),
            x,
            complex: regression.responses.len() == 2 && regression.statements() == 1,
            series,
        })
    }
}
