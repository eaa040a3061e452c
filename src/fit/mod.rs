//! Least squares with no start values.
//!
//! Parameters that enter linearly are solved for, not searched (`projection`). The rest take their `scales` from the
//! data, and are found by the same basin hopping as any minimum (`search`), over `levenberg_marquardt` descents on a
//! sample of the rows. `finish` takes the best to all the rows, and `statistics` says how well they fix it. All of
//! these see the model only through `residuals`, or through its tape. `rounding` keeps them from following its errors.

mod data;
mod finish;
mod levenberg_marquardt;
mod likelihood;
mod plain;
mod projection;
mod residuals;
mod rounding;
mod runaway;
mod scales;
mod search;
pub mod sides;
mod sizes;
mod statistics;
#[cfg(test)]
mod tests;
mod waves;

pub use data::Data;
pub use likelihood::standard_errors;
pub use statistics::Uncertainty;

use crate::budget::{Budget, SEARCH_SHARE, Stream};
use crate::codegen::Compiled;
use crate::error::Error;
use crate::model::Model;
use crate::outcome::Stop;
use projection::{Projection, Separation};
use residuals::Rows;
use scales::Scales;

/// The most rows that the search looks at. Chosen by trial.
const SEARCH_ROWS: usize = 1200;
/// The search's part of a time limit if there are more, since the finish on all of them is then slow. It is a guess.
const SEARCH_SHARE_ON_A_SAMPLE: f64 = 0.7;

pub struct Fitted {
    pub parameters: Vec<f64>,
    pub rss: f64,
    pub r_squared: f64,
    pub degrees_of_freedom: usize,
    pub uncertainty: Uncertainty,
    /// The parameters whose best value is infinite.
    pub runaways: Vec<usize>,
    /// The independent searches, and how many of them reached the best fit if there were any.
    pub searches: usize,
    pub agreeing: Option<usize>,
    pub evaluations: u64,
    pub stop: Stop,
    /// Whether the budget ended before the last descents did.
    pub is_cut_short: bool,
}

impl Fitted {
    /// Unless the rows' uncertainties are absolute, they are scaled by the scatter. NaN where there is none.
    pub fn standard_errors(&self, absolute_sigma: bool) -> Vec<f64> {
        let scatter = if absolute_sigma { 1.0 } else { (self.rss / self.degrees_of_freedom as f64).sqrt() };
        let errors = self.uncertainty.errors.iter().map(|error| error * scatter);
        errors.map(|error| if error.is_finite() { error } else { f64::NAN }).collect()
    }
}

/// `None` if no parameters were found at which the model has a value on all rows.
pub fn run(model: &Model, data: &Data, start: &[f64], budget: &Budget) -> Result<Option<Fitted>, Error> {
    let residual = sides::residual(model);
    let sample = data.sample(SEARCH_ROWS, &mut budget.random(Stream::Rows));
    let scales = Scales::infer(&residual, &model.variables, &sample, data, budget);
    let separation = Separation::new(&residual, &model.variables, budget);
    let compiled = Compiled::until(residual.into(), model.variables.len(), &|| budget.is_over())?;
    let finishing = budget.with_grace();
    let few = Rows::new(&compiled, &sample, &finishing)?;
    let all = Rows::new(&compiled, data, &finishing)?;

    let searching =
        budget.share_of_time(if sample.rows() < data.rows() { SEARCH_SHARE_ON_A_SAMPLE } else { SEARCH_SHARE });
    let (found, stop) = search::run(&few, &separation, &scales, &separation.nonlinear_part(start), &searching);
    let Some(best) = finish::finish(found.candidates(), &few, &all, &separation, &scales.waves.phases, &finishing)
    else {
        return Ok(None);
    };
    let (rss, uncertainty) = statistics::assess(&all, &model.variables, &best.parameters);
    // There may have been no time to go through a long table again.
    let rss = if rss.is_nan() && best.rows == data.rows() { best.rss } else { rss };
    if !rss.is_finite() {
        return Ok(None);
    }
    let rss = rounding::true_rss(&all, &model.variables, &best.parameters, rss, &finishing);
    let runaways = runaway::runaways(&mut Projection::new(&all, &separation), &best, &finishing);
    let halt =
        if separation.nonlinear.is_empty() && !all.is_long(model.variables.len()) { None } else { finishing.halt() };
    Ok(Some(Fitted {
        parameters: best.parameters,
        rss,
        r_squared: 1.0 - rss / data.variation(),
        degrees_of_freedom: data.rows() - uncertainty.rank,
        uncertainty,
        runaways,
        searches: found.runs(),
        agreeing: (found.runs() > 0).then_some(found.agreeing()),
        evaluations: found.steps(),
        stop: halt.or(stop).unwrap_or(Stop::Work),
        is_cut_short: halt.is_some(),
    }))
}
