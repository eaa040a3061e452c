//! Least squares with no start values.
//!
//! Parameters that enter linearly are solved for, not searched (variable projection). The rest take their scales from
//! the data, and are found by the same walks as any minimum, over Levenberg-Marquardt descents.

mod descent;
mod likelihood;
mod plain;
mod residuals;
mod scales;
mod search;
mod statistics;

pub use likelihood::standard_errors;
pub use residuals::Data;
pub use statistics::Uncertainty;

use crate::budget::{Budget, Stream};
use crate::codegen::Compiled;
use crate::error::Error;
use crate::global::{Brief, Limits, Search};
use crate::ir::Tape;
use crate::local::Goal;
use crate::model::Variable;
use crate::outcome::Stop;
use descent::{Projection, Shape};
use search::Ground;

/// The most rows that the search looks at. The best fits are then finished on all.
const SEARCH_ROWS: usize = 1200;

/// Runs that find no parameters with a value in every row, after which the search gives up.
const FRUITLESS_RUNS: usize = 8;

pub struct Fitted {
    pub parameters: Vec<f64>,
    pub rss: f64,
    pub uncertainty: Uncertainty,
    pub tally: Search,
    pub stop: Stop,
}

/// `residual` reads the parameters and then the columns. `None` if the model is nowhere defined on all rows.
pub fn run(
    residual: Tape,
    variables: &[Variable],
    data: &Data,
    start: &[f64],
    budget: &Budget,
) -> Result<Option<Fitted>, Error> {
    let sample = data.sample(SEARCH_ROWS, &mut budget.random(Stream::Rows));
    let reading = scales::read(&residual, variables, &sample, data);
    let shape = Shape::new(&residual, variables);
    let compiled = Compiled::new(residual.into(), variables.len())?;
    let (few, all) = (residuals::Rows::new(&compiled, &sample)?, residuals::Rows::new(&compiled, data)?);
    let nonlinear = |x: &[f64]| shape.nonlinear.iter().map(|&i| x[i]).collect::<Vec<f64>>();
    let hunt = |is_limited: bool, budget: &Budget| {
        let (ground, start) = (Ground::new(&few, &shape, &reading, is_limited), nonlinear(start));
        let start = start.iter().any(|x| !x.is_nan()).then_some(start);
        let mut search = Search::new(Brief { fills_time: true, target: None, start, stream: u64::from(is_limited) });
        let persists = budget.has_deadline();
        let mut stop = search.run(&ground, Limits { runs: FRUITLESS_RUNS, persists, ..Limits::NONE }, budget);
        if stop.is_none() && !search.candidates().is_empty() {
            stop = search.run(&ground, Limits { persists, ..Limits::NONE }, budget);
        }
        (search, stop)
    };
    let (mut tally, mut stop) =
        if shape.nonlinear.is_empty() { (Search::new(Brief::default()), None) } else { hunt(true, budget) };
    // Unevenly spaced data can show waves that are faster than their spacing. Only a far better fit is believed.
    if reading.has_waves() && tally.best() * few.size > 0.1 * sample.variation() && !budget.is_over() {
        let faster = hunt(false, &budget.with_work(budget.work() / 20));
        if faster.0.best() < 0.5 * tally.best() {
            (tally, stop) = faster;
        }
    }
    let mut projection = Projection::new(&all, &shape);
    let mut starts: Vec<Vec<f64>> = tally
        .candidates()
        .iter()
        .take_while(|other| other.value <= 1.2 * tally.best())
        .map(|found| found.x.clone())
        .collect();
    starts.truncate(if data.rows() > 100 * SEARCH_ROWS { 1 } else { 8 });
    starts.extend(shape.nonlinear.is_empty().then(Vec::new));
    let ends = starts.iter().filter_map(|x| {
        projection.descend(x, &Goal::bottom(if data.rows() > 100 * SEARCH_ROWS { 60 } else { 1000 })).0
    });
    let Some(best) = ends.min_by(|a, b| a.rss.total_cmp(&b.rss)) else { return Ok(None) };
    let plainest = plain::plainest(&mut Projection::new(&few, &shape), &reading, &nonlinear(&best.parameters));
    let best = projection
        .descend(&plainest, &Goal::bottom(20))
        .0
        .filter(|other| projection.is_as_good(other.rss, best.rss))
        .unwrap_or(best);
    let (rss, uncertainty) = statistics::assess(&all, variables, &best.parameters);
    Ok(Some(Fitted { parameters: best.parameters, rss, uncertainty, tally, stop: stop.unwrap_or(Stop::Work) }))
}
